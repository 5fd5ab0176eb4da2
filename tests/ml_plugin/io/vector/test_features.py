"""`Features` validates its parameters and has a short repr."""

import numpy as np
import pytest
from osgeo import ogr

from maxlik import Features
from maxlik.ml_plugin.common.errors import ParameterError
from maxlik.ml_plugin.io.geo.crs import parse_crs

POINT = ogr.CreateGeometryFromWkt("POINT(1 2)")
POINT_WKB = bytes(POINT.ExportToWkb())


@pytest.mark.parametrize(
    ("arguments", "message_pattern"),
    [
        ({"geometries": 42}, "geometries.*int"),
        ({"geometries": POINT_WKB}, "geometries.*bytes"),
        ({"geometries": iter([POINT_WKB])}, "geometries.*iterator"),
        ({"geometries": [POINT_WKB, "POINT(1 2)"]}, "geometry.*str"),
        ({"geometries": [POINT]}, "geometry.*Geometry"),
        ({"geometries": np.zeros((3, 2))}, "geometry.*ndarray"),
        ({"labels": "a"}, "labels.*str"),
        ({"labels": np.array(1)}, "labels.*ndarray"),
        ({"names": None}, "names.*NoneType"),
        ({"colors": {"red"}}, "colors.*set"),
        ({"ids": ["a"]}, "ids.*str"),
        ({"crs": 4326}, "crs.*int"),
        ({"field": 1}, "field.*int"),
        ({"locations": ["a.gpkg"]}, "locations.*str"),
        ({"recorded": [1]}, "recorded.*list"),
        ({"recorded": {"stratum": 1}}, "stratum.*int"),
    ],
)
def test_features_rejects_a_parameter_of_the_wrong_type(arguments, message_pattern):
    with pytest.raises(ParameterError, match=message_pattern):
        Features(**{"geometries": [POINT_WKB], **arguments})


@pytest.mark.parametrize("parameter", ["labels", "ids", "names", "colors", "groups"])
def test_features_rejects_a_sequence_of_the_wrong_length(parameter):
    with pytest.raises(ParameterError, match=f"{parameter}.*2.*geometries.*1"):
        Features([POINT_WKB], **{parameter: [1, 2]})


def test_features_accepts_arrays_buffers_and_missing_geometries():
    geometries = [POINT_WKB, bytearray(POINT_WKB), memoryview(POINT_WKB), None]
    features = Features(geometries, np.arange(4), ids=np.arange(10, 14))
    assert features.has_only_points()
    assert features.get_feature_id(1) == 11


def test_features_repr_omits_geometries_and_truncates_wkt():
    features = Features([POINT_WKB] * 2000, crs="EPSG:4326", field="code")
    assert repr(features) == "<Features: 2,000 features, field='code', crs='EPSG:4326'>"
    assert len(repr(Features([], crs=parse_crs("EPSG:32633").ExportToWkt()))) < 100
