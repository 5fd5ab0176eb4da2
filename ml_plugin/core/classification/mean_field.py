"""Spatial smoothing by mean-field inference for a Potts model (a Markov random field).

Each iteration adds to a pixel's unary logit of each class the posteriors of that class at its eight
neighbours, times the pairwise weight `beta`. The first iterations use dilated neighbourhoods, which
remove patches of noise that adjacent neighbours alone would preserve. The unary terms have full
weight in every iteration, so a road or a river with high likelihood ratios is preserved.

Updates are synchronous and fixed in number, so a tile with a halo of `MEAN_FIELD_HALO_PIXELS` gives
the same result as the full image.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..arrays.tile import Tile, gather_pixels
from ..scoring.scorer import CostChunks, compute_posteriors

DILATIONS = (4, 2, 1)  # the distance to the neighbours in each iteration, in pixels
MEAN_FIELD_HALO_PIXELS = sum(DILATIONS)

_N_NEIGHBOURS = 8
_MAX_TEMPERATURE = 3.0
# Replaces an infinite or NaN cost, which would propagate to the neighbours.
_MAX_COST = 1e30
# A class whose logit is this far below the maximum has a negligible posterior.
_NEGLIGIBLE_LOGIT_GAP = 20
# Up to this sum of messages, the product of two likelihoods fits in float32 without rescaling.
_MAX_UNSCALED_MESSAGE_SUM = 12
# The floor of a logit after rescaling, relative to the pixel's maximum.
_MIN_RESCALED_LOGIT = math.log(1e-12)


class NeighbourGrid:
    """The 8-connected neighbourhood of a tile, flattened so that neighbours are at fixed offsets.

    A grid array has shape (n_planes, n_cells), where n_cells is rows × columns and includes nodata.
    Nodata cells and cells outside `tile` send no messages.
    """

    def __init__(self, tile: Tile) -> None:
        self.tile = tile
        self.n_cells = math.prod(tile.shape)

    def get_pairwise_weights(self, beta: float) -> np.ndarray | np.float32:
        """Return weights (n_cells,) that are `beta`, or 0 at nodata; a scalar if all are valid."""
        valid_mask = self.tile.valid_mask
        return np.float32(beta) if valid_mask is None else valid_mask.ravel() * np.float32(beta)

    def scatter_values(self, values: np.ndarray) -> np.ndarray:
        """Return valid pixels' `values` (n_planes, n_pixels) as (n_planes, n_cells), 0-filled."""
        return self.tile.scatter_to_grid(values, 0).reshape(len(values), -1)

    def gather_values(self, grid_values: np.ndarray) -> np.ndarray:
        """Return the valid pixels (n_planes, n_pixels) of `grid_values` (n_planes, n_cells)."""
        return gather_pixels(grid_values.reshape(-1, *self.tile.shape), self.tile.valid_mask)

    def add_neighbour_messages(
        self, unary_terms: np.ndarray, messages: np.ndarray, dilation: int
    ) -> np.ndarray:
        """Return the mean-field update: `unary_terms` plus the `messages` of eight neighbours.

        Both arrays are (n_planes, n_cells), and the result overwrites `messages`. The neighbours
        are `dilation` pixels away.
        """
        row_offset = dilation * self.tile.shape[1]
        side_sums, row_sums = np.empty((2, self.n_cells), messages.dtype)
        for plane, unary_plane in zip(messages, unary_terms):
            self._sum_horizontal_neighbours(plane, dilation, side_sums)
            np.add(side_sums, plane, out=row_sums)
            np.add(side_sums, unary_plane, out=plane)
            plane[row_offset:] += row_sums[:-row_offset]  # the three neighbours above
            plane[:-row_offset] += row_sums[row_offset:]  # the three neighbours below
        return messages

    def _sum_horizontal_neighbours(self, plane: np.ndarray, dilation: int, out: np.ndarray) -> None:
        """Write to `out` the sum of `plane` at `dilation` columns to the left and to the right.

        Both arrays are (n_cells,).
        """
        np.add(plane[: -2 * dilation], plane[2 * dilation :], out=out[dilation:-dilation])
        # The flat sum wraps around the row ends, so overwrite the cells that lack a neighbour.
        values, sums = plane.reshape(self.tile.shape), out.reshape(self.tile.shape)
        width = values.shape[1]
        n_edge_columns = min(dilation, max(width - dilation, 0))  # per side, with one neighbour
        if n_edge_columns < dilation:
            sums[:] = 0
        sums[:, :n_edge_columns] = values[:, dilation : dilation + n_edge_columns]
        sums[:, width - n_edge_columns :] = values[:, -dilation - n_edge_columns : -dilation]


class UnaryLogits(NamedTuple):
    """The unary terms of a Potts model, and the costs that were subtracted to normalise them."""

    logits: np.ndarray  # (n_classes, n_pixels): log-likelihoods minus each pixel's maximum
    min_costs: np.ndarray  # (n_pixels,)


