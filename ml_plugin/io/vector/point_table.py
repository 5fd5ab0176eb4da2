"""Points in a table without geometry, such as a reference sample in a CSV file or a spreadsheet.

The columns X and Y contain the coordinates, and the column `crs` their CRS. A reference sample
without that column is assumed to be in the CRS of its map. Any other table without it is rejected,
because its CRS is unknown.
"""

from __future__ import annotations

import csv
import struct
from collections.abc import Sequence
from functools import partial

from osgeo import ogr

from ...common.errors import GeoreferencingError, ReadError
from ...common.limits import MAX_TABLE_BYTES
from ...core.legend.class_field import to_text
from ...core.legend.parsing import parse_number
from ..geo.crs import truncate_definition
from ..text import read_text_file
from .features import (
    MAP_CODE_FIELD,
    AttributeCollector,
    Features,
    FieldSelection,
    find_field_indices,
)

X_FIELD = "X"
Y_FIELD = "Y"
CRS_FIELD = "crs"

# Title rows may precede the header, so it is searched for in this many rows.
_MAX_HEADER_SEARCH_ROWS = 50
_CSV_DELIMITERS = ",;\t|"

_TableRows = Sequence[Sequence[object]]


def read_csv_rows(path: str) -> _TableRows:
    """Return the rows of the CSV file at `path`, split at the first delimiter that yields a header.

    The result is empty if no delimiter yields the header of a point table.
    """
    text = read_text_file(path, "table", MAX_TABLE_BYTES)
    lines = text.replace("\0", "").splitlines(keepends=True)
    try:
        for delimiter in _CSV_DELIMITERS:
            parse_lines = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
            if _find_header_index(list(parse_lines(lines[:_MAX_HEADER_SEARCH_ROWS]))) is not None:
                return list(parse_lines(lines))
    except csv.Error as error:
        raise ReadError(f'"{path}" cannot be read ({error}). Save it again as CSV.') from None
    return []


def parse_point_table(source_name: str, rows: _TableRows, fields: FieldSelection) -> Features:
    """Return the points in `rows`, which include the header, with the attributes in `fields`.

    The ID of a point is its row number, which is 1 directly below the header. `source_name`
    identifies the table in error messages.
    """
    header_index = _find_header_index(rows)
    if header_index is None:
        raise ReadError(
            f'"{source_name}" is a table without geometry. If it has coordinates, load it as '
            "points with Layer ▸ Add Layer ▸ Add Delimited Text Layer, or with the tool Create "
            "points layer from table, and select their CRS there."
        )
    header = [to_text(cell) for cell in rows[header_index]]
    crs_field = CRS_FIELD if CRS_FIELD in map(str.casefold, header) else None
    x_index, y_index, crs_index = find_field_indices(
        source_name, header, (X_FIELD, Y_FIELD, crs_field)
    )
    geometries, row_numbers, point_rows = [], [], []
    for row_number, row in enumerate(rows[header_index + 1 :], 1):
        row_name = f'Row {row_number} of "{source_name}"'
        if wkb := _parse_point(row_name, _get_cell(row, x_index), _get_cell(row, y_index)):
            geometries.append(wkb)
            row_numbers.append(row_number)
            point_rows.append(row)
    crs_values = sorted({to_text(_get_cell(row, crs_index)) for row in point_rows} - {""})
    if len(crs_values) > 1:
        crs_a, crs_b = map(truncate_definition, crs_values[:2])
        raise GeoreferencingError(
            f'The points of "{source_name}" have several CRSs, such as "{crs_a}" and "{crs_b}". '
            "Use one CRS for all rows."
        )
    collector = AttributeCollector(source_name, header, fields)
    for row in point_rows:
        collector.add_row(partial(_get_cell, row))
    return collector.build_features(geometries, crs_values[0] if crs_values else "", row_numbers)


def _find_header_index(rows: _TableRows) -> int | None:
    """Return the index of the first of `rows` with X, Y and either `crs` or `map_code`, or None."""
    for row_index, row in enumerate(rows[:_MAX_HEADER_SEARCH_ROWS]):
        names = {to_text(cell).casefold() for cell in row}
        has_coordinates = X_FIELD.casefold() in names and Y_FIELD.casefold() in names
        if has_coordinates and (CRS_FIELD in names or MAP_CODE_FIELD in names):
            return row_index
    return None


def _get_cell(row: Sequence[object], column_index: int | None) -> object:
    """Return the cell of `row` at `column_index`, or None if there is no such cell."""
    return row[column_index] if column_index is not None and column_index < len(row) else None


def _parse_point(row_name: str, x_cell: object, y_cell: object) -> bytes | None:
    """Return the WKB point at `x_cell` and `y_cell`, or None for an empty row or a comment.

    Invalid coordinates raise `ReadError`, whose message starts with `row_name`.
    """
    x, y = parse_number(x_cell), parse_number(y_cell)
    if x is not None and y is not None:
        return struct.pack("<BIdd", ogr.wkbNDR, ogr.wkbPoint, x, y)
    if x is None and y is None and not (to_text(x_cell) and to_text(y_cell)):
        return None
    raise ReadError(
        f'{row_name} has the invalid coordinates "{to_text(x_cell)}" and "{to_text(y_cell)}". '
        "Write them as decimal numbers, without thousands separators."
    )
