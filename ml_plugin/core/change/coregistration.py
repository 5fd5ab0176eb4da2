"""Co-registration: a translation is estimated by phase correlation, and resampled bicubically.

Edges do not move with the season or the sensor, so the gradient magnitudes of each patch are
correlated. An offset is accepted only if most patches with a significant correlation peak agree on
it, which is not the case for featureless, hazy or unrelated images.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays.filters import compute_local_means
from ..arrays.operations import subsample_evenly
from .image_pair import ArrayPair, RobustScaler, take_pixels

INTERPOLATION_MARGIN_PIXELS = 2  # the radius of the cubic convolution kernel

_MIN_PATCH_SIZE = 16  # pixels per side
_MIN_VALID_FRACTION = 0.25  # of the pixels of a patch
_MAX_GRADIENT_BANDS = 6
_MAX_SCALER_PIXELS = 10_000
_MAX_Z_SCORE = 4
_MIN_INTERIOR_COVERAGE = 0.999  # a fully valid neighbourhood, allowing for float32 rounding
_LOW_PASS_SIGMA = 0.15  # cycles per pixel; higher frequencies are mostly noise
_MIN_PEAK_HEIGHT = 8  # standard deviations of the correlation surface
_MIN_SINGLE_PEAK_HEIGHT_PER_PIXEL = 1 / 8  # times the patch size, if only one patch has a peak
_MAX_INLIER_DISTANCE = 0.5  # pixels from the median offset
_MIN_INLIER_FRACTION = 2 / 3  # of the patches with a significant peak
_MIN_VERIFIABLE_OFFSET = 2  # pixels; below it, the unshifted edges correlate about as well
_INTEGER_TOLERANCE = 0.15  # pixels; an offset this close to an integer needs no interpolation
_MIN_OFFSET = 0.3  # pixels; below it, interpolation blurs more than it corrects
_EPSILON = 1e-12  # prevents division by zero and log(0)


class CoregistrationOffset(NamedTuple):
    """The translation of the after image's content in pixels, positive down and to the right."""

    row_offset: float
    column_offset: float


def estimate_coregistration_offset(patches: ArrayPair) -> CoregistrationOffset | None:
    """Estimate the translation between the dates by phase correlation of gradient magnitudes.

    `patches` are square: (n_bands, n_patches, size, size). Return None if they show no consistent
    offset of at least `_MIN_OFFSET` pixels.
    """
    usable_mask = patches.compute_distinct_pixel_mask()
    patch_indices = np.flatnonzero(usable_mask.mean(axis=(1, 2)) > _MIN_VALID_FRACTION)
    patch_size = usable_mask.shape[-1]
    if not len(patch_indices) or patch_size < _MIN_PATCH_SIZE:
        return None
    before_gradients, after_gradients = (
        _compute_gradient_magnitudes(image[:, patch_indices], usable_mask[patch_indices])
        for image in patches.arrays
    )
    surfaces = _compute_phase_correlation(before_gradients, after_gradients)
    offset = _estimate_consensus_offset(surfaces)
    if offset is None:
        return None
    integer_offset = offset.round() + 0  # adding 0 converts -0.0 to 0.0, for log messages
    if not _is_confirmed_by_cross_correlation(
        before_gradients, after_gradients, integer_offset.astype(np.int64)
    ):
        return None
    integer_mask = abs(offset - integer_offset) < _INTEGER_TOLERANCE
    row_offset, column_offset = np.where(integer_mask, integer_offset, offset).tolist()
    if np.hypot(row_offset, column_offset) < _MIN_OFFSET:
        return None
    # A second decimal exceeds the method's precision, and would differ between platforms.
    return CoregistrationOffset(round(row_offset, 1), round(column_offset, 1))


def _compute_gradient_magnitudes(patches: np.ndarray, valid_mask: np.ndarray) -> np.ndarray:
    """Return zero-mean gradient magnitudes of `patches` (n_bands, n_patches, size, size).

    `valid_mask` and the result are (n_patches, size, size). The result is 0 at and near nodata.
    """
    bands = patches[subsample_evenly(np.arange(len(patches)), _MAX_GRADIENT_BANDS)]
    pixels = take_pixels(bands, subsample_evenly(np.flatnonzero(valid_mask), _MAX_SCALER_PIXELS))
    z_scores = RobustScaler.from_pixels(pixels).compute_z_scores(bands, _MAX_Z_SCORE)
    smoothed = compute_local_means(z_scores, valid_mask, [1])
    magnitudes = np.sqrt(
        sum(np.square(np.gradient(smoothed, axis=axis)).sum(axis=0) for axis in (2, 3))
    )
    # The nodata boundary is the same on both dates, and would produce a peak at zero offset.
    interior_mask = compute_local_means(valid_mask[None], None, [1, 1])[0] > _MIN_INTERIOR_COVERAGE
    magnitudes = np.where(interior_mask, magnitudes, 0)
    means = magnitudes.sum(axis=(1, 2)) / np.maximum(interior_mask.sum(axis=(1, 2)), 1)
    return np.where(interior_mask, magnitudes - means[:, None, None], 0)


