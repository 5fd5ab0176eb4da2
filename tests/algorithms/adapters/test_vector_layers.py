"""Vector layers are decoded correctly, and a cancelled read releases its iterator."""

import gc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from osgeo import gdal
from qgis.core import QgsFeatureIterator, QgsVectorLayer

from support.gdal_io import format_box_wkt, write_vector
from support.processing_errors import expect_processing_error
from support.qgis_app import run_algorithm
from support.recording_feedback import CancellingFeedback

import maxlik
from maxlik.algorithms.adapters.vector_layers import RoiSnapshot

CLASS_NAMES = ["Вода", "Лес", "Поле"]


@pytest.fixture
def shapefile():
    """Return the path of a Shapefile whose `CLASS_NAMES` are in undeclared Windows-1251."""
    placeholders = [letter * len(name) for letter, name in zip("XYZ", CLASS_NAMES)]
    write_vector(
        "r.gpkg", [format_box_wkt(20 * index, 0, 20, 20) for index in range(3)], name=placeholders
    )
    gdal.VectorTranslate("r.shp", "r.gpkg", layerCreationOptions=["ENCODING="])
    dbf_bytes = Path("r.dbf").read_bytes()
    for placeholder, name in zip(placeholders, CLASS_NAMES):
        dbf_bytes = dbf_bytes.replace(placeholder.encode(), name.encode("cp1251"))
    Path("r.dbf").write_bytes(dbf_bytes)
    return str(Path("r.shp").resolve())


def test_class_names_in_an_unknown_encoding_raise_an_error(scene, shapefile):
    with pytest.raises(maxlik.ReadError, match=r"encoding.*\.cpg"):
        maxlik.train(scene.image, shapefile, "name")
    layer = QgsVectorLayer(shapefile)
    layer.setProviderEncoding("UTF-8")
    with expect_processing_error(maxlik.ReadError, "Data source encoding"):
        run_algorithm("train", INPUT=[scene.image], ROIS=layer, FIELD="name", OUTPUT="s.json")


def test_layer_encoding_or_cpg_file_decodes_class_names(scene, shapefile):
    layer = QgsVectorLayer(shapefile)
    layer.setProviderEncoding("windows-1251")
    run_algorithm("train", INPUT=[scene.image], ROIS=layer, FIELD="name", OUTPUT="s.json")
    assert maxlik.load_signatures("s.json").class_names == CLASS_NAMES
    Path("r.cpg").write_text("CP1251")
    assert maxlik.train(scene.image, shapefile, "name").class_names == CLASS_NAMES


def test_cancelled_read_destroys_its_feature_iterator_in_the_worker_thread(scene):
    def get_iterator_ids():
        return {
            id(instance) for instance in gc.get_objects() if type(instance) is QgsFeatureIterator
        }

    layer = QgsVectorLayer(str(scene.rois))
    initial_ids = get_iterator_ids()
    with ThreadPoolExecutor(1) as pool:
        error = pool.submit(
            RoiSnapshot(layer, "code").read_features, CancellingFeedback()
        ).exception()
    assert isinstance(error, maxlik.Cancelled)
    assert get_iterator_ids() <= initial_ids
