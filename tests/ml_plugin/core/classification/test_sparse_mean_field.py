import numpy as np
import pytest

from support.mean_field_helpers import compute_smoothed_costs

from maxlik.ml_plugin.core.arrays.tile import Tile
from maxlik.ml_plugin.core.classification.mean_field import run_sparse_mean_field


def test_sparse_mean_field_equals_dense_mean_field_on_a_tile_with_nodata(rng):
    data, valid_mask = rng.normal(size=(2, 40, 45)), rng.random((40, 45)) < 0.8
    tile = Tile(np.where(valid_mask, data, np.nan), valid_mask)
    coordinates = np.array(np.nonzero(valid_mask))
    n_pixels = coordinates.shape[1]
    costs, order = rng.uniform(0, 6, (3, n_pixels)), rng.permutation(n_pixels)
    expected = compute_smoothed_costs(costs, tile, 0.7)[:, order] + costs.min(axis=0)[order]
    smoothed_costs = run_sparse_mean_field(costs[:, order], coordinates[:, order], 0.7)
    assert smoothed_costs == pytest.approx(expected, abs=1e-3)
