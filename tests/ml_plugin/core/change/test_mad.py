import numpy as np
import pytest

from support.synthetic_pairs import simulate_acquisition, simulate_optical_pair, split_into_patches

from maxlik.ml_plugin.common.errors import ChangeDetectionError
from maxlik.ml_plugin.common.feedback import Feedback
from maxlik.ml_plugin.core.change.image_pair import ArrayPair
from maxlik.ml_plugin.core.change.mad import MadDistance
from maxlik.ml_plugin.core.change.unsupervised import UnsupervisedOddsEstimator


def detect_change(before, after):
    """Return the change mask (n_rows, n_columns) of unsmoothed MAD with the automatic threshold."""
    sample = split_into_patches(before, after)
    scorer = UnsupervisedOddsEstimator(MadDistance(sample, False, Feedback()), sample)
    return scorer.compute_log_odds(ArrayPair(before, after)) > 0


@pytest.mark.parametrize("seed", range(4))
def test_mad_detects_change_after_linear_mixing_of_the_bands(seed):
    before, after, reference_mask = simulate_optical_pair(seed)
    mixing_matrix = np.random.default_rng(seed).normal(size=(5, 4))
    mixed_after = simulate_acquisition(np.tensordot(mixing_matrix, after, 1), 3)
    change_mask = detect_change(before, mixed_after)
    assert change_mask[reference_mask].mean() > 0.98
    assert change_mask[~reference_mask].mean() < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_mad_detects_a_flood_that_covers_most_of_the_scene(seed):
    before, after, reference_mask = simulate_optical_pair(seed)
    after[:, 80:] = simulate_acquisition(np.full(after[:, 80:].shape, 150), 3)
    reference_mask[80:] = True
    change_mask = detect_change(before, after)
    assert change_mask[reference_mask].mean() > 0.98
    assert change_mask[~reference_mask].mean() < 0.02


def test_mad_is_robust_to_outliers():
    before, after, _ = simulate_optical_pair()
    expected_mask = detect_change(before, after)
    outlier_mask = np.random.default_rng(0).random(after.shape[1:]) < 0.002
    after[:, outlier_mask] = 65_535
    assert (detect_change(before, after) != expected_mask)[~outlier_mask].mean() < 0.003


@pytest.mark.parametrize("parameter_name", ["BEFORE", "AFTER"])
def test_mad_rejects_a_constant_image(parameter_name):
    image, _, _ = simulate_optical_pair()
    images = {"BEFORE": image, "AFTER": image, parameter_name: np.ones_like(image)}
    with pytest.raises(ChangeDetectionError, match=f"{parameter_name} is constant"):
        detect_change(images["BEFORE"], images["AFTER"])


def test_mad_rejects_too_few_pixels_for_the_bands(rng):
    before = rng.normal(size=(4, 1, 5, 5))
    with pytest.raises(ChangeDetectionError, match=r"\b25\b.*\b32\b"):
        MadDistance(ArrayPair(before, 2 * before), False, Feedback())
