"""Conversion of QGIS raster layers and raster parameters to `Raster` and `Image`."""

from __future__ import annotations

import math
import os
import re
from pathlib import Path

from qgis.core import (
    QgsApplication,
    QgsColorRampShader,
    QgsCoordinateTransformContext,
    QgsPalettedRasterRenderer,
    QgsProcessingContext,
    QgsProcessingUtils,
    QgsProviderRegistry,
    QgsRasterLayer,
    QgsRasterRange,
    QgsSingleBandPseudoColorRenderer,
)

from ...ml_plugin.common.errors import ReadError
from ...ml_plugin.core.legend.legend import MapClass
from ...ml_plugin.core.legend.parsing import parse_code
from ...ml_plugin.io.image.image import Image
from ...ml_plugin.io.image.image_spec import Clouds
from ...ml_plugin.io.output.qml_styles import is_user_style_file
from ...ml_plugin.io.raster.dataset import Raster
from .crs import read_datum_transformations, to_wkt
from .invocation import AlgorithmInvocation

_NON_NUMERIC_PATTERN = re.compile(r"[^\d\s.,+-]")


def read_image_parameter(
    invocation: AlgorithmInvocation, name: str, cloud_prefix: str = ""
) -> Image:
    """Return the image in the parameter `name`, with the nodata and cloud settings of `invocation`.

    The names of the image's cloud parameters start with `cloud_prefix`, such as "BEFORE_".
    """
    clouds = _read_cloud_parameters(invocation, cloud_prefix)
    return Image(
        _read_rasters(invocation, name),
        nodata=invocation.get_optional_float("NODATA"),
        keep_zeros=invocation.get_boolean("KEEP_ZEROS"),
        keep_fill=invocation.get_boolean("KEEP_FILL"),
        clouds=clouds,
        mask_clouds=(
            invocation.get_boolean("MASK_CLOUDS") if invocation.has_value("MASK_CLOUDS") else True
        ),
    )


def read_class_map_parameter(invocation: AlgorithmInvocation, name: str) -> Image | None:
    """Return the class map in the optional parameter `name` of `invocation`, or None if unset.

    `NODATA` does not apply to it, because that value belongs to the main input.
    """
    if not invocation.has_value(name):
        return None
    return Image(_read_rasters(invocation, name), keep_fill=invocation.get_boolean("KEEP_FILL"))


def read_paths_parameter(invocation: AlgorithmInvocation, name: str) -> list[str]:
    """Return the path of each file, directory or layer in the parameter `name` of `invocation`."""
    return [os.fspath(raster.path) for raster in _read_rasters(invocation, name)]


def convert_raster_layer(
    layer: QgsRasterLayer, transform_context: QgsCoordinateTransformContext
) -> Raster:
    """Return `layer` as a `Raster`, with the datum transformations of `transform_context`.

    The layer's assigned CRS, nodata settings, open options and class labels override the file's.
    Raise `ReadError` if its provider is not GDAL.
    """
    if layer.providerType() != "gdal":
        raise ReadError(
            f'The layer "{layer.name()}" uses the "{layer.providerType()}" provider, but only GDAL '
            "sources can be read. Save it as a GeoTIFF with Export ▸ Save As."
        )
    provider = layer.dataProvider()
    band_numbers = range(1, layer.bandCount() + 1)
    path, open_options = _parse_gdal_uri(layer.source())
    return Raster(
        path,
        crs=None if layer.crs() == provider.crs() else to_wkt(layer.crs()),
        nodata={
            band: [_to_bounds(value_range) for value_range in provider.userNoDataValues(band)]
            for band in band_numbers
        },
        ignore_file_nodata=[
            band
            for band in band_numbers
            if provider.sourceHasNoDataValue(band) and not provider.useSourceNoDataValue(band)
        ],
        open_options=open_options,
        transformations=read_datum_transformations(transform_context),
        classes=_read_renderer_categories(layer),
    )


def _read_cloud_parameters(invocation: AlgorithmInvocation, prefix: str) -> Clouds | None:
    """Return the cloud mask in the `CLOUD_` parameters with `prefix`, or None if all are unset."""
    mask_rasters = _read_rasters(invocation, f"{prefix}CLOUD_MASK")
    band_number = invocation.get_optional_integer(f"{prefix}CLOUD_BAND")
    cloud_values = invocation.get_string(f"{prefix}CLOUD_VALUES")
    if mask_rasters or band_number:
        return Clouds(mask_rasters[0] if mask_rasters else None, band_number or 1, cloud_values)
    if cloud_values.strip():  # they apply to the satellite product's quality band
        return Clouds(None, None, cloud_values)
    return None


