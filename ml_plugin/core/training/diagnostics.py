"""Diagnostics of training data: class separability, confusion, and probably mislabelled ROIs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.feedback import Feedback
from ..arrays.operations import group_indices, subsample_evenly
from ..models.class_model import ClassModel
from ..models.covariance import CovarianceEstimator
from ..models.gaussian import fit_gaussian
from .cross_validation import CrossValidationResult, GroupCrossValidator
from .fit import FitResult
from .model_config import ModelConfig

_MAX_SEARCH_CLASS_PAIRS = 300  # bounds the time of `find_best_band_pair`
_MAX_SEARCH_BANDS = 50  # likewise
_MIN_CORRELATION_DETERMINANT = 1e-12  # of two bands; prevents division by zero
_MAX_EXCLUDED_ROI_FRACTION = 0.1  # of a class's ROIs
_MIN_MISCLASSIFIED_FRACTION = 0.8  # of the pixels of an excluded ROI


class Separability(NamedTuple):
    """Pairwise measures (n_classes, n_classes), from 0 for identical to 2 for separable classes."""

    jeffries_matusita: np.ndarray
    transformed_divergence: np.ndarray


class MislabelledRoi(NamedTuple):
    """An ROI of which cross-validation assigns most pixels to one other class."""

    roi_index: int
    assigned_label: int
    predicted_label: int
    predicted_fraction: float  # of its pixels that get `predicted_label`
    log_likelihood_ratio: float  # of the predicted to the assigned class; the median of its pixels


class RoiDiagnostics(NamedTuple):
    """The diagnostics of one training set.

    If `has_excluded_rois`, the per-pixel confusion and the Jeffries–Matusita distances exclude the
    few ROIs that are most clearly mislabelled.
    """

    cv_result: CrossValidationResult | None  # per pixel, with equal priors
    context_cv_result: CrossValidationResult | None  # with the recommended priors and context
    mislabelled_rois: list[MislabelledRoi]
    pairwise_confusion_rate: np.ndarray  # (n_classes, n_classes); NaN for an untested class
    jeffries_matusita: np.ndarray  # (n_classes, n_classes)
    roi_counts: np.ndarray  # (n_classes,)
    pixel_counts: np.ndarray  # (n_classes,)
    has_excluded_rois: bool


def diagnose_rois(
    fit_result: FitResult,
    cv_result: CrossValidationResult | None,
    context_cv_result: CrossValidationResult | None,
    feedback: Feedback,
) -> RoiDiagnostics:
    """Return the mislabelled ROIs and the class overlap of the training set of `fit_result`.

    The confusion rate of a pair is the lower of those in `cv_result` and `context_cv_result`, so
    classes that spatial context separates do not count as confused. `feedback` can cancel.
    """
    samples = fit_result.samples
    mislabelled_rois = find_mislabelled_rois(cv_result) if cv_result else []
    _, first_pixel_indices = np.unique(samples.roi_indices, return_index=True)
    roi_counts = np.bincount(samples.labels[first_pixel_indices])

    model, filtered_cv_result = fit_result.model, cv_result
    excluded_roi_indices = _select_rois_to_exclude(mislabelled_rois, roi_counts)
    if excluded_roi_indices:
        included_mask = ~np.isin(samples.roi_indices, excluded_roi_indices)
        filtered_samples = samples.select_pixels(included_mask)
        model = fit_gaussian(filtered_samples, CovarianceEstimator())
        validator = GroupCrossValidator(filtered_samples, feedback)
        filtered_cv_result = validator.evaluate_config(ModelConfig())
    return RoiDiagnostics(
        cv_result=cv_result,
        context_cv_result=context_cv_result,
        mislabelled_rois=mislabelled_rois,
        pairwise_confusion_rate=np.fmin(
            _compute_pairwise_confusion_rates(filtered_cv_result, samples.n_classes),
            _compute_pairwise_confusion_rates(context_cv_result, samples.n_classes),
        ),
        jeffries_matusita=_compute_jeffries_matusita(model, feedback),
        roi_counts=roi_counts,
        pixel_counts=samples.moments.counts,
        has_excluded_rois=bool(excluded_roi_indices),
    )


def compute_cv_confusion_matrix(cv_result: CrossValidationResult) -> np.ndarray:
    """Return the confusion matrix (n_classes, n_classes) of `cv_result`, in training pixels.

    Rows are predicted classes, and columns are true classes.
    """
    n_classes = len(cv_result.log_likelihoods)
    flat_indices = cv_result.predicted_labels * n_classes + cv_result.labels
    pixel_counts = np.bincount(flat_indices, cv_result.sample_weights, n_classes * n_classes)
    return pixel_counts.reshape(n_classes, n_classes)


def _compute_pairwise_confusion_rates(
    cv_result: CrossValidationResult | None, n_classes: int
) -> np.ndarray:
    """Return the fraction of each pair's pixels that `cv_result` assigns to the pair's other class.

    The result is (`n_classes`, `n_classes`), with NaN where either class has no test pixels.
    """
    if cv_result is None:
        return np.full((n_classes, n_classes), np.nan)
    confusion = compute_cv_confusion_matrix(cv_result)
    class_totals = np.where(confusion.any(axis=0), confusion.sum(axis=0), np.nan)
    return (confusion + confusion.T) / (class_totals + class_totals[:, None])


def find_mislabelled_rois(cv_result: CrossValidationResult) -> list[MislabelledRoi]:
    """Return the ROIs of which `cv_result` assigns more than half the pixels to one other class.

    They are sorted by descending evidence: the log-likelihood ratio times that fraction.
    """
    roi_indices, predicted_labels = cv_result.roi_indices, cv_result.predicted_labels
    error_roi_indices = roi_indices[predicted_labels != cv_result.labels]
    candidate_indices = np.flatnonzero(np.isin(roi_indices, error_roi_indices))
    mislabelled_rois = []
    for roi_index, member_indices in group_indices(roi_indices[candidate_indices]):
        pixel_indices = candidate_indices[member_indices]
        label_counts = np.bincount(predicted_labels[pixel_indices])
        assigned_label = int(cv_result.labels[pixel_indices[0]])
        majority_label = int(label_counts.argmax())
        fraction = label_counts[majority_label] / len(pixel_indices)
        if majority_label != assigned_label and fraction > 0.5:
            log_likelihoods = cv_result.log_likelihoods[:, pixel_indices]
            log_ratios = log_likelihoods[majority_label] - log_likelihoods[assigned_label]
            median_ratio = float(np.median(log_ratios))
            mislabelled_rois.append(
                MislabelledRoi(roi_index, assigned_label, majority_label, fraction, median_ratio)
            )
    return sorted(
        mislabelled_rois, key=lambda roi: -roi.log_likelihood_ratio * roi.predicted_fraction
    )


def _select_rois_to_exclude(
    mislabelled_rois: list[MislabelledRoi], roi_counts: np.ndarray
) -> list[int]:
    """Return the indices of each class's first few `mislabelled_rois` that are clear label errors.

    The quota is `_MAX_EXCLUDED_ROI_FRACTION` of `roi_counts` (n_classes,), and at least 1. More
    than that indicates class overlap, and not label errors.
    """
    remaining_quotas = np.maximum(1, (_MAX_EXCLUDED_ROI_FRACTION * roi_counts).astype(np.int64))
    excluded_roi_indices = []
    for roi in mislabelled_rois:
        is_clear_error = roi.predicted_fraction >= _MIN_MISCLASSIFIED_FRACTION
        if is_clear_error and remaining_quotas[roi.assigned_label]:
            remaining_quotas[roi.assigned_label] -= 1
            excluded_roi_indices.append(roi.roi_index)
    return excluded_roi_indices


def compute_separability(
    model: ClassModel, diagnostics: RoiDiagnostics, feedback: Feedback
) -> Separability:
    """Return the Jeffries–Matusita distances and transformed divergences of `model`'s classes.

    Both include all ROIs, so the distances in `diagnostics` are reused only if it excluded none.
    `feedback` can cancel.
    """
    jeffries_matusita = diagnostics.jeffries_matusita
    if diagnostics.has_excluded_rois:
        jeffries_matusita = _compute_jeffries_matusita(model, feedback)
    transformed_divergence = _to_bounded_distances(_compute_symmetric_kl_divergences(model) / 8)
    return Separability(jeffries_matusita, transformed_divergence)


def _to_bounded_distances(distances: np.ndarray) -> np.ndarray:
    """Return 2 (1 - exp(-`distances`)), which is from 0 to 2."""
    return 2 * (1 - np.exp(-np.maximum(distances, 0)))


def _compute_jeffries_matusita(model: ClassModel, feedback: Feedback) -> np.ndarray:
    """Return the Jeffries–Matusita distances (n_classes, n_classes) of `model`'s classes."""
    return _to_bounded_distances(_compute_bhattacharyya_distances(model, feedback))


