"""A minimum mapping unit (MMU) on tiles, whose result does not depend on the tile size.

A region can span several tiles, so each tile is read with a halo. The halo doubles until the
result inside the tile no longer depends on any pixel beyond it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from ...common.lazy_imports import ndimage
from ...core.arrays.sieve import WindowPosition, sieve_labels
from ...io.geo.grid import Window

_MIN_HALO = 8
_MAX_INITIAL_HALO = 256  # half a tile, so that a large MMU reads more only where a region needs it
_HALO_REGION_WIDTHS = 4  # the initial halo, in widths of a square of `min_pixels`
_EIGHT_CONNECTIVITY = np.ones((3, 3), bool)


class SmallRegionRule(Protocol):
    """A filter of the regions (connected components) of fewer than `min_pixels` pixels."""

    @property
    def min_pixels(self) -> int: ...

    def filter_labels(
        self, labels: np.ndarray, position: WindowPosition, inner_slices: tuple[slice, slice]
    ) -> np.ndarray | None:
        """Return `labels[inner_slices]` after filtering, or None if that needs a wider halo.

        `labels` (n_rows, n_columns) lie at `position` in the map.
        """


class MergeSmallRegions(NamedTuple):
    """The rule for class maps: a small region of one class takes a neighbour's class."""

    min_pixels: int
    nodata_label: int

    def filter_labels(
        self, labels: np.ndarray, position: WindowPosition, inner_slices: tuple[slice, slice]
    ) -> np.ndarray | None:
        return sieve_labels(labels, self.nodata_label, self.min_pixels, position, inner_slices)


class RevertSmallChanges(NamedTuple):
    """The rule for change maps: a small connected component of changed pixels is no change.

    Both arrays are (n_labels,): whether a label is a change, and its label without that change.
    """

    min_pixels: int
    change_lookup: np.ndarray
    no_change_lookup: np.ndarray

    def filter_labels(
        self, labels: np.ndarray, position: WindowPosition, inner_slices: tuple[slice, slice]
    ) -> np.ndarray | None:
        component_ids, _ = ndimage.label(self.change_lookup.take(labels), _EIGHT_CONNECTIVITY)
        is_small = np.bincount(component_ids.ravel()) < self.min_pixels
        is_small[0] = False  # the unchanged pixels
        is_truncated = np.zeros_like(is_small)
        for edge_ids in _list_interior_edges(component_ids, position):
            is_truncated[edge_ids] = True
        inner_ids, inner_labels = component_ids[inner_slices], labels[inner_slices]
        if (is_small & is_truncated).take(inner_ids).any():
            return None
        reverted_labels = self.no_change_lookup.take(inner_labels)
        return np.where(is_small.take(inner_ids), reverted_labels, inner_labels)


def _list_interior_edges(array: np.ndarray, position: WindowPosition) -> list[np.ndarray]:
    """Return the outermost rows and columns of `array` beyond which the map continues."""
    (row_count, column_count), (map_height, map_width) = array.shape, position.map_shape
    edges = (
        (array[0], position.row_offset > 0),
        (array[-1], position.row_offset + row_count < map_height),
        (array[:, 0], position.column_offset > 0),
        (array[:, -1], position.column_offset + column_count < map_width),
    )
    return [edge for edge, is_interior in edges if is_interior]


def apply_minimum_mapping_unit(
    read_labels: Callable[[Window], np.ndarray],
    window: Window,
    full_window: Window,
    rule: SmallRegionRule,
) -> np.ndarray:
    """Return the labels (n_rows, n_columns) in `window` after applying `rule` to `full_window`.

    `read_labels` returns the unfiltered labels of any window.
    """
    if rule.min_pixels <= 1:
        return read_labels(window)
    halo = min(_MIN_HALO + _HALO_REGION_WIDTHS * math.isqrt(rule.min_pixels), _MAX_INITIAL_HALO)
    while True:
        padded_window = window.with_halo(halo, full_window)
        position = WindowPosition(padded_window.y, padded_window.x, full_window.shape)
        inner_slices = window.to_slices(padded_window)
        labels = rule.filter_labels(read_labels(padded_window), position, inner_slices)
        if labels is not None:
            return labels
        halo *= 2
