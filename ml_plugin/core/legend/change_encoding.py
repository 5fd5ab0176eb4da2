"""The encodings of a change map: lookup tables from its labels to codes, classes and change flags.

A label is a 0-based index, and the label after the last valid one is nodata. Unless stated
otherwise, a lookup table has the shape (n_labels + 1,), and its last element is for nodata.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from ...common.errors import ClassError, ParameterError
from ..arrays.operations import recode_labels
from .class_mapping import ClassMapping
from .legend import BINARY_CHANGE_NAME, Legend, MapClass, find_class_index, select_code_storage
from .parsing import normalize_name
from .transition_colors import assign_change_colors, compute_unchanged_color
from .transition_parsing import WILDCARD, NameSplit, split_at_arrows
from .transitions import CODE_FACTORS, OUTLIER_CLASS_NAME, DateClass, Transition

BINARY_CHANGE_LEGEND = Legend(
    (MapClass(0, "No change", "#efefec"), MapClass(1, BINARY_CHANGE_NAME, "#d1283a")),
    binary_change_codes=frozenset({1}),
)
_NODATA_FLAG = 255
_OUTLIER_COLOR = "#c51b8a"


class DateEncoding(NamedTuple):
    """The class map of one date, as a function of the labels of a from-to change map."""

    classes: list[MapClass]
    class_indices: np.ndarray  # (n_labels,): each label's index in `classes`
    has_outlier_class: bool  # as the last of `classes`

    def build_code_lookup(self) -> np.ndarray:
        """Return each label's class code (n_labels + 1,) on this date."""
        codes = np.array([map_class.code for map_class in self.classes])
        return _append_nodata(codes[self.class_indices])

    def build_legend(self, pixel_counts: np.ndarray) -> Legend:
        """Return the legend of this date's class map.

        It has the outlier class only if that occurs in the labels' `pixel_counts` (n_labels,).
        """
        classes = self.classes
        last_class_mask = self.class_indices == len(classes) - 1
        if self.has_outlier_class and not pixel_counts[last_class_mask].any():
            classes = classes[:-1]
        return Legend(tuple(sorted(classes)))


class ChangeEncoding:
    """The binary encoding: label 0 is no change, and label 1 is change.

    Attributes
    ----------
    codes
        The pixel value of each label.
    change_flags
        For each label, 0 for no change, 1 for change and 255 for nodata.
    no_change_lookup
        The label that replaces each label when its change is reverted.
    """

    def __init__(self) -> None:
        self.change_flags = np.array([0, 1, _NODATA_FLAG], np.uint8)
        self.codes: np.ndarray = self.change_flags
        self.no_change_lookup = np.array([0, 0, 2], np.uint8)

    @property
    def nodata_label(self) -> int:
        return len(self.codes) - 1

    @property
    def change_mask(self) -> np.ndarray:
        """Whether each valid label is a change, (n_labels,)."""
        return self.change_flags[: self.nodata_label] == 1

    @property
    def outlier_mask(self) -> np.ndarray:
        """Whether each valid label is a transition from or to the outlier class, (n_labels,)."""
        return np.zeros(self.nodata_label, bool)

    @property
    def date_encodings(self) -> tuple[DateEncoding, ...]:
        """The encodings of the before and after class maps. A binary map has none."""
        return ()

    @property
    def has_date_classes(self) -> bool:
        """Whether the labels identify a class on each date."""
        return bool(self.date_encodings)

    def get_class_pair(self, label: int) -> tuple[MapClass | None, MapClass]:
        """Return the before and after classes of `label`. A binary label has no before class."""
        return None, BINARY_CHANGE_LEGEND.classes[label]

    def build_legend(self, labels: Sequence[int]) -> Legend:
        """Return the legend of a map on which `labels` occur."""
        return BINARY_CHANGE_LEGEND

    def parse_transition_filter(self, text: str) -> np.ndarray:
        """Return the mask (n_labels,) of the labels that the SHOW parameter `text` selects."""
        raise ParameterError(
            f'SHOW is "{text}", but this method has no classes, so there are no transitions to '
            "show. Clear SHOW, or set SIGNATURES."
        )


class _DateClasses:
    """The classes of one date. Input classes with equal keys are merged into the first of them."""

    def __init__(self, input_classes: Sequence[MapClass], keys: Sequence[Hashable]) -> None:
        self.classes_by_key: dict[Hashable, MapClass] = {}
        self._input_keys = list(keys)
        for key, map_class in zip(keys, input_classes):
            self.classes_by_key.setdefault(key, map_class)

    @property
    def classes(self) -> list[MapClass]:
        return list(self.classes_by_key.values())

    def add_outlier_class(self, map_class: MapClass) -> None:
        """Append `map_class` as an input class that matches no class of the other date."""
        unique_key = object()
        self._input_keys.append(unique_key)
        self.classes_by_key[unique_key] = map_class

    def build_label_lookup(self) -> np.ndarray:
        """Return the index in `classes` of each input class and of nodata, (n_inputs + 1,)."""
        indices = {key: index for index, key in enumerate(self.classes_by_key)}
        return np.array([*(indices[key] for key in self._input_keys), len(indices)])


