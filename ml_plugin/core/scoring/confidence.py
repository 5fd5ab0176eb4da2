"""Confidence levels from the approximate cost of the predicted class, by table look-up."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays.operations import split_into_chunks, take_columns
from .scorer import FLOAT32_RELATIVE_MARGIN, RoundingErrorBound, get_label_dtype

_N_COST_BINS = 2**14
_VALUES_PER_PIXEL = 2  # a cost and a table index, for the chunk size

# Maps pixels (n_bands, n_pixels) and labels (n_pixels,) to confidence levels (n_pixels,).
ConfidenceLevelFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]


class ConfidenceLookup:
    """A look-up table from (label, binned approximate cost) to confidence level.

    A pixel's level is the number of its class's `critical_costs` (n_classes, n_thresholds) that its
    cost exceeds; each row is ascending. A bin that is within `error_bound` of a critical cost is
    ambiguous, and `compute_exact_levels` is called for its pixels.
    """

    def __init__(
        self,
        critical_costs: np.ndarray,
        error_bound: RoundingErrorBound,
        compute_exact_levels: ConfidenceLevelFunction,
    ) -> None:
        self._compute_exact_levels = compute_exact_levels
        relative, absolute = error_bound
        # The last two bins lie above every critical cost.
        max_cost = (critical_costs.max() + absolute) * (1 + 2 * relative) + 1
        self._bin_width = max_cost / (_N_COST_BINS - 2)
        bin_starts = np.arange(_N_COST_BINS) * self._bin_width
        bin_ends = bin_starts + self._bin_width
        min_true_costs = (bin_starts * (1 - FLOAT32_RELATIVE_MARGIN) - absolute) / (1 + relative)
        max_true_costs = (bin_ends * (1 + FLOAT32_RELATIVE_MARGIN) + absolute) / (1 - relative)
        min_levels = np.array([np.searchsorted(row, min_true_costs) for row in critical_costs])
        max_levels = np.array([np.searchsorted(row, max_true_costs) for row in critical_costs])
        self._ambiguous_level = critical_costs.shape[1] + 1  # a sentinel above every level
        table = np.where(min_levels == max_levels, min_levels, self._ambiguous_level)
        table[:, 0] = self._ambiguous_level  # some CPUs convert NaN to the integer 0
        self._table: np.ndarray = table.astype(get_label_dtype(self._ambiguous_level))

    def __call__(self, pixels: np.ndarray, labels: np.ndarray, min_costs: np.ndarray) -> np.ndarray:
        """Return the confidence levels (n_pixels,) of `pixels` (n_bands, n_pixels).

        `labels` and `min_costs`, both (n_pixels,), are the outputs of `ArgminClassifier`.
        `min_costs` is overwritten.
        """
        levels = np.empty(len(labels), self._table.dtype)
        for chunk_slice in split_into_chunks(len(labels), _VALUES_PER_PIXEL):
            table_indices = self._compute_table_indices(labels[chunk_slice], min_costs[chunk_slice])
            self._table.take(table_indices, mode="wrap", out=levels[chunk_slice])
        ambiguous_indices = np.flatnonzero(levels == self._ambiguous_level)
        levels[ambiguous_indices] = self._compute_exact_levels(
            take_columns(pixels, ambiguous_indices), labels[ambiguous_indices]
        )
        return levels

    def _compute_table_indices(self, labels: np.ndarray, costs: np.ndarray) -> np.ndarray:
        """Return flat table indices for `labels` and `costs` (n_pixels,), overwriting `costs`."""
        with np.errstate(all="ignore"):
            costs *= 1 / self._bin_width
            # Rounding can make a cost negative. A cost that overflows int32 is clipped to the last
            # bin, since it is compared as unsigned.
            indices = np.abs(costs, out=costs).astype(np.int32).view(np.uint32)
        np.minimum(indices, np.full_like(indices, _N_COST_BINS - 1), out=indices)
        indices += np.multiply(labels, _N_COST_BINS, dtype=np.uint32)
        return indices
