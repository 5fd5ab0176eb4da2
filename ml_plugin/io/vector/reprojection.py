"""Reprojection of paths to pixel coordinates, across the antimeridian and around the poles.

`x_period` is the x distance that equals 360° of longitude, in a CRS whose x is periodic.
"""

from __future__ import annotations

import numpy as np

from ...common.feedback import Feedback
from ..geo.crs import compute_x_period, is_same_crs, parse_crs, transform_points, wrap_x_coordinates
from ..geo.grid import IDENTITY_GEOTRANSFORM, Grid
from ..geo.run_length_mask import concatenate_ranges
from .geometry import RING_DIMENSION, VertexArrays

_EQUATOR_LENGTH_METRES = 4e7

# The following four constants are fractions of the length of the equator.
# The largest path for which a jump in longitude is interpreted as an antimeridian crossing.
_MAX_CROSSING_PATH_EXTENT = 20 / 360
# The longest edge that remains nearly straight in another CRS.
_MAX_EDGE_LENGTH = 1 / 360
# An edge whose x changes by more than this after reprojection is searched for a discontinuity.
_MIN_DISCONTINUITY_LENGTH = 1 / 40
# The largest grid for which paths are clamped to its neighbourhood before reprojection.
_MAX_LOCAL_GRID_EXTENT = 1 / 4

_MAX_INSERTED_VERTICES_PER_EDGE = 1000
_BISECTION_ITERATIONS = 30
# Paths with larger pixel coordinates are dropped.
_MAX_PIXEL_COORDINATE = 1e15


def transform_to_pixel_coordinates(
    paths: VertexArrays, crs: str, grid: Grid, feedback: Feedback
) -> VertexArrays:
    """Transform `paths` from `crs` to the pixel coordinates of `grid`.

    A path is dropped if one of its vertices cannot be transformed. If the x of the grid is
    periodic, a path appears once for each period in which it overlaps the grid.
    """
    if source_period := compute_x_period(crs or grid.crs):
        paths = _unwrap_small_paths(paths, source_period, feedback)
    if crs and grid.crs and not is_same_crs(crs, grid.crs):
        paths = _reproject_paths(paths, crs, grid)
    if grid_period := compute_x_period(grid.crs):
        paths = _replicate_into_x_range(paths, grid.x_range, grid_period)
    xy = grid.map_to_pixel(paths.xy)
    if grid.geotransform == IDENTITY_GEOTRANSFORM and (xy[:, 1] < 0).mean() > 0.5:
        xy[:, 1] *= -1  # QGIS draws a raster without georeferencing below the x axis
    _, max_coordinates = paths.compute_min_max(abs(xy).max(axis=1))
    valid_indices = np.flatnonzero(max_coordinates < _MAX_PIXEL_COORDINATE)  # also drops NaN
    return paths._replace(xy=xy).select_paths(valid_indices)


def _compute_equator_length(crs: str) -> float:
    """Return the approximate length of the equator in the units of `crs`."""
    return compute_x_period(crs) or _EQUATOR_LENGTH_METRES / parse_crs(crs).GetLinearUnits()


def _compute_hemisphere_signs(paths: VertexArrays) -> np.ndarray:
    """Return 1 for each of `paths` (n_paths,) that is centred north of y = 0, and otherwise -1."""
    min_y, max_y = paths.compute_min_max(paths.xy[:, 1])
    return np.copysign(1, min_y + max_y)


def _unwrap_x(paths: VertexArrays, x_period: float) -> np.ndarray:
    """Return the x (n_vertices,) of `paths` after phase unwrapping with `x_period`.

    The first vertex of each path is unchanged, and no edge spans more than half a period.
    """
    x = paths.xy[:, 0]
    wrap_counts = np.nan_to_num(np.diff(x, prepend=0) / x_period).round().cumsum()
    initial_counts = np.repeat(wrap_counts[paths.start_indices], paths.vertex_counts)
    return x - x_period * (wrap_counts - initial_counts)


