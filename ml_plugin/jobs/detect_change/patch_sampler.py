"""Sampling of the image patches from which a change detector is selected and fitted."""

from __future__ import annotations

from ...core.change.image_pair import ArrayPair
from ...engine.executor import TileEngine
from ...engine.tasks.patch_sampling import sample_patches
from ...io.geo.grid import Grid
from ...io.geo.run_length_mask import RunLengthMask
from .inputs import ImagePair

# Large patches show the co-registration offset and the type of raster.
_LARGE_PATCH_SIDE = 128
_N_LARGE_PATCHES = 25
# Small patches cover more of the scene, and are the sample that detectors are fitted to.
_SMALL_PATCH_SIDE = 32
_N_SMALL_PATCHES = 250
# A mask with less area than a square of this side is expanded for fitting.
_MIN_FIT_AREA_SIDE = 800


class PatchSampler:
    """Reads patches of an image pair on `grid`, in and around the area of interest `aoi_mask`.

    `engine` reads the large patches. `fit_mask` is the area that is sampled.
    """

    def __init__(self, aoi_mask: RunLengthMask | None, grid: Grid, engine: TileEngine) -> None:
        self.fit_mask = _expand_small_mask(aoi_mask, grid)
        self._large_patch_side = min(_LARGE_PATCH_SIDE, max(grid.full_window.shape))
        self._engine = engine
        self._large_patch_cache: dict[ImagePair, ArrayPair] = {}

    def read_large_patches(self, images: ImagePair) -> ArrayPair:
        """Return a few large patches of `images`. Each image pair is read at most once."""
        if images not in self._large_patch_cache:
            self._large_patch_cache[images] = sample_patches(
                images, self.fit_mask, self._large_patch_side, _N_LARGE_PATCHES, self._engine
            )
        return self._large_patch_cache[images]

    def read_small_patches(self, images: ImagePair, engine: TileEngine) -> ArrayPair:
        """Return many small patches of `images`, which are read on `engine`."""
        return sample_patches(images, self.fit_mask, _SMALL_PATCH_SIDE, _N_SMALL_PATCHES, engine)


def _expand_small_mask(aoi_mask: RunLengthMask | None, grid: Grid) -> RunLengthMask | None:
    """Return `aoi_mask` or, if its area is small, its bounding box with a buffer inside `grid`.

    A small mask is often drawn around a change, and then has no unchanged pixels to fit to.
    """
    if aoi_mask is None or aoi_mask.total_run_length >= _MIN_FIT_AREA_SIDE**2:
        return aoi_mask
    window = aoi_mask.get_bounding_window().with_halo(_MIN_FIT_AREA_SIDE // 2, grid.full_window)
    return RunLengthMask.from_window(window)
