"""Conversion of QGIS vector layers and feature source parameters to `Features`.

Features are read through QGIS, so selections, filters, joins and unsaved edits apply.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsDataSourceUri,
    QgsFeature,
    QgsFeatureIterator,
    QgsFeatureRequest,
    QgsFeatureSource,
    QgsFields,
    QgsMapLayer,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
    QgsVirtualLayerDefinition,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QUrl

from ...ml_plugin.common.errors import ReadError, redact_secrets
from ...ml_plugin.common.feedback import Feedback
from ...ml_plugin.core.legend.class_field import to_text
from ...ml_plugin.core.legend.parsing import normalize_name, parse_code
from ...ml_plugin.io.paths import Location, is_database
from ...ml_plugin.io.vector import reader
from ...ml_plugin.io.vector.features import AttributeCollector, Features, FieldSelection
from ...ml_plugin.io.vector.point_table import parse_point_table
from .crs import to_wkt_or_empty
from .invocation import AlgorithmInvocation, to_python_value

_CANCELLATION_CHECK_INTERVAL = 1024  # features


class ClassStyle(NamedTuple):
    """The field value, legend label and colour of one category of a categorised renderer."""

    value: object
    name: str
    color: str


def read_features_parameter(
    invocation: AlgorithmInvocation, name: str, *field_parameters: str
) -> Features | None:
    """Return the features in the parameter `name` of `invocation`, or None if it is unset.

    `field_parameters` are the names of the parameters that select the class, name, colour and group
    fields, in that order.
    """
    if not invocation.has_value(name):
        return None
    fields: FieldSelection = [invocation.get_string(field) for field in field_parameters] or [None]
    source, layer = invocation.get_feature_source(name), _resolve_layer(invocation, name)
    value = invocation.get_raw_value(name)
    if not isinstance(value, QgsProcessingFeatureSourceDefinition):  # which may select features
        path = str(value) if layer is None else _get_unmodified_source(layer)
        if reader.is_csv_table(path):
            return reader.read_features(path, *fields)
    if source is None:
        raise ReadError(invocation.algorithm.invalidSourceError(invocation.parameters, name))
    return _read_feature_source(source, layer, fields, invocation.feedback)


def read_mask_parameter(invocation: AlgorithmInvocation) -> Features | None:
    """Return the polygons in the `MASK` parameter of `invocation`, or None if it is unset."""
    return read_features_parameter(invocation, "MASK")


def read_rois_parameter(invocation: AlgorithmInvocation) -> Features | None:
    """Return the features in the `ROIS` parameter of `invocation`, or None if it is unset.

    Class names and colours that no field provides come from the layer's categorised renderer.
    """
    rois = read_features_parameter(
        invocation, "ROIS", "FIELD", "NAME_FIELD", "COLOR_FIELD", "GROUP_FIELD"
    )
    if rois is None:
        return None
    layer = _resolve_layer(invocation, "ROIS")
    return apply_renderer_styles(rois, layer, invocation.get_string("GROUP_FIELD"))


def read_layer_features(layer: QgsVectorLayer, fields: FieldSelection) -> Features:
    """Return all features of `layer`, with the attributes in `fields`, as Processing would."""
    path = _get_unmodified_source(layer)
    if reader.is_csv_table(path):
        return reader.read_features(path, *fields)
    return _read_feature_source(layer, layer, fields, Feedback())


class RoiSnapshot:
    """A snapshot of the ROIs in `layer`, whose classes are in `class_field`.

    Create it in the main thread. A worker thread can then read it while the layer is edited.
    """

    def __init__(self, layer: QgsVectorLayer, class_field: str) -> None:
        source = QgsVectorLayerFeatureSource(layer)
        self._reader = _FeatureReader(
            layer.name(), source.getFeatures, layer.fields(), layer.crs(), layer.isModified()
        )
        self._class_field = class_field
        self.class_styles = read_class_styles(layer, class_field)

    def read_features(self, feedback: Feedback) -> Features:
        """Return the ROIs with the renderer's names and colours. `feedback` can cancel the read."""
        rois = self._reader.read_features([self._class_field], feedback)
        return _apply_class_styles(rois, self.class_styles)


def apply_renderer_styles(
    rois: Features, layer: QgsVectorLayer | None, group_field: str | None
) -> Features:
    """Return `rois`, with any missing class names and colours from the renderer of `layer`.

    The renderer must be categorised by `group_field` or, if that is unset, by the class field.
    """
    return _apply_class_styles(rois, read_class_styles(layer, group_field or rois.field))


