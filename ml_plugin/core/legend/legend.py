"""The legend of a map: the name, colour and transition of each code, and its JSON format."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...common.errors import ClassError
from ...common.limits import MAX_CODE, MAX_LOGGED_CLASSES
from .colors import (
    fill_missing_colors,
    parse_color,
)
from .parsing import build_match_key, normalize_name, parse_code
from .transition_parsing import is_from_to_legend, parse_transition_names
from .transitions import OUTLIER_CLASS_NAME, DateClass, Transition, enumerate_transitions

UNCLASSIFIED_NAME = "Unclassified"
UNCLASSIFIED_COLOR = "#202020"
BINARY_CHANGE_NAME = "Change"  # the stored name of the changed class of a binary change map
_MISSING_TRANSITION_COLOR = "#999999"
_JSON_FORMAT_VERSION = 1
_N_RESERVED_VALUES = 2  # nodata and Unclassified


class MapClass(NamedTuple):
    """A class of a map: its pixel value, its name and its "#rrggbb" colour."""

    code: int
    name: str
    color: str


def build_map_classes(
    codes: Sequence[int], names: Sequence[str], colors: Sequence[str | None] | None = None
) -> tuple[MapClass, ...]:
    """Return a class for each of `codes` and `names`, with defaults for missing `colors`."""
    filled_colors = fill_missing_colors(names, colors or [None] * len(codes))
    return tuple(
        MapClass(int(code), name, color) for code, name, color in zip(codes, names, filled_colors)
    )


@dataclass(frozen=True)
class Legend:
    """The classes of a map and, for a change map, their meaning.

    Attributes
    ----------
    classes
        The classes, without Unclassified.
    unclassified_code
        The value of rejected pixels, if the map can have any.
    transitions
        The transition of each class of a from-to change map, by code.
    group_members
        The former names and codes, as text, of the classes that were merged into
        a group, by the code of the group.
    member_transitions
        The transition of each of those members that has one, by former name.
    binary_change_codes
        The classes that are a change between unspecified classes.
    """

    classes: tuple[MapClass, ...]
    unclassified_code: int | None = None
    transitions: Mapping[int, Transition] = field(default_factory=dict)
    group_members: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    member_transitions: Mapping[str, Transition] = field(default_factory=dict)
    binary_change_codes: frozenset[int] = frozenset()

    @property
    def entries(self) -> tuple[MapClass, ...]:
        """The classes, followed by Unclassified if the map has it."""
        if self.unclassified_code is None:
            return self.classes
        unclassified = MapClass(self.unclassified_code, UNCLASSIFIED_NAME, UNCLASSIFIED_COLOR)
        return (*self.classes, unclassified)

    @property
    def class_code_pairs(self) -> dict[int, tuple[int, int]]:
        """The (from, to) class codes of the transitions that have them, by transition code."""
        return {
            code: transition.class_codes
            for code, transition in self.transitions.items()
            if transition.class_codes
        }

    def get_transitions(self, code: int) -> list[Transition]:
        """Return the transitions that class `code` covers: its members', or otherwise its own."""
        transitions = [
            self.member_transitions[member]
            for member in self.group_members.get(code, ())
            if member in self.member_transitions
        ]
        return transitions or ([self.transitions[code]] if code in self.transitions else [])

    def is_change_class(self, code: int) -> bool:
        """Return whether class `code` is a change, or a group that has a change as a member."""
        return code in self.binary_change_codes or any(
            transition.is_change for transition in self.get_transitions(code)
        )

    def is_outlier_class(self, map_class: MapClass) -> bool:
        """Return whether `map_class` is the outlier class, or a transition from or to it."""
        transition = self.transitions.get(map_class.code)
        return transition.has_outlier_class if transition else map_class.name == OUTLIER_CLASS_NAME

    def with_missing_transitions(self) -> Legend:
        """Return this legend with a class appended for each transition that the map lacks.

        A reference can have any pair of the map's classes. Each pair gets the code that it would
        have on the map.
        """
        used_codes = {entry.code for entry in self.entries}
        missing_transitions = {
            code: transition
            for code, transition in enumerate_transitions(self.transitions).items()
            if code not in used_codes
        }
        missing_classes = (
            MapClass(code, transition.format_name(), _MISSING_TRANSITION_COLOR)
            for code, transition in missing_transitions.items()
        )
        return replace(
            self,
            classes=(*self.classes, *missing_classes),
            transitions={**self.transitions, **missing_transitions},
        )

    def list_missing_transitions(self) -> list[MapClass]:
        """Return the classes that `with_missing_transitions` appends, in code order."""
        return list(self.with_missing_transitions().classes[len(self.classes) :])

    def to_json(self) -> str:
        """Return the JSON text that a map stores in its `MAXLIK_LEGEND` metadata item."""
        class_code_pairs = self.class_code_pairs
        rows = [map_class._asdict() for map_class in self.classes]
        for row in rows:
            if row["code"] in class_code_pairs:
                row["from"], row["to"] = class_code_pairs[row["code"]]
            if row["code"] in self.group_members:
                row["members"] = self.group_members[row["code"]]
        return json.dumps(
            {
                "version": _JSON_FORMAT_VERSION,
                "classes": rows,
                "unclassified": self.unclassified_code,
            }
        )

    @classmethod
    def from_json(cls, text: str) -> Legend:
        """Parse the `text` of `to_json`. Raise ValueError, KeyError or TypeError if invalid."""
        document = json.loads(text)
        rows = document["classes"]
        classes = build_map_classes(
            [row["code"] for row in rows],
            [str(row["name"]) for row in rows],
            [parse_color(row["color"]) for row in rows],
        )
        # The format stores the codes of a transition's classes. Their names are in its own name.
        transitions = {
            row["code"]: Transition(*(DateClass(row[key], str(row[key])) for key in ("from", "to")))
            for row in rows
            if "from" in row
        }
        group_members = {
            row["code"]: tuple(map(str, row["members"])) for row in rows if "members" in row
        }
        legend = cls(classes, document["unclassified"], transitions, group_members)
        return import_transitions(legend)


