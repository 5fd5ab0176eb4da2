"""Georeferenced pixel grids, and rectangular windows of them.

Pixel coordinates are continuous (column, row) pairs, with (0, 0) at the outer corner of the first
pixel and (0.5, 0.5) at its centre. Map coordinates are (x, y) pairs in the CRS of the grid.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from .crs import Transformation, compute_x_period, transform_points, wrap_x_coordinates

# The geotransform that GDAL reports for a raster without georeferencing.
IDENTITY_GEOTRANSFORM = (0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
# Tile sizes are multiples of this, because the block sizes of a GeoTIFF must be.
TILE_SIZE_MULTIPLE = 16

# The extent of a grid is reprojected as a mesh with this many points along each axis.
_MESH_SIZE = 21
_MESH_AXIS = np.linspace(0, 1, _MESH_SIZE)
_UNIT_SQUARE_MESH = np.stack(np.meshgrid(_MESH_AXIS, _MESH_AXIS), axis=-1).reshape(-1, 2)
# In pixels. A point that is nearer than this to the edge of a grid is not inside it.
_EDGE_TOLERANCE = 1e-6


def round_up_tile_size(size: int) -> int:
    """Round `size` up to a multiple of `TILE_SIZE_MULTIPLE`."""
    return -(-size // TILE_SIZE_MULTIPLE) * TILE_SIZE_MULTIPLE


class Window(NamedTuple):
    """A rectangle of pixels, whose first column is `x` and whose first row is `y`."""

    x: int
    y: int
    width: int
    height: int

    @property
    def shape(self) -> tuple[int, int]:
        """The shape (n_rows, n_columns) of an array that covers the window."""
        return self.height, self.width

    def with_halo(self, halo: int, bounds: Window) -> Window:
        """Return this window padded by `halo` pixels on each side, and clipped to `bounds`."""
        x, y = max(self.x - halo, bounds.x), max(self.y - halo, bounds.y)
        right = min(self.x + self.width + halo, bounds.x + bounds.width)
        bottom = min(self.y + self.height + halo, bounds.y + bounds.height)
        return Window(x, y, max(right - x, 0), max(bottom - y, 0))

    def intersect(self, bounds: Window) -> Window:
        """Return the intersection with `bounds`. Its width or height is 0 if they are disjoint."""
        return self.with_halo(0, bounds)

    def union(self, window: Window) -> Window:
        """Return the bounding window of this window and `window`."""
        x, y = min(self.x, window.x), min(self.y, window.y)
        right = max(self.x + self.width, window.x + window.width)
        bottom = max(self.y + self.height, window.y + window.height)
        return Window(x, y, right - x, bottom - y)

    def to_slices(self, outer_window: Window) -> tuple[slice, slice]:
        """Return the row and column slices of this window in an array of `outer_window`."""
        x, y = self.x - outer_window.x, self.y - outer_window.y
        return slice(y, y + self.height), slice(x, x + self.width)

    def iter_subwindows(self, height: int, width: int) -> Iterator[Window]:
        """Yield windows of at most `height` × `width` that tile this one, in row-major order."""
        for y in range(self.y, self.y + self.height, height):
            for x in range(self.x, self.x + self.width, width):
                yield Window(x, y, width, height).intersect(self)

    def get_sampling_slices(self, step: int) -> tuple[slice, slice]:
        """Return the row and column slices of a systematic sample in an array of this window.

        The sample is every `step`-th row and column of the full grid, starting at `step // 2`, so
        it does not depend on the tiling.
        """
        row_slice = slice((step // 2 - self.y) % step, None, step)
        column_slice = slice((step // 2 - self.x) % step, None, step)
        return row_slice, column_slice


@dataclass(frozen=True)
class Grid:
    """The size and georeferencing of a raster.

    `geotransform` has the six affine coefficients in GDAL's order. `crs` is WKT, or "" if it is
    unknown. `transformations` replace PROJ's defaults when points are reprojected onto the grid.
    """

    width: int
    height: int
    geotransform: tuple[float, ...]
    crs: str
    transformations: tuple[Transformation, ...] = field(default=(), compare=False)

    @property
    def full_window(self) -> Window:
        """The window of all pixels."""
        return Window(0, 0, self.width, self.height)

    @property
    def pixel_to_map_matrix(self) -> np.ndarray:
        """The linear part (2, 2) of the geotransform, which maps (column, row) to (x, y)."""
        return np.reshape(self.geotransform, (2, 3))[:, 1:]

    @property
    def is_south_up(self) -> bool:
        """Whether the grid has a CRS and y increases with the row index."""
        return bool(self.pixel_to_map_matrix[1, 1] > 0 and self.crs)

    @property
    def resolution(self) -> np.ndarray:
        """The width and height (2,) of a pixel, in map units."""
        return np.asarray(np.hypot(*self.pixel_to_map_matrix))

    @property
    def pixel_size(self) -> float:
        """The square root of the area of a pixel, in map units."""
        return float(abs(np.linalg.det(self.pixel_to_map_matrix)) ** 0.5)

    @property
    def mesh_points(self) -> np.ndarray:
        """Pixel coordinates (n_points, 2) of a regular mesh over the grid, in row-major order."""
        return _UNIT_SQUARE_MESH * (self.width, self.height)

    @property
    def display_grid(self) -> Grid:
        """The grid as QGIS draws it: below the x axis if it is not georeferenced."""
        if self.geotransform == IDENTITY_GEOTRANSFORM:
            return replace(self, geotransform=(0, 1, 0, 0, 0, -1))
        return self

    @property
    def x_range(self) -> tuple[float, float]:
        """The minimum and maximum x of the extent, in map coordinates."""
        corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], float) * (self.width, self.height)
        x = self.pixel_to_map(corners)[:, 0]
        return float(x.min()), float(x.max())

    def get_flat_indices(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the row-major indices (n_pixels,) of the pixels at `rows` and `columns`."""
        return rows.astype(np.int64) * self.width + columns

    def crop_to_window(self, window: Window) -> Grid:
        """Return the grid of the pixels in `window`."""
        x, y = self.pixel_to_map(np.array([(window.x, window.y)], float))[0].tolist()
        geotransform = (x, *self.geotransform[1:3], y, *self.geotransform[4:6])
        return replace(self, width=window.width, height=window.height, geotransform=geotransform)

    def with_pixel_size(self, pixel_size: float) -> Grid:
        """Return a grid of the same origin and extent, with square pixels of `pixel_size`."""
        scale_factors = self.resolution / pixel_size
        width, height = (max(1, round(size)) for size in scale_factors * (self.width, self.height))
        matrix = self.pixel_to_map_matrix / self.resolution * pixel_size
        return self._with_size_and_matrix(width, height, matrix)

    def downsample(self, column_factor: float, row_factor: float) -> Grid:
        """Return a grid of the same origin, whose pixels are larger by the two factors.

        Each new pixel spans `column_factor` columns and `row_factor` rows. The size is rounded up.
        """
        fractional_size = [self.width / column_factor, self.height / row_factor]
        width, height = np.ceil(np.round(fractional_size, 6)).tolist()
        matrix = self.pixel_to_map_matrix * (column_factor, row_factor)
        return self._with_size_and_matrix(int(width), int(height), matrix)

    def pixel_to_map(self, pixel_coordinates: np.ndarray) -> np.ndarray:
        """Convert `pixel_coordinates` (n_points, 2) from (column, row) to the map's (x, y)."""
        origin = self.geotransform[::3]
        return np.einsum("ij,nj->ni", self.pixel_to_map_matrix, pixel_coordinates) + origin

    def map_to_pixel(self, points: np.ndarray) -> np.ndarray:
        """Convert `points` (n_points, 2) in map coordinates to pixel coordinates (n_points, 2)."""
        offsets = points - self.geotransform[::3]
        (x_per_column, x_per_row), (y_per_column, y_per_row) = self.pixel_to_map_matrix
        if x_per_row == y_per_column == 0:
            return offsets / (x_per_column, y_per_row)
        return np.einsum("ij,nj->ni", np.linalg.inv(self.pixel_to_map_matrix), offsets)

    def reproject_points(self, points: np.ndarray, crs: str) -> np.ndarray:
        """Transform `points` (n_points, 2) from `crs` to map coordinates, with NaN on failure.

        If `crs` or the CRS of the grid is unknown, the two are assumed to be the same.
        """
        return transform_points(points, crs, self.crs, self.transformations)

    def reproject_to_pixels(self, points: np.ndarray, crs: str) -> np.ndarray:
        """Transform `points` (n_points, 2) from `crs` to pixel coordinates (n_points, 2).

        A periodic x is wrapped to the grid's side of the antimeridian.
        """
        return self._wrap_to_pixels(self.reproject_points(points, crs), sum(self.x_range) / 2)

    def find_pixel_window(self, point: tuple[float, float], crs: str) -> Window | None:
        """Return the 1 × 1 window that QGIS draws at `point` in `crs`, or None if it is outside."""
        ((column, row),) = self.display_grid.reproject_to_pixels(np.array([point]), crs)
        is_inside = 0 <= column < self.width and 0 <= row < self.height
        return Window(int(column), int(row), 1, 1) if is_inside else None

    def compute_pixel_bounds(self, other_grid: Grid) -> np.ndarray:
        """Return the bounding box of `other_grid` in this grid's pixel coordinates, unclipped.

        The result is [[min_column, min_row], [max_column, max_row]].
        """
        mesh = self._reproject_mesh(other_grid)
        return np.array([np.fmin.reduce(mesh), np.fmax.reduce(mesh)])

    def compute_footprint_window(self, other_grid: Grid) -> Window:
        """Return the window of this grid that the bounding box of `other_grid` covers."""
        other_mesh = self._reproject_mesh(other_grid)
        if _has_discontinuity(other_mesh[:, 0].reshape(_MESH_SIZE, -1), self.width):
            # The footprint touches both ends of this grid, so it spans the full width.
            left_edge_points = other_mesh * (0, 1)
            right_edge_points = left_edge_points + np.array([self.width, 0])
            other_mesh = np.concatenate([other_mesh, left_edge_points, right_edge_points])

        # Parts of a much larger grid may fail to project, so this grid's mesh is tested as well.
        mesh = self.mesh_points
        mesh_on_other_grid = other_grid.reproject_to_pixels(self.pixel_to_map(mesh), self.crs)
        upper_limits = (other_grid.width - _EDGE_TOLERANCE, other_grid.height - _EDGE_TOLERANCE)
        inside_mask = (mesh_on_other_grid > _EDGE_TOLERANCE) & (mesh_on_other_grid < upper_limits)

        finite_mask = np.isfinite(other_mesh).all(axis=1)
        points = np.concatenate([other_mesh[finite_mask], mesh[inside_mask.all(axis=1)]])
        if not len(points):
            return Window(0, 0, 0, 0)
        points = points.clip(0, (self.width, self.height))
        left, top = np.floor(points.min(axis=0) + 0.5).astype(np.int64).tolist()
        right, bottom = np.floor(points.max(axis=0) + 0.5).astype(np.int64).tolist()
        return Window(left, top, right - left, bottom - top).intersect(self.full_window)

    def compute_pixel_area_ratio(self, other_grid: Grid) -> float:
        """Return the area of this grid's central pixel in pixels of `other_grid`, or 1 if unknown.

        This is the absolute Jacobian determinant of the mapping between their pixel coordinates.
        """
        corners = np.add([[0, 0], [1, 0], [0, 1]], (self.width / 2, self.height / 2))
        points = other_grid.reproject_points(self.pixel_to_map(corners), self.crs)
        other_corners = other_grid._wrap_to_pixels(points, points[0, 0])
        column_step, row_step = other_corners[1:] - other_corners[0]
        determinant = column_step[0] * row_step[1] - column_step[1] * row_step[0]
        return float(np.nan_to_num(abs(determinant), nan=1))

    def _with_size_and_matrix(self, width: int, height: int, matrix: np.ndarray) -> Grid:
        """Return a grid of the same origin, with `matrix` (2, 2) as its `pixel_to_map_matrix`."""
        x_coefficients, y_coefficients = matrix.tolist()
        origin_x, origin_y = self.geotransform[::3]
        geotransform = (origin_x, *x_coefficients, origin_y, *y_coefficients)
        return replace(self, width=width, height=height, geotransform=geotransform)

    def _wrap_to_pixels(self, points: np.ndarray, center_x: float) -> np.ndarray:
        """Convert map `points` (n_points, 2) to pixel coordinates, wrapping x around `center_x`."""
        x = wrap_x_coordinates(points[:, 0], center_x, compute_x_period(self.crs))
        return self.map_to_pixel(np.column_stack([x, points[:, 1]]))

    def _reproject_mesh(self, other_grid: Grid) -> np.ndarray:
        """Return the mesh of `other_grid` in this grid's pixel coordinates (n_points, 2)."""
        points = other_grid.pixel_to_map(other_grid.mesh_points)
        return self.reproject_to_pixels(points, other_grid.crs)


