"""Matching of the classes of the before date with those of the after date."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from ...common.errors import ClassError
from ...common.feedback import Feedback
from .legend import MapClass
from .parsing import build_match_key

_MAX_LISTED_CODES = 8  # of each date, in an error message


class ClassMapping(NamedTuple):
    """A key for each class of each date. Classes with equal keys are the same class."""

    before_keys: Sequence[Hashable]
    after_keys: Sequence[Hashable]

    @property
    def same_class_mask(self) -> np.ndarray:
        """Whether a before class and an after class have equal keys, (n_before, n_after)."""
        key_ids = {key: index for index, key in enumerate({*self.before_keys, *self.after_keys})}
        before_ids = np.array([key_ids[key] for key in self.before_keys])
        after_ids = np.array([key_ids[key] for key in self.after_keys])
        return before_ids[:, None] == after_ids

    @property
    def same_class_indices(self) -> np.ndarray:
        """The index of the matching after class of each before class, or -1, (n_before,).

        Classes with duplicate keys are paired in order of occurrence.
        """
        after_indices = []
        for before_index, match_mask in enumerate(self.same_class_mask):
            match_indices = np.flatnonzero(match_mask)
            if len(match_indices):
                occurrence = self.before_keys[:before_index].count(self.before_keys[before_index])
                after_indices.append(match_indices[min(occurrence, len(match_indices) - 1)])
            else:
                after_indices.append(-1)
        return np.array(after_indices, np.int64)


def match_classes(
    before: Sequence[MapClass], after: Sequence[MapClass], by_name: bool, feedback: Feedback
) -> ClassMapping:
    """Match the classes `before` with the classes `after`, and log to `feedback` how.

    They are matched by name if `by_name` is set and the dates have a class name in common, and
    otherwise by code. Raise `ClassError` if they then have no code in common.
    """
    code_mapping = ClassMapping(
        [map_class.code for map_class in before], [map_class.code for map_class in after]
    )
    name_mapping = ClassMapping(
        [build_match_key(map_class.name) for map_class in before],
        [build_match_key(map_class.name) for map_class in after],
    )
    can_match_names = by_name and _has_class_names(before) and _has_class_names(after)
    if can_match_names and name_mapping.same_class_mask.any():
        if (name_mapping.same_class_indices != code_mapping.same_class_indices).any():
            feedback.info("The dates have different class codes, so classes are matched by name.")
        return name_mapping
    if not code_mapping.same_class_mask.any():
        before_codes, after_codes = (
            ", ".join(map(str, codes[:_MAX_LISTED_CODES])) for codes in code_mapping
        )
        raise ClassError(
            f"The dates have no class code or name in common: BEFORE has codes {before_codes}, "
            f"and AFTER has {after_codes}. Give them the same codes, or name the classes in their "
            "layer styles."
        )
    if can_match_names:
        feedback.warn("The dates have no class name in common, so classes are matched by code.")
    return code_mapping


def _has_class_names(classes: Sequence[MapClass]) -> bool:
    """Return whether any of `classes` has a name other than its code."""
    return any(map_class.name != str(map_class.code) for map_class in classes)
