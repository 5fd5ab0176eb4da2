"""Vector outputs accept the same destinations as in native algorithms, and overwrite no input."""

import shutil
from pathlib import Path

import pytest
from osgeo import gdal, ogr
from qgis.core import (
    QgsFeatureRequest,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsProperty,
    QgsRemappingSinkDefinition,
    QgsVectorLayer,
    QgsVectorLayerJoinInfo,
)

from support.gdal_io import read_table, write_raster
from support.processing_errors import expect_processing_error
from support.qgis_app import run_algorithm, run_and_load_layers

from maxlik import OutputError, ParameterError, ReadError


@pytest.fixture
def run_assessment(scene):
    """Yield a function that assesses the scene's map, and returns the URI of the output."""
    class_map = write_raster("m.tif", scene.labels)
    yield lambda reference, output, field="code": run_algorithm(
        "assessaccuracy", INPUT=class_map, REFERENCE=reference, FIELD=field, OUTPUT=output
    )["OUTPUT"]
    QgsProject.instance().clear()


def count_features_by_layer(path):
    dataset = ogr.Open(path)
    return {layer.GetName(): layer.GetFeatureCount() for layer in dataset}


def expand_paths(uri):
    """Return `uri` with each "@" replaced by the working directory."""
    return uri.replace("@", f"{Path.cwd()}/")


@pytest.mark.parametrize(
    ("path", "reference", "output"),
    [
        ("r.gpkg", "@r.gpkg", "ogr:dbname='@r.gpkg' table=\"features\" (geom)"),
        ("r.gpkg", "@r.gpkg|layername=features", "ogr:dbname='r.gpkg' table=\"Features\""),
        ("r.gpkg", "@r.gpkg|layerid=0", "r.gpkg|layername=features"),
        ("r.gpkg", "@r.gpkg|subset=code > 0", "@r"),
        ("r.gpkg", "@r.gpkg", "ogr:@r.gpkg"),
        ("r.gpkg", "@r.gpkg|subset=SELECT * FROM features", "r.gpkg|layername=any"),
        ("r.shp", "@r.shp", "@r.dbf"),
        ("r.shp", "@r.shp", "ogr:dbname='@r.shp' table=\"other\""),
        ("r.kml", "@r.kml", "@r.kml"),
        ("r.gml", "@r.gml", "./r.gml"),
        ("r.tab", "@r.tab", "@r.tab"),
        ("r.sqlite", "@r.sqlite", "@r.sqlite"),
        ("r.sqlite", "@r.sqlite", "spatialite:dbname='@r.sqlite' table=\"features\" (geometry)"),
    ],
)
def test_output_cannot_overwrite_the_reference_file(scene, run_assessment, path, reference, output):
    gdal.VectorTranslate(path, str(scene.rois), geometryType="POLYGON")
    rows = read_table(path)
    with expect_processing_error(OutputError, "also an input"):
        run_assessment(expand_paths(reference), expand_paths(output))
    assert read_table(path) == rows


@pytest.mark.parametrize(
    "layer_type", ["spatialite", "delimitedtext", "virtual", "join", "selection"]
)
def test_output_cannot_overwrite_the_data_source_of_a_layer(scene, run_assessment, layer_type):
    gdal.VectorTranslate(
        "r.sqlite",
        str(scene.rois),
        geometryType="POLYGON",
        layerCreationOptions=["GEOMETRY_NAME=geometry"],
        datasetCreationOptions=["SPATIALITE=YES"],
    )
    gdal.VectorTranslate("r.csv", str(scene.rois), layerCreationOptions=["GEOMETRY=AS_WKT"])
    project, output = QgsProject.instance(), "r.sqlite"
    layer = project.addMapLayer(QgsVectorLayer(expand_paths("@r.sqlite"), "rois"))
    if layer_type == "spatialite":
        layer = QgsVectorLayer(
            expand_paths("dbname='@r.sqlite' table=\"features\" (geometry)"), "", layer_type
        )
    elif layer_type == "delimitedtext":
        wkt_field = Path("r.csv").read_text().partition(",")[0]
        uri = expand_paths(f"file://@r.csv?type=csv&wktField={wkt_field}&crs=EPSG:32633")
        layer, output = QgsVectorLayer(uri, "", layer_type), "r.csv"
    elif layer_type == "virtual":
        layer = project.addMapLayer(
            QgsVectorLayer("?query=select * from rois", "query", layer_type)
        )
    elif layer_type == "join":
        join, output = QgsVectorLayerJoinInfo(), "r.csv"
        join.setJoinLayer(project.addMapLayer(QgsVectorLayer(expand_paths("@r.csv"), "labels")))
        join.setJoinFieldName("code")
        join.setTargetFieldName("code")
        assert layer.addJoin(join)
    else:
        layer.selectAll()
        layer = QgsProcessingFeatureSourceDefinition(layer.id(), True)
    with expect_processing_error(OutputError, "also an input"):
        run_assessment(layer, output)


