"""Features cover the same pixels, however their longitudes are written and in any CRS."""

import numpy as np
import pytest
from osgeo import gdal, ogr, osr

from support.gdal_io import create_spatial_reference, read_class_codes, write_raster, write_vector

import maxlik
from maxlik.ml_plugin.common.errors import GeoreferencingError
from maxlik.ml_plugin.io.geo.crs import WGS84, transform_points

FIJI_UTM_CRS = "EPSG:32760"
MERCATOR_MAX_X = 20037508.342789244


def write_random_map(path, shape, transform, crs=WGS84):
    codes = np.random.default_rng(0).integers(1, 6, shape).astype("u1")
    return write_raster(path, codes, transform=transform, crs=crs)


def write_local_map(path, west):
    """Write a map of 0.2° × 0.1° at the latitude of Fiji, starting at the longitude `west`."""
    return write_random_map(path, (100, 200), (west, 0.001, 0, -16.7, 0, -0.001))


def format_box_rings(west, east, south=-16.75, north=-16.72):
    return f"(({west} {south},{east} {south},{east} {north},{west} {north},{west} {south}))"


def format_box(*bounds):
    return "POLYGON" + format_box_rings(*bounds)


def project_wkt(wkt, crs):
    """Transform the vertices of `wkt` from WGS 84 to `crs`."""
    geometry = ogr.CreateGeometryFromWkt(wkt)
    spatial_references = create_spatial_reference(WGS84), create_spatial_reference(crs)
    geometry.Transform(osr.CoordinateTransformation(*spatial_references))
    return geometry.ExportToWkt()


def compute_processed_mask(raster, wkt, crs=WGS84):
    """Return the pixels of `raster` that a job processes if its mask is `wkt` in `crs`."""
    mask = maxlik.Features([ogr.CreateGeometryFromWkt(wkt).ExportToWkb()], crs=crs)
    maxlik.detect_change(raster, raster, changed="c.tif", mask=mask)
    return read_class_codes("c.tif") == 0


def compute_reference_masks(raster, wkt, crs):
    """Return masks of the pixel centres of `raster` that are in `wkt`, and that are on the globe.

    Each centre is transformed to `crs`, where OGR tests whether the polygon contains it.
    """
    dataset, polygon = gdal.Open(raster), ogr.CreateGeometryFromWkt(wkt)
    left, x_size, _, top, _, y_size = dataset.GetGeoTransform()
    rows, columns = np.indices((dataset.RasterYSize, dataset.RasterXSize)) + 0.5
    centers = np.column_stack([left + columns.ravel() * x_size, top + rows.ravel() * y_size])
    projected_centers = transform_points(centers, dataset.GetProjection(), crs)
    round_trip_centers = transform_points(projected_centers, crs, dataset.GetProjection())
    on_globe_mask = np.hypot(*(round_trip_centers - centers).T) < abs(x_size)
    if crs == WGS84:
        west = polygon.GetEnvelope()[0]
        projected_centers[:, 0] = (projected_centers[:, 0] - west) % 360 + west
    points = (
        ogr.CreateGeometryFromWkt(f"POINT({x} {y})") for x, y in np.nan_to_num(projected_centers)
    )
    inside_mask = np.array([polygon.Contains(point) for point in points])
    return inside_mask.reshape(rows.shape), on_globe_mask.reshape(rows.shape)


@pytest.mark.parametrize("west", [179.9, -180.1])
@pytest.mark.parametrize(
    ("wkt", "crs"),
    [
        (format_box(179.95, 180.05), WGS84),
        (format_box(-180.05, -179.95), WGS84),
        (format_box(179.95, -179.95), WGS84),
        (f"MULTIPOLYGON({format_box_rings(179.95, 180)},{format_box_rings(-180, -179.95)})", WGS84),
        (format_box(179.95, -179.95), FIJI_UTM_CRS),
        (format_box(179.95, -179.95), "EPSG:3857"),
    ],
)
def test_polygon_across_the_antimeridian_covers_the_same_pixels_in_any_notation(west, wkt, crs):
    raster = write_local_map("m.tif", west)
    expected_mask = np.zeros((100, 200), bool)
    expected_mask[20:50, 50:150] = True
    if crs != WGS84:
        wkt = project_wkt(wkt, crs)
    assert np.array_equal(compute_processed_mask(raster, wkt, crs), expected_mask)


