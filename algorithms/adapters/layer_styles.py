"""Styling of output layers.

Processing ignores a .qml sidecar file when it loads an output, so a post-processor applies it.
"""

from __future__ import annotations

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingLayerPostProcessorInterface,
)
from qgis.PyQt.QtXml import QDomDocument

from .ownership import retain_python_wrapper


class _StylePostProcessor(QgsProcessingLayerPostProcessorInterface):
    """Applies `qml_style`, and `crs` unless it is empty, to a layer that Processing has loaded."""

    def __init__(self, qml_style: str, crs: str) -> None:
        super().__init__()
        self._qml_style = qml_style
        self._crs = crs

    def postProcessLayer(self, layer: QgsMapLayer, context: object, feedback: object) -> None:
        if self._crs:
            layer.setCrs(QgsCoordinateReferenceSystem(self._crs))
        document = QDomDocument()
        document.setContent(self._qml_style)
        layer.importNamedStyle(document)
        layer.triggerRepaint()


def register_style_post_processor(
    context: QgsProcessingContext, layer_uri: str, qml_style: str, crs: str = ""
) -> None:
    """Apply `qml_style` to the output at `layer_uri`, if `context` loads it on completion.

    `crs` is assigned to the layer too, for a format that cannot store one.
    """
    if qml_style and context.willLoadLayerOnCompletion(layer_uri):
        post_processor = _StylePostProcessor(qml_style, crs)
        retain_python_wrapper(post_processor)
        context.layerToLoadOnCompletionDetails(layer_uri).setPostProcessor(post_processor)


def cancel_layer_loading(context: QgsProcessingContext, layer_uri: str) -> None:
    """Remove `layer_uri`, which the job did not write, from the layers that `context` loads."""
    layers_to_load = context.layersToLoadOnCompletion()
    if layers_to_load.pop(layer_uri, None):
        context.setLayersToLoadOnCompletion(layers_to_load)
