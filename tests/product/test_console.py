"""QGIS layers as inputs of the Python API, as in the PyQGIS console."""

import shutil

import numpy as np
import pytest
from qgis.core import QgsFeatureRequest, QgsRasterLayer, QgsRasterRange, QgsVectorLayer

from support import qgis_app
from support.gdal_io import read_nodata_value, read_raster, write_raster

import maxlik

qgis_app.start_qgis()


@pytest.fixture
def image_layer(scene):
    return QgsRasterLayer(str(scene.image))


@pytest.fixture
def memory_rois(scene):
    return QgsVectorLayer(str(scene.rois)).materialize(QgsFeatureRequest())


def test_train_and_classify_give_the_same_map_from_layers_as_from_paths(
    scene, image_layer, memory_rois
):
    signatures = maxlik.train(image_layer, memory_rois, "code", covariance="per_class")
    maxlik.classify([image_layer], signatures, "map.tif")
    assert np.array_equal(read_raster("map.tif"), scene.labels)


def test_map_tools_give_the_same_tables_from_layers_as_from_paths(scene, memory_rois):
    map_path = write_raster("map.tif", scene.labels)

    def compute_tables(class_map, polygons):
        results = (
            maxlik.refine_map(class_map, min_pixels=4),
            maxlik.zonal_areas(class_map, polygons, "code"),
            maxlik.sample_map(class_map, size=20),
            maxlik.assess_accuracy(class_map, polygons, "code"),
            maxlik.assess_accuracy(class_map, reference_map=class_map),
            maxlik.detect_change(class_map, class_map, mask=polygons),
        )
        assert all(result.table for result in results)
        return repr([result.table for result in results])  # NaN does not equal itself

    expected_tables = compute_tables(map_path, scene.rois)
    assert compute_tables(QgsRasterLayer(map_path), memory_rois) == expected_tables


def test_nodata_of_a_layer_and_a_cloud_mask_layer_apply(scene, image_layer):
    nodata_value = int(scene.pixels[0, 0, 0])
    image_layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(nodata_value, nodata_value)])
    cloud_mask = np.zeros(scene.labels.shape, "u1")
    cloud_mask[40:50] = 1
    clouds = maxlik.Clouds(QgsRasterLayer(write_raster("clouds.tif", cloud_mask)))
    maxlik.classify(maxlik.Image(image_layer, clouds=clouds), scene.signatures, "map.tif")
    expected_mask = (scene.pixels[0] == nodata_value) | (cloud_mask == 1)
    assert np.array_equal(read_raster("map.tif") == read_nodata_value("map.tif"), expected_mask)


def test_output_cannot_replace_the_file_of_an_input_layer(scene):
    layer = QgsRasterLayer(str(shutil.copy(scene.image, "image.tif")))
    with pytest.raises(maxlik.OutputError, match="image.tif"):
        maxlik.classify(layer, scene.signatures, "image.tif")


def test_layer_of_the_wrong_type_raises_parameter_error(image_layer, memory_rois):
    with pytest.raises(maxlik.ParameterError):
        maxlik.train(memory_rois, memory_rois, "code")
    with pytest.raises(maxlik.ParameterError):
        maxlik.train(image_layer, image_layer, "code")
