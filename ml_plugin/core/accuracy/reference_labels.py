"""The labels that a point of a reference sample can be given."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product

from ..legend.class_resolver import ClassResolver
from ..legend.legend import Legend, MapClass, import_transitions
from ..legend.transitions import OUTLIER_CLASS_NAME


def list_reference_classes(legend: Legend) -> list[MapClass]:
    """Return the possible reference classes of a map with `legend`, in code order.

    They include the transitions that the map lacks, unless those are members of a group, and
    exclude the outlier class.
    """
    missing_classes = [
        map_class
        for map_class in legend.list_missing_transitions()
        if map_class.name not in legend.member_transitions
    ]
    mapped_classes = [
        map_class for map_class in legend.classes if not legend.is_outlier_class(map_class)
    ]
    return sorted([*mapped_classes, *missing_classes])


class ReferenceLabelOptions:
    """The options that the Label tab offers for a point, and the reference class that they select.

    The two dates are labelled separately if every pair of classes is a reference class or a
    member of one. Otherwise the options are the reference classes.

    Attributes
    ----------
    reference_classes
        The classes that a point can be given.
    is_change_map
        Whether any of them is a change.
    n_dates
        The number of options to select for each point, 1 or 2.
    option_names
        The names of the options.
    """

    def __init__(self, reference_classes: Sequence[MapClass], map_legend: Legend | None) -> None:
        """Offer a sample's `reference_classes`, with the transitions and groups of `map_legend`."""
        self.reference_classes = reference_classes
        sample_legend = import_transitions(Legend(tuple(reference_classes)))
        map_legend = map_legend or sample_legend
        resolver = ClassResolver(map_legend)
        resolver.add_legend(sample_legend)

        self._classes_by_key = {
            resolver.get_key(map_class): map_class for map_class in reference_classes
        }
        self.is_change_map = bool(sample_legend.binary_change_codes)
        for map_class in map_legend.classes:
            if reference_class := self._classes_by_key.get(resolver.get_key(map_class)):
                self.is_change_map |= map_legend.is_change_class(map_class.code)
                for member in map_legend.group_members.get(map_class.code, ()):
                    self._classes_by_key[resolver.resolve_name(member)] = reference_class
        transitions = list(filter(None, map(resolver.get_transition, self._classes_by_key)))
        self.is_change_map |= any(transition.is_change for transition in transitions)

        names_by_key = {
            key: date_class.name
            for transition in transitions
            for key, date_class in zip(transition.match_key, transition)
            if date_class.name != OUTLIER_CLASS_NAME
        }
        self._option_keys = list(names_by_key)
        if names_by_key and set(product(names_by_key, repeat=2)) <= self._classes_by_key.keys():
            self.n_dates = 2
            self.option_names = list(names_by_key.values())
        else:
            self.n_dates = 1
            self.option_names = [map_class.name for map_class in reference_classes]

    def get_reference_class(self, option_indices: Sequence[int]) -> MapClass:
        """Return the reference class for `option_indices`, one index in `option_names` per date."""
        if self.n_dates == 1:
            return self.reference_classes[option_indices[0]]
        return self._classes_by_key[tuple(self._option_keys[index] for index in option_indices)]
