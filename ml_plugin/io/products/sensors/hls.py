"""Harmonized Landsat and Sentinel-2 (HLS) version 2: the L30 and S30 products."""

from __future__ import annotations

from collections.abc import Mapping

from ....core.band_names import SURFACE_REFLECTANCE
from ...raster.quality_bands import QualityBandSpec
from ..calibration import Calibration, ScaleOffset, build_constant_calibration
from ..product_files import ProductFiles
from ..reader import ProductReader

_L30_BANDS = {
    "B01": ("coastal",),
    "B02": ("blue",),
    "B03": ("green",),
    "B04": ("red",),
    "B05": ("nir",),
    "B06": ("swir1",),
    "B07": ("swir2",),
}
_S30_BANDS = {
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
_SCALE_OFFSET = ScaleOffset(1e-4)  # the same for all scenes and bands

_HLS_FMASK = QualityBandSpec(
    display_name="HLS's Fmask",
    name_pattern=r"HLS\..*\.Fmask",
    default_values="bits 0-3",
    opaque_cloud_values="bit 1",
)


class HlsReader(ProductReader):
    """A reader of HLS products, as surface reflectance."""

    family_name = "HLS"
    scene_prefix_pattern = r"HLS\."
    date_pattern = r"\.(\d{7})T"
    date_format = "%Y%j"  # year and day of the year
    fill_value = -9999

    def read_calibration(self, files: ProductFiles) -> Calibration:
        """Return the fixed scale and offset of the specification. `files` is not read."""
        return build_constant_calibration(_SCALE_OFFSET)


def _build_reader(
    product_type: str, common_names_by_asset: Mapping[str, tuple[str, ...]]
) -> HlsReader:
    """Return the reader of `product_type` ("L30" or "S30") with `common_names_by_asset`."""
    scene_pattern = rf"HLS\.{product_type}\.T\w{{5}}\.\d{{7}}T\d{{6}}\.v2\.\d"
    return HlsReader(
        display_name=f"HLS {product_type}",
        file_name_pattern=rf"(?P<scene>{scene_pattern})\.(?P<asset>\w+)\.tif",
        common_names_by_asset=common_names_by_asset,
        units=SURFACE_REFLECTANCE,
        optional_asset_pattern="B09|B1[01]",
        auxiliary_asset_pattern="Fmask|SAA|SZA|VAA|VZA",
        quality_band_spec=_HLS_FMASK,
    )


READERS = (_build_reader("L30", _L30_BANDS), _build_reader("S30", _S30_BANDS))
