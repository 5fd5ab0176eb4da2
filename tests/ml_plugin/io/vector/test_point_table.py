"""A reference sample can be labelled in any table format, and read back."""

import csv
import unicodedata
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr

from support.gdal_io import read_table, write_raster

import maxlik
from maxlik.ml_plugin.common.errors import GeoreferencingError, ParameterError, ReadError

CRS_WITHOUT_CODE = "+proj=tmerc +lon_0=14 +k=0.9995 +x_0=500000 +ellps=WGS84"


@pytest.fixture
def class_map():
    codes = np.random.default_rng(0).integers(1, 4, (40, 40)).astype("u1")
    path = write_raster("m.tif", codes, transform=(500_000.25, 30, 0, 5e6, 0, -30))
    dataset = gdal.Open(path, gdal.GA_Update)
    dataset.GetRasterBand(1).SetCategoryNames(["", "Eau", "Forêt", "Ville"])
    return path


def write_reference_classes(sample_path):
    """Fill the reference field so that three of every four points agree with the map."""
    dataset = ogr.Open(sample_path, 1)
    layer = dataset.GetLayer()
    for feature in list(layer):
        code = int(feature["map_code"])
        feature["reference"] = code if int(feature["id"]) % 4 else code % 3 + 1
        layer.SetFeature(feature)


def compute_mean_users_accuracy(class_map, sample_path):
    """Return the mean over the classes, which all have the same number of points."""
    table = maxlik.assess_accuracy(class_map, sample_path).table
    return np.mean([row["users_accuracy"] for row in table])


@pytest.mark.parametrize("extension", ["csv", "geojson", "xlsx", "ods", "shp", "sqlite"])
@pytest.mark.parametrize("crs", ["EPSG:32633", CRS_WITHOUT_CODE, None])
def test_sample_keeps_its_points_and_empty_reference_field(class_map, extension, crs):
    map_path, sample_path = "copy.tif", f"s.{extension}"
    gdal.Translate(map_path, class_map, outputSRS=crs or "EPSG:32633")
    if not crs:
        gdal.Open(map_path, gdal.GA_Update).SetProjection("")
    maxlik.sample_map(map_path, sample_path, size=60, allocation="equal")
    assert {row["reference"] or None for row in read_table(sample_path)} == {None}
    write_reference_classes(sample_path)
    assert compute_mean_users_accuracy(map_path, sample_path) == pytest.approx(0.75)


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_point_table_is_reprojected_from_its_crs_column(class_map, extension):
    sample_path = f"s.{extension}"
    maxlik.sample_map(class_map, sample_path, size=60, allocation="equal")
    write_reference_classes(sample_path)
    gdal.Warp("geographic.tif", class_map, dstSRS="EPSG:4326", width=400, height=400, dstNodata=0)
    assert compute_mean_users_accuracy("geographic.tif", sample_path) == pytest.approx(0.75)


def test_csv_sample_of_release_1_0_is_read_without_a_crs_column():
    Path("s.csv").write_text(
        "X,Y,id,map_code,map_name,reference\n500015,4999985,1,1,1,1\n500045,4999985,2,2,2,1\n"
    )
    map_path = write_raster("m.tif", np.array([[1, 2]], "u1"))
    assert maxlik.assess_accuracy(map_path, "s.csv").overall_accuracy == 0.5


@pytest.mark.parametrize(
    ("delimiter", "encoding", "title"),
    [
        (";", "cp1252", ""),
        ("\t", "utf-16", ""),
        (",", "utf-8", "My sample\n\n"),
        (";", "utf-8", "sep=;\n"),
    ],
)
def test_csv_sample_is_read_in_spreadsheet_dialects(class_map, delimiter, encoding, title):
    points = maxlik.sample_map(class_map, size=60, allocation="equal").table
    normal_form = "NFC" if encoding == "cp1252" else "NFD"
    with open("s.csv", "w", encoding=encoding, newline="") as file:
        file.write(title)
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(["Reference ", "y", "x", "CRS"])
        for point in points:
            x, y = (str(point[axis]).replace(".", ",") for axis in "xy")
            class_name = unicodedata.normalize(normal_form, point["map_name"].upper())
            writer.writerows([[class_name, y, x, "EPSG:32633"], [""] * 4])
    assert compute_mean_users_accuracy(class_map, "s.csv") == 1


@pytest.mark.parametrize(
    ("text", "error_type", "message_pattern"),
    [
        (
            "x,y,reference\n500015,4999985,1\n",
            ReadError,
            "table without geometry.*Add Delimited Text Layer",
        ),
        ("name,reference\na,1\n", ReadError, "table without geometry"),
        (
            "x;y;crs;reference\n500.015,0;4.999.985,0;;1\n",
            ReadError,
            "Row 1 .*500.015,0.*thousands separators",
        ),
        (
            "x,y,crs,reference\n1,2,EPSG:4326,1\n1,2,EPSG:32633,1\n",
            GeoreferencingError,
            "several CRSs.*EPSG:32633.*EPSG:4326",
        ),
        ("x,y,crs,truth\n1,2,EPSG:4326,1\n", ParameterError, 'no field "reference"'),
    ],
)
def test_error_for_an_invalid_point_table_names_the_cause(
    class_map, text, error_type, message_pattern
):
    Path("s.csv").write_text(text)
    with pytest.raises(error_type, match=message_pattern) as error_info:
        maxlik.assess_accuracy(class_map, "s.csv")
    assert "s.csv" in str(error_info.value)


def test_spreadsheet_without_coordinates_is_rejected_as_rois_and_as_mask(scene):
    maxlik.classify(scene.image, scene.signatures, areas="a.xlsx")
    with pytest.raises(ReadError, match="a.xlsx.*without geometry"):
        maxlik.train(scene.image, "a.xlsx", "code")
    with pytest.raises(ReadError, match="a.xlsx.*without geometry"):
        maxlik.classify(scene.image, scene.signatures, "m.tif", mask="a.xlsx")
