"""Reading of class names and colours from a raster attribute table (RAT) or an ArcGIS .vat.dbf."""

from __future__ import annotations

import math
import re
from itertools import islice
from typing import NamedTuple

from osgeo import gdal

from ...core.legend.class_field import to_text
from ...core.legend.colors import format_hex_color, parse_color
from ...core.legend.parsing import parse_number
from ..vector.reader import open_vector_dataset

_MAX_ROWS = 2**16  # one for each value of a 16-bit raster
# For each GDAL field usage, the names of columns that do not declare it, the most likely first.
_COLUMN_NAMES_BY_USAGE = {
    gdal.GFU_MinMax: ("value",),
    gdal.GFU_Min: ("min", "valuemin", "minvalue", "minimum"),
    gdal.GFU_Max: ("max", "valuemax", "maxvalue", "maximum"),
    gdal.GFU_Name: ("classname", "classnames", "name", "label", "class"),
    gdal.GFU_Red: ("red", "r"),
    gdal.GFU_Green: ("green", "g"),
    gdal.GFU_Blue: ("blue", "b"),
}


class AttributeTableRow(NamedTuple):
    """The name and colour of the integers from `min_value` to `max_value`, both inclusive.

    Where rows overlap, the first one applies.
    """

    min_value: int
    max_value: int
    name: str
    color: str | None


class _Column(NamedTuple):
    """A table column. `usage` is a `gdal.GFU_*` constant, and `values` has one element per row."""

    name: str
    usage: int
    values: list[object]


def read_attribute_table(band: gdal.Band, path: str) -> list[AttributeTableRow]:
    """Return the rows of the .vat.dbf sidecar file of `path`, or otherwise of the RAT of `band`.

    The sidecar file is read directly, because only recent versions of GDAL find it.
    """
    sidecar_path = f"{path}.vat.dbf"
    if gdal.VSIStatL(sidecar_path) is not None:
        return _parse_rows(_read_dbf_columns(sidecar_path))
    table = band.GetDefaultRAT()
    if table is None or not table.GetColumnCount():
        return []
    columns = _read_rat_columns(table)
    is_binned, bin_start, bin_size = table.GetLinearBinning()
    return _parse_rows(columns, bin_start, bin_size) if is_binned else _parse_rows(columns)


def _read_rat_columns(table: gdal.RasterAttributeTable) -> list[_Column]:
    """Return the columns of `table`, with at most `_MAX_ROWS` rows."""
    readers = {gdal.GFT_Integer: table.GetValueAsInt, gdal.GFT_Real: table.GetValueAsDouble}
    n_rows = min(table.GetRowCount(), _MAX_ROWS)
    columns = []
    for index in range(table.GetColumnCount()):
        read_value = readers.get(table.GetTypeOfCol(index), table.GetValueAsString)
        values = [read_value(row_index, index) for row_index in range(n_rows)]
        columns.append(_Column(table.GetNameOfCol(index), table.GetUsageOfCol(index), values))
    return columns


def _read_dbf_columns(path: str) -> list[_Column]:
    """Return the columns of the dBASE file at `path`, with at most `_MAX_ROWS` rows."""
    dataset = open_vector_dataset(path)
    layer = dataset.GetLayer()
    rows = list(islice(layer, _MAX_ROWS))
    return [
        _Column(field.GetName(), gdal.GFU_Generic, [row.GetField(index) for row in rows])
        for index, field in enumerate(layer.schema)
    ]


def _parse_rows(
    columns: list[_Column], bin_start: float = 0, bin_size: float = 1
) -> list[AttributeTableRow]:
    """Return the rows of `columns` that have a numeric value range.

    Without a value column, row n is the bin of `bin_size` that starts at `bin_start` + n × size.
    """
    n_rows = len(columns[0].values)
    exact_values = _find_column_values(columns, gdal.GFU_MinMax)
    min_values = (
        exact_values
        or _find_column_values(columns, gdal.GFU_Min)
        or [bin_start + row_index * bin_size for row_index in range(n_rows)]
    )
    max_values = (
        exact_values
        or _find_column_values(columns, gdal.GFU_Max)
        or [math.ceil((parse_number(value) or 0) + bin_size) - 1 for value in min_values]
    )
    names = _find_column_values(columns, gdal.GFU_Name) or [""] * n_rows
    colors = _parse_colors(columns) or [None] * n_rows
    return [
        AttributeTableRow(math.ceil(min_value), math.floor(max_value), to_text(name), color)
        for min_value, max_value, name, color in zip(
            map(parse_number, min_values), map(parse_number, max_values), names, colors
        )
        if min_value is not None and max_value is not None
    ]


def _find_column_values(columns: list[_Column], usage: int) -> list[object]:
    """Return the values of the column that declares `usage` or has a name for it, or []."""
    candidates = [column for column in columns if column.usage == usage]
    candidates += [
        column
        for name in _COLUMN_NAMES_BY_USAGE[usage]
        for column in columns
        if re.sub("[ _]", "", column.name.lower()) == name
    ]
    if usage == gdal.GFU_Name:
        candidates = [column for column in candidates + columns if _has_class_names(column)]
    return candidates[0].values if candidates else []


def _has_class_names(column: _Column) -> bool:
    """Return whether `column` has any text other than hexadecimal colours."""
    texts = [value.strip() for value in column.values if isinstance(value, str)]
    return any(text and not text.startswith("#") for text in texts)


def _parse_colors(columns: list[_Column]) -> list[str | None]:
    """Return each row's colour from red, green and blue `columns`, or from text such as #1b7837."""
    channels = [
        _find_column_values(columns, usage)
        for usage in (gdal.GFU_Red, gdal.GFU_Green, gdal.GFU_Blue)
    ]
    if not all(channels):
        hex_columns = [column for column in columns if re.search("(?i)colou?r|hex", column.name)]
        return [parse_color(value) for value in hex_columns[0].values] if hex_columns else []
    rgb_rows = [[parse_number(value) or 0 for value in rgb] for rgb in zip(*channels)]
    full_scale = 1 if max(map(max, rgb_rows)) <= 1 else 255  # ArcGIS and ERDAS may store fractions
    return [
        format_hex_color(255 * min(max(value / full_scale, 0), 1) for value in rgb)
        for rgb in rgb_rows
    ]
