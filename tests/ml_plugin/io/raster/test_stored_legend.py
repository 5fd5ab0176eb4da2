"""The class names and colours of other programs' maps are assigned to the correct codes."""

from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal, ogr

from support.gdal_io import read_legend_metadata, write_raster

import maxlik
from maxlik.ml_plugin.common.errors import ReadError

NAMES = ["Water", "Forêt", "Town"]
CHANNELS = {"Red": [0, 0, 255], "Green": [0, 255, 0], "Blue": [255, 0, 0]}
COLORS = ["#0000ff", "#00ff00", "#ff0000"]
FIELD_TYPES = {int: gdal.GFT_Integer, float: gdal.GFT_Real, str: gdal.GFT_String}
FIELD_USAGES = {
    "lower": gdal.GFU_Min,
    "upper": gdal.GFU_Max,
    "exact": gdal.GFU_MinMax,
    "title": gdal.GFU_Name,
}


def write_map_with_rat(codes, binning=None, **columns):
    path = write_raster("m.tif", np.array([codes], "u2"))
    fields = "".join(
        f'<FieldDefn index="{index}"><Name>{name}</Name><Type>{FIELD_TYPES[type(values[0])]}</Type>'
        f"<Usage>{FIELD_USAGES.get(name, gdal.GFU_Generic)}</Usage></FieldDefn>"
        for index, (name, values) in enumerate(columns.items())
    )
    rows = "".join(
        f'<Row index="{index}">' + "".join(f"<F>{value}</F>" for value in row) + "</Row>"
        for index, row in enumerate(zip(*columns.values()))
    )
    bins = 'Row0Min="{}" BinSize="{}"'.format(*binning) if binning else ""
    table = f"<GDALRasterAttributeTable {bins}>{fields}{rows}</GDALRasterAttributeTable>"
    if columns:
        band = f'<PAMRasterBand band="1">{table}</PAMRasterBand>'
        Path("m.tif.aux.xml").write_text(f"<PAMDataset>{band}</PAMDataset>", "utf-8")
    return path


def read_class_property(path, key="name"):
    maxlik.detect_change(path, path, before_map="copy.tif")
    return {entry["code"]: entry[key] for entry in read_legend_metadata("copy.tif")["classes"]}


@pytest.mark.parametrize(
    ("codes", "columns"),
    [
        ([1, 2, 3], {"lower": [1, 2, 3], "upper": [1, 2, 3], "title": NAMES}),
        ([1, 2, 3], {"lower": [0.5, 1.5, 2.5], "upper": [1.5, 2.5, 3.5], "title": NAMES}),
        ([1, 2, 3], {"lower": [0, 1, 2], "upper": [1, 2, 3], "title": NAMES}),
        ([10, 25, 9000], {"Min": [1, 20, 30], "Max": [19, 29, 60_000], "Class": NAMES}),
        ([7, 5, 300], {"note": ["a", "b", "c"], "exact": [7, 5, 300], "title": NAMES}),
        ([7, 5, 300], {"Value": [7, 5, 300], "hex": COLORS, "Cover": NAMES}),
        ([0, 1, 2], {"Histogram": [9, 9, 9], "Class_Names": NAMES}),
        ([11, 12, 13], {"binning": (11, 1), "title": NAMES}),
    ],
)
def test_attribute_table_names_are_assigned_to_their_codes(codes, columns):
    assert read_class_property(write_map_with_rat(codes, **columns)) == dict(zip(codes, NAMES))


@pytest.mark.parametrize(
    "columns",
    [
        {"title": NAMES, **CHANNELS},
        CHANNELS,
        {name: [value / 255 for value in values] for name, values in CHANNELS.items()},
        {"Color": COLORS},
    ],
)
def test_attribute_table_colors_are_assigned_to_their_codes(columns):
    assert (
        list(
            read_class_property(
                write_map_with_rat([1, 2, 3], exact=[1, 2, 3], **columns), "color"
            ).values()
        )
        == COLORS
    )


def write_vat_dbf(encoding):
    dataset = ogr.GetDriverByName("ESRI Shapefile").CreateDataSource("m.tif.vat.dbf")
    layer = dataset.CreateLayer("m.tif.vat", None, ogr.wkbNone, ["ENCODING="])
    columns = {
        "Value": [10, 20, 30],
        "Count": [1, 1, 1],
        "Class_name": ["Water", "XXXXXX", "Town"],
        **CHANNELS,
    }
    for name in columns:
        layer.CreateField(ogr.FieldDefn(name, ogr.OFTString if "name" in name else ogr.OFTInteger))
    for row in zip(*columns.values()):
        feature = ogr.Feature(layer.GetLayerDefn())
        for index, value in enumerate(row):
            feature.SetField(index, value)
        layer.CreateFeature(feature)
    del layer, dataset
    table = Path("m.tif.vat.dbf")
    table.write_bytes(table.read_bytes().replace(b"XXXXXX", NAMES[1].encode(encoding).ljust(6)))
    Path("m.tif.vat.cpg").write_text(encoding)


@pytest.mark.parametrize("encoding", ["UTF-8", "CP1252"])
def test_arcgis_vat_dbf_gives_names_and_colors(encoding):
    path = write_map_with_rat([10, 20, 30])
    write_vat_dbf(encoding)
    assert read_class_property(path) == dict(zip([10, 20, 30], NAMES))
    assert list(read_class_property(path, "color").values()) == COLORS


def test_undecodable_class_names_raise_a_read_error():
    path = write_map_with_rat([10, 20, 30])
    write_vat_dbf("CP1252")
    Path("m.tif.vat.cpg").unlink()
    with pytest.raises(ReadError, match=r'"For\?t".*encoding.*vat.cpg'):
        read_class_property(path)
