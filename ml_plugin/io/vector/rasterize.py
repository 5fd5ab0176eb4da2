"""Rasterisation of vector features to run-length masks.

A polygon covers the pixels whose centres it contains or, if there are none, the pixel under one of
its interior points. A point or a line covers every pixel that it passes through.
"""

from __future__ import annotations

import struct
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from osgeo import ogr

from ...common.errors import GeoreferencingError, MaxlikError
from ...common.feedback import Feedback
from ..gdal_utils import require_not_none, translate_gdal_errors
from ..geo.grid import Grid
from ..geo.run_length_mask import RunLengthMask, concatenate_ranges
from .features import Features
from .geometry import (
    LINE_DIMENSION,
    POINT_DIMENSION,
    RING_DIMENSION,
    VertexArrays,
    extract_vertices,
)
from .reprojection import transform_to_pixel_coordinates

# As a fraction of an edge. Grid line crossings that are closer than this coincide, as they do where
# the edge passes through the corner of a pixel.
_MIN_SEGMENT_FRACTION = 1e-12


class _FeaturePoints(NamedTuple):
    """Points in pixel coordinates, each of which assigns one pixel to a feature."""

    xy: np.ndarray  # (n_points, 2)
    feature_indices: np.ndarray  # (n_points,)


def extract_pixel_vertices(features: Features, grid: Grid, feedback: Feedback) -> VertexArrays:
    """Return the paths of `features` in the pixel coordinates of `grid`."""
    return transform_to_pixel_coordinates(
        extract_vertices(features, feedback), features.crs, grid, feedback
    )


def rasterize_features(features: Features, grid: Grid, feedback: Feedback) -> RunLengthMask:
    """Return the runs of the pixels of `grid` that each of `features` covers."""
    return rasterize_vertices(extract_pixel_vertices(features, grid, feedback), grid)


def rasterize_vertices(paths: VertexArrays, grid: Grid) -> RunLengthMask:
    """Return the runs that `paths`, in the pixel coordinates of `grid`, cover."""
    points = paths.filter_by_dimension(POINT_DIMENSION)
    rings = paths.filter_by_dimension(RING_DIMENSION)
    polygon_runs = _fill_polygons(rings, grid)
    sliver_indices = np.flatnonzero(~np.isin(rings.feature_indices, polygon_runs.feature_indices))
    point_sets = [
        _FeaturePoints(points.xy, points.feature_indices),
        _traverse_lines(paths.filter_by_dimension(LINE_DIMENSION), grid),
        _find_interior_points(rings.select_paths(sliver_indices), grid),
    ]
    xy, feature_indices = map(np.concatenate, zip(*point_sets))
    inside_mask = ((xy >= 0) & (xy < (grid.width, grid.height))).all(axis=1)
    columns, rows = xy[inside_mask].astype(np.int64).T
    single_pixel_runs = RunLengthMask(rows, columns, columns + 1, feature_indices[inside_mask])
    runs = RunLengthMask(*map(np.concatenate, zip(polygon_runs, single_pixel_runs)))
    return runs.select_runs(np.argsort(runs.rows, kind="stable"))


def rasterize_mask(mask: Features | None, grid: Grid, feedback: Feedback) -> RunLengthMask | None:
    """Return the runs of `grid` to which `mask` restricts a job, or None if there is no `mask`.

    A mask that covers no pixel raises `GeoreferencingError`.
    """
    if mask is None:
        return None
    runs = rasterize_features(mask, grid, feedback)
    if not len(runs.rows):
        raise GeoreferencingError(
            "MASK does not overlap the image. Check its CRS and which of its features are selected."
        )
    return runs


def _count_centers_before(coordinates: np.ndarray, size: int) -> np.ndarray:
    """Return how many of `size` pixel centres along an axis precede each of `coordinates`."""
    return np.clip(np.floor(coordinates + 0.5), 0, size).astype(np.int64)


def _fill_polygons(rings: VertexArrays, grid: Grid) -> RunLengthMask:
    """Rasterise polygon `rings` on `grid` by scanline fill with the even-odd rule.

    The scanlines pass through the pixel centres. The runs are sorted by part, and not yet by row.
    """
    starts, ends, path_indices, _ = rings.build_edges()
    start_rows = _count_centers_before(np.minimum(starts[:, 1], ends[:, 1]), grid.height)
    stop_rows = _count_centers_before(np.maximum(starts[:, 1], ends[:, 1]), grid.height)
    row_counts = stop_rows - start_rows

    # The following arrays have one element per intersection of an edge with a scanline.
    rows = concatenate_ranges(start_rows, row_counts)
    edge_indices = np.repeat(np.arange(len(row_counts)), row_counts)
    (x, y), (dx, dy) = starts[edge_indices].T, (ends - starts)[edge_indices].T
    columns = _count_centers_before(x + (rows + 0.5 - y) * dx / dy, grid.width)
    order = np.lexsort((columns, rows, rings.part_ids[path_indices[edge_indices]]))
    entry_indices, exit_indices = order[0::2], order[1::2]
    runs = RunLengthMask(
        rows[entry_indices],
        columns[entry_indices],
        columns[exit_indices],
        rings.feature_indices[path_indices[edge_indices[entry_indices]]],
    )
    return runs.select_runs(runs.starts < runs.stops)


