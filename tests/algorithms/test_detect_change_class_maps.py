"""Post-classification comparison of two class maps, through Processing."""

import numpy as np
from osgeo import gdal
from qgis.core import QgsPalettedRasterRenderer, QgsRasterLayer
from qgis.PyQt.QtGui import QColor
from scipy import ndimage

from support.change_detection import run_change_detection
from support.gdal_io import (
    GEOTRANSFORM,
    format_box_wkt,
    read_class_codes,
    read_class_names,
    read_legend_metadata,
    read_raster,
    read_table,
    write_raster,
    write_vector,
)
from support.processing_errors import expect_processing_error
from support.qgis_app import RecordingProcessingFeedback, run_algorithm

from maxlik.ml_plugin.common.errors import GeoreferencingError
from maxlik.ml_plugin.common.options import Method

# Class 1 in the left half and class 2 in the right half, (20, 20).
TWO_CLASS_CODES = np.repeat([[1] * 10 + [2] * 10], 20, axis=0).astype("u1")


def read_transition_counts():
    """Return the pixel counts of the transition table by (from code, to code)."""
    rows = read_table("transitions.gpkg")
    return {(row["from_code"], row["to_code"]): row["pixels"] for row in rows}


def write_named_map(path, codes, category_names):
    """Write a class map without nodata, whose `category_names` start at code 0."""
    write_raster(path, np.array(codes, "u1"))
    dataset = gdal.Open(path, gdal.GA_Update)
    dataset.GetRasterBand(1).SetCategoryNames(category_names)
    return path


def create_styled_layer(path, codes, names_by_code):
    """Write `codes` to `path`, and return a layer that has the class names only in its style."""
    layer = QgsRasterLayer(write_raster(path, codes))
    classes = [
        QgsPalettedRasterRenderer.Class(code, QColor("red"), name)
        for code, name in names_by_code.items()
    ]
    layer.setRenderer(QgsPalettedRasterRenderer(layer.dataProvider(), 1, classes))
    return layer


def test_comparison_reproduces_the_plum_island_transition_matrix(real_data_directory):
    paths = [real_data_directory / "plum_island" / f"lu_pie_{year}.tif" for year in (1985, 1991)]
    feedback = RecordingProcessingFeedback()
    change_flags = run_change_detection(*paths, feedback, REPORT="report.html")
    counts = read_transition_counts()
    matrix = [
        [counts.get((from_code, to_code), 0) for to_code in (1, 2, 3)] for from_code in (1, 2, 3)
    ]
    assert matrix == [[46672, 1926, 415], [0, 37085, 37], [359, 1339, 25730]]
    before_codes, after_codes = (read_raster(path).astype(int) for path in paths)
    expected_codes = np.where(before_codes, before_codes * 1000 + after_codes, -1)
    assert np.array_equal(read_class_codes("change.tif"), expected_codes)
    assert np.array_equal(change_flags, np.where(before_codes, before_codes != after_codes, -1))
    assert 2001 not in read_class_names("change.tif")
    assert Method.COMPARISON.full_name in feedback.text


def test_comparison_matches_classes_by_name_unless_match_names_is_off():
    before = write_named_map("before.tif", [[1, 1, 2, 2, 3]], ["", "Forest", "Water", "Snow"])
    after = write_named_map("after.tif", [[2, 3, 1, 1, 1]], ["", "water", "Forest", "Built"])
    assert run_change_detection(before, after, REPORT="report.html").tolist() == [[0, 1, 0, 0, 1]]
    assert read_class_names("change.tif")[1003] == "Forest → Built"
    entries = read_legend_metadata("change.tif")["classes"]
    assert (1003, 1, 3) in {(entry["code"], entry["from"], entry["to"]) for entry in entries}
    assert run_change_detection(before, after, MATCH_NAMES=False).tolist() == [[1, 1, 1, 1, 1]]


def test_comparison_reads_class_names_from_a_layer_style_or_a_qml_file():
    before = create_styled_layer("before.tif", TWO_CLASS_CODES, {1: "Built-up", 2: "Water"})
    after = create_styled_layer("after.tif", 3 - TWO_CLASS_CODES, {1: "WATER", 2: "built_up"})
    after.saveNamedStyle("after.qml")
    assert not run_change_detection(before, "after.tif").any()
    assert [row["from_name"] for row in read_table("transitions.gpkg")] == ["Built-up", "Water"]


def test_comparison_merges_classes_with_the_same_name():
    names_by_code = {1: "Crop", 2: "Crop", 3: "Water"}
    after_codes = 3 - TWO_CLASS_CODES
    after_codes[:5] = 3
    before = create_styled_layer("before.tif", TWO_CLASS_CODES, names_by_code)
    after = create_styled_layer("after.tif", after_codes, names_by_code)
    assert run_change_detection(before, after).sum() == 100
    rows = [(row["to_name"], row["pixels"]) for row in read_table("transitions.gpkg")]
    assert rows == [("Crop", 300), ("Water", 100)]


