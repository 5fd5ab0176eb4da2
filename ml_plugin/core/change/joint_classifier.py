"""Joint classification, which infers the classes of both dates together.

`transition_model` defines the states. A pixel in the change state that is an outlier on one date
gets that date's outlier class, whose label is n_classes.
"""

from __future__ import annotations

import numpy as np

from ..arrays.operations import clip_in_place
from ..arrays.tile import Tile
from ..classification.neighbourhood_features import LOCAL_MEAN_HALO_PIXELS
from ..classification.signatures import Signatures
from ..scoring.scorer import find_argmax_labels
from .date_costs import DateCostEvaluator, DateCosts
from .joint_sample import MIN_CHANGE_LOG_ODDS, JointSample, compute_normalized_likelihoods
from .outlier_class import OutlierThresholds
from .transition_model import (
    JointPrediction,
    TransitionModel,
    UnaryTerms,
    compute_change_state_odds,
    run_joint_mean_field,
)

_MAX_EM_ITERATIONS = 50


class JointClassifier:
    """Predicts the before and after classes of each pixel under a model of class transitions.

    The constructor fits the priors of `transition_model` to `sample` by EM, in place, and then fits
    each date's outlier thresholds to the no-change pixels. `signatures` holds those of the before
    and the after date. `uses_signature_extension` states that the latter come from signature
    extension.
    """

    def __init__(
        self,
        signatures: tuple[Signatures, Signatures],
        transition_model: TransitionModel,
        sample: JointSample,
        uses_signature_extension: bool,
    ) -> None:
        before_signatures, after_signatures = signatures
        self.transition_model = transition_model
        has_neighbourhood_features = any(date.neighbourhood_features for date in signatures)
        self.halo = LOCAL_MEAN_HALO_PIXELS if has_neighbourhood_features else 0

        posterior = transition_model.fit(
            compute_normalized_likelihoods(before_signatures.density_model, sample.before_pixels),
            compute_normalized_likelihoods(after_signatures.density_model, sample.after_pixels),
            compute_change_state_odds(sample.log_odds),
            sample.inverse_density_weights,
            _MAX_EM_ITERATIONS,
        )

        no_change_indices = np.flatnonzero(posterior.change_state_probability < 0.5)
        before_labels = find_argmax_labels(posterior.no_change_terms[:, no_change_indices])
        weights = sample.inverse_density_weights[no_change_indices]
        before_thresholds = OutlierThresholds(
            before_signatures.density_model,
            sample.before_pixels[:, no_change_indices],
            before_labels,
            weights,
        )
        after_thresholds = OutlierThresholds(
            after_signatures.density_model,
            sample.after_pixels[:, no_change_indices],
            transition_model.same_class_indices[before_labels],
            weights,
            uses_signature_extension,
        )
        self._before_evaluator = DateCostEvaluator(before_signatures, before_thresholds)
        self._after_evaluator = DateCostEvaluator(after_signatures, after_thresholds)

    def predict(
        self,
        before: Tile,
        after: Tile,
        log_odds: np.ndarray,
        identical_mask: np.ndarray | None,
        smoothing: float,
    ) -> JointPrediction:
        """Classify the valid pixels of `before` and `after` jointly, by mean-field inference.

        `log_odds` (n_pixels,) of change are clipped in place. `smoothing` is the pairwise weight.
        Pixels in `identical_mask` (n_pixels,) are copies from the before image. They lack the after
        image's radiometry, so their likelihoods on that date are ignored.
        """
        before_scores = self._before_evaluator.score_tile(before, smoothing)
        after_scores = self._after_evaluator.score_tile(after, smoothing, identical_mask)
        unary_terms = UnaryTerms(
            before_scores.log_ratios,
            after_scores.log_ratios,
            clip_in_place(log_odds, MIN_CHANGE_LOG_ODDS, np.inf),
        )
        prediction = run_joint_mean_field(self.transition_model, before, unary_terms, smoothing)
        self._assign_outlier_class(prediction, before_scores, after_scores)
        return prediction

    def _assign_outlier_class(
        self, prediction: JointPrediction, before_scores: DateCosts, after_scores: DateCosts
    ) -> None:
        """Relabel in place the change-state pixels of `prediction` that are outliers on a date.

        A pixel that is an outlier in both `before_scores` and `after_scores` keeps its before
        label. The change probability of a relabelled pixel is that of the change state.
        """
        before_labels, after_labels, change_probability, change_state_probability = prediction
        candidate_indices = np.flatnonzero(change_state_probability > 0.5)
        after_outlier_mask = self._after_evaluator.detect_outliers(
            after_scores, candidate_indices, after_labels
        )
        after_outlier_indices = candidate_indices[after_outlier_mask]
        remaining_indices = candidate_indices[~after_outlier_mask]
        before_outlier_indices = remaining_indices[
            self._before_evaluator.detect_outliers(before_scores, remaining_indices, before_labels)
        ]
        n_before_classes, n_after_classes = self.transition_model.same_class_mask.shape
        before_labels[before_outlier_indices] = n_before_classes
        after_labels[after_outlier_indices] = n_after_classes
        for outlier_indices in (before_outlier_indices, after_outlier_indices):
            change_probability[outlier_indices] = change_state_probability[outlier_indices]
