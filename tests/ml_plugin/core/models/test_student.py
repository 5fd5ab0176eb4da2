"""The Student's t model recovers known parameters, and its density equals scipy's."""

import numpy as np
import pytest
from scipy import stats

from support.model_fitting import COVARIANCE, N_PIXELS, assert_uniform_p_values, fit_signatures

from maxlik.ml_plugin.core.scoring.scorer import ZERO_ERROR_BOUND


@pytest.mark.skipif(not hasattr(stats, "multivariate_t"), reason="multivariate_t needs scipy 1.6")
def test_student_fit_recovers_parameters_and_matches_scipy():
    class_pixels = [
        stats.multivariate_t([mean] * 3, COVARIANCE, dof).rvs(N_PIXELS, mean)
        for mean, dof in ((10, 4), (50, 15))
    ]
    signatures = fit_signatures(*class_pixels, model="student")
    model = signatures.model
    np.testing.assert_allclose(model.dof, [4, 15], rtol=0.15)
    scale = model.covariances[0] * (model.dof[0] - 2) / model.dof[0]
    np.testing.assert_allclose(scale, COVARIANCE, atol=0.2)
    expected = stats.multivariate_t(model.means[0], scale, model.dof[0]).logpdf(class_pixels[0])
    np.testing.assert_allclose(signatures.log_likelihoods(class_pixels[0])[:, 0], expected)
    assert_uniform_p_values(model, class_pixels[0])
    critical_costs = model.compute_critical_costs(
        np.zeros(2), model.compute_p_values(class_pixels[0][:5].T, np.zeros(5, int))
    )
    np.testing.assert_allclose(
        critical_costs[0],
        model.build_discriminant_scorer(np.zeros(2), ZERO_ERROR_BOUND)(class_pixels[0][:5].T)[0],
    )


def test_student_fit_ties_the_dof_of_classes_with_similar_tails(rng):
    class_pixels = [mean + rng.standard_t(5, (300, 1)) for mean in (0, 10, 20)]
    assert len(set(fit_signatures(*class_pixels, model="student").model.dof)) == 1


def test_student_fit_is_robust_to_outliers(rng):
    pixels = rng.normal(0, 1, (1000, 2))
    pixels[:50] += 60
    assert abs(fit_signatures(pixels, model="student").model.means).max() < 0.15
