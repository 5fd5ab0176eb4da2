"""The algorithm `maxlik:samplemap`."""

import numpy as np
import pytest
from qgis.core import QgsVectorLayer

from support.gdal_io import write_raster
from support.qgis_app import run_algorithm
from support.reference_samples import get_pixel_value

from maxlik.ml_plugin.common.options import Allocation


def draw_points(class_map, **parameters):
    """Return the (map code, x, y) of each point of a sample of `class_map`."""
    outputs = run_algorithm("samplemap", INPUT=class_map, OUTPUT="TEMPORARY_OUTPUT", **parameters)
    return [
        (feature["map_code"], *feature.geometry().asPoint())
        for feature in outputs["OUTPUT"].getFeatures()
    ]


@pytest.mark.parametrize(
    ("parameters", "expected_counts"),
    [
        ({"SIZE": 200}, [120, 50, 30]),
        ({"SIZE": 200, "ALLOCATION": Allocation.PROPORTIONAL.value}, [179, 20, 1]),
        ({"SIZE": 60, "ALLOCATION": Allocation.EQUAL.value}, [20, 20, 20]),
        ({"STANDARD_ERROR": 0.04, "ALLOCATION": Allocation.PROPORTIONAL.value}, [90, 10]),
    ],
)
def test_sample_map_follows_the_allocation_and_the_seed(parameters, expected_counts):
    codes = np.repeat([1, 2, 7, 0], [8970, 1000, 30, 2000]).astype("u1").reshape(120, 100)
    class_map = write_raster("map.tif", codes, nodata=0)
    points = draw_points(class_map, SEED=1, **parameters)
    assert draw_points(class_map, SEED=1, **parameters) == points
    assert draw_points(class_map, SEED=2, **parameters) != points
    _, point_counts = np.unique([code for code, _, _ in set(points)], return_counts=True)
    assert point_counts.tolist() == expected_counts
    assert all(get_pixel_value(codes, x, y) == code for code, x, y in points)


def test_sample_layer_hides_the_map_class_and_can_be_labelled_and_assessed(scene):
    run_algorithm("classify", INPUT=[scene.image], SIGNATURES=scene.signatures, OUTPUT="map.tif")
    run_algorithm("samplemap", INPUT="map.tif", SIZE=80, OUTPUT="sample.gpkg")
    layer = QgsVectorLayer("sample.gpkg")
    reference_index = layer.fields().lookupField("reference")
    widget_setup = layer.editorWidgetSetup(reference_index)
    assert widget_setup.type() == "ValueMap"
    assert widget_setup.config()["map"] == [{str(code): str(code)} for code in range(1, 5)]
    columns = layer.attributeTableConfig().columns()
    visible_names = {column.name for column in columns if not column.hidden}
    assert visible_names - {"", "fid"} == {"id", "reference"}
    assert layer.editorWidgetSetup(layer.fields().lookupField("map_name")).type() == "Hidden"
    assert layer.crs().authid() == "EPSG:32633"

    layer.startEditing()
    for feature in layer.getFeatures():
        layer.changeAttributeValue(feature.id(), reference_index, feature["map_code"])
    outputs = run_algorithm(
        "assessaccuracy",
        INPUT="map.tif",
        REFERENCE=layer,
        FIELD="reference",
        OUTPUT="accuracy.gpkg",
        REPORT="report.html",
    )
    assert outputs["OVERALL_ACCURACY"] == 1
    layer.rollBack()
