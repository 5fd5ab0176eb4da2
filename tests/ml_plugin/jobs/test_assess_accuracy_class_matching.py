"""`assess_accuracy` matches reference labels to classes that were renamed, recoded or merged."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support.gdal_io import write_class_map, write_raster
from support.recording_feedback import RecordingFeedback
from support.reference_samples import (
    PIXEL_HECTARES,
    compute_accuracy_cells,
    draw_labelled_sample,
    drop_stratum_fields,
)

import maxlik
from maxlik import ClassError

CLASS_NAMES = ["Forest", "Grass", "Built-up", "Water"]
CODE_PERMUTATION = np.array([0, 3, 1, 4, 2], "u1")  # the new code, by the old one


@pytest.fixture
def true_codes():
    """Return the codes of four classes, and write them to named.tif and unnamed.tif."""
    codes = np.random.default_rng(0).integers(1, 5, (15, 16)).repeat(8, 0).repeat(8, 1).astype("u1")
    write_class_map("named.tif", codes, CLASS_NAMES)
    write_raster("unnamed.tif", codes)
    return codes


def get_row(result, class_name):
    """Return the row of `class_name` in the table of `result`."""
    return {row["name"]: row for row in result.table}[class_name]


@pytest.mark.parametrize("has_recorded_strata", [True, False])
@pytest.mark.parametrize(
    "names", [["Water", "Forest", "Town", "grass"], ["Water", "Forest", "Built up", "Grass"], None]
)
def test_labels_match_renamed_and_renumbered_classes(
    before_after_codes, names, has_recorded_strata
):
    codes, _ = before_after_codes
    points = draw_labelled_sample("a.tif", codes)
    if not has_recorded_strata:
        points = drop_stratum_fields(points)
    new_codes = np.array([0, 2, 4, 3, 1], "u1")[codes]
    if names:
        write_class_map("renumbered.tif", new_codes, names)
    else:
        write_raster("renumbered.tif", new_codes)
    assert maxlik.assess_accuracy("renumbered.tif", points).overall_accuracy == 1


def test_labels_match_the_transitions_of_a_renamed_class(before_after_codes):
    before_codes, after_codes = before_after_codes
    points = draw_labelled_sample("c.tif", 1000 * before_codes + after_codes)
    code_lookup = np.array([0, 2, 3, 1, 4])
    names = ["Town", "Forest", "Grass", "Water"]
    before_map = write_class_map("before.tif", code_lookup[before_codes], names)
    after_map = write_class_map("after.tif", code_lookup[after_codes], names)
    maxlik.detect_change(before_map, after_map, "renamed.tif")
    assert maxlik.assess_accuracy("renamed.tif", points).overall_accuracy == 1


def test_renamed_class_of_a_different_map_requires_groups(before_after_codes):
    before_codes, after_codes = before_after_codes
    points = draw_labelled_sample("a.tif", before_codes)
    class_map = write_class_map("renamed.tif", after_codes, ["Forest", "Grass", "Town", "Water"])
    with pytest.raises(ClassError, match='"Built-up".*"Town".*GROUPS'):
        maxlik.assess_accuracy(class_map, points)
    result = maxlik.assess_accuracy(class_map, points, groups={"Town": "Built-up"})
    assert result.overall_accuracy == pytest.approx((before_codes == after_codes).mean(), abs=0.05)
    assert len(result.table) == 4


def test_groups_equal_a_merged_map_even_for_a_transition_that_the_map_lacks(before_after_codes):
    before_codes, after_codes = before_after_codes
    true_transitions = 1000 * before_codes + after_codes
    top_rows = true_transitions[:40]
    top_rows[top_rows == 1001] = 1004
    points = draw_labelled_sample("c.tif", true_transitions)
    qml = Path("sample.qml").read_text("utf-8")
    assert 'name="Forest → Water" type="QString" value="1004"' in qml
    assert get_row(maxlik.assess_accuracy("c.tif", points), "Forest → Water")["code"] == 1004

    groups = {"Forest loss": "Forest > *"}
    feedback = RecordingFeedback()
    result = maxlik.assess_accuracy("c.tif", points, groups=groups, feedback=feedback)
    maxlik.refine_map("c.tif", "merged.tif", groups=groups)
    assert result == maxlik.assess_accuracy("merged.tif", points)
    loss_row = get_row(result, "Forest loss")
    true_hectares = PIXEL_HECTARES * np.isin(true_transitions, [1002, 1003, 1004]).sum()
    assert loss_row["mapped_ha"] < loss_row["low_ha"] < true_hectares < loss_row["high_ha"]
    assert not feedback.warnings


@pytest.mark.parametrize("names", [["Forest", "Forest", "Bare", "Water"], ["C", "C+", "C++", "C-"]])
def test_classes_with_equal_or_similar_names_stay_separate(true_codes, names):
    class_map = write_class_map("map.tif", true_codes, names)
    point_result = maxlik.assess_accuracy(class_map, draw_labelled_sample(class_map, true_codes))
    raster_result = maxlik.assess_accuracy(class_map, reference_map=class_map)
    assert point_result.overall_accuracy == pytest.approx(1)
    assert raster_result.overall_accuracy == pytest.approx(1)


def test_label_that_names_two_classes_requires_groups(true_codes):
    names = ["Forest", "Forest", "Bare", "Water"]
    class_map = write_class_map("map.tif", true_codes, names)
    points = draw_labelled_sample(class_map, true_codes)
    points = replace(points, labels=[names[code - 1] for code in points.labels])
    with pytest.raises(ClassError, match='"Forest".*GROUPS'):
        maxlik.assess_accuracy(class_map, points)
    result = maxlik.assess_accuracy(class_map, points, groups={"Forest": "Forest"})
    assert result.overall_accuracy == pytest.approx(1)


@pytest.mark.parametrize("groups", [{}, {"Open": "1; 4"}, {"A": 1, "B": 2, "C": 3, "D": 4}])
def test_renumbering_is_inferred_despite_classification_errors(true_codes, groups):
    map_codes = CODE_PERMUTATION[true_codes]
    map_codes[::10] = 2
    maxlik.refine_map(write_raster("renumbered.tif", map_codes), "map.tif", groups=groups)
    result = maxlik.assess_accuracy("map.tif", draw_labelled_sample("unnamed.tif", true_codes))
    assert result.overall_accuracy == pytest.approx(0.925, abs=0.04)


def test_renumbering_with_many_errors_is_rejected(true_codes):
    map_codes = CODE_PERMUTATION[true_codes]
    map_codes[::2] = 2
    class_map = write_raster("renumbered.tif", map_codes)
    points = draw_labelled_sample("unnamed.tif", true_codes)
    with pytest.raises(ClassError, match="renumbered.*GROUPS"):
        maxlik.assess_accuracy(class_map, points)


@pytest.mark.parametrize("groups", [{"Open": "2; 3"}, {"Built-up": "Grass", "Rock": "Built-up"}])
def test_labels_match_the_members_of_a_merged_map_by_name_and_by_code(true_codes, groups):
    maxlik.refine_map("named.tif", "merged.tif", groups=groups)
    points = draw_labelled_sample("named.tif", true_codes)
    for reference in (points, replace(points, recorded={})):
        assert maxlik.assess_accuracy("merged.tif", reference).overall_accuracy == pytest.approx(1)


def test_class_that_the_sampled_map_lacked_is_not_estimated_as_zero(true_codes):
    maxlik.refine_map("named.tif", "merged.tif", groups={"Grass": "Grass; Built-up"})
    points = draw_labelled_sample("merged.tif", np.where(true_codes == 3, 2, true_codes))
    with pytest.raises(ClassError, match='"Built-up".*GROUPS'):
        maxlik.assess_accuracy("named.tif", points)
    result = maxlik.assess_accuracy("named.tif", points, groups={"Grass": "Built-up"})
    assert result.overall_accuracy == pytest.approx(1)


def test_label_may_end_in_a_full_stop(true_codes):
    points = draw_labelled_sample("named.tif", true_codes)
    typed_points = replace(points, labels=[CLASS_NAMES[code - 1] + "." for code in points.labels])
    assert compute_accuracy_cells("named.tif", typed_points) == pytest.approx(
        compute_accuracy_cells("named.tif", points)
    )
