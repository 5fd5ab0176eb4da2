"""A least-recently-used (LRU) cache that is limited by the size of its values in bytes."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock
from typing import Generic, TypeVar

ValueT = TypeVar("ValueT")


class LruCache(Generic[ValueT]):
    """Holds values of up to `max_bytes` in total. It is empty after unpickling.

    Threads must hold `lock` while they call its methods, so that several calls can be atomic.
    """

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.n_bytes = 0
        self.lock = Lock()
        # (value, size in bytes), from the least to the most recently used.
        self._entries: OrderedDict[Hashable, tuple[ValueT, int]] = OrderedDict()

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return type(self), (self.max_bytes,)

    def __contains__(self, key: Hashable) -> bool:
        return key in self._entries

    def get_value(self, key: Hashable) -> ValueT | None:
        """Return the value of `key` and mark it as the most recently used, or return None."""
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def remove_value(self, key: Hashable) -> ValueT | None:
        """Remove and return the value of `key`, or return None."""
        value, n_bytes = self._entries.pop(key, (None, 0))
        self.n_bytes -= n_bytes
        return value

    def put_value(self, key: Hashable, value: ValueT, n_bytes: int) -> None:
        """Store `value`, of size `n_bytes`, under `key`, and evict values down to `max_bytes`."""
        self.remove_value(key)
        self._entries[key] = value, n_bytes
        self.n_bytes += n_bytes
        while self.n_bytes > self.max_bytes:
            self.remove_value(next(iter(self._entries)))
