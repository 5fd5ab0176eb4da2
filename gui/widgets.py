"""Widgets and widget factories that both tabs use."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import (
    QgsApplication,
    QgsMapLayer,
    QgsMapLayerModel,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QObject, Qt, QTimer, pyqtSignal
from qgis.PyQt.QtGui import QColor, QPainter, QWheelEvent
from qgis.PyQt.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QSizePolicy,
    QToolButton,
    QWidget,
)

from ..algorithms.adapters.resources import tr
from .signal_connections import SignalConnections

# The minimum width of a combo box. It is fixed, so that a long item does not widen the panel.
_MIN_COMBO_CHARACTERS = 6


def create_row_layout(
    *widgets: QWidget | None, stretch_widget: QWidget | None = None
) -> QHBoxLayout:
    """Return a horizontal layout of `widgets`, in which `stretch_widget` or a None expands."""
    layout = QHBoxLayout()
    for widget in widgets:
        if widget is None:
            layout.addStretch()
        else:
            layout.addWidget(widget, int(widget is stretch_widget))
    return layout


def create_tool_button(
    text: str, tooltip: str, on_clicked: Callable[[], None], icon_name: str = ""
) -> QToolButton:
    """Return a button with `text`, `tooltip`, slot `on_clicked` and the theme icon `icon_name`."""
    button = QToolButton()
    button.setText(text)
    button.setToolTip(tooltip)
    if icon_name:
        button.setIcon(QgsApplication.getThemeIcon(f"/{icon_name}.svg"))
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    button.clicked.connect(lambda: on_clicked())
    return button


def create_push_button(text: str, tooltip: str, on_clicked: Callable[[], None]) -> QPushButton:
    """Return a push button with `text`, `tooltip` and the slot `on_clicked`."""
    button = QPushButton(text)
    button.setToolTip(tooltip)
    button.clicked.connect(lambda: on_clicked())
    return button


def create_menu_button(text: str, tooltip: str, menu: QMenu) -> QToolButton:
    """Return a button with `text` and `tooltip` that opens `menu`."""
    button = QToolButton()
    button.setText(text + " ")  # padding for the menu indicator
    button.setToolTip(tooltip)
    button.setMenu(menu)
    button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
    return button


def create_text_label(min_line_count: int = 1) -> QLabel:
    """Return a word-wrapped plain-text label, which is safe for user input.

    It reserves `min_line_count` lines, so that the layout does not shift when its text changes.
    """
    label = QLabel()
    label.setMinimumHeight(min_line_count * label.fontMetrics().lineSpacing())
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setAlignment(Qt.AlignmentFlag.AlignTop)
    return label


def create_debounce_timer(parent: QObject, on_timeout: Callable[[], None]) -> QTimer:
    """Return a zero-interval timer, owned by `parent`, that merges many starts into one call.

    One layer edit emits several signals; `on_timeout` runs once, after the last of them.
    """
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(0)
    timer.timeout.connect(on_timeout)
    return timer


def set_flexible_size(widget: QWidget, min_line_count: float) -> None:
    """Make `widget` fill the available space, with a minimum height of `min_line_count` lines."""
    widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
    widget.setMinimumHeight(round(min_line_count * widget.fontMetrics().lineSpacing()))


def paint_placeholder(widget: QWidget, text: str) -> None:
    """Paint the placeholder `text` in the centre of the empty `widget`."""
    painter = QPainter(widget)
    painter.setPen(QColor("gray"))  # legible in both light and dark themes
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(widget.rect(), int(flags), text)
    painter.end()


class CompactComboBox(QComboBox):
    """A combo box whose minimum width does not depend on its items."""

    def __init__(self, tooltip: str) -> None:
        """Create an empty combo box with `tooltip`."""
        super().__init__()
        self.setToolTip(tooltip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(_MIN_COMBO_CHARACTERS)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Ignore `event`, so that scrolling the panel does not change the selection."""
        event.ignore()


