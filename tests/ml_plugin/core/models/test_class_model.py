"""The contract of `ClassModel` and of each capability, checked on every registered model."""

import pickle

import numpy as np
import pytest

from maxlik import Signatures, load_signatures, save_signatures
from maxlik.ml_plugin.common.options import SarScale
from maxlik.ml_plugin.core.models.capabilities import SupportsMissingBands, SupportsPValues
from maxlik.ml_plugin.core.models.class_model import ClassModel
from maxlik.ml_plugin.core.models.covariance import is_invertible
from maxlik.ml_plugin.core.models.density import (
    DensityModel,
    SupportsSar,
    SupportsSignatureExtension,
)
from maxlik.ml_plugin.core.models.registry import MODEL_SPECS, find_model_spec

LABELS = np.repeat([0, 1], 400)
ONE_HOT_LABELS = np.eye(2)[:, LABELS]
# (2 bands, 800 pixels). Class 1 is bimodal.
PIXELS = np.random.default_rng(0).gamma(20, np.repeat([0.1, 0.2, 0.6], [400, 200, 200]), (2, 800))
RESERVED_CLASS_KEYS = {"code", "name", "color", "pixels", "mean", "covariance"}


def build_model_parameters(interface, excluded_interfaces=()):
    """Parametrise `model_name` over the registered models that implement `interface`."""
    model_names = [
        spec.name
        for spec in MODEL_SPECS
        if issubclass(spec.model_class, interface)
        and not issubclass(spec.model_class, excluded_interfaces)
    ]
    return pytest.mark.parametrize("model_name", model_names)


def fit_named_model(model_name):
    return Signatures.fit(PIXELS.T, LABELS, model=model_name).model


@build_model_parameters(ClassModel)
def test_fit_returns_the_registered_class_with_moments_and_log_scores(model_name):
    model = fit_named_model(model_name)
    assert type(model) is find_model_spec(model_name).model_class
    assert model.is_defined_by_moments == (model_name == "gaussian")
    assert (model.means.shape, model.covariances.shape) == ((2, 2), (2, 2, 2))
    assert all(map(is_invertible, model.covariances))
    log_scores = model.compute_log_scores(PIXELS)
    assert (log_scores.shape, log_scores.dtype) == ((2, 800), np.float64)
    assert (log_scores.argmax(axis=0) == LABELS).mean() > 0.8


@build_model_parameters(ClassModel)
def test_class_parameters_have_the_declared_names_and_one_entry_per_class(model_name):
    model = fit_named_model(model_name)
    parameters = model.get_class_parameters()
    assert set(parameters) == set(model.class_parameter_names)
    assert not set(parameters) & RESERVED_CLASS_KEYS
    assert all(len(values) == model.n_classes for values in parameters.values())


@build_model_parameters(ClassModel)
def test_saving_and_pickling_preserve_the_log_scores(model_name):
    signatures = Signatures.fit(PIXELS.T, LABELS, model=model_name)
    expected = signatures.model.compute_log_scores(PIXELS)
    save_signatures(signatures, "signatures.json")
    for restored in (load_signatures("signatures.json"), pickle.loads(pickle.dumps(signatures))):
        np.testing.assert_allclose(restored.model.compute_log_scores(PIXELS), expected, rtol=1e-12)


@build_model_parameters(ClassModel)
def test_argmin_classifier_maximizes_log_prior_plus_log_score(model_name):
    model, log_priors = fit_named_model(model_name), np.log([0.02, 0.98])
    expected = (model.compute_log_scores(PIXELS) + log_priors[:, None]).argmax(axis=0)
    assert np.array_equal(model.build_argmin_classifier(log_priors)(PIXELS), expected)


@build_model_parameters(ClassModel)
def test_select_classes_preserves_log_score_differences(model_name):
    model = fit_named_model(model_name)
    reversed_scores = model.select_classes(np.array([1, 0])).compute_log_scores(PIXELS)
    expected = np.diff(model.compute_log_scores(PIXELS), axis=0)
    np.testing.assert_allclose(-np.diff(reversed_scores, axis=0), expected, atol=1e-8)