def _compute_bhattacharyya_distances(model: ClassModel, feedback: Feedback) -> np.ndarray:
    """Return the Bhattacharyya distances (n_classes, n_classes) of `model`'s classes, as Gaussians.

    With S = (S1 + S2) / 2 and d the difference of the means, the distance is
    dᵀ S⁻¹ d / 8 + log(det S / sqrt(det S1 det S2)) / 2.
    """
    log_determinants = model.factorization.log_determinants
    upper_triangle = np.zeros((model.n_classes, model.n_classes))
    for label in range(model.n_classes - 1):
        feedback.raise_if_cancelled()
        later_labels = slice(label + 1, None)
        # Standardising the bands keeps the matrices well conditioned.
        band_scales = model.factorization.standard_deviations[label]
        mean_differences = (model.means[later_labels] - model.means[label]) / band_scales
        pair_covariances = (model.covariances[later_labels] + model.covariances[label]) / 2
        pair_covariances = pair_covariances / np.outer(band_scales, band_scales)
        solutions = np.linalg.solve(pair_covariances, mean_differences[:, :, None])[:, :, 0]
        squared_mahalanobis = (mean_differences * solutions).sum(axis=1)
        _, scaled_log_determinants = np.linalg.slogdet(pair_covariances)
        pair_log_determinants = scaled_log_determinants + 2 * np.log(band_scales).sum()
        mean_log_determinants = (log_determinants[later_labels] + log_determinants[label]) / 2
        log_determinant_ratios = pair_log_determinants - mean_log_determinants
        upper_triangle[label, later_labels] = squared_mahalanobis / 8 + log_determinant_ratios / 2
    return upper_triangle + upper_triangle.T


