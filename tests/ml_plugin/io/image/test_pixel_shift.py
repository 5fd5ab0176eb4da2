"""Every way of reading a shifted image applies the shift."""

import numpy as np
import pytest
from scipy import ndimage

from support.gdal_io import write_raster

from maxlik import Image
from maxlik.ml_plugin.io.geo.grid import Window


@pytest.fixture
def pixels():
    """Return two bands of 30 × 40 pixels, in which 0 is nodata."""
    return np.random.default_rng(0).integers(0, 50, (2, 30, 40)).astype("u2")


@pytest.mark.parametrize("window", [Window(0, 0, 40, 30), Window(10, 8, 9, 7), Window(0, 28, 2, 2)])
@pytest.mark.parametrize(("row_offset", "column_offset"), [(2, -3), (1.8, -3.3)])
def test_stored_bands_are_shifted_by_the_rounded_offsets(pixels, window, row_offset, column_offset):
    image = Image(write_raster("i.tif", pixels, nodata=0))
    shifted_image = image.with_pixel_shift(row_offset, column_offset)
    slices = window.to_slices(image.grid.full_window)
    expected = ndimage.shift(pixels, (0, -2, 3), order=0)[(..., *slices)]

    data = shifted_image.read_stored_bands(window).data

    assert np.array_equal(data[expected > 0], expected[expected > 0])
    for nodata_mask, values in zip(shifted_image.read_nodata_masks(window), expected):
        assert np.all((False if nodata_mask is None else nodata_mask) == (values == 0))


def test_tile_equals_stored_bands_after_an_integer_shift(pixels):
    image = Image(write_raster("i.tif", pixels, nodata=0)).with_pixel_shift(2, -3)
    window = image.grid.full_window
    tile = image.read_tile(window)
    assert np.array_equal(tile.data, image.read_stored_bands(window).data)
    assert np.array_equal(~tile.valid_mask, np.any(image.read_nodata_masks(window), axis=0))