def import_transitions(legend: Legend) -> Legend:
    """Return `legend` with the transitions that the names of its classes and members describe.

    Call this wherever names enter the program: from a file, a layer style, a sample or GROUPS.
    Names are parsed only if `legend` stores class codes for its transitions, or is evidently a
    from-to legend. A transition with stored class codes is kept whatever its name is.
    """
    legend = replace(legend, binary_change_codes=_find_binary_change_codes(legend))
    class_names = [map_class.name for map_class in legend.classes]
    original_names = [
        name for map_class in legend.classes for name in _list_original_names(legend, map_class)
    ]
    if not (
        legend.class_code_pairs
        or is_from_to_legend(class_names)
        or is_from_to_legend(original_names)
    ):
        return replace(legend, transitions={})
    member_names = [name for members in legend.group_members.values() for name in members]
    parsed_transitions = parse_transition_names([*class_names, *member_names])
    transitions = _import_class_transitions(legend, parsed_transitions)
    member_transitions = _import_member_transitions(legend, parsed_transitions, transitions)
    return replace(legend, transitions=transitions, member_transitions=member_transitions)


def _find_binary_change_codes(legend: Legend) -> frozenset[int]:
    """Return the binary change codes of `legend`, plus classes with the name or member "Change"."""
    change_key = build_match_key(BINARY_CHANGE_NAME)
    return legend.binary_change_codes | {
        code
        for code, name, _ in legend.classes
        if change_key in map(build_match_key, (name, *legend.group_members.get(code, ())))
    }


def _parse_member_codes(members: Sequence[str]) -> dict[str, int]:
    """Return the former code of each name in `members`, where it directly follows the name."""
    return {
        name: code
        for name, successor in zip(members, members[1:])
        if parse_code(name) is None and (code := parse_code(successor)) is not None
    }


def _list_original_names(legend: Legend, map_class: MapClass) -> list[str]:
    """Return the names that the pixels of `map_class` had before any merge in `legend`."""
    if map_class.code in legend.group_members:
        return list(_parse_member_codes(legend.group_members[map_class.code]))
    return [map_class.name]


