"""A reference-counted cache through which adjacent tiles share the pixels of their halos.

A file is decoded in complete blocks, so reading a halo of a few pixels costs as much as reading the
adjacent tile. Each tile is therefore read once, and cached until its left and right neighbours have
used it. Its last rows are cached for the tile below. Only the bottom halo is read twice, because
sharing it would require a complete row of tiles in memory.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from threading import Lock
from typing import NamedTuple

from ..core.arrays.tile import Tile, merge_tiles
from ..io.geo.grid import Window

TileReader = Callable[[Window], list[Tile]]  # returns one tile per image


class WindowTiles(NamedTuple):
    """A fragment of a padded tile: a window, and the pixels of each image in it."""

    window: Window
    tiles: list[Tile]  # one per image


def assemble_tiles(fragments: Sequence[WindowTiles], window: Window) -> list[Tile]:
    """Return each image's tile at `window`, mosaicked from `fragments` that together cover it."""
    target_slices, fragment_crops = [], []
    for fragment_window, tiles in fragments:
        overlap = fragment_window.intersect(window)
        if all(overlap.shape):
            target_slices.append(overlap.to_slices(window))
            source_slices = overlap.to_slices(fragment_window)
            fragment_crops.append([tile.crop(*source_slices) for tile in tiles])
    if len(fragment_crops) == 1:
        return fragment_crops[0]
    return [
        merge_tiles(window.shape, target_slices, image_crops)
        for image_crops in zip(*fragment_crops)
    ]


class HaloCache:
    """The cache for one run over `windows`, each of which must be requested exactly once.

    `halo` is in pixels, and must not exceed the width of a tile.
    """

    def __init__(self, windows: Sequence[Window], halo: int) -> None:
        entries = [_CacheEntry(window, halo) for window in windows]
        self._entries_by_top_left = {(entry.window.x, entry.window.y): entry for entry in entries}
        self._entries_by_top_right = {
            (entry.window.x + entry.window.width, entry.window.y): entry for entry in entries
        }
        for shared_corner in self._entries_by_top_left.keys() & self._entries_by_top_right.keys():
            self._entries_by_top_left[shared_corner].reference_count += 1
            self._entries_by_top_right[shared_corner].reference_count += 1
        for entry in entries:
            bottom_left = entry.window.x, entry.window.y + entry.window.height
            entry.entry_below = self._entries_by_top_left.get(bottom_left)

    def read_padded_window(
        self, window: Window, padded_window: Window, read_tiles: TileReader
    ) -> list[WindowTiles]:
        """Return fragments that cover `padded_window`, which is `window` with its halo.

        `read_tiles` is called for the pixels that are not cached.
        """

        def read_side_halo(
            neighbour: _CacheEntry | None, start: int, end: int
        ) -> list[WindowTiles]:
            """Return the columns from `start` to `end`, through `neighbour` if there is one."""
            if neighbour:
                return neighbour.consume_fragments(padded_window, read_tiles)
            halo_window = padded_window._replace(x=start, width=end - start)
            return [WindowTiles(halo_window, read_tiles(halo_window))] if halo_window.width else []

        right_edge = window.x + window.width
        left_entry = self._entries_by_top_right.get((window.x, window.y))
        center_entry = self._entries_by_top_left[window.x, window.y]
        right_entry = self._entries_by_top_left.get((right_edge, window.y))
        # Read from right to left, because another thread may be reading the centre or left tile.
        padded_right_edge = padded_window.x + padded_window.width
        right_fragments = read_side_halo(right_entry, right_edge, padded_right_edge)
        center_fragments = center_entry.consume_fragments(padded_window, read_tiles)
        left_fragments = read_side_halo(left_entry, padded_window.x, window.x)
        return [*left_fragments, *center_fragments, *right_fragments]


class _CacheEntry:
    """The pixels of the tile at `window`, with `halo` rows above and below it.

    `reference_count` is the number of tiles that have yet to use them: initially this tile and its
    left and right neighbours.
    """

    def __init__(self, window: Window, halo: int) -> None:
        self.window = window
        self.reference_count = 1
        self.entry_below: _CacheEntry | None = None
        self._halo = halo
        self._top_halo: WindowTiles | None = None  # set when the tile above is read
        self._fragments: list[WindowTiles] = []
        self._lock = Lock()

    def consume_fragments(self, padded_window: Window, read_tiles: TileReader) -> list[WindowTiles]:
        """Return this tile's columns in the rows of `padded_window`, and release one reference.

        The first call reads them with `read_tiles`, and the last one evicts them.
        """
        with self._lock:
            fragments = self._fragments or self._read_fragments(padded_window, read_tiles)
            self.reference_count -= 1
            self._fragments = fragments if self.reference_count else []
            self._top_halo = None
        return fragments

    def _read_fragments(self, padded_window: Window, read_tiles: TileReader) -> list[WindowTiles]:
        """Read the uncached rows of `padded_window`, and give the entry below its top halo."""
        top_halo = self._top_halo
        start_row = self.window.y if top_halo else padded_window.y
        end_row = padded_window.y + padded_window.height
        uncached_window = self.window._replace(y=start_row, height=end_row - start_row)
        fragment = WindowTiles(uncached_window, read_tiles(uncached_window))
        entry_below = self.entry_below
        if entry_below and entry_below.reference_count and self._halo <= self.window.height:
            last_rows = self.window._replace(y=entry_below.window.y - self._halo, height=self._halo)
            # A view would keep the complete tile in memory.
            halo_tiles = [tile.copy() for tile in assemble_tiles([fragment], last_rows)]
            entry_below._top_halo = WindowTiles(last_rows, halo_tiles)
        return [top_halo, fragment] if top_halo else [fragment]
