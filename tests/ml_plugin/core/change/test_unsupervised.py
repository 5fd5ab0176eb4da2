import numpy as np
import pytest

from support.synthetic_pairs import split_into_patches

from maxlik.ml_plugin.core.change.sample_weights import SampleWeights
from maxlik.ml_plugin.core.change.unsupervised import UnsupervisedOddsEstimator


class PrecomputedDistance:
    """A `ChangeDistance` stub that returns the first band of the after image."""

    halo = 0
    n_bands = 6
    noise_floor = 0.1
    sample_weights = SampleWeights(np.arange(200**2), *np.ones((3, 200**2)))

    def __call__(self, pair):
        return pair.after[0].copy()


def fit_threshold(distances):
    """Return the scorer's threshold for `distances` (200, 200)."""
    sample = split_into_patches(np.zeros((1, 200, 200)), distances[None])
    return UnsupervisedOddsEstimator(PrecomputedDistance(), sample).threshold.distance


def test_threshold_is_not_raised_by_the_border_of_a_change():
    clear_distances = np.sqrt(np.random.default_rng(0).chisquare(6, (200, 200)))
    cloudy_distances = clear_distances.copy()
    cloudy_distances[:40:2] = 30
    cloudy_distances[1:40:2] *= 1.6
    expected = fit_threshold(clear_distances)
    assert fit_threshold(cloudy_distances) == pytest.approx(expected, rel=0.02)
