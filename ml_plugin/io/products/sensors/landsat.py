"""Landsat 4 to 9: Level-1 of Collections 1 and 2, and Level-2 of Collection 2."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace

from ....core.band_names import SURFACE_REFLECTANCE, TOA_REFLECTANCE
from ...raster.quality_bands import QualityBandSpec
from ..calibration import (
    Calibration,
    ScaleOffset,
    UnknownScaleError,
    build_constant_calibration,
    find_metadata_number,
)
from ..product_files import ProductFiles
from ..reader import ProductReader

_MSS_BANDS = {"B1": ("green",), "B2": ("red",), "B3": ("rededge2",), "B4": ("nir",)}
_TM_BANDS = {
    "B1": ("blue",),
    "B2": ("green",),
    "B3": ("red",),
    "B4": ("nir",),
    "B5": ("swir1",),
    "B7": ("swir2",),
}
_OLI_BANDS = {
    "B1": ("coastal",),
    "B2": ("blue",),
    "B3": ("green",),
    "B4": ("red",),
    "B5": ("nir",),
    "B6": ("swir1",),
    "B7": ("swir2",),
}
_LEVEL2_SCALE_OFFSET = ScaleOffset(2.75e-5, -0.2)  # the same for all scenes and bands

_QUALITY_PATTERN = (
    "QA_RADSAT|SR_(QA_AEROSOL|CLOUD_QA|ATMOS_OPACITY)|ST_(QA|TRAD|URAD|DRAD|ATRAN|EMIS|EMSD|CDIST)"
)
_ANGLE_PATTERN = "[SV][AZ]A"  # solar and view azimuth and zenith angles
_AUXILIARY_ASSET_PATTERN = (
    f"BQA|QA_PIXEL|{_ANGLE_PATTERN}|{_QUALITY_PATTERN}|GM_B.*|thumb_(large|small)"
)

_QA_PIXEL = QualityBandSpec(
    display_name="Landsat's QA_PIXEL",
    name_pattern="QA_PIXEL",
    default_values="bits 0-4",
    opaque_cloud_values="bit 3",
)
# Collection 1 has shadow and cirrus only as two-bit confidences, which are high if both are set.
_BQA = QualityBandSpec(
    display_name="Landsat's BQA",
    name_pattern=r"_01_(T[12]|RT)_BQA",
    default_values="bits 0,1,4,7+8,11+12",
    opaque_cloud_values="bit 4",
)


class _LandsatReader(ProductReader):
    """The naming conventions that both processing levels share."""

    family_name = "Landsat 4 to 9"
    scene_prefix_pattern = r"L[A-Z]0\d_L[12]"
    date_pattern = r"_\d{6}_(\d{8})_"  # the acquisition date follows the WRS path and row
    auxiliary_band_pattern = f"{_QUALITY_PATTERN}|T[12]_{_ANGLE_PATTERN}"


class LandsatLevel1Reader(_LandsatReader):
    """A reader of Level-1 products, as top-of-atmosphere reflectance."""

    def read_calibration(self, files: ProductFiles) -> Calibration:
        """Return `(DN * REFLECTANCE_MULT + REFLECTANCE_ADD) / sin(SUN_ELEVATION)`.

        The three terms are read from the MTL file in `files`.
        """
        metadata_text = files.read_text(r"_MTL\.(txt|xml|json)$")

        def get_mtl_number(key: str) -> float:
            """Return the value of `key` in the MTL file, or raise `UnknownScaleError`."""
            value = find_metadata_number(metadata_text, key)
            if value is None:
                cause = f"has no {key}" if metadata_text else "is missing"
                raise UnknownScaleError(
                    f"Conversion to reflectance needs {files.scene_id}_MTL.txt, which {cause}. "
                    "Put the complete file in the directory of the band files."
                )
            return value

        sun_elevation = get_mtl_number("SUN_ELEVATION")
        sun_elevation_sine = math.sin(math.radians(sun_elevation))
        if sun_elevation_sine <= 0:
            raise UnknownScaleError(
                f"The scene was acquired at night (SUN_ELEVATION is {sun_elevation:g}), so it has "
                "no reflectance."
            )

        def get_scale_offset(asset_name: str, band_number: int) -> ScaleOffset:
            """Return the coefficients of `asset_name`, corrected for the sun elevation."""
            band_id = asset_name.removeprefix("B")
            return ScaleOffset(
                get_mtl_number(f"REFLECTANCE_MULT_BAND_{band_id}") / sun_elevation_sine,
                get_mtl_number(f"REFLECTANCE_ADD_BAND_{band_id}") / sun_elevation_sine,
            )

        return get_scale_offset


class LandsatLevel2Reader(_LandsatReader):
    """A reader of Level-2 products, as surface reflectance."""

    def read_calibration(self, files: ProductFiles) -> Calibration:
        """Return the fixed scale and offset of the specification. `files` is not read."""
        return build_constant_calibration(_LEVEL2_SCALE_OFFSET)


def _build_file_name_pattern(mission_pattern: str, level: int, collection: int) -> str:
    """Return the asset file name pattern for `mission_pattern`, `level` and `collection`."""
    scene_pattern = (
        rf"{mission_pattern}_L{level}[A-Z]{{2}}_\d{{6}}_\d{{8}}_\d{{8}}_0{collection}_(T[12]|RT)"
    )
    return rf"(?P<scene>{scene_pattern})_(?P<asset>\w+)\.(tiff?|jpeg)"


def _build_readers(
    instrument_name: str,
    mission_pattern: str,
    common_names_by_asset: Mapping[str, tuple[str, ...]],
    optional_asset_pattern: str,
) -> list[ProductReader]:
    """Return the three readers of the instrument `instrument_name`.

    `mission_pattern` matches the first field of its scene IDs. `common_names_by_asset` and
    `optional_asset_pattern` describe its Level-1 assets.
    """
    level1_reader = LandsatLevel1Reader(
        display_name=f"Landsat {instrument_name} Level-1",
        file_name_pattern=_build_file_name_pattern(mission_pattern, level=1, collection=2),
        common_names_by_asset=common_names_by_asset,
        units=TOA_REFLECTANCE,
        optional_asset_pattern=optional_asset_pattern,
        auxiliary_asset_pattern=_AUXILIARY_ASSET_PATTERN,
        quality_band_spec=_QA_PIXEL,
    )
    collection1_reader = replace(
        level1_reader,
        file_name_pattern=_build_file_name_pattern(mission_pattern, level=1, collection=1),
        quality_band_spec=_BQA,
    )
    level2_reader = LandsatLevel2Reader(
        display_name=f"Landsat {instrument_name} Level-2",
        file_name_pattern=_build_file_name_pattern(mission_pattern, level=2, collection=2),
        common_names_by_asset={
            f"SR_{asset_name}": common_names
            for asset_name, common_names in common_names_by_asset.items()
        },
        units=SURFACE_REFLECTANCE,
        optional_asset_pattern="ST_B(6|10)",
        auxiliary_asset_pattern=_AUXILIARY_ASSET_PATTERN,
        quality_band_spec=_QA_PIXEL,
    )
    return [level1_reader, collection1_reader, level2_reader]


READERS = (
    *_build_readers("MSS", "LM0[45]", _MSS_BANDS, ""),
    *_build_readers("TM", "LT0[45]", _TM_BANDS, "B6"),
    *_build_readers("ETM+", "LE07", _TM_BANDS, "B6_VCID_[12]|B8"),
    *_build_readers("OLI", "L[CO]0[89]", _OLI_BANDS, "B(8|9|10|11)"),
)
