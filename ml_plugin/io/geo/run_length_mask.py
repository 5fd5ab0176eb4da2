"""Run-length encoded pixel masks, in which each horizontal run belongs to a feature.

GDAL's rasteriser stores one value per pixel. Runs also represent overlapping features, need little
memory however large the features are, and can be clipped to any window.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .grid import Window


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Concatenate `arange(start, start + length)` for `starts` and `lengths`, both (n_ranges,)."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


class RunLengthMask(NamedTuple):
    """Horizontal runs of pixels, as four integer arrays (n_runs,) that are sorted by row.

    Run `i` covers the columns `starts[i]:stops[i]` of row `rows[i]`, and belongs to the feature
    `feature_indices[i]`. Runs may overlap.
    """

    rows: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    feature_indices: np.ndarray

    @classmethod
    def from_window(cls, window: Window) -> RunLengthMask:
        """Return one run of feature 0 for each row of `window`."""
        rows = np.arange(window.y, window.y + window.height)
        starts, stops = np.full_like(rows, window.x), np.full_like(rows, window.x + window.width)
        return cls(rows, starts, stops, np.zeros_like(rows))

    @classmethod
    def from_dense(cls, mask: np.ndarray, window: Window) -> RunLengthMask:
        """Encode the Boolean `mask` (n_rows, n_columns) of `window` as runs of feature 0."""
        padded_mask = np.zeros((window.height, window.width + 2), bool)
        padded_mask[:, 1:-1] = mask
        # In each row, the transitions are alternately the start and the stop of a run.
        transition_indices = np.flatnonzero(padded_mask[:, 1:] != padded_mask[:, :-1])
        rows, columns = np.divmod(transition_indices, window.width + 1)
        rows, columns = rows[::2] + window.y, columns + window.x
        return cls(rows, columns[::2], columns[1::2], np.zeros_like(rows))

    @property
    def total_run_length(self) -> int:
        """The sum of the run lengths. A pixel counts once for each run that covers it."""
        return int((self.stops - self.starts).sum(dtype=np.int64))

    def select_runs(self, selection: np.ndarray | slice) -> RunLengthMask:
        """Return the runs at `selection`: a mask (n_runs,), an index array or a slice."""
        return RunLengthMask(*(array[selection] for array in self))

    def clip_to_window(self, window: Window) -> RunLengthMask:
        """Return the parts of the runs that are inside `window`, in the same coordinates."""
        start_index, stop_index = np.searchsorted(self.rows, (window.y, window.y + window.height))
        runs = self.select_runs(slice(start_index, stop_index))
        starts = np.maximum(runs.starts, window.x)
        stops = np.minimum(runs.stops, window.x + window.width)
        return runs._replace(starts=starts, stops=stops).select_runs(starts < stops)

    def intersects(self, window: Window) -> bool:
        """Return whether any run has a pixel in `window`."""
        return len(self.clip_to_window(window).rows) > 0

    def shift_to_window(self, window: Window) -> RunLengthMask:
        """Return the runs in coordinates relative to the origin of `window`."""
        starts, stops = self.starts - window.x, self.stops - window.x
        return self._replace(rows=self.rows - window.y, starts=starts, stops=stops)

    def downsample(self, column_factor: float, row_factor: float) -> RunLengthMask:
        """Return the pixels that the runs touch on `Grid.downsample(column_factor, row_factor)`."""
        rows = (self.rows // row_factor).astype(np.int64)
        starts = (self.starts // column_factor).astype(np.int64)
        stops = np.ceil(self.stops / column_factor).astype(np.int64)
        return RunLengthMask(rows, starts, stops, self.feature_indices)

    def find_tile_windows(self, full_window: Window, tile_shape: tuple[int, int]) -> list[Window]:
        """Return the tiles of `tile_shape` in `full_window` that a run touches, row by row."""
        height, width = tile_shape
        tile_runs = self.clip_to_window(full_window).downsample(width, height)
        row_stride = full_window.width  # an upper bound on the number of tile columns
        tile_indices = concatenate_ranges(
            tile_runs.rows * row_stride + tile_runs.starts, tile_runs.stops - tile_runs.starts
        )
        tile_rows, tile_columns = np.divmod(np.unique(tile_indices), row_stride)
        origins = zip((tile_columns * width).tolist(), (tile_rows * height).tolist())
        return [Window(x, y, width, height).intersect(full_window) for x, y in origins]

    def get_bounding_window(self) -> Window:
        """Return the smallest window that contains all runs. There must be at least one."""
        x, y = int(self.starts.min()), int(self.rows[0])
        return Window(x, y, int(self.stops.max()) - x, int(self.rows[-1]) + 1 - y)

    def expand_to_indices(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Return the flat index in `window`, and the feature index, of each pixel of each run.

        Both arrays have the shape (total_run_length,). `window` must contain all runs.
        """
        lengths = self.stops - self.starts
        flat_starts = (self.rows - window.y) * window.width + self.starts - window.x
        return concatenate_ranges(flat_starts, lengths), np.repeat(self.feature_indices, lengths)

    def to_dense(self, window: Window) -> np.ndarray:
        """Return a Boolean mask (n_rows, n_columns) of the pixels of `window` in any run."""
        runs = self.clip_to_window(window)
        row_offsets = (runs.rows - window.y) * window.width - window.x
        # The running maximum of the stops trims overlapping runs to disjoint intervals.
        order = np.argsort(row_offsets + runs.starts)
        flat_stops = np.maximum.accumulate((row_offsets + runs.stops)[order])
        flat_starts = np.maximum((row_offsets + runs.starts)[order], np.append(0, flat_stops[:-1]))
        boundaries = np.concatenate(
            [[0], np.ravel([flat_starts, flat_stops], "F"), [window.width * window.height]]
        )
        # The intervals between the boundaries are alternately outside and inside a run.
        inside_mask = np.arange(len(boundaries) - 1) % 2 == 1
        return np.repeat(inside_mask, np.diff(boundaries)).reshape(window.shape)
