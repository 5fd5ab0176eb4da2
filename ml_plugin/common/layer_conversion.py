"""The hook through which QGIS layers become inputs of the library, which never imports QGIS.

The package's `__init__.py` installs the converter when a script first uses the Python API.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Optional

# Maps any value and the names of its attribute fields to a `Raster` or to `Features` if the value
# is a QGIS layer, and otherwise to the value itself.
LayerConverter = Callable[[Any, Sequence[Optional[str]]], Any]

_converter: LayerConverter | None = None


def set_layer_converter(converter: LayerConverter) -> None:
    """Make `convert_layer` call `converter`."""
    global _converter
    _converter = converter


def convert_layer(value: Any, field_names: Sequence[str | None] = ()) -> Any:
    """Return a QGIS raster layer as a `Raster`, a vector layer as `Features`, or else `value`.

    `field_names` are the class, name, colour and group fields to read from a vector layer.
    """
    return value if _converter is None else _converter(value, field_names)
