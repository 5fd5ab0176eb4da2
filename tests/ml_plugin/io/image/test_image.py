"""`Image` is immutable, validates its arguments, and decodes every supported input format."""

import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal

from support import reference_classifier
from support.gdal_io import (
    GEOTRANSFORM,
    format_box_wkt,
    read_class_codes,
    read_raster,
    require_driver,
    write_raster,
    write_vector,
)
from support.nodata_regions import NODATA_REGION, build_map_with_nodata, build_pixels_with_nodata
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik import Clouds, Image, Raster
from maxlik.ml_plugin.common.errors import (
    BandError,
    CloudMaskError,
    ParameterError,
    RadiometryError,
    ReadError,
)
from maxlik.ml_plugin.io.raster.band_sources import BandRole


def classify_rasters(
    scene, *rasters, signatures=None, feedback=None, ignore_scale=False, **settings
):
    """Return the class codes of `Image(rasters, **settings)`, with -1 for nodata."""
    image, signatures = Image(rasters, **settings), signatures or scene.signatures
    maxlik.classify(image, signatures, "map.tif", feedback=feedback, ignore_scale=ignore_scale)
    return read_class_codes("map.tif")


def train_and_classify(scene, *rasters, rois=None, bands=None, **settings):
    """Train on `rasters`, save the signatures as s.json, and return the class codes."""
    image = Image(rasters, **settings)
    maxlik.train(image, rois or scene.rois, "code", "s.json", bands=bands, covariance="per_class")
    return classify_rasters(scene, *rasters, signatures="s.json", **settings)


@pytest.mark.parametrize(
    ("dtype", "value", "declared_nodata"),
    [
        ("i2", -9999, -9999),
        ("u2", 65535, 65535),
        ("f4", -9999.9, -9999.9),
        ("f4", -(2.0**63), -9.22337e18),
        ("f8", -(2.0**63), -(2.0**63)),
        ("i8", -(2**63), -(2**63)),
        ("f4", np.nan, np.nan),
        ("f4", np.nan, None),
        ("f8", np.inf, -9999),
        ("f4", -np.inf, None),
        ("f4", np.finfo("f4").min, None),
    ],
)
def test_nodata_in_one_band_excludes_the_pixel(scene, dtype, value, declared_nodata):
    if dtype == "i8" and not hasattr(gdal, "GDT_Int64"):
        pytest.skip("this GDAL has no 64-bit integers")
    image_path = write_raster(
        "i.tif", build_pixels_with_nodata(scene, dtype, value), nodata=declared_nodata
    )
    assert np.array_equal(classify_rasters(scene, image_path), build_map_with_nodata(scene))


def test_nodata_parameter_excludes_pixels(scene):
    image_path = write_raster("i.tif", build_pixels_with_nodata(scene, "i2", -1))
    assert np.array_equal(
        classify_rasters(scene, image_path, nodata=-1), build_map_with_nodata(scene)
    )


def test_band_files_keep_their_data_types_and_nodata_values(scene):
    pixels = build_pixels_with_nodata(scene, "f8", -1)
    paths = [
        write_raster(f"{index}.tif", band.astype(dtype), nodata=nodata)
        for index, (band, dtype, nodata) in enumerate(
            zip(pixels, ["u2", "f4", "i2", "i4", "f8"], [0, 1, -1, 2, None])
        )
    ]
    assert np.array_equal(classify_rasters(scene, *paths), build_map_with_nodata(scene))


@pytest.mark.parametrize("mask_type", ["mask", "alpha"])
def test_gdal_mask_and_alpha_bands_exclude_pixels(scene, mask_type):
    opacity = np.where(build_map_with_nodata(scene) < 0, 0, 255).astype("u2")
    write_raster("i.tif", [*scene.pixels, opacity] if mask_type == "alpha" else scene.pixels)
    dataset = gdal.Open("i.tif", gdal.GA_Update)
    if mask_type == "alpha":
        dataset.GetRasterBand(6).SetColorInterpretation(gdal.GCI_AlphaBand)
    else:
        dataset.CreateMaskBand(gdal.GMF_PER_DATASET)
        dataset.GetRasterBand(1).GetMaskBand().WriteArray(opacity)
    del dataset
    assert np.array_equal(classify_rasters(scene, "i.tif"), build_map_with_nodata(scene))


