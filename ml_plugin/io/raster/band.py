"""The metadata of one band of a raster file: its name, data type, scaling and nodata values."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from osgeo import gdal, gdal_array

from ...core.arrays.operations import run_length_encode
from ...core.band_names import SURFACE_REFLECTANCE, TOA_REFLECTANCE, parse_band_id
from ...core.heuristics.fill_values import FillValues
from ..gdal_utils import require_not_none
from ..geo.run_length_mask import RunLengthMask

NodataRange = tuple[float, float]  # inclusive minimum and maximum

_MAX_FLOAT_MAGNITUDE = 1e38  # a float of this magnitude or more is nodata, declared or not
# Files round a extreme nodata value to a few digits, so it is compared with a relative tolerance.
_MAX_EXACT_NODATA_MAGNITUDE = 1e15
_NODATA_RELATIVE_TOLERANCE = 1e-5
_UNSCALING_TOLERANCE = 0.01  # in stored integers, for rounding errors in inverting scale and offset
_MAX_LOGGED_FILL_VALUES = 3  # per tile and band
_OPAQUE_ALPHA_VALUES = (1, 255, 32767, 65535)
# The sample from which an alpha band is recognised.
_MIN_ALPHA_SAMPLE_STRIPS = 4
_MIN_ALPHA_SAMPLE_PIXELS = 1000
_MAX_ALPHA_STRIP_HEIGHT = 256


@dataclass(frozen=True)
class BandMetadata:
    """The properties of a file's band that determine how its stored values are interpreted."""

    number: int  # 1-based
    name: str
    dtype: np.dtype
    scale: float
    offset: float
    nodata_ranges: tuple[NodataRange, ...]  # in stored values
    mask_band_number: int  # of the band whose GDAL mask applies, or 0
    units: str = ""  # after scale and offset, if they are reflectance
    is_bad: bool = False  # in the header's bad band list
    # Undeclared nodata, which `inspect_image` detects.
    fill_values: FillValues = field(default_factory=FillValues)
    collar_mask: RunLengthMask | None = None

    @classmethod
    def from_gdal_band(
        cls,
        band: gdal.Band,
        name: str,
        nodata_values: Sequence[float],
        scaled_nodata_ranges: Sequence[NodataRange],
    ) -> BandMetadata:
        """Read the metadata of `band`, and name it `name`.

        `nodata_values` are stored values. `scaled_nodata_ranges` apply after scale and offset.
        """
        dtype = get_stored_dtype(band)
        if dtype == np.uint8 and band.GetMetadataItem("PIXELTYPE", "IMAGE_STRUCTURE"):
            dtype = np.dtype(np.int8)
        scale, offset = band.GetScale() or 1.0, band.GetOffset() or 0.0
        nodata_ranges = [(value, value) for value in nodata_values]
        tolerance = 0 if dtype.kind == "f" else _UNSCALING_TOLERANCE
        for bounds in scaled_nodata_ranges:
            lower, upper = sorted((bound - offset) / scale for bound in bounds)
            nodata_ranges.append((lower - tolerance, upper + tolerance))
        units = band.GetUnitType()
        return cls(
            number=band.GetBand(),
            name=name,
            dtype=dtype,
            scale=scale,
            offset=offset,
            nodata_ranges=tuple(nodata_ranges),
            mask_band_number=_get_mask_band_number(band),
            units=units if units in (SURFACE_REFLECTANCE, TOA_REFLECTANCE) else "",
            is_bad=_is_bad_band(band),
        )

    def iter_nodata_masks(
        self, values: np.ndarray, seen_fill_values: set[float]
    ) -> Iterator[np.ndarray]:
        """Yield masks whose union is the nodata in the stored `values` (n_rows, n_columns).

        Undeclared fill values that occur are added to `seen_fill_values`.
        """
        lower, upper = self.fill_values.valid_range
        is_float = self.dtype.kind == "f"
        min_value = float(values.min()) if is_float or lower > -math.inf else 0
        max_value = float(values.max()) if is_float or upper < math.inf else 0
        if is_float:
            declared_masks = list(self._iter_float_nodata_masks(values, min_value, max_value))
        else:
            declared_masks = list(self._iter_integer_nodata_masks(values))
        yield from declared_masks
        if self.fill_values == FillValues() or lower < min_value <= max_value < upper:
            return
        candidate_mask = (values <= lower) | (values >= upper)
        for declared_mask in declared_masks:
            candidate_mask &= ~declared_mask
        candidates = values[candidate_mask]
        if len(candidates):
            fill_mask = self.fill_values.compute_mask(candidates)
            candidate_mask[candidate_mask] = fill_mask
            run_values, _ = run_length_encode(candidates[fill_mask])
            seen_fill_values.update(np.unique(run_values)[:_MAX_LOGGED_FILL_VALUES].tolist())
            yield candidate_mask

    def _iter_integer_nodata_masks(self, values: np.ndarray) -> Iterator[np.ndarray]:
        """Yield a mask of `values` (n_rows, n_columns) per nodata range that `dtype` can hold."""
        limits = np.iinfo(self.dtype)
        for lower, upper in self.nodata_ranges:
            if lower <= limits.max and upper >= limits.min:
                min_nodata = math.ceil(max(lower, limits.min))
                max_nodata = math.floor(min(upper, limits.max))
                if min_nodata == max_nodata:
                    yield values == min_nodata
                else:
                    yield (values >= min_nodata) & (values <= max_nodata)

    def _iter_float_nodata_masks(
        self, values: np.ndarray, min_value: float, max_value: float
    ) -> Iterator[np.ndarray]:
        """Yield masks of the NaN, extreme and declared nodata `values` (n_rows, n_columns).

        Ranges outside [`min_value`, `max_value`], the extremes of `values`, are skipped.
        """
        if not -_MAX_FLOAT_MAGNITUDE < min_value <= max_value < _MAX_FLOAT_MAGNITUDE:
            yield ~(abs(values) < _MAX_FLOAT_MAGNITUDE)
        for lower, upper in self.nodata_ranges:
            if lower < _MAX_FLOAT_MAGNITUDE and upper > -_MAX_FLOAT_MAGNITUDE:
                is_rounded = lower == upper and abs(lower) > _MAX_EXACT_NODATA_MAGNITUDE
                tolerance = abs(lower) * _NODATA_RELATIVE_TOLERANCE if is_rounded else 0
                min_nodata, max_nodata = np.clip(
                    [lower - tolerance, upper + tolerance],
                    -_MAX_FLOAT_MAGNITUDE,
                    _MAX_FLOAT_MAGNITUDE,
                ).astype(self.dtype)
                if not (max_nodata < min_value or min_nodata > max_value):
                    yield (values >= min_nodata) & (values <= max_nodata)


