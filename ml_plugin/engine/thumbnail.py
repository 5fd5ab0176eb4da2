"""A thumbnail of a raster for a report, assembled from a systematic sample of each tile."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..io.geo.grid import Grid, Window

_MAX_THUMBNAIL_SIDE = 900  # in pixels


class ThumbnailTile(NamedTuple):
    """The decimated pixels of one tile, and their offset in the `Thumbnail`."""

    row_offset: int
    column_offset: int
    data: np.ndarray  # (..., n_rows, n_columns)

    @classmethod
    def from_window(cls, grid: Grid, window: Window, planes: np.ndarray) -> ThumbnailTile:
        """Decimate `planes` (..., n_rows, n_columns), which cover `window` of `grid`."""
        step = _compute_sampling_step(grid)
        return cls(
            _count_sampled_lines(window.y, step),
            _count_sampled_lines(window.x, step),
            planes[(..., *window.get_sampling_slices(step))].copy(),
        )


class Thumbnail:
    """A decimated raster of `n_planes` planes on `grid`, which is initialised to `fill_value`.

    It holds int32 labels if `fill_value` is an int, and otherwise float32 values.
    """

    def __init__(self, grid: Grid, fill_value: float, n_planes: int = 1) -> None:
        step = _compute_sampling_step(grid)
        n_rows = _count_sampled_lines(grid.height, step)
        n_columns = _count_sampled_lines(grid.width, step)
        dtype = np.int32 if isinstance(fill_value, int) else np.float32
        self._planes: np.ndarray = np.full((n_planes, n_rows, n_columns), fill_value, dtype)
        self._is_south_up = grid.is_south_up

    def add_tile(self, tile: ThumbnailTile) -> None:
        """Copy the pixels of `tile` to their offset in the thumbnail."""
        top, left, data = tile
        n_rows, n_columns = data.shape[-2:]
        self._planes[:, top : top + n_rows, left : left + n_columns] = data

    def to_north_up_array(self) -> np.ndarray:
        """Return the thumbnail (n_planes, n_rows, n_columns), with north at the top."""
        return self._planes[:, ::-1] if self._is_south_up else self._planes


def _compute_sampling_step(grid: Grid) -> int:
    """Return the decimation step that fits `grid` into `_MAX_THUMBNAIL_SIDE` pixels a side.

    The step is at most the shorter side of `grid`, so that the thumbnail is never empty.
    """
    shape = grid.full_window.shape
    return min(math.ceil(max(shape) / _MAX_THUMBNAIL_SIDE), *shape)


def _count_sampled_lines(n_lines: int, step: int) -> int:
    """Return how many of the first `n_lines` rows or columns are sampled at the interval `step`."""
    return len(range(step // 2, n_lines, step))
