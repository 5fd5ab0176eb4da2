"""The map canvas during labelling: one reference image, and the outline of one pixel."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsGeometry,
    QgsMapLayer,
    QgsProject,
    QgsRasterLayer,
    QgsWkbTypes,
)
from qgis.gui import QgsMapCanvas, QgsRubberBand
from qgis.PyQt.QtGui import QColor

from ...algorithms.adapters.crs import to_wkt_or_empty
from ...algorithms.adapters.recent_inputs import is_gdal_raster_layer
from ...ml_plugin.io.geo.grid import Grid
from ...ml_plugin.io.geo.run_length_mask import RunLengthMask
from ...ml_plugin.io.output.polygonize import polygonize_runs
from ..geometry import parse_wkb

_INITIAL_EXTENT_PIXELS = 50  # the side of the first view, in pixels of the class map


def _is_basemap(layer: QgsMapLayer) -> bool:
    """Return whether `layer` is a raster that GDAL does not provide, such as XYZ tiles or WMS."""
    return isinstance(layer, QgsRasterLayer) and not is_gdal_raster_layer(layer)


def has_visible_basemap(canvas: QgsMapCanvas) -> bool:
    """Return whether `canvas` displays a web basemap."""
    return any(map(_is_basemap, canvas.layers()))


def restore_layer_visibility(visible_layer_ids: Sequence[str], image_ids: Sequence[str]) -> None:
    """Show the layers `visible_layer_ids`, and hide those of `image_ids` that are not among them.

    This reverts the changes that a `PixelHighlighter` makes to the layer tree.
    """
    for node in QgsProject.instance().layerTreeRoot().findLayers():
        if node.layerId() in (*visible_layer_ids, *image_ids):
            node.setItemVisibilityChecked(node.layerId() in visible_layer_ids)


class PixelHighlighter:
    """An outline of one map pixel over a reference image.

    All other layers are hidden until `teardown`, since any of them could reveal the mapped class
    and bias the label.
    """

    def __init__(self, canvas: QgsMapCanvas, map_grid: Grid, image_ids: Sequence[str]) -> None:
        """Hide the layers of `canvas`, and prepare to outline pixels of `map_grid`.

        `image_ids` are the layer ids of the reference images in date order. If it is empty,
        basemaps stay visible.
        """
        self._canvas = canvas
        self._map_grid = map_grid
        self._image_ids = image_ids
        self._saved_extent = canvas.extent()
        self._saved_crs = canvas.mapSettings().destinationCrs()
        self._has_zoomed = False  # only the first point sets the scale, so the user can change it
        self.rubber_band = QgsRubberBand(canvas, QgsWkbTypes.GeometryType.PolygonGeometry)
        self.rubber_band.setFillColor(QColor(0, 0, 0, 0))
        self.rubber_band.setStrokeColor(QColor("yellow"))
        self.rubber_band.setSecondaryStrokeColor(QColor("black"))
        self.rubber_band.setWidth(2)
        nodes = QgsProject.instance().layerTreeRoot().findLayers()
        self.saved_visible_layer_ids = [
            node.layerId() for node in nodes if node.itemVisibilityChecked()
        ]
        for node in nodes:
            if image_ids or not _is_basemap(node.layer()):
                node.setItemVisibilityChecked(False)

    def show_date_image(self, date_index: int) -> None:
        """Show only the reference image at `date_index`, or the first if that date has none."""
        visible_index = date_index if date_index < len(self._image_ids) else 0
        for layer_id in self._image_ids:
            if (node := QgsProject.instance().layerTreeRoot().findLayer(layer_id)) is None:
                continue
            if layer_id == self._image_ids[visible_index]:
                node.setItemVisibilityCheckedParentRecursive(True)
            else:
                node.setItemVisibilityChecked(False)

    def highlight_pixel(self, geometry: QgsGeometry, crs: QgsCoordinateReferenceSystem) -> bool:
        """Outline and pan to the map pixel at `geometry` in `crs`; return whether there is one."""
        self.rubber_band.reset(QgsWkbTypes.GeometryType.PolygonGeometry)
        if (outline := self._find_pixel_outline(geometry, crs)) is None:
            return False
        self.rubber_band.setToGeometry(outline, None)
        extent = outline.boundingBox()
        if self._has_zoomed:
            self._canvas.setCenter(extent.center())
        else:
            extent.scale(_INITIAL_EXTENT_PIXELS)
            self._canvas.setExtent(extent)
            self._has_zoomed = True
        self._canvas.refresh()
        return True

    def teardown(self) -> None:
        """Remove the outline, and restore the layer visibility and the extent.

        At the current extent, the restored map would reveal the class of the current point.
        """
        self._canvas.scene().removeItem(self.rubber_band)
        if self._saved_crs == self._canvas.mapSettings().destinationCrs():
            self._canvas.setExtent(self._saved_extent)
            self._canvas.refresh()
        restore_layer_visibility(self.saved_visible_layer_ids, self._image_ids)

    def _find_pixel_outline(
        self, geometry: QgsGeometry, crs: QgsCoordinateReferenceSystem
    ) -> QgsGeometry | None:
        """Return the polygon, in the canvas CRS, of any map pixel at `geometry` in `crs`."""
        if geometry.isEmpty():
            return None
        point = geometry.centroid().asPoint()
        window = self._map_grid.find_pixel_window((point.x(), point.y()), to_wkt_or_empty(crs))
        if window is None:
            return None
        outline = parse_wkb(polygonize_runs(RunLengthMask.from_window(window), self._map_grid))
        map_crs = QgsCoordinateReferenceSystem.fromWkt(self._map_grid.crs)
        canvas_crs = self._canvas.mapSettings().destinationCrs()
        try:
            outline.transform(QgsCoordinateTransform(map_crs, canvas_crs, QgsProject.instance()))
        except QgsCsException:
            return None
        return outline
