"""Prior probabilities and per-class thresholds: parsing of user input, and estimation by EM."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Union

import numpy as np

from ...common.errors import ParameterError
from ..legend.legend import MapClass, find_class_index
from ..legend.parsing import parse_number
from ..models.class_model import ClassModel
from ..scoring.scorer import POSTERIOR_TOLERANCE, compute_posteriors

# A mapping or (key, value) pairs, whose keys are class codes or names; or a 1-D list, tuple or
# array with one value per class, in code order. A value is a number, or text such as "5 %".
ValuesByClass = Union[
    Mapping[Any, object], Iterable[tuple[object, object]], Sequence[float], np.ndarray
]

_WILDCARD_KEY = "*"  # selects every class that has no threshold of its own
_MAX_PRIOR_SUM = 1.005  # rounded priors can sum to slightly more than 1
_REMAINDER_DECIMALS = 12  # beyond these decimals, 1 - sum(priors) is rounding error
_MAX_EM_ITERATIONS = 500
_CONVERGENCE_TOLERANCE = 1e-5  # on the largest change of a prior in one iteration


def parse_priors(classes: Sequence[MapClass], class_values: ValuesByClass) -> np.ndarray:
    """Return the priors (n_classes,) that `class_values` gives to `classes`, normalised to sum 1.

    As in ArcGIS, a prior of zero excludes a class, and the classes without a prior get equal
    fractions of the remaining probability.
    """
    pairs = _to_class_value_pairs(classes, class_values, "PRIORS")
    priors = _parse_class_values(classes, pairs, "PRIORS", 1)
    missing_mask = np.isnan(priors)
    prior_sum = np.nansum(priors)
    if missing_mask.all():
        raise ParameterError(
            "PRIORS is set to given priors, but no class has one. Set PRIOR_TABLE or PRIOR_FILE."
        )
    if prior_sum > _MAX_PRIOR_SUM:
        raise ParameterError(
            f"PRIORS: the priors add up to {prior_sum:g}. They must add up to at most 1."
        )
    remainder = max(0, round(1 - prior_sum, _REMAINDER_DECIMALS))
    priors[missing_mask] = remainder / max(missing_mask.sum(), 1)
    if not priors.any():
        raise ParameterError(
            "PRIORS: every prior is zero, which excludes all classes. Set a positive prior for at "
            "least one class."
        )
    return priors / priors.sum()


def parse_class_thresholds(
    classes: Sequence[MapClass],
    thresholds: float | ValuesByClass | None,
    parameter_name: str,
    max_value: float,
) -> np.ndarray:
    """Return a threshold from 0 to `max_value` for each of `classes`, as (n_classes,).

    `thresholds` is one value for all classes, or values by class, in which the key "*" sets the
    default. A threshold of 0 is disabled. Errors name `parameter_name`.
    """
    if _is_scalar(thresholds):
        thresholds = {_WILDCARD_KEY: thresholds or 0}
    pairs = _to_class_value_pairs(classes, thresholds, parameter_name)
    class_pairs = [(key, value) for key, value in pairs if key != _WILDCARD_KEY]
    values = _parse_class_values(classes, class_pairs, parameter_name, max_value)
    defaults = [
        _parse_bounded_number(value, parameter_name, max_value)
        for key, value in pairs
        if key == _WILDCARD_KEY
    ]
    if len(defaults) > 1:
        raise _build_duplicate_error(parameter_name, _WILDCARD_KEY)
    return np.where(np.isnan(values), defaults[0] if defaults else 0.0, values)


def estimate_priors(model: ClassModel, pixels: np.ndarray) -> np.ndarray:
    """Return the class proportions (n_classes,) of unlabelled `pixels` (n_bands, n_pixels).

    This is expectation-maximisation (EM) of the priors alone, with the class densities of `model`
    fixed (Saerens and others 2002).
    """
    scorer = model.build_discriminant_scorer(model.uniform_log_priors, POSTERIOR_TOLERANCE)
    likelihoods = compute_posteriors(scorer(pixels), np.float64)  # normalised per pixel
    priors = np.full(model.n_classes, 1 / model.n_classes)
    for _ in range(_MAX_EM_ITERATIONS):
        marginal_likelihoods = np.einsum("k,kn->n", priors, likelihoods)
        # A pseudo-count of 1 keeps the prior positive for a class that the sample misses.
        expected_counts = priors * np.einsum("kn,n->k", likelihoods, 1 / marginal_likelihoods) + 1
        previous_priors = priors
        priors = expected_counts / expected_counts.sum()
        if abs(priors - previous_priors).max() < _CONVERGENCE_TOLERANCE:
            break
    return priors


def _to_class_value_pairs(
    classes: Sequence[MapClass], class_values: Any, parameter_name: str
) -> list[tuple[object, object]]:
    """Return `class_values`, in any form of `ValuesByClass`, as (class code or name, value) pairs.

    An empty list or tuple counts as no pairs. Raise `ParameterError`, naming `parameter_name`, for
    any other type, or for a 1-D sequence that does not have one value for each of `classes`.
    """
    if isinstance(class_values, Mapping):
        return list(class_values.items())
    if not _is_scalar(class_values):
        items = list(class_values)
        is_1d_array = isinstance(class_values, np.ndarray) and class_values.ndim == 1
        if all(map(_is_pair, items)) and (items or not is_1d_array):
            return [(key, value) for key, value in items]
        if isinstance(class_values, (list, tuple, np.ndarray)) and all(map(_is_scalar, items)):
            if len(items) != len(classes):
                raise ParameterError(
                    f"{parameter_name} has length {len(items)}, but the number of classes is "
                    f"{len(classes)}. Give one number per class, in code order."
                )
            return [(map_class.code, value) for map_class, value in zip(classes, items)]
    raise ParameterError(
        f"{parameter_name} cannot be {reprlib.repr(class_values)} "
        f"({type(class_values).__name__}). Give a mapping from class to number, (class, number) "
        "pairs, or a 1-D list, tuple or array with one number per class."
    )


def _is_scalar(value: object) -> bool:
    """Return whether `value` is a single value. Text and 0-D arrays count as single values."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0
    return isinstance(value, (str, bytes)) or not isinstance(value, Iterable)


