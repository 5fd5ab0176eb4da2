"""The Processing algorithm `maxlik:cluster`."""

from pathlib import Path

import numpy as np

from support.gdal_io import format_box_wkt, read_class_codes, read_class_names, write_vector
from support.processing_errors import expect_processing_error
from support.qgis_app import run_algorithm

import maxlik
from maxlik import BandError


def test_cluster_writes_signatures_a_map_and_a_report(scene):
    outputs = {"OUTPUT": "signatures.json", "MAP": "map.tif", "REPORT": "report.html"}
    results = run_algorithm("cluster", INPUT=[scene.image], CLASSES=3, **outputs)
    assert set(results) == set(outputs)
    expected_names = ["Cluster 1", "Cluster 2", "Cluster 3"]
    assert maxlik.load_signatures("signatures.json").class_names == expected_names
    assert list(read_class_names("map.tif").values()) == expected_names
    report = Path("report.html").read_text("utf-8")
    assert all(name in report for name in expected_names)


def test_cluster_algorithm_equals_the_python_function(scene):
    mask = write_vector("mask.gpkg", [format_box_wkt(0, 0, 80, 100)])
    parameters = {"CLASSES": 6, "SEED": 3, "BANDS": "1-3", "MASK": mask}
    run_algorithm("cluster", INPUT=[scene.image], MAP="map.tif", **parameters)
    keywords = {name.lower(): value for name, value in parameters.items()}
    maxlik.cluster(scene.image, map="expected.tif", **keywords)
    assert np.array_equal(read_class_codes("map.tif"), read_class_codes("expected.tif"))


def test_cluster_reports_a_band_number_that_is_out_of_range(scene):
    with expect_processing_error(BandError, "band 9", "BANDS"):
        run_algorithm("cluster", INPUT=[scene.image], BANDS="9", MAP="map.tif")
