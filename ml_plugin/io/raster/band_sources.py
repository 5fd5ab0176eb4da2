"""Band sources, and the contexts in which they are read.

A band source supplies one band of an image on any grid. It is either a band of a file, or is
derived from other sources, as a mosaic band or a spectral index is.
"""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...core.arrays.tile import union_masks
from ..geo.grid import Grid, Window
from ..geo.resampling import NearestResampler
from .band import BandMetadata
from .block_cache import BlockCache
from .dataset import RasterFile

# `is_caching_blocks` applies only to blocks within these two limits, which excludes strips.
_MAX_CACHED_BLOCK_BYTES = 4 * 2**20
_MIN_CACHED_BLOCK_SIZE = 256  # side in pixels
_MAX_COARSE_AREA_RATIO = 0.9  # file pixels per image pixel, below which the file is coarser


class BandData(NamedTuple):
    """One band in one window. Each array is (n_rows, n_columns); a mask of None is all False."""

    values: np.ndarray  # as stored, before scale and offset
    nodata_mask: np.ndarray | None = None
    outside_mask: np.ndarray | None = None  # the nodata pixels that the band's files do not cover


class BandStack(NamedTuple):
    """Several bands in one window. The `values` of each band are a view of `data`."""

    data: np.ndarray  # (n_bands, n_rows, n_columns)
    band_data: list[BandData]


class BandRole(Enum):
    """The role of a band in its image. Each value is the reason, for messages, to exclude it."""

    SPECTRAL = ""
    OPTIONAL = "thermal, panchromatic or atmospheric, unless selected in BANDS"
    QUALITY = "quality or auxiliary data"
    DUPLICATE = "a lower-resolution duplicate of another band"
    BAD = "marked bad in the header"
    EMPTY = "empty, with nodata in every pixel"
    CLOUD_MASK = "the cloud mask"


class BandSource:
    """The base class of an image's bands.

    A subclass sets `name`, `dtype` and `files`, and implements either `read_band`, or
    `read_band_group` with a `read_group`. Attributes are assigned only while an image is built.
    """

    name: str
    dtype: np.dtype  # of the stored values
    files: Sequence[RasterFile]  # all files that it reads
    scale = 1.0
    offset = 0.0
    units = ""  # after scale and offset, if known
    role = BandRole.SPECTRAL
    has_declared_nodata = True
    read_group: Hashable = None  # consecutive sources of one group are read in one call
    _original: BandSource | None = None  # the source of which this is a copy

    @property
    def is_scaled(self) -> bool:
        return (self.scale, self.offset) != (1, 0)

    @property
    def is_usable(self) -> bool:
        """Whether a user can select the band as a feature."""
        return self.role in (BandRole.SPECTRAL, BandRole.OPTIONAL)

    @property
    def grid(self) -> Grid:
        """The native grid, on which the band is read without loss."""
        return self.files[0].grid

    @property
    def file_bands(self) -> list[FileBand]:
        """The file bands whose values this source returns unchanged."""
        return []

    @property
    def cache_key(self) -> Hashable:
        """The identity of the band's values, which a source shares with its copies."""
        return self._original or self

    def copy(self) -> BandSource:
        """Return a source of the same values, whose `name` and `role` can be set independently."""
        source = copy.copy(self)
        source._original = self._original or self
        return source

    def read_band(self, context: WindowReadContext) -> BandData:
        """Read the band in the window of `context`, through which it reads any other sources."""
        return self.read_band_group([self], context).band_data[0]

    def read_band_group(
        self, sources: Sequence[BandSource], context: WindowReadContext
    ) -> BandStack:
        """Read `sources`, which all have this source's `read_group`, in the window of `context`."""
        raise NotImplementedError

    def compute_cloud_mask(self, band_data: BandData) -> np.ndarray | None:
        """Return the nodata pixels (n_rows, n_columns) of `band_data` that are masked clouds."""
        return None

    def apply_scale_offset(self, stored_values: np.ndarray) -> np.ndarray:
        """Return `stored_values` × `scale` + `offset` as float32, in the same shape."""
        return stored_values.astype(np.float32) * np.float32(self.scale) + np.float32(self.offset)


