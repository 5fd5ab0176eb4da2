"""Parsing of band selections, and matching of the bands of two images by name.

A band *number* counts from 1, as users do. A band *index* counts from 0.
"""

from __future__ import annotations

import re
import reprlib
from collections.abc import Sequence
from typing import Union

import numpy as np

from ..common.errors import BandError, ParameterError
from ..common.formatting import format_truncated_list
from ..common.options import SPECTRAL_INDEX_BANDS

# The `bands` parameter: text such as "1-5,7", band numbers, or None for the default bands.
BandSelection = Union[str, Sequence[int], np.ndarray, None]

SURFACE_REFLECTANCE = "surface reflectance"
TOA_REFLECTANCE = "top-of-atmosphere reflectance"
# Sensor-independent names of spectral regions, in order of wavelength.
COMMON_BAND_NAMES = (
    *("coastal", "blue", "green1", "green", "yellow", "red"),
    *("rededge1", "rededge2", "rededge3", "nir", "nir2", "swir1", "swir2"),
)
_SENSOR_INDEPENDENT_NAMES = {
    name.casefold() for name in (*COMMON_BAND_NAMES, *SPECTRAL_INDEX_BANDS)
}
_MIN_SHARED_BANDS = 2  # for a match across sensors
_MAX_LISTED_BANDS = 6  # in a message

_BAND_ID_PATTERN = re.compile(r"(?<![a-z0-9])b(?:and)?[ _]?0*(\d+a?)(?![a-z0-9])")
_RANGE_PATTERN = re.compile(r"(?P<start>\d{1,10})(?:-(?P<end>\d{1,10}))?")


def parse_ranges(text: str, parameter_name: str) -> list[tuple[int, int]]:
    """Return the inclusive (start, end) ranges in `text`, such as "1-5, 7".

    Raise `ParameterError`, naming `parameter_name`, for a malformed or descending range.
    """
    ranges = []
    hyphenated_text = re.sub(r"\s*[-–:]\s*", "-", text)
    for token in re.findall(r"[^,;\s，、]+", hyphenated_text):
        match = _RANGE_PATTERN.fullmatch(token)
        if match:
            start = int(match["start"])
            end = int(match["end"] or start)
        if not match or end < start:
            raise ParameterError(
                f'{parameter_name}: "{token}" is not a non-negative integer or an ascending '
                "range. Use the format 1-5,7."
            )
        ranges.append((start, end))
    return ranges


def format_band_selection(selection: BandSelection) -> str:
    """Return `selection` as text, such as "1,2,7". Unlike an array, text has a truth value.

    `selection` is text, or a list, tuple, range or non-empty 1-D array of integers. None and an
    empty list, tuple or range give "". Raise `ParameterError` for any other value.
    """
    if selection is None:
        return ""
    if isinstance(selection, str):
        return selection
    if isinstance(selection, np.ndarray):
        is_sequence = selection.ndim == 1 and selection.size > 0
        description = f"an array of shape {selection.shape} and type {selection.dtype}"
    else:
        is_sequence = isinstance(selection, (list, tuple, range))
        description = reprlib.repr(selection)
    if not is_sequence or not all(_is_integer(number) for number in selection):
        raise ParameterError(
            f'BANDS cannot be {description}. Set it to text such as "1-5,7", or to a list, tuple, '
            "range or non-empty 1-D array of integer band numbers."
        )
    return ",".join(str(int(number)) for number in selection)


def _is_integer(value: object) -> bool:
    """Return whether `value` is a Python or numpy number with an integer value, and not a bool."""
    if isinstance(value, (float, np.floating)):
        return float(value).is_integer()
    return isinstance(value, (int, np.integer)) and not isinstance(value, bool)


def parse_bands(selection: BandSelection, n_bands: int) -> list[int]:
    """Return the sorted, distinct band indices of the band numbers in `selection`.

    An unset `selection` selects all `n_bands` bands. Raise `ParameterError` for an invalid type or
    syntax (see `format_band_selection`), and `BandError` for a number that is out of range.
    """
    ranges = parse_ranges(format_band_selection(selection), "BANDS") or [(1, n_bands)]
    for endpoints in ranges:
        for number in endpoints:
            if not 1 <= number <= n_bands:
                raise BandError(
                    f"There is no band {number}: the image has bands 1 to {n_bands}. Set BANDS to "
                    "numbers in that range."
                )
    return sorted({index for start, end in ranges for index in range(start - 1, end)})


