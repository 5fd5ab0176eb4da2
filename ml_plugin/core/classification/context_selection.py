"""Forward selection of priors, neighbourhood features and smoothing, by cross-validation.

The score of a few ROIs is noisy, so priors and neighbourhood features are accepted unless the
held-out ROIs score significantly better without them. Smoothing must improve the score, because
the homogeneous interiors of ROIs bias the score in its favour.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...common.lazy_imports import linalg
from ...common.options import Covariance, NeighbourhoodUse
from ..models.covariance import CovarianceEstimator
from ..models.gaussian import fit_gaussian
from ..models.samples import TrainingSamples
from ..training.cross_validation import MIN_Z_SCORE, CrossValidationResult, GroupCrossValidator
from ..training.fit import FitResult
from ..training.model_config import ModelConfig
from .mean_field import clip_temperature, run_sparse_mean_field
from .neighbourhood_features import LocalMeanModel, NeighbourhoodFeatures
from .priors import estimate_priors

# Half of the smoothing weight that suits per-pixel likelihoods without neighbourhood features.
_RECOMMENDED_SMOOTHING = 0.5
# Below this error rate, neighbourhood features can gain less than they may lose at boundaries.
_MIN_ERROR_RATE = 0.01
_MIN_SMOOTHING_Z_SCORE = 1
# The fraction of the test pixels that must have a labelled neighbour for smoothing to be tested.
_MIN_SMOOTHED_FRACTION = 0.25
_MAX_FEATURES = 12  # more bands are reduced by linear discriminant analysis
_MAX_BALANCED_COUNT_RATIO = 1.25  # of the largest to the smallest class, for equal priors
_MAX_PRIOR_RATIO = 20  # of two classes, before the temperature is applied


class TrainingImageReaders(NamedTuple):
    """Callbacks that read the model's bands of the training image. They run only on demand."""

    # Returns a sample (n_bands, n_pixels) of the image, whether labelled or not.
    sample_pixels: Callable[[], np.ndarray]
    # Takes a projection (n_features, n_bands) or None, and pixel coordinates (2, n_pixels).
    # Returns the features (n_scales, 2 * n_features, n_pixels).
    read_neighbourhood_features: Callable[[np.ndarray | None, np.ndarray], np.ndarray]


class ContextRecommendation(NamedTuple):
    """The priors, neighbourhood features and smoothing weight that training recommends."""

    priors: tuple[float, ...] = ()  # empty for equal priors
    neighbourhood_features: NeighbourhoodFeatures | None = None
    smoothing: float = 1.0
    # The result with all the accepted settings, or None if spatial context was not evaluated.
    cv_result: CrossValidationResult | None = None

    def describe_settings(self, neighbourhood_use: NeighbourhoodUse) -> dict[str, str]:
        """Return the notes for the signature file, or none if `neighbourhood_use` is `NONE`."""
        if neighbourhood_use == NeighbourhoodUse.NONE:
            return {}
        features_note = "local means at two scales" if self.neighbourhood_features else "none"
        return {
            "Neighbourhood bands": features_note,
            "Recommended priors": "lower for the rare classes" if self.priors else "equal",
            "Recommended smoothing": f"{self.smoothing:g}" if self.smoothing else "none",
        }


def recommend_context(
    fit_result: FitResult, neighbourhood_use: NeighbourhoodUse, readers: TrainingImageReaders
) -> ContextRecommendation:
    """Select priors, neighbourhood features and smoothing for `fit_result`, in that order.

    This is greedy forward selection on the held-out Brier score. `neighbourhood_use` can force the
    neighbourhood features, or limit the selection to priors. Standard maximum likelihood gets no
    context unless the features are forced. `readers` read the training image.
    """
    is_forced = neighbourhood_use == NeighbourhoodUse.ALWAYS
    is_disabled = neighbourhood_use == NeighbourhoodUse.NONE
    covariance_type = fit_result.model_config.covariance_estimator.covariance_type
    if covariance_type == Covariance.PER_CLASS and not is_forced:
        return ContextRecommendation(smoothing=1 if is_disabled else 0)
    context_weight = clip_temperature(fit_result.temperature)
    selector = _ForwardSelector(fit_result.get_cached_cv_result())

    priors: tuple[float, ...] = ()
    pixel_counts = fit_result.samples.moments.counts
    if selector.cv_result and pixel_counts.max() > _MAX_BALANCED_COUNT_RATIO * pixel_counts.min():
        prior_weights = _estimate_relative_frequencies(fit_result, readers) ** context_weight
        if selector.try_adjustments(np.log(prior_weights)[:, None]):
            priors = tuple((prior_weights / prior_weights.sum()).tolist())
    validator = fit_result.cross_validator
    pixel_coordinates = validator.samples.pixel_coordinates
    if is_disabled or pixel_coordinates is None:
        return ContextRecommendation(priors)

    neighbourhood_features = None
    if is_forced or selector.has_enough_errors:
        projection = _fit_lda_projection(fit_result.samples)
        scale_fits = [
            _fit_local_mean_model(validator, features)
            for features in readers.read_neighbourhood_features(projection, pixel_coordinates)
        ]
        total_adjustments = sum(adjustments for _, adjustments in scale_fits)
        is_accepted = selector.try_adjustments(context_weight * total_adjustments)
        if is_accepted or is_forced:
            scale_models = [scale_model for scale_model, _ in scale_fits]
            neighbourhood_features = NeighbourhoodFeatures(projection, scale_models)

    smoothing = _RECOMMENDED_SMOOTHING
    if selector.cv_result:
        costs = -2 * selector.cv_result.log_likelihoods
        test_coordinates = pixel_coordinates[:, validator.test_indices]
        smoothed_costs = run_sparse_mean_field(costs, test_coordinates, context_weight * smoothing)
        is_testable = (smoothed_costs != costs).any(axis=0).mean() >= _MIN_SMOOTHED_FRACTION
        if is_testable and not selector.try_adjustments(
            (costs - smoothed_costs) / 2, _MIN_SMOOTHING_Z_SCORE
        ):
            smoothing = 0
    return ContextRecommendation(priors, neighbourhood_features, smoothing, selector.cv_result)


