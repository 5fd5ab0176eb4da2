"""Run-length region operations agree with their dense equivalents."""

import numpy as np
import pytest
from scipy import ndimage

from maxlik.ml_plugin.io.geo.grid import Window
from maxlik.ml_plugin.io.geo.run_length_mask import RunLengthMask
from maxlik.ml_plugin.io.vector import regions


@pytest.mark.parametrize("seed", range(20))
def test_connected_components_of_merged_runs_match_ndimage_label(seed):
    rng, full_window = np.random.default_rng(seed), Window(0, 0, 37, 23)
    dense_mask = rng.random(full_window.shape) < rng.uniform(0.1, 0.7)
    tile_masks = [
        RunLengthMask.from_dense(dense_mask[window.to_slices(full_window)], window)
        for window in full_window.iter_subwindows(9, 8)
    ]
    mask = regions.merge_adjacent_runs(tile_masks[::-1])
    assert np.array_equal(mask.to_dense(full_window), dense_mask)
    assert np.array_equal(regions.invert_runs(mask, full_window).to_dense(full_window), ~dense_mask)
    expected_ids, n_components = ndimage.label(dense_mask, np.ones((3, 3)))
    id_pairs = set(zip(regions.label_run_components(mask), expected_ids[mask.rows, mask.starts]))
    assert len(id_pairs) == len(dict(id_pairs)) == n_components
