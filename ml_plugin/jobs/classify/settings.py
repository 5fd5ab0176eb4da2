"""The parsed settings of the `classify` tool."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Union

from ...common.options import Priors, Rule, RuleSpace
from ...core.classification.priors import ValuesByClass

# The source of the priors, the priors themselves, or the path of a file of priors.
PriorSetting = Union[Priors, ValuesByClass, "os.PathLike[str]"]
# One rejection threshold for all classes, or thresholds by class. 0 disables a threshold.
ThresholdSetting = Union[float, ValuesByClass]


@dataclass(frozen=True, eq=False)
class ClassifySettings:
    """The settings of a classification, as `classify` documents them.

    Values by class can be parsed only with the signatures, which `build_decision_parameters` does.
    """

    rule: Rule = Rule.MAXIMUM_LIKELIHOOD
    priors: PriorSetting = Priors.EQUAL
    reject_fraction: ThresholdSetting = 0
    min_probability: ThresholdSetting = 0
    max_distance: ThresholdSetting = 0
    smoothing: float = 0
    partial_pixels: bool = False
    ignore_scale: bool = False
    rule_space: RuleSpace = RuleSpace.POSTERIORS

    @property
    def estimates_priors(self) -> bool:
        """Whether the priors are estimated from a sample of the image."""
        return self.priors is Priors.ESTIMATED

    @property
    def effective_smoothing(self) -> float:
        """`smoothing`, or 0 if it is the dialog's default and the rule has no posteriors.

        A user can therefore select such a rule without also resetting the smoothing.
        """
        has_dialog_defaults = self.priors is Priors.RECOMMENDED and self.smoothing == 1
        return 0 if has_dialog_defaults and not self.rule.has_probabilities else self.smoothing


def parse_prior_setting(priors: int | str | PriorSetting) -> PriorSetting:
    """Return the `Priors` member if `priors` is an index or a name, and otherwise `priors`."""
    return Priors.parse(priors) if isinstance(priors, (int, str)) else priors
