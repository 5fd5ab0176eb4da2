"""Conversion of run-length masks and class maps to polygons."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from osgeo import gdal, ogr

from ...common.errors import LimitError
from ...common.feedback import Feedback
from ...common.limits import MAX_POLYGONS
from ..gdal_utils import create_vsimem_directory, require_not_none, translate_write_errors
from ..geo.grid import Grid
from ..geo.run_length_mask import RunLengthMask
from ..vector.features import Features


def polygonize_runs(runs: RunLengthMask, grid: Grid) -> bytes:
    """Return the union of `runs` as a WKB multipolygon, in the CRS of `grid`."""
    rectangles = ogr.Geometry(ogr.wkbMultiPolygon)
    for row, start, stop in zip(runs.rows, runs.starts, runs.stops):
        corners = [(start, row), (stop, row), (stop, row + 1), (start, row + 1), (start, row)]
        xy = grid.display_grid.pixel_to_map(np.array(corners, float))
        ring_wkt = ", ".join(f"{x!r} {y!r}" for x, y in xy.tolist())
        rectangles.AddGeometry(ogr.CreateGeometryFromWkt(f"POLYGON (({ring_wkt}))"))
    return bytes(ogr.ForceToMultiPolygon(rectangles.UnionCascaded()).ExportToIsoWkb())


def polygonize_raster(path: Path, grid: Grid, feedback: Feedback) -> Features:
    """Return a multipolygon for each 8-connected component of the raster at `path`.

    Its label is the pixel value. A component whose pixels touch only at a corner has several
    parts. The geotransform of the file is overwritten with that of `grid`.
    """
    with translate_write_errors(path), create_vsimem_directory() as memory_directory:
        components = _trace_components(path, grid, f"{memory_directory}/polygons.gpkg", feedback)
    return Features([wkb for wkb, _ in components], [label for _, label in components], grid.crs)


def _trace_components(
    raster_path: Path, grid: Grid, geopackage_path: str, feedback: Feedback
) -> list[tuple[bytes, int]]:
    """Return the WKB and the pixel value of each connected component of `raster_path`.

    `gdal.Polygonize` writes to the temporary `geopackage_path`. More than `MAX_POLYGONS`
    components raise `LimitError`.
    """
    raster_dataset = require_not_none(gdal.Open(str(raster_path), gdal.GA_Update))
    raster_dataset.SetGeoTransform(grid.geotransform)
    band = raster_dataset.GetRasterBand(1)
    vector_dataset = require_not_none(ogr.GetDriverByName("GPKG").CreateDataSource(geopackage_path))
    layer = vector_dataset.CreateLayer("polygons", None, ogr.wkbPolygon, ["SPATIAL_INDEX=NO"])
    layer.CreateField(ogr.FieldDefn("label", ogr.OFTInteger))

    def on_progress(*_: object) -> bool:
        """Return whether GDAL should continue."""
        return not feedback.cancelled() and layer.GetFeatureCount() <= MAX_POLYGONS

    layer.StartTransaction()
    try:
        gdal.Polygonize(band, band.GetMaskBand(), layer, 0, ["8CONNECTED=8"], callback=on_progress)
    finally:  # these exceptions replace the error that GDAL reports when it is interrupted
        layer.CommitTransaction()
        feedback.raise_if_cancelled()
        if layer.GetFeatureCount() > MAX_POLYGONS:
            raise LimitError(
                f"The map has more than {MAX_POLYGONS:,} connected regions, which is the limit for "
                "POLYGONS. Increase the minimum mapping unit, MIN_PIXELS."
            )
    return [(_to_valid_wkb(feature.GetGeometryRef()), feature.GetField(0)) for feature in layer]


def _to_valid_wkb(polygon: ogr.Geometry) -> bytes:
    """Return `polygon` as a WKB multipolygon, repaired if it is invalid and GEOS can repair it."""
    gdal.PushErrorHandler("CPLQuietErrorHandler")  # GEOS logs a warning for each invalid polygon
    try:
        if not polygon.IsValid():
            polygon = polygon.MakeValid() or polygon
    finally:
        gdal.PopErrorHandler()
    return bytes(ogr.ForceToMultiPolygon(polygon).ExportToIsoWkb())
