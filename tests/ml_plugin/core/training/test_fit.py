import numpy as np
import pytest

from support.model_fitting import fit_signatures

from maxlik import Feedback, Signatures
from maxlik.ml_plugin.common.options import ModelType
from maxlik.ml_plugin.core.models.samples import TrainingSamples
from maxlik.ml_plugin.core.training.fit import fit_model
from maxlik.ml_plugin.core.training.model_config import ModelConfig


def build_point_samples(*class_pixels):
    """Return training samples, one ROI per pixel, from one (n_pixels, n_bands) array per class."""
    pixels = np.concatenate(class_pixels).T
    labels = np.repeat(np.arange(len(class_pixels)), [len(values) for values in class_pixels])
    bands = [f"band {band}" for band in range(len(pixels))]
    return TrainingSamples(
        pixels, labels, np.arange(len(labels)), "abcdef"[: len(class_pixels)], bands
    )


def compute_shrunk_covariances(class_pixels, strength, ridge):
    """Return the shrinkage covariances of docs/methods.md, for classes of equal size."""
    n_pixels, n_bands = class_pixels[0].shape
    covariances = np.array([np.cov(pixels.T) for pixels in class_pixels])
    pooled = covariances.mean(axis=0)
    pooled_weight = strength * n_bands / (strength * n_bands + n_pixels - 1)
    diagonal_weight = ridge * n_bands / (n_bands + len(class_pixels) * (n_pixels - 1))
    blended = (1 - pooled_weight) * covariances + pooled_weight * pooled
    return (1 - diagonal_weight) * blended + diagonal_weight * np.diag(np.diag(pooled))


def test_tuning_raises_prior_strength_for_equal_covariances(rng):
    class_pixels = [rng.normal(mean, 1, (40, 20)) for mean in rng.normal(0, 0.5, (6, 20))]
    fit_result = fit_model(build_point_samples(*class_pixels), ModelConfig(), Feedback())
    estimator = fit_result.model_config.covariance_estimator
    assert estimator.prior_strength > 1
    expected = compute_shrunk_covariances(class_pixels, estimator.prior_strength, estimator.ridge)
    np.testing.assert_allclose(fit_result.model.covariances, expected, atol=1e-12)


def test_tuning_lowers_prior_strength_for_unequal_variances(rng):
    class_pixels = [rng.normal(0, deviation, (60, 4)) for deviation in (1, 5, 100)]
    assert (
        fit_model(
            build_point_samples(*class_pixels), ModelConfig(), Feedback()
        ).model_config.covariance_estimator.prior_strength
        < 1
    )


def test_tuning_raises_the_ridge_for_many_independent_bands(rng):
    class_pixels = [rng.normal(mean, 1, (20, 60)) for mean in rng.normal(0, 0.4, (4, 60))]
    assert (
        fit_model(
            build_point_samples(*class_pixels), ModelConfig(), Feedback()
        ).model_config.covariance_estimator.ridge
        > 0.05
    )


def test_model_selection_keeps_the_gaussian_without_a_significant_gain(rng):
    class_pixels = [mean + rng.standard_t(8, (60, 5)) for mean in (0, 1)]
    fit_result = fit_model(
        build_point_samples(*class_pixels), ModelConfig(ModelType.BEST), Feedback()
    )
    baseline, *candidates = fit_result.candidate_cv_results.values()
    assert 0 < max(candidate.compute_paired_z_score(baseline) for candidate in candidates) < 1
    assert fit_result.model.model_name == "gaussian"


def test_tuning_keeps_the_default_shrinkage_without_a_significant_gain(rng):
    class_pixels = [rng.normal(mean, 1, (30, 3)) for mean in (0, 1)]
    np.testing.assert_allclose(
        fit_signatures(*class_pixels).model.covariances,
        compute_shrunk_covariances(class_pixels, 1, 0.05),
    )


def test_temperature_is_high_for_few_rois_of_correlated_pixels(rng):
    rois = np.arange(300) // 25
    pixels = rng.normal(size=(12, 6))[rois] + rng.normal(0, 0.5, (300, 6))
    assert Signatures.fit(pixels, rois % 2, rois).temperature >= 3
    assert Signatures.fit(pixels, rois % 2, rois, covariance="per_class").temperature == 1
    independent_pixels = [rng.normal(mean, 1, (2000, 2)) for mean in (0, 1)]
    assert fit_signatures(*independent_pixels).temperature == 1


def test_self_training_moves_a_mean_at_most_halfway_and_ignores_outliers(rng):
    class_pixels = [rng.normal(mean, 1, (100, 1)) for mean in (0, 20)]
    image = np.concatenate([rng.normal(1, 0.3, 1000), rng.normal(-40, 1, 500)])
    means = fit_model(
        build_point_samples(*class_pixels), ModelConfig(), Feedback(), image[None]
    ).model.means.ravel()
    assert means == pytest.approx(
        [(class_pixels[0].mean() + 1) / 2, class_pixels[1].mean()], abs=0.02
    )


@pytest.mark.parametrize(
    ("model", "topics"),
    [
        ("gaussian", ["Covariance"]),
        ("student", ["Covariance", "Degrees of freedom"]),
        ("mixture", ["Covariance", "Components"]),
        ("fisher", ["SAR scale", "Looks"]),
    ],
)
def test_notes_describe_the_model_and_its_parameters(rng, model, topics):
    assert list(fit_signatures(rng.gamma(4, 1, (50, 1)), model=model).notes) == ["Model", *topics]


def test_model_selection_selects_the_generating_model(rng):
    pixels_a = [rng.normal(center, 0.5, (400, 2)) for center in ((3, 3), (-3, -3), (0, 6))]
    pixels_b = [rng.normal(center, 0.5, (400, 2)) for center in ((0, 0), (3, 7), (-3, 3))]
    assert (
        fit_signatures(np.vstack(pixels_a), np.vstack(pixels_b), model="best").model.model_name
        == "mixture"
    )
    gaussian_pixels = [rng.normal(mean, 1, (500, 5)) for mean in (0, 1)]
    assert fit_signatures(*gaussian_pixels, model="best").model.model_name == "gaussian"
