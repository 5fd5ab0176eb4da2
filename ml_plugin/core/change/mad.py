"""The change distance of optical images: a variant of IR-MAD.

Multivariate alteration detection (MAD), by Nielsen and coworkers, applies canonical correlation
analysis (CCA) to the bands of the two dates. The MAD variates are the differences between paired
canonical variates, and are invariant to any gain, offset or linear mixing of the bands.

Iteratively reweighted MAD (IR-MAD) refits the transform to the pixels that appear unchanged, so
that change does not bias it. The published method weights pixels by their no-change probability.
This variant trims instead: a pixel has its sample weight, or 0 if its chi-square is too large.

MAD can still flag a rare land cover as change. If the dates have the same bands, the distance is
therefore the minimum of the MAD distance and that of standardised band differences.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...common.errors import ChangeDetectionError
from ...common.feedback import Feedback
from ...common.lazy_imports import special
from ..arrays.filters import compute_local_means
from ..arrays.linalg import BlockedMatmul, ScratchBuffers, compute_whitening, multiply_blocked
from ..arrays.operations import (
    compute_mean_and_scatter,
    compute_weighted_quantiles,
    split_into_chunks,
    subtract_center,
)
from .image_pair import ArrayPair, RobustScaler, take_pixels
from .sample_weights import compute_sample_weights
from .saturation import SaturationLimits

# Regularisation, in standard deviations of a band. It keeps the covariance matrices invertible if
# the dates are identical.
_CCA_RIDGE_SIGMA = 0.01
_BAND_DIFFERENCE_RIDGE_SIGMA = 0.05
_COVARIANCE_RIDGE_SIGMA = 1e-3

_MAX_INITIAL_Z_SCORE = 12  # pixels beyond it in any band are excluded from the first iteration
# The first iterations keep a fixed fraction of the weight, with the smallest distances.
_N_TRIMMING_ITERATIONS = 8
_TRIMMED_WEIGHT_FRACTION = 0.6
# The remaining iterations keep all pixels that pass a chi-square test.
_N_CHI_SQUARE_ITERATIONS = 6
_CHI_SQUARE_P_VALUE = 0.05
# Change is excluded by the last iterations, so they also weight land covers that have no texture.
_N_BLENDED_ITERATIONS = 2
_INVERSE_DENSITY_BLEND_FRACTION = 0.75

_MIN_CONSISTENCY_FACTOR = 0.25
_MIN_PIXELS_PER_BAND = 4
_MAX_SMOOTHED_DISTANCE_RATIO = 2  # of a pixel's smoothed distance to its unsmoothed distance

# Maps the covariance of both dates' stacked bands, and n_before_bands, to a projection
# (n_variates, n_stacked_bands) onto uncorrelated differences of unit variance.
_ProjectionSolver = Callable[[np.ndarray, int], np.ndarray]


class _DifferenceTransform(NamedTuple):
    """The map `projection @ (pixels - center)` from stacked bands to standardised differences."""

    projection: np.ndarray  # (n_variates, n_stacked_bands)
    center: np.ndarray  # (n_stacked_bands,): the mean of no-change pixels
    covariance: np.ndarray  # (n_stacked_bands, n_stacked_bands): of no-change pixels


def _compute_mad_projection(covariance: np.ndarray, n_before_bands: int) -> np.ndarray:
    """Return the projection onto standardised MAD variates, by canonical correlation analysis.

    `covariance` (n_stacked_bands, n_stacked_bands) has the `n_before_bands` of the before date
    first. The result is (n_variates, n_stacked_bands). CCA is solved as the SVD of the whitened
    cross-covariance.
    """
    regularized = covariance + _CCA_RIDGE_SIGMA**2 * np.diag(np.diag(covariance))
    before_rows, after_rows = slice(n_before_bands), slice(n_before_bands, None)
    before_whitening = compute_whitening(regularized[before_rows, before_rows]).whitening_matrices
    after_whitening = compute_whitening(regularized[after_rows, after_rows]).whitening_matrices
    cross_covariance = before_whitening @ regularized[before_rows, after_rows] @ after_whitening.T
    before_vectors, canonical_correlations, after_vectors = np.linalg.svd(
        cross_covariance, full_matrices=False
    )
    projection = np.hstack([before_vectors.T @ before_whitening, -after_vectors @ after_whitening])
    mad_variances = 2 - 2 * canonical_correlations
    return projection / np.sqrt(mad_variances)[:, None]


def _compute_band_difference_projection(covariance: np.ndarray, n_bands: int) -> np.ndarray:
    """Return the projection (n_bands, 2 × n_bands) onto whitened differences of z-scored bands.

    `covariance` (2 × n_bands, 2 × n_bands) is that of `n_bands` before and after bands, stacked.
    """
    identity = np.eye(n_bands)
    differencing = np.hstack([identity, -identity]) / np.sqrt(np.diag(covariance))
    difference_covariance = (
        differencing @ covariance @ differencing.T + _BAND_DIFFERENCE_RIDGE_SIGMA**2 * identity
    )
    return compute_whitening(difference_covariance).whitening_matrices @ differencing


def _fit_reweighted_transform(
    pixels: np.ndarray,
    no_change_weights: np.ndarray,
    inverse_density_weights: np.ndarray,
    n_before_bands: int,
    compute_projection: _ProjectionSolver,
    feedback: Feedback,
) -> _DifferenceTransform:
    """Fit `compute_projection` to no-change pixels, by the iteration of IR-MAD with hard trimming.

    `pixels` (n_stacked_bands, n_pixels) has the `n_before_bands` of the before date first.
    `no_change_weights` (n_pixels,) apply in all iterations, and the last ones blend in
    `inverse_density_weights` (n_pixels,). `feedback` can cancel between iterations.
    """
    n_variates = min(n_before_bands, len(pixels) - n_before_bands)
    expected_median, critical_value = special.chdtri(n_variates, [0.5, _CHI_SQUARE_P_VALUE])
    scaler = RobustScaler.from_pixels(pixels, no_change_weights)
    ridge = np.diag((_COVARIANCE_RIDGE_SIGMA * scaler.scale.ravel()) ** 2)
    inlier_mask = (abs(pixels - scaler.center) <= _MAX_INITIAL_Z_SCORE * scaler.scale).all(axis=0)
    blended_weights = (1 - _INVERSE_DENSITY_BLEND_FRACTION) * (
        no_change_weights / no_change_weights.mean()
    )
    blended_weights += _INVERSE_DENSITY_BLEND_FRACTION * (
        inverse_density_weights / inverse_density_weights.mean()
    )
    n_iterations = _N_TRIMMING_ITERATIONS + _N_CHI_SQUARE_ITERATIONS
    for iteration in range(n_iterations):
        feedback.raise_if_cancelled()
        is_blended = iteration >= n_iterations - _N_BLENDED_ITERATIONS
        inlier_weights = (blended_weights if is_blended else no_change_weights)[inlier_mask]
        center, scatter = compute_mean_and_scatter(pixels[:, inlier_mask], inlier_weights)
        covariance = scatter / inlier_weights.sum() + ridge
        projection = compute_projection(covariance, n_before_bands)

        variates = multiply_blocked(projection, pixels - center[:, None])
        chi_squares = np.square(variates, out=variates).sum(axis=0)
        median, trimming_quantile = compute_weighted_quantiles(
            chi_squares, no_change_weights, [0.5, _TRIMMED_WEIGHT_FRACTION]
        )
        # Trimming underestimates the covariance. This factor restores the chi-square median.
        consistency_factor = max(median / expected_median, _MIN_CONSISTENCY_FACTOR)
        if iteration < _N_TRIMMING_ITERATIONS:
            inlier_mask = chi_squares <= trimming_quantile
        else:
            inlier_mask = chi_squares <= consistency_factor * critical_value
    return _DifferenceTransform(projection / np.sqrt(consistency_factor), center, covariance)


def _check_sample_size(n_before_bands: int, n_after_bands: int, n_pixels: int) -> None:
    """Raise `ChangeDetectionError` unless MAD can be fitted to a sample of `n_pixels`.

    `n_before_bands` and `n_after_bands` count the bands that are not constant.
    """
    remedy = "Check the images, the nodata value and the masks."
    for parameter_name, n_bands in (("BEFORE", n_before_bands), ("AFTER", n_after_bands)):
        if not n_bands:
            raise ChangeDetectionError(
                f"{parameter_name} is constant in every band, or has too few valid pixels "
                f"({n_pixels:,} sampled), so the images cannot be compared. {remedy}"
            )
    min_pixels = _MIN_PIXELS_PER_BAND * (n_before_bands + n_after_bands)
    if n_pixels < min_pixels:
        raise ChangeDetectionError(
            f"BEFORE and AFTER have too few valid pixels: {n_pixels:,} were sampled, but spectral "
            f"change detection with {n_before_bands} and {n_after_bands} bands needs at least "
            f"{min_pixels:,}. {remedy}"
        )


class MadDistance:
    """The IR-MAD change distance, in standard deviations of no-change pixels.

    The constructor fits it to the patches in `sample`, without their constant bands, and `feedback`
    can cancel the fit. If `is_smoothed` is true, distances are averaged over 3 × 3 pixels. The
    attributes are those of `ChangeDistance`.
    """

    def __init__(self, sample: ArrayPair, is_smoothed: bool, feedback: Feedback) -> None:
        self.halo = int(is_smoothed)
        self.sample_weights = compute_sample_weights(sample, self.halo)
        pixels = np.vstack(
            [take_pixels(image, self.sample_weights.flat_indices) for image in sample.arrays]
        ).astype(float)
        self._saturation_limits = SaturationLimits(pixels)
        unsaturated_mask = self._saturation_limits.compute_unsaturated_mask(pixels)
        pixels = pixels[:, unsaturated_mask]

        # The bands that are not constant, as indices into the stack of both dates and into each.
        self._stacked_band_indices = np.flatnonzero(np.ptp(pixels, axis=1) > 0)
        self._n_before_bands = int(np.searchsorted(self._stacked_band_indices, len(sample.before)))
        before_indices = self._stacked_band_indices[: self._n_before_bands]
        after_indices = self._stacked_band_indices[self._n_before_bands :] - len(sample.before)
        self._date_band_indices = before_indices, after_indices
        _check_sample_size(len(before_indices), len(after_indices), pixels.shape[1])
        self.n_bands = min(len(before_indices), len(after_indices))
        self.noise_floor = np.sqrt(self.n_bands) / 2

        solvers: list[_ProjectionSolver] = [_compute_mad_projection]
        has_equal_band_counts = len(sample.before) == len(sample.after)
        if has_equal_band_counts and np.array_equal(before_indices, after_indices):
            solvers.append(_compute_band_difference_projection)
        transforms = [
            _fit_reweighted_transform(
                pixels[self._stacked_band_indices],
                self.sample_weights.no_change_weights[unsaturated_mask],
                self.sample_weights.inverse_density_weights[unsaturated_mask],
                self._n_before_bands,
                solver,
                feedback,
            )
            for solver in solvers
        ]

        # One matrix product applies all transforms. Pixels are centred once, and a bias column
        # corrects for each transform's centre.
        self._center, self._covariance = transforms[-1].center, transforms[-1].covariance
        affine_matrices = [
            np.column_stack([projection, projection @ (self._center - center)])
            for projection, center, _ in transforms
        ]
        self._matmul = BlockedMatmul(np.vstack(affine_matrices).astype(np.float32))
        self._scratch_buffers = ScratchBuffers()

    def __call__(self, pair: ArrayPair) -> np.ndarray:
        """Return the float32 IR-MAD distances (..., n_rows, n_columns) of `pair`."""
        before, after = (image.reshape(len(image), -1) for image in pair.arrays)
        chi_squares = np.empty(before.shape[1], np.float32)
        with np.errstate(all="ignore"):
            for chunk in split_into_chunks(len(chi_squares), self.n_bands):
                self._compute_chi_squares(before[:, chunk], after[:, chunk], chi_squares[chunk])
            distances = np.sqrt(chi_squares, out=chi_squares).reshape(pair.before.shape[1:])
            if not self.halo:
                return distances
            (local_means,) = compute_local_means(distances[None], pair.valid_mask, [self.halo])
            return np.minimum(local_means, _MAX_SMOOTHED_DISTANCE_RATIO * distances)

    def _compute_chi_squares(self, before: np.ndarray, after: np.ndarray, out: np.ndarray) -> None:
        """Write to `out` (n_pixels,) the sum of squared MAD variates of `before` and `after`.

        Both are (n_bands, n_pixels). The sum for band differences is used wherever it is smaller.
        """
        n_pixels = len(out)
        n_outputs, n_inputs = self._matmul.weights.shape
        padded_width = self._matmul.get_padded_width(n_pixels)
        inputs = self._scratch_buffers("inputs", n_inputs, padded_width, np.float32)
        inputs[-1] = 1  # multiplies the bias column
        centered_pixels = inputs[:-1, :n_pixels]
        date_rows = slice(self._n_before_bands), slice(self._n_before_bands, None)
        for pixels, band_indices, rows in zip((before, after), self._date_band_indices, date_rows):
            used_pixels = pixels if len(band_indices) == len(pixels) else pixels[band_indices]
            subtract_center(centered_pixels[rows], used_pixels, self._center[rows, None])
        self._saturation_limits.impute_saturated_values(
            centered_pixels,
            [*before, *after],
            self._stacked_band_indices,
            self._n_before_bands,
            self._covariance,
        )
        output_buffer = self._scratch_buffers("variates", n_outputs, padded_width, np.float32)
        variates = self._matmul(inputs, output_buffer)
        np.square(variates, out=variates)
        sums_per_transform = variates.reshape(-1, self.n_bands, padded_width).sum(axis=1)
        sums_per_transform[:, :n_pixels].min(axis=0, out=out)
