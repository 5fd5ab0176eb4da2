"""Nearest-neighbour resampling from a source grid to a target grid.

Nearest neighbour preserves class codes, nodata and the distribution of pixel values. The source
pixel depends only on the coordinates of the target pixel, and never on the tiling.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .crs import compute_x_period
from .grid import Grid, Window, interpolate_bilinear

# Nodes are reprojected exactly, and the pixels between them are interpolated. The spacing is in
# target pixels, and is reduced until the longer side of the target has enough intervals.
_MAX_NODE_SPACING = 64
_MIN_NODE_INTERVALS = 128
# In target pixels. A curved edge can extend beyond the points at which it was reprojected.
_FOOTPRINT_MARGIN = 2
# In source pixels: the largest errors at which the mapping counts as a shift, or as a scaling.
_MAX_SHIFT_ERROR = 0.25
_MAX_SCALING_ERROR = 1e-3


class PixelLookup(NamedTuple):
    """The source pixel of each pixel in a target window.

    `source_windows` are the windows to read. There are two, to be concatenated horizontally, if
    the target window covers both ends of a global source grid. `row_indices` and `column_indices`
    index the concatenated array, and broadcast to the target's (n_rows, n_columns); they are None
    if the source window needs no resampling. `outside_mask` (n_rows, n_columns) marks the target
    pixels that are outside the source grid, and is None if there are none.
    """

    source_windows: tuple[Window, ...]
    row_indices: np.ndarray | None = None
    column_indices: np.ndarray | None = None
    outside_mask: np.ndarray | None = None

    def resample_arrays(self, source_arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Resample `source_arrays`, one (..., n_rows, n_columns) per source window, to the target.

        The result has the shape (..., n_rows, n_columns).
        """
        values = source_arrays[0] if len(source_arrays) == 1 else np.concatenate(source_arrays, -1)
        if self.row_indices is None or self.column_indices is None:
            return values
        is_separable = self.row_indices.shape[1] == 1 and len(self.column_indices) == 1
        if is_separable:
            selected_columns = values.take(self.column_indices[0], axis=-1)
            return selected_columns.take(self.row_indices[:, 0], axis=-2)
        flat_indices = self.row_indices * values.shape[-1] + self.column_indices
        return values.reshape(*values.shape[:-2], -1).take(flat_indices, axis=-1)

    def resample_masks(self, source_masks: Sequence[np.ndarray | None]) -> np.ndarray | None:
        """Resample `source_masks` as `resample_arrays` does. None is a mask that is all False."""
        if all(mask is None for mask in source_masks):
            return None
        return self.resample_arrays(
            [
                np.zeros(window.shape, bool) if mask is None else mask
                for window, mask in zip(self.source_windows, source_masks)
            ]
        )


