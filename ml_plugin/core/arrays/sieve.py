"""A sieve filter, which enforces a minimum mapping unit by merging regions.

A *region* is an 8-connected component of pixels with one label. It is *small* if it has fewer than
`min_pixels` pixels, and otherwise *large*. Nodata is never changed and is not a neighbour.

1. Relabel most single-pixel regions by a fast local rule (`_remove_isolated_pixels`).
2. Find the regions from the run-length encoded rows, and build the region adjacency graph
   (`_build_region_graph`).
3. Merge regions, and repeat until no small region has a neighbour (`_merge_small_regions`):

   - A small region with large neighbours takes the label with which it shares the longest
     boundary, summed over those neighbours.
   - Any other small region merges into its largest neighbour, unless it is itself larger.

The input may be a window of a larger map. A region is *undetermined* if its result could depend
on pixels outside the window:

- A small region that touches a side beyond which the map continues has an unknown size. A large
  region does not matter, since it is large whatever its size, and keeps its label.
- A small neighbour of an undetermined region is undetermined. This is applied twice per iteration,
  because a region's merge target depends on its neighbours' sizes, and its next size depends on
  their merge targets.
- A region that would merge into an undetermined region is undetermined.

If no pixel of the requested output is undetermined, the output equals that of sieving the full
map. Otherwise the caller must retry with a larger halo.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.lazy_imports import sparse
from .connected_components import Edges, RowRuns, concatenate_edges, find_connected_components
from .operations import hash_indices


class WindowPosition(NamedTuple):
    """The offset of a window's top left pixel in a map of shape `map_shape`."""

    row_offset: int
    column_offset: int
    map_shape: tuple[int, int]


class _Regions(NamedTuple):
    """The attributes of regions, or of the runs that form them. Each array is (n_regions,)."""

    labels: np.ndarray
    sizes: np.ndarray  # in pixels
    # True if the region may be larger in the full map, so that its size is only a lower bound.
    incomplete_mask: np.ndarray


def sieve_labels(
    labels: np.ndarray,
    nodata_label: int,
    min_pixels: int,
    position: WindowPosition,
    output_slices: tuple[slice, slice],
) -> np.ndarray | None:
    """Return `labels[output_slices]` after merging regions of fewer than `min_pixels` pixels.

    `labels` (n_rows, n_columns) is the window of a map at `position`, including a halo around
    `output_slices`. No label may exceed `nodata_label`. Return None if the result could depend on
    pixels outside the window.
    """
    labels = _remove_isolated_pixels(labels, nodata_label)
    labels, position, output_slices = _trim_window(labels, position, output_slices)
    runs = RowRuns(labels)
    regions, edges, run_region_ids = _build_region_graph(runs, nodata_label, min_pixels, position)
    first_pixel_indices = _find_first_pixels(runs, run_region_ids, len(regions.sizes), position)
    region_labels, undetermined_mask = _merge_small_regions(
        regions, edges, first_pixel_indices, min_pixels
    )
    if undetermined_mask.any():
        output_run_ids = runs.pixel_run_ids[output_slices]
        if undetermined_mask.take(run_region_ids).take(output_run_ids).any():
            return None
    run_labels = region_labels.take(run_region_ids)
    return np.repeat(run_labels, runs.lengths).reshape(labels.shape)[output_slices]


def _remove_isolated_pixels(labels: np.ndarray, nodata_label: int) -> np.ndarray:
    """Return a copy of `labels` (n_rows, n_columns) in which most single-pixel regions are merged.

    A pixel that differs from all eight neighbours takes the label of its left and right neighbours,
    if they are equal to each other and to the neighbour above or below. This removes most small
    regions cheaply. Pixels on the border of `labels` are not changed.
    """
    center = labels[1:-1, 1:-1]
    left, right = labels[1:-1, :-2], labels[1:-1, 2:]
    above, below = labels[:-2, 1:-1], labels[2:, 1:-1]
    diagonals = labels[:-2, :-2], labels[:-2, 2:], labels[2:, :-2], labels[2:, 2:]
    replace_mask = (left == right) & (center != left) & ((above == left) | (below == left))
    for neighbour in (above, below, *diagonals):
        replace_mask &= center != neighbour
    if labels.max() == nodata_label:
        replace_mask &= (center != nodata_label) & (left != nodata_label)
    filtered_labels = labels.copy()
    # A branchless `np.where(replace_mask, left, center)`, since center ^ (center ^ left) is left.
    filtered_labels[1:-1, 1:-1] ^= (center ^ left) * replace_mask.view(np.uint8)
    return filtered_labels


