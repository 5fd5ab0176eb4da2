"""Sample weights for estimating the no-change relation between two dates.

With equal weights, a sea, a flood or a cloud could dominate the estimate. Two factors prevent that:

- *Texture correlation.* Unchanged land has the same local detail on both dates. Clouds, new water
  and the noise of a calm sea do not.
- *Inverse density.* Pixels in dense regions of spectral space are down-weighted, so that no land
  cover has much more weight than the others, whatever its area.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.errors import ChangeDetectionError
from ..arrays.filters import compute_local_means
from ..arrays.operations import compute_mean_and_scatter, subsample_evenly
from .image_pair import ArrayPair, RobustScaler, take_pixels

_MAX_SAMPLE_PIXELS = 20_000
_MAX_SAMPLE_VALUES = 600_000  # n_pixels × the bands of both dates
_MIN_PIXELS_PER_BAND = 25  # takes precedence over both maxima
_MIN_INTERIOR_FRACTION = 0.25  # of the valid pixels; below it, patch margins are sampled too
_MAX_IDENTICAL_FRACTION = 0.8  # of the usable pixels; above it, identical pixels are sampled too
_MAX_Z_SCORE = 4
_MAX_COMPONENTS = 3  # the principal components that describe land cover

_MAX_TEXTURE_Z_SCORE = 30  # large, because bright land has texture too
_MAX_TEXTURE_BANDS = 6
_DENOISING_DILATIONS = (1,)
_TEXTURE_DILATIONS = (1, 2)
_TEXTURE_EXPONENT = 3
_TEXTURE_EPSILON = 1e-8  # keeps rounding errors in constant areas from correlating
_TEXTURE_WEIGHT_FLOOR = 0.005  # the weight of a pixel whose textures are uncorrelated
_STRONG_CORRELATION = 0.5
_MIN_TEXTURE_AGREEMENT = 0.03  # see `_compute_texture_agreement`

_MIN_STRUCTURED_VARIANCE_FRACTION = 0.5  # of an image's variance, which local means must retain
_MAX_SINGULAR_VALUE_RATIO = 10  # of the first principal component to any other that is used
_MIN_CANONICAL_CORRELATION = 0.7

_BIN_WIDTH = 0.3  # standard deviations along each principal component
_N_CAPPED_BINS = (1, 6, 15)  # for 1, 2 and 3 principal components
_MAX_BIN_FRACTION = 0.2  # of the total weight; one Gaussian band gives up to 0.12
_N_CAPPING_ITERATIONS = 5
_CAP_RELAXATION_EXPONENT = 0.3
_N_DENSITY_ITERATIONS = 3


class UncorrelatedImagesError(ChangeDetectionError):
    """Both images have spatial structure, but neither predicts the other."""


class SampleWeights(NamedTuple):
    """The pixels selected from a sample of patches, and their weights. Each is (n_pixels,)."""

    flat_indices: np.ndarray  # into (n_patches, n_rows, n_columns)
    inverse_density_weights: np.ndarray
    texture_correlations: np.ndarray  # clipped to [0, 1]
    no_change_weights: np.ndarray  # combine texture correlation and inverse density


def compute_sample_weights(
    sample: ArrayPair, margin: int, n_filter_passes: int = 0
) -> SampleWeights:
    """Select pixels of `sample` at least `margin` pixels from a patch edge, and weight them.

    Densities are estimated after `n_filter_passes` of a 3 × 3 low-pass filter, which speckled
    images need. Raise `UncorrelatedImagesError` if the dates are unrelated.
    """
    interior_mask = np.zeros_like(sample.dense_valid_mask)
    interior_mask[..., margin : -margin or None, margin : -margin or None] = True
    usable_mask = sample.dense_valid_mask & interior_mask
    if usable_mask.sum() < _MIN_INTERIOR_FRACTION * sample.dense_valid_mask.sum():
        usable_mask = sample.dense_valid_mask
    n_stacked_bands = len(sample.before) + len(sample.after)
    max_pixels = max(
        min(_MAX_SAMPLE_PIXELS, _MAX_SAMPLE_VALUES // n_stacked_bands),
        _MIN_PIXELS_PER_BAND * n_stacked_bands,
    )
    distinct_mask = usable_mask & sample.compute_distinct_pixel_mask()
    flat_indices = subsample_evenly(
        np.flatnonzero(distinct_mask if distinct_mask.any() else usable_mask), max_pixels
    )
    correlation_map = _compute_texture_correlations(sample, flat_indices)
    agreement = _compute_texture_agreement(correlation_map.take(flat_indices))
    has_common_texture = agreement > _MIN_TEXTURE_AGREEMENT
    is_mostly_identical = distinct_mask.sum() < (1 - _MAX_IDENTICAL_FRACTION) * usable_mask.sum()
    if is_mostly_identical or not has_common_texture:
        # One image is a copy of the other outside the change, so include the identical pixels.
        flat_indices = subsample_evenly(np.flatnonzero(usable_mask), max_pixels)
    correlations = correlation_map.take(flat_indices)
    if _compute_texture_agreement(correlations) <= _MIN_TEXTURE_AGREEMENT:
        _check_canonical_correlation(sample, flat_indices)
    positive_correlations = np.maximum(correlations, 0).astype(float)
    texture_weights = positive_correlations**_TEXTURE_EXPONENT + _TEXTURE_WEIGHT_FLOOR
    filtered_images = [
        compute_local_means(image, sample.valid_mask, [1] * n_filter_passes)
        if n_filter_passes
        else image
        for image in sample.arrays
    ]
    date_pixels = [take_pixels(image, flat_indices).astype(float) for image in filtered_images]
    return SampleWeights(
        flat_indices,
        compute_inverse_density_weights(date_pixels, np.ones(len(flat_indices))),
        positive_correlations,
        texture_weights * compute_inverse_density_weights(date_pixels, texture_weights),
    )


def _compute_texture_correlations(sample: ArrayPair, flat_indices: np.ndarray) -> np.ndarray:
    """Return the local correlation (n_patches, n_rows, n_columns) of the band-pass filtered dates.

    The bands of `sample` are standardised by their values at `flat_indices` (n_pixels,).
    """
    details = []
    for image in sample.arrays:
        bands = image[subsample_evenly(np.arange(len(image)), _MAX_TEXTURE_BANDS)]
        scaler = RobustScaler.from_pixels(take_pixels(bands, flat_indices))
        z_scores = scaler.compute_z_scores(bands, _MAX_TEXTURE_Z_SCORE)
        if len(sample.before) != len(sample.after):
            z_scores = z_scores.mean(axis=0, keepdims=True)
        smoothed = compute_local_means(z_scores, sample.valid_mask, _DENOISING_DILATIONS)
        details.append(
            smoothed - compute_local_means(smoothed, sample.valid_mask, _TEXTURE_DILATIONS)
        )
    before, after = details
    factor_pairs = (before, after), (before, before), (after, after)
    products = np.array([(left * right).sum(axis=0) for left, right in factor_pairs])
    covariance, before_variance, after_variance = compute_local_means(
        products, sample.valid_mask, _TEXTURE_DILATIONS
    )
    denominator = np.sqrt(before_variance * after_variance) + _TEXTURE_EPSILON
    return np.nan_to_num(covariance / denominator)


def _compute_texture_agreement(correlations: np.ndarray) -> float:
    """Return the fraction of strongly positive minus strongly negative `correlations` (n_pixels,).

    The result is about 0 for unrelated images.
    """
    positive_fraction = (correlations > _STRONG_CORRELATION).mean()
    negative_fraction = (correlations < -_STRONG_CORRELATION).mean()
    return float(positive_fraction - negative_fraction)


def _check_canonical_correlation(sample: ArrayPair, flat_indices: np.ndarray) -> None:
    """Raise `UncorrelatedImagesError` if the local means of the dates of `sample` are unrelated.

    The statistic is the first canonical correlation of their principal components at `flat_indices`
    (n_pixels,). An image with a single land cover passes.
    """
    bases = []
    for image in sample.arrays:
        scaler = RobustScaler.from_pixels(take_pixels(image, flat_indices))
        z_scores = scaler.compute_z_scores(image, _MAX_Z_SCORE)
        local_means = take_pixels(
            compute_local_means(z_scores, sample.valid_mask, _TEXTURE_DILATIONS), flat_indices
        ).astype(float)
        total_variance = take_pixels(z_scores, flat_indices).var(axis=1).sum()
        if local_means.var(axis=1).sum() <= _MIN_STRUCTURED_VARIANCE_FRACTION * total_variance:
            return  # noise about a constant
        left_vectors, singular_values, _ = np.linalg.svd(
            (local_means - local_means.mean(axis=1)[:, None]).T, full_matrices=False
        )
        component_mask = singular_values > singular_values[0] / _MAX_SINGULAR_VALUE_RATIO
        bases.append(left_vectors[:, component_mask][:, :_MAX_COMPONENTS])
    before_basis, after_basis = bases
    canonical_correlation = np.linalg.norm(before_basis.T @ after_basis, 2)
    if canonical_correlation < _MIN_CANONICAL_CORRELATION:
        raise UncorrelatedImagesError(
            "BEFORE and AFTER are uncorrelated: they share neither texture nor land cover patterns "
            f"(canonical correlation {canonical_correlation:.2f}, minimum "
            f"{_MIN_CANONICAL_CORRELATION}). Check that they show the same area. If they do, set "
            "EXAMPLES to a layer with a few changed and a few unchanged locations."
        )


def compute_inverse_density_weights(
    date_pixels: list[np.ndarray], weights: np.ndarray
) -> np.ndarray:
    """Return factors (n_pixels,), at most 1, that down-weight each date's dominant land covers.

    `date_pixels` holds an array (n_bands, n_pixels) per date. Density is a histogram of `weights`
    (n_pixels,) in spectral space. A dominant land cover narrows the bins until it has been
    down-weighted, so the estimate is iterated.
    """
    factors = np.ones(len(weights))
    for _ in range(_N_DENSITY_ITERATIONS):
        date_factors = [
            _compute_capping_factors(
                _assign_histogram_bins(pixels, weights * factors), weights, len(pixels)
            )
            for pixels in date_pixels
        ]
        factors = np.minimum.reduce(date_factors)
    return factors


def _assign_histogram_bins(pixels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return flat bin indices (n_pixels,) on a grid over the leading principal components.

    The components are those of `pixels` (n_bands, n_pixels) with `weights` (n_pixels,).
    """
    scaler = RobustScaler.from_pixels(pixels, weights)
    z_scores = scaler.compute_z_scores(pixels, _MAX_Z_SCORE).astype(float)
    _, eigenvectors = np.linalg.eigh(compute_mean_and_scatter(z_scores, weights)[1])
    components = eigenvectors[:, ::-1][:, :_MAX_COMPONENTS]
    components = components * np.copysign(1, components.sum(axis=0))  # LAPACK's signs are arbitrary
    bin_width = np.sqrt(len(pixels)) * _BIN_WIDTH
    bin_coordinates = np.floor(components.T @ z_scores / bin_width).astype(np.int64)
    bin_coordinates -= bin_coordinates.min(axis=1, keepdims=True)
    return np.ravel_multi_index(tuple(bin_coordinates), tuple(bin_coordinates.max(axis=1) + 1))


def _compute_capping_factors(
    bin_indices: np.ndarray, weights: np.ndarray, n_bands: int
) -> np.ndarray:
    """Return factors (n_pixels,) that cap the total of `weights` in the heaviest histogram bins.

    `bin_indices` and `weights` are (n_pixels,). `n_bands` sets the number of bins to cap.
    """
    bin_totals = np.bincount(bin_indices, weights)
    n_capped_bins = _N_CAPPED_BINS[min(n_bands, _MAX_COMPONENTS) - 1]
    largest_totals = np.sort(bin_totals[bin_totals > 0])[::-1][:n_capped_bins]
    rank_cap = fraction_cap = largest_totals[-1]
    for _ in range(_N_CAPPING_ITERATIONS):
        capped_total = np.minimum(bin_totals, fraction_cap).sum()
        fraction_cap = min(fraction_cap, _MAX_BIN_FRACTION * capped_total)
    # If there are so few bins that all are capped, the largest must still have the most weight.
    rank_factors = np.minimum(1, rank_cap / bin_totals[bin_indices])
    fraction_factors = np.minimum(1, fraction_cap / bin_totals[bin_indices])
    return fraction_factors * (rank_factors / fraction_factors) ** _CAP_RELAXATION_EXPONENT
