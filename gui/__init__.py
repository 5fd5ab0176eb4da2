"""The QGIS plugin class, its menu actions and its dock panel."""
