"""Self-training: semi-supervised refitting of a model on pseudo-labelled pixels of the image."""

from __future__ import annotations

import math

import numpy as np

from ...common.feedback import Feedback
from ..arrays.operations import group_indices, subsample_evenly
from ..models.capabilities import SupportsPValues
from ..models.class_model import ClassModel
from ..models.samples import TrainingSamples
from .model_config import ModelConfig

_MAX_ITERATIONS = 10
_CONVERGENCE_TOLERANCE = 0.002  # on the fraction of pixels that change label in one iteration
_MAX_PIXELS_PER_CLASS = 2000  # applies separately to labelled and to pseudo-labelled pixels
_MIN_P_VALUE = 0.001  # land cover that no class describes must not bias the nearest class


def run_self_training(
    model: ClassModel,
    samples: TrainingSamples,
    model_config: ModelConfig,
    unlabelled_pixels: np.ndarray,
    feedback: Feedback,
) -> ClassModel:
    """Return `model` refined on `unlabelled_pixels` (n_bands, n_pixels) by classification EM.

    Each iteration predicts pseudo-labels, and fits `model_config` to those pixels together with the
    labelled `samples`, until the pseudo-labels converge. `feedback` can cancel.
    """
    labelled_samples = samples.subsample_per_class(_MAX_PIXELS_PER_CLASS)
    previous_labels = np.full(unlabelled_pixels.shape[1], -1)
    for _ in range(_MAX_ITERATIONS):
        pseudo_labels = model.build_argmin_classifier(model.uniform_log_priors)(unlabelled_pixels)
        if (pseudo_labels != previous_labels).mean() < _CONVERGENCE_TOLERANCE:
            break
        previous_labels = pseudo_labels
        inlier_indices = _select_inlier_indices(model, unlabelled_pixels, pseudo_labels)
        augmented_samples = _augment_samples(
            labelled_samples, unlabelled_pixels, pseudo_labels, inlier_indices
        )
        model = model_config.fit_samples(augmented_samples, feedback)
    return model


def _select_inlier_indices(model: ClassModel, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the indices of at most `_MAX_PIXELS_PER_CLASS` of each class's inliers.

    An inlier of `pixels` (n_bands, n_pixels) has a p-value above `_MIN_P_VALUE` in the class of
    `model` that `labels` (n_pixels,) gives it.
    """
    model = SupportsPValues.require_model(model, "REFINE")
    inlier_indices = np.flatnonzero(model.compute_p_values(pixels, labels) > _MIN_P_VALUE)
    indices_by_class = [
        subsample_evenly(inlier_indices[member_indices], _MAX_PIXELS_PER_CLASS)
        for _, member_indices in group_indices(labels[inlier_indices])
    ]
    return np.concatenate(indices_by_class) if indices_by_class else inlier_indices


def _augment_samples(
    labelled_samples: TrainingSamples,
    pixels: np.ndarray,
    pseudo_labels: np.ndarray,
    selected_indices: np.ndarray,
) -> TrainingSamples:
    """Return `labelled_samples` plus the `pixels` (n_bands, n_pixels) at `selected_indices`.

    Those take their `pseudo_labels` (n_pixels,). The labelled pixels are oversampled, so that they
    remain at least half of each class.
    """
    selected_labels = pseudo_labels[selected_indices]
    selected_counts = np.bincount(selected_labels, minlength=labelled_samples.n_classes)
    indices_by_class = []
    for label, member_indices in group_indices(labelled_samples.labels):
        n_copies = max(1, math.ceil(selected_counts[label] / len(member_indices)))
        indices_by_class.append(np.tile(member_indices, n_copies))
    oversampled_indices = np.concatenate(indices_by_class)
    # Each pseudo-labelled pixel is a separate ROI. Negative indices cannot collide with real ones.
    pseudo_roi_indices = -1 - selected_indices
    return TrainingSamples(
        np.hstack([labelled_samples.pixels[:, oversampled_indices], pixels[:, selected_indices]]),
        np.concatenate([labelled_samples.labels[oversampled_indices], selected_labels]),
        np.concatenate([labelled_samples.roi_indices[oversampled_indices], pseudo_roi_indices]),
        labelled_samples.class_names,
        labelled_samples.band_names,
    )
