"""Functions that write test inputs and read outputs with GDAL, independently of the plugin."""

import json
import os
from pathlib import Path

import numpy as np
from osgeo import gdal, gdal_array, ogr, osr

UTM_CRS = "EPSG:32633"
GEOTRANSFORM = (500_000, 30, 0, 5_000_000, 0, -30)
_OGR_FIELD_TYPES = {str: ogr.OFTString, int: ogr.OFTInteger64, float: ogr.OFTReal}


def create_spatial_reference(crs):
    """Return the `osr.SpatialReference` of the definition `crs`, with (x, y) axis order."""
    spatial_reference = osr.SpatialReference()
    spatial_reference.SetFromUserInput(crs)
    spatial_reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return spatial_reference


def list_open_files():
    """Return the paths under the working directory that this process has open, on Linux."""
    paths = (os.path.realpath(descriptor) for descriptor in Path("/proc/self/fd").iterdir())
    return [path for path in paths if path.startswith(os.getcwd())]


def require_driver(name):
    """Skip the current test if GDAL lacks the driver `name`."""
    import pytest  # imported here, because the benchmarks run without it

    if gdal.GetDriverByName(name) is None:
        pytest.skip(f"this GDAL has no {name} driver")


def create_geotiff(path, shape, dtype, transform=GEOTRANSFORM, crs=UTM_CRS, options=()):
    """Return a new GeoTIFF dataset at `path`, of `shape` (n_bands, n_rows, n_columns) and `dtype`.

    `transform` and `crs` may be None. `options` are GDAL creation options.
    """
    gdal_type = gdal_array.NumericTypeCodeToGDALTypeCode(np.dtype(dtype).type)
    driver = gdal.GetDriverByName("GTiff")
    dataset = driver.Create(str(path), *shape[::-1], gdal_type, list(options))
    if transform:
        dataset.SetGeoTransform(transform)
    if crs:
        dataset.SetProjection(create_spatial_reference(crs).ExportToWkt())
    return dataset


def write_raster(
    path, data, nodata=None, band_names=(), scale=None, offset=None, **geotiff_options
):
    """Write `data` ([n_bands,] n_rows, n_columns) as a GeoTIFF, and return `path`.

    Each band gets `nodata`, `scale`, `offset` and its entry of `band_names`. `geotiff_options` are
    passed to `create_geotiff`.
    """
    data = np.asarray(data)
    data = data.reshape(-1, *data.shape[-2:])
    dataset = create_geotiff(path, data.shape, data.dtype, **geotiff_options)
    for band_index, values in enumerate(data):
        band = dataset.GetRasterBand(band_index + 1)
        band.WriteArray(values)
        if nodata is not None:
            band.SetNoDataValue(nodata)
        if band_names:
            band.SetDescription(band_names[band_index])
        if scale:
            band.SetScale(scale)
            band.SetOffset(offset or 0)
    return path


def write_class_map(path, codes, names, **geotiff_options):
    """Write `codes` (n_rows, n_columns) as a Byte class map with nodata 255, and return `path`.

    `names` are the category names of the codes from 1. `geotiff_options` are as in `write_raster`.
    """
    write_raster(path, np.asarray(codes, "u1"), nodata=255, **geotiff_options)
    dataset = gdal.Open(str(path), gdal.GA_Update)
    dataset.GetRasterBand(1).SetCategoryNames(["", *names])
    return path


def read_raster(path):
    """Return the values in `path`: (n_bands, n_rows, n_columns), or 2-D for a single band."""
    return gdal.Open(str(path)).ReadAsArray()


def read_nodata_value(path):
    """Return the nodata value of the first band of `path`, or None."""
    dataset = gdal.Open(str(path))
    return dataset.GetRasterBand(1).GetNoDataValue()


def read_class_codes(path, nodata=-1):
    """Return the class map `path` as int64, with `nodata` in place of the file's nodata value."""
    codes = read_raster(path).astype(np.int64)
    return np.where(codes == read_nodata_value(path), nodata, codes)


def read_legend_metadata(path):
    """Return the parsed `MAXLIK_LEGEND` metadata item of the raster `path`."""
    return json.loads(gdal.Open(str(path)).GetMetadataItem("MAXLIK_LEGEND"))


def read_class_names(path):
    """Return the class names in the legend metadata of `path`, by code."""
    return {entry["code"]: entry["name"] for entry in read_legend_metadata(path)["classes"]}


