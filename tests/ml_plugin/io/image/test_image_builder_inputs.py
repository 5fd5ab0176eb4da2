"""The tools read satellite products, mosaic tiles and unusable bands without `prepare_image`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal

from support import real_datasets, reference_classifier
from support.gdal_io import (
    GEOTRANSFORM,
    read_class_codes,
    read_raster,
    require_driver,
    write_label_points,
    write_raster,
)
from support.recording_feedback import RecordingFeedback
from support.synthetic_products import write_landsat_product

import maxlik
from maxlik import Clouds, Image
from maxlik.ml_plugin.common.errors import GeoreferencingError, RadiometryError

CLOUD_WINDOW = np.s_[30:50, 10:70]
SIGNATURE_PATH = Path("signatures.json")


def build_geotransform(column, row=0, pixel_size=30):
    """Return a geotransform whose origin is at `column` and `row` of the scene's 30 m grid."""
    x, y = GEOTRANSFORM[0] + 30 * column, GEOTRANSFORM[3] - 30 * row
    return (x, pixel_size, 0, y, 0, -pixel_size)


def train_and_classify(scene, image, feedback=None, **settings):
    """Write `SIGNATURE_PATH` and map.tif for `image`, and return the map's class codes."""
    maxlik.train(image, scene.rois, "code", SIGNATURE_PATH, covariance="per_class", **settings)
    maxlik.classify(image, SIGNATURE_PATH, "map.tif", feedback=feedback)
    return read_class_codes("map.tif")


def read_used_band_names():
    bands = json.loads(SIGNATURE_PATH.read_text())["bands"]
    return [band["name"] for band in bands if band["role"] == "used"]


def build_asset_path(product_directory, asset_name):
    return str(next(product_directory.glob("*B1.TIF"))).replace("SR_B1", asset_name)


@pytest.fixture
def product_directory(scene):
    """Write the scene as Landsat bands 1 to 5, with a cloud, a thermal and a quality band."""
    cloud_mask = np.zeros((120, 120), bool)
    cloud_mask[CLOUD_WINDOW] = True
    directory = write_landsat_product(Path("product"), scene.pixels / 1e4, cloud_mask)
    noise = np.random.default_rng(0).integers(1, 999, (120, 120), "u2")
    for asset_name in ("ST_B10", "ST_QA"):
        write_raster(build_asset_path(directory, asset_name), noise)
    return directory


@pytest.mark.parametrize("source_type", ["directory", "all files", "spectral bands", "archive"])
def test_product_is_read_as_cloud_masked_reflectance(scene, product_directory, source_type):
    image = {
        "directory": product_directory,
        "all files": sorted(product_directory.iterdir()),
        "spectral bands": sorted(product_directory.glob("*SR_B*")),
        "archive": shutil.make_archive("product", "tar", product_directory),
    }[source_type]
    codes = train_and_classify(scene, image)
    assert (codes[CLOUD_WINDOW] < 0).all()
    assert (codes == scene.labels).sum() > 0.97 * (120**2 - 20 * 60)
    assert read_used_band_names() == ["coastal", "blue", "green", "red", "nir"]
    signatures = maxlik.load_signatures(SIGNATURE_PATH)
    assert set(signatures.used_band_units) == {"surface reflectance"}
    _, expected_means, _ = reference_classifier.read_signature_arrays(scene.signatures)
    np.testing.assert_allclose(signatures.model.means, expected_means / 1e4, atol=2e-3)


def test_parameters_override_product_cloud_mask_and_bands(scene, product_directory):
    paths = sorted(product_directory.iterdir())
    assert (train_and_classify(scene, Image(paths, mask_clouds=False)) > 0).all()

    user_mask = np.zeros((120, 120), "u1")
    user_mask[100:] = 1
    image = Image(paths, clouds=Clouds(write_raster("mask.tif", user_mask)))
    assert np.array_equal(train_and_classify(scene, image) < 0, user_mask)

    image = Image(paths, clouds=Clouds(None, None, "bits 0,3"))
    assert (train_and_classify(scene, image)[CLOUD_WINDOW] < 0).all()

    train_and_classify(scene, paths, bands="1-8")
    assert read_used_band_names()[-1].endswith("ST_B10")
    assert len(read_used_band_names()) == 6


