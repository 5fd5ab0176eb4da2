"""The list of training diagnostics, in which a click selects the ROIs concerned."""

from __future__ import annotations

from collections.abc import Sequence
from html import escape

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import Qt, pyqtSignal
from qgis.PyQt.QtGui import QPaintEvent
from qgis.PyQt.QtWidgets import QListWidget, QListWidgetItem

from ...algorithms.adapters.resources import tr
from ...ml_plugin.reports.html import Diagnostic
from ..widgets import paint_placeholder, set_flexible_size


class DiagnosticsListWidget(QListWidget):
    """A word-wrapped list of diagnostic messages, with their hints as tooltips."""

    rois_selected = pyqtSignal(list)  # the feature ids of the clicked diagnostic

    def __init__(self) -> None:
        """Create an empty list."""
        super().__init__()
        self.diagnostics: Sequence[Diagnostic] = ()
        self.setWordWrap(True)
        self.setTextElideMode(Qt.TextElideMode.ElideNone)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setSpacing(2)
        set_flexible_size(self, min_line_count=2.5)
        for signal in (self.itemClicked, self.itemActivated):
            signal.connect(self._on_item_activated)

    def set_diagnostics(self, diagnostics: Sequence[Diagnostic]) -> None:
        """Show `diagnostics`. One that has `feature_ids` can be clicked to zoom to those ROIs."""
        if diagnostics == self.diagnostics:
            return
        self.diagnostics = diagnostics
        self.clear()
        for diagnostic in diagnostics:
            icon_path = "/mActionZoomToSelected.svg" if diagnostic.feature_ids else "/mIconInfo.svg"
            item = QListWidgetItem(QgsApplication.getThemeIcon(icon_path), diagnostic.message, self)
            item.setToolTip(f"<p>{escape(diagnostic.hint)}</p>" if diagnostic.hint else "")

    def paintEvent(self, event: QPaintEvent) -> None:
        """Paint the list for `event`, with a placeholder if it is empty."""
        super().paintEvent(event)
        if not self.diagnostics:
            paint_placeholder(self.viewport(), tr("ROI diagnostics appear here."))

    def _on_item_activated(self, item: QListWidgetItem) -> None:
        """Emit `rois_selected` if the diagnostic of `item` refers to any ROIs."""
        if feature_ids := self.diagnostics[self.row(item)].feature_ids:
            self.rois_selected.emit(list(feature_ids))
