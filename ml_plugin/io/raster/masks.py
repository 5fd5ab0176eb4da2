"""Masks that exclude pixels from all bands of an image: clouds, and all-zero fill."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ...core.arrays.tile import union_masks
from ..geo.grid import Grid, Window
from ..geo.run_length_mask import RunLengthMask
from .band_sources import BandSource, ResamplingContext, WindowReadContext
from .mask_values import MaskValues

# The test for an 8-bit image whose contrast stretch has clipped dark land cover to black.
_PROBE_ROW_COUNT = 32
_CORNER_RUN_PIXELS = 8  # this many black pixels in a row at a corner indicate a collar
_MIN_BLACK_FRACTION = 0.001  # fewer black pixels are not a land cover
_MAX_DARK_VALUE = 20
_MIN_DARK_TO_BLACK_RATIO = 0.2  # more dark pixels per black pixel show data that fade into black


class ImageMask:
    """The base class of masks, which are computed per window from band sources or geometries."""

    sources: Sequence[BandSource] = ()  # all sources that it reads
    is_cloud_mask = True  # otherwise the masked pixels are nodata
    nodata_message = ""  # for the log, once it has masked undeclared fill

    def compute_mask(self, context: WindowReadContext) -> np.ndarray | None:
        """Return the pixels (n_rows, n_columns) to exclude in the window of `context`, or None."""
        raise NotImplementedError

    def exclude_bands(self, redundant_bands: Sequence[BandSource]) -> ImageMask:
        """Return the mask for an image in which `redundant_bands` carry no information."""
        return self


def compute_combined_mask(
    masks: Iterable[ImageMask], context: WindowReadContext
) -> np.ndarray | None:
    """Return the union (n_rows, n_columns) of `masks` in the window of `context`, or None."""
    combined_mask = None
    for mask in masks:
        combined_mask = union_masks(combined_mask, mask.compute_mask(context))
    return combined_mask


def collect_mask_sources(masks: Iterable[ImageMask]) -> list[BandSource]:
    """Return the band sources that `masks` read."""
    return [source for mask in masks for source in mask.sources]


class ValueMask(ImageMask):
    """Masks the pixels at which every one of `sources` has one of `mask_values`."""

    def __init__(self, sources: Sequence[BandSource], mask_values: MaskValues) -> None:
        self.sources = sources
        self.mask_values = mask_values

    def compute_mask(self, context: WindowReadContext) -> np.ndarray:
        band_data = [context.read_source(source) for source in self.sources]
        mask = np.logical_and.reduce(
            [self.mask_values.compute_mask(band.values) for band in band_data]
        )
        outside_mask = band_data[0].outside_mask
        return mask if outside_mask is None else mask & ~outside_mask


class BinaryMask(ImageMask):
    """Masks the pixels at which `source` is neither zero nor nodata."""

    def __init__(self, source: BandSource) -> None:
        self.sources = [source]

    def compute_mask(self, context: WindowReadContext) -> np.ndarray:
        values, nodata_mask, _ = context.read_source(self.sources[0])
        return values != 0 if nodata_mask is None else (values != 0) & ~nodata_mask


class GeometryMask(ImageMask):
    """Masks the pixels of `run_length_mask`, which holds geometries rasterised on `grid`."""

    def __init__(self, run_length_mask: RunLengthMask, grid: Grid) -> None:
        self.run_length_mask = run_length_mask
        self.grid = grid

    def compute_mask(self, context: WindowReadContext) -> np.ndarray:
        lookup = context.resampling_context.get_resampler(self.grid).compute_lookup(context.window)
        mask = lookup.resample_arrays(
            [self.run_length_mask.to_dense(window) for window in lookup.source_windows]
        )
        return mask if lookup.outside_mask is None else mask & ~lookup.outside_mask


class AllZeroMask(ImageMask):
    """Masks the pixels that are zero in all `sources`, including those that are not selected.

    It masks nothing in an 8-bit image whose contrast stretch has clipped dark land cover to zero.
    """

    is_cloud_mask = False

    def __init__(self, sources: Sequence[BandSource]) -> None:
        self.sources = sources
        self._is_zero_fill: bool | None = None  # decided when the first all-zero pixel is read

    def exclude_bands(self, redundant_bands: Sequence[BandSource]) -> ImageMask:
        informative_bands = [source for source in self.sources if source not in redundant_bands]
        return AllZeroMask(informative_bands) if len(informative_bands) > 1 else self

    def compute_mask(self, context: WindowReadContext) -> np.ndarray | None:
        zero_mask = None if self._is_zero_fill is False else self._compute_zero_mask(context)
        if zero_mask is None or not zero_mask.any():
            return None
        if self._is_zero_fill is None:
            self._is_zero_fill = not self._is_contrast_stretched(context.resampling_context)
        if not self._is_zero_fill:
            return None
        if not self.nodata_message:
            nodata_mask = context.read_source(self.sources[0]).nodata_mask
            if (zero_mask if nodata_mask is None else zero_mask & ~nodata_mask).any():
                self.nodata_message = "Pixels that are zero in every band are treated as nodata."
        return zero_mask

    def _is_contrast_stretched(self, resampling_context: ResamplingContext) -> bool:
        """Return whether the image is 8-bit, has no black corner, and has data that fade to black.

        It samples evenly spaced rows of the grid of `resampling_context`.
        """
        if any(source.dtype != np.uint8 for source in self.sources):
            return False
        height, width = resampling_context.grid.full_window.shape
        rows = np.unique(np.linspace(0, height - 1, _PROBE_ROW_COUNT).astype(np.int64)).tolist()
        contexts = (WindowReadContext(Window(0, row, width, 1), resampling_context) for row in rows)
        brightness = np.vstack(  # (n_rows, columns)
            [context.read_stack(self.sources).data.max(axis=0) for context in contexts]
        )
        n_black = (brightness == 0).sum()
        n_dark = (brightness <= _MAX_DARK_VALUE).sum() - n_black
        corner_runs = np.vstack(
            [brightness[[0, -1], :_CORNER_RUN_PIXELS], brightness[[0, -1], -_CORNER_RUN_PIXELS:]]
        )
        has_black_corner = not corner_runs.any(axis=1).all()
        return bool(
            n_black > _MIN_BLACK_FRACTION * brightness.size
            and not has_black_corner
            and n_dark > _MIN_DARK_TO_BLACK_RATIO * n_black
        )

    def _compute_zero_mask(self, context: WindowReadContext) -> np.ndarray | None:
        """Return the pixels (n_rows, n_columns) that are 0 in all sources, or None if none can be.

        Sources that `context` has already read are tested first, so the others are rarely read.
        """
        unread_sources = [source for source in self.sources if not context.is_cached(source)]
        zero_mask = None
        for source in filter(context.is_cached, self.sources):
            band_zero_mask = context.read_source(source).values == 0
            zero_mask = band_zero_mask if zero_mask is None else zero_mask & band_zero_mask
            if not zero_mask.any():  # nearly every tile returns here, after one band
                return None
        if not unread_sources:
            return zero_mask
        unread_values = context.read_stack(unread_sources).data
        unread_zero_mask: np.ndarray = np.logical_not(unread_values.any(axis=0))
        return unread_zero_mask if zero_mask is None else zero_mask & unread_zero_mask