def test_only_small_polygons_wrap_around_a_global_grid():
    raster = write_random_map("m.tif", (180, 360), (-180, 1, 0, 90, 0, -1))
    processed_mask = compute_processed_mask(raster, format_box(177, -178, 0, 1))
    assert np.flatnonzero(processed_mask[89]).tolist() == [0, 1, 357, 358, 359]
    assert compute_processed_mask(raster, format_box(-180, 180, -10, 10)).sum() == 360 * 20
    assert compute_processed_mask(raster, format_box(-170, 170, -60, 80)).sum() == 340 * 140


@pytest.mark.parametrize("crs", [WGS84, "EPSG:3857"])
def test_polygon_across_the_antimeridian_does_not_cover_the_prime_meridian(crs):
    gdal.Warp("m.tif", write_local_map("a.tif", -0.1), dstSRS=crs)
    wkt = project_wkt(format_box(179.95, -179.95), FIJI_UTM_CRS)
    with pytest.raises(GeoreferencingError, match="MASK"):
        compute_processed_mask("m.tif", wkt, FIJI_UTM_CRS)


def test_points_are_located_on_a_mercator_grid_across_the_antimeridian():
    transform = (MERCATOR_MAX_X - 1000, 1000, 0, 500, 0, -1000)
    raster = write_raster("m.tif", np.array([[1, 2]], "u1"), transform=transform, crs="EPSG:3857")
    wkts = ["POINT(179.996 0)", "POINT(-179.996 0)"]
    points = write_vector("p.gpkg", wkts, WGS84, reference=[1, 2])
    assert [row["users_accuracy"] for row in maxlik.assess_accuracy(raster, points).table] == [1, 1]


@pytest.mark.parametrize(
    ("grid_crs", "max_x", "max_y", "wkt", "polygon_crs"),
    [
        (WGS84, 180, 90, format_box(-2e6, 8e6, -3e6, 2e6), "EPSG:3832"),
        ("EPSG:3832", MERCATOR_MAX_X, 1e7, format_box(-61, 41, -30, 30), WGS84),
        (WGS84, 180, 90, format_box(-171, 171, -21, 21), WGS84),
        ("ESRI:54008", 20.1e6, 1e7, format_box(150, 200, -40, 15), WGS84),
        ("ESRI:54009", 18.1e6, 9.1e6, format_box(-2e6, 8e6, -3e6, 2e6), "EPSG:3832"),
        (WGS84, 180, 90, format_box(-2e6, 3e6, -1e6, 2e6), "EPSG:3031"),
        ("ESRI:54009", 18.1e6, 9.1e6, format_box(-3e6, 3e6, -3e6, 3e6), "EPSG:3413"),
        ("EPSG:3031", 4e6, 4e6, format_box(-180, 180, -90, -70), WGS84),
    ],
)
def test_large_polygon_across_a_discontinuity_or_pole_matches_point_in_polygon_tests(
    grid_crs, max_x, max_y, wkt, polygon_crs
):
    transform = (-max_x, 2 * max_x / 90, 0, max_y, 0, -2 * max_y / 45)
    raster = write_random_map("global.tif", (45, 90), transform, grid_crs)
    expected_mask, on_globe_mask = compute_reference_masks(raster, wkt, polygon_crs)
    mismatch_mask = compute_processed_mask(raster, wkt, polygon_crs) != expected_mask
    expected_count = expected_mask[on_globe_mask].sum()
    assert expected_count > 50
    assert mismatch_mask[on_globe_mask].sum() <= 0.01 * expected_count
