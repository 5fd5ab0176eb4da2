"""Geometries as flat arrays of vertices, for vectorised processing.

A *path* is a single point, a line string or a closed polygon ring. A *part* is one point, line or
polygon of a feature, so the rings of a polygon are the paths of one part.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from osgeo import ogr

from ...common.feedback import Feedback
from ..gdal_utils import require_not_none, translate_gdal_errors
from ..geo.run_length_mask import concatenate_ranges
from .features import Features

# The topological dimension of the part to which a path belongs.
POINT_DIMENSION = 0
LINE_DIMENSION = 1
RING_DIMENSION = 2

# The layout and the first five bytes of a two-dimensional point in little-endian WKB.
_WKB_POINT_DTYPE = np.dtype([("byte_order", "u1"), ("type", "<u4"), ("xy", "<f8", 2)])
_WKB_POINT_HEADER = b"\x01\x01\x00\x00\x00"


class EdgeArrays(NamedTuple):
    """The straight segments between consecutive vertices of paths."""

    start_points: np.ndarray  # (n_edges, 2)
    end_points: np.ndarray  # (n_edges, 2)
    path_indices: np.ndarray  # (n_edges,)
    start_vertex_indices: np.ndarray  # (n_edges,), into `VertexArrays.xy`


class VertexArrays(NamedTuple):
    """A ragged array of paths: their concatenated vertices, and the attributes of each path."""

    xy: np.ndarray  # (n_vertices, 2)
    vertex_counts: np.ndarray  # (n_paths,)
    feature_indices: np.ndarray  # (n_paths,)
    part_ids: np.ndarray  # (n_paths,), equal for the rings of one polygon
    dimensions: np.ndarray  # (n_paths,)

    @property
    def start_indices(self) -> np.ndarray:
        """The index in `xy` of the first vertex of each path (n_paths,)."""
        return np.cumsum(self.vertex_counts) - self.vertex_counts

    def select_paths(self, path_indices: np.ndarray) -> VertexArrays:
        """Return a copy of the paths at `path_indices`, which may contain repetitions."""
        vertex_indices = concatenate_ranges(
            self.start_indices[path_indices], self.vertex_counts[path_indices]
        )
        return VertexArrays(self.xy[vertex_indices], *(array[path_indices] for array in self[1:]))

    def filter_by_dimension(self, dimension: int) -> VertexArrays:
        """Return the paths of one `dimension`, such as `RING_DIMENSION`."""
        return self.select_paths(np.flatnonzero(self.dimensions == dimension))

    def build_edges(self) -> EdgeArrays:
        """Return the edges between consecutive vertices of each path."""
        path_indices = np.repeat(np.arange(len(self.vertex_counts)), self.vertex_counts)
        start_indices = np.flatnonzero(path_indices[1:] == path_indices[:-1])
        start_points, end_points = self.xy[start_indices], self.xy[start_indices + 1]
        return EdgeArrays(start_points, end_points, path_indices[start_indices], start_indices)

    def insert_vertices(
        self, edges: EdgeArrays, edge_indices: np.ndarray, points: np.ndarray
    ) -> VertexArrays:
        """Return the paths with `points` (n_points, 2) inserted, in order, into their `edges`.

        `edge_indices` (n_points,) selects the edge of each point.
        """
        xy = np.insert(self.xy, edges.start_vertex_indices[edge_indices] + 1, points, axis=0)
        n_paths = len(self.vertex_counts)
        inserted_counts = np.bincount(edges.path_indices[edge_indices], minlength=n_paths)
        return self._replace(xy=xy, vertex_counts=self.vertex_counts + inserted_counts)

    def compute_min_max(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the minimum and maximum, each (n_paths,), of `values` (n_vertices,) per path."""
        indices = self.start_indices
        return np.minimum.reduceat(values, indices), np.maximum.reduceat(values, indices)


def extract_vertices(features: Features, feedback: Feedback) -> VertexArrays:
    """Return the paths of `features` in their CRS, with curves linearised and without Z or M."""
    wkb_by_index = {index: bytes(wkb) for index, wkb in enumerate(features.geometries) if wkb}
    # A layer can have hundreds of thousands of points, so numpy decodes them all at once.
    point_indices = [index for index, wkb in wkb_by_index.items() if _is_2d_point(wkb)]
    point_buffer = b"".join(wkb_by_index.pop(index) for index in point_indices)
    vertex_arrays = [np.frombuffer(point_buffer, _WKB_POINT_DTYPE)["xy"]]
    # (vertex count, feature index, part ID, dimension) of each path.
    path_records = [(1, index, 0, POINT_DIMENSION) for index in point_indices]
    with translate_gdal_errors(
        "A geometry cannot be read", "Run Fix geometries on its layer.", strict=False
    ):
        for feature_index, wkb in wkb_by_index.items():
            feedback.raise_if_cancelled()
            geometry = require_not_none(ogr.CreateGeometryFromWkb(wkb))
            if geometry.HasCurveGeometry():
                geometry = geometry.GetLinearGeometry()
            for dimension, paths in _iter_parts(geometry):
                part_id = len(path_records)
                vertex_arrays += paths
                path_records += [(len(path), feature_index, part_id, dimension) for path in paths]
    path_attributes = np.array(path_records, np.int64).reshape(-1, 4).T
    return VertexArrays(np.concatenate(vertex_arrays), *path_attributes)


def _is_2d_point(wkb: bytes) -> bool:
    """Return whether `wkb` has the layout of `_WKB_POINT_DTYPE`."""
    return len(wkb) == _WKB_POINT_DTYPE.itemsize and wkb.startswith(_WKB_POINT_HEADER)


def _iter_parts(geometry: ogr.Geometry) -> Iterator[tuple[int, list[np.ndarray]]]:
    """Yield the dimension and the paths, each (n_vertices, 2), of every part of `geometry`."""
    members = [geometry.GetGeometryRef(index) for index in range(geometry.GetGeometryCount())]
    if geometry.GetGeometryName() in ("POLYGON", "TRIANGLE"):
        rings = [points for ring in members if (points := ring.GetPoints(2))]
        # Repeating the first vertex closes any ring that was stored open.
        yield RING_DIMENSION, [np.array([*points, points[0]]) for points in rings]
    elif members:
        for member in members:
            yield from _iter_parts(member)
    elif not geometry.IsEmpty():
        points = np.array(geometry.GetPoints(2))
        yield LINE_DIMENSION if len(points) > 1 else POINT_DIMENSION, [points]
