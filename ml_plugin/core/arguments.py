"""Type checks for the arguments of the Python API. `common/limits.py` checks numeric ranges."""

from __future__ import annotations

import reprlib
from numbers import Integral

import numpy as np

from ..common.errors import ParameterError, redact_secrets


def check_argument_type(
    name: str, value: object, types: type | tuple[type, ...], expected: str
) -> None:
    """Raise `ParameterError` unless the `value` of parameter `name` is an instance of `types`.

    `expected` describes those types in the message.
    """
    if not isinstance(value, types):
        # A string is redacted first, because truncation could hide the pattern of a secret.
        text = reprlib.repr(redact_secrets(value) if isinstance(value, str) else value)
        raise ParameterError(
            f"`{name}` cannot be {text} ({type(value).__name__}). Pass {expected}."
        )


def parse_flag(name: str, value: object) -> bool:
    """Return `value` of the parameter `name` as a bool. It must be a Boolean or an integer."""
    check_argument_type(name, value, (Integral, np.bool_), "True or False")
    return bool(value)


def parse_text(name: str, value: str) -> str:
    """Return `value` of the parameter `name`, which must be a string."""
    check_argument_type(name, value, str, "a string")
    return value
