"""Immutable objects and read-only arrays, so that values cached from them remain valid."""

from __future__ import annotations

import numpy as np


def to_read_only(array: np.ndarray) -> np.ndarray:
    """Return a read-only copy of `array`, or `array` if it is read-only and owns its data."""
    if array.flags.owndata and not array.flags.writeable:
        return array
    copy = np.array(array)
    copy.flags.writeable = False
    return copy


class FrozenMixin:
    """A mixin that allows each attribute to be assigned only once.

    Arrays, including those in tuples, are stored as read-only copies.
    """

    def __setattr__(self, name: str, value: object) -> None:
        if name in self.__dict__ or hasattr(type(self), name):
            raise self._build_error(name)
        self.__dict__[name] = _freeze_value(value)

    def __delattr__(self, name: str) -> None:
        raise self._build_error(name)

    def __setstate__(self, state: dict[str, object]) -> None:
        """Restore `state` with read-only arrays, since pickling and copying make them writable."""
        self.__dict__.update({name: _freeze_value(value) for name, value in state.items()})

    def _build_error(self, name: str) -> AttributeError:
        """Return the error for an attempt to reassign or delete the attribute `name`."""
        return AttributeError(f"`{name}` is read-only. Make a new {type(self).__name__} instead.")


def _freeze_value(value: object) -> object:
    """Return `value` with its arrays made read-only, recursing into plain tuples."""
    if isinstance(value, np.ndarray):
        return to_read_only(value)
    if type(value) is tuple:
        return tuple(map(_freeze_value, value))
    return value