@build_model_parameters(DensityModel)
def test_select_classes_preserves_log_likelihoods(model_name):
    model = fit_named_model(model_name)
    log_likelihoods = model.select_classes(np.array([1])).compute_log_likelihoods(PIXELS)
    np.testing.assert_allclose(log_likelihoods, model.compute_log_likelihoods(PIXELS)[1:])


@build_model_parameters(DensityModel)
def test_only_sar_models_have_a_sar_scale(model_name):
    expected = SarScale.INTENSITY if model_name in ("gamma", "fisher") else None
    assert fit_named_model(model_name).sar_scale == expected


@build_model_parameters(DensityModel)
def test_marginal_density_equals_the_integral_over_the_other_band(model_name):
    model, band_values = fit_named_model(model_name), np.linspace(-60, 60, 12_001)
    if model.sar_scale:
        band_values = band_values[band_values >= model.floor[0, 0]]
    pixels = np.array([band_values, np.full(len(band_values), 3.0)])
    integrals = np.exp(model.compute_log_likelihoods(pixels)).sum(axis=1) * 0.01
    marginal_model = model.marginalize_to_bands(np.array([1]))
    densities = np.exp(marginal_model.compute_log_likelihoods(np.array([[3.0]])))
    np.testing.assert_allclose(densities[:, 0], integrals, rtol=1e-3)


@build_model_parameters(SupportsMissingBands)
def test_pixels_with_a_missing_band_get_the_scores_of_the_marginal_model(model_name):
    model, pixels = fit_named_model(model_name), PIXELS * [[np.nan], [1]]
    expected = model.marginalize_to_bands(np.array([1])).compute_log_scores(PIXELS[1:])
    np.testing.assert_allclose(model.compute_marginal_log_likelihoods(pixels), expected, atol=1e-8)


@build_model_parameters(SupportsSignatureExtension, excluded_interfaces=SupportsSar)
def test_with_updated_moments_updates_every_component(model_name):
    def scale_moments(model, responsibilities):
        assert responsibilities.shape == (model.n_classes, 800)
        return 2 * model.means, 4 * model.covariances

    model = fit_named_model(model_name)
    scaled_model = model.with_updated_moments(scale_moments, PIXELS, ONE_HOT_LABELS)
    np.testing.assert_allclose(
        scaled_model.compute_log_likelihoods(2 * PIXELS),
        model.compute_log_likelihoods(PIXELS) - np.log(4),
    )


def test_with_updated_moments_gives_each_mixture_component_its_responsibilities():
    def shift_means(model, responsibilities):
        counts = responsibilities.sum(axis=1, keepdims=True)
        return responsibilities @ (PIXELS.T + 5) / counts, model.covariances

    model = fit_named_model("mixture")
    shifted_model = model.with_updated_moments(shift_means, PIXELS, ONE_HOT_LABELS)
    means = model.components[1].means
    assert len(means) > 1
    np.testing.assert_allclose(shifted_model.components[1].means, means + 5, atol=0.1)


@build_model_parameters(SupportsSar)
def test_with_intensity_gains_gives_the_density_of_scaled_pixels(model_name):
    model, gains = fit_named_model(model_name), np.array([2, 5])
    np.testing.assert_allclose(
        model.with_intensity_gains(gains).compute_log_likelihoods(PIXELS * gains[:, None]),
        model.compute_log_likelihoods(PIXELS) - np.log(10),
    )


@build_model_parameters(SupportsPValues)
def test_confidence_level_counts_the_thresholds_above_the_p_value(model_name):
    model, thresholds = fit_named_model(model_name), np.array([0.995, 0.75, 0.5, 0.1, 0.01, 1e-7])
    labels = np.where(np.arange(800) % 7, LABELS, 1 - LABELS)
    expected = (model.compute_p_values(PIXELS, labels)[:, None] < thresholds).sum(axis=1)
    assert len(set(expected)) >= len(thresholds)
    assert np.array_equal(model.compute_confidence_levels(PIXELS, labels, thresholds), expected)
