"""Virtual mosaics, in which each pixel comes from the first scene that is valid and clear there."""

from __future__ import annotations

import copy
from collections.abc import Sequence

import numpy as np

from ...common.errors import GeoreferencingError, RadiometryError
from ...core.arrays.tile import union_masks
from ..geo.grid import Grid, Window
from .band_sources import (
    BandData,
    BandSource,
    BandStack,
    FileBand,
    WindowReadContext,
    collect_source_files,
)
from .masks import collect_mask_sources, compute_combined_mask
from .scene import Scene

_MAX_OPEN_SCENES = 32  # with more scenes, their files are closed after each read
# A mosaic is refused if it exceeds both of these limits.
_MAX_EXTENT_RATIO = 200  # of its area to the total area of its scenes
_MAX_SPARSE_MOSAIC_PIXELS = 10**8


class Mosaic:
    """A mosaic of `scenes`, which have the same bands in the same order."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.scenes = scenes
        self.grid = _compute_union_grid(scenes)
        self.bands = [MosaicBand(self, index) for index in range(len(scenes[0].bands))]

    def copy(self) -> Mosaic:
        """Return a copy whose bands and scene masks can be configured independently."""
        mosaic = copy.copy(self)
        mosaic.scenes = [copy.copy(scene) for scene in self.scenes]
        for scene in mosaic.scenes:
            scene.masks = list(scene.masks)
        mosaic.bands = [copy.copy(band) for band in self.bands]
        for band in mosaic.bands:
            band.mosaic = band.read_group = mosaic
        return mosaic

    def read_bands(self, bands: Sequence[MosaicBand], context: WindowReadContext) -> BandStack:
        """Return the composite (n_bands, n_rows, n_columns) of `bands` in the window of `context`.

        Each `outside_mask` marks the pixels at which no scene has data, whether clear or cloudy.
        """
        resampling_context = context.resampling_context
        composite = None
        for scene in self.scenes:
            footprint_window = resampling_context.get_resampler(scene.grid).footprint_window
            window = context.window.intersect(footprint_window)
            if 0 in window.shape or (composite and composite.is_complete(window)):
                continue
            stack = self._read_scene(scene, bands, WindowReadContext(window, resampling_context))
            if composite is None and window == context.window:
                has_nodata = any(band.nodata_mask is not None for band in stack.band_data)
                if len(self.scenes) == 1 or not has_nodata:
                    return stack
            composite = composite or _Composite(context.window, bands)
            composite.add_scene(window, stack)
        return (composite or _Composite(context.window, bands)).to_stack()

    def _read_scene(
        self, scene: Scene, bands: Sequence[MosaicBand], context: WindowReadContext
    ) -> BandStack:
        """Read `bands` from `scene` in the window of `context`, with the mosaic's scale and offset.

        Each `nodata_mask` includes the scene's masks, and each `outside_mask` does not.
        """
        sources = [scene.bands[band.band_index] for band in bands]
        stored_values, source_data = context.read_stack(sources)
        scene_mask = compute_combined_mask(scene.masks, context)
        if scene_mask is not None and not scene_mask.any():
            scene_mask = None
        data = stored_values.astype(np.result_type(*{band.dtype for band in bands}), copy=False)
        for values, source, band in zip(data, sources, bands):
            if (source.scale, source.offset) != (band.scale, band.offset):
                values[:] = source.apply_scale_offset(values)
        if len(self.scenes) > _MAX_OPEN_SCENES:
            for file in collect_source_files([*sources, *collect_mask_sources(scene.masks)]):
                file.close()
        band_data = [
            BandData(values, union_masks(nodata_mask, scene_mask), nodata_mask)
            for values, (_, nodata_mask, _) in zip(data, source_data)
        ]
        return BandStack(data, band_data)


class MosaicBand(BandSource):
    """The band at `band_index` of `mosaic`.

    It returns stored values if all scenes have the same scale and offset, and otherwise float32
    values after each scene's scale and offset.
    """

    def __init__(self, mosaic: Mosaic, band_index: int) -> None:
        self.mosaic = mosaic
        self.band_index = band_index
        self.read_group = mosaic
        self.scene_bands = bands = [scene.bands[band_index] for scene in mosaic.scenes]
        _check_units(mosaic.scenes, bands)
        self.name, self.units = bands[0].name, bands[0].units
        self.role = next((band.role for band in bands if not band.is_usable), bands[0].role)
        self.has_declared_nodata = any(band.has_declared_nodata for band in bands)
        if len({(band.scale, band.offset) for band in bands}) == 1:
            self.dtype = np.result_type(*{band.dtype for band in bands})
            self.scale, self.offset = bands[0].scale, bands[0].offset
        else:
            self.dtype = np.dtype(np.float32)
        masks = [mask for scene in mosaic.scenes for mask in scene.masks]
        self.files = collect_source_files([*bands, *collect_mask_sources(masks)])

    @property
    def grid(self) -> Grid:
        return self.mosaic.grid

    @property
    def file_bands(self) -> list[FileBand]:
        return [file_band for band in self.scene_bands for file_band in band.file_bands]

    def compute_cloud_mask(self, band_data: BandData) -> np.ndarray | None:
        _, nodata_mask, outside_mask = band_data
        if nodata_mask is None or not any(scene.masks for scene in self.mosaic.scenes):
            return None
        return nodata_mask if outside_mask is None else nodata_mask & ~outside_mask

    def read_band_group(
        self, sources: Sequence[BandSource], context: WindowReadContext
    ) -> BandStack:
        bands = [source for source in sources if isinstance(source, MosaicBand)]
        return self.mosaic.read_bands(bands, context)


class _Composite:
    """Accumulates scenes in one `window` of a mosaic of `bands`.

    All bands of a pixel come from one scene: the first that has the fewest missing bands there.
    """

    def __init__(self, window: Window, bands: Sequence[BandSource]) -> None:
        shape = (len(bands), *window.shape)
        self.window = window
        self.data = np.zeros(shape, np.result_type(*{band.dtype for band in bands}))
        self.nodata_masks = np.ones(shape, bool)
        self.outside_mask = np.ones(window.shape, bool)
        self.missing_band_counts = np.full(window.shape, len(bands), np.int16)

    def is_complete(self, window: Window) -> bool:
        """Return whether every pixel in `window` already has all bands."""
        return not self.missing_band_counts[window.to_slices(self.window)].any()

    def add_scene(self, window: Window, stack: BandStack) -> None:
        """Copy the pixels of `stack`, which covers `window`, that have fewer missing bands."""
        slices = window.to_slices(self.window)
        missing_band_counts = np.zeros(window.shape, np.int16)
        for band in stack.band_data:
            if band.nodata_mask is not None:
                missing_band_counts += band.nodata_mask
        update_mask = missing_band_counts < self.missing_band_counts[slices]
        np.copyto(self.missing_band_counts[slices], missing_band_counts, where=update_mask)
        for values, nodata_mask, band in zip(self.data, self.nodata_masks, stack.band_data):
            np.copyto(values[slices], band.values, where=update_mask)
            scene_nodata_mask = False if band.nodata_mask is None else band.nodata_mask
            np.copyto(nodata_mask[slices], scene_nodata_mask, where=update_mask)
        outside_mask = stack.band_data[0].outside_mask
        self.outside_mask[slices] &= False if outside_mask is None else outside_mask

    def to_stack(self) -> BandStack:
        """Return the composite (n_bands, n_rows, n_columns), with None for each empty mask."""
        outside_mask = self.outside_mask if self.outside_mask.any() else None
        band_data = [
            BandData(values, nodata_mask if nodata_mask.any() else None, outside_mask)
            for values, nodata_mask in zip(self.data, self.nodata_masks)
        ]
        return BandStack(self.data, band_data)


def _check_units(scenes: Sequence[Scene], bands: Sequence[BandSource]) -> None:
    """Raise `RadiometryError` if `bands`, one from each of `scenes`, have different known units."""
    names_by_units = {band.units: scene.name for scene, band in zip(scenes, bands) if band.units}
    if len(names_by_units) > 1:
        (first_units, first_name), (second_units, second_name) = list(names_by_units.items())[:2]
        raise RadiometryError(
            f'"{first_name}" contains {first_units} and "{second_name}" contains {second_units}, '
            "so they cannot be mosaicked. Download both at the same processing level."
        )


def _compute_union_grid(scenes: Sequence[Scene]) -> Grid:
    """Return the first of the finest grids of `scenes`, extended to cover all of them.

    Raise `GeoreferencingError` if the result is both very large and almost empty.
    """
    grids = list(dict.fromkeys(scene.grid for scene in scenes))
    if len(grids) == 1:
        return grids[0]
    # Rounding makes pixel areas within about 10 % equal.
    base_grid = max(
        grids, key=lambda grid: round(np.log(grids[0].compute_pixel_area_ratio(grid)), 1)
    )
    # (n_grids, 2 corners, 2 axes), in pixels of `base_grid`.
    bounds = np.array([base_grid.compute_pixel_bounds(grid) for grid in grids])
    lower = np.floor(bounds[:, 0].min(axis=0) + 0.5)
    upper = np.floor(bounds[:, 1].max(axis=0) + 0.5)
    scene_area = np.prod(bounds[:, 1] - bounds[:, 0], axis=1).sum()
    max_area = max(_MAX_SPARSE_MOSAIC_PIXELS, _MAX_EXTENT_RATIO * scene_area)
    if not np.prod(upper - lower) <= max_area:  # NaN bounds fail too
        distances = np.nan_to_num(abs(bounds), nan=np.inf).max(axis=(1, 2))
        base_name, farthest_name = (
            next(scene.name for scene in scenes if scene.grid == grid)
            for grid in (base_grid, grids[int(distances.argmax())])
        )
        raise GeoreferencingError(
            f'"{base_name}" and "{farthest_name}" do not overlap, and are too far apart for one '
            "mosaic. Check their CRSs, or process them separately."
        )
    return base_grid.crop_to_window(Window(*map(int, lower), *map(int, upper - lower)))
