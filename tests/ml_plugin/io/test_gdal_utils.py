"""GDAL errors are reported, unless garbage collection of unrelated objects caused them."""

import gc
import sys
from contextlib import suppress

import numpy as np
import pytest
from osgeo import gdal

from support.gdal_io import read_raster

import maxlik
from maxlik.ml_plugin.common.errors import ReadError
from maxlik.ml_plugin.io.gdal_utils import translate_gdal_errors

pytestmark = pytest.mark.usefixtures("_gdal_exception_mode")


class FailingFinalizer:
    """Raises a GDAL error when collected, as a QGIS dataset or feature iterator can."""

    def __init__(self):
        self.reference_cycle = self

    def __del__(self):
        with suppress(RuntimeError):
            gdal.Error(gdal.CE_Failure, gdal.CPLE_AppDefined, "unrelated failure")


def test_translate_gdal_errors_ignores_errors_during_garbage_collection():
    expected_message = r"^Problem \(actual failure\)\. Hint\.$"
    with (
        pytest.raises(ReadError, match=expected_message),
        translate_gdal_errors("Problem", "Hint."),
    ):
        FailingFinalizer()
        gc.collect()
        gdal.Error(gdal.CE_Failure, gdal.CPLE_AppDefined, "actual failure")


@pytest.mark.skipif(
    not hasattr(gdal.Dataset, "Close"), reason="before GDAL 3.8, only the last error is available"
)
def test_classify_succeeds_when_finalizers_fail_during_gdal_calls(scene):
    called_functions = set()

    def collect_garbage_on_gdal_call(frame, event, _):
        is_gdal_call = event == "call" and frame.f_globals.get("__name__", "").startswith("osgeo.")
        if is_gdal_call and frame.f_code.co_name not in called_functions:
            called_functions.add(frame.f_code.co_name)
            FailingFinalizer()
            gc.collect(0)

    sys.setprofile(collect_garbage_on_gdal_call)
    try:
        maxlik.classify(scene.image, scene.signatures, "m.tif", areas="a.gpkg", threads=1)
    finally:
        sys.setprofile(None)
    assert {"OpenEx", "ReadAsArray", "Create", "CreateFeature"} <= called_functions
    assert np.array_equal(read_raster("m.tif"), scene.labels)
