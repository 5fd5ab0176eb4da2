"""Conversion of the values of a class field into classes with codes, names and colours."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from ...common.errors import ClassError
from ...common.limits import MAX_CODE, check_model_size
from .colors import parse_color
from .legend import MapClass, build_map_classes
from .parsing import normalize_name, parse_code

_NO_LABEL = -1
_Key = TypeVar("_Key", int, str)


class ClassAssignment(NamedTuple):
    """The classes of a vector layer, and the class of each of its features."""

    classes: tuple[MapClass, ...]  # in code order
    labels: np.ndarray  # (n_geometries,) indices in `classes`, or -1 for an empty class field
    misnamed_indices: list[int]  # the features whose name differs from that of their class


def to_text(value: object) -> str:
    """Return the attribute `value` as stripped text. None and NaN give an empty string."""
    is_nan = value != value
    return "" if value is None or is_nan else str(value).strip()


def assign_classes(
    values: Sequence[object],
    names: Sequence[object] | None = None,
    colors: Sequence[object] | None = None,
) -> ClassAssignment:
    """Return the classes for the features' class field `values` and optional `names` and `colors`.

    If all values are integers, they are the codes. Otherwise the values are names, and are numbered
    from 1 in alphabetical order. A class gets the most frequent name and colour of its features.
    """
    texts = [to_text(value) for value in values]
    unique_texts = set(texts) - {""}
    if not unique_texts:
        raise ClassError(
            "No feature has a class. Fill in the class field, or set FIELD to another."
        )
    codes_by_text = {text: code for text in unique_texts if (code := parse_code(text)) is not None}
    if len(codes_by_text) == len(unique_texts):
        codes, labels = _encode_labels(texts, codes_by_text)
        if abs(largest_code := max(codes, key=abs)) > MAX_CODE:
            raise ClassError(
                f"A class code is {largest_code}, but codes must lie within ±{MAX_CODE:,}. "
                "Renumber the classes."
            )
        default_names = [str(code) for code in codes]
    else:
        _check_no_fractions(values)
        keys, labels = _encode_labels(texts, {text: normalize_name(text) for text in unique_texts})
        codes = list(range(1, len(keys) + 1))
        default_names = _find_most_frequent_texts(labels, texts, len(codes))

    feature_names = [to_text(name) for name in names or ()]
    frequent_names = _find_most_frequent_texts(labels, feature_names, len(codes))
    class_names = [name or default for name, default in zip(frequent_names, default_names)]
    misnamed_indices = [
        index
        for index, (label, name) in enumerate(zip(labels, feature_names))
        if label != _NO_LABEL
        and name
        and normalize_name(name) != normalize_name(class_names[label])
    ]
    class_colors = _parse_class_colors(labels, colors or (), class_names)
    classes = build_map_classes(codes, class_names, class_colors)
    return ClassAssignment(classes, labels, misnamed_indices)


def _encode_labels(
    texts: Sequence[str], keys_by_text: dict[str, _Key]
) -> tuple[list[_Key], np.ndarray]:
    """Return the sorted unique keys, and the key index (n_geometries,) of each of `texts`."""
    sorted_keys = sorted(set(keys_by_text.values()))
    check_model_size(len(sorted_keys))
    labels_by_key = {key: label for label, key in enumerate(sorted_keys)}
    labels = [labels_by_key[keys_by_text[text]] if text else _NO_LABEL for text in texts]
    return sorted_keys, np.array(labels)


def _check_no_fractions(values: Sequence[object]) -> None:
    """Raise `ClassError` if any of `values` is a float with a fractional part."""
    for value in values:
        if isinstance(value, (float, np.floating)):
            text = to_text(value)
            if text and parse_code(text) is None:
                raise ClassError(
                    f"The class value {text} is not an integer. Set FIELD to a field of integer "
                    "codes or of class names."
                )


def _parse_class_colors(
    labels: np.ndarray, feature_colors: Sequence[object], class_names: Sequence[str]
) -> list[str | None]:
    """Return the most frequent of `feature_colors` for each class in `labels` (n_geometries,)."""
    feature_texts = [to_text(color) for color in feature_colors]
    class_texts = _find_most_frequent_texts(labels, feature_texts, len(class_names))
    for name, text in zip(class_names, class_texts):
        if text and not parse_color(text):
            raise ClassError(
                f'The colour "{text}" of class "{name}" cannot be parsed. Write it as #1b7837 '
                "or 27,120,55."
            )
    return [parse_color(text) for text in class_texts]


def _find_most_frequent_texts(
    labels: np.ndarray, texts: Sequence[str], n_classes: int
) -> list[str]:
    """Return the most frequent of `texts` for each class in `labels` (n_geometries,), or ""."""
    class_counts: list[Counter[str]] = [Counter() for _ in range(n_classes)]
    for label, text in zip(labels.tolist(), texts):
        if label != _NO_LABEL and text:
            class_counts[label][text] += 1
    return [_select_spelling(spelling_counts) for spelling_counts in class_counts]


def _select_spelling(spelling_counts: Counter[str]) -> str:
    """Return the most frequent spelling of the most frequent name in `spelling_counts`, or "".

    Ties go to the spelling that occurred first.
    """
    name_counts: Counter[str] = Counter()
    for text, count in spelling_counts.items():
        name_counts[normalize_name(text)] += count
    return max(
        spelling_counts,
        key=lambda text: (name_counts[normalize_name(text)], spelling_counts[text]),
        default="",
    )
