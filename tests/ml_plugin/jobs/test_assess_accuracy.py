"""`assess_accuracy`: its result, its confidence intervals and the types of reference."""

from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr

from support.gdal_io import GEOTRANSFORM, write_class_map, write_raster
from support.recording_feedback import RecordingFeedback
from support.reference_samples import PIXEL_HECTARES, draw_labelled_sample, get_pixel_value

import maxlik
from maxlik import ParameterError
from maxlik.ml_plugin.jobs.assess_accuracy.job import AssessAccuracyResult


def test_assess_accuracy_returns_the_metrics_and_the_output_paths():
    class_map = write_class_map("map.tif", [[1, 1, 2, 2]], ["Forest", "Water"])
    reference_map = write_class_map("truth.tif", [[1, 1, 1, 2]], ["Forest", "Water"])
    result = maxlik.assess_accuracy(class_map, reference_map=reference_map, report="report.html")
    assert isinstance(result, AssessAccuracyResult)
    assert (result.overall_accuracy, result.kappa) == pytest.approx((0.75, 0.5))
    assert (result.output, result.report) == (None, "report.html")
    result = maxlik.assess_accuracy(class_map, output="table.csv", reference_map=reference_map)
    assert (result.output, result.report) == ("table.csv", None)


def test_assess_accuracy_requires_exactly_one_reference():
    class_map = write_class_map("map.tif", [[1, 2]], ["Forest", "Water"])
    with pytest.raises(ParameterError, match="REFERENCE .*REFERENCE_MAP"):
        maxlik.assess_accuracy(class_map)
    with pytest.raises(ParameterError, match="REFERENCE .*REFERENCE_MAP"):
        maxlik.assess_accuracy(class_map, "points.gpkg", reference_map=class_map)


@pytest.mark.parametrize("value", [object(), np.array([0.1, 0.2])], ids=["object", "array"])
@pytest.mark.parametrize("name", ["reference", "field", "groups", "output", "report"])
def test_assess_accuracy_rejects_a_wrong_type(name, value):
    class_map = write_class_map("map.tif", [[1, 2]], ["Forest", "Water"])
    arguments = {"reference": maxlik.Features([None], [1]), name: value}
    with pytest.raises(ParameterError):
        maxlik.assess_accuracy(class_map, **arguments)


def test_margins_of_error_cover_the_true_area_in_95_percent_of_samples():
    rng = np.random.default_rng(0)
    true_codes = rng.choice([1, 2, 3], (150, 150), p=[0.6, 0.3, 0.1])
    noise_mask = rng.random(true_codes.shape) < 0.25
    map_codes = np.where(noise_mask, rng.integers(1, 4, true_codes.shape), true_codes)
    class_map = write_raster("map.tif", map_codes.astype("u1"))
    coverage_flags = []
    for seed in range(200):
        sample_rows = maxlik.sample_map(class_map, size=400, seed=seed).table
        points = [(row["x"], row["y"]) for row in sample_rows]
        labels = [get_pixel_value(true_codes, x, y) for x, y in points]
        wkbs = [ogr.CreateGeometryFromWkt(f"POINT({x} {y})").ExportToIsoWkb() for x, y in points]
        for row in maxlik.assess_accuracy(class_map, maxlik.Features(wkbs, labels)).table:
            true_hectares = PIXEL_HECTARES * (true_codes == row["code"]).sum()
            absolute_error = abs(row["estimated_ha"] - true_hectares)
            coverage_flags.append(absolute_error <= row["estimated_ha_ci95"])
    assert 0.925 < np.mean(coverage_flags) < 0.975


@pytest.fixture
def refined_map(scene):
    """Write a map that is derived from a classification, and so inherits its ROI fingerprints."""
    maxlik.classify(scene.image, scene.signatures, "map.tif")
    maxlik.refine_map("map.tif", "refined.tif", min_pixels=5)
    return "refined.tif"


def assert_reference_is_dependent(class_map, reference, field, expected_term):
    """Assert a warning with `expected_term`, and that no accuracy or interval is claimed."""
    feedback = RecordingFeedback()
    result = maxlik.assess_accuracy(
        class_map, reference, field, report="report.html", feedback=feedback
    )
    assert expected_term in feedback.warnings[0]
    assert result.table[0]["low_ha"] is None
    assert "overall accuracy" not in Path("report.html").read_text("utf-8").lower()


def test_assess_accuracy_detects_a_reprojected_subset_of_the_training_rois(scene, refined_map):
    gdal.VectorTranslate(
        "rois.shp", str(scene.rois), dstSRS="EPSG:4326", where="code < 3"
    ).FlushCache()
    assert_reference_is_dependent(refined_map, "rois.shp", "code", "training")


def test_assess_accuracy_detects_the_map_predictions_as_reference(refined_map):
    maxlik.sample_map(refined_map, "sample.gpkg")
    assert_reference_is_dependent(refined_map, "sample.gpkg", "map_code", '"map_code"')


def test_assess_accuracy_does_not_warn_about_an_independent_sample(scene, refined_map):
    feedback = RecordingFeedback()
    points = draw_labelled_sample(refined_map, scene.truth)
    maxlik.assess_accuracy(refined_map, points, feedback=feedback)
    assert not feedback.warnings


def test_reference_raster_is_resampled_and_matched_by_name(before_after_codes):
    before_codes, after_codes = before_after_codes
    coarse_transform = (GEOTRANSFORM[0], 60, 0, GEOTRANSFORM[3], 0, -60)
    reversed_names = ["Water", "Built-up", "Grass", "Forest"]
    reference_map = write_class_map(
        "truth.tif", (5 - after_codes)[::2, ::2], reversed_names, transform=coarse_transform
    )
    result = maxlik.assess_accuracy("a.tif", reference_map=reference_map)
    assert result.overall_accuracy == pytest.approx((before_codes == after_codes).mean())
    forest_row = result.table[0]
    assert forest_row["estimated_ha"] == pytest.approx(PIXEL_HECTARES * (after_codes == 1).sum())
    assert forest_row["low_ha"] is None


def test_zero_in_a_reference_raster_is_unlabelled(before_after_codes):
    before_codes, _ = before_after_codes
    labelled_column_mask = np.arange(120) % 3 == 1
    reference_map = write_raster("sparse.tif", (before_codes * labelled_column_mask).astype("u1"))
    assert maxlik.assess_accuracy("a.tif", reference_map=reference_map).overall_accuracy == 1
