"""An image with a tile cache returns the same pixels, and reads each of them once."""

from functools import partial

import numpy as np
import pytest

from support.gdal_io import write_raster

from maxlik import Image
from maxlik.ml_plugin.io.geo.grid import Window
from maxlik.ml_plugin.io.image import image as image_module
from maxlik.ml_plugin.io.image.tile_cache import TileCache


@pytest.mark.parametrize("max_bytes", [2**30, 50_000])
def test_cached_tiles_equal_uncached_tiles(max_bytes, monkeypatch):
    monkeypatch.setattr(image_module, "TileCache", partial(TileCache, max_bytes))
    rng = np.random.default_rng(1)
    image = Image(write_raster("a.tif", rng.integers(0, 300, (3, 211, 333)).astype("u2"), nodata=7))
    cached_image = image.with_tile_cache()
    for _ in range(40):
        window = Window(*rng.integers(1, 200, 4).tolist()).intersect(image.grid.full_window)
        band_indices = [[0, 1, 2], [2, 0]][rng.integers(2)]
        actual = cached_image.select_bands(band_indices).read_tile(window)
        expected = image.select_bands(band_indices).read_tile(window)
        assert np.array_equal(actual.data, expected.data)
        assert np.array_equal(actual.valid_mask, expected.valid_mask)
    assert 0 < cached_image.tile_cache.n_bytes <= max_bytes


def test_tile_cache_reads_each_cell_once():
    image = Image(write_raster("a.tif", np.ones((2, 99, 99), "u1"))).with_tile_cache()
    image.read_tile(Window(0, 0, 50, 50))
    image.close()
    write_raster("a.tif", np.full((2, 99, 99), 2, "u1"))
    assert image.read_tile(Window(60, 0, 8, 1)).data[0].tolist() == [[1] * 4 + [2] * 4]


def test_tile_cache_distinguishes_images_of_different_sources(scene):
    image = Image(scene.image).with_tile_cache()
    for band, expected in zip(image.bands, scene.pixels):
        tile = image.select_sources([band]).read_tile(image.grid.full_window)
        assert np.array_equal(tile.data[0], expected)
