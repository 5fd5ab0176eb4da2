import numpy as np
import pytest

from maxlik.ml_plugin.core.arrays.region_growing import MAX_RADIUS_PIXELS, grow_region
from maxlik.ml_plugin.core.arrays.tile import Tile


@pytest.mark.parametrize("seed", range(6))
def test_grow_region_fills_only_the_seeds_patch_in_any_band_units(seed):
    rng = np.random.default_rng(seed)
    patch_mask = np.zeros((73, 73), bool)
    patch_mask[30:43] = True
    valid_mask = np.ones_like(patch_mask)
    valid_mask[:, 40] = False
    pixels = rng.normal(0, 1, (4, 73, 73)) + 6 * patch_mask
    pixels[3] = 5
    rows, columns = np.ogrid[:73, :73]
    disc_mask = np.hypot(rows - 36, columns - 36) <= MAX_RADIUS_PIXELS + 0.5
    expected_mask = patch_mask & (columns < 40) & disc_mask

    region_mask = grow_region(Tile(pixels, valid_mask), 36, 36, tolerance=2)

    assert not (region_mask & ~expected_mask).any()
    assert region_mask.sum() > 0.97 * expected_mask.sum()
    rescaled_tile = Tile(pixels * 10.0 ** rng.uniform(-4, 4, (4, 1, 1)) + 100, valid_mask)
    assert np.array_equal(grow_region(rescaled_tile, 36, 36, tolerance=2), region_mask)
    tolerant_region_mask = grow_region(Tile(pixels, valid_mask), 36, 36, tolerance=9)
    assert tolerant_region_mask.sum() > 1.3 * region_mask.sum()
