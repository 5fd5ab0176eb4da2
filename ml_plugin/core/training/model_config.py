"""The choice of a model and its hyperparameters."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from ...common.errors import ParameterError
from ...common.feedback import Feedback
from ...common.options import Covariance, ModelType, SarScale
from ..models.capabilities import SupportsPValues
from ..models.class_model import ClassModel
from ..models.covariance import CovarianceEstimator
from ..models.density import SupportsSar
from ..models.gaussian import fit_gaussian
from ..models.mixture import GaussianMixtureModel
from ..models.registry import ModelSpec, get_model_spec
from ..models.samples import TrainingSamples


@dataclass(frozen=True)
class ModelConfig:
    """A model and its hyperparameters. Each model uses only those that its registry entry reads.

    `max_components` is per class, in a mixture. If `looks` is None or 0, a SAR model estimates it.
    """

    model_type: ModelType = ModelType.GAUSSIAN
    covariance_estimator: CovarianceEstimator = field(default_factory=CovarianceEstimator)
    max_components: int = 4
    sar_scale: SarScale = SarScale.AUTOMATIC
    looks: float | None = None

    @property
    def spec(self) -> ModelSpec:
        """The model's registry entry. `ModelType.BEST` has that of its Gaussian baseline."""
        is_undecided = self.model_type == ModelType.BEST
        return get_model_spec(ModelType.GAUSSIAN if is_undecided else self.model_type)

    @property
    def is_sar(self) -> bool:
        return issubclass(self.spec.model_class, SupportsSar)

    @property
    def has_shrinkage(self) -> bool:
        """Whether the log scores depend on covariances with automatic shrinkage."""
        is_automatic = self.covariance_estimator.covariance_type == Covariance.AUTOMATIC
        return is_automatic and self.spec.uses_covariance_estimator

    @property
    def supports_self_training(self) -> bool:
        """Whether the model has the p-values by which self-training excludes outliers."""
        return issubclass(self.spec.model_class, SupportsPValues)

    def check_self_training_support(self) -> None:
        """Raise `ParameterError` unless `supports_self_training`."""
        SupportsPValues.check_model_class(self.spec.model_class, "REFINE")

    def fit_samples(self, samples: TrainingSamples, feedback: Feedback) -> ClassModel:
        """Fit the model to `samples` with these hyperparameters. `feedback` can cancel the fit."""
        feedback.raise_if_cancelled()
        if samples.subclass_labels is not None:
            return self._fit_subclasses(samples, samples.subclass_labels, feedback)
        return self.spec.fit(samples, self, feedback)

    def _fit_subclasses(
        self, samples: TrainingSamples, subclass_labels: np.ndarray, feedback: Feedback
    ) -> GaussianMixtureModel:
        """Fit each sub-class in `subclass_labels` (n_pixels,), and mix them equally by class."""
        if not self.spec.supports_subclasses:
            raise ParameterError(
                f"Sub-classes cannot use the {self.spec.display_name} model. Set MODEL to "
                "Gaussian, or train without GROUP_FIELD and merge the classes of the map with "
                "Merge classes and clean up."
            )
        _, first_pixel_indices, labels = np.unique(
            subclass_labels, return_index=True, return_inverse=True
        )
        parent_labels = samples.labels[first_pixel_indices]
        subclass_samples = replace(
            samples,
            labels=labels,
            class_names=[samples.class_names[label] for label in parent_labels],
            full_moments=None,
            subclass_labels=None,
        )
        class_model = fit_gaussian(samples, self.covariance_estimator)
        subclass_model = self.fit_samples(subclass_samples, feedback)
        return GaussianMixtureModel.from_subclasses(class_model, subclass_model, parent_labels)
