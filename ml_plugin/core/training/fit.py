"""The training pipeline: band screening, shrinkage tuning, model selection, and the final fit."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...common.errors import TrainingError
from ...common.feedback import Feedback
from ...common.formatting import format_value_range
from ...common.limits import check_model_size
from ...common.options import Covariance, ModelType
from ..models.class_model import ClassModel
from ..models.covariance import CovarianceEstimator
from ..models.samples import TrainingSamples
from .cross_validation import CrossValidationResult, GroupCrossValidator, select_best_config
from .model_config import ModelConfig
from .self_training import run_self_training

# The standard errors by which another model's Brier score must improve on the Gaussian's.
_MIN_MODEL_Z_SCORE = 1


@dataclass(frozen=True, eq=False)
class FitResult:
    """A fitted model, with the choices that training made.

    Attributes
    ----------
    model : ClassModel
        The fitted model.
    model_config : ModelConfig
        The selected model and its tuned hyperparameters.
    samples : TrainingSamples
        The training samples, in the bands that the model uses.
    used_band_indices : ndarray (n_bands,)
        The indices of those bands among the input bands.
    dropped_band_reasons : dict
        The reason why each other input band is redundant, by band index.
    candidate_cv_results : dict
        The result of each candidate. It is empty unless cross-validation selected the model.
    temperature : float
        The divisor that calibrates the log-likelihoods (temperature scaling).
    cross_validator : GroupCrossValidator
        The folds, and the results that are cached for them.
    """

    model: ClassModel
    model_config: ModelConfig
    samples: TrainingSamples
    used_band_indices: np.ndarray
    dropped_band_reasons: dict[int, str]
    candidate_cv_results: dict[ModelConfig, CrossValidationResult]
    temperature: float
    cross_validator: GroupCrossValidator

    def compute_cv_result(self) -> CrossValidationResult | None:
        """Return the model's cross-validation result, or None if there is none.

        Default shrinkage replaces a covariance estimator for which a fold has too few pixels.
        """
        evaluate_config = self.cross_validator.evaluate_config
        fallback_config = replace(self.model_config, covariance_estimator=CovarianceEstimator())
        return evaluate_config(self.model_config) or evaluate_config(fallback_config)

    def get_cached_cv_result(self) -> CrossValidationResult | None:
        """Return a cross-validation result that is already cached, or is cheap to compute.

        It is the model's own if models were compared, and otherwise the shrinkage Gaussian's.
        """
        if self.candidate_cv_results:
            return self.compute_cv_result()
        config = replace(self.model_config, model_type=ModelType.GAUSSIAN)
        if not self.model_config.has_shrinkage:
            config = replace(config, covariance_estimator=CovarianceEstimator())
        return self.cross_validator.evaluate_config(config)

    def describe_model(self) -> dict[str, str]:
        """Return the signature file's notes on the model and its parameters, by topic."""
        notes = {"Model": self.model.display_name}
        if self.candidate_cv_results:
            notes["Model"] += ", chosen by cross-validation"
        if self.model_config.spec.uses_covariance_estimator:
            notes["Covariance"] = self._describe_covariance()
        return {**notes, **self.model.describe_parameters(self.samples.class_names)}

    def _describe_covariance(self) -> str:
        """Return the name of the covariance estimator, with any shrinkage weights."""
        estimator = self.model_config.covariance_estimator
        if not self.model_config.has_shrinkage:
            return estimator.covariance_type.display_name
        pooled_weights, diagonal_weight = estimator.compute_shrinkage_weights(
            self.samples.moments, self.samples.effective_sample_ratio
        )
        return (
            f"automatic shrinkage: {format_value_range(pooled_weights, '.1%')} towards the pooled "
            f"covariance, by class, and {diagonal_weight:.2%} towards its diagonal"
        )


def fit_model(
    samples: TrainingSamples,
    config: ModelConfig,
    feedback: Feedback,
    unlabelled_pixels: np.ndarray | None = None,
) -> FitResult:
    """Drop the redundant bands of `samples`, tune `config` by cross-validation, and fit it.

    With `unlabelled_pixels` (n_bands, n_pixels), self-training then refines the model. `feedback`
    receives warnings, and can cancel the fit.
    """
    uses_self_training = unlabelled_pixels is not None
    if uses_self_training:
        config.check_self_training_support()
    check_model_size(samples.n_classes, len(samples.pixels))
    if not np.isfinite(samples.moments.scatter_matrices).all():
        raise TrainingError(
            "Some training pixels have extreme values, so their covariance overflows. Declare "
            "those values as nodata."
        )
    band_indices, dropped_band_reasons = _select_informative_bands(samples, config)
    samples = samples.select_bands(band_indices)
    validator = GroupCrossValidator(samples, feedback)
    config = validator.tune_shrinkage(config)
    cv_results = {}
    if config.model_type == ModelType.BEST:
        cv_results = {
            candidate: cv_result
            for candidate, cv_result in validator.compare_distributions(config).items()
            if candidate.supports_self_training or not uses_self_training
        }
        if cv_results:
            config = select_best_config(cv_results, _MIN_MODEL_Z_SCORE)
        else:
            feedback.warn(
                "There are too few ROIs to compare models by cross-validation, so the Gaussian "
                "model is used."
            )
            config = replace(config, model_type=ModelType.GAUSSIAN)
    model = config.fit_samples(samples, feedback)
    if unlabelled_pixels is not None:
        unlabelled_pixels = unlabelled_pixels[band_indices].astype(float)
        model = run_self_training(model, samples, config, unlabelled_pixels, feedback)
    temperature = _estimate_temperature(config, validator)
    return FitResult(
        model,
        config,
        samples,
        band_indices,
        dropped_band_reasons,
        cv_results,
        temperature,
        validator,
    )


def _select_informative_bands(
    samples: TrainingSamples, config: ModelConfig
) -> tuple[np.ndarray, dict[int, str]]:
    """Return the indices of the bands to use, and the reason for dropping each other band.

    Standard maximum likelihood, with unregularised per-class covariances, uses every band.
    """
    is_unregularized = config.covariance_estimator.covariance_type == Covariance.PER_CLASS
    dropped_band_reasons = {} if is_unregularized else samples.find_redundant_bands()
    band_indices = [
        index for index in range(len(samples.pixels)) if index not in dropped_band_reasons
    ]
    if not band_indices:
        raise TrainingError(
            "Every band is constant over all the training pixels, so the classes cannot be "
            "separated. Check the image and the ROIs."
        )
    return np.array(band_indices), dropped_band_reasons


def _estimate_temperature(config: ModelConfig, validator: GroupCrossValidator) -> float:
    """Return the Gaussian model's temperature, which shrinkage tuning has cached, or else 1."""
    if not config.has_shrinkage:
        return 1.0
    cv_result = validator.evaluate_config(replace(config, model_type=ModelType.GAUSSIAN))
    return cv_result.temperature if cv_result else 1.0
