"""`Transformation` validates its parameters and replaces PROJ's default transformation."""

import pickle

import numpy as np
import pytest

from maxlik import Transformation
from maxlik.ml_plugin.common.errors import ParameterError
from maxlik.ml_plugin.io.geo.crs import parse_crs, transform_points

ARGUMENTS = {"source": "EPSG:32633", "target": "EPSG:32634", "pipeline": "+proj=affine +xoff=10"}


@pytest.mark.parametrize("parameter", list(ARGUMENTS))
@pytest.mark.parametrize("value", [4326, None, ["EPSG:4326"]])
def test_transformation_rejects_a_parameter_that_is_no_string(parameter, value):
    with pytest.raises(ParameterError, match=f"{parameter}.*{type(value).__name__}"):
        Transformation(**{**ARGUMENTS, parameter: value})


def test_transformation_repr_truncates_wkt():
    text = repr(Transformation(parse_crs("EPSG:32633").ExportToWkt(), "EPSG:4326", "+proj=noop"))
    assert "UTM zone 33N" in text
    assert "target='EPSG:4326'" in text
    assert len(text) < 150


def test_transformation_can_be_pickled_for_worker_processes():
    transformation = Transformation(**ARGUMENTS)
    assert repr(pickle.loads(pickle.dumps(transformation))) == repr(transformation)


def test_transform_points_applies_a_transformation_in_both_directions():
    transformations, points = (Transformation(**ARGUMENTS),), np.array([[100.0, 200.0]])
    forward_points = transform_points(points, "EPSG:32633", "EPSG:32634", transformations)
    inverse_points = transform_points(points, "EPSG:32634", "EPSG:32633", transformations)
    assert forward_points.tolist() == [[110, 200]]
    assert inverse_points.tolist() == [[90, 200]]