def test_file_with_scene_id_but_unknown_asset_name_is_an_ordinary_band(scene, product_directory):
    texture_path = build_asset_path(product_directory, "texture")
    write_raster(texture_path, np.random.default_rng(1).random((120, 120)))
    train_and_classify(scene, [*sorted(product_directory.glob("*SR_B*")), texture_path])
    assert read_used_band_names()[-1].endswith("texture")


@pytest.mark.parametrize("version", [1, 2])
def test_digital_number_signatures_read_product_uncalibrated(scene, product_directory, version):
    """Format version 1 also reproduces its map without cloud masking."""
    paths = sorted(product_directory.glob("*SR_B*"))
    digital_numbers = np.array([read_raster(path) for path in paths])
    renamed_paths = [
        shutil.copy(path, f"copy_B{number}.tif") for number, path in enumerate(paths, 1)
    ]
    expected = train_and_classify(scene, renamed_paths)
    signature_arrays = reference_classifier.read_signature_arrays(SIGNATURE_PATH)
    assert np.array_equal(
        expected, reference_classifier.predict_codes(digital_numbers, *signature_arrays)
    )

    text = SIGNATURE_PATH.read_text()
    SIGNATURE_PATH.write_text(text.replace('"version": 2', f'"version": {version}'))
    feedback = RecordingFeedback()
    maxlik.classify(paths[::-1], SIGNATURE_PATH, "map.tif", feedback=feedback)
    if version == 2:
        expected[CLOUD_WINDOW] = -1
    assert np.array_equal(read_class_codes("map.tif"), expected)
    assert ("version 1" in feedback.text) == (version == 1)


def test_signatures_apply_to_another_sensor_in_the_common_bands(scene, product_directory):
    train_and_classify(scene, product_directory)
    tm_reflectance = scene.pixels[1:] / 1e4
    tm_directory = write_landsat_product(Path("tm"), tm_reflectance, mission="LT05")
    feedback = RecordingFeedback()
    maxlik.classify(tm_directory, SIGNATURE_PATH, "map.tif", feedback=feedback)
    codes, means, covariances = reference_classifier.read_signature_arrays(SIGNATURE_PATH)
    expected = reference_classifier.predict_codes(
        tm_reflectance, codes, means[:, 1:], covariances[:, 1:, 1:]
    )
    assert (read_class_codes("map.tif") == expected).mean() > 0.999
    assert "coastal" in feedback.warnings[0]
    maxlik.detect_change(product_directory, tm_directory, changed="change.tif")
    assert (read_class_codes("change.tif") == 1).mean() < 0.01


def test_landsat_7_signatures_detect_change_to_landsat_8(real_data_directory):
    directories = [
        next(real_data_directory.glob(f"products/{mission}_L1TP_195*"))
        for mission in ("LE07", "LC08")
    ]
    prepared_pair = ("before.tif", "after.tif")
    for directory, output_path in zip(directories, prepared_pair):
        maxlik.prepare_image(directory, output_path)
    labels = real_datasets.compute_kmeans_labels("before.tif", 3, 600)
    rois = write_label_points("rois.gpkg", labels, "before.tif")
    band_file_pair = [sorted(directory.glob("*.TIF")) for directory in directories]
    change_fractions = []
    for before, after in (prepared_pair, band_file_pair):
        maxlik.train(before, rois, "code", SIGNATURE_PATH)
        maxlik.detect_change(before, after, changed="change.tif", signatures=SIGNATURE_PATH)
        assert read_class_codes("change.tif").shape == (41, 41)
        assert read_used_band_names() == ["blue", "green", "red", "nir", "swir1", "swir2"]
        change_fractions.append((read_class_codes("change.tif") == 1).mean())
    assert change_fractions[0] == change_fractions[1]
    assert 0 < change_fractions[0] < 0.25


def test_toa_signatures_are_rejected_for_surface_reflectance(scene, product_directory):
    train_and_classify(scene, product_directory)
    SIGNATURE_PATH.write_text(SIGNATURE_PATH.read_text().replace("surface", "top-of-atmosphere"))
    with pytest.raises(RadiometryError, match="top-of-atmosphere .* surface"):
        maxlik.classify(product_directory, SIGNATURE_PATH, "map.tif")
    maxlik.classify(product_directory, SIGNATURE_PATH, "map.tif", ignore_scale=True)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("as_band_files", [False, True])
