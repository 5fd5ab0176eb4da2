"""Formatting of counts, ranges and lists for messages and reports."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

_MAX_LISTED_FEATURES = 20
_MAX_LISTED_NAMES = 8


def format_count(count: int, noun: str) -> str:
    """Return `count` with the singular or plural of `noun`, such as "1 band" or "2,500 pixels"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def format_value_range(values: np.ndarray, format_spec: str) -> str:
    """Return the minimum and maximum of `values` in `format_spec`, such as "2.5 to 7".

    Return a single number if both are formatted identically.
    """
    minimum = format(values.min(), format_spec)
    maximum = format(values.max(), format_spec)
    return minimum if minimum == maximum else f"{minimum} to {maximum}"


def format_feature_ids(feature_ids: Sequence[int]) -> str:
    """Return `feature_ids` as a truncated list, such as "feature 3" or "features 3, 8"."""
    noun = "features" if len(feature_ids) > 1 else "feature"
    id_texts = [str(feature_id) for feature_id in feature_ids]
    return f"{noun} {format_truncated_list(id_texts, _MAX_LISTED_FEATURES)}"


def format_name_list(names: Sequence[str]) -> str:
    """Return `names` in double quotes, as a truncated list."""
    return format_truncated_list([f'"{name}"' for name in names], _MAX_LISTED_NAMES)


def format_truncated_list(items: Sequence[str], max_items: int) -> str:
    """Join the first `max_items` of `items` and count the remainder, as in "a, b and 3 more"."""
    text = ", ".join(items[:max_items])
    n_omitted = len(items) - max_items
    return f"{text} and {n_omitted:,} more" if n_omitted > 0 else text
