"""The preview as a map canvas item. It is not a layer, so it does not modify the project."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from qgis.core import QgsGeometry, QgsVectorLayer, QgsWkbTypes
from qgis.gui import QgsMapCanvas, QgsMapCanvasItem, QgsRubberBand
from qgis.PyQt.QtCore import QRectF
from qgis.PyQt.QtGui import QColor, QImage, QPainter, QTransform

from ...algorithms.adapters.crs import to_wkt_or_empty
from ...ml_plugin.io.geo.grid import Grid
from ...ml_plugin.io.vector.features import Features
from ..geometry import parse_wkb

if TYPE_CHECKING:
    from ...ml_plugin.jobs.preview import PreviewLabels

_OVERLAY_Z_VALUE = -5  # above the rendered map (-10) and below rubber bands (0)
_MAX_ROI_OUTLINES = 2000
_TRANSPARENT_ARGB = 0
# Rounding removes floating-point error, so that an unmoved image is drawn without resampling.
_TRANSFORM_DECIMALS = 6


def build_canvas_grid(canvas: QgsMapCanvas) -> Grid:
    """Return the grid of the screen pixels of `canvas`, including any rotation."""
    settings = canvas.mapSettings()
    width, height = max(1, settings.outputSize().width()), max(1, settings.outputSize().height())
    top_left, top_right, bottom_left = (
        settings.mapToPixel().toMapCoordinates(x, y) for x, y in ((0, 0), (width, 0), (0, height))
    )
    column_step = (top_right - top_left) / width
    row_step = (bottom_left - top_left) / height
    geotransform = (
        *(top_left.x(), column_step.x(), row_step.x()),
        *(top_left.y(), column_step.y(), row_step.y()),
    )
    return Grid(width, height, geotransform, to_wkt_or_empty(settings.destinationCrs()))


def colorize_labels(preview: PreviewLabels) -> QImage:
    """Return an image of the labels (n_rows, n_columns) of `preview` in their class colours.

    The label `n_classes` means no class, and is transparent.
    """
    class_colors = [QColor(map_class.color).rgba() for map_class in preview.classes]
    palette = np.array([*class_colors, _TRANSPARENT_ARGB], np.uint32)
    pixels = palette.take(preview.labels)
    height, width = pixels.shape
    return QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied).copy()


class PreviewOverlay(QgsMapCanvasItem):
    """A georeferenced image on the canvas, which follows pans and zooms until it is replaced."""

    def __init__(self, canvas: QgsMapCanvas) -> None:
        """Add an overlay without an image to `canvas`."""
        super().__init__(canvas)
        self._canvas = canvas
        self._bounds = QRectF()
        self.image: QImage | None = None
        self.image_grid: Grid | None = None
        self.setZValue(_OVERLAY_Z_VALUE)
        # The image covers the ROI layer's symbols, so the outlines are drawn again above it.
        self._roi_outlines = QgsRubberBand(canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
        self._roi_outlines.setFillColor(QColor(0, 0, 0, 0))
        self._roi_outlines.setStrokeColor(QColor("white"))
        self._is_preview_visible = True
        self.updatePosition()

    def set_image(self, image: QImage | None, image_grid: Grid | None = None) -> None:
        """Display `image`, which is georeferenced by `image_grid`; None clears the overlay."""
        self.image, self.image_grid = image, image_grid
        self.set_preview_visible(self._is_preview_visible)
        self.update()

    def set_roi_outlines(self, rois: Features, layer: QgsVectorLayer) -> None:
        """Outline the last `_MAX_ROI_OUTLINES` of `rois`, which are in the CRS of `layer`."""
        geometries = [parse_wkb(wkb) for wkb in rois.geometries[-_MAX_ROI_OUTLINES:] if wkb]
        self._roi_outlines.reset(layer.geometryType())
        if geometries:
            self._roi_outlines.setToGeometry(QgsGeometry.collectGeometry(geometries), layer)
        self.set_preview_visible(self._is_preview_visible)

    def set_preview_visible(self, is_visible: bool) -> None:
        """Show the image and the ROI outlines if `is_visible` and there is an image."""
        self._is_preview_visible = is_visible
        for item in (self, self._roi_outlines):
            item.setVisible(is_visible and self.image is not None)

    def remove_from_canvas(self) -> None:
        """Remove the overlay and the ROI outlines from the canvas scene."""
        for item in (self._roi_outlines, self):
            self._canvas.scene().removeItem(item)

    def updatePosition(self) -> None:
        """Resize the item to cover the canvas viewport."""
        self.prepareGeometryChange()
        self._bounds = QRectF(self._canvas.viewport().rect())

    def boundingRect(self) -> QRectF:
        """Return the rectangle of the canvas viewport."""
        return self._bounds

    def paint(self, painter: QPainter, *_: object) -> None:
        """Draw the image with `painter`, by the affine transform from its grid to the canvas."""
        if self.image is None or self.image_grid is None:
            return
        width, height = self.image_grid.width, self.image_grid.height
        image_corners = np.array([(0, 0), (width, 0), (0, height)], float)
        map_corners = self.image_grid.pixel_to_map(image_corners)
        top_left, top_right, bottom_left = build_canvas_grid(self._canvas).map_to_pixel(map_corners)
        column_step = (top_right - top_left) / width
        row_step = (bottom_left - top_left) / height
        coefficients = np.round([*column_step, *row_step, *top_left], _TRANSFORM_DECIMALS)
        painter.setTransform(QTransform(*coefficients), True)
        painter.drawImage(0, 0, self.image)
