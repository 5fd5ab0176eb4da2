"""A raster as the reference of the algorithm `maxlik:assessaccuracy`."""

import pytest

from support.processing_errors import expect_processing_error
from support.qgis_app import run_algorithm

from maxlik import ParameterError


@pytest.fixture
def map_path(scene):
    run_algorithm("classify", INPUT=[scene.image], SIGNATURES=scene.signatures, OUTPUT="map.tif")
    return "map.tif"


def test_assess_accuracy_applies_groups_to_the_reference_map(map_path):
    results = run_algorithm(
        "assessaccuracy", INPUT=map_path, REFERENCE_MAP=map_path, GROUPS=["a", "1;2"]
    )
    assert results["KAPPA"] == 1


def test_assess_accuracy_requires_reference_or_reference_map(map_path):
    with expect_processing_error(ParameterError, "REFERENCE_MAP"):
        run_algorithm("assessaccuracy", INPUT=map_path)
