"""The base classes of tasks, which define the computation for one tile and choose the tile shape.

A *tile* is the unit of reading, writing and scheduling. A *chunk* is a subwindow of a tile whose
work arrays fit in the CPU cache. A *block* is the unit in which a file is compressed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

import numpy as np

from ..common.errors import Cancelled
from ..core.arrays.tile import OutputArrays, Tile, intersect_masks
from ..io.geo.grid import TILE_SIZE_MULTIPLE, Window, round_up_tile_size
from ..io.geo.run_length_mask import RunLengthMask
from ..io.image.image import Image
from .halo_cache import HaloCache, WindowTiles, assemble_tiles

SummaryT = TypeVar("SummaryT")

_MAX_TILE_PIXELS = 2**20
_MAX_TILE_BYTES = 28 * 2**20
_MAX_BLOCK_ALIGNED_BYTES = 96 * 2**20  # a tile may grow to this size to avoid splitting a block
_MIN_TILE_COUNT = 16  # so that a small image still uses every core
_MIN_TILE_PIXELS = 2**16  # takes precedence over `_MIN_TILE_COUNT`
_MAX_HALO_TILE_WIDTH = 512  # only the bottom halo is read twice, so tall tiles decode the least
_MAX_CHUNK_VALUES = 2**20  # approximately the capacity of the CPU cache
_MAX_HALO_CHUNK_VALUES = 3 * _MAX_CHUNK_VALUES  # a larger chunk has a smaller fraction of halo
_MIN_CHUNK_SIDE_IN_HALOS = 12  # a smaller chunk would consist mostly of halo


class Task(Generic[SummaryT]):
    """A computation on the tiles of `images`, which share a grid, inside the optional `aoi_mask`.

    Subclass `ReadTask` or `WriteTask`. A task is pickled for remote workers.
    """

    halo = 0  # the radius, in pixels, of the neighbourhood on which a pixel's result depends
    work_values_per_pixel = 1  # held by the function of `apply_with_halo`; sets the chunk size
    output_bytes_per_pixel = 4  # returned by that function; counts towards the tile's memory
    is_cancelled = False  # set by the engine, to stop tiles that are running on threads
    halo_cache: HaloCache | None = None  # set by the engine during a run on threads

    def __init__(self, images: Sequence[Image], aoi_mask: RunLengthMask | None = None) -> None:
        self.images = images
        self.aoi_mask = aoi_mask
        self.grid = images[0].grid

    def __call__(self, window: Window) -> tuple[OutputArrays, SummaryT]:
        """Return the output arrays and the summary of the tile at `window`."""
        raise NotImplementedError

    @property
    def bytes_per_pixel(self) -> float:
        """The memory that a tile's inputs and outputs require per pixel."""
        return sum(image.bytes_per_pixel for image in self.images) + self.output_bytes_per_pixel

    def list_windows(self, tile_shape: tuple[int, int]) -> list[Window]:
        """Return the windows of `tile_shape` (n_rows, n_columns) that intersect the mask."""
        if self.aoi_mask is None:
            return list(self.grid.full_window.iter_subwindows(*tile_shape))
        return self.aoi_mask.find_tile_windows(self.grid.full_window, tile_shape)

    def read_tiles(self, window: Window) -> list[Tile]:
        """Return one tile per image at `window`.

        All have the same `valid_mask`: the pixels inside the mask that are valid in every image.
        """
        tiles = [image.read_tile(window) for image in self.images]
        valid_mask = None if self.aoi_mask is None else self.aoi_mask.to_dense(window)
        for tile in tiles:
            valid_mask = intersect_masks(valid_mask, tile.valid_mask)
        return [tile._replace(valid_mask=valid_mask) for tile in tiles]

    def apply_with_halo(
        self, function: Callable[..., OutputArrays], window: Window
    ) -> tuple[OutputArrays, list[Tile]]:
        """Return the arrays (..., n_rows, n_columns) of `function` in `window`, and its tiles.

        `function` is called for each chunk of `window`. It receives one tile per image, padded by
        `halo`, and returns arrays of the padded shape.
        """
        padded_window = window.with_halo(self.halo, self.grid.full_window)
        if self.halo_cache:
            fragments = self.halo_cache.read_padded_window(window, padded_window, self.read_tiles)
        else:
            fragments = [WindowTiles(padded_window, self.read_tiles(padded_window))]
        output_arrays: OutputArrays = {}
        for chunk in self._iter_chunks(window):
            if self.is_cancelled:
                raise Cancelled
            padded_chunk = chunk.with_halo(self.halo, padded_window)
            # `with_mask` replaces an all-true mask by None, which is faster to process.
            chunk_tiles = [tile.with_mask(None) for tile in assemble_tiles(fragments, padded_chunk)]
            source_slices = (..., *chunk.to_slices(padded_chunk))
            target_slices = (..., *chunk.to_slices(window))
            for name, values in function(*chunk_tiles).items():
                if padded_chunk == window:
                    output_arrays[name] = values
                    continue
                if name not in output_arrays:
                    output_shape = (*values.shape[:-2], *window.shape)
                    output_arrays[name] = np.empty(output_shape, values.dtype)
                output_arrays[name][target_slices] = values[source_slices]
        return output_arrays, assemble_tiles(fragments, window)

    def close_images(self) -> None:
        """Close the files of all images."""
        for image in self.images:
            image.close()

    def compute_tile_shape(self) -> tuple[int, int]:
        """Return a tile shape (n_rows, n_columns) that is aligned with the blocks of the inputs.

        The tile is within the memory budget, unless one aligned block already exceeds it.
        """
        bytes_per_pixel = self.bytes_per_pixel
        balanced_pixels = max(
            _MIN_TILE_PIXELS, self.grid.width * self.grid.height / _MIN_TILE_COUNT
        )
        target_pixels = min(_MAX_TILE_PIXELS, _MAX_TILE_BYTES / bytes_per_pixel, balanced_pixels)
        block_height, block_width = self._compute_common_block_shape(bytes_per_pixel)
        target_width = min(
            math.sqrt(target_pixels), _MAX_HALO_TILE_WIDTH if self.halo else math.inf
        )
        width = block_width * max(1, round(target_width / block_width))
        width = min(width, round_up_tile_size(self.grid.width))
        height = block_height * max(1, int(target_pixels / width / block_height))
        return min(height, round_up_tile_size(self.grid.height)), width

    def _compute_common_block_shape(self, bytes_per_pixel: float) -> tuple[int, int]:
        """Return the least common multiple (n_rows, n_columns) of the inputs' block shapes.

        The tallest blocks have priority. A shape is skipped if the result would then exceed
        `_MAX_BLOCK_ALIGNED_BYTES` at `bytes_per_pixel`.
        """
        height = width = TILE_SIZE_MULTIPLE
        block_shapes = {shape for image in self.images for shape in image.block_shapes}
        tallest_first = sorted(block_shapes, key=lambda shape: (-shape[0], shape[1]))
        for block_height, block_width in tallest_first:
            new_height = min(math.lcm(height, block_height), round_up_tile_size(self.grid.height))
            new_width = min(math.lcm(width, block_width), round_up_tile_size(self.grid.width))
            if new_height * new_width * bytes_per_pixel <= _MAX_BLOCK_ALIGNED_BYTES:
                height, width = new_height, new_width
        return height, width

    def _iter_chunks(self, window: Window) -> Iterator[Window]:
        """Iterate over subwindows of `window` whose work arrays fit in the CPU cache.

        They are full-width strips if there is no halo, and otherwise approximately square.
        """
        max_values = _MAX_HALO_CHUNK_VALUES if self.halo else _MAX_CHUNK_VALUES
        min_pixels = (_MIN_CHUNK_SIDE_IN_HALOS * self.halo) ** 2
        n_pixels = max(max_values // self.work_values_per_pixel, min_pixels)
        width = window.width
        if self.halo:
            width = _compute_chunk_length(window.width, math.isqrt(2 * n_pixels))
        height = _compute_chunk_length(window.height, max(1, n_pixels // width))
        return window.iter_subwindows(height, width)


class ReadTask(Task[SummaryT]):
    """A task that returns a summary of each tile and writes no raster."""

    def summarize_window(self, window: Window) -> SummaryT:
        """Return the summary of the tile at `window`."""
        raise NotImplementedError

    def __call__(self, window: Window) -> tuple[OutputArrays, SummaryT]:
        return {}, self.summarize_window(window)


class WriteTask(Task[SummaryT]):
    """A task that computes output arrays, which the engine passes to the writers of those names."""

    def compute_window(self, window: Window) -> tuple[OutputArrays, SummaryT]:
        """Return the arrays (..., n_rows, n_columns) and the summary of the tile at `window`."""
        raise NotImplementedError

    def __call__(self, window: Window) -> tuple[OutputArrays, SummaryT]:
        return self.compute_window(window)


def _compute_chunk_length(total_length: int, max_length: int) -> int:
    """Return the length of the fewest equal chunks of at most `max_length` in `total_length`."""
    n_chunks = math.ceil(total_length / max_length)
    return math.ceil(total_length / n_chunks)
