"""`inspect_image` treats undeclared fill as nodata, and keeps data that only resemble fill."""

import numpy as np
import pytest
from osgeo import gdal
from scipy import ndimage

from support import real_datasets
from support.gdal_io import read_class_codes, read_raster, write_raster
from support.nodata_regions import NODATA_REGION
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik.ml_plugin.engine.executor import TileEngine
from maxlik.ml_plugin.engine.tasks.nodata_detection import inspect_image
from maxlik.ml_plugin.io.raster.band_sources import BandRole

ROWS, COLUMNS = np.mgrid[:120, :120]
COLLAR_MASKS = {
    "strip": COLUMNS < 13,
    "horizontal strip": ROWS > 109,
    "frame": np.maximum(abs(ROWS - 59.5), abs(COLUMNS - 59.5)) > 53,
    "tilted": (abs(ROWS - 60 + 0.2 * (COLUMNS - 60)) > 48)
    | (abs(COLUMNS - 60 - 0.2 * (ROWS - 60)) > 48),
    "district": np.hypot(ROWS - 60, COLUMNS - 60)
    > 50 + 9 * np.sin(5 * np.arctan2(ROWS - 60, COLUMNS - 60)),
}
INTERIOR_PATCH = np.s_[55:66, 55:66]
parametrize_collars = pytest.mark.parametrize(
    "collar_mask", COLLAR_MASKS.values(), ids=COLLAR_MASKS
)


def detect_nodata_mask(pixels, tile_size=None, feedback=None, **settings):
    """Return the nodata mask of `pixels`, an array or a path, after `inspect_image`."""
    path = pixels if isinstance(pixels, str) else write_raster("i.tif", pixels)
    image = inspect_image(maxlik.Image(path, **settings), TileEngine(feedback, tile_size=tile_size))
    valid_mask = image.read_tile(image.grid.full_window).valid_mask
    image.close()
    return np.zeros(image.grid.full_window.shape, bool) if valid_mask is None else ~valid_mask


@pytest.fixture
def byte_pixels(scene):
    """Return the scene's pixels, scaled to 8 bits."""
    return (scene.pixels // 20).astype("u1")


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        *[("i2", -9999), ("i2", -32768), ("i2", 32767), ("u2", 65535), ("i4", -(2**31))],
        *[("f4", -9999), ("f4", 65535), ("f4", 1e20), ("f4", -(2.0**63)), ("f8", 9.97e36)],
    ],
)
@pytest.mark.parametrize("region", [NODATA_REGION, np.s_[:, :100]], ids=["hole", "majority"])
def test_classify_treats_a_sentinel_value_in_one_band_as_nodata(scene, dtype, value, region):
    pixels, expected = scene.pixels.astype(dtype), scene.labels.astype(int)
    pixels[1][region], expected[region] = value, -1
    maxlik.classify(
        write_raster("i.tif", pixels),
        scene.signatures,
        "m.tif",
        feedback=(feedback := RecordingFeedback()),
    )
    assert np.array_equal(read_class_codes("m.tif"), expected)
    assert feedback.text.count("treated as nodata") == 1
    assert not detect_nodata_mask(pixels, keep_fill=True).any()


def test_inspect_image_keeps_a_sentinel_value_within_the_data_range(byte_pixels):
    high_pixels, negative_pixels = byte_pixels.astype("u2") * 400, byte_pixels.astype("i2") * -150
    high_pixels[(..., *INTERIOR_PATCH)], negative_pixels[(..., *INTERIOR_PATCH)] = 65535, -9999
    assert not (detect_nodata_mask(high_pixels) | detect_nodata_mask(negative_pixels)).any()
    high_pixels[:, COLLAR_MASKS["tilted"]] = 65535
    assert np.array_equal(detect_nodata_mask(high_pixels), COLLAR_MASKS["tilted"])


@parametrize_collars
@pytest.mark.parametrize("tile_size", [None, 16])
def test_inspect_image_masks_a_white_collar_and_keeps_white_roofs(
    byte_pixels, collar_mask, tile_size
):
    byte_pixels[(..., *INTERIOR_PATCH)] = 255
    byte_pixels[:, collar_mask] = 255
    assert np.array_equal(
        detect_nodata_mask(byte_pixels[:3], tile_size, feedback := RecordingFeedback()), collar_mask
    )
    assert "A border of 255 is treated as nodata" in feedback.text
    assert not detect_nodata_mask(byte_pixels[:3], keep_fill=True).any()