def test_fourth_band_that_gdal_tags_as_alpha_is_read_as_data(scene):
    write_raster("i.tif", (scene.pixels[:4] // 20).astype("u1"))
    dataset = gdal.Open("i.tif")
    assert dataset.GetRasterBand(4).GetColorInterpretation() == gdal.GCI_AlphaBand
    train_and_classify(scene, "i.tif")
    assert reference_classifier.read_signature_arrays("s.json")[1].shape == (4, 4)


def test_all_zero_pixels_are_nodata_and_zeros_in_some_bands_are_data(scene):
    pixels = scene.pixels.copy()
    pixels[(..., *NODATA_REGION)] = 0
    pixels[:4, 100, 100] = 0
    image_path = write_raster("i.tif", pixels)
    assert np.array_equal(classify_rasters(scene, image_path) < 0, build_map_with_nodata(scene) < 0)
    assert np.array_equal(
        train_and_classify(scene, image_path, bands="1,2") < 0, build_map_with_nodata(scene) < 0
    )
    assert (classify_rasters(scene, image_path, keep_zeros=True) > 0).all()
    assert (classify_rasters(scene, write_raster("declared.tif", pixels, nodata=65535)) > 0).all()
    assert (train_and_classify(scene, write_raster("one.tif", pixels[0])) > 0).all()


@pytest.mark.parametrize("mask_source", ["image band", "binary raster", "coarser raster"])
def test_cloud_mask_excludes_pixels_from_training_and_classification(scene, mask_source):
    cloud_codes, pixels = np.zeros((120, 120), "u2"), scene.pixels.copy()
    cloud_codes[4:30, 40:48], cloud_codes[30:36, 40:48], cloud_codes[90:] = 4, 2, 1
    cloud_mask = cloud_codes > 1
    pixels[:, cloud_mask] = 9000
    coarse_transform = (GEOTRANSFORM[0], 60, 0, GEOTRANSFORM[3], 0, -60)
    clouds = {
        "image band": Clouds(band=6, values="2, 4"),
        "binary raster": Clouds(write_raster("b.tif", cloud_mask.astype("u1"), nodata=0)),
        "coarser raster": Clouds(
            write_raster("c.tif", cloud_codes[::2, ::2], transform=coarse_transform), 1, "2-4"
        ),
    }[mask_source]
    image_path = write_raster(
        "i.tif", [*pixels, cloud_codes] if mask_source == "image band" else pixels
    )
    assert np.array_equal(train_and_classify(scene, image_path, clouds=clouds) < 0, cloud_mask)
    assert reference_classifier.read_signature_arrays("s.json")[1].max() < 5000
    assert np.array_equal(
        classify_rasters(scene, image_path, clouds=clouds)[~cloud_mask], scene.labels[~cloud_mask]
    )


def test_multivalued_cloud_mask_requires_cloud_values(scene):
    mask_path = write_raster("m.tif", scene.truth.astype("u1"))
    with pytest.raises(CloudMaskError, match="1, 2, 3, 4"):
        classify_rasters(scene, scene.image, clouds=Clouds(mask_path))


def test_bands_of_different_resolutions_and_footprints_are_resampled_to_the_finest_grid(scene):
    left, top = GEOTRANSFORM[::3]
    pixels = scene.pixels.copy()
    paths = [write_raster(f"{index}.tif", band) for index, band in enumerate(pixels)]
    for index, factor in ((0, 6), (3, 2)):
        coarse_pixels = pixels[index, ::factor, ::factor].copy()
        write_raster(
            paths[index], coarse_pixels, transform=(left, 30 * factor, 0, top, 0, -30 * factor)
        )
        pixels[index] = coarse_pixels.repeat(factor, 0).repeat(factor, 1)
    write_raster(paths[1], pixels[1, 10:, 3:], transform=(left + 90, 30, 0, top - 300, 0, -30))
    expected = reference_classifier.predict_codes(
        pixels, *reference_classifier.read_signature_arrays(scene.signatures)
    )
    expected[:10], expected[:, :3] = -1, -1
    assert np.array_equal(classify_rasters(scene, *paths), expected)


def test_scale_and_offset_are_applied_after_nodata(scene):
    image_path = write_raster(
        "i.tif",
        build_pixels_with_nodata(scene, "u2", 0) * 4 + 40,
        nodata=40,
        scale=0.25,
        offset=-10,
    )
    assert np.array_equal(classify_rasters(scene, image_path), build_map_with_nodata(scene))


@pytest.mark.parametrize(
    ("gain", "offset", "dtype"),
    [
        (2.0**-33, 0, "f4"),
        (1, 2e9, "i4"),
        (1, 2e9, "f8"),
        ([[[2.0**-12]], [[1]], [[1]], [[1]], [[4]]], 0, "f4"),
    ],
)
def test_classification_is_invariant_to_extreme_gain_and_offset(scene, gain, offset, dtype):
    image_path = write_raster(
        "i.tif", (scene.pixels * np.array(gain, float) + offset).astype(dtype)
    )
    assert np.array_equal(train_and_classify(scene, image_path), scene.labels)


def test_signed_bytes_classify_like_int16(scene):
    pixels = (scene.pixels // 20 - 100.0).astype("i1")
    if hasattr(gdal, "GDT_Int8"):
        write_raster("i.tif", pixels)
    else:
        write_raster("i.tif", pixels.view("u1"), options=["PIXELTYPE=SIGNEDBYTE"])
    int16_path = write_raster("int16.tif", pixels.astype("i2"))
    assert np.array_equal(train_and_classify(scene, "i.tif"), train_and_classify(scene, int16_path))


@pytest.mark.parametrize("crs", [None, "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=500000 +ellps=WGS84"])
def test_image_accepts_a_missing_or_unnamed_equivalent_crs(scene, crs):
    image_path = write_raster("i.tif", scene.pixels, crs=crs)
    assert np.array_equal(train_and_classify(scene, image_path), scene.labels)
    remaining_bands_path = write_raster("bands_2_to_5.tif", scene.pixels[1:], crs=crs)
    assert np.array_equal(
        classify_rasters(scene, write_raster("a.tif", scene.pixels[0]), remaining_bands_path),
        scene.labels,
    )


@pytest.mark.parametrize("transform", [(5e5, 30, 0, 5e6, 0, 30), (5e5, 24, 18, 5e6, 18, -24), None])
def test_image_accepts_south_up_rotated_and_missing_geotransforms(scene, transform):
    image_path = write_raster("i.tif", scene.pixels, transform=transform)
    display_transform = transform or (0, 1, 0, 0, 0, -1)
    corners = [(row, column) for row in range(0, 120, 20) for column in range(0, 120, 20)]
    boxes = [format_box_wkt(column, row, 20, 20, display_transform) for row, column in corners]
    rois = write_vector("r.gpkg", boxes, code=[scene.truth[corner] for corner in corners])
    expected = reference_classifier.predict_codes(
        scene.pixels, *reference_classifier.fit_gaussians(scene.pixels, scene.truth)
    )
    assert np.array_equal(train_and_classify(scene, image_path, rois=rois), expected)
    assert gdal.Open("map.tif").GetGeoTransform() == gdal.Open("i.tif").GetGeoTransform()


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [
        ("i.dat", "ENVI", []),
        ("i.jp2", "JP2OpenJPEG", ["REVERSIBLE=YES", "QUALITY=100"]),
        ("i.vrt", "VRT", []),
        ("é 影像 (1).tif", "GTiff", ["TILED=YES", "BLOCKXSIZE=16", "BLOCKYSIZE=48"]),
    ],
)
def test_image_reads_other_formats_and_non_ascii_paths(scene, name, driver, options):
    require_driver(driver)
    Path("año 数据").mkdir()
    gdal.Translate(f"año 数据/{name}", str(scene.image), format=driver, creationOptions=options)
    maxlik.classify(f"año 数据/{name}", scene.signatures, "año 数据/地图 1.tif")
    assert np.array_equal(read_raster("año 数据/地图 1.tif"), scene.labels)


def test_image_reads_netcdf_subdatasets_and_rejects_their_container(scene):
    require_driver("netCDF")
    gdal.Translate("i.nc", str(scene.image), format="netCDF", outputType=gdal.GDT_Int32)
    bands = [f'NETCDF:"{Path("i.nc").resolve()}":Band{band_number}' for band_number in range(1, 6)]
    assert np.array_equal(classify_rasters(scene, *bands), scene.labels)
    with pytest.raises(ReadError, match=r"i\.nc.*Band1"):
        classify_rasters(scene, "i.nc")


def test_image_reads_a_raster_in_a_zip_archive(scene):
    with zipfile.ZipFile("i.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(scene.image, "in/i.tif")
    assert np.array_equal(
        classify_rasters(scene, f"/vsizip/{Path('i.zip').resolve()}/in/i.tif"), scene.labels
    )


def test_classify_matches_bands_by_name_in_any_order(scene):
    training_paths = [
        write_raster(f"LC08_2020_B{index + 2}.TIF", band) for index, band in enumerate(scene.pixels)
    ]
    train_and_classify(scene, *training_paths)
    band_order, feedback = [3, 0, 4, 2, 1], RecordingFeedback()
    shuffled_paths = [
        write_raster(f"LC09_2024_B{index + 2}.TIF", scene.pixels[index]) for index in band_order
    ]
    stack_path = write_raster(
        "stack.tif",
        scene.pixels[band_order],
        band_names=[f"B{index + 2:02d}" for index in band_order],
    )
    for paths in (shuffled_paths, [stack_path]):
        assert np.array_equal(
            classify_rasters(scene, *paths, signatures="s.json", feedback=feedback), scene.labels
        )
    assert "by name" in feedback.text
    assert np.array_equal(
        classify_rasters(scene, scene.image, signatures="s.json", feedback=feedback), scene.labels
    )
    assert "by position" in feedback.text


def test_classify_rejects_a_wrong_band_count(scene):
    with pytest.raises(BandError, match=r"\b4\b.*\b5\b"):
        classify_rasters(scene, write_raster("i.tif", scene.pixels[:4]))


@pytest.mark.parametrize("gain", [1e-4, 0.1, 10, 100])
def test_classify_rejects_another_radiometric_scale_unless_ignore_scale_is_set(scene, gain):
    image_path = write_raster("i.tif", scene.pixels * gain)
    with pytest.raises(RadiometryError, match="scale"):
        classify_rasters(scene, image_path)
    assert not Path("map.tif").exists()
    assert (classify_rasters(scene, image_path, ignore_scale=True) > 0).all()


def test_classify_matches_band_files_with_dotted_names_and_equal_descriptions(scene):
    paths = [
        write_raster(f"HLS.S30.v2.0.B0{number}.tif", band, band_names=["reflectance"])
        for number, band in enumerate(scene.pixels, 1)
    ]
    train_and_classify(scene, *paths)
    assert np.array_equal(classify_rasters(scene, *paths[::-1], signatures="s.json"), scene.labels)


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_nodata_values_metadata_applies_only_where_all_bands_match(scene, dtype):
    pixels = scene.pixels.astype(dtype)
    pixels[(..., *NODATA_REGION)] = np.arange(1, 6)[:, None, None]
    pixels[:4, 100, 100] = 1, 2, 3, 4
    write_raster("i.tif", pixels)
    gdal.Open("i.tif", gdal.GA_Update).SetMetadataItem("NODATA_VALUES", "1 2 3 4 5")
    assert np.array_equal(classify_rasters(scene, "i.tif") < 0, build_map_with_nodata(scene) < 0)


@pytest.mark.parametrize("collar_value", [0, 255])
@pytest.mark.parametrize("options", [["BLOCKYSIZE=1"], ["TILED=YES"]])
@pytest.mark.parametrize("is_alpha", [False, True])
def test_alpha_band_detection_ignores_a_wide_collar(scene, collar_value, options, is_alpha):
    pixels, data_rows = np.full((4, 1000, 120), collar_value, "u1"), np.s_[800:920]
    pixels[:, data_rows] = scene.pixels[:4] // 20
    if is_alpha:
        pixels[3], pixels[3, data_rows], pixels[3, 800] = 0, 255, 128  # a semi-transparent edge
    image = Image(write_raster("i.tif", pixels, options=options))
    assert len(image.band_names) == (3 if is_alpha else 4)


@pytest.mark.parametrize("attribute", ["bands", "masks", "selected_indices", "grid", "undefined"])
def test_image_rejects_attribute_assignment(scene, attribute):
    with pytest.raises(AttributeError, match=attribute):
        setattr(Image(scene.image), attribute, None)


def test_derived_images_hold_tuples_and_leave_the_original_unchanged(scene):
    image = Image(scene.image)
    original_fields = dict(vars(image))
    derived_images = [
        image.select_bands([2, 0], [1], allow_missing_bands=True),
        image.select_sources(list(image.bands[:2])),
        image.decimate(2),
        image.with_zeros_as_data(),
        image.with_block_caching(),
        image.with_tile_cache(),
        image.with_pixel_shift(1, 2),
    ]
    for derived in (image, *derived_images):
        assert {type(derived.bands), type(derived.masks), type(derived.selected_indices)} == {tuple}
    assert vars(image) == original_fields
    assert not image.spec.keep_zeros
    assert not image.resampling_context.is_caching_blocks
    assert not image.resampling_context.is_using_overviews


def test_image_reads_the_same_pixels_after_pickling(scene):
    image = Image(scene.image).select_bands([3, 1]).with_tile_cache().with_pixel_shift(0.5, -2)
    expected = image.read_tile(image.grid.full_window)
    unpickled_image = pickle.loads(pickle.dumps(image))
    assert unpickled_image.tile_cache.n_bytes == 0
    actual = unpickled_image.read_tile(image.grid.full_window)
    assert np.array_equal(actual.data, expected.data)
    assert np.array_equal(actual.valid_mask, expected.valid_mask)


@pytest.mark.parametrize("is_mosaic", [False, True])
def test_cloud_settings_do_not_modify_band_sources_of_the_caller(scene, is_mosaic):
    cloud_mask = build_map_with_nodata(scene) < 0
    pixels = np.array([*scene.pixels, cloud_mask], "u2")
    paths = [write_raster("left.tif", pixels)]
    if is_mosaic:
        transform = (GEOTRANSFORM[0] + 120 * 30, *GEOTRANSFORM[1:])
        paths.append(write_raster("right.tif", pixels, transform=transform))
    image = Image(paths)

    masked_image = Image(image.bands, clouds=Clouds(band=6))

    window = image.grid.full_window
    assert np.array_equal(
        ~masked_image.read_tile(window).valid_mask, np.tile(cloud_mask, len(paths))
    )
    assert image.bands[5].role is BandRole.SPECTRAL
    assert image.read_tile(window).valid_mask is None


@pytest.mark.parametrize(
    ("constructor", "arguments", "parameter_name"),
    [
        (Image, {"rasters": 42}, "rasters"),
        (Image, {"rasters": None}, "rasters"),
        (Image, {"rasters": np.zeros((3, 4, 4))}, "rasters"),
        (Image, {"rasters": ["i.tif", 42]}, "rasters[1]"),
        (Image, {"rasters": "i.tif", "clouds": "x"}, "clouds"),
        (Image, {"rasters": "i.tif", "nodata": "0"}, "nodata"),
        (Image, {"rasters": "i.tif", "keep_fill": "no"}, "keep_fill"),
        (Raster, {"path": 42}, "path"),
        (Raster, {"path": "i.tif", "crs": 4326}, "crs"),
        (Raster, {"path": "i.tif", "nodata": 0}, "nodata"),
        (Raster, {"path": "i.tif", "nodata": {1: (0, 5)}}, "nodata[1]"),
        (Raster, {"path": "i.tif", "open_options": "A=B"}, "open_options"),
        (Clouds, {"raster": 42}, "raster"),
        (Clouds, {"band": "1"}, "band"),
        (Clouds, {"values": [2, 4]}, "values"),
    ],
)
def test_wrong_argument_type_raises_parameter_error(constructor, arguments, parameter_name):
    with pytest.raises(ParameterError) as error_info:
        constructor(**arguments)
    assert f"`{parameter_name}`" in str(error_info.value)


def test_reprs_are_short_and_omit_secrets(scene):
    image = Image(write_raster("i.tif", scene.pixels))
    assert repr(image) == '<Image "i.tif": 5 bands, 120 × 120 pixels>'
    assert repr(Raster("i.tif", crs="EPSG:32633")) == "Raster('i.tif', crs='EPSG:32633')"
    assert repr(Clouds("m.tif", values="2")) == "Clouds(Raster('m.tif'), band=1, values='2')"
    assert "secret" not in repr(Raster("PG:password=secret", open_options=["TOKEN=secret"]))
