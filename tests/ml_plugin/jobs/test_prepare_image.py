"""`prepare_image` on synthetic products: mosaics, clipping, indices and additional rasters."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal

from support.gdal_io import (
    GEOTRANSFORM,
    format_box_wkt,
    read_raster,
    require_driver,
    write_raster,
    write_vector,
)
from support.recording_feedback import RecordingFeedback
from support.synthetic_products import (
    read_reflectance,
    write_landsat_product,
    write_sentinel2_product,
)

import maxlik
from maxlik.ml_plugin.common.options import SPECTRAL_INDEX_BANDS
from maxlik.ml_plugin.io.raster import dataset as dataset_module

OUTPUT_PATH = "prepared.tif"
BAND_NAMES = ["coastal", "blue", "green", "red", "nir", "swir1", "swir2"]
LANDSAT_SCALE = 2.75e-5  # reflectance per digital number
LANDSAT_OFFSET = -0.2
REFLECTANCE = np.random.default_rng(0).uniform(0.02, 0.5, (7, 50, 90))
SCL_VEGETATION = 4
SCL_CLOUD = 9


def shift_geotransform(n_columns):
    """Return the default geotransform, shifted east by `n_columns` pixels."""
    return (GEOTRANSFORM[0] + 30 * n_columns, *GEOTRANSFORM[1:])


def prepare_and_read(products, **settings):
    """Return the reflectance (n_bands, n_rows, n_columns) that `prepare_image` writes."""
    maxlik.prepare_image(products, OUTPUT_PATH, **settings)
    return np.array(list(read_reflectance(OUTPUT_PATH).values()))


def write_constant_sentinel2(directory, digital_number, clear_rows, *arguments, **options):
    """Write a product whose bands are all `digital_number`, with cloud outside `clear_rows`."""

    def generate_band(name, pixel_size):
        shape = (600 // pixel_size,) * 2
        if name != "SCL":
            return np.full(shape, digital_number, "u2")
        scene_classes = np.full(shape, SCL_CLOUD, "u2")
        scene_classes[clear_rows] = SCL_VEGETATION
        return scene_classes

    return write_sentinel2_product(directory, generate_band, *arguments, **options)


def test_prepare_image_returns_the_output_path():
    product = write_landsat_product(Path("a"), REFLECTANCE)
    result = maxlik.prepare_image(product, Path(OUTPUT_PATH))
    assert result.output == OUTPUT_PATH
    assert list(result.qml_styles) == [OUTPUT_PATH]
    assert maxlik.prepare_image(product, extra=[]).output is None


@pytest.mark.parametrize("tile_size", [None, 16])
def test_mosaic_fills_cloud_and_nodata_from_the_next_product(tile_size):
    west, east = REFLECTANCE[..., :60].copy(), REFLECTANCE[..., 40:] + 0.1
    west[:, 40:, 55:] = np.nan
    cloud_mask = np.zeros((50, 60), bool)
    cloud_mask[10:20, 30:50] = True
    products = (
        write_landsat_product(Path("a"), west, cloud_mask),
        write_landsat_product(
            Path("b"), east, None, "189028_20200610", transform=shift_geotransform(40)
        ),
    )
    expected = np.concatenate([west, east[..., 20:]], axis=2)
    expected[:, 10:20, 30:40] = np.nan
    expected[:, 10:20, 40:50] = east[:, 10:20, :10]
    expected[:, 40:, 55:60] = east[:, 40:, 15:20]

    feedback = RecordingFeedback()
    actual = prepare_and_read(products, feedback=feedback, tile_size=tile_size)
    np.testing.assert_allclose(actual, expected, atol=LANDSAT_SCALE)
    assert "2020-06-01" in feedback.text
    assert f"cloud or shadow: {100 / 4500:.1%}" in feedback.text
    assert maxlik.Image(OUTPUT_PATH).dates == ["2020-06-01", "2020-06-10"]


def test_mosaic_across_utm_zones_equals_gdal_warp():
    origins = {"EPSG:32633": (735_000, 5_000_000), "EPSG:32634": (265_000, 4_999_700)}
    products = [
        write_landsat_product(
            Path(crs[-2:]),
            REFLECTANCE,
            path_row_date=f"1{crs[-2:]}028_20200601",
            crs=crs,
            transform=(x, 30, 0, y, 0, -30),
        )
        for crs, (x, y) in origins.items()
    ]
    red = prepare_and_read(products)[BAND_NAMES.index("red")]

    left, _, _, top, _, _ = gdal.Open(OUTPUT_PATH).GetGeoTransform()
    bounds = left, top - 30 * red.shape[0], left + 30 * red.shape[1], top
    # In GDAL the last input has priority.
    red_paths = [str(next(product.glob("*B4.TIF"))) for product in reversed(products)]
    options = {"dstSRS": "EPSG:32633", "xRes": 30, "yRes": 30, "errorThreshold": 0}
    warped = gdal.Warp("", red_paths, format="MEM", outputBounds=bounds, **options).ReadAsArray()
    expected = np.where(warped, warped * LANDSAT_SCALE + LANDSAT_OFFSET, np.nan)
    assert np.isclose(red, expected, equal_nan=True).mean() > 0.999
    assert 1.2 * REFLECTANCE[0].size < np.isfinite(red).sum() < 2 * REFLECTANCE[0].size


def test_mosaic_of_two_sensors_keeps_their_common_bands():
    landsat_7 = write_landsat_product(
        Path("a"), REFLECTANCE[1:], mission="LE07", transform=shift_geotransform(90)
    )
    landsat_8 = write_landsat_product(Path("b"), REFLECTANCE)
    feedback = RecordingFeedback()
    actual = prepare_and_read([landsat_8, landsat_7], feedback=feedback)
    np.testing.assert_allclose(actual, np.tile(REFLECTANCE[1:], 2), atol=LANDSAT_SCALE)
    assert "coastal" in feedback.warnings[0]


def test_mosaic_harmonizes_sentinel2_baselines_and_rejects_mixed_levels(tmp_path):
    require_driver("JP2OpenJPEG")
    old_baseline = write_constant_sentinel2(tmp_path / "old", 2000, np.s_[:15], "0214")
    new_baseline = write_constant_sentinel2(tmp_path / "new", 3000, np.s_[:], "0509")
    np.testing.assert_allclose(prepare_and_read([old_baseline, new_baseline]), 0.2, rtol=1e-6)
    level_1c = write_constant_sentinel2(tmp_path / "toa", 3000, np.s_[:], level="1C")
    with pytest.raises(maxlik.RadiometryError, match="processing level"):
        prepare_and_read([old_baseline, level_1c])


def test_prepare_image_clips_to_mask_and_resamples():
    product = write_landsat_product(Path("a"), REFLECTANCE)
    mask = write_vector("mask.gpkg", [format_box_wkt(12, 6, 30, 9), format_box_wkt(12, 15, 6, 3)])
    expected = REFLECTANCE[:, 6:18, 12:42].copy()
    expected[:, 9:, 6:] = np.nan
    np.testing.assert_allclose(prepare_and_read(product, mask=mask), expected, atol=LANDSAT_SCALE)
    assert gdal.Open(OUTPUT_PATH).GetGeoTransform()[::3] == (500_360, 4_999_820)
    resampled = prepare_and_read(product, mask=mask, resolution=90)
    np.testing.assert_allclose(resampled, expected[:, 1::3, 1::3], atol=LANDSAT_SCALE)


@pytest.mark.parametrize("resolution", [0.0003, 1e5])
def test_prepare_image_rejects_resolution_in_wrong_units(resolution):
    product = write_landsat_product(Path("a"), REFLECTANCE)
    with pytest.raises(maxlik.LimitError, match=r"RESOLUTION.*units of the image's CRS.* 30\."):
        prepare_and_read(product, resolution=resolution)


@pytest.mark.parametrize("has_elevation", [False, True])
def test_prepare_image_appends_indices_and_elevation(has_elevation):
    reflectance = REFLECTANCE.copy()
    # Negative red and near-infrared reflectance counts as 0 in an index.
    reflectance[3:5, 0, 0] = -0.01, 0.02
    reflectance[3:5, 0, 1] = -0.01, -0.02
    # The first ten columns are 0, which is a valid elevation and not fill.
    elevation = np.arange(25 * 45, dtype="f4").reshape(25, 45) * (np.arange(45) > 9)
    transform_60m = (GEOTRANSFORM[0], 60, 0, GEOTRANSFORM[3], 0, -60)
    extra = write_raster("dem.tif", elevation, transform=transform_60m) if has_elevation else None
    product = write_landsat_product(Path("a"), reflectance)
    maxlik.prepare_image(
        product, OUTPUT_PATH, indices=range(len(SPECTRAL_INDEX_BANDS)), extra=extra
    )

    output_bands = read_reflectance(OUTPUT_PATH)
    input_bands = dict(zip(BAND_NAMES, reflectance))
    band_names_by_index = {
        "NDVI": ("nir", "red"),
        "NDWI": ("green", "nir"),
        "NDBI": ("swir1", "nir"),
        "NBR": ("nir", "swir2"),
        "NDMI": ("nir", "swir1"),
    }
    for index_name, band_names in band_names_by_index.items():
        band_a, band_b = (input_bands[name][1:] for name in band_names)
        expected = (band_a - band_b) / (band_a + band_b)
        np.testing.assert_allclose(output_bands[index_name][1:], expected, atol=1e-3)
    assert output_bands["NDVI"][0, :2] == pytest.approx([1, 0], abs=1e-6)
    assert list(output_bands)[:7] == BAND_NAMES
    if has_elevation:
        assert np.array_equal(output_bands["dem"], elevation.repeat(2, 0).repeat(2, 1))


def test_extra_rasters_without_products_are_mosaicked_and_stacked():
    pixels = (REFLECTANCE[:3] * 400).astype("u1")
    elevation = REFLECTANCE[6].astype("f4")
    west_path = write_raster("w.tif", pixels[..., :50], band_names=["red", "green", "nir"])
    east_path = write_raster(
        "e.tif",
        pixels[::-1, :, 40:],
        band_names=["nir", "green", "red"],
        transform=shift_geotransform(40),
    )
    extra = [west_path, write_raster("dem.tif", elevation), east_path]
    actual = prepare_and_read((), extra=extra, indices="ndvi")
    assert np.array_equal(actual[:4], [*pixels, elevation])
    with pytest.raises(maxlik.BandError, match="NBR.*swir2"):
        prepare_and_read((), extra=west_path, indices=["NBR"])


def test_prepare_image_rejects_invalid_inputs_and_writes_nothing():
    cloudy_product = write_landsat_product(Path("a"), REFLECTANCE, np.ones((50, 90), bool))
    disjoint_path = write_raster("disjoint.tif", REFLECTANCE[0], transform=shift_geotransform(500))
    for products, settings, error_type, pattern in [
        (cloudy_product, {}, maxlik.NoValidPixelsError, "MASK_CLOUDS"),
        ((), {}, maxlik.ParameterError, "PRODUCTS and EXTRA"),
        ("missing.tar", {}, maxlik.ProductError, "missing.tar.*does not exist"),
        (disjoint_path, {}, maxlik.ProductError, "EXTRA"),
        (cloudy_product, {"extra": disjoint_path}, maxlik.GeoreferencingError, "disjoint"),
        (cloudy_product, {"indices": "EVI"}, maxlik.ParameterError, "INDICES.*EVI"),
    ]:
        with pytest.raises(error_type, match=pattern):
            prepare_and_read(products, **settings)
    assert not Path(OUTPUT_PATH).exists()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("products", 5),
        ("products", [None]),
        ("products", np.zeros((2, 2))),
        ("output", 5),
        ("mask", 5),
        ("resolution", np.array([10, 20])),
        ("mask_clouds", "no"),
        ("indices", 5),
    ],
)
def test_prepare_image_rejects_argument_of_wrong_type(name, value):
    arguments = {"products": write_landsat_product(Path("a"), REFLECTANCE), name: value}
    with pytest.raises(maxlik.ParameterError, match=f"(?i){name}"):
        maxlik.prepare_image(**arguments)


def test_prepare_image_rejects_an_array_as_extra():
    with pytest.raises(maxlik.ParameterError):
        maxlik.prepare_image(extra=REFLECTANCE)


def test_prepare_image_does_not_overwrite_a_file_of_the_product():
    product = write_landsat_product(Path("a"), REFLECTANCE)
    with pytest.raises(maxlik.OutputError, match="QA_PIXEL"):
        maxlik.prepare_image(product, next(product.glob("*QA_PIXEL.TIF")))


def test_prepare_image_warns_if_the_quality_band_is_missing():
    product = write_landsat_product(Path("a"), REFLECTANCE, np.ones((50, 90), bool))
    next(product.glob("*QA_PIXEL.TIF")).unlink()
    feedback = RecordingFeedback()
    prepare_and_read(product, feedback=feedback)
    assert "cloud mask" in feedback.warnings[0]


def test_prepare_image_decodes_each_jpeg_2000_block_once(tmp_path, monkeypatch):
    require_driver("JP2OpenJPEG")
    rng = np.random.default_rng(0)
    decoded_pixel_counts = Counter()
    original_decode_window = dataset_module._decode_window

    def generate_band(name, pixel_size):
        value_range = (4, 7) if name == "SCL" else (1000, 1004)
        return rng.integers(*value_range, (7680 // pixel_size,) * 2, "u2")

    def record_decoding(dataset, window, *arguments):
        decoded_pixel_counts[dataset.GetDescription()] += window.width * window.height
        return original_decode_window(dataset, window, *arguments)

    product = write_sentinel2_product(
        tmp_path, generate_band, block_sizes={10: 256, 20: 160, 60: 48}
    )
    monkeypatch.setattr(dataset_module, "_decode_window", record_decoding)
    monkeypatch.setattr(dataset_module, "_TARGET_READ_PIXELS", 1)
    actual = prepare_and_read(product, tile_size=256)
    for path, n_pixels in decoded_pixel_counts.items():
        # Tiles share some pixels of a 60 m band, whose blocks may be evicted before their last use.
        assert "60m" in path or n_pixels == read_raster(path).size
    assert len(decoded_pixel_counts) == 12
    swir2 = read_raster(next(product.rglob("*B12*"))).repeat(2, 0).repeat(2, 1)
    np.testing.assert_allclose(actual[-1], (swir2 - 1000) / 1e4, atol=1e-9)


def test_process_pool_gives_the_same_image_as_threads():
    products = (
        write_landsat_product(Path("a"), REFLECTANCE),
        write_landsat_product(
            Path("b"), REFLECTANCE, None, "189028_20200610", transform=shift_geotransform(70)
        ),
    )
    expected = prepare_and_read(products, indices="NDVI")
    with ProcessPoolExecutor(1, get_context("spawn"), __import__, ("support",)) as executor:
        actual = prepare_and_read(products, indices="NDVI", executor=executor, tile_size=32)
    assert np.array_equal(actual, expected)