class FileBand(BandSource):
    """The band of `file` that `metadata` describes."""

    def __init__(self, file: RasterFile, metadata: BandMetadata) -> None:
        self.file = file
        self.metadata = metadata
        self.files = [file]
        self.read_group = file
        self.name, self.dtype, self.units = metadata.name, metadata.dtype, metadata.units
        self.scale, self.offset = metadata.scale, metadata.offset
        self.has_declared_nodata = bool(
            metadata.nodata_ranges or metadata.mask_band_number or file.alpha_band_number
        )

    @classmethod
    def list_from_file(cls, file: RasterFile) -> list[FileBand]:
        """Return a new source for each band of `file`."""
        return [cls(file, metadata) for metadata in file.bands]

    @property
    def file_bands(self) -> list[FileBand]:
        return [self]

    def is_same_band(self, source: BandSource) -> bool:
        """Return whether `source` is a file band with the same path and band number."""
        return (
            isinstance(source, FileBand)
            and source.file.path == self.file.path
            and source.metadata.number == self.metadata.number
        )

    def read_band_group(
        self, sources: Sequence[BandSource], context: WindowReadContext
    ) -> BandStack:
        """Read and resample `sources` together, so that each block of the file is decoded once."""
        bands = [band.metadata for source in sources for band in source.file_bands]
        resampling = context.resampling_context
        file = resampling.select_overview(self.file)
        lookup = resampling.get_resampler(file.grid).compute_lookup(context.window)
        should_cache = resampling.should_cache_blocks(file)
        values_by_window, masks_by_window = zip(
            *(
                file.read(window, bands, resampling.block_cache, should_cache)
                for window in lookup.source_windows
            )
        )
        data, outside_mask = lookup.resample_arrays(values_by_window), lookup.outside_mask
        band_data = [
            BandData(values, union_masks(lookup.resample_masks(masks), outside_mask), outside_mask)
            for values, masks in zip(data, zip(*masks_by_window))
        ]
        return BandStack(data, band_data)


def collect_source_files(sources: Iterable[BandSource]) -> list[RasterFile]:
    """Return the distinct files that `sources` read, in order of first use."""
    return list(dict.fromkeys(file for source in sources for file in source.files))


@dataclass(frozen=True, eq=False)
class ResamplingContext:
    """The settings and caches for nearest-neighbour resampling of files to `grid`."""

    grid: Grid
    block_cache: BlockCache = field(default_factory=BlockCache)
    is_caching_blocks: bool = False  # for reads that decode blocks which later reads need
    is_using_overviews: bool = False  # for previews, which may be approximate
    _resamplers: dict[Grid, NearestResampler] = field(default_factory=dict, init=False, repr=False)

    def get_resampler(self, source_grid: Grid) -> NearestResampler:
        """Return the cached resampler from `source_grid` to `grid`."""
        if source_grid not in self._resamplers:
            self._resamplers[source_grid] = NearestResampler(source_grid, self.grid)
        return self._resamplers[source_grid]

    def select_overview(self, file: RasterFile) -> RasterFile:
        """Return the coarsest overview of `file` that is as fine as `grid`, or else `file`."""
        overviews = file.overviews if self.is_using_overviews else ()
        candidates = [overview for overview in overviews if not self.is_coarser(overview)]
        return min(candidates, key=lambda overview: overview.grid.width, default=file)

    def is_coarser(self, file: RasterFile) -> bool:
        """Return whether `file` has larger pixels than `grid`."""
        return self.get_resampler(file.grid).pixel_area_ratio < _MAX_COARSE_AREA_RATIO

    def should_cache_blocks(self, file: RasterFile) -> bool:
        """Return whether decoding a block of `file` again costs more than caching it."""
        if (
            self.is_caching_blocks
            and file.block_bytes <= _MAX_CACHED_BLOCK_BYTES
            and min(file.block_shape) >= _MIN_CACHED_BLOCK_SIZE
        ):
            return True
        return file.is_jpeg2000 or (bool(file.compression) and self.is_coarser(file))


class WindowReadContext:
    """Reads band sources in one `window` of a grid, and caches them so that none is read twice."""

    def __init__(self, window: Window, resampling_context: ResamplingContext) -> None:
        self.window = window
        self.resampling_context = resampling_context
        self._band_data: dict[Hashable, BandData] = {}

    def is_cached(self, source: BandSource) -> bool:
        """Return whether `source` has been read in this context."""
        return source.cache_key in self._band_data

    def read_source(self, source: BandSource) -> BandData:
        """Return the data (n_rows, n_columns) of `source`, which is read on first use."""
        key = source.cache_key
        if key not in self._band_data:
            self._band_data[key] = source.read_band(self)
        return self._band_data[key]

    def read_stack(self, sources: Sequence[BandSource]) -> BandStack:
        """Read `sources` into one array (n_bands, n_rows, n_columns), with one call per group."""
        groups = [
            list(group) for _, group in groupby(sources, lambda source: source.read_group or source)
        ]
        if len(groups) == 1 and sources[0].read_group:
            stack = sources[0].read_band_group(sources, self)
            self._band_data.update(zip((source.cache_key for source in sources), stack.band_data))
            return stack
        dtype = np.result_type(*{source.dtype for source in sources})
        stack = BandStack(np.empty((len(sources), *self.window.shape), dtype), [])
        for group in groups:
            if group[0].read_group:
                group_data = self.read_stack(group).band_data
            else:
                group_data = [self.read_source(group[0])]
            for source, band_data in zip(group, group_data):
                values = stack.data[len(stack.band_data)]
                values[:] = band_data.values
                stack.band_data.append(band_data._replace(values=values))
                self._band_data[source.cache_key] = stack.band_data[-1]
        return stack
