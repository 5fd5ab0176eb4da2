"""Tests of the quadratic scorers and their rounding error bounds."""

import numpy as np
import pytest

from support import reference_classifier
from support.ill_conditioned_classes import N_PIXELS, generate_ill_conditioned_classes

from maxlik.ml_plugin.core.models.gaussian import GaussianModel
from maxlik.ml_plugin.core.scoring.quadratic_forms import (
    CovarianceFactorization,
    PolynomialScorer,
    WhiteningScorer,
)
from maxlik.ml_plugin.core.scoring.scorer import LABEL_TOLERANCE, RoundingErrorBound


def build_label_scorer(means, covariances):
    """Return the scorer that a Gaussian model with equal priors uses for labels."""
    model = GaussianModel(means, covariances)
    return model.build_discriminant_scorer(np.zeros(len(means)), LABEL_TOLERANCE)


@pytest.mark.parametrize("scorer_type", [PolynomialScorer, WhiteningScorer])
@pytest.mark.parametrize("seed", range(20))
def test_float32_costs_are_within_error_bound(scorer_type, seed):
    means, covariances, pixels = generate_ill_conditioned_classes(seed)
    factorization = CovarianceFactorization(means, covariances)
    offsets = np.linspace(0, 30, len(means))
    scorer = scorer_type(factorization, offsets, np.float32)
    relative, absolute = scorer.compute_error_bound(factorization)
    squared_distances = reference_classifier.compute_squared_mahalanobis(pixels, means, covariances)
    expected = squared_distances + offsets[:, None]
    assert (abs(scorer(pixels) - expected) <= relative * expected + absolute).all()


def test_well_conditioned_classes_use_float32_polynomial_scorer(scene):
    _, means, covariances = reference_classifier.read_signature_arrays(scene.signatures)
    scorer = build_label_scorer(means, covariances)
    assert (type(scorer), scorer.dtype) == (PolynomialScorer, np.float32)
    assert scorer.error_bound.is_within(RoundingErrorBound(0.005, 0.05))


def test_costs_of_single_pixels_are_bit_identical_to_batch():
    means, covariances, pixels = generate_ill_conditioned_classes(4)
    scorer = build_label_scorer(means, covariances)
    single_costs = np.hstack([scorer(pixels[:, [index]]) for index in range(0, N_PIXELS, 97)])
    assert np.array_equal(single_costs, scorer(pixels)[:, ::97])


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_costs_are_accurate_if_squares_exceed_float32_range(rng, scale):
    means = np.array([[0.0, 0], [2, 1]])
    covariances = np.array([np.eye(2), np.diag([4, 0.25])])
    pixels = rng.normal(size=(2, 100))
    scorer = build_label_scorer(means * scale, covariances * scale**2)
    expected = reference_classifier.compute_squared_mahalanobis(pixels, means, covariances)
    np.testing.assert_allclose(scorer(pixels * scale), expected, atol=1e-3)
