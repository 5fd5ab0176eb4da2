"""Change detectors, which map a tile of each date to change labels and change probabilities."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ..arrays.tile import OutputArrays, Tile, gather_pixels
from ..classification.classifier import DecisionParameters, TileClassifier
from ..classification.mean_field import DILATIONS, MEAN_FIELD_HALO_PIXELS, NeighbourGrid
from ..classification.signatures import Signatures
from ..legend.change_encoding import ChangeEncoding, TransitionEncoding
from .image_pair import ArrayPair
from .joint_classifier import JointClassifier
from .unsupervised import CHANGE_PAIRWISE_WEIGHT, ChangeOddsEstimator

# Maps a tile to class labels (n_rows, n_columns). The label of nodata is n_classes.
Labeller = Callable[[Tile], np.ndarray]


class SignatureLabeller:
    """A `Labeller` that applies maximum likelihood classification with equal priors."""

    def __init__(self, signatures: Signatures) -> None:
        parameters = DecisionParameters.with_equal_priors(len(signatures.classes))
        self._classifier = TileClassifier(signatures, parameters, set())
        self.halo = self._classifier.halo

    def __call__(self, tile: Tile) -> np.ndarray:
        """Return the labels (n_rows, n_columns) of `tile`, with n_classes for nodata."""
        return self._classifier(tile)["labels"].clip(max=self._classifier.n_classes)


class ChangeDetector:
    """The base class of change detectors."""

    encoding: ChangeEncoding  # defines the output labels
    halo = 0  # the pixels of context that a tile needs on each side
    work_values_per_pixel = 4  # for the engine's memory budget
    can_output_probability = False
    should_output_probability = False

    def __call__(self, before: Tile, after: Tile) -> OutputArrays:
        """Return "labels" (n_rows, n_columns) for the tiles `before` and `after`.

        If `should_output_probability` is set, also return the "probability" of change.
        """
        raise NotImplementedError


class PostClassificationDetector(ChangeDetector):
    """Post-classification comparison: labels each date independently, and encodes the pair.

    A pixel is nodata if its label on either date is not one of that date's classes.
    """

    encoding: TransitionEncoding

    def __init__(
        self,
        encoding: TransitionEncoding,
        before_labeller: Labeller,
        after_labeller: Labeller,
        halo: int = 0,
    ) -> None:
        self.encoding = encoding
        self.before_labeller = before_labeller
        self.after_labeller = after_labeller
        self.halo = halo

    def __call__(self, before: Tile, after: Tile) -> OutputArrays:
        """Return the from–to "labels" (n_rows, n_columns) of the tiles `before` and `after`."""
        before_labels, after_labels = self.before_labeller(before), self.after_labeller(after)
        return {"labels": self.encoding.encode_labels(before_labels, after_labels)}


class ThresholdDetector(ChangeDetector):
    """Binary change detection: thresholds the log odds of `odds_estimator` at 0.

    Unless `smoothing` is 0, the log odds are first smoothed by mean-field inference for a two-class
    Potts model. `should_output_probability` adds the probability of change to the outputs.
    """

    can_output_probability = True

    def __init__(
        self,
        odds_estimator: ChangeOddsEstimator,
        smoothing: float,
        *,
        should_output_probability: bool,
    ) -> None:
        self.should_output_probability = should_output_probability
        self.encoding = ChangeEncoding()
        self.odds_estimator = odds_estimator
        self.smoothing = smoothing
        self.halo = odds_estimator.halo + (MEAN_FIELD_HALO_PIXELS if smoothing else 0)
        self.work_values_per_pixel = odds_estimator.work_values_per_pixel

    def __call__(self, before: Tile, after: Tile) -> OutputArrays:
        """Return "labels" (n_rows, n_columns), which are 1 for change from `before` to `after`.

        If `should_output_probability` is set, also return the "probability" of change.
        """
        log_odds = self._compute_valid_log_odds(ArrayPair.from_tiles(before, after))
        if self.smoothing:
            beta = CHANGE_PAIRWISE_WEIGHT * self.smoothing
            log_odds = _run_binary_mean_field(log_odds, before, beta)
        labels = (log_odds > 0).view(np.uint8)
        outputs = {"labels": before.scatter_to_grid(labels, self.encoding.nodata_label)}
        if self.should_output_probability:
            probability = (_compute_probability_margin(log_odds, np.float32(1)) + 1) / 2
            outputs["probability"] = before.scatter_to_grid(probability, np.nan)
        return outputs

    def _compute_valid_log_odds(self, pair: ArrayPair) -> np.ndarray:
        """Return the unsmoothed log odds of change (n_pixels,) of the valid pixels of `pair`."""
        return gather_pixels(self.odds_estimator.compute_log_odds(pair)[None], pair.valid_mask)[0]


def _run_binary_mean_field(unary_log_odds: np.ndarray, tile: Tile, beta: float) -> np.ndarray:
    """Return the posterior log odds of a two-class Potts model, by mean-field inference.

    `unary_log_odds` and the result are (n_pixels,), for the valid pixels of `tile`. `beta` is the
    pairwise weight.
    """
    grid = NeighbourGrid(tile)
    log_odds = unary_grid = grid.scatter_values(unary_log_odds[None])
    pairwise_weights = grid.get_pairwise_weights(beta)
    for dilation in DILATIONS:
        messages = _compute_probability_margin(log_odds, pairwise_weights)
        log_odds = grid.add_neighbour_messages(unary_grid, messages, dilation)
    return grid.gather_values(log_odds)[0]


def _compute_probability_margin(
    log_odds: np.ndarray, weights: np.ndarray | np.float32
) -> np.ndarray:
    """Return `weights` × (P(change) − P(no change)), with the shape of `log_odds` (..., n_pixels).

    The difference is 1 − 2 / (1 + exp(`log_odds`)), which is computed in one buffer.
    """
    with np.errstate(over="ignore"):
        buffer = np.exp(log_odds)
    buffer += 1
    np.divide(2 * weights, buffer, out=buffer)
    return np.subtract(weights, buffer, out=buffer)


class JointDetector(ThresholdDetector):
    """From–to change detection by joint classification, with the log odds of `odds_estimator`."""

    encoding: TransitionEncoding

    def __init__(
        self,
        odds_estimator: ChangeOddsEstimator,
        smoothing: float,
        encoding: TransitionEncoding,
        joint_classifier: JointClassifier,
        *,
        should_output_probability: bool,
    ) -> None:
        super().__init__(
            odds_estimator, smoothing, should_output_probability=should_output_probability
        )
        self.encoding = encoding
        self.joint_classifier = joint_classifier
        self.halo += max(joint_classifier.halo - odds_estimator.halo, 0)
        n_before_classes, n_after_classes = joint_classifier.transition_model.same_class_mask.shape
        self.work_values_per_pixel = max(
            self.work_values_per_pixel, n_before_classes + n_after_classes
        )

    def __call__(self, before: Tile, after: Tile) -> OutputArrays:
        """Return the from–to "labels" (n_rows, n_columns) of the tiles `before` and `after`.

        If `should_output_probability` is set, also return the "probability" of change.
        """
        pair = ArrayPair.from_tiles(before, after)
        log_odds = self._compute_valid_log_odds(pair)
        identical_mask = pair.identical_pixel_mask
        if identical_mask is not None:
            identical_mask = gather_pixels(identical_mask[None], before.valid_mask)[0]
        prediction = self.joint_classifier.predict(
            before, after, log_odds, identical_mask, self.smoothing
        )
        labels = self.encoding.encode_labels(prediction.before_labels, prediction.after_labels)
        outputs = {"labels": before.scatter_to_grid(labels, self.encoding.nodata_label)}
        if self.should_output_probability:
            outputs["probability"] = before.scatter_to_grid(prediction.change_probability, np.nan)
        return outputs
