import numpy as np
import pytest

from support.gdal_io import read_raster

import maxlik
from maxlik.ml_plugin.common.errors import ParameterError
from maxlik.ml_plugin.core.classification.priors import (
    estimate_priors,
    parse_class_thresholds,
    parse_priors,
)
from maxlik.ml_plugin.core.legend.legend import build_map_classes
from maxlik.ml_plugin.core.models.gaussian import GaussianModel

CLASSES = build_map_classes([1, 2, 7], list("abc"))


def parse_thresholds(classes, thresholds):
    return parse_class_thresholds(classes, thresholds, "MIN_PROBABILITY", 1)


with_each_parser = pytest.mark.parametrize("parse_values", [parse_priors, parse_thresholds])


def test_estimate_priors_recovers_the_proportions_of_overlapping_classes(rng):
    pixels = np.concatenate([rng.normal(0, 1, 17_000), rng.normal(1.5, 1, 3000)])
    model = GaussianModel(np.array([[0], [1.5], [50]]), np.ones((3, 1, 1)))
    priors = estimate_priors(model, pixels[None])
    np.testing.assert_allclose(priors, [0.85, 0.15, 0], atol=0.01)
    assert priors[2] > 1e-5


def test_wildcard_sets_the_threshold_of_unlisted_classes():
    assert parse_thresholds(CLASSES, {"b": 0, "*": "5 %"}).tolist() == [0.05, 0, 0.05]
    assert parse_thresholds(CLASSES, [(7, 0.5)]).tolist() == [0, 0, 0.5]


def test_thresholds_reject_two_wildcards():
    with pytest.raises(ParameterError, match=r'MIN_PROBABILITY.*"\*"'):
        parse_thresholds(CLASSES, [("*", 0.1), ("*", 0.2)])


@pytest.mark.parametrize(
    ("threshold", "expected"), [(0.5, 0.5), ("50%", 0.5), (np.array(0.5), 0.5), (None, 0), ([], 0)]
)
def test_a_single_threshold_applies_to_every_class(threshold, expected):
    assert parse_thresholds(CLASSES, threshold).tolist() == [expected] * 3


def test_classes_without_a_prior_divide_the_remainder_equally():
    classes = build_map_classes([1, 2, 3, 4], list("abcd"))
    np.testing.assert_allclose(parse_priors(classes, {1: 0.4, "B": 0}), [0.4, 0, 0.3, 0.3])


@with_each_parser
@pytest.mark.parametrize("container", [list, tuple, np.array, np.float32])
def test_a_1d_sequence_gives_the_values_in_code_order(parse_values, container):
    assert parse_values(CLASSES, container([0.2, 0.3, 0.5])).tolist() == [0.2, 0.3, 0.5]


@with_each_parser
def test_two_numbers_are_distinguished_from_two_pairs(parse_values):
    assert parse_values(CLASSES[:2], (0.25, 0.75)).tolist() == [0.25, 0.75]
    pairs = [(2, 0.25), (1, 0.75)]
    for class_values in (pairs, iter(pairs), dict(pairs).items(), np.array(pairs)):
        assert parse_values(CLASSES[:2], class_values).tolist() == [0.75, 0.25]


@with_each_parser
@pytest.mark.parametrize("values", [[1], (0.5, 0.5), np.full(4, 0.25), np.array([])])
def test_a_sequence_of_the_wrong_length_raises_with_both_counts(parse_values, values):
    with pytest.raises(ParameterError, match=rf"\b{len(values)}\b.*\b3\b"):
        parse_values(CLASSES, values)


@with_each_parser
@pytest.mark.parametrize("value", [-0.1, 1.5, np.nan, None, True, "high"])
def test_an_invalid_element_raises_with_its_class_code(parse_values, value):
    with pytest.raises(ParameterError, match=f'"7".*"{value}"'):
        parse_values(CLASSES, [0.1, 0.1, value])


@with_each_parser
@pytest.mark.parametrize(
    "values",
    [{0.2, 0.3, 0.5}, np.full((3, 1), 0.2), [0.2, (2, 0.3), 0.5], [(1, 2, 3)], b"abc", object()],
)
def test_an_unsupported_type_raises_parameter_error(parse_values, values):
    with pytest.raises(ParameterError, match="PRIORS|MIN_PROBABILITY"):
        parse_values(CLASSES, values)


@pytest.mark.parametrize("priors", [None, 0.5, "0.5"])
def test_parse_priors_rejects_a_scalar(priors):
    with pytest.raises(ParameterError, match=type(priors).__name__):
        parse_priors(CLASSES, priors)


@pytest.mark.parametrize("parameter_name", ["priors", "reject_fraction"])
def test_classify_gives_the_same_map_for_an_array_and_a_mapping(scene, parameter_name):
    values = np.array([0, 0.2, 0.3, 0.5])
    mapping = dict(zip(maxlik.load_signatures(scene.signatures).codes.tolist(), values))
    inputs = scene.image, scene.signatures
    maxlik.classify(*inputs, "array.tif", report="report.html", **{parameter_name: values})
    maxlik.classify(*inputs, "mapping.tif", **{parameter_name: mapping})
    assert np.array_equal(read_raster("array.tif"), read_raster("mapping.tif"))
    assert not np.array_equal(read_raster("array.tif"), scene.labels)
