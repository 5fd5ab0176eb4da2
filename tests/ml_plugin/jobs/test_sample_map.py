"""`sample_map`: its result, its parameters and the buffer stratum."""

import numpy as np
import pytest
from scipy import ndimage

from support.gdal_io import read_table, write_class_map
from support.recording_feedback import RecordingFeedback
from support.reference_samples import PIXEL_HECTARES, draw_labelled_sample

import maxlik
from maxlik import LimitError, ParameterError
from maxlik.ml_plugin.common.options import Allocation
from maxlik.ml_plugin.jobs.sample_map import SampleMapResult


@pytest.fixture
def class_map():
    """Write a map of 9,990 pixels of Forest and 10 of Water."""
    codes = np.repeat([1, 2], [9990, 10]).reshape(100, 100)
    return write_class_map("map.tif", codes, ["Forest", "Water"])


def test_sample_map_returns_the_points_and_the_output_path(class_map):
    result = maxlik.sample_map(class_map, "sample.gpkg", size=30)
    assert isinstance(result, SampleMapResult)
    assert result.output == "sample.gpkg"
    assert list(result.qml_styles) == ["sample.gpkg"]
    assert [row["id"] for row in result.table] == list(range(1, 31))
    result_without_output = maxlik.sample_map(class_map, size=30)
    assert result_without_output.output is None
    assert result_without_output.table == result.table


@pytest.mark.parametrize("value", [object(), np.array([0.1, 0.2])], ids=["object", "array"])
@pytest.mark.parametrize(
    "name", ["size", "standard_error", "expected_accuracy", "minimum", "seed", "buffer"]
)
def test_sample_map_rejects_a_wrong_type_before_reading_the_map(name, value):
    with pytest.raises(ParameterError, match=name.upper()):
        maxlik.sample_map("missing.tif", **{name: value})


@pytest.mark.parametrize(("name", "value"), [("size", 1_600_000_000), ("standard_error", 1e-5)])
def test_sample_size_error_names_the_parameter_that_set_the_size(class_map, name, value):
    with pytest.raises(LimitError, match=f"1,600,000,000.*{name.upper()}"):
        maxlik.sample_map(class_map, **{name: value})


def test_sample_map_warns_if_a_stratum_has_too_few_points_for_a_variance(class_map):
    feedback = RecordingFeedback()
    maxlik.sample_map(class_map, size=50, feedback=feedback)
    assert not feedback.warnings
    maxlik.sample_map(class_map, size=50, allocation=Allocation.PROPORTIONAL, feedback=feedback)
    (warning,) = feedback.warnings
    assert "MINIMUM" in warning


def test_buffer_stratum_narrows_the_interval_if_omission_errors_adjoin_change():
    center_mask = np.zeros((300, 300), bool)
    center_mask[20::60, 20::60] = True
    change_mask = ndimage.binary_dilation(center_mask, np.ones((7, 7)))
    true_codes = ndimage.binary_dilation(change_mask) + 1
    true_hectares = PIXEL_HECTARES * (true_codes == 2).sum()
    change_map = write_class_map("change.tif", change_mask + 1, ["No change", "Change"])

    interval_widths = {}
    for buffer in (0, 1):
        points = draw_labelled_sample(change_map, true_codes, buffer=buffer, tile_size=16)
        _, change_row = maxlik.assess_accuracy(change_map, points).table
        assert change_row["low_ha"] < true_hectares < change_row["high_ha"]
        interval_widths[buffer] = change_row["high_ha"] - change_row["low_ha"]
    buffer_rows = [row for row in read_table("sample.gpkg") if row["stratum"] == 3]
    assert {row["stratum_px"] for row in buffer_rows} == {25 * (9 * 9 - 7 * 7)}
    assert interval_widths[1] < 0.7 * interval_widths[0]
