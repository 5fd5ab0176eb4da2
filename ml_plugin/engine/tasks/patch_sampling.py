"""A systematic sample of square patches from two dates, for methods that use pixel neighbours."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from ...common.errors import NoValidPixelsError
from ...core.arrays.operations import subsample_evenly
from ...core.change.image_pair import ArrayPair
from ...io.geo.grid import Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ..executor import TileEngine
from ..task import ReadTask
from .pixel_sampling import NO_VALID_PIXELS_MESSAGE

_MAX_SAMPLE_VALUES = 4_000_000  # n_pixels × the bands of both dates
_MIN_PATCHES = 4  # takes precedence over `_MAX_SAMPLE_VALUES`
_MIN_VALID_FRACTION = 1 / 4  # of the requested pixels; a smaller sample is redrawn on a finer grid
_MAX_OVERSAMPLING_FACTOR = 2  # the ratio of returned to requested patches


class _Patch(NamedTuple):
    """The pixels of one patch, and its top left corner in the grid."""

    top: int
    left: int
    pair: ArrayPair


def sample_patches(
    images: Sequence[Image],
    aoi_mask: RunLengthMask | None,
    patch_side: int,
    n_patches: int,
    engine: TileEngine,
) -> ArrayPair:
    """Return approximately `n_patches` patches of the two `images`, on a regular grid.

    Each date is (n_bands, n_patches, `patch_side`, `patch_side`), and each patch has a valid pixel
    inside `aoi_mask`. If too few pixels are valid, `engine` reads the images again with half the
    step. Raise `NoValidPixelsError` if none is valid.
    """
    grid = images[0].grid
    n_bands = sum(len(image.selected_indices) for image in images)
    n_patches = max(min(n_patches, _MAX_SAMPLE_VALUES // (n_bands * patch_side**2)), _MIN_PATCHES)
    population_size = grid.width * grid.height if aoi_mask is None else aoi_mask.total_run_length
    step = math.ceil(math.sqrt(population_size / n_patches) / patch_side)  # in patch sides
    while True:
        task = _SamplePatchesTask(images, aoi_mask, patch_side, step)
        patches = [patch for tile_patches in engine.run_task(task) for patch in tile_patches]
        n_valid_pixels = sum(int(patch.pair.dense_valid_mask.sum()) for patch in patches)
        if step == 1 or n_valid_pixels >= _MIN_VALID_FRACTION * n_patches * patch_side**2:
            break
        step //= 2
    if not patches:
        raise NoValidPixelsError(NO_VALID_PIXELS_MESSAGE)
    patches.sort(key=lambda patch: (patch.top, patch.left))
    patch_indices = subsample_evenly(np.arange(len(patches)), _MAX_OVERSAMPLING_FACTOR * n_patches)
    pairs = [patches[index].pair for index in patch_indices]
    patch_arrays = ((*pair.arrays, pair.dense_valid_mask) for pair in pairs)
    return ArrayPair(*(np.stack(arrays, axis=-3) for arrays in zip(*patch_arrays)))


class _SamplePatchesTask(ReadTask[list[_Patch]]):
    """Returns the patches that have a valid pixel and whose top left corner is in the tile.

    Patches have `patch_side` pixels a side, and their corners are `step` patch sides apart.
    """

    def __init__(
        self, images: Sequence[Image], aoi_mask: RunLengthMask | None, patch_side: int, step: int
    ) -> None:
        super().__init__(images, aoi_mask)
        self._patch_side = patch_side
        self._step = step

    def list_windows(self, tile_shape: tuple[int, int]) -> list[Window]:
        """Return the windows of `tile_shape` from which a patch can extend into the mask."""
        side = self._patch_side
        return [
            window
            for window in self.grid.full_window.iter_subwindows(*tile_shape)
            if self.aoi_mask is None
            or self.aoi_mask.intersects(
                window._replace(width=window.width + side, height=window.height + side)
            )
        ]

    def summarize_window(self, window: Window) -> list[_Patch]:
        side = self._patch_side
        tops = self._list_patch_offsets(window.y, window.height, self.grid.height)
        lefts = self._list_patch_offsets(window.x, window.width, self.grid.width)
        if not (tops and lefts):
            return []
        width, height = lefts[-1] + side - lefts[0], tops[-1] + side - tops[0]
        bounds = Window(lefts[0], tops[0], width, height).intersect(self.grid.full_window)
        tiles = self.read_tiles(bounds)
        patches = []
        for top, left in product(tops, lefts):
            patch_slices = Window(left, top, side, side).to_slices(bounds)
            pair = ArrayPair.from_tiles(*(tile.crop(*patch_slices) for tile in tiles))
            if pair.dense_valid_mask.any():
                patches.append(_Patch(top, left, self._pad_to_square(pair)))
        return patches

    def _list_patch_offsets(self, start: int, length: int, grid_length: int) -> list[int]:
        """Return the patch offsets along one axis, among the `length` pixels from `start`.

        The sampling grid is centred on the axis, which has `grid_length` pixels.
        """
        side = self._patch_side
        n_candidates = math.ceil(grid_length / side)
        first_index = (n_candidates - 1) % self._step // 2
        offsets = range(first_index * side, grid_length, self._step * side)
        return [offset for offset in offsets if start <= offset < start + length]

    def _pad_to_square(self, pair: ArrayPair) -> ArrayPair:
        """Return a square copy of `pair`, padded with invalid pixels beyond the grid's edge."""
        side = self._patch_side
        padded_arrays = []
        for array in (*pair.arrays, pair.dense_valid_mask):
            *band_shape, n_rows, n_columns = array.shape
            padded_array = np.zeros((*band_shape, side, side), array.dtype)
            padded_array[..., :n_rows, :n_columns] = array
            padded_arrays.append(padded_array)
        return ArrayPair(*padded_arrays)
