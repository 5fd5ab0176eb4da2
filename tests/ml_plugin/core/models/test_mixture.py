"""The Gaussian mixture model recovers known components."""

import numpy as np

from support.model_fitting import COVARIANCE, N_PIXELS, assert_uniform_p_values, fit_signatures


def test_mixture_fit_recovers_components_and_has_uniform_p_values(rng):
    centers, sizes = np.array([[0, 0, 0], [14, 0, 5], [0, 15, -6]]), [10_000, 6_000, 4_000]
    multimodal_pixels = np.vstack(
        [rng.multivariate_normal(center, COVARIANCE, size) for center, size in zip(centers, sizes)]
    )
    unimodal_pixels = rng.multivariate_normal([40, 40, 40], COVARIANCE, N_PIXELS)
    model = fit_signatures(multimodal_pixels, unimodal_pixels, model="mixture").model
    assert [len(weights) for weights in model.weights] == [3, 1]
    order = np.argsort(-model.weights[0])
    np.testing.assert_allclose(model.weights[0][order], [0.5, 0.3, 0.2], atol=0.01)
    np.testing.assert_allclose(model.components[0].means[order], centers, atol=0.12)
    np.testing.assert_allclose(model.components[0].covariances, [COVARIANCE] * 3, atol=0.3)
    assert_uniform_p_values(model, multimodal_pixels)
    assert_uniform_p_values(model, unimodal_pixels, 1)


def test_mixture_components_do_not_collapse_on_repeated_pixels(rng):
    pixels = np.vstack([rng.normal(0, 5, (300, 2)), np.full((60, 2), 3.0)])
    model = fit_signatures(pixels, model="mixture").model
    assert np.linalg.eigvalsh(model.components[0].covariances).min() > 0.05
