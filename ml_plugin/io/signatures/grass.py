"""Reading of the signature files of GRASS's i.gensig.

A GRASS 7 file starts with a title. GRASS 8 adds a format version before the title, and the band
labels after it. Version 2 then has a flag that says whether the classes have codes.
"""

from __future__ import annotations

import numpy as np

from ...common.limits import check_model_size
from ...core.legend.colors import format_hex_color
from .document import (
    GaussianClassRecord,
    SignatureDocument,
    build_gaussian_document,
    parse_floats,
    parse_integer,
)


def is_grass_format(lines: list[str]) -> bool:
    """Return whether `lines` start with a GRASS format version or title."""
    return lines[0] in ("1", "2") or lines[0].startswith("#")


def parse_grass_signatures(lines: list[str]) -> SignatureDocument:
    """Return the document of a GRASS signature file, from its stripped, non-empty `lines`."""
    version = 0 if lines[0].startswith("#") else int(lines[0])
    has_codes = version == 2 and lines[3] == "1"
    # The first line that starts with # is the title. Each later one starts a class.
    start_indices = [index for index, line in enumerate(lines) if line.startswith("#")][1:]
    stop_indices = [*start_indices[1:], len(lines)]
    records = [
        _parse_class_record(lines[start:stop], class_number, has_codes, len(start_indices))
        for class_number, (start, stop) in enumerate(zip(start_indices, stop_indices), 1)
    ]
    band_names = lines[2].split() if version else [""] * len(records[0].mean)
    return build_gaussian_document(band_names, records)


def _parse_class_record(
    class_lines: list[str], class_number: int, has_code: bool, n_classes: int
) -> GaussianClassRecord:
    """Return the class with the 1-based `class_number`, which is also its default code.

    `class_lines` hold a name, a pixel count, a code if `has_code`, the mean, the lower triangle of
    the covariance matrix, and an optional colour. `n_classes` is for the size limit.
    """
    name_line, count_line, value_lines = class_lines[0], class_lines[1], class_lines[2:]
    pixel_count, *code_tokens = count_line.split()
    if has_code and not code_tokens:
        code_tokens = [value_lines.pop(0)]  # the code is on a separate line
    code = parse_integer(code_tokens[0]) if code_tokens else class_number
    mean = parse_floats(value_lines[0])
    rows = [parse_floats(line) for line in value_lines[1:]]
    n_bands = len(mean)
    check_model_size(n_classes, n_bands)
    lower_triangle, color_rows = rows[:n_bands], rows[n_bands:]
    if [len(row) for row in lower_triangle] != list(range(1, n_bands + 1)) or len(color_rows) > 1:
        raise ValueError(
            f"class {class_number} does not have a covariance matrix of {n_bands} bands"
        )
    covariance = [
        [lower_triangle[max(row, column)][min(row, column)] for column in range(n_bands)]
        for row in range(n_bands)
    ]
    color = format_hex_color(255 * np.clip(color_rows[0], 0, 1)) if color_rows else None
    name = name_line.removeprefix("#")
    return GaussianClassRecord(code, name, parse_integer(pixel_count), mean, covariance, color)