class TransitionEncoding(ChangeEncoding):
    """The from-to encoding: label i × n_after_classes + j is the transition from class i to j.

    Attributes
    ----------
    before_classes, after_classes
        The classes of each date, after merging duplicates.
    before_labels, after_labels
        The class index on each date of each label, (n_labels,).
    same_class_indices
        The matching after class of each before class, or -1, (n_before_classes,).
    outlier_class
        The last class of both dates, for pixels that fit no signature, or None.
    """

    def __init__(
        self,
        before: Sequence[MapClass],
        after: Sequence[MapClass],
        mapping: ClassMapping,
        *,
        has_outlier_class: bool = False,
        can_revert_changes: bool = False,
    ) -> None:
        """Encode all pairs of the classes `before` and `after`, which `mapping` matches.

        `has_outlier_class` appends the outlier class to both dates. `can_revert_changes` adds the
        after classes that are needed for each change to have a no-change label to revert to.
        """
        before_date = _DateClasses(before, mapping.before_keys)
        after_date = _DateClasses(after, mapping.after_keys)
        has_new_classes = after_date.classes_by_key.keys() - before_date.classes_by_key.keys()
        if can_revert_changes and (has_outlier_class or has_new_classes):
            for key, map_class in before_date.classes_by_key.items():
                if key not in after_date.classes_by_key:
                    code = _find_unused_code(map_class.code, after_date.classes)
                    after_date.classes_by_key[key] = map_class._replace(code=code)
        self.outlier_class = None
        if has_outlier_class:
            code = _find_unused_code(0, [*before_date.classes, *after_date.classes])
            self.outlier_class = MapClass(code, OUTLIER_CLASS_NAME, _OUTLIER_COLOR)
            before_date.add_outlier_class(self.outlier_class)
            after_date.add_outlier_class(self.outlier_class)
        self.before_classes = before_date.classes
        self.after_classes = after_date.classes
        self._before_lookup = before_date.build_label_lookup()
        self._after_lookup = after_date.build_label_lookup()
        self.same_class_indices = ClassMapping(
            list(before_date.classes_by_key), list(after_date.classes_by_key)
        ).same_class_indices

        n_before_classes, n_after_classes = len(self.before_classes), len(self.after_classes)
        self.before_labels, self.after_labels = np.divmod(
            np.arange(n_before_classes * n_after_classes), n_after_classes
        )
        self.codes = _append_nodata(
            _compute_transition_codes(self.before_classes, self.after_classes)
        )
        change_mask = self.same_class_indices[self.before_labels] != self.after_labels
        self.change_flags = np.append(change_mask, _NODATA_FLAG).astype(np.uint8)
        self.no_change_lookup = self._build_no_change_lookup()

    def _build_no_change_lookup(self) -> np.ndarray:
        """Return the no-change label (n_labels + 1,) that each label reverts to.

        A pixel keeps its before class or, if the after date lacks that class, its after class.
        """
        matched_indices = np.flatnonzero(self.same_class_indices >= 0)
        after_to_before = np.full(len(self.after_classes), -1)
        after_to_before[self.same_class_indices[matched_indices]] = matched_indices
        keep_after_mask = (self.same_class_indices[self.before_labels] < 0) & (
            after_to_before[self.after_labels] >= 0
        )
        before_labels = np.where(
            keep_after_mask, after_to_before[self.after_labels], self.before_labels
        )
        matching_labels = self.same_class_indices[before_labels]
        after_labels = np.where(matching_labels >= 0, matching_labels, self.after_labels)
        labels = before_labels * len(self.after_classes) + after_labels
        return np.append(labels, self.nodata_label).astype(np.min_scalar_type(self.nodata_label))

    def encode_labels(self, before_indices: np.ndarray, after_indices: np.ndarray) -> np.ndarray:
        """Return the transition labels of `before_indices` and `after_indices`, all of one shape.

        The inputs index each date's classes before merging, and the index after the last is nodata.
        """
        dtype = self.no_change_lookup.dtype
        n_before_classes, n_after_classes = len(self.before_classes), len(self.after_classes)
        before_labels = recode_labels(before_indices, self._before_lookup.astype(dtype))
        after_labels = recode_labels(after_indices, self._after_lookup.astype(dtype))
        labels = before_labels * dtype.type(n_after_classes) + after_labels
        nodata_mask = (before_labels == n_before_classes) | (after_labels == n_after_classes)
        np.copyto(labels, self.nodata_label, where=nodata_mask)
        return labels

    @property
    def outlier_mask(self) -> np.ndarray:
        if self.outlier_class is None:
            return super().outlier_mask
        return (self.before_labels == len(self.before_classes) - 1) | (
            self.after_labels == len(self.after_classes) - 1
        )

    @property
    def date_encodings(self) -> tuple[DateEncoding, ...]:
        has_outlier_class = self.outlier_class is not None
        return (
            DateEncoding(self.before_classes, self.before_labels, has_outlier_class),
            DateEncoding(self.after_classes, self.after_labels, has_outlier_class),
        )

    def list_class_union(self) -> list[tuple[MapClass, int | None, int | None]]:
        """Return (class, before index or None, after index or None) for both dates' classes."""
        after_indices = [None if index < 0 else index for index in self.same_class_indices.tolist()]
        if self.outlier_class:
            after_indices[-1] = len(self.after_classes) - 1
        after_only_rows = [
            (map_class, None, index)
            for index, map_class in enumerate(self.after_classes)
            if index not in after_indices
        ]
        return [*zip(self.before_classes, count(), after_indices), *after_only_rows]

    def get_class_pair(self, label: int) -> tuple[MapClass, MapClass]:
        """Return the before and after classes of `label`."""
        return (
            self.before_classes[self.before_labels[label]],
            self.after_classes[self.after_labels[label]],
        )

    def build_legend(self, labels: Sequence[int]) -> Legend:
        """Return a legend with a class and a transition for each of `labels`."""
        class_pairs = {int(self.codes[label]): self.get_class_pair(label) for label in labels}
        change_codes = [int(self.codes[label]) for label in labels if self.change_flags[label]]
        change_colors = assign_change_colors({code: class_pairs[code] for code in change_codes})
        classes = []
        transitions = {}
        for code, (before_class, after_class) in class_pairs.items():
            # Classes that are matched by code can have two names. Without change, one applies.
            to_name = after_class.name if code in change_colors else before_class.name
            transitions[code] = Transition(
                DateClass(before_class.code, before_class.name),
                DateClass(after_class.code, to_name),
            )
            color = change_colors.get(code) or compute_unchanged_color(before_class.color)
            classes.append(MapClass(code, transitions[code].format_name(), color))
        return Legend(tuple(classes), transitions=transitions)

    def parse_transition_filter(self, text: str) -> np.ndarray:
        """Return the mask (n_labels,) of `text`, such as "Forest > *; * > Built", and no change."""
        shown_mask = ~self.change_mask
        for pattern in filter(None, map(str.strip, re.split(r"[;\n]", text))):
            shown_mask |= self._match_pattern(pattern)
        return shown_mask

    def _match_pattern(self, pattern: str) -> np.ndarray:
        """Return the mask (n_labels,) of the labels that match the transition `pattern`.

        A class name can contain an arrow, so exactly one split must have a class on both sides.
        """
        class_names = {
            normalize_name(map_class.name)
            for map_class in (*self.before_classes, *self.after_classes)
        }
        splits = [] if normalize_name(pattern) in class_names else split_at_arrows(pattern)
        if not splits:
            raise ParameterError(
                f'SHOW: "{pattern}" is not a transition. Write transitions as '
                '"Forest > Built; Water > *".'
            )
        label_masks = []
        errors = []
        # The error of a comparison is reported last, since that is rarely the intended split.
        for split in sorted(splits, key=lambda split: split.is_comparison):
            try:
                label_masks.append(self._match_split(split))
            except ClassError as error:
                errors.append(error)
        if not label_masks:
            raise errors[0]
        if len(label_masks) > 1:
            raise ParameterError(
                f'SHOW: "{pattern}" matches {len(label_masks)} pairs of classes. Use class codes.'
            )
        return label_masks[0]

    def _match_split(self, split: NameSplit) -> np.ndarray:
        """Return the mask (n_labels,) of the labels with the two classes of `split`."""
        label_mask = np.ones(self.nodata_label, bool)
        for date, name in zip(self.date_encodings, split.names):
            if name != WILDCARD:
                label_mask &= date.class_indices == find_class_index(date.classes, name, "SHOW")
        return label_mask