def clip_temperature(temperature: float) -> float:
    """Return `temperature`, limited to `_MAX_TEMPERATURE`.

    The result multiplies the weights of priors and spatial context, to offset overconfident
    likelihoods (temperature scaling).
    """
    return min(temperature, _MAX_TEMPERATURE)


def compute_smoothing_cost_margin(beta: float) -> float:
    """Return the cost above a pixel's minimum beyond which a class is negligible after smoothing.

    `beta` is the pairwise weight of the Potts model.
    """
    max_message_sum = _N_NEIGHBOURS * beta
    if max_message_sum <= _MAX_UNSCALED_MESSAGE_SUM:
        return 2 * (max_message_sum + _NEGLIGIBLE_LOGIT_GAP)
    return 2 * (max_message_sum - _MIN_RESCALED_LOGIT)


def convert_costs_to_logits(
    cost_chunks: CostChunks, shape: tuple[int, int], cost_margin: float
) -> UnaryLogits:
    """Return float32 unary logits, −(cost − minimum cost) / 2, of `shape` (n_classes, n_pixels).

    Costs are clipped at `cost_margin` above each pixel's minimum. The arrays in `cost_chunks` are
    overwritten.
    """
    unary = UnaryLogits(np.empty(shape, np.float32), np.empty(shape[1], np.float32))
    for pixel_slice, costs in cost_chunks:
        with np.errstate(all="ignore"):
            min_costs = costs.min(axis=0)
            if not abs(min_costs.sum()) < _MAX_COST:  # also true for NaN
                min_costs = np.fmin(costs, _MAX_COST, out=costs).min(axis=0)
            costs -= min_costs
            unary.min_costs[pixel_slice] = min_costs
        np.minimum(costs, np.full_like(min_costs, cost_margin), out=costs)
        np.multiply(costs, -0.5, out=unary.logits[:, pixel_slice], casting="unsafe")
    return unary


def exponentiate_logits(logits: np.ndarray, beta: float, out: np.ndarray | None) -> np.ndarray:
    """Return the unnormalised softmax of `logits` (n_classes, n_cells), in `out` if it is given.

    Each cell's maximum is subtracted only if messages of pairwise weight `beta` could overflow.
    """
    if _N_NEIGHBOURS * beta > _MAX_UNSCALED_MESSAGE_SUM:
        logits = out = np.subtract(logits, logits.max(axis=0), out=out)
        np.maximum(logits, np.full_like(logits[0], _MIN_RESCALED_LOGIT), out=logits)
    return np.asarray(np.exp(logits, out=out))


def run_mean_field(unary_logits: np.ndarray, tile: Tile, beta: float) -> np.ndarray:
    """Return unnormalised log posteriors of a Potts model, by mean-field inference.

    `unary_logits` and the result are (n_classes, n_pixels), for the valid pixels of `tile`. `beta`
    is the pairwise weight: a neighbour with posterior 1 for a class adds `beta` to its logit.
    """
    if not beta:
        return unary_logits
    grid = NeighbourGrid(tile)
    logits = unary_grid = grid.scatter_values(unary_logits)
    pairwise_weights = grid.get_pairwise_weights(beta)
    for dilation in DILATIONS:
        messages = exponentiate_logits(logits, beta, out=None if logits is unary_grid else logits)
        messages *= pairwise_weights / messages.sum(axis=0)
        logits = grid.add_neighbour_messages(unary_grid, messages, dilation)
    return grid.gather_values(logits)


def run_sparse_mean_field(
    costs: np.ndarray, pixel_coordinates: np.ndarray, beta: float
) -> np.ndarray:
    """Return `costs` (n_classes, n_pixels) of scattered pixels after Potts mean-field inference.

    `pixel_coordinates` (2, n_pixels) holds their rows and columns, and all other pixels count as
    nodata. `beta` is the pairwise weight.
    """
    rows, columns = pixel_coordinates
    row_stride = int(columns.max()) + 1 + max(DILATIONS)  # padded, so that no offset wraps around
    flat_indices = rows * row_stride + columns
    order = np.argsort(flat_indices)
    sorted_indices = flat_indices[order]
    neighbour_offsets = np.setdiff1d(np.add.outer([-row_stride, 0, row_stride], [-1, 0, 1]), 0)
    smoothed_costs = costs
    for dilation in DILATIONS:
        messages = -2 * beta * compute_posteriors(smoothed_costs)
        smoothed_costs = costs.copy()
        for offset in dilation * neighbour_offsets:
            neighbour_indices = sorted_indices + offset
            ranks = np.searchsorted(sorted_indices, neighbour_indices).clip(max=len(order) - 1)
            match_mask = sorted_indices[ranks] == neighbour_indices
            smoothed_costs[:, order[match_mask]] += messages[:, order[ranks[match_mask]]]
    return smoothed_costs
