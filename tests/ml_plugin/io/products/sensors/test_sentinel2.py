"""Real Sentinel-2 products give the reflectance and the cloud masks that ESA specifies."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr

from support import synthetic_products
from support.gdal_io import read_raster, require_driver, write_raster
from support.product_assertions import (
    assert_reflectance_equal,
    copy_product_directory,
    prepare_reflectance,
    read_digital_numbers,
    write_raster_like,
)
from support.recording_feedback import RecordingFeedback

from maxlik.ml_plugin.common.errors import ProductError

MSI_ASSETS = {
    "coastal": "B01",
    "blue": "B02",
    "green": "B03",
    "red": "B04",
    "rededge1": "B05",
    "rededge2": "B06",
    "rededge3": "B07",
    "nir": "B08",
    "nir2": "B8A",
    "swir1": "B11",
    "swir2": "B12",
}
SCL_MASKED_CLASSES = [0, 1, 3, 8, 9, 10]


@pytest.fixture(autouse=True)
def _require_jpeg2000_driver():
    """Skip without the driver, which even some real files with the suffix .tif need."""
    require_driver("JP2OpenJPEG")


def write_constant_l1c_product(directory, baseline):
    """Return the SAFE and QI_DATA directories of a new product whose digital numbers are 3000."""

    def generate_band(asset_name, resolution):
        return np.full((3600 // resolution,) * 2, 3000, "u2")

    safe_directory = synthetic_products.write_sentinel2_product(
        directory, generate_band, baseline, level="1C"
    )
    mask_directory = next(safe_directory.glob("GRANULE/*")) / "QI_DATA"
    mask_directory.mkdir()
    return safe_directory, mask_directory


@pytest.mark.parametrize(("pattern", "offset"), [("S2B*N0214*", 0), ("S2B*N0400*", -1000)])
def test_l2a_applies_the_offset_of_its_baseline(find_product_path, pattern, offset):
    safe_directory = find_product_path(pattern)
    finest_paths = {
        asset: min(safe_directory.rglob(f"*_{asset}_?0m.jp2"))
        for asset in (*MSI_ASSETS.values(), "SCL")
    }
    expected = {
        name: (read_digital_numbers(finest_paths[asset]) + offset) / 10_000
        for name, asset in MSI_ASSETS.items()
    }
    clear_mask = ~np.isin(read_raster(finest_paths["SCL"]), SCL_MASKED_CLASSES)
    assert_reflectance_equal(prepare_reflectance(safe_directory), expected, clear_mask)

    Path("without_metadata").mkdir()
    for path in finest_paths.values():
        shutil.copyfile(path, Path("without_metadata", path.name))
    assert_reflectance_equal(prepare_reflectance("without_metadata"), expected, clear_mask)


def test_l1c_archive_is_toa_reflectance(find_product_path):
    archive_path = find_product_path("S2A_MSIL1C*.zip")
    vsi_path = f"/vsizip/{archive_path}"
    paths_by_asset = {name[-7:-4]: f"{vsi_path}/{name}" for name in gdal.ReadDirRecursive(vsi_path)}
    actual = prepare_reflectance(archive_path)
    assert list(actual) == list(MSI_ASSETS)
    for name, asset in MSI_ASSETS.items():
        resampled = gdal.Translate("", paths_by_asset[asset], width=439, height=439, format="MEM")
        digital_numbers = resampled.ReadAsArray()
        expected = np.where(digital_numbers, digital_numbers / 1e4, np.nan)
        # In coarser bands, a pixel centre on a pixel boundary can take either neighbour's value.
        assert np.isclose(actual[name], expected, equal_nan=True).mean() > 0.99


def test_l1c_is_masked_by_gml_polygons_before_baseline_4(find_product_path, tmp_path):
    safe_directory, mask_directory = write_constant_l1c_product(tmp_path, "0206")
    gml_text = find_product_path("S2B*N0214*/GRANULE/*/QI_DATA/MSK_CLOUDS_B00.gml").read_text()
    (mask_directory / "MSK_CLOUDS_B00.gml").write_text(gml_text)
    for path in safe_directory.rglob("*.jp2"):  # move the bands to the location of the polygons
        values = read_raster(path)
        resolution = synthetic_products.SENTINEL2_RESOLUTIONS_METRES[path.stem[-3:]]
        path.unlink()
        geotransform = (210_600, resolution, 0, 5_802_000, 0, -resolution)
        write_raster(path.with_suffix(".tif"), values, transform=geotransform)
    cloud_area = 0
    for coordinate_text in re.findall(r'"2">([\d ]+)<', gml_text):
        vertices = np.array(coordinate_text.split(), int).reshape(-1, 2)
        wkt = "POLYGON((" + ",".join(f"{x} {y}" for x, y in vertices) + "))"
        cloud_area += ogr.CreateGeometryFromWkt(wkt).Area()

    red = prepare_reflectance(safe_directory)["red"]
    assert np.isnan(red).sum() == cloud_area / 10**2 > 0
    assert np.nanmax(red) == pytest.approx(0.3)
    assert len(list(mask_directory.iterdir())) == 1


def test_l1c_is_masked_by_msk_classi_since_baseline_4(tmp_path):
    safe_directory, mask_directory = write_constant_l1c_product(tmp_path, "0509")
    opaque_cloud, cirrus, snow = mask_bands = np.zeros((3, 60, 60), "u1")
    opaque_cloud[:2] = cirrus[5:8] = snow[20:] = 1
    synthetic_products.write_jpeg2000(mask_directory / "MSK_CLASSI_B00.jp2", mask_bands, 60)

    red = prepare_reflectance(safe_directory)["red"]
    assert np.isnan(red).sum() == 5 * 6 * 360  # five rows of 60 m, in pixels of 10 m
    assert np.nanmax(red) == pytest.approx(0.2)
    assert len(list(mask_directory.iterdir())) == 1


def test_offset_of_hosted_bands_is_inferred_from_stac_item_or_dark_pixels(find_product_path):
    directory = copy_product_directory(find_product_path("S2A_33TWM*"))
    expected = {
        name: read_digital_numbers(directory / f"{MSI_ASSETS[name]}.tif") / 1e4
        for name in ("blue", "green", "red", "nir")
    }
    clear_mask = ~np.isin(read_raster(directory / "SCL.tif"), SCL_MASKED_CLASSES)
    item_path = next(directory.glob("*.json"))
    for source in (directory, item_path, directory / "B04.tif", directory / "granule_metadata.xml"):
        assert_reflectance_equal(prepare_reflectance(source), expected, clear_mask)

    # Without the STAC item, dark pixels show that the offset was removed.
    stac_item = json.loads(item_path.read_text())
    item_path.unlink()
    assert_reflectance_equal(prepare_reflectance(directory), expected, clear_mask)

    # With the offset added, only the processing baseline in the STAC item is evidence.
    for path in directory.glob("B0?.tif"):
        digital_numbers = read_raster(path)
        offset_numbers = np.where(digital_numbers, digital_numbers + 1000, 0).astype("u2")
        write_raster_like(path, offset_numbers, directory / "SCL.tif")
    with pytest.raises(ProductError, match="offset of 1,000"):
        prepare_reflectance(directory)
    del stac_item["properties"]["earthsearch:boa_offset_applied"]
    item_path.write_text(json.dumps(stac_item))
    assert_reflectance_equal(prepare_reflectance(directory), expected, clear_mask)


def test_every_source_of_a_safe_product_gives_the_same_image(find_product_path):
    safe_directory = find_product_path("S2B*N0400*")
    expected = prepare_reflectance(safe_directory)
    for source in (
        shutil.make_archive("año (1)", "zip", safe_directory.parent, safe_directory.name),
        safe_directory / "MTD_MSIL2A.xml",
        safe_directory / "manifest.safe",
        next(safe_directory.rglob("*B12_20m.jp2")),
        f"SENTINEL2_L2A:{safe_directory}/MTD_MSIL2A.xml:10m:EPSG_32601",
        [path for path in safe_directory.rglob("*") if path.is_file()],
    ):
        feedback = RecordingFeedback()
        assert_reflectance_equal(prepare_reflectance(source, feedback=feedback), expected, True)
        assert feedback.text.count("Sentinel-2 L2A of 2023-01-22") == 1
