"""The plugin class, which QGIS loads and unloads.

`qgis_process` and QGIS's start-up import this module, so it must not import numpy, `qgis.gui` or
QtWidgets at module level, directly or indirectly.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING

from qgis.core import QgsApplication, QgsProject, QgsSettings
from qgis.PyQt.QtCore import QCoreApplication, QTranslator

from ..algorithms.adapters.recent_inputs import recent_inputs
from ..algorithms.adapters.resources import PLUGIN_DIRECTORY, load_icon, tr
from ..algorithms.base import format_missing_scipy_message
from ..algorithms.provider import MaxlikProvider
from .panel_settings import read_panel_settings
from .signal_connections import SignalConnections

if TYPE_CHECKING:
    from qgis.gui import QgisInterface
    from qgis.PyQt.QtWidgets import QAction

    from .panel import MaxlikPanel


class MaxlikPlugin:
    """The owner of the Processing provider, the menu actions, the translator and the panel."""

    def __init__(self, iface: QgisInterface) -> None:
        """Install the translation for the user's locale. `iface` is not used until `initGui`."""
        self.iface = iface
        self.provider: MaxlikProvider | None = None
        self.panel: MaxlikPanel | None = None  # created on first use, since it imports numpy
        self.actions: list[QAction] = []
        self._connections = SignalConnections()
        self.translator = QTranslator()
        locale = QgsSettings().value("locale/userLocale", "", str) or QgsApplication.locale()
        language = locale[:2]
        if self.translator.load(str(PLUGIN_DIRECTORY / "i18n" / f"maxlik_{language}.qm")):
            QCoreApplication.installTranslator(self.translator)

    def initProcessing(self) -> None:
        """Register the Processing provider, unless it is registered already."""
        if self.provider is None:
            self.provider = MaxlikProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        """Add the menu actions and the toolbar button, and start tracking recent input layers."""
        self.initProcessing()
        panel_action = self._add_menu_action("maxlik", tr("Train and label"), self.show_panel)
        self._add_menu_action("prepareimage", tr("Load example data"), self._load_example_data)
        self.iface.addToolBarIcon(panel_action)
        project = QgsProject.instance()
        for signal in (project.layersAdded, project.layersRemoved):
            self._connections.connect_signal(
                signal, lambda *_: recent_inputs.update_from_project(project)
            )
        self._connections.connect_signal(
            self.iface.currentLayerChanged, recent_inputs.record_active_layer
        )
        self._connections.connect_signal(project.readProject, self._on_project_read)
        recent_inputs.update_from_project(project)
        recent_inputs.record_active_layer(self.iface.activeLayer())

    def unload(self) -> None:
        """Remove everything that the plugin added to QGIS."""
        self._connections.disconnect_all()
        if self.panel is not None:
            self.panel.teardown()
        for action in self.actions:
            self.iface.removePluginRasterMenu(tr("Maximum Likelihood"), action)
            self.iface.removeToolBarIcon(action)
            action.deleteLater()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
        self.provider, self.panel, self.actions = None, None, []
        QCoreApplication.removeTranslator(self.translator)

    def show_panel(self) -> None:
        """Show the panel, or a warning if scipy is not installed."""
        if find_spec("scipy") is None:
            self.iface.messageBar().pushWarning(
                tr("Maximum Likelihood"), format_missing_scipy_message()
            )
            return
        if self.panel is None:
            from .panel import MaxlikPanel

            self.panel = MaxlikPanel(self.iface)
        self.panel.setUserVisible(True)

    def _add_menu_action(
        self, icon_name: str, text: str, on_triggered: Callable[[], None]
    ) -> QAction:
        """Add and return a Raster menu action with `icon_name`, `text` and slot `on_triggered`."""
        from qgis.PyQt.QtWidgets import QAction

        action = QAction(load_icon(icon_name), text, self.iface.mainWindow())
        action.triggered.connect(lambda: on_triggered())
        self.iface.addPluginToRasterMenu(tr("Maximum Likelihood"), action)
        self.actions.append(action)
        return action

    def _load_example_data(self) -> None:
        """Add the example layers to the project."""
        from .example_data import load_example_data

        load_example_data(self.iface)

    def _on_project_read(self, *_: object) -> None:
        """Restore the panel's settings, and show it if it was in use when the project was saved."""
        if self.panel is not None:
            self.panel.restore_settings()
        if read_panel_settings().get("open"):
            self.show_panel()
