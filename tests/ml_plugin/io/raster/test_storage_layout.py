"""GDAL's direct I/O, which reads uncompressed tiles, must return the same pixels as cached I/O."""

import os

import numpy as np
import pytest
from osgeo import gdal

from support.gdal_io import create_geotiff, write_raster

import maxlik
from maxlik.ml_plugin.common.errors import ReadError
from maxlik.ml_plugin.io.geo.grid import Window
from maxlik.ml_plugin.io.raster.storage_layout import enable_direct_io, has_uncompressed_tiles

TILING_OPTIONS = ["TILED=YES", "BLOCKXSIZE=32", "BLOCKYSIZE=16"]
HEIGHT, WIDTH, NODATA = 70, 90, 9


@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "u4", "f4", "f8"])
@pytest.mark.parametrize("interleave", ["PIXEL", "BAND"])
@pytest.mark.parametrize("endianness", ["LITTLE", "BIG"])
@pytest.mark.parametrize("n_bands", [1, 3, 6])
def test_direct_io_reads_any_window_and_bands_of_a_sparse_file(
    dtype, interleave, endianness, n_bands
):
    rng = np.random.default_rng(n_bands)
    pixels = rng.integers(10, 250, (n_bands, HEIGHT, WIDTH)).astype(dtype)
    options = [
        *TILING_OPTIONS,
        f"INTERLEAVE={interleave}",
        f"ENDIANNESS={endianness}",
        "SPARSE_OK=YES",
    ]
    dataset = create_geotiff("i.tif", pixels.shape, pixels.dtype, options=options)
    for number, values in enumerate(pixels, 1):
        dataset.GetRasterBand(number).SetNoDataValue(NODATA)
        dataset.GetRasterBand(number).WriteArray(values[16:], 0, 16)
    del dataset
    pixels[:, :16] = NODATA  # the tiles that were never written
    assert has_uncompressed_tiles(gdal.Open("i.tif"))

    for _ in range(20):
        band_indices = rng.permutation(n_bands)[: rng.integers(1, n_bands + 1)].tolist()
        top, bottom = sorted(rng.choice(HEIGHT + 1, 2, replace=False).tolist())
        left, right = sorted(rng.choice(WIDTH + 1, 2, replace=False).tolist())
        image = maxlik.Image("i.tif").select_bands(band_indices)
        stack = image.read_stored_bands(Window(left, top, right - left, bottom - top))
        assert np.array_equal(stack.data, pixels[band_indices, top:bottom, left:right])


@pytest.mark.parametrize(("dtype", "bits"), [("u1", 4), ("u2", 12), ("f4", 16)])
def test_direct_io_reads_packed_bits(dtype, bits):
    pixels = np.random.default_rng(0).integers(1, 16, (3, HEIGHT, WIDTH)).astype(dtype)
    image = maxlik.Image(write_raster("i.tif", pixels, options=[*TILING_OPTIONS, f"NBITS={bits}"]))
    assert np.array_equal(image.read_stored_bands(image.grid.full_window).data, pixels)


@pytest.mark.usefixtures("_gdal_exception_mode")
@pytest.mark.parametrize("interleave", ["PIXEL", "BAND"])
@pytest.mark.parametrize("n_bands", [1, 3])
@pytest.mark.parametrize("n_missing_bytes", [1, 700, 9000])
def test_direct_io_raises_read_error_for_a_truncated_file(interleave, n_bands, n_missing_bytes):
    pixels = np.full((n_bands, 64, 96), 1000, "u2")
    write_raster("i.tif", pixels, options=[*TILING_OPTIONS, f"INTERLEAVE={interleave}"])
    os.truncate("i.tif", os.path.getsize("i.tif") - n_missing_bytes)
    image = maxlik.Image("i.tif")
    for window in (image.grid.full_window, Window(90, 60, 6, 4)):
        with pytest.raises(ReadError, match=r"i\.tif.*truncated"):
            image.read_stored_bands(window)


@pytest.mark.parametrize("options", [[], [*TILING_OPTIONS, "COMPRESS=DEFLATE"]])
def test_direct_io_is_not_used_for_strips_or_compressed_tiles(options):
    write_raster("i.tif", np.ones((HEIGHT, WIDTH), "u1"), options=options)
    assert not has_uncompressed_tiles(gdal.Open("i.tif"))


@pytest.mark.skipif(not hasattr(gdal, "SetThreadLocalConfigOption"), reason="needs GDAL 3.4")
@pytest.mark.parametrize("user_setting", [None, "NO"])
def test_enable_direct_io_preserves_the_user_setting(user_setting):
    gdal.SetThreadLocalConfigOption("GTIFF_DIRECT_IO", user_setting)
    try:
        with enable_direct_io():
            assert gdal.GetConfigOption("GTIFF_DIRECT_IO") == (user_setting or "YES")
        assert gdal.GetConfigOption("GTIFF_DIRECT_IO") == user_setting
    finally:
        gdal.SetThreadLocalConfigOption("GTIFF_DIRECT_IO", None)
