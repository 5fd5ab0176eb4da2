"""Matching of the class codes and names of reference data to the classes of the assessed map.

A sample may have been drawn from an earlier map, whose classes were since renamed, renumbered or
merged. Heuristics infer that from the co-occurrence of both maps' classes at the sample points.

A *class key* identifies a class across maps. It is a tuple of *name keys* (normalised names): one
for a plain class, and two for a transition.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...common.errors import ClassError
from ...common.feedback import Feedback
from ...common.formatting import format_name_list
from ...common.limits import MAX_CLASSES
from ...core.legend.class_resolver import ClassKey, ClassResolver
from ...core.legend.grouping import GroupTable, group_classes
from ...core.legend.legend import UNCLASSIFIED_NAME, Legend, MapClass, import_transitions
from ...core.legend.parsing import build_match_key, normalize_name, parse_code
from ...core.legend.transitions import OUTLIER_CLASS_NAME

UNASSIGNED_CODE = -(2**40)  # of a class that only the reference has, and only by name
_REFERENCE_ONLY_COLOR = "#999999"
_MAX_LISTED_CLASSES = 10  # in an error message
# The fraction of the points of a sampled class that must lie on one map class to identify the two.
_MIN_IDENTITY_FRACTION = 0.95
# The fraction that suffices for unnamed classes, if each corresponds to a different map class.
_MIN_RENUMBERING_FRACTION = 0.75
# With this many points on a map class, some would have it as their label if that was an option.
_MIN_POINTS_TO_EXPECT_LABEL = 5
# Any map can have these classes, so they are no evidence of names or of renaming.
_RESERVED_NAME_KEYS = {build_match_key(OUTLIER_CLASS_NAME), build_match_key(UNCLASSIFIED_NAME)}


class MatchedClasses(NamedTuple):
    """The classes of a confusion matrix, after merging by GROUPS."""

    classes: list[MapClass]  # those of the map, followed by those that only the reference has
    map_class_indices: np.ndarray  # (n_legend_entries,) the index in `classes` of each map label
    reference_class_indices: np.ndarray  # (n_reference_values,) that of each reference value


class ReferenceClassMatcher:
    """Resolves reference values to indices in `classes`, for the map that has `legend`.

    Call `infer_class_mapping` for a point sample, then `match_text` or `match_class` for each
    distinct reference value, and then `build_matched_classes`. `feedback` receives the inferences.

    Attributes
    ----------
    classes
        The `n_map_classes` legend entries in code order, then the transitions that the map lacks,
        and then the reference classes that matched none of those, which matching appends.
    """

    def __init__(self, legend: Legend, feedback: Feedback) -> None:
        self.legend = legend
        self.feedback = feedback
        self.resolver = ClassResolver(legend)
        entries = sorted(legend.entries)
        self.n_map_classes = len(entries)
        self.classes = [*entries, *legend.list_missing_transitions()]
        self._n_legend_classes = len(self.classes)

        self._indices_by_code = {
            map_class.code: index for index, map_class in enumerate(self.classes)
        }
        self._indices_by_key = {
            self.resolver.get_key(map_class): index for index, map_class in enumerate(self.classes)
        }
        # The former name of a group member means the group, unless a map class has that name.
        for group_code, member_names in legend.group_members.items():
            for key in map(self.resolver.resolve_name, member_names):
                if self._indices_by_key.get(key, self.n_map_classes) >= self.n_map_classes:
                    self._indices_by_key[key] = self._indices_by_code[group_code]
        # Several map classes can have one name.
        self._indices_by_name: dict[str, list[int]] = defaultdict(list)
        for index, entry in enumerate(entries):
            self._indices_by_name[normalize_name(entry.name)].append(index)
        # For each reference value that was matched by name, all map classes with that name.
        self._name_match_indices: list[list[int]] = []

        # `infer_class_mapping` fills the remaining attributes.
        self._sampled_classes_by_code: dict[int, MapClass] = {}
        self._renamed_keys: dict[str, str] = {}  # the map's name key, by the sampled map's
        self._renumbered_indices: dict[int, int] = {}  # class indices by the sampled map's codes
        self._new_class_indices: list[int] = []  # map classes with names that the sampled map lacks
        self._point_counts: Counter[int] = Counter()  # by map label

    def infer_class_mapping(
        self,
        sampled_classes: Sequence[MapClass],
        sampled_labels: np.ndarray,
        map_labels: np.ndarray,
    ) -> None:
        """Infer which classes were renamed or renumbered since the sample was drawn.

        `sampled_labels` (n_points,) are indices in the `sampled_classes` of the map from which it
        was drawn, and `map_labels` (n_points,) are the labels of the assessed map at those points.
        """
        sampled_legend = import_transitions(Legend(tuple(sampled_classes)))
        sampled_legend = sampled_legend.with_missing_transitions()
        self.resolver.add_legend(sampled_legend)
        self._sampled_classes_by_code = {
            map_class.code: map_class for map_class in sampled_legend.classes
        }
        pair_counts = Counter(zip(sampled_labels.tolist(), map_labels.tolist()))
        self._point_counts.update(map_labels.tolist())
        if self._has_names(sampled_classes) and self._has_names(self.classes):
            self._infer_renaming(sampled_classes, pair_counts)
        else:
            self._infer_renumbering(sampled_classes, pair_counts)

    def match_text(self, text: str) -> int:
        """Return the index in `classes` of the code or name `text` of a reference feature.

        A code keeps the meaning that it had in the sampled map, even if it is also a class name.
        """
        if self.resolver.resolve_name(text) not in self._indices_by_key:
            text = text.removesuffix(".") or text  # a typed label may end in a full stop
        code = parse_code(text)
        if code in self._sampled_classes_by_code:
            return self.match_class(self._sampled_classes_by_code[code])
        if code is None or (
            code not in self._indices_by_code
            and self.resolver.resolve_name(text) in self._indices_by_key
        ):
            return self._match_name(text, UNASSIGNED_CODE)
        return self._match_code(code)

    def match_class(self, map_class: MapClass) -> int:
        """Return the index in `classes` of `map_class`, a class of another map.

        It is matched by name if both it and the assessed map have names, and otherwise by code.
        """
        if map_class.code in self._renumbered_indices:
            return self._renumbered_indices[map_class.code]
        if self._renumbered_indices and _is_transition_key(self.resolver.get_key(map_class)):
            return self._match_name(map_class.name, UNASSIGNED_CODE)
        for index in self._indices_by_name.get(normalize_name(map_class.name), ()):
            if self.classes[index].code == map_class.code:
                return index
        for group_code, members in self.legend.group_members.items():
            if {map_class.name, str(map_class.code)} <= set(members):
                return self._indices_by_code[group_code]
        if self._has_names([map_class]) and self._has_names(self.classes[: self.n_map_classes]):
            is_code_used = map_class.code in self._indices_by_code
            return self._match_name(
                map_class.name, UNASSIGNED_CODE if is_code_used else map_class.code
            )
        return self._match_code(map_class.code)

    def build_matched_classes(
        self, matched_indices: Sequence[int], groups: GroupTable
    ) -> MatchedClasses:
        """Merge `classes` by `groups`, and return those that the map or the reference has.

        `matched_indices` has the index in `classes` of each reference value. Raise `ClassError` if
        no value is a class of the map, or if the matching is ambiguous.
        """
        if len(self.classes) > self._n_legend_classes + MAX_CLASSES:
            raise self._build_no_match_error(self.classes[self._n_legend_classes :])
        # The indices below are in `merged_classes`. `index_lookup` converts those in `classes`.
        merged_classes, index_lookup, members_by_group = group_classes(
            self.classes, groups, self.resolver
        )
        map_indices = index_lookup[: self.n_map_classes]
        legend_indices = index_lookup[: self._n_legend_classes]
        reference_indices = index_lookup[np.array(matched_indices, np.int64)]
        if not np.isin(reference_indices, legend_indices).any():
            raise self._build_no_match_error(
                [merged_classes[index] for index in np.unique(reference_indices)]
            )
        unmatched_names = [
            merged_classes[index].name
            for index in np.setdiff1d(reference_indices, legend_indices)
            if index not in members_by_group
        ]
        if unmatched_names and self._new_class_indices:
            raise ClassError(
                f"The reference has {format_name_list(unmatched_names)}, which the map lacks, and "
                f"the map has {self._format_class_names(self._new_class_indices)}, which the "
                "sampled map lacked. Merge equivalent classes in GROUPS, or give a reference class "
                "that has no equivalent a separate row in GROUPS."
            )
        self._check_names_unambiguous(index_lookup)
        self._check_new_classes_referenced(
            index_lookup, {*reference_indices.tolist(), *members_by_group}
        )
        if unmatched_names:
            self.feedback.warn(
                f"The map lacks these reference classes: {format_name_list(unmatched_names)}."
            )
        used_indices = np.union1d(map_indices, reference_indices)
        return MatchedClasses(
            [merged_classes[index] for index in used_indices],
            np.searchsorted(used_indices, map_indices),
            np.searchsorted(used_indices, reference_indices),
        )

    def _infer_renaming(
        self, sampled_classes: Sequence[MapClass], pair_counts: Counter[tuple[int, int]]
    ) -> None:
        """Map each name that only `sampled_classes` have to a new name on which its points lie.

        `pair_counts` has the number of points by (sampled label, map label). The from and the to
        name of a transition are counted separately.
        """
        sampled_name_keys = _RESERVED_NAME_KEYS.union(*map(self.resolver.get_key, sampled_classes))
        map_name_keys = {name_key for key in self._indices_by_key for name_key in key}
        cooccurrences: dict[str, Counter[str]] = defaultdict(Counter)
        for (sampled_label, map_label), point_count in pair_counts.items():
            sampled_key = self.resolver.get_key(sampled_classes[sampled_label])
            map_key = self.resolver.get_key(self.classes[map_label])
            if len(sampled_key) == len(map_key):
                for old_name, new_name in zip(sampled_key, map_key):
                    cooccurrences[old_name][new_name] += point_count

        for old_name in sorted(cooccurrences.keys() - map_name_keys):
            new_name, point_count = cooccurrences[old_name].most_common(1)[0]
            min_point_count = _MIN_IDENTITY_FRACTION * sum(cooccurrences[old_name].values())
            if new_name not in sampled_name_keys and point_count >= min_point_count:
                self._renamed_keys[old_name] = new_name
                self.feedback.info(
                    f'Class "{old_name}" of the sample is class "{new_name}" of the map.'
                )

        known_name_keys = sampled_name_keys | set(self._renamed_keys.values())
        self._new_class_indices = [
            index
            for index, map_class in enumerate(self.classes[: self.n_map_classes])
            if map_class.code not in self.legend.group_members
            and not known_name_keys.issuperset(self.resolver.get_key(map_class))
        ]

    def _infer_renumbering(
        self, sampled_classes: Sequence[MapClass], pair_counts: Counter[tuple[int, int]]
    ) -> None:
        """Map each of `sampled_classes` to its majority map class, if the codes were permuted.

        `pair_counts` has the number of points by (sampled label, map label). Raise `ClassError` if
        the points contradict matching by code, but support no permutation either.
        """
        # These three are by sampled label. The last two hold the map label on which most of its
        # points lie, and the one that its code selects.
        point_totals: Counter[int] = Counter()
        majority_labels: dict[int, int] = {}
        for (sampled_label, map_label), point_count in pair_counts.most_common():
            point_totals[sampled_label] += point_count
            majority_labels.setdefault(sampled_label, map_label)
        code_labels = {label: self.match_class(sampled_classes[label]) for label in majority_labels}

        majority_fractions = [
            pair_counts[sampled_label, map_label] / point_totals[sampled_label]
            for sampled_label, map_label in majority_labels.items()
            if map_label != code_labels[sampled_label]
        ]
        if not majority_fractions:
            return
        min_fraction = min(majority_fractions)
        # A map class can correspond to as many sampled classes as were merged into it.
        source_class_counts = Counter(majority_labels.values())
        is_injective = all(
            n_sources <= self._count_group_members(map_label)
            for map_label, n_sources in source_class_counts.items()
        )
        if is_injective and len(majority_labels) > 1 and min_fraction >= _MIN_RENUMBERING_FRACTION:
            self._store_renumbering(sampled_classes, majority_labels)
            return

        n_code_agreements = sum(pair_counts[pair] for pair in code_labels.items())
        n_majority_agreements = sum(pair_counts[pair] for pair in majority_labels.items())
        is_code_reassigned = any(
            code_label != majority_labels[sampled_label] and code_label in source_class_counts
            for sampled_label, code_label in code_labels.items()
        )
        if is_code_reassigned and (
            2 * n_code_agreements < n_majority_agreements or min_fraction >= _MIN_IDENTITY_FRACTION
        ):
            raise ClassError(
                "Most points lie on different class codes than when the sample was drawn, which "
                "suggests that the classes were both renumbered and changed. Name the classes of "
                "both maps, or assess the sampled map and merge its classes with GROUPS."
            )

    def _store_renumbering(
        self, sampled_classes: Sequence[MapClass], label_mapping: dict[int, int]
    ) -> None:
        """Record `label_mapping`, which maps indices in `sampled_classes` to map labels."""
        self.feedback.info(
            "The map's class codes differ from the sample's, and were matched by point location."
        )
        for sampled_label, map_label in label_mapping.items():
            sampled_class = sampled_classes[sampled_label]
            self._renumbered_indices[sampled_class.code] = map_label
            sampled_key = self.resolver.get_key(sampled_class)
            map_key = self.resolver.get_key(self.classes[map_label])
            # This also translates the transitions on which no point lies.
            if _is_transition_key(sampled_key) and _is_transition_key(map_key):
                self._renamed_keys.update(zip(sampled_key, map_key))

    def _count_group_members(self, map_label: int) -> int:
        """Return the number of class codes that were merged into `map_label`, or 1 if none were."""
        members = self.legend.group_members.get(self.classes[map_label].code, ())
        return max(1, sum(parse_code(member) is not None for member in members))

    def _match_name(self, name: str, new_code: int) -> int:
        """Return the index of the class `name`, after appending it with `new_code` if it is new."""
        original_key = self.resolver.resolve_name(name)
        key = tuple(self._renamed_keys.get(name_key, name_key) for name_key in original_key)
        if key == original_key and (indices := self._indices_by_name.get(normalize_name(name))):
            self._name_match_indices.append(indices)
            return indices[0]
        if key in self._indices_by_key:
            return self._indices_by_key[key]
        return self._append_class(key, new_code, name)

    def _match_code(self, code: int) -> int:
        """Return the index of the class with `code`, after appending it if it is new."""
        if code not in self._indices_by_code:
            key = self.resolver.resolve_name(str(code))
            self._indices_by_code[code] = self._append_class(key, code, str(code))
        return self._indices_by_code[code]

    def _append_class(self, key: ClassKey, code: int, name: str) -> int:
        """Append a reference-only class with `key`, `code` and `name`, and return its index."""
        index = len(self.classes)
        self._indices_by_key.setdefault(key, index)
        self.classes.append(MapClass(code, name, _REFERENCE_ONLY_COLOR))
        return index

    def _check_names_unambiguous(self, index_lookup: np.ndarray) -> None:
        """Raise `ClassError` if a reference name matches map classes that remain separate.

        `index_lookup` (n_classes,) has the index of each of `classes` after merging.
        """
        for indices in self._name_match_indices:
            if len(set(index_lookup[indices])) > 1:
                name = self.classes[indices[0]].name
                raise ClassError(
                    f'The map has several classes named "{name}", so that reference label is '
                    f'ambiguous. Merge them in GROUPS, with "{name}" as both the group and its '
                    "member, or label with codes."
                )

    def _check_new_classes_referenced(
        self, index_lookup: np.ndarray, referenced_indices: set[int]
    ) -> None:
        """Raise `ClassError` for a new map class that the labelling evidently could not choose.

        Its area would be estimated as zero. `index_lookup` (n_classes,) has the index of each of
        `classes` after merging, and a label or a row of GROUPS names each of `referenced_indices`.
        """
        unreferenced_indices = [
            index
            for index in self._new_class_indices
            if self._point_counts[index] >= _MIN_POINTS_TO_EXPECT_LABEL
            and index_lookup[index] not in referenced_indices
        ]
        if unreferenced_indices:
            raise ClassError(
                f"The map has {self._format_class_names(unreferenced_indices)}, which the sampled "
                "map lacked and no reference point has. Merge it in GROUPS with the class that its "
                "points were labelled as, or relabel them. If its true area is zero, give it a "
                "separate row in GROUPS."
            )

    def _format_class_names(self, indices: Sequence[int]) -> str:
        """Return the quoted names of the `classes` at `indices`."""
        return format_name_list([self.classes[index].name for index in indices])

    def _build_no_match_error(self, reference_classes: Sequence[MapClass]) -> ClassError:
        """Return the error for `reference_classes` that are unrelated to those of the map."""
        reference_text = ", ".join(name for _, name, _ in reference_classes[:_MAX_LISTED_CLASSES])
        map_text = ", ".join(
            f"{code} ({name})" for code, name, _ in self.legend.classes[:_MAX_LISTED_CLASSES]
        )
        return ClassError(
            f"The reference has the classes {reference_text}, but the map has {map_text}. Set "
            "FIELD to a field with the map's codes or names, or pair the classes in GROUPS."
        )

    def _has_names(self, classes: Sequence[MapClass]) -> bool:
        """Return whether any of `classes` has a name other than a code or a transition of codes."""
        return any(
            parse_code(name_key) is None and name_key not in _RESERVED_NAME_KEYS
            for map_class in classes
            for name_key in self.resolver.get_key(map_class)
        )


def _is_transition_key(key: ClassKey) -> bool:
    """Return whether `key` has a from class and a to class."""
    return len(key) == 2
