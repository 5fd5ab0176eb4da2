"""Diagnostic messages about training data, for the log, the training report and the panel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import compress

import numpy as np

from ..common.formatting import format_name_list
from ..core.classification.signatures import Signatures
from ..core.legend.legend import MapClass
from ..core.training.diagnostics import MislabelledRoi, RoiDiagnostics
from .html import Diagnostic

# Thresholds on the Jeffries–Matusita (JM) distance, which is from 0 to 2.
MIN_SEPARABLE_JM_DISTANCE = 1.9
MAX_OVERLAP_JM_DISTANCE = 1.7
# Thresholds on the fraction of two classes' pixels that cross-validation confuses.
_MAX_ACCEPTABLE_CONFUSION_RATE = 0.1
_MAX_NEGLIGIBLE_CONFUSION_RATE = 0.05
_MAX_PRIOR_RATIO = 5  # of two overlapping classes; above it, the lower prior is reported
_MIN_ROIS_PER_CLASS = 3
_MIN_PIXELS_PER_BAND = 10  # in each class
_MAX_LISTED_ROIS = 3
_MAX_LISTED_CLASS_PAIRS = 3


def build_training_diagnostics(
    signatures: Signatures,
    roi_diagnostics: RoiDiagnostics,
    format_roi_name: Callable[[int], str],
    get_feature_ids: Callable[[Iterable[int]], tuple[int, ...]],
    max_listed_rois: int = _MAX_LISTED_ROIS,
) -> list[Diagnostic]:
    """Return messages on the problems that `roi_diagnostics` shows in the classes of `signatures`.

    They cover mislabelled ROIs, class overlap, low priors and small samples, in that order. The
    first `max_listed_rois` mislabelled ROIs get one message each. `format_roi_name` and
    `get_feature_ids` convert ROI indices to a display name and to feature IDs.
    """
    classes, mislabelled_rois = signatures.classes, roi_diagnostics.mislabelled_rois
    diagnostics = [
        Diagnostic(
            f'{format_roi_name(roi.roi_index)} is labelled "{classes[roi.assigned_label].name}" '
            f'but looks like "{classes[roi.predicted_label].name}".',
            f"{format_mislabelling_reason(roi, classes)} Check its label. If the label is correct, "
            "draw more ROIs of similar land cover.",
            feature_ids=get_feature_ids([roi.roi_index]),
        )
        for roi in mislabelled_rois[:max_listed_rois]
    ]
    n_unlisted_rois = len(mislabelled_rois) - max_listed_rois
    if n_unlisted_rois > 0:
        noun = "ROIs" if n_unlisted_rois > 1 else "ROI"
        message = f"{n_unlisted_rois:,} more {noun} may be mislabelled."
        diagnostics.append(Diagnostic(message, "The SUSPECTS output of training lists them all."))
    return [
        *diagnostics,
        *_diagnose_class_overlap(classes, roi_diagnostics),
        *_diagnose_low_priors(signatures, roi_diagnostics),
        *_diagnose_sample_sizes(signatures, roi_diagnostics),
    ]


def format_mislabelling_reason(roi: MislabelledRoi, classes: Sequence[MapClass]) -> str:
    """Return the evidence that `roi` is mislabelled, as a sentence. Its labels index `classes`."""
    return (
        f"In cross-validation, {roi.predicted_fraction:.0%} of its pixels are classified as "
        f'"{classes[roi.predicted_label].name}".'
    )


def _compute_overlap_mask(roi_diagnostics: RoiDiagnostics) -> np.ndarray:
    """Return a mask (n_classes, n_classes) of the class pairs that overlap in `roi_diagnostics`.

    A pair overlaps if its confusion rate is high, or if its JM distance is low and its confusion
    rate is not negligible. An untested pair has a rate of NaN, so its JM distance alone decides.
    """
    confusion_rates = roi_diagnostics.pairwise_confusion_rate
    low_distance_mask = roi_diagnostics.jeffries_matusita < MAX_OVERLAP_JM_DISTANCE
    negligible_confusion_mask = confusion_rates < _MAX_NEGLIGIBLE_CONFUSION_RATE
    high_confusion_mask = confusion_rates > _MAX_ACCEPTABLE_CONFUSION_RATE
    return (low_distance_mask & ~negligible_confusion_mask) | high_confusion_mask


def _diagnose_class_overlap(
    classes: Sequence[MapClass], roi_diagnostics: RoiDiagnostics
) -> list[Diagnostic]:
    """Return a message for each of the most confused pairs of overlapping `classes`."""
    confusion_rates = roi_diagnostics.pairwise_confusion_rate
    jm_distances = roi_diagnostics.jeffries_matusita
    label_pairs = sorted(
        map(tuple, np.argwhere(np.triu(_compute_overlap_mask(roi_diagnostics), 1))),
        key=lambda pair: (-np.nan_to_num(confusion_rates[pair]), jm_distances[pair]),
    )
    diagnostics = []
    for label_pair in label_pairs[:_MAX_LISTED_CLASS_PAIRS]:
        confusion_rate, jm_distance = confusion_rates[label_pair], jm_distances[label_pair]
        pair_name = " and ".join(f'"{classes[label].name}"' for label in label_pair)
        if jm_distance >= MIN_SEPARABLE_JM_DISTANCE:
            message = (
                f"In cross-validation, {confusion_rate:.0%} of the pixels of {pair_name} are "
                "confused."
            )
            hint = (
                "The classes are separable, but their ROIs vary widely. Draw more ROIs that cover "
                "the variability within each class."
            )
        else:
            message = f"{pair_name} have low spectral separability."
            evidence = f"Their Jeffries–Matusita distance is {jm_distance:.2f} out of 2"
            if not np.isnan(confusion_rate):
                evidence += f", and {confusion_rate:.0%} of their pixels are confused"
            hint = (
                f"{evidence}. Merge the classes, draw more homogeneous ROIs, or add bands from "
                "another season."
            )
        diagnostics.append(Diagnostic(message, hint))
    return diagnostics


def _diagnose_low_priors(
    signatures: Signatures, roi_diagnostics: RoiDiagnostics
) -> list[Diagnostic]:
    """Return a message if a class overlaps one with a much higher prior in `signatures`.

    The class with the lower recommended prior loses the pixels in the overlap.
    """
    priors = np.array(signatures.recommended_priors or np.ones(len(signatures.classes)))
    # Element (i, j) is whether class i has a much lower prior than class j.
    low_prior_mask = priors > _MAX_PRIOR_RATIO * priors[:, None]
    rare_class_mask = (_compute_overlap_mask(roi_diagnostics) & low_prior_mask).any(axis=1)
    if not rare_class_mask.any():
        return []
    rare_names = format_name_list(list(compress(signatures.class_names, rare_class_mask)))
    return [
        Diagnostic(
            f"The recommended priors treat {rare_names} as rare, based on the size of the ROIs.",
            "If that is incorrect, draw more ROIs, or classify with equal priors.",
        )
    ]


def _diagnose_sample_sizes(
    signatures: Signatures, roi_diagnostics: RoiDiagnostics
) -> list[Diagnostic]:
    """Return messages on the classes of `signatures` that have too few ROIs or too few pixels."""
    class_names = signatures.class_names
    min_pixels = _MIN_PIXELS_PER_BAND * len(signatures.used_band_indices)
    diagnostics = []
    if names := list(compress(class_names, roi_diagnostics.roi_counts < _MIN_ROIS_PER_CLASS)):
        diagnostics.append(
            Diagnostic(
                f"There are fewer than {_MIN_ROIS_PER_CLASS} ROIs for {format_name_list(names)}.",
                "Several small ROIs across the image represent a class better than one large ROI, "
                "and allow cross-validation.",
            )
        )
    if names := list(compress(class_names, roi_diagnostics.pixel_counts < min_pixels)):
        diagnostics.append(
            Diagnostic(
                f"There are few training pixels for {format_name_list(names)}.",
                f"Use at least {_MIN_PIXELS_PER_BAND} pixels per band, which is {min_pixels:,} per "
                "class.",
            )
        )
    return diagnostics
