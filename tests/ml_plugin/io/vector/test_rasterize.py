"""Features cover the pixels that GDAL rasterises, and at least one pixel each."""

import numpy as np
import pytest
from osgeo import ogr

from support.gdal_io import rasterize_with_gdal, write_raster, write_vector

from maxlik import Features, Feedback
from maxlik.ml_plugin.io.geo.grid import Grid, Window
from maxlik.ml_plugin.io.vector.rasterize import rasterize_features

GEOTRANSFORM = (0.0, 1.0, 0.0, 40.0, 0.0, -1.0)
GRID = Grid(50, 40, GEOTRANSFORM, "")


def rasterize_wkts(*wkts):
    geometries = [bytes(ogr.CreateGeometryFromWkt(wkt).ExportToIsoWkb()) for wkt in wkts]
    return rasterize_features(Features(geometries), GRID, Feedback())


def find_covered_pixels(*wkts):
    """Return the map coordinates (x, y) of the lower left corner of each covered pixel."""
    mask = rasterize_wkts(*wkts).to_dense(GRID.full_window)
    return {(column, GRID.height - 1 - row) for row, column in np.argwhere(mask).tolist()}


def format_polygon(vertices):
    return "POLYGON((" + ",".join(f"{x} {y}" for x, y in [*vertices, vertices[0]]) + "))"


@pytest.mark.parametrize("seed", range(25))
def test_rasterize_matches_gdal_for_self_intersecting_polygons(seed):
    rng = np.random.default_rng(seed)
    rings = [rng.uniform(-10, 60, (rng.integers(4, 12), 2)).tolist() for _ in range(3)]
    wkts = [format_polygon(ring) for ring in rings]
    template = write_raster("template.tif", np.zeros((40, 50), "u1"), transform=GEOTRANSFORM)
    expected_mask = rasterize_with_gdal(write_vector("p.gpkg", wkts), template) >= 0
    runs = rasterize_wkts(*wkts)
    assert np.array_equal(runs.to_dense(GRID.full_window), expected_mask)
    assert np.array_equal(runs.to_dense(Window(7, 5, 20, 30)), expected_mask[5:35, 7:27])


@pytest.mark.parametrize(
    ("wkt", "expected_pixels"),
    [
        ("POINT(3.2 4.9)", {(3, 4)}),
        ("MULTIPOINT Z ((3.2 4.9 7), (8.5 8.5 7), (-4 2 7))", {(3, 4), (8, 8)}),
        ("LINESTRING(0.5 0.5, 2.5 1.5)", {(0, 0), (1, 0), (1, 1), (2, 1)}),
        ("LINESTRING(-1e9 0.5, 1.5 0.5)", {(0, 0), (1, 0)}),
        ("POLYGON((5.1 5.1, 5.3 5.1, 5.3 5.3, 5.1 5.1))", {(5, 5)}),
        ("POLYGON ZM ((1 1 0 0, 3 1 0 0, 3 2 0 0, 1 2 0 0, 1 1 0 0))", {(1, 1), (2, 1)}),
        ("CURVEPOLYGON(CIRCULARSTRING(1 2, 3 2, 1 2))", {(1, 1), (1, 2), (2, 1), (2, 2)}),
        ("MULTIPOLYGON(((0 0,2 0,2 1,0 1,0 0)),((1 0,3 0,3 1,1 1,1 0)))", {(0, 0), (1, 0), (2, 0)}),
        ("POLYGON((0 0,3 0,3 1,0 1,0 0),(1 .1,2 .1,2 .9,1 .9,1 .1))", {(0, 0), (2, 0)}),
        ("GEOMETRYCOLLECTION(POINT(9.5 9.5), POLYGON((0 0,1 0,1 1,0 1,0 0)))", {(9, 9), (0, 0)}),
        ("POLYGON EMPTY", set()),
        ("POINT EMPTY", set()),
        ("POLYGON((90 90, 99 90, 99 99, 90 90))", set()),
    ],
)
def test_rasterize_supports_every_geometry_type(wkt, expected_pixels):
    assert find_covered_pixels(wkt) == expected_pixels


def test_adjacent_polygons_with_edges_through_pixel_centers_do_not_overlap():
    squares = [
        format_polygon([(x, y), (x + 3, y), (x + 3, y + 3), (x, y + 3)])
        for x in (0.5, 3.5)
        for y in (0.5, 3.5)
    ]
    assert sum(len(find_covered_pixels(square)) for square in squares) == 36
    assert len(find_covered_pixels(*squares)) == 36
