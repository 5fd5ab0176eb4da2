"""The settings of a training run."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...common.options import Covariance, ModelType, NeighbourhoodUse
from ...core.training.model_config import ModelConfig


@dataclass(frozen=True)
class TrainSettings:
    """The parsed settings of `train`, which documents them.

    The defaults give a Gaussian model of all the spectral bands, without neighbourhood features.
    """

    bands: str = ""
    model_config: ModelConfig = field(default_factory=ModelConfig)
    refine: bool = False
    neighbourhood: NeighbourhoodUse = NeighbourhoodUse.NONE

    def __post_init__(self) -> None:
        if self.refine:
            self.model_config.check_self_training_support()

    def resolve_model_config(self) -> ModelConfig:
        """Return the configuration to fit.

        The dialog's defaults select the model and the neighbourhood features by cross-validation.
        Choosing per-class covariances there must suffice to give standard maximum likelihood, so
        that combination fits the Gaussian model.
        """
        config = self.model_config
        if (
            config.model_type == ModelType.BEST
            and config.covariance_estimator.covariance_type == Covariance.PER_CLASS
            and self.neighbourhood != NeighbourhoodUse.NONE
        ):
            return replace(config, model_type=ModelType.GAUSSIAN)
        return config
