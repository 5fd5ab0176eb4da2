"""Tests that mixed-precision classification gives the float64 labels."""

import numpy as np
import pytest
from scipy import special

from support import reference_classifier
from support.ill_conditioned_classes import append_boundary_pixels, generate_ill_conditioned_classes

from maxlik.ml_plugin.core.models.gaussian import GaussianModel
from maxlik.ml_plugin.core.models.mixture import GaussianMixtureModel
from maxlik.ml_plugin.core.models.student import StudentTModel
from maxlik.ml_plugin.core.scoring.quadratic_forms import CovarianceFactorization
from maxlik.ml_plugin.core.scoring.scorer import LABEL_TOLERANCE, ZERO_ERROR_BOUND


@pytest.mark.parametrize("seed", range(40))
def test_gaussian_labels_equal_float64_reference(seed):
    means, covariances, pixels = generate_ill_conditioned_classes(seed)
    priors = np.random.default_rng(seed).dirichlet(np.ones(len(means)))

    def predict_reference_labels(values):
        return reference_classifier.predict_codes(
            values, np.arange(len(means)), means, covariances, priors
        )

    pixels = append_boundary_pixels(pixels, predict_reference_labels)
    pixels = pixels.astype(np.float32 if seed % 3 == 0 else float)
    labels = GaussianModel(means, covariances).build_argmin_classifier(np.log(priors))(pixels)

    # Two float64 results may differ by the condition number times the unit roundoff.
    log_likelihoods = reference_classifier.compute_log_likelihoods(pixels, means, covariances)
    scores = np.sort(log_likelihoods.T + np.log(priors))
    correlations = CovarianceFactorization(means, covariances).correlations
    relative_error = 1e-16 * np.linalg.cond(correlations).max()
    unambiguous_mask = scores[:, -1] - scores[:, -2] > relative_error * abs(scores[:, -1])
    assert unambiguous_mask.mean() > 0.99
    expected = predict_reference_labels(pixels)
    assert np.array_equal(labels[unambiguous_mask], expected[unambiguous_mask])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("distribution", ["student", "mixture"])
def test_non_gaussian_labels_equal_float64_and_costs_are_within_bound(distribution, seed):
    means, covariances, pixels = generate_ill_conditioned_classes(seed)
    n_classes = len(means)
    if distribution == "student":
        model = StudentTModel(means, covariances, np.linspace(2.5, 200, n_classes))
    else:
        pairs = np.column_stack([np.arange(n_classes), np.roll(np.arange(n_classes), 1)])
        weights = np.random.default_rng(seed).dirichlet([2, 2], n_classes)
        model = GaussianMixtureModel(means, covariances, weights, means[pairs], covariances[pairs])
    log_priors = np.zeros(n_classes)
    exact_scorer = model.build_discriminant_scorer(log_priors, ZERO_ERROR_BOUND)
    approximate_scorer = model.build_discriminant_scorer(log_priors, LABEL_TOLERANCE)
    pixels = append_boundary_pixels(pixels, lambda values: exact_scorer(values).argmin(axis=0))
    exact_costs = exact_scorer(pixels)
    labels = model.build_argmin_classifier(log_priors)(pixels)
    assert np.array_equal(labels, exact_costs.argmin(axis=0))
    relative, absolute = approximate_scorer.error_bound
    errors = abs(approximate_scorer(pixels) - exact_costs)
    assert (errors <= (relative + 1e-9) * exact_costs + absolute).all()


def test_linear_discriminant_applies_priors(rng):
    means = np.array([[0.0, 0], [2, 1]])
    covariances = np.array([[[2, 0.7], [0.7, 1]]] * 2)
    pixels = rng.normal(1, 2, (2, 500))
    priors = np.array([0.9, 0.1])
    expected = reference_classifier.predict_codes(pixels, np.arange(2), means, covariances, priors)
    classifier = GaussianModel(means, covariances).build_argmin_classifier(np.log(priors))
    assert np.array_equal(classifier(pixels), expected)


def test_pixels_that_overflow_float32_get_float64_labels():
    means = np.array([[0.0, 0], [5, 5]])
    covariances = np.array([np.eye(2), 3 * np.eye(2)])
    pixels = np.array([[1e30, -1e25, 0], [1e30, 1e25, 0]], np.float32)
    classifier = GaussianModel(means, covariances).build_argmin_classifier(np.zeros(2))
    assert classifier(pixels).tolist() == [1, 1, 0]


def test_mixture_likelihood_is_weighted_sum_of_components():
    means, covariances, pixels = generate_ill_conditioned_classes(2)
    model = GaussianMixtureModel(
        means[:1], covariances[:1], [[0.3, 0.7]], [means[:2]], [covariances[:2]]
    )
    component_log_likelihoods = reference_classifier.compute_log_likelihoods(
        pixels, means[:2], covariances[:2]
    )
    expected = special.logsumexp(component_log_likelihoods + np.log([[0.3], [0.7]]), axis=0)
    np.testing.assert_allclose(
        model.compute_log_likelihoods(pixels)[0], expected, rtol=1e-6, atol=1e-6
    )
