"""Parsing of transitions from text, for legends that are being imported and for user input.

A class name can contain an arrow, as "Tree cover >40%" does. A text therefore has a list of
candidate splits, and the known class names decide between them.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from .parsing import build_match_key, parse_code
from .transitions import DateClass, Transition

WILDCARD = "*"  # any class, in SHOW and GROUPS
_ARROW_PATTERN = re.compile(r"\s*(→|[-=]*>)\s*")
_DISPLAY_ARROW = "→"
_COMPARISON_OPERATORS = (">", "=>")
_NUMBER_PREFIX_PATTERN = re.compile(r"=?\s*[-+−]?[.,]?\d")
_UNCHANGED_SUFFIX_PATTERN = re.compile(r"(.+?)\s*\(unchanged\)", re.IGNORECASE)
# The names that other programs' change maps give to their classes without change.
_NO_CHANGE_PATTERN = re.compile(r"\b(no[\s_-]?change|unchanged|stable)(\b|_)", re.IGNORECASE)


class NameSplit(NamedTuple):
    """One reading of a text as a transition. `arrow` is empty for "Forest (unchanged)"."""

    from_name: str
    arrow: str
    to_name: str

    @property
    def names(self) -> tuple[str, str]:
        return self.from_name, self.to_name

    @property
    def is_comparison(self) -> bool:
        """Whether the arrow reads as "greater than" a number: "cover >40%", but not "1 > 2"."""
        return (
            self.arrow in _COMPARISON_OPERATORS
            and _NUMBER_PREFIX_PATTERN.match(self.to_name) is not None
            and None in map(parse_code, self.names)
        )

    def to_transition(self) -> Transition:
        """Return the transition between the two names, without class codes."""
        return Transition(DateClass(None, self.from_name), DateClass(None, self.to_name))


def split_at_arrows(text: str) -> list[NameSplit]:
    """Return a split of `text` for each arrow (→, >, -> or =>) that has a name on both sides."""
    text = text.strip()
    splits = (
        NameSplit(text[: match.start()], match[1], text[match.end() :])
        for match in _ARROW_PATTERN.finditer(text)
    )
    return [split for split in splits if all(split.names)]


def list_name_splits(text: str) -> list[NameSplit]:
    """Return every reading of `text` as a transition: "(unchanged)" first, then →, then >."""
    splits = sorted(split_at_arrows(text), key=lambda split: split.arrow != _DISPLAY_ARROW)
    if match := _UNCHANGED_SUFFIX_PATTERN.fullmatch(text.strip()):
        return [NameSplit(match[1], "", match[1]), *splits]
    return splits


def build_spelling_key(text: str) -> str:
    """Return `build_match_key` of `text`, with every arrow and its spacing replaced by ">"."""
    return build_match_key(_ARROW_PATTERN.sub(">", text))


def parse_transition_names(names: Iterable[str]) -> dict[str, Transition]:
    """Return the transition, without class codes, of each of a legend's `names` that has one.

    A comparison with a number is not a transition, unless its right side is also a from class. Of
    several splits, the one with the most classes that unambiguous names confirm is selected.
    """
    all_splits = {name: _list_preferred_splits(name) for name in names}
    from_keys = {
        build_match_key(split.from_name) for splits in all_splits.values() for split in splits
    }
    candidates = {
        name: [
            split
            for split in splits
            if not split.is_comparison or build_match_key(split.to_name) in from_keys
        ]
        for name, splits in all_splits.items()
    }
    confirmed_keys = {
        build_match_key(class_name)
        for splits in candidates.values()
        if len(splits) == 1
        for class_name in splits[0].names
    }
    return {
        name: select_split(splits, confirmed_keys).to_transition()
        for name, splits in candidates.items()
        if splits
    }


def select_split(splits: Sequence[NameSplit], class_keys: Collection[str]) -> NameSplit:
    """Return the first of `splits` with the most names whose match keys are in `class_keys`."""
    return max(
        splits, key=lambda split: sum(build_match_key(name) in class_keys for name in split.names)
    )


def is_from_to_legend(names: Iterable[str]) -> bool:
    """Return whether the class `names` of a legend are evidently those of a from-to change map.

    That requires a transition, and that more than half of the names are a transition, a class of
    a transition or a no-change class. A name that is only a code does not count.
    """
    text_names = [name for name in names if parse_code(name) is None]
    transitions = parse_transition_names(text_names)
    class_keys = {key for transition in transitions.values() for key in transition.match_key}
    n_supporting_names = sum(
        name in transitions
        or build_match_key(name) in class_keys
        or _NO_CHANGE_PATTERN.search(name) is not None
        for name in text_names
    )
    return bool(transitions) and 2 * n_supporting_names > len(text_names)


def _list_preferred_splits(name: str) -> list[NameSplit]:
    """Return the splits of `name`. In a name of our own format, a > is part of a class name."""
    splits = list_name_splits(name)
    if splits and not splits[0].arrow:
        return splits[:1]
    return [split for split in splits if split.arrow == _DISPLAY_ARROW] or splits
