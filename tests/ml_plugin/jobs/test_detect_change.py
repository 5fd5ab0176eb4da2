"""The arguments, result and detector builders of `detect_change`."""

import datetime
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from scipy import ndimage

from support.gdal_io import write_class_map, write_raster
from support.recording_feedback import RecordingFeedback
from support.synthetic_pairs import simulate_optical_pair

import maxlik
from maxlik.ml_plugin.common.errors import ParameterError
from maxlik.ml_plugin.common.options import Method
from maxlik.ml_plugin.jobs.detect_change import patch_sampler
from maxlik.ml_plugin.jobs.detect_change.job import DetectChangeResult
from maxlik.ml_plugin.jobs.detect_change.methods import DETECTOR_BUILDERS

OUTPUT_PATHS = {
    "output": "change.tif",
    "changed": "changed.tif",
    "probability": "probability.tif",
    "before_map": "before_map.tif",
    "after_map": "after_map.tif",
    "transitions": "transitions.csv",
    "carried_signatures": "carried.json",
    "report": "report.html",
}
CLASSIFICATION_OUTPUTS = {"before_map", "after_map", "carried_signatures"}


@pytest.fixture
def class_map_paths():
    """Write two class maps of 10 × 10 pixels, between which 20 pixels of Forest become Grass."""
    before_codes, after_codes = np.ones((2, 10, 10))
    after_codes[:2] = 2
    names = ["Forest", "Grass"]
    return (
        write_class_map("before.tif", before_codes, names),
        write_class_map("after.tif", after_codes, names),
    )


def render_report(*paths, **options):
    """Return the HTML report of change detection on `paths` with `options`."""
    result = maxlik.detect_change(*paths, report="report.html", **options)
    return Path(result.report).read_text("utf-8")


def test_every_method_except_automatic_has_a_builder():
    assert set(DETECTOR_BUILDERS) == set(Method) - {Method.AUTOMATIC}


@pytest.mark.parametrize(
    ("method", "unavailable_names"),
    [
        (Method.COMPARISON, {"probability", "carried_signatures"}),
        (Method.JOINT, set()),
        (Method.SPECTRAL, CLASSIFICATION_OUTPUTS),
        (Method.SAR_RATIO, CLASSIFICATION_OUTPUTS),
    ],
)
def test_result_has_the_paths_of_exactly_the_written_outputs(scene, method, unavailable_names):
    feedback = RecordingFeedback()
    result = maxlik.detect_change(
        scene.image,
        scene.image,
        signatures=scene.signatures,
        method=method,
        feedback=feedback,
        **OUTPUT_PATHS,
    )
    assert isinstance(result, DetectChangeResult)
    for name, path in OUTPUT_PATHS.items():
        is_available = name not in unavailable_names
        assert getattr(result, name) == (path if is_available else None)
        assert Path(path).exists() == is_available
        has_warning = any(warning.startswith(f"{name.upper()} ") for warning in feedback.warnings)
        assert has_warning != is_available


def test_result_has_the_transition_table_without_any_output(class_map_paths):
    result = maxlik.detect_change(*class_map_paths)
    rows = [(row["from_name"], row["to_name"], row["pixels"]) for row in result.table]
    assert rows == [("Forest", "Forest", 80), ("Forest", "Grass", 20)]
    assert repr(result) == "DetectChangeResult(table=<2 rows>)"


@pytest.mark.parametrize(
    "keyword",
    [
        *("signatures", "after_signatures", "examples", "mask", "method", "bands", "align"),
        *("smoothing", "min_pixels", "show", "match_names", "sar_scale", "ignore_scale"),
        *("before_date", "after_date", "output", "report"),
    ],
)
@pytest.mark.parametrize("value", [object(), np.full((2, 2), 0.5)], ids=["object", "array"])
def test_an_argument_of_a_wrong_type_raises_parameter_error(class_map_paths, keyword, value):
    with pytest.raises(ParameterError):
        maxlik.detect_change(*class_map_paths, **{keyword: value})


def test_after_signatures_require_signatures(scene):
    with pytest.raises(ParameterError, match="AFTER_SIGNATURES.* SIGNATURES"):
        maxlik.detect_change(scene.image, scene.image, after_signatures=scene.signatures)


def test_the_automatic_method_ignores_multiband_signatures_for_class_maps(scene, class_map_paths):
    feedback = RecordingFeedback()
    maxlik.detect_change(*class_map_paths, signatures=scene.signatures, feedback=feedback)
    assert Method.COMPARISON.full_name in feedback.text
    assert any("SIGNATURES" in warning for warning in feedback.warnings)


def test_maps_with_legends_are_compared_without_sampling_patches(class_map_paths):
    with mock.patch.object(patch_sampler, "sample_patches") as sample_patches:
        maxlik.detect_change(*class_map_paths)
    sample_patches.assert_not_called()


def test_method_selection_and_coregistration_share_one_read_of_the_large_patches():
    before, after, _ = simulate_optical_pair()
    shifted_after = ndimage.shift(after, (0, 2, -1), mode="nearest")
    paths = write_raster("before.tif", before), write_raster("after.tif", shifted_after)
    spy = mock.Mock(wraps=patch_sampler.sample_patches)
    with mock.patch.object(patch_sampler, "sample_patches", spy):
        maxlik.detect_change(*paths)
    assert spy.call_count == 2  # the large patches, and then the small patches


def test_dates_may_be_years_or_date_objects(class_map_paths):
    html = render_report(*class_map_paths, before_date=2010, after_date=datetime.date(2020, 7, 1))
    assert "between 2010 and 2020-07-01" in html


def test_reversed_dates_cause_a_warning(class_map_paths):
    feedback = RecordingFeedback()
    maxlik.detect_change(*class_map_paths, before_date="2020", after_date="2010", feedback=feedback)
    assert any("2020" in warning and "2010" in warning for warning in feedback.warnings)


def test_report_describes_the_minimum_mapping_unit_only_above_one_pixel(class_map_paths):
    assert "minimum mapping unit of" not in render_report(*class_map_paths)
    assert "minimum mapping unit of 3 pixels" in render_report(*class_map_paths, min_pixels=3)


@pytest.mark.parametrize(
    ("method", "smoothing", "is_smoothed"),
    [(Method.JOINT, 1, True), (Method.JOINT, 0, False), (Method.COMPARISON, 1, False)],
)
def test_report_describes_smoothing_only_if_it_was_applied(scene, method, smoothing, is_smoothed):
    options = {"signatures": scene.signatures, "method": method, "smoothing": smoothing}
    html = render_report(scene.image, scene.image, **options)
    assert ("Markov random field" in html) == is_smoothed