def get_stored_dtype(band: gdal.Band) -> np.dtype:
    """Return the numpy data type that corresponds to the GDAL data type of `band`."""
    return np.dtype(gdal_array.GDALTypeCodeToNumericTypeCode(band.DataType))


def _get_mask_band_number(band: gdal.Band) -> int:
    """Return the number of the band whose GDAL mask applies to `band`, or 0 if none is needed.

    A band's nodata value and an alpha band are applied separately. NODATA_VALUES, which all bands
    must match together, sets both GMF_NODATA and GMF_PER_DATASET, and needs the mask.
    """
    flags = band.GetMaskFlags()
    if flags == gdal.GMF_NODATA or flags & (gdal.GMF_ALL_VALID | gdal.GMF_ALPHA):
        return 0
    return 1 if flags & gdal.GMF_PER_DATASET else band.GetBand()


def _is_bad_band(band: gdal.Band) -> bool:
    """Return whether `band` has a 0 in the ENVI bad band list, `bbl`.

    The list is in the ENVI header. EnMAP-Box copies its entries into each band's metadata.
    """
    header_flags = re.findall(r"[\d.]+", band.GetDataset().GetMetadataItem("bbl", "ENVI") or "")
    flag = header_flags[band.GetBand() - 1] if band.GetBand() <= len(header_flags) else None
    return bool(re.fullmatch(r"0\.?0*", (flag or band.GetMetadataItem("bbl") or "").strip()))


def read_band_names(bands: Sequence[gdal.Band], file_name: str) -> list[str]:
    """Return the descriptions of `bands`, or empty names if they are "Band 1", "Band 2" and so on.

    A single band takes the stem of `file_name` if it is unnamed, or if only the stem has a band ID.
    """
    names = [band.GetDescription().strip() for band in bands]
    if all(
        re.fullmatch(f"(?i)(band|layer)[ _]?{number}", name) for number, name in enumerate(names, 1)
    ):
        names = [""] * len(names)
    is_subdataset = ":" in file_name
    stem = file_name.rpartition(":")[2] if is_subdataset else os.path.splitext(file_name)[0]
    if len(names) == 1 and (not names[0] or (parse_band_id(stem) and not parse_band_id(names[0]))):
        return [stem]
    return names


def is_alpha_band(band: gdal.Band, first_band: gdal.Band) -> bool:
    """Return whether `band` is tagged as alpha, and at least half its non-zero pixels are opaque.

    GDAL tags the fourth band of any 8-bit GeoTIFF as alpha, even if it is near infrared. A collar
    is no evidence, so only pixels at which `first_band` varies are counted, and strips are read in
    random order until there are enough of them.
    """
    if band.GetColorInterpretation() != gdal.GCI_AlphaBand:
        return False
    strip_height = min(band.GetBlockSize()[1], _MAX_ALPHA_STRIP_HEIGHT)
    strip_tops = np.random.RandomState(0).permutation(np.arange(0, band.YSize, strip_height))
    n_pixels = n_opaque_pixels = 0
    for n_strips, top in enumerate(strip_tops.tolist(), 1):
        strip = 0, top, band.XSize, min(strip_height, band.YSize - top)
        image_values = require_not_none(first_band.ReadAsArray(*strip))
        alpha_values = require_not_none(band.ReadAsArray(*strip))[:, 1:]
        varying_mask = image_values[:, 1:] != image_values[:, :-1]
        alpha_sample = alpha_values[varying_mask & (alpha_values > 0)]
        n_pixels += len(alpha_sample)
        n_opaque_pixels += int(np.isin(alpha_sample, _OPAQUE_ALPHA_VALUES).sum())
        band.GetDataset().FlushCache()
        if n_strips >= _MIN_ALPHA_SAMPLE_STRIPS and n_pixels >= _MIN_ALPHA_SAMPLE_PIXELS:
            break
    return 2 * n_opaque_pixels >= n_pixels
