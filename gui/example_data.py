"""Loading of the simulated example data into the project."""

from __future__ import annotations

import shutil
from html import escape
from pathlib import Path

from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsFillSymbol,
    QgsProcessingUtils,
    QgsProject,
    QgsRasterLayer,
    QgsRendererCategory,
    QgsVectorLayer,
)
from qgis.gui import QgisInterface

from ..algorithms.adapters.recent_inputs import recent_inputs
from ..algorithms.adapters.resources import PLUGIN_DIRECTORY, tr


def load_example_data(iface: QgisInterface) -> None:
    """Add the example layers to the project, and show their directory in the bar of `iface`.

    The files are copied, so that edits and QGIS's statistics do not modify the installed plugin.
    """
    directory = Path(QgsProcessingUtils.generateTempFilename("sample"))
    shutil.copytree(PLUGIN_DIRECTORY / "resources" / "sample", directory)
    project = QgsProject.instance()
    project.addMapLayer(
        QgsRasterLayer(str(directory / "simulated_after.tif"), tr("Simulated after image"))
    )
    before_image = project.addMapLayer(
        QgsRasterLayer(str(directory / "simulated_before.tif"), tr("Simulated before image"))
    )
    hidden_layer_names = {
        "simulated_reference.geojson": tr("Simulated reference points"),
        "simulated_change_reference.geojson": tr("Simulated change reference points"),
        "simulated_districts.geojson": tr("Simulated districts"),
    }
    for file_name, layer_name in hidden_layer_names.items():
        layer = project.addMapLayer(QgsVectorLayer(str(directory / file_name), layer_name))
        project.layerTreeRoot().findLayer(layer).setItemVisibilityChecked(False)
    project.addMapLayer(_load_styled_rois(directory / "simulated_rois.geojson"))
    recent_inputs.record_active_layer(before_image)  # the ROIs' labels are true on this date

    message = tr(
        "The example satellite products are in {0}. "
        "Next, run Prepare an image from the Processing Toolbox."
    )
    link = f'<a href="{directory.as_uri()}">{escape(str(directory))}</a>'
    iface.messageBar().pushMessage(tr("Maximum Likelihood"), message.format(link), duration=0)


def _load_styled_rois(path: Path) -> QgsVectorLayer:
    """Return the ROI layer at `path`, categorized by class in the colours of its attributes."""
    layer = QgsVectorLayer(str(path), tr("Simulated ROIs"))
    categories = [
        QgsRendererCategory(
            name, QgsFillSymbol.createSimple({"color": color, "outline_color": "white"}), name
        )
        for name, color in sorted({(roi["class"], roi["color"]) for roi in layer.getFeatures()})
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer("class", categories))
    return layer