def test_tiles_form_one_mosaic_in_any_order_and_overlap(scene, seed, as_band_files):
    rng = np.random.default_rng(seed)
    split_column, split_row = rng.integers(30, 90, 2)
    overlap = [0, 5, 14, 25][seed % 4]
    paths = []
    for top, bottom in ((0, split_row + overlap), (split_row, 120)):
        for left, right in ((0, split_column + overlap), (split_column, 120)):
            tile = scene.pixels[:, top:bottom, left:right]
            band_names = ["ash", "elm", "fir", "oak", "yew"]
            for name, values in zip(band_names, tile) if as_band_files else [("all", tile)]:
                path = f"{name}_x{left}y{top}.tif"
                paths.append(write_raster(path, values, transform=build_geotransform(left, top)))
    shuffled_paths = [paths[index] for index in rng.permutation(len(paths))]
    assert np.array_equal(train_and_classify(scene, shuffled_paths), scene.labels)
    assert gdal.Open("map.tif").GetGeoTransform() == GEOTRANSFORM


@pytest.mark.parametrize("collar_value", [0, 255])
def test_nodata_collar_of_a_tile_does_not_cover_its_neighbour(scene, collar_value):
    pixels = (scene.pixels[:3] // 20).astype("u1")
    west_pixels = pixels[..., :75].copy()
    west_pixels[..., 60:] = collar_value
    tile_paths = [
        write_raster("west.tif", west_pixels),
        write_raster("east.tif", pixels[..., 55:], transform=build_geotransform(55)),
    ]
    expected = train_and_classify(scene, write_raster("full.tif", pixels))
    assert np.array_equal(train_and_classify(scene, tile_paths), expected)


def test_two_dates_are_stacked_and_adjacent_products_are_mosaicked(scene):
    noise = np.random.default_rng(0).integers(0, 99, scene.pixels.shape, "u2")
    later_pixels = (scene.pixels + noise)[:, 9:, 20:]
    later_path = write_raster("later.tif", later_pixels, transform=build_geotransform(20, 9))
    assert len(Image([scene.image, later_path]).bands) == 10

    reflectance = scene.pixels / 1e4
    directories = [
        write_landsat_product(Path(f"day{day}"), reflectance, path_row_date=f"190028_2020060{day}")
        for day in (1, 2)
    ]
    assert Image(directories).band_names[3::5] == ["red 1", "red 2"]
    adjacent_directory = write_landsat_product(
        Path("day3"), reflectance, path_row_date="189028_20200603", transform=build_geotransform(40)
    )
    assert Image([directories[0], adjacent_directory]).grid.width == 160


def test_partly_overlapping_band_is_stacked(scene):
    band_paths = [write_raster(f"{name}.tif", band) for name, band in zip("ab", scene.pixels)]
    dem_path = write_raster("dem.tif", scene.pixels[2], transform=build_geotransform(80))
    assert len(Image([*band_paths, dem_path]).bands) == 3


def test_distant_rasters_are_rejected_as_a_mosaic(scene):
    geotransform = build_geotransform(20_000, 20_000)
    with pytest.raises(GeoreferencingError, match="distant.tif"):
        Image([scene.image, write_raster("distant.tif", scene.pixels, transform=geotransform)])


def test_potsdam_tiles_form_one_image_without_its_empty_bands(real_data_directory):
    directory = real_data_directory / "enmap_potsdam"
    tile_paths = sorted(directory.glob("images/*.tif"))
    reference_codes = read_raster(directory / "labels.tif")
    training_codes = real_datasets.sample_training_labels(reference_codes)
    rois = write_label_points("rois.gpkg", training_codes, directory / "labels.tif")
    signatures = maxlik.train(tile_paths, rois, "code")
    assert len(signatures.band_names) == 224
    assert not set(signatures.used_band_indices) & set(range(129, 135))
    maxlik.classify(tile_paths, signatures, "map.tif")
    codes = read_class_codes("map.tif")
    assert (codes > 0).sum() == 18 * 32**2
    assert (codes == reference_codes)[(reference_codes > 0) & (codes > 0)].mean() > 0.6


@pytest.mark.parametrize("marker", ["NaN", "nodata", "fill", "ENVI header"])
def test_empty_and_bad_bands_are_excluded(scene, marker):
    if marker == "ENVI header":
        unusable_band = np.random.default_rng(0).random((120, 120))
    else:
        unusable_band = np.full((120, 120), {"NaN": np.nan, "nodata": -1, "fill": -9999}[marker])
    pixels = np.insert(scene.pixels.astype("f4"), 2, unusable_band, axis=0)
    path = write_raster("image.tif", pixels, nodata=-1)
    if marker == "ENVI header":
        path = "image.dat"
        gdal.Translate(path, "image.tif", format="ENVI").FlushCache()
        with Path("image.hdr").open("a") as header:
            header.write("bbl = {\n 1.0, 1.0, 0.0,\n 1, 1, 1}\n")
    feedback = RecordingFeedback()
    assert np.array_equal(train_and_classify(scene, path, feedback), scene.labels)
    assert "band 3" in feedback.text
    maxlik.detect_change(path, path, changed="change.tif")
    assert (read_class_codes("change.tif") == 0).all()


def test_band_with_few_valid_pixels_is_not_empty(scene):
    pixels = scene.pixels.astype("f4")
    pixels[2] = np.nan
    pixels[2, 36:40, 36:40] = scene.pixels[2, 36:40, 36:40]
    maxlik.classify(write_raster("image.tif", pixels), scene.signatures, "map.tif", tile_size=16)
    assert (read_class_codes("map.tif") > 0).sum() == 16


def test_image_grid_is_the_finest_that_two_bands_share(scene):
    values = np.random.default_rng(0).normal(500, 9, (720, 720))
    dem_path, slope_path = (
        write_raster(path, values, transform=build_geotransform(0, pixel_size=5))
        for path in ("dem.tif", "slope.tif")
    )
    assert Image([dem_path, scene.image]).grid.width == 120
    assert Image([dem_path, slope_path, scene.image]).grid.width == 720
    wide_path = write_raster("wide.tif", values, transform=build_geotransform(-9, -9))
    assert Image([wide_path, scene.image]).grid.geotransform == GEOTRANSFORM


def test_coarser_duplicates_of_product_bands_are_excluded(real_data_directory):
    require_driver("JP2OpenJPEG")
    pattern = "products/S2B*N0214*/GRANULE/*/IMG_DATA/R[12]0m/*.jp2"
    image = Image(sorted(real_data_directory.glob(pattern)))
    assert [band.name for band in image.selected_bands][:4] == ["blue", "green", "red", "nir"]
    assert len(image.selected_indices) == 10


def test_renamed_quality_bands_mask_clouds_and_are_excluded(scene, product_directory):
    paths = sorted(product_directory.iterdir())
    renamed_paths = [shutil.copy(path, f"clip_{path.name}") for path in paths]
    assert (train_and_classify(scene, renamed_paths)[CLOUD_WINDOW] < 0).all()
    assert not any("QA" in name for name in read_used_band_names())


def test_train_warns_if_bands_includes_a_quality_band(scene, product_directory):
    feedback = RecordingFeedback()
    paths = sorted(product_directory.iterdir())
    maxlik.train(paths, scene.rois, "code", bands="1-4", feedback=feedback)
    assert "QA_PIXEL)" in feedback.warnings[0]


def test_adjacent_products_are_rejected_if_one_has_an_unknown_scale(scene):
    for name, column, offset in (("S2A_west_L2A", 0, 300), ("S2A_east_L2A", 110, 1300)):
        Path(name).mkdir()
        for asset_name, band in zip(("B02", "B04"), scene.pixels):
            geotransform = build_geotransform(column)
            write_raster(f"{name}/{asset_name}.tif", band // 10 + offset, transform=geotransform)
    with pytest.raises(GeoreferencingError, match="S2A_west_L2A.*offset of 1,000"):
        Image(sorted(Path().glob("S2A*/*.tif")))


def test_detect_change_does_not_shift_coregistered_products(real_data_directory):
    before, after = (
        next(real_data_directory.glob(f"products/{mission}_L2SP_090084*"))
        for mission in ("LT05", "LE07")
    )
    expected_table = maxlik.detect_change(before, after, align=False).table
    assert maxlik.detect_change(before, after).table == expected_table
