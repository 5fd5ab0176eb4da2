"""`refine_map`: class groups, the minimum mapping unit and polygons."""

import numpy as np
import pytest
from osgeo import ogr
from scipy import ndimage

from support.gdal_io import (
    read_class_codes,
    read_class_names,
    read_legend_metadata,
    write_class_map,
    write_raster,
)

import maxlik

EIGHT_CONNECTIVITY = np.ones((3, 3))
GEOGRAPHIC_GRID = {"crs": "EPSG:4326", "transform": (10, 0.1, 0, 70, 0, -0.1)}


def test_refine_map_returns_the_paths_of_written_outputs(before_after_codes):
    result = maxlik.refine_map("a.tif", "refined.tif")
    assert (result.output, result.polygons) == ("refined.tif", None)
    result = maxlik.refine_map("a.tif", polygons="patches.gpkg")
    assert (result.output, result.polygons) == (None, "patches.gpkg")


@pytest.mark.parametrize(
    "members", ["Grass; Built-up", " built up ;GRASS;", "2;3", "2, 3", [2, "Built-up"], "grass, 3"]
)
def test_group_members_are_codes_or_names_in_any_spelling(before_after_codes, members):
    before, _ = before_after_codes
    maxlik.refine_map("a.tif", "refined.tif", groups={"Open": members})
    assert read_class_names("refined.tif") == {1: "Forest", 2: "Open", 4: "Water"}
    assert np.array_equal(read_class_codes("refined.tif"), np.where(before == 3, 2, before))


def test_wildcard_matches_only_changes_and_keeps_unchanged_classes(before_after_codes):
    before, after = before_after_codes
    groups = [("Forest loss", "Forest > *"), ("Other change", "* -> *"), ("Growth", "2 > 3")]
    rows = maxlik.refine_map("c.tif", "refined.tif", groups=groups).table

    pixel_counts = {row["name"]: row["pixels"] for row in rows}
    n_loss_pixels = ((before == 1) & (after != 1)).sum()
    n_growth_pixels = ((before == 2) & (after == 3)).sum()
    assert pixel_counts["Forest loss"] == n_loss_pixels
    assert pixel_counts["Growth"] == n_growth_pixels
    assert pixel_counts["Other change"] == (before != after).sum() - n_loss_pixels - n_growth_pixels
    class_names = read_class_names("refined.tif")
    assert class_names[1001] == "Forest (unchanged)"
    assert len(class_names) == 7
    refined_entries = read_legend_metadata("refined.tif")["classes"]
    for entry in read_legend_metadata("c.tif")["classes"]:
        assert entry["from"] != entry["to"] or entry in refined_entries


def test_commas_separate_members_with_and_without_a_wildcard(before_after_codes):
    comma_result, semicolon_result = (
        maxlik.refine_map("c.tif", "refined.tif", groups={"Both": members})
        for members in ("Forest > *, Grass > Forest", "Forest > *; Grass > Forest")
    )
    assert comma_result.table == semicolon_result.table


@pytest.mark.parametrize(
    ("groups", "error_type", "pattern"),
    [
        ({"A": "Forst"}, maxlik.ClassError, '"Forst"'),
        ({"A": "Forst > *"}, maxlik.ClassError, r'"Forst > \*"'),
        ({"A": "Forest > Grass", "B": "1002"}, maxlik.ParameterError, '"A".*"B"'),
        ({"A": ""}, maxlik.ParameterError, 'GROUPS.*"A"'),
        ("Forest", maxlik.ParameterError, "GROUPS.*Forest"),
    ],
)
def test_refine_map_rejects_invalid_groups(before_after_codes, groups, error_type, pattern):
    with pytest.raises(error_type, match=pattern):
        maxlik.refine_map("c.tif", "refined.tif", groups=groups)


@pytest.mark.parametrize(
    ("name", "value"),
    [("groups", np.arange(4)), ("min_pixels", None), ("min_pixels", np.arange(4)), ("polygons", 5)],
)
def test_refine_map_rejects_argument_of_wrong_type(before_after_codes, name, value):
    with pytest.raises(maxlik.ParameterError, match=f"(?i){name}"):
        maxlik.refine_map("a.tif", **{name: value})


@pytest.mark.parametrize("min_pixels", [4, 30, 700])
def test_minimum_mapping_unit_is_independent_of_tile_size(scene, min_pixels):
    noise_mask = np.random.default_rng(0).random((120, 120)) < 0.4
    noisy_codes = np.where(noise_mask, scene.labels.T, scene.labels)
    noisy_codes[40:50, 30:90] = 0
    path = write_raster("map.tif", noisy_codes, nodata=0)
    refined_maps = []
    for tile_size in (16, 48, 128):
        maxlik.refine_map(
            path, "refined.tif", groups={"a": "1;2"}, min_pixels=min_pixels, tile_size=tile_size
        )
        refined_maps.append(read_class_codes("refined.tif"))
    codes = refined_maps[0]
    assert all(np.array_equal(codes, refined_map) for refined_map in refined_maps[1:])
    assert np.array_equal(codes < 0, noisy_codes == 0)
    for code in np.unique(codes[codes > 0]):
        patch_ids, _ = ndimage.label(codes == code, EIGHT_CONNECTIVITY)
        assert np.bincount(patch_ids.ravel())[1:].min() >= min_pixels


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
@pytest.mark.parametrize("grid_options", [{}, GEOGRAPHIC_GRID])
def test_polygons_are_valid_patches_whose_hectares_sum_to_class_areas(suffix, grid_options):
    codes = np.random.default_rng(0).choice([1, 2, 255], (30, 40), p=[0.6, 0.3, 0.1])
    path = write_class_map("map.tif", codes, ["Wald", "Düne"], **grid_options)
    result = maxlik.refine_map(path, polygons=f"patches.{suffix}")
    dataset = ogr.Open(f"patches.{suffix}")
    features = list(dataset.GetLayer())
    assert all(feature.geometry().IsValid() for feature in features)
    for row in result.table:
        patch_hectares = [
            feature["hectares"]
            for feature in features
            if (feature["code"], feature["name"]) == (row["code"], row["name"])
        ]
        _, n_patches = ndimage.label(codes == row["code"], EIGHT_CONNECTIVITY)
        assert len(patch_hectares) == n_patches
        assert sum(patch_hectares) == pytest.approx(row["hectares"])
    if grid_options != GEOGRAPHIC_GRID:
        for feature in features:
            assert feature["hectares"] == pytest.approx(feature.geometry().Area() / 1e4)


def test_refine_map_rejects_polygons_in_a_csv_file(before_after_codes):
    with pytest.raises(maxlik.OutputError, match="patches.csv"):
        maxlik.refine_map("a.tif", polygons="patches.csv")
