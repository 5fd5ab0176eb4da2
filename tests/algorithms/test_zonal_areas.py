"""The algorithm `maxlik:zonalareas`, alone and in a Processing model."""

import pytest

from support import EXAMPLE_DATA_DIRECTORY
from support.gdal_io import read_table
from support.qgis_app import run_algorithm, run_processing_model

TRUE_LOSS_HECTARES = 251.2  # printed by the simulation of the example data


def get_example_path(name):
    return str(EXAMPLE_DATA_DIRECTORY / f"simulated_{name}")


def test_forest_loss_model_estimates_true_loss_by_district():
    results = run_processing_model(
        "forest_loss_by_district",
        before=[get_example_path("before.tif")],
        after=[get_example_path("after.tif")],
        rois=get_example_path("rois.geojson"),
        class_field="class",
        districts=get_example_path("districts.geojson"),
        district_field="name",
    )
    rows = results["zones:Areas by district"].getFeatures()
    loss_by_zone = {row["zone"]: row["hectares"] for row in rows if row["name"] == "Forest loss"}
    assert max(loss_by_zone, key=loss_by_zone.get) == "North"
    assert sum(loss_by_zone.values()) == pytest.approx(TRUE_LOSS_HECTARES, rel=0.02)

    run_algorithm(
        "assessaccuracy",
        INPUT=results["refine:Forest loss map"],
        REFERENCE=get_example_path("change_reference.geojson"),
        OUTPUT="accuracy.gpkg",
    )
    (loss_row,) = (row for row in read_table("accuracy.gpkg") if row["name"] == "Forest loss")
    assert loss_row["low_ha"] < TRUE_LOSS_HECTARES < loss_row["high_ha"] < 1.2 * TRUE_LOSS_HECTARES


def test_zonal_areas_without_zones_returns_one_row_per_class(scene):
    run_algorithm("classify", INPUT=[scene.image], SIGNATURES=scene.signatures, OUTPUT="map.tif")
    results = run_algorithm("zonalareas", INPUT="map.tif", OUTPUT="TEMPORARY_OUTPUT")
    assert len(list(results["OUTPUT"].getFeatures())) == 4