class NearestResampler:
    """The nearest-neighbour mapping from the pixels of `target_grid` to those of `source_grid`.

    Two special cases avoid reprojection. `integer_shift` is the (column, row) offset from target
    to source pixels, if the grids differ only by that. `origin_and_scale` is a pair of arrays (2,),
    if source coordinates are `origin + scale * target coordinates`. Each is None otherwise.
    `pixel_area_ratio` is the number of source pixels per target pixel.
    """

    def __init__(self, source_grid: Grid, target_grid: Grid) -> None:
        self.source_grid = source_grid
        self.target_grid = target_grid
        self.integer_shift: tuple[int, int] | None = (0, 0)
        self.origin_and_scale: tuple[np.ndarray, np.ndarray] | None = None
        self.pixel_area_ratio = 1.0
        if source_grid == target_grid:
            return
        target_size = np.array([target_grid.width, target_grid.height])
        target_probes = np.array([(x, y) for y in (0, 0.5, 1) for x in (0, 0.5, 1)]) * target_size
        source_probes = self._to_source_pixels(target_probes)
        origin, scale = source_probes[0], (source_probes[-1] - source_probes[0]) / target_size
        is_shift = abs(target_probes + origin.round() - source_probes).max() < _MAX_SHIFT_ERROR
        self.integer_shift = (round(origin[0]), round(origin[1])) if is_shift else None
        self.pixel_area_ratio = target_grid.compute_pixel_area_ratio(source_grid)
        if is_shift:
            self.origin_and_scale = origin.round(), np.ones(2)
        elif abs(origin + target_probes * scale - source_probes).max() < _MAX_SCALING_ERROR:
            self.origin_and_scale = origin, scale

    @property
    def is_identity(self) -> bool:
        """Whether the two grids have the same pixels."""
        return (
            self.integer_shift == (0, 0)
            and self.source_grid.full_window == self.target_grid.full_window
        )

    @cached_property
    def footprint_window(self) -> Window:
        """A window of the target grid that contains every pixel that the source covers."""
        target_window = self.target_grid.full_window
        if self.integer_shift is not None:
            column_shift, row_shift = self.integer_shift
            footprint = self.source_grid.full_window._replace(x=-column_shift, y=-row_shift)
            return footprint.intersect(target_window)
        footprint = self.target_grid.compute_footprint_window(self.source_grid)
        if 0 in footprint.shape:
            return footprint
        return footprint.with_halo(_FOOTPRINT_MARGIN, target_window)

    def compute_lookup(self, window: Window) -> PixelLookup:
        """Return the source pixel under the centre of each target pixel in `window`."""
        if self.integer_shift is not None:
            column_shift, row_shift = self.integer_shift
            shifted_window = window._replace(x=window.x + column_shift, y=window.y + row_shift)
            if shifted_window.intersect(self.source_grid.full_window) == shifted_window:
                return PixelLookup((shifted_window,))

        columns, rows = self._compute_source_coordinates(window)
        width, height = self.source_grid.width, self.source_grid.height
        outside_mask = ~((columns >= 0) & (columns < width) & (rows >= 0) & (rows < height))
        # Unlike `clip`, `fmax` also replaces NaN.
        columns = np.fmin(np.fmax(columns, 0), width - 1).astype(np.int64)
        rows = np.fmin(np.fmax(rows, 0), height - 1).astype(np.int64)

        min_row, max_row = int(rows.min()), int(rows.max())
        source_windows = tuple(
            Window(min_column, min_row, max_column - min_column + 1, max_row - min_row + 1)
            for min_column, max_column in self._find_column_ranges(columns)
        )
        column_indices = columns - source_windows[0].x
        if len(source_windows) > 1:
            left_window, right_window = source_windows
            right_indices = columns - right_window.x + left_window.width
            column_indices = np.where(columns < right_window.x, column_indices, right_indices)
        return PixelLookup(
            source_windows,
            rows - min_row,
            column_indices,
            outside_mask if outside_mask.any() else None,
        )

    @property
    def _half_period_columns(self) -> float:
        """The number of source columns in 180° of longitude, or infinity if x is not periodic."""
        x_period = compute_x_period(self.source_grid.crs) or np.inf
        return x_period / 2 / np.hypot(*self.source_grid.pixel_to_map_matrix[:, 0])

    def _to_source_pixels(self, target_coordinates: np.ndarray) -> np.ndarray:
        """Reproject `target_coordinates` (n_points, 2) exactly, to source pixel coordinates."""
        points = self.target_grid.pixel_to_map(target_coordinates)
        return self.source_grid.reproject_to_pixels(points, self.target_grid.crs)

    def _compute_source_coordinates(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Return the fractional source columns and rows of the pixel centres in `window`.

        The two arrays broadcast to `window.shape`.
        """
        columns = np.arange(window.x, window.x + window.width) + 0.5
        rows = np.arange(window.y, window.y + window.height) + 0.5
        if self.origin_and_scale is None:
            return self._interpolate_source_coordinates(rows, columns)
        (origin_column, origin_row), (column_scale, row_scale) = self.origin_and_scale
        return origin_column + columns[None] * column_scale, origin_row + rows[:, None] * row_scale

    def _interpolate_source_coordinates(
        self, rows: np.ndarray, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return source columns and rows, each (n_rows, n_columns), of target `rows` × `columns`.

        They are interpolated bilinearly between exactly reprojected nodes. The nodes are fixed on
        the target grid, so that the result does not depend on the window.
        """
        longer_side = max(self.target_grid.width, self.target_grid.height)
        node_spacing = min(_MAX_NODE_SPACING, max(1, longer_side // _MIN_NODE_INTERVALS))
        # In units of the node spacing, and then relative to the first node.
        mesh_rows, mesh_columns = rows / node_spacing, columns / node_spacing
        node_rows = np.arange(int(mesh_rows[0]), int(mesh_rows[-1]) + 2)
        node_columns = np.arange(int(mesh_columns[0]), int(mesh_columns[-1]) + 2)
        mesh_rows, mesh_columns = mesh_rows - node_rows[0], mesh_columns - node_columns[0]

        target_nodes = np.stack(np.meshgrid(node_columns, node_rows), axis=-1) * float(node_spacing)
        source_nodes = self._to_source_pixels(target_nodes.reshape(-1, 2))
        node_x, node_y = np.moveaxis(source_nodes.reshape(target_nodes.shape), -1, 0)
        source_columns = interpolate_bilinear(node_x, mesh_rows, mesh_columns)
        source_rows = interpolate_bilinear(node_y, mesh_rows, mesh_columns)

        # In mesh cells that cross the antimeridian, every pixel is reprojected exactly.
        corner_x = np.stack([node_x[:-1, :-1], node_x[:-1, 1:], node_x[1:, :-1], node_x[1:, 1:]])
        crossing_cell_mask = np.ptp(corner_x, axis=0) > self._half_period_columns
        if crossing_cell_mask.any():
            cell_indices = np.ix_(mesh_rows.astype(np.int64), mesh_columns.astype(np.int64))
            row_indices, column_indices = np.nonzero(crossing_cell_mask[cell_indices])
            exact_coordinates = self._to_source_pixels(
                np.column_stack([columns[column_indices], rows[row_indices]])
            )
            source_columns[row_indices, column_indices] = exact_coordinates[:, 0]
            source_rows[row_indices, column_indices] = exact_coordinates[:, 1]
        return source_columns, source_rows

    def _find_column_ranges(self, columns: np.ndarray) -> list[tuple[int, int]]:
        """Return the inclusive (min, max) range of the source `columns`, in a list.

        If they lie at both ends of a global grid, there is one range for each half of the grid.
        """
        min_column, max_column = int(columns.min()), int(columns.max())
        middle_column = self.source_grid.width // 2
        if max_column - min_column <= max(middle_column, self._half_period_columns):
            return [(min_column, max_column)]
        left_mask = columns < middle_column
        return [
            (min_column, int(columns[left_mask].max())),
            (int(columns[~left_mask].min()), max_column),
        ]
