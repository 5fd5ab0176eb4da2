"""The standard maximum likelihood model: one multivariate normal distribution per class.

-2 log(prior × likelihood) = Mahalanobis² + log det(covariance) - 2 log prior + n_bands log 2π
"""

from __future__ import annotations

import numpy as np

from ...common.lazy_imports import special
from ..scoring.missing_bands import compute_marginal_distances
from ..scoring.quadratic_forms import build_linear_discriminant_scorer, build_quadratic_scorer
from ..scoring.scorer import RoundingErrorBound, Scorer
from .capabilities import TestStatistic
from .class_model import ClassModel
from .covariance import CovarianceEstimator
from .density import DensityModel, split_minimum_offset
from .samples import TrainingSamples


class GaussianModel(DensityModel):
    """Quadratic discriminant analysis, or linear discriminant analysis if covariances are tied."""

    model_name = "gaussian"
    display_name = "Gaussian"
    is_defined_by_moments = True

    def build_scorer(
        self, log_priors: np.ndarray, tolerance: RoundingErrorBound
    ) -> tuple[Scorer, float]:
        """Return a scorer and a constant whose sum is -2 log(prior × Gaussian density).

        `log_priors` is (n_classes,). The rounding error is at most `tolerance`.
        """
        offsets, constant = self._compute_cost_offsets(log_priors)
        return build_quadratic_scorer(self.factorization, offsets, tolerance), constant

    def build_discriminant_scorer(
        self, log_priors: np.ndarray, tolerance: RoundingErrorBound
    ) -> Scorer:
        """Return the linear discriminant scorer if covariances are tied, else the quadratic one.

        `log_priors` is (n_classes,). The rounding error is at most `tolerance`.
        """
        if self.factorization.is_tied:
            offsets, _ = self._compute_cost_offsets(log_priors)
            return build_linear_discriminant_scorer(self.factorization, offsets)
        return super().build_discriminant_scorer(log_priors, tolerance)

    def compute_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return chi-square p-values (n_pixels,) of `pixels` (n_bands, n_pixels) for `labels`."""
        return special.chdtrc(self.n_bands, self.compute_squared_mahalanobis(pixels, labels))

    def compute_test_statistic(
        self, label: int, pixels: np.ndarray, p_value_thresholds: np.ndarray
    ) -> TestStatistic:
        """Return squared Mahalanobis distances (n_pixels,) of `pixels` from the class `label`.

        The critical values are the distances whose chi-square p-values are `p_value_thresholds`.
        """
        (squared_distances,) = self.class_distance_scorers[label](pixels)
        return TestStatistic(squared_distances, special.chdtri(self.n_bands, p_value_thresholds))

    def compute_marginal_log_likelihoods(self, pixels: np.ndarray) -> np.ndarray:
        """Return marginal Gaussian log densities (n_classes, n_pixels).

        `pixels` (n_bands, n_pixels) is NaN in missing bands.
        """
        squared_distances, log_determinants, n_valid_bands = compute_marginal_distances(
            self.factorization, pixels
        )
        return -0.5 * (squared_distances + log_determinants + n_valid_bands * np.log(2 * np.pi))

    def compute_marginal_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return marginal chi-square p-values (n_pixels,) for the class `labels`.

        `pixels` (n_bands, n_pixels) is NaN in missing bands.
        """
        marginals = compute_marginal_distances(self.factorization, pixels)
        return special.chdtrc(marginals.n_valid_bands, marginals.get_label_distances(labels))

    def compute_critical_costs(
        self, log_priors: np.ndarray, p_value_thresholds: np.ndarray
    ) -> np.ndarray | None:
        """Return the costs (n_classes, n_thresholds) at the chi-square critical values.

        Those are for `p_value_thresholds` (n_thresholds,). A cost is -2 (log prior + log score),
        for `log_priors` (n_classes,). Return None for tied covariances.
        """
        if self.factorization.is_tied:  # A linear discriminant omits the distance's quadratic term.
            return None
        offsets, _ = self._compute_cost_offsets(log_priors)
        return offsets[:, None] + special.chdtri(self.n_bands, p_value_thresholds)

    def _compute_cost_offsets(self, log_priors: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the pixel-independent cost terms, as offsets (n_classes,) and a constant."""
        normalizers = self.factorization.log_determinants + self.n_bands * np.log(2 * np.pi)
        return split_minimum_offset(normalizers - 2 * log_priors)


def fit_gaussian(samples: TrainingSamples, estimator: CovarianceEstimator) -> GaussianModel:
    """Return the Gaussians with the class means of `samples` and covariances from `estimator`."""
    moments = samples.moments
    covariances = estimator(
        moments, samples.effective_sample_ratio, samples.class_names, samples.band_names
    )
    return GaussianModel(moments.means, covariances)


def to_density_model(model: ClassModel) -> DensityModel:
    """Return `model` if it has class densities, and otherwise the Gaussians of its moments."""
    if isinstance(model, DensityModel):
        return model
    return GaussianModel(model.means, model.covariances)
