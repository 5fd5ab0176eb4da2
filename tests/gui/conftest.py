"""Fixtures that load the plugin into a window."""

import gc
import sys

import pytest

from support.gui_automation import GuiDriver
from support.synthetic_scenes import SyntheticScene


@pytest.fixture
def gui_driver(monkeypatch):
    """Yield a `GuiDriver`, and raise any exception of a slot, which Qt does not propagate."""
    slot_errors = []
    monkeypatch.setattr(sys, "excepthook", lambda _type, error, _trace: slot_errors.append(error))
    driver = GuiDriver()
    gc.collect()
    yield driver
    driver.close()
    if slot_errors:
        raise slot_errors[0]


@pytest.fixture
def synthetic_scene():
    """Return a scene of 200 × 200 pixels, 5 bands and 4 classes."""
    return SyntheticScene(200, 5, 4, parcel_size=40, seed=2)


@pytest.fixture
def panel_with_rois(gui_driver, synthetic_scene, tmp_path):
    """Return a driver whose panel previews `synthetic_scene`, with ROIs that have class codes."""
    gui_driver.add_layer(synthetic_scene.write_image(tmp_path / "image.tif"))
    gui_driver.add_layer(synthetic_scene.write_rois(tmp_path / "rois.gpkg", 4))
    gui_driver.open_panel()
    gui_driver.select_combo_item(gui_driver.train_tab.input_selector.roi_combo, "rois")
    assert gui_driver.train_tab.preview_controller.overlay.image is not None
    return gui_driver
