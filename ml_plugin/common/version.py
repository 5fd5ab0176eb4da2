"""The plugin's version, whose source is `metadata.txt`."""

from configparser import ConfigParser
from pathlib import Path

_METADATA_PATH = Path(__file__).parents[2] / "metadata.txt"


def read_plugin_version() -> str:
    """Return the version that QGIS's plugin manager shows, such as "1.0.0"."""
    metadata = ConfigParser(interpolation=None)
    metadata.read(_METADATA_PATH, encoding="utf-8")
    return metadata["general"]["version"]
