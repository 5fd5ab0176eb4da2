import numpy as np
import pytest

from maxlik.ml_plugin.core.change.threshold import ChangeThreshold


def fit_threshold(distances, no_change_weights=None, n_bands=6):
    """Return the threshold distance for `distances`, by default with equal weights."""
    equal_weights = np.ones(len(distances))
    if no_change_weights is None:
        no_change_weights = equal_weights
    return ChangeThreshold.fit(distances, no_change_weights, equal_weights, n_bands, 1e-3).distance


def simulate_noise_distances(n_bands=6):
    """Return the distances of Gaussian noise in `n_bands`."""
    return np.sqrt(np.random.default_rng(0).chisquare(n_bands, 20_000))


@pytest.mark.parametrize("n_bands", [1, 2, 3, 6, 12])
def test_threshold_has_a_low_false_positive_rate_on_gaussian_noise(n_bands):
    distances = simulate_noise_distances(n_bands)
    assert (distances > fit_threshold(distances, n_bands=n_bands)).mean() < 0.015


@pytest.mark.parametrize("change_distance", [12, 1e3, 1e12])
@pytest.mark.parametrize(("n_changed", "weight"), [(10, 1), (4000, 1), (60_000, 0.01)])
def test_threshold_is_independent_of_the_area_and_magnitude_of_change(
    change_distance, n_changed, weight
):
    noise_distances = simulate_noise_distances()
    distances = np.append(noise_distances, np.full(n_changed, change_distance))
    weights = np.append(np.ones(len(noise_distances)), np.full(n_changed, weight))
    expected = fit_threshold(noise_distances)
    assert fit_threshold(distances, weights) == pytest.approx(expected, rel=0.01)


def test_threshold_separates_widespread_weak_change_from_the_noise_of_one_band():
    change_distances = np.random.default_rng(1).normal(5.5, 0.7, 10_000)
    distances = np.append(simulate_noise_distances(1), change_distances)
    assert 2.3 < fit_threshold(distances, n_bands=1) < 4


def test_threshold_scales_with_the_distances():
    distances = simulate_noise_distances()
    assert fit_threshold(50 * distances) == pytest.approx(50 * fit_threshold(distances))


def test_log_odds_are_finite_and_change_sign_at_the_threshold():
    log_odds = ChangeThreshold(4, 0.3).compute_log_odds(np.array([0, 3, 4, 5, np.inf], np.float32))
    assert np.isfinite(log_odds).all()
    assert np.array_equal(np.sign(log_odds), [-1, -1, 0, 1, 1])
