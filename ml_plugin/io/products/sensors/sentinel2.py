"""Sentinel-2 MSI: L1C and L2A, as SAFE products or as band files from a cloud provider."""

from __future__ import annotations

import posixpath
import re
from dataclasses import replace

import numpy as np
from osgeo import ogr

from ....common.feedback import Feedback
from ....core.band_names import SURFACE_REFLECTANCE, TOA_REFLECTANCE
from ...gdal_utils import require_not_none
from ...geo.grid import Grid
from ...raster.dataset import Raster, RasterFile
from ...raster.masks import GeometryMask, ImageMask
from ...raster.quality_bands import QualityBandSpec
from ...vector.features import Features
from ...vector.rasterize import rasterize_features
from ..calibration import (
    Calibration,
    ScaleOffset,
    UnknownScaleError,
    build_constant_calibration,
    find_metadata_number,
)
from ..product_files import (
    ProductFiles,
    get_basename,
    read_metadata_file,
    translate_product_read_errors,
)
from ..reader import ProductReader

_MSI_BANDS = {
    "B01": ("coastal",),
    "B02": ("blue",),
    "B03": ("green",),
    "B04": ("red",),
    "B05": ("rededge1",),
    "B06": ("rededge2",),
    "B07": ("rededge3",),
    "B08": ("nir",),
    "B8A": ("nir2",),
    "B11": ("swir1",),
    "B12": ("swir2",),
}
# The index of an asset in this tuple is its `band_id` in the product metadata.
_METADATA_BAND_ORDER = (
    *(f"B0{number}" for number in range(1, 9)),
    "B8A",
    "B09",
    "B10",
    "B11",
    "B12",
)

_DEFAULT_QUANTIFICATION_VALUE = 10_000
_DEFAULT_ADD_OFFSET = -1_000
_MIN_BASELINE_WITH_OFFSET = 4
_MIN_DATE_WITH_OFFSET = "20220125"  # the start of processing baseline 04.00
# With the offset, this digital number is a reflectance of -0.03. Almost no pixel is below that.
_DARK_PIXEL_THRESHOLD = 700
_MAX_DARK_FRACTION_WITH_OFFSET = 0.05
_MAX_OVERVIEW_SIZE = 128  # pixels per side of the overview in which dark pixels are counted

_SCL_CLASSES = frozenset(range(12))
_SCL_CLEAR_CLASSES = (4, 5, 6)  # vegetation, not vegetated, water
_SCL_CLOUD_CLASSES = (8, 9)  # medium and high cloud probability

_SCENE_PATTERN = r"(?P<scene>(L2A_)?T\d\d[A-Z]{3}_\d{8}T\d{6})"
_ASSET_PATTERN = "(?P<asset>[A-Z0-9]{3})"
_RESOLUTION_PATTERN = "_(?P<resolution>[126]0)m"
_SUFFIX_PATTERN = r"\.(jp2|tiff?)"
# Cloud providers omit the scene ID from file names.
_HOSTED_FILE_NAME_PATTERN = f"{_ASSET_PATTERN}({_RESOLUTION_PATTERN})?{_SUFFIX_PATTERN}"
_OPTIONAL_ASSET_PATTERN = "B09|B10"
_AUXILIARY_ASSET_PATTERN = "SCL|AOT|WVP|TCI|PVI"


