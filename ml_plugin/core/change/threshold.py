"""Automatic thresholding, which converts a change distance to log odds of change.

No-change pixels are not Gaussian, so a chi-square quantile is not a valid threshold. The threshold
is extrapolated from two quantiles of the no-change distances, which do not depend on the amount of
change. The *log scale* is the logarithm of the ratio of these quantiles.

With one or two bands, the distances are so dispersed that the quantiles only bound the threshold.
Within those bounds it lies halfway between the no-change and the change median, which corresponds
to the blurred boundary of a changed area.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...common.lazy_imports import special
from ..arrays.operations import clip_in_place

_LOWER_QUANTILE = 0.4
_UPPER_QUANTILE = 0.8
# The ratio of the quantiles for one band of Gaussian noise. A larger ratio means that change has
# contaminated the upper quantile.
_MAX_QUANTILE_RATIO = 2.4
_MIN_LOG_SCALE = 0.1
_MAX_LOG_SCALE = 0.7
_MIN_LOG_SCALE_OVER_GAUSSIAN = 1.05  # real land is more dispersed than Gaussian noise
_INITIAL_NO_CHANGE_FRACTION = 0.7
_N_ITERATIONS = 25
_THRESHOLD_OFFSET = 1.3  # in log scales above the upper quantile
_MIN_BANDS_FOR_FIXED_OFFSET = 3
_THRESHOLD_OFFSET_BOUNDS = (0.95, 3)  # with fewer bands
_LOG_ODDS_PER_LOG_SCALE = 7
_MIN_LOG_ODDS = -15
_MAX_LOG_ODDS = 30


class _WeightedEcdf(NamedTuple):
    """A weighted empirical cumulative distribution function."""

    sorted_values: np.ndarray  # (n_values,), ascending
    cumulative_weights: np.ndarray  # (n_values,), inclusive

    def get_quantile_below(self, limit: float, fraction: float) -> float:
        """Return the quantile at `fraction` of the values up to `limit`."""
        return self._get_value_at_weight(fraction * self._get_cumulative_weight(limit))

    def get_quantile_above(self, limit: float, fraction: float) -> float:
        """Return the quantile at `fraction` of the values above `limit`."""
        weight_below = self._get_cumulative_weight(limit)
        weight_above = self.cumulative_weights[-1] - weight_below
        return self._get_value_at_weight(weight_below + fraction * weight_above)

    def _get_cumulative_weight(self, limit: float) -> float:
        """Return the total weight of the values up to `limit`, and at least of the smallest."""
        index = int(np.searchsorted(self.sorted_values, limit, "right")) - 1
        return float(self.cumulative_weights[max(index, 0)])

    def _get_value_at_weight(self, weight: float) -> float:
        """Return the smallest value whose cumulative weight is at least `weight`."""
        index = int(np.searchsorted(self.cumulative_weights, weight))
        return float(self.sorted_values[min(index, len(self.sorted_values) - 1)])


def _estimate_no_change_distribution(ecdf: _WeightedEcdf, n_bands: int) -> tuple[float, float]:
    """Return the upper quantile and the log scale of the no-change distances in `ecdf`.

    Both are computed below the threshold that they define, by fixed-point iteration. `n_bands` is
    the number of degrees of freedom of a distance.
    """
    # A homogeneous land cover can compress the quantiles, so Gaussian noise sets a minimum.
    chi_square_lower, chi_square_upper = special.chdtri(
        n_bands, [1 - _LOWER_QUANTILE, 1 - _UPPER_QUANTILE]
    )
    min_log_scale = np.clip(
        _MIN_LOG_SCALE_OVER_GAUSSIAN * np.log(chi_square_upper / chi_square_lower) / 2,
        _MIN_LOG_SCALE,
        _MAX_LOG_SCALE,
    )
    threshold = ecdf.get_quantile_below(np.inf, _INITIAL_NO_CHANGE_FRACTION)
    for _ in range(_N_ITERATIONS):
        lower_quantile = ecdf.get_quantile_below(threshold, _LOWER_QUANTILE)
        upper_quantile = ecdf.get_quantile_below(threshold, _UPPER_QUANTILE)
        upper_quantile = min(upper_quantile, _MAX_QUANTILE_RATIO * lower_quantile)
        log_ratio = np.log(upper_quantile / lower_quantile)
        log_scale = float(np.clip(log_ratio, min_log_scale, _MAX_LOG_SCALE))
        threshold = upper_quantile * math.exp(_THRESHOLD_OFFSET * log_scale)
    return upper_quantile, log_scale


class ChangeThreshold(NamedTuple):
    """A logistic function of the log distance, which gives the probability of change."""

    distance: float  # at which the log odds are 0
    log_scale: float  # the rise in log distance that adds `_LOG_ODDS_PER_LOG_SCALE`

    @classmethod
    def fit(
        cls,
        distances: np.ndarray,
        no_change_weights: np.ndarray,
        inverse_density_weights: np.ndarray,
        n_bands: int,
        noise_floor: float,
    ) -> ChangeThreshold:
        """Fit the threshold to `distances` (n_pixels,), which were measured in `n_bands`.

        `no_change_weights` (n_pixels,) favour no-change pixels, and `inverse_density_weights`
        (n_pixels,) do not. Distances count as at least `noise_floor`, even for identical dates.
        """
        order = np.argsort(distances)
        sorted_distances = np.maximum(distances[order], noise_floor)
        no_change_ecdf = _WeightedEcdf(sorted_distances, np.cumsum(no_change_weights[order]))
        upper_quantile, log_scale = _estimate_no_change_distribution(no_change_ecdf, n_bands)
        if n_bands >= _MIN_BANDS_FOR_FIXED_OFFSET:
            return cls(upper_quantile * math.exp(_THRESHOLD_OFFSET * log_scale), log_scale)

        scene_ecdf = _WeightedEcdf(sorted_distances, np.cumsum(inverse_density_weights[order]))
        bound_factors = np.exp(np.array(_THRESHOLD_OFFSET_BOUNDS) * log_scale)
        min_threshold, max_threshold = upper_quantile * bound_factors
        threshold = max_threshold  # a low start could converge inside the no-change tail
        for _ in range(_N_ITERATIONS):
            no_change_median = scene_ecdf.get_quantile_below(threshold, 0.5)
            change_median = scene_ecdf.get_quantile_above(threshold, 0.5)
            midpoint = (no_change_median + change_median) / 2
            threshold = float(np.clip(midpoint, min_threshold, max_threshold))
        return cls(threshold, log_scale)

    def compute_log_odds(self, distances: np.ndarray) -> np.ndarray:
        """Return the clipped log odds of change, with the shape of `distances`."""
        with np.errstate(all="ignore"):
            log_odds = np.log(distances * np.float32(1 / self.distance))
            log_odds *= np.float32(_LOG_ODDS_PER_LOG_SCALE / self.log_scale)
        return clip_in_place(log_odds, _MIN_LOG_ODDS, _MAX_LOG_ODDS)
