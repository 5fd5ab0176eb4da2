"""Isolation from numpy's floating-point error state, which other plugins may have changed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np

_Function = TypeVar("_Function", bound=Callable[..., object])


def with_default_errstate(function: _Function) -> _Function:
    """Decorate the entry point `function` to run under numpy's default `errstate`.

    The default ignores underflow, which is normal in the likelihood of an improbable class.
    """

    @functools.wraps(function)
    def call_with_errstate(*args: object, **kwargs: object) -> object:
        with np.errstate(all="warn", under="ignore"):
            return function(*args, **kwargs)

    return cast(_Function, call_with_errstate)
