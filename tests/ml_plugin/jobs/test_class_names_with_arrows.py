"""A class whose name contains ">" is an ordinary class in every tool."""

import re
from dataclasses import replace
from html import unescape
from pathlib import Path

import numpy as np
import pytest

from support.gdal_io import (
    format_box_wkt,
    read_class_names,
    read_legend_metadata,
    read_table,
    write_raster,
    write_vector,
)
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik.ml_plugin.common.errors import ClassError, ParameterError
from maxlik.ml_plugin.core.accuracy.reference_labels import (
    ReferenceLabelOptions,
    list_reference_classes,
)
from maxlik.ml_plugin.core.legend.legend import MapClass
from maxlik.ml_plugin.io.raster.stored_legend import StoredLegend
from maxlik.ml_plugin.io.vector.reader import read_features

TREES = "Tree cover >40%"
CLASS_NAMES = {1: "Built", 2: TREES, 3: "Water"}
# Three vertical stripes. Trees are lost in the top rows, and gained in the bottom rows.
BEFORE_CODES = np.tile(np.repeat([1, 2, 3], 20), (60, 1))
AFTER_CODES = BEFORE_CODES.copy()
AFTER_CODES[:10, 20:40] = 1
AFTER_CODES[55:, 40:] = 2


@pytest.fixture(autouse=True)
def _class_and_change_maps():
    """Write the class maps before.tif and after.tif, and their change map change.tif."""
    rng = np.random.default_rng(0)
    for name, codes in (("before", BEFORE_CODES), ("after", AFTER_CODES)):
        write_raster(f"{name}_image.tif", rng.normal(100 * codes, 3, (3, 60, 60)).astype("f4"))
    boxes = [format_box_wkt(column, row, 10, 8) for column in (5, 25, 45) for row in (15, 35)]
    write_vector("rois.gpkg", boxes, cover=np.repeat(list(CLASS_NAMES.values()), 2))
    signatures = maxlik.train("before_image.tif", "rois.gpkg", "cover", covariance="per_class")
    for name in ("before", "after"):
        maxlik.classify(f"{name}_image.tif", signatures, f"{name}.tif")
    maxlik.detect_change("before.tif", "after.tif", "change.tif")


def build_label_options(class_map):
    legend = StoredLegend(maxlik.Image(class_map).bands[0]).legend
    return ReferenceLabelOptions(list_reference_classes(legend), legend)


def count_pixels_by_name(result):
    return {row["name"]: row["pixels"] for row in result.table}


def draw_labelled_sample(class_map, labels_by_code):
    maxlik.sample_map(class_map, "sample.gpkg", size=100)
    points = read_features("sample.gpkg", "map_code")
    labels = [labels_by_code[code] for code in points.labels]
    return replace(points, labels=labels, field="reference")


def count_strata(class_map, buffer):
    maxlik.sample_map(class_map, "sample.gpkg", buffer=buffer)
    return {row["stratum"]: row["stratum_px"] for row in read_table("sample.gpkg")}


def test_train_and_classify_keep_the_class_name():
    assert read_class_names("before.tif") == CLASS_NAMES


def test_detect_change_has_the_class_at_either_end_of_a_transition():
    assert read_class_names("change.tif") == {
        1001: "Built (unchanged)",
        2001: f"{TREES} → Built",
        2002: f"{TREES} (unchanged)",
        3002: f"Water → {TREES}",
        3003: "Water (unchanged)",
    }


@pytest.mark.parametrize(
    ("show", "faded_code"),
    [(f"{TREES} > Built", 3002), (f"{TREES} -> *", 3002), (f"* > {TREES}", 2001)],
)
def test_show_selects_transitions_of_the_class(show, faded_code):
    maxlik.detect_change("before.tif", "after.tif", "shown.tif", show=show)
    style = Path("shown.qml").read_text("utf-8")
    rows = read_legend_metadata("shown.tif")["classes"]
    assert [row["code"] for row in rows if row["color"] not in style] == [faded_code]


def test_show_rejects_the_class_name_alone():
    with pytest.raises(ParameterError, match=f"SHOW.*{TREES}"):
        maxlik.detect_change("before.tif", "after.tif", "shown.tif", show=TREES)


@pytest.mark.parametrize("members", [f"{TREES}; Water", "tree cover > 40%, water"])
def test_refine_map_merges_the_class(members):
    result = maxlik.refine_map("before.tif", "merged.tif", groups={"Natural": members})
    assert count_pixels_by_name(result) == {"Built": 1200, "Natural": 2400}
    assert not build_label_options("merged.tif").is_change_map