def _has_discontinuity(mesh_columns: np.ndarray, grid_width: int) -> bool:
    """Return whether a reprojected mesh wraps from one end of a global grid to the other.

    `mesh_columns` (n_mesh_rows, n_mesh_columns) has the column coordinate of each mesh point. A
    discontinuity is a step between neighbours that exceeds both a quarter of `grid_width` and five
    times the 90th percentile of all steps.
    """
    steps = np.concatenate([abs(np.diff(mesh_columns, axis=axis)).ravel() for axis in (0, 1)])
    steps = steps[np.isfinite(steps)]
    return bool(len(steps)) and steps.max() > max(grid_width / 4, 5 * np.quantile(steps, 0.9))


def interpolate_bilinear(
    node_values: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    """Interpolate the 2-D array `node_values` bilinearly, and return an array (n_rows, n_columns).

    `rows` (n_rows,) and `columns` (n_columns,) are fractional indices into `node_values`.
    """
    values = node_values
    for axis, coordinates in ((0, rows), (1, columns)):
        lower_indices = np.clip(coordinates.astype(np.int64), 0, max(values.shape[axis] - 2, 0))
        lower_values = values.take(lower_indices, axis)
        upper_values = values.take(lower_indices + 1, axis, mode="clip")
        weights = np.expand_dims(coordinates - lower_indices, 1 - axis)
        values = lower_values + (upper_values - lower_values) * weights
    return values
