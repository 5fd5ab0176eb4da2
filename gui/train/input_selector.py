"""The controls that select the image, the ROI layer and its class field."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from qgis.core import QgsMapLayer, QgsVectorLayer
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QFormLayout, QMenu, QWidget

from ...algorithms.adapters.recent_inputs import is_image_layer, recent_inputs
from ...algorithms.adapters.resources import tr
from ..message_bar import MessageBar
from ..output_files import add_layer_on_top, find_unused_path
from ..signal_connections import SignalConnections
from ..widgets import (
    CompactComboBox,
    LayerComboBox,
    create_menu_button,
    create_row_layout,
    create_tool_button,
)
from .band_composites import apply_band_composite, list_band_composites
from .roi_layer import DEFAULT_CLASS_FIELD, RoiLayer, create_roi_layer


def _is_spatial_vector_layer(layer: QgsMapLayer) -> bool:
    """Return whether `layer` is a valid vector layer with geometries."""
    return isinstance(layer, QgsVectorLayer) and layer.isValid() and layer.isSpatial()


class InputSelector(QWidget):
    """A form of the training inputs, which also reports changes to the selected layers."""

    selection_changed = pyqtSignal()  # another layer or field is selected
    inputs_modified = pyqtSignal()  # the data, CRS or style of a selected layer has changed

    def __init__(self, message_bar: MessageBar, connections: SignalConnections) -> None:
        """Show messages in `message_bar`, and register project signals in `connections`."""
        super().__init__()
        self._message_bar = message_bar
        self._layer_connections = SignalConnections()
        self.image_combo = LayerComboBox(is_image_layer, tr("The image to classify."), connections)
        self.roi_combo = LayerComboBox(
            _is_spatial_vector_layer, tr("The layer of training regions of interest."), connections
        )
        self.field_combo = CompactComboBox(tr("The field that contains the class of each ROI."))
        self.new_layer_button = create_tool_button(
            tr("New"), tr("Create an empty GeoPackage for ROIs."), self.add_new_roi_layer
        )
        self._composite_menu = QMenu(self)
        self._composite_menu.aboutToShow.connect(self._populate_composite_menu)
        self.composite_button = create_menu_button(
            tr("RGB"), tr("Select the band combination to display."), self._composite_menu
        )

        layout = QFormLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for label, combo, button in (
            (tr("Image"), self.image_combo, self.composite_button),
            (tr("ROIs"), self.roi_combo, self.new_layer_button),
        ):
            layout.addRow(label, create_row_layout(combo, button, stretch_widget=combo))
        layout.addRow(tr("Class field"), self.field_combo)

        self.image_combo.layer_changed.connect(self._on_selection_changed)
        self.roi_combo.layer_changed.connect(self._on_roi_layer_changed)
        self.field_combo.activated.connect(lambda: self._on_selection_changed())
        self._on_selection_changed()

    @property
    def roi_layer(self) -> RoiLayer | None:
        """The selected ROI layer with its class field, or None unless both are selected."""
        layer, class_field = self.roi_combo.current_layer, self.field_combo.currentText()
        return RoiLayer(layer, class_field) if layer is not None and class_field else None

    def add_new_roi_layer(self) -> None:
        """Create and select an empty ROI layer in the CRS of the image, if one is selected."""
        if (image_layer := self.image_combo.current_layer) is None:
            return
        with self._message_bar.report_errors():
            path = find_unused_path(image_layer, "rois", ".gpkg")
            self.roi_combo.select_layer(add_layer_on_top(create_roi_layer(path, image_layer.crs())))
            self._message_bar.push_info(tr("Created the ROI layer {0}.").format(path))

    def select_default_inputs(self) -> None:
        """Fill each empty input with the most recently used layer, or with the only candidate."""
        if not self.image_combo.layer_id and len(recent_inputs.image_layer_ids) == 1:
            self.image_combo.select_layer(recent_inputs.image_layer_ids[0])
        if not self.roi_combo.layer_id:
            candidate_ids = [
                layer.id()
                for layer in self.roi_combo.available_layers
                if layer.fields().lookupField(DEFAULT_CLASS_FIELD) >= 0
            ]
            only_candidate_id = candidate_ids[0] if len(candidate_ids) == 1 else None
            self.roi_combo.select_layer(recent_inputs.roi_layer_id or only_candidate_id)

    def get_settings(self) -> dict[str, str]:
        """Return the selection as settings to store in the project."""
        return {
            "image": self.image_combo.layer_id,
            "rois": self.roi_combo.layer_id,
            "field": self.field_combo.currentText(),
        }

    def restore_settings(self, settings: Mapping[str, str]) -> None:
        """Apply `settings` from `get_settings`."""
        self.image_combo.select_layer(settings.get("image"))
        self.roi_combo.select_layer(settings.get("rois"))
        self._populate_fields(settings.get("field"))

    def teardown(self) -> None:
        """Disconnect from the selected layers."""
        self._layer_connections.disconnect_all()

    def _populate_composite_menu(self) -> None:
        """Fill the RGB menu with the band composites of the selected image."""
        self._composite_menu.clear()
        image_layer = self.image_combo.current_layer
        for title, band_numbers in list_band_composites(image_layer).items():
            self._composite_menu.addAction(
                title.replace("&", "&&"),  # a single & marks a mnemonic
                partial(apply_band_composite, image_layer, band_numbers),
            )

    def _on_roi_layer_changed(self) -> None:
        """List the new layer's fields, preferring the class field that was last used with it."""
        is_recent_layer = self.roi_combo.layer_id == recent_inputs.roi_layer_id
        self._populate_fields(recent_inputs.class_field if is_recent_layer else None)

    def _populate_fields(self, preferred_field: str | None) -> None:
        """List the ROI layer's fields, and select `preferred_field` or the likely class field."""
        self.field_combo.clear()
        if (layer := self.roi_combo.current_layer) is not None:
            primary_key_indices = layer.primaryKeyAttributes()
            field_names = [
                field.name()
                for index, field in enumerate(layer.fields())
                if index not in primary_key_indices
            ]
            self.field_combo.addItems(field_names)
            self.field_combo.setCurrentIndex(
                _find_class_field_index(layer, field_names, preferred_field)
            )
        self._on_selection_changed()

    def _on_selection_changed(self) -> None:
        """Connect to the selected layers, record them as recent, and emit `selection_changed`."""
        image_layer, vector_layer = self.image_combo.current_layer, self.roi_combo.current_layer
        self._layer_connections.disconnect_all()
        if image_layer is not None:
            recent_inputs.image_layer_ids = [image_layer.id()]
            self._connect_image_layer(image_layer)
        if vector_layer is not None:
            self._connect_vector_layer(vector_layer)
        if roi_layer := self.roi_layer:
            recent_inputs.roi_layer_id = roi_layer.layer.id()
            recent_inputs.class_field = roi_layer.class_field
            self._layer_connections.connect_signal(
                roi_layer.layer.afterCommitChanges, roi_layer.category_editor.save_style
            )
        has_image = image_layer is not None
        self.new_layer_button.setEnabled(has_image)
        self.composite_button.setEnabled(has_image and bool(list_band_composites(image_layer)))
        self.field_combo.setEnabled(vector_layer is not None)
        self.selection_changed.emit()

    def _connect_image_layer(self, layer: QgsMapLayer) -> None:
        """Emit `inputs_modified` when the image `layer` changes."""
        for signal in (layer.crsChanged, layer.dataChanged, layer.repaintRequested):
            self._layer_connections.connect_signal(signal, lambda *_: self.inputs_modified.emit())

    def _connect_vector_layer(self, layer: QgsVectorLayer) -> None:
        """Emit `inputs_modified` when the ROI `layer` changes, and keep its field list current."""
        for signal in (
            layer.layerModified,
            layer.afterCommitChanges,
            layer.afterRollBack,
            layer.dataChanged,
            layer.subsetStringChanged,
            layer.rendererChanged,
            layer.styleChanged,
            layer.crsChanged,
        ):
            self._layer_connections.connect_signal(signal, self.inputs_modified.emit)
        self._layer_connections.connect_signal(
            layer.updatedFields, lambda: self._populate_fields(self.field_combo.currentText())
        )


def _find_class_field_index(
    layer: QgsVectorLayer, field_names: list[str], preferred_field: str | None
) -> int:
    """Return the index in `field_names` of the class field of `layer`, or -1 if it is ambiguous.

    The candidates, in order, are `preferred_field`, the renderer's attribute, `DEFAULT_CLASS_FIELD`
    and the only field. Case is ignored.
    """
    renderer = layer.renderer()
    candidates = (
        preferred_field,
        renderer.classAttribute().strip('"') if hasattr(renderer, "classAttribute") else None,
        DEFAULT_CLASS_FIELD,
        field_names[0] if len(field_names) == 1 else None,
    )
    folded_names = [name.casefold() for name in field_names]
    for candidate in candidates:
        if candidate and candidate.casefold() in folded_names:
            return folded_names.index(candidate.casefold())
    return -1
