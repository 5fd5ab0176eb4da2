"""QGIS layers are converted for the Python API as they are for a Processing run."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from qgis.core import (
    QgsCategorizedSymbolRenderer,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsProject,
    QgsRasterLayer,
    QgsRasterRange,
    QgsRendererCategory,
    QgsVectorLayer,
)

from support.gdal_io import create_spatial_reference, read_class_codes, write_raster
from support.nodata_regions import build_map_with_nodata, build_pixels_with_nodata
from support.qgis_app import run_algorithm

import maxlik
from maxlik.algorithms.adapters.console_layers import (
    convert_layer_to_features,
    convert_layer_to_raster,
)

CLASS_NAMES = ["Water", "Forest", "Crop", "Built"]
CLASS_COLORS = ["#0000ff", "#008000", "#ffff00", "#ff0000"]


@pytest.fixture
def project():
    yield QgsProject.instance()
    QgsProject.instance().clear()


@pytest.fixture
def roi_layer(scene):
    """Return a layer on a copy of the scene's 20 ROIs, with the codes 1 to 4 in "code"."""
    return QgsVectorLayer(str(Path(shutil.copy(scene.rois, "rois.gpkg")).resolve()), "ROIs")


def set_categorized_renderer(layer, field):
    categories = [
        QgsRendererCategory(code, QgsFillSymbol.createSimple({"color": color}), name)
        for code, (name, color) in enumerate(zip(CLASS_NAMES, CLASS_COLORS), start=1)
    ]
    layer.setRenderer(QgsCategorizedSymbolRenderer(field, categories))


def is_same_crs(wkt, code):
    return create_spatial_reference(wkt).IsSame(create_spatial_reference(code))


def test_raster_has_the_nodata_settings_of_the_layer(scene):
    pixels = build_pixels_with_nodata(scene, "i2", -5)
    layer = QgsRasterLayer(write_raster("i.tif", pixels, nodata=int(scene.pixels[0, 0, 0])))
    layer.dataProvider().setUserNoDataValue(3, [QgsRasterRange(-10, -1)])
    for band in range(1, 6):
        layer.dataProvider().setUseSourceNoDataValue(band, False)
    maxlik.classify(convert_layer_to_raster(layer), scene.signatures, "m.tif")
    assert np.array_equal(read_class_codes("m.tif"), build_map_with_nodata(scene))


def test_raster_has_the_assigned_crs_of_the_layer(scene):
    layer = QgsRasterLayer(str(scene.image))
    assert convert_layer_to_raster(layer).crs is None
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32618"))
    assert is_same_crs(convert_layer_to_raster(layer).crs, "EPSG:32618")


def test_raster_has_the_datum_transformations_of_the_project(scene, project):
    pipeline = "+proj=pipeline +step +proj=affine +xoff=300"
    crs_pair = map(QgsCoordinateReferenceSystem, ("EPSG:23033", "EPSG:32633"))
    context = project.transformContext()
    assert context.addCoordinateOperation(*crs_pair, pipeline)
    project.setTransformContext(context)
    (transformation,) = convert_layer_to_raster(QgsRasterLayer(str(scene.image))).transformations
    assert transformation.pipeline == pipeline


def test_output_cannot_overwrite_a_raster_layer(scene):
    raster = convert_layer_to_raster(QgsRasterLayer(write_raster("i.tif", scene.pixels)))
    with pytest.raises(maxlik.OutputError, match=r"i\.tif"):
        maxlik.classify(raster, scene.signatures, "i.tif")


def test_memory_layer_has_the_same_features_as_its_file(roi_layer):
    expected = convert_layer_to_features(roi_layer, ["code"])
    features = convert_layer_to_features(roi_layer.materialize(QgsFeatureRequest()), ["code"])
    assert len(features.geometries) == 20
    assert (features.geometries, features.labels) == (expected.geometries, expected.labels)


