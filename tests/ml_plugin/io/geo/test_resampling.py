"""Resampling finds the same pixels, whichever side of the antimeridian a grid is defined on."""

import numpy as np
import pytest
from osgeo import gdal

from support.gdal_io import read_class_codes, write_raster

import maxlik
from maxlik.ml_plugin.io.geo.crs import WGS84
from maxlik.ml_plugin.io.raster.dataset import RasterFile


def generate_codes(shape):
    return np.random.default_rng(0).integers(1, 6, shape).astype("u1")


def write_geographic_map(path, codes, west, north=-16.7, pixel_size=0.001):
    transform = (west, pixel_size, 0, north, 0, -pixel_size)
    return write_raster(path, codes, transform=transform, crs=WGS84)


def write_fiji_utm_map(path):
    """Write a map of 340 columns in UTM zone 60S that crosses the antimeridian."""
    transform = (811_000, 50, 0, 8_149_000, 0, -50)
    return write_raster(path, generate_codes((120, 340)), transform=transform, crs="EPSG:32760")


def resample_with_gdal(source_path, target_path):
    """Return `source_path` on the grid of `target_path`, by GDAL's exact nearest neighbour."""
    target = gdal.GetDriverByName("MEM").CreateCopy("", gdal.Open(target_path))
    target.GetRasterBand(1).Fill(0)
    gdal.Warp(target, source_path, errorThreshold=0)
    return target.ReadAsArray()


def resample_with_maxlik(source_path, target_path):
    """Return `source_path` on the grid of `target_path`, as change detection resamples it."""
    maxlik.detect_change(target_path, source_path, after_map="resampled.tif", tile_size=64)
    return read_class_codes("resampled.tif", nodata=0)


@pytest.mark.parametrize("west", [179.9, -180.1])
def test_resampling_across_the_antimeridian_between_geographic_and_utm_grids(west):
    codes = generate_codes((100, 200))
    geographic_map = write_geographic_map("geographic.tif", codes, west)
    wrapped_map = write_geographic_map("wrapped.tif", codes, -0.2 - west)  # shifted by 360°
    assert np.array_equal(resample_with_maxlik(wrapped_map, geographic_map), codes)

    utm_map = write_fiji_utm_map("utm.tif")
    expected_codes = resample_with_gdal(write_geographic_map("east.tif", codes, 179.9), utm_map)
    assert (resample_with_maxlik(geographic_map, utm_map) == expected_codes).mean() > 0.999
    assert expected_codes.all()
    assert (resample_with_maxlik(utm_map, geographic_map) > 0).sum() == pytest.approx(8640, 0.01)


def test_resampling_reads_only_the_two_ends_of_a_global_grid(monkeypatch):
    global_map = write_geographic_map("global.tif", generate_codes((50, 36_000)), -180, -16.5, 0.01)
    utm_map = write_fiji_utm_map("utm.tif")
    expected_codes = resample_with_gdal(global_map, utm_map)
    assert (resample_with_maxlik(global_map, utm_map) == expected_codes).mean() > 0.999

    read_widths, original_read = [], RasterFile.read

    def record_read(raster_file, window, *arguments):
        read_widths.append(window.width)
        return original_read(raster_file, window, *arguments)

    monkeypatch.setattr(RasterFile, "read", record_read)
    image = maxlik.Image(utm_map, clouds=maxlik.Clouds(global_map, values="1"))
    valid_mask = image.read_tile(image.grid.full_window).valid_mask
    assert valid_mask.mean() == pytest.approx(0.8, abs=0.1)
    assert max(read_widths) == 340


def test_resampling_between_global_grids_with_different_central_meridians():
    codes = generate_codes((18, 36))
    rolled_codes = np.roll(codes, 18, axis=1)
    atlantic_map = write_geographic_map("atlantic.tif", codes, -180, 90, 10)
    pacific_map = write_geographic_map("pacific.tif", rolled_codes, 0, 90, 10)
    assert np.array_equal(resample_with_maxlik(pacific_map, atlantic_map), codes)
    assert np.array_equal(resample_with_maxlik(atlantic_map, pacific_map), rolled_codes)


def test_footprint_includes_both_ends_of_a_global_grid():
    global_map = write_geographic_map("a.tif", generate_codes((60, 3600)), -180, -13, 0.1)
    crossing_map = write_geographic_map("b.tif", generate_codes((20, 300)), 163.3, -15.5, 0.1)
    table = maxlik.detect_change(global_map, crossing_map).table
    assert sum(row["pixels"] for row in table) == 20 * 300
