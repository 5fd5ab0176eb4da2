"""Marginal Mahalanobis distances of pixels with missing bands, without a model for each pattern.

Let P be the precision matrix, M a pixel's missing bands, and d the pixel minus the mean, with zeros
in M. The distance in the valid bands equals the full distance after imputing the conditional mean,
d_M = -P_MM⁻¹ (P d)_M. The covariance of the valid bands has the determinant det(covariance) ×
det(P_MM). Each pixel therefore needs one linear solve, in its missing bands or in its valid bands,
whichever are fewer.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays.linalg import multiply_blocked
from ..arrays.operations import group_indices
from .quadratic_forms import CovarianceFactorization

_MAX_CHUNK_VALUES = 2**19  # in one work array


class MarginalDistances(NamedTuple):
    """The terms of each class's marginal density in the valid bands of each pixel."""

    squared_distances: np.ndarray  # Mahalanobis: (n_classes, n_pixels)
    log_determinants: np.ndarray  # of the marginal covariance: (n_classes, n_pixels)
    n_valid_bands: np.ndarray  # (n_pixels,)

    def get_label_distances(self, labels: np.ndarray) -> np.ndarray:
        """Return each pixel's squared distance (n_pixels,) from its class in `labels`."""
        return self.squared_distances[labels, np.arange(len(labels))]


def compute_marginal_distances(
    factorization: CovarianceFactorization, pixels: np.ndarray
) -> MarginalDistances:
    """Return marginal distances of `pixels` (n_bands, n_pixels) from the `factorization`'s classes.

    A missing band is NaN in `pixels`.
    """
    n_bands, n_pixels = pixels.shape
    n_classes = len(factorization.means)
    missing_mask = np.isnan(pixels)
    missing_counts = missing_mask.sum(axis=0)
    squared_distances, log_determinants = np.empty((2, n_classes, n_pixels))
    # Pixels with equally many missing bands have linear systems of one size, which are batched.
    for n_missing, member_indices in group_indices(missing_counts):
        n_valid = n_bands - n_missing
        use_imputation = n_missing < n_valid
        compute_terms = _compute_by_imputation if use_imputation else _compute_from_valid_bands
        chunk_size = max(1, _MAX_CHUNK_VALUES // max(n_bands, min(n_missing, n_valid) ** 2))
        for start in range(0, len(member_indices), chunk_size):
            pixel_indices = member_indices[start : start + chunk_size]
            chunk = pixels.take(pixel_indices, axis=1)
            chunk_missing_mask = missing_mask.take(pixel_indices, axis=1)
            system_mask = chunk_missing_mask if use_imputation else ~chunk_missing_mask
            band_indices = np.nonzero(system_mask.T)[1].reshape(len(pixel_indices), -1)
            for label in range(n_classes):
                mean = factorization.means[label][:, None]
                sigmas = factorization.standard_deviations[label][:, None]
                z_scores = np.where(chunk_missing_mask, 0, (chunk - mean) / sigmas)
                terms = compute_terms(factorization, label, z_scores, band_indices)
                squared_distances[label, pixel_indices] = terms[0]
                log_determinants[label, pixel_indices] = terms[1]
    return MarginalDistances(squared_distances, log_determinants, n_bands - missing_counts)


def _compute_by_imputation(
    factorization: CovarianceFactorization,
    label: int,
    z_scores: np.ndarray,
    missing_band_indices: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return squared distances and log determinants (n_pixels,) by conditional mean imputation.

    `z_scores` (n_bands, n_pixels) are standardised for class `label`. They are zero at
    `missing_band_indices` (n_pixels, n_missing), where they are overwritten.
    """
    sigmas = factorization.standard_deviations[label]
    missing_entries = missing_band_indices, np.arange(len(missing_band_indices))[:, None]
    precision = factorization.precisions[label] * np.outer(sigmas, sigmas)  # of the z-scores
    solutions, log_determinants = _solve_submatrix_systems(
        precision, missing_band_indices, multiply_blocked(precision, z_scores)[missing_entries]
    )
    z_scores[missing_entries] = -solutions
    whitened = multiply_blocked(factorization.whitening_matrices[label] * sigmas, z_scores)
    missing_log_variances = 2 * np.log(sigmas)[missing_band_indices].sum(axis=1)
    log_determinants += factorization.log_determinants[label] - missing_log_variances
    return np.einsum("bn,bn->n", whitened, whitened), log_determinants


def _compute_from_valid_bands(
    factorization: CovarianceFactorization,
    label: int,
    z_scores: np.ndarray,
    valid_band_indices: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return squared distances and log determinants (n_pixels,) from correlation submatrices.

    `z_scores` (n_bands, n_pixels) are standardised for class `label`, and are read only at
    `valid_band_indices` (n_pixels, n_valid).
    """
    sigmas = factorization.standard_deviations[label]
    valid_z_scores = z_scores[valid_band_indices, np.arange(len(valid_band_indices))[:, None]]
    solutions, log_determinants = _solve_submatrix_systems(
        factorization.correlations[label], valid_band_indices, valid_z_scores
    )
    log_determinants += 2 * np.log(sigmas)[valid_band_indices].sum(axis=1)
    return (valid_z_scores * solutions).sum(axis=1), log_determinants


def _solve_submatrix_systems(
    matrix: np.ndarray, band_indices: np.ndarray, right_hand_sides: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Solve one system for each pixel, in a principal submatrix of `matrix` (n_bands, n_bands).

    `band_indices` and `right_hand_sides` are (n_pixels, n). Return the solutions (n_pixels, n) and
    the log determinants (n_pixels,) of the submatrices.
    """
    submatrices = matrix[band_indices[:, :, None], band_indices[:, None, :]]
    solutions = np.linalg.solve(submatrices, right_hand_sides[..., None])[..., 0]
    return solutions, np.linalg.slogdet(submatrices)[1]
