"""PlanetScope Level 3B scenes with four or eight bands, as surface reflectance or as radiance."""

from __future__ import annotations

import re

from ....core.band_names import SURFACE_REFLECTANCE, TOA_REFLECTANCE
from ...raster.quality_bands import QualityBandSpec
from ..calibration import (
    NUMBER_PATTERN,
    Calibration,
    ScaleOffset,
    UnknownScaleError,
    build_constant_calibration,
)
from ..product_files import ProductFiles
from ..reader import ProductReader

_DOVE_BANDS = ("blue", "green", "red", "nir")
_SUPERDOVE_BANDS = ("coastal", "blue", "green1", "green", "yellow", "red", "rededge1", "nir")
_SURFACE_SCALE_OFFSET = ScaleOffset(1e-4)  # the same for all scenes and bands

_FILE_NAME_PATTERN = (
    r"(?P<scene>\d{8}_\d{6}(_\d\d?)?_[0-9a-f]{4})_3B_"
    r"(?P<asset>\w+?)(_harmonized|_clip|_reproject|_file_format)*\.tif"
)
_AUXILIARY_ASSET_PATTERN = r"udm2|(AnalyticMS_(8b_)?DN_)?udm"

_UDM2 = QualityBandSpec(
    display_name="PlanetScope's UDM2",
    name_pattern="udm2",
    default_values="0",
    band_number_sets=((1, 2),),  # neither clear (band 1) nor snow (band 2)
)


class _PlanetScopeReader(ProductReader):
    """The naming conventions that both product types share."""

    family_name = "PlanetScope"
    scene_prefix_pattern = r"\d{8}_\d{6}_"
    date_pattern = r"^(\d{8})_"


class PlanetScopeSurfaceReader(_PlanetScopeReader):
    """A reader of surface reflectance products."""

    def read_calibration(self, files: ProductFiles) -> Calibration:
        """Return the fixed scale and offset of the specification. `files` is not read."""
        return build_constant_calibration(_SURFACE_SCALE_OFFSET)


class PlanetScopeRadianceReader(_PlanetScopeReader):
    """A reader of radiance products, as top-of-atmosphere reflectance."""

    def read_calibration(self, files: ProductFiles) -> Calibration:
        """Return `DN * reflectanceCoefficient`, from the metadata XML in `files`."""
        metadata_text = files.read_text(r"_metadata\w*\.xml$")
        coefficients = re.findall(f"reflectanceCoefficient>({NUMBER_PATTERN})", metadata_text)

        def get_scale_offset(asset_name: str, band_number: int) -> ScaleOffset:
            """Return the coefficient of `band_number`, or raise `UnknownScaleError`."""
            if band_number > len(coefficients):
                raise UnknownScaleError(
                    f"Conversion to reflectance needs the metadata.xml of {files.scene_id}. Put "
                    "it in the directory of the image."
                )
            return ScaleOffset(float(coefficients[band_number - 1]))

        return get_scale_offset


# Surface reflectance is first, so it takes precedence if a directory has both types of a scene.
READERS = (
    PlanetScopeSurfaceReader(
        display_name="PlanetScope",
        file_name_pattern=_FILE_NAME_PATTERN,
        common_names_by_asset={"AnalyticMS_SR": _DOVE_BANDS, "AnalyticMS_SR_8b": _SUPERDOVE_BANDS},
        units=SURFACE_REFLECTANCE,
        auxiliary_asset_pattern=_AUXILIARY_ASSET_PATTERN,
        quality_band_spec=_UDM2,
    ),
    PlanetScopeRadianceReader(
        display_name="PlanetScope",
        file_name_pattern=_FILE_NAME_PATTERN,
        common_names_by_asset={"AnalyticMS": _DOVE_BANDS, "AnalyticMS_8b": _SUPERDOVE_BANDS},
        units=TOA_REFLECTANCE,
        auxiliary_asset_pattern=_AUXILIARY_ASSET_PATTERN,
        quality_band_spec=_UDM2,
    ),
)
