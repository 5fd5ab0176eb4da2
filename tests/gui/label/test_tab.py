"""Labelling a reference sample in the Label tab."""

from pathlib import Path

import numpy as np
import pytest
from qgis.PyQt.QtCore import Qt

from support import EXAMPLE_DATA_DIRECTORY
from support.gdal_io import write_raster
from support.gui_automation import LABEL_TAB_INDEX

import maxlik
from maxlik.ml_plugin.core.legend.legend import MapClass

BEFORE_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_before.tif"
AFTER_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_after.tif"


def start_labelling(driver, map_path, image_paths=(), sample_size=6):
    """Sample `map_path`, select it and `image_paths`, click Start, and return the sample layer."""
    maxlik.sample_map(map_path, "sample.gpkg", size=sample_size, allocation="equal")
    for path in (*image_paths, Path(map_path).resolve()):
        driver.add_layer(path)
    sample_layer = driver.add_layer(Path("sample.gpkg").resolve())
    driver.open_panel()
    driver.select_tab(LABEL_TAB_INDEX)
    tab = driver.label_tab
    driver.select_combo_item(tab.map_combo, Path(map_path).stem)
    for combo, path in zip((tab.image_combo, tab.after_image_combo), image_paths):
        driver.select_combo_item(combo, path.stem)
    driver.click_widget(tab.start_button)
    return sample_layer


def get_reference_codes(sample_layer):
    points = sorted(sample_layer.getFeatures(), key=lambda point: point.id())
    return [point["reference"] or None for point in points]


def get_visible_layer_names(driver):
    return [layer.name() for layer in driver.canvas.layers()]


def get_prompt_text(driver):
    return driver.label_tab.label_form.prompt_label.text()


def select_class_by_key(driver, class_name):
    option_names = driver.label_tab.label_form.sample_cursor.label_options.option_names
    driver.press_key(str(option_names.index(class_name) + 1))


@pytest.fixture
def map_path(scene):
    return scene.signatures.with_name("map.tif")


def test_labelling_supports_skip_back_undo_and_resume(gui_driver, scene, map_path):
    sample_layer = start_labelling(gui_driver, map_path, [scene.image])
    tab = gui_driver.label_tab
    assert tab.image_label.text() == "Image"
    for key in ("2", Qt.Key.Key_Right, "4", "7", "0", Qt.Key.Key_Left):
        gui_driver.press_key(key)
    assert get_reference_codes(sample_layer) == [2, None, 4, None, None, None]
    assert get_prompt_text(gui_driver).endswith("Reference label: 4")
    gui_driver.click_row(tab.label_form.option_list, 0)
    assert get_reference_codes(sample_layer)[2] == 1

    sample_layer.undoStack().undo()
    gui_driver.wait_until_idle()
    assert get_reference_codes(sample_layer)[2] == 4
    assert tab.progress_bar.text() == "2 of 6 labelled"
    assert get_prompt_text(gui_driver).startswith("Point 3 of 6")

    gui_driver.click_widget(tab.start_button)  # stop
    gui_driver.press_key("3")
    assert len(get_visible_layer_names(gui_driver)) == 3
    assert get_reference_codes(sample_layer).count(None) == 4
    gui_driver.click_widget(tab.start_button)
    assert get_prompt_text(gui_driver).startswith("Point 2 of 6")


