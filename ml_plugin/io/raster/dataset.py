"""`Raster`, which describes a GDAL source, and `RasterFile`, which reads its values and nodata."""

from __future__ import annotations

import copy
import math
import os
import re
import reprlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Optional

import numpy as np
from osgeo import gdal

from ...common.errors import GeoreferencingError, ParameterError, ReadError, redact_secrets
from ...core.arguments import check_argument_type
from ...core.legend.legend import MapClass
from ..gdal_utils import require_not_none, translate_gdal_errors
from ..geo.crs import Transformation, parse_crs
from ..geo.grid import IDENTITY_GEOTRANSFORM, Grid, Window
from ..provenance import ACQUISITION_DATE_KEY, ROI_FINGERPRINTS_KEY
from .band import BandMetadata, NodataRange, is_alpha_band, read_band_names
from .block_cache import BlockCache
from .storage_layout import (
    enable_direct_io,
    has_uncompressed_tiles,
    is_envi_truncated,
    read_storage_layout,
)

NodataMasks = list[
    Optional[np.ndarray]
]  # per band: (n_rows, n_columns), or None if it has no nodata

_TARGET_READ_PIXELS = 2**18  # smaller blocks, such as strips, are read in groups of this size
_MAX_LISTED_SUBDATASETS = 5


@dataclass(frozen=True, repr=False)
class Raster:
    """A raster source that GDAL can open, with the overrides that a QGIS layer can apply to it.

    The source is not opened until an `Image` or a tool uses it.

    Parameters
    ----------
    path : str or os.PathLike
        A file path or any other GDAL dataset name, such as a `/vsizip/` path or a subdataset.
    crs : str, optional
        The CRS, as WKT or as a code such as "EPSG:32633", which replaces that of the file.
    nodata : mapping of int to a sequence of (float, float), optional
        For each 1-based band number, additional inclusive ranges of nodata values, after scale and
        offset.
    ignore_file_nodata : sequence of int, optional
        The 1-based numbers of the bands in which the file's nodata value is ignored and undeclared
        fill is not detected.
    open_options : sequence of str, optional
        GDAL open options, each as "KEY=VALUE".
    transformations : sequence of Transformation, optional
        Coordinate operations to use instead of PROJ's default, to and from the raster's CRS.
    classes : sequence of Category, optional
        The code, name and colour of each class of a class map, which replace the file's legend.

    Attributes
    ----------
    path, crs, nodata, ignore_file_nodata, open_options, transformations, classes
        The parameters, which are read-only.

    Raises
    ------
    ParameterError
        If an argument has the wrong type.
    """

    path: str | os.PathLike[str]
    crs: str | None = None
    nodata: Mapping[int, Sequence[NodataRange]] = field(default_factory=dict)
    ignore_file_nodata: Sequence[int] = ()
    open_options: Sequence[str] = ()
    transformations: Sequence[Transformation] = ()
    classes: Sequence[MapClass] = ()

    def __post_init__(self) -> None:
        check_argument_type("path", self.path, (str, os.PathLike), "a path")
        if self.crs is not None:
            check_argument_type("crs", self.crs, str, 'WKT or a code such as "EPSG:32633"')
        expected_nodata = "ranges by band number, such as {1: [(0, 0)]}"
        check_argument_type("nodata", self.nodata, Mapping, expected_nodata)
        for band_number, ranges in self.nodata.items():
            check_argument_type(f"nodata[{band_number}]", ranges, Collection, "a list of ranges")
            for bounds in ranges:
                if np.shape(bounds) != (2,):
                    raise ParameterError(
                        f"`nodata[{band_number}]` cannot contain {bounds!r}. "
                        f"Pass {expected_nodata}."
                    )
        for name in ("ignore_file_nodata", "open_options", "transformations", "classes"):
            check_argument_type(name, getattr(self, name), (list, tuple, set, range), "a list")

    def __repr__(self) -> str:
        arguments = [repr(redact_secrets(os.fspath(self.path)))]
        for option in fields(self)[1:]:
            if value := getattr(self, option.name):
                # Open options can contain credentials.
                text = "[...]" if option.name == "open_options" else reprlib.repr(value)
                arguments.append(f"{option.name}={text}")
        return f"Raster({', '.join(arguments)})"


