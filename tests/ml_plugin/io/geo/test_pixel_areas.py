"""Reported hectares are ground areas on the ellipsoid."""

import numpy as np
import pytest

from support.gdal_io import write_raster

import maxlik

EARTH_HECTARES = 51_006_562_172
UTM_GEOTRANSFORM = (5e5, 30, 0, 5e6, 0, -30)


def compute_total_hectares(shape, transform, crs):
    """Return the area that `detect_change` reports for a raster with a single class."""
    path = write_raster("m.tif", np.ones(shape, "u1"), transform=transform, crs=crs)
    return maxlik.detect_change(path, path, tile_size=64).table[0]["hectares"]


@pytest.mark.parametrize("size", [1, 2, 10, 400])
def test_area_of_a_one_degree_cell_is_independent_of_resolution(size):
    transform = (10, 1 / size, 0, 61, 0, -1 / size)
    hectares = compute_total_hectares((size, size), transform, "EPSG:4326")
    assert hectares == pytest.approx(612_314, abs=1)


def test_global_geographic_grid_has_the_area_of_the_earth():
    hectares = compute_total_hectares((360, 720), (-180, 0.5, 0, 90, 0, -0.5), "EPSG:4326")
    assert hectares == pytest.approx(EARTH_HECTARES, rel=2e-5)


def test_utm_pixels_have_their_nominal_area():
    assert compute_total_hectares((10, 10), UTM_GEOTRANSFORM, "EPSG:32633") == pytest.approx(9)


def test_raster_without_crs_has_no_area():
    assert compute_total_hectares((10, 10), UTM_GEOTRANSFORM, None) is None


def test_raster_entirely_off_the_globe_has_no_area():
    assert compute_total_hectares((10, 10), UTM_GEOTRANSFORM, "EPSG:4326") is None


@pytest.mark.parametrize(
    ("crs", "max_x", "max_y"),
    [
        ("ESRI:54009", 18.1e6, 9.1e6),  # the inverse of Mollweide fails off the globe
        ("ESRI:54008", 20.1e6, 10.1e6),  # the inverse of the sinusoidal projection wraps around
        ("ESRI:54030", 17.1e6, 8.7e6),  # Robinson is not equal-area
        ("+proj=igh +datum=WGS84", 20.1e6, 8.7e6),  # Goode's homolosine is interrupted
        ("EPSG:4326", 180, 100),
    ],
)
def test_grid_that_extends_beyond_the_globe_has_the_area_of_the_earth(crs, max_x, max_y):
    transform = (-max_x, max_x / 300, 0, max_y, 0, -max_y / 150)
    hectares = compute_total_hectares((300, 600), transform, crs)
    assert hectares == pytest.approx(EARTH_HECTARES, rel=2e-3)


def test_sample_map_draws_no_point_off_the_globe():
    x, y = np.meshgrid(np.linspace(-1, 1, 200), np.linspace(-1, 1, 100))
    codes = 1 + (np.hypot(x, y) > 1.1).astype("u1")  # code 2 occurs only in the corners
    transform = (-18.04e6, 18.04e4, 0, 9.02e6, 0, -18.04e4)
    path = write_raster("m.tif", codes, transform=transform, crs="ESRI:54009")
    points = maxlik.sample_map(path, size=3000).table
    assert len(points) == 3000
    assert 0.99 < max(np.hypot(row["x"] / 18.04e6, row["y"] / 9.02e6) for row in points) < 1.001
