"""Tests of the confidence level look-up table."""

import numpy as np
import pytest
from scipy import stats

from support import reference_classifier
from support.ill_conditioned_classes import generate_ill_conditioned_classes

from maxlik.ml_plugin.core.classification.decision_rules import MaximumLikelihoodRule
from maxlik.ml_plugin.core.models.gaussian import GaussianModel


@pytest.mark.parametrize("seed", range(12))
def test_confidence_levels_equal_float64_chi_square_levels(seed):
    means, covariances, pixels = generate_ill_conditioned_classes(seed)
    n_bands, n_pixels = pixels.shape
    p_value_thresholds = np.array([0.995, 0.9, 0.5, 0.1, 1e-4])
    rule = MaximumLikelihoodRule(GaussianModel(means, covariances), np.zeros(len(means)))
    min_costs = np.empty(n_pixels, np.float32)
    labels = rule.argmin_classifier(pixels, min_costs)
    levels = rule.build_confidence_lookup(p_value_thresholds)(pixels, labels, min_costs)
    squared_distances = reference_classifier.compute_squared_mahalanobis(pixels, means, covariances)
    p_values = stats.chi2.sf(squared_distances[labels, np.arange(n_pixels)], n_bands)
    assert np.array_equal(levels, (p_values[:, None] < p_value_thresholds).sum(axis=1))
