"""Vector inputs and field names of the wrong type raise `ParameterError`."""

import numpy as np
import pytest

from maxlik.ml_plugin.common.errors import ParameterError
from maxlik.ml_plugin.io.vector.reader import read_features, read_mask_features

INVALID_VALUES = [42, b"a.gpkg", ["a.gpkg"], np.zeros((2, 2))]


@pytest.mark.parametrize("source", [*INVALID_VALUES, None])
def test_read_features_rejects_a_source_of_the_wrong_type(source):
    with pytest.raises(ParameterError, match=f"ROIS.*{type(source).__name__}"):
        read_features(source, parameter_name="ROIS")


@pytest.mark.parametrize("source", INVALID_VALUES)
def test_read_mask_features_rejects_a_source_of_the_wrong_type(source):
    with pytest.raises(ParameterError, match=f"MASK.*{type(source).__name__}"):
        read_mask_features(source)


@pytest.mark.parametrize("field", INVALID_VALUES)
def test_read_features_rejects_a_field_name_of_the_wrong_type(scene, field):
    with pytest.raises(ParameterError, match=type(field).__name__):
        read_features(scene.rois, field)
