"""Classification of the full image, by running `maxlik:train` and then `maxlik:classify`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from qgis.core import QgsLayerTreeLayer, QgsProject, QgsRasterLayer
from qgis.PyQt.QtWidgets import QFileDialog, QWidget

from ...algorithms.adapters.invocation import ProcessingValues
from ...algorithms.adapters.recent_inputs import is_class_map_layer
from ...algorithms.adapters.resources import tr
from ...ml_plugin.common.options import GUI_DEFAULTS, ModelType
from ..algorithm_runner import AlgorithmRunner
from ..message_bar import MessageBar
from ..output_files import add_layer_on_top, find_unused_path
from .roi_layer import RoiLayer

_RESULT_LAYER_PROPERTY = "maxlik/map"  # the custom property of a class map that the panel wrote


def find_visible_result_nodes() -> list[QgsLayerTreeLayer]:
    """Return the layer tree nodes of the visible class maps that the panel wrote.

    Such a map covers the image, and could be mistaken for the preview.
    """
    nodes = QgsProject.instance().layerTreeRoot().findLayers()
    visible_nodes = [node for node in nodes if node.isVisible() and node.layer() is not None]
    return [node for node in visible_nodes if node.layer().customProperty(_RESULT_LAYER_PROPERTY)]


def prompt_output_path(parent: QWidget, image_layer: QgsRasterLayer) -> Path | None:
    """Return the map path for `image_layer` from a file dialog of `parent`; None if cancelled."""
    dialog = QFileDialog(parent, tr("Save class map"), filter="GeoTIFF (*.tif *.tiff)")
    default_path = find_unused_path(image_layer, "map", ".tif")
    dialog.setDirectory(str(default_path.parent))
    dialog.selectFile(default_path.name)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix("tif")
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


class FullClassificationWorkflow:
    """One background run of training and classification, which then loads the class map."""

    def __init__(
        self,
        runner: AlgorithmRunner,
        message_bar: MessageBar,
        map_path: Path,
        on_map_loaded: Callable[[str], None],
    ) -> None:
        """Prepare to write `map_path` with `runner`, and to link the reports in `message_bar`.

        The signature file and the two reports are written beside the map, with its stem.
        `on_map_loaded` gets the id of the map's layer.
        """
        self._runner = runner
        self._message_bar = message_bar
        self._on_map_loaded = on_map_loaded
        self._map_path = map_path
        self._signatures_path = map_path.with_name(f"{map_path.stem}.signatures.json")
        self._training_report_path = map_path.with_name(f"{map_path.stem}.training.html")
        self._area_report_path = map_path.with_name(f"{map_path.stem}.areas.html")

    def start(
        self, image_layer: QgsRasterLayer, roi_layer: RoiLayer, model_type: ModelType
    ) -> None:
        """Start training a `model_type` model on `roi_layer`; then classify `image_layer`."""
        parameters = {
            "INPUT": [image_layer.id()],
            "ROIS": roi_layer.layer.id(),
            "FIELD": roi_layer.class_field,
            "MODEL": model_type.value,
            "NEIGHBOURHOOD": GUI_DEFAULTS.neighbourhood,
            "OUTPUT": str(self._signatures_path),
            "REPORT": str(self._training_report_path),
        }
        input_layers = [image_layer, roi_layer.layer]
        self._runner.start_algorithm(
            "train", parameters, input_layers, lambda _: self._start_classification(image_layer)
        )

    def _start_classification(self, image_layer: QgsRasterLayer) -> None:
        """Start classifying `image_layer` with the new signature file."""
        parameters = {
            "INPUT": [image_layer.id()],
            "SIGNATURES": str(self._signatures_path),
            "PRIORS": GUI_DEFAULTS.priors,
            "SMOOTHING": GUI_DEFAULTS.smoothing,
            "OUTPUT": str(self._map_path),
            "REPORT": str(self._area_report_path),
        }
        self._remove_overwritten_layers(image_layer)
        self._runner.start_algorithm("classify", parameters, [image_layer], self._load_map)

    def _remove_overwritten_layers(self, image_layer: QgsRasterLayer) -> None:
        """Remove the project's layers of the output file, except for the input `image_layer`.

        They would display stale pixels, and on Windows they lock the file.
        """
        project = QgsProject.instance()
        for layer_id, layer in project.mapLayers().items():
            if (
                is_class_map_layer(layer)
                and layer is not image_layer
                and Path(layer.source()) == self._map_path
            ):
                project.removeMapLayer(layer_id)

    def _load_map(self, results: ProcessingValues) -> None:
        """Add the class map in `results` to the project, and show links to the reports."""
        layer = QgsRasterLayer(results["OUTPUT"], self._map_path.stem)
        layer.setCustomProperty(_RESULT_LAYER_PROPERTY, True)
        self._on_map_loaded(add_layer_on_top(layer))
        links = {
            tr("Area report"): self._area_report_path,
            tr("Training report"): self._training_report_path,
        }
        self._message_bar.push_info(tr("Class map saved."), links)