def read_class_styles(layer: QgsVectorLayer | None, field: str) -> dict[object, ClassStyle]:
    """Return the renderer categories of `layer`, keyed by `normalize_class_value` of their values.

    The result is empty unless the layer is categorised by `field`.
    """
    renderer = None if layer is None else layer.renderer()
    if not isinstance(renderer, QgsCategorizedSymbolRenderer):
        return {}
    if renderer.classAttribute().strip('"').casefold() != field.casefold():
        return {}
    class_styles = {}
    for category in renderer.categories():
        if not category.symbol():
            continue
        # A merged category has a list of values.
        values = category.value() if isinstance(category.value(), list) else [category.value()]
        for value in values:
            class_styles[normalize_class_value(value)] = ClassStyle(
                to_python_value(value), category.label(), category.symbol().color().name()
            )
    return class_styles


def normalize_class_value(value: object) -> object:
    """Return the class code or the normalised class name in the field `value`.

    Values that denote one class, such as 1, 1.0 and "1", give the same result.
    """
    value = to_python_value(value)
    code = parse_code(value)
    return normalize_name(to_text(value)) if code is None else code


def get_safe_layer_name(layer: QgsMapLayer) -> str:
    """Return the name of `layer` or, if its URI contains credentials, the redacted URI.

    QGIS names a layer after the text that follows the last slash, which can be in a signed query.
    """
    redacted_uri = redact_secrets(layer.source())
    return str(layer.name()) if redacted_uri == layer.source() else redacted_uri


def parse_source_location(provider_key: str, uri: str) -> Location:
    """Return the file or database, and the table in it, of a `uri` of provider `provider_key`."""
    decoded_uri = QgsProviderRegistry.instance().decodeUri(provider_key, uri)
    components = {key: to_python_value(value) for key, value in decoded_uri.items()}
    if not components.get("path"):  # a database server
        connection = QgsDataSourceUri(uri)
        database = f"{provider_key}:{connection.database() or connection.service()}"
        table = f"{connection.schema() or 'public'}.{connection.table()}"
        return Location(database.replace(".", " "), table)  # so that it has no file suffix
    path = "".join(components.get(key) or "" for key in ("vsiPrefix", "path", "vsiSuffix"))
    if (components.get("subset") or "").lstrip().lower().startswith(("select", "with")):
        return Location(path)  # an SQL query can read any layer of the file
    layer_name = components.get("layerName") or ""
    if not layer_name and is_database(path):
        layer_names = reader.list_layer_names(path)[components.get("layerId") or 0 :]
        layer_name = layer_names[0] if layer_names else ""
    return Location(path, layer_name)


class _FeatureReader(NamedTuple):
    """Reads the geometries and attributes that `get_features` yields for a feature request."""

    source_name: str
    get_features: Callable[[QgsFeatureRequest], QgsFeatureIterator]
    available_fields: QgsFields
    crs: QgsCoordinateReferenceSystem
    has_unsaved_edits: bool

    def read_features(self, fields: FieldSelection, feedback: Feedback) -> Features:
        """Return all features with the attributes in `fields`. `feedback` can cancel the read."""
        field_names = [self._resolve_field_name(field) for field in fields]
        collector = AttributeCollector(self.source_name, self.available_fields.names(), field_names)
        request = QgsFeatureRequest().setSubsetOfAttributes(collector.field_indices)
        geometries: list[bytes] = []
        feature_ids: list[int] = []
        features = self.get_features(request)
        try:
            if self.has_unsaved_edits:
                features = sorted(features, key=_get_saved_order_key)
            for feature in features:
                if len(feature_ids) % _CANCELLATION_CHECK_INTERVAL == 0:
                    feedback.raise_if_cancelled()
                geometries.append(feature.geometry().asWkb().data())
                feature_ids.append(feature.id())
                collector.add_row(partial(_get_attribute, feature))
        finally:
            # The iterator holds a connection, and must be destroyed in this thread. Otherwise an
            # exception's traceback would keep it alive.
            del features
        return collector.build_features(geometries, to_wkt_or_empty(self.crs), feature_ids)

    def _resolve_field_name(self, field: str | None) -> str | None:
        """Return the name of the field whose name or alias is `field`, or else `field` itself."""
        field_index = self.available_fields.lookupField(field) if field else -1
        return self.available_fields.at(field_index).name() if field_index >= 0 else field


