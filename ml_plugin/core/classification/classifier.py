"""Classification of one tile: labels, posteriors, confidence levels and rule images.

A *label* is an index into all classes. Only the *active* classes, whose prior is positive, are
scored, and an *active label* is an index into those. A cost is -2 log(prior × likelihood).
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...common.options import Rule, RuleSpace
from ..arrays.operations import ArrayIndex, recode_labels, take_columns
from ..arrays.tile import BandGroup, OutputArrays, Tile, merge_group_values
from ..models.capabilities import SupportsMissingBands
from ..scoring.confidence import ConfidenceLookup
from ..scoring.scorer import (
    CostChunks,
    compute_posteriors,
    find_argmax_labels,
    find_argmin_labels,
    get_label_dtype,
    split_cost_chunks,
)
from .decision_rules import MaximumLikelihoodRule, build_decision_rule
from .mean_field import (
    MEAN_FIELD_HALO_PIXELS,
    compute_smoothing_cost_margin,
    convert_costs_to_logits,
    run_mean_field,
)
from .neighbourhood_features import LOCAL_MEAN_HALO_PIXELS
from .signatures import Signatures

# ArcGIS's confidence level is 1 plus the number of these thresholds that exceed a pixel's p-value.
CONFIDENCE_P_VALUES = (
    *(0.995, 0.99, 0.975, 0.95, 0.9, 0.75, 0.5),
    *(0.25, 0.1, 0.05, 0.025, 0.01, 0.005),
)
_MAX_CACHED_BAND_PATTERNS = 64
_MAX_RULE_SCORE = 1e38  # within the range of float32
# Above this posterior, rounding errors cannot have changed the argmax.
_MIN_UNAMBIGUOUS_POSTERIOR = 0.501
# Stored posteriors are multiples of this. Further digits are noise, and are slow to compress.
_POSTERIOR_RESOLUTION = 2.0**-20


@dataclass(frozen=True, eq=False)
class DecisionParameters:
    """The decision rule, with its priors, rejection thresholds and smoothing.

    Attributes
    ----------
    rule : Rule
        The decision rule.
    priors : ndarray (n_classes,)
        The prior probabilities. A prior of 0 excludes the class.
    reject_fraction : ndarray (n_classes,)
        The minimum p-value of a pixel in its predicted class, or 0 for none.
    min_probability : ndarray (n_classes,)
        The minimum posterior of the predicted class, or 0 for none.
    max_distance : ndarray (n_classes,)
        The maximum distance from the predicted class in the rule's units, or infinity for none.
    smoothing : float
        The pairwise weight of the Potts model before temperature scaling, or 0 for no smoothing.
    rule_space : RuleSpace
        The quantity in the rule images, if the rule has posteriors.
    """

    rule: Rule
    priors: np.ndarray
    reject_fraction: np.ndarray
    min_probability: np.ndarray
    max_distance: np.ndarray
    smoothing: float = 0
    rule_space: RuleSpace = RuleSpace.POSTERIORS

    @classmethod
    def with_equal_priors(cls, n_classes: int) -> DecisionParameters:
        """Return maximum likelihood for `n_classes` equal priors, without thresholds."""
        return cls(
            Rule.MAXIMUM_LIKELIHOOD,
            priors=np.full(n_classes, 1 / n_classes),
            reject_fraction=np.zeros(n_classes),
            min_probability=np.zeros(n_classes),
            max_distance=np.full(n_classes, np.inf),
        )

    @property
    def has_distance_threshold(self) -> bool:
        """Whether any class has a finite `max_distance`."""
        return bool(np.isfinite(self.max_distance).any())

    @property
    def can_reject(self) -> bool:
        """Whether any threshold can leave a pixel unclassified."""
        return bool(
            self.reject_fraction.any() or self.min_probability.any() or self.has_distance_threshold
        )


class _BandPatternRules(NamedTuple):
    """The decision rules for the pixels that have one set of valid bands."""

    active_rule: MaximumLikelihoodRule  # of the active classes, with their priors
    all_classes_rule: MaximumLikelihoodRule  # without priors, for rule images
    confidence_lookup: ConfidenceLookup | None  # if levels are needed and follow from the costs


class TileClassifier:
    """A function from a tile to its "labels" and to the other `requested_outputs`.

    These can be "confidence", "probability" and "rule_images". The labels are the indices of the
    classes of `signatures`, `unclassified_label` for a pixel that a threshold in
    `decision_parameters` rejects, and `nodata_label`. A tile needs a margin of `halo` pixels.

    The private methods exchange a *prediction*: a dict of arrays (..., n_pixels), which has
    "active_labels" and any of "levels", "probability" and "rule_images".
    """

    def __init__(
        self,
        signatures: Signatures,
        decision_parameters: DecisionParameters,
        requested_outputs: Collection[str],
    ) -> None:
        self.signatures = signatures
        self.decision_parameters = parameters = decision_parameters
        self.requested_outputs = frozenset(requested_outputs)
        self.n_classes = len(signatures.classes)
        self.unclassified_label = self.n_classes
        self.nodata_label = self.n_classes + 1
        self.has_posterior_rule_images = (
            parameters.rule_space == RuleSpace.POSTERIORS and parameters.rule.has_probabilities
        )
        self._needs_posteriors = (
            "probability" in requested_outputs
            or parameters.min_probability.any()
            or ("rule_images" in requested_outputs and self.has_posterior_rule_images)
        )
        # The classes beyond this margin have a total posterior below half of the resolution.
        self._posterior_cost_margin = 2 * math.log(2 * self.n_classes / _POSTERIOR_RESOLUTION)

        active_indices = np.flatnonzero(parameters.priors)
        self._active_indices: np.ndarray = active_indices.astype(get_label_dtype(self.n_classes))
        self._beta = signatures.get_context_weight(parameters.smoothing)
        self.halo = MEAN_FIELD_HALO_PIXELS if parameters.smoothing else 0
        self._neighbourhood_features = None
        if signatures.neighbourhood_features and parameters.rule == Rule.MAXIMUM_LIKELIHOOD:
            features = signatures.neighbourhood_features
            self._neighbourhood_features = features.select_classes(active_indices)
            self.halo += LOCAL_MEAN_HALO_PIXELS

        # Confidence and rejection share one descending list of p-value thresholds. A pixel's level
        # is the number of thresholds that exceed its p-value.
        arcgis_thresholds = CONFIDENCE_P_VALUES if "confidence" in requested_outputs else ()
        unique_thresholds = {*arcgis_thresholds, *parameters.reject_fraction} - {0}
        self._p_value_thresholds = thresholds = np.array(sorted(unique_thresholds, reverse=True))
        arcgis_mask = np.isin(thresholds, arcgis_thresholds)
        self._arcgis_level_lookup = np.cumsum([1, *arcgis_mask]).astype(np.uint8)
        self._max_accepted_levels = (thresholds > parameters.reject_fraction[:, None]).sum(axis=1)

        # Classifying an empty tile builds the scorers once, instead of in each worker.
        self._rules_by_band_pattern: dict[bytes, _BandPatternRules] = {}
        empty_tile = Tile(np.empty((signatures.model.n_bands, 0, 0)))
        self._classify_per_pixel(empty_tile.group_by_valid_bands()[0])

    @property
    def work_values_per_pixel(self) -> int:
        """The approximate number of temporary values per pixel, for the memory budget."""
        return 2 * self.n_classes if self.halo or "rule_images" in self.requested_outputs else 1

    def __call__(self, tile: Tile) -> OutputArrays:
        """Return the outputs (n_rows, n_columns) of `tile`, by name.

        The rule images are (n_classes, n_rows, n_columns).
        """
        groups = tile.group_by_valid_bands()
        if self.halo:
            group_outputs = self._classify_with_context(tile, groups)
        else:
            group_outputs = [self._classify_per_pixel(group) for group in groups]
        fill_values = {"labels": self.nodata_label, "confidence": 0}
        tile_outputs = {}
        for name in group_outputs[0].keys() & {"labels", *self.requested_outputs}:
            values = merge_group_values(groups, [outputs[name] for outputs in group_outputs])
            tile_outputs[name] = tile.scatter_to_grid(values, fill_values.get(name, np.nan))
        return tile_outputs

    def _classify_per_pixel(self, group: BandGroup) -> OutputArrays:
        """Return the outputs (..., n_pixels) of `group`, without spatial context."""
        rule, _, confidence_lookup = self._get_rules(group)
        pixels = group.pixels
        min_costs = np.empty(pixels.shape[1], np.float32) if confidence_lookup else None
        if group.has_missing_bands:
            prediction = self._predict_from_costs(rule.compute_float64_costs(pixels))
        elif self._needs_posteriors:
            prediction = self._predict_in_mixed_precision(rule, pixels, min_costs)
        else:
            prediction = {"active_labels": rule.argmin_classifier(pixels, min_costs)}
        if confidence_lookup and min_costs is not None:
            prediction["levels"] = confidence_lookup(pixels, prediction["active_labels"], min_costs)
        return self._build_outputs(group, prediction)

    def _classify_with_context(self, tile: Tile, groups: list[BandGroup]) -> list[OutputArrays]:
        """Return the outputs (..., n_pixels) of each of the `groups` of `tile`, with context.

        The context is any neighbourhood features, and mean-field inference for a Potts model.
        """
        unary_logits, _ = convert_costs_to_logits(
            self._iter_unary_cost_chunks(tile, groups),
            (len(self._active_indices), tile.n_valid_pixels),
            compute_smoothing_cost_margin(self._beta),
        )
        logits = run_mean_field(unary_logits, tile, self._beta)
        if self._needs_posteriors:
            prediction = self._predict_from_costs(np.multiply(logits, -2, out=logits))
        else:
            prediction = {"active_labels": find_argmax_labels(logits)}
        return [
            self._build_outputs(
                group, {name: array[..., group.pixel_indices] for name, array in prediction.items()}
            )
            for group in groups
        ]

    def _iter_unary_cost_chunks(self, tile: Tile, groups: list[BandGroup]) -> CostChunks:
        """Iterate over the costs (n_active, n_chunk_pixels) of the valid pixels of `tile`.

        All costs are held in memory only to merge `groups`, or to add neighbourhood features.
        """
        if tile.band_valid_mask is None and not self._neighbourhood_features:
            (group,) = groups
            scorer = self._get_rules(group).active_rule.argmin_classifier.approximate_scorer
            return scorer.iter_cost_chunks(group.pixels)
        costs = merge_group_values(groups, [self._compute_unary_costs(group) for group in groups])
        if self._neighbourhood_features:
            context_weight = self.signatures.get_context_weight(1)
            self._neighbourhood_features.adjust_costs(costs, tile, context_weight)
        return split_cost_chunks(costs)

    def _compute_unary_costs(self, group: BandGroup) -> np.ndarray:
        """Return the costs (n_active, n_pixels) of `group`, up to a constant for each pixel.

        Pixels with missing bands are scored in float64. Their group, and therefore their scorer,
        depends on the other pixels of the tile, which must not affect the result.
        """
        rule = self._get_rules(group).active_rule
        if len(group.band_indices) == self.signatures.model.n_bands and not group.has_missing_bands:
            return rule.argmin_classifier.approximate_scorer(group.pixels)
        costs = rule.compute_float64_costs(group.pixels)
        return (costs - costs.min(axis=0)).astype(np.float32)

    def _predict_from_costs(self, costs: np.ndarray) -> OutputArrays:
        """Return the argmin of `costs` (n_active, n_pixels), and any required posteriors."""
        prediction = self._build_one_hot_prediction(find_argmin_labels(costs))
        if self._needs_posteriors:
            self._store_posteriors(prediction, slice(None), compute_posteriors(costs))
        return prediction

    def _predict_in_mixed_precision(
        self, rule: MaximumLikelihoodRule, pixels: np.ndarray, min_costs: np.ndarray | None
    ) -> OutputArrays:
        """Return the prediction of `rule` for `pixels` (n_bands, n_pixels), with posteriors.

        For most pixels, approximate costs prove that the maximum posterior rounds to 1. Only the
        others are scored in float64. If `min_costs` (n_pixels,) is set, the approximate minimum
        costs are written to it.
        """
        active_labels, ambiguous_indices = rule.argmin_classifier.predict_with_ambiguity(
            pixels, self._posterior_cost_margin, min_costs
        )
        prediction = self._build_one_hot_prediction(active_labels)
        ambiguous_pixels = take_columns(pixels, ambiguous_indices)
        for chunk_slice, costs in rule.float64_scorer.iter_cost_chunks(ambiguous_pixels):
            posteriors = compute_posteriors(costs)
            active_labels[ambiguous_indices[chunk_slice]] = find_argmax_labels(posteriors)
            self._store_posteriors(prediction, ambiguous_indices[chunk_slice], posteriors)
        # The posteriors are float32, so near ties and NaN are decided by the exact costs.
        tie_indices = np.flatnonzero(~(prediction["probability"] > _MIN_UNAMBIGUOUS_POSTERIOR))
        active_labels[tie_indices] = rule.argmin_classifier(take_columns(pixels, tie_indices))
        return prediction

    def _build_one_hot_prediction(self, active_labels: np.ndarray) -> OutputArrays:
        """Return the prediction in which each of `active_labels` (n_pixels,) has posterior 1."""
        n_pixels = len(active_labels)
        prediction = {"active_labels": active_labels}
        if self._needs_posteriors:
            prediction["probability"] = np.ones(n_pixels, np.float32)
        if "rule_images" in self.requested_outputs and self.has_posterior_rule_images:
            prediction["rule_images"] = np.zeros((self.n_classes, n_pixels), np.float32)
            for active_label, label in enumerate(self._active_indices.tolist()):
                prediction["rule_images"][label] = active_labels == active_label
        return prediction

    def _store_posteriors(
        self, prediction: OutputArrays, pixel_indices: ArrayIndex, posteriors: np.ndarray
    ) -> None:
        """Write quantised `posteriors` (n_active, n_indices) to `prediction` at `pixel_indices`.

        `posteriors` may be overwritten.
        """
        prediction["probability"][pixel_indices] = _quantize_posteriors(posteriors.max(axis=0))
        if "rule_images" in prediction:
            for label, values in zip(self._active_indices, _quantize_posteriors(posteriors)):
                prediction["rule_images"][label][pixel_indices] = values

    def _build_outputs(self, group: BandGroup, prediction: OutputArrays) -> OutputArrays:
        """Return the `prediction` for `group` with "labels" and the other requested outputs.

        The arrays are (..., n_pixels). Pixels that fail a threshold get `unclassified_label`.
        """
        parameters = self.decision_parameters
        pixels, active_labels = group.pixels, prediction["active_labels"]
        rule, all_classes_rule, _ = self._get_rules(group)
        are_all_active = len(self._active_indices) == self.n_classes
        labels = active_labels if are_all_active else self._active_indices[active_labels]
        outputs = {**prediction, "labels": labels}
        if len(self._p_value_thresholds) and "levels" not in outputs:
            outputs["levels"] = rule.compute_confidence_levels(
                pixels, active_labels, self._p_value_thresholds
            )
        if "confidence" in self.requested_outputs:
            outputs["confidence"] = recode_labels(outputs["levels"], self._arcgis_level_lookup)
        if "rule_images" in self.requested_outputs and not self.has_posterior_rule_images:
            scores = all_classes_rule.compute_rule_scores(pixels)
            scores = scores.clip(-_MAX_RULE_SCORE, _MAX_RULE_SCORE)
            outputs["rule_images"] = scores.astype(np.float32)

        # Every mask is computed before `labels`, which may alias `active_labels`, is modified.
        rejection_masks = []
        if parameters.reject_fraction.any():
            max_levels = _get_pixel_thresholds(self._max_accepted_levels, labels)
            rejection_masks.append(outputs["levels"] > max_levels)
        if parameters.min_probability.any():
            min_posteriors = _get_pixel_thresholds(parameters.min_probability, labels)
            rejection_masks.append(outputs["probability"] < min_posteriors)
        if parameters.has_distance_threshold:
            max_distances = _get_pixel_thresholds(parameters.max_distance, labels)
            rejection_masks.append(rule.compute_distances(pixels, active_labels) > max_distances)
        for rejection_mask in rejection_masks:
            np.putmask(labels, rejection_mask, self.unclassified_label)
        return outputs

    def _get_rules(self, group: BandGroup) -> _BandPatternRules:
        """Return the decision rules for the bands of `group`, from the cache if possible."""
        cache_key = group.band_indices.tobytes()
        rules = self._rules_by_band_pattern.get(cache_key)
        if rules is None:
            rules = self._build_rules(group.band_indices)
            if len(self._rules_by_band_pattern) < _MAX_CACHED_BAND_PATTERNS:
                self._rules_by_band_pattern[cache_key] = rules
        if group.has_missing_bands:
            return _BandPatternRules(
                rules.active_rule.with_missing_bands(),
                rules.all_classes_rule.with_missing_bands(),
                confidence_lookup=None,
            )
        return rules

    def _build_rules(self, band_indices: np.ndarray) -> _BandPatternRules:
        """Return the decision rules of the model's marginal distribution in `band_indices`."""
        rule_type = self.decision_parameters.rule
        model = self.signatures.model
        if rule_type != Rule.MAXIMUM_LIKELIHOOD:
            model = self.signatures.density_model  # The distance rules need only class moments.
        if len(band_indices) < model.n_bands:
            model = SupportsMissingBands.require_model(model, "PARTIAL_PIXELS")
            model = model.marginalize_to_bands(band_indices)
        pooled_covariance = self.signatures.pooled_covariance[np.ix_(band_indices, band_indices)]
        log_priors = np.log(self.decision_parameters.priors[self._active_indices])
        active_rule = build_decision_rule(
            rule_type, model.select_classes(self._active_indices), pooled_covariance, log_priors
        )
        all_classes_rule = build_decision_rule(
            rule_type, model, pooled_covariance, np.zeros(self.n_classes)
        )
        confidence_lookup = None
        if len(self._p_value_thresholds):
            confidence_lookup = active_rule.build_confidence_lookup(self._p_value_thresholds)
        return _BandPatternRules(active_rule, all_classes_rule, confidence_lookup)


def _quantize_posteriors(posteriors: np.ndarray) -> np.ndarray:
    """Round float32 `posteriors` in place to multiples of `_POSTERIOR_RESOLUTION`, and return them.

    Adding a number whose unit in the last place is the resolution discards the lower digits.
    """
    rounding_offset = np.float32(_POSTERIOR_RESOLUTION / np.finfo(np.float32).eps)
    posteriors += rounding_offset
    posteriors -= rounding_offset
    return posteriors


def _get_pixel_thresholds(class_thresholds: np.ndarray, labels: np.ndarray) -> np.ndarray | float:
    """Return `class_thresholds` (n_classes,) at `labels` (n_pixels,), or a scalar if all equal."""
    if (class_thresholds == class_thresholds[0]).all():
        return class_thresholds[0].item()
    return class_thresholds.take(labels)
