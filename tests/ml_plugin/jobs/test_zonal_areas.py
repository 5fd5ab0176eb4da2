"""`zonal_areas`: pixel counts and hectares by zone, and zones that are not inside the map."""

import html
from pathlib import Path

import numpy as np
import pytest
from osgeo import ogr, osr

from support.gdal_io import (
    UTM_CRS,
    create_spatial_reference,
    format_box_wkt,
    format_point_wkt,
    rasterize_with_gdal,
    write_class_map,
    write_raster,
    write_vector,
)
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik.ml_plugin.engine.tasks import zonal_counts

PIXEL_HECTARES = 0.09
WGS84_HECTARES = 51_006_562_172  # the surface area of the ellipsoid


def test_zonal_areas_returns_the_paths_of_written_outputs(before_after_codes):
    result = maxlik.zonal_areas("a.tif", output="areas.csv")
    assert (result.output, result.report) == ("areas.csv", None)
    result = maxlik.zonal_areas("a.tif", report="report.html")
    assert (result.output, result.report) == (None, "report.html")


@pytest.mark.parametrize(("name", "value"), [("zones", 5), ("zone_field", 5), ("report", True)])
def test_zonal_areas_rejects_argument_of_wrong_type(before_after_codes, name, value):
    with pytest.raises(maxlik.ParameterError, match=f"(?i){name}"):
        maxlik.zonal_areas("a.tif", **{name: value})


@pytest.mark.parametrize("seed", range(8))
def test_overlapping_zones_in_another_crs_match_gdal_rasterization(seed, monkeypatch):
    monkeypatch.setattr(zonal_counts, "_MAX_SEGMENTS_PER_BATCH", 500)
    rng = np.random.default_rng(seed)
    codes = rng.integers(0, 4, (30, 40)).repeat(3, 0).repeat(1 + seed % 3, 1).astype("u1")
    path = write_raster("map.tif", codes, nodata=0)
    discs = []
    for _ in range(9):
        center = ogr.CreateGeometryFromWkt(format_point_wkt(*rng.uniform(0, 40, 2)))
        discs.append(center.Buffer(rng.uniform(99, 900)))
    disc_names = rng.choice(list("abcde"), 9).tolist()

    expected_counts = {}
    for zone_name in set(disc_names):
        wkts = [disc.ExportToWkt() for disc, name in zip(discs, disc_names) if name == zone_name]
        zone_mask = rasterize_with_gdal(write_vector(f"{zone_name}.gpkg", wkts), path) >= 0
        for code, n_pixels in enumerate(np.bincount(codes[zone_mask])):
            if code and n_pixels:
                expected_counts[zone_name, code] = n_pixels

    to_wgs84 = osr.CoordinateTransformation(
        create_spatial_reference(UTM_CRS), create_spatial_reference("EPSG:4326")
    )
    for disc in discs:
        disc.Transform(to_wgs84)
    wkts = [disc.ExportToWkt() for disc in discs]
    zones = write_vector("zones.gpkg", wkts, "EPSG:4326", name=disc_names)
    rows = maxlik.zonal_areas(path, zones, "name", tile_size=32).table
    assert {(row["zone"], row["code"]): row["pixels"] for row in rows} == expected_counts
    assert all(row["hectares"] == pytest.approx(PIXEL_HECTARES * row["pixels"]) for row in rows)
    assert sum(row["percent"] for row in rows) == pytest.approx(100 * len(set(disc_names)))


def test_hectares_in_a_geographic_crs_are_ellipsoidal_areas():
    transform = (-180, 1, 0, 90, 0, -1)
    path = write_class_map(
        "map.tif", np.ones((180, 360)), ["Earth"], crs="EPSG:4326", transform=transform
    )
    (global_row,) = maxlik.zonal_areas(path).table
    assert global_row["zone"] == "Whole map"
    assert global_row["hectares"] == pytest.approx(WGS84_HECTARES, rel=1e-4)

    boxes = [format_box_wkt(0, top, 90, 30, transform) for top in (0, 60)]
    zones = write_vector("zones.gpkg", boxes, "EPSG:4326", number=[7, 9])
    polar_row, tropical_row = maxlik.zonal_areas(path, zones, "number").table
    assert polar_row["zone"] == 7
    assert polar_row["pixels"] == tropical_row["pixels"]
    assert tropical_row["hectares"] / polar_row["hectares"] == pytest.approx(3.7, abs=0.02)


def test_zonal_areas_warns_of_zones_outside_the_map_and_escapes_names(before_after_codes):
    markup_name, formula_name = "<b>north</b>", "=edge"
    boxes_by_name = {
        markup_name: format_box_wkt(0, 0, 120, 50),
        formula_name: format_box_wkt(100, 100, 50, 9),  # partly outside the map
        "outside": format_box_wkt(500, 0, 9, 9),
        None: format_box_wkt(0, 60, 9, 9),
    }
    zones = write_vector("zones.gpkg", list(boxes_by_name.values()), name=list(boxes_by_name))
    feedback = RecordingFeedback()
    result = maxlik.zonal_areas(
        "c.tif", zones, "name", "areas.csv", report="report.html", feedback=feedback
    )
    assert {row["zone"] for row in result.table} == {markup_name, formula_name, "(no name)"}
    assert '"outside"' in feedback.warnings[0]
    assert f'"{formula_name}"' in feedback.warnings[1]
    page = Path("report.html").read_text("utf-8")
    assert markup_name not in page
    assert markup_name in html.unescape(page)
    assert f"'{formula_name}" in Path("areas.csv").read_text("utf-8")


def test_zonal_areas_fails_if_no_zone_overlaps_the_map(before_after_codes):
    zones = write_vector("zones.gpkg", [format_box_wkt(500, 0, 9, 9)])
    with pytest.raises(maxlik.GeoreferencingError, match='ZONES overlaps "c'):
        maxlik.zonal_areas("c.tif", zones)


def test_continental_zones_count_only_if_they_contain_the_map():
    path = write_raster("map.tif", np.ones((20, 30), "u1"))  # at 15° E, 45° N
    bounds_by_name = {
        "world": (-180, -90, 180, 90),
        "Eurasia": (-10, 0, 180, 80),
        "Pacific": (-170, -10, -160, 10),
        "tropics": (-180, -23, 180, 23),
    }
    wkts = [
        f"POLYGON(({west} {south},{east} {south},{east} {north},{west} {north},{west} {south}))"
        for west, south, east, north in bounds_by_name.values()
    ]
    zones = write_vector("zones.gpkg", wkts, "EPSG:4326", name=list(bounds_by_name))
    rows = maxlik.zonal_areas(path, zones, "name").table
    assert {row["zone"]: row["pixels"] for row in rows} == {"world": 600, "Eurasia": 600}
