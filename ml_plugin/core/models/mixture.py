"""The Gaussian mixture model, for multimodal classes such as cropland with several crops."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...common.feedback import Feedback
from ..arrays.operations import group_indices
from ..scoring.scorer import (
    POSTERIOR_TOLERANCE,
    ZERO_ERROR_BOUND,
    RoundingErrorBound,
    Scorer,
    compute_posteriors,
)
from .capabilities import TestStatistic
from .class_model import ClassModel, PerClassValues
from .covariance import CovarianceEstimator
from .density import DensityModel, MomentUpdater
from .gaussian import GaussianModel, fit_gaussian
from .mixture_em import fit_responsibilities_by_bic
from .moments import ClassMoments
from .samples import TrainingSamples

# isort: split

# The size of the Monte Carlo sample from which a class's p-values are estimated.
_N_MONTE_CARLO_DRAWS = 2**16
_WEIGHT_SUM_TOLERANCE = 1e-6
# A term with this exponent is negligible in a sum, and is not a denormal number, which is slow.
_MIN_EXPONENT = -60
# The floating-point roundings that each component adds to a class's cost.
_ROUNDINGS_PER_COMPONENT = 8


class _NullDistribution(NamedTuple):
    """A model of one class, and the log densities of a Monte Carlo sample from it."""

    class_model: DensityModel
    sorted_log_densities: np.ndarray  # (_N_MONTE_CARLO_DRAWS,), ascending


class GaussianMixtureModel(DensityModel):
    """One Gaussian mixture per class, each with its own number of components.

    For each class, `weights` holds (n_components,) values that sum to 1, `component_means` holds
    (n_components, n_bands) and `component_covariances` holds (n_components, n_bands, n_bands).
    """

    model_name = "mixture"
    display_name = "Gaussian mixture"
    class_parameter_names = ("weights", "component_means", "component_covariances")

    def __init__(
        self,
        means: np.ndarray,
        covariances: np.ndarray,
        weights: Sequence[ArrayLike],
        component_means: Sequence[ArrayLike],
        component_covariances: Sequence[ArrayLike],
    ) -> None:
        super().__init__(means, covariances)
        self.weights = tuple(np.array(class_weights, float).ravel() for class_weights in weights)
        # One `GaussianModel` per class, whose "classes" are that class's components.
        self.components = tuple(
            GaussianModel(
                np.reshape(class_means, (n_components, self.n_bands)),
                np.reshape(class_covariances, (n_components, self.n_bands, self.n_bands)),
            )
            for n_components, class_means, class_covariances in zip(
                self.component_counts, component_means, component_covariances
            )
        )
        for class_weights in self.weights:
            is_normalized = abs(class_weights.sum() - 1) < _WEIGHT_SUM_TOLERANCE
            if not ((class_weights > 0).all() and is_normalized):
                raise ValueError("a class's weights must be positive and sum to 1")
        self._null_distributions: dict[int, _NullDistribution] = {}

    @classmethod
    def from_subclasses(
        cls, class_model: ClassModel, subclass_model: ClassModel, parent_labels: np.ndarray
    ) -> GaussianMixtureModel:
        """Return each class as an equally weighted mixture of its sub-classes.

        `class_model` gives the class moments. `subclass_model` has one Gaussian or one mixture per
        sub-class, and `parent_labels` (n_subclasses,) holds the class index of each sub-class.
        """
        subclass_parameters = subclass_model.get_class_parameters() or {
            "weights": np.ones((subclass_model.n_classes, 1)),
            "component_means": subclass_model.means[:, None],
            "component_covariances": subclass_model.covariances[:, None],
        }
        parameters = {
            name: [
                np.concatenate([values[index] for index in subclass_indices])
                for _, subclass_indices in group_indices(parent_labels)
            ]
            for name, values in subclass_parameters.items()
        }
        parameters["weights"] = [weights / weights.sum() for weights in parameters["weights"]]
        return cls(class_model.means, class_model.covariances, **parameters)

    @property
    def component_counts(self) -> list[int]:
        """The number of components of each class."""
        return [len(class_weights) for class_weights in self.weights]

    def get_class_parameters(self) -> dict[str, PerClassValues]:
        return self.get_marginal_parameters(np.arange(self.n_bands))

    def get_marginal_parameters(self, band_indices: np.ndarray) -> dict[str, PerClassValues]:
        """Return each class's weights, and its component moments in the bands `band_indices`."""
        marginals = [gaussians.marginalize_to_bands(band_indices) for gaussians in self.components]
        return {
            "weights": self.weights,
            "component_means": [gaussians.means for gaussians in marginals],
            "component_covariances": [gaussians.covariances for gaussians in marginals],
        }

    def describe_parameters(self, class_names: Sequence[str]) -> dict[str, str]:
        entries = (f"{name}: {count}" for name, count in zip(class_names, self.component_counts))
        return {"Components": ", ".join(entries)}

    def with_updated_moments(
        self, update_moments: MomentUpdater, pixels: np.ndarray, responsibilities: np.ndarray
    ) -> DensityModel:
        """Return the mixtures with `update_moments` applied to each class and each component.

        The class `responsibilities` (n_classes, n_pixels) of `pixels` (n_bands, n_pixels) are
        divided among a class's components in proportion to their posteriors.
        """
        component_moments = []
        for label, gaussians in enumerate(self.components):
            log_weights = np.log(self.weights[label])
            scorer = gaussians.build_discriminant_scorer(log_weights, POSTERIOR_TOLERANCE)
            component_posteriors = compute_posteriors(scorer(pixels))
            component_moments.append(
                update_moments(gaussians, component_posteriors * responsibilities[label])
            )
        component_means, component_covariances = zip(*component_moments)
        means, covariances = update_moments(self, responsibilities)
        return GaussianMixtureModel(
            means, covariances, self.weights, component_means, component_covariances
        )

    def build_scorer(
        self, log_priors: np.ndarray, tolerance: RoundingErrorBound
    ) -> tuple[Scorer, float]:
        """Return a scorer and a constant whose sum is -2 log(prior × mixture density).

        `log_priors` is (n_classes,). The rounding error is at most `tolerance`.
        """
        log_weights = np.log(np.concatenate(self.weights))
        component_log_priors = np.repeat(log_priors, self.component_counts) + log_weights
        component_scorer, constant = self._all_components.build_scorer(
            component_log_priors, tolerance
        )
        scorer = _MixtureScorer(component_scorer, self.component_counts)
        return scorer, constant - scorer.cost_offset

    def compute_marginal_log_likelihoods(self, pixels: np.ndarray) -> np.ndarray:
        """Return marginal mixture log densities (n_classes, n_pixels), by log-sum-exp.

        `pixels` (n_bands, n_pixels) is NaN in missing bands.
        """
        component_log_densities = self._all_components.compute_marginal_log_likelihoods(pixels)
        component_log_densities += np.log(np.concatenate(self.weights))[:, None]
        start_indices = np.cumsum([0, *self.component_counts])[:-1]
        return np.logaddexp.reduceat(component_log_densities, start_indices)

    def compute_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return p-values (n_pixels,) of `pixels` (n_bands, n_pixels) for the class `labels`.

        For a class of several components, the p-value is the fraction of a seeded Monte Carlo
        sample that has a lower density than the pixel. For one component it is exact.
        """
        p_values = np.empty(len(labels))
        for label, pixel_indices in group_indices(labels):
            class_pixels = pixels.take(pixel_indices, axis=1)
            if len(self.weights[label]) == 1:
                p_values[pixel_indices] = self.components[label].compute_p_values(
                    class_pixels, np.zeros(len(pixel_indices), np.uint8)
                )
            else:
                class_model, sorted_log_densities = self._get_null_distribution(label)
                (log_densities,) = class_model.compute_log_likelihoods(class_pixels)
                ranks = np.searchsorted(sorted_log_densities, log_densities)
                p_values[pixel_indices] = ranks / _N_MONTE_CARLO_DRAWS
        return p_values

    def compute_test_statistic(
        self, label: int, pixels: np.ndarray, p_value_thresholds: np.ndarray
    ) -> TestStatistic:
        """Return the negated log densities (n_pixels,) of `pixels` under the class `label`.

        The critical values are Monte Carlo quantiles at `p_value_thresholds`. A class of one
        component uses the Gaussian statistic instead.
        """
        if len(self.weights[label]) == 1:
            return self.components[label].compute_test_statistic(0, pixels, p_value_thresholds)
        class_model, sorted_log_densities = self._get_null_distribution(label)
        (log_densities,) = class_model.compute_log_likelihoods(pixels)
        quantile_indices = np.ceil(p_value_thresholds * _N_MONTE_CARLO_DRAWS).astype(np.int64) - 1
        return TestStatistic(-log_densities, -sorted_log_densities[quantile_indices])

    def compute_marginal_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return p-values (n_pixels,) for `labels` on the non-NaN bands of each of `pixels`.

        Only a class of several components needs a Monte Carlo sample for each band pattern.
        """
        p_values = np.empty(len(labels))
        for label, pixel_indices in group_indices(labels):
            class_pixels = pixels.take(pixel_indices, axis=1)
            zero_labels = np.zeros(len(pixel_indices), np.uint8)
            if len(self.weights[label]) == 1:
                p_values[pixel_indices] = self.components[label].compute_marginal_p_values(
                    class_pixels, zero_labels
                )
            else:
                p_values[pixel_indices] = DensityModel.compute_marginal_p_values(
                    self.select_classes(np.array([label])), class_pixels, zero_labels
                )
        return p_values

    @cached_property
    def _all_components(self) -> GaussianModel:
        """The components of all classes, in class order, as one model."""
        return GaussianModel(
            np.concatenate([gaussians.means for gaussians in self.components]),
            np.concatenate([gaussians.covariances for gaussians in self.components]),
        )

    def _get_null_distribution(self, label: int) -> _NullDistribution:
        """Return the cached null distribution of the class `label`, simulating it on first use."""
        if label not in self._null_distributions:
            self._null_distributions[label] = self._simulate_null_distribution(label)
        return self._null_distributions[label]

    def _simulate_null_distribution(self, label: int) -> _NullDistribution:
        """Draw a seeded sample from the class `label`, stratified by component, and score it."""
        rng = np.random.RandomState(0)
        class_model = self.select_classes(np.array([label]))
        gaussians = self.components[label]
        cumulative_counts = np.rint(np.cumsum(self.weights[label]) * _N_MONTE_CARLO_DRAWS)
        draw_counts = np.diff(cumulative_counts.astype(np.int64), prepend=0)
        log_densities = []
        for n_draws, mean, covariance in zip(draw_counts, gaussians.means, gaussians.covariances):
            noise = np.linalg.cholesky(covariance) @ rng.standard_normal((self.n_bands, n_draws))
            log_densities.append(class_model.compute_log_likelihoods(mean[:, None] + noise).ravel())
        return _NullDistribution(class_model, np.sort(np.concatenate(log_densities)))


