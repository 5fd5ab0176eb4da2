"""The dock panel, which contains the Train and Label tabs."""

from __future__ import annotations

from qgis.core import QgsProject
from qgis.gui import QgisInterface, QgsDockWidget, QgsScrollArea
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFrame, QTabWidget

from ..algorithms.adapters.resources import tr
from .label.tab import LabelTab
from .panel_settings import read_panel_settings, write_panel_settings
from .signal_connections import SignalConnections
from .train.tab import TrainTab

_TRAIN_TAB_INDEX = 0
_LABEL_TAB_INDEX = 1


class MaxlikPanel(QgsDockWidget):
    """The dock widget, which activates the visible tab and stores settings in the project."""

    def __init__(self, iface: QgisInterface) -> None:
        """Create the panel, and dock it on the right of the main window of `iface`."""
        super().__init__(tr("Maximum Likelihood"), iface.mainWindow())
        self.setObjectName("maxlik_panel")
        self._iface = iface
        self._connections = connections = SignalConnections()
        self.train_tab = TrainTab(iface, connections)
        self.label_tab = LabelTab(iface, connections)
        self.tab_widget = QTabWidget()
        for tab, title in ((self.train_tab, tr("Train")), (self.label_tab, tr("Label"))):
            scroll_area = QgsScrollArea()
            scroll_area.setWidgetResizable(True)
            scroll_area.setFrameShape(QFrame.Shape.NoFrame)
            scroll_area.setWidget(tab)
            scroll_area.setVerticalOnly(True)
            self.tab_widget.addTab(scroll_area, title)
        self.setWidget(self.tab_widget)
        self.tab_widget.ensurePolished()  # applies the theme, which the size hints depend on
        scroll_bar_width = scroll_area.verticalScrollBar().sizeHint().width()
        self.setMinimumWidth(self.train_tab.minimumSizeHint().width() + scroll_bar_width)

        self.restore_settings()
        self.train_tab.classified.connect(self.label_tab.map_combo.select_layer)
        for signal in (self.tab_widget.currentChanged, self.openedStateChanged):
            connections.connect_signal(signal, lambda _: self._activate_visible_tab())
        connections.connect_signal(
            QgsProject.instance().writeProject, lambda _: self._store_settings()
        )
        iface.addTabifiedDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self, [], True)

    def restore_settings(self) -> None:
        """Apply the settings that are stored in the current project."""
        settings = read_panel_settings()
        self.train_tab.restore_settings(settings)
        self.label_tab.restore_settings(settings)
        is_label_tab = settings.get("tab") == "label"
        self.tab_widget.setCurrentIndex(_LABEL_TAB_INDEX if is_label_tab else _TRAIN_TAB_INDEX)

    def teardown(self) -> None:
        """Stop all tasks and delete the panel. Unsaved edits stay in their layers' edit buffers."""
        self._connections.disconnect_all()
        self.train_tab.teardown()
        self.label_tab.teardown()
        self._iface.removeDockWidget(self)
        self.deleteLater()

    def _activate_visible_tab(self) -> None:
        """Let only the visible tab run tasks, handle keys and draw on the map canvas."""
        visible_index = None if self.isHidden() else self.tab_widget.currentIndex()
        self.train_tab.set_active(visible_index == _TRAIN_TAB_INDEX)
        self.label_tab.set_active(visible_index == _LABEL_TAB_INDEX)

    def _store_settings(self) -> None:
        """Write both tabs' settings to the project, and whether to reopen the panel with it."""
        settings = {**self.train_tab.get_settings(), **self.label_tab.get_settings()}
        has_vector_input = bool(
            self.train_tab.input_selector.roi_combo.layer_id or self.label_tab.sample_combo.layer_id
        )
        settings["open"] = "yes" if has_vector_input and not self.isHidden() else ""
        settings["tab"] = "label" if self.tab_widget.currentIndex() == _LABEL_TAB_INDEX else "train"
        write_panel_settings(settings)
