"""Tests that pixels with missing bands get their marginal scores, without a model per pattern."""

import numpy as np
import pytest
from scipy import stats

from support.gdal_io import read_raster, write_raster
from support.synthetic_scenes import SyntheticScene

import maxlik
from maxlik.ml_plugin.common.errors import NoValidPixelsError
from maxlik.ml_plugin.common.options import RuleSpace
from maxlik.ml_plugin.core.arrays import tile
from maxlik.ml_plugin.core.models.density import DensityModel
from maxlik.ml_plugin.core.models.mixture import GaussianMixtureModel

IMAGE_SIZE = 48
N_BANDS = 14
SCENE = SyntheticScene(IMAGE_SIZE, N_BANDS, 4, parcel_size=12, seed=5, noise_sigma=150)
PIXELS = SCENE.generate_pixels()


def fit_signatures(model_name):
    """Return signatures of the scene. A mixture has two of the scene's classes in each class."""
    codes = SCENE.build_ground_truth().ravel()
    if model_name == "mixture":
        codes = (codes + 1) // 2
    return maxlik.Signatures.fit(PIXELS.reshape(N_BANDS, -1).T, codes, model=model_name)


def record_marginalizations(monkeypatch, model_type):
    """Return a list that receives the bands of each call of `model_type.marginalize_to_bands`."""
    calls = []
    original_method = model_type.marginalize_to_bands

    def record_call(model, band_indices):
        calls.append(band_indices)
        return original_method(model, band_indices)

    monkeypatch.setattr(model_type, "marginalize_to_bands", record_call)
    return calls


def test_marginal_log_likelihoods_equal_scipy_for_any_number_of_missing_bands(rng):
    model = fit_signatures("gaussian").model
    pixels = PIXELS.reshape(N_BANDS, -1)[:, :140].astype(float)
    for index, pixel in enumerate(pixels.T):
        n_missing = 1 + index % (N_BANDS - 1)
        pixel[rng.permutation(N_BANDS)[:n_missing]] = np.nan
    for pixel, actual in zip(pixels.T, model.compute_marginal_log_likelihoods(pixels).T):
        valid_mask = ~np.isnan(pixel)
        submatrix = np.ix_(valid_mask, valid_mask)
        expected = [
            stats.multivariate_normal.logpdf(
                pixel[valid_mask], mean[valid_mask], covariance[submatrix]
            )
            for mean, covariance in zip(model.means, model.covariances)
        ]
        assert actual == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("model_name", "options"),
    [
        ("gaussian", {"reject_fraction": 0.1, "max_distance": 4, "min_probability": 0.7}),
        ("gaussian", {"smoothing": 1, "priors": {1: 0, 2: 0.7}}),
        ("student", {"reject_fraction": 0.1, "rule_space": RuleSpace.LOG_LIKELIHOODS}),
        ("mixture", {"rule_space": RuleSpace.LOG_LIKELIHOODS}),
        ("gamma", {"reject_fraction": 0.1}),
        ("gaussian", {"rule": "mahalanobis_distance", "reject_fraction": 0.1}),
        ("gaussian", {"rule": "minimum_distance", "max_distance": 600}),
        ("gaussian", {"rule": "spectral_angle", "max_distance": 6}),
    ],
)
def test_classify_with_batched_patterns_equals_one_model_per_pattern(
    model_name, options, monkeypatch
):
    signatures = fit_signatures(model_name)
    rng = np.random.default_rng(1)
    band_valid_mask = rng.random((N_BANDS, 20, 20)) > np.linspace(0, 0.6, 20)
    write_raster("image.tif", PIXELS[:, 6:26, 6:26] * band_valid_mask, nodata=0)
    marginalizations = record_marginalizations(monkeypatch, DensityModel)

    def classify_image(name):
        outputs = {"output": f"{name}.tif", "rule_images": f"{name}_rules.tif"}
        maxlik.classify(
            "image.tif", signatures, partial_pixels=True, ignore_scale=True, **outputs, **options
        )

    classify_image("batched")
    if model_name != "gamma":
        assert len(marginalizations) < 10
    monkeypatch.setattr(tile, "_MIN_PATTERN_PIXELS", 0)
    classify_image("per_pattern")
    assert len(marginalizations) > 100
    assert np.array_equal(read_raster("batched.tif"), read_raster("per_pattern.tif"))
    np.testing.assert_allclose(
        read_raster("batched_rules.tif"), read_raster("per_pattern_rules.tif"), rtol=1e-5, atol=2e-6
    )


def test_mixture_p_values_marginalize_only_for_classes_with_several_components(rng, monkeypatch):
    gaussian_model = fit_signatures("gaussian").model
    model = GaussianMixtureModel.from_subclasses(
        gaussian_model.select_classes(np.arange(2)),
        gaussian_model.select_classes(np.arange(3)),
        np.array([0, 1, 1]),
    )
    pixels = np.where(rng.random((N_BANDS, 40)) < 0.2, np.nan, PIXELS[:, 0, :40])
    labels = (np.arange(40) < 3).astype(np.uint8)  # three pixels of the two-component class
    expected = DensityModel.compute_marginal_p_values(model, pixels, labels)
    marginalizations = record_marginalizations(monkeypatch, GaussianMixtureModel)
    assert model.compute_marginal_p_values(pixels, labels) == pytest.approx(expected)
    assert expected.max() > 0.1
    assert len(marginalizations) == 3


def test_prior_estimation_fails_if_every_pixel_has_a_missing_band():
    band_valid_mask = np.arange(N_BANDS)[:, None, None] != np.arange(IMAGE_SIZE) % N_BANDS
    write_raster("image.tif", PIXELS * band_valid_mask, nodata=0)
    signatures = fit_signatures("gaussian")
    with pytest.raises(NoValidPixelsError, match="(?i)priors"):
        maxlik.classify("image.tif", signatures, "map.tif", partial_pixels=True, priors="estimated")
