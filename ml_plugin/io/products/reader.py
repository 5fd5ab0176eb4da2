"""The interface between sensor-independent code and the sensor modules in `sensors`.

An *asset*, as in STAC, is one raster file of a satellite product, such as "B4" or "QA_PIXEL".
"""

from __future__ import annotations

import datetime
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from ...common.errors import ProductError
from ..geo.grid import Grid
from ..raster.band_sources import BandRole, FileBand
from ..raster.dataset import Raster, RasterFile
from ..raster.masks import ImageMask
from ..raster.quality_bands import QualityBandSpec
from .calibration import Calibration
from .product_files import ProductFiles, get_basename

_CLOUD_RASTER_SUFFIXES = (".tif", ".tiff", ".jp2")


class ProductAsset(NamedTuple):
    """The fields that are parsed from the file name of an asset."""

    scene_id: str  # "" if the file name has none
    name: str  # for a spectral asset, a key of `ProductReader.common_names_by_asset`
    resolution_metres: int  # 0 if the file name has none
    role: BandRole


@dataclass(frozen=True)
class ProductReader(ABC):
    """The file naming, calibration and cloud masking of one type of satellite product.

    To add a sensor, subclass this in a new module of `sensors`, set `family_name`,
    `scene_prefix_pattern` and `date_pattern`, and implement `read_calibration`. Then add one
    instance for each product type to `sensors.READERS`, with at least the first four attributes
    below. The other methods have defaults for a
    product whose files are all in one directory.

    Attributes
    ----------
    display_name
        The product type in messages, such as "Sentinel-2 L2A".
    file_name_pattern
        A regular expression for the full file name of an asset, in any case. It has the group
        `asset`, and may have the groups `scene` and `resolution` (in metres).
    common_names_by_asset
        For each spectral asset, from blue to infrared, the common names of its bands.
    units
        The units after calibration, such as `SURFACE_REFLECTANCE`.
    optional_asset_pattern
        A regular expression for the thermal, panchromatic and atmospheric asset names.
    auxiliary_asset_pattern
        A regular expression for the quality and auxiliary asset names.
    quality_band_spec
        The encoding of the product's cloud mask, or None if it has none.
    required_path_pattern
        A regular expression that the product directory, or a path in it, must contain. It
        distinguishes product types whose file names are identical.
    """

    display_name: str
    file_name_pattern: str
    common_names_by_asset: Mapping[str, tuple[str, ...]]
    units: str
    optional_asset_pattern: str = ""
    auxiliary_asset_pattern: str = ""
    quality_band_spec: QualityBandSpec | None = None
    required_path_pattern: str = ""

    # The sensor's name in the list of supported products, such as "Landsat 4 to 9".
    family_name: ClassVar[str]
    # Matches the start of any file name that begins with one of the sensor's scene IDs.
    scene_prefix_pattern: ClassVar[str]
    # Group 1 is the acquisition date in a product name, in the `strptime` format `date_format`.
    date_pattern: ClassVar[str]
    date_format: ClassVar[str] = "%Y%m%d"
    # The digital number of nodata pixels, whether or not the files declare it.
    fill_value: ClassVar[int] = 0
    # Matches the names of auxiliary bands outside a product, as in a stack or a clipped file.
    auxiliary_band_pattern: ClassVar[str] = ""

    @abstractmethod
    def read_calibration(self, files: ProductFiles) -> Calibration:
        """Return the conversion to `units` for the product in `files`.

        This method or the calibration raises `UnknownScaleError` if the metadata are insufficient.
        """

    # File names

    def parse_asset_name(self, path: str) -> ProductAsset | None:
        """Return the asset that the file name of `path` denotes, or None.

        Only the provider's asset names match, because a user's file may have the same prefix.
        """
        match = re.fullmatch(self.file_name_pattern, get_basename(path), re.IGNORECASE)
        if not match:
            return None
        groups = match.groupdict()
        scene_id, asset_name = groups.get("scene", ""), groups["asset"]
        resolution_metres = int(groups.get("resolution") or 0)
        for spectral_name in self.common_names_by_asset:
            if spectral_name.casefold() == asset_name.casefold():
                return ProductAsset(scene_id, spectral_name, resolution_metres, BandRole.SPECTRAL)
        for pattern, role in (
            (self.optional_asset_pattern, BandRole.OPTIONAL),
            (self.auxiliary_asset_pattern, BandRole.QUALITY),
        ):
            if re.fullmatch(pattern, asset_name, re.IGNORECASE):
                return ProductAsset(scene_id, asset_name, resolution_metres, role)
        return None

    def parse_acquisition_date(self, product_name: str) -> str:
        """Return the date in `product_name` as YYYY-MM-DD, or "" if it has no valid date."""
        match = re.search(self.date_pattern, product_name)
        if not match:
            return ""
        try:
            return datetime.datetime.strptime(match[1], self.date_format).date().isoformat()
        except ValueError:
            return ""

    def is_ancillary_raster(self, file_name: str) -> bool:
        """Return whether `file_name` is a product raster not covered by `file_name_pattern`."""
        return False

    # Directory layout

    def is_product_subdirectory(self, directory_name: str) -> bool:
        """Return whether the files in `directory_name` belong to the product in its parent."""
        return False

    def get_metadata_directory(self, product_directory: str) -> str | None:
        """Return the directory with metadata for `product_directory`, if that is outside it."""
        return None

    def get_container_directory(self, path: str) -> str | None:
        """Return the directory of all products that the metadata file `path` describes, or None.

        With None, `path` selects only the product among whose files it is.
        """
        return None

    def parse_subdataset_path(self, source: str) -> str | None:
        """Return the file path in `source` if it is a GDAL subdataset name of this sensor."""
        return None

    # Cloud masks

    def find_cloud_mask_path(self, files: ProductFiles) -> str | None:
        """Return the path of the finest cloud mask in `files`, or None."""
        if self.quality_band_spec is None:
            return None
        mask_paths = [
            path
            for path in files.paths
            if self.quality_band_spec.is_name_match(get_basename(path))
            and path.lower().endswith(_CLOUD_RASTER_SUFFIXES)
        ]
        # File names that differ only in their resolution sort from fine to coarse.
        return min(mask_paths, key=get_basename, default=None)

    def build_cloud_masks(self, path: str, grid: Grid) -> list[ImageMask]:
        """Return the masks in `path`, from `find_cloud_mask_path`, for a scene on `grid`."""
        if self.quality_band_spec is None:
            return []
        bands = FileBand.list_from_file(RasterFile(Raster(path)))
        if len(bands) < self.quality_band_spec.min_band_count:
            raise ProductError(
                f'The cloud mask "{get_basename(path)}" needs at least '
                f"{self.quality_band_spec.min_band_count} bands, but has {len(bands)}. Download "
                "the satellite product again."
            )
        return self.quality_band_spec.build_masks(bands)