def _find_unused_code(min_code: int, classes: Sequence[MapClass]) -> int:
    """Return the lowest code from `min_code` upwards that none of `classes` has."""
    used_codes = {map_class.code for map_class in classes}
    return next(code for code in count(min_code) if code not in used_codes)


def _append_nodata(codes: np.ndarray) -> np.ndarray:
    """Return `codes` (n_labels,) followed by their nodata value, in the raster's data type."""
    storage = select_code_storage(codes.tolist())
    return np.append(codes, storage.nodata).astype(storage.dtype)


def _compute_transition_codes(before: Sequence[MapClass], after: Sequence[MapClass]) -> np.ndarray:
    """Return the flat array of codes of all pairs of `before` and `after`: 1002 for 1 → 2.

    If a class code is negative or has over four digits, 1-based class indices replace the codes.
    """
    small_factor, large_factor = CODE_FACTORS
    from_numbers = np.array([map_class.code for map_class in before], np.int64)
    to_numbers = np.array([map_class.code for map_class in after], np.int64)
    all_numbers = np.concatenate([from_numbers, to_numbers])
    if all_numbers.min() < 0 or all_numbers.max() >= large_factor:
        from_numbers, to_numbers = np.arange(len(before)) + 1, np.arange(len(after)) + 1
    factor = small_factor if to_numbers.max() < small_factor else large_factor
    return (from_numbers[:, None] * factor + to_numbers).ravel()
