"""Run-based connected-component labelling, with 8-connectivity.

A *run* is a maximal sequence of equal labels in one row. A class map has far fewer runs than
pixels, so the nodes of the adjacency graph are runs. Each edge records the length of the boundary
between its two nodes.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.lazy_imports import csgraph, sparse

# Boundary lengths are integers, in quarters of a pixel side.
_SIDE_LENGTH = 4
_CORNER_LENGTH = 1  # between two runs that touch only diagonally


class Edges(NamedTuple):
    """The edge list of an adjacency graph. Each array is (n_edges,).

    Two nodes may have several edges, whose lengths add up to the length of their boundary.
    """

    sources: np.ndarray  # node IDs
    targets: np.ndarray  # node IDs
    boundary_lengths: np.ndarray

    def select(self, edge_mask: np.ndarray) -> Edges:
        """Return the edges for which `edge_mask` (n_edges,) is true."""
        edge_indices = np.flatnonzero(edge_mask)
        return Edges(*(array.take(edge_indices) for array in self))

    def map_nodes(self, new_ids: np.ndarray) -> Edges:
        """Return these edges with each node ID replaced by its entry in `new_ids` (n_nodes,)."""
        return Edges(new_ids.take(self.sources), new_ids.take(self.targets), self.boundary_lengths)

    def reverse(self) -> Edges:
        """Return these edges with sources and targets exchanged."""
        return Edges(self.targets, self.sources, self.boundary_lengths)


class RowRuns:
    """The run-length encoding of each row of `labels` (n_rows, n_columns).

    Run IDs count from 0 in row-major order.

    Attributes
    ----------
    labels, lengths, start_indices : ndarray (n_runs,)
        Each run's label, its pixel count, and the flat index of its first pixel.
    start_mask : ndarray (n_rows, n_columns)
        True at the first pixel of each run.
    pixel_run_ids : ndarray (n_rows, n_columns)
        The ID of the run that contains each pixel.
    """

    def __init__(self, labels: np.ndarray) -> None:
        self.start_mask = np.ones(labels.shape, bool)
        np.not_equal(labels[:, 1:], labels[:, :-1], out=self.start_mask[:, 1:])
        self.start_indices = np.flatnonzero(self.start_mask)
        self.n_runs = len(self.start_indices)
        self.lengths = np.diff(self.start_indices, append=labels.size)
        self.labels = labels.ravel().take(self.start_indices)
        run_ids = np.arange(self.n_runs, dtype=np.int32)
        self.pixel_run_ids: np.ndarray = np.repeat(run_ids, self.lengths).reshape(labels.shape)

    def build_edges(self) -> Edges:
        """Return one undirected edge for each pair of 8-adjacent runs, whatever their labels."""
        return concatenate_edges(
            self._build_vertical_edges(),
            *self._build_diagonal_edges(),
            self._build_horizontal_edges(),
        )

    def _build_vertical_edges(self) -> Edges:
        """Return the edges between runs of consecutive rows that have columns in common."""
        # A new pair of runs begins at each column where either row starts a run, and its boundary
        # extends to the beginning of the next pair.
        pair_start_mask = self.start_mask[:-1] | self.start_mask[1:]
        pair_start_indices = np.flatnonzero(pair_start_mask)
        overlaps = np.diff(pair_start_indices, append=pair_start_mask.size).astype(np.int32)
        upper_ids, lower_ids = self._get_vertical_pairs(pair_start_indices)
        return Edges(upper_ids, lower_ids, _SIDE_LENGTH * overlaps)

    def _build_diagonal_edges(self) -> tuple[Edges, Edges]:
        """Return the edges between runs that touch only at a corner, for each diagonal."""
        # Four runs meet where two consecutive rows both start a run in the same column. The two
        # runs on the left precede those on the right, so their IDs are less by 1.
        junction_mask = self.start_mask[:-1] & self.start_mask[1:]
        junction_mask[:, 0] = False
        upper_right_ids, lower_right_ids = self._get_vertical_pairs(np.flatnonzero(junction_mask))
        lengths = np.full(len(upper_right_ids), _CORNER_LENGTH, np.int32)
        return (
            Edges(upper_right_ids - 1, lower_right_ids, lengths),
            Edges(upper_right_ids, lower_right_ids - 1, lengths),
        )

    def _build_horizontal_edges(self) -> Edges:
        """Return the edges between consecutive runs of the same row."""
        has_left_neighbour = np.ones(self.n_runs, bool)
        has_left_neighbour[self.pixel_run_ids[:, 0]] = False
        right_ids = np.flatnonzero(has_left_neighbour).astype(np.int32)
        return Edges(right_ids - 1, right_ids, np.full(len(right_ids), _SIDE_LENGTH, np.int32))

    def _get_vertical_pairs(self, flat_indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the run IDs (n,) of the pixels at `flat_indices` (n,), and of the pixels below."""
        n_columns = self.pixel_run_ids.shape[1]
        flat_run_ids = self.pixel_run_ids.ravel()
        return flat_run_ids.take(flat_indices), flat_run_ids[n_columns:].take(flat_indices)


def concatenate_edges(*edge_lists: Edges) -> Edges:
    """Return the edges of all `edge_lists`, in order."""
    return Edges(*(np.concatenate(arrays) for arrays in zip(*edge_lists)))


def find_connected_components(edges: Edges, n_nodes: int) -> np.ndarray:
    """Return component IDs (`n_nodes`,), from 0, of the undirected graph that has `edges`."""
    # Build the CSR adjacency matrix directly. The sources consist of a few sorted sequences, on
    # which the stable sort is fast.
    order = np.argsort(edges.sources, kind="stable")
    out_degrees = np.bincount(edges.sources, minlength=n_nodes)
    row_pointers = np.append(0, np.cumsum(out_degrees)).astype(np.int32)
    adjacency = sparse.csr_matrix(
        (np.ones(len(order)), edges.targets.take(order), row_pointers), (n_nodes, n_nodes)
    )
    _, component_ids = csgraph.connected_components(adjacency, directed=False)
    return np.asarray(component_ids)
