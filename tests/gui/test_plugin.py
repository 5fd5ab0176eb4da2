"""The plugin's imports, and its tracking of recent inputs for the Processing dialogs."""

import os
import subprocess
import sys

from support import PROJECT_ROOT, qgis_app
from support.panel_state import get_gui_defaults
from support.processing_errors import expect_processing_error

from maxlik.ml_plugin.common.errors import ParameterError

# Any import statement that the plugin executes is recorded, even of a module that QGIS has loaded.
IMPORT_TRACE_SCRIPT = """
import builtins
original_import = builtins.__import__

def trace_import(name, globals=None, locals=None, fromlist=(), level=0):
    if level == 0 and (globals or {}).get("__name__", "").startswith("maxlik"):
        print(name, *(f"{name}.{member}" for member in fromlist or ()))
    return original_import(name, globals, locals, fromlist, level)

builtins.__import__ = trace_import
import maxlik.gui.plugin
"""


def test_plugin_module_imports_neither_numpy_nor_widgets(tmp_path):
    (tmp_path / "maxlik").symlink_to(PROJECT_ROOT)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    output = subprocess.check_output(
        [sys.executable, "-c", IMPORT_TRACE_SCRIPT], env=environment, text=True
    )
    imported_names = set(output.split())
    assert "qgis.core" in imported_names
    assert not imported_names & {"numpy", "scipy", "qgis.gui", "qgis.PyQt.QtWidgets"}


def test_dialogs_default_to_only_active_or_last_used_layers(gui_driver, synthetic_scene, tmp_path):
    first_image = gui_driver.add_layer(synthetic_scene.write_image(tmp_path / "first.tif"))
    assert get_gui_defaults("train")["INPUT"] == [first_image.id()]
    second_image = gui_driver.add_layer(synthetic_scene.write_image(tmp_path / "second.tif"))
    gui_driver.setActiveLayer(second_image)
    assert get_gui_defaults("cluster")["INPUT"] == [second_image.id()]

    roi_id = gui_driver.add_layer(synthetic_scene.write_rois(tmp_path / "rois.gpkg")).id()
    image_ids = [first_image.id(), second_image.id()]
    qgis_app.run_algorithm("train", INPUT=image_ids, ROIS=roi_id, FIELD="code", OUTPUT="s.json")
    qgis_app.run_algorithm(
        "classify", INPUT=["first.tif", "second.tif"], SIGNATURES="s.json", OUTPUT="map.tif"
    )
    class_map = gui_driver.add_layer(tmp_path / "map.tif")
    for layer in (first_image, class_map):
        gui_driver.setActiveLayer(layer)
    input_names = "INPUT", "ROIS", "FIELD"
    assert [get_gui_defaults("train")[name] for name in input_names] == [image_ids, roi_id, "code"]
    assert get_gui_defaults("samplemap")["INPUT"] == class_map.id()
    with expect_processing_error(ParameterError):  # the defaults do not apply to scripts
        qgis_app.run_algorithm("train", ROIS=roi_id, FIELD="code", OUTPUT="s.json")

    gui_driver.project.clear()
    assert [get_gui_defaults("train")[name] for name in input_names] == [None, None, "class"]