class LayerComboBox(CompactComboBox):
    """A combo box that selects one project layer, or none; `layer_id` is then empty.

    It replaces `QgsMapLayerComboBox`, which selects another layer when the current one is removed.
    """

    layer_changed = pyqtSignal()

    def __init__(
        self,
        layer_filter: Callable[[QgsMapLayer], bool],
        tooltip: str,
        connections: SignalConnections,
    ) -> None:
        """List the layers that pass `layer_filter`, with `tooltip`.

        The project's signals are registered in `connections`.
        """
        super().__init__(tooltip)
        self._layer_filter = layer_filter
        self.layer_id = ""
        project = QgsProject.instance()
        connections.connect_signal(
            project.layersWillBeRemoved["QStringList"], self._on_layers_removing
        )
        for signal in (
            project.layersAdded,
            project.layersRemoved,
            project.layerTreeRoot().nameChanged,
        ):
            connections.connect_signal(signal, lambda *_: self._populate_items())
        self.activated.connect(lambda: self.select_layer(self.currentData()))
        self._populate_items()

    @property
    def current_layer(self) -> QgsMapLayer | None:
        """The selected layer, if there is one."""
        return QgsProject.instance().mapLayer(self.layer_id)

    @property
    def available_layers(self) -> list[QgsMapLayer]:
        """The project's layers that pass the filter, sorted by name."""
        layers = filter(self._layer_filter, QgsProject.instance().mapLayers().values())
        return sorted(layers, key=lambda layer: layer.name().casefold())

    def select_layer(self, layer_id: str | None) -> None:
        """Select the layer `layer_id`, or clear the selection if that layer is not available."""
        previous_id = self.layer_id
        available_ids = {layer.id() for layer in self.available_layers}
        self.layer_id = layer_id if layer_id and layer_id in available_ids else ""
        self._populate_items()
        if self.layer_id != previous_id:
            self.layer_changed.emit()

    def showPopup(self) -> None:
        """Update the items before opening the list, since the filter can depend on layer styles."""
        self._populate_items()
        super().showPopup()

    def _on_layers_removing(self, layer_ids: list[str]) -> None:
        """Clear the selection if it is one of `layer_ids`."""
        if self.layer_id in layer_ids:
            self.select_layer(None)

    def _populate_items(self) -> None:
        """List an empty item, the available layers and the selected layer."""
        self.clear()
        self.addItem("", "")
        for layer in dict.fromkeys([*self.available_layers, self.current_layer]):
            if layer is not None:
                self.addItem(QgsMapLayerModel.iconForLayer(layer), layer.name(), layer.id())
        self.setCurrentIndex(self.findData(self.layer_id))


class SaveEditsButton(QToolButton):
    """A button that commits a layer's edits, and is enabled while there are any."""

    save_failed = pyqtSignal(str)  # the error message

    def __init__(self) -> None:
        """Create a disabled button without a layer."""
        super().__init__()
        self.setText(tr("Save"))
        self.setToolTip(tr("Save layer edits. Edit ▸ Undo reverts unsaved edits."))
        self.setIcon(QgsApplication.getThemeIcon("/mActionSaveEdits.svg"))
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self._layer_connections = SignalConnections()
        self.clicked.connect(self._commit_edits)
        self.set_layer(None)

    def set_layer(self, layer: QgsVectorLayer | None) -> None:
        """Set the `layer` whose edits the button commits."""
        self._layer = layer
        self._layer_connections.disconnect_all()
        if layer is not None:
            for signal in (layer.layerModified, layer.afterCommitChanges, layer.editingStopped):
                self._layer_connections.connect_signal(signal, self._update_enabled_state)
        self._update_enabled_state()

    def _update_enabled_state(self) -> None:
        """Enable the button only if the layer has unsaved edits."""
        self.setEnabled(self._layer is not None and self._layer.isModified())

    def _commit_edits(self) -> None:
        """Commit the layer's edits and stay in edit mode, or emit `save_failed`."""
        if self._layer is not None and not self._layer.commitChanges(False):
            message = tr("The edits could not be saved, and remain in the edit buffer: {0}")
            self.save_failed.emit(message.format(" ".join(self._layer.commitErrors())))
        self._update_enabled_state()
