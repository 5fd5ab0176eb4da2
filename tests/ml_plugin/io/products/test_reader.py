"""Every reader fulfils the `ProductReader` contract, and a new sensor needs only a reader."""

import pickle
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from support.gdal_io import write_raster
from support.product_assertions import assert_reflectance_equal, prepare_reflectance
from support.recording_feedback import RecordingFeedback

from maxlik import Image
from maxlik.ml_plugin.common.errors import ProductError
from maxlik.ml_plugin.core.band_names import COMMON_BAND_NAMES, SURFACE_REFLECTANCE, TOA_REFLECTANCE
from maxlik.ml_plugin.io.products.calibration import ScaleOffset, find_metadata_number
from maxlik.ml_plugin.io.products.discovery import find_products
from maxlik.ml_plugin.io.products.reader import ProductReader
from maxlik.ml_plugin.io.products.sensors import READERS, find_quality_band_spec
from maxlik.ml_plugin.io.raster.mask_values import MaskValues
from maxlik.ml_plugin.io.raster.quality_bands import QualityBandSpec

SHAPE = (8, 8)
ACQUISITION_DATE = "2023-06-01"
DIGITAL_NUMBER = 12_000


class ExampleProduct(NamedTuple):
    """The file names of one product type, and the mask values of a clear and a cloudy pixel."""

    asset_template: str
    cloud_mask_name: str
    clear_value: int
    cloud_value: int
    directory: str = "product"
    metadata_files: tuple = ()  # (file name, text) pairs


def iter_landsat_examples(mission):
    mtl_text = "SUN_ELEVATION = 45\n" + "".join(
        f"REFLECTANCE_MULT_BAND_{number} = 2e-5\nREFLECTANCE_ADD_BAND_{number} = -0.1\n"
        for number in range(1, 8)
    )
    for level, collection, mask_asset, clear_value, cloud_value in (
        ("L1TP", "02", "QA_PIXEL", 21824, 22280),
        ("L1TP", "01", "BQA", 2720, 2800),
        ("L2SP", "02", "QA_PIXEL", 21824, 22280),
    ):
        scene_id = f"{mission}_{level}_190028_20230601_20230609_{collection}_T1"
        yield ExampleProduct(
            f"{scene_id}_{{}}.TIF",
            f"{scene_id}_{mask_asset}.TIF",
            clear_value,
            cloud_value,
            metadata_files=((f"{scene_id}_MTL.txt", mtl_text),),
        )


SENTINEL2_SCENE = "T33TWM_20230601T100031"
STAC_ITEM = (("item.json", '{"s2:processing_baseline": "05.09"}'),)
HLS_SCENES = [f"HLS.{product_type}.T33TWM.2023152T100031.v2.0" for product_type in ("L30", "S30")]
PLANET_SCENE = "20230601_100031_12_24a5_3B"
PLANET_METADATA = (
    (f"{PLANET_SCENE}_AnalyticMS_metadata.xml", "<ps:reflectanceCoefficient>2e-5" * 8),
)
# One for each of READERS, in the same order.
EXAMPLE_PRODUCTS = [
    *(
        example
        for mission in ("LM05", "LT05", "LE07", "LC09")
        for example in iter_landsat_examples(mission)
    ),
    ExampleProduct(f"{SENTINEL2_SCENE}_{{}}_20m.tif", f"{SENTINEL2_SCENE}_SCL_20m.tif", 4, 9),
    ExampleProduct(f"{SENTINEL2_SCENE}_{{}}.tif", "MSK_CLASSI_B00.tif", 0, 1),
    ExampleProduct("{}.tif", "SCL.tif", 4, 9, "S2A_33TWM_20230601_0_L2A", STAC_ITEM),
    ExampleProduct("{}.tif", "MSK_CLASSI_B00.tif", 0, 1, "S2A_33TWM_20230601_0_L1C", STAC_ITEM),
    *(ExampleProduct(f"{scene}.{{}}.tif", f"{scene}.Fmask.tif", 64, 66) for scene in HLS_SCENES),
    ExampleProduct(f"{PLANET_SCENE}_{{}}.tif", f"{PLANET_SCENE}_udm2.tif", 1, 0),
    ExampleProduct(
        f"{PLANET_SCENE}_{{}}.tif", f"{PLANET_SCENE}_udm2.tif", 1, 0, metadata_files=PLANET_METADATA
    ),
]


def write_example_product(reader, example):
    """Write a product with fill in row 0 and cloud in row 1, and return its band names."""
    directory = Path(example.directory)
    directory.mkdir()
    band_names = []
    for asset_name, common_names in reader.common_names_by_asset.items():
        if set(common_names) & set(band_names):  # an alternative asset with the same bands
            continue
        band_names += common_names
        bands = np.full((len(common_names), *SHAPE), DIGITAL_NUMBER, "i2")
        bands[:, 0] = reader.fill_value
        write_raster(directory / example.asset_template.format(asset_name), bands)
    if spec := reader.quality_band_spec:
        mask_bands = np.full((spec.min_band_count, *SHAPE), example.clear_value, "u2")
        mask_bands[:, 1] = example.cloud_value
        write_raster(directory / example.cloud_mask_name, mask_bands)
    for file_name, text in example.metadata_files:
        (directory / file_name).write_text(text)
    return band_names


