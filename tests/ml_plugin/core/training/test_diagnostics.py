import numpy as np
import pytest

from maxlik import Feedback
from maxlik.ml_plugin.core.models.gaussian import GaussianModel
from maxlik.ml_plugin.core.training.cross_validation import CrossValidationResult
from maxlik.ml_plugin.core.training.diagnostics import (
    RoiDiagnostics,
    compute_cv_confusion_matrix,
    compute_separability,
    find_best_band_pair,
    find_mislabelled_rois,
)

# Log-likelihood ratios of class 1 to class 0, in three ROIs of class 0 with three pixels each.
LOG_RATIOS = np.array([1.0, 2, -1, 5, 9, 6, 3, -1, -2])
CV_RESULT = CrossValidationResult(
    log_likelihoods=np.array([0 * LOG_RATIOS, LOG_RATIOS]),
    labels=np.zeros(9, np.int64),
    roi_indices=np.arange(9) // 3,
    sample_weights=np.full(9, 2.0),
)


def test_cv_confusion_matrix_has_predicted_classes_in_rows():
    assert compute_cv_confusion_matrix(CV_RESULT).tolist() == [[6, 0], [12, 0]]


def test_find_mislabelled_rois_returns_misclassified_rois_by_descending_evidence():
    assert find_mislabelled_rois(CV_RESULT) == [(1, 0, 1, 1, 6), (0, 0, 1, 2 / 3, 1)]


def test_find_best_band_pair_accounts_for_correlation():
    covariance = np.array([[1, 0, 0.95], [0, 1, 0], [0.95, 0, 1]])
    model = GaussianModel(np.array([[0.0, 0, 0], [2, 1.5, 0]]), np.array([covariance] * 2))
    assert find_best_band_pair(model) == (0, 2)


def test_separability_matches_the_univariate_formulas():
    model = GaussianModel(np.array([[10.0], [12]]), np.array([[[1.0]], [[4]]]))
    diagnostics = RoiDiagnostics(*[None] * 7, has_excluded_rois=True)
    separability = compute_separability(model, diagnostics, Feedback())
    bhattacharyya = 4 / 2.5 / 8 + np.log(2.5 / 2) / 2
    divergence = 3 * 0.75 / 2 + 1.25 * 4 / 2
    assert separability.jeffries_matusita[1, 0] == pytest.approx(2 * (1 - np.exp(-bhattacharyya)))
    assert separability.transformed_divergence[0, 1] == pytest.approx(
        2 * (1 - np.exp(-divergence / 8))
    )
