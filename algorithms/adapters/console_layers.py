"""Conversion of QGIS layers that are passed to the Python API, as in the QGIS Python console.

A layer is read by the same code as a Processing parameter, so it behaves as it does in a dialog.
"""

from __future__ import annotations

from qgis.core import QgsMapLayer, QgsProject, QgsRasterLayer, QgsVectorLayer
from qgis.PyQt import sip

from ...ml_plugin.common.errors import ReadError
from ...ml_plugin.io.raster.dataset import Raster
from ...ml_plugin.io.vector.features import Features, FieldSelection
from .raster_layers import convert_raster_layer
from .vector_layers import apply_renderer_styles, get_safe_layer_name, read_layer_features


def convert_map_layer(layer: QgsMapLayer, fields: FieldSelection) -> object:
    """Return a raster `layer` as a `Raster`, and a vector one as `Features` with `fields`.

    Any other type of layer is returned unchanged, for the caller to reject.
    """
    if isinstance(layer, QgsRasterLayer):
        return convert_layer_to_raster(layer)
    if isinstance(layer, QgsVectorLayer):
        return convert_layer_to_features(layer, fields)
    return layer


def convert_layer_to_raster(layer: QgsRasterLayer) -> Raster:
    """Return `layer` as a `Raster`, with the datum transformations of the current project.

    The layer's assigned CRS, nodata settings, open options and class labels override the file's.
    Raise `ReadError` if the layer is invalid or its provider is not GDAL.
    """
    _check_layer_validity(layer)
    return convert_raster_layer(layer, QgsProject.instance().transformContext())


def convert_layer_to_features(layer: QgsVectorLayer, fields: FieldSelection) -> Features:
    """Return the features of `layer`, with the class, name, colour and group fields in `fields`.

    The layer's filter, joins, assigned CRS and unsaved edits apply, and its selection does not.
    Class names and colours that no field provides come from its categorised renderer. Raise
    `ReadError` if the layer is invalid, and `ParameterError` if it lacks one of `fields`.
    """
    _check_layer_validity(layer)
    class_field, name_field, color_field, group_field = [*fields, None, None, None, None][:4]
    features = read_layer_features(layer, (class_field, name_field, color_field, group_field))
    return apply_renderer_styles(features, layer, group_field)


def _check_layer_validity(layer: QgsMapLayer) -> None:
    """Raise `ReadError` if QGIS has deleted `layer` or could not open its data source."""
    if sip.isdeleted(layer):
        raise ReadError(
            f"The {type(layer).__name__} has been deleted, for example by its removal from the "
            "project. Load the layer again."
        )
    if not layer.isValid():
        raise ReadError(
            f'The layer "{get_safe_layer_name(layer)}" is invalid, because QGIS cannot open its '
            f'data source "{layer.source()}". Check the path or the connection.'
        )
