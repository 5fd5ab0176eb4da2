"""Accessors that return the panel's displayed state as lists and arrays."""

import numpy as np
from qgis.core import QgsApplication, QgsRasterLayer
from qgis.gui import QgsGui
from qgis.PyQt.QtGui import QImage

from .gdal_io import GEOTRANSFORM, read_raster


def to_map_coordinates(column, row):
    """Return the map (x, y) of the pixel coordinates (`column`, `row`) under `GEOTRANSFORM`."""
    return GEOTRANSFORM[0] + column * GEOTRANSFORM[1], GEOTRANSFORM[3] + row * GEOTRANSFORM[5]


def get_parcel_centers(scene, class_code):
    """Return the map (x, y) of the centre of each parcel of `class_code` in a synthetic `scene`."""
    return [
        to_map_coordinates((column + 0.5) * scene.parcel_size, (row + 0.5) * scene.parcel_size)
        for row, column in np.argwhere(scene.parcel_labels == class_code - 1).tolist()
    ]


def get_class_list_rows(driver):
    """Return the text [name, ROIs, pixels, accuracy] of each row of the class list of `driver`."""
    class_list = driver.train_tab.class_list
    items = map(class_list.topLevelItem, range(class_list.topLevelItemCount()))
    return [[item.text(column) for column in range(class_list.columnCount())] for item in items]


def to_argb_array(image):
    """Return the pixels of the QImage `image` as uint32 ARGB (n_rows, n_columns)."""
    image = image.convertToFormat(QImage.Format.Format_ARGB32)
    buffer = image.constBits().asstring(image.height() * image.bytesPerLine())
    return np.frombuffer(buffer, np.uint32).reshape(image.height(), image.width())


def get_preview_argb(driver):
    """Return the preview image of `driver` as uint32 ARGB (n_rows, n_columns)."""
    return to_argb_array(driver.train_tab.preview_controller.overlay.image)


def read_map_argb(path):
    """Return the class map at `path` in its style's colours, as uint32 ARGB (n_rows, n_columns)."""
    layer = QgsRasterLayer(str(path))
    palette = {int(entry.value): entry.color.rgba() for entry in layer.renderer().classes()}
    return np.vectorize(lambda code: palette.get(code, 0))(read_raster(path)).astype(np.uint32)


def get_processing_history():
    """Return the Python commands in the Processing history, oldest first."""
    if hasattr(QgsGui, "historyProviderRegistry"):
        records = QgsGui.historyProviderRegistry().queryEntries()
        return [record.entry["python_command"] for record in records]
    from processing.core.ProcessingLog import ProcessingLog  # before QGIS 3.24

    return [entry.text.removesuffix("|~|") for entry in ProcessingLog.getLogEntries()]


def get_gui_defaults(algorithm_name):
    """Return the initial values in the dialog of `maxlik:<algorithm_name>`, by parameter name."""
    algorithm = QgsApplication.processingRegistry().createAlgorithmById(f"maxlik:{algorithm_name}")
    return {
        parameter.name(): parameter.defaultValueForGui()
        for parameter in algorithm.parameterDefinitions()
    }