def _unwrap_small_paths(paths: VertexArrays, x_period: float, feedback: Feedback) -> VertexArrays:
    """Unwrap the x of the `paths` that are small once unwrapped with `x_period`.

    A small polygon from 179° to -179° crosses the antimeridian, whereas a large one is a global
    mask.
    """
    x, y = paths.xy.T
    unwrapped_x = _unwrap_x(paths, x_period)
    (min_x, max_x), (min_y, max_y) = paths.compute_min_max(unwrapped_x), paths.compute_min_max(y)
    extents = np.maximum(max_x - min_x, max_y - min_y)
    small_path_mask = extents < _MAX_CROSSING_PATH_EXTENT * x_period
    # Unwrapping would collapse a latitude band from -180° to 180°.
    small_path_mask &= max_x - min_x > 1e-12 * x_period
    shifted_mask = np.repeat(small_path_mask, paths.vertex_counts)
    shifted_mask &= abs(unwrapped_x - x) > x_period / 2
    if shifted_mask.any():
        feedback.info(
            "Small geometries with longitudes on both sides of ±180° are interpreted as crossing "
            "the antimeridian."
        )
    return paths._replace(xy=np.column_stack([np.where(shifted_mask, unwrapped_x, x), y]))


def _reproject_paths(paths: VertexArrays, crs: str, grid: Grid) -> VertexArrays:
    """Reproject `paths` from `crs` to the map coordinates of `grid`, and repair discontinuities."""
    paths = _densify_paths(paths, _MAX_EDGE_LENGTH * _compute_equator_length(crs))
    x_period = compute_x_period(grid.crs)
    if not x_period:
        paths = _clamp_to_grid_neighbourhood(paths, crs, grid)
    projected_paths = paths._replace(xy=grid.reproject_points(paths.xy, crs))
    if not x_period:
        return _reroute_discontinuous_edges(projected_paths, paths, crs, grid)
    unwrapped_xy = np.column_stack([_unwrap_x(projected_paths, x_period), projected_paths.xy[:, 1]])
    return _close_polar_rings(projected_paths._replace(xy=unwrapped_xy), x_period)


