"""Default paths of the panel's output files, and the loading of their layers."""

from __future__ import annotations

import re
from itertools import count
from pathlib import Path

from qgis.core import QgsMapLayer, QgsProcessingUtils, QgsProject, QgsProviderRegistry
from qgis.PyQt.QtCore import QStandardPaths, QTemporaryFile

_MAX_LAYER_NAME_LENGTH = 60  # characters of a layer's name that go into a file name


def find_unused_path(layer: QgsMapLayer, purpose: str, suffix: str) -> Path:
    """Return the path `<layer name>_<purpose><suffix>` in the output directory for `layer`.

    The stem is numbered if any file has it already, whatever that file's suffix, so that sidecar
    files are not overwritten either.
    """
    output_directory = _select_output_directory(layer)
    layer_name = layer.name()[:_MAX_LAYER_NAME_LENGTH]
    base_stem = re.sub(r"\W+", "_", f"{layer_name} {purpose}").strip("_")
    stems = (base_stem if number == 1 else f"{base_stem}_{number}" for number in count(1))
    unused_stem = next(stem for stem in stems if not any(output_directory.glob(f"{stem}.*")))
    return output_directory / (unused_stem + suffix)


def add_layer_on_top(layer: QgsMapLayer) -> str:
    """Add `layer` to the project at the top of the layer tree, and return its id."""
    project = QgsProject.instance()
    project.addMapLayer(layer, False)
    project.layerTreeRoot().insertLayer(0, layer)
    return str(layer.id())


def _select_output_directory(layer: QgsMapLayer) -> Path:
    """Return the first writable directory of the project, `layer` and the user's documents.

    Processing's temporary directory is skipped, because QGIS deletes it on exit. The fallback is
    the home directory.
    """
    uri_parts = QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source())
    candidate_directories = (
        Path(QgsProject.instance().homePath()),
        Path(uri_parts.get("path") or "").parent,
        Path(QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)),
    )
    temporary_directory = Path(QgsProcessingUtils.tempFolder())
    for directory in candidate_directories:
        if not directory.is_absolute() or directory.is_relative_to(temporary_directory):
            continue
        if QTemporaryFile(str(directory / "XXXXXX")).open():
            return directory
    return Path.home()
