"""Parsing of class codes and numbers, and normalisation of class names for comparison."""

from __future__ import annotations

import math
import re
import unicodedata

# Spaces, hyphens and underscores, unless they are the sign of a number or lie between two digits.
_SEPARATOR_PATTERN = re.compile(r"(?<=[^\W\d_])[\s_‐-―-]+|(?<=\d)[\s_‐-―-]+(?=[^\W\d_])")


def parse_code(value: object) -> int | None:
    """Return `value`, such as 3, 3.0 or " 3", as an integer, or None if it is not an integer."""
    text = str(value)
    if "_" in text:  # float() would parse "1_2" as 12
        return None
    try:
        number = float(text)
    except ValueError:
        return None
    return int(number) if math.isfinite(number) and number.is_integer() else None


def parse_number(value: object) -> float | None:
    """Return `value`, such as "0.25", "0,25" or "25 %", as a finite float, or None."""
    text = str(value).strip().replace(",", ".")
    try:
        number = float(text.rstrip("% "))
    except ValueError:
        return None
    if text.endswith("%"):
        number /= 100
    return number if math.isfinite(number) else None


def normalize_name(name: str) -> str:
    """Return `name` in Unicode NFKC form, case-folded and without surrounding whitespace."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def build_match_key(name: str) -> str:
    """Return `name` normalised and without word separators: "Built-up" equals "built up"."""
    return _SEPARATOR_PATTERN.sub("", normalize_name(name))
