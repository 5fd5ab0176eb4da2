"""The diagnostics of `train` in the log, the `suspects` output and the report."""

import re
from pathlib import Path

import numpy as np
import pytest
from osgeo import ogr

from support.gdal_io import format_box_wkt, read_raster, read_table, write_raster, write_vector
from support.parcel_scene import (
    CLASSIFY_GUI_DEFAULTS,
    TRAIN_GUI_DEFAULTS,
    classify_image,
    train_signatures,
    write_parcel_scene,
)
from support.recording_feedback import RecordingFeedback

import maxlik


def test_train_reports_a_mislabelled_roi_and_does_not_advise_merging():
    write_parcel_scene(1)
    roi_dataset = ogr.Open("rois.gpkg", update=1)
    feature = roi_dataset.GetLayer().GetFeature(5)
    true_code, roi_geometry = feature["code"], feature.geometry().Clone()
    feature["code"] = wrong_code = true_code % 3 + 1
    roi_dataset.GetLayer().SetFeature(feature)
    del roi_dataset

    feedback = RecordingFeedback()
    train_signatures(suspects="suspects.gpkg", report="report.html", feedback=feedback)

    (row,) = read_table("suspects.gpkg")
    assert (row["feature"], row["class"], row["looks_like"]) == (5, str(wrong_code), str(true_code))
    suspects_dataset = ogr.Open("suspects.gpkg")
    suspect = suspects_dataset.GetLayer().GetNextFeature()
    assert suspect.geometry().SymDifference(roi_geometry).Area() == 0
    terms_in_log_order = "Cross-validation accuracy", "Feature 5", "shrinkage"
    offsets = [feedback.text.index(term) for term in terms_in_log_order]
    assert offsets == sorted(offsets)
    assert "Merge" not in feedback.text + Path("report.html").read_text("utf-8")


def test_train_identifies_a_mislabelled_block_of_a_label_raster_by_its_location():
    codes = write_parcel_scene(1).astype("u1")
    codes[:16, :16] = codes[0, 0] % 3 + 1
    feedback = RecordingFeedback()
    label_path = write_raster("labels.tif", codes)
    maxlik.train("image.tif", labels=label_path, suspects="suspects.gpkg", feedback=feedback)
    assert [row["feature"] for row in read_table("suspects.gpkg")] == [None]
    assert "row 0, column 0" in feedback.text


@pytest.mark.parametrize("seed", range(3))
def test_one_label_error_among_few_rois_is_not_reported_as_class_overlap(seed):
    noise = np.random.default_rng(seed).normal(size=(2, 10, 70))
    write_raster("image.tif", np.where(np.arange(70) < 30, 50, 20) + noise)
    boxes = [format_box_wkt(column, 0, 10, 10) for column in range(0, 70, 10)]
    write_vector("rois.gpkg", boxes, code=4 * ["Forest"] + 3 * ["Water"])
    feedback = RecordingFeedback()
    train_signatures(feedback=feedback)
    assert 'Feature 4 is labelled "Forest" but looks like "Water"' in feedback.text
    assert "confused" not in feedback.text
    assert "Merge" not in feedback.text


def test_train_reports_overlapping_classes_and_no_mislabelled_roi():
    write_parcel_scene(15)
    feedback = RecordingFeedback()
    train_signatures(feedback=feedback, suspects="suspects.gpkg")
    assert "low spectral separability" in feedback.text
    assert "Merge" in feedback.text
    assert read_table("suspects.gpkg") == []


def test_logged_accuracy_and_overlap_account_for_spatial_context():
    true_codes, feedback = write_parcel_scene(8), RecordingFeedback()
    signatures = train_signatures(feedback=feedback, **TRAIN_GUI_DEFAULTS)
    map_accuracy = (classify_image(signatures, **CLASSIFY_GUI_DEFAULTS) == true_codes).mean()
    logged_percent = float(re.search(r"Cross-validation accuracy: (\d+)%", feedback.text)[1])
    assert logged_percent == pytest.approx(100 * map_accuracy, abs=3)
    assert "Merge" not in feedback.text


@pytest.mark.parametrize(("last_band_gain", "expected_chart_count"), [(1, 1), (1e-3, 2)])
def test_report_plots_a_band_of_another_magnitude_separately(last_band_gain, expected_chart_count):
    write_parcel_scene(1, n_bands=4)
    pixels = read_raster("image.tif")
    pixels[-1] *= last_band_gain
    write_raster("image.tif", pixels)
    train_signatures(report="report.html")
    report_html = Path("report.html").read_text("utf-8")
    assert report_html.count("Spectral profile ") == expected_chart_count
