import numpy as np
import pytest

from support.model_fitting import fit_signatures

from maxlik import Signatures
from maxlik.ml_plugin.common.errors import TrainingError
from maxlik.ml_plugin.core.models.covariance import CovarianceEstimator
from maxlik.ml_plugin.core.models.moments import ClassMoments

PIXELS_A = np.array([[0.0, 0], [1, 2], [2, 1]])  # covariance [[1, 0.5], [0.5, 1]]
PIXELS_B = np.array([[8.0, 9], [8, 11], [10, 10], [12, 9], [12, 11]])  # [[4, 0], [0, 1]]


@pytest.mark.parametrize(
    ("covariance_type", "expected"),
    [
        ("per_class", [[[1, 0.5], [0.5, 1]], [[4, 0], [0, 1]]]),
        ("pooled", [[[3, 1 / 6], [1 / 6, 1]]] * 2),
        ("diagonal", [[[1, 0], [0, 1]], [[4, 0], [0, 1]]]),
    ],
)
def test_unregularized_covariances_match_a_manual_calculation(covariance_type, expected):
    covariances = fit_signatures(PIXELS_A, PIXELS_B, covariance=covariance_type).model.covariances
    np.testing.assert_allclose(covariances, expected, atol=1e-12)


def test_shrinkage_matches_a_manual_calculation():
    moments = ClassMoments.from_pixels(
        np.vstack([PIXELS_A, PIXELS_B]).T, np.repeat([0, 1], [3, 5]), 2
    )
    covariances = CovarianceEstimator(prior_strength=3, ridge=0.6)(
        moments, np.array([1, 0.25]), "ab", "xy"
    )
    # The classes have effective sample sizes of 2 and 4 × 0.25. The prior counts as 3 × 2.
    pooled = np.array([[3, 1 / 6], [1 / 6, 1]])
    covariance_a = (2 * np.array([[1, 0.5], [0.5, 1]]) + 6 * pooled) / 8
    covariance_b = (1 * np.array([[4, 0], [0, 1]]) + 6 * pooled) / 7
    ridge = 0.6 * 2 / (2 + 3)
    np.testing.assert_allclose(
        covariances, (1 - ridge) * np.array([covariance_a, covariance_b]) + ridge * np.diag([3, 1])
    )


@pytest.mark.parametrize("model_name", ["gaussian", "mixture", "student"])
def test_shrinkage_uses_the_effective_sample_size_of_correlated_pixels(model_name):
    pixels_a, pixels_b = np.repeat([[0.0], [2]], 5, axis=0), np.repeat([[100.0], [106]], 5, axis=0)
    model = fit_signatures(pixels_a, pixels_b, rois=np.arange(20) // 5, model=model_name).model
    covariances = model.covariances.ravel()
    if model_name == "mixture":
        covariances = [gaussians.covariances.item() for gaussians in model.components]
    if model_name == "student":
        covariances = covariances * (model.dof - 2) / model.dof
    # Each class has an effective sample size of 9 / 5. The prior counts as 1.
    class_variances, pooled, ridge = np.array([10 / 9, 10]), 50 / 9, 0.05 / (1 + 2 * 9 / 5)
    blended = (9 / 5 * class_variances + pooled) / (9 / 5 + 1)
    np.testing.assert_allclose(covariances, (1 - ridge) * blended + ridge * pooled)


def test_per_class_covariance_needs_more_pixels_than_bands():
    with pytest.raises(TrainingError, match='"a" has 1 training pixel,.* 1 band needs.* 2'):
        Signatures.fit([1, 5, 6], list("abb"), covariance="per_class")


@pytest.mark.parametrize("model", ["gaussian", "mixture", "student", "best"])
def test_shrinkage_fits_classes_with_fewer_pixels_than_bands(rng, model):
    means = rng.normal(0, 2, (3, 50))
    class_pixels = [mean + rng.normal(size=(size, 50)) for mean, size in zip(means, (1, 5, 12))]
    signatures = fit_signatures(*class_pixels, model=model)
    labels = np.repeat([0, 1, 2], 100)
    assert (signatures.predict(means[labels] + rng.normal(size=(300, 50))) == labels).mean() > 0.95


def test_shrinkage_is_invariant_to_units_and_redundant_bands(rng):
    class_pixels = [
        rng.normal(mean, deviation, (15, 4)) for mean, deviation in ((0, 1), (1, 2), (2, 0.5))
    ]
    test_pixels = rng.normal(1, 2, (2000, 4))
    expected = fit_signatures(*class_pixels).predict(test_pixels)

    def rescale_bands(pixels):
        return pixels * [1e-7, 1, 1e4, 30] + [0, 2e9, 0, -5]

    def add_redundant_bands(pixels):
        return np.column_stack(
            [np.full(len(pixels), 0.1), pixels, pixels[:, 1], 3 * pixels[:, 2] + 1]
        )

    for transform in (rescale_bands, add_redundant_bands):
        signatures = fit_signatures(*map(transform, class_pixels))
        assert np.array_equal(signatures.predict(transform(test_pixels)), expected)
    assert (signatures.used_band_indices, signatures.dropped_band_indices) == (
        (1, 2, 3, 4),
        (0, 5, 6),
    )


def test_shrinkage_classifies_zero_variance_classes_by_distance():
    signatures = fit_signatures(np.array([[1.0, 5]] * 3), np.array([[9.0, 2]]))
    assert signatures.predict([[2, 5], [8, 1]]).tolist() == [0, 1]


def test_singular_covariance_error_names_the_class_the_counts_and_the_remedy(rng):
    pixels, labels = rng.normal(size=(25, 7)), ["water"] * 5 + ["land"] * 20
    with pytest.raises(
        TrainingError, match=r'"water" has 5 training pixels.* 7 bands needs at least 8.*automatic'
    ):
        Signatures.fit(pixels, labels, covariance="per_class")
    pixels[:, 2] = pixels[:, 0] + pixels[:, 1]
    with pytest.raises(TrainingError, match="combination"):
        Signatures.fit(pixels, ["land"] * 25, covariance="per_class")
