"""The minimum mapping unit of change maps, against connected components of the whole map."""

import numpy as np
import pytest
from scipy import ndimage

from support.gdal_io import read_raster, write_raster

import maxlik


def detect_change_mask(change_mask, min_pixels, tile_size=None):
    """Return the changed pixels that `detect_change` keeps of `change_mask` (n_rows, n_columns)."""
    before_codes = np.ones(change_mask.shape, "u1")
    before_codes[:, ::2] = 2
    write_raster("before.tif", before_codes)
    write_raster("after.tif", np.where(change_mask, 3, before_codes).astype("u1"))
    maxlik.detect_change(
        "before.tif",
        "after.tif",
        changed="changed.tif",
        method="comparison",
        min_pixels=min_pixels,
        tile_size=tile_size,
    )
    return read_raster("changed.tif") == 1


def test_small_change_inside_a_small_hole_of_a_large_change_is_removed():
    expected_mask = np.zeros((40, 40), bool)
    expected_mask[5:25, 5:25] = True
    expected_mask[13:16, 13:16] = False
    change_mask = expected_mask.copy()
    change_mask[14, 14] = True
    assert np.array_equal(detect_change_mask(change_mask, min_pixels=10), expected_mask)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("min_pixels", [2, 30, 900, 10**7])
def test_changes_below_min_pixels_are_removed_at_any_tile_size(seed, min_pixels):
    change_mask = np.random.default_rng(seed).random((300, 330)) < 0.36
    change_mask[99:102] = change_mask[199:202] = False
    change_mask[100, :29] = change_mask[200, 3:] = True  # thin patches that outreach the first halo
    component_ids, _ = ndimage.label(change_mask, np.ones((3, 3)))
    expected_mask = change_mask & (np.bincount(component_ids.ravel()) >= min_pixels)[component_ids]
    for tile_size in (16 if min_pixels < 100 else 64, 512):
        assert np.array_equal(detect_change_mask(change_mask, min_pixels, tile_size), expected_mask)
