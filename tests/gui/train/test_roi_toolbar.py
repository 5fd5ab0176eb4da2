"""Adding ROIs with the Polygon and Grow tools."""

import pytest
from qgis.core import QgsCoordinateReferenceSystem, QgsPointXY
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtTest import QTest

from support.gui_automation import LEFT_BUTTON, NO_MODIFIER, RIGHT_BUTTON
from support.panel_state import get_parcel_centers, get_preview_argb, to_map_coordinates


def get_newest_geometry(layer):
    """Return the geometry of the last feature added to `layer`; unsaved ids count down from -1."""
    return min(layer.getFeatures(), key=lambda feature: feature.id()).geometry()


def test_polygon_tool_handles_escape_backspace_enter_and_double_click(panel_with_rois):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    layer = tab.input_selector.roi_layer.layer
    x, y = to_map_coordinates(100, 100)
    initial_count = layer.featureCount()
    driver.click_widget(tab.roi_toolbar.polygon_button)
    driver.click_square_corners(x, y, 300)
    driver.press_key(Qt.Key.Key_Escape)
    driver.click_map(x, y)
    driver.click_map(x, y, RIGHT_BUTTON)
    assert layer.featureCount() == initial_count

    driver.click_square_corners(x, y, 300)
    driver.press_key(Qt.Key.Key_Backspace)
    driver.press_key(Qt.Key.Key_Return)
    assert get_newest_geometry(layer).area() == pytest.approx(600**2 / 2, rel=0.1)

    driver.click_square_corners(x, y, 600)
    last_corner = driver.to_viewport_point(x - 600, y + 600)
    QTest.mouseDClick(driver.canvas.viewport(), LEFT_BUTTON, NO_MODIFIER, last_corner)
    QTest.mouseRelease(driver.canvas.viewport(), LEFT_BUTTON, NO_MODIFIER, last_corner)
    driver.wait_until_idle()
    assert get_newest_geometry(layer).area() == pytest.approx(1200**2, rel=0.1)
    assert layer.featureCount() == initial_count + 2


def test_grow_tool_transforms_roi_from_project_crs(panel_with_rois, synthetic_scene):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    layer = tab.input_selector.roi_layer.layer
    x, y = get_parcel_centers(synthetic_scene, 1)[0]
    driver.project.setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    driver.canvas.zoomToFullExtent()
    seed_point = driver.canvas.mapSettings().layerToMapCoordinates(layer, QgsPointXY(x, y))
    driver.click_widget(tab.roi_toolbar.grow_button)
    driver.click_map(seed_point.x(), seed_point.y())
    driver.wait_until_idle()
    assert get_newest_geometry(layer).centroid().asPoint().distance(x, y) < 90
    screen_pixel = driver.to_viewport_point(seed_point.x(), seed_point.y())
    expected_argb = QColor(tab.class_list.selected_class.color).rgba()
    assert get_preview_argb(driver)[screen_pixel.y(), screen_pixel.x()] == expected_argb
