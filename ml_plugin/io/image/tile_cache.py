"""A cache of an image's pixels, for interactive work that reads the same areas repeatedly."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Protocol

import numpy as np

from ...core.arrays.tile import Tile
from ..geo.grid import Grid, Window
from ..raster.lru_cache import LruCache

_CELL_SIZE = 64  # side of a cached square in pixels: about the size of an ROI
_MAX_CACHE_BYTES = 256 * 2**20
_MAX_READ_BYTES = 24 * 2**20  # of one read from the files


class _CacheableImage(Protocol):
    """The properties of an `Image` that determine the shape and size of its tiles."""

    @property
    def grid(self) -> Grid: ...

    @property
    def selected_indices(self) -> Sequence[int]: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def bytes_per_pixel(self) -> float: ...


class TileCache:
    """A thread-safe LRU cache of tiles, stored as square cells. It is empty after unpickling."""

    def __init__(self, max_bytes: int = _MAX_CACHE_BYTES) -> None:
        self._cells: LruCache[Tile] = LruCache(max_bytes)
        # A short token for each view, so that its long key is not hashed again for every cell.
        self._view_tokens: dict[Hashable, object] = {}

    @property
    def n_bytes(self) -> int:
        """The size of the cached pixel values."""
        return self._cells.n_bytes

    def read_tile(
        self,
        image: _CacheableImage,
        view_key: Hashable,
        window: Window,
        read_uncached: Callable[[Window], Tile],
    ) -> Tile:
        """Return the tile of `image` at `window`, with only its `data` and `valid_mask`.

        `view_key` identifies the bands and masks that determine the pixels on `image.grid`.
        `read_uncached` reads the cells that are not in the cache.
        """
        view_token = self._view_tokens.setdefault((image.grid, view_key), object())
        data = np.empty((len(image.selected_indices), *window.shape), image.dtype)
        valid_mask = np.ones(window.shape, bool)

        def paste_cell(cell: Window, tile: Tile) -> None:
            """Copy the pixels of `tile`, which covers `cell`, that are inside `window`."""
            overlap = cell.intersect(window)
            target_slices, source_slices = overlap.to_slices(window), overlap.to_slices(cell)
            data[(..., *target_slices)] = tile.data[(..., *source_slices)]
            if tile.valid_mask is not None:
                valid_mask[target_slices] = tile.valid_mask[source_slices]

        missing_cells = set()
        aligned_window = _expand_to_cells(window).intersect(image.grid.full_window)
        for cell in aligned_window.iter_subwindows(_CELL_SIZE, _CELL_SIZE):
            with self._cells.lock:
                cached_tile = self._cells.get_value((view_token, cell))
            if cached_tile is None:
                missing_cells.add(cell)
            else:
                paste_cell(cell, cached_tile)
        read_windows = _group_cells(missing_cells, image.bytes_per_pixel) if missing_cells else []
        for read_window in read_windows:
            source_tile = read_uncached(read_window)
            read_cells = read_window.iter_subwindows(_CELL_SIZE, _CELL_SIZE)
            for cell in missing_cells.intersection(read_cells):
                cell_tile = _copy_tile(source_tile.crop(*cell.to_slices(read_window)))
                with self._cells.lock:
                    self._cells.put_value((view_token, cell), cell_tile, cell_tile.data.nbytes)
                paste_cell(cell, cell_tile)
        return Tile(data).with_mask(valid_mask)


def _expand_to_cells(window: Window) -> Window:
    """Return the smallest window that contains `window` and is aligned with the cells."""
    left_padding, top_padding = window.x % _CELL_SIZE, window.y % _CELL_SIZE
    width = math.ceil((left_padding + window.width) / _CELL_SIZE) * _CELL_SIZE
    height = math.ceil((top_padding + window.height) / _CELL_SIZE) * _CELL_SIZE
    return Window(window.x - left_padding, window.y - top_padding, width, height)


def _group_cells(cells: set[Window], bytes_per_pixel: float) -> list[Window]:
    """Return the bounding window of the `cells` in each square that fits in `_MAX_READ_BYTES`."""
    max_square_size = max(_CELL_SIZE, math.sqrt(_MAX_READ_BYTES / bytes_per_pixel))
    square_size = 2 ** int(math.log2(max_square_size))
    bounding_windows: dict[tuple[int, int], Window] = {}
    for cell in cells:
        square_index = cell.y // square_size, cell.x // square_size
        bounding_windows[square_index] = bounding_windows.get(square_index, cell).union(cell)
    return list(bounding_windows.values())


def _copy_tile(tile: Tile) -> Tile:
    """Copy the `data` and `valid_mask` of `tile`, so that the arrays it views can be freed."""
    valid_mask = None if tile.valid_mask is None else tile.valid_mask.copy()
    return Tile(tile.data.copy()).with_mask(valid_mask)
