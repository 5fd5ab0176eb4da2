"""The Gaussian model recovers known parameters, and its density equals scipy's."""

import csv

import numpy as np
from scipy import stats

from support.model_fitting import COVARIANCE, N_PIXELS, assert_uniform_p_values, fit_signatures

from maxlik import Signatures


def test_gaussian_fit_matches_a_manual_calculation_in_one_band():
    signatures = Signatures.fit([9, 10, 11, 10, 12, 14], list("SSSTTT"), covariance="per_class")
    assert signatures.model.covariances.ravel().tolist() == [1, 4]
    assert [signatures.class_names[code - 1] for code in signatures.predict([10, 11, 6])] == list(
        "SST"
    )


def test_gaussian_model_predicts_the_taihang_training_labels(real_data_directory):
    with open(real_data_directory / "taihang_samples.csv") as file:
        names, *bands = zip(*list(csv.reader(file))[1:])
    pixels = np.array(bands, float).T
    signatures = Signatures.fit(pixels, names, covariance="per_class")
    assert tuple(signatures.class_names[code - 1] for code in signatures.predict(pixels)) == names


def test_gaussian_fit_recovers_parameters_and_matches_scipy(rng):
    pixels = rng.multivariate_normal([10, 20, 30], COVARIANCE, N_PIXELS)
    signatures = fit_signatures(pixels, 3 * pixels)
    model = signatures.model
    np.testing.assert_allclose(model.means[0], [10, 20, 30], atol=0.05)
    np.testing.assert_allclose(model.covariances[0], COVARIANCE, atol=0.12)
    expected = stats.multivariate_normal(model.means[0], model.covariances[0]).logpdf(pixels)
    np.testing.assert_allclose(signatures.log_likelihoods(pixels)[:, 0], expected)
    assert_uniform_p_values(model, pixels)