class _MixtureScorer(Scorer):
    """A scorer of -2 log Σ exp(-cost / 2) over each class's components (log-sum-exp).

    `component_scorer` scores the components of all classes, and `component_counts` has one entry
    per class. `cost_offset` is added so that no cost is negative.
    """

    def __init__(self, component_scorer: Scorer, component_counts: list[int]) -> None:
        super().__init__(len(component_counts))
        max_components = max(component_counts)
        self.component_scorer = component_scorer
        self.dtype = component_scorer.dtype
        self.chunk_size = component_scorer.chunk_size
        self.split_indices = np.cumsum(component_counts)[:-1]
        self.cost_offset = 2 * float(np.log(max_components))
        component_bound = component_scorer.error_bound
        if component_bound != ZERO_ERROR_BOUND:
            # Scaling every component's cost by 1 ± r changes the result by at most
            # r × (cost + cost_offset).
            roundoff = _ROUNDINGS_PER_COMPONENT * max_components * float(np.finfo(self.dtype).eps)
            relative_error = component_bound.relative + roundoff
            absolute_error = component_bound.absolute + relative_error * self.cost_offset + roundoff
            self.error_bound = RoundingErrorBound(relative_error, absolute_error)

    def score_chunk(self, chunk: np.ndarray) -> np.ndarray:
        """Return the log-sum-exp costs (n_classes, n_pixels) of `chunk` (n_bands, n_pixels)."""
        costs = self.scratch_buffers("costs", self.n_classes, chunk.shape[1], self.dtype)
        costs_by_class = np.split(self.component_scorer.score_chunk(chunk), self.split_indices)
        for class_costs, component_costs in zip(costs, costs_by_class):
            component_costs.min(axis=0, out=class_costs)
            if len(component_costs) > 1:
                component_costs -= class_costs
                component_costs *= -0.5
                np.maximum(component_costs, _MIN_EXPONENT, out=component_costs)
                class_costs -= 2 * np.log(np.exp(component_costs, out=component_costs).sum(axis=0))
        costs += self.cost_offset
        return costs


