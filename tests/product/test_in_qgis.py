"""The plugin as QGIS presents it: dialogs, loaded layers, example data and the command line."""

import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from qgis.core import (
    QgsApplication,
    QgsProcessingException,
    QgsProcessingParameterDefinition,
    QgsProject,
    QgsRasterLayer,
)
from qgis.gui import QgsMessageBar

from support import EXAMPLE_DATA_DIRECTORY, PROJECT_ROOT, qgis_app
from support.gdal_io import read_raster

import maxlik
from maxlik.algorithms.base import format_missing_scipy_message
from maxlik.gui.example_data import load_example_data
from maxlik.ml_plugin.common.options import Priors

IMAGE_PATH = str(EXAMPLE_DATA_DIRECTORY / "simulated_before.tif")
ROI_PATH = str(EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson")
CLASS_NAMES = ["Bare soil", "Built-up", "Cropland", "Forest", "Water"]
MAX_BASIC_INPUTS = 4
MIN_HELP_LENGTH = 200

LAZY_IMPORT_SCRIPT = """
import sys, threading
from support import EXAMPLE_DATA_DIRECTORY, qgis_app

qgis_app.start_qgis()
assert "maxlik.ml_plugin.core.classification.classifier" not in sys.modules
image_path = EXAMPLE_DATA_DIRECTORY / "simulated_before.tif"
qgis_app.run_algorithm("classify", INPUT=[image_path], SIGNATURES="s.json", OUTPUT="m.tif")
assert "scipy.special" not in sys.modules
assert qgis_app.create_algorithm("train").createCustomParametersWidget(None) is None
for thread in threading.enumerate():
    if thread.name == "maxlik-loading":
        thread.join()
print("loaded" if "scipy.special" in sys.modules else "", flush=True)
"""


def list_algorithms():
    return QgsApplication.processingRegistry().providerById("maxlik").algorithms()


def get_legend_labels(layer):
    return [entry.label for entry in layer.renderer().classes()]


def test_each_dialog_has_few_basic_inputs_and_has_help():
    advanced_flag = QgsProcessingParameterDefinition.Flag.FlagAdvanced
    assert len(list_algorithms()) == 9
    for algorithm in list_algorithms():
        parameters = algorithm.parameterDefinitions()
        inputs = [parameter for parameter in parameters if not parameter.isDestination()]
        outputs = [parameter for parameter in parameters if parameter.isDestination()]
        basic_inputs = [parameter for parameter in inputs if not parameter.flags() & advanced_flag]
        default_output_names = {output.name() for output in outputs if output.createByDefault()}
        assert len(basic_inputs) <= MAX_BASIC_INPUTS
        assert default_output_names <= {"OUTPUT", "MAP", "REPORT"}
        assert all(parameter.help() for parameter in parameters)
        assert len(algorithm.shortHelpString()) > MIN_HELP_LENGTH
        assert not algorithm.icon().pixmap(16).isNull()


def test_algorithm_tags_include_common_search_terms():
    tags = {tag for algorithm in list_algorithms() for tag in algorithm.tags()}
    assert {"supervised", "land cover", "MLC", "cross tabulation"} <= tags


def test_classify_outputs_load_with_names_and_persistent_styles():
    maxlik.train(IMAGE_PATH, ROI_PATH, "class", "s.json", color_field="color")
    algorithm = qgis_app.create_algorithm("classify")
    outputs = "OUTPUT", "CONFIDENCE", "PROBABILITY", "RULE_IMAGES", "AREAS"
    layers_by_name = qgis_app.run_and_load_layers(
        algorithm, outputs, INPUT=[IMAGE_PATH], SIGNATURES="s.json", REJECT_FRACTION=0.01
    )
    layer_names = [algorithm.parameterDefinition(output).description() for output in outputs]
    assert set(layers_by_name) == set(layer_names)
    class_map, confidence, probability, _, areas = map(layers_by_name.get, layer_names)
    for layer in (class_map, QgsRasterLayer(class_map.source())):
        assert get_legend_labels(layer) == [*CLASS_NAMES, "Unclassified"]
        assert layer.renderer().classes()[3].color.name() == "#117733"
    assert len(get_legend_labels(confidence)) == 14
    assert probability.renderer().type() == "singlebandpseudocolor"
    assert [row["name"] for row in areas.getFeatures()] == [*CLASS_NAMES, "Unclassified"]


@pytest.mark.parametrize("algorithm_name", ["classify", "detectchange"])
def test_dialog_defaults_to_the_most_recent_signatures(algorithm_name):
    signatures_path = qgis_app.run_algorithm(
        "train", INPUT=[IMAGE_PATH], ROIS=ROI_PATH, FIELD="class", OUTPUT="TEMPORARY_OUTPUT"
    )["OUTPUT"]
    algorithm = qgis_app.create_algorithm(algorithm_name)
    parameter = algorithm.parameterDefinition("SIGNATURES")
    assert parameter.defaultValueForGui() == signatures_path
    assert parameter.defaultValue() is None


def test_qgis_process_trains_and_classifies(tmp_path):
    if not qgis_app.has_qgis_process():
        pytest.skip("this QGIS has no working qgis_process")
    run_qgis_process = qgis_app.QgisProcessRunner(tmp_path, PROJECT_ROOT)
    train_arguments = f"INPUT={IMAGE_PATH}", f"ROIS={ROI_PATH}", "FIELD=class", "OUTPUT=s.json"
    run_qgis_process("run", "maxlik:train", "--", *train_arguments)
    classify_arguments = (
        f"INPUT={IMAGE_PATH}",
        "SIGNATURES=s.json",
        "OUTPUT=m.tif",
        f"PRIORS={Priors.GIVEN.value}",
        "PRIOR_TABLE=Water,0",
    )
    output = run_qgis_process("--json", "run", "maxlik:classify", "--", *classify_arguments)
    assert json.loads(output)["results"] == {"OUTPUT": "m.tif"}
    assert set(read_raster("m.tif").ravel()) == {1, 2, 3, 4}


def test_example_data_loads_as_valid_layers_marked_as_simulated():
    load_example_data(SimpleNamespace(messageBar=QgsMessageBar))
    layers = QgsProject.instance().mapLayers().values()
    assert [layer.isValid() and "Simulated" in layer.name() for layer in layers] == [True] * 6
    assert sum(path.stat().st_size for path in EXAMPLE_DATA_DIRECTORY.iterdir()) < 2e6
    QgsProject.instance().clear()


def test_algorithm_reports_missing_scipy_without_a_traceback(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy", None)
    with pytest.raises(QgsProcessingException, match="scipy") as exception_info:
        qgis_app.run_algorithm("samplemap", INPUT=IMAGE_PATH, OUTPUT="p.gpkg")
    assert str(exception_info.value).startswith(format_missing_scipy_message())


def test_default_classify_does_not_import_scipy_special_and_a_dialog_preloads_it():
    maxlik.train(IMAGE_PATH, ROI_PATH, "class", "s.json")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", LAZY_IMPORT_SCRIPT]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "loaded" in process.stdout, process.stderr
