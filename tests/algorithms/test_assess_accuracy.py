"""The algorithm `maxlik:assessaccuracy`."""

import html
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from support import real_datasets
from support.gdal_io import format_box_wkt, format_point_wkt, read_table, write_raster, write_vector
from support.processing_errors import expect_processing_error
from support.qgis_app import RecordingProcessingFeedback, run_algorithm

import maxlik


class Assessment(NamedTuple):
    outputs: dict
    columns: dict  # of the output table, by name
    report_html: str
    log_text: str


def run_assessment(class_map, reference, field="code"):
    """Assess `class_map` against the labels in `field` of `reference`, and read all outputs."""
    feedback = RecordingProcessingFeedback()
    outputs = run_algorithm(
        "assessaccuracy",
        feedback,
        INPUT=class_map,
        REFERENCE=reference,
        FIELD=field,
        OUTPUT="accuracy.gpkg",
        REPORT="report.html",
    )
    rows = read_table("accuracy.gpkg")
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    report_html = html.unescape(Path("report.html").read_text("utf-8"))
    return Assessment(outputs, columns, report_html, feedback.text)


def test_assess_accuracy_reproduces_the_example_of_olofsson_2014():
    confusion_matrix = np.array([[66, 0, 5, 4], [0, 55, 8, 12], [1, 0, 153, 11], [2, 1, 9, 313]])
    rows_per_class = np.array([40, 30, 640, 1290])
    transform = (4.25e5, 30, 0, 5e6, 0, -30)
    row_codes = np.repeat(np.arange(1, 5, dtype="u1"), rows_per_class)
    class_map = write_raster("map.tif", np.tile(row_codes[:, None], 5000), transform=transform)
    points = [
        format_point_wkt(column, last_row, transform)
        for last_row, n_points in zip(rows_per_class.cumsum() - 1, confusion_matrix.sum(axis=1))
        for column in range(n_points)
    ]
    reference_codes = np.repeat(np.tile([1, 2, 3, 4], 4), confusion_matrix.ravel())
    reference = write_vector("points.gpkg", points, code=reference_codes)

    outputs, columns, report_html, _ = run_assessment(class_map, reference)
    assert outputs["OVERALL_ACCURACY"] == pytest.approx(0.9465, abs=5e-5)
    assert outputs["KAPPA"] == pytest.approx(0.8700, abs=5e-4)
    assert_allclose = np.testing.assert_allclose
    assert_allclose(columns["mapped_ha"], [18_000, 13_500, 288_000, 580_500])
    assert_allclose(columns["estimated_ha"], [21_158, 11_686, 285_770, 581_386], atol=0.5)
    assert_allclose(columns["estimated_ha_ci95"], [6_158, 3_756, 15_510, 16_282], atol=0.6)
    assert_allclose(columns["users_accuracy"], [0.88, 0.73, 0.93, 0.96], atol=0.005)
    assert_allclose(columns["producers_accuracy"], [0.75, 0.85, 0.93, 0.96], atol=0.005)
    for expected_text in ("94.7 % ± 1.8 %", "84.7 % ± 25.4 %", "96.2 % ± 1.8 %"):
        assert expected_text in report_html


def test_assess_accuracy_logs_the_status_of_every_carolina_point(real_data_directory):
    dataset = real_datasets.CAROLINA
    points = real_data_directory / "landsat7_carolina" / "landsat96_points.shp"
    run_algorithm(
        "train",
        INPUT=dataset.image_paths,
        ROIS=dataset.roi_path,
        FIELD="id",
        NAME_FIELD="label",
        OUTPUT="model.json",
    )
    run_algorithm("classify", INPUT=dataset.image_paths, SIGNATURES="model.json", OUTPUT="map.tif")
    by_code = run_assessment("map.tif", points, field="id")
    by_name = run_assessment("map.tif", points, field="label")
    assert by_code.outputs["KAPPA"] == by_name.outputs["KAPPA"] > 0.2
    assert "752 used, 0 unlabelled, 115 outside the map, 133 on nodata" in by_name.log_text


def test_assess_accuracy_reports_unsampled_classes_and_unusable_features():
    class_map = write_raster("map.tif", np.array([[1, 1, 2, 3, 0]], "u1"), nodata=0)
    points = [*(format_point_wkt(column, 0) for column in (0, 0, 1, 2, 2, 4, 50)), None]
    reference = write_vector("points.gpkg", points, code=[1, 1, 9, 1, None, 1, 1, 1])
    outputs, columns, report_html, log_text = run_assessment(class_map, reference)
    assert "4 used, 1 unlabelled, 2 outside the map, 1 on nodata" in log_text
    assert columns["code"] == [1, 2, 3, 9]
    assert columns["users_accuracy"] == [pytest.approx(2 / 3), 0, None, None]
    assert columns["producers_accuracy"] == [pytest.approx(4 / 7), None, None, 0]
    assert outputs["OVERALL_ACCURACY"] == pytest.approx(4 / 9)
    assert 'No reference data lie on "3"' in report_html
    assert "nan" not in report_html.split("</style>")[1]


def test_assess_accuracy_gives_no_confidence_intervals_for_polygons(scene):
    class_map = write_raster("map.tif", scene.labels)
    reference = write_vector("polygons.gpkg", [format_box_wkt(0, 0, 120, 120)], code=["2"])
    outputs, columns, report_html, _ = run_assessment(class_map, reference)
    assert outputs["OVERALL_ACCURACY"] == pytest.approx((scene.labels == 2).mean())
    assert set(columns["estimated_ha_ci95"]) == {None}
    assert "not a random sample" in report_html


@pytest.fixture
def change_map():
    """Write a from-to map whose three pixels have the transitions 1 → 1, 1 → 2 and 2 → 1."""
    before_map = write_raster("before.tif", np.array([[1, 1, 2]], "u1"))
    after_map = write_raster("after.tif", np.array([[1, 2, 1]], "u1"))
    maxlik.detect_change(before_map, after_map, "change.tif")
    return "change.tif"


def test_assess_accuracy_accepts_any_spelling_of_a_transition(change_map):
    points = [format_point_wkt(column, 0) for column in range(3)]
    reference = write_vector("points.gpkg", points, code=["1 > 1", "1->2", "2001"])
    assert run_assessment(change_map, reference).outputs["OVERALL_ACCURACY"] == 1


def test_assess_accuracy_rejects_labels_that_match_no_map_class(change_map):
    reference = write_vector("points.gpkg", [format_point_wkt(0, 0)], code=["lake"])
    with expect_processing_error(maxlik.ClassError, "lake", "FIELD"):
        run_assessment(change_map, reference)
