"""The SAR models recover known parameters, and their densities and p-values equal scipy's."""

import numpy as np
import pytest
from scipy import special, stats

from support.model_fitting import N_PIXELS, assert_uniform_p_values, fit_signatures

from maxlik import Feedback, Signatures
from maxlik.ml_plugin.common.errors import RadiometryError
from maxlik.ml_plugin.common.options import ModelType, SarScale
from maxlik.ml_plugin.core.models.samples import TrainingSamples
from maxlik.ml_plugin.core.training.model_config import ModelConfig


def fit_gamma_model(values, **settings):
    """Fit a Gamma model to one class of `values` (n_pixels,)."""
    labels = np.zeros(len(values), np.int64)
    samples = TrainingSamples(values[None], labels, np.arange(len(values)), "a", "x")
    return ModelConfig(ModelType.GAMMA, **settings).fit_samples(samples, Feedback())


def test_gamma_model_of_amplitude_equals_nakagami(rng):
    values = np.sqrt(rng.gamma(3, 0.2 / 3, 5000))
    model = fit_gamma_model(values, sar_scale=SarScale.AMPLITUDE)
    looks, intensity = model.looks.item(), model.intensity.item()
    assert (looks, intensity) == pytest.approx((3, 0.2), rel=0.05)
    expected = stats.nakagami(looks, scale=intensity**0.5).logpdf(values)
    np.testing.assert_allclose(model.compute_log_likelihoods(values[None])[0], expected, atol=1e-9)


def test_gamma_model_detects_decibels_and_equals_log_gamma(rng):
    values = 10 * np.log10(rng.gamma(3, 0.2 / 3, 5000))
    model = fit_gamma_model(values)
    looks, intensity = model.looks.item(), model.intensity.item()
    assert (looks, intensity) == pytest.approx((3, 0.2), rel=0.05)
    reference = stats.loggamma(looks, 10 * np.log10(intensity / looks), 10 / np.log(10))
    np.testing.assert_allclose(
        model.compute_log_likelihoods(values[None])[0], reference.logpdf(values)
    )


def test_gamma_fit_gives_a_one_pixel_class_the_pooled_variance():
    model = Signatures.fit(np.exp([0, 2, 9]), list("aab"), model="gamma").model
    # The logarithms 0 and 2 have a variance of 2.
    np.testing.assert_allclose(special.polygamma(1, model.looks), 2)


def test_gamma_fit_uses_fixed_looks_unless_the_variance_is_far_too_low(rng):
    values = rng.gamma(4, 1, 2000)
    assert fit_gamma_model(values, looks=4.4).looks.item() == 4.4
    with pytest.raises(RadiometryError, match="4.4 looks.*SAR_SCALE"):
        fit_gamma_model(np.sqrt(values), looks=4.4)


def test_gamma_fit_recovers_parameters_and_matches_scipy(rng):
    pixels = rng.gamma([4.4, 1], np.array([0.2, 0.03]) / [4.4, 1], (N_PIXELS, 2))
    signatures = fit_signatures(pixels, model="gamma")
    model = signatures.model
    np.testing.assert_allclose(model.looks[0], [4.4, 1], rtol=0.04)
    np.testing.assert_allclose(model.intensity[0], [0.2, 0.03], rtol=0.03)
    expected = stats.gamma(model.looks[0], scale=model.intensity[0] / model.looks[0]).logpdf(pixels)
    np.testing.assert_allclose(
        signatures.log_likelihoods(pixels)[:, 0], expected.sum(axis=1), atol=1e-9
    )
    assert_uniform_p_values(model, pixels)


def test_fisher_fit_recovers_parameters_and_matches_scipy(rng):
    pixels = 0.3 * rng.f(2 * 3, 2 * 6, (3 * N_PIXELS, 1))
    signatures = fit_signatures(pixels, model="fisher")
    model = signatures.model
    looks, texture, intensity = model.looks.item(), model.texture.item(), model.intensity.item()
    np.testing.assert_allclose([looks, texture, intensity], [3, 6, 0.3], rtol=0.12)
    expected = stats.f(2 * looks, 2 * texture, scale=intensity).logpdf(pixels)
    np.testing.assert_allclose(signatures.log_likelihoods(pixels), expected, atol=1e-9)
    assert_uniform_p_values(signatures.model, pixels)


@pytest.mark.parametrize("model", ["gamma", "fisher"])
@pytest.mark.parametrize("looks", [0.8, 4, 300])
def test_sar_p_values_are_two_sided(rng, model, looks):
    fitted_model = fit_signatures(rng.f(2 * looks, 40, (3000, 1)), model=model).model
    shape, mean = fitted_model.looks.item(), fitted_model.intensity.item()
    reference = stats.gamma(shape, scale=mean / shape)
    if model == "fisher":
        reference = stats.f(2 * shape, 2 * fitted_model.texture.item(), scale=mean)
    pixels = np.geomspace(fitted_model.floor.item(), 1e4, 5000)
    expected = 2 * np.minimum(reference.cdf(pixels), reference.sf(pixels))
    p_values = fitted_model.compute_p_values(pixels[None], np.zeros(5000, int))
    np.testing.assert_allclose(p_values, expected, rtol=1e-5, atol=1e-9)
