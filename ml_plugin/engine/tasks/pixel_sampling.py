"""Deterministic samples of the valid pixels of an image.

`sample_pixels` reads the complete image, `read_probe_windows` reads a few small windows, and
`subsample_tile_pixels` samples a tile that another task has already read.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...common.errors import NoValidPixelsError
from ...core.arrays.operations import subsample_evenly
from ...core.arrays.tile import Tile
from ...io.geo.grid import Grid, Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ..executor import TileEngine
from ..task import ReadTask, Task

NO_VALID_PIXELS_MESSAGE = (
    "No pixel has data in every band, outside clouds and inside the mask. Check NODATA, "
    "CLOUD_VALUES and MASK."
)
_MAX_SAMPLE_VALUES = 4_000_000  # n_bands × n_pixels
_MIN_PIXELS_PER_BAND = 40  # takes precedence over `_MAX_SAMPLE_VALUES`
_MIN_SAMPLE_FRACTION = 1 / 8  # of the requested size; a smaller sample is redrawn on a finer grid
_MIN_ASSUMED_PIXELS = 4  # limits the refinement of the step after an almost empty sample
_SUBSAMPLE_PIXELS = 2000  # from `subsample_tile_pixels`, summed over all tiles
_PROBE_WINDOW_SIDE = 16  # in pixels
_MAX_PROBE_ATTEMPTS = 64
# The increments of additive low-discrepancy sequences: the inverse of the golden ratio in one
# dimension, and the inverse of the plastic number and its square in two.
_GOLDEN_RATIO_INCREMENT = 0.6180339887
_PLASTIC_NUMBER_INCREMENTS = np.array([0.7548776662, 0.5698402910])


def sample_pixels(
    image: Image, aoi_mask: RunLengthMask | None, max_pixels: int, engine: TileEngine
) -> np.ndarray:
    """Return a systematic sample (n_bands, n_pixels) of the valid pixels of `image` in `aoi_mask`.

    It has at most `max_pixels`, in row-major order. If too few sampled pixels are valid, `engine`
    reads the image again with a smaller step. Raise `NoValidPixelsError` if none is valid.
    """
    grid, n_bands = image.grid, len(image.selected_indices)
    memory_limit = max(_MAX_SAMPLE_VALUES // n_bands, _MIN_PIXELS_PER_BAND * n_bands)
    sample_size = min(max_pixels, memory_limit)
    population_size = grid.width * grid.height if aoi_mask is None else aoi_mask.total_run_length
    step = min(math.ceil(math.sqrt(population_size / sample_size)), *grid.full_window.shape)
    while True:
        task = _SamplePixelsTask(image, aoi_mask, step)
        flat_indices, pixels = map(np.hstack, zip(*engine.run_task(task)))
        n_sampled = len(flat_indices)
        if step == 1 or n_sampled >= _MIN_SAMPLE_FRACTION * sample_size:
            break
        step = max(1, int(step * math.sqrt(max(n_sampled, _MIN_ASSUMED_PIXELS) / sample_size)))
    if not n_sampled:
        raise NoValidPixelsError(NO_VALID_PIXELS_MESSAGE)
    return pixels.take(subsample_evenly(np.argsort(flat_indices), sample_size), axis=1)


def read_probe_windows(image: Image, aoi_mask: RunLengthMask | None, n_windows: int) -> np.ndarray:
    """Return the valid pixels (n_bands, n_pixels) of up to `n_windows` small windows of `image`.

    The windows follow a low-discrepancy sequence that starts at the centre of `aoi_mask`, or of the
    image. A missing band is NaN. If almost all pixels are nodata, the result may be empty.
    """
    full_window = image.grid.full_window
    bounds = full_window if aoi_mask is None else aoi_mask.get_bounding_window()
    # (n_attempts, 2) as x and y: first in the unit square, and then in pixels.
    unit_points = (0.5 + np.arange(_MAX_PROBE_ATTEMPTS)[:, None] * _PLASTIC_NUMBER_INCREMENTS) % 1
    points = (bounds.x, bounds.y) + unit_points * (bounds.width, bounds.height)
    corners = points.astype(np.int64) // _PROBE_WINDOW_SIDE * _PROBE_WINDOW_SIDE
    task = Task[None]([image], aoi_mask)
    window_pixels = []
    try:
        for x, y in corners.tolist():
            window = Window(x, y, _PROBE_WINDOW_SIDE, _PROBE_WINDOW_SIDE).intersect(full_window)
            if aoi_mask is not None and not aoi_mask.intersects(window):
                continue
            (tile,) = task.read_tiles(window)
            pixels = _with_missing_bands_as_nan(tile).gather_valid_pixels()
            if pixels.size:
                window_pixels.append(pixels)
            if len(window_pixels) == n_windows:
                break
    finally:
        task.close_images()
    return np.hstack(window_pixels) if window_pixels else np.empty((len(image.selected_indices), 0))


def subsample_tile_pixels(grid: Grid, tile: Tile) -> np.ndarray:
    """Return a low-discrepancy sample (n_bands, n_pixels) of the valid pixels of `tile`.

    Its size is `_SUBSAMPLE_PIXELS` times the fraction of `grid` that `tile` covers. A missing band
    is NaN.
    """
    n_tile_pixels = math.prod(tile.shape)
    sample_size = math.ceil(_SUBSAMPLE_PIXELS * n_tile_pixels / (grid.width * grid.height))
    valid_indices = None if tile.valid_mask is None else np.flatnonzero(tile.valid_mask)
    n_valid = n_tile_pixels if valid_indices is None else len(valid_indices)
    unit_points = np.arange(min(sample_size, n_valid)) * _GOLDEN_RATIO_INCREMENT % 1
    sample_indices = (unit_points * n_valid).astype(np.int64)
    flat_indices = sample_indices if valid_indices is None else valid_indices[sample_indices]
    row_indices, column_indices = np.divmod(flat_indices, tile.shape[1])
    pixels = tile.data[:, row_indices, column_indices]
    if tile.band_valid_mask is None:
        return pixels
    return np.where(tile.band_valid_mask[:, row_indices, column_indices], pixels, np.nan)


def _with_missing_bands_as_nan(tile: Tile) -> Tile:
    """Return `tile` with NaN in its data wherever its `band_valid_mask` is false."""
    if tile.band_valid_mask is None:
        return tile
    return Tile(np.where(tile.band_valid_mask, tile.data, np.nan), tile.valid_mask)


class _TileSample(NamedTuple):
    """The sampled pixels of one tile."""

    flat_indices: np.ndarray  # (n_pixels,), into the full grid
    pixels: np.ndarray  # (n_bands, n_pixels)


class _SamplePixelsTask(ReadTask[_TileSample]):
    """Returns the valid pixels in every `step`-th row and column of `image`, inside `aoi_mask`."""

    def __init__(self, image: Image, aoi_mask: RunLengthMask | None, step: int) -> None:
        super().__init__([image], aoi_mask)
        self._step = step

    def summarize_window(self, window: Window) -> _TileSample:
        row_slice, column_slice = window.get_sampling_slices(self._step)
        row_indices = np.arange(window.height)[row_slice]
        column_indices = np.arange(window.width)[column_slice]
        (tile,) = self.read_tiles(window)
        subgrid = tile.take_subgrid(row_indices, column_indices)
        flat_indices = self.grid.get_flat_indices(
            row_indices[:, None] + window.y, column_indices + window.x
        )
        (valid_indices,) = Tile(flat_indices[None], subgrid.valid_mask).gather_valid_pixels()
        return _TileSample(valid_indices, subgrid.gather_valid_pixels())