def _compute_symmetric_kl_divergences(model: ClassModel) -> np.ndarray:
    """Return the symmetric Kullback–Leibler divergences (n_classes, n_classes) of `model`.

    The classes are treated as Gaussians. The log determinants of the two directions cancel.
    """
    flat_precisions = model.factorization.precisions.reshape(model.n_classes, -1)
    flat_covariances = model.covariances.reshape(model.n_classes, -1)
    traces = flat_precisions @ flat_covariances.T
    squared_mahalanobis = [
        (((model.means - mean) @ whitening_matrix.T) ** 2).sum(axis=1)
        for mean, whitening_matrix in zip(model.means, model.factorization.whitening_matrices)
    ]
    directed_terms = (traces - model.n_bands + np.array(squared_mahalanobis)) / 2
    return directed_terms + directed_terms.T


def find_best_band_pair(model: ClassModel) -> tuple[int, int]:
    """Return the indices of the two bands that best separate the classes of `model`.

    They minimise the sum, over class pairs, of the mean term of the Bhattacharyya coefficient.
    """
    if model.n_classes == 1:
        return 0, 1
    class_pairs = np.array(np.triu_indices(model.n_classes, 1))
    labels_a, labels_b = subsample_evenly(class_pairs, _MAX_SEARCH_CLASS_PAIRS)
    band_indices = subsample_evenly(np.arange(model.n_bands), _MAX_SEARCH_BANDS)
    x_indices, y_indices = band_indices[np.array(np.triu_indices(len(band_indices), 1))]

    def sum_pair_covariances(row_indices: np.ndarray, column_indices: np.ndarray) -> np.ndarray:
        """Return entries (n_class_pairs, n_band_pairs) of each class pair's summed covariance."""
        entries = model.covariances[:, row_indices, column_indices]
        return entries[labels_a] + entries[labels_b]

    x_variances = sum_pair_covariances(x_indices, x_indices)
    y_variances = sum_pair_covariances(y_indices, y_indices)
    correlations = sum_pair_covariances(x_indices, y_indices) / np.sqrt(x_variances * y_variances)
    mean_differences = model.means[labels_a] - model.means[labels_b]
    x_scores = mean_differences[:, x_indices] / np.sqrt(x_variances)
    y_scores = mean_differences[:, y_indices] / np.sqrt(y_variances)
    determinants = np.maximum(1 - correlations**2, _MIN_CORRELATION_DETERMINANT)
    squared_mahalanobis = (
        x_scores**2 - 2 * correlations * x_scores * y_scores + y_scores**2
    ) / determinants
    bhattacharyya_coefficients = np.exp(-squared_mahalanobis / 4)
    pair_index = np.argmin(bhattacharyya_coefficients.sum(axis=0))
    return int(x_indices[pair_index]), int(y_indices[pair_index])
