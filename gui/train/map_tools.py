"""Map tools that capture a point or a polygon, in the canvas CRS."""

from __future__ import annotations

from qgis.core import QgsApplication, QgsGeometry, QgsPointXY, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsMapMouseEvent, QgsMapTool, QgsRubberBand
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QColor, QKeyEvent

_MIN_POLYGON_VERTICES = 3
_FILL_COLOR = QColor(255, 255, 255, 70)


class PointMapTool(QgsMapTool):
    """A map tool that emits the position of each left click."""

    clicked = pyqtSignal(QgsPointXY)

    def __init__(self, canvas: QgsMapCanvas) -> None:
        """Create the tool for `canvas`."""
        super().__init__(canvas)
        self.setCursor(QgsApplication.getThemeCursor(QgsApplication.Cursor.Sampler))

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        """Emit `clicked` if `event` is of the left button."""
        if event.button() == Qt.MouseButton.LeftButton:
            self.clicked.emit(event.mapPoint())


class PolygonMapTool(QgsMapTool):
    """A map tool that digitises a polygon with the clicks and keys of QGIS's capture tools."""

    polygon_completed = pyqtSignal(QgsGeometry)

    def __init__(self, canvas: QgsMapCanvas) -> None:
        """Create the tool and its rubber band on `canvas`."""
        super().__init__(canvas)
        self.setCursor(QgsApplication.getThemeCursor(QgsApplication.Cursor.CapturePoint))
        self._vertices: list[QgsPointXY] = []
        self._finishes_on_release = False  # the release of a double click adds no vertex
        self.rubber_band = QgsRubberBand(canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
        self.rubber_band.setFillColor(_FILL_COLOR)
        self.rubber_band.setStrokeColor(QColor("white"))
        self.rubber_band.setSecondaryStrokeColor(QColor("black"))

    def canvasReleaseEvent(self, event: QgsMapMouseEvent) -> None:
        """Add a vertex at a left-click `event`; finish on a right click or a double click."""
        if self._finishes_on_release or event.button() == Qt.MouseButton.RightButton:
            self._finish_polygon()
        elif event.button() == Qt.MouseButton.LeftButton:
            self._vertices.append(event.snapPoint())
            self._update_rubber_band()

    def canvasDoubleClickEvent(self, event: QgsMapMouseEvent) -> None:
        """Finish at the release that follows `event`, if there are enough vertices."""
        self._finishes_on_release = len(self._vertices) >= _MIN_POLYGON_VERTICES

    def canvasMoveEvent(self, event: QgsMapMouseEvent) -> None:
        """Extend the rubber band to the position of `event`."""
        if self._vertices:
            self._update_rubber_band(event.snapPoint())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Remove a vertex, finish or discard if `event` is Backspace or Delete, Enter or Esc."""
        if not self._vertices:
            return
        if event.key() in (Qt.Key.Key_Backspace, Qt.Key.Key_Delete):
            self._vertices.pop()
            self._update_rubber_band()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._finish_polygon()
        elif event.key() == Qt.Key.Key_Escape:
            self.discard_polygon()
        else:
            return
        # To the canvas, an ignored event is a handled one. It would otherwise delete features.
        event.ignore()

    def deactivate(self) -> None:
        """Discard the unfinished polygon when another tool is activated."""
        self.discard_polygon()
        super().deactivate()

    def discard_polygon(self) -> None:
        """Remove all vertices of the unfinished polygon."""
        self._vertices = []
        self._finishes_on_release = False
        self._update_rubber_band()

    def _update_rubber_band(self, cursor_point: QgsPointXY | None = None) -> None:
        """Draw the vertices, followed by `cursor_point` if it is given."""
        self.rubber_band.reset(QgsWkbTypes.GeometryType.PolygonGeometry)
        for vertex in self._vertices:
            self.rubber_band.addPoint(vertex)
        if cursor_point is not None:
            self.rubber_band.addPoint(cursor_point)

    def _finish_polygon(self) -> None:
        """Emit the polygon if it has an area. A self-intersecting one becomes a multipolygon."""
        vertices = self._vertices
        self.discard_polygon()
        if len(vertices) >= _MIN_POLYGON_VERTICES:
            polygon = QgsGeometry.fromPolygonXY([vertices]).makeValid()
            polygon.convertGeometryCollectionToSubclass(QgsWkbTypes.GeometryType.PolygonGeometry)
            if polygon.area() > 0:
                self.polygon_completed.emit(polygon)
