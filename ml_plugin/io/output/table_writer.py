"""Writing of tables, point layers and polygon layers through OGR."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Union

import numpy as np
from osgeo import gdal, ogr

from ...common.errors import OutputError
from ...common.feedback import Feedback
from ..gdal_utils import (
    create_vsimem_directory,
    read_vsimem_files,
    require_not_none,
    translate_write_errors,
)
from ..geo.crs import WGS84, get_authority_code, parse_crs, transform_points
from ..paths import Location
from ..vector.point_table import CRS_FIELD, X_FIELD, Y_FIELD

DRIVERS_BY_SUFFIX = {
    ".gpkg": "GPKG",
    ".sqlite": "SQLite",
    ".csv": "CSV",
    ".xlsx": "XLSX",
    ".ods": "ODS",
    ".geojson": "GeoJSON",
    ".shp": "ESRI Shapefile",
    ".dbf": "ESRI Shapefile",
}
# In these formats, a table is added to the existing layers of the file.
MULTILAYER_SUFFIXES = (".gpkg", ".sqlite")

# These formats have no geometry column, so points are written as coordinate columns.
_SPREADSHEET_SUFFIXES = (".csv", ".xlsx", ".ods")
_OGR_FIELD_TYPES = {int: ogr.OFTInteger64, float: ogr.OFTReal, str: ogr.OFTString}
_LAYER_OPTIONS_BY_DRIVER = {
    "GPKG": ["OVERWRITE=YES"],
    "SQLite": ["OVERWRITE=YES", "LAUNDER=NO"],
    "ESRI Shapefile": ["ENCODING=UTF-8"],
}
# Prefixes of the strings that a spreadsheet program would evaluate as formulas (CSV injection).
_FORMULA_PATTERNS_BY_DRIVER = {"CSV": r"\s*[=@]|\s*[+-](?![\d.]+$)|[\t\r]", "ODS": "of:="}

TableRecord = dict[str, Union[int, float, str, None]]


class OutputTable(NamedTuple):
    """A table whose `rows` have their values in the order of `column_types`.

    A missing value is None or NaN. With one (x, y) per row in `points`, the table is a point layer
    in `crs`. With one WKB geometry per row in `polygons`, it is a polygon layer.
    """

    column_types: dict[str, type]
    rows: Sequence[Sequence[object]]
    points: Sequence[Sequence[float]] = ()
    crs: str = ""
    polygons: Sequence[bytes | None] | None = None

    def to_records(self) -> list[TableRecord]:
        """Return each row as a dictionary of built-in values, with None for missing values."""
        return [
            {
                # Only NaN is unequal to itself.
                name: None if value is None or value != value else column_type(value)
                for (name, column_type), value in zip(self.column_types.items(), row)
            }
            for row in self.rows
        ]


def check_table_format(output_uri: str) -> None:
    """Raise `OutputError` unless the format of `output_uri` supports a table and its layer name."""
    path, layer_name = Location.parse(output_uri)
    suffix = Path(path).suffix.lower()
    if suffix not in DRIVERS_BY_SUFFIX:
        raise OutputError(
            f'"{output_uri}" has an unsupported extension for a table. Use one of '
            f"{', '.join(DRIVERS_BY_SUFFIX)}."
        )
    if layer_name and suffix not in MULTILAYER_SUFFIXES:
        raise OutputError(
            f'"{output_uri}" has a layer name, which its format does not support. Use '
            f"{' or '.join(MULTILAYER_SUFFIXES)}."
        )


def write_table_file(
    table: OutputTable, location: Location, staged_path: Path, feedback: Feedback
) -> None:
    """Write `table` to the new file `staged_path`, in the format of its final `location`.

    Some drivers do not detect a full disk, so OGR writes to memory and Python writes to the disk.
    """
    location = _with_default_layer_name(location)
    table = _convert_for_format(table, location)
    with create_vsimem_directory() as memory_directory:
        _create_dataset(f"{memory_directory}/{staged_path.name}", location, table, feedback)
        for file_name, content in read_vsimem_files(memory_directory).items():
            is_main_file = file_name.lower() == staged_path.name.lower()
            file_path = staged_path if is_main_file else staged_path.with_name(file_name)
            file_path.write_bytes(content)


def write_database_layer(table: OutputTable, location: Location, feedback: Feedback) -> None:
    """Add or replace the layer at `location` of a database with `table`, in one transaction."""
    location = _with_default_layer_name(location)
    with translate_write_errors(location):
        flags = gdal.OF_VECTOR | gdal.OF_UPDATE | gdal.OF_VERBOSE_ERROR
        options = ["LIST_ALL_TABLES=YES"] if location.path.lower().endswith(".sqlite") else []
        dataset = require_not_none(gdal.OpenEx(location.path, flags, open_options=options))
        _check_ogr_status(dataset.StartTransaction())
        try:
            # The nested context raises any error that GDAL only reports, before the commit.
            with translate_write_errors(location):
                layer = _create_layer(dataset, location, table)
                _write_features(layer, dataset.GetDriver().ShortName, table, feedback)
                _check_ogr_status(layer.SyncToDisk())
            _check_ogr_status(dataset.CommitTransaction())
        except BaseException:
            _rollback_and_close(dataset)
            del dataset  # the traceback would otherwise keep the file open
            raise


def _with_default_layer_name(location: Location) -> Location:
    """Return `location` with the stem of its file as the layer name, if it has none."""
    return location._replace(layer_name=location.layer_name or Path(location.path).stem)


def _convert_for_format(table: OutputTable, location: Location) -> OutputTable:
    """Convert the geometries of `table` for the format of `location`, or raise `OutputError`."""
    suffix = Path(location.path).suffix.lower()
    if table.polygons is not None and suffix in (*_SPREADSHEET_SUFFIXES, ".dbf"):
        raise OutputError(f'"{location.path}" cannot store polygons. Use a .gpkg or .shp file.')
    if not len(table.points):
        return table
    authority_code = get_authority_code(table.crs) if table.crs else ""
    if suffix == ".dbf":
        raise OutputError(
            f'"{location.path}" is a .dbf file, which cannot store points. For a Shapefile, use '
            "the extension .shp."
        )
    if suffix in _SPREADSHEET_SUFFIXES:
        column_types = {X_FIELD: float, Y_FIELD: float, **table.column_types, CRS_FIELD: str}
        crs = authority_code or table.crs
        rows = [(*point, *row, crs) for point, row in zip(table.points, table.rows)]
        return OutputTable(column_types, rows)
    if suffix == ".geojson" and table.crs and not authority_code.startswith("EPSG"):
        # GeoJSON can declare a CRS only by its EPSG code.
        points = transform_points(np.array(table.points), table.crs, WGS84)
        return table._replace(points=points.tolist(), crs=WGS84)
    return table


def _create_dataset(path: str, location: Location, table: OutputTable, feedback: Feedback) -> None:
    """Write `table` to a new dataset at `path`, with the format and layer name of `location`."""
    driver = gdal.GetDriverByName(DRIVERS_BY_SUFFIX[Path(location.path).suffix.lower()])
    has_geometry = len(table.points) > 0 or table.polygons is not None
    # In an SQLite file with metadata tables, OGR does not list a table without geometry.
    options = ["METADATA=NO"] if driver.ShortName == "SQLite" and not has_geometry else []
    dataset = require_not_none(driver.Create(path, 0, 0, 0, gdal.GDT_Unknown, options))
    layer = _create_layer(dataset, location, table)
    layer.StartTransaction()
    _write_features(layer, driver.ShortName, table, feedback)
    layer.CommitTransaction()


def _create_layer(dataset: gdal.Dataset, location: Location, table: OutputTable) -> ogr.Layer:
    """Create the empty layer of `location` in `dataset`, with the schema of `table`."""
    driver_name = dataset.GetDriver().ShortName
    options = _LAYER_OPTIONS_BY_DRIVER.get(driver_name, [])
    if driver_name == "CSV" and _has_non_ascii_text(table):
        options = ["WRITE_BOM=YES"]  # Excel needs the byte order mark to detect UTF-8
    spatial_reference = parse_crs(table.crs) if table.crs else None
    if table.polygons is not None:
        geometry_type = ogr.wkbMultiPolygon
    elif len(table.points) or location.path.lower().endswith(".shp"):
        geometry_type = ogr.wkbPoint
    else:
        geometry_type = ogr.wkbNone
    layer = require_not_none(
        dataset.CreateLayer(location.layer_name, spatial_reference, geometry_type, options)
    )
    for name, column_type in table.column_types.items():
        _check_ogr_status(layer.CreateField(ogr.FieldDefn(name, _OGR_FIELD_TYPES[column_type])))
    return layer


def _write_features(
    layer: ogr.Layer, driver_name: str, table: OutputTable, feedback: Feedback
) -> None:
    """Write the rows of `table` to `layer`, escaping formulas if `driver_name` needs it."""
    formula_pattern = _FORMULA_PATTERNS_BY_DRIVER.get(driver_name)
    for row_index, record in enumerate(table.to_records()):
        feedback.raise_if_cancelled()
        feature = ogr.Feature(layer.GetLayerDefn())
        for field_index, value in enumerate(record.values()):
            if value is None:
                feature.SetFieldNull(field_index)  # GeoJSON would omit an unset field
            elif formula_pattern and isinstance(value, str) and re.match(formula_pattern, value):
                feature.SetField(field_index, "'" + value)
            else:
                feature.SetField(field_index, value)
        if len(table.points):
            point = ogr.Geometry(ogr.wkbPoint)
            point.AddPoint_2D(*map(float, table.points[row_index]))
            feature.SetGeometry(point)
        elif table.polygons:
            feature.SetGeometryDirectly(ogr.CreateGeometryFromWkb(table.polygons[row_index]))
        _check_ogr_status(layer.CreateFeature(feature))


def _rollback_and_close(dataset: gdal.Dataset) -> None:
    """Roll back the transaction of `dataset` and close it, ignoring GDAL's errors."""
    with suppress(RuntimeError):  # a failed commit has already been rolled back
        dataset.RollbackTransaction()
    if hasattr(dataset, "Close"):  # since GDAL 3.8
        with suppress(RuntimeError):  # it tries to restore triggers that the rollback has restored
            dataset.Close()


def _check_ogr_status(status: int) -> None:
    """Raise `RuntimeError`, as GDAL does with exceptions enabled, if `status` is an OGR error."""
    if status != ogr.OGRERR_NONE:
        raise RuntimeError(f"OGR returned error code {status}")


def _has_non_ascii_text(table: OutputTable) -> bool:
    """Return whether any string in the rows of `table` has a non-ASCII character."""
    return not all(value.isascii() for row in table.rows for value in row if isinstance(value, str))