def test_inspect_image_keeps_a_roof_or_glare_in_a_corner(byte_pixels):
    roof_pixels, glare_pixels = (
        byte_pixels[:3].copy(),
        byte_pixels[:3] + 6.0 * (70 - np.hypot(ROWS, COLUMNS)).clip(0),
    )
    roof_pixels[:, :14, :14] = 255
    assert not (
        detect_nodata_mask(roof_pixels) | detect_nodata_mask(glare_pixels.clip(0, 255).astype("u1"))
    ).any()


@parametrize_collars
def test_inspect_image_masks_unequal_band_collars_and_keeps_a_dark_lake(byte_pixels, collar_mask):
    wider_collar_mask = ndimage.binary_dilation(collar_mask, iterations=3)
    (
        byte_pixels[:, collar_mask],
        byte_pixels[3:, wider_collar_mask],
        byte_pixels[(slice(3, 5), *INTERIOR_PATCH)],
    ) = 0, 0, 0
    assert np.array_equal(detect_nodata_mask(byte_pixels), wider_collar_mask)
    assert not detect_nodata_mask(byte_pixels, keep_zeros=True).any()


@pytest.mark.parametrize("noise_sigma", [0, 1.5])
@parametrize_collars
def test_inspect_image_keeps_sea_that_is_zero_in_the_infrared(
    byte_pixels, collar_mask, noise_sigma
):
    water_pixels = np.random.default_rng(0).normal(
        [[30], [22], [12], [0], [0]], [[2]] * 3 + [[noise_sigma]] * 2, (5, collar_mask.sum())
    )
    byte_pixels[:, collar_mask] = water_pixels.round().clip(0)
    assert not detect_nodata_mask(byte_pixels).any()


def test_inspect_image_keeps_zeros_at_the_edge_of_an_auxiliary_band(scene):
    elevations = np.where(COLLAR_MASKS["strip"], 0, scene.pixels[0])
    assert not detect_nodata_mask(np.array([*scene.pixels, ~COLLAR_MASKS["strip"]])).any()
    dem_path = write_raster("dem.tif", elevations[::2, ::2], transform=(5e5, 60, 0, 5e6, 0, -60))
    image = inspect_image(maxlik.Image([scene.image, dem_path]), TileEngine())
    assert image.read_tile(image.grid.full_window).valid_mask is None


@parametrize_collars
@pytest.mark.parametrize("encoding", ["intensity", "decibels", "bytes"])
def test_inspect_image_masks_a_sar_collar_and_keeps_a_dark_lake(collar_mask, encoding):
    speckle = np.random.default_rng(0).gamma(4, 0.025, (120, 120)).astype("f4")
    pixels_by_encoding = {
        "decibels": 10 * np.log10(speckle),
        "bytes": (200 * speckle**0.5).astype("u1"),
    }
    pixels = pixels_by_encoding.get(encoding, speckle)
    pixels[INTERIOR_PATCH], pixels[collar_mask] = 0, 0
    assert np.array_equal(detect_nodata_mask(pixels), collar_mask)


@pytest.mark.parametrize("name", real_datasets.OPTICAL_PAIR_NAMES + real_datasets.SAR_PAIR_NAMES)
def test_inspect_image_keeps_true_zeros_of_real_bands_and_masks_their_collar(
    real_data_directory, name
):
    for pixels in real_datasets.load_labelled_pair(name)[:2]:
        assert not detect_nodata_mask(pixels[-1]).any()
        padded_pixels = np.pad(pixels[-1], [(0, 0), (25, 0)])
        nodata_mask = detect_nodata_mask(padded_pixels)
        assert nodata_mask[:, :25].all()
        assert nodata_mask[:, 25:].mean() < 0.25


@parametrize_collars
@pytest.mark.parametrize("value", [0, 255])
def test_tools_exclude_the_collar_of_a_class_map(scene, collar_mask, value):
    codes = np.where(collar_mask, value, scene.truth).astype("u1")
    assert np.array_equal(detect_nodata_mask(codes, 16), collar_mask)
    rows = maxlik.detect_change("i.tif", write_raster("after.tif", scene.truth.astype("u1"))).table
    assert sum(row["pixels"] for row in rows) == (~collar_mask).sum()
    assert {row["map_code"] for row in maxlik.sample_map("i.tif", size=20).table} == {1, 2, 3, 4}


