"""Decision rules: maximum likelihood, Mahalanobis distance, minimum distance and spectral angle.

A rule gives each class a cost, whose argmin is the predicted label. It also defines the distance of
a pixel from a class, to which `MAX_DISTANCE` applies.
"""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np

from ...common.options import Rule
from ..arrays.operations import count_exceeded_thresholds
from ..models.capabilities import SupportsMissingBands, SupportsPValues
from ..models.class_model import ClassModel
from ..models.density import DensityModel
from ..models.gaussian import GaussianModel
from ..scoring.confidence import ConfidenceLookup
from ..scoring.missing_bands import compute_marginal_distances
from ..scoring.scorer import POSTERIOR_TOLERANCE, ArgminClassifier, LinearScorer, Scorer

_MIN_NORM = 1e-300  # avoids division by zero


class MaximumLikelihoodRule:
    """The Bayes rule, which selects the class of `model` with the largest prior × likelihood.

    `log_priors` is (n_classes,). Distances are Mahalanobis distances, in standard deviations.
    """

    def __init__(self, model: ClassModel, log_priors: np.ndarray) -> None:
        self.model = model
        self.log_priors = log_priors

    def with_missing_bands(self) -> MaximumLikelihoodRule:
        """Return this rule for pixels that are NaN in their missing bands.

        Use its `compute_` methods only: its classifier and its scorer do not support NaN.
        """
        return _MarginalLikelihoodRule(self.model, self.log_priors)

    @cached_property
    def argmin_classifier(self) -> ArgminClassifier:
        """The function from pixels (n_bands, n_pixels) to labels (n_pixels,)."""
        return self.model.build_argmin_classifier(self.log_priors)

    @cached_property
    def float64_scorer(self) -> Scorer:
        """The scorer whose costs are precise enough for posteriors."""
        return self.model.build_discriminant_scorer(self.log_priors, POSTERIOR_TOLERANCE)

    def compute_float64_costs(self, pixels: np.ndarray) -> np.ndarray:
        """Return precise costs (n_classes, n_pixels) of `pixels` (n_bands, n_pixels)."""
        return self.float64_scorer(pixels)

    def compute_confidence_levels(
        self, pixels: np.ndarray, labels: np.ndarray, p_value_thresholds: np.ndarray
    ) -> np.ndarray:
        """Return how many of the descending `p_value_thresholds` exceed each pixel's p-value.

        `pixels` is (n_bands, n_pixels). Each is tested in its class in `labels` (n_pixels,).
        """
        model = SupportsPValues.require_model(self.model, "CONFIDENCE")
        return model.compute_confidence_levels(pixels, labels, p_value_thresholds)

    def build_confidence_lookup(self, p_value_thresholds: np.ndarray) -> ConfidenceLookup | None:
        """Return a faster equivalent of `compute_confidence_levels` for `p_value_thresholds`.

        Return None unless a pixel's minimum cost determines its p-value.
        """
        model = SupportsPValues.require_model(self.model, "CONFIDENCE")
        critical_costs = model.compute_critical_costs(self.log_priors, p_value_thresholds)
        if critical_costs is None:
            return None
        return ConfidenceLookup(
            critical_costs,
            self.argmin_classifier.error_bound,
            partial(self.compute_confidence_levels, p_value_thresholds=p_value_thresholds),
        )

    def compute_distances(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the Mahalanobis distances (n_pixels,) of `pixels` from their classes in `labels`.

        `pixels` is (n_bands, n_pixels) and `labels` is (n_pixels,).
        """
        return np.sqrt(self.model.compute_squared_mahalanobis(pixels, labels))

    def compute_rule_scores(self, pixels: np.ndarray) -> np.ndarray:
        """Return the log-likelihoods (n_classes, n_pixels) of `pixels` (n_bands, n_pixels).

        Rule images hold these scores unless they hold posteriors.
        """
        return self.model.compute_log_scores(pixels)


class MinimumDistanceRule(MaximumLikelihoodRule):
    """The rule that selects the nearest class mean, by Euclidean distance in the bands' units."""

    def with_missing_bands(self) -> MaximumLikelihoodRule:
        """Return this rule for pixels that are NaN in their missing bands."""
        return _MarginalDistanceRule(self)

    @cached_property
    def argmin_classifier(self) -> ArgminClassifier:
        """The linear classifier on |x - mean|², without the term |x|² that all classes share."""
        center = self.model.means.mean(axis=0)
        centered_means = self.model.means - center
        scorer = LinearScorer(-2 * centered_means, (centered_means**2).sum(axis=1), center)
        return ArgminClassifier(scorer, scorer)

    def build_confidence_lookup(self, p_value_thresholds: np.ndarray) -> None:
        """Return None, because this rule's costs cannot be compared with `p_value_thresholds`."""

    def compute_distances(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the distances (n_pixels,) of `pixels` from the class means of their `labels`.

        `pixels` is (n_bands, n_pixels) and `labels` is (n_pixels,).
        """
        return self.compute_paired_distances(pixels, self.model.means.T.take(labels, axis=1))

    def compute_rule_scores(self, pixels: np.ndarray) -> np.ndarray:
        """Return the distances (n_classes, n_pixels) of `pixels` (n_bands, n_pixels)."""
        return np.array(
            [self.compute_paired_distances(pixels, mean[:, None]) for mean in self.model.means]
        )

    def compute_paired_distances(self, pixels: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Return the Euclidean distances (n_pixels,) between the columns of `pixels` and `means`.

        `pixels` is (n_bands, n_pixels). `means` has that shape, or (n_bands, 1).
        """
        return _compute_column_norms(pixels - means)


class SpectralAngleRule(MinimumDistanceRule):
    """The spectral angle mapper, which selects the class mean at the smallest angle.

    It is invariant to brightness. Distances are in degrees.
    """

    @cached_property
    def argmin_classifier(self) -> ArgminClassifier:
        """The linear classifier that maximises the projection onto the unit-length class means."""
        means = self.model.means
        n_classes, n_bands = means.shape
        unit_means = means / np.maximum(_compute_column_norms(means.T), _MIN_NORM)[:, None]
        scorer = LinearScorer(-unit_means, np.zeros(n_classes), np.zeros(n_bands))
        return ArgminClassifier(scorer, scorer)

    def compute_paired_distances(self, pixels: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Return the angles (n_pixels,) in degrees between the columns of `pixels` and `means`.

        `pixels` is (n_bands, n_pixels). `means` has that shape, or (n_bands, 1).
        """
        norm_products = _compute_column_norms(pixels.astype(float)) * _compute_column_norms(means)
        cosines = (pixels * means).sum(axis=0) / np.maximum(norm_products, _MIN_NORM)
        return np.degrees(np.arccos(np.clip(cosines, -1, 1)))


class _MarginalLikelihoodRule(MaximumLikelihoodRule):
    """Maximum likelihood with each pixel's missing bands, which are NaN, marginalised out."""

    def compute_float64_costs(self, pixels: np.ndarray) -> np.ndarray:
        """Return the marginal costs (n_classes, n_pixels) of `pixels` (n_bands, n_pixels)."""
        return -2 * (self.compute_rule_scores(pixels) + self.log_priors[:, None])

    def compute_confidence_levels(
        self, pixels: np.ndarray, labels: np.ndarray, p_value_thresholds: np.ndarray
    ) -> np.ndarray:
        """Return how many of the descending `p_value_thresholds` exceed each marginal p-value.

        `pixels` is (n_bands, n_pixels). Each is tested in its class in `labels` (n_pixels,).
        """
        model = DensityModel.require_model(self.model, "CONFIDENCE with PARTIAL_PIXELS")
        p_values = model.compute_marginal_p_values(pixels, labels)
        return count_exceeded_thresholds(-p_values, -p_value_thresholds)

    def compute_distances(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the marginal Mahalanobis distances (n_pixels,) from the classes in `labels`.

        `pixels` is (n_bands, n_pixels) and `labels` is (n_pixels,).
        """
        marginal_distances = compute_marginal_distances(self.model.factorization, pixels)
        return np.sqrt(marginal_distances.get_label_distances(labels))

    def compute_rule_scores(self, pixels: np.ndarray) -> np.ndarray:
        """Return marginal log-likelihoods (n_classes, n_pixels) of `pixels` (n_bands, n_pixels)."""
        model = SupportsMissingBands.require_model(self.model, "PARTIAL_PIXELS")
        return model.compute_marginal_log_likelihoods(pixels)


class _MarginalDistanceRule(_MarginalLikelihoodRule):
    """A distance `rule` that is restricted to each pixel's valid bands. The others are NaN."""

    def __init__(self, rule: MinimumDistanceRule) -> None:
        super().__init__(rule.model, rule.log_priors)
        self._compute_paired_distances = rule.compute_paired_distances

    def compute_float64_costs(self, pixels: np.ndarray) -> np.ndarray:
        """Return the distances (n_classes, n_pixels) of `pixels` (n_bands, n_pixels) as costs."""
        return self.compute_rule_scores(pixels)

    def compute_distances(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the distances (n_pixels,) of `pixels` (n_bands, n_pixels) from their `labels`."""
        return self.compute_rule_scores(pixels)[labels, np.arange(len(labels))]

    def compute_rule_scores(self, pixels: np.ndarray) -> np.ndarray:
        """Return the distances (n_classes, n_pixels) of `pixels` (n_bands, n_pixels).

        A missing band is set to zero in both the pixel and the mean, so that it has no effect.
        """
        valid_mask = ~np.isnan(pixels)
        filled_pixels = np.nan_to_num(pixels)
        return np.array(
            [
                self._compute_paired_distances(filled_pixels, mean[:, None] * valid_mask)
                for mean in self.model.means
            ]
        )


def build_decision_rule(
    rule: Rule, model: ClassModel, pooled_covariance: np.ndarray, log_priors: np.ndarray
) -> MaximumLikelihoodRule:
    """Return the implementation of `rule` for `model` and `log_priors` (n_classes,).

    The Mahalanobis rule is maximum likelihood for Gaussians that all have the `pooled_covariance`
    (n_bands, n_bands).
    """
    if rule == Rule.MINIMUM_DISTANCE:
        return MinimumDistanceRule(model, log_priors)
    if rule == Rule.SPECTRAL_ANGLE:
        return SpectralAngleRule(model, log_priors)
    if rule == Rule.MAHALANOBIS_DISTANCE:
        covariances = np.broadcast_to(pooled_covariance, model.covariances.shape)
        model = GaussianModel(model.means, covariances)
    return MaximumLikelihoodRule(model, log_priors)


def _compute_column_norms(vectors: np.ndarray) -> np.ndarray:
    """Return the Euclidean norms (n_vectors,) of `vectors` (n_bands, n_vectors)."""
    return np.sqrt(np.einsum("bn,bn->n", vectors, vectors))
