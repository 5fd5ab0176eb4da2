"""Grids, coordinate reference systems, pixel areas and resampling."""
