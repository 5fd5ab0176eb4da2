"""The ground area of pixels, on the ellipsoid of the grid's CRS.

Areas are computed at a mesh of nodes and interpolated bilinearly. Pixels that are off the globe,
such as those in the corners of a Mollweide world map, have no area.
"""

from __future__ import annotations

import math

import numpy as np

from ...common.feedback import Feedback
from ...common.lazy_imports import ndimage
from .crs import (
    compute_x_period,
    get_geographic_crs,
    parse_crs,
    transform_points,
    wrap_x_coordinates,
)
from .grid import Grid, Window, interpolate_bilinear
from .run_length_mask import RunLengthMask

# If a projection is this close to equal-area over the full grid, as UTM is within its zone, pixels
# keep their nominal area. A 30 m pixel then has the conventional 0.09 ha.
_MAX_NOMINAL_AREA_ERROR = 0.0025
# The distance between nodes, unless that would exceed the maximum number of nodes.
_NODE_SPACING_METRES = 10_000
_MAX_NODE_COLUMNS = 65
_MAX_NODE_ROWS = 257
# An approximation, which only determines the node spacing of geographic grids.
_EARTH_RADIUS_METRES = 6.4e6
_SQUARE_METRES_PER_HECTARE = 1e4
# The step of the central differences, in pixels.
_DIFFERENCE_STEP = 1 / 64
# This tolerance is wide because some inverse projections are only approximate.
_MAX_ROUND_TRIP_ERROR_METRES = 10_000
# Batch sizes, which limit the memory use.
_MAX_BATCH_ROWS = 1024
_MAX_STRIP_PIXELS = 2**20


class PixelAreas:
    """The area of each pixel of `grid`, in hectares.

    If the grid has no CRS, or lies entirely off the globe, areas are NaN and `feedback` receives a
    warning. If it lies partly off the globe, `globe_runs` masks the pixels that are on it.
    """

    def __init__(self, grid: Grid, feedback: Feedback) -> None:
        self.grid = grid
        self.globe_runs: RunLengthMask | None = None
        self._nominal_area = math.nan
        # (n_node_rows, n_node_columns), or None if every pixel has the nominal area.
        self._node_areas: np.ndarray | None = None
        if not grid.crs:
            feedback.warn("The raster has no CRS, so hectares are left empty. Assign a CRS to it.")
            return
        spatial_reference = parse_crs(grid.crs)
        is_geographic = spatial_reference.IsGeographic()
        if is_geographic:
            metres_per_unit = spatial_reference.GetAngularUnits() * _EARTH_RADIUS_METRES
        else:
            metres_per_unit = spatial_reference.GetLinearUnits()
        area_in_map_units = abs(float(np.linalg.det(grid.pixel_to_map_matrix)))
        self._nominal_area = area_in_map_units * metres_per_unit**2 / _SQUARE_METRES_PER_HECTARE
        if is_geographic or spatial_reference.IsProjected():
            self._initialize_nodes(is_geographic, feedback)

    def get_window_areas(self, window: Window) -> float | np.ndarray:
        """Return the pixel areas (n_rows, n_columns) in `window`, or a scalar if they are uniform.

        Pixels that are off the globe have an area of 0.
        """
        areas = self.get_unmasked_areas(window)
        return areas if self.globe_runs is None else areas * self.globe_runs.to_dense(window)

    def get_unmasked_areas(self, window: Window) -> float | np.ndarray:
        """Return the areas in `window` as `get_window_areas` does, but nonzero off the globe."""
        if self._node_areas is None:
            return self._nominal_area
        n_node_rows, n_node_columns = self._node_areas.shape
        nodes_per_row = (n_node_rows - 1) / max(self.grid.height - 1, 1)
        nodes_per_column = (n_node_columns - 1) / max(self.grid.width - 1, 1)
        node_rows = np.arange(window.y, window.y + window.height) * nodes_per_row
        node_columns = np.arange(window.x, window.x + window.width) * nodes_per_column
        return interpolate_bilinear(self._node_areas, node_rows, node_columns)

    def compute_run_areas(self, runs: RunLengthMask) -> np.ndarray:
        """Return the area (n_runs,) of each of `runs`, which must not overlap."""
        if self._node_areas is None and self.globe_runs is None:
            return (runs.stops - runs.starts) * self._nominal_area
        strip_height = max(1, _MAX_STRIP_PIXELS // self.grid.width)
        run_areas = []
        for strip in self.grid.full_window.iter_subwindows(strip_height, self.grid.width):
            strip_runs = runs.clip_to_window(strip)
            pixel_areas = np.broadcast_to(self.get_window_areas(strip), strip.shape)
            prefix_sums = np.append(0, pixel_areas.cumsum())
            row_offsets = (strip_runs.rows - strip.y) * strip.width
            run_areas.append(
                prefix_sums[row_offsets + strip_runs.stops]
                - prefix_sums[row_offsets + strip_runs.starts]
            )
        return np.concatenate(run_areas)

    def _initialize_nodes(self, is_geographic: bool, feedback: Feedback) -> None:
        """Compute `globe_runs`, and the node areas unless the nominal area is accurate enough."""
        grid, nominal_area = self.grid, self._nominal_area
        node_spacing = _NODE_SPACING_METRES / (_SQUARE_METRES_PER_HECTARE**0.5 * nominal_area**0.5)
        columns, rows = (
            np.linspace(0, size - 1, int(min(size, max_nodes, size / node_spacing + 3)))
            for size, max_nodes in ((grid.width, _MAX_NODE_COLUMNS), (grid.height, _MAX_NODE_ROWS))
        )
        pixel_corners = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 2)
        areas = _integrate_pixel_areas(grid, pixel_corners).reshape(len(rows), len(columns))
        on_globe_mask = is_on_globe(grid, pixel_corners + 0.5).reshape(areas.shape)
        valid_mask = on_globe_mask & np.isfinite(areas)
        if not valid_mask.any():
            feedback.warn(
                "The raster's coordinates are outside the valid area of its CRS, so hectares are "
                "left empty. Assign the correct CRS to it."
            )
            self._nominal_area = math.nan
            return
        if not on_globe_mask.all():
            self.globe_runs = compute_globe_runs(grid, columns, feedback)
        node_areas = _fill_from_nearest(areas, valid_mask)
        if is_geographic or abs(node_areas / nominal_area - 1).max() > _MAX_NOMINAL_AREA_ERROR:
            self._node_areas = node_areas


