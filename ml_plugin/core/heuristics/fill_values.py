"""Detection of undeclared fill values, which programs write where they have no data.

A sentinel such as -9999 is fill at any pixel, if it is far outside the band's data range. Black
and white can also be data, so they are fill only in a nodata collar, which is recognised from
profiles across its boundary.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BLACK_VALUE = 0
WHITE_VALUES = (2**8 - 1, 2**16 - 1)
# Further values that programs write in the collar of a class map.
CLASS_MAP_FILL_VALUES = (-1, -99, 99, -128, 127, -999, 999, 9999)
LOSSY_COMPRESSION_TOLERANCE = 12  # the error that JPEG compression adds to a collar's value

# Sentinels of any data type that can represent them.
_SENTINELS = (-9999, -32767, -32768, -99999, -999999, 2**16 - 1, -(2**31), 2**31 - 1, 2**32 - 1)
_FLOAT_SENTINEL = -999
_INT16_SENTINEL = 2**15 - 1
_MIN_SENTINEL_RATIO = 2  # of a sentinel to the most extreme data value of the same sign
_MIN_FILL_MAGNITUDE = 1e9  # a float is fill if its magnitude reaches this value,
_MIN_FILL_MAGNITUDE_RATIO = 1e5  # and also this multiple of the largest magnitude of the data
_MAX_DISTINCT_EXTREME_VALUES = 4  # if more reach `_MIN_FILL_MAGNITUDE`, they are data

# A boundary profile has this many pixels in the collar, followed by this many in the data.
_EXTERIOR_LENGTH = 4
_INTERIOR_LENGTH = 8
_PROFILE_LENGTH = _EXTERIOR_LENGTH + _INTERIOR_LENGTH
_MIN_PROFILES = 4
_MAX_INTERIOR_FILL_FRACTION = 0.1  # of the interior pixels that equal the fill value
_MIN_EDGE_CONTRAST_RATIO = 0.6  # of the contrast with the fill at the edge to that further inside
_MIN_NATURAL_EDGE_RATIO = 2.5  # of another band's step at the boundary to its step in the interior


class FillValues(NamedTuple):
    """The stored values that are fill at any pixel of one band."""

    sentinel_values: tuple[float, ...] = ()
    magnitude_threshold: float = math.inf  # floats of at least this magnitude are also fill

    @classmethod
    def from_sample(cls, sample: np.ndarray) -> FillValues:
        """Return the fill values of a band from its `sample` (n_pixels,), which can lack fill."""
        is_float = sample.dtype.kind == "f"
        limits = np.finfo(sample.dtype) if is_float else np.iinfo(sample.dtype)
        candidates = list(_SENTINELS)
        if is_float:
            candidates.append(_FLOAT_SENTINEL)
        elif sample.dtype == np.int16:
            candidates.append(_INT16_SENTINEL)
        candidates = [
            value for value in candidates if float(limits.min) <= value <= float(limits.max)
        ]
        data = sample[~np.isin(sample, np.array(candidates).astype(sample.dtype))].astype(float)
        extreme_mask = abs(data) >= _MIN_FILL_MAGNITUDE
        if len(np.unique(data[extreme_mask])) <= _MAX_DISTINCT_EXTREME_VALUES:
            data = data[~extreme_mask]
        minimum, maximum = data.min(initial=0), data.max(initial=0)
        sentinel_values = tuple(
            value
            for value in candidates
            if not _MIN_SENTINEL_RATIO * minimum <= value <= _MIN_SENTINEL_RATIO * maximum
        )
        if not is_float:
            return cls(sentinel_values)
        threshold = max(_MIN_FILL_MAGNITUDE, _MIN_FILL_MAGNITUDE_RATIO * max(-minimum, maximum))
        return cls(sentinel_values, float(threshold))

    @property
    def valid_range(self) -> tuple[float, float]:
        """The open interval around zero that contains no fill value."""
        threshold = self.magnitude_threshold
        lower = max((value for value in self.sentinel_values if value < 0), default=-threshold)
        upper = min((value for value in self.sentinel_values if value > 0), default=threshold)
        return max(lower, -threshold), min(upper, threshold)

    def compute_mask(self, values: np.ndarray) -> np.ndarray:
        """Return a mask, of the same shape as `values`, that is True at fill values."""
        sentinel_mask = np.isin(values, np.array(self.sentinel_values).astype(values.dtype))
        if values.dtype.kind != "f":
            return sentinel_mask
        return sentinel_mask | (abs(values) >= self.magnitude_threshold)


def detect_fill_values(band_samples: Sequence[np.ndarray]) -> list[FillValues]:
    """Return the fill values of each band, from `band_samples`: one (n_pixels,) array per band.

    A sentinel that is near the data range of most bands of a data type is data in all of them.
    """
    dtypes = [sample.dtype for sample in band_samples]
    band_fills = [FillValues.from_sample(sample) for sample in band_samples]
    band_counts = Counter(dtypes)
    sentinel_counts = Counter(
        (dtype, value) for dtype, fill in zip(dtypes, band_fills) for value in fill.sentinel_values
    )
    confirmed_fills = []
    for dtype, fill in zip(dtypes, band_fills):
        confirmed_values = tuple(
            value
            for value in fill.sentinel_values
            if 2 * sentinel_counts[dtype, value] >= band_counts[dtype]
        )
        confirmed_fills.append(fill._replace(sentinel_values=confirmed_values))
    return confirmed_fills


class BoundaryProfiles(NamedTuple):
    """Profiles across the boundary of a region that has `fill_value` in band `band_index`."""

    profiles: np.ndarray  # (n_bands, n_profiles, _PROFILE_LENGTH), with NaN for nodata
    band_index: int
    fill_value: float

    @property
    def interior_values(self) -> np.ndarray:
        """The band's values (n_profiles, _INTERIOR_LENGTH) on the data side of the boundary."""
        return self.profiles[self.band_index, :, _EXTERIOR_LENGTH:]

    @property
    def has_enough_profiles(self) -> bool:
        return len(self.interior_values) >= _MIN_PROFILES

    def has_constant_interior(self) -> bool:
        """Return whether most profiles are constant on the data side of the boundary."""
        return bool(np.median(np.ptp(self.interior_values, axis=1)) == 0)

    def has_abrupt_edge(self) -> bool:
        """Return whether the data end in a step, as they do at a collar.

        Towards dark water or saturation they change gradually, and `fill_value` recurs in them.
        """
        contrasts = abs(self.interior_values - self.fill_value)
        if (contrasts == 0).mean() > _MAX_INTERIOR_FILL_FRACTION:
            return False
        edge_contrast = np.median(contrasts[:, 1])  # the pixel at index 0 is blurred
        inner_contrast = np.median(contrasts[:, _INTERIOR_LENGTH // 2 + 1 :])
        return bool(edge_contrast >= _MIN_EDGE_CONTRAST_RATIO * inner_contrast)

    def has_edge_in_other_band(self) -> bool:
        """Return whether a band with data on both sides also has an edge here, as at a coast."""
        for band_profiles in self.profiles:
            data_mask = (band_profiles != self.fill_value) & ~np.isnan(band_profiles)
            data_profiles = band_profiles[data_mask.all(axis=1)]
            if len(data_profiles) >= max(_MIN_PROFILES, len(band_profiles) / 2):
                segments = data_profiles.reshape(len(data_profiles), -1, _EXTERIOR_LENGTH)
                exterior_means, edge_means, inner_means = segments.mean(axis=2).T
                boundary_step = abs(exterior_means - edge_means).mean()
                if boundary_step > _MIN_NATURAL_EDGE_RATIO * abs(edge_means - inner_means).mean():
                    return True
        return False


def extract_boundary_profiles(values: np.ndarray, collar_mask: np.ndarray) -> np.ndarray:
    """Return profiles (n_bands, n_profiles, length) of `values` (n_bands, n_rows, n_columns).

    Each runs along a row or a column, from inside `collar_mask` (n_rows, n_columns) into the data.
    """
    profiles_by_direction = []
    for n_rotations in range(4):
        rotated_values = np.rot90(values, n_rotations, (1, 2))
        rotated_mask = np.rot90(collar_mask, n_rotations)
        rows, last_collar_columns = np.nonzero(rotated_mask[:, :-1] & ~rotated_mask[:, 1:])
        start_columns = last_collar_columns + 1 - _EXTERIOR_LENGTH
        in_bounds_mask = start_columns + _PROFILE_LENGTH <= rotated_mask.shape[1]
        rows = rows[in_bounds_mask, None]
        columns = (start_columns[in_bounds_mask, None] + np.arange(_PROFILE_LENGTH)).clip(0)
        full_exterior_mask = rotated_mask[rows, columns][:, :_EXTERIOR_LENGTH].all(axis=1)
        profiles_by_direction.append(
            rotated_values[:, rows[full_exterior_mask], columns[full_exterior_mask]]
        )
    return np.concatenate(profiles_by_direction, axis=1)