def _read_feature_source(
    source: QgsFeatureSource,
    layer: QgsVectorLayer | None,
    fields: FieldSelection,
    feedback: Feedback,
) -> Features:
    """Return the features of `source`, which belongs to `layer`, with the attributes in `fields`.

    A table without geometry is parsed as a point table. `feedback` can cancel the read.
    """
    source_name = source.sourceName() if layer is None else get_safe_layer_name(layer)
    if source.wkbType() == QgsWkbTypes.Type.NoGeometry and source.featureCount():
        rows = [list(map(to_python_value, row.attributes())) for row in source.getFeatures()]
        features = parse_point_table(source_name, [source.fields().names(), *rows], fields)
    else:
        features = _FeatureReader(
            source_name,
            partial(_iter_unvalidated_features, source),
            source.fields(),
            source.sourceCrs(),
            has_unsaved_edits=layer is not None and layer.isModified(),
        ).read_features(fields, feedback)
    return replace(features, locations=_list_layer_locations(layer), name=source_name)


def _iter_unvalidated_features(
    source: QgsFeatureSource, request: QgsFeatureRequest
) -> QgsFeatureIterator:
    """Iterate over the features of `source` for `request`, including invalid geometries."""
    if isinstance(source, QgsProcessingFeatureSource):
        flag = QgsProcessingFeatureSource.Flag.FlagSkipGeometryValidityChecks
        return source.getFeatures(request, flag)
    return source.getFeatures(request)


def _get_saved_order_key(feature: QgsFeature) -> tuple[bool, int]:
    """Return the sort key of `feature` for the order that its layer will have once it is saved.

    Unsaved features have the IDs -1, -2 and so on. In this order, saving changes no result.
    """
    return feature.id() < 0, abs(feature.id())


def _get_attribute(feature: QgsFeature, field_index: int) -> object:
    """Return the attribute of `feature` at `field_index` as a Python value."""
    return to_python_value(feature.attribute(field_index))


def _apply_class_styles(rois: Features, class_styles: dict[object, ClassStyle]) -> Features:
    """Return `rois`, with the names and colours of `class_styles` where no field provides them.

    If the ROIs have groups, the styles are those of the groups, and provide only colours.
    """
    if not (class_styles and rois.labels):
        return rois
    default_style = ClassStyle(None, "", "")
    feature_styles = [
        class_styles.get(normalize_class_value(value), default_style)
        for value in rois.groups or rois.labels
    ]
    names = () if rois.groups else tuple(style.name for style in feature_styles)
    colors = tuple(style.color for style in feature_styles)
    return replace(rois, names=rois.names or names, colors=rois.colors or colors)


def _resolve_layer(invocation: AlgorithmInvocation, name: str) -> QgsVectorLayer | None:
    """Return the vector layer of the feature source parameter `name` of `invocation`, or None."""
    value = invocation.get_raw_value(name)
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source.value(invocation.context.expressionContext())[0]
    if isinstance(value, str):
        value = QgsProcessingUtils.mapLayerFromString(value, invocation.context)
    return value if isinstance(value, QgsVectorLayer) else None


def _get_unmodified_source(layer: QgsVectorLayer) -> str:
    """Return the URI of `layer`, or "" if unsaved edits or joins make it differ from its source.

    An unmodified CSV table is read by the library, which accepts more CSV dialects than QGIS.
    """
    return "" if layer.isModified() or layer.vectorJoins() else str(layer.source())


def _list_layer_locations(layer: QgsVectorLayer | None) -> list[Location]:
    """Return the locations of the data of `layer`, and of the layers that it joins or queries."""
    if layer is None:
        return []
    locations = [parse_source_location(layer.providerType(), layer.source())]
    dependencies = [join.joinLayer() for join in layer.vectorJoins()]
    if layer.providerType() == "virtual":
        definition = QgsVirtualLayerDefinition.fromUrl(QUrl.fromEncoded(layer.source().encode()))
        locations += [
            parse_source_location(source_layer.provider(), source_layer.source())
            for source_layer in definition.sourceLayers()
            if not source_layer.isReferenced()
        ]
        if project := layer.project():
            dependencies += [
                project.mapLayer(dependency.layerId()) for dependency in layer.dependencies()
            ]
    for dependency in dependencies:
        locations += _list_layer_locations(dependency)
    return locations