class RasterFile:
    """An opened `raster`, in whose bands the stored value `nodata` is additional nodata.

    It can be pickled, and read from many threads: each read borrows a GDAL dataset from a pool.
    """

    def __init__(self, raster: Raster, nodata: float | None = None) -> None:
        self.raster = raster
        self.path = os.fspath(raster.path)
        if os.path.exists(self.path):  # a remote worker has a different working directory
            self.path = os.path.abspath(self.path)
        self.name = os.path.basename(redact_secrets(self.path).replace('"', ""))
        self._dataset_pool: list[gdal.Dataset] = []
        self._seen_fill_values: set[float] = set()
        self._overview_factors: tuple[float, float] | None = None  # (x, y), if it is an overview
        dataset = self.open_dataset()
        with self._translate_read_errors(strict=False):
            self._check_dataset(dataset)
            self.grid = self._read_grid(dataset)
            self.file_paths, self.block_shape = read_storage_layout(dataset)
            self._has_uncompressed_tiles = has_uncompressed_tiles(dataset)
            self.is_jpeg2000 = dataset.GetDriver().ShortName.startswith("JP2")
            self.compression = dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE") or ""
            self.provenance = {
                key: value
                for key in (ACQUISITION_DATE_KEY, ROI_FINGERPRINTS_KEY)
                if (value := dataset.GetMetadataItem(key))
            }
            bands = [dataset.GetRasterBand(index + 1) for index in range(dataset.RasterCount)]
            has_alpha = len(bands) > 1 and is_alpha_band(bands[-1], bands[0])
            self.alpha_band_number = len(bands) if has_alpha else 0
            data_bands = bands[:-1] if has_alpha else bands
            self.bands = [
                self._read_band_metadata(band, name, nodata)
                for band, name in zip(data_bands, read_band_names(data_bands, self.name))
            ]
        if not abs(np.linalg.det(self.grid.pixel_to_map_matrix)) > 0:
            raise GeoreferencingError(
                f'The geotransform of "{self.name}" has a pixel size of 0. Georeference it again.'
            )

    def __getstate__(self) -> dict[str, object]:
        """Give a pickled or copied file an empty dataset pool."""
        return {**self.__dict__, "_dataset_pool": []}

    def close(self) -> None:
        """Close the pooled datasets of the file and its overviews. A later read opens new ones."""
        self._dataset_pool.clear()
        for overview in self.__dict__.get("overviews", ()):
            overview.close()

    @cached_property
    def overviews(self) -> list[RasterFile]:
        """The file's overviews, which are read with the band metadata of this file."""
        with self._borrow_dataset() as dataset, self._translate_read_errors(strict=False):
            band = dataset.GetRasterBand(1)
            return [self._build_overview(band, level) for level in range(band.GetOverviewCount())]

    def _build_overview(self, band: gdal.Band, level: int) -> RasterFile:
        """Return a copy of this file that reads overview `level` of the full-resolution `band`."""
        overview_band = band.GetOverview(level)
        overview = copy.copy(self)
        open_options = [*self.raster.open_options, f"OVERVIEW_LEVEL={level}"]
        overview.raster = replace(self.raster, open_options=open_options)
        factors = band.XSize / overview_band.XSize, band.YSize / overview_band.YSize
        overview._overview_factors = factors
        overview.grid = self.grid.downsample(*factors)
        block_width, block_height = overview_band.GetBlockSize()
        overview.block_shape = block_height, block_width
        return overview

    @property
    def is_lossy(self) -> bool:
        """Whether the file has JPEG or WebP compression."""
        return bool(re.fullmatch(r"(YCbCr )?JPEG|WEBP", self.compression))

    @property
    def block_bytes(self) -> int:
        """The size of one decoded block of all bands."""
        return math.prod(self.block_shape) * sum(band.dtype.itemsize for band in self.bands)

    @property
    def nodata_messages(self) -> list[str]:
        """Log messages about the undeclared fill values that reads have encountered so far."""
        fill_values = list(self._seen_fill_values)  # other threads may be adding to the set
        return [f"The value {value:.10g} is treated as nodata." for value in fill_values]

    @contextmanager
    def _borrow_dataset(self) -> Iterator[gdal.Dataset]:
        """Yield a pooled or new dataset, and return it to the pool unless an error occurs."""
        try:
            dataset = self._dataset_pool.pop()
        except IndexError:
            with enable_direct_io() if self._has_uncompressed_tiles else nullcontext():
                dataset = self.open_dataset()
        yield dataset
        self._dataset_pool.append(dataset)

    def open_dataset(self) -> gdal.Dataset:
        """Return a new GDAL dataset for the file. Raise `ReadError` if it cannot be opened."""
        hint = "Check that the file exists and is a raster that GDAL can read."
        with translate_gdal_errors(f'"{self.path}" cannot be opened', hint, strict=False):
            flags = gdal.OF_RASTER | gdal.OF_VERBOSE_ERROR
            open_options = list(self.raster.open_options)
            return require_not_none(gdal.OpenEx(self.path, flags, open_options=open_options))

    def _translate_read_errors(self, strict: bool = True) -> AbstractContextManager[None]:
        """Return `translate_gdal_errors`, with `strict` and a message that names this file."""
        hint = "The file may be truncated or corrupt: copy or download it again."
        # GDAL's message quotes the text after the last slash, which can be part of a signed query.
        has_secrets = redact_secrets(self.path) != self.path
        return translate_gdal_errors(
            f'"{self.name}" cannot be read', hint, strict=strict, include_cause=not has_secrets
        )

    def _check_dataset(self, dataset: gdal.Dataset) -> None:
        """Raise an error if `dataset` lacks bands or a geotransform, or is truncated or complex."""
        if not dataset.RasterCount:
            subdatasets = dataset.GetSubDatasets()[:_MAX_LISTED_SUBDATASETS]
            names = ", ".join(name for name, _ in subdatasets)
            raise ReadError(f'"{self.name}" has no bands. Select a subdataset: {names}')
        if dataset.GetGCPCount() and dataset.GetGeoTransform() == IDENTITY_GEOTRANSFORM:
            raise GeoreferencingError(
                f'"{self.name}" is georeferenced only by ground control points. Warp it to a '
                "regular grid with Raster ▸ Projections ▸ Warp."
            )
        if dataset.GetDriver().ShortName == "ENVI" and is_envi_truncated(dataset):
            # `_translate_read_errors` reports this as the cause of a `ReadError`.
            raise RuntimeError("it is shorter than its header specifies")
        if gdal.DataTypeIsComplex(dataset.GetRasterBand(1).DataType):
            raise ReadError(f'"{self.name}" contains complex numbers. Convert them to intensity.')

    def _read_grid(self, dataset: gdal.Dataset) -> Grid:
        """Return the grid of `dataset`, with the CRS and transformations of `raster`."""
        crs = dataset.GetProjection()
        if self.raster.crs:
            crs = parse_crs(self.raster.crs).ExportToWkt()
        geotransform = tuple(dataset.GetGeoTransform() or IDENTITY_GEOTRANSFORM)
        transformations = tuple(self.raster.transformations)
        return Grid(dataset.RasterXSize, dataset.RasterYSize, geotransform, crs, transformations)

    def _read_band_metadata(self, band: gdal.Band, name: str, nodata: float | None) -> BandMetadata:
        """Return the metadata of `band`, with `name`, `nodata` and the overrides of `raster`."""
        number = band.GetBand()
        file_nodata = None if number in self.raster.ignore_file_nodata else band.GetNoDataValue()
        nodata_values = [value for value in (file_nodata, nodata) if value is not None]
        nodata_ranges = self.raster.nodata.get(number, ())
        return BandMetadata.from_gdal_band(band, name, nodata_values, nodata_ranges)

    def read(
        self,
        window: Window,
        bands: Sequence[BandMetadata],
        block_cache: BlockCache,
        should_cache_blocks: bool,
    ) -> tuple[np.ndarray, NodataMasks]:
        """Return stored values (n_bands, n_rows, n_columns) and masks of `bands` in `window`.

        Blocks in `block_cache` are always reused. New ones are added if `should_cache_blocks`.
        """
        with self._borrow_dataset() as dataset, self._translate_read_errors():
            data = _allocate_buffer(window, bands)
            cache_key = (self, *(band.number for band in bands))
            bytes_per_pixel = data[:, 0, 0].nbytes
            for block_window in self._list_block_windows(window):
                overlap = block_window.intersect(window)
                out = data[(slice(None), *overlap.to_slices(window))]
                if should_cache_blocks or block_cache.has_block(cache_key, block_window):
                    decode_block = partial(_decode_window, dataset, block_window, bands)
                    out[:] = block_cache.read_window(
                        cache_key, block_window, overlap, bytes_per_pixel, decode_block
                    )
                else:
                    _decode_window(dataset, overlap, bands, out)
            gdal_masks = {
                number: require_not_none(
                    dataset.GetRasterBand(number).GetMaskBand().ReadAsArray(*window)
                )
                for number in {band.mask_band_number for band in bands} - {0}
            }
            alpha = None
            if self.alpha_band_number:
                alpha = dataset.GetRasterBand(self.alpha_band_number).ReadAsArray(*window)
            dataset.FlushCache()  # a growing GDAL block cache slows every read, and fills memory
        nodata_masks = [
            self._compute_nodata_mask(
                band, values, window, (gdal_masks.get(band.mask_band_number), alpha)
            )
            for band, values in zip(bands, data)
        ]
        return data, nodata_masks

    def _compute_nodata_mask(
        self,
        band: BandMetadata,
        values: np.ndarray,
        window: Window,
        opacities: Sequence[np.ndarray | None],
    ) -> np.ndarray | None:
        """Return the nodata mask of `band`'s `values` (n_rows, n_columns) in `window`, or None.

        `opacities` are the GDAL mask and the alpha band, each (n_rows, n_columns) and 0 at nodata.
        """
        masks = list(band.iter_nodata_masks(values, self._seen_fill_values))
        masks += [opacity == 0 for opacity in opacities if opacity is not None]
        collar_mask = band.collar_mask
        if collar_mask is not None and self._overview_factors:
            collar_mask = collar_mask.downsample(*self._overview_factors)
        if collar_mask is not None and collar_mask.intersects(window):
            masks.append(collar_mask.to_dense(window))
        nodata_mask = masks[0] if len(masks) == 1 else np.logical_or.reduce(masks)
        return nodata_mask if nodata_mask.any() else None

    def _list_block_windows(self, window: Window) -> list[Window]:
        """Return the windows of the blocks, or vertical groups of small blocks, that meet `window`.

        Reading them one at a time reuses a few megabytes of GDAL's block cache.
        """
        height, width = self.block_shape
        height *= max(1, _TARGET_READ_PIXELS // (height * width))
        tops = range(window.y - window.y % height, window.y + window.height, height)
        lefts = range(window.x - window.x % width, window.x + window.width, width)
        return [
            Window(left, top, width, height).intersect(self.grid.full_window)
            for top in tops
            for left in lefts
        ]


def _allocate_buffer(window: Window, bands: Sequence[BandMetadata]) -> np.ndarray:
    """Return an uninitialised array (n_bands, n_rows, n_columns) for `bands` in `window`."""
    return np.empty((len(bands), *window.shape), np.result_type(*{band.dtype for band in bands}))


def _decode_window(
    dataset: gdal.Dataset,
    window: Window,
    bands: Sequence[BandMetadata],
    out: np.ndarray | None = None,
) -> np.ndarray:
    """Read `bands` of `dataset` in `window` into any `out` (n_bands, n_rows, n_columns)."""
    out = _allocate_buffer(window, bands) if out is None else out
    # Before GDAL 3.7, signed bytes are stored as GDT_Byte with PIXELTYPE=SIGNEDBYTE.
    is_signed_byte = out.dtype == np.int8 and dataset.GetRasterBand(1).DataType == gdal.GDT_Byte
    stored_values = out.view(np.uint8) if is_signed_byte else out
    buffer = stored_values if len(bands) > 1 else stored_values[0]
    band_numbers = [band.number for band in bands]
    require_not_none(dataset.ReadAsArray(*window, buf_obj=buffer, band_list=band_numbers))
    dataset.FlushCache()
    return out
