"""Reading of priors files, which have a class and its probability on each line.

They can come from ArcGIS, a text editor or a spreadsheet, so the delimiter is detected per line.
"""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Sequence

from ...common.errors import ReadError
from ...common.limits import MAX_PRIORS_BYTES
from ...core.legend.legend import MapClass
from ...core.legend.parsing import normalize_name, parse_number
from ..text import read_text_file
from .document import MAX_QUOTED_CHARACTERS

_LINE_FORMAT = 'a class and then its probability, such as "1 0.3"'
_MAX_LINE_LENGTH = 1000  # further characters are ignored
_MAX_PERCENTAGE = 100
_DELIMITERS = "\t;|"  # in order of precedence; a comma can also be a decimal separator
_DECIMAL_FRACTION_PATTERN = re.compile(r"\b0[.,]\d")
# A class and a value, separated by whitespace, ":" or "=". So "old forest 0,5" has a decimal
# comma, while "old forest,0.5" does not match, and is read as CSV.
_KEY_VALUE_PATTERN = re.compile(
    r"(?P<key>[^,]*?)(?:\s*[:=]\s*|\s+)(?P<value>\d*,\d+%?|[^\s,]+)(?P<percent_sign> %)?"
)


def read_priors_file(
    path: str | os.PathLike[str], classes: Sequence[MapClass]
) -> list[tuple[str, str]]:
    """Return the (class code or name, probability) pairs of the file `path`, as text.

    Titles, a header, comments and a total are skipped. The names of `classes` distinguish data
    lines from those.
    """
    class_names = {normalize_name(map_class.name) for map_class in classes}
    text = read_text_file(path, "priors file", MAX_PRIORS_BYTES)
    pairs: list[tuple[str, str]] = []
    for line_number, line in enumerate(text.splitlines(), 1):
        fields = _split_fields(line[:_MAX_LINE_LENGTH].replace("\0", " ").strip())
        key, *value_fields = fields or ["#"]  # a blank line counts as a comment
        numeric_fields = [field for field in value_fields if parse_number(field) is not None]
        is_class = parse_number(key) is not None or normalize_name(key) in class_names
        is_header = not pairs and not _has_probability(line, numeric_fields)
        if not is_class and (is_header or key.startswith("#") or normalize_name(key) == "total"):
            continue
        if len(numeric_fields) != 1:
            raise ReadError(
                f'Line {line_number} of the priors file "{path}" is invalid: '
                f'"{line[:MAX_QUOTED_CHARACTERS]}". Each line must have {_LINE_FORMAT}.'
            )
        pairs.append((key, numeric_fields[0]))
    if not pairs:
        raise ReadError(f'The priors file "{path}" has no line with {_LINE_FORMAT}.')
    return pairs


def _has_probability(line: str, numeric_fields: list[str]) -> bool:
    """Return whether `line` or its `numeric_fields` can hold a probability or a percentage.

    A header cannot, although it can contain a larger number, such as a year.
    """
    if _DECIMAL_FRACTION_PATTERN.search(line):
        return True
    return any((parse_number(field) or 0) <= _MAX_PERCENTAGE for field in numeric_fields)


def _split_fields(line: str) -> list[str]:
    """Detect the delimiter of `line`, and return its non-empty fields."""
    delimiter = next((character for character in _DELIMITERS if character in line), "")
    if not delimiter and (match := _KEY_VALUE_PATTERN.fullmatch(line)):
        return [match["key"].strip('"'), match["value"] + (match["percent_sign"] or "")]
    fields = next(csv.reader([line], delimiter=delimiter or ",", skipinitialspace=True), [])
    return [field.strip() for field in fields if field.strip()]