def compute_ground_width(grid: Grid) -> float:
    """Return the width of `grid` in metres, at the scale of its centre, or 0 if it is unknown."""
    if not grid.crs:
        return 0
    spatial_reference = parse_crs(grid.crs)
    if not (spatial_reference.IsGeographic() or spatial_reference.IsProjected()):
        return float(grid.width * grid.resolution[0] * spatial_reference.GetLinearUnits())
    pixel_edges = np.add([(-0.5, 0), (0.5, 0)], (grid.width / 2, grid.height / 2))
    left_point, right_point = _to_geocentric(grid, pixel_edges)
    return float(np.nan_to_num(grid.width * np.linalg.norm(right_point - left_point)))


def is_on_globe(grid: Grid, pixel_coordinates: np.ndarray) -> np.ndarray:
    """Return a mask (n_points,) of the `pixel_coordinates` (n_points, 2) that are on the globe.

    Each point is (column, row).
    Outside the domain of the projection of `grid`, a round trip through geographic coordinates
    either fails or ends at a different point.
    """
    spatial_reference, points = parse_crs(grid.crs), grid.pixel_to_map(pixel_coordinates)
    if spatial_reference.IsGeographic():
        pole_latitude = compute_x_period(grid.crs) / 4
        return abs(points[:, 1]) <= pole_latitude * (1 + 1e-9)
    geographic_crs = get_geographic_crs(grid.crs)
    geographic_points = transform_points(points, grid.crs, geographic_crs)
    dx, dy = (transform_points(geographic_points, geographic_crs, grid.crs) - points).T
    round_trip_errors = np.hypot(wrap_x_coordinates(dx, 0, compute_x_period(grid.crs)), dy)
    return round_trip_errors * spatial_reference.GetLinearUnits() < _MAX_ROUND_TRIP_ERROR_METRES


