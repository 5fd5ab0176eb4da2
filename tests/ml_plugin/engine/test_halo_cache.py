"""The halo cache returns the same pixels as a direct read, and avoids repeated reads."""

import numpy as np
import pytest

from support.gdal_io import write_raster

from maxlik.ml_plugin.engine.halo_cache import HaloCache, assemble_tiles
from maxlik.ml_plugin.io.image.image import Image

TILE_SIZE = 16


def get_band_valid_mask(tile):
    return np.True_ if tile.band_valid_mask is None else tile.band_valid_mask


@pytest.mark.parametrize("seed", range(8))
def test_halo_cache_reads_each_tile_once_and_evicts_it_in_any_order(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(1, 200, (2, 45, 100)).astype("u1")
    values[seed % 2, 10:20, 30:35] = 0
    image = Image(write_raster("image.tif", values, nodata=0))
    image = image.select_bands([0, 1], allow_missing_bands=seed > 3)
    full_window = image.grid.full_window
    halo = int(rng.integers(1, TILE_SIZE + 1))
    # An even seed omits some tiles, as a mask does.
    windows = [
        window
        for window in full_window.iter_subwindows(TILE_SIZE, TILE_SIZE)
        if seed % 2 or rng.random() < 0.7
    ]
    read_counts = np.zeros((3, 100))  # by row of tiles and column of pixels
    cache = HaloCache(windows, halo)

    for window in (windows[index] for index in rng.permutation(len(windows))):

        def read_tiles(read_window, tile_row=window.y // TILE_SIZE):
            read_counts[tile_row, read_window.x : read_window.x + read_window.width] += 1
            return [image.read_tile(read_window)]

        padded_window = window.with_halo(halo, full_window)
        fragments = cache.read_padded_window(window, padded_window, read_tiles)
        (tile,) = assemble_tiles(fragments, padded_window)
        expected_tile = image.read_tile(padded_window)
        assert np.array_equal(tile.data, expected_tile.data)
        assert np.array_equal(tile.with_mask(None).valid_mask, expected_tile.valid_mask)
        assert np.all(get_band_valid_mask(tile) == get_band_valid_mask(expected_tile))

    for window in windows:
        assert (read_counts[window.y // TILE_SIZE, window.x : window.x + window.width] == 1).all()
    entries = cache._entries_by_top_left.values()
    assert not any(entry._fragments or entry._top_halo for entry in entries)


def test_halo_cache_reads_only_bottom_halos_twice_in_row_major_order():
    values = np.random.default_rng(0).integers(1, 200, (2, 48, 64)).astype("u1")
    image = Image(write_raster("image.tif", values))
    full_window, halo = image.grid.full_window, 3
    read_counts = np.zeros((48, 64))

    def read_tiles(read_window):
        read_counts[read_window.to_slices(full_window)] += 1
        return [image.read_tile(read_window)]

    windows = list(full_window.iter_subwindows(TILE_SIZE, TILE_SIZE))
    cache = HaloCache(windows, halo)
    for window in windows:
        padded_window = window.with_halo(halo, full_window)
        fragments = cache.read_padded_window(window, padded_window, read_tiles)
        (tile,) = assemble_tiles(fragments, padded_window)
        assert np.array_equal(tile.data, values[(..., *padded_window.to_slices(full_window))])
    assert np.flatnonzero(read_counts[:, 0] == 2).tolist() == [16, 17, 18, 32, 33, 34]
    assert read_counts.sum() == (48 + 2 * halo) * 64
