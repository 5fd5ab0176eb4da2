"""Class log-likelihoods and outlier tests for one date of joint classification."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays.operations import take_columns
from ..arrays.tile import Tile
from ..classification.mean_field import compute_smoothing_cost_margin, convert_costs_to_logits
from ..classification.neighbourhood_features import compute_max_cost_reduction
from ..classification.signatures import Signatures
from ..scoring.scorer import FLOAT32_RELATIVE_MARGIN, LABEL_TOLERANCE, split_cost_chunks
from .outlier_class import OutlierThresholds

# The cost of every class at an ignored pixel. It exceeds the cost at any outlier threshold.
_IGNORED_PIXEL_COST = 1e20


class DateCosts(NamedTuple):
    """The valid pixels of one date's tile, with their class scores."""

    pixels: np.ndarray  # (n_bands, n_pixels)
    log_ratios: np.ndarray  # (n_classes, n_pixels): log-likelihoods minus each pixel's maximum
    min_costs: np.ndarray  # (n_pixels,)


class DateCostEvaluator:
    """Scores one date under `signatures` with equal priors, and applies `outlier_thresholds`."""

    def __init__(self, signatures: Signatures, outlier_thresholds: OutlierThresholds) -> None:
        model = signatures.model
        self._neighbourhood_features = signatures.neighbourhood_features
        self._context_weight = signatures.get_context_weight(1)
        self._scorer = model.build_discriminant_scorer(model.uniform_log_priors, LABEL_TOLERANCE)
        self._outlier_thresholds = outlier_thresholds

        # Below these costs (n_classes,) a pixel is an inlier, even after rounding errors and the
        # cost reduction by neighbourhood features.
        relative_error, absolute_error = self._scorer.error_bound
        max_cost_reduction = (
            compute_max_cost_reduction(self._context_weight) if self._neighbourhood_features else 0
        )
        threshold_costs = outlier_thresholds.compute_threshold_costs()
        self._inlier_cost_bounds = (
            threshold_costs * (1 - relative_error - FLOAT32_RELATIVE_MARGIN)
            - absolute_error
            - max_cost_reduction
        )

    def score_tile(
        self, tile: Tile, smoothing: float, ignored_mask: np.ndarray | None = None
    ) -> DateCosts:
        """Return the unary terms of the valid pixels of `tile`, for pairwise weight `smoothing`.

        Pixels in `ignored_mask` (n_pixels,) get the same likelihood for every class.
        """
        pixels = tile.gather_valid_pixels()
        if self._neighbourhood_features or ignored_mask is not None:
            costs = self._scorer(pixels)
            if self._neighbourhood_features:
                self._neighbourhood_features.adjust_costs(costs, tile, self._context_weight)
            if ignored_mask is not None:
                costs[:, ignored_mask] = _IGNORED_PIXEL_COST
            cost_chunks = split_cost_chunks(costs)
        else:
            cost_chunks = self._scorer.iter_cost_chunks(pixels)
        shape = self._scorer.n_classes, tile.n_valid_pixels
        cost_margin = compute_smoothing_cost_margin(max(smoothing, 1))
        return DateCosts(pixels, *convert_costs_to_logits(cost_chunks, shape, cost_margin))

    def detect_outliers(
        self, scores: DateCosts, pixel_indices: np.ndarray, labels: np.ndarray
    ) -> np.ndarray:
        """Return a mask (n_indices,) of the `pixel_indices` that are outliers of their class.

        `labels` (n_pixels,) covers all pixels of `scores`. Mahalanobis distances are computed only
        where the cost does not already prove the pixel an inlier.
        """
        selected_labels = labels[pixel_indices]
        low_cost_mask = scores.min_costs[pixel_indices] < self._inlier_cost_bounds[selected_labels]
        # The minimum cost is that of the labelled class only where its log ratio is 0.
        outlier_mask = ~(low_cost_mask & (scores.log_ratios[selected_labels, pixel_indices] == 0))
        outlier_mask[outlier_mask] = self._outlier_thresholds.detect_outliers(
            take_columns(scores.pixels, pixel_indices[outlier_mask]), selected_labels[outlier_mask]
        )
        return outlier_mask
