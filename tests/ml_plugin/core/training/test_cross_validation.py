import tracemalloc

import numpy as np
import pytest
from scipy import stats

from maxlik import Feedback, Signatures
from maxlik.ml_plugin.common.options import Covariance
from maxlik.ml_plugin.core.models.covariance import CovarianceEstimator
from maxlik.ml_plugin.core.models.samples import TrainingSamples
from maxlik.ml_plugin.core.training.cross_validation import (
    CrossValidationResult,
    GroupCrossValidator,
    select_best_config,
)
from maxlik.ml_plugin.core.training.model_config import ModelConfig

PER_CLASS_CONFIG = ModelConfig(covariance_estimator=CovarianceEstimator(Covariance.PER_CLASS))


def build_cv_result(probabilities, rois=None, weights=None):
    """Return a result for pixels of class 0 of two, whose posteriors for it are `probabilities`."""
    n_pixels = len(probabilities)
    rois = np.arange(n_pixels) if rois is None else np.array(rois)
    weights = np.ones(n_pixels) if weights is None else np.array(weights, float)
    return CrossValidationResult(
        np.log([probabilities, 1 - np.array(probabilities)]),
        np.zeros(n_pixels, np.int64),
        rois,
        weights,
    )


def test_each_roi_is_scored_by_a_model_fitted_without_it(rng):
    rois = np.arange(100) // 10
    labels = rois // 5
    pixels = rng.normal(0, 3, (2, 10))[:, rois] + rng.normal(size=(2, 100))
    cv_result = GroupCrossValidator(
        TrainingSamples(pixels, labels, rois, "ab", "xy"), Feedback()
    ).evaluate_config(PER_CLASS_CONFIG)
    for roi in range(10):
        label = roi // 5
        training_pixels = pixels[:, (labels == label) & (rois != roi)]
        normal = stats.multivariate_normal(training_pixels.mean(axis=1), np.cov(training_pixels))
        expected = normal.logpdf(pixels[:, rois == roi].T)
        np.testing.assert_allclose(
            cv_result.log_likelihoods[label, cv_result.roi_indices == roi], expected
        )


def test_class_with_one_roi_is_never_held_out(rng):
    rois, pixels = np.arange(40) // 10, rng.normal(size=(1, 40))
    validator = GroupCrossValidator(
        TrainingSamples(pixels, np.minimum(rois, 1), rois, "ab", "x"), Feedback()
    )
    assert validator.evaluate_config(PER_CLASS_CONFIG).labels.tolist() == [1] * 30
    assert (
        GroupCrossValidator(
            TrainingSamples(pixels, rois, rois, "abcd", "x"), Feedback()
        ).evaluate_config(PER_CLASS_CONFIG)
        is None
    )


def test_subsampled_class_keeps_its_total_weight(rng):
    labels = np.repeat([0, 1], [24_000, 100])
    samples = TrainingSamples(
        rng.normal(size=(1, 24_100)), labels, np.arange(24_100) // 20, "ab", "x"
    )
    cv_result = GroupCrossValidator(samples, Feedback()).evaluate_config(PER_CLASS_CONFIG)
    assert len(cv_result.labels) < 24_100
    assert np.bincount(cv_result.labels, cv_result.sample_weights) == pytest.approx([24_000, 100])


def test_accuracy_and_brier_score_match_a_manual_calculation():
    cv_result = build_cv_result([0.9, 0.4], weights=[3, 1])
    assert (cv_result.accuracy, cv_result.temperature) == (0.75, 1)
    assert cv_result.brier_score == pytest.approx((3 * 2 * 0.1**2 + 2 * 0.6**2) / 4)


@pytest.mark.parametrize("temperature", [1, 2, 5])
def test_temperature_scaling_recovers_the_logit_scale(temperature):
    # Four of five predictions are correct, so calibrated odds are 4.
    probability = 4**temperature / (1 + 4**temperature)
    cv_result = build_cv_result([probability] * 4 + [1 - probability])
    assert cv_result.temperature == temperature
    assert cv_result.brier_score == pytest.approx(2 * 0.8 * 0.2)


@pytest.mark.parametrize("n_rois", [1, 4, 36])
def test_paired_z_score_uses_rois_as_sampling_units(n_rois):
    rois = np.arange(36) % n_rois
    z_score = build_cv_result([0.9] * 36, rois).compute_paired_z_score(
        build_cv_result([0.6] * 36, rois)
    )
    assert z_score == pytest.approx(n_rois**0.5, rel=1e-3)


def test_select_best_config_keeps_the_baseline_below_min_z_score():
    cv_results = {
        name: build_cv_result([probability] * 4)
        for name, probability in (("baseline", 0.6), ("good", 0.8), ("best", 0.9))
    }
    assert (
        select_best_config(cv_results, min_z_score=1.9),
        select_best_config(cv_results, min_z_score=2.1),
    ) == ("best", "baseline")


def test_cross_validation_of_many_classes_uses_bounded_memory():
    rng = np.random.default_rng(0)
    labels = np.arange(400).repeat(200)
    pixels = rng.normal(size=(400, 3))[labels] + rng.normal(size=(len(labels), 3))
    tracemalloc.start()
    Signatures.fit(pixels, labels, np.arange(len(labels)) // 40)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 250e6
