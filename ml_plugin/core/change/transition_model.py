"""The class transition model of joint classification: its states, EM fit and spatial smoothing.

A pixel is either in the *no-change state* and keeps its class i, or in the *change state* and goes
from class i to any class j, including i. With class likelihoods L:

    P(no-change state, i) ∝ no_change_priors[i]     × L_before[i] × L_after[i]
    P(change state, i, j) ∝ transition_priors[i, j] × L_before[i] × L_after[j] × change_odds

The change odds come from the change distance. Expectation–maximisation (EM) estimates both priors
from a sample. A pixel is mapped as change only if i and j differ.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays.linalg import ScratchBuffers, multiply_blocked
from ..arrays.operations import clip_in_place, take_columns
from ..arrays.tile import Tile
from ..classification.mean_field import DILATIONS, NeighbourGrid, exponentiate_logits
from ..scoring.scorer import find_argmax_labels
from .unsupervised import CHANGE_PAIRWISE_WEIGHT

_INITIAL_NO_CHANGE_PRIOR = 0.9
_PSEUDO_COUNT = 0.1  # pixels; keeps a transition possible if the sample lacks it
_CONVERGENCE_TOLERANCE = 1e-4  # on the L1 change of the transition priors
# The prior that a change scorer's log odds include, and that the transition priors replace.
_SCORER_PRIOR_LOG_ODDS = -2
# Within these limits, the terms of all states fit in float32.
_MIN_LOG_ODDS = -30
_MAX_LOG_ODDS = 40


def compute_change_state_odds(log_odds: np.ndarray) -> np.ndarray:
    """Return float32 change odds (n_pixels,) from a scorer's `log_odds`, without its prior."""
    log_likelihood_ratios = log_odds - _SCORER_PRIOR_LOG_ODDS
    clip_in_place(log_likelihood_ratios, _MIN_LOG_ODDS, _MAX_LOG_ODDS)
    return np.exp(log_likelihood_ratios, dtype=np.float32)


class StatePosterior(NamedTuple):
    """The posterior over the states in factored form, summed over the after class.

    P(no-change state, i) = no_change_terms[i] × normalization_factor
    P(change state, i)    = transition_terms[i] × normalized_odds
    """

    no_change_terms: np.ndarray  # (n_before_classes, n_pixels)
    transition_terms: np.ndarray  # (n_before_classes, n_pixels)
    normalization_factor: np.ndarray  # (n_pixels,)
    normalized_odds: np.ndarray  # (n_pixels,): change odds × normalization_factor
    change_state_probability: np.ndarray  # (n_pixels,)


class JointPrediction(NamedTuple):
    """The result of joint classification. Each array is (n_pixels,)."""

    before_labels: np.ndarray
    after_labels: np.ndarray
    change_probability: np.ndarray  # that the before and after classes differ
    change_state_probability: np.ndarray  # also includes transitions within one class


