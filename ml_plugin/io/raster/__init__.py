"""Raster files, band sources, masks and mosaics."""
