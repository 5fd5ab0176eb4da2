"""The buttons that add an ROI by digitising a polygon or by region growing."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsGeometry, QgsPointXY
from qgis.gui import QgisInterface, QgsMapTool
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QDoubleSpinBox, QWidget

from ...algorithms.adapters.resources import tr
from ..signal_connections import SignalConnections
from ..widgets import create_row_layout, create_tool_button
from .map_tools import PointMapTool, PolygonMapTool
from .preview_controller import AddRoiCallback, PreviewController

# Region growing tolerances, in standard deviations of the image's local noise.
DEFAULT_GROW_TOLERANCE = 2.0
_MIN_GROW_TOLERANCE = 0.5
_MAX_GROW_TOLERANCE = 20
_GROW_TOLERANCE_STEP = 0.5


class RoiToolbar(QWidget):
    """The Polygon and Grow buttons, their map tools, and the region growing tolerance."""

    tool_changed = pyqtSignal()

    def __init__(
        self,
        iface: QgisInterface,
        controller: PreviewController,
        create_add_callback: Callable[[], AddRoiCallback],
        connections: SignalConnections,
    ) -> None:
        """Create the map tools on the canvas of `iface`, and register its signals in `connections`.

        `controller` grows regions. `create_add_callback` is called at the time of the click, so
        that a region that is grown in the background gets the class that was selected then.
        """
        super().__init__()
        self._canvas = iface.mapCanvas()
        self._controller = controller
        self._create_add_callback = create_add_callback
        self._polygon_tool = PolygonMapTool(self._canvas)
        self._polygon_tool.polygon_completed.connect(self._add_polygon_roi)
        self._seed_tool = PointMapTool(self._canvas)
        self._seed_tool.clicked.connect(self._grow_roi)
        self._create_widgets()
        connections.connect_signal(self._canvas.mapToolSet, lambda *_: self._update_buttons())
        connections.connect_signal(
            self._canvas.destinationCrsChanged, self._polygon_tool.discard_polygon
        )

    @property
    def tool_hint(self) -> str:
        """The instruction for the active tool, or "" if neither is active."""
        if self.polygon_button.isChecked():
            return tr("Click to add vertices. Right-click to finish.")
        if self.grow_button.isChecked():
            return tr("Click a seed pixel of the class.")
        return ""

    def deactivate_tools(self) -> None:
        """Unset both map tools, and uncheck their buttons."""
        for tool in (self._polygon_tool, self._seed_tool):
            self._canvas.unsetMapTool(tool)
        for button in (self.polygon_button, self.grow_button):
            button.setChecked(False)

    def teardown(self) -> None:
        """Delete the map tools, and remove the rubber band from the canvas."""
        self.deactivate_tools()
        self._canvas.scene().removeItem(self._polygon_tool.rubber_band)
        for tool in (self._polygon_tool, self._seed_tool):
            tool.deleteLater()

    def _create_widgets(self) -> None:
        """Create and lay out the two buttons and the tolerance spin box."""
        self.polygon_button = create_tool_button(
            tr("Polygon"),
            tr("Digitise a polygon ROI."),
            lambda: self._toggle_tool(self._polygon_tool),
            "mActionCapturePolygon",
        )
        self.grow_button = create_tool_button(
            tr("Grow"),
            tr("Region growing: selects similar adjacent pixels."),
            lambda: self._toggle_tool(self._seed_tool),
            "mActionSelectFreehand",
        )
        for button in (self.polygon_button, self.grow_button):
            button.setCheckable(True)
        self.tolerance_spin_box = spin_box = QDoubleSpinBox()
        spin_box.setPrefix(tr("Tolerance") + " ")
        spin_box.setToolTip(
            tr("Maximum spectral distance for Grow, in standard deviations of the local noise.")
        )
        spin_box.setRange(_MIN_GROW_TOLERANCE, _MAX_GROW_TOLERANCE)
        spin_box.setDecimals(1)
        spin_box.setSingleStep(_GROW_TOLERANCE_STEP)
        spin_box.setValue(DEFAULT_GROW_TOLERANCE)
        layout = create_row_layout(
            self.polygon_button, self.grow_button, spin_box, stretch_widget=spin_box
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def _toggle_tool(self, tool: QgsMapTool) -> None:
        """Activate `tool`, or deactivate it if it is active."""
        if self._canvas.mapTool() is tool:
            self._canvas.unsetMapTool(tool)
        else:
            self._canvas.setMapTool(tool)
            self._canvas.setFocus()
        self._update_buttons()

    def _update_buttons(self) -> None:
        """Check the button of the active map tool, and emit `tool_changed`."""
        self.polygon_button.setChecked(self._canvas.mapTool() is self._polygon_tool)
        self.grow_button.setChecked(self._canvas.mapTool() is self._seed_tool)
        self.tool_changed.emit()

    def _add_polygon_roi(self, polygon: QgsGeometry) -> None:
        """Add `polygon`, which is in the canvas CRS, as an ROI."""
        add_roi = self._create_add_callback()
        add_roi(polygon, self._canvas.mapSettings().destinationCrs())

    def _grow_roi(self, seed_point: QgsPointXY) -> None:
        """Start growing an ROI from `seed_point`."""
        tolerance = self.tolerance_spin_box.value()
        self._controller.grow_region(seed_point, tolerance, self._create_add_callback())