def _read_rasters(invocation: AlgorithmInvocation, name: str) -> list[Raster]:
    """Return one raster per layer, layer ID or path in the parameter `name` of `invocation`."""
    values = _flatten_values(invocation.get_raw_value(name))
    return [_resolve_raster(value, invocation.context) for value in values]


def _flatten_values(value: object) -> list[object]:
    """Return the non-empty elements of `value`, in which a Processing model can nest lists."""
    if isinstance(value, (list, tuple)):
        return [element for nested_value in value for element in _flatten_values(nested_value)]
    return [value] if value else []


def _resolve_raster(value: object, context: QgsProcessingContext) -> Raster:
    """Return the raster that `value` identifies: a layer, or its ID, name or URI in `context`."""
    if (sink := getattr(value, "sink", None)) is not None:  # another algorithm's output definition
        value = sink.staticValue()
    layer = value if isinstance(value, QgsRasterLayer) else _find_raster_layer(str(value), context)
    if layer is not None:
        return convert_raster_layer(layer, context.transformContext())
    uri = str(value)
    path, open_options = (uri, []) if os.path.exists(uri) else _parse_gdal_uri(uri)
    transformations = read_datum_transformations(context.transformContext())
    return Raster(path, open_options=open_options, transformations=transformations)


def _find_raster_layer(identifier: str, context: QgsProcessingContext) -> QgsRasterLayer | None:
    """Return the raster layer with the ID, name or URI `identifier` in `context`, or None.

    A file that is not in the project is loaded only if it has a user's .qml sidecar file, because
    it has no layer settings otherwise.
    """
    is_file = os.path.exists(identifier)
    layer = QgsProcessingUtils.mapLayerFromString(identifier, context, not is_file)
    if layer is None and is_file and is_user_style_file(Path(identifier).with_suffix(".qml")):
        layer = QgsRasterLayer(identifier)
    return layer if isinstance(layer, QgsRasterLayer) else None


def _read_renderer_categories(layer: QgsRasterLayer) -> list[MapClass]:
    """Return the class codes to which the renderer of `layer` gives a non-numeric label."""
    if layer.bandCount() != 1:
        return []
    renderer, entries = layer.renderer(), []
    if isinstance(renderer, QgsPalettedRasterRenderer):
        entries = renderer.classes()
    elif isinstance(renderer, QgsSingleBandPseudoColorRenderer):
        shader = renderer.shader() and renderer.shader().rasterShaderFunction()
        if isinstance(shader, QgsColorRampShader) and shader.colorRampTypeAsQString() == "EXACT":
            entries = shader.colorRampItemList()
    return [
        MapClass(code, entry.label.strip(), entry.color.name())
        for entry in entries
        if (code := parse_code(entry.value)) is not None
        and _NON_NUMERIC_PATTERN.search(entry.label)
    ]


def _parse_gdal_uri(layer_uri: str) -> tuple[str, list[str]]:
    """Return the GDAL dataset name and the open options in the QGIS `layer_uri`.

    An `authcfg` ID is expanded to its credentials. `|credential:` options are dropped, because QGIS
    passed them to GDAL for the entire bucket when it loaded the layer.
    """
    registry = QgsProviderRegistry.instance()
    uri_components = registry.decodeUri("gdal", layer_uri)
    open_options = uri_components.pop("openOptions", None)
    credential_options = uri_components.pop("credentialOptions", None)
    auth_config_id = uri_components.pop("authcfg", None)
    path = layer_uri
    if open_options or credential_options or auth_config_id:
        path = registry.encodeUri("gdal", uri_components)
    if auth_config_id:
        is_expanded, expanded_paths = QgsApplication.authManager().updateDataSourceUriItems(
            [path], auth_config_id, "gdal"
        )
        if not is_expanded:
            raise ReadError(
                f'The credentials for "{path}" cannot be found. Check the layer\'s authentication '
                "configuration."
            )
        path = expanded_paths[0]
    return path, open_options or []


def _to_bounds(value_range: QgsRasterRange) -> tuple[float, float]:
    """Return the minimum and maximum of `value_range`, in which NaN means unbounded."""
    minimum, maximum = value_range.min(), value_range.max()
    return (
        -math.inf if math.isnan(minimum) else minimum,
        math.inf if math.isnan(maximum) else maximum,
    )