def test_output_is_added_to_the_layers_of_an_existing_geopackage(scene, run_assessment):
    shutil.copy(scene.rois, "p.gpkg")
    output_with_options = QgsProcessingOutputLayerDefinition("p.gpkg")
    output_with_options.createOptions = {"layerName": "c"}
    results = [
        run_assessment("p.gpkg", "ogr:dbname='p.gpkg' table=\"a\""),
        run_assessment("p.gpkg|layername=features", "p.gpkg|layername=b"),
        run_assessment("p.gpkg|layername=features", output_with_options),
        run_assessment(scene.rois, "p.gpkg"),
    ]
    assert results == [f"p.gpkg|layername={name}" for name in "abcp"]
    assert count_features_by_layer("p.gpkg") == {"features": 20, "a": 4, "b": 4, "c": 4, "p": 4}


def test_output_in_an_existing_geopackage_loads_the_new_layer(scene):
    shutil.copy(scene.rois, "p.gpkg")
    class_map = write_raster("m.tif", scene.labels)
    (layer,) = run_and_load_layers(
        "samplemap", {"OUTPUT": "p.gpkg"}, INPUT=class_map, SIZE=30
    ).values()
    assert layer.featureCount() == 30
    assert layer.editorWidgetSetup(layer.fields().lookupField("reference")).type() == "ValueMap"


@pytest.mark.parametrize("output", ["t.gpkg", "ogr:dbname='t.gpkg' table=\"t\"", "t.shp"])
def test_output_can_be_appended_to_a_layer(scene, run_assessment, output):
    path = "t.shp" if output == "t.shp" else "t.gpkg"
    run_assessment(scene.rois, path)
    remapping, append_definition = (
        QgsRemappingSinkDefinition(),
        QgsProcessingOutputLayerDefinition(output),
    )
    remapping.setDestinationFields(QgsVectorLayer(path).fields())
    remapping.addMappedField("name", QgsProperty.fromValue("again"))
    append_definition.setRemappingDefinition(remapping)
    run_assessment(scene.rois, append_definition)
    assert [row["name"] for row in read_table(path)] == [*"1234", *["again"] * 4]


@pytest.mark.parametrize("extension", ["gml", "kml", "fgb"])
def test_output_can_have_a_format_that_only_qgis_writes(scene, extension):
    run_algorithm(
        "samplemap", INPUT=write_raster("m.tif", scene.labels), SIZE=30, OUTPUT=f"s.{extension}"
    )
    assert len(read_table(f"s.{extension}")) == 30


@pytest.mark.parametrize("extension", ["csv", "geojson", "xlsx", "ods"])
def test_sample_output_can_be_labelled_in_qgis_and_assessed(scene, extension):
    class_map, path = write_raster("m.tif", scene.labels), expand_paths(f"@s.{extension}")
    (layer,) = run_and_load_layers("samplemap", {"OUTPUT": path}, INPUT=class_map, SIZE=30).values()
    if extension in ("csv", "geojson"):
        assert (layer.isSpatial(), layer.crs().authid()) == (True, "EPSG:32633")
    layer.startEditing()
    for feature in list(layer.getFeatures()):
        feature["reference"] = feature["map_code"]
        layer.updateFeature(feature)
    assert run_algorithm("assessaccuracy", INPUT=class_map, REFERENCE=layer)["KAPPA"] == 1
    assert layer.commitChanges()
    del layer
    assert run_algorithm("assessaccuracy", INPUT=class_map, REFERENCE=path)["KAPPA"] == 1


def test_missing_directory_of_a_feature_sink_is_reported_before_the_run(scene):
    parameters = {"INPUT": [scene.image], "SIGNATURES": scene.signatures, "OUTPUT": "m.tif"}
    with expect_processing_error(OutputError, "missing/a.fgb"):
        run_algorithm("classify", **parameters, AREAS="missing/a.fgb")
    assert not Path("m.tif").exists()


def test_algorithm_without_outputs_names_its_output_parameters(scene):
    with expect_processing_error(ParameterError, "OUTPUT", "PROBABILITY", "REPORT"):
        run_algorithm("classify", INPUT=[scene.image], SIGNATURES=scene.signatures)


def test_table_without_geometry_or_crs_is_rejected_with_a_remedy(run_assessment):
    Path("t.csv").write_text("x,y,code\n500015,4999985,1\n")
    memory_layer = QgsVectorLayer("t.csv").materialize(QgsFeatureRequest())
    for table in ("t.csv", memory_layer):
        with expect_processing_error(ReadError, "without geometry", "Delimited Text"):
            run_assessment(table, "a.csv")
