"""The settings of a raster layer, and the nodata and cloud parameters, are passed to the job."""

from pathlib import Path

import numpy as np
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsProject,
    QgsRasterLayer,
    QgsRasterRange,
)

from support.gdal_io import create_spatial_reference, read_class_codes, write_raster
from support.nodata_regions import NODATA_REGION, build_map_with_nodata, build_pixels_with_nodata
from support.processing_errors import expect_processing_error
from support.qgis_app import run_algorithm

from maxlik import RadiometryError, ReadError
from maxlik.ml_plugin.common.options import Covariance


def classify_image(scene, *image, **options):
    run_algorithm(
        "classify",
        INPUT=list(image),
        **{"SIGNATURES": scene.signatures, **options},
        OUTPUT="map.tif",
    )
    return read_class_codes("map.tif")


def train_and_classify(scene, *image, **options):
    run_algorithm(
        "train",
        INPUT=list(image),
        ROIS=scene.rois,
        FIELD="code",
        COVARIANCE=Covariance.PER_CLASS.value,
        OUTPUT="s.json",
        **options,
    )
    return classify_image(scene, *image, SIGNATURES="s.json", **options)


def test_layer_nodata_settings_override_those_of_the_file(scene):
    write_raster(
        "i.tif", build_pixels_with_nodata(scene, "i2", -5), nodata=int(scene.pixels[0, 0, 0])
    )
    layer = QgsRasterLayer("i.tif")
    layer.dataProvider().setUserNoDataValue(3, [QgsRasterRange(-10, -1)])
    for band in range(1, 6):
        layer.dataProvider().setUseSourceNoDataValue(band, False)
    assert np.array_equal(classify_image(scene, layer), build_map_with_nodata(scene))
    QgsProject.instance().addMapLayer(layer)  # a dialog then passes only its source
    assert np.array_equal(classify_image(scene, layer.source()), build_map_with_nodata(scene))
    QgsProject.instance().clear()


def test_assigned_layer_crs_overrides_that_of_the_file(scene):
    layer = QgsRasterLayer(write_raster("i.tif", scene.pixels, crs="EPSG:32618"))
    layer.setCrs(QgsCoordinateReferenceSystem("EPSG:32633"))
    assert np.array_equal(train_and_classify(scene, layer), scene.labels)
    assert gdal.Open("map.tif").GetSpatialRef().IsSame(create_spatial_reference("EPSG:32633"))


def test_layer_of_a_provider_other_than_gdal_is_rejected(scene):
    xyz_layer = QgsRasterLayer(
        f"type=xyz&url={Path.cwd().as_uri()}/{{z}}/{{x}}/{{y}}.png", "Tiles", "wms"
    )
    with expect_processing_error(ReadError, '"Tiles"', '"wms"', "GeoTIFF"):
        classify_image(scene, xyz_layer)


def test_nodata_and_cloud_parameters_mask_pixels(scene):
    expected, cloud_mask = build_map_with_nodata(scene), np.ones((2, 120, 120), "u2")
    cloud_mask[1][NODATA_REGION] = 4
    image = write_raster("i.tif", build_pixels_with_nodata(scene, "i2", -1))
    assert np.array_equal(classify_image(scene, image, NODATA=-1), expected)
    cloud_parameters = {
        "CLOUD_MASK": write_raster("m.tif", cloud_mask),
        "CLOUD_BAND": 2,
        "CLOUD_VALUES": "2,4",
    }
    assert np.array_equal(classify_image(scene, scene.image, **cloud_parameters), expected)
    stack = write_raster("s.tif", [*scene.pixels, cloud_mask[1]])
    assert np.array_equal(classify_image(scene, stack, CLOUD_BAND=6, CLOUD_VALUES="4"), expected)


def test_keep_zeros_and_ignore_scale_disable_their_checks(scene):
    image = write_raster("i.tif", build_pixels_with_nodata(scene, "u2", 0, band_index=np.s_[:]))
    assert np.array_equal(classify_image(scene, image), build_map_with_nodata(scene))
    assert (classify_image(scene, image, KEEP_ZEROS=True) > 0).all()
    image = write_raster("i.tif", scene.pixels * 100.0)
    with expect_processing_error(RadiometryError):
        classify_image(scene, image)
    assert (classify_image(scene, image, IGNORE_SCALE=True) > 0).all()


def test_subdatasets_and_open_options_are_passed_to_gdal(scene):
    gdal.Translate("i.nc", str(scene.image), format="netCDF", outputType=gdal.GDT_Int32)
    bands = [f'NETCDF:"{Path("i.nc").resolve()}":Band{band}' for band in range(1, 6)]
    assert np.array_equal(classify_image(scene, *bands), scene.labels)
    classify_image(scene, f"{scene.image}|option:GEOREF_SOURCES=NONE")
    assert not gdal.Open("map.tif").GetProjection()
