"""Reading of vector files through OGR."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from osgeo import gdal, ogr

from ...common.errors import MaxlikError, ParameterError, ReadError
from ...common.layer_conversion import convert_layer
from ..gdal_utils import require_not_none, translate_gdal_errors
from ..paths import Location
from .features import AttributeCollector, Features, FieldSelection, VectorSource
from .point_table import parse_point_table, read_csv_rows

# The table in which QGIS saves styles in a database.
_QGIS_STYLE_TABLE = "layer_styles"


def read_features(
    source: VectorSource,
    field: str | None = None,
    name_field: str | None = None,
    color_field: str | None = None,
    group_field: str | None = None,
    *,
    parameter_name: str = "A vector input",
) -> Features:
    """Read the vector file or QGIS layer `source`. A `Features` object is returned unchanged.

    A layer is selected as in QGIS: "rois.gpkg|layername=training". The classes are read from
    `field`, and their names, colours and groups from `name_field`, `color_field` and `group_field`.
    A `source` of another type raises `ParameterError`, whose message starts with `parameter_name`.
    """
    fields = (field, name_field, color_field, group_field)
    _check_field_types(fields)
    source = convert_layer(source, fields)
    if isinstance(source, Features):
        return source
    try:
        location = Location.parse(source)
    except TypeError:
        raise ParameterError(
            f"{parameter_name} must be a path, a QgsVectorLayer or a Features object, but has "
            f"type {type(source).__name__}."
        ) from None
    path = location.path
    if is_csv_table(path):
        return replace(parse_point_table(path, read_csv_rows(path), fields), locations=[location])
    problem = f'"{path}" cannot be read'
    with translate_gdal_errors(problem, "Check that it is a vector file.", strict=False):
        dataset = open_vector_dataset(path, location.layer_name)
        layer = _select_layer(dataset, location)
        available_fields = [definition.GetName() for definition in layer.schema]
    with translate_gdal_errors(problem, "The file may be corrupt. Export it again."):
        if layer.GetGeomType() == ogr.wkbNone:
            field_indices = range(len(available_fields))
            rows = [[feature.GetField(index) for index in field_indices] for feature in layer]
            features = parse_point_table(path, [available_fields, *rows], fields)
        else:
            features = _read_layer(layer, AttributeCollector(path, available_fields, fields))
    return replace(features, locations=[Location(path, layer.GetName())])


def read_mask_features(source: VectorSource | None) -> Features | None:
    """Read the features of the `MASK` parameter from `source`, or return None if it is None."""
    return None if source is None else read_features(source, parameter_name="MASK")


def open_vector_dataset(path: str, layer_name: str = "") -> gdal.Dataset:
    """Open the vector dataset at `path`, with the encoding that a Shapefile declares.

    QGIS configures GDAL to ignore that encoding throughout its process. In a directory of
    Shapefiles, the encoding is that of `layer_name`, or else of the first layer.
    """
    flags = gdal.OF_VECTOR | gdal.OF_VERBOSE_ERROR
    dataset = require_not_none(gdal.OpenEx(path, flags))
    if dataset.GetDriver().ShortName != "ESRI Shapefile" or not dataset.GetLayerCount():
        return dataset
    layer_names = _get_layer_names(dataset)
    layer = dataset.GetLayer(layer_names.index(layer_name) if layer_name in layer_names else 0)
    metadata = layer.GetMetadata("SHAPEFILE")
    encoding = metadata.get("ENCODING_FROM_CPG") or metadata.get("ENCODING_FROM_LDID") or ""
    return require_not_none(gdal.OpenEx(path, flags, open_options=[f"ENCODING={encoding}"]))


def is_csv_table(path: str) -> bool:
    """Return whether `path` is a CSV file without a geometry column, such as one named WKT."""
    if Path(path).suffix.lower() != ".csv" or not Path(path).is_file():
        return False
    try:
        with translate_gdal_errors("", "", strict=False):
            dataset = require_not_none(gdal.OpenEx(path, gdal.OF_VECTOR))
            return bool(dataset.GetLayer().GetGeomType() == ogr.wkbNone)
    except MaxlikError:  # OGR fails if the first line is a title and not the header
        return True


def list_layer_names(path: str) -> list[str]:
    """Return the names of the vector layers in `path`, or none if OGR cannot open it."""
    try:
        with translate_gdal_errors("", "", strict=False):
            return _get_layer_names(require_not_none(gdal.OpenEx(path, gdal.OF_VECTOR)))
    except MaxlikError:
        return []


def _check_field_types(fields: FieldSelection) -> None:
    """Raise `ParameterError` unless each of `fields` is a string or None."""
    for field in fields:
        if field is not None and not isinstance(field, str):
            raise ParameterError(
                f"A field name must be a string, but has type {type(field).__name__}."
            )


def _get_layer_names(dataset: gdal.Dataset) -> list[str]:
    """Return the names of the layers of `dataset`, in index order."""
    return [dataset.GetLayer(index).GetName() for index in range(dataset.GetLayerCount())]


def _select_layer(dataset: gdal.Dataset, location: Location) -> ogr.Layer:
    """Return the layer of `dataset` that `location` names, or its only layer if it names none."""
    layer_names = _get_layer_names(dataset)
    if location.layer_name in layer_names:
        return dataset.GetLayer(layer_names.index(location.layer_name))
    data_layer_names = [name for name in layer_names if name != _QGIS_STYLE_TABLE]
    if location.layer_name or len(data_layer_names) != 1:
        raise ReadError(
            f'"{location.path}" has the layers {", ".join(data_layer_names)}. Append '
            '"|layername=" and one of these names to the path.'
        )
    return dataset.GetLayer(layer_names.index(data_layer_names[0]))


def _read_layer(layer: ogr.Layer, collector: AttributeCollector) -> Features:
    """Read every feature of `layer`, with the attributes that `collector` selects."""
    geometries, feature_ids = [], []
    for feature in layer:
        geometry = feature.GetGeometryRef()
        geometries.append(None if geometry is None else bytes(geometry.ExportToIsoWkb()))
        feature_ids.append(feature.GetFID())
        collector.add_row(feature.GetField)
    spatial_reference = layer.GetSpatialRef()
    # A GeoPackage without a CRS reports a placeholder.
    if spatial_reference is None or spatial_reference.GetName().startswith("Undefined"):
        crs = ""
    else:
        crs = spatial_reference.ExportToWkt()
    return collector.build_features(geometries, crs, feature_ids)
