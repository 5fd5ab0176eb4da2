"""Set operations, connected components and shape measures of run-length encoded regions.

*Merged* runs are disjoint, sorted by row and then by column, and not horizontally adjacent, as
`merge_adjacent_runs` returns them.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...common.lazy_imports import csgraph, sparse, spatial
from ..geo.grid import Window
from ..geo.run_length_mask import RunLengthMask, concatenate_ranges


def merge_adjacent_runs(masks: Sequence[RunLengthMask]) -> RunLengthMask:
    """Return the union of the disjoint runs in `masks`, sorted, with adjacent runs merged."""
    runs = RunLengthMask(*map(np.concatenate, zip(*masks)))
    runs = runs.select_runs(np.lexsort((runs.starts, runs.rows)))
    group_start_mask = np.ones(len(runs.rows), bool)
    group_start_mask[1:] = (runs.rows[1:] != runs.rows[:-1]) | (runs.starts[1:] != runs.stops[:-1])
    group_end_mask = np.roll(group_start_mask, -1)
    return runs.select_runs(group_start_mask)._replace(stops=runs.stops[group_end_mask])


def dissolve_runs(runs: RunLengthMask) -> RunLengthMask:
    """Merge the `runs` that overlap or are adjacent and belong to the same feature."""
    # Each pair of feature and row gets a separate interval of one axis, for one interval merge.
    row_stride, n_rows = int(runs.stops.max()) + 1, int(runs.rows.max()) + 1
    offsets = (runs.feature_indices.astype(np.int64) * n_rows + runs.rows) * row_stride
    order = np.argsort(offsets + runs.starts)
    runs, offsets = runs.select_runs(order), offsets[order]
    running_max_stops = np.maximum.accumulate(offsets + runs.stops)
    group_start_mask = np.append(True, (offsets + runs.starts)[1:] > running_max_stops[:-1])
    merged_stops = (running_max_stops - offsets)[np.roll(group_start_mask, -1)]
    merged_runs = runs.select_runs(group_start_mask)._replace(stops=merged_stops)
    return merged_runs.select_runs(np.argsort(merged_runs.rows, kind="stable"))


def invert_runs(runs: RunLengthMask, window: Window) -> RunLengthMask:
    """Return the complement in `window` of the merged `runs`, which must lie inside it."""
    # A run of the complement starts where a row starts or a run stops, and stops where a run
    # starts or a row stops.
    row_runs = RunLengthMask.from_window(window)
    start_rows, starts = np.append(row_runs.rows, runs.rows), np.append(row_runs.starts, runs.stops)
    stop_rows, stops = np.append(runs.rows, row_runs.rows), np.append(runs.starts, row_runs.stops)
    start_order, stop_order = np.lexsort((starts, start_rows)), np.lexsort((stops, stop_rows))
    complement = RunLengthMask(
        start_rows[start_order], starts[start_order], stops[stop_order], np.zeros_like(start_rows)
    )
    return complement.select_runs(complement.starts < complement.stops)


def label_run_components(runs: RunLengthMask) -> np.ndarray:
    """Return the index (n_runs,) of the 8-connected component of each of the merged `runs`."""
    n_runs = len(runs.rows)
    if not n_runs:
        return np.zeros(0, np.int64)
    row_stride = int(runs.stops.max()) + 2
    flat_starts = runs.rows * row_stride + runs.starts
    flat_stops = runs.rows * row_stride + runs.stops
    # The neighbours of a run in the next row are a contiguous range of runs.
    neighbour_starts = np.searchsorted(flat_stops, flat_starts + row_stride, "left")
    neighbour_stops = np.searchsorted(flat_starts, flat_stops + row_stride, "right")
    neighbour_counts = neighbour_stops - neighbour_starts
    run_indices = np.repeat(np.arange(n_runs), neighbour_counts)
    neighbour_indices = concatenate_ranges(neighbour_starts, neighbour_counts)
    adjacency = sparse.coo_matrix(
        (np.ones(len(run_indices), bool), (run_indices, neighbour_indices)), (n_runs, n_runs)
    )
    _, component_indices = csgraph.connected_components(adjacency, directed=False)
    return np.asarray(component_indices)


def count_boundary_pixels(runs: RunLengthMask, window: Window) -> np.ndarray:
    """Return the number of pixels (n_runs,) of each of `runs` on the boundary of `window`."""
    return np.where(
        _is_in_boundary_row(runs, window),
        runs.stops - runs.starts,
        _count_boundary_columns(runs, window),
    )


def count_corner_pixels(runs: RunLengthMask, window: Window) -> np.ndarray:
    """Return the number of corners of `window` (n_runs,) that each of `runs` covers."""
    return _is_in_boundary_row(runs, window) * _count_boundary_columns(runs, window)


def compute_solidity(runs: RunLengthMask) -> float:
    """Return the area of the disjoint `runs` divided by the area of their convex hull."""
    corners = [(x, y) for x in (runs.starts, runs.stops) for y in (runs.rows, runs.rows + 1)]
    hull_area = spatial.ConvexHull(np.hstack(corners).T).volume  # in 2-D, `volume` is the area
    return float(runs.total_run_length / hull_area)


def _is_in_boundary_row(runs: RunLengthMask, window: Window) -> np.ndarray:
    """Return a mask (n_runs,) of the `runs` in the first or last row of `window`."""
    return (runs.rows == window.y) | (runs.rows == window.y + window.height - 1)


def _count_boundary_columns(runs: RunLengthMask, window: Window) -> np.ndarray:
    """Count the left and right sides of `window` (n_runs,) that each of `runs` touches."""
    left_mask, right_mask = runs.starts == window.x, runs.stops == window.x + window.width
    return left_mask.astype(np.int64) + right_mask
