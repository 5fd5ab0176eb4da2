"""Conversion of SAR intensity, amplitude or decibels to the log intensity that the models use."""

from __future__ import annotations

import numpy as np

from ...common.errors import RadiometryError
from ...common.options import SarScale

LOG_PER_DECIBEL = np.log(10) / 10
# Thermal noise removal makes a few intensities negative, but never this fraction of them.
_MAX_NEGATIVE_FRACTION = 0.25


def resolve_sar_scale(values: np.ndarray, requested_scale: SarScale) -> SarScale:
    """Return `requested_scale`, or if it is automatic the scale inferred from `values` (any shape).

    Raise `RadiometryError` if too many values are negative for the requested scale.
    """
    is_probably_decibels = (values < 0).mean() > _MAX_NEGATIVE_FRACTION
    if requested_scale == SarScale.AUTOMATIC:
        return SarScale.DECIBELS if is_probably_decibels else SarScale.INTENSITY
    if is_probably_decibels and requested_scale != SarScale.DECIBELS:
        raise RadiometryError(
            f"More than {_MAX_NEGATIVE_FRACTION:.0%} of the values are negative, which SAR "
            f"{requested_scale.display_name} cannot be. They are probably in decibels: set "
            "SAR_SCALE to decibels."
        )
    return requested_scale


def compute_zero_floor(pixels: np.ndarray) -> np.ndarray:
    """Return the value (n_bands,) that replaces zero in `pixels` (n_bands, n_pixels) in logarithms.

    It is half of each band's smallest positive value, or 1 if the band has none.
    """
    min_positive_values = np.where(pixels > 0, pixels, np.inf).min(axis=1)
    return np.where(np.isfinite(min_positive_values), min_positive_values / 2, 1.0)


def compute_log_intensity(pixels: np.ndarray, scale: SarScale, floor: np.ndarray) -> np.ndarray:
    """Return the natural logarithm of the intensity of `pixels` (n_bands, n_pixels) on `scale`.

    Intensities and amplitudes below `floor` (n_bands, 1), such as zeros, are raised to `floor`.
    """
    if scale == SarScale.DECIBELS:
        return np.multiply(pixels, LOG_PER_DECIBEL, dtype=float)
    log_values = np.log(np.maximum(pixels, floor, dtype=float))
    return 2 * log_values if scale == SarScale.AMPLITUDE else log_values
