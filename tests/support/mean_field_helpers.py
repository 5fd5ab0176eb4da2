"""Helpers for the tests of mean-field smoothing."""

import numpy as np

from maxlik.ml_plugin.core.classification.mean_field import (
    compute_smoothing_cost_margin,
    convert_costs_to_logits,
    run_mean_field,
)
from maxlik.ml_plugin.core.scoring.scorer import split_cost_chunks


def compute_unary_logits(costs, strength):
    """Return the unary logits of `costs` (n_classes, n_pixels), for smoothing with `strength`."""
    cost_margin = compute_smoothing_cost_margin(strength)
    return convert_costs_to_logits(split_cost_chunks(costs.copy()), costs.shape, cost_margin).logits


def compute_smoothed_costs(costs, tile, strength):
    """Return `costs` (n_classes, n_pixels) of `tile` after mean-field smoothing with `strength`."""
    return -2 * run_mean_field(compute_unary_logits(costs, strength), tile, strength)


def sum_neighbour_messages(messages, valid_mask, dilation):
    """Return the sums of `messages` (n_classes, n_rows, n_columns) over each pixel's neighbours.

    They are the eight pixels at the distance `dilation`, where `valid_mask` is true.
    """
    n_rows, n_columns = valid_mask.shape
    messages = messages * valid_mask
    padded = np.pad(messages, ((0, 0), (dilation, dilation), (dilation, dilation)))
    offsets = (0, dilation, 2 * dilation)
    shifted = (padded[:, y : y + n_rows, x : x + n_columns] for y in offsets for x in offsets)
    return sum(shifted) - messages
