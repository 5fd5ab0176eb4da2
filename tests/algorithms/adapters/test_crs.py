"""Ellipsoidal areas and datum transformations agree with those of QGIS."""

import numpy as np
import pytest
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsDistanceArea,
    QgsGeometry,
    QgsProject,
)

from support.gdal_io import (
    GEOTRANSFORM,
    format_box_wkt,
    read_class_codes,
    write_raster,
    write_vector,
)
from support.processing_errors import expect_processing_error
from support.qgis_app import run_algorithm

import maxlik

ED50_CRS = "EPSG:23033"
WGS84_CRS = "EPSG:32633"
CUSTOM_CRS = "+proj=tmerc +lon_0=15 +k=0.9995 +x_0=500000 +ellps=intl +units=m +type=crs"
EASTWARD_SHIFT_PIPELINE = "+proj=pipeline +step +proj=affine +xoff=300"  # ten pixels


@pytest.mark.parametrize(
    ("crs", "transform", "tolerance"),
    [
        ("EPSG:3857", (1e6, 1000, 0, 8.6e6, 0, -1000), 1e-5),
        ("EPSG:3857", (1e6, 800, 600, 8.6e6, 600, -800), 1e-5),
        ("EPSG:3413", (1e5, 1000, 0, -1e5, 0, -1000), 1e-5),
        ("EPSG:2264", (2e6, 100, 0, 7e5, 0, -100), 3e-4),
    ],
)
def test_areas_equal_the_ellipsoidal_areas_of_qgis(crs, transform, tolerance):
    distance_area = QgsDistanceArea()
    distance_area.setSourceCrs(
        QgsCoordinateReferenceSystem(crs), QgsProject.instance().transformContext()
    )
    distance_area.setEllipsoid("EPSG:7030")
    outline = QgsGeometry.fromWkt(format_box_wkt(0, 0, 200, 150, transform)).densifyByCount(200)
    path = write_raster("m.tif", np.ones((150, 200), "u1"), transform=transform, crs=crs)
    assert maxlik.detect_change(path, path, tile_size=64).table[0]["hectares"] == pytest.approx(
        distance_area.measureArea(outline) / 1e4, rel=tolerance
    )


def create_qgis_crs(definition):
    prefix = "" if definition.startswith("EPSG") else "PROJ:"
    return QgsCoordinateReferenceSystem(prefix + definition)


@pytest.fixture
def set_project_transformation():
    """Yield a function that sets the project's coordinate operation between two CRSs."""
    project = QgsProject.instance()

    def add_operation(source_crs, target_crs, pipeline):
        context = project.transformContext()
        assert context.addCoordinateOperation(
            create_qgis_crs(source_crs), create_qgis_crs(target_crs), pipeline
        )
        project.setTransformContext(context)

    yield add_operation
    project.clear()


@pytest.mark.parametrize("input_crs", [ED50_CRS, CUSTOM_CRS])
@pytest.mark.parametrize("is_reversed", [False, True])
def test_project_transformation_applies_to_vectors_and_rasters(
    scene, set_project_transformation, input_crs, is_reversed
):
    if is_reversed:
        set_project_transformation(
            WGS84_CRS, input_crs, EASTWARD_SHIFT_PIPELINE.replace("300", "-300")
        )
    else:
        set_project_transformation(input_crs, WGS84_CRS, EASTWARD_SHIFT_PIPELINE)
    mask = write_vector("m.gpkg", [format_box_wkt(0, 0, 5, 7)], crs=input_crs)
    run_algorithm(
        "classify", INPUT=[scene.image], SIGNATURES=scene.signatures, MASK=mask, OUTPUT="m.tif"
    )
    expected = np.full((120, 120), -1)
    expected[:7, 10:15] = scene.labels[:7, 10:15]
    assert np.array_equal(read_class_codes("m.tif"), expected)

    before = write_raster("a.tif", scene.labels)
    shifted_transform = (GEOTRANSFORM[0] - 300, *GEOTRANSFORM[1:])
    after = write_raster("b.tif", scene.labels, transform=shifted_transform, crs=input_crs)
    run_algorithm("detectchange", BEFORE=[before], AFTER=[after], CHANGED="c.tif")
    assert np.array_equal(read_class_codes("c.tif"), np.zeros((120, 120)))


def test_transformation_with_a_missing_grid_file_raises_an_error(scene, set_project_transformation):
    set_project_transformation(
        ED50_CRS, WGS84_CRS, "+proj=pipeline +step +proj=hgridshift +grids=./not_installed.tif"
    )
    mask = write_vector("m.gpkg", [format_box_wkt(0, 0, 50, 50)], crs=ED50_CRS)
    with expect_processing_error(maxlik.GeoreferencingError, "transformation", "grid"):
        run_algorithm(
            "classify", INPUT=[scene.image], SIGNATURES=scene.signatures, MASK=mask, OUTPUT="m.tif"
        )