def _find_interior_sides(
    shape: tuple[int, ...], position: WindowPosition
) -> tuple[bool, bool, bool, bool]:
    """Return whether the map continues (above, below, left of, right of) a window of `shape`."""
    n_rows, n_columns = shape
    n_map_rows, n_map_columns = position.map_shape
    return (
        position.row_offset > 0,
        position.row_offset + n_rows < n_map_rows,
        position.column_offset > 0,
        position.column_offset + n_columns < n_map_columns,
    )


def _trim_window(
    labels: np.ndarray, position: WindowPosition, output_slices: tuple[slice, slice]
) -> tuple[np.ndarray, WindowPosition, tuple[slice, slice]]:
    """Remove one pixel from each side of `labels` (n_rows, n_columns) where the map continues.

    `_remove_isolated_pixels` could not test those pixels. Return the trimmed labels, with
    `position` and `output_slices` adjusted to them.
    """
    n_rows, n_columns = labels.shape
    top, bottom, left, right = map(int, _find_interior_sides(labels.shape, position))
    row_start, row_stop, _ = output_slices[0].indices(n_rows)
    column_start, column_stop, _ = output_slices[1].indices(n_columns)
    return (
        np.ascontiguousarray(labels[top : n_rows - bottom, left : n_columns - right]),
        position._replace(
            row_offset=position.row_offset + top, column_offset=position.column_offset + left
        ),
        (slice(row_start - top, row_stop - top), slice(column_start - left, column_stop - left)),
    )


def _build_region_graph(
    runs: RowRuns, nodata_label: int, min_pixels: int, position: WindowPosition
) -> tuple[_Regions, Edges, np.ndarray]:
    """Return the regions that `runs` form, their adjacency edges, and region IDs (n_runs,).

    The edges are directed from each region of fewer than `min_pixels` pixels to each of its
    neighbours. A run of `nodata_label` is a region without edges.
    """
    valid_mask = runs.labels != nodata_label
    edges = runs.build_edges()
    if not valid_mask.all():
        edges = edges.select(valid_mask[edges.sources] & valid_mask[edges.targets])
    same_label_mask = runs.labels.take(edges.sources) == runs.labels.take(edges.targets)
    run_region_ids = find_connected_components(edges.select(same_label_mask), runs.n_runs)
    incomplete_mask = _find_runs_on_interior_sides(runs, position) & valid_mask
    regions = _combine_regions(_Regions(runs.labels, runs.lengths, incomplete_mask), run_region_ids)

    small_mask = regions.sizes < min_pixels
    edges = edges.select(~same_label_mask).map_nodes(run_region_ids)
    directed_edges = concatenate_edges(
        edges.select(small_mask.take(edges.sources)),
        edges.select(small_mask.take(edges.targets)).reverse(),
    )
    return regions, directed_edges, run_region_ids


def _find_runs_on_interior_sides(runs: RowRuns, position: WindowPosition) -> np.ndarray:
    """Return a mask (n_runs,) of the `runs` on a side of the window where the map continues."""
    run_ids = runs.pixel_run_ids
    top, bottom, left, right = _find_interior_sides(run_ids.shape, position)
    side_mask = np.zeros(runs.n_runs, bool)
    side_mask[run_ids[0]] |= top
    side_mask[run_ids[-1]] |= bottom
    side_mask[run_ids[:, 0]] |= left
    side_mask[run_ids[:, -1]] |= right
    return side_mask


