"""Resolution of class names, as users type them or as another map spells them, against a legend.

A *match key* is a name in normalised form, and a *spelling key* also normalises its arrows. A
*class key* holds the match key of a class, or the two of a transition. A *date class* is the from
or to class of a transition, and a *split* is a name divided at an arrow into two such classes.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...common.errors import ClassError
from .legend import Legend, MapClass
from .parsing import build_match_key, normalize_name
from .transition_parsing import NameSplit, build_spelling_key, list_name_splits, select_split
from .transitions import Transition

# The identity of a class across maps: the match key of its name, or of its transition.
ClassKey = tuple[str, ...]


class ClassResolver:
    """Maps classes and names to class keys. Only a name that no added legend has is parsed.

    Attributes
    ----------
    legend
        The legend of the map, including the transitions that the map lacks.
    """

    def __init__(self, legend: Legend) -> None:
        self.legend = legend.with_missing_transitions()
        self._keys_by_class: dict[tuple[int, str], ClassKey] = {}
        self._keys_by_name: dict[str, ClassKey] = {}
        self._keys_by_spelling: dict[str, set[ClassKey]] = {}
        self._transitions_by_key: dict[ClassKey, Transition] = {}
        self._date_class_keys: dict[str, str] = {}  # match keys by spelling key
        for code, name, transition in _iter_named_classes(self.legend):
            self._add_class(code, name, transition)

    def add_legend(self, legend: Legend) -> None:
        """Add the classes of another map's `legend`. A name that is known keeps its meaning."""
        new_classes = [
            (code, name, transition)
            for code, name, transition in _iter_named_classes(legend)
            if not self.has_name(name)
        ]
        for code, name, transition in new_classes:
            self._add_class(code, name, transition)

    def has_name(self, text: str) -> bool:
        """Return whether `text` is a spelling of the name of a class or a group member."""
        return build_spelling_key(text) in self._keys_by_spelling

    def get_key(self, map_class: MapClass) -> ClassKey:
        """Return the key of `map_class`, by its name if no added legend has that class."""
        key = self._keys_by_class.get((map_class.code, map_class.name))
        return key or self.resolve_name(map_class.name)

    def get_transition(self, key: ClassKey) -> Transition | None:
        """Return the transition that has `key` in the added legends, if any."""
        return self._transitions_by_key.get(key)

    def resolve_name(self, text: str) -> ClassKey:
        """Return the key of the class or transition that `text` names.

        An exact class name comes first, and then another spelling of one. Any other text is a
        transition if it has an arrow that is not a comparison. Raise `ClassError` if `text` is a
        spelling of several classes.
        """
        if key := self._keys_by_name.get(normalize_name(text)):
            return key
        spelling_key = build_spelling_key(text)
        if keys := self._keys_by_spelling.get(spelling_key):
            if len(keys) > 1:
                raise ClassError(
                    f'"{text}" matches {len(keys)} classes. Give the exact class name, or the code.'
                )
            return next(iter(keys))
        if spelling_key in self._date_class_keys:
            return (self._date_class_keys[spelling_key],)
        splits = [
            split
            for split in list_name_splits(text)
            if not split.is_comparison or build_spelling_key(split.to_name) in self._date_class_keys
        ]
        if not splits:
            return (build_match_key(text),)
        return self._resolve_transition_key(select_split(splits, self._date_class_keys.values()))

    def resolve_date_class(self, text: str) -> str:
        """Return the match key of the from or to class that `text` names."""
        return self._date_class_keys.get(build_spelling_key(text)) or build_match_key(text)

    def _resolve_transition_key(self, split: NameSplit) -> ClassKey:
        """Return the key of the transition between the two names of `split`."""
        return tuple(map(self.resolve_date_class, split.names))

    def _add_class(self, code: int | None, name: str, transition: Transition | None) -> None:
        """Index the class `name` with its `transition`. `code` is None for a group member."""
        key: ClassKey = transition.match_key if transition else (build_match_key(name),)
        if code is not None:
            self._keys_by_class[code, name] = key
        name_key = self._keys_by_name.setdefault(normalize_name(name), key)
        self._keys_by_spelling.setdefault(build_spelling_key(name), set()).add(name_key)
        if transition:
            self._transitions_by_key.setdefault(key, transition)
            for date_class, match_key in zip(transition, key):
                self._date_class_keys.setdefault(build_spelling_key(date_class.name), match_key)


def _iter_named_classes(legend: Legend) -> Iterator[tuple[int | None, str, Transition | None]]:
    """Yield (code, name, transition) for the entries of `legend`, and then for its members."""
    for code, name, _ in legend.entries:
        yield code, name, legend.transitions.get(code)
    for members in legend.group_members.values():
        for name in members:
            yield None, name, legend.member_transitions.get(name)
