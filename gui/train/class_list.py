"""The table of ROI classes, and the commands that edit them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from qgis.gui import QgsColorDialog
from qgis.PyQt.QtCore import QLocale, QPoint, Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPixmap
from qgis.PyQt.QtWidgets import QHeaderView, QInputDialog, QMenu, QTreeWidget, QTreeWidgetItem

from ...algorithms.adapters.resources import tr
from ...algorithms.adapters.vector_layers import normalize_class_value
from ..message_bar import MessageBar
from ..widgets import set_flexible_size
from .roi_layer import RoiClass, RoiLayer

if TYPE_CHECKING:
    from ...ml_plugin.jobs.preview import ClassAccuracy

_SWATCH_SIZE_PIXELS = 14
_MIN_WIDTH_CHARACTERS = 36  # enough for the class names beside the three numeric columns
_NAME_COLUMN = 0
_ACCURACY_COLUMN = 3
_MISSING_VALUE_TEXT = "–"
# Percentages are rounded down. Without this tolerance, 100 × 0.29 would give 28.
_ROUNDING_TOLERANCE = 1e-9


def _create_swatch_icon(color: str) -> QIcon:
    """Return a square icon filled with `color`."""
    pixmap = QPixmap(_SWATCH_SIZE_PIXELS, _SWATCH_SIZE_PIXELS)
    pixmap.fill(QColor(color))
    icon = QIcon(pixmap)
    icon.addPixmap(pixmap, QIcon.Mode.Selected)  # Qt would otherwise tint it in a selected row
    return icon


def _format_accuracy(accuracy: float | None) -> str:
    """Return the fraction `accuracy` as a percentage, rounded down, or a dash for None."""
    if accuracy is None:
        return _MISSING_VALUE_TEXT
    return f"{int(100 * accuracy + _ROUNDING_TOLERANCE)} %"


class ClassListWidget(QTreeWidget):
    """A table with the name, ROI count, pixel count and producer's accuracy of each class."""

    def __init__(
        self, get_roi_layer: Callable[[], RoiLayer | None], message_bar: MessageBar
    ) -> None:
        """Edit the layer that `get_roi_layer` returns, and show errors in `message_bar`."""
        super().__init__()
        self._get_roi_layer = get_roi_layer
        self._message_bar = message_bar
        self.classes: list[RoiClass] = []
        self._accuracies_by_code: dict[int | None, ClassAccuracy] = {}
        self.setHeaderLabels([tr("Class"), tr("ROIs"), tr("Pixels"), tr("Accuracy")])
        self.headerItem().setToolTip(_NAME_COLUMN, tr("Keys 1 to 9 select a class, in this order."))
        self.headerItem().setToolTip(
            _ACCURACY_COLUMN, tr("Producer's accuracy, from cross-validation on held-out ROIs.")
        )
        self.setRootIsDecorated(False)
        set_flexible_size(self, min_line_count=7)
        self.setMinimumWidth(self.fontMetrics().horizontalAdvance("n" * _MIN_WIDTH_CHARACTERS))
        self.header().setStretchLastSection(False)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.header().setSectionResizeMode(_NAME_COLUMN, QHeaderView.ResizeMode.Stretch)
        self.context_menu = QMenu(self)
        self.context_menu.aboutToShow.connect(self._populate_context_menu)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.customContextMenuRequested.connect(self._show_context_menu)
        self.itemDoubleClicked.connect(lambda: self._rename_class())

    @property
    def selected_class(self) -> RoiClass | None:
        """The class in the current row, if there is one."""
        index = self.indexOfTopLevelItem(self.currentItem())
        return self.classes[index] if 0 <= index < len(self.classes) else None

    def select_class(self, index: int) -> None:
        """Select the row at `index`, unless it is out of range."""
        if 0 <= index < len(self.classes):
            self.setCurrentItem(self.topLevelItem(index))

    def set_classes(self, classes: Sequence[RoiClass], selection: RoiClass | None = None) -> None:
        """Show `classes`, and select `selection`, the previously selected class or the first."""
        selection = selection or self.selected_class
        self.classes = list(classes)
        while self.topLevelItemCount() > len(classes):
            self.takeTopLevelItem(len(classes))
        while self.topLevelItemCount() < len(classes):
            self.addTopLevelItem(QTreeWidgetItem())
        self._update_rows()
        class_keys = [normalize_class_value(roi_class.value) for roi_class in classes]
        selected_key = selection and normalize_class_value(selection.value)
        self.select_class(class_keys.index(selected_key) if selected_key in class_keys else 0)

    def set_class_accuracies(self, accuracies: Sequence[ClassAccuracy]) -> None:
        """Show the pixel counts and producer's accuracies in `accuracies`."""
        self._accuracies_by_code = {accuracy.legend_entry.code: accuracy for accuracy in accuracies}
        self._update_rows()

    def add_class(self) -> None:
        """Prompt for a name, and add and select a class with it."""
        name = self._prompt_class_name(tr("Add class"), "")
        if name and (roi_layer := self._get_roi_layer()):
            with self._message_bar.report_errors():
                new_class = roi_layer.add_class(name, self.classes)
                self.set_classes([*self.classes, new_class], new_class)

    def _update_rows(self) -> None:
        """Write the classes and their accuracies into the existing rows."""
        for row, roi_class in enumerate(self.classes):
            accuracy = self._accuracies_by_code.get(roi_class.code)
            if accuracy and accuracy.legend_entry.name != roi_class.name:
                accuracy = None  # stale: the classes have changed since it was computed
            item = self.topLevelItem(row)
            item.setIcon(_NAME_COLUMN, _create_swatch_icon(roi_class.color))
            item.setText(_NAME_COLUMN, roi_class.name)
            numeric_cells = (
                QLocale().toString(len(roi_class.feature_ids)),
                QLocale().toString(accuracy.n_pixels) if accuracy else _MISSING_VALUE_TEXT,
                _format_accuracy(accuracy.producers_accuracy if accuracy else None),
            )
            for column, text in enumerate(numeric_cells, _NAME_COLUMN + 1):
                item.setText(column, text)
                item.setTextAlignment(
                    column, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
                )

    def _show_context_menu(self, viewport_point: QPoint) -> None:
        """Open the context menu at `viewport_point`, if a row is there."""
        if self.itemAt(viewport_point):
            self.context_menu.popup(self.viewport().mapToGlobal(viewport_point))

    def _populate_context_menu(self) -> None:
        """Fill the context menu with the commands for the selected class."""
        menu = self.context_menu
        menu.clear()
        menu.addAction(tr("Rename…"), self._rename_class)
        menu.addAction(tr("Change colour…"), self._change_class_color)
        merge_menu = menu.addMenu(tr("Merge into"))
        for target_class in self.classes:
            if target_class != self.selected_class:
                merge_menu.addAction(
                    _create_swatch_icon(target_class.color),
                    target_class.name.replace("&", "&&"),  # a single & marks a mnemonic
                    partial(self._merge_class_into, target_class),
                )
        merge_menu.setEnabled(not merge_menu.isEmpty())
        menu.addAction(tr("Delete class and its ROIs"), self._remove_class)
        menu.addSeparator()
        assign_action = menu.addAction(tr("Assign selected ROIs"), self._relabel_selected_rois)
        roi_layer = self._get_roi_layer()
        assign_action.setEnabled(bool(roi_layer and roi_layer.layer.selectedFeatureCount()))

    def _prompt_class_name(self, title: str, initial_name: str) -> str:
        """Return the name entered in a dialog with `title` and `initial_name`; "" if cancelled."""
        text, is_accepted = QInputDialog.getText(self, title, tr("Class name"), text=initial_name)
        return str(text).strip() if is_accepted else ""

    def _rename_class(self) -> None:
        """Prompt for a new name for the selected class, and apply it."""
        if (old_class := self.selected_class) is None:
            return
        name = self._prompt_class_name(tr("Rename class"), old_class.name)
        # The classes can change while the dialog is open.
        if old_class not in self.classes or name in ("", old_class.name):
            return
        if roi_layer := self._get_roi_layer():
            with self._message_bar.report_errors():
                new_class = roi_layer.rename_class(old_class, name, self.classes)
                classes = [new_class if entry == old_class else entry for entry in self.classes]
                self.set_classes(classes, new_class)

    def _change_class_color(self) -> None:
        """Prompt for a new colour for the selected class, and apply it."""
        if roi_class := self.selected_class:
            color = QgsColorDialog.getColor(QColor(roi_class.color), self)
            if color.isValid() and (roi_layer := self._get_roi_layer()):
                roi_layer.set_class_color(roi_class, color.name(), self.classes)

    def _merge_class_into(self, target_class: RoiClass) -> None:
        """Merge the selected class into `target_class`, and select that."""
        if (source_class := self.selected_class) and (roi_layer := self._get_roi_layer()):
            with self._message_bar.report_errors():
                roi_layer.merge_classes(source_class, target_class, self.classes)
                self.select_class(self.classes.index(target_class))

    def _remove_class(self) -> None:
        """Delete the selected class and its ROIs."""
        if (roi_class := self.selected_class) and (roi_layer := self._get_roi_layer()):
            with self._message_bar.report_errors():
                roi_layer.remove_class(roi_class, self.classes)

    def _relabel_selected_rois(self) -> None:
        """Assign the layer's selected features to the selected class."""
        if (roi_class := self.selected_class) and (roi_layer := self._get_roi_layer()):
            with self._message_bar.report_errors():
                roi_layer.relabel_selected_rois(roi_class)
