"""Running `maxlik:detectchange` through Processing, with its outputs in the current directory."""

from .gdal_io import read_class_codes
from .qgis_app import run_algorithm


def run_change_detection(before, after, feedback=None, **parameters):
    """Compare the rasters `before` and `after`, and return the change mask, with -1 for nodata.

    The change map is written to "change.tif". `parameters` are passed to the algorithm.
    """
    outputs = {"OUTPUT": "change.tif", "CHANGED": "changed.tif", "TRANSITIONS": "transitions.gpkg"}
    run_algorithm("detectchange", feedback, BEFORE=[before], AFTER=[after], **outputs | parameters)
    return read_class_codes("changed.tif")
