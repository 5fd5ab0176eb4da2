"""Radiometric calibration: the scale and offset that convert digital numbers to reflectance."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from ...common.errors import ProductError

NUMBER_PATTERN = r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?"


class ScaleOffset(NamedTuple):
    """The coefficients of `reflectance = digital_number * scale + offset`."""

    scale: float
    offset: float = 0


# Maps an asset name, such as "B4", and a 1-based band number in that asset to its coefficients.
Calibration = Callable[[str, int], ScaleOffset]


class UnknownScaleError(ProductError):
    """The digital numbers of a satellite product cannot be converted to reflectance."""


def build_constant_calibration(scale_offset: ScaleOffset) -> Calibration:
    """Return a calibration that gives `scale_offset` for every asset and band."""
    return lambda asset_name, band_number: scale_offset


def find_metadata_number(metadata_text: str, key_pattern: str) -> float | None:
    """Return the first number that follows `key_pattern` in `metadata_text`, or None.

    The text may be ODL (`KEY = 1`), XML (`<KEY>1`) or JSON (`"KEY": "1"`).
    """
    match = re.search(rf'{key_pattern}"?\s*[=:>]\s*"?({NUMBER_PATTERN})', metadata_text)
    return float(match[1]) if match else None
