"""The transitions of a from-to change map, and their codes: from class × factor + to class."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from .parsing import build_match_key

# The reserved name of the class of pixels that fit no signature. It is stored in users' maps.
OUTLIER_CLASS_NAME = "Unlike any class"
# The factors of the from class in a transition code. The smallest that exceeds every to class
# applies, so that 1 → 2 is 1002.
CODE_FACTORS = (1000, 10_000)
_MAX_ENUMERATED_TRANSITIONS = 10_000


class DateClass(NamedTuple):
    """A class on one date. `code` is None if the legend does not store it."""

    code: int | None
    name: str


class Transition(NamedTuple):
    """The class of a pixel on the before date and on the after date."""

    from_class: DateClass
    to_class: DateClass

    @property
    def match_key(self) -> tuple[str, str]:
        """The match keys of the two class names, which identify the transition across maps."""
        return build_match_key(self.from_class.name), build_match_key(self.to_class.name)

    @property
    def is_change(self) -> bool:
        """Whether the classes differ by name. The dates may have different codes for one class."""
        from_key, to_key = self.match_key
        return from_key != to_key

    @property
    def has_outlier_class(self) -> bool:
        """Whether the pixel fits no signature on at least one date."""
        return OUTLIER_CLASS_NAME in (self.from_class.name, self.to_class.name)

    @property
    def class_codes(self) -> tuple[int, int] | None:
        """The (from, to) class codes, or None unless both are known."""
        from_code, to_code = self.from_class.code, self.to_class.code
        return None if from_code is None or to_code is None else (from_code, to_code)

    def format_name(self) -> str:
        """Return the display name, such as "Forest → Built" or "Forest (unchanged)"."""
        if self.is_change:
            return f"{self.from_class.name} → {self.to_class.name}"
        return f"{self.from_class.name} (unchanged)"


def enumerate_transitions(transitions: Mapping[int, Transition]) -> dict[int, Transition]:
    """Return every pair of the classes in `transitions` by its transition code, in code order.

    The outlier class is excluded. The result is empty if the codes of `transitions` do not have
    the form from × factor + to, or if there are over `_MAX_ENUMERATED_TRANSITIONS` pairs.
    """
    factor = _find_code_factor(transitions)
    if factor is None:
        return {}
    from_classes, to_classes = _split_codes(transitions, factor)
    # A class that the map has on only one date can also occur on the other date in the reference.
    from_classes, to_classes = (
        _add_missing_classes(from_classes, to_classes),
        _add_missing_classes(to_classes, from_classes),
    )
    n_pairs = len(from_classes) * len(to_classes)
    if n_pairs > _MAX_ENUMERATED_TRANSITIONS or max(to_classes) >= factor:
        return {}
    pairs = {
        from_number * factor + to_number: Transition(from_classes[from_number], to_class)
        for from_number in sorted(from_classes)
        for to_number, to_class in sorted(to_classes.items())
    }
    return {code: pair for code, pair in pairs.items() if not pair.has_outlier_class}


def _find_code_factor(transitions: Mapping[int, Transition]) -> int | None:
    """Return the factor of the codes of `transitions`, or None if none of `CODE_FACTORS` fits.

    The stored class codes determine it. If there are none, or the map numbers its classes by
    index, it is the first factor whose quotients and remainders each identify one class.
    """
    code_pairs = {code: pair for code, value in transitions.items() if (pair := value.class_codes)}
    stored_factors = [
        factor
        for factor in CODE_FACTORS
        if all(divmod(code, factor) == pair for code, pair in code_pairs.items())
    ]
    for factor in stored_factors or CODE_FACTORS:
        from_classes, to_classes = _split_codes(transitions, factor)
        is_consistent = all(
            from_classes[code // factor].name == from_class.name
            and to_classes[code % factor].name == to_class.name
            for code, (from_class, to_class) in transitions.items()
        )
        if is_consistent and max(from_classes, default=0) > 0:
            return factor
    return None


def _split_codes(
    transitions: Mapping[int, Transition], factor: int
) -> tuple[dict[int, DateClass], dict[int, DateClass]]:
    """Return the from classes of `transitions` by code // `factor`, and the to classes by %."""
    return (
        {code // factor: transition.from_class for code, transition in transitions.items()},
        {code % factor: transition.to_class for code, transition in transitions.items()},
    )


def _add_missing_classes(
    classes: dict[int, DateClass], other_date_classes: dict[int, DateClass]
) -> dict[int, DateClass]:
    """Return `classes` plus those `other_date_classes` whose name and number are both unused."""
    match_keys = {build_match_key(date_class.name) for date_class in classes.values()}
    missing_classes = {
        number: date_class
        for number, date_class in other_date_classes.items()
        if build_match_key(date_class.name) not in match_keys
    }
    return {**missing_classes, **classes}
