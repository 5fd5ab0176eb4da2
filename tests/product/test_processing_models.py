"""The Processing models in resources/models, on the example data."""

import numpy as np
from osgeo import gdal

from support import EXAMPLE_DATA_DIRECTORY, qgis_app
from support.gdal_io import read_class_codes
from support.product_assertions import write_raster_like

BEFORE_PATH = str(EXAMPLE_DATA_DIRECTORY / "simulated_before.tif")
AFTER_PATH = str(EXAMPLE_DATA_DIRECTORY / "simulated_after.tif")
ROI_PATH = str(EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson")
REFERENCE_PATH = str(EXAMPLE_DATA_DIRECTORY / "simulated_reference.geojson")
CHANGE_INPUTS = {
    "before": [BEFORE_PATH],
    "after": [AFTER_PATH],
    "rois": ROI_PATH,
    "class_field": "class",
}


def run_model_and_load_layers(name, **parameters):
    """Run the Processing model `name` with `parameters`, and return its output layers by name."""
    model = qgis_app.load_processing_model(name)
    outputs = [
        parameter.name()
        for parameter in model.destinationParameterDefinitions()
        if parameter.type() != "fileDestination"
    ]
    return qgis_app.run_and_load_layers(model, outputs, **parameters)


def get_legend_labels(layer):
    return [entry.label for entry in layer.renderer().classes()]


def test_classification_model_loads_a_styled_map_and_its_accuracy_table():
    layers = run_model_and_load_layers(
        "train_classify_assess",
        image=[BEFORE_PATH],
        rois=ROI_PATH,
        class_field="class",
        reference=REFERENCE_PATH,
        reference_field="reference",
    )
    expected_labels = ["Bare soil", "Built-up", "Cropland", "Forest", "Water"]
    assert get_legend_labels(layers["Class map"]) == expected_labels
    assert min(row["users_accuracy"] for row in layers["Accuracy and areas"].getFeatures()) > 0.85


def test_change_model_loads_a_styled_map_and_its_transitions():
    layers = run_model_and_load_layers("two_dates_to_change", **CHANGE_INPUTS)
    legend_labels = get_legend_labels(layers["Change map"])
    assert {"Forest → Cropland", "Cropland → Built-up", "Water (unchanged)"} <= set(legend_labels)
    assert len(legend_labels) == layers["Transitions"].featureCount() < 15


def test_change_model_masks_only_the_listed_cloud_values():
    template = gdal.Open(AFTER_PATH)
    cloud_codes = np.zeros((template.RasterYSize, template.RasterXSize), "u1")
    cloud_codes[:20, :30] = 4
    cloud_codes[-5:] = 1
    write_raster_like("clouds.tif", cloud_codes, AFTER_PATH)
    results = qgis_app.run_processing_model(
        "two_dates_to_change", **CHANGE_INPUTS, after_clouds="clouds.tif", after_cloud_values="2,4"
    )
    assert np.array_equal(read_class_codes(results["change:Change map"]) < 0, cloud_codes == 4)
