"""The categorized renderer of an ROI layer, which stores the classes' names and colours."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsEditorWidgetSetup,
    QgsProject,
    QgsRendererCategory,
    QgsSimpleLineSymbolLayer,
    QgsSymbol,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtGui import QColor
from qgis.PyQt.QtWidgets import QUndoCommand

from ...algorithms.adapters.ownership import retain_python_wrapper
from ...algorithms.adapters.resources import tr
from ...algorithms.adapters.vector_layers import (
    ClassStyle,
    normalize_class_value,
    read_class_styles,
)
from ...ml_plugin.core.legend.class_field import to_text

# The custom property of a layer that the panel created. The panel saves such a layer's style.
MANAGED_LAYER_PROPERTY = "maxlik/rois"
_CASING_WIDTH_MM = 1.0
_OUTLINE_WIDTH_MM = 0.6


class CategoryEditor:
    """An editor of a layer's renderer categories, which it matches by normalized class value."""

    def __init__(self, layer: QgsVectorLayer, class_field: str) -> None:
        """Edit the categories of `layer` for the field `class_field`."""
        self._layer = layer
        self._class_field = class_field

    def add_missing_categories(self, class_styles: Sequence[ClassStyle]) -> None:
        """Append a category for each of `class_styles` that has none.

        A renderer that is not categorized by the class field is first saved as a named style.
        """
        categories = self._copy_categories()
        if not (categories or self._is_managed_layer()):
            self._layer.styleManager().addStyleFromLayer(tr("Original style"))
        existing_keys = {normalize_class_value(category.value()) for category in categories}
        categories += [
            QgsRendererCategory(value, self._create_symbol(color), name)
            for value, name, color in class_styles
            if normalize_class_value(value) not in existing_keys
        ]
        self._apply_categories(categories)

    def copy_category(self, class_value: object) -> QgsRendererCategory:
        """Return a copy of the category of `class_value`, which must exist."""
        class_key = normalize_class_value(class_value)
        return next(
            category
            for category in self._copy_categories()
            if normalize_class_value(category.value()) == class_key
        )

    def find_category_index(self, category: QgsRendererCategory) -> int | None:
        """Return the renderer's index for the value of `category`, or None if it has none."""
        return _find_matching_index(self._copy_categories(), category)

    def replace_category(
        self,
        old_category: QgsRendererCategory | None,
        new_category: QgsRendererCategory | None,
        default_index: int | None = None,
    ) -> None:
        """Replace `old_category` by `new_category`. Either may be None.

        A category that already has the new value is replaced too. If nothing is replaced, the new
        category is inserted at `default_index`, or first.
        """
        categories = self._copy_categories()
        insertion_index = default_index or 0
        for category in (old_category, new_category):
            index = None if category is None else _find_matching_index(categories, category)
            if index is not None:
                del categories[index]
                insertion_index = index
        if new_category is not None:
            categories.insert(insertion_index, new_category)
        self._apply_categories(categories)

    def save_style(self) -> None:
        """Write the `.qml` sidecar file of a layer that the panel created.

        Nothing is written while there are unsaved edits, so the style always matches the data file.
        """
        if self._is_managed_layer() and not self._layer.isModified():
            self._layer.saveNamedStyle(self._layer.styleURI())

    def _is_managed_layer(self) -> bool:
        """Return whether the panel created the layer."""
        return bool(self._layer.customProperty(MANAGED_LAYER_PROPERTY))

    def _copy_categories(self) -> list[QgsRendererCategory]:
        """Return copies of the class field's categories, split so that each has one value."""
        if not read_class_styles(self._layer, self._class_field):
            return []
        copies = []
        for category in self._layer.renderer().categories():
            values = category.value()
            for value in values if isinstance(values, list) else [values]:
                category_copy = QgsRendererCategory(category)
                category_copy.setValue(value)
                copies.append(category_copy)
        return copies

    def _create_symbol(self, color: str) -> QgsSymbol:
        """Return a symbol in `color` for the layer's geometry type.

        Polygons get an outline with a white casing and no fill, so that the image stays visible
        inside them, even when they are selected.
        """
        geometry_type = self._layer.geometryType()
        symbol = QgsSymbol.defaultSymbol(geometry_type)
        if geometry_type == QgsWkbTypes.GeometryType.PolygonGeometry:
            casing = QgsSimpleLineSymbolLayer(QColor("white"), _CASING_WIDTH_MM)
            casing.setLocked(True)  # `setColor` skips a locked symbol layer
            symbol.changeSymbolLayer(0, casing)
            symbol.appendSymbolLayer(QgsSimpleLineSymbolLayer(QColor("white"), _OUTLINE_WIDTH_MM))
        symbol.setColor(QColor(color))
        return symbol

    def _apply_categories(self, categories: list[QgsRendererCategory]) -> None:
        """Set a renderer of `categories`, and update the class field's Value Map widget."""
        layer = self._layer
        field_index = layer.fields().lookupField(self._class_field)
        layer.setRenderer(QgsCategorizedSymbolRenderer(self._class_field, categories))
        if self._is_managed_layer() or layer.editorWidgetSetup(field_index).type() == "ValueMap":
            class_styles = read_class_styles(layer, self._class_field).values()
            entries = [{name: to_text(value)} for value, name, _ in class_styles if to_text(value)]
            widget_setup = QgsEditorWidgetSetup("ValueMap", {"map": entries})
            layer.setEditorWidgetSetup(field_index, widget_setup)
        layer.triggerRepaint()
        QgsProject.instance().setDirty(True)


def _find_matching_index(
    categories: Sequence[QgsRendererCategory], query_category: QgsRendererCategory
) -> int | None:
    """Return the index in `categories` of the class value of `query_category`, or None."""
    class_keys = [normalize_class_value(category.value()) for category in categories]
    query_key = normalize_class_value(query_category.value())
    return class_keys.index(query_key) if query_key in class_keys else None


class ReplaceCategoryCommand(QUndoCommand):
    """An undo command, with which undoing or rolling back a class edit restores its category."""

    def __init__(
        self,
        editor: CategoryEditor,
        old_category: QgsRendererCategory,
        new_category: QgsRendererCategory | None,
    ) -> None:
        """Replace `old_category` by `new_category`, or remove it for None, through `editor`."""
        super().__init__()
        retain_python_wrapper(self)
        self._editor = editor
        self._old_category = old_category
        self._new_category = new_category
        self._old_index = editor.find_category_index(old_category)

    def redo(self) -> None:
        """Apply the replacement."""
        self._editor.replace_category(self._old_category, self._new_category)

    def undo(self) -> None:
        """Restore the old category."""
        self._editor.replace_category(self._new_category, self._old_category, self._old_index)