def _is_pair(item: object) -> bool:
    """Return whether `item` is a sequence or array of two scalars."""
    if _is_scalar(item) or not isinstance(item, (Sequence, np.ndarray)):
        return False
    return len(item) == 2 and all(map(_is_scalar, item))


def _parse_class_values(
    classes: Sequence[MapClass],
    pairs: Iterable[tuple[object, object]],
    parameter_name: str,
    max_value: float,
) -> np.ndarray:
    """Return the value (n_classes,) that `pairs` gives to each of `classes`, or NaN for none.

    Each value must be from 0 to `max_value`. Errors name `parameter_name`.
    """
    values = np.full(len(classes), np.nan)
    for key, value in pairs:
        label = find_class_index(classes, key, parameter_name)
        number = _parse_bounded_number(value, f'{parameter_name} for class "{key}"', max_value)
        if not np.isnan(values[label]):
            raise _build_duplicate_error(parameter_name, key)
        values[label] = number
    return values


def _parse_bounded_number(value: object, description: str, max_value: float) -> float:
    """Return `value` as a number from 0 to `max_value`. An error starts with `description`."""
    number = parse_number(value)
    if number is None or not 0 <= number <= max_value:
        valid_range = f"from 0 to {max_value:g}" if math.isfinite(max_value) else "of 0 or more"
        raise ParameterError(f'{description} cannot be "{value}". Give a number {valid_range}.')
    return number


def _build_duplicate_error(parameter_name: str, key: object) -> ParameterError:
    """Return the error for a class `key` that has two values in `parameter_name`."""
    return ParameterError(f'{parameter_name}: class "{key}" is given twice. Remove one entry.')