def _import_class_transitions(
    legend: Legend, parsed_transitions: Mapping[str, Transition]
) -> dict[int, Transition]:
    """Combine the class codes in `legend` with the names in `parsed_transitions`, by code."""
    class_code_pairs = legend.class_code_pairs
    transitions = {}
    for code, name, _ in legend.classes:
        if name in parsed_transitions:
            from_code, to_code = class_code_pairs.get(code, (None, None))
            from_class, to_class = parsed_transitions[name]
            transitions[code] = Transition(
                DateClass(from_code, from_class.name), DateClass(to_code, to_class.name)
            )
    # A transition that was renamed, as to "Urbanisation", takes its class names from the others.
    from_classes = {from_class.code: from_class for from_class, _ in transitions.values()}
    to_classes = {to_class.code: to_class for _, to_class in transitions.values()}
    for code in sorted(class_code_pairs.keys() - transitions.keys()):
        from_class, to_class = legend.transitions[code]
        is_same_code = from_class.code == to_class.code
        from_class = from_classes.get(from_class.code, from_class)
        to_class = to_classes.get(to_class.code, to_class)
        # The code is a placeholder for a name that only the other date may have.
        if is_same_code and from_class.name == str(from_class.code):
            from_class = to_class
        elif is_same_code and to_class.name == str(to_class.code):
            to_class = from_class
        transitions[code] = Transition(from_class, to_class)
    return transitions


def _import_member_transitions(
    legend: Legend,
    parsed_transitions: Mapping[str, Transition],
    class_transitions: Mapping[int, Transition],
) -> dict[str, Transition]:
    """Return the transitions of the group members of `legend`, by former name.

    A member takes the transition that its former code has among the pairs of the classes of
    `class_transitions`, unless its name has a different one in `parsed_transitions`.
    """
    if not legend.group_members:
        return {}
    transitions_by_code = enumerate_transitions(class_transitions)
    member_transitions = {}
    for members in legend.group_members.values():
        former_codes = _parse_member_codes(members)
        for name in members:
            transition = parsed_transitions.get(name)
            if name in former_codes and former_codes[name] in transitions_by_code:
                decoded_transition = transitions_by_code[former_codes[name]]
                if transition is None or transition.match_key == decoded_transition.match_key:
                    transition = decoded_transition
            if transition:
                member_transitions[name] = transition
    return {**member_transitions, **legend.member_transitions}


class CodeStorage(NamedTuple):
    """The data type of a class raster, and its two reserved values."""

    dtype: type
    unclassified_code: int
    nodata: int


def select_code_storage(codes: Iterable[int]) -> CodeStorage:
    """Return the smallest integer type that holds `codes`, nodata and Unclassified.

    Nodata is the highest unused value. Unclassified is 0 if that is unused, and otherwise the next
    highest unused value.
    """
    used_codes = set(codes)
    min_code, max_code = min(used_codes), max(used_codes)
    dtypes = (np.int16, np.int32) if min_code < 0 else (np.uint8, np.uint16, np.uint32)
    for dtype in dtypes:
        min_value = np.iinfo(dtype).min
        max_value = min(np.iinfo(dtype).max, MAX_CODE)
        n_unused = max_value - min_value + 1 - len(used_codes)
        if min_value <= min_code and max_code <= max_value and n_unused >= _N_RESERVED_VALUES:
            unused_values = (
                value for value in range(max_value, min_value - 1, -1) if value not in used_codes
            )
            nodata = next(unused_values)
            is_zero_unused = 0 not in used_codes and nodata != 0
            return CodeStorage(dtype, 0 if is_zero_unused else next(unused_values), nodata)
    raise ValueError(f"class codes {min_code} to {max_code} exceed the range of 32-bit integers")


def find_class_index(classes: Sequence[MapClass], code_or_name: object, context: str) -> int:
    """Return the index in `classes` of the class with `code_or_name`. A code takes precedence.

    Raise `ClassError`, with `context` as its prefix, unless exactly one class matches.
    """
    code, name = parse_code(code_or_name), normalize_name(str(code_or_name))
    indices = [index for index, map_class in enumerate(classes) if map_class.code == code] or [
        index for index, map_class in enumerate(classes) if normalize_name(map_class.name) == name
    ]
    if len(indices) == 1:
        return indices[0]
    class_list = ", ".join(
        f"{map_class.code} ({map_class.name})" for map_class in classes[:MAX_LOGGED_CLASSES]
    )
    problem = "is the name of several classes, so give a code" if indices else "is not a class"
    raise ClassError(f'{context}: "{code_or_name}" {problem}. The classes are {class_list}.')