def _densify_paths(paths: VertexArrays, max_edge_length: float) -> VertexArrays:
    """Subdivide the edges of `paths` evenly into segments shorter than `max_edge_length`."""
    edges = paths.build_edges()
    lengths = np.nan_to_num(np.hypot(*(edges.end_points - edges.start_points).T))
    counts = np.minimum(lengths // max_edge_length, _MAX_INSERTED_VERTICES_PER_EDGE)
    counts = counts.astype(np.int64)
    edge_indices = np.repeat(np.arange(len(counts)), counts)
    fractions = concatenate_ranges(np.ones_like(counts), counts) / (counts[edge_indices] + 1)
    starts, ends = edges.start_points[edge_indices], edges.end_points[edge_indices]
    return paths.insert_vertices(edges, edge_indices, starts + fractions[:, None] * (ends - starts))


def _clamp_to_grid_neighbourhood(paths: VertexArrays, crs: str, grid: Grid) -> VertexArrays:
    """Clamp the vertices of densified `paths` in `crs` to a padded bounding box of a local `grid`.

    Far from its centre, a projection can invert the interior of a polygon. Because the edges are
    short, clamping changes nothing that is well inside the box.
    """
    mesh = transform_points(
        grid.pixel_to_map(grid.mesh_points), grid.crs, crs, grid.transformations
    )
    x_period = compute_x_period(crs)
    mesh[:, 0] = wrap_x_coordinates(mesh[:, 0], mesh[len(mesh) // 2, 0], x_period)
    grid_extent, equator_length = np.ptp(mesh, axis=0).max(), _compute_equator_length(crs)
    is_local = grid_extent < _MAX_LOCAL_GRID_EXTENT * equator_length  # False for NaN
    if not is_local:
        return paths
    margin = grid_extent / 4 + 2 * _MAX_EDGE_LENGTH * equator_length
    min_xy, max_xy = mesh.min(axis=0) - margin, mesh.max(axis=0) + margin
    paths = _replicate_into_x_range(paths, (min_xy[0], max_xy[0]), x_period)
    return paths._replace(xy=paths.xy.clip(min_xy, max_xy))


def _close_polar_rings(paths: VertexArrays, x_period: float) -> VertexArrays:
    """Close the unwrapped rings of `paths` that end one `x_period` from their start.

    Such a ring encloses the nearer pole. It gets two vertices beyond that pole, and a closing one.
    """
    stop_indices = paths.start_indices + paths.vertex_counts
    start_points, end_points = paths.xy[paths.start_indices], paths.xy[stop_indices - 1]
    open_ring_mask = paths.dimensions == RING_DIMENSION
    open_ring_mask &= abs(end_points[:, 0] - start_points[:, 0]) > x_period / 2
    beyond_pole_y = x_period * _compute_hemisphere_signs(paths)
    corners = [
        np.column_stack([points[:, 0], beyond_pole_y]) for points in (end_points, start_points)
    ]
    closing_points = np.stack([*corners, start_points], axis=1)[open_ring_mask].reshape(-1, 2)
    xy = np.insert(paths.xy, np.repeat(stop_indices[open_ring_mask], 3), closing_points, axis=0)
    return paths._replace(xy=xy, vertex_counts=paths.vertex_counts + 3 * open_ring_mask)


def _reroute_discontinuous_edges(
    projected_paths: VertexArrays, source_paths: VertexArrays, crs: str, grid: Grid
) -> VertexArrays:
    """Route the edges that exit one side of a world map and enter the other around its outside.

    This applies to projections whose x is not periodic, such as Mollweide. `source_paths` are in
    `crs`, and `projected_paths` are the same vertices in the map coordinates of `grid`.
    """
    edges, equator_length = projected_paths.build_edges(), _compute_equator_length(grid.crs)
    min_jump = _MIN_DISCONTINUITY_LENGTH * equator_length
    edge_indices = np.flatnonzero(abs(edges.end_points - edges.start_points)[:, 0] > min_jump)
    if not len(edge_indices):
        return projected_paths

    # Bisect each edge in the source CRS, to find its points on either side of the discontinuity.
    vertex_indices = edges.start_vertex_indices[edge_indices]
    source_starts = source_paths.xy[vertex_indices]
    source_ends = source_paths.xy[vertex_indices + 1]
    exit_points, entry_points = edges.start_points[edge_indices], edges.end_points[edge_indices]
    for _ in range(_BISECTION_ITERATIONS):
        source_midpoints = (source_starts + source_ends) / 2
        midpoints = grid.reproject_points(source_midpoints, crs)
        exit_side_mask = abs(midpoints - exit_points)[:, :1] < abs(midpoints - entry_points)[:, :1]
        source_starts = np.where(exit_side_mask, source_midpoints, source_starts)
        exit_points = np.where(exit_side_mask, midpoints, exit_points)
        source_ends = np.where(exit_side_mask, source_ends, source_midpoints)
        entry_points = np.where(exit_side_mask, entry_points, midpoints)

    x_jumps = exit_points[:, 0] - entry_points[:, 0]
    outside_distance = 10 * equator_length
    outside_x = np.copysign(outside_distance, x_jumps)
    hemisphere_signs = _compute_hemisphere_signs(projected_paths)[edges.path_indices[edge_indices]]
    outside_y = outside_distance * hemisphere_signs
    corners = (
        (outside_x, exit_points[:, 1]),
        (outside_x, outside_y),
        (-outside_x, outside_y),
        (-outside_x, entry_points[:, 1]),
    )
    # (n_edges, 6, 2)
    routes = np.stack([exit_points, *map(np.column_stack, corners), entry_points], axis=1)
    # On an edge that the projection only stretches, bisection shrinks the jump to nothing.
    discontinuous_mask = abs(x_jumps) > min_jump / 2
    return projected_paths.insert_vertices(
        edges,
        np.repeat(edge_indices[discontinuous_mask], routes.shape[1]),
        routes[discontinuous_mask].reshape(-1, 2),
    )


def _replicate_into_x_range(
    paths: VertexArrays, x_range: tuple[float, float], x_period: float
) -> VertexArrays:
    """Return the copies of `paths`, shifted by multiples of `x_period`, that overlap `x_range`.

    A path typically has zero, one or two such copies.
    """
    x_shifts = np.unique(x_period * np.arange(-2, 3))  # only 0 if `x_period` is 0
    min_x, max_x = paths.compute_min_max(paths.xy[:, 0])
    path_indices, shift_indices = np.nonzero(
        (max_x[:, None] + x_shifts >= x_range[0]) & (min_x[:, None] + x_shifts <= x_range[1])
    )
    copies = paths.select_paths(path_indices)
    copies.xy[:, 0] += np.repeat(x_shifts[shift_indices], copies.vertex_counts)
    return copies
