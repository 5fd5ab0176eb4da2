"""Signature extension (domain adaptation) from the before image to the after image.

Within each class, the after bands of no-change pixels are regressed linearly on their before bands,
and the class's mean and covariance are propagated through that regression. A class with few
no-change pixels is shrunk towards the regression pooled over all classes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.feedback import Feedback
from ..arrays.operations import compute_mean_and_scatter
from ..models.density import DensityModel
from .joint_sample import JointSample, compute_normalized_likelihoods
from .outlier_class import OutlierThresholds
from .transition_model import StatePosterior, TransitionModel, compute_change_state_odds

_N_ADAPTATION_ITERATIONS = 4
_MAX_EM_ITERATIONS = 15  # per adaptation iteration
_MIN_RESPONSIBILITY = 0.01  # below it, a pixel is excluded from a class's regression
_RELATIVE_RIDGE = 1e-8  # as a fraction of each band's variance
_WEIGHT_FLOOR = 1e-12  # keeps the pooled regression defined without any no-change pixel
_MIN_SEASONAL_FRACTION = 0.9  # of a class's pixels, which must be changed and outliers
_MIN_SEASONAL_TEXTURE_CORRELATION = 0.5  # the mean over a class's pixels


class SignatureExtensionResult(NamedTuple):
    """The model of the after date, and the classes whose change was treated as seasonal."""

    model: DensityModel
    seasonal_labels: np.ndarray  # (n_seasonal_classes,)


def extend_signatures(
    model: DensityModel, transition_model: TransitionModel, sample: JointSample, feedback: Feedback
) -> SignatureExtensionResult:
    """Adapt the before date's `model` to the after date of `sample`, by signature extension.

    Each iteration adapts `model` through the no-change pixels, and then refits `transition_model`
    in place by EM to update those pixels. `feedback` can cancel between iterations.

    Changed pixels do not contribute to their class, however many they are, unless the change of
    the entire class is seasonal (see `_detect_seasonal_classes`).
    """
    weights = sample.inverse_density_weights
    before_likelihoods = compute_normalized_likelihoods(model, sample.before_pixels)
    change_odds = compute_change_state_odds(sample.log_odds)
    no_change_posteriors = before_likelihoods * (sample.log_odds < 0)
    seasonal_mask = np.zeros(model.n_classes, bool)
    for _ in range(_N_ADAPTATION_ITERATIONS):
        feedback.raise_if_cancelled()
        after_model = adapt_model(
            model, sample.before_pixels, sample.after_pixels, no_change_posteriors, weights
        )
        after_likelihoods = compute_normalized_likelihoods(after_model, sample.after_pixels)
        posterior = transition_model.fit(
            before_likelihoods, after_likelihoods, change_odds, weights, _MAX_EM_ITERATIONS
        )
        seasonal_mask |= _detect_seasonal_classes(
            after_model, sample, before_likelihoods, posterior
        )
        no_change_posteriors = np.where(
            seasonal_mask[:, None],
            before_likelihoods,
            posterior.no_change_terms * posterior.normalization_factor,
        )
    return SignatureExtensionResult(after_model, np.flatnonzero(seasonal_mask))


def _detect_seasonal_classes(
    after_model: DensityModel,
    sample: JointSample,
    responsibilities: np.ndarray,
    posterior: StatePosterior,
) -> np.ndarray:
    """Return a mask (n_classes,) of the classes whose change is taken to be seasonal.

    Such a class keeps its texture, while nearly all its pixels are in the change state of
    `posterior` and are outliers of `after_model`. `responsibilities` (n_classes, n_pixels) assigns
    the pixels of `sample` to their before classes.
    """
    class_sizes = responsibilities.sum(axis=1)
    change_responsibilities = responsibilities * posterior.change_state_probability
    candidate_mask = change_responsibilities.sum(axis=1) > _MIN_SEASONAL_FRACTION * class_sizes
    texture_sums = responsibilities @ sample.texture_correlations
    candidate_mask &= texture_sums > _MIN_SEASONAL_TEXTURE_CORRELATION * class_sizes
    if not candidate_mask.any():
        return candidate_mask
    classifier = after_model.build_argmin_classifier(after_model.uniform_log_priors)
    after_labels = classifier(sample.after_pixels)
    no_change_mask = posterior.change_state_probability < 0.5
    thresholds = OutlierThresholds(
        after_model,
        sample.after_pixels[:, no_change_mask],
        after_labels[no_change_mask],
        sample.inverse_density_weights[no_change_mask],
    )
    outlier_mask = thresholds.detect_outliers(sample.after_pixels, after_labels)
    outlier_counts = change_responsibilities @ outlier_mask
    return candidate_mask & (outlier_counts > _MIN_SEASONAL_FRACTION * class_sizes)


class _Moments(NamedTuple):
    """The mean (n_bands,) and the covariance (n_bands, n_bands) of a distribution."""

    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def from_pixels(cls, pixels: np.ndarray, weights: np.ndarray) -> _Moments:
        """Return the moments of `pixels` (n_bands, n_pixels) with `weights` (n_pixels,)."""
        mean, scatter = compute_mean_and_scatter(pixels, weights.astype(float))
        return cls(mean, scatter / weights.sum(dtype=float))


def _predict_after_moments(joint: _Moments, before: _Moments, ridge: np.ndarray) -> _Moments:
    """Propagate a class's `before` moments through the linear regression of after on before bands.

    `joint` holds the moments of both dates' stacked bands, which define the regression. `ridge`
    (n_stacked_bands, n_stacked_bands) is added to their covariance.
    """
    before_rows, after_rows = slice(len(before.mean)), slice(len(before.mean), None)
    joint_covariance = joint.covariance + ridge
    cross_covariance = joint_covariance[before_rows, after_rows]
    slope = np.linalg.solve(joint_covariance[before_rows, before_rows], cross_covariance).T
    residual_covariance = joint_covariance[after_rows, after_rows] - slope @ cross_covariance
    covariance = residual_covariance + slope @ before.covariance @ slope.T
    mean = joint.mean[after_rows] + slope @ (before.mean - joint.mean[before_rows])
    return _Moments(mean, (covariance + covariance.T) / 2)


def adapt_model(
    model: DensityModel,
    before_pixels: np.ndarray,
    after_pixels: np.ndarray,
    no_change_posteriors: np.ndarray,
    weights: np.ndarray,
) -> DensityModel:
    """Return `model` adapted to the after date by per-class regression (signature extension).

    `before_pixels` and `after_pixels` are (n_bands, n_pixels). `no_change_posteriors` (n_classes,
    n_pixels) is the probability that a pixel has a class on both dates. `weights` (n_pixels,) keep
    any one land cover from dominating the pooled regression.
    """
    stacked_pixels = np.vstack([before_pixels, after_pixels])
    pooled_weights = no_change_posteriors.sum(axis=0) * weights + _WEIGHT_FLOOR
    pooled_joint = _Moments.from_pixels(stacked_pixels, pooled_weights)
    variances = np.diag(pooled_joint.covariance)
    ridge = np.diag(np.where(variances > 0, _RELATIVE_RIDGE * variances, 1))

    def compute_after_moments(
        components: DensityModel, responsibilities: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the after means and covariances of `components`: classes or mixture components.

        `responsibilities` is (n_components, n_pixels). The results are (n_components, n_bands) and
        (n_components, n_bands, n_bands).
        """
        means, covariances = [], []
        before_moments = map(_Moments, components.means, components.covariances)
        for before, responsibility in zip(before_moments, responsibilities):
            member_indices = np.flatnonzero(responsibility > _MIN_RESPONSIBILITY)
            pooled = per_class = _predict_after_moments(pooled_joint, before, ridge)
            # The per-class regression has no weight unless it has more pixels than stacked bands.
            effective_size = max(responsibility[member_indices].sum(), 1)
            class_weight = max(0, 1 - len(stacked_pixels) / effective_size)
            if class_weight:
                class_joint = _Moments.from_pixels(
                    stacked_pixels[:, member_indices], (responsibility * weights)[member_indices]
                )
                per_class = _predict_after_moments(class_joint, before, ridge)
            shrinkage = 1 - class_weight
            means.append(class_weight * per_class.mean + shrinkage * pooled.mean)
            covariances.append(class_weight * per_class.covariance + shrinkage * pooled.covariance)
        return np.array(means), np.array(covariances)

    return model.with_updated_moments(compute_after_moments, before_pixels, no_change_posteriors)
