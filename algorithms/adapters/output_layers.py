"""Output parameters: the path to which a job writes each one, and how QGIS then receives it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from qgis.core import (
    QgsDataSourceUri,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterRasterDestination,
    QgsProcessingUtils,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ...ml_plugin.common.errors import OutputError, ParameterError
from ...ml_plugin.io.output.output_paths import TemporaryOutput
from ...ml_plugin.io.output.table_writer import DRIVERS_BY_SUFFIX, MULTILAYER_SUFFIXES
from ...ml_plugin.io.paths import Location, is_database
from ...ml_plugin.io.vector.point_table import CRS_FIELD, X_FIELD, Y_FIELD
from ...ml_plugin.io.vector.reader import list_layer_names
from .invocation import AlgorithmInvocation, ProcessingValues
from .layer_styles import cancel_layer_loading, register_style_post_processor
from .vector_layers import parse_source_location

# The OGR open options that load a CSV file's coordinate columns as point geometries.
_CSV_POINT_OPTIONS = f"|option:X_POSSIBLE_NAMES={X_FIELD}|option:Y_POSSIBLE_NAMES={Y_FIELD}"
# "provider:uri". The provider key has at least three characters, to exclude Windows drive letters.
_PROVIDER_URI_PATTERN = re.compile(r"(\w{3,}):(?://)?(.*)", re.DOTALL)


class AlgorithmOutputs:
    """The destinations of those output parameters in `parameter_names` that `invocation` sets.

    Pass `job_arguments` to the job, and return the result of `finalize_results` to QGIS. If
    `is_required` is true and no output is set, the constructor raises `ParameterError`.
    """

    def __init__(
        self,
        invocation: AlgorithmInvocation,
        parameter_names: Sequence[str],
        is_required: bool = True,
    ) -> None:
        self._destinations = {
            name: _create_destination(invocation, name)
            for name in parameter_names
            if invocation.has_value(name)
        }
        if is_required and not self._destinations:
            raise ParameterError(
                f"No output is set. Set at least one of {', '.join(parameter_names)}."
            )

    @property
    def job_arguments(self) -> ProcessingValues:
        """The path to which the job writes each output, by lower-case parameter name."""
        return {
            name.lower(): destination.output_path
            for name, destination in self._destinations.items()
        }

    def finalize_results(
        self, qml_styles: Mapping[str, str] | None = None, skipped_outputs: Collection[str] = ()
    ) -> ProcessingValues:
        """Pass the written outputs to QGIS, and return their URIs by parameter name.

        `qml_styles` maps output paths to styles. `skipped_outputs` are the lower-case names of the
        outputs that the job did not write.
        """
        results = {}
        for name, destination in self._destinations.items():
            qml_style = (qml_styles or {}).get(os.fspath(destination.output_path), "")
            output_uri = destination.finalize_output(qml_style)
            if name.lower() not in skipped_outputs:
                results[name] = output_uri
        return results


class _Destination:
    """The output `parameter_name` of `invocation`, which the job writes to `output_path`.

    The base class serves files that are not loaded as layers, such as reports.
    """

    def __init__(
        self,
        invocation: AlgorithmInvocation,
        parameter_name: str,
        output_path: str | TemporaryOutput,
    ) -> None:
        self.output_path = output_path
        self._invocation = invocation
        self._parameter_name = parameter_name

    def finalize_output(self, qml_style: str) -> str:
        """Return the URI of the written output, and register `qml_style` if it loads as a layer."""
        return os.fspath(self.output_path)

    def _set_default_layer_name(self, layer_uri: str, layer_name: str) -> None:
        """Load `layer_uri` as `layer_name`, unless it is temporary or the caller has named it.

        Otherwise every output of a batch run would be named after the parameter's label.
        """
        context = self._invocation.context
        is_temporary = Path(QgsProcessingUtils.tempFolder()) in Path(layer_uri).parents
        if context.willLoadLayerOnCompletion(layer_uri) and not is_temporary:
            details = context.layerToLoadOnCompletionDetails(layer_uri)
            if details.name in ("", self._invocation.get_label(self._parameter_name)):
                details.name = layer_name


class _RasterDestination(_Destination):
    """A GeoTIFF."""

    def finalize_output(self, qml_style: str) -> str:
        context, path = self._invocation.context, os.fspath(self.output_path)
        if not qml_style:  # every written raster has a style, so the job skipped this one
            cancel_layer_loading(context, path)
        register_style_post_processor(context, path, qml_style)
        self._set_default_layer_name(path, Path(path).stem)
        return path


class _VectorFileDestination(_Destination):
    """A table or vector layer in a format that the library writes directly."""

    def finalize_output(self, qml_style: str) -> str:
        path, layer_name = Location.parse(self.output_path)
        if not layer_name and is_database(path) and list_layer_names(path) != [Path(path).stem]:
            layer_name = Path(path).stem
        layer_uri = str(Location(path, layer_name))
        value = self._invocation.parameters[self._parameter_name]
        if isinstance(value, QgsProcessingOutputLayerDefinition) and value.destinationProject:
            self._register_layer_loading(layer_uri, value, qml_style)
        return layer_uri

    def _register_layer_loading(
        self, layer_uri: str, definition: QgsProcessingOutputLayerDefinition, qml_style: str
    ) -> None:
        """Load `layer_uri` with `qml_style` into the project of `definition` on completion."""
        context, crs = self._invocation.context, ""
        # A styled CSV file is a reference sample, whose coordinates and CRS are in columns.
        if layer_uri.lower().endswith(".csv") and qml_style:
            crs = next(QgsVectorLayer(layer_uri).getFeatures())[CRS_FIELD] or ""
            layer_uri += _CSV_POINT_OPTIONS
        details = QgsProcessingContext.LayerDetails(
            definition.destinationName or self._invocation.get_label(self._parameter_name),
            definition.destinationProject,
            self._parameter_name,
            QgsProcessingUtils.LayerHint.Vector,
        )
        context.addLayerToLoadOnCompletion(layer_uri, details)
        register_style_post_processor(context, layer_uri, qml_style, crs)
        path, layer_name = Location.parse(self.output_path)
        self._set_default_layer_name(layer_uri, layer_name or Path(path).stem)


class _FeatureSinkDestination(_Destination):
    """A memory layer, a database table, a layer to append to, or a format that only QGIS writes.

    The job writes a temporary GeoPackage, whose features are then copied to a QGIS feature sink.
    """

    def finalize_output(self, qml_style: str) -> str:
        invocation, name = self._invocation, self._parameter_name
        layer = QgsVectorLayer(os.fspath(self.output_path))
        fields = layer.fields()
        fields.remove(0)  # the GeoPackage's feature ID column
        sink, sink_uri = invocation.algorithm.parameterAsSink(
            invocation.parameters, name, invocation.context, fields, layer.wkbType(), layer.crs()
        )
        for feature in layer.getFeatures():
            attributes = feature.attributes()[1:]
            feature.setFields(fields)
            feature.setAttributes(attributes)
            if sink is None or not sink.addFeature(feature):
                raise OutputError(
                    invocation.algorithm.invalidSinkError(invocation.parameters, name)
                )
        if not _is_append_mode(invocation, name):  # an existing layer keeps its style
            register_style_post_processor(invocation.context, sink_uri, qml_style)
        return str(sink_uri)


def _create_destination(invocation: AlgorithmInvocation, name: str) -> _Destination:
    """Return the destination of the output parameter `name` of `invocation`."""
    algorithm, parameters, context = invocation.algorithm, invocation.parameters, invocation.context
    parameter_type = algorithm.parameterDefinition(name).type()
    if parameter_type == QgsProcessingParameterFileDestination.typeName():
        path = algorithm.parameterAsFileOutput(parameters, name, context)
        return _Destination(invocation, name, path)
    if parameter_type == QgsProcessingParameterRasterDestination.typeName():
        path = algorithm.parameterAsOutputLayer(parameters, name, context)
        return _RasterDestination(invocation, name, path)
    return _create_vector_destination(invocation, name)


def _create_vector_destination(invocation: AlgorithmInvocation, name: str) -> _Destination:
    """Return the destination of the feature sink parameter `name` of `invocation`."""
    temporary_path = str(QgsProcessingUtils.generateTempFilename(f"{name.lower()}.gpkg"))
    provider_key, location = _parse_sink_location(invocation, name)
    if provider_key == "memory":
        return _FeatureSinkDestination(invocation, name, temporary_path)
    is_append_mode = _is_append_mode(invocation, name)
    writable_suffixes = MULTILAYER_SUFFIXES if location.layer_name else DRIVERS_BY_SUFFIX
    is_writable = provider_key == "ogr" and Path(location.path).suffix.lower() in writable_suffixes
    if is_writable and not is_append_mode:
        return _VectorFileDestination(invocation, name, str(location))
    replaces_destination = not (location.layer_name or is_append_mode)
    temporary_output = TemporaryOutput(temporary_path, location, replaces_destination)
    return _FeatureSinkDestination(invocation, name, temporary_output)


def _is_append_mode(invocation: AlgorithmInvocation, name: str) -> bool:
    """Return whether the output parameter `name` of `invocation` is set to Append to Layer."""
    value = invocation.parameters[name]
    return isinstance(value, QgsProcessingOutputLayerDefinition) and value.useRemapping()


def _parse_sink_location(invocation: AlgorithmInvocation, name: str) -> tuple[str, Location]:
    """Return the provider key and the location that QGIS derives from the sink parameter `name`."""
    value = str(invocation.get_raw_value(name))
    match = _PROVIDER_URI_PATTERN.fullmatch(value)
    provider_key, uri = match.groups() if match else ("ogr", value)
    if value == "TEMPORARY_OUTPUT" or provider_key == "memory":
        return "memory", Location("")
    if provider_key != "ogr":
        return provider_key, parse_source_location(provider_key.replace("postgis", "postgres"), uri)
    database_uri = QgsDataSourceUri(uri if match else "")
    if database_uri.database():
        path, layer_name = database_uri.database(), database_uri.table()
    else:
        path, layer_name = Location.parse(uri)
    suffix = Path(path).suffix.lower()
    if suffix not in DRIVERS_BY_SUFFIX and not QgsVectorFileWriter.driverForExtension(suffix[1:]):
        path, suffix = f"{path}.gpkg", ".gpkg"
    if not layer_name and suffix in MULTILAYER_SUFFIXES:
        create_options = getattr(invocation.parameters[name], "createOptions", {})
        layer_name = create_options.get("layerName", "")
    return provider_key, Location(path, layer_name)
