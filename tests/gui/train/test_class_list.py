"""Editing classes from the class list, through QGIS's edit buffer and undo stack."""

import pytest
from osgeo import gdal
from qgis.core import QgsVectorLayer
from qgis.PyQt.QtCore import QTimer
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QApplication

from support.gdal_io import UTM_CRS, format_box_wkt, write_vector
from support.panel_state import (
    get_class_list_rows,
    get_parcel_centers,
    get_preview_argb,
    to_map_coordinates,
)

import maxlik

DELETE_ACTION = "Delete class and its ROIs"
INITIAL_ROI_COUNTS = {"a": 2, "b": 1, "c": 1}


def get_roi_counts(driver):
    return {name: int(roi_count) for name, roi_count, *_ in get_class_list_rows(driver)}


def run_class_action(driver, *titles, dialog_text=None):
    menu = driver.train_tab.class_list.context_menu
    driver.click_menu_action(menu, *titles, dialog_text=dialog_text)


@pytest.fixture
def panel_with_named_classes(gui_driver, synthetic_scene, tmp_path):
    gui_driver.add_layer(synthetic_scene.write_image(tmp_path / "image.tif"))
    boxes = [format_box_wkt(5 + 40 * index, 5, 20, 20) for index in range(4)]
    attributes = {"class": ["a", "A ", "b", "c"]}
    gui_driver.add_layer(write_vector(tmp_path / "named.gpkg", boxes, UTM_CRS, **attributes))
    gui_driver.open_panel()
    assert get_roi_counts(gui_driver) == INITIAL_ROI_COUNTS
    return gui_driver


@pytest.mark.parametrize(
    ("titles", "dialog_text", "edited_counts"),
    [
        (["Rename…"], "d", {"d": 2, "b": 1, "c": 1}),
        (["Merge into", "c"], None, {"b": 1, "c": 3}),
        ([DELETE_ACTION], None, {"b": 1, "c": 1}),
    ],
)
def test_class_edit_is_one_undo_step(panel_with_named_classes, titles, dialog_text, edited_counts):
    driver = panel_with_named_classes
    layer = driver.train_tab.input_selector.roi_layer.layer
    run_class_action(driver, *titles, dialog_text=dialog_text)
    assert get_roi_counts(driver) == edited_counts
    assert [category.label() for category in layer.renderer().categories()] == list(edited_counts)
    assert QgsVectorLayer(layer.source()).uniqueValues(1) == {"a", "A ", "b", "c"}
    for operation, expected_counts in (
        (layer.undoStack().undo, INITIAL_ROI_COUNTS),
        (layer.undoStack().redo, edited_counts),
        (layer.rollBack, INITIAL_ROI_COUNTS),
    ):
        operation()
        driver.wait_until_idle()
        assert get_roi_counts(driver) == expected_counts


def test_add_and_rename_reject_duplicate_class_name(panel_with_named_classes):
    driver = panel_with_named_classes
    driver.click_widget(driver.train_tab.add_class_button, dialog_text=" B")
    run_class_action(driver, "Rename…", dialog_text="c")
    assert get_roi_counts(driver) == INITIAL_ROI_COUNTS
    assert driver.message_bar_text.count("already exists") == 2


def test_add_and_rename_keep_numeric_class_codes(panel_with_rois):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    run_class_action(driver, "Rename…", dialog_text="Lake")
    driver.click_widget(tab.add_class_button, dialog_text="Snow")
    assert not tab.input_selector.roi_layer.layer.isModified()
    driver.click_widget(tab.roi_toolbar.polygon_button)
    driver.draw_square(*to_map_coordinates(40, 40), 90)
    classes = tab.preview_controller.preview_model.signatures.classes
    expected_classes = list(enumerate(["Lake", "2", "3", "4", "Snow"], 1))
    assert [(category.code, category.name) for category in classes] == expected_classes


