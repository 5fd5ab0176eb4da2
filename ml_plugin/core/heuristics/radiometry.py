"""Checks that an image is radiometrically consistent with the training image of its signatures.

The functions take a sample of the image as `pixels` (n_bands, n_pixels). In the public ones, NaN
marks a band that a pixel lacks.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...common.errors import RadiometryError
from ...common.feedback import Feedback
from ...common.options import SarScale
from ..arrays.operations import get_diagonals, subsample_evenly
from ..models.density import DensityModel
from ..models.sar_scale import resolve_sar_scale
from ..scoring.scorer import ArgminClassifier
from .gain_offset import GainOffset, compute_inlier_fraction, detect_gain_offset

IGNORE_SCALE_HINT = "To skip this check, enable IGNORE_SCALE."
_POOR_FIT_HINT = (
    "Train on this image, or use Detect change with joint classification, which adapts the "
    "signatures to a second date."
)

_MAX_CHECK_PIXELS = 4000
_MAX_CHECK_VALUES = 100_000  # n_bands × n_pixels
# Bands are dropped until either this count or this fraction of the pixels has no missing band.
_MIN_COMPLETE_PIXELS = 100
_MIN_COMPLETE_FRACTION = 0.1
_OUTLIER_P_VALUE = 1e-3
_MAJORITY_FRACTION = 0.5
_NEARLY_ALL_FRACTION = 0.9
_MAX_MAGNITUDE_RATIO = 8  # about one order of magnitude, in either direction
_HIGH_MAGNITUDE_QUANTILE = 0.9
_MIN_DRIFT_RATIO = 2  # of median squared Mahalanobis distances
_N_DRIFT_ITERATIONS = 8
_SENTINEL2_OFFSETS = (1000, 0.1)  # in digital numbers, and in reflectance
_SENTINEL2_OFFSET_TOLERANCE = 0.15  # relative


class _MagnitudeMismatch(NamedTuple):
    """The typical absolute values of an image and of its training pixels, which are too unlike."""

    image_magnitude: float
    training_magnitude: float


def check_radiometric_consistency(
    model: DensityModel, pixels: np.ndarray, ignore_scale: bool, feedback: Feedback
) -> None:
    """Warn `feedback` if `pixels` (n_bands, n_pixels) are outliers of `model`, or have drifted.

    Unless `ignore_scale`, first raise `RadiometryError` if they are on another radiometric scale.
    """
    if not pixels.size:
        return
    model, pixels = _drop_missing_values(model, pixels)
    if not ignore_scale:
        check_radiometric_scale(model, pixels)
    pixels = _subsample_pixels(pixels)
    classifier = model.build_argmin_classifier(model.uniform_log_priors)
    labels = classifier(pixels)
    median_distance = float(np.median(model.compute_squared_mahalanobis(pixels, labels)))
    # The squared distances of true class members are chi-square, with a mean of n_bands.
    if median_distance <= model.n_bands + math.sqrt(model.n_bands):
        return
    outlier_fraction = _compute_outlier_fraction(model, pixels, labels)
    if outlier_fraction >= _NEARLY_ALL_FRACTION:
        feedback.warn(
            f"{outlier_fraction:.0%} of the image's pixels are outliers, far from every class, so "
            "the signatures fit poorly and the map may be wrong. If they were trained on this "
            "image, add ROIs. Otherwise check its date, sensor and band order. "
            f"{_POOR_FIT_HINT}"
        )
    elif median_distance > _MIN_DRIFT_RATIO * model.n_bands and _has_spectral_drift(
        model, classifier, pixels, labels, median_distance
    ):
        feedback.warn(
            "The class spectra of this image have drifted from those of the training image, as "
            f"with another season or haze, so the map may be wrong. {_POOR_FIT_HINT}"
        )


def is_scale_mismatch_suspected(model: DensityModel, pixels: np.ndarray) -> bool:
    """Return whether `pixels` (n_bands, n_pixels) fit `model` poorly enough to need a full check.

    This is a fast screening test before `check_radiometric_scale` on a larger sample.
    """
    if not pixels.size:
        return False
    model, pixels = _drop_missing_values(model, pixels)
    subsample = _subsample_pixels(pixels)
    return (
        _has_decibel_mismatch(model, subsample)
        or _detect_magnitude_mismatch(model, subsample) is not None
        or compute_inlier_fraction(model, pixels) < _MAJORITY_FRACTION
    )


def check_radiometric_scale(model: DensityModel, pixels: np.ndarray) -> None:
    """Raise `RadiometryError` if `pixels` (n_bands, n_pixels) are on another scale than `model`.

    That is a common gain or offset, other SAR units, or another order of magnitude.
    """
    if not pixels.size:
        return
    model, pixels = _drop_missing_values(model, pixels)
    pixels = _subsample_pixels(pixels)
    if gain_offset := detect_gain_offset(model, pixels):
        raise _build_gain_offset_error("The image", gain_offset)
    model.check_units(pixels)
    if mismatch := _detect_magnitude_mismatch(model, pixels):
        raise RadiometryError(
            "The image is on another scale than the signatures: its values are around "
            f"{mismatch.image_magnitude:.4g}, and those of the training pixels were around "
            f"{mismatch.training_magnitude:.4g}. One may be reflectance and the other digital "
            f"numbers. Train on this image, or rescale it. {IGNORE_SCALE_HINT}"
        )


def check_mosaic_scene_scale(model: DensityModel, pixels: np.ndarray, scene_name: str) -> None:
    """Raise `RadiometryError` if one scene of a mosaic has a gain or offset relative to `model`.

    `pixels` (n_bands, n_pixels) sample that scene, and the error names it as `scene_name`.
    """
    if not pixels.size:
        return
    model, pixels = _drop_missing_values(model, pixels)
    if gain_offset := detect_gain_offset(model, pixels, is_mosaic_scene=True):
        raise _build_gain_offset_error(f'The mosaic tile "{scene_name}"', gain_offset)


def _has_decibel_mismatch(model: DensityModel, pixels: np.ndarray) -> bool:
    """Return whether `pixels` (n_bands, n_pixels) are in decibels, but `model` is of linear SAR."""
    return (
        model.sar_scale in (SarScale.INTENSITY, SarScale.AMPLITUDE)
        and resolve_sar_scale(pixels, SarScale.AUTOMATIC) == SarScale.DECIBELS
    )


def _detect_magnitude_mismatch(
    model: DensityModel, pixels: np.ndarray
) -> _MagnitudeMismatch | None:
    """Return the mismatch if `pixels` (n_bands, n_pixels) differ from `model` about tenfold.

    An image of only dark water has small values relative to a bright class, but not to the water
    class, and a poor fit alone is no evidence. So, unless every band is outside the range of all
    classes, the magnitude must differ and the pixels must also be outliers.
    """
    # The root mean square values: (n_classes, n_bands).
    class_magnitudes = np.hypot(model.means, np.sqrt(get_diagonals(model.covariances)))
    median_magnitudes, high_magnitudes = np.quantile(
        abs(pixels), [0.5, _HIGH_MAGNITUDE_QUANTILE], axis=1
    )
    too_large_mask = median_magnitudes > _MAX_MAGNITUDE_RATIO * class_magnitudes.max(axis=0)
    too_small_mask = high_magnitudes * _MAX_MAGNITUDE_RATIO < class_magnitudes.min(axis=0)
    out_of_range_mask = too_large_mask | too_small_mask
    are_most_bands_out_of_range = out_of_range_mask.mean() >= _MAJORITY_FRACTION
    median_ratio = float(np.median(median_magnitudes / np.median(class_magnitudes, axis=0)))
    is_ratio_in_range = 1 / _MAX_MAGNITUDE_RATIO < median_ratio < _MAX_MAGNITUDE_RATIO
    if is_ratio_in_range and not are_most_bands_out_of_range:
        return None
    labels = model.build_argmin_classifier(model.uniform_log_priors)(pixels)
    outlier_fraction = _compute_outlier_fraction(model, pixels, labels)
    if (
        out_of_range_mask.all()
        or (are_most_bands_out_of_range and outlier_fraction >= _MAJORITY_FRACTION)
        or (not is_ratio_in_range and outlier_fraction >= _NEARLY_ALL_FRACTION)
    ):
        return _MagnitudeMismatch(
            float(np.median(median_magnitudes)), float(np.median(class_magnitudes))
        )
    return None


def _has_spectral_drift(
    model: DensityModel,
    classifier: ArgminClassifier,
    pixels: np.ndarray,
    labels: np.ndarray,
    median_distance: float,
) -> bool:
    """Return whether one offset per band brings `pixels` (n_bands, n_pixels) much nearer `model`.

    `labels` (n_pixels,) and `median_distance`, a squared Mahalanobis distance, describe the pixels
    without offsets. Each iteration subtracts the median residual, and relabels with `classifier`.
    Pixels of a single land cover are no evidence of drift.
    """
    initial_majority_count = np.bincount(labels).max()
    for _ in range(_N_DRIFT_ITERATIONS):
        pixels = pixels - np.median(pixels - model.means[labels].T, axis=1, keepdims=True)
        labels = classifier(pixels)
    majority_count = min(initial_majority_count, np.bincount(labels).max())
    if majority_count > _NEARLY_ALL_FRACTION * len(labels):
        return False
    corrected_distance = np.median(model.compute_squared_mahalanobis(pixels, labels))
    return bool(median_distance > _MIN_DRIFT_RATIO * corrected_distance)


def _compute_outlier_fraction(model: DensityModel, pixels: np.ndarray, labels: np.ndarray) -> float:
    """Return the fraction of `pixels` (n_bands, n_pixels) that are outliers of their class.

    `labels` (n_pixels,) index the classes of `model`. A p-value of NaN counts as an outlier.
    """
    inlier_mask = model.compute_p_values(pixels, labels) >= _OUTLIER_P_VALUE
    return float((~inlier_mask).mean())


def _subsample_pixels(pixels: np.ndarray) -> np.ndarray:
    """Return a bounded number of evenly spaced `pixels` (n_bands, n_pixels), as float64."""
    n_pixels = min(_MAX_CHECK_PIXELS, _MAX_CHECK_VALUES // len(pixels))
    return subsample_evenly(pixels, n_pixels).astype(float)


def _drop_missing_values(
    model: DensityModel, pixels: np.ndarray
) -> tuple[DensityModel, np.ndarray]:
    """Return the marginal of `model`, and the complete cases of `pixels` (n_bands, n_pixels).

    The bands that are most often NaN are dropped, until enough pixels have all remaining bands.
    """
    missing_mask = np.isnan(pixels)
    if not missing_mask.any():
        return model, pixels
    band_order = np.argsort(missing_mask.sum(axis=1), kind="stable")
    # Row i is True for the pixels that have the first i + 1 bands of `band_order`.
    complete_mask = ~np.logical_or.accumulate(missing_mask[band_order])
    min_pixel_count = min(_MIN_COMPLETE_PIXELS, _MIN_COMPLETE_FRACTION * pixels.shape[1])
    n_bands = max(1, int((complete_mask.sum(axis=1) >= min_pixel_count).sum()))
    band_indices = np.sort(band_order[:n_bands])
    complete_pixels = pixels[band_indices][:, complete_mask[n_bands - 1]]
    return model.marginalize_to_bands(band_indices), complete_pixels


def _build_gain_offset_error(subject: str, gain_offset: GainOffset) -> RadiometryError:
    """Return the error that reports `gain_offset`, to two significant digits, for `subject`."""
    rounded_gain, rounded_offset = (float(f"{value:.2g}") for value in gain_offset)
    terms = []
    if gain_offset.gain != 1:
        terms.append(f"a gain of about {rounded_gain:,g}")
    if gain_offset.offset:
        terms.append(f"an offset of about {rounded_offset:+,g}")
    cause = f"it fits them only after correcting {' and '.join(terms)} in all its bands."
    sentinel2_mask = np.isclose(
        abs(rounded_offset), _SENTINEL2_OFFSETS, rtol=_SENTINEL2_OFFSET_TOLERANCE
    )
    if gain_offset.gain == 1 and sentinel2_mask.any():
        cause += " Sentinel-2 has such an offset since processing baseline 04.00 (January 2022)."
    return RadiometryError(
        f"{subject} is on another scale than the signatures: {cause} Convert both images to "
        f"reflectance with Prepare an image, or train on this image. {IGNORE_SCALE_HINT}"
    )