def format_band_name(names: Sequence[str], band_index: int) -> str:
    """Return "band 4 (red)" for `band_index` 3, or "band 4" if its entry in `names` is empty."""
    text = f"band {band_index + 1}"
    return f"{text} ({names[band_index]})" if names[band_index] else text


def format_band_list(names: Sequence[str], band_indices: Sequence[int]) -> str:
    """Return `band_indices` with their `names`, such as "band 4 (red), band 6 and 2 more"."""
    band_texts = [format_band_name(names, index) for index in band_indices]
    return format_truncated_list(band_texts, _MAX_LISTED_BANDS)


def parse_band_id(name: str) -> str:
    """Return the last band ID in `name`, such as "B4" for "LC08_SR_B04" or "band 4", or ""."""
    matches = _BAND_ID_PATTERN.findall(name.casefold())
    return "B" + matches[-1].upper() if matches else ""


def extract_band_tokens(names: Sequence[str]) -> list[str] | None:
    """Return a unique token for each of the band `names`, or None if there is no such set.

    The tokens are the band IDs, such as "B4", or else the words that are not common to all names,
    such as "red" for "scene_2020_Red".
    """
    band_ids = [parse_band_id(name) for name in names]
    word_lists = [re.findall(r"[^\W_]+", name.casefold()) for name in names]
    shared_words = set.intersection(*map(set, word_lists)) if len(names) > 1 else set()
    distinctive_words = [
        " ".join(word for word in words if word not in shared_words) for words in word_lists
    ]
    for tokens in (band_ids, distinctive_words):
        if all(tokens) and not _has_duplicates(tokens):
            return tokens
    return None


def match_bands_by_name(
    expected_names: Sequence[str], available_names: Sequence[str]
) -> list[int] | None:
    """Return the index in `available_names` of each of `expected_names`.

    Return None unless both have the same set of tokens (see `extract_band_tokens`).
    """
    expected_tokens = extract_band_tokens(expected_names)
    available_tokens = extract_band_tokens(available_names)
    if expected_tokens and available_tokens and set(expected_tokens) == set(available_tokens):
        return [available_tokens.index(token) for token in expected_tokens]
    return None


def match_bands_across_sensors(
    expected_names: Sequence[str], available_names: Sequence[str]
) -> dict[int, int] | None:
    """Return a sorted mapping of indices in `expected_names` to indices in `available_names`.

    Bands with a sensor-independent name (a common band name or a spectral index) are matched by
    name, and may be missing from either list. Ancillary bands, such as elevation, must all match:
    by name, or else by order if both lists have equally many. Return None if there is no match.
    """
    expected = [name.casefold() for name in expected_names]
    available = [name.casefold() for name in available_names]
    expected_common = [name for name in expected if name in _SENSOR_INDEPENDENT_NAMES]
    available_common = [name for name in available if name in _SENSOR_INDEPENDENT_NAMES]
    if _has_duplicates(expected_common) or _has_duplicates(available_common):
        return None
    shared_names = set(expected_common) & set(available_common)
    if not shared_names or len(shared_names) < min(_MIN_SHARED_BANDS, len(expected_common)):
        return None
    mapping = {
        index: available.index(name) for index, name in enumerate(expected) if name in shared_names
    }

    source_indices = _find_ancillary_bands(expected)
    ancillary_names = [expected[index] for index in source_indices]
    if all(name and expected.count(name) == available.count(name) == 1 for name in ancillary_names):
        target_indices = [available.index(name) for name in ancillary_names]
    else:
        target_indices = _find_ancillary_bands(available)
    if len(source_indices) != len(target_indices):
        return None
    mapping.update(zip(source_indices, target_indices))
    return dict(sorted(mapping.items()))


def _find_ancillary_bands(names: Sequence[str]) -> list[int]:
    """Return the indices of the case-folded `names` that are not sensor-independent."""
    return [index for index, name in enumerate(names) if name not in _SENSOR_INDEPENDENT_NAMES]


def _has_duplicates(names: Sequence[str]) -> bool:
    """Return whether any of `names` occurs more than once."""
    return len(set(names)) < len(names)