@pytest.mark.parametrize(
    "reader_index", range(len(READERS)), ids=[reader.display_name for reader in READERS]
)
def test_reader_fulfils_the_contract(reader_index):
    assert len(EXAMPLE_PRODUCTS) == len(READERS), "Add an example product for each reader."
    reader, example = READERS[reader_index], EXAMPLE_PRODUCTS[reader_index]
    assert reader.family_name
    assert reader.units in (SURFACE_REFLECTANCE, TOA_REFLECTANCE)
    for common_names in reader.common_names_by_asset.values():
        assert set(common_names) <= set(COMMON_BAND_NAMES)
    assert pickle.loads(pickle.dumps(reader)) == reader  # worker processes receive a copy
    assert reader.parse_asset_name(example.asset_template.format("texture")) is None

    band_names = write_example_product(reader, example)
    (product,) = find_products([example.directory])
    assert product.reader is reader
    assert find_products(product.band_paths) == [product]
    assert product.acquisition_date == ACQUISITION_DATE
    if product.product_files.scene_id:
        assert re.match(reader.scene_prefix_pattern, Path(product.band_paths[0]).name)

    reflectance = prepare_reflectance(example.directory)
    assert list(reflectance) == band_names
    masked_row_count = 2 if reader.quality_band_spec else 1
    for values in reflectance.values():
        assert np.isnan(values[:masked_row_count]).all()
        assert 0.1 < values[masked_row_count:].min() <= values[masked_row_count:].max() < 1.3
    if spec := reader.quality_band_spec:
        assert find_quality_band_spec(example.cloud_mask_name, spec.min_band_count) == spec
        assert not MaskValues.parse(spec.default_values).is_empty


class ToyReader(ProductReader):
    """A sensor with its own file names, subdirectory, date format, fill value and metadata."""

    family_name = "ToySat"
    scene_prefix_pattern = "TOY-"
    date_pattern = r"TOY-(\d\d\.\d\d\.\d{4})"
    date_format = "%d.%m.%Y"
    fill_value = 999

    def read_calibration(self, files):
        gain = find_metadata_number(files.read_text(r"^gain\.txt$"), "GAIN")
        return lambda asset_name, band_number: ScaleOffset(gain * band_number, 0.01)

    def is_product_subdirectory(self, directory_name):
        return directory_name == "toy_bands"


TOY_READER = ToyReader(
    display_name="ToySat L2",
    file_name_pattern=r"(?P<scene>TOY-[\d.]{10})-(?P<asset>\w+)\.tif",
    common_names_by_asset={"VIS": ("green", "red"), "IR": ("nir",)},
    units=SURFACE_REFLECTANCE,
)
TOY_CLOUD_SPEC = QualityBandSpec("ToySat's HAZE", name_pattern="-HAZE", default_values="7")


@pytest.fixture
def register_reader():
    """Return a function that adds a reader to `READERS` for the duration of the test."""
    original_readers = list(READERS)
    yield READERS.append
    READERS[:] = original_readers


@pytest.mark.parametrize("cloud_spec", [None, TOY_CLOUD_SPEC], ids=["no cloud mask", "cloud mask"])
def test_new_sensor_needs_only_a_reader(register_reader, cloud_spec):
    band_directory = Path("toy", "toy_bands")
    band_directory.mkdir(parents=True)
    Path("toy", "gain.txt").write_text("GAIN = 0.001")
    digital_numbers = np.full(SHAPE, 100, "u2")
    digital_numbers[0] = ToyReader.fill_value
    haze = np.zeros(SHAPE, "u1")
    haze[1] = 7
    for asset, values in {
        "VIS": [digital_numbers] * 2,
        "IR": digital_numbers,
        "HAZE": haze,
    }.items():
        write_raster(band_directory / f"TOY-01.06.2023-{asset}.tif", values)
    with pytest.raises(ProductError, match="toy"):
        find_products(["toy"])

    register_reader(replace(TOY_READER, quality_band_spec=cloud_spec))
    feedback = RecordingFeedback()
    clear_mask = digital_numbers != ToyReader.fill_value
    if cloud_spec:
        clear_mask &= haze == 0
    assert_reflectance_equal(
        prepare_reflectance("toy", feedback=feedback),
        {"green": 0.11, "red": 0.21, "nir": 0.11},
        clear_mask,
    )
    assert f"ToySat L2 of {ACQUISITION_DATE}" in feedback.text
    assert len(feedback.warnings) == (0 if cloud_spec else 1)
    assert Image("toy").band_names == ["green", "red", "nir"]
    with pytest.raises(ProductError, match="PlanetScope and ToySat"):
        find_products([Path(__file__).parent / "sensors"])
