"""Helpers for comparing prepared satellite products with their providers' specifications."""

import shutil
from pathlib import Path

import numpy as np
from osgeo import gdal

import maxlik

from .gdal_io import read_raster, write_raster
from .synthetic_products import read_reflectance


def prepare_reflectance(product, **settings):
    """Return the reflectance that `prepare_image` writes for `product`, by band name."""
    maxlik.prepare_image(product, "prepared.tif", **settings)
    return read_reflectance("prepared.tif")


def assert_reflectance_equal(actual, expected, clear_mask):
    """Assert that `actual` has the bands of `expected` in order, and NaN outside `clear_mask`."""
    assert list(actual) == list(expected)
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], np.where(clear_mask, values, np.nan), atol=1e-6)


def read_digital_numbers(path):
    """Return the digital numbers in `path`, with NaN for the fill value 0."""
    digital_numbers = read_raster(path)
    return np.where(digital_numbers == 0, np.nan, digital_numbers)


def copy_product_directory(directory):
    """Copy `directory` into the working directory as writable files, and return the copy's path."""
    return Path(shutil.copytree(directory, directory.name, copy_function=shutil.copyfile))


def write_raster_like(path, values, template_path, **options):
    """Write `values` to `path` with the geotransform and CRS of `template_path`."""
    template = gdal.Open(str(template_path))
    return write_raster(
        path, values, transform=template.GetGeoTransform(), crs=template.GetProjection(), **options
    )
