"""The interfaces of change distances and change scorers, and the unsupervised scorer."""

from __future__ import annotations

from functools import partial
from typing import Protocol

import numpy as np

from ..arrays.filters import compute_local_means
from .image_pair import ArrayPair
from .sample_weights import SampleWeights
from .threshold import ChangeThreshold

# The Potts weight of one neighbour in the log odds of change, at a smoothing of 1.
CHANGE_PAIRWISE_WEIGHT = 0.75

_BORDER_DILATIONS = (1, 2, 4, 8)  # the filter passes that measure the local fraction of change
_MIN_BORDER_CHANGE_FRACTION = 0.2
_BORDER_WEIGHT_FACTOR = 0.05


class ChangeDistance(Protocol):
    """A per-pixel distance between the after image and its prediction from the before image."""

    halo: int  # the radius, in pixels, of the neighbourhood that affects a distance
    n_bands: int  # the number of bands or variates that are compared
    noise_floor: float  # smaller distances are insignificant
    sample_weights: SampleWeights  # the pixels to which the distance was fitted

    def __call__(self, pair: ArrayPair) -> np.ndarray:
        """Return the distances (..., n_rows, n_columns) between the dates of `pair`."""


class ChangeOddsEstimator(Protocol):
    """A source of per-pixel log odds of change, before mean-field smoothing."""

    halo: int  # the radius, in pixels, of the neighbourhood that affects the log odds
    work_values_per_pixel: int  # for the engine's memory budget

    def compute_log_odds(self, pair: ArrayPair) -> np.ndarray:
        """Return the float32 log odds of change (..., n_rows, n_columns) of `pair`."""


class UnsupervisedOddsEstimator:
    """A `ChangeOddsEstimator` that applies an automatic threshold to `distance_metric`.

    `sample` must be the patches to which `distance_metric` was fitted.
    """

    work_values_per_pixel = 8

    def __init__(self, distance_metric: ChangeDistance, sample: ArrayPair) -> None:
        self.distance_metric = distance_metric
        self.halo = distance_metric.halo
        distances = self._compute_distances(sample)
        flat_indices, inverse_density_weights, _, weights = distance_metric.sample_weights
        fit_threshold = partial(
            ChangeThreshold.fit,
            distances.take(flat_indices),
            inverse_density_weights=inverse_density_weights,
            n_bands=distance_metric.n_bands,
            noise_floor=distance_metric.noise_floor,
        )
        # The border of a cloud or a clearing has changed but keeps its texture, so refit the
        # threshold with less weight near the change that the first fit detects.
        change_mask = distances > fit_threshold(weights).distance
        (change_fractions,) = compute_local_means(
            change_mask[None], sample.valid_mask, _BORDER_DILATIONS
        )
        border_mask = change_fractions.take(flat_indices) > _MIN_BORDER_CHANGE_FRACTION
        self.threshold = fit_threshold(
            np.where(border_mask, _BORDER_WEIGHT_FACTOR * weights, weights)
        )

    def compute_log_odds(self, pair: ArrayPair) -> np.ndarray:
        """Return the float32 log odds of change (..., n_rows, n_columns) of `pair`."""
        return self.threshold.compute_log_odds(self._compute_distances(pair))

    def _compute_distances(self, pair: ArrayPair) -> np.ndarray:
        """Return the distances (..., n_rows, n_columns) of `pair`, with 0 at identical pixels.

        Such pixels have not changed, even if the fitted relation predicts a difference.
        """
        distances = self.distance_metric(pair)
        if pair.identical_pixel_mask is not None:
            distances[pair.identical_pixel_mask] = 0
        return distances