class TransitionModel:
    """The priors of the no-change and change states, and Bayesian inference under them.

    `same_class_indices` (n_before_classes,) holds the after label of each before class, or -1.
    `same_class_mask` (n_before_classes, n_after_classes) marks the pairs that are not change, which
    include all classes of one name.
    """

    def __init__(self, same_class_indices: np.ndarray, same_class_mask: np.ndarray) -> None:
        self.same_class_indices = same_class_indices
        self.same_class_mask = same_class_mask
        n_before_classes, n_after_classes = same_class_mask.shape
        self._is_identity_mapping = np.array_equal(same_class_indices, np.arange(n_after_classes))
        self._scratch_buffers = ScratchBuffers()
        matched_mask = same_class_indices >= 0
        self.no_change_priors = matched_mask * _INITIAL_NO_CHANGE_PRIOR / n_before_classes
        self.transition_priors = np.full(
            same_class_mask.shape, (1 - _INITIAL_NO_CHANGE_PRIOR) / same_class_mask.size
        )

    @property
    def class_change_priors(self) -> np.ndarray:
        """The transition priors (n_before_classes, n_after_classes), 0 within the same class."""
        return self.transition_priors * ~self.same_class_mask

    def fit(
        self,
        before_likelihoods: np.ndarray,
        after_likelihoods: np.ndarray,
        change_odds: np.ndarray,
        weights: np.ndarray,
        max_iterations: int,
    ) -> StatePosterior:
        """Estimate the no-change and transition priors by expectation–maximisation (EM).

        `before_likelihoods` and `after_likelihoods` are (n_classes, n_pixels), and `change_odds`
        and `weights` are (n_pixels,). EM starts from the current priors and runs for at most
        `max_iterations`. Return the posterior of the last E-step.
        """
        for _ in range(max_iterations):
            # E-step: the expected weighted pixel count of each state.
            posterior = self.compute_posterior(before_likelihoods, after_likelihoods, change_odds)
            no_change_counts = posterior.no_change_terms @ (
                posterior.normalization_factor * weights
            )
            weighted_before = before_likelihoods * (posterior.normalized_odds * weights)
            transition_counts = self.transition_priors * (weighted_before @ after_likelihoods.T)

            # M-step, with additive smoothing.
            no_change_counts = no_change_counts + _PSEUDO_COUNT * (self.same_class_indices >= 0)
            transition_counts = transition_counts + _PSEUDO_COUNT
            total_count = no_change_counts.sum() + transition_counts.sum()
            previous_priors = self.transition_priors
            self.no_change_priors = no_change_counts / total_count
            self.transition_priors = transition_counts / total_count
            if abs(self.transition_priors - previous_priors).sum() < _CONVERGENCE_TOLERANCE:
                break
        return posterior

    def compute_posterior(
        self, before_likelihoods: np.ndarray, after_likelihoods: np.ndarray, change_odds: np.ndarray
    ) -> StatePosterior:
        """Return the posterior over the states, by Bayes' rule.

        `before_likelihoods` and `after_likelihoods` (n_classes, n_pixels) may have any scale per
        pixel, and `change_odds` is (n_pixels,). The next call in this thread overwrites the result.
        """
        shape = before_likelihoods.shape
        same_class_likelihoods = after_likelihoods
        if not self._is_identity_mapping:
            same_class_likelihoods = after_likelihoods[self.same_class_indices]
        no_change_terms = np.multiply(
            before_likelihoods, same_class_likelihoods, out=self._get_buffer("no_change", shape)
        )
        no_change_terms *= self.no_change_priors.astype(np.float32)[:, None]
        transition_terms = multiply_blocked(
            self.transition_priors, after_likelihoods, self._get_buffer("transition", shape)
        )
        transition_terms *= before_likelihoods
        change_state_total = transition_terms.sum(axis=0)
        change_state_total *= change_odds
        normalization_factor = 1 / (no_change_terms.sum(axis=0) + change_state_total)
        return StatePosterior(
            no_change_terms,
            transition_terms,
            normalization_factor,
            change_odds * normalization_factor,
            change_state_total * normalization_factor,
        )

    def compute_marginals(
        self,
        posterior: StatePosterior,
        before_likelihoods: np.ndarray,
        after_likelihoods: np.ndarray,
        weights: np.ndarray | np.float32,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each date's marginal class posteriors (n_classes, n_pixels), times `weights`.

        `posterior` must come from `before_likelihoods` and `after_likelihoods` (n_classes,
        n_pixels), and is overwritten. `weights` is (n_pixels,) or a scalar.
        """
        weighted_odds = posterior.normalized_odds * weights
        no_change_posteriors = posterior.no_change_terms
        no_change_posteriors *= posterior.normalization_factor * weights

        before_marginals = posterior.transition_terms
        before_marginals *= weighted_odds
        before_marginals += no_change_posteriors

        buffer = self._get_buffer("product", after_likelihoods.shape)
        after_marginals = multiply_blocked(self.transition_priors.T, before_likelihoods, buffer)
        after_marginals *= after_likelihoods
        after_marginals *= weighted_odds
        if self._is_identity_mapping:
            after_marginals += no_change_posteriors
        else:
            # An unmatched class has label -1 and a no-change posterior of 0, so it adds nothing.
            for class_posteriors, after_label in zip(no_change_posteriors, self.same_class_indices):
                after_marginals[after_label] += class_posteriors
        return before_marginals, after_marginals

    def predict(
        self, before_likelihoods: np.ndarray, after_likelihoods: np.ndarray, change_odds: np.ndarray
    ) -> JointPrediction:
        """Return both dates' labels, and the posterior probability of change.

        `before_likelihoods` and `after_likelihoods` are (n_classes, n_pixels), and `change_odds` is
        (n_pixels,). Where the probability exceeds 0.5, the labels are the most probable source
        class and then its most probable target. Elsewhere they are the most probable stable class.
        """
        posterior = self.compute_posterior(before_likelihoods, after_likelihoods, change_odds)

        # P(before class i, and a different after class)
        buffer = self._get_buffer("product", before_likelihoods.shape)
        change_posteriors = multiply_blocked(self.class_change_priors, after_likelihoods, buffer)
        change_posteriors *= before_likelihoods
        change_posteriors *= posterior.normalized_odds
        change_probability = change_posteriors.sum(axis=0)

        # P(class i on both dates), in either state
        stable_posteriors = posterior.no_change_terms
        stable_posteriors *= posterior.normalization_factor
        change_state_posteriors = posterior.transition_terms
        change_state_posteriors *= posterior.normalized_odds
        stable_posteriors += change_state_posteriors
        stable_posteriors -= change_posteriors

        before_labels = find_argmax_labels(stable_posteriors)
        change_indices = np.flatnonzero(change_probability > 0.5)
        source_labels = find_argmax_labels(take_columns(change_posteriors, change_indices))
        before_labels[change_indices] = source_labels
        after_labels = self.same_class_indices.astype(np.int16).take(before_labels)
        target_priors = self.class_change_priors.T.astype(np.float32).take(source_labels, axis=1)
        after_labels[change_indices] = find_argmax_labels(
            target_priors * take_columns(after_likelihoods, change_indices)
        )
        return JointPrediction(
            before_labels,
            after_labels,
            clip_in_place(change_probability, 0, 1),
            posterior.change_state_probability,
        )

    def _get_buffer(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """Return this thread's float32 scratch buffer `name`, as `shape` (n_classes, n_pixels)."""
        n_classes, n_pixels = shape
        return self._scratch_buffers(name, 1, n_classes * n_pixels, np.float32).reshape(shape)


class UnaryTerms(NamedTuple):
    """The float32 unary terms of joint mean-field inference, for the valid pixels of a tile."""

    # (n_classes, n_pixels): log-likelihoods minus each pixel's maximum
    before_log_ratios: np.ndarray
    after_log_ratios: np.ndarray
    log_odds: np.ndarray  # (n_pixels,): of change


def _compute_change_messages(
    change_state_probability: np.ndarray, pairwise_weights: np.ndarray | np.float32
) -> np.ndarray:
    """Return mean-field messages (1, n_cells) to the log odds of the change state.

    A message is proportional to P(change state) − P(no-change state). `change_state_probability`
    is (n_cells,), and `pairwise_weights` is (n_cells,) or a scalar.
    """
    return ((2 * change_state_probability - 1) * (CHANGE_PAIRWISE_WEIGHT * pairwise_weights))[None]


def run_joint_mean_field(
    transition_model: TransitionModel, tile: Tile, unary_terms: UnaryTerms, beta: float
) -> JointPrediction:
    """Predict both dates' classes by mean-field inference for three coupled Potts models.

    Their variables are the before class, the after class and the state. In each iteration,
    `transition_model` gives every pixel's joint posterior, whose marginals are the messages to its
    neighbours. `unary_terms` and the result (n_pixels,) cover the valid pixels of `tile`. `beta` is
    the pairwise weight, and 0 disables smoothing.
    """
    grid = NeighbourGrid(tile)
    before_unary = grid.scatter_values(unary_terms.before_log_ratios)
    after_unary = grid.scatter_values(unary_terms.after_log_ratios)
    log_odds = unary_log_odds = grid.scatter_values(unary_terms.log_odds[None])
    before_likelihoods = exponentiate_logits(before_unary, beta, out=None)
    after_likelihoods = exponentiate_logits(after_unary, beta, out=None)
    pairwise_weights = grid.get_pairwise_weights(beta)
    for dilation in DILATIONS if beta else ():
        posterior = transition_model.compute_posterior(
            before_likelihoods, after_likelihoods, compute_change_state_odds(log_odds[0])
        )
        change_messages = _compute_change_messages(
            posterior.change_state_probability, pairwise_weights
        )
        log_odds = grid.add_neighbour_messages(unary_log_odds, change_messages, dilation)
        before_messages, after_messages = transition_model.compute_marginals(
            posterior, before_likelihoods, after_likelihoods, pairwise_weights
        )
        before_logits = grid.add_neighbour_messages(before_unary, before_messages, dilation)
        before_likelihoods = exponentiate_logits(before_logits, beta, out=before_likelihoods)
        after_logits = grid.add_neighbour_messages(after_unary, after_messages, dilation)
        after_likelihoods = exponentiate_logits(after_logits, beta, out=after_likelihoods)
    grid_prediction = transition_model.predict(
        before_likelihoods, after_likelihoods, compute_change_state_odds(log_odds[0])
    )
    return JointPrediction(*(grid.gather_values(values)[0] for values in grid_prediction))