def test_features_include_unsaved_edits_in_their_saved_order(roi_layer):
    template = next(roi_layer.getFeatures())
    roi_layer.startEditing()
    for code in (7, 8):
        feature = QgsFeature(roi_layer.fields())
        feature.setGeometry(template.geometry())
        feature["code"] = code
        assert roi_layer.addFeature(feature)
    assert roi_layer.deleteFeature(template.id())
    labels = convert_layer_to_features(roi_layer, ["code"]).labels
    roi_layer.rollBack()
    assert (len(labels), labels[-2:]) == (21, [7, 8])


def test_features_apply_the_subset_filter_and_ignore_the_selection(roi_layer):
    assert roi_layer.setSubsetString("code < 3")
    roi_layer.selectByExpression("code = 1")
    assert sorted(convert_layer_to_features(roi_layer, ["code"]).labels) == [1] * 5 + [2] * 5


def test_features_have_the_assigned_crs_of_the_layer(roi_layer):
    roi_layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32618"))
    assert is_same_crs(convert_layer_to_features(roi_layer, ["code"]).crs, "EPSG:32618")


@pytest.mark.parametrize("fields", [(), (None, None, None, None)])
def test_features_without_fields_have_only_geometries(roi_layer, fields):
    set_categorized_renderer(roi_layer, "code")
    features = convert_layer_to_features(roi_layer, fields)
    assert len(features.geometries) == 20
    assert not (features.labels or features.names or features.colors)


def test_features_have_the_names_and_colors_of_the_categorized_renderer(roi_layer):
    set_categorized_renderer(roi_layer, "code")
    features = convert_layer_to_features(roi_layer, ["code"])
    class_styles = set(zip(features.labels, features.names, features.colors))
    assert class_styles == set(zip([1, 2, 3, 4], CLASS_NAMES, CLASS_COLORS))


def test_training_on_converted_layers_equals_the_processing_run(scene, roi_layer):
    set_categorized_renderer(roi_layer, "code")
    assert roi_layer.setSubsetString("code < 4")
    image_layer = QgsRasterLayer(str(scene.image))
    run_algorithm("train", INPUT=[image_layer], ROIS=roi_layer, FIELD="code", OUTPUT="a.json")
    rois = convert_layer_to_features(roi_layer, ["code"])
    signatures = maxlik.train(convert_layer_to_raster(image_layer), rois, output="b.json")
    assert signatures.class_names == CLASS_NAMES[:3]
    assert Path("b.json").read_text("utf-8") == Path("a.json").read_text("utf-8")


def test_table_layer_is_read_as_points():
    Path("t.csv").write_text("X,Y,crs,code\n500015,4999985,EPSG:32633,1\n")
    csv_layer = QgsVectorLayer("t.csv")
    for layer in (csv_layer, csv_layer.materialize(QgsFeatureRequest())):
        features = convert_layer_to_features(layer, ["code"])
        assert (len(features.geometries), features.crs) == (1, "EPSG:32633")


def test_output_cannot_overwrite_a_vector_layer(scene, roi_layer):
    zones = convert_layer_to_features(roi_layer, ["code"])
    with pytest.raises(maxlik.OutputError, match=r"rois\.gpkg"):
        maxlik.zonal_areas(write_raster("m.tif", scene.labels), zones, output="rois.gpkg")


def test_missing_field_raises_parameter_error(roi_layer):
    with pytest.raises(maxlik.ParameterError, match="ROIs.*cover"):
        convert_layer_to_features(roi_layer, ["cover"])


def test_invalid_layers_raise_read_error():
    with pytest.raises(maxlik.ReadError, match=r"Scene.*missing\.tif"):
        convert_layer_to_raster(QgsRasterLayer("missing.tif", "Scene"))
    with pytest.raises(maxlik.ReadError, match=r"ROIs.*missing\.gpkg"):
        convert_layer_to_features(QgsVectorLayer("missing.gpkg", "ROIs"), ["code"])


def test_layer_removed_from_the_project_raises_read_error(roi_layer, project):
    project.addMapLayer(roi_layer)
    project.removeMapLayer(roi_layer.id())
    with pytest.raises(maxlik.ReadError, match="QgsVectorLayer"):
        convert_layer_to_features(roi_layer, ["code"])
