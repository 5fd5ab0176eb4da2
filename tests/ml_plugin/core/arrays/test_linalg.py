"""Tests of Cholesky whitening."""

import numpy as np
import pytest

from maxlik.ml_plugin.core.arrays.linalg import compute_whitening


@pytest.mark.parametrize("single_threaded", [False, True])
@pytest.mark.parametrize("n_bands", [1, 2, 7])
def test_whitened_pixels_have_identity_covariance(rng, n_bands, single_threaded):
    pixels = rng.normal(size=(n_bands, n_bands)) @ rng.normal(size=(n_bands, 50))
    covariance = np.atleast_2d(np.cov(pixels))
    matrix, cholesky_diagonal = compute_whitening(covariance, single_threaded=single_threaded)
    np.testing.assert_allclose(np.cov(matrix @ pixels), np.eye(n_bands), atol=1e-9)
    assert cholesky_diagonal.prod() ** 2 == pytest.approx(np.linalg.det(covariance))