class Sentinel2Reader(ProductReader):
    """A reader of Sentinel-2 products, in which the product directory is one granule."""

    family_name = "Sentinel-2"
    scene_prefix_pattern = r"T\d\d[A-Z]{3}_\d{8}T"
    date_pattern = r"(?<!\d)(\d{8})(?!\d)"  # in the scene ID, or in a provider's directory name
    auxiliary_band_pattern = "MSK_[A-Z]{6}|QA[126]0|(AOT|WVP)_[126]0m"

    def read_calibration(self, files: ProductFiles) -> Calibration:
        """Return `(DN + ADD_OFFSET) / QUANTIFICATION_VALUE` for the product in `files`.

        Processing baseline 04.00 introduced the offset, and some cloud providers remove it.
        """
        metadata_text = files.read_text(r"^MTD_MSIL(1C|2A)\.xml$")
        # The lookbehind excludes the AOT_ and WVP_ quantification values.
        quantification_value = find_metadata_number(
            metadata_text, r"(?<![A-Z]{3}_)(?:L2A_)?(?:BOA_)?QUANTIFICATION_VALUE[^>]*"
        )
        if not (quantification_value and files.scene_id in metadata_text):
            offset = _infer_add_offset(files) / _DEFAULT_QUANTIFICATION_VALUE
            return build_constant_calibration(
                ScaleOffset(1 / _DEFAULT_QUANTIFICATION_VALUE, offset)
            )

        def get_scale_offset(asset_name: str, band_number: int) -> ScaleOffset:
            """Return the coefficients of `asset_name` from the product metadata."""
            key = f'_ADD_OFFSET band_id="{_METADATA_BAND_ORDER.index(asset_name)}"'
            add_offset = find_metadata_number(metadata_text, key) or 0
            return ScaleOffset(1 / quantification_value, add_offset / quantification_value)

        return get_scale_offset

    def is_ancillary_raster(self, file_name: str) -> bool:
        """Return whether `file_name` is a granule's quality mask or preview image."""
        return bool(re.fullmatch(r"MSK_[A-Z]{6}_\w+\.jp2|\w+_PVI\.jp2", file_name))

    def is_product_subdirectory(self, directory_name: str) -> bool:
        """Return whether `directory_name` is a granule's image or quality directory."""
        return bool(re.fullmatch("IMG_DATA|QI_DATA|R[126]0m", directory_name))

    def get_metadata_directory(self, product_directory: str) -> str | None:
        """Return the SAFE directory if `product_directory` is one of its granules, or None."""
        parent_directory = posixpath.dirname(product_directory)
        if get_basename(parent_directory) == "GRANULE":
            return posixpath.dirname(parent_directory)
        return None

    def get_container_directory(self, path: str) -> str | None:
        """Return the SAFE directory, which may be renamed, of the metadata file `path`, or None."""
        if match := re.match(r"(.*\.SAFE)/", path):
            return match[1]
        if get_basename(path).upper().startswith("MTD_MSIL"):
            return posixpath.dirname(path)
        return None

    def parse_subdataset_path(self, source: str) -> str | None:
        """Return the metadata path in `source` if it is a subdataset of the SENTINEL2 driver."""
        match = re.match(r"SENTINEL2_L(?:1C|2A):(.*\.xml):", source, re.IGNORECASE)
        return match[1] if match else None


class Sentinel2L1CReader(Sentinel2Reader):
    """A reader of L1C products, whose cloud mask is GML polygons before baseline 04.00."""

    def find_cloud_mask_path(self, files: ProductFiles) -> str | None:
        """Return the MSK_CLASSI raster in `files`, or else the GML cloud mask, or None."""
        return super().find_cloud_mask_path(files) or files.find_path(r"^MSK_CLOUDS_B00\.gml$")

    def build_cloud_masks(self, path: str, grid: Grid) -> list[ImageMask]:
        """Return the masks in the raster or GML file `path`, for a scene on `grid`."""
        if path.lower().endswith(".gml"):
            return _build_polygon_masks(path, grid)
        return super().build_cloud_masks(path, grid)


def _infer_add_offset(files: ProductFiles) -> int:
    """Return the radiometric offset, in digital numbers, of `files` without product metadata.

    The evidence is a STAC item, the processing baseline, dark pixels and the acquisition date.
    Raise `UnknownScaleError` if it is inconclusive.
    """
    stac_item_text = files.read_text(r"^(?!tileinfo|productinfo).*\.json$")
    has_geotiff_bands = files.find_path(r"(^|_)B\d[\dA](_\d0m)?\.tiff?$") is not None
    if has_geotiff_bands and re.search(r'boa_offset_applied"\s*:\s*true', stac_item_text):
        return 0
    baseline = find_metadata_number(stac_item_text, "processing_baseline")
    if match := re.search(r"S2._MSIL\w\w_\d{8}T\d{6}_N(\d\d)\d\d_", files.product_directory):
        baseline = int(match[1])
    if (baseline is not None and baseline < _MIN_BASELINE_WITH_OFFSET) or _has_dark_pixels(files):
        return 0
    date_match = re.search(r"_(\d{8})T", files.scene_id)  # only ESA's file names have a scene ID
    if baseline is not None or (date_match and date_match[1] >= _MIN_DATE_WITH_OFFSET):
        return _DEFAULT_ADD_OFFSET
    raise UnknownScaleError(
        "No metadata state whether the digital numbers include Sentinel-2's radiometric offset of "
        "1,000. Put the product's MTD_MSIL2A.xml or MTD_MSIL1C.xml, or its STAC item, in the "
        "directory of the band files."
    )


