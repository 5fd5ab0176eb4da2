"""The multivariate Student's t model, for classes with outliers and mixed pixels.

With q the squared Mahalanobis distance under the class covariance, and ν the degrees of freedom,

    -2 log likelihood = (ν + n_bands) log(1 + q / (ν - 2)) + log det(covariance) + constant.

The fit alternates EM steps, which down-weight outliers, with a grid search for ν. EM estimates a
scale matrix; the covariance is ν / (ν - 2) times that matrix.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ...common.feedback import Feedback
from ...common.formatting import format_value_range
from ...common.lazy_imports import special
from ..arrays.operations import get_diagonals
from ..scoring.missing_bands import compute_marginal_distances
from ..scoring.quadratic_forms import build_quadratic_scorer
from ..scoring.scorer import ZERO_ERROR_BOUND, RoundingErrorBound, Scorer
from .capabilities import TestStatistic
from .covariance import CovarianceEstimator
from .density import DensityModel, split_minimum_offset
from .gaussian import GaussianModel, fit_gaussian
from .moments import ClassMoments
from .samples import TrainingSamples

_MAX_DOF = 1e6
# The floating-point roundings between a squared distance and its cost.
_ROUNDINGS_PER_COST = 4
# Keeps the rounding error bound finite.
_MAX_ARGUMENT_ERROR = 0.999
_MAX_ITERATIONS = 50
# EM stops when no class's variances change by this fraction, on average, in one iteration.
_CONVERGENCE_TOLERANCE = 0.005
_DOF_GRID = 2 + np.geomspace(0.5, 500, 100)
# The quantiles at which the bins of sorted distances start. The bins narrow towards the tail.
_BIN_START_QUANTILES = np.append(np.linspace(0, 0.9, 100), 1 - np.geomspace(0.1, 1e-5, 50))


class StudentTModel(DensityModel):
    """One multivariate t distribution per class. A smaller `dof` (n_classes,) has heavier tails."""

    model_name = "student"
    display_name = "Student's t"
    class_parameter_names = ("dof",)

    def __init__(self, means: np.ndarray, covariances: np.ndarray, dof: ArrayLike) -> None:
        super().__init__(means, covariances)
        self.dof = np.array(dof, float).reshape(self.n_classes)
        if not ((self.dof > 2) & (self.dof < _MAX_DOF)).all():
            raise ValueError(f'the degrees of freedom "dof" must be between 2 and {_MAX_DOF:,.0f}')

    def describe_parameters(self, class_names: Sequence[str]) -> dict[str, str]:
        return {"Degrees of freedom": format_value_range(self.dof, ".3g")}

    def build_scorer(
        self, log_priors: np.ndarray, tolerance: RoundingErrorBound
    ) -> tuple[Scorer, float]:
        """Return a scorer and a constant whose sum is -2 log(prior × Student's t density).

        `log_priors` is (n_classes,). The rounding error is at most `tolerance`.
        """
        offsets, constant = self._compute_cost_offsets(log_priors)
        distance_scorer = build_quadratic_scorer(
            self.factorization, np.zeros(self.n_classes), tolerance
        )
        return _StudentTScorer(distance_scorer, self.dof, self.n_bands, offsets), constant

    def compute_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return F-test p-values (n_pixels,) of `pixels` (n_bands, n_pixels) for `labels`."""
        squared_distances = self.compute_squared_mahalanobis(pixels, labels)
        return _compute_f_p_values(squared_distances, self.dof[labels], self.n_bands)

    def compute_test_statistic(
        self, label: int, pixels: np.ndarray, p_value_thresholds: np.ndarray
    ) -> TestStatistic:
        """Return squared Mahalanobis distances (n_pixels,) of `pixels` from the class `label`.

        The critical values are the distances whose F-test p-values are `p_value_thresholds`.
        """
        (squared_distances,) = self.class_distance_scorers[label](pixels)
        dof = self.dof[label]
        beta_quantiles = _compute_beta_quantiles(p_value_thresholds, dof, self.n_bands)
        return TestStatistic(squared_distances, (dof - 2) * (1 / beta_quantiles - 1))

    def compute_marginal_log_likelihoods(self, pixels: np.ndarray) -> np.ndarray:
        """Return marginal Student's t log densities (n_classes, n_pixels).

        `pixels` (n_bands, n_pixels) is NaN in missing bands.
        """
        squared_distances, log_determinants, n_valid_bands = compute_marginal_distances(
            self.factorization, pixels
        )
        dof = self.dof[:, None]
        distance_costs = (dof + n_valid_bands) * np.log1p(squared_distances / (dof - 2))
        log_normalizers = _compute_log_normalizer(dof, n_valid_bands)
        return log_normalizers - 0.5 * (log_determinants + distance_costs)

    def compute_marginal_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return marginal F-test p-values (n_pixels,) for the class `labels`.

        `pixels` (n_bands, n_pixels) is NaN in missing bands.
        """
        marginals = compute_marginal_distances(self.factorization, pixels)
        return _compute_f_p_values(
            marginals.get_label_distances(labels), self.dof[labels], marginals.n_valid_bands
        )

    def compute_critical_costs(
        self, log_priors: np.ndarray, p_value_thresholds: np.ndarray
    ) -> np.ndarray:
        """Return the costs (n_classes, n_thresholds) at the F-test `p_value_thresholds`.

        The costs include `log_priors` (n_classes,).
        """
        dof = self.dof[:, None]
        offsets, _ = self._compute_cost_offsets(log_priors)
        beta_quantiles = _compute_beta_quantiles(p_value_thresholds, dof, self.n_bands)
        return offsets[:, None] - (dof + self.n_bands) * np.log(beta_quantiles)

    def _compute_cost_offsets(self, log_priors: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the pixel-independent cost terms, as offsets (n_classes,) and a constant."""
        log_factors = _compute_log_normalizer(self.dof, self.n_bands) + log_priors
        return split_minimum_offset(self.factorization.log_determinants - 2 * log_factors)


class _StudentTScorer(Scorer):
    """A scorer of (dof + n_bands) × log(1 + q / (dof - 2)) + offset.

    `distance_scorer` gives the squared distances q. `dof` and `offsets` are (n_classes,).
    """

    def __init__(
        self, distance_scorer: Scorer, dof: np.ndarray, n_bands: int, offsets: np.ndarray
    ) -> None:
        super().__init__(distance_scorer.n_classes)
        divisors, exponents = dof - 2, dof + n_bands
        self.distance_scorer = distance_scorer
        self.dtype = distance_scorer.dtype
        self.chunk_size = distance_scorer.chunk_size
        self.distance_scales = (1 / divisors).astype(self.dtype)[:, None]
        self.exponents = exponents.astype(self.dtype)[:, None]
        self.offsets = offsets.astype(self.dtype)[:, None]
        if distance_scorer.error_bound != ZERO_ERROR_BOUND:
            # `argument_errors` bounds the relative error of 1 + q / (dof - 2). To first order, the
            # cost's relative error is at most that of q, because x / (1 + x) <= log(1 + x).
            relative_error, absolute_error = distance_scorer.error_bound
            roundoff = _ROUNDINGS_PER_COST * float(np.finfo(self.dtype).eps)
            argument_errors = np.minimum(
                np.maximum(relative_error, absolute_error / divisors) + roundoff,
                _MAX_ARGUMENT_ERROR,
            )
            higher_order_terms = -np.log1p(-argument_errors) - argument_errors
            errors = exponents * (absolute_error / divisors + roundoff + higher_order_terms)
            self.error_bound = RoundingErrorBound(relative_error + roundoff, float(errors.max()))

    def score_chunk(self, chunk: np.ndarray) -> np.ndarray:
        """Return the Student's t costs (n_classes, n_pixels) of `chunk` (n_bands, n_pixels)."""
        costs = self.distance_scorer.score_chunk(chunk)
        costs *= self.distance_scales
        costs += 1
        np.log(costs, out=costs)
        costs *= self.exponents
        costs += self.offsets
        return costs


def _compute_log_normalizer(dof: np.ndarray, n_bands: int | np.ndarray) -> np.ndarray:
    """Return the t log density at the mean, for the identity covariance. Arguments broadcast."""
    log_gamma_ratios = special.gammaln((dof + n_bands) / 2) - special.gammaln(dof / 2)
    return log_gamma_ratios - n_bands / 2 * np.log((dof - 2) * np.pi)


def _compute_beta_quantiles(p_values: np.ndarray, dof: np.ndarray, n_bands: int) -> np.ndarray:
    """Return the beta-distributed 1 / (1 + q / (dof - 2)) at `p_values`. Arguments broadcast."""
    return special.betaincinv(dof / 2, n_bands / 2, p_values)


def _compute_f_p_values(
    squared_distances: np.ndarray, dof: np.ndarray, n_bands: int | np.ndarray
) -> np.ndarray:
    """Return p-values (n_pixels,) of `squared_distances` (n_pixels,) under F(n_bands, dof)."""
    return special.fdtrc(n_bands, dof, squared_distances * dof / (dof - 2) / n_bands)


def fit_student_t(
    samples: TrainingSamples, estimator: CovarianceEstimator, feedback: Feedback
) -> StudentTModel:
    """Fit one t distribution per class of `samples` by EM, starting from the Gaussian fit.

    `estimator` regularises the scale matrices, and `feedback` can cancel the fit.
    """
    scale_model = fit_gaussian(samples, estimator)  # Its covariances are the scale matrices.
    for _ in range(_MAX_ITERATIONS):
        feedback.raise_if_cancelled()
        class_distances = [
            scale_model.compute_squared_mahalanobis(pixels, np.full(pixels.shape[1], label))
            for label, pixels in enumerate(samples.class_pixels)
        ]
        dof = _estimate_dof(class_distances, scale_model.n_bands, samples.effective_sample_ratio)
        moments = _compute_weighted_moments(samples, class_distances, dof)
        scale_matrices = estimator(
            moments, samples.effective_sample_ratio, samples.class_names, samples.band_names
        )
        variance_ratios = get_diagonals(scale_matrices) / get_diagonals(scale_model.covariances)
        scale_model = GaussianModel(moments.means, scale_matrices)
        if abs(variance_ratios - 1).mean(axis=1).max() < _CONVERGENCE_TOLERANCE:
            break
    covariances = scale_model.covariances * (dof / (dof - 2))[:, None, None]
    return StudentTModel(scale_model.means, covariances, dof)


def _compute_weighted_moments(
    samples: TrainingSamples, class_distances: list[np.ndarray], dof: np.ndarray
) -> ClassMoments:
    """Return the moments of the M step, with pixel weights proportional to 1 / (dof + q).

    `class_distances` holds each class's squared distances q (n_class_pixels,), and `dof` is
    (n_classes,).
    """
    counts = samples.moments.counts
    weighted_pixels = []
    for label, pixels in enumerate(samples.class_pixels):
        weights = 1 / (dof[label] + class_distances[label])
        # Weights that sum to the pixel count converge to the same optimum in fewer iterations.
        weighted_pixels.append((pixels, weights * counts[label] / weights.sum()))
    return ClassMoments.from_weighted_pixels(weighted_pixels)._replace(counts=counts)


def _estimate_dof(
    class_distances: list[np.ndarray], n_bands: int, effective_sample_ratio: np.ndarray
) -> np.ndarray:
    """Return the maximum likelihood degrees of freedom (n_classes,) on `_DOF_GRID`.

    `class_distances` holds each class's squared distances (n_class_pixels,) under its scale matrix.
    The class with the heaviest tails is assigned every outlier, so a class departs from the common
    estimate of all classes only if the Bayesian information criterion (BIC) supports that.
    """
    dof = _DOF_GRID
    log_normalizers = _compute_log_normalizer(dof, n_bands) + n_bands / 2 * np.log(1 - 2 / dof)
    counts = np.array([len(distances) for distances in class_distances])
    effective_counts = counts * effective_sample_ratio
    log_kernels = np.array([_compute_mean_log_kernel(distances) for distances in class_distances])
    mean_log_likelihoods = log_normalizers - (dof + n_bands) / 2 * log_kernels
    log_likelihoods = effective_counts[:, None] * mean_log_likelihoods  # (n_classes, n_grid_points)
    common_dof_index = log_likelihoods.sum(axis=0).argmax()
    bic_penalty = np.log(effective_counts.sum()) / 2
    log_likelihoods[:, common_dof_index] += bic_penalty
    return dof[log_likelihoods.argmax(axis=1)]


def _compute_mean_log_kernel(squared_distances: np.ndarray) -> np.ndarray:
    """Return the mean of log(1 + q / dof) for each dof in `_DOF_GRID`, as (n_grid_points,).

    For speed, `squared_distances` q (n_pixels,) are replaced by the means of narrow quantile bins.
    """
    n_pixels = len(squared_distances)
    bin_starts = np.unique((_BIN_START_QUANTILES * n_pixels).astype(np.int64))
    bin_sizes = np.diff(bin_starts, append=n_pixels)
    bin_means = np.add.reduceat(np.sort(squared_distances), bin_starts) / bin_sizes
    return np.average(np.log1p(bin_means / _DOF_GRID[:, None]), axis=1, weights=bin_sizes)
