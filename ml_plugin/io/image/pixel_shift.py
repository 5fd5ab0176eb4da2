"""Translation of an image's content on its grid, which co-registers it with another image."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays.filters import compute_local_means
from ...core.arrays.tile import Tile, union_masks
from ...core.change.coregistration import INTERPOLATION_MARGIN_PIXELS, apply_subpixel_shift
from ..geo.grid import Grid, Window
from ..raster.band_sources import BandData, BandStack

_INTERPOLATION_BYTES_PER_VALUE = 12  # three float32 work arrays


class _EdgePadding(NamedTuple):
    """How to fill a window that may extend past a grid, by repeating the grid's edge pixels."""

    source_window: Window  # inside the grid
    row_indices: np.ndarray  # (rows,) in `source_window`
    column_indices: np.ndarray  # (columns,) in `source_window`
    inside_mask: np.ndarray  # (n_rows, n_columns), True inside the grid

    @classmethod
    def from_window(cls, window: Window, grid: Grid) -> _EdgePadding:
        """Return the padding that fills `window` from the nearest pixels of `grid`."""
        rows = np.arange(window.y, window.y + window.height)
        columns = np.arange(window.x, window.x + window.width)
        clipped_rows = rows.clip(0, grid.height - 1)
        clipped_columns = columns.clip(0, grid.width - 1)
        top, bottom = int(clipped_rows[0]), int(clipped_rows[-1]) + 1
        left, right = int(clipped_columns[0]), int(clipped_columns[-1]) + 1
        return cls(
            Window(left, top, right - left, bottom - top),
            clipped_rows - top,
            clipped_columns - left,
            (rows == clipped_rows)[:, None] & (columns == clipped_columns),
        )

    def pad_array(self, array: np.ndarray) -> np.ndarray:
        """Return `array` (..., n_rows, n_columns) of `source_window`, padded to the full window."""
        return array.take(self.row_indices, axis=-2).take(self.column_indices, axis=-1)


@dataclass(frozen=True)
class PixelShift:
    """Pixel (row, column) is read at (row + `row_offset`, column + `column_offset`).

    Pixels that are read from outside the grid are nodata.
    """

    row_offset: float
    column_offset: float

    @property
    def fractional_offsets(self) -> tuple[float, float]:
        """The row and column offsets minus their nearest integers."""
        return (
            self.row_offset - round(self.row_offset),
            self.column_offset - round(self.column_offset),
        )

    @property
    def bytes_per_value(self) -> int:
        """The additional memory that `read_tile` needs per pixel and band."""
        return _INTERPOLATION_BYTES_PER_VALUE if any(self.fractional_offsets) else 0

    def read_tile(
        self, window: Window, grid: Grid, read_unshifted: Callable[[Window], Tile]
    ) -> Tile:
        """Return the shifted tile at `window` of `grid`, from the tiles of `read_unshifted`.

        Fractional offsets are interpolated, except next to nodata, where the nearest pixel is used.
        """
        margin = INTERPOLATION_MARGIN_PIXELS if any(self.fractional_offsets) else 0
        shifted_window = self._shift_window(window, margin)
        padding = _EdgePadding.from_window(shifted_window, grid)
        tile = read_unshifted(padding.source_window)
        if padding.source_window != shifted_window:
            tile = tile.take_subgrid(padding.row_indices, padding.column_indices)
        valid_mask = np.ones(tile.shape, bool) if tile.valid_mask is None else tile.valid_mask
        interior = slice(margin, margin + window.height), slice(margin, margin + window.width)
        values = nearest_values = tile.data[(..., *interior)]
        if margin:
            with np.errstate(all="ignore"):  # nodata pixels can hold any value
                values = apply_subpixel_shift(tile.data, *self.fractional_offsets)
            if not valid_mask.all():
                dilated_nodata_mask = compute_local_means(~valid_mask[None], None, [1, 1])[0] > 0
                np.copyto(
                    values, nearest_values, where=dilated_nodata_mask[interior], casting="unsafe"
                )
        cloud_mask = None if tile.cloud_mask is None else tile.cloud_mask[interior]
        shifted_tile = Tile(np.ascontiguousarray(values), cloud_mask=cloud_mask)
        return shifted_tile.with_mask((valid_mask & padding.inside_mask)[interior])

    def read_stack(
        self, window: Window, grid: Grid, read_unshifted: Callable[[Window], BandStack]
    ) -> BandStack:
        """Return the stored values at `window` of `grid`, shifted by the rounded offsets."""
        shifted_window = self._shift_window(window, margin=0)
        padding = _EdgePadding.from_window(shifted_window, grid)
        stack = read_unshifted(padding.source_window)
        if padding.source_window == shifted_window:
            return stack

        def pad_mask(mask: np.ndarray | None) -> np.ndarray | None:
            """Return `mask` padded to `window`, and True outside the grid."""
            padded_mask = None if mask is None else padding.pad_array(mask)
            return union_masks(padded_mask, ~padding.inside_mask)

        data = padding.pad_array(stack.data)
        band_data = [
            BandData(values, pad_mask(band.nodata_mask), pad_mask(band.outside_mask))
            for values, band in zip(data, stack.band_data)
        ]
        return BandStack(data, band_data)

    def _shift_window(self, window: Window, margin: int) -> Window:
        """Return `window` moved by the rounded offsets, and padded by `margin` pixels."""
        return Window(
            window.x + round(self.column_offset) - margin,
            window.y + round(self.row_offset) - margin,
            window.width + 2 * margin,
            window.height + 2 * margin,
        )