def compute_globe_runs(grid: Grid, columns: np.ndarray, feedback: Feedback) -> RunLengthMask:
    """Return the runs of the pixels of `grid` whose centres are on the globe.

    Each row is probed at `columns` (n_probes,) and at the central column.
    """
    probe_columns = np.unique(np.append(columns, grid.width // 2).astype(np.int64))
    batches = []
    for start_row in range(0, grid.height, _MAX_BATCH_ROWS):
        feedback.raise_if_cancelled()
        rows = np.arange(start_row, min(start_row + _MAX_BATCH_ROWS, grid.height))
        batches.append(_bisect_globe_boundary(grid, rows, probe_columns))
    return RunLengthMask(*map(np.concatenate, zip(*batches)))


def _bisect_globe_boundary(
    grid: Grid, rows: np.ndarray, probe_columns: np.ndarray
) -> RunLengthMask:
    """Return the runs on the globe in `rows`, by bisection between adjacent `probe_columns`."""
    probe_pixels = np.stack(np.meshgrid(probe_columns, rows), axis=-1).reshape(-1, 2)
    on_globe_mask = is_on_globe(grid, probe_pixels + 0.5).reshape(len(rows), -1)
    # With an off-globe column at each end, every row alternately enters and exits the globe.
    on_globe_mask = np.pad(on_globe_mask, ((0, 0), (1, 1)))
    probe_columns = np.concatenate([[-1], probe_columns, [grid.width]])

    # The following arrays have one element per boundary crossing.
    row_indices, probe_indices = np.nonzero(on_globe_mask[:, 1:] != on_globe_mask[:, :-1])
    lower_columns, upper_columns = probe_columns[probe_indices], probe_columns[probe_indices + 1]
    entry_mask = on_globe_mask[row_indices, probe_indices + 1]
    while (upper_columns - lower_columns > 1).any():
        middle_columns = (lower_columns + upper_columns + 1) // 2
        pixel_centers = np.column_stack([middle_columns, rows[row_indices]]) + 0.5
        crossed_mask = is_on_globe(grid, pixel_centers) == entry_mask
        crossed_mask |= middle_columns == upper_columns
        lower_columns = np.where(crossed_mask, lower_columns, middle_columns)
        upper_columns = np.where(crossed_mask, middle_columns, upper_columns)
    return RunLengthMask(
        rows[row_indices[entry_mask]],
        upper_columns[entry_mask],
        upper_columns[~entry_mask],
        np.zeros(entry_mask.sum(), np.int64),
    )


def _fill_from_nearest(node_values: np.ndarray, valid_mask: np.ndarray) -> np.ndarray:
    """Replace `node_values` (n_rows, n_columns) outside `valid_mask` by the nearest valid value.

    A value in the same row is preferred to any other.
    """
    if valid_mask.all():
        return node_values
    _, nearest_indices = ndimage.distance_transform_edt(
        ~valid_mask, sampling=(node_values.shape[1], 1), return_indices=True
    )
    return node_values[tuple(nearest_indices)]


def _integrate_pixel_areas(grid: Grid, pixel_corners: np.ndarray) -> np.ndarray:
    """Return the hectares (n_pixels,) of the pixels with top left `pixel_corners` (n_pixels, 2).

    The surface element of the ellipsoid is computed by central differences, and integrated by
    two-point Gauss quadrature along the diagonal of each pixel.
    """
    gauss_points = 0.5 + np.array([[-1, -1], [1, 1]]) * 0.5 / 3**0.5
    stencil = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]]) * _DIFFERENCE_STEP / 2
    # (n_pixels, 2 Gauss points, 4 stencil points, 2)
    pixel_coordinates = pixel_corners[:, None, None] + gauss_points[:, None] + stencil
    points = _to_geocentric(grid, pixel_coordinates.reshape(-1, 2)).reshape(-1, 2, 4, 3)
    left, right, top, bottom = np.moveaxis(points, 2, 0)
    surface_elements = np.linalg.norm(np.cross(right - left, bottom - top), axis=-1)
    return surface_elements.mean(axis=1) / _DIFFERENCE_STEP**2 / _SQUARE_METRES_PER_HECTARE


def _to_geocentric(grid: Grid, pixel_coordinates: np.ndarray) -> np.ndarray:
    """Convert `pixel_coordinates` (n_points, 2) to geocentric (ECEF) metres (n_points, 3)."""
    geographic_crs = get_geographic_crs(grid.crs)
    spatial_reference = parse_crs(geographic_crs)
    semi_major, semi_minor = spatial_reference.GetSemiMajor(), spatial_reference.GetSemiMinor()
    points = transform_points(grid.pixel_to_map(pixel_coordinates), grid.crs, geographic_crs)
    longitude, latitude = points.T * spatial_reference.GetAngularUnits()
    cos_latitude, sin_latitude = np.cos(latitude), np.sin(latitude)
    denominator = np.hypot(semi_major * cos_latitude, semi_minor * sin_latitude)
    axis_distance = semi_major**2 * cos_latitude / denominator
    x, y = axis_distance * np.cos(longitude), axis_distance * np.sin(longitude)
    z = semi_minor**2 * sin_latitude / denominator
    return np.stack([x, y, z], axis=-1)
