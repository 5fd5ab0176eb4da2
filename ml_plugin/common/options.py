"""The enumerated parameters of the tools. This module must load without numpy.

A member's value is its index in the Processing dialog's list, which users' Processing models
and scripts store. Append new members, and never renumber.
"""

from __future__ import annotations

from enum import IntEnum
from numbers import Real
from typing import NamedTuple, TypeVar

from .errors import ParameterError

_OptionT = TypeVar("_OptionT", bound="Option")

# The bands (a, b) of each normalised difference index, (a - b) / (a + b), in the order of
# the `INDICES` options.
SPECTRAL_INDEX_BANDS = {
    "NDVI": ("nir", "red"),
    "NDWI": ("green", "nir"),
    "NDBI": ("swir1", "nir"),
    "NBR": ("nir", "swir2"),
    "NDMI": ("nir", "swir1"),
}


class Option(IntEnum):
    """An enumerated parameter that is given by index or by name."""

    @classmethod
    def parse(cls: type[_OptionT], value: int | str) -> _OptionT:
        """Return the member whose index or name is `value`, such as 3 or "spectral_angle".

        Raise `ParameterError` if there is none.
        """
        # Comparing a numpy array with a member would raise ValueError.
        if isinstance(value, (int, Real, str)):
            for member in cls:
                if value in (member.value, member.name, member.name.lower()):
                    return member
        names = ", ".join(repr(member.name.lower()) for member in cls)
        raise ParameterError(f"{value!r} is not a known {cls.__name__}. Choose one of {names}.")

    @property
    def display_name(self) -> str:
        """The member's name as words, for use within a sentence."""
        return self.name.lower().replace("_", " ").replace("mahalanobis", "Mahalanobis")


class ModelType(Option):
    """The `MODEL` of training. Each member but `BEST` has an entry in `core/models/registry.py`.

    `BEST` selects one of the models by cross-validation.
    """

    GAUSSIAN = 0
    MIXTURE = 1
    STUDENT = 2
    GAMMA = 3
    FISHER = 4
    BEST = 5


class Covariance(Option):
    """The covariance estimator. `AUTOMATIC` is shrinkage, and `PER_CLASS` is unregularised."""

    AUTOMATIC = 0
    PER_CLASS = 1
    POOLED = 2
    DIAGONAL = 3


class SarScale(Option):
    """The radiometric scale of SAR values. `AUTOMATIC` infers decibels or intensity."""

    AUTOMATIC = 0
    INTENSITY = 1
    AMPLITUDE = 2
    DECIBELS = 3


class Rule(Option):
    """The decision rule that assigns a pixel to a class."""

    MAXIMUM_LIKELIHOOD = 0
    MAHALANOBIS_DISTANCE = 1
    MINIMUM_DISTANCE = 2
    SPECTRAL_ANGLE = 3

    @property
    def has_probabilities(self) -> bool:
        """Whether the rule gives posterior probabilities."""
        return self in (Rule.MAXIMUM_LIKELIHOOD, Rule.MAHALANOBIS_DISTANCE)


class Priors(Option):
    """The source of the prior probabilities.

    `PROPORTIONAL` follows the training pixel counts, `GIVEN` takes the user's values, `ESTIMATED`
    fits them to the image, and `RECOMMENDED` takes those that training stored in the signatures.
    """

    EQUAL = 0
    PROPORTIONAL = 1
    GIVEN = 2
    ESTIMATED = 3
    RECOMMENDED = 4


class NeighbourhoodUse(Option):
    """When training adds local mean features. `CHOSEN` decides by cross-validation."""

    NONE = 0
    CHOSEN = 1
    ALWAYS = 2


class RuleSpace(Option):
    """The quantity that rule images hold."""

    POSTERIORS = 0
    LOG_LIKELIHOODS = 1


class Method(Option):
    """The change detection method. `AUTOMATIC` selects one from the inputs."""

    AUTOMATIC = 0
    COMPARISON = 1
    JOINT = 2
    SPECTRAL = 3
    SAR_RATIO = 4

    @property
    def full_name(self) -> str:
        """The method's name in reports and in the log."""
        full_names = {
            Method.COMPARISON: "post-classification comparison",
            Method.JOINT: "joint classification",
            Method.SPECTRAL: "spectral change",
            Method.SAR_RATIO: "SAR ratio",
        }
        return full_names.get(self, self.display_name)


class Allocation(Option):
    """The allocation of a stratified random sample to the strata."""

    PROPORTIONAL_WITH_MINIMUM = 0
    PROPORTIONAL = 1
    EQUAL = 2


class GuiDefaults(NamedTuple):
    """The defaults of the dialogs and the preview, where they differ from those of scripts."""

    neighbourhood: int = NeighbourhoodUse.CHOSEN.value
    priors: int = Priors.RECOMMENDED.value
    smoothing: float = 1


GUI_DEFAULTS = GuiDefaults()