@pytest.mark.parametrize("pattern", ["* > *", "Tree cover > *"])
def test_refine_map_finds_no_transition_in_a_class_map(pattern):
    with pytest.raises(ClassError, match=re.escape(pattern)):
        maxlik.refine_map("before.tif", "merged.tif", groups={"Change": pattern})


@pytest.mark.parametrize(
    ("members", "expected_pixel_count"),
    [
        (f"{TREES} > *", 200),
        (f"{TREES} > Built", 200),
        (f"* > {TREES}", 100),
        (f"3 -> {TREES}", 100),
        (f"{TREES} > {TREES}", 1000),
    ],
)
def test_refine_map_merges_transitions_of_the_class(members, expected_pixel_count):
    result = maxlik.refine_map("change.tif", "merged.tif", groups={"Group": members})
    assert count_pixels_by_name(result)["Group"] == expected_pixel_count


def test_zonal_areas_lists_changes_before_unchanged_classes():
    assert count_pixels_by_name(maxlik.zonal_areas("before.tif"))[TREES] == 1200
    maxlik.zonal_areas("change.tif", report="report.html")
    table = unescape(Path("report.html").read_text("utf-8")).partition("<table")[2]
    assert table.index(f"{TREES} → Built") < table.index(f"Water → {TREES}")
    assert table.index(f"Water → {TREES}") < table.index(f"{TREES} (unchanged)")


def test_sample_map_rejects_a_buffer_on_the_class_map():
    with pytest.raises(ParameterError, match="(?i)buffer"):
        maxlik.sample_map("before.tif", "sample.gpkg", buffer=1)


@pytest.mark.parametrize(
    "groups", [None, {"Loss >1 ha": f"{TREES} > *", "Gain": "* > 2", "Rest": "1001; 2002; 3003"}]
)
def test_sample_map_buffers_only_the_changes(groups):
    maxlik.refine_map("change.tif", "merged.tif", groups=groups)
    pixel_counts = count_strata("merged.tif", buffer=1)
    assert pixel_counts[max(pixel_counts)] == (11 * 22 - 200) + (6 * 21 - 100)


@pytest.mark.parametrize(
    ("class_map", "labels_by_code"),
    [
        ("before.tif", CLASS_NAMES),
        ("before.tif", {**CLASS_NAMES, 2: "tree cover > 40%"}),
        (
            "change.tif",
            {
                1001: "Built > Built",
                2001: f"{TREES} > Built",
                2002: f"{TREES} > {TREES}",
                3002: f"Water -> {TREES}",
                3003: "Water (unchanged)",
            },
        ),
    ],
)
def test_assess_accuracy_resolves_typed_labels(class_map, labels_by_code):
    feedback = RecordingFeedback()
    points = draw_labelled_sample(class_map, labels_by_code)
    result = maxlik.assess_accuracy(class_map, points, feedback=feedback)
    assert result.overall_accuracy == pytest.approx(1)
    assert len(result.table) == len(labels_by_code)
    assert not feedback.warnings


def test_assess_accuracy_follows_a_renaming_of_the_class():
    points = draw_labelled_sample("before.tif", CLASS_NAMES)
    renamed_map = maxlik.Raster("before.tif", classes=[MapClass(2, "Forest", "#117733")])
    assert maxlik.assess_accuracy(renamed_map, points).overall_accuracy == pytest.approx(1)


def test_label_options_of_the_class_map_have_one_date():
    options = build_label_options("before.tif")
    assert (options.is_change_map, options.n_dates) == (False, 1)
    assert options.option_names == list(CLASS_NAMES.values())


@pytest.mark.parametrize(
    ("groups", "expected_name"), [(None, f"{TREES} → Water"), ({"Loss": f"{TREES} > *"}, "Loss")]
)
def test_label_options_of_the_change_map_offer_the_class_on_both_dates(groups, expected_name):
    maxlik.refine_map("change.tif", "merged.tif", groups=groups)
    options = build_label_options("merged.tif")
    assert (options.is_change_map, options.n_dates) == (True, 2)
    assert sorted(options.option_names) == list(CLASS_NAMES.values())
    indices = [options.option_names.index(name) for name in (TREES, "Water")]
    assert options.get_reference_class(indices).name == expected_name


def test_a_transition_that_the_layer_style_renames_stays_a_change():
    styled_map = maxlik.Raster("change.tif", classes=[MapClass(2001, "Clearing", "#ff0000")])
    maxlik.refine_map(styled_map, "renamed.tif")
    maxlik.refine_map("renamed.tif", "merged.tif", groups={"Loss": f"{TREES} > *"})
    expected_strata = count_strata("change.tif", buffer=1)
    for class_map in (styled_map, "renamed.tif", "merged.tif"):
        assert count_strata(class_map, buffer=1) == expected_strata
