"""`Image`: an immutable sequence of band sources and masks on one grid.

It abstracts satellite products, band files, mosaics, resampling, scale and offset, cloud masks and
every form of nodata from the code that reads pixels.
"""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Union

import numpy as np

from ...common.errors import BandError
from ...common.formatting import format_count
from ...core.arrays.error_state import with_default_errstate
from ...core.arrays.tile import Tile, union_masks
from ...core.band_names import format_band_list, parse_bands
from ..geo.grid import Grid, Window
from ..paths import RASTER_LAYER_SENTINEL, Location
from ..provenance import ACQUISITION_DATE_KEY
from ..raster.band_sources import (
    BandRole,
    BandSource,
    BandStack,
    ResamplingContext,
    WindowReadContext,
    collect_source_files,
)
from ..raster.dataset import NodataMasks, RasterFile
from ..raster.masks import ImageMask, collect_mask_sources, compute_combined_mask
from .image_builder import ImageBuilder, ReadMode
from .image_spec import Clouds, ImageInput, ImageSpec
from .pixel_shift import PixelShift
from .tile_cache import TileCache


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Image:
    """A multiband image: one or more rasters or satellite products, with nodata and cloud settings.

    Rasters that have the same bands and different footprints form a mosaic. All others are stacked
    in input order. An image is immutable and can be pickled. Pixels are read on demand.

    Parameters
    ----------
    rasters : str, os.PathLike, QgsRasterLayer, Raster, or a sequence of these
        Sources that GDAL can open, or the directory, archive or metadata file of a product.
    nodata : float, optional
        A stored value (before scale and offset) that is nodata in every band, in addition to the
        nodata values that the files declare.
    keep_zeros : bool, default False
        Treat undeclared fill of the value 0 as data.
    keep_fill : bool, default False
        Treat all undeclared fill, such as -9999 or a black or white collar, as data. This implies
        `keep_zeros`.
    clouds : Clouds, optional
        The cloud mask, which replaces a product's quality band.
    mask_clouds : bool, default True
        Mask clouds with a product's quality band, or with a band that is named like one, unless
        `clouds` selects a band.

    Attributes
    ----------
    name : str
        The name of the first file or product, and the number of further ones.
    band_names : list of str
        The name of each band, which is empty for an unnamed band.
    dates : list of str
        The acquisition dates that the files record, as YYYY-MM-DD.
    grid : Grid
        The size, geotransform and CRS on which pixels are read.
    bands : tuple of BandSource
        All bands, including those that are not selected.
    masks : tuple of ImageMask
        The masks that exclude a pixel from all bands.
    selected_indices : tuple of int
        The 0-based indices in `bands` of the bands that `read_tile` returns.

    Raises
    ------
    ParameterError
        If an argument has the wrong type, or `rasters` is empty.
    ReadError
        If a raster or product cannot be opened.
    GeoreferencingError
        If the inputs do not overlap and do not form a mosaic, or their georeferencing is unusable.
    RadiometryError
        If the tiles of a mosaic have different processing levels.
    CloudMaskError
        If `clouds` does not identify a band.
    LimitError
        If there are too many bands.
    """

    spec: ImageSpec
    read_mode: ReadMode
    bands: tuple[BandSource, ...]
    masks: tuple[ImageMask, ...]
    selected_indices: tuple[int, ...]
    resampling_context: ResamplingContext
    allows_missing_bands: bool = False  # a pixel is valid if any selected band has data
    is_inspected: bool = False  # `inspect_image` has detected its undeclared nodata
    tile_cache: TileCache | None = None
    pixel_shift: PixelShift | None = None

    @with_default_errstate
    def __init__(
        self,
        rasters: ImageInput | Sequence[ImageInput],
        *,
        nodata: float | None = None,
        keep_zeros: bool = False,
        keep_fill: bool = False,
        clouds: Clouds | None = None,
        mask_clouds: bool = True,
    ) -> None:
        spec = ImageSpec.from_arguments(rasters, nodata, keep_zeros, keep_fill, clouds, mask_clouds)
        self._initialize_fields(_get_built_fields(ImageBuilder(spec, ReadMode.REFLECTANCE)))

    def __repr__(self) -> str:
        band_count = format_count(len(self.bands), "band")
        return f'<Image "{self.name}": {band_count}, {self.grid.width} × {self.grid.height} pixels>'

    @classmethod
    def from_input(cls, image: ImageLike) -> Image:
        """Return `image` if it is an `Image`, and otherwise open it with the default settings."""
        return image if isinstance(image, Image) else cls(image)

    def _initialize_fields(self, fields: dict[str, object]) -> None:
        """Set `fields` on an instance that has not yet been returned to a caller."""
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    def _replace_fields(self, **fields: object) -> Image:
        """Return a copy with new values for `fields`. Every modified copy is made here."""
        image = copy.copy(self)
        image._initialize_fields(fields)
        return image

    def with_builder(self, builder: ImageBuilder) -> Image:
        """Return an uninspected copy that has the bands, masks and grid of `builder`."""
        return self._replace_fields(**_get_built_fields(builder))

    def with_zeros_as_data(self) -> Image:
        """Return an uninspected copy that is rebuilt from the same inputs with `keep_zeros`."""
        return self.with_builder(ImageBuilder(replace(self.spec, keep_zeros=True), self.read_mode))

    def as_inspected(self) -> Image:
        """Return a copy that `inspect_image` does not inspect again."""
        return self._replace_fields(is_inspected=True)

    def select_bands(
        self,
        band_indices: Sequence[int],
        redundant_bands: Sequence[int] = (),
        allow_missing_bands: bool = False,
    ) -> Image:
        """Return a copy that reads only the bands at `band_indices`, in that order.

        The bands at the indices `redundant_bands` carry no information, so the all-zero mask
        ignores them. With `allow_missing_bands`, a pixel is valid if any selected band has data.
        """
        redundant_sources = [self.bands[index] for index in redundant_bands]
        return self._replace_fields(
            selected_indices=tuple(band_indices),
            masks=tuple(mask.exclude_bands(redundant_sources) for mask in self.masks),
            allows_missing_bands=allow_missing_bands,
        )

    def select_sources(self, bands: Sequence[BandSource]) -> Image:
        """Return a copy that has only `bands` and no masks, on the grid of the first band."""
        return self.resample_to(bands[0].grid)._replace_fields(
            bands=tuple(bands), masks=(), selected_indices=tuple(range(len(bands)))
        )

    def resample_to(self, grid: Grid) -> Image:
        """Return a copy that is read on `grid`, by nearest-neighbour resampling."""
        context = ResamplingContext(grid, self.resampling_context.block_cache)
        return self._replace_fields(resampling_context=context)

    def decimate(self, step: int) -> Image:
        """Return a copy with one pixel per `step` × `step`, read from overviews where possible."""
        grid = self.grid.downsample(step, step)
        block_cache = self.resampling_context.block_cache
        context = ResamplingContext(grid, block_cache, is_using_overviews=True)
        return self._replace_fields(resampling_context=context)

    def with_block_caching(self) -> Image:
        """Return a copy that caches decoded blocks, for reads that share blocks with later ones."""
        context = replace(self.resampling_context, is_caching_blocks=True)
        return self._replace_fields(resampling_context=context)

    def with_tile_cache(self) -> Image:
        """Return a copy that caches the results of `read_tile`, for repeated reads of an area.

        Images that are derived from the copy share its cache. Their tiles have neither a
        `band_valid_mask` nor a `cloud_mask`.
        """
        return self._replace_fields(tile_cache=TileCache())

    def with_pixel_shift(self, row_offset: float, column_offset: float) -> Image:
        """Return a copy that reads (row, column) at (row + `row_offset`, column + `column_offset`).

        The offsets are in pixels of the grid that is read, and replace any earlier shift.
        """
        return self._replace_fields(pixel_shift=PixelShift(row_offset, column_offset))

    @property
    def grid(self) -> Grid:
        return self.resampling_context.grid

    @property
    def name(self) -> str:
        """The name of the first file or product, and the number of further ones."""
        products = self.spec.products_by_file
        files = self.spec.files or collect_source_files(self.bands)
        inputs = list(dict.fromkeys(products.get(file, file) for file in files))
        return inputs[0].name + (f" and {len(inputs) - 1} more" if len(inputs) > 1 else "")

    @property
    def dates(self) -> list[str]:
        """The sorted acquisition dates that product names and file metadata record."""
        products = self.spec.products_by_file
        date_lists = (
            products[file].acquisition_date
            if file in products
            else file.provenance.get(ACQUISITION_DATE_KEY, "")
            for file in self.files
        )
        return sorted({date for date_list in date_lists for date in date_list.split(", ") if date})

    @property
    def provenance(self) -> dict[str, str]:
        """The metadata items that outputs inherit from this image."""
        date_items = {ACQUISITION_DATE_KEY: ", ".join(self.dates)} if self.dates else {}
        return {**self.selected_bands[0].files[0].provenance, **date_items}

    @property
    def spectral_band_indices(self) -> list[int]:
        """The indices of the bands that are used by default."""
        return [index for index, band in enumerate(self.bands) if band.role is BandRole.SPECTRAL]

    @property
    def measurement_band_indices(self) -> list[int]:
        """The indices of all bands, including bad ones, except masks, QA bands and duplicates."""
        excluded_roles = BandRole.CLOUD_MASK, BandRole.QUALITY, BandRole.DUPLICATE
        return [index for index, band in enumerate(self.bands) if band.role not in excluded_roles]

    def resolve_band_indices(self, selection: str | Sequence[int] | None) -> list[int]:
        """Return the 0-based indices of the usable bands among the 1-based numbers in `selection`.

        An empty `selection` selects the spectral bands. Raise `BandError` if no band is usable.
        """
        requested_indices = parse_bands(selection, len(self.bands))
        if not (selection.strip() if isinstance(selection, str) else selection):
            return self.spectral_band_indices
        usable_indices = [index for index in requested_indices if self.bands[index].is_usable]
        if not usable_indices:
            band_list = format_band_list(self.band_names, requested_indices)
            reason = self.bands[requested_indices[0]].role.value
            raise BandError(
                f"BANDS selects only unusable bands ({reason}): {band_list}. Select other bands."
            )
        return usable_indices

    @property
    def band_names(self) -> list[str]:
        return [band.name for band in self.bands]

    @property
    def selected_bands(self) -> list[BandSource]:
        return [self.bands[index] for index in self.selected_indices]

    @property
    def files(self) -> list[RasterFile]:
        """The files of all bands and masks."""
        return collect_source_files([*self.bands, *collect_mask_sources(self.masks)])

    @property
    def locations(self) -> list[Location]:
        """The locations of all input files, including sidecar files and the sources of a VRT."""
        return [
            Location(path, RASTER_LAYER_SENTINEL)
            for file in {*self.files, *self.spec.files}
            for path in (file.path, *file.file_paths)
        ]

    @property
    def block_shapes(self) -> list[tuple[int, int]]:
        """The (n_rows, n_columns) on `grid` of the file blocks that tiles should not split."""
        context = self.resampling_context
        shapes = []
        for file in self._list_files_to_read():
            if not (context.is_coarser(file) and context.should_cache_blocks(file)):
                scale = context.get_resampler(file.grid).pixel_area_ratio ** -0.5
                height, width = (max(1, round(size * scale)) for size in file.block_shape)
                shapes.append((height, width))
        return shapes

    @property
    def stored_dtype(self) -> np.dtype:
        """The data type of the selected bands before scale and offset."""
        return np.result_type(*{band.dtype for band in self.selected_bands})

    @property
    def dtype(self) -> np.dtype:
        """The data type of the tiles that `read_tile` returns."""
        is_scaled = any(band.is_scaled for band in self.selected_bands)
        return np.dtype(float) if is_scaled else self.stored_dtype

    @property
    def bytes_per_pixel(self) -> float:
        """The memory that `read_tile` needs for each pixel of its window."""
        area_ratios = (
            self.resampling_context.get_resampler(file.grid).pixel_area_ratio
            for file in self._list_files_to_read()
        )
        n_bands = len(self.selected_indices)
        read_bytes = n_bands * self.dtype.itemsize * max(1, *area_ratios)
        shift_bytes = n_bands * self.pixel_shift.bytes_per_value if self.pixel_shift else 0
        return read_bytes + shift_bytes

    def _list_files_to_read(self) -> list[RasterFile]:
        """Return the files, or their overviews, that the selected bands and the masks read."""
        files = collect_source_files([*self.selected_bands, *collect_mask_sources(self.masks)])
        return [self.resampling_context.select_overview(file) for file in files]

    @property
    def nodata_messages(self) -> set[str]:
        """Log messages about the undeclared fill that reads have encountered so far."""
        mask_messages = {mask.nodata_message for mask in self.masks if mask.nodata_message}
        return mask_messages.union(*(file.nodata_messages for file in self._list_files_to_read()))

    def close(self) -> None:
        """Close the GDAL datasets of all files. A later read opens them again."""
        for file in self.files:
            file.close()

    def read_tile(self, window: Window) -> Tile:
        """Return the selected, calibrated bands (n_bands, n_rows, n_columns) in `window`.

        The tile's `valid_mask` excludes the pixels that are nodata or masked.
        """
        if self.pixel_shift:
            return self.pixel_shift.read_tile(window, self.grid, self._read_unshifted_tile)
        return self._read_unshifted_tile(window)

    def _read_unshifted_tile(self, window: Window) -> Tile:
        """Return the tile at `window` from `tile_cache` if there is one, or else from the files."""
        if self.tile_cache is None:
            return self._read_source_tile(window)
        view_key = (
            tuple(self.selected_bands),
            tuple(tuple(mask.sources) for mask in self.masks),
            self.allows_missing_bands,
            self.resampling_context.is_using_overviews,
        )
        return self.tile_cache.read_tile(self, view_key, window, self._read_source_tile)

    def _read_source_tile(self, window: Window) -> Tile:
        """Read the selected bands in `window`, and apply scale, offset, nodata and the masks."""
        context = WindowReadContext(window, self.resampling_context)
        bands = self.selected_bands
        stored_values, band_data = context.read_stack(bands)
        nodata_masks = [band.nodata_mask for band in band_data]
        invalid_masks = [mask for mask in nodata_masks if mask is not None]
        band_valid_mask = None
        if self.allows_missing_bands and invalid_masks:
            empty_mask = np.zeros(window.shape, bool)
            band_valid_mask = ~np.array(
                [empty_mask if mask is None else mask for mask in nodata_masks]
            )
            invalid_masks = [~np.logical_or.reduce(band_valid_mask)]

        cloud_mask = compute_combined_mask(
            (mask for mask in self.masks if mask.is_cloud_mask), context
        )
        fill_mask = compute_combined_mask(
            (mask for mask in self.masks if not mask.is_cloud_mask), context
        )
        invalid_masks += [mask for mask in (cloud_mask, fill_mask) if mask is not None]
        if cloud_mask is not None:
            nodata_mask = union_masks(nodata_masks[0], fill_mask)
            if nodata_mask is not None:
                cloud_mask = cloud_mask & ~nodata_mask

        data = stored_values.astype(self.dtype, copy=False)
        for values, band in zip(data, bands):
            if band.is_scaled:
                values *= band.scale
                values += band.offset
        cloud_mask = union_masks(cloud_mask, bands[0].compute_cloud_mask(band_data[0]))
        tile = Tile(data, None, band_valid_mask, cloud_mask)
        return tile.with_mask(~np.logical_or.reduce(invalid_masks) if invalid_masks else None)

    def read_stored_bands(self, window: Window) -> BandStack:
        """Return the selected bands in `window` before scale and offset, without applying `masks`.

        Stored values are never interpolated, so `pixel_shift` is rounded to integer offsets.
        """
        if self.pixel_shift:
            return self.pixel_shift.read_stack(window, self.grid, self._read_source_stack)
        return self._read_source_stack(window)

    def _read_source_stack(self, window: Window) -> BandStack:
        """Read the stored values of the selected bands in `window`, without `pixel_shift`."""
        return WindowReadContext(window, self.resampling_context).read_stack(self.selected_bands)

    def read_nodata_masks(self, window: Window) -> NodataMasks:
        """Return each selected band's nodata mask (n_rows, n_columns) in `window`, or None."""
        return [band.nodata_mask for band in self.read_stored_bands(window).band_data]


ImageLike = Union[Image, ImageInput, Sequence[ImageInput]]


def _get_built_fields(builder: ImageBuilder) -> dict[str, object]:
    """Return the fields of an uninspected `Image` that selects the spectral bands of `builder`."""
    return {
        "spec": builder.spec,
        "read_mode": builder.read_mode,
        "bands": tuple(builder.bands),
        "masks": tuple(builder.masks),
        "selected_indices": tuple(
            index for index, band in enumerate(builder.bands) if band.role is BandRole.SPECTRAL
        ),
        "resampling_context": ResamplingContext(builder.grid),
        "allows_missing_bands": False,
        "is_inspected": False,
    }
