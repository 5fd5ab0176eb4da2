"""Merging of classes by GROUPS, such as "Grass; Bare" into "Open" or "Forest > *" into "Loss"."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Union

import numpy as np

from ...common.errors import ClassError, ParameterError
from .class_field import to_text
from .class_resolver import ClassKey, ClassResolver
from .legend import Legend, MapClass, import_transitions
from .parsing import normalize_name, parse_code
from .transition_parsing import WILDCARD, list_name_splits

Members = Union[str, int, Iterable[Union[str, int]]]
GroupTable = Union[Mapping[str, Members], Iterable[tuple[str, Members]]]

_MEMBER_SEPARATOR_PATTERN = re.compile(r"[;；\n]")
_MAX_LISTED_CLASSES = 12  # in an error message


class ClassGrouping(NamedTuple):
    """The result of merging classes. A group has the code and the colour of its first member."""

    classes: list[MapClass]  # the output classes
    label_lookup: np.ndarray  # (n_input_classes,) the output label of each input label
    member_labels: dict[int, list[int]]  # the input labels of each group, by its output label


def parse_group_table(table: GroupTable | None) -> list[tuple[str, list[str]]]:
    """Return the group name and the list of member texts of each row of `table`."""
    try:
        items = table.items() if isinstance(table, Mapping) else table or ()
        raw_rows = [(raw_name, raw_members) for raw_name, raw_members in items]
    except (TypeError, ValueError):
        raise ParameterError(
            f'GROUPS is {table!r}. Give groups as names and members, such as {{"Open": "1; 2"}}.'
        ) from None
    rows = []
    for raw_name, raw_members in raw_rows:
        name, members = to_text(raw_name), _split_members(raw_members)
        if not (name and members):
            raise ParameterError(
                f'GROUPS: the row "{name or "; ".join(members)}" needs both a group name and its '
                'members, such as "Open" and "Grass; Bare".'
            )
        rows.append((name, members))
    return rows


def group_classes(
    classes: Sequence[MapClass], table: GroupTable | None, resolver: ClassResolver
) -> ClassGrouping:
    """Merge `classes` into the groups of `table`, whose member names `resolver` resolves.

    The output classes are in the order of their first members.
    """
    group_names = _assign_group_names(classes, parse_group_table(table), resolver)
    output_classes: list[MapClass] = []
    labels_by_group: dict[str, int] = {}
    label_lookup = np.zeros(len(classes), np.int64)
    member_labels: dict[int, list[int]] = {}
    for label, map_class in enumerate(classes):
        output_label = len(output_classes)
        if label in group_names:
            map_class = map_class._replace(name=group_names[label])
            output_label = labels_by_group.setdefault(map_class.name, output_label)
            member_labels.setdefault(output_label, []).append(label)
        if output_label == len(output_classes):
            output_classes.append(map_class)
        label_lookup[label] = output_label
    # A group takes the colour of the outlier class only if it has no other member.
    for output_label, labels in member_labels.items():
        members = [classes[label] for label in labels]
        color = min(members, key=resolver.legend.is_outlier_class).color
        output_classes[output_label] = output_classes[output_label]._replace(color=color)
    return ClassGrouping(output_classes, label_lookup, member_labels)


def merge_legend(legend: Legend, table: GroupTable | None) -> tuple[Legend, np.ndarray]:
    """Return `legend` with the groups of `table` merged, and the label lookup (n_entries,).

    The lookup maps an index in the sorted entries of `legend` to one in those of the result. A
    group also lists the member transitions that the map lacks, since a reference can have them.
    """
    resolver = ClassResolver(legend)
    entries = sorted(legend.entries)
    input_classes = [*entries, *legend.list_missing_transitions()]
    classes, label_lookup, member_labels = group_classes(input_classes, table, resolver)

    group_members = dict(legend.group_members)
    member_transitions = dict(legend.member_transitions)
    for output_label, labels in member_labels.items():
        members: list[str] = []
        for code, name, _ in (input_classes[label] for label in labels):
            members += [*legend.group_members.get(code, ()), name, str(code)]
            if code in resolver.legend.transitions:
                member_transitions[name] = resolver.legend.transitions[code]
        group_members[classes[output_label].code] = tuple(dict.fromkeys(members))

    label_lookup = label_lookup[: len(entries)]
    mapped_classes = classes[: int(label_lookup.max()) + 1]
    codes = {map_class.code for map_class in mapped_classes}
    unmerged_codes = codes - {classes[output_label].code for output_label in member_labels}
    unclassified_code = (
        legend.unclassified_code if legend.unclassified_code in unmerged_codes else None
    )
    merged_legend = Legend(
        tuple(map_class for map_class in mapped_classes if map_class.code != unclassified_code),
        unclassified_code,
        {code: value for code, value in legend.transitions.items() if code in unmerged_codes},
        {code: value for code, value in group_members.items() if code in codes},
        member_transitions,
        frozenset(
            classes[output_label].code
            for entry, output_label in zip(entries, label_lookup)
            if entry.code in legend.binary_change_codes
        ),
    )
    return import_transitions(merged_legend), label_lookup


def _split_members(members: Members) -> list[str]:
    """Return the non-empty texts in `members`, split at semicolons and line breaks."""
    values = (
        members if isinstance(members, Iterable) and not isinstance(members, str) else [members]
    )
    texts = (text for value in values for text in _MEMBER_SEPARATOR_PATTERN.split(to_text(value)))
    return [text.strip() for text in texts if text.strip()]


def _assign_group_names(
    classes: Sequence[MapClass], rows: Sequence[tuple[str, list[str]]], resolver: ClassResolver
) -> dict[int, str]:
    """Return the group name of each of `classes` that `rows` assign to a group, by label.

    A row that lists a class takes precedence, then the first row whose wildcard matches it, and
    then a group that has the name of the class. Each group gets the first spelling of its name.
    """
    matcher = _MemberMatcher(classes, resolver)
    memberships = [
        (name, resolver.resolve_name(name), member) for name, members in rows for member in members
    ]
    spellings: dict[ClassKey, str] = {}
    group_keys: dict[int, ClassKey] = {}
    for name, key, member in sorted(memberships, key=lambda row: matcher.is_pattern(row[2])):
        is_pattern = matcher.is_pattern(member)
        for label in matcher.find_labels(member):
            if label not in group_keys:
                group_keys[label] = key
                spellings.setdefault(key, name)
            elif group_keys[label] != key and not is_pattern:
                raise ParameterError(
                    f'GROUPS: class "{classes[label].name}" is in both '
                    f'"{spellings[group_keys[label]]}" and "{name}". Remove it from one group.'
                )
    for label, map_class in enumerate(classes if spellings else ()):
        if (key := resolver.resolve_name(map_class.name)) in spellings:
            group_keys.setdefault(label, key)
    return {label: spellings[key] for label, key in group_keys.items()}


class _MemberMatcher:
    """Finds the labels, as indices in `classes`, that a member text of GROUPS selects."""

    def __init__(self, classes: Sequence[MapClass], resolver: ClassResolver) -> None:
        self._classes = classes
        self._resolver = resolver
        self._keys = [resolver.get_key(map_class) for map_class in classes]
        self._names = [normalize_name(map_class.name) for map_class in classes]
        # For the before date and the after date, the match key of each class by its code.
        self._date_keys_by_code: tuple[dict[int | None, str], ...] = ({}, {})
        for transition in resolver.legend.transitions.values():
            for keys_by_code, date_class, key in zip(
                self._date_keys_by_code, transition, transition.match_key
            ):
                if date_class.code is not None:
                    keys_by_code.setdefault(date_class.code, key)

    def is_pattern(self, member: str) -> bool:
        """Return whether `member` has a wildcard that is not part of a class name."""
        return WILDCARD in member and not self._resolver.has_name(member)

    def find_labels(self, member: str) -> list[int]:
        """Return the labels that `member` selects, or raise `ClassError` if it is unknown.

        A `member` that is unknown as a whole is read as a comma-separated list.
        """
        match = self._match_pattern if self.is_pattern(member) else self._match_class
        labels = match(member)
        if labels is not None:
            return labels
        if "," not in member:
            raise self._build_unknown_member_error(member)
        texts = filter(None, map(str.strip, member.split(",")))
        return [label for text in texts for label in self.find_labels(text)]

    def _match_class(self, member: str) -> list[int] | None:
        """Return the labels with the code, name or transition `member`, or None if none has it."""
        code, name = parse_code(member), normalize_name(member)
        labels = [label for label, map_class in enumerate(self._classes) if map_class.code == code]
        if labels:
            return labels
        keys = {self._resolver.resolve_name(member)}
        if not self._resolver.has_name(member):
            keys.update(self._list_transition_keys(member))
        labels = [
            label
            for label, key in enumerate(self._keys)
            if key in keys or self._names[label] == name
        ]
        return labels or None

    def _match_pattern(self, member: str) -> list[int] | None:
        """Return the labels of the changes that `member` matches, or None for an unknown class."""
        transition_keys = {label: key for label, key in enumerate(self._keys) if len(key) == 2}
        class_keys = {class_key for key in transition_keys.values() for class_key in key}
        for from_pattern, to_pattern in self._list_transition_keys(member):
            if class_keys and {from_pattern, to_pattern} <= {*class_keys, WILDCARD}:
                return [
                    label
                    for label, (from_key, to_key) in transition_keys.items()
                    if from_key != to_key
                    and from_pattern in (from_key, WILDCARD)
                    and to_pattern in (to_key, WILDCARD)
                ]
        return None

    def _list_transition_keys(self, member: str) -> list[ClassKey]:
        """Return a key for each reading of `member` as a transition between names or codes."""
        return [
            tuple(
                keys_by_code.get(parse_code(text)) or self._resolver.resolve_date_class(text)
                for keys_by_code, text in zip(self._date_keys_by_code, split.names)
            )
            for split in list_name_splits(member)
        ]

    def _build_unknown_member_error(self, member: str) -> ClassError:
        """Return the error for a `member` that selects no class."""
        class_list = ", ".join(map_class.name for map_class in self._classes[:_MAX_LISTED_CLASSES])
        suffix = ", and others" if len(self._classes) > _MAX_LISTED_CLASSES else ""
        return ClassError(
            f'GROUPS: "{member}" is not a class. The classes are {class_list}{suffix}. Separate '
            'members with semicolons, and write a transition as "Forest > Built" or "Forest > *".'
        )
