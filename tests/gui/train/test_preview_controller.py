"""The contents of the preview, and its response to changes during background tasks."""

import threading

import pytest
from qgis.core import QgsCoordinateReferenceSystem, QgsRasterRange
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtTest import QTest

from support.gdal_io import read_raster, write_raster
from support.gui_automation import RIGHT_BUTTON, process_events, schedule_dialog_input, wait_until
from support.panel_state import (
    get_parcel_centers,
    get_preview_argb,
    to_argb_array,
    to_map_coordinates,
)
from support.synthetic_scenes import SyntheticScene

from maxlik.gui.train import preview_controller
from maxlik.ml_plugin.common.options import ModelType
from maxlik.ml_plugin.jobs.preview import OUTLIER_CLASS, PreviewModel

# The preview overlay, its ROI outlines, and the rubber band of the polygon tool.
PANEL_CANVAS_ITEM_COUNT = 3
INTERRUPTIONS = {
    "remove_image": lambda driver: driver.project.removeMapLayer(
        driver.train_tab.input_selector.image_combo.layer_id
    ),
    "remove_rois": lambda driver: driver.project.removeMapLayer(
        driver.train_tab.input_selector.roi_combo.layer_id
    ),
    "clear_project": lambda driver: driver.project.clear(),
    "change_crs": lambda driver: driver.project.setCrs(QgsCoordinateReferenceSystem("EPSG:3857")),
    "unload": lambda driver: driver.plugin.unload(),
}


def get_canvas_argb(driver, x, y):
    """Return the colour that the canvas of `driver` displays at the map coordinates (`x`, `y`)."""
    wait_until(lambda: not driver.canvas.isDrawing())
    screen_pixel = driver.to_viewport_point(x, y)
    return to_argb_array(driver.canvas.grab().toImage())[screen_pixel.y(), screen_pixel.x()]


@pytest.mark.parametrize("rotation", [0, 30])
def test_preview_is_georeferenced_and_hidden_while_p_is_held(
    panel_with_rois, synthetic_scene, rotation
):
    driver, tab = panel_with_rois, panel_with_rois.train_tab

    def assert_parcels_have_class_colors():
        for code, roi_class in enumerate(tab.class_list.classes, 1):
            parcel_center = get_parcel_centers(synthetic_scene, code)[2]
            assert get_canvas_argb(driver, *parcel_center) == QColor(roi_class.color).rgba()

    QTest.keyClick(tab.opacity_slider, Qt.Key.Key_End)
    driver.canvas.setRotation(rotation)
    driver.zoom_to_point(*to_map_coordinates(90, 110), 18)
    tab.preview_controller._render_worker.cancel_tasks()
    assert_parcels_have_class_colors()  # the previous image, transformed to the new extent
    tab.preview_controller.refresh_preview()
    driver.wait_until_idle()
    assert_parcels_have_class_colors()

    x, y = get_parcel_centers(synthetic_scene, 1)[2]
    preview_argb = get_canvas_argb(driver, x, y)
    QTest.keyPress(driver.canvas, Qt.Key.Key_P)
    assert get_canvas_argb(driver, x, y) != preview_argb
    QTest.keyRelease(driver.canvas, Qt.Key.Key_P)
    assert get_canvas_argb(driver, x, y) == preview_argb


def test_uncertainty_preview_marks_untrained_class_as_outliers(panel_with_rois, synthetic_scene):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    driver.click_row(tab.class_list, 3)
    driver.click_menu_action(tab.class_list.context_menu, "Delete class and its ROIs")
    driver.select_combo_item(tab.preview_mode_combo, "Uncertainty")
    driver.zoom_to_point(*to_map_coordinates(100, 100), 30)
    driver.wait_until_idle()
    outlier_mask = get_preview_argb(driver)[150:350, 200:400] == QColor(OUTLIER_CLASS.color).rgba()
    untrained_mask = synthetic_scene.build_ground_truth() == 4
    assert outlier_mask[untrained_mask].mean() > 0.5
    assert outlier_mask[~untrained_mask].mean() < 0.01


def test_status_reports_approximate_preview_when_zoomed_out(gui_driver, tmp_path):
    large_scene = SyntheticScene(1600, 3, 3, parcel_size=200)
    gui_driver.add_layer(large_scene.write_image(tmp_path / "image.tif"))
    gui_driver.add_layer(large_scene.write_rois(tmp_path / "rois.gpkg", 3))
    gui_driver.open_panel()
    gui_driver.select_combo_item(gui_driver.train_tab.input_selector.roi_combo, "rois")
    assert "Approximate" in gui_driver.train_tab.status_label.text()
    gui_driver.zoom_to_point(*to_map_coordinates(800, 800), 30)
    gui_driver.wait_until_idle()
    assert "Full-resolution" in gui_driver.train_tab.status_label.text()


