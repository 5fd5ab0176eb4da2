"""The spectral profile plot."""

import pytest
from qgis.PyQt.QtGui import QColor

from support.gdal_io import read_raster
from support.gui_automation import wait_until
from support.panel_state import to_argb_array, to_map_coordinates


def test_plot_shows_class_means_and_cursor_pixel(panel_with_rois, synthetic_scene):
    tab = panel_with_rois.train_tab
    plot = tab.spectral_plot
    assert plot.class_means == pytest.approx(synthetic_scene.means, abs=20)
    panel_with_rois.move_mouse(*to_map_coordinates(30.5, 70.5))
    wait_until(lambda: plot.pixel_spectrum is not None)
    assert plot.pixel_spectrum.tolist() == read_raster("image.tif")[:, 70, 30].tolist()
    painted_colors = set(to_argb_array(plot.grab().toImage()).ravel().tolist())
    class_colors = {QColor(roi_class.color).rgba() for roi_class in tab.class_list.classes}
    assert class_colors <= painted_colors