def test_comparison_outputs_nodata_for_unclassified_and_nodata_pixels(scene):
    run_algorithm(
        "classify",
        INPUT=[scene.image],
        SIGNATURES=scene.signatures,
        REJECT_FRACTION=0.1,
        OUTPUT="before.tif",
    )
    nodata_column_mask = np.arange(120) < 9
    write_raster("after.tif", np.where(nodata_column_mask, np.nan, scene.labels).astype("f4"))
    nodata_mask = (read_raster("before.tif") == 0) | nodata_column_mask
    change_flags = run_change_detection("before.tif", "after.tif")
    assert np.array_equal(change_flags, np.where(nodata_mask, -1, 0))


def test_comparison_supports_code_zero_hundreds_of_classes_and_extreme_codes():
    rng = np.random.default_rng(0)
    for class_codes in (np.arange(300), np.array([0, 70_000, -5, 12])):
        before_codes, after_codes = rng.choice(class_codes, (2, 60, 60))
        change_flags = run_change_detection(
            write_raster("before.tif", before_codes.astype("f8")),
            write_raster("after.tif", after_codes.astype("i4")),
            METHOD=Method.COMPARISON.value,
            REPORT="report.html",
        )
        assert np.array_equal(change_flags, before_codes != after_codes)
        entries = read_legend_metadata("change.tif")["classes"]
        pairs_by_code = {entry["code"]: (entry["from"], entry["to"]) for entry in entries}
        decoded_pairs = [pairs_by_code[code] for code in read_raster("change.tif").ravel()]
        assert decoded_pairs == list(zip(before_codes.ravel(), after_codes.ravel()))


def test_maps_on_different_grids_are_aligned_over_their_overlap(scene):
    before = write_raster("before.tif", scene.truth.astype("u1"))
    left, top = GEOTRANSFORM[0] + 600, GEOTRANSFORM[3] - 1200
    upsampled_codes = scene.truth[40:, 20:].repeat(3, 0).repeat(3, 1).astype("u1")
    after = write_raster("after.tif", upsampled_codes, transform=(left, 10, 0, top, 0, -10))
    feedback = RecordingProcessingFeedback()
    change_flags = run_change_detection(before, after, feedback)
    assert (change_flags.shape, change_flags.any()) == ((80, 100), False)
    assert gdal.Open("changed.tif").GetGeoTransform() == (left, 30, 0, top, 0, -30)
    assert "100 × 80" in feedback.text

    gdal.Warp("geographic.tif", after, dstSRS="EPSG:4326", dstNodata=0)
    change_flags = run_change_detection(before, "geographic.tif")
    assert ((change_flags == 0).sum(), (change_flags == 1).sum()) == (8000, 0)

    disjoint = write_raster("disjoint.tif", upsampled_codes, transform=(7e5, 10, 0, top, 0, -10))
    with expect_processing_error(GeoreferencingError, "before.tif", "disjoint.tif"):
        run_change_detection(before, disjoint)


def test_min_pixels_reverts_a_small_patch_of_a_class_that_the_after_map_lacks():
    before_codes = TWO_CLASS_CODES.copy()
    before_codes[3, 3] = before_codes[10:14, 2:6] = 3
    paths = write_raster("before.tif", before_codes), write_raster("after.tif", TWO_CLASS_CODES)
    assert run_change_detection(*paths, MIN_PIXELS=5).sum() == 16


def test_min_pixels_mask_and_show_apply_together():
    rng = np.random.default_rng(0)
    before_codes = rng.integers(1, 4, (30, 40)).repeat(20, 0).repeat(20, 1).astype("u1")
    change_mask = rng.random(before_codes.shape) < 0.25
    after_codes = np.where(change_mask, before_codes % 3 + 1, before_codes).astype("u1")
    change_mask[:, 700:] = False
    component_ids, _ = ndimage.label(change_mask, np.ones((3, 3)))
    expected_mask = change_mask & (np.bincount(component_ids.ravel())[component_ids] >= 12)

    change_flags = run_change_detection(
        write_raster("before.tif", before_codes),
        write_raster("after.tif", after_codes),
        MIN_PIXELS=12,
        MASK=write_vector("mask.gpkg", [format_box_wkt(0, 0, 700, 600)]),
        SHOW="1 > *; 2→3",
        REPORT="report.html",
    )
    assert np.array_equal(change_flags[:, :700], expected_mask[:, :700])
    assert (change_flags[:, 700:] == -1).all()
    assert read_transition_counts()[3, 1] == (expected_mask & (before_codes == 3)).sum()
    layer = QgsRasterLayer("change.tif")
    styled_codes = [entry.value for entry in layer.renderer().classes()]
    assert styled_codes == [1001, 1002, 2002, 2003, 3001, 3003]
