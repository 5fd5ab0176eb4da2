"""A cursor over the points of a reference sample, which reads and writes their labels."""

from __future__ import annotations

from typing import NamedTuple

from qgis.core import QgsGeometry, QgsMapLayer, QgsVectorLayer, QgsWkbTypes

from ...algorithms.adapters.invocation import to_python_value
from ...algorithms.adapters.resources import tr
from ...algorithms.adapters.vector_layers import normalize_class_value
from ...ml_plugin.common.errors import ClassError, SampleDesignError
from ...ml_plugin.core.accuracy.reference_labels import (
    ReferenceLabelOptions,
    list_reference_classes,
)
from ...ml_plugin.core.legend.class_field import to_text
from ...ml_plugin.core.legend.legend import Legend, MapClass, import_transitions
from ...ml_plugin.core.legend.parsing import normalize_name, parse_code
from ...ml_plugin.io.vector.features import MAP_CODE_FIELD, MAP_NAME_FIELD, REFERENCE_FIELD
from ..layer_editing import check_edit_succeeded, open_edit_command, start_editing


def is_reference_sample_layer(layer: QgsMapLayer) -> bool:
    """Return whether `layer` is a point layer with a `REFERENCE_FIELD`."""
    return (
        isinstance(layer, QgsVectorLayer)
        and layer.geometryType() == QgsWkbTypes.GeometryType.PointGeometry
        and layer.fields().lookupField(REFERENCE_FIELD) >= 0
    )


def read_reference_labels(layer: QgsVectorLayer) -> dict[int, str]:
    """Return the reference labels of `layer` by ascending feature id; "" means unlabelled."""
    field_index = layer.fields().lookupField(REFERENCE_FIELD)
    labels = {point.id(): _format_attribute(point[field_index]) for point in layer.getFeatures()}
    return dict(sorted(labels.items()))


class ReferencePoint(NamedTuple):
    """A sample point and the name of its reference class, which is "" if it is unlabelled."""

    geometry: QgsGeometry
    class_name: str


class SampleCursor:
    """The current point of a reference sample.

    Attributes
    ----------
    layer
        The sample's point layer.
    label_options
        The classes that a point can be given.
    reference_labels
        The label of each point, as `read_reference_labels` returns it.
    current_index
        The index of the current point in `reference_labels`.
    """

    def __init__(self, layer: QgsVectorLayer, map_legend: Legend | None) -> None:
        """Start editing `layer`, at its first unlabelled point.

        The classes stored in the sample take precedence over those of `map_legend`, since the
        sample's codes refer to them.
        """
        self.layer = layer
        reference_classes = (
            _read_value_map_classes(layer)
            or _read_sampled_map_classes(layer)
            or (map_legend and list_reference_classes(map_legend))
        )
        if not reference_classes:
            raise ClassError(
                tr("Neither the sample nor the map defines any classes. Create a sample with New.")
            )
        self.label_options = ReferenceLabelOptions(reference_classes, map_legend)
        self.reference_labels = read_reference_labels(layer)
        if not self.reference_labels:
            raise SampleDesignError(
                tr("The sample has no points. Clear its filter, or create a sample with New.")
            )
        start_editing(layer)
        self.current_index = 0
        self._move_to_unlabelled_point(start_index=0)

    @property
    def is_complete(self) -> bool:
        """Whether every point has a label."""
        return all(self.reference_labels.values())

    @property
    def current_point(self) -> ReferencePoint:
        """The current point. A label that matches no class is its own class name."""
        label = self.reference_labels[self._current_feature_id]
        class_key = normalize_class_value(label)
        matching_names = (
            map_class.name
            for map_class in self.label_options.reference_classes
            if class_key in (map_class.code, normalize_name(map_class.name))
        )
        geometry = self.layer.getFeature(self._current_feature_id).geometry()
        return ReferencePoint(geometry, next(matching_names, label))

    @property
    def _current_feature_id(self) -> int:
        return list(self.reference_labels)[self.current_index]

    def reload_labels(self) -> bool:
        """Read the labels again, and return whether the current point has changed.

        If exactly one label differs, as after an undo, the cursor moves to that point.
        """
        previous_labels, previous_id = self.reference_labels, self._current_feature_id
        self.reference_labels = read_reference_labels(self.layer)
        changed_ids = [
            feature_id
            for feature_id, label in self.reference_labels.items()
            if previous_labels.get(feature_id, label) != label
        ]
        target_id = changed_ids[0] if len(changed_ids) == 1 else previous_id
        if target_id not in self.reference_labels:
            self.current_index = 0
            return True
        self.current_index = list(self.reference_labels).index(target_id)
        return target_id != previous_id

    def move_by(self, offset: int) -> None:
        """Move by `offset` points, wrapping around at either end."""
        self.current_index = (self.current_index + offset) % len(self.reference_labels)

    def label_current_point(self, option_indices: list[int]) -> None:
        """Write the class of `option_indices`, one per date, and move to an unlabelled point."""
        layer, feature_id = self.layer, self._current_feature_id
        reference_class = self.label_options.get_reference_class(option_indices)
        field_index = layer.fields().lookupField(REFERENCE_FIELD)
        stores_codes = layer.fields().at(field_index).isNumeric() or _read_value_map_classes(layer)
        value = reference_class.code if stores_codes else reference_class.name
        with open_edit_command(layer, tr("Label point")):
            check_edit_succeeded(layer.changeAttributeValue(feature_id, field_index, value), layer)
        stored_value = layer.getFeature(feature_id)[field_index]
        self.reference_labels[feature_id] = _format_attribute(stored_value)
        self._move_to_unlabelled_point(start_index=self.current_index + 1)

    def _move_to_unlabelled_point(self, start_index: int) -> None:
        """Move to the first unlabelled point from `start_index`, wrapping around, if any."""
        labels = self.reference_labels.values()
        unlabelled_indices = [index for index, label in enumerate(labels) if not label]
        if unlabelled_indices:
            later_indices = (index for index in unlabelled_indices if index >= start_index)
            self.current_index = next(later_indices, unlabelled_indices[0])


def _format_attribute(value: object) -> str:
    """Return the attribute `value` as text, which is "" for NULL."""
    return to_text(to_python_value(value))


def _read_value_map_classes(layer: QgsVectorLayer) -> list[MapClass]:
    """Return the class codes and names in the Value Map of the reference field of `layer`."""
    widget_setup = layer.editorWidgetSetup(layer.fields().lookupField(REFERENCE_FIELD))
    entries = widget_setup.config().get("map", []) if widget_setup.type() == "ValueMap" else []
    if isinstance(entries, dict):  # QGIS accepts one dict, or a list of one-item dicts
        entries = [entries]
    return [
        MapClass(code, name, "")
        for entry in entries
        for name, value in entry.items()
        if (code := parse_code(value)) is not None
    ]


def _read_sampled_map_classes(layer: QgsVectorLayer) -> list[MapClass]:
    """Return the reference classes of the sampled map, from the attributes of `layer`, or []."""
    code_index = layer.fields().lookupField(MAP_CODE_FIELD)
    name_index = layer.fields().lookupField(MAP_NAME_FIELD)
    if code_index < 0 or name_index < 0:
        return []
    names_by_code = {
        parse_code(to_python_value(point[code_index])): _format_attribute(point[name_index])
        for point in layer.getFeatures()
    }
    classes = [MapClass(code, name, "") for code, name in names_by_code.items() if code is not None]
    return list_reference_classes(import_transitions(Legend(tuple(classes))))
