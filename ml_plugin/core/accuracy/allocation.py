"""The size of a stratified random sample, and its allocation to the strata."""

from __future__ import annotations

import math

import numpy as np

from ...common.options import Allocation

_MIN_VARIANCE = 1e-15  # avoids division by zero, and already gives far too many points
_N_BISECTION_ITERATIONS = 100
# These two keep floating-point error from adding a point to an integer, or removing one.
_SAMPLE_SIZE_DECIMALS = 6
_ROUNDING_TOLERANCE = 1e-9
# The fraction of its proportional allocation that a large stratum keeps, because the change that
# a map omits lies in the large strata.
_MIN_PROPORTIONAL_FRACTION = 0.5
MIN_POINTS_FOR_VARIANCE = 2


def compute_sample_size(standard_error: float, expected_accuracy: float) -> int:
    """Return the sample size U(1 − U) / `standard_error`² for the overall `expected_accuracy` U."""
    variance = max(standard_error**2, _MIN_VARIANCE)
    sample_size = expected_accuracy * (1 - expected_accuracy) / variance
    return math.ceil(round(sample_size, _SAMPLE_SIZE_DECIMALS))


def allocate_sample_points(
    sample_size: int,
    areas: np.ndarray,
    pixel_counts: np.ndarray,
    allocation: Allocation,
    min_points: int,
) -> np.ndarray:
    """Return the point counts (n_strata,) of strata with `areas` and `pixel_counts` (n_strata,).

    They sum to `sample_size`, unless the map has fewer pixels. `min_points` per stratum applies
    only if `allocation` is proportional with a minimum.
    """
    sample_size = min(sample_size, int(pixel_counts.sum()))
    nonempty_mask = pixel_counts > 0
    weights = nonempty_mask.astype(float) if allocation == Allocation.EQUAL else areas / areas.sum()
    if allocation != Allocation.PROPORTIONAL_WITH_MINIMUM:
        min_points = 0
    min_points = _find_feasible_minimum(min_points, sample_size, weights, pixel_counts)
    min_counts = np.minimum(min_points, pixel_counts)
    # Bisect for the scale at which the clipped weights sum to the sample size.
    lower_scale, upper_scale = 0.0, sample_size / weights[nonempty_mask].min()
    for _ in range(_N_BISECTION_ITERATIONS):
        scale = (lower_scale + upper_scale) / 2
        if np.clip(scale * weights, min_counts, pixel_counts).sum() < sample_size:
            lower_scale = scale
        else:
            upper_scale = scale
    quotas = np.clip(upper_scale * weights, min_counts, pixel_counts)
    return _round_by_largest_remainder(quotas, sample_size)


def _find_feasible_minimum(
    min_points: int, sample_size: int, weights: np.ndarray, pixel_counts: np.ndarray
) -> int:
    """Return `min_points`, lowered until the large strata keep enough of `sample_size`.

    `weights` and `pixel_counts` are (n_strata,).
    """
    max_minimum = min(min_points, sample_size // int(np.count_nonzero(pixel_counts)))
    reserved_counts = _MIN_PROPORTIONAL_FRACTION * sample_size * weights
    for minimum in range(max_minimum, MIN_POINTS_FOR_VARIANCE, -1):
        if np.minimum(np.maximum(reserved_counts, minimum), pixel_counts).sum() <= sample_size:
            return minimum
    return min(max_minimum, MIN_POINTS_FOR_VARIANCE)


def _round_by_largest_remainder(quotas: np.ndarray, total: int) -> np.ndarray:
    """Round `quotas` (n_strata,) to integers that sum to `total` (largest remainder method)."""
    counts = np.floor(quotas + _ROUNDING_TOLERANCE).astype(np.int64)
    descending_remainder_indices = np.argsort(counts - quotas, kind="stable")
    counts[descending_remainder_indices[: total - counts.sum()]] += 1
    return counts
