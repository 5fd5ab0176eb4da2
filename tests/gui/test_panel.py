"""The whole workflow with the mouse and the keyboard, and the settings stored in a project."""

import csv

import numpy as np
from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtTest import QTest

from support.gdal_io import GEOTRANSFORM, read_raster
from support.gui_automation import LABEL_TAB_INDEX
from support.panel_state import (
    get_class_list_rows,
    get_parcel_centers,
    get_preview_argb,
    get_processing_history,
    read_map_argb,
    to_map_coordinates,
)
from support.synthetic_scenes import SyntheticScene

import maxlik
from maxlik.gui.panel_settings import read_panel_settings
from maxlik.ml_plugin.common.options import ModelType

CLASS_NAMES = ["Water", "Forest", "Town & <b>", "Crops"]
MAP_CODES = np.argsort(np.argsort(CLASS_NAMES)) + 1  # a map numbers its classes alphabetically
SAMPLE_SIZE = 24


def get_highlighted_pixel(driver):
    """Return the (row, column) of the outlined pixel, which must be at the canvas centre."""
    outline = driver.label_tab.label_form.highlighter.rubber_band.asGeometry()
    center = outline.centroid().asPoint()
    assert center.distance(driver.canvas.center()) < 1e-6
    row = int((center.y() - GEOTRANSFORM[3]) / GEOTRANSFORM[5])
    column = int((center.x() - GEOTRANSFORM[0]) / GEOTRANSFORM[1])
    return row, column


def add_image_and_classes(driver, scene, image_path):
    tab = driver.train_tab
    assert "Select an image" in tab.status_label.text()
    controls = tab.add_class_button, tab.roi_toolbar, tab.classify_button
    assert not any(control.isEnabled() for control in controls)
    driver.add_layer(scene.write_image(image_path))
    driver.wait_until_idle()
    assert "Add a class" in tab.status_label.text()
    for name in CLASS_NAMES:
        driver.click_widget(tab.add_class_button, dialog_text=name)
    assert [row[:2] for row in get_class_list_rows(driver)] == [[name, "0"] for name in CLASS_NAMES]


def add_three_rois_per_class(driver, scene):
    tab = driver.train_tab
    driver.click_widget(tab.roi_toolbar.polygon_button)
    for code in (1, 2, 3, 4):
        driver.press_key(str(code))
        for x, y in get_parcel_centers(scene, code)[:2]:
            driver.draw_square(x, y, 300)
        assert (tab.preview_controller.overlay.image is None) == (code == 1)
    driver.click_widget(tab.roi_toolbar.grow_button)
    for code in (1, 2, 3, 4):
        driver.click_row(tab.class_list, code - 1)
        driver.click_map(*get_parcel_centers(scene, code)[2])
        driver.wait_until_idle()
    for _, roi_count, pixel_count, accuracy in get_class_list_rows(driver):
        assert roi_count == "3" and int(pixel_count.replace(",", "")) > 1000
        assert int(accuracy.removesuffix(" %")) > 90
    assert "Full-resolution" in tab.status_label.text()


def classify_and_replay_history(driver, true_codes, map_path):
    import processing

    tab = driver.train_tab
    # At one screen pixel per image pixel, the preview equals the map.
    driver.zoom_to_point(*to_map_coordinates(100, 100), 30)
    driver.wait_until_idle()
    preview_argb = get_preview_argb(driver)
    driver.click_widget(tab.classify_button, dialog_text="")
    assert np.array_equal(preview_argb[150:350, 200:400], read_map_argb(map_path))
    assert not preview_argb[:150].any()
    assert tab.preview_controller.overlay.image is None
    map_codes = read_raster(map_path)
    assert (map_codes == true_codes).mean() > 0.97

    driver.click_widget(tab.save_button)
    for command in get_processing_history()[-2:]:
        exec(command.replace(map_path.stem, "replayed"), {"processing": processing})
    assert np.array_equal(read_raster(map_path.with_name("replayed.tif")), map_codes)


def draw_and_label_sample(driver, true_codes, sample_path):
    tab = driver.label_tab
    driver.click_widget(tab.new_sample_button, dialog_text=str(SAMPLE_SIZE))
    driver.click_widget(tab.start_button)
    assert [layer.name() for layer in driver.canvas.layers()] == ["image"]
    entered_codes = []
    for _ in range(SAMPLE_SIZE):
        entered_codes.append(true_codes[get_highlighted_pixel(driver)])
        assert not any(name in tab.label_form.prompt_label.text() for name in CLASS_NAMES)
        driver.press_key(str(entered_codes[-1]))
    assert tab.label_form is None
    assert tab.progress_bar.text() == f"{SAMPLE_SIZE} of {SAMPLE_SIZE} labelled"
    assert len(driver.canvas.layers()) == 4
    driver.click_widget(tab.save_button)
    saved_layer = QgsVectorLayer(str(sample_path))
    assert [point["reference"] for point in saved_layer.getFeatures()] == entered_codes


def test_panel_leads_from_empty_project_to_assessed_map(gui_driver, synthetic_scene, tmp_path):
    map_path, sample_path = tmp_path / "image_map.tif", tmp_path / "image_map_sample.gpkg"
    true_codes = MAP_CODES[synthetic_scene.build_ground_truth() - 1]
    gui_driver.open_panel()
    add_image_and_classes(gui_driver, synthetic_scene, tmp_path / "image.tif")
    add_three_rois_per_class(gui_driver, synthetic_scene)
    classify_and_replay_history(gui_driver, true_codes, map_path)
    gui_driver.select_tab(LABEL_TAB_INDEX)
    draw_and_label_sample(gui_driver, true_codes, sample_path)

    gui_driver.click_widget(gui_driver.label_tab.assess_button)
    expected_accuracy = maxlik.assess_accuracy(map_path, sample_path).overall_accuracy
    assert f"{100 * expected_accuracy:.1f} %" in gui_driver.label_tab.result_label.text()
    with open(tmp_path / "image_map_accuracy.csv", encoding="utf-8-sig") as table_file:
        assert [row["name"] for row in csv.DictReader(table_file)] == sorted(CLASS_NAMES)
    assert "assessaccuracy" in get_processing_history()[-1]


def test_project_restores_panel_and_its_settings(panel_with_rois, tmp_path):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    driver.select_combo_item(tab.preview_mode_combo, "Uncertainty")
    driver.select_combo_item(tab.model_combo, tab.model_combo.itemText(ModelType.STUDENT.value))
    QTest.keyClick(tab.opacity_slider, Qt.Key.Key_PageDown)
    driver.add_layer(SyntheticScene(50).write_image(tmp_path / "another.tif"))
    expected_settings, expected_rows = tab.get_settings(), get_class_list_rows(driver)
    project_path = str(tmp_path / "project.qgs")
    assert driver.project.write(project_path)
    driver.project.clear()
    driver.plugin.unload()
    driver.plugin.initGui()
    assert driver.project.read(project_path)
    driver.wait_until_idle()
    assert driver.plugin.panel.isVisible()
    assert driver.train_tab.get_settings() == expected_settings
    assert get_class_list_rows(driver) == expected_rows


def test_project_setting_keys_are_stable(panel_with_rois, tmp_path):
    assert panel_with_rois.project.write(str(tmp_path / "project.qgs"))
    assert set(read_panel_settings()) == {
        *("open", "tab"),
        *("image", "rois", "field", "model", "show", "opacity", "tolerance"),
        *("map", "sample", "earlier", "later", "hid"),
    }
