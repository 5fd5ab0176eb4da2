"""Conversion of QGIS layers and parameters to library types. `gui` uses it too."""