def _traverse_lines(lines: VertexArrays, grid: Grid) -> _FeaturePoints:
    """Return a point in each pixel of `grid` that `lines` pass through.

    Each edge is `start + t * (end - start)` for t in [0, 1]. Its crossings with the grid lines
    split it into segments that each lie in one pixel, and their midpoints are returned.
    """
    starts, ends, path_indices, _ = lines.build_edges()
    n_edges = len(path_indices)
    all_edge_indices = np.arange(n_edges)
    # The breakpoints of each edge: its two ends, and its crossings along each axis.
    index_arrays = [all_edge_indices, all_edge_indices]
    t_arrays = [np.zeros(n_edges), np.ones(n_edges)]
    for start, end, size in zip(starts.T, ends.T, (grid.width, grid.height)):
        start_lines = np.clip(np.floor(np.minimum(start, end)) + 1, 0, size + 1).astype(np.int64)
        stop_lines = np.clip(np.ceil(np.maximum(start, end)), 0, size + 1).astype(np.int64)
        crossing_counts = np.maximum(stop_lines - start_lines, 0)
        edge_indices = np.repeat(all_edge_indices, crossing_counts)
        grid_lines = concatenate_ranges(start_lines, crossing_counts)
        index_arrays.append(edge_indices)
        t_arrays.append((grid_lines - start[edge_indices]) / (end - start)[edge_indices])
    edge_indices, t = np.concatenate(index_arrays), np.concatenate(t_arrays)
    order = np.lexsort((t, edge_indices))
    edge_indices, t = edge_indices[order], t[order]

    same_edge_mask = edge_indices[1:] == edge_indices[:-1]
    segment_indices = np.flatnonzero(same_edge_mask & (np.diff(t) > _MIN_SEGMENT_FRACTION))
    edge_indices = edge_indices[segment_indices]
    midpoint_t = (t[segment_indices] + t[segment_indices + 1]) / 2
    xy = starts[edge_indices] + midpoint_t[:, None] * (ends - starts)[edge_indices]
    return _FeaturePoints(xy, lines.feature_indices[path_indices[edge_indices]])


def _find_interior_points(rings: VertexArrays, grid: Grid) -> _FeaturePoints:
    """Return one point per feature of `rings`, in its first polygon whose bounds overlap `grid`."""
    (left, right), (top, bottom) = (rings.compute_min_max(values) for values in rings.xy.T)
    overlap_mask = (right >= 0) & (left <= grid.width) & (bottom >= 0) & (top <= grid.height)
    rings = rings.select_paths(np.flatnonzero(overlap_mask))
    rings_by_feature: dict[int, list[np.ndarray]] = {}
    first_part_ids: dict[int, int] = {}
    for feature_index, part_id, ring in zip(
        rings.feature_indices, rings.part_ids, np.split(rings.xy, rings.start_indices[1:])
    ):
        if first_part_ids.setdefault(feature_index, part_id) == part_id:
            rings_by_feature.setdefault(feature_index, []).append(ring)
    points = [_find_point_on_surface(polygon) for polygon in rings_by_feature.values()]
    feature_indices = np.array(list(rings_by_feature), np.int64)
    return _FeaturePoints(np.array(points).reshape(-1, 2), feature_indices)


def _find_point_on_surface(rings: list[np.ndarray]) -> tuple[float, float]:
    """Return a point inside the polygon of `rings`, each (n_vertices, 2).

    A degenerate polygon has no interior, so its first vertex is returned.
    """
    wkb = struct.pack("<BII", ogr.wkbNDR, ogr.wkbPolygon, len(rings))
    wkb += b"".join(struct.pack("<I", len(ring)) + ring.astype("<f8").tobytes() for ring in rings)
    with suppress(MaxlikError), translate_gdal_errors("", "", strict=False):
        point = require_not_none(ogr.CreateGeometryFromWkb(wkb).PointOnSurface())
        if not point.IsEmpty():
            return point.GetX(), point.GetY()
    x, y = rings[0][0]
    return x, y
