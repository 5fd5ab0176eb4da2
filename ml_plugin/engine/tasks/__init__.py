"""Raster passes that several jobs share."""
