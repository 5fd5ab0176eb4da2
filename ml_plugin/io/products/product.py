"""A satellite product: the files of one acquisition, and their conversion to a `Scene`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...core.band_names import COMMON_BAND_NAMES
from ..geo.grid import Grid
from ..raster.band_sources import BandRole, BandSource, FileBand
from ..raster.dataset import RasterFile
from ..raster.masks import ImageMask
from ..raster.scene import Scene
from .calibration import Calibration, UnknownScaleError
from .product_files import ProductFiles, get_basename
from .reader import ProductAsset, ProductReader

# Stands in for a file of the product whose name is not an asset name.
_ANCILLARY_ASSET = ProductAsset(scene_id="", name="", resolution_metres=0, role=BandRole.QUALITY)


@dataclass(frozen=True)
class SatelliteProduct:
    """The files of one acquisition, with the reader that interprets them."""

    reader: ProductReader
    product_files: ProductFiles

    def __hash__(self) -> int:
        return hash(self.product_files)

    @property
    def name(self) -> str:
        """The scene ID, or the name of the product directory if the file names have none."""
        return self.product_files.scene_id or get_basename(self.product_files.product_directory)

    @property
    def acquisition_date(self) -> str:
        """The date as YYYY-MM-DD, or "" if it is unknown."""
        return self.reader.parse_acquisition_date(self.name)

    @property
    def display_name(self) -> str:
        """The product type, acquisition date and name, for messages."""
        date_text = f" of {self.acquisition_date}" if self.acquisition_date else ""
        return f"{self.reader.display_name}{date_text} ({self.name})"

    @cached_property
    def band_paths(self) -> list[str]:
        """The path of each spectral asset at its finest resolution, from blue to infrared."""
        spectral_assets = {
            path: asset
            for path in self.product_files.paths
            if (asset := self.reader.parse_asset_name(path)) and asset.role is BandRole.SPECTRAL
        }
        coarse_to_fine_paths = sorted(
            spectral_assets, key=lambda path: -spectral_assets[path].resolution_metres
        )
        finest_paths = {spectral_assets[path].name: path for path in coarse_to_fine_paths}
        return [
            finest_paths[name] for name in self.reader.common_names_by_asset if name in finest_paths
        ]

    @cached_property
    def cloud_mask_path(self) -> str | None:
        """The path of the finest cloud mask, or None if the product has none."""
        return self.reader.find_cloud_mask_path(self.product_files)

    @property
    def missing_cloud_mask_warning(self) -> str:
        """The warning to show if cloud masking is requested and `cloud_mask_path` is None."""
        prefix = f"The clouds of {self.display_name} are not masked, because"
        spec = self.reader.quality_band_spec
        if spec is None:
            return f"{prefix} this product type has no cloud mask."
        return (
            f"{prefix} its cloud mask is missing. Put {spec.display_name} in the directory of the "
            "band files."
        )

    def is_spectral_file(self, file: RasterFile) -> bool:
        """Return whether `file` is a spectral asset of this product type."""
        return self._get_asset(file).role is BandRole.SPECTRAL

    def find_missing_bands(self) -> list[str]:
        """Return the common names of the single-band spectral assets that have no file."""
        available_assets = {
            asset.name for path in self.band_paths if (asset := self.reader.parse_asset_name(path))
        }
        return [
            common_names[0]
            for asset_name, common_names in self.reader.common_names_by_asset.items()
            if asset_name not in available_assets
            and len(common_names) == 1
            and common_names[0] in COMMON_BAND_NAMES
        ]

    def build_scene(self, files: Sequence[RasterFile], as_reflectance: bool) -> Scene:
        """Return a scene of all bands in `files`, which belong to this product.

        With `as_reflectance`, spectral bands are calibrated and get their common names, or
        `UnknownScaleError` is raised. Otherwise they keep their digital numbers and names.
        """
        calibration = self.reader.read_calibration(self.product_files) if as_reflectance else None
        assets = [self._get_asset(file) for file in files]
        bands: list[BandSource] = []
        for index, (file, asset) in enumerate(zip(files, assets)):
            is_duplicate = asset.role is not BandRole.QUALITY and index != _find_finest_index(
                assets, asset.name
            )
            for band in self._build_file_bands(file, asset, calibration):
                band.role = BandRole.DUPLICATE if is_duplicate else asset.role
                bands.append(band)
        return Scene(self.name, bands, sensor_name=self.reader.display_name)

    def build_cloud_masks(self, grid: Grid) -> list[ImageMask]:
        """Return the cloud masks for a scene on `grid`, or [] if the product has no cloud mask."""
        if self.cloud_mask_path is None:
            return []
        return self.reader.build_cloud_masks(self.cloud_mask_path, grid)

    def _get_asset(self, file: RasterFile) -> ProductAsset:
        """Return the asset that the name of `file` denotes, or `_ANCILLARY_ASSET`."""
        return self.reader.parse_asset_name(file.name) or _ANCILLARY_ASSET

    def _build_file_bands(
        self, file: RasterFile, asset: ProductAsset, calibration: Calibration | None
    ) -> list[FileBand]:
        """Return the bands of `file`, which is `asset`, with the sensor's fill value as nodata.

        `calibration` applies to spectral assets only. Quality assets are returned unchanged.
        """
        if asset.role is BandRole.QUALITY:
            return FileBand.list_from_file(file)
        fill_range = (self.reader.fill_value, self.reader.fill_value)
        bands = [
            band
            if fill_range in band.nodata_ranges
            else replace(band, nodata_ranges=(*band.nodata_ranges, fill_range))
            for band in file.bands
        ]
        if calibration and asset.role is BandRole.SPECTRAL:
            for index, common_name in enumerate(self._get_common_names(file, asset)):
                scale, offset = calibration(asset.name, bands[index].number)
                bands[index] = replace(
                    bands[index],
                    name=common_name,
                    units=self.reader.units,
                    scale=scale,
                    offset=offset,
                )
        return [FileBand(file, band) for band in bands]

    def _get_common_names(self, file: RasterFile, asset: ProductAsset) -> tuple[str, ...]:
        """Return the common band names of `asset`, after checking that `file` is unprocessed."""
        common_names = self.reader.common_names_by_asset[asset.name]
        has_float_bands = any(band.dtype.kind == "f" for band in file.bands)
        if len(common_names) != len(file.bands) or has_float_bands:
            raise UnknownScaleError(
                f'"{file.name}" has been modified: its band count or data type differs from the '
                "original satellite product's. Use the original file, or pass this one as an "
                "additional raster (EXTRA)."
            )
        return common_names


def _find_finest_index(assets: Sequence[ProductAsset], asset_name: str) -> int:
    """Return the index in `assets` of the first finest-resolution asset named `asset_name`."""
    matching_indices = [index for index, asset in enumerate(assets) if asset.name == asset_name]
    return min(matching_indices, key=lambda index: assets[index].resolution_metres)