def fit_mixture(
    samples: TrainingSamples,
    estimator: CovarianceEstimator,
    max_components: int,
    feedback: Feedback,
) -> GaussianMixtureModel:
    """Fit a Gaussian mixture of at most `max_components` to each class of `samples`.

    EM on a class's whitened pixels gives the responsibilities. `estimator` then estimates the
    component covariances as if the components were classes. `feedback` can cancel the fit.
    """
    gaussians = fit_gaussian(samples, estimator)
    weighted_pixels = []
    component_labels = []
    for label, pixels in enumerate(samples.class_pixels):
        whitening_matrix = gaussians.factorization.whitening_matrices[label]
        whitened = whitening_matrix @ (pixels - gaussians.means[label][:, None])
        for responsibilities in fit_responsibilities_by_bic(whitened, max_components, feedback):
            # The pixels may be a subsample, so the weights are scaled to the class's full count.
            weights = responsibilities * samples.moments.counts[label] / pixels.shape[1]
            weighted_pixels.append((pixels, weights))
            component_labels.append(label)
    moments = ClassMoments.from_weighted_pixels(weighted_pixels)
    covariances = estimator(
        moments,
        samples.effective_sample_ratio[component_labels],
        [samples.class_names[label] for label in component_labels],
        samples.band_names,
    )
    class_masks = [np.equal(component_labels, label) for label in range(samples.n_classes)]
    return GaussianMixtureModel(
        gaussians.means,
        gaussians.covariances,
        weights=[moments.counts[mask] / moments.counts[mask].sum() for mask in class_masks],
        component_means=[moments.means[mask] for mask in class_masks],
        component_covariances=[covariances[mask] for mask in class_masks],
    )
