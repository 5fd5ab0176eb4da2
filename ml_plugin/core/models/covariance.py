"""Estimators of class covariances: the sample covariance, pooled, diagonal, or with shrinkage."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.errors import TrainingError
from ...common.formatting import format_count
from ...common.options import Covariance
from .moments import ClassMoments

# Keeps a covariance invertible however many pixels there are.
_MIN_DIAGONAL_WEIGHT = 1e-9
# A correlation matrix with a smaller eigenvalue is singular to within rounding error.
_MIN_EIGENVALUE = 1e-14
# A band is constant within classes if its pooled variance is at most this fraction of its total.
_MAX_CONSTANT_VARIANCE_FRACTION = 1e-24
# The fraction of its total variance that such a band gets as its pooled variance.
_SUBSTITUTE_VARIANCE_FRACTION = 1e-4
_SHRINKAGE_HINT = "or set COVARIANCE to automatic."


class ShrinkageWeights(NamedTuple):
    """The weights of the two shrinkage targets, each from 0 to 1."""

    pooled_weights: np.ndarray  # (n_classes,): of the pooled covariance, in the first step
    diagonal_weight: float  # of the pooled covariance's diagonal, in the second step


@dataclass(frozen=True)
class CovarianceEstimator:
    """An estimator of class covariances. `prior_strength` and `ridge` tune automatic shrinkage.

    Shrinkage has two steps, and neither depends on the bands' units. The pooled covariance is a
    prior that counts as `prior_strength × n_bands` pixels, so the estimate approaches the sample
    covariance as a class's effective sample size grows. The result is then shrunk towards the
    pooled variances, with the weight `ridge × n_bands / (n_bands + total effective sample size)`.
    """

    covariance_type: Covariance = Covariance.AUTOMATIC
    prior_strength: float = 1.0
    ridge: float = 0.05

    def compute_shrinkage_weights(
        self, moments: ClassMoments, effective_sample_ratio: np.ndarray
    ) -> ShrinkageWeights:
        """Return the shrinkage weights for the pixel counts in `moments`.

        `effective_sample_ratio` (n_classes,) is each class's effective sample size per pixel.
        """
        n_bands = moments.means.shape[1]
        effective_counts = moments.degrees_of_freedom * effective_sample_ratio
        prior_count = self.prior_strength * n_bands
        diagonal_weight = self.ridge * n_bands / (n_bands + effective_counts.sum())
        return ShrinkageWeights(
            prior_count / (prior_count + effective_counts),
            max(diagonal_weight, _MIN_DIAGONAL_WEIGHT),
        )

    def __call__(
        self,
        moments: ClassMoments,
        effective_sample_ratio: np.ndarray,
        class_names: Sequence[str],
        band_names: Sequence[str],
    ) -> np.ndarray:
        """Return invertible covariances (n_classes, n_bands, n_bands) estimated from `moments`.

        `effective_sample_ratio` (n_classes,) is each class's effective sample size per pixel. A
        singular estimate raises a `TrainingError` that quotes `class_names` and `band_names`.
        """
        if self.covariance_type == Covariance.AUTOMATIC:
            return self._compute_shrunk_covariances(moments, effective_sample_ratio)
        n_classes, n_bands = len(class_names), len(band_names)
        if self.covariance_type == Covariance.POOLED:
            pooled_covariance, n_pixels = moments.pooled_covariance, moments.counts.sum()
            _check_covariance(
                "The training set", n_pixels, n_bands + n_classes, pooled_covariance, band_names
            )
            return np.repeat(pooled_covariance[None], n_classes, axis=0)
        if self.covariance_type == Covariance.DIAGONAL:
            covariances = moments.covariances * np.eye(n_bands)
            min_pixels = 2
        else:
            covariances = moments.covariances
            min_pixels = n_bands + 1
        for class_name, n_pixels, covariance in zip(class_names, moments.counts, covariances):
            _check_covariance(f'Class "{class_name}"', n_pixels, min_pixels, covariance, band_names)
        return covariances

    def _compute_shrunk_covariances(
        self, moments: ClassMoments, effective_sample_ratio: np.ndarray
    ) -> np.ndarray:
        """Return covariances (n_classes, n_bands, n_bands) after both shrinkage steps."""
        pooled_weights, diagonal_weight = self.compute_shrinkage_weights(
            moments, effective_sample_ratio
        )
        target = _compute_shrinkage_target(moments)
        pooled_weights = pooled_weights[:, None, None]
        covariances = (1 - pooled_weights) * moments.covariances + pooled_weights * target
        return (1 - diagonal_weight) * covariances + diagonal_weight * np.diag(np.diag(target))


def is_invertible(covariance: np.ndarray) -> bool:
    """Return whether `covariance` (n_bands, n_bands) is positive definite beyond rounding error.

    The test uses the correlation matrix, so it does not depend on the bands' units.
    """
    variances = np.diag(covariance)
    if not (np.isfinite(covariance).all() and (variances > 0).all()):
        return False
    standard_deviations = np.sqrt(variances)
    correlations = covariance / standard_deviations / standard_deviations[:, None]
    try:
        np.linalg.cholesky(correlations - _MIN_EIGENVALUE * np.eye(len(variances)))
    except np.linalg.LinAlgError:
        return False
    return True


def _compute_shrinkage_target(moments: ClassMoments) -> np.ndarray:
    """Return the pooled covariance (n_bands, n_bands), with a positive variance in every band.

    A band that varies only between classes would otherwise make every covariance singular.
    """
    pooled_covariance = moments.pooled_covariance
    total_variances = np.diag(moments.total_covariance)
    constant_mask = np.diag(pooled_covariance) <= _MAX_CONSTANT_VARIANCE_FRACTION * total_variances
    substitutes = np.where(total_variances > 0, _SUBSTITUTE_VARIANCE_FRACTION * total_variances, 1)
    return pooled_covariance + np.diag(np.where(constant_mask, substitutes, 0))


def _check_covariance(
    subject: str,
    n_pixels: float,
    min_pixels: int,
    covariance: np.ndarray,
    band_names: Sequence[str],
) -> None:
    """Raise `TrainingError`, naming `subject`, if `covariance` (n_bands, n_bands) is singular."""
    prefix = f"{subject} has {format_count(round(n_pixels), 'training pixel')}"
    if n_pixels < min_pixels:
        raise TrainingError(
            f"{prefix}, but a covariance matrix of {format_count(len(band_names), 'band')} needs "
            f"at least {min_pixels}. Add ROIs, {_SHRINKAGE_HINT}"
        )
    constant_band_indices = np.flatnonzero(np.diag(covariance) <= 0)
    if len(constant_band_indices):
        raise TrainingError(
            f"{prefix}, in which {band_names[constant_band_indices[0]]} is constant, so the "
            f"covariance matrix is singular. Exclude that band with BANDS, {_SHRINKAGE_HINT}"
        )
    if not is_invertible(covariance):
        raise TrainingError(
            f"{prefix}, in which one of the {len(band_names)} bands is a copy or a linear "
            "combination of others, so the covariance matrix is singular. Exclude such bands with "
            f"BANDS, {_SHRINKAGE_HINT}"
        )
