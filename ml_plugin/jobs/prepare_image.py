"""The `prepare_image` tool: satellite products and additional rasters as one GeoTIFF."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Union

import numpy as np

from ..common.errors import GeoreferencingError, LimitError, NoValidPixelsError, ParameterError
from ..common.feedback import Feedback
from ..common.formatting import format_count
from ..common.limits import MAX_PREPARED_PIXELS, NON_NEGATIVE_RANGE
from ..common.options import SPECTRAL_INDEX_BANDS
from ..core.arguments import check_argument_type, parse_flag
from ..core.arrays.error_state import with_default_errstate
from ..core.arrays.tile import OutputArrays, Tile, union_masks
from ..engine.executor import TileEngine
from ..engine.task import WriteTask
from ..engine.tasks.nodata_detection import inspect_image
from ..engine.tasks.pixel_sampling import subsample_tile_pixels
from ..io.geo.grid import Grid, Window
from ..io.geo.run_length_mask import RunLengthMask
from ..io.image.image import Image, ImageLike
from ..io.image.product_scenes import build_product_mosaic
from ..io.output.output_paths import OutputPath
from ..io.output.qml_styles import build_composite_style
from ..io.output.raster_writer import OutputBandScaling, RasterOutputSpec
from ..io.output.staging import StagedOutputs
from ..io.products.discovery import find_products
from ..io.products.product import SatelliteProduct
from ..io.provenance import ACQUISITION_DATE_KEY
from ..io.raster.band_sources import BandSource
from ..io.raster.mosaic import Mosaic
from ..io.raster.scene import Scene
from ..io.raster.spectral_indices import SpectralIndexBand
from ..io.vector.features import Features, VectorSource, get_feature_locations
from ..io.vector.rasterize import rasterize_mask
from ..io.vector.reader import read_mask_features
from .base import Result

ProductPath = Union[str, "os.PathLike[str]"]

# A product's digital numbers of these types are written unchanged: lossless, at half the size.
_DIGITAL_NUMBER_DTYPES = (np.uint16, np.int16)
_MIN_RESAMPLED_SIDE = 2  # in pixels
_MAX_LOGGED_NAME_CHARACTERS = 300  # a longer list of band names is not logged


@with_default_errstate
def prepare_image(
    products: ProductPath | Sequence[ProductPath] = (),
    output: OutputPath = None,
    *,
    extra: ImageLike | None = None,
    mask: VectorSource | None = None,
    resolution: float | None = None,
    mask_clouds: bool = True,
    indices: str | Sequence[int | str] = (),
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> PrepareImageResult:
    """Write the reflectance of satellite products, and any additional rasters, as one GeoTIFF.

    Several products are mosaicked, with the bands that they have in common. Each pixel comes from
    the first product that is cloud-free there.

    Parameters
    ----------
    products : path or list of paths, optional
        Landsat, Sentinel-2, HLS or PlanetScope products. Each is given by its archive, its
        directory, its metadata file or one of its band files.
    output : path, optional
        The GeoTIFF to write. It stores the products' 16-bit digital numbers with a scale and an
        offset. With `extra`, or with products of different scales, it stores 32-bit floats.
    extra : path, list of paths, QgsRasterLayer or Image, optional
        Additional rasters to stack, such as elevation. Without `products`, they are mosaicked or
        stacked on their own.
    mask : path, QgsVectorLayer or Features, optional
        Polygons to clip to. The output covers their bounding box, and is nodata outside them.
    resolution : float, optional
        The pixel size in the units of the CRS, by nearest-neighbour resampling. By default, that
        of the finest bands.
    mask_clouds : bool, default True
        Whether cloud and cloud shadow are nodata. Fill is always nodata.
    indices : str or list of str or int, optional
        Spectral indices to add as bands, by name or index: 0 "NDVI", 1 "NDWI", 2 "NDBI", 3 "NBR"
        and 4 "NDMI". A string may list several, separated by commas or spaces.
    feedback : Feedback, optional
        Receives messages and progress, and can cancel the run. By default, messages go to the
        ``maxlik`` logger.
    threads : int, optional
        The number of workers. By default, one per core.
    executor : concurrent.futures.Executor, optional
        Runs the tiles instead of a thread pool, for example on a Dask cluster.
    tile_size : int, optional
        The side of a tile, in pixels. It does not affect the result.

    Returns
    -------
    PrepareImageResult
        The path of the output.

    Raises
    ------
    ParameterError
        If an argument has a wrong type or value, or there are neither `products` nor `extra`.
    ProductError
        If a path does not denote a supported product.
    BandError
        If the image lacks a band that one of `indices` needs.
    GeoreferencingError
        If `extra` or `mask` does not overlap the image.
    LimitError
        If `resolution` gives too many or too few pixels.
    NoValidPixelsError
        If every pixel is nodata, cloud or shadow.
    MaxlikError
        For any other invalid input or output, or if the run is cancelled.

    Examples
    --------
    >>> maxlik.prepare_image("simulated_download_2023.zip", "after.tif", indices=["NDVI"])
    PrepareImageResult(table=<0 rows>, output='after.tif')
    """
    mask_clouds = parse_flag("mask_clouds", mask_clouds)
    settings = PrepareImageSettings(
        resolution=_parse_resolution(resolution),
        mask_clouds=bool(mask_clouds),
        indices=_parse_index_names(indices),
    )
    engine = TileEngine(feedback, threads, executor, tile_size)
    preparation_engine, run_engine = engine.split_progress(1, 19)
    satellite_products = find_products(_parse_product_paths(products))
    extra_image = _open_extra_image(extra)
    aoi_features = read_mask_features(mask)
    job = PrepareImageJob(
        satellite_products, extra_image, settings, preparation_engine, aoi_features
    )
    input_locations = [*job.image.locations, *get_feature_locations(aoi_features)]
    with StagedOutputs(input_locations, rasters={"output": output}) as outputs:
        return job.run(outputs, run_engine)


@dataclass(frozen=True)
class PrepareImageSettings:
    """The parsed parameters of `prepare_image`."""

    resolution: float | None  # None for the pixel size of the finest bands
    mask_clouds: bool
    indices: tuple[str, ...]  # distinct keys of `SPECTRAL_INDEX_BANDS`


@dataclass(frozen=True, repr=False)
class PrepareImageResult(Result):
    """The result of `prepare_image`. Its `table` is empty.

    Attributes
    ----------
    output : str or None
        The path of the prepared image, or None if it was not requested.
    """

    output: str | None = None


class PrepareImageJob:
    """Builds the `image` to write: the mosaic of `products`, its indices, and the `extra` bands.

    The image is resampled as `settings` require, and cropped to the bounding box of `aoi_features`.
    """

    def __init__(
        self,
        products: Sequence[SatelliteProduct],
        extra: Image | None,
        settings: PrepareImageSettings,
        engine: TileEngine,
        aoi_features: Features | None = None,
    ) -> None:
        if not (products or extra):
            raise ParameterError("PRODUCTS and EXTRA are both empty. Set at least one of them.")
        feedback = engine.feedback
        self._has_products = bool(products)
        extra_bands = _build_extra_bands(extra, self._has_products, engine) if extra else []
        if products:
            product_bands = build_product_mosaic(products, settings.mask_clouds, feedback).bands
            index_bands = [SpectralIndexBand(name, product_bands) for name in settings.indices]
            bands = [*product_bands, *index_bands, *extra_bands]
        else:
            index_bands = [SpectralIndexBand(name, extra_bands) for name in settings.indices]
            bands = [*extra_bands, *index_bands]

        grid = bands[0].grid
        if extra_bands and 0 in grid.compute_footprint_window(extra_bands[0].grid).shape:
            raise GeoreferencingError(
                f'EXTRA: "{extra_bands[0].files[0].name}" does not overlap the products. Check its '
                "CRS."
            )
        if settings.resolution is not None:
            grid = _resample_grid(grid, settings.resolution)
        self._aoi_mask = rasterize_mask(aoi_features, grid, feedback)
        if self._aoi_mask is not None:
            bounds = self._aoi_mask.get_bounding_window()
            grid = grid.crop_to_window(bounds)
            self._aoi_mask = self._aoi_mask.shift_to_window(bounds)

        self.image = Image(bands).select_sources(bands).resample_to(grid)
        product_dates = {product.acquisition_date for product in products}
        self._dates = sorted(filter(None, product_dates)) or (extra.dates if extra else [])
        self._stores_digital_numbers = (
            not extra_bands and self.image.stored_dtype in _DIGITAL_NUMBER_DTYPES
        )

    def run(self, outputs: StagedOutputs, engine: TileEngine) -> PrepareImageResult:
        """Write the image to `outputs` on `engine`, and log its size and cloud cover."""
        image = self.image
        dtype = image.stored_dtype.type if self._stores_digital_numbers else np.float32
        nodata = np.iinfo(image.stored_dtype).min if self._stores_digital_numbers else np.nan
        style_samples: list[np.ndarray] = []  # the style is built after the last tile
        output_spec = RasterOutputSpec(
            image.band_names,
            dtype,
            nodata,
            lambda: build_composite_style(image.band_names, np.hstack(style_samples)),
            [self._get_band_scaling(band) for band in image.selected_bands],
            {ACQUISITION_DATE_KEY: ", ".join(self._dates)} if self._dates else {},
        )
        task = _PrepareImageTask(image, self._aoi_mask, self._stores_digital_numbers, nodata)
        writers = outputs.create_writers({"output": output_spec}, image.grid)
        n_clear_pixels = n_covered_pixels = 0
        for summary in engine.run_task(task, writers):
            n_clear_pixels += summary.n_clear_pixels
            n_covered_pixels += summary.n_covered_pixels
            style_samples.append(summary.style_sample)
        _check_coverage(n_clear_pixels, n_covered_pixels)
        self._log_summary(1 - n_clear_pixels / n_covered_pixels, engine.feedback)
        return PrepareImageResult(
            qml_styles=outputs.styles, output=outputs.get_written_uri("output")
        )

    def _get_band_scaling(self, band: BandSource) -> OutputBandScaling:
        """Return the scale, offset and units that the output declares for `band`."""
        scale, offset = (band.scale, band.offset) if self._stores_digital_numbers else (1, 0)
        return OutputBandScaling(scale, offset, band.units)

    def _log_summary(self, cloud_fraction: float, feedback: Feedback) -> None:
        """Log the size and bands of the image and, if it has products, `cloud_fraction`."""
        grid = self.image.grid
        band_names = ", ".join(filter(None, self.image.band_names))
        suffix = f": {band_names}" if 0 < len(band_names) < _MAX_LOGGED_NAME_CHARACTERS else ""
        feedback.info(
            f"Prepared {grid.width:,} × {grid.height:,} pixels with a pixel size of "
            f"{grid.pixel_size:.4g}, in {format_count(len(self.image.bands), 'band')}{suffix}."
        )
        if self._has_products:
            feedback.info(
                f"Masked as cloud or shadow: {cloud_fraction:.1%} of the pixels that have data."
            )


def _parse_resolution(resolution: float | None) -> float | None:
    """Return `resolution` as a positive pixel size, or None if it is None or 0."""
    if resolution is None:
        return None
    check_argument_type("resolution", resolution, Real, "a number")
    return NON_NEGATIVE_RANGE.validate_number("resolution", resolution) or None


def _parse_index_names(indices: str | Sequence[int | str]) -> tuple[str, ...]:
    """Return the distinct names of the spectral indices that `indices` selects, in its order."""
    check_argument_type("indices", indices, Iterable, 'a list of indices, such as ["NDVI"]')
    options = indices.replace(",", " ").split() if isinstance(indices, str) else indices
    return tuple(dict.fromkeys(map(_parse_index_name, options)))


def _parse_index_name(option: int | str) -> str:
    """Return the name of the spectral index whose name or option index is `option`."""
    for option_index, name in enumerate(SPECTRAL_INDEX_BANDS):
        if str(option).upper() in (str(option_index), name):
            return name
    raise ParameterError(
        f"INDICES: {option!r} is not a known spectral index. Choose from "
        f"{', '.join(SPECTRAL_INDEX_BANDS)}."
    )


def _parse_product_paths(products: ProductPath | Sequence[ProductPath]) -> list[ProductPath]:
    """Return `products`, which is one path or an iterable of paths, as a list."""
    if isinstance(products, Iterable) and not isinstance(products, str):
        paths = list(products)
    else:
        paths = [products]
    for path in paths:
        check_argument_type("products", path, (str, os.PathLike), "a path or a list of paths")
    return paths


def _open_extra_image(extra: ImageLike | None) -> Image | None:
    """Return `extra` as an `Image`, or None if it is None, an empty string or an empty list."""
    if extra is None or (isinstance(extra, Sequence) and not extra):
        return None
    return Image.from_input(extra)


def _build_extra_bands(extra: Image, has_products: bool, engine: TileEngine) -> list[BandSource]:
    """Return the bands of `extra`, with its masks and the fill that `engine` detects as nodata.

    With `has_products`, a single band is ancillary data such as elevation, in which 0 is valid.
    """
    if has_products and len(extra.spectral_band_indices) == 1:
        extra = extra.with_zeros_as_data()
    extra = inspect_image(extra, engine)
    scene = Scene(extra.name, extra.selected_bands, list(extra.masks))
    return list(Mosaic([scene]).bands)


def _resample_grid(grid: Grid, pixel_size: float) -> Grid:
    """Return `grid` with `pixel_size`, or raise `LimitError` if it has too many or few pixels."""
    resampled_grid = grid.with_pixel_size(pixel_size)
    width, height = resampled_grid.width, resampled_grid.height
    if width * height > MAX_PREPARED_PIXELS or min(width, height) < _MIN_RESAMPLED_SIDE:
        raise LimitError(
            f"A RESOLUTION of {pixel_size:g} gives {width:,} × {height:,} pixels. Set it in the "
            f"units of the image's CRS, in which the native pixel size is {grid.pixel_size:.4g}."
        )
    return resampled_grid


def _check_coverage(n_clear_pixels: int, n_covered_pixels: int) -> None:
    """Raise `NoValidPixelsError` if `n_covered_pixels` or `n_clear_pixels` is 0."""
    if not n_covered_pixels:
        raise NoValidPixelsError("No pixel has data in this area. Check MASK and PRODUCTS.")
    if not n_clear_pixels:
        raise NoValidPixelsError(
            "Every pixel is masked as cloud or shadow. Add a product of another date, or turn off "
            "MASK_CLOUDS."
        )


class _TileSummary(NamedTuple):
    """The pixel counts of one tile, from its first band, and a sample of its pixels."""

    n_clear_pixels: int
    n_covered_pixels: int  # pixels that have data, whether they are clear or cloudy
    style_sample: np.ndarray  # (n_bands, n_pixels) after scale and offset, for the contrast stretch


class _PrepareImageTask(WriteTask[_TileSummary]):
    """Computes the array "output" (n_bands, n_rows, n_columns) of each tile of `image`.

    It holds the stored values if `stores_digital_numbers`, and otherwise scaled float32 values.
    Pixels that are masked or outside `aoi_mask` are `nodata`.
    """

    def __init__(
        self,
        image: Image,
        aoi_mask: RunLengthMask | None,
        stores_digital_numbers: bool,
        nodata: float,
    ) -> None:
        super().__init__([image], aoi_mask)
        self._stores_digital_numbers = stores_digital_numbers
        self._nodata = nodata

    @property
    def bytes_per_pixel(self) -> float:
        (image,) = self.images
        # Digital numbers are modified in place. Scaled values need a second, float32 array.
        bytes_per_value = 2 if self._stores_digital_numbers else 8
        return image.bytes_per_pixel * bytes_per_value / image.dtype.itemsize

    def compute_window(self, window: Window) -> tuple[OutputArrays, _TileSummary]:
        (image,) = self.images
        bands = image.selected_bands
        stored_values, band_data = image.read_stored_bands(window)
        clipped_mask = None if self.aoi_mask is None else ~self.aoi_mask.to_dense(window)
        invalid_mask = union_masks(band_data[0].nodata_mask, clipped_mask)
        uncovered_mask = union_masks(band_data[0].outside_mask, clipped_mask)

        valid_mask = None if invalid_mask is None else ~invalid_mask
        stored_sample = subsample_tile_pixels(self.grid, Tile(stored_values, valid_mask))
        style_sample = np.array(
            [band.apply_scale_offset(values) for band, values in zip(bands, stored_sample)]
        )

        if self._stores_digital_numbers:
            output = stored_values
        else:
            output = np.empty(stored_values.shape, np.float32)
        for output_band, band, data in zip(output, bands, band_data):
            if not self._stores_digital_numbers:
                with np.errstate(all="ignore"):  # a nodata pixel may have any value
                    output_band[:] = band.apply_scale_offset(data.values)
            nodata_mask = union_masks(data.nodata_mask, clipped_mask)
            if nodata_mask is not None:
                np.copyto(output_band, self._nodata, where=nodata_mask, casting="unsafe")

        summary = _TileSummary(
            _count_unmasked_pixels(window, invalid_mask),
            _count_unmasked_pixels(window, uncovered_mask),
            style_sample,
        )
        return {"output": output}, summary


def _count_unmasked_pixels(window: Window, excluded_mask: np.ndarray | None) -> int:
    """Return the number of pixels of `window` outside `excluded_mask` (n_rows, n_columns)."""
    return window.width * window.height - (
        0 if excluded_mask is None else int(np.count_nonzero(excluded_mask))
    )
