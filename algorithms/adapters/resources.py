"""The plugin's icons and translations."""

from pathlib import Path

from qgis.PyQt.QtCore import QCoreApplication
from qgis.PyQt.QtGui import QIcon

PLUGIN_DIRECTORY = Path(__file__).parents[2]


def tr(text: str) -> str:
    """Translate `text`, in the plugin's single translation context.

    `text` must be a string literal, so that `i18n/update.py` can extract it.
    """
    return str(QCoreApplication.translate("maxlik", text))


def get_icon_path(name: str) -> str:
    """Return the path of the SVG icon `name`."""
    return str(PLUGIN_DIRECTORY / "resources" / "icons" / f"{name}.svg")


def load_icon(name: str) -> QIcon:
    """Load the SVG icon `name`."""
    return QIcon(get_icon_path(name))
