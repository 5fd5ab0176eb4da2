"""The most recently used inputs, which are the initial values of the dialogs and the panel.

Only strings are stored, never layers, because QGIS also calls `initAlgorithm` in worker threads.
"""

from __future__ import annotations

from qgis.core import (
    QgsMapLayer,
    QgsPalettedRasterRenderer,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
)

from .invocation import AlgorithmInvocation


def is_gdal_raster_layer(layer: QgsMapLayer | None) -> bool:
    """Return whether `layer` is a valid GDAL raster layer, which the tools can read."""
    return isinstance(layer, QgsRasterLayer) and layer.isValid() and layer.providerType() == "gdal"


def is_class_map_layer(layer: QgsMapLayer) -> bool:
    """Return whether `layer` is a GDAL raster layer with a paletted renderer."""
    return is_gdal_raster_layer(layer) and isinstance(layer.renderer(), QgsPalettedRasterRenderer)


def is_image_layer(layer: QgsMapLayer) -> bool:
    """Return whether `layer` is a GDAL raster layer that is not a class map."""
    return is_gdal_raster_layer(layer) and not is_class_map_layer(layer)


class RecentInputs:
    """The most recently used image, class map, ROI layer, class field and signature file."""

    def __init__(self) -> None:
        self.image_layer_ids: list[str] = []  # one multiband layer, or one layer per band
        self.class_map_layer_id: str | None = None
        self.roi_layer_id: str | None = None
        self.class_field: str | None = None
        self.signatures_path: str | None = None  # the most recently written signature file

    def record_invocation(
        self, invocation: AlgorithmInvocation, signatures_path: str | None = None
    ) -> None:
        """Store `signatures_path`, and the image and ROIs of `invocation` if in the project."""
        self.signatures_path = signatures_path or self.signatures_path
        image_value = invocation.get_raw_value("INPUT")
        raster_values = image_value if isinstance(image_value, (list, tuple)) else [image_value]
        layer_ids = [
            layer_id
            for value in raster_values
            if (layer_id := _get_project_layer_id(value, invocation.context))
        ]
        if len(layer_ids) == len(raster_values):
            self.image_layer_ids = layer_ids
        roi_layer_id = _get_project_layer_id(invocation.get_raw_value("ROIS"), invocation.context)
        if roi_layer_id:
            self.roi_layer_id = roi_layer_id
            self.class_field = invocation.get_string("FIELD")

    def record_active_layer(self, layer: QgsMapLayer | None) -> None:
        """Store `layer` as the class map or the image, unless it is a band of the stored image."""
        if layer is None:
            return
        if is_class_map_layer(layer):
            self.class_map_layer_id = layer.id()
        elif is_image_layer(layer) and layer.id() not in self.image_layer_ids:
            self.image_layer_ids = [layer.id()]

    def update_from_project(self, project: QgsProject) -> None:
        """Drop the layers that `project` no longer has, and default to its only image or map."""
        layers = project.mapLayers()
        image_ids = [layer.id() for layer in layers.values() if is_image_layer(layer)]
        class_map_ids = [layer.id() for layer in layers.values() if is_class_map_layer(layer)]
        if not (self.image_layer_ids and set(self.image_layer_ids) <= set(image_ids)):
            self.image_layer_ids = image_ids if len(image_ids) == 1 else []
        if self.class_map_layer_id not in class_map_ids:
            self.class_map_layer_id = class_map_ids[0] if len(class_map_ids) == 1 else None
        if self.roi_layer_id not in layers:
            self.roi_layer_id = self.class_field = None


def _get_project_layer_id(value: object, context: QgsProcessingContext) -> str | None:
    """Return the ID of the project layer that the parameter `value` identifies, or None."""
    if isinstance(value, QgsProcessingFeatureSourceDefinition):
        value = value.source.staticValue()
    if isinstance(value, str):
        value = QgsProcessingUtils.mapLayerFromString(value, context, False)
    return value.id() if isinstance(value, QgsMapLayer) and value.project() else None


recent_inputs = RecentInputs()
