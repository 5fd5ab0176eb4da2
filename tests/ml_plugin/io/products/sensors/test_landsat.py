"""Real Landsat products give the reflectance and the cloud masks that USGS specifies."""

import re
import tarfile
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal

from support.gdal_io import read_raster
from support.product_assertions import (
    assert_reflectance_equal,
    copy_product_directory,
    prepare_reflectance,
    read_digital_numbers,
)

from maxlik.ml_plugin.common.errors import ProductError

TM_BAND_NUMBERS = {"blue": 1, "green": 2, "red": 3, "nir": 4, "swir1": 5, "swir2": 7}
OLI_BAND_NUMBERS = dict(zip(["coastal", *TM_BAND_NUMBERS], range(1, 8)))
QA_PIXEL_CLOUD_BITS = 0b11111


def compute_toa_reflectance(path_prefix, band_numbers, mtl_text):
    metadata = dict(re.findall(r"(\w+) = (\S+)", mtl_text))
    sine = np.sin(np.radians(float(metadata["SUN_ELEVATION"])))
    reflectance = {}
    for name, number in band_numbers.items():
        gain = float(metadata[f"REFLECTANCE_MULT_BAND_{number}"])
        offset = float(metadata[f"REFLECTANCE_ADD_BAND_{number}"])
        digital_numbers = read_digital_numbers(f"{path_prefix}_B{number}.TIF")
        reflectance[name] = digital_numbers * gain / sine + offset / sine
    return reflectance


@pytest.mark.parametrize(
    ("prefix", "band_numbers", "clear_pixel_count"),
    [
        ("LC08_L2SP", OLI_BAND_NUMBERS, 21_334),
        ("LT05", TM_BAND_NUMBERS, 1_911),
        ("LE07_L2SP", TM_BAND_NUMBERS, 1_630),
    ],
)
def test_level2_is_surface_reflectance_masked_by_qa_pixel(
    find_product_path, prefix, band_numbers, clear_pixel_count
):
    qa_pixel = read_raster(find_product_path(f"{prefix}*/*QA_PIXEL.TIF"))
    clear_mask = qa_pixel & QA_PIXEL_CLOUD_BITS == 0
    assert clear_mask.sum() == clear_pixel_count
    expected = {
        name: read_digital_numbers(find_product_path(f"{prefix}*/*SR_B{number}.TIF")) * 2.75e-5
        - 0.2
        for name, number in band_numbers.items()
    }
    directory = find_product_path(f"{prefix}*")
    assert_reflectance_equal(prepare_reflectance(directory), expected, clear_mask)
    assert_reflectance_equal(prepare_reflectance(directory, mask_clouds=False), expected, True)


def test_level1_archive_is_toa_reflectance(find_product_path):
    archive_path = find_product_path("LC09*.tar")
    with tarfile.open(archive_path) as archive:
        mtl_text = archive.extractfile(f"{archive_path.stem}_MTL.txt").read().decode()
    path_prefix = f"/vsitar/{archive_path}/{archive_path.stem}"
    assert_reflectance_equal(
        prepare_reflectance(archive_path),
        compute_toa_reflectance(path_prefix, OLI_BAND_NUMBERS, mtl_text),
        read_raster(f"{path_prefix}_QA_PIXEL.TIF") & QA_PIXEL_CLOUD_BITS == 0,
    )


@pytest.mark.parametrize(
    ("prefix", "band_numbers"), [("LE07_L1TP", TM_BAND_NUMBERS), ("LC08_L1TP", OLI_BAND_NUMBERS)]
)
def test_collection1_is_masked_by_bqa_and_needs_its_mtl(find_product_path, prefix, band_numbers):
    directory = copy_product_directory(find_product_path(f"{prefix}*"))
    path_prefix = directory / directory.name
    # Fill, cloud, shadow and cirrus are masked. Snow and medium cloud confidence are not.
    bqa = read_raster(f"{path_prefix}_BQA.TIF")
    bqa[0, :6] = (1, 2800, 2976, 6816, 3744, 2752)
    clear_mask = np.ones((41, 41), bool)
    clear_mask[0, :4] = False
    gdal.Open(f"{path_prefix}_BQA.TIF", gdal.GA_Update).WriteArray(bqa)
    mtl_path = Path(f"{path_prefix}_MTL.txt")
    expected = compute_toa_reflectance(path_prefix, band_numbers, mtl_path.read_text())
    assert_reflectance_equal(prepare_reflectance(directory), expected, clear_mask)

    with tarfile.open("scene.tar.gz", "w:gz") as archive:
        archive.add(directory, ".")
    assert_reflectance_equal(prepare_reflectance("scene.tar.gz"), expected, clear_mask)

    mtl_path.unlink()
    with pytest.raises(ProductError, match=mtl_path.name):
        prepare_reflectance(directory)