def _find_first_pixels(
    runs: RowRuns, run_region_ids: np.ndarray, n_regions: int, position: WindowPosition
) -> np.ndarray:
    """Return the flat index (n_regions,) in the full map of each region's first pixel.

    Unlike a region ID, this index does not depend on the window, so it can break ties.
    """
    window_indices = np.empty(n_regions, np.int64)
    # The last assignment to an element takes effect, so assign the runs in reverse order.
    window_indices[run_region_ids[::-1]] = runs.start_indices[::-1]
    rows, columns = np.divmod(window_indices, runs.pixel_run_ids.shape[1])
    return (rows + position.row_offset) * position.map_shape[1] + columns + position.column_offset


def _combine_regions(regions: _Regions, new_ids: np.ndarray) -> _Regions:
    """Return the unions of the `regions` that have equal `new_ids` (n_regions,) and one label."""
    sizes = np.bincount(new_ids, regions.sizes).astype(np.int64)
    labels = np.empty(len(sizes), regions.labels.dtype)
    labels[new_ids] = regions.labels
    incomplete_mask = np.zeros(len(sizes), bool)
    incomplete_mask[new_ids[regions.incomplete_mask]] = True
    return _Regions(labels, sizes, incomplete_mask)


def _merge_small_regions(
    regions: _Regions, edges: Edges, first_pixel_indices: np.ndarray, min_pixels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Merge `regions` iteratively, until none of fewer than `min_pixels` pixels has a neighbour.

    `edges` lead from each small region to its neighbours, and `first_pixel_indices` (n_regions,)
    break ties. Return each input region's final label, and the mask of undetermined regions, both
    (n_regions,). An undetermined region is no longer merged, and its label must not be used.
    """
    current_ids = np.arange(len(regions.sizes))  # of each input region in the contracted graph
    undetermined_mask = np.zeros(len(regions.sizes), bool)
    while True:
        small_mask = regions.sizes < min_pixels
        undetermined_mask |= regions.incomplete_mask & small_mask
        # A region's merge target depends on the sizes of its neighbours.
        undetermined_mask = _propagate_to_small_neighbours(undetermined_mask, edges)

        # The merge targets form a forest. Each region takes the label of its root.
        target_ids = _select_merge_targets(regions, edges, first_pixel_indices, small_mask)
        target_ids[undetermined_mask] = np.flatnonzero(undetermined_mask)
        root_ids = _find_roots(target_ids)
        undetermined_mask = undetermined_mask.take(root_ids)
        merged_ids = np.flatnonzero((root_ids != np.arange(len(root_ids))) & ~undetermined_mask)
        labels = regions.labels.copy()
        labels[merged_ids] = labels.take(root_ids.take(merged_ids))

        # Only a region that has a neighbour and a small root can need another iteration.
        pending_mask = small_mask.take(root_ids) & ~undetermined_mask
        if not pending_mask.take(edges.sources).any():
            return labels.take(current_ids), undetermined_mask.take(current_ids)

        regions, edges, new_ids = _contract_graph(
            _Regions(labels, regions.sizes, incomplete_mask=undetermined_mask), edges, min_pixels
        )
        current_ids = new_ids.take(current_ids)
        min_pixel_indices = np.full(len(regions.sizes), np.iinfo(np.int64).max)
        np.minimum.at(min_pixel_indices, new_ids, first_pixel_indices)
        first_pixel_indices = min_pixel_indices
        # A region's new size depends on the merge targets of its neighbours.
        undetermined_mask = _propagate_to_small_neighbours(regions.incomplete_mask, edges)


def _propagate_to_small_neighbours(region_mask: np.ndarray, edges: Edges) -> np.ndarray:
    """Return `region_mask` (n_regions,), extended to the sources of the `edges` that lead into it.

    The source of every edge is a small region.
    """
    extended_mask = region_mask.copy()
    extended_mask[edges.sources[region_mask.take(edges.targets)]] = True
    return extended_mask


def _find_roots(parent_ids: np.ndarray) -> np.ndarray:
    """Return each node's root (n_nodes,) in the forest `parent_ids`, by pointer jumping.

    A root is its own parent.
    """
    while True:
        grandparent_ids = parent_ids.take(parent_ids)
        if np.array_equal(grandparent_ids, parent_ids):
            return parent_ids
        parent_ids = grandparent_ids


def _contract_graph(
    regions: _Regions, edges: Edges, min_pixels: int
) -> tuple[_Regions, Edges, np.ndarray]:
    """Contract the `edges` between `regions` that have the same label and are not incomplete.

    Return the new regions, the edges from those of fewer than `min_pixels` pixels, and the new ID
    (n_regions,) of each input region.
    """
    labels, _, incomplete_mask = regions
    contract_mask = ~(incomplete_mask.take(edges.sources) | incomplete_mask.take(edges.targets))
    contract_mask &= labels.take(edges.sources) == labels.take(edges.targets)
    new_ids = find_connected_components(edges.select(contract_mask), len(labels))
    regions = _combine_regions(regions, new_ids)
    # A region that is still small consists of small regions, so it already has all of its edges.
    edges = edges.map_nodes(new_ids)
    small_mask = regions.sizes < min_pixels
    edges = edges.select(small_mask[edges.sources] & (edges.sources != edges.targets))
    return regions, edges, new_ids


def _select_merge_targets(
    regions: _Regions, edges: Edges, first_pixel_indices: np.ndarray, small_mask: np.ndarray
) -> np.ndarray:
    """Return the ID (n_regions,) of the region whose label each of `regions` takes.

    A region that keeps its label is its own target. `edges` lead from the regions in `small_mask`
    (n_regions,) to their neighbours, and `first_pixel_indices` (n_regions,) break ties in size.
    """
    target_ids = np.arange(len(small_mask))
    to_large_mask = ~small_mask.take(edges.targets)
    if to_large_mask.any():
        n_labels = int(regions.labels.max()) + 1
        source_ids, new_labels = _find_longest_boundary_labels(
            edges.select(to_large_mask), regions.labels, n_labels
        )
        # Only the label of a large target matters, so any large region can represent its label.
        representative_ids = np.zeros(n_labels, np.int64)
        representative_ids[regions.labels[~small_mask]] = np.flatnonzero(~small_mask)
        target_ids[source_ids] = representative_ids.take(new_labels)

    # The sources that still have no target have only small neighbours.
    edges = edges.select(~to_large_mask & (target_ids.take(edges.sources) == edges.sources))
    target_ids[edges.sources] = _find_largest_neighbours(edges, regions.sizes, first_pixel_indices)
    return target_ids


def _find_longest_boundary_labels(
    edges: Edges, region_labels: np.ndarray, n_labels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct sources of `edges`, and for each the label with the longest boundary.

    Both results are (n_sources,). `region_labels` (n_regions,) are less than `n_labels`. A tie goes
    to the lowest label.
    """
    # The constructor sums duplicates, which gives the boundary length for each (source, label).
    boundary_lengths = sparse.csr_matrix(
        (edges.boundary_lengths, (edges.sources, region_labels.take(edges.targets))),
        (len(region_labels), n_labels),
    )
    source_ids = np.flatnonzero(np.diff(boundary_lengths.indptr))
    # Compute each row's argmax as the maximum of keys that encode (length, reversed label).
    max_label = n_labels - 1
    reversed_labels = max_label - boundary_lengths.indices
    keys = boundary_lengths.data.astype(np.int64) * n_labels + reversed_labels
    max_keys = np.maximum.reduceat(keys, boundary_lengths.indptr[source_ids])
    return source_ids, max_label - max_keys % n_labels


def _find_largest_neighbours(
    edges: Edges, sizes: np.ndarray, first_pixel_indices: np.ndarray
) -> np.ndarray:
    """Return, for each of `edges`, the ID of the largest of its source and the source's neighbours.

    Regions are ranked by `sizes`, and then by a hash of `first_pixel_indices`, both (n_regions,).
    This is a total order, so the merge targets cannot form a cycle.
    """
    region_ids = np.unique((edges.sources, edges.targets))
    tie_breakers = hash_indices(first_pixel_indices[region_ids])
    ids_by_rank = region_ids[np.lexsort((tie_breakers, sizes[region_ids]))]
    ranks = np.zeros(len(sizes), np.int64)
    ranks[ids_by_rank] = np.arange(len(ids_by_rank))
    max_ranks = ranks.copy()
    np.maximum.at(max_ranks, edges.sources, ranks[edges.targets])
    return ids_by_rank[max_ranks[edges.sources]]
