"""Conversion of `ClassifySettings` to per-class `DecisionParameters`, with their validation."""

from __future__ import annotations

import math
import os
from collections.abc import Collection

import numpy as np

from ...common.errors import NoValidPixelsError, ParameterError
from ...common.feedback import Feedback
from ...common.limits import MAX_LOGGED_CLASSES, PROBABILITY_RANGE, REJECT_FRACTION_RANGE
from ...common.options import Priors, Rule
from ...core.classification.classifier import DecisionParameters
from ...core.classification.priors import estimate_priors, parse_class_thresholds, parse_priors
from ...core.classification.signatures import Signatures
from ...core.models.capabilities import SupportsMissingBands, SupportsPValues
from ...core.models.class_model import ClassModel
from ...core.models.density import DensityModel
from ...engine.executor import TileEngine
from ...engine.tasks.pixel_sampling import sample_pixels
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ...io.signatures.priors_file import read_priors_file
from .settings import ClassifySettings, PriorSetting

# Limits on the sample from which priors are estimated.
_MAX_SAMPLE_PIXELS = 100_000
_MAX_SAMPLE_LIKELIHOODS = 2_000_000  # n_pixels × n_classes
_RULE_HINT = "or set RULE to maximum likelihood."


def build_decision_parameters(
    settings: ClassifySettings, signatures: Signatures, requested_outputs: Collection[str]
) -> DecisionParameters:
    """Return `settings` with one prior and one of each threshold for each class of `signatures`.

    No pixel is read, so estimated priors are left equal: see `estimate_image_priors`. Raise
    `ParameterError` if the rule or the model cannot provide a setting or `requested_outputs`.
    """
    classes = signatures.classes
    reject_fractions = parse_class_thresholds(
        classes, settings.reject_fraction, "REJECT_FRACTION", REJECT_FRACTION_RANGE.maximum
    )
    min_probabilities = parse_class_thresholds(
        classes, settings.min_probability, "MIN_PROBABILITY", PROBABILITY_RANGE.maximum
    )
    max_distances = parse_class_thresholds(classes, settings.max_distance, "MAX_DISTANCE", math.inf)

    has_priors = _has_priors(settings, signatures)
    needs_posteriors = bool(
        "probability" in requested_outputs
        or min_probabilities.any()
        or settings.effective_smoothing
    )
    _check_rule_capabilities(settings.rule, has_priors, needs_posteriors)
    if settings.rule == Rule.MAXIMUM_LIKELIHOOD:  # The other rules need only class moments.
        _check_model_capabilities(
            signatures.model, settings.partial_pixels, reject_fractions, requested_outputs
        )
    return DecisionParameters(
        settings.rule,
        _resolve_priors(settings.priors if has_priors else Priors.EQUAL, signatures),
        reject_fractions,
        min_probabilities,
        np.where(max_distances > 0, max_distances, np.inf),
        signatures.resolve_smoothing(settings.effective_smoothing),
        settings.rule_space,
    )


def check_rule_band_count(rule: Rule, n_bands: int) -> None:
    """Raise `ParameterError` if `rule` is undefined for `n_bands` bands."""
    if rule == Rule.SPECTRAL_ANGLE and n_bands < 2:
        raise ParameterError(
            f"The {rule.display_name} rule needs at least 2 bands, but there is only {n_bands}. "
            f"Add bands, {_RULE_HINT}"
        )