def test_labelling_accepts_two_digit_class_numbers(gui_driver):
    write_raster("map.tif", np.arange(144, dtype="u1").reshape(12, 12) // 12 + 101)
    sample_layer = start_labelling(gui_driver, "map.tif", [BEFORE_PATH], sample_size=24)
    for key in ("1", "2", "1", Qt.Key.Key_Return, "9", "1", "0"):
        gui_driver.press_key(key)
    assert get_reference_codes(sample_layer)[:5] == [112, 101, 109, 110, None]


@pytest.mark.parametrize("is_grouped", [False, True])
def test_change_sample_is_labelled_with_one_class_per_date(gui_driver, is_grouped):
    roi_path = EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson"
    signatures = maxlik.train(BEFORE_PATH, roi_path, "class")
    maxlik.detect_change(BEFORE_PATH, AFTER_PATH, "change.tif", signatures=signatures)
    groups = {"Forest loss": "Forest > *"} if is_grouped else None
    maxlik.refine_map("change.tif", "map.tif", groups=groups, min_pixels=2)
    sample_layer = start_labelling(gui_driver, "map.tif", [BEFORE_PATH, AFTER_PATH], sample_size=40)
    assert gui_driver.label_tab.image_label.text() == "Before image"
    assert get_visible_layer_names(gui_driver) == ["simulated_before"]
    select_class_by_key(gui_driver, "Forest")
    assert get_visible_layer_names(gui_driver) == ["simulated_after"]
    assert get_reference_codes(sample_layer)[0] is None
    select_class_by_key(gui_driver, "Water")
    assert get_visible_layer_names(gui_driver) == ["simulated_before"]

    gui_driver.press_key("f")  # label the second point's after date first
    assert get_visible_layer_names(gui_driver) == ["simulated_after"]
    select_class_by_key(gui_driver, "Forest")
    select_class_by_key(gui_driver, "Cropland")

    gui_driver.press_key(Qt.Key.Key_Left)
    assert get_prompt_text(gui_driver).endswith("Cropland → Forest")
    gui_driver.press_key(Qt.Key.Key_Left)
    assert get_prompt_text(gui_driver).endswith("Forest loss" if is_grouped else "Forest → Water")
    reference_codes = get_reference_codes(sample_layer)
    assert reference_codes[1] == 3004
    assert is_grouped or reference_codes[0] == 4005


def test_sample_without_style_uses_codes_of_sampled_map(gui_driver, scene, map_path):
    classes = [
        MapClass(1, "b", "#000000"),
        MapClass(2, "a", "#111111"),
        MapClass(3, "c", "#222222"),
        MapClass(4, "d", "#333333"),
    ]
    named_map = maxlik.Raster(map_path, classes=classes)
    maxlik.sample_map(named_map, "points.gpkg", size=8, allocation="equal")
    Path("points.qml").unlink()
    gui_driver.add_layer(scene.image)
    gui_driver.add_layer(map_path)
    sample_layer = gui_driver.add_layer(Path("points.gpkg").resolve())
    gui_driver.open_panel()
    gui_driver.select_tab(LABEL_TAB_INDEX)
    gui_driver.click_widget(gui_driver.label_tab.start_button)
    select_class_by_key(gui_driver, "a")
    assert get_reference_codes(sample_layer)[0] == 2


@pytest.mark.parametrize("removed", ["map", "sample", "image", "all", "plugin"])
def test_removing_layer_or_plugin_ends_labelling(gui_driver, scene, map_path, removed):
    sample_layer = start_labelling(gui_driver, map_path, [scene.image])
    gui_driver.press_key("1")
    if removed == "plugin":
        gui_driver.plugin.unload()
        assert sample_layer.isModified()
    else:
        if removed == "all":
            layer_ids = list(gui_driver.project.mapLayers())
        else:
            layer_ids = [getattr(gui_driver.label_tab, f"{removed}_combo").layer_id]
        gui_driver.project.removeMapLayers(layer_ids)
        gui_driver.press_key("1")
        assert gui_driver.label_tab.label_form is None
    nodes = gui_driver.project.layerTreeRoot().findLayers()
    assert all(node.itemVisibilityChecked() for node in nodes)


def test_project_saved_during_labelling_reopens_with_visible_layers(
    gui_driver, scene, map_path, tmp_path
):
    start_labelling(gui_driver, map_path, [scene.image])
    gui_driver.project.write(str(tmp_path / "project.qgs"))
    gui_driver.project.read(str(tmp_path / "project.qgs"))
    gui_driver.wait_until_idle()
    assert sorted(get_visible_layer_names(gui_driver)) == ["image", "map", "sample"]


def test_changing_sample_filter_moves_to_remaining_point(gui_driver, scene, map_path):
    sample_layer = start_labelling(gui_driver, map_path, [scene.image])
    sample_layer.rollBack()
    for point_id in (1, 2):
        sample_layer.setSubsetString(f"id = {point_id}")
        gui_driver.wait_until_idle()
        (point,) = sample_layer.getFeatures()
        assert gui_driver.canvas.center().distance(point.geometry().asPoint()) < 1


def test_labelling_requires_reference_image(gui_driver, map_path):
    start_labelling(gui_driver, map_path)
    assert gui_driver.label_tab.label_form is None
    assert "No reference image" in gui_driver.message_bar_text