def test_inspect_image_keeps_a_true_class_with_code_0(scene):
    collar_codes = np.where(COLLAR_MASKS["frame"], 0, scene.truth).astype("u1")
    lake_codes, patch_codes = collar_codes.copy(), np.zeros((120, 120), "u1")
    lake_codes[INTERIOR_PATCH], patch_codes[10:40, 10:40], patch_codes[70:99, 60:99] = 0, 1, 2
    quadrants, stripes = (ROWS >= 60) * 2 + (COLUMNS >= 60), ROWS // 40
    for codes in (
        lake_codes,
        patch_codes,
        quadrants,
        stripes,
        collar_codes > 0,
        255 * (collar_codes == 0),
    ):
        assert not detect_nodata_mask(codes.astype("u1")).any()
    for code in range(1, 5):
        assert not detect_nodata_mask((scene.truth % code).astype("u1")).any()
    assert not detect_nodata_mask(write_raster("declared.tif", collar_codes, nodata=255)).any()
    dataset = gdal.Open(write_raster("named.tif", collar_codes), gdal.GA_Update)
    dataset.GetRasterBand(1).SetCategoryNames(["Sea", *"abcd"])
    del dataset
    assert not detect_nodata_mask("named.tif").any()


@pytest.mark.parametrize("value", [0, -128])
def test_inspect_image_masks_the_collar_of_a_real_map_with_holes(real_data_directory, value):
    codes = read_raster(min(real_data_directory.glob("plum_island/*.tif"))).astype("i2")
    assert np.array_equal(
        detect_nodata_mask(np.where(codes, codes, value).astype("i2")), codes == 0
    )


def test_inspect_image_warns_about_an_ambiguous_class_map_collar(scene):
    codes = np.where((ROWS < 50) & (COLUMNS < 50), 0, scene.truth).astype("u1")
    assert not detect_nodata_mask(codes, feedback=(feedback := RecordingFeedback())).any()
    assert "i.tif" in feedback.warnings[0]
    assert "NODATA to 0" in feedback.warnings[0]


@pytest.mark.parametrize("clipped_fraction", [0.02, 0.1])
def test_inspect_image_keeps_black_water_in_a_contrast_stretched_image(
    real_data_directory, clipped_fraction
):
    bands = real_datasets.LANDSAT5.read_bands()[0][:3]
    lower, upper = np.quantile(bands, [clipped_fraction, 0.98], axis=(1, 2))[..., None, None]
    byte_pixels = (255 * (bands - lower) / (upper - lower)).clip(0, 255).astype("u1")
    assert (byte_pixels.max(axis=0) == 0).sum() > 100
    assert not detect_nodata_mask(byte_pixels).any()


def test_inspect_image_masks_thin_and_jpeg_blurred_collars(byte_pixels):
    byte_pixels[:, :, :2] = 255
    assert np.array_equal(detect_nodata_mask(byte_pixels[:3]), COLUMNS < 2)
    byte_pixels[:, COLLAR_MASKS["tilted"]] = 255
    path = write_raster("j.tif", byte_pixels[:3], options=["COMPRESS=JPEG", "PHOTOMETRIC=YCBCR"])
    nodata_mask = detect_nodata_mask(path)
    assert nodata_mask[COLLAR_MASKS["tilted"]].mean() > 0.9
    assert nodata_mask[~COLLAR_MASKS["tilted"] & (COLUMNS >= 2)].mean() < 0.01


def test_inspect_image_does_not_modify_its_argument(scene):
    pixels = scene.pixels.astype("i2")
    pixels[0][NODATA_REGION], pixels[4] = -9999, -9999
    image = maxlik.Image(write_raster("i.tif", pixels))
    original_state = [(band.role, band.metadata) for band in image.bands]

    inspected_image = inspect_image(image, TileEngine())

    assert inspected_image.is_inspected
    assert inspected_image.selected_indices == (0, 1, 2, 3)
    assert not inspected_image.read_tile(image.grid.full_window).valid_mask[NODATA_REGION].any()
    assert not image.is_inspected
    assert image.selected_indices == (0, 1, 2, 3, 4)
    assert [(band.role, band.metadata) for band in image.bands] == original_state
    assert image.read_tile(image.grid.full_window).valid_mask is None


def test_inspect_image_does_not_modify_band_sources_of_the_caller(scene):
    pixels = scene.pixels.astype("i2")
    pixels[4] = -9999
    image = inspect_image(maxlik.Image(write_raster("i.tif", pixels)), TileEngine())
    empty_band = image.bands[4]

    single_band_image = inspect_image(maxlik.Image(empty_band), TileEngine())

    assert single_band_image.bands[0].role is BandRole.SPECTRAL
    assert empty_band.role is BandRole.EMPTY
