"""Atomic, undoable edits of a vector layer."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qgis.core import QgsVectorLayer

from ..algorithms.adapters.resources import tr
from ..ml_plugin.common.errors import OutputError


@contextmanager
def open_edit_command(layer: QgsVectorLayer, undo_text: str) -> Iterator[None]:
    """Group the block's edits of `layer` into one undo step named `undo_text`.

    An exception reverts all of them. They stay in the edit buffer and are not committed.
    """
    start_editing(layer)
    layer.beginEditCommand(undo_text)
    try:
        yield
    except BaseException:
        layer.destroyEditCommand()
        raise
    layer.endEditCommand()
    layer.triggerRepaint()


def start_editing(layer: QgsVectorLayer) -> None:
    """Put `layer` in edit mode, or raise `OutputError` if it is read-only."""
    check_edit_succeeded(layer.isEditable() or layer.startEditing(), layer)


def check_edit_succeeded(succeeded: bool, layer: QgsVectorLayer) -> None:
    """Raise `OutputError`, naming `layer`, unless its edit `succeeded`."""
    if not succeeded:
        message = tr(
            'Layer "{0}" is not editable. Save it as a GeoPackage with Export ▸ Save Features As.'
        )
        raise OutputError(message.format(layer.name()))
