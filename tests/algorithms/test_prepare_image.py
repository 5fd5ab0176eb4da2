"""The algorithm `maxlik:prepareimage`, and satellite products as inputs of other algorithms."""

import numpy as np
import pytest
from qgis.core import QgsProject, QgsRasterLayer

from support import EXAMPLE_DATA_DIRECTORY
from support.gdal_io import (
    format_box_wkt,
    read_class_codes,
    read_raster,
    write_raster,
    write_vector,
)
from support.processing_errors import expect_processing_error
from support.qgis_app import RecordingProcessingFeedback, run_algorithm, run_and_load_layers
from support.synthetic_products import read_reflectance, write_landsat_product

from maxlik import CloudMaskError
from maxlik.ml_plugin.common.options import SPECTRAL_INDEX_BANDS

PRODUCT_ARCHIVE = str(EXAMPLE_DATA_DIRECTORY / "simulated_download_2023.zip")


def test_prepared_image_loads_as_a_natural_color_reflectance_layer():
    layer = run_and_load_layers("prepareimage", ["OUTPUT"], PRODUCTS=[PRODUCT_ARCHIVE])[
        "Prepared image"
    ]
    renderer, provider = layer.renderer(), layer.dataProvider()
    rgb_bands = renderer.redBand(), renderer.greenBand(), renderer.blueBand()
    assert [layer.bandName(band).split()[-1] for band in rgb_bands] == ["red", "green", "blue"]
    assert 0.1 < renderer.redContrastEnhancement().maximumValue() < 0.4
    value, _ = provider.sample(layer.extent().center(), 3)
    assert value == pytest.approx(
        read_raster(EXAMPLE_DATA_DIRECTORY / "simulated_after.tif")[0, 135, 180] / 500, abs=1e-6
    )


def test_prepare_image_applies_all_parameters_to_a_product_given_as_a_band_layer(tmp_path):
    reflectance = np.random.default_rng(0).uniform(0.1, 0.5, (7, 40, 40))
    product_directory = write_landsat_product(
        tmp_path / "product", reflectance, np.eye(40, dtype=bool)
    )
    band_layer = QgsProject.instance().addMapLayer(
        QgsRasterLayer(str(min(product_directory.glob("*B?.TIF"))), "b")
    )
    parameters = {
        "MASK": write_vector("m.gpkg", [format_box_wkt(0, 0, 20, 10)]),
        "RESOLUTION": 15,
        "INDICES": [list(SPECTRAL_INDEX_BANDS).index(name) for name in ("NDVI", "NBR")],
    }
    extra_rasters = [write_raster("dem.tif", reflectance[0])]
    run_algorithm(
        "prepareimage",
        feedback := RecordingProcessingFeedback(),
        PRODUCTS=[band_layer.id()],
        EXTRA=extra_rasters,
        OUTPUT="p.tif",
        **parameters,
    )
    QgsProject.instance().removeMapLayer(band_layer)
    prepared_bands = read_reflectance("p.tif")
    assert list(prepared_bands)[-3:] == ["NDVI", "NBR", "dem"]
    assert (prepared_bands["red"].shape, np.isnan(prepared_bands["red"]).sum()) == ((20, 40), 40)
    assert "5.0%" in feedback.text
    run_algorithm("prepareimage", PRODUCTS=product_directory, MASK_CLOUDS=False, OUTPUT="p.tif")
    assert np.isfinite(read_reflectance("p.tif")["red"]).all()


def test_train_and_classify_read_a_product_archive_directly():
    roi_parameters = {"ROIS": EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson", "FIELD": "class"}
    run_algorithm("train", INPUT=[PRODUCT_ARCHIVE], OUTPUT="s.json", **roi_parameters)
    nodata_fractions = []
    for cloud_parameters in ({}, {"CLOUD_VALUES": "9"}, {"MASK_CLOUDS": False}):
        run_algorithm(
            "classify",
            INPUT=[PRODUCT_ARCHIVE],
            SIGNATURES="s.json",
            OUTPUT="m.tif",
            **cloud_parameters,
        )
        nodata_fractions.append((read_class_codes("m.tif") < 0).mean())
    assert nodata_fractions[0] > nodata_fractions[1] > nodata_fractions[2] == 0
    with expect_processing_error(CloudMaskError, "SCL", "0,1,3,8-10"):
        run_algorithm(
            "classify",
            INPUT=[PRODUCT_ARCHIVE],
            SIGNATURES="s.json",
            OUTPUT="m.tif",
            CLOUD_VALUES="2,4",
        )
