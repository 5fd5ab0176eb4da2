"""The library behind the plugin. It never imports QGIS."""
