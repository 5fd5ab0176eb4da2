"""The layers of the class maps that the panel writes."""

import os

from support.panel_state import get_parcel_centers


def test_class_map_layers_are_replaced_on_overwrite_and_hidden_by_new_roi(
    panel_with_rois, synthetic_scene
):
    driver, tab = panel_with_rois, panel_with_rois.train_tab
    for map_name in ("first", "second"):
        driver.click_widget(tab.classify_button, dialog_text=map_name)
    os.remove("second.tif")  # avoids the file dialog's overwrite prompt
    driver.click_widget(tab.classify_button, dialog_text="second")
    visible_layers = driver.canvas.layers()
    assert [layer.name() for layer in visible_layers] == ["second", "first", "rois", "image"]
    assert driver.label_tab.map_combo.current_layer is visible_layers[0]

    driver.click_widget(tab.roi_toolbar.polygon_button)
    driver.draw_square(*get_parcel_centers(synthetic_scene, 1)[0], 100)
    assert [layer.name() for layer in driver.canvas.layers()] == ["rois", "image"]
    assert tab.preview_controller.overlay.image is not None
