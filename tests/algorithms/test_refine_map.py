"""The layers that the algorithm `maxlik:refinemap` loads."""

import pytest
from qgis.core import QgsApplication

from support.qgis_app import run_algorithm, run_and_load_layers


@pytest.fixture
def parameters(scene):
    """Return parameters that merge two classes of the scene's map. One row of GROUPS is empty."""
    run_algorithm("classify", INPUT=[scene.image], SIGNATURES=scene.signatures, OUTPUT="map.tif")
    return {"INPUT": "map.tif", "GROUPS": ["Low", "1; 2", "", ""], "MIN_PIXELS": 9}


def test_refine_map_styles_polygons_with_the_colors_of_the_map(parameters):
    outputs = ["OUTPUT", "POLYGONS"]
    layers = run_and_load_layers("refinemap", outputs, **parameters)
    algorithm = QgsApplication.processingRegistry().algorithmById("maxlik:refinemap")
    map_layer, polygon_layer = (
        layers[algorithm.parameterDefinition(name).description()] for name in outputs
    )
    map_legend = [(entry.label, entry.color.name()) for entry in map_layer.renderer().classes()]
    polygon_legend = [
        (category.label(), category.symbol().color().name())
        for category in polygon_layer.renderer().categories()
    ]
    assert polygon_legend == map_legend
    assert [name for name, _ in map_legend] == ["Low", "3", "4"]
    total_hectares = sum(feature["hectares"] for feature in polygon_layer.getFeatures())
    assert total_hectares == pytest.approx(1296)


def test_refine_map_names_layers_after_their_files(parameters, tmp_path):
    outputs = {"OUTPUT": str(tmp_path / "north.tif"), "POLYGONS": str(tmp_path / "patches.gpkg")}
    assert set(run_and_load_layers("refinemap", outputs, **parameters)) == {"north", "patches"}
