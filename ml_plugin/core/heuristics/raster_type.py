"""Detection of a raster's type from sample patches: SAR, another continuous image, or class map."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ..arrays.filters import compute_local_means
from ..arrays.operations import subsample_evenly
from ..change.image_pair import ArrayPair, take_pixels

MAX_SAR_BANDS = 4  # one per polarisation
_POLARIZATION_PATTERN = re.compile(r"(?<![a-z])[hv]{2}(?![a-z])", re.IGNORECASE)
_MIN_SAMPLE_PIXELS = 100
_MAX_SAMPLE_PIXELS = 50_000
# In decibels nearly all land is below this value, while no spectral index or reflectance is.
_MAX_MEDIAN_DECIBELS = -3
_LOCAL_MEAN_DILATIONS = (1, 2)
_MIN_SPECKLE_AMPLITUDE = 0.08  # the median of |log(pixel) - local mean of the logs|
_MAX_SPECKLE_CORRELATION = 0.6  # between dates: speckle is independent, while texture persists

_MAX_ALWAYS_CATEGORICAL_VALUES = 8  # with no more distinct values, a raster is a class map
_MAX_NOISY_CLASS_MAP_VALUES = 16  # with more, a raster without uniform regions is continuous
_MIN_TRANSITION_RATE = 0.3  # the fraction of adjacent pixels that differ in a continuous raster
_MAX_RANK_STEP_RATIO = 0.6  # of the mean rank difference of adjacent pixels to that of random ones


def has_polarization_names(band_names: Sequence[str]) -> bool:
    """Return whether each of `band_names` contains a SAR polarisation: HH, HV, VH or VV."""
    return all(_POLARIZATION_PATTERN.search(name) for name in band_names)


def is_likely_sar(patches: ArrayPair) -> bool:
    """Return whether at least half the bands of `patches` are in decibels or have speckle.

    Each date is (n_bands, n_patches, n_rows, n_columns), and a band must qualify on both dates.
    """
    if not len(patches.before) == len(patches.after) <= MAX_SAR_BANDS:
        return False
    sar_band_count = sum(
        _is_sar_band(ArrayPair(before_band[None], after_band[None], patches.valid_mask))
        for before_band, after_band in zip(*patches.arrays)
    )
    return 2 * sar_band_count >= len(patches.before)


def _is_sar_band(band_pair: ArrayPair) -> bool:
    """Return whether both dates of `band_pair` are in decibels, or have independent speckle.

    Each date is (1, n_patches, n_rows, n_columns).
    """
    usable_mask = (
        band_pair.dense_valid_mask & (band_pair.before[0] != 0) & (band_pair.after[0] != 0)
    )
    flat_indices = subsample_evenly(np.flatnonzero(usable_mask), _MAX_SAMPLE_PIXELS)
    if len(flat_indices) < _MIN_SAMPLE_PIXELS:
        return False
    medians = (np.median(take_pixels(band, flat_indices)) for band in band_pair.arrays)
    if all(median < _MAX_MEDIAN_DECIBELS for median in medians):
        return True
    with np.errstate(all="ignore"):
        log_values = np.log(np.concatenate(band_pair.arrays), dtype=np.float32, casting="unsafe")
        usable_mask &= np.isfinite(log_values).all(axis=0)
        high_pass = log_values - compute_local_means(log_values, usable_mask, _LOCAL_MEAN_DILATIONS)
        # (2, n_pixels), with one row per date.
        residuals = np.nan_to_num(take_pixels(high_pass, flat_indices), posinf=0, neginf=0)
        has_speckle = np.median(abs(residuals), axis=1).min() > _MIN_SPECKLE_AMPLITUDE
        return bool(has_speckle and np.corrcoef(residuals)[0, 1] < _MAX_SPECKLE_CORRELATION)


def is_likely_continuous(values: np.ndarray, valid_mask: np.ndarray) -> bool:
    """Return whether integer `values` (..., n_rows, n_columns) are measurements, not codes.

    Only pixels in `valid_mask`, of the same shape, count. A class map has uniform regions, or else
    few classes whose codes have no spatial autocorrelation in rank.
    """
    distinct_values, ranks = np.unique(values[valid_mask], return_inverse=True)
    valid_pair_mask = valid_mask[..., 1:] & valid_mask[..., :-1]
    if len(distinct_values) <= _MAX_ALWAYS_CATEGORICAL_VALUES or not valid_pair_mask.any():
        return False
    rank_grid = np.zeros(values.shape, np.int64)
    rank_grid[valid_mask] = ranks
    adjacent_steps = abs(np.diff(rank_grid))[valid_pair_mask]
    if (adjacent_steps > 0).mean() < _MIN_TRANSITION_RATE:
        return False
    random_steps = abs(ranks - np.random.RandomState(0).permutation(ranks))
    mean_adjacent_step = adjacent_steps[adjacent_steps > 0].mean()
    mean_random_step = random_steps[random_steps > 0].mean()
    is_autocorrelated = mean_adjacent_step < _MAX_RANK_STEP_RATIO * mean_random_step
    return bool(is_autocorrelated or len(distinct_values) > _MAX_NOISY_CLASS_MAP_VALUES)
