"""The specification of a raster output, and a writer that streams its tiles to a GeoTIFF."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from osgeo import gdal, gdal_array

from ...common.errors import OutputError
from ...core.legend.colors import to_rgb
from ...core.legend.legend import Legend
from ..gdal_utils import require_not_none, translate_write_errors
from ..geo.grid import IDENTITY_GEOTRANSFORM, TILE_SIZE_MULTIPLE, Grid, Window, round_up_tile_size
from ..raster.stored_legend import LEGEND_METADATA_KEY
from .qml_styles import RasterStyle

# The width and height of a GeoTIFF block, in pixels.
_MAX_BLOCK_SIZE = 512
# The data types for which GeoTIFF supports a colour table.
_COLOR_TABLE_DTYPES = (np.uint8, np.uint16)


class OutputBandScaling(NamedTuple):
    """The physical value of a band, in `units`, is `stored value * scale + offset`."""

    scale: float = 1
    offset: float = 0
    units: str = ""


class RasterOutputSpec(NamedTuple):
    """The bands, data type, style and metadata of a raster output.

    `style_factory` is called after the last tile, so the style may depend on the pixel values.
    `band_scalings` has one element per band for imagery, and is otherwise empty.
    `is_incompressible` disables compression, for data on which it is slow and saves little.
    """

    band_names: Sequence[str]
    dtype: type[np.generic]
    nodata: float
    style_factory: Callable[[], RasterStyle] = lambda: RasterStyle("")
    band_scalings: Sequence[OutputBandScaling] = ()
    metadata: Mapping[str, str] = MappingProxyType({})
    is_incompressible: bool = False

    @classmethod
    def from_code_lookup(
        cls, band_name: str, code_lookup: np.ndarray, style_factory: Callable[[], RasterStyle]
    ) -> RasterOutputSpec:
        """Return the specification of a class map with the single band `band_name`.

        `code_lookup` (n_labels,) maps labels to codes. It determines the data type, and its last
        element is the nodata value. `style_factory` returns the style and the legend.
        """
        return cls([band_name], code_lookup.dtype.type, int(code_lookup[-1]), style_factory)


def check_raster_format(output_uri: str) -> None:
    """Raise `OutputError` unless `output_uri` has a GeoTIFF extension."""
    if Path(output_uri).suffix.lower() not in (".tif", ".tiff"):
        raise OutputError(
            f'Rasters are written as GeoTIFF, so "{output_uri}" must have the extension .tif.'
        )


class RasterWriter:
    """Writes a tiled GeoTIFF of `spec` on `grid` to `path`. Each block is written only once.

    Error messages name `output_uri`, the final path, instead of the staged `path`.
    """

    def __init__(self, spec: RasterOutputSpec, path: Path, grid: Grid, output_uri: str) -> None:
        self.spec = spec
        self.path = path
        self.grid = grid
        self.output_uri = output_uri
        self._dataset: gdal.Dataset = None

    def create_dataset(self, tile_shape: tuple[int, int], n_threads: int) -> None:
        """Create the file, for tiles of `tile_shape` and compression on `n_threads` threads."""
        spec, grid = self.spec, self.grid
        options = self._build_creation_options(tile_shape, n_threads)
        data_type = gdal_array.NumericTypeCodeToGDALTypeCode(spec.dtype)
        driver = gdal.GetDriverByName("GTiff")
        with translate_write_errors(self.output_uri):
            dimensions = grid.width, grid.height, len(spec.band_names)
            self._dataset = require_not_none(
                driver.Create(str(self.path), *dimensions, data_type, options)
            )
            if grid.geotransform != IDENTITY_GEOTRANSFORM:
                self._dataset.SetGeoTransform(grid.geotransform)
            if grid.crs:
                self._dataset.SetProjection(grid.crs)
            for band_number, band_name in enumerate(spec.band_names, 1):
                band = self._dataset.GetRasterBand(band_number)
                band.SetNoDataValue(float(spec.nodata))
                band.SetDescription(band_name)
            for band_number, (scale, offset, units) in enumerate(spec.band_scalings, 1):
                band = self._dataset.GetRasterBand(band_number)
                band.SetUnitType(units)
                if (scale, offset) != (1, 0):
                    band.SetScale(scale)
                    band.SetOffset(offset)
            for key, value in spec.metadata.items():
                self._dataset.SetMetadataItem(key, value)

    def write_window(self, window: Window, values: np.ndarray) -> None:
        """Write `values`, which must be reshapable to (n_bands, n_rows, n_columns), to `window`."""
        with translate_write_errors(self.output_uri):
            for band_number, band_values in enumerate(values.reshape(-1, *window.shape), 1):
                band = self._dataset.GetRasterBand(band_number)
                band.WriteArray(band_values, window.x, window.y)
                band.FlushCache()

    def finalize(self) -> str:
        """Close the file, store the legend in it if there is one, and return the style as QML."""
        qml, legend = self.spec.style_factory()
        self.close()  # a colour table cannot be added while the TIFF is being created
        if legend:
            self._write_legend(legend)
            self.close()
        return qml

    def close(self) -> None:
        """Close the file if it is open, and raise `OutputError` if it cannot be flushed."""
        dataset, self._dataset = self._dataset, None
        with translate_write_errors(self.output_uri):
            if hasattr(dataset, "Close"):  # since GDAL 3.8
                dataset.Close()
                return
            gdal.ErrorReset()
            del dataset
            if gdal.GetLastErrorType() >= gdal.CE_Failure:
                raise RuntimeError(gdal.GetLastErrorMsg())

    def _build_creation_options(self, tile_shape: tuple[int, int], n_threads: int) -> list[str]:
        """Return the GeoTIFF creation options, with blocks that are aligned with `tile_shape`."""
        block_height, block_width = map(_select_block_size, tile_shape, self.grid.full_window.shape)
        options = [
            "TILED=YES",
            f"BLOCKXSIZE={block_width}",
            f"BLOCKYSIZE={block_height}",
            "INTERLEAVE=BAND",
            "BIGTIFF=IF_SAFER",
        ]
        if not self.spec.is_incompressible:
            options += ["COMPRESS=DEFLATE", "ZLEVEL=1"]
        if len(self.spec.band_names) > 1:  # one thread compresses several bands too slowly
            options += [f"NUM_THREADS={n_threads}"]
        if self.spec.band_scalings:
            options += ["PHOTOMETRIC=MINISBLACK"]
        return options

    def _write_legend(self, legend: Legend) -> None:
        """Reopen the file and store `legend` in its metadata.

        For other programs, it is also stored as a colour table and category names if possible.
        """
        with translate_write_errors(self.output_uri):
            self._dataset = require_not_none(gdal.Open(str(self.path), gdal.GA_Update))
            self._dataset.SetMetadataItem(LEGEND_METADATA_KEY, legend.to_json())
            if self.spec.dtype in _COLOR_TABLE_DTYPES:
                band, color_table = self._dataset.GetRasterBand(1), gdal.ColorTable()
                for code, _, color in legend.entries:
                    color_table.SetColorEntry(code, (*to_rgb(color), 255))
                band.SetColorTable(color_table)
                names_by_code = {code: name for code, name, _ in legend.entries}
                codes = range(max(names_by_code) + 1)
                band.SetCategoryNames([names_by_code.get(code, "") for code in codes])


def _select_block_size(tile_size: int, raster_size: int) -> int:
    """Return the largest block size, along an axis of `raster_size`, that no tile boundary splits.

    It divides `tile_size`, unless one tile covers the axis.
    """
    if tile_size >= raster_size:
        return min(_MAX_BLOCK_SIZE, round_up_tile_size(raster_size))
    block_sizes = range(TILE_SIZE_MULTIPLE, _MAX_BLOCK_SIZE + 1, TILE_SIZE_MULTIPLE)
    return max(block_size for block_size in block_sizes if tile_size % block_size == 0)
