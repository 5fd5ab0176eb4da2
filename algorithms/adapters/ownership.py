"""Lifetime management of Python objects whose ownership passes to C++."""

from __future__ import annotations

from qgis.PyQt import sip

_retained_wrappers: list[object] = []


def retain_python_wrapper(wrapper: object) -> None:
    """Hold a reference to `wrapper` until its C++ object is deleted.

    C++ holds no reference to the Python wrapper. If the wrapper were garbage-collected, its
    overrides of virtual methods would be skipped without an error.
    """
    for retained_wrapper in list(_retained_wrappers):
        if sip.isdeleted(retained_wrapper):
            _retained_wrappers.remove(retained_wrapper)
    _retained_wrappers.append(wrapper)
