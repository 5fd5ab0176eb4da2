"""A main window with QGIS's real canvas, layer tree and message bar, and simulated user input.

Only the QGIS application can create a `QgisInterface`, so `GuiDriver` implements the methods of it
that the plugin calls.
"""

import time
from pathlib import Path

from qgis.core import QgsPointXY, QgsProject, QgsRasterLayer, QgsRectangle, QgsVectorLayer
from qgis.gui import QgsLayerTreeMapCanvasBridge, QgsMapCanvas, QgsMessageBar
from qgis.PyQt.QtCore import QEvent, QEventLoop, QObject, QPointF, Qt, QTimer, pyqtSignal
from qgis.PyQt.QtGui import QMouseEvent
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QLineEdit, QMainWindow, QMenu

import maxlik

from . import qgis_app

LEFT_BUTTON = Qt.MouseButton.LeftButton
RIGHT_BUTTON = Qt.MouseButton.RightButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier
LABEL_TAB_INDEX = 1


class GuiDriver(QObject):
    """A stand-in for `QgisInterface` with the plugin loaded, and methods that simulate input.

    The methods that click a widget or press a key wait until the panel is idle.
    """

    currentLayerChanged = pyqtSignal(object)  # noqa: N815

    def __init__(self, canvas_width=600, canvas_height=500):
        """Show a window whose canvas is `canvas_width` by `canvas_height` screen pixels."""
        _, self._headless_plugin = qgis_app.start_qgis()
        super().__init__()
        self.project = QgsProject.instance()
        self.window, self.canvas, self.message_bar = QMainWindow(), QgsMapCanvas(), QgsMessageBar()
        self.canvas.setFrameStyle(0)
        self.canvas.setFixedSize(canvas_width, canvas_height)
        self.window.setCentralWidget(self.canvas)
        self.toolbar, self.menu = self.window.addToolBar("Plugins"), QMenu()
        self._active_layer_id = ""
        self.layer_tree_bridge = QgsLayerTreeMapCanvasBridge(
            self.project.layerTreeRoot(), self.canvas
        )
        self.project.crsChanged.connect(self._apply_project_crs)
        self._headless_plugin.unload()  # only one instance can register the provider
        self.plugin = maxlik.classFactory(self)
        self.plugin.initGui()
        self.window.show()

    def close(self):
        """Unload the plugin, clear the project, and restore the headless plugin's provider."""
        self.plugin.unload()
        self._headless_plugin.initProcessing()
        self.project.clear()
        self.project.crsChanged.disconnect(self._apply_project_crs)
        self.layer_tree_bridge.deleteLater()
        self.window.deleteLater()
        process_events()

    def _apply_project_crs(self):
        """Set the canvas to the project's CRS, as the QGIS application does."""
        self.canvas.setDestinationCrs(self.project.crs())

    # The methods of QgisInterface.

    def mainWindow(self):
        return self.window

    def mapCanvas(self):
        return self.canvas

    def messageBar(self):
        return self.message_bar

    def activeLayer(self):
        return self.project.mapLayer(self._active_layer_id)

    def setActiveLayer(self, layer):
        self._active_layer_id = layer.id()
        self.currentLayerChanged.emit(layer)

    def addToolBarIcon(self, action):
        self.toolbar.addAction(action)

    def removeToolBarIcon(self, action):
        self.toolbar.removeAction(action)

    def addPluginToRasterMenu(self, name, action):
        self.menu.addAction(action)

    def removePluginRasterMenu(self, name, action):
        self.menu.removeAction(action)

    def addTabifiedDockWidget(self, area, dock, *_):
        self.window.addDockWidget(area, dock)

    def removeDockWidget(self, dock):
        self.window.removeDockWidget(dock)

    # Simulated user input.

    @property
    def train_tab(self):
        return self.plugin.panel.train_tab

    @property
    def label_tab(self):
        return self.plugin.panel.label_tab

    @property
    def message_bar_text(self):
        return " ".join(item.text() for item in self.message_bar.items())

    def add_layer(self, path):
        """Add and return the layer at `path`. The first layer sets the CRS and the extent."""
        layer_type = QgsRasterLayer if str(path).endswith(".tif") else QgsVectorLayer
        layer = self.project.addMapLayer(layer_type(str(path), Path(path).stem))
        assert layer.isValid()
        process_events()
        if not self.project.crs().isValid():
            self.project.setCrs(layer.crs())
        if layer_type is QgsRasterLayer and len(self.project.mapLayers()) == 1:
            self.canvas.setExtent(layer.extent())
        return layer

    def open_panel(self):
        """Click the plugin's toolbar button."""
        self.click_widget(self.toolbar.widgetForAction(self.toolbar.actions()[0]))

    def select_tab(self, index):
        """Click the panel's tab at `index`."""
        tab_bar = self.plugin.panel.tab_widget.tabBar()
        QTest.mouseClick(tab_bar, LEFT_BUTTON, NO_MODIFIER, tab_bar.tabRect(index).center())
        self.wait_until_idle()

    def wait_until_idle(self):
        """Process events until neither tab is busy."""
        process_events()
        wait_until(lambda: not (self.train_tab.is_busy or self.label_tab.is_busy))

    def click_widget(self, widget, dialog_text=None):
        """Click `widget`, and enter any `dialog_text` in the dialog that it opens."""
        assert widget.isEnabled() and widget.isVisible()
        if dialog_text is not None:
            schedule_dialog_input(dialog_text)
        QTest.mouseClick(widget, LEFT_BUTTON)
        self.wait_until_idle()

    def click_row(self, view, row):
        """Click `row` of the item `view`."""
        model_index = view.model().index(row, 0)
        view.scrollTo(model_index)
        row_center = view.visualRect(model_index).center()
        QTest.mouseClick(view.viewport(), LEFT_BUTTON, NO_MODIFIER, row_center)
        self.wait_until_idle()

    def select_combo_item(self, combo, text):
        """Open `combo`, and select the item with `text`."""
        combo.showPopup()
        row = combo.findText(text)
        assert row >= 0
        combo.view().setCurrentIndex(combo.model().index(row, 0))
        QTest.keyClick(combo.view(), Qt.Key.Key_Return)
        self.wait_until_idle()

    def click_menu_action(self, menu, *titles, dialog_text=None):
        """Click the action at the path `titles` in `menu`, and enter any `dialog_text`."""
        for title in titles:
            menu.popup(self.window.pos())
            (action,) = [candidate for candidate in menu.actions() if candidate.text() == title]
            assert action.isEnabled()
            if action.menu():
                menu.hide()
                menu = action.menu()
        if dialog_text is not None:
            schedule_dialog_input(dialog_text)
        QTest.mouseClick(menu, LEFT_BUTTON, NO_MODIFIER, menu.actionGeometry(action).center())
        self.wait_until_idle()

    def to_viewport_point(self, x, y):
        """Return the screen pixel of the canvas at the map coordinates (`x`, `y`)."""
        viewport_point = self.canvas.getCoordinateTransform().transform(QgsPointXY(x, y))
        return viewport_point.toQPointF().toPoint()

    def click_map(self, x, y, button=LEFT_BUTTON):
        """Click `button` at the map coordinates (`x`, `y`), without waiting."""
        QTest.mouseClick(self.canvas.viewport(), button, NO_MODIFIER, self.to_viewport_point(x, y))

    def move_mouse(self, x, y):
        """Move the cursor to the map coordinates (`x`, `y`), without waiting."""
        position, no_button = QPointF(self.to_viewport_point(x, y)), Qt.MouseButton.NoButton
        event = QMouseEvent(QEvent.Type.MouseMove, position, no_button, no_button, NO_MODIFIER)
        QApplication.sendEvent(self.canvas.viewport(), event)

    def click_square_corners(self, x, y, half_side):
        """Click the four corners at `half_side` map units from (`x`, `y`), without finishing."""
        for x_sign, y_sign in ((-1, -1), (1, -1), (1, 1), (-1, 1)):
            self.click_map(x + half_side * x_sign, y + half_side * y_sign)

    def draw_square(self, x, y, half_side):
        """Digitise the square that extends `half_side` map units from (`x`, `y`)."""
        self.click_square_corners(x, y, half_side)
        self.click_map(x, y, RIGHT_BUTTON)
        self.wait_until_idle()

    def press_key(self, key):
        """Press and release `key` on the canvas."""
        QTest.keyClick(self.canvas, key)
        self.wait_until_idle()

    def zoom_to_point(self, x, y, map_units_per_pixel):
        """Centre the canvas on (`x`, `y`) at `map_units_per_pixel`, without waiting."""
        size = self.canvas.mapSettings().outputSize()
        half_width = size.width() * map_units_per_pixel / 2
        half_height = size.height() * map_units_per_pixel / 2
        self.canvas.setExtent(
            QgsRectangle(x - half_width, y - half_height, x + half_width, y + half_height)
        )
        self.canvas.refresh()


def schedule_dialog_input(text):
    """Type `text` into the next modal dialog and press Enter; "" accepts the dialog's default."""

    def enter_text():
        dialog = QApplication.activeModalWidget()
        if dialog is None:
            QTimer.singleShot(5, enter_text)
            return
        line_edit = dialog.findChild(QLineEdit, "fileNameEdit") or dialog.findChild(QLineEdit)
        if text:
            line_edit.selectAll()
            QTest.keyClicks(line_edit, text)
        QTest.keyClick(line_edit, Qt.Key.Key_Return)
        if dialog.isVisible():  # the input was rejected; an open dialog would hang the test
            dialog.reject()

    QTimer.singleShot(0, enter_text)


def process_events(milliseconds=1):
    """Run the event loop for `milliseconds`, and then perform deferred deletions."""
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def wait_until(condition, timeout_seconds=60):
    """Process events until `condition()` is true, and fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"condition is false after {timeout_seconds} s"
        process_events(2)