def test_class_color_change_updates_preview(panel_with_rois):
    def accept_color_dialog():
        dialog = QApplication.activeModalWidget()
        set_color = getattr(dialog, "setColor", None) or dialog.setCurrentColor
        set_color(QColor("#010203"))
        dialog.accept()

    driver = panel_with_rois
    old_argb = QColor(driver.train_tab.class_list.selected_class.color).rgba()
    class_mask = get_preview_argb(driver) == old_argb
    assert class_mask.any()
    QTimer.singleShot(0, accept_color_dialog)
    run_class_action(driver, "Change colour…")
    assert ((get_preview_argb(driver) == 0xFF010203) == class_mask).all()


def test_diagnostic_selects_mislabelled_roi_for_reassignment(panel_with_rois, synthetic_scene):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    x, y = get_parcel_centers(synthetic_scene, 2)[-1]
    layer = tab.input_selector.roi_layer.layer
    layer.startEditing()
    layer.deleteFeatures(
        [roi.id() for roi in layer.getFeatures() if roi.geometry().boundingBox().contains(x, y)]
    )
    driver.click_widget(tab.roi_toolbar.polygon_button)
    driver.draw_square(x, y, 200)  # in a parcel of class 2, while class 1 is selected
    (new_roi_id,) = layer.editBuffer().addedFeatures()
    assert tab.diagnostics_list.diagnostics[0].feature_ids == (new_roi_id,)
    message = tab.diagnostics_list.item(0).text()
    assert '"1"' in message and '"2"' in message

    driver.click_row(tab.diagnostics_list, 0)
    assert driver.canvas.center().distance(x, y) < 30
    assert driver.canvas.extent().height() < 2500
    driver.click_row(tab.class_list, 1)
    run_class_action(driver, "Assign selected ROIs")
    assert not any(diagnostic.feature_ids for diagnostic in tab.diagnostics_list.diagnostics)


def test_add_class_rejects_name_longer_than_shapefile_field(gui_driver, synthetic_scene, tmp_path):
    gui_driver.add_layer(synthetic_scene.write_image(tmp_path / "image.tif"))
    write_vector("rois.gpkg", [format_box_wkt(5, 5, 9, 9)], UTM_CRS, **{"class": ["a"]})
    gdal.VectorTranslate("rois.shp", "rois.gpkg").FlushCache()
    gui_driver.add_layer(tmp_path / "rois.shp")
    gui_driver.open_panel()
    gui_driver.click_widget(gui_driver.train_tab.add_class_button, dialog_text="x" * 100)
    assert "shorter name" in gui_driver.message_bar_text
    assert get_roi_counts(gui_driver) == {"a": 1}


def test_train_ignores_style_table_of_geopackage(panel_with_rois):
    layer = panel_with_rois.train_tab.input_selector.roi_layer.layer
    layer.saveStyleToDatabase("default", "", True, "")
    assert len(maxlik.train("image.tif", "rois.gpkg", "code").classes) == 4


@pytest.mark.parametrize("cause", ["filter", "virtual"])
def test_class_edits_are_rejected_for_filtered_layer_or_virtual_field(panel_with_rois, cause):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    layer = tab.input_selector.roi_layer.layer
    if cause == "filter":
        layer.setSubsetString("code < 4")
    else:
        field = layer.fields().field("code")
        field.setName("double")
        layer.addExpressionField("code * 2", field)
        driver.select_combo_item(tab.input_selector.field_combo, "double")
    driver.wait_until_idle()
    initial_counts = get_roi_counts(driver)
    driver.click_widget(tab.add_class_button, dialog_text="New")
    run_class_action(driver, DELETE_ACTION)
    assert get_roi_counts(driver) == initial_counts
    assert cause in driver.message_bar_text


def test_undo_keeps_later_categories_and_original_style(panel_with_named_classes):
    driver = panel_with_named_classes
    layer = driver.train_tab.input_selector.roi_layer.layer
    run_class_action(driver, DELETE_ACTION)
    driver.click_widget(driver.train_tab.add_class_button, dialog_text="New")
    layer.undoStack().undo()
    driver.wait_until_idle()
    assert list(get_roi_counts(driver).items()) == [("a", 2), ("b", 1), ("c", 1), ("New", 0)]
    layer.styleManager().setCurrentStyle("Original style")
    assert layer.renderer().type() == "singleSymbol"
