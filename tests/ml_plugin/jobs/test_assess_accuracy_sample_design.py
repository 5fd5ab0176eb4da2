"""`assess_accuracy` recovers the sampling design, also for another map or a part of the area."""

from dataclasses import replace

import numpy as np
import pytest
from osgeo import gdal, ogr

from support.gdal_io import write_class_map, write_raster
from support.recording_feedback import RecordingFeedback
from support.reference_samples import (
    PIXEL_HECTARES,
    compute_accuracy_cells,
    draw_labelled_sample,
    drop_stratum_fields,
)

import maxlik
from maxlik import SampleDesignError
from maxlik.ml_plugin.common.options import Allocation

CLASS_NAMES = ["Forest", "Grass", "Built-up", "Water"]


@pytest.fixture
def rare_class_codes():
    """Return true codes with 5 % of class 2, and write two maps of them.

    sampled.tif has 1 % errors. other.tif omits half of class 2.
    """
    rng = np.random.default_rng(1)
    true_codes = (rng.random((200, 200)) < 0.05).astype("u1") + 1
    error_mask = rng.random(true_codes.shape) < 0.01
    write_raster("sampled.tif", np.where(error_mask, 3 - true_codes, true_codes).astype("u1"))
    omission_mask = rng.random(true_codes.shape) < 0.5
    write_raster("other.tif", np.where(omission_mask, 1, true_codes).astype("u1"))
    return true_codes


@pytest.fixture
def parcel_codes():
    """Return the codes of parcels of four classes, and write them to map.tif."""
    codes = np.random.default_rng(0).integers(1, 5, (15, 16)).repeat(8, 0).repeat(8, 1).astype("u1")
    write_class_map("map.tif", codes, CLASS_NAMES)
    return codes


@pytest.mark.parametrize("path", ["sample.gpkg", "sample.shp", "sample.csv"])
def test_sample_with_recorded_strata_assesses_another_map(rare_class_codes, path):
    points = draw_labelled_sample(
        "sampled.tif", rare_class_codes, path, allocation=Allocation.EQUAL
    )
    _, sampled_row = maxlik.assess_accuracy("sampled.tif", points).table
    _, other_row = maxlik.assess_accuracy("other.tif", points).table
    true_hectares = PIXEL_HECTARES * (rare_class_codes == 2).sum()
    assert other_row["estimated_ha"] == pytest.approx(sampled_row["estimated_ha"])
    assert other_row["low_ha"] < true_hectares < other_row["high_ha"]
    assert other_row["users_accuracy"] == 1
    assert other_row["producers_accuracy"] == pytest.approx(0.5, abs=0.1)


def test_sample_without_recorded_strata_needs_strata_for_another_map(rare_class_codes):
    points = draw_labelled_sample("sampled.tif", rare_class_codes, allocation=Allocation.EQUAL)
    points_without_strata = drop_stratum_fields(points)
    assert compute_accuracy_cells("sampled.tif", points_without_strata) == pytest.approx(
        compute_accuracy_cells("sampled.tif", points)
    )
    with pytest.raises(SampleDesignError, match='"map_code".*STRATA'):
        maxlik.assess_accuracy("other.tif", points_without_strata)
    with pytest.raises(SampleDesignError, match='"other.tif".*STRATA'):
        maxlik.assess_accuracy("other.tif", points_without_strata, strata="other.tif")
    assert compute_accuracy_cells(
        "other.tif", points_without_strata, strata="sampled.tif"
    ) == pytest.approx(compute_accuracy_cells("other.tif", points))


def test_points_outside_a_clipped_map_need_no_label(rare_class_codes):
    gdal.Translate("clipped.tif", "sampled.tif", srcWin=[0, 0, 80, 200]).FlushCache()
    points = draw_labelled_sample(
        "sampled.tif", rare_class_codes, size=2000, allocation=Allocation.EQUAL
    )
    max_x = 5e5 + 80 * 30
    inside_labels = [
        label if ogr.CreateGeometryFromWkb(wkb).GetX() < max_x else None
        for label, wkb in zip(points.labels, points.geometries)
    ]
    result = maxlik.assess_accuracy("clipped.tif", replace(points, labels=inside_labels))
    assert result == maxlik.assess_accuracy("clipped.tif", points)
    true_hectares = PIXEL_HECTARES * (rare_class_codes[:, :80] == 2).sum()
    assert result.table[1]["estimated_ha"] == pytest.approx(true_hectares, rel=0.12)


def test_sample_of_a_clipped_map_warns_about_the_uncovered_fraction(rare_class_codes):
    gdal.Translate("clipped.tif", "sampled.tif", srcWin=[0, 0, 80, 200]).FlushCache()
    feedback = RecordingFeedback()
    points = draw_labelled_sample("clipped.tif", rare_class_codes)
    maxlik.assess_accuracy("sampled.tif", points, feedback=feedback)
    assert "exclude 60.0% of the map" in feedback.warnings[0]


def test_clipped_map_accepts_the_complete_sample_and_rejects_a_clipped_one(parcel_codes):
    points = draw_labelled_sample("map.tif", parcel_codes)
    clipped_map = write_class_map("clipped.tif", parcel_codes[:60], CLASS_NAMES)
    table = maxlik.assess_accuracy(clipped_map, points).table
    total_hectares = sum(row["estimated_ha"] for row in table)
    assert total_hectares == pytest.approx(PIXEL_HECTARES * 60 * 128, rel=0.15)
    gdal.VectorTranslate("clipped.gpkg", "sample.gpkg", spatFilter=[5e5, 5e6 - 1800, 6e5, 5e6])
    with pytest.raises(SampleDesignError, match="clipped"):
        maxlik.assess_accuracy(clipped_map, "clipped.gpkg", "map_code")


def test_duplicate_points_count_once(parcel_codes):
    points = draw_labelled_sample("map.tif", parcel_codes)
    duplicated_points = replace(
        points,
        geometries=2 * list(points.geometries),
        ids=(),
        labels=[*points.labels, *[None] * 100, *points.labels[100:]],
        recorded={field: 2 * list(values) for field, values in points.recorded.items()},
    )
    feedback = RecordingFeedback()
    assert compute_accuracy_cells("map.tif", duplicated_points, feedback=feedback) == pytest.approx(
        compute_accuracy_cells("map.tif", points)
    )
    assert "500 used, 100 unlabelled" in feedback.text
    assert "400 duplicated" in feedback.text
