"""The `probability` output of `detect_change`."""

import numpy as np
import pytest

from support import EXAMPLE_DATA_DIRECTORY
from support.gdal_io import read_raster

import maxlik

BEFORE_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_before.tif"
AFTER_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_after.tif"
ROI_PATH = EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson"


@pytest.mark.parametrize("method", ["spectral", "joint"])
def test_probability_exceeds_one_half_exactly_where_pixels_changed(method):
    signatures = maxlik.train(BEFORE_PATH, ROI_PATH) if method == "joint" else None
    outputs = {"changed": "changed.tif", "probability": "probability.tif"}
    maxlik.detect_change(BEFORE_PATH, AFTER_PATH, signatures=signatures, method=method, **outputs)
    changed_mask = read_raster("changed.tif") == 1
    probabilities = read_raster("probability.tif")
    assert np.array_equal(probabilities > 0.5, changed_mask)
    assert probabilities[changed_mask].mean() > 0.9
    assert np.nanmean(probabilities[~changed_mask]) < 0.1
