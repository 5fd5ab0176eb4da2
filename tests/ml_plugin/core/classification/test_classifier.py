"""Each output of `TileClassifier` equals a direct computation with scipy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from support import reference_classifier
from support.mean_field_helpers import compute_smoothed_costs
from support.synthetic_scenes import SyntheticScene

from maxlik import Signatures
from maxlik.ml_plugin.common.options import Rule, RuleSpace
from maxlik.ml_plugin.core.arrays.tile import Tile
from maxlik.ml_plugin.core.classification.classifier import (
    CONFIDENCE_P_VALUES,
    DecisionParameters,
    TileClassifier,
)
from maxlik.ml_plugin.core.legend.legend import build_map_classes
from maxlik.ml_plugin.core.models.gaussian import GaussianModel

MEANS = np.array([[3.0, 8], [6, 6], [8, 10]])
COVARIANCES = np.array([[[2, 0.5], [0.5, 1]], [[1, -0.8], [-0.8, 3]], [[4, 0], [0, 2]]])
SIGNATURES = Signatures(
    classes=build_map_classes([1, 2, 3], list("abc")),
    pixel_counts=np.array([3, 11, 31]),
    model=GaussianModel(MEANS, COVARIANCES),
    band_names=("", ""),
    used_band_indices=(0, 1),
)
PIXELS = np.random.default_rng(0).normal([[[6]], [[8]]], 2.5, (2, 30, 40))
SQUARED_DISTANCES = reference_classifier.compute_squared_mahalanobis(PIXELS, MEANS, COVARIANCES)
LOG_LIKELIHOODS = reference_classifier.compute_log_likelihoods(PIXELS, MEANS, COVARIANCES)
UNCLASSIFIED_LABEL = 3
NODATA_LABEL = 4


def classify_tile(*requested_outputs, tile=None, signatures=SIGNATURES, **overrides):
    """Return the outputs for `tile`, with `overrides` of the default decision parameters."""
    parameters = replace(DecisionParameters.with_equal_priors(3), **overrides)
    return TileClassifier(signatures, parameters, requested_outputs)(tile or Tile(PIXELS))


def take_at_labels(class_values, labels):
    """Return `class_values` (n_classes, n_rows, n_columns) at `labels` (n_rows, n_columns)."""
    return np.take_along_axis(class_values, labels[None].astype(np.int64), axis=0)[0]


@pytest.mark.parametrize("priors", [(0.7, 0.2, 0.1), (0.7, 0, 0.3)])
def test_posteriors_follow_bayes_rule(priors):
    outputs = classify_tile("probability", "rule_images", priors=np.array(priors))
    joint_densities = np.exp(LOG_LIKELIHOODS) * np.reshape(priors, (3, 1, 1))
    expected = joint_densities / joint_densities.sum(axis=0)
    assert np.array_equal(outputs["labels"], expected.argmax(axis=0))
    np.testing.assert_allclose(outputs["rule_images"], expected, atol=1e-6)
    np.testing.assert_allclose(outputs["probability"], expected.max(axis=0), atol=1e-6)


def test_rule_images_can_hold_log_likelihoods():
    outputs = classify_tile("rule_images", rule_space=RuleSpace.LOG_LIKELIHOODS)
    np.testing.assert_allclose(outputs["rule_images"], LOG_LIKELIHOODS, rtol=1e-6)


@pytest.mark.parametrize("smoothing", [0, 1])
def test_confidence_and_rejection_follow_the_chi_square_distribution(smoothing):
    reject_fractions = np.array([0.03, 0, 0.25])
    labels = classify_tile(smoothing=smoothing)["labels"]
    p_values = stats.chi2.sf(take_at_labels(SQUARED_DISTANCES, labels), 2)
    outputs = classify_tile("confidence", reject_fraction=reject_fractions, smoothing=smoothing)
    expected_levels = 1 + (p_values[..., None] < CONFIDENCE_P_VALUES).sum(axis=-1)
    assert np.array_equal(outputs["confidence"], expected_levels)
    expected_labels = np.where(p_values < reject_fractions[labels], UNCLASSIFIED_LABEL, labels)
    assert np.array_equal(outputs["labels"], expected_labels)


def test_min_probability_and_max_distance_reject_pixels():
    labels = LOG_LIKELIHOODS.argmax(axis=0)
    min_probabilities = np.array([0.9, 0, 0.6])
    rejected_mask = special.softmax(LOG_LIKELIHOODS, axis=0).max(axis=0) < min_probabilities[labels]
    rejected_mask |= take_at_labels(SQUARED_DISTANCES, labels) > 2**2
    outputs = classify_tile(min_probability=min_probabilities, max_distance=np.full(3, 2.0))
    assert np.array_equal(outputs["labels"], np.where(rejected_mask, UNCLASSIFIED_LABEL, labels))


def test_mahalanobis_rule_uses_the_pooled_covariance():
    pooled_covariance = (2 * COVARIANCES[0] + 10 * COVARIANCES[1] + 30 * COVARIANCES[2]) / 42
    distances = reference_classifier.compute_squared_mahalanobis(
        PIXELS, MEANS, [pooled_covariance] * 3
    )
    labels = classify_tile(rule=Rule.MAHALANOBIS_DISTANCE)["labels"]
    assert np.array_equal(labels, distances.argmin(axis=0))


@pytest.mark.parametrize("rule", [Rule.MINIMUM_DISTANCE, Rule.SPECTRAL_ANGLE])
def test_distance_and_angle_rules_equal_complex_plane_geometry(rule):
    complex_pixels = PIXELS[0] + 1j * PIXELS[1]
    complex_means = (MEANS[:, 0] + 1j * MEANS[:, 1])[:, None, None]
    if rule == Rule.SPECTRAL_ANGLE:
        expected = abs(np.angle(complex_pixels / complex_means, deg=True))
    else:
        expected = abs(complex_pixels - complex_means)
    outputs = classify_tile("rule_images", rule=rule)
    assert np.array_equal(outputs["labels"], expected.argmin(axis=0))
    np.testing.assert_allclose(outputs["rule_images"], expected, atol=1e-4)


def test_pixel_with_a_missing_band_is_classified_by_the_marginal_density(rng):
    band_valid_mask = rng.random(PIXELS.shape) > 0.3
    expected = np.where(band_valid_mask.all(axis=0), LOG_LIKELIHOODS.argmax(axis=0), NODATA_LABEL)
    for band_index in (0, 1):
        single_band_mask = band_valid_mask[band_index] & ~band_valid_mask[1 - band_index]
        sigmas = np.sqrt(COVARIANCES[:, band_index, band_index])
        values = PIXELS[band_index][single_band_mask]
        densities = stats.norm(MEANS[:, band_index], sigmas).pdf(values[:, None])
        expected[single_band_mask] = densities.argmax(axis=1)
    tile = Tile(PIXELS, band_valid_mask.any(axis=0), band_valid_mask)
    assert np.array_equal(classify_tile(tile=tile)["labels"], expected)


@pytest.mark.parametrize(("temperature", "expected_beta"), [(1, 0.2), (2, 0.4), (8, 0.6)])
def test_temperature_multiplies_the_smoothing_weight_by_at_most_three(temperature, expected_beta):
    signatures = replace(SIGNATURES, temperature=temperature)
    posteriors = classify_tile("rule_images", signatures=signatures, smoothing=0.2)["rule_images"]
    costs = compute_smoothed_costs(-2 * LOG_LIKELIHOODS.reshape(3, -1), Tile(PIXELS), expected_beta)
    expected = special.softmax(-costs / 2, axis=0)
    np.testing.assert_allclose(posteriors.reshape(3, -1), expected, atol=1e-4)


@pytest.mark.parametrize("covariance", ["per_class", "pooled"])
def test_mixed_precision_posteriors_are_accurate_to_six_decimals(covariance):
    synthetic_scene = SyntheticScene(200, parcel_size=20)
    pixels = synthetic_scene.generate_pixels()
    pixel_rows = pixels.reshape(6, -1).T
    true_codes = synthetic_scene.build_ground_truth().ravel()
    signatures = Signatures.fit(pixel_rows, true_codes, covariance=covariance)
    log_likelihoods = [
        stats.multivariate_normal(*moments).logpdf(pixel_rows)
        for moments in zip(signatures.model.means, signatures.model.covariances)
    ]
    expected = special.softmax(log_likelihoods, axis=0).reshape(8, 200, 200)
    parameters = DecisionParameters.with_equal_priors(8)
    outputs = TileClassifier(signatures, parameters, {"probability", "rule_images"})(Tile(pixels))
    # The scene has both ambiguous pixels and pixels whose posterior rounds to 1.
    assert 0.01 < (expected.max(axis=0) < 1 - 1e-6).mean() < 0.999
    assert np.array_equal(outputs["labels"], expected.argmax(axis=0))
    assert abs(outputs["rule_images"] - expected).max() < 1e-6
    assert abs(outputs["probability"] - expected.max(axis=0)).max() < 1e-6