def format_box_wkt(column, row, width, height, transform=GEOTRANSFORM):
    """Return the WKT of the `width` × `height` pixels from (`column`, `row`), under `transform`."""
    offsets = [(0, 0), (width, 0), (width, height), (0, height), (0, 0)]
    corners = (gdal.ApplyGeoTransform(transform, column + dx, row + dy) for dx, dy in offsets)
    return "POLYGON((" + ",".join(f"{x!r} {y!r}" for x, y in corners) + "))"


def format_point_wkt(column, row, transform=GEOTRANSFORM):
    """Return the WKT of the centre of the pixel (`column`, `row`), under `transform`."""
    x, y = gdal.ApplyGeoTransform(transform, float(column) + 0.5, float(row) + 0.5)
    return f"POINT({x!r} {y!r})"


def write_vector(path, geometries, crs=UTM_CRS, **fields):
    """Write the WKT `geometries` as a GeoPackage in `crs`, and return `path`.

    Each of `fields` has one value per feature, and the type of its first value that is not None.
    """
    dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    spatial_reference = create_spatial_reference(crs) if crs else None
    layer = dataset.CreateLayer("features", spatial_reference, ogr.wkbUnknown)
    fields = {name: list(map(_to_python_scalar, values)) for name, values in fields.items()}
    for name, values in fields.items():
        value_type = next((type(value) for value in values if value is not None), str)
        layer.CreateField(ogr.FieldDefn(name, _OGR_FIELD_TYPES[value_type]))
    layer.StartTransaction()
    for index, wkt in enumerate(geometries):
        feature = ogr.Feature(layer.GetLayerDefn())
        if wkt:
            feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
        for name, values in fields.items():
            if values[index] is not None:
                feature.SetField(name, values[index])
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    return path


def _to_python_scalar(value):
    """Return `value`, converted to a built-in type if it is a numpy scalar."""
    return value.item() if hasattr(value, "item") else value


def write_label_points(path, codes, template_path):
    """Write a point with the field `code` for each positive value of `codes`, and return `path`.

    `codes` (n_rows, n_columns) is on the grid of the raster `template_path`.
    """
    template = gdal.Open(str(template_path))
    rows, columns = np.nonzero(codes > 0)
    transform = template.GetGeoTransform()
    points = [format_point_wkt(column, row, transform) for row, column in zip(rows, columns)]
    point_codes = codes[rows, columns].astype(int)
    return write_vector(path, points, template.GetProjection(), code=point_codes)


def read_table(path):
    """Return the attributes of each feature in the first layer of `path`, as dictionaries."""
    dataset = ogr.Open(str(path))
    return [feature.items() for feature in dataset.GetLayer()]


def rasterize_with_gdal(vector_path, template_path, field=None):
    """Rasterise `vector_path` with `gdal.RasterizeLayer`, on the grid of `template_path`.

    Return (n_rows, n_columns) values of `field`, or else feature indices, with -1 elsewhere.
    """
    source = ogr.Open(str(vector_path))
    source_layer = source.GetLayer()
    temporary_path = f"/vsimem/{id(source)}.gpkg"
    temporary_dataset = ogr.GetDriverByName("GPKG").CreateDataSource(temporary_path)
    burn_layer = temporary_dataset.CreateLayer("burn", source_layer.GetSpatialRef())
    burn_layer.CreateField(ogr.FieldDefn("value", ogr.OFTInteger))
    for index, feature in enumerate(source_layer):
        burn_feature = ogr.Feature(burn_layer.GetLayerDefn())
        burn_feature.SetGeometry(feature.GetGeometryRef())
        burn_feature["value"] = feature[field] if field else index
        burn_layer.CreateFeature(burn_feature)

    template = gdal.Open(str(template_path))
    output = gdal.GetDriverByName("MEM").Create(
        "", template.RasterXSize, template.RasterYSize, 1, gdal.GDT_Int32
    )
    output.SetGeoTransform(template.GetGeoTransform())
    output.SetProjection(template.GetProjection())
    output.GetRasterBand(1).Fill(-1)
    gdal.RasterizeLayer(output, [1], burn_layer, options=["ATTRIBUTE=value"])
    del burn_layer, temporary_dataset
    gdal.Unlink(temporary_path)
    return output.ReadAsArray()


def read_directory_tree():
    """Return the content of each file below the working directory, and False for a directory."""
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}
