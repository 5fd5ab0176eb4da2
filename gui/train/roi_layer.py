"""An ROI layer: its classes, and the edits that the panel makes to it.

A class is a value of the class field. Its name and colour are stored in its renderer category,
where the Processing algorithms also read them. A class without ROIs exists only as a category.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsFeatureRequest,
    QgsFields,
    QgsGeometry,
    QgsProject,
    QgsRendererCategory,
    QgsVectorFileWriter,
    QgsVectorLayer,
    QgsVectorLayerUtils,
    QgsWkbTypes,
)
from qgis.PyQt.QtGui import QColor

from ...algorithms.adapters.resources import tr
from ...algorithms.adapters.vector_layers import ClassStyle, normalize_class_value
from ...ml_plugin.common.errors import ClassError, GeoreferencingError, OutputError
from ...ml_plugin.core.arrays.operations import group_indices
from ...ml_plugin.core.legend.class_field import assign_classes
from ...ml_plugin.core.legend.legend import build_map_classes
from ...ml_plugin.core.legend.parsing import normalize_name, parse_code
from ...ml_plugin.io.vector.features import Features
from ..layer_editing import check_edit_succeeded, open_edit_command
from .class_style import MANAGED_LAYER_PROPERTY, CategoryEditor, ReplaceCategoryCommand

DEFAULT_CLASS_FIELD = "class"
_STRING_FIELD_TYPE = 10  # the type id of QString, whose enum differs between Qt 5 and Qt 6


class RoiClass(NamedTuple):
    """A class of an ROI layer."""

    value: object  # in the class field
    name: str
    color: str
    feature_ids: Sequence[int] = ()
    code: int | None = None  # on the class map; None if the class has no ROIs

    @property
    def style(self) -> ClassStyle:
        """The value, name and colour."""
        return ClassStyle(self.value, self.name, self.color)


def build_roi_classes(rois: Features, class_styles: dict[object, ClassStyle]) -> list[RoiClass]:
    """Return the classes of `class_styles` in their order, then those that only `rois` have.

    The keys of `class_styles` are normalized class values. Their order puts a new class last.
    """
    classes_by_key = {key: RoiClass(*style) for key, style in class_styles.items() if key != ""}
    if rois.has_labels():
        assignment = assign_classes(rois.labels, rois.names, rois.colors)
        for label, roi_indices in group_indices(assignment.labels):
            if label >= 0:
                value = rois.labels[roi_indices[0]]
                code, name, color = assignment.classes[label]
                feature_ids = [rois.get_feature_id(roi_index) for roi_index in roi_indices]
                roi_class = RoiClass(value, name, color, feature_ids, code)
                classes_by_key[normalize_class_value(value)] = roi_class
    return list(classes_by_key.values())


def create_roi_layer(path: Path, crs: QgsCoordinateReferenceSystem) -> QgsVectorLayer:
    """Write an empty polygon GeoPackage in `crs` to `path`, and return its layer."""
    template = QgsVectorLayer(f"MultiPolygon?field={DEFAULT_CLASS_FIELD}:string(0)", "", "memory")
    template.setCrs(crs)
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    error_code, error_message, *_ = QgsVectorFileWriter.writeAsVectorFormatV3(
        template, str(path), QgsProject.instance().transformContext(), options
    )
    if error_code != QgsVectorFileWriter.WriterError.NoError:
        raise OutputError(tr('Cannot write "{0}": {1}').format(path, error_message))
    layer = QgsVectorLayer(str(path), path.stem)
    layer.setCrs(crs)
    layer.setCustomProperty(MANAGED_LAYER_PROPERTY, True)
    layer.setRenderer(QgsCategorizedSymbolRenderer(DEFAULT_CLASS_FIELD, []))
    return layer


class RoiLayer:
    """An editor of the ROIs and classes of a vector layer.

    The methods that edit a class take `classes`, all the layer's classes, in order to create
    categories for those that have none. An edit of features is one undo step.
    """

    def __init__(self, layer: QgsVectorLayer, class_field: str) -> None:
        """Edit `layer`, whose field `class_field` contains the class of each ROI."""
        self.layer = layer
        self.class_field = class_field
        self.category_editor = CategoryEditor(layer, class_field)

    @property
    def is_polygon_layer(self) -> bool:
        """Whether the layer's geometries are polygons."""
        return bool(self.layer.geometryType() == QgsWkbTypes.GeometryType.PolygonGeometry)

    @property
    def _field_index(self) -> int:
        return int(self.layer.fields().lookupField(self.class_field))

    def add_roi(
        self, geometry: QgsGeometry, crs: QgsCoordinateReferenceSystem, class_value: object
    ) -> None:
        """Add `geometry`, which is in `crs`, as an ROI of the class `class_value`."""
        layer, geometry = self.layer, QgsGeometry(geometry)
        try:
            geometry.transform(QgsCoordinateTransform(crs, layer.crs(), QgsProject.instance()))
        except QgsCsException:
            message = tr("The ROI is outside the valid area of the layer's CRS.")
            raise GeoreferencingError(message) from None
        self._check_field_is_writable()
        attributes = {self._field_index: class_value}
        with open_edit_command(layer, tr("Add ROI")):
            for coerced_geometry in geometry.coerceToType(layer.wkbType()):
                feature = QgsVectorLayerUtils.createFeature(layer, coerced_geometry, attributes)
                check_edit_succeeded(layer.addFeature(feature), layer)

    def add_class(self, name: str, classes: Sequence[RoiClass]) -> RoiClass:
        """Add and return a class called `name`, in a colour that suits the existing `classes`.

        Its value is the next code if the field contains codes, and otherwise its name.
        """
        self._check_field_is_writable()
        _check_name_is_unused(name, classes)
        codes = [parse_code(roi_class.value) for roi_class in classes]
        value: object
        if self.layer.fields().at(self._field_index).isNumeric() or (codes and None not in codes):
            self._check_layer_is_unfiltered()
            value = max(filter(None, codes), default=0) + 1
        else:
            self._check_name_fits_field(name)
            value = name
        names = [*(roi_class.name for roi_class in classes), name]
        colors = [*(roi_class.color for roi_class in classes), None]
        new_class = RoiClass(
            value, name, build_map_classes(range(len(names)), names, colors)[-1].color
        )
        self._add_missing_categories([*classes, new_class])
        self.category_editor.save_style()
        return new_class

    def set_class_color(self, roi_class: RoiClass, color: str, classes: Sequence[RoiClass]) -> None:
        """Set the `color` of `roi_class`, one of `classes`, and keep its opacity."""
        self._add_missing_categories(classes)
        category = self.category_editor.copy_category(roi_class.value)
        symbol_color = QColor(color)
        symbol_color.setAlpha(category.symbol().color().alpha())
        category.symbol().setColor(symbol_color)
        self._replace_category(category, category)

    def rename_class(self, roi_class: RoiClass, name: str, classes: Sequence[RoiClass]) -> RoiClass:
        """Rename `roi_class`, one of `classes`, to `name`, and return the renamed class.

        The features are edited only if the field contains the class's name rather than a code.
        """
        _check_name_is_unused(name, [entry for entry in classes if entry != roi_class])
        self._add_missing_categories(classes)
        old_category = self.category_editor.copy_category(roi_class.value)
        new_category = self.category_editor.copy_category(roi_class.value)
        new_category.setLabel(name)
        if normalize_class_value(roi_class.value) != normalize_name(roi_class.name):
            self._replace_category(old_category, new_category)
            return roi_class._replace(name=name)
        self._check_name_fits_field(name)
        new_category.setValue(name)
        set_value = partial(self._set_class_value, name)
        self._edit_class_features(tr("Rename class"), set_value, old_category, new_category)
        return roi_class._replace(value=name, name=name)

    def merge_classes(
        self, source_class: RoiClass, target_class: RoiClass, classes: Sequence[RoiClass]
    ) -> None:
        """Assign the ROIs of `source_class` to `target_class`, and remove it from `classes`."""
        self._add_missing_categories(classes)
        category = self.category_editor.copy_category(source_class.value)
        set_value = partial(self._set_class_value, target_class.value)
        self._edit_class_features(tr("Merge classes"), set_value, category)

    def remove_class(self, roi_class: RoiClass, classes: Sequence[RoiClass]) -> None:
        """Delete `roi_class`, one of `classes`, and its ROIs."""
        self._add_missing_categories(classes)
        category = self.category_editor.copy_category(roi_class.value)
        self._edit_class_features(tr("Delete class"), self.layer.deleteFeature, category)

    def relabel_selected_rois(self, roi_class: RoiClass) -> None:
        """Assign the layer's selected features to `roi_class`."""
        self._check_field_is_writable()
        with open_edit_command(self.layer, tr("Assign selected ROIs")):
            for feature_id in self.layer.selectedFeatureIds():
                check_edit_succeeded(self._set_class_value(roi_class.value, feature_id), self.layer)

    def _add_missing_categories(self, classes: Sequence[RoiClass]) -> None:
        """Create a renderer category for each of `classes` that has none."""
        self.category_editor.add_missing_categories([roi_class.style for roi_class in classes])

    def _replace_category(
        self, old_category: QgsRendererCategory, new_category: QgsRendererCategory | None
    ) -> None:
        """Replace `old_category` by `new_category` without an undo step, and save the style."""
        self.category_editor.replace_category(old_category, new_category)
        self.category_editor.save_style()

    def _set_class_value(self, class_value: object, feature_id: int) -> bool:
        """Write `class_value` to the feature `feature_id`, and return whether that succeeded."""
        return bool(self.layer.changeAttributeValue(feature_id, self._field_index, class_value))

    def _edit_class_features(
        self,
        undo_text: str,
        edit_feature: Callable[[int], bool],
        old_category: QgsRendererCategory,
        new_category: QgsRendererCategory | None = None,
    ) -> None:
        """Call `edit_feature` on each feature id of `old_category`, and set `new_category` for it.

        Both changes form one undo step, named `undo_text`. `edit_feature` returns its success.
        """
        self._check_field_is_writable()
        self._check_layer_is_unfiltered()
        field_index, class_key = self._field_index, normalize_class_value(old_category.value())
        request = QgsFeatureRequest().setSubsetOfAttributes([field_index])
        feature_ids = [
            feature.id()
            for feature in self.layer.getFeatures(request)
            if normalize_class_value(feature[field_index]) == class_key
        ]
        if not feature_ids:
            self._replace_category(old_category, new_category)
            return
        with open_edit_command(self.layer, undo_text):
            for feature_id in feature_ids:
                check_edit_succeeded(edit_feature(feature_id), self.layer)
            command = ReplaceCategoryCommand(self.category_editor, old_category, new_category)
            self.layer.undoStack().push(command)

    def _check_field_is_writable(self) -> None:
        """Raise `ClassError` unless the class field is a stored text or numeric field.

        A class value that is written to any other field is lost when the layer is saved.
        """
        fields = self.layer.fields()
        field = fields.at(self._field_index)
        stored_origins = QgsFields.FieldOrigin.OriginProvider, QgsFields.FieldOrigin.OriginEdit
        is_stored = fields.fieldOrigin(self._field_index) in stored_origins
        if not (is_stored and (field.isNumeric() or int(field.type()) == _STRING_FIELD_TYPE)):
            message = tr(
                'Classes cannot be written to the field "{0}". Set Class field to a text or '
                "numeric field that is neither joined nor virtual."
            )
            raise ClassError(message.format(self.class_field))

    def _check_layer_is_unfiltered(self) -> None:
        """Raise `ClassError` if the layer has a filter, since an edit would miss hidden ROIs."""
        if self.layer.subsetString():
            raise ClassError(tr("The layer filter may hide ROIs of this class. Clear the filter."))

    def _check_name_fits_field(self, name: str) -> None:
        """Raise `ClassError` if `name` exceeds the field length, which a Shapefile truncates to."""
        max_byte_count = self.layer.fields().at(self._field_index).length()
        if 0 < max_byte_count < len(name.encode()):
            message = tr('The field "{0}" is limited to {1} bytes. Enter a shorter name.')
            raise ClassError(message.format(self.class_field, max_byte_count))


def _check_name_is_unused(name: str, classes: Sequence[RoiClass]) -> None:
    """Raise `ClassError` if `name` matches the normalized name or value of any of `classes`."""
    used_keys = {
        key
        for roi_class in classes
        for key in (normalize_name(roi_class.name), normalize_class_value(roi_class.value))
    }
    if normalize_name(name) in used_keys:
        message = tr('Class "{0}" already exists. To combine two classes, use Edit ▸ Merge into.')
        raise ClassError(message.format(name))
