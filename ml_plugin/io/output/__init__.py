"""Atomic writing of rasters, tables and styles."""
