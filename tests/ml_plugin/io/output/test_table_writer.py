"""Tables are written in every supported format, and database layers are replaced atomically."""

import os
import resource
import shutil
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr

from support.gdal_io import list_open_files, read_table, write_raster

import maxlik
from maxlik.ml_plugin.common.errors import OutputError


class LateCancellingFeedback(maxlik.Feedback):
    """Cancels at the 101st check after progress has reached 1, while rows are being written."""

    remaining_checks = None

    def progress(self, fraction):
        self.remaining_checks = 100 if fraction == 1 else None

    def cancelled(self):
        if self.remaining_checks is None:
            return False
        self.remaining_checks -= 1
        return self.remaining_checks < 0


def count_features_by_layer(path, *unlisted_layer_names):
    """Count the features of each layer. OGR lists some SQLite tables only after a look-up."""
    dataset = ogr.Open(path)
    for layer_name in unlisted_layer_names:
        dataset.GetLayerByName(layer_name)
    return {layer.GetName(): layer.GetFeatureCount() for layer in dataset}


@pytest.mark.parametrize(
    "extension", ["gpkg", "csv", "xlsx", "ods", "geojson", "dbf", "shp", "sqlite"]
)
def test_area_table_is_written_in_every_format(scene, extension):
    path = f"a.{extension}"
    maxlik.classify(scene.image, scene.signatures, areas=path)
    expected_counts = np.bincount(scene.labels.ravel())[1:].tolist()
    assert [int(row["pixels"]) for row in read_table(path)] == expected_counts


@pytest.mark.parametrize("path", ["project.gpkg", "project.sqlite"])
def test_writing_a_layer_keeps_the_other_layers_of_the_database(scene, path):
    class_map = write_raster("m.tif", scene.labels)
    gdal.VectorTranslate(path, str(scene.rois))
    for _ in range(2):
        maxlik.assess_accuracy(class_map, scene.rois, "code", path)
        maxlik.assess_accuracy(
            class_map, f"{path}|layername=features", "code", f"{path}|layername=Year 2"
        )
        maxlik.sample_map(class_map, f"{path}|layername=points", size=30)
    expected_counts = {"features": 20, "project": 4, "Year 2": 4, "points": 30}
    assert count_features_by_layer(path, "project", "Year 2") == expected_counts
    assert not Path("project.qml").exists()  # it would apply to all four layers


def test_writing_a_layer_keeps_the_raster_of_the_geopackage(scene):
    class_map = write_raster("m.tif", scene.labels)
    gdal.Translate("p.gpkg", class_map, creationOptions=["RASTER_TABLE=map"])
    original_pixels = gdal.Open("p.gpkg").ReadAsArray()
    maxlik.sample_map(class_map, "p.gpkg", size=30)
    with pytest.raises(OutputError, match=r"p\.gpkg\|layername=map"):
        maxlik.sample_map(class_map, "p.gpkg|layername=map")
    assert count_features_by_layer("p.gpkg") == {"p": 30}
    assert (gdal.Open("p.gpkg").ReadAsArray() == original_pixels).all()


@pytest.mark.usefixtures("_gdal_exception_mode")
@pytest.mark.filterwarnings("ignore:Exception ignored in.*delete_Dataset")  # GDAL 3.6 has no Close
@pytest.mark.parametrize("failure", ["full disk", "cancellation"])
def test_failure_while_replacing_a_layer_is_rolled_back(scene, failure):
    shutil.copy(scene.rois, "p.gpkg")
    original_rows, original_limits = read_table("p.gpkg"), resource.getrlimit(resource.RLIMIT_FSIZE)
    class_map = write_raster("m.tif", scene.labels)
    if failure == "full disk":
        feedback, error_type = maxlik.Feedback(), OutputError
        max_file_bytes = os.path.getsize("p.gpkg") + 20_000
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, original_limits[1]))
    else:
        feedback, error_type = LateCancellingFeedback(), maxlik.Cancelled
    try:
        with pytest.raises(error_type) as error_info:
            maxlik.sample_map(class_map, "p.gpkg|layername=features", size=5000, feedback=feedback)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)
    # Without `Close`, the exception that GDAL raised keeps the dataset open.
    if hasattr(gdal.Dataset, "Close") or not gdal.GetUseExceptions():
        assert list_open_files() == [], error_info.value
    assert read_table("p.gpkg") == original_rows