def estimate_image_priors(
    model: ClassModel, image: Image, aoi_mask: RunLengthMask | None, engine: TileEngine
) -> np.ndarray:
    """Return the priors (n_classes,) of `model`, estimated by EM from `image` within `aoi_mask`.

    `engine` reads a systematic sample of the pixels that have data in every band.
    """
    sample_size = min(_MAX_SAMPLE_PIXELS, _MAX_SAMPLE_LIKELIHOODS // model.n_classes)
    complete_image = image.select_bands(image.selected_indices, allow_missing_bands=False)
    try:
        pixels = sample_pixels(complete_image, aoi_mask, sample_size, engine)
    except NoValidPixelsError:
        if image.allows_missing_bands:
            raise NoValidPixelsError(
                "No pixel has data in every band, so priors cannot be estimated from the image. "
                "Set PRIORS to another option."
            ) from None
        raise
    return estimate_priors(model, pixels)


def log_decision_parameters(
    settings: ClassifySettings,
    signatures: Signatures,
    parameters: DecisionParameters,
    feedback: Feedback,
) -> None:
    """Log to `feedback` the `parameters` that `settings` and `signatures` resolved to."""
    if _has_priors(settings, signatures):
        named_priors = zip(signatures.class_names[:MAX_LOGGED_CLASSES], parameters.priors)
        feedback.info("Priors: " + ", ".join(f"{name} {prior:.3f}" for name, prior in named_priors))
    if settings.effective_smoothing and not parameters.smoothing:
        feedback.info(
            "Smoothing is off, as training recommends. Set SMOOTHING above 1 to enable it."
        )


def _has_priors(settings: ClassifySettings, signatures: Signatures) -> bool:
    """Return whether `settings` select other priors than equal ones for `signatures`."""
    if settings.priors is Priors.RECOMMENDED:
        return bool(signatures.recommended_priors) and settings.rule == Rule.MAXIMUM_LIKELIHOOD
    return settings.priors is not Priors.EQUAL


def _resolve_priors(priors: PriorSetting, signatures: Signatures) -> np.ndarray:
    """Return the probabilities (n_classes,) that `priors` selects for `signatures`.

    They are equal for `Priors.ESTIMATED`, which needs the image.
    """
    classes = signatures.classes
    if isinstance(priors, os.PathLike):
        return parse_priors(classes, read_priors_file(priors, classes))
    if not isinstance(priors, int):  # `Priors` is an `IntEnum`.
        return parse_priors(classes, priors)
    if priors is Priors.GIVEN:
        return parse_priors(classes, ())  # raises the error that no class has a prior
    if priors is Priors.RECOMMENDED:
        return np.array(signatures.recommended_priors) / sum(signatures.recommended_priors)
    if priors is Priors.PROPORTIONAL:
        if signatures.pixel_counts is None:
            raise ParameterError(
                "The signatures have no training pixel counts, which proportional priors need. Set "
                "PRIORS to another option."
            )
        return signatures.pixel_counts / signatures.pixel_counts.sum()
    return np.full(len(classes), 1 / len(classes))


def _check_rule_capabilities(rule: Rule, has_priors: bool, needs_posteriors: bool) -> None:
    """Raise `ParameterError` if `rule` conflicts with `has_priors` or `needs_posteriors`."""
    if has_priors and rule != Rule.MAXIMUM_LIKELIHOOD:
        raise ParameterError(
            f"The {rule.display_name} rule does not use priors. Set PRIORS to equal, {_RULE_HINT}"
        )
    if needs_posteriors and not rule.has_probabilities:
        raise ParameterError(
            f"The {rule.display_name} rule gives no posterior probabilities, which SMOOTHING, "
            f"MIN_PROBABILITY and the PROBABILITY output need. Disable those, {_RULE_HINT}"
        )


def _check_model_capabilities(
    model: ClassModel,
    partial_pixels: bool,
    reject_fractions: np.ndarray,
    requested_outputs: Collection[str],
) -> None:
    """Raise `ParameterError` if `model` lacks a capability that the other arguments need.

    `partial_pixels` needs marginal distributions. `reject_fractions` (n_classes,), and "confidence"
    in `requested_outputs`, need p-values.
    """
    if partial_pixels:
        SupportsMissingBands.require_model(model, "PARTIAL_PIXELS")
    if reject_fractions.any() or "confidence" in requested_outputs:
        parameter_name = "REJECT_FRACTION" if reject_fractions.any() else "CONFIDENCE"
        SupportsPValues.require_model(model, parameter_name)
        if partial_pixels:
            DensityModel.require_model(model, f"{parameter_name} with PARTIAL_PIXELS")
