"""The RGB menu, and the creation of an ROI layer."""

import json

import numpy as np
import pytest
from qgis.PyQt.QtCore import Qt

from support import qgis_app
from support.gdal_io import read_raster
from support.panel_state import get_parcel_centers

import maxlik


def test_rgb_menu_applies_composite_with_percent_clip(panel_with_rois):
    selector = panel_with_rois.train_tab.input_selector
    panel_with_rois.click_menu_action(selector.composite_button.menu(), "4, 3, 2")
    renderer = selector.image_combo.current_layer.renderer()
    assert renderer.usesBands() == [4, 3, 2]
    expected_range = tuple(np.quantile(read_raster("image.tif")[3], [0.02, 0.98]))
    stretch = renderer.redContrastEnhancement()
    stretch_range = stretch.minimumValue(), stretch.maximumValue()
    assert stretch_range == pytest.approx(expected_range, rel=0.02)


def test_new_roi_layer_stores_class_names_and_colors(gui_driver, synthetic_scene, tmp_path):
    class_names = ["Water", "Forest", "Unused"]
    gui_driver.add_layer(synthetic_scene.write_image(tmp_path / "image.tif"))
    existing_path = tmp_path / "image_rois.gpkg"
    existing_path.write_text("existing content")
    gui_driver.open_panel()
    tab = gui_driver.train_tab
    gui_driver.click_widget(tab.input_selector.new_layer_button)
    for code, name in enumerate(class_names, 1):
        gui_driver.click_widget(tab.add_class_button, dialog_text=name)
        if name != "Unused":
            gui_driver.click_widget(tab.roi_toolbar.grow_button)
            gui_driver.click_map(*get_parcel_centers(synthetic_scene, code)[0])
            gui_driver.wait_until_idle()
            gui_driver.click_widget(tab.roi_toolbar.grow_button)
    gui_driver.press_key(Qt.Key.Key_1)
    tab.input_selector.roi_layer.set_class_color(tab.class_list.selected_class, "#123456", [])
    gui_driver.click_widget(tab.save_button)
    assert existing_path.read_text() == "existing content"

    gui_driver.project.clear()
    roi_path = tmp_path / "image_rois_2.gpkg"
    layer = gui_driver.add_layer(roi_path)
    assert layer.editorWidgetSetup(1).config()["map"] == [{name: name} for name in class_names]
    qgis_app.run_algorithm("train", INPUT=["image.tif"], ROIS=layer, FIELD="class", OUTPUT="s.json")
    classes = json.loads((tmp_path / "s.json").read_text("utf-8"))["classes"]
    expected_colors = [("Forest", "#117733"), ("Water", "#123456")]
    assert [(entry["name"], entry["color"]) for entry in classes] == expected_colors
    assert maxlik.train("image.tif", roi_path, "class").class_names == ["Forest", "Water"]