def _compute_phase_correlation(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Return the phase correlation surfaces of `before` and `after`, all (n_patches, size, size).

    A surface is the inverse FFT of the normalised, low-pass filtered cross-power spectrum. Zero
    offset is at its centre.
    """
    size = before.shape[-1]
    window = np.outer(np.hanning(size), np.hanning(size)) ** 0.5
    cross_power = np.fft.rfft2(after * window) * np.fft.rfft2(before * window).conj()
    frequencies = np.hypot(np.fft.fftfreq(size)[:, None], np.fft.rfftfreq(size))
    low_pass = np.exp(-0.5 * (frequencies / _LOW_PASS_SIGMA) ** 2)
    spectrum = cross_power / (abs(cross_power) + _EPSILON) * low_pass
    return np.fft.fftshift(np.fft.irfft2(spectrum, (size, size)), axes=(1, 2))


def _estimate_consensus_offset(surfaces: np.ndarray) -> np.ndarray | None:
    """Return the mean offset (2,) of the correlation peaks that agree with their median.

    `surfaces` is (n_patches, size, size). Return None if too few peaks are significant or agree.
    """
    heights, offsets = map(np.array, zip(*map(_locate_correlation_peak, surfaces)))
    offsets = offsets[heights > _MIN_PEAK_HEIGHT]
    min_single_height = _MIN_SINGLE_PEAK_HEIGHT_PER_PIXEL * surfaces.shape[-1]
    if not len(offsets) or (len(offsets) == 1 and max(heights) < min_single_height):
        return None
    residuals = offsets - np.median(offsets, axis=0)
    inlier_offsets = offsets[np.hypot(*residuals.T) < _MAX_INLIER_DISTANCE]
    if len(inlier_offsets) < _MIN_INLIER_FRACTION * len(offsets):
        return None
    return inlier_offsets.mean(axis=0)


def _locate_correlation_peak(surface: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the height and the subpixel offset (2,) of the peak of `surface` (size, size).

    The height is in standard deviations of `surface`. The search covers offsets up to size / 4, and
    a three-point Gaussian fit along each axis gives the subpixel part.
    """
    center, radius = len(surface) // 2, len(surface) // 4
    search_area = surface[center - radius : center + radius, center - radius : center + radius]
    row, column = np.add(np.unravel_index(search_area.argmax(), search_area.shape), center - radius)
    profiles = np.array([surface[row - 1 : row + 2, column], surface[row, column - 1 : column + 2]])
    log_previous, log_peak, log_next = np.log(np.maximum(profiles, _EPSILON)).T
    curvatures = 2 * log_peak - log_previous - log_next
    subpixel_offset = (log_next - log_previous) / np.maximum(2 * curvatures, _EPSILON)
    height = surface[row, column] / max(surface.std(), _EPSILON)
    return float(height), np.array([row, column]) - center + subpixel_offset


def _is_confirmed_by_cross_correlation(
    before: np.ndarray, after: np.ndarray, integer_offset: np.ndarray
) -> bool:
    """Return whether correcting `integer_offset` (2,) raises the plain cross-correlation.

    `before` and `after` are (n_patches, size, size). Phase correlation needs this check because it
    weights weak and strong detail equally. Offsets below `_MIN_VERIFIABLE_OFFSET` always pass.
    """
    if np.hypot(*integer_offset) < _MIN_VERIFIABLE_OFFSET:
        return True
    aligned_after = np.roll(after, -integer_offset, axis=(1, 2))
    return bool((before * aligned_after).sum() > (before * after).sum())


def apply_subpixel_shift(planes: np.ndarray, row_offset: float, column_offset: float) -> np.ndarray:
    """Resample `planes` (n_planes, n_rows, n_columns) by separable cubic convolution.

    Each pixel takes the value at `row_offset` and `column_offset` from it, both under one pixel.
    The result is cropped by `INTERPOLATION_MARGIN_PIXELS` on each side.
    """
    for axis, offset in ((1, row_offset), (2, column_offset)):
        output_size = planes.shape[axis] - 2 * INTERPOLATION_MARGIN_PIXELS
        weighted_sum = np.zeros((), np.result_type(planes.dtype, np.float32))
        for tap in range(2 * INTERPOLATION_MARGIN_PIXELS + 1):
            if weight := _evaluate_cubic_kernel(abs(tap - INTERPOLATION_MARGIN_PIXELS - offset)):
                shifted = planes[(slice(None),) * axis + (slice(tap, tap + output_size),)]
                weighted_sum = weighted_sum + np.multiply(shifted, weight, dtype=weighted_sum.dtype)
        planes = weighted_sum
    return planes


def _evaluate_cubic_kernel(distance: float) -> float:
    """Return the cubic convolution weight at `distance` pixels, with a = −0.5 as in GDAL."""
    if distance <= 1:
        return (1.5 * distance - 2.5) * distance**2 + 1
    if distance < 2:
        return ((-0.5 * distance + 2.5) * distance - 4) * distance + 2
    return 0