class _ForwardSelector:
    """The state of forward selection: `cv_result` includes every adjustment accepted so far.

    If `cv_result` is None, nothing can be tested, and every adjustment is accepted.
    """

    def __init__(self, cv_result: CrossValidationResult | None) -> None:
        self.cv_result = cv_result

    @property
    def has_enough_errors(self) -> bool:
        """Whether the held-out error rate is unknown, or at least `_MIN_ERROR_RATE`."""
        return self.cv_result is None or 1 - self.cv_result.accuracy >= _MIN_ERROR_RATE

    def try_adjustments(
        self, logit_adjustments: np.ndarray | float, min_z_score: float = -MIN_Z_SCORE
    ) -> bool:
        """Add `logit_adjustments` (n_classes, n_test_pixels or 1) to the held-out log-likelihoods.

        Return False, and leave them unchanged, if the paired z-score of the improvement in the
        Brier score is below `min_z_score`.
        """
        if self.cv_result:
            log_likelihoods = self.cv_result.log_likelihoods + logit_adjustments
            candidate = replace(self.cv_result, log_likelihoods=log_likelihoods)
            if candidate.compute_paired_z_score(self.cv_result) < min_z_score:
                return False
            self.cv_result = candidate
        return True


def _estimate_relative_frequencies(
    fit_result: FitResult, readers: TrainingImageReaders
) -> np.ndarray:
    """Return each class's frequency (n_classes,), relative to that of the most frequent class.

    The frequencies are those of the training pixels of `fit_result`. A class with small ROIs can
    still be frequent, so an EM estimate on the image that `readers` sample can raise them. That
    estimate is valid only for calibrated posteriors, which have a temperature of 1.
    """
    pixel_counts = fit_result.samples.moments.counts
    frequencies = pixel_counts / pixel_counts.max()
    if fit_result.temperature == 1 and (pixels := readers.sample_pixels()).size:
        estimated_priors = estimate_priors(fit_result.model, pixels)
        frequencies = np.maximum(frequencies, estimated_priors / estimated_priors.max())
    return frequencies.clip(1 / _MAX_PRIOR_RATIO)


def _fit_lda_projection(samples: TrainingSamples) -> np.ndarray | None:
    """Return Fisher's linear discriminants (n_features, n_bands) of `samples`.

    Return None if there are at most `_MAX_FEATURES` bands, which need no reduction.
    """
    if len(samples.pixels) <= _MAX_FEATURES:
        return None
    model = fit_gaussian(samples, CovarianceEstimator())
    within_covariance = np.average(model.covariances, axis=0, weights=samples.moments.counts)
    band_scales = np.sqrt(np.diag(within_covariance))
    between_covariance = np.cov((model.means / band_scales).T, bias=True)
    within_correlation = within_covariance / np.outer(band_scales, band_scales)
    _, eigenvectors = linalg.eigh(between_covariance, within_correlation)
    n_features = np.clip(samples.n_classes - 1, 1, _MAX_FEATURES)
    return eigenvectors.T[::-1][:n_features] / band_scales


def _fit_local_mean_model(
    spectral_validator: GroupCrossValidator, features: np.ndarray
) -> tuple[LocalMeanModel, np.ndarray]:
    """Fit class Gaussians of the features and their local means, at one spatial scale.

    Return the model, and the terms (n_classes, n_test_pixels) that it adds to the held-out
    log-likelihoods. `neighbourhood_features.py` describes the method.
    `features` (2 * n_features, n_pixels) belong to the samples of `spectral_validator`.
    """
    samples = replace(
        spectral_validator.samples,
        pixels=features,
        band_names=[""] * len(features),
        full_moments=None,
        subclass_labels=None,
    )
    validator = GroupCrossValidator(samples, spectral_validator.feedback)
    model_config = validator.tune_shrinkage(ModelConfig())
    cv_result = validator.evaluate_config(model_config)

    def fit_on_samples(training_samples: TrainingSamples) -> LocalMeanModel:
        """Fit to `training_samples`, with the tuned shrinkage and temperature."""
        interior_model = fit_gaussian(training_samples, model_config.covariance_estimator)
        return LocalMeanModel(interior_model, cv_result.temperature if cv_result else 1.0)

    def score_fold(training_samples: TrainingSamples, test_features: np.ndarray) -> np.ndarray:
        """Return the logit adjustments of `test_features` from a fit to `training_samples`."""
        return fit_on_samples(training_samples).compute_logit_adjustments(test_features)

    return fit_on_samples(samples), validator.compute_held_out_scores(score_fold)