def test_layer_nodata_causes_error_that_clears_with_it(panel_with_rois):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    controller, image_layer = tab.preview_controller, tab.input_selector.image_combo.current_layer

    def set_nodata_ranges(ranges):
        for band_number in range(1, image_layer.bandCount() + 1):
            image_layer.dataProvider().setUserNoDataValue(band_number, ranges)
        image_layer.triggerRepaint()
        driver.wait_until_idle()

    set_nodata_ranges([QgsRasterRange(0, 65535)])
    error_message = controller.error_message
    assert "nodata" in error_message
    assert tab.status_label.text() == error_message
    assert controller.overlay.image is None
    set_nodata_ranges([])
    assert error_message not in tab.status_label.text()
    assert controller.overlay.image is not None, tab.status_label.text()


def test_preview_reloads_overwritten_image(panel_with_rois):
    tab = panel_with_rois.train_tab
    initial_means = tab.spectral_plot.class_means
    write_raster("image.tif", read_raster("image.tif") + 100)
    tab.input_selector.roi_layer.layer.dataChanged.emit()
    panel_with_rois.wait_until_idle()
    assert tab.spectral_plot.class_means == pytest.approx(initial_means + 100)


def test_rendering_does_not_block_gui_and_skips_stale_extents(panel_with_rois, monkeypatch):
    driver, controller = panel_with_rois, panel_with_rois.train_tab.preview_controller
    release_event, classified_grids, displayed_grids = threading.Event(), [], []
    classify_view = PreviewModel.classify_view

    def classify_view_after_release(model, grid, *arguments):
        assert release_event.wait(30)
        classified_grids.append(grid)
        return classify_view(model, grid, *arguments)

    monkeypatch.setattr(PreviewModel, "classify_view", classify_view_after_release)
    controller.preview_rendered.connect(
        lambda: displayed_grids.append(controller.overlay.image_grid)
    )
    for column in range(0, 100, 10):
        driver.zoom_to_point(*to_map_coordinates(column, 100), 30)
        process_events(5)
    release_event.set()
    driver.wait_until_idle()
    assert len(classified_grids) == 2
    assert displayed_grids == classified_grids[1:]


def test_slow_training_renders_draft_first(panel_with_rois, monkeypatch):
    monkeypatch.setattr(preview_controller, "DRAFT_THRESHOLD_SECONDS", 0)
    tab, rendered_states = panel_with_rois.train_tab, []
    controller = tab.preview_controller

    def record_state():
        model = controller.preview_model.signatures.model
        rendered_states.append((model.model_name, controller.is_draft_displayed))

    controller.preview_rendered.connect(record_state)
    student_text = tab.model_combo.itemText(ModelType.STUDENT.value)
    panel_with_rois.select_combo_item(tab.model_combo, student_text)
    assert rendered_states == [("gaussian", True), ("student", False)]
    assert "Full-resolution" in tab.status_label.text()


@pytest.mark.parametrize("delay_milliseconds", [0, 4, 25])
@pytest.mark.parametrize("task", ["preview", "grow", "classify"])
@pytest.mark.parametrize("interruption", INTERRUPTIONS)
def test_panel_handles_interruption_of_background_task(
    panel_with_rois, interruption, task, delay_milliseconds
):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    x, y = to_map_coordinates(100, 100)
    layer = tab.input_selector.roi_layer.layer
    item_count = len(driver.canvas.scene().items())
    driver.click_widget(tab.roi_toolbar.polygon_button)
    driver.click_square_corners(x, y, 200)
    driver.click_map(x, y, RIGHT_BUTTON)
    if task == "grow":
        tab.roi_toolbar.grow_button.click()
        driver.click_map(x, y)
    elif task == "classify":
        schedule_dialog_input("")
        tab.classify_button.click()
    if delay_milliseconds:
        process_events(delay_milliseconds)

    INTERRUPTIONS[interruption](driver)

    if interruption == "unload":
        process_events(50)
        assert layer.isModified() and driver.canvas.mapTool() is None
        assert len(driver.canvas.scene().items()) == item_count - PANEL_CANVAS_ITEM_COUNT
        assert not driver.toolbar.actions() and not driver.menu.actions()
    else:
        driver.wait_until_idle()
        expects_preview = interruption == "change_crs" and task != "classify"
        assert (tab.preview_controller.overlay.image is not None) == expects_preview