def _has_dark_pixels(files: ProductFiles) -> bool:
    """Return whether a band of `files` has too many low digital numbers to include the offset."""
    # Vegetation is darkest in red (B04), and water in the shortwave infrared (B12).
    candidate_paths = (
        files.find_path(rf"(^|_){asset_pattern}(_\d0m)?{_SUFFIX_PATTERN}$")
        for asset_pattern in ("B04", "B12", r"B\d[\dA]")
    )
    path = next(filter(None, candidate_paths))
    dataset = RasterFile(Raster(path)).open_dataset()
    width = min(dataset.RasterXSize, _MAX_OVERVIEW_SIZE)
    height = min(dataset.RasterYSize, _MAX_OVERVIEW_SIZE)
    with translate_product_read_errors(get_basename(path), strict=True):
        overview: np.ndarray = require_not_none(
            dataset.ReadAsArray(buf_xsize=width, buf_ysize=height)
        )
    valid_values = overview[overview > 0]
    if not len(valid_values):
        return False
    return bool((valid_values < _DARK_PIXEL_THRESHOLD).mean() > _MAX_DARK_FRACTION_WITH_OFFSET)


def _build_polygon_masks(path: str, grid: Grid) -> list[ImageMask]:
    """Return a mask of the polygons in the GML file `path`, which are in the CRS of `grid`.

    The text is parsed here because GDAL's GML driver would write a sidecar file.
    """
    gml_polygons = re.findall(
        r"<gml:Polygon\b.*?</gml:Polygon>", read_metadata_file(path), re.DOTALL
    )
    with translate_product_read_errors(path, strict=True):
        wkb_polygons = [
            require_not_none(ogr.CreateGeometryFromGML(gml)).ExportToWkb() for gml in gml_polygons
        ]
    if not wkb_polygons:
        return []
    cloud_mask = rasterize_features(Features(wkb_polygons, crs=grid.crs), grid, Feedback())
    return [GeometryMask(cloud_mask, grid)]


def _is_scl_histogram(unique_values: set[float], dominant_values: set[float]) -> bool:
    """Return whether `unique_values` and `dominant_values` fit a partly cloudy SCL band."""
    return (
        unique_values <= _SCL_CLASSES
        and not unique_values.isdisjoint(_SCL_CLOUD_CLASSES)
        and not dominant_values.isdisjoint(_SCL_CLEAR_CLASSES)
    )


_SCL = QualityBandSpec(
    display_name="Sentinel-2's SCL",
    name_pattern=r"(^|_)SCL(_\d0m)?(_clip\w*)?(\.\w+)?$",
    default_values="0,1,3,8-10",
    opaque_cloud_values="9",
    identifying_values=_SCL_CLOUD_CLASSES,
    histogram_predicate=_is_scl_histogram,
)
_MSK_CLASSI = QualityBandSpec(
    display_name="Sentinel-2's MSK_CLASSI",
    name_pattern="MSK_CLASSI_B00",
    default_values="1",
    band_number_sets=((1,), (2,)),  # opaque cloud or cirrus
)

_L2A_READER = Sentinel2Reader(
    display_name="Sentinel-2 L2A",
    file_name_pattern=f"{_SCENE_PATTERN}_{_ASSET_PATTERN}{_RESOLUTION_PATTERN}{_SUFFIX_PATTERN}",
    common_names_by_asset=_MSI_BANDS,
    units=SURFACE_REFLECTANCE,
    optional_asset_pattern=_OPTIONAL_ASSET_PATTERN,
    auxiliary_asset_pattern=_AUXILIARY_ASSET_PATTERN,
    quality_band_spec=_SCL,
)
_L1C_READER = Sentinel2L1CReader(
    display_name="Sentinel-2 L1C",
    file_name_pattern=f"{_SCENE_PATTERN}_{_ASSET_PATTERN}{_SUFFIX_PATTERN}",
    common_names_by_asset=_MSI_BANDS,
    units=TOA_REFLECTANCE,
    optional_asset_pattern=_OPTIONAL_ASSET_PATTERN,
    auxiliary_asset_pattern=_AUXILIARY_ASSET_PATTERN,
    quality_band_spec=_MSK_CLASSI,
)
READERS = (
    _L2A_READER,
    _L1C_READER,
    replace(
        _L2A_READER,
        file_name_pattern=_HOSTED_FILE_NAME_PATTERN,
        required_path_pattern=r"S2[A-D]_\w*L2A|/SCL[._]|/R[126]0m/",
    ),
    replace(
        _L1C_READER,
        file_name_pattern=_HOSTED_FILE_NAME_PATTERN,
        required_path_pattern=r"S2[A-D]_\w*L1C|sentinel-s2-l1c",
    ),
)
