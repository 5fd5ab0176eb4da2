"""No output overwrites an input or an unrelated dataset, under any alias of either path."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest
from osgeo import gdal

from support.gdal_io import read_directory_tree, write_raster

import maxlik
from maxlik.ml_plugin.common.errors import OutputError


@pytest.fixture
def class_map(scene):
    return write_raster("m.tif", scene.labels)


@pytest.mark.parametrize(
    ("vector_path", "reference", "output"),
    [
        ("r.gpkg", "r.gpkg", "r.gpkg"),
        ("r.gpkg", "r.gpkg", "./r.gpkg|layername=FEATURES"),
        ("r.sqlite", "r.sqlite|layername=features", "r.sqlite|layername=features"),
        ("r.shp", "r.shp", "r.dbf"),
        ("r.shp", "r.dbf", "r.shp"),
        ("r.shp", ".", "r.shp"),
        ("r.shp", "r.vrt", "r.shp"),
        ("r.gpkg", "r.vrt", "r.gpkg|layername=features"),
    ],
)
def test_table_cannot_overwrite_the_reference(scene, class_map, vector_path, reference, output):
    gdal.VectorTranslate(vector_path, str(scene.rois))
    layer_name = "r" if vector_path.endswith("shp") else "features"
    Path("r.vrt").write_text(
        f'<OGRVRTDataSource><OGRVRTLayer name="{layer_name}">'
        f"<SrcDataSource>{vector_path}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )
    snapshot = read_directory_tree()
    with pytest.raises(OutputError, match="also an input") as error_info:
        maxlik.assess_accuracy(class_map, reference, "code", output)
    assert output in str(error_info.value)
    assert read_directory_tree() == snapshot


@pytest.mark.parametrize("report", ["r.shx", "r.prj", "r.zip", "m.tif.aux.xml"])
def test_report_cannot_overwrite_a_sidecar_or_archive_of_an_input(scene, class_map, report):
    gdal.VectorTranslate("r.shp", str(scene.rois))
    Path("m.tif.aux.xml").write_text("<PAMDataset/>")
    with zipfile.ZipFile("r.zip", "w") as archive:
        for path in ("r.shp", "r.shx", "r.dbf", "r.prj"):
            archive.write(path)
    reference = f"/vsizip/{os.path.abspath('r.zip')}/r.shp" if report == "r.zip" else "r.shp"
    with pytest.raises(OutputError, match=f'"{report}" is also an input'):
        maxlik.assess_accuracy(class_map, reference, "code", report=report)


def test_shapefile_cannot_overwrite_the_prj_file_of_an_input_raster(class_map):
    gdal.Translate("map.asc", class_map, format="AAIGrid")
    with pytest.raises(OutputError, match='"map.shp" is also an input'):
        maxlik.sample_map("map.asc", "map.shp")


def test_dbf_table_cannot_overwrite_the_attributes_of_a_shapefile(scene, class_map):
    gdal.VectorTranslate("roads.shp", str(scene.rois))
    with pytest.raises(OutputError, match="roads.dbf.*Shapefile"):
        maxlik.assess_accuracy(class_map, scene.rois, "code", "roads.dbf")


@pytest.mark.parametrize(
    ("parameter", "uri"),
    [
        ("report", "p.gpkg"),
        ("report", "p.gpkg|layername=other"),
        ("output", "p.gpkg"),
        ("output", "p.gpkg|layername=other.tif"),
    ],
)
def test_report_or_raster_cannot_be_written_to_a_database(scene, parameter, uri):
    shutil.copy(scene.rois, "p.gpkg")
    snapshot = read_directory_tree()
    with pytest.raises(OutputError, match="Only a table.*p.gpkg"):
        maxlik.classify(scene.image, scene.signatures, **{parameter: uri})
    assert read_directory_tree() == snapshot


@pytest.mark.parametrize("image", ["nested.vrt", "/vsisubfile/0,b.tif"])
def test_raster_cannot_overwrite_the_source_of_a_virtual_input(scene, image):
    for stem in "ab":
        gdal.BuildVRT(f"{stem}.vrt", [write_raster(f"{stem}.tif", scene.pixels)]).FlushCache()
    gdal.BuildVRT("nested.vrt", ["a.vrt", "b.vrt"]).FlushCache()
    with pytest.raises(OutputError, match='"b.tif" is also an input'):
        maxlik.classify(image, scene.signatures, "b.tif")


def test_outputs_keep_the_sidecar_files_of_a_dataset_with_the_same_stem(scene):
    for path in ("dem.asc", "dem.prj", "dem.qml"):
        Path(path).write_text("<!DOCTYPE qgis><qgis><rasterrenderer/></qgis>")
    snapshot = read_directory_tree()
    for _ in range(2):
        maxlik.classify(scene.image, scene.signatures, "dem.tif")
    with pytest.raises(OutputError, match=r"dem\.shp.*dem\.prj"):
        maxlik.classify(scene.image, scene.signatures, areas="dem.shp")
    assert snapshot.items() <= read_directory_tree().items()
