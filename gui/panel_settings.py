"""The panel's settings, which are stored in the project. Their keys must not change."""

from __future__ import annotations

from collections.abc import Mapping

from qgis.core import QgsProject

_ENTRY_SCOPE = "maxlik"
_ENTRY_GROUP = "panel"


def read_panel_settings() -> dict[str, str]:
    """Return the panel's settings in the current project, by key."""
    project = QgsProject.instance()
    keys = project.entryList(_ENTRY_SCOPE, _ENTRY_GROUP)
    return {key: project.readEntry(_ENTRY_SCOPE, f"{_ENTRY_GROUP}/{key}")[0] for key in keys}


def write_panel_settings(settings: Mapping[str, str]) -> None:
    """Store `settings` in the current project."""
    for key, value in settings.items():
        QgsProject.instance().writeEntry(_ENTRY_SCOPE, f"{_ENTRY_GROUP}/{key}", value)
