"""Normalised difference indices of two bands, such as NDVI."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...common.errors import BandError
from ...common.options import SPECTRAL_INDEX_BANDS
from ...core.arrays.tile import union_masks
from ..geo.grid import Grid
from .band_sources import BandData, BandSource, WindowReadContext, collect_source_files

# Sentinel-2's 20 m bands include only the narrow near-infrared band.
_FALLBACK_BAND_NAMES = {"nir": "nir2"}


class SpectralIndexBand(BandSource):
    """The normalised difference (a - b) / (a + b), with negative reflectance clipped to zero.

    The index is stored as 10,000 to 30,000. That range fits both 16-bit integer types, and
    contains no fill value.
    """

    scale = 1e-4
    offset = -2.0

    def __init__(self, name: str, bands: Sequence[BandSource]) -> None:
        """Select from `bands` the two inputs of the index `name` in `SPECTRAL_INDEX_BANDS`."""
        self.name = name
        self.input_bands = [
            _find_input_band(name, common_name, bands) for common_name in SPECTRAL_INDEX_BANDS[name]
        ]
        self.files = collect_source_files(self.input_bands)
        input_dtype = self.input_bands[0].dtype
        self.dtype = input_dtype if input_dtype in (np.int16, np.uint16) else np.dtype(np.float32)

    @property
    def grid(self) -> Grid:
        return self.input_bands[0].grid

    def read_band(self, context: WindowReadContext) -> BandData:
        """Return the stored index values (n_rows, n_columns) in the window of `context`."""
        band_a, band_b = self.input_bands
        data_a, data_b = context.read_source(band_a), context.read_source(band_b)
        with np.errstate(all="ignore"):  # nodata pixels can have any value
            reflectance_a = band_a.apply_scale_offset(data_a.values).clip(0)
            reflectance_b = band_b.apply_scale_offset(data_b.values).clip(0)
            index_values = (reflectance_a - reflectance_b) / (reflectance_a + reflectance_b)
        index_values[np.isnan(index_values)] = 0
        stored_values = np.rint((index_values - self.offset) / self.scale).astype(self.dtype)
        return BandData(stored_values, union_masks(data_a.nodata_mask, data_b.nodata_mask))


def _find_input_band(index_name: str, common_name: str, bands: Sequence[BandSource]) -> BandSource:
    """Return the band in `bands` named `common_name`, or its fallback, for `index_name`."""
    for candidate_name in (common_name, _FALLBACK_BAND_NAMES.get(common_name)):
        for band in bands:
            if band.name.casefold() == candidate_name:
                return band
    raise BandError(
        f"{index_name} needs the band {common_name}, which the image does not have. Add that "
        f"band, or remove {index_name} from INDICES."
    )
