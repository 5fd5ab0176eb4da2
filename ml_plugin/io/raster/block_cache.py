"""A cache of decoded raster blocks that all threads share.

GDAL caches blocks per dataset handle, and each thread has its own handle. Without this cache, a
block of a coarse band or of a JPEG 2000 file would be decoded for every tile that overlaps it, and
a job would decode again the blocks that nodata detection has read.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from threading import Lock

import numpy as np

from ..geo.grid import Window
from .lru_cache import LruCache

_MAX_CACHE_BYTES = 96 * 2**20  # holds one row of blocks of Sentinel-2's 20 m and 60 m bands


class _CachedBlock:
    """The `values` (n_bands, n_rows, n_columns) of a block, which its first reader decodes."""

    def __init__(self, n_pixels: int) -> None:
        self.n_unread_pixels = n_pixels
        self.values: np.ndarray | None = None
        self.decode_lock = Lock()


class BlockCache:
    """A thread-safe LRU cache that also evicts a block once all of its pixels have been read."""

    def __init__(self) -> None:
        self._blocks: LruCache[_CachedBlock] = LruCache(_MAX_CACHE_BYTES)

    def has_block(self, key: Hashable, block_window: Window) -> bool:
        """Return whether the block at `block_window` of the file and bands `key` is cached."""
        return (key, block_window) in self._blocks

    def read_window(
        self,
        key: Hashable,
        block_window: Window,
        window: Window,
        bytes_per_pixel: int,
        decode_block: Callable[[], np.ndarray],
    ) -> np.ndarray:
        """Return the values (n_bands, n_rows, n_columns) in `window`, inside `block_window`.

        `key` identifies the file and bands. On a cache miss, `decode_block` returns the values of
        the full block, which take `bytes_per_pixel` for all bands together.
        """
        n_pixels = block_window.width * block_window.height
        with self._blocks.lock:
            block = self._blocks.remove_value((key, block_window)) or _CachedBlock(n_pixels)
            block.n_unread_pixels -= window.width * window.height
            if block.n_unread_pixels > 0:
                self._blocks.put_value((key, block_window), block, n_pixels * bytes_per_pixel)
        with block.decode_lock:
            if block.values is None:
                block.values = decode_block()
        return block.values[(slice(None), *window.to_slices(block_window))]
