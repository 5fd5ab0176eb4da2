"""Tests of band selection and band matching."""

import numpy as np
import pytest

from support.gdal_io import read_raster

import maxlik
from maxlik.ml_plugin.common.errors import BandError, ParameterError
from maxlik.ml_plugin.core.band_names import extract_band_tokens, parse_bands


@pytest.mark.parametrize(
    ("names", "expected_tokens"),
    [
        (["LC08_L2SP_SR_B4", "LC08_L2SP_SR_B10"], ["B4", "B10"]),
        (["T33TWM_20200101_B02_10m", "T33TWM_20200101_B8A_20m"], ["B2", "B8A"]),
        (["band 7 reflectance", "Band 8"], ["B7", "B8"]),
        (["scene_2020_Red", "scene_2020_NIR"], ["red", "nir"]),
        (["B4", "B4"], None),
        (["", ""], None),
    ],
)
def test_extract_band_tokens_returns_unique_tokens_or_none(names, expected_tokens):
    assert extract_band_tokens(names) == expected_tokens


@pytest.mark.parametrize("text", ["1-3,7", " 7; 1 – 3 ", "1 2 3 7,", "1:3,3,7"])
def test_parse_bands_accepts_common_separators(text):
    assert parse_bands(text, 7) == [0, 1, 2, 6]


@pytest.mark.parametrize(
    "selection",
    [
        [1, 4, 7],
        (7, 4, 1, 4),
        range(1, 8, 3),
        np.array([1, 4, 7]),
        np.array([1, 4, 7], np.uint8),
        [np.int64(1), np.uint8(4), 7],
        [1.0, np.float32(4), 7],
    ],
    ids=repr,
)
def test_parse_bands_accepts_integer_sequences(selection):
    assert parse_bands(selection, 7) == [0, 3, 6]


@pytest.mark.parametrize("selection", [None, "", " ", [], ()], ids=repr)
def test_parse_bands_selects_all_bands_if_unset(selection):
    assert parse_bands(selection, 3) == [0, 1, 2]


@pytest.mark.parametrize(
    "selection",
    [
        3,
        1.5,
        True,
        False,
        b"1",
        {},
        {1: "red"},
        {1, 2},
        [1.5],
        [np.nan],
        [np.inf],
        [True, 2],
        [None],
        [[1, 2]],
        np.array(1),
        np.array([], int),
        np.array([[1, 2]]),
        np.array([1.5]),
        np.array([True, False]),
    ],
    ids=repr,
)
def test_parse_bands_rejects_other_types(selection):
    with pytest.raises(ParameterError, match="BANDS"):
        parse_bands(selection, 7)


@pytest.mark.parametrize("text", ["3-1", "red"])
def test_parse_bands_rejects_malformed_text(text):
    with pytest.raises(ParameterError, match=f'BANDS.*"{text}"'):
        parse_bands(text, 7)


@pytest.mark.parametrize(
    ("selection", "number"), [("0", 0), ("8", 8), ("1-99999999", 99999999), (np.array([0]), 0)]
)
def test_parse_bands_rejects_numbers_out_of_range(selection, number):
    with pytest.raises(BandError, match=f"band {number}.*BANDS"):
        parse_bands(selection, 7)


def test_train_accepts_array_of_bands(scene):
    expected = maxlik.train(scene.image, scene.rois, "code", bands="1,3,4")
    actual = maxlik.train(scene.image, scene.rois, "code", bands=np.array([1, 3, 4]))
    assert np.array_equal(actual.model.means, expected.model.means)


def test_cluster_accepts_array_of_bands(scene):
    maxlik.cluster(scene.image, map="expected.tif", classes=3, bands="1,3,4")
    maxlik.cluster(scene.image, map="actual.tif", classes=3, bands=np.array([1, 3, 4]))
    assert np.array_equal(read_raster("actual.tif"), read_raster("expected.tif"))


def test_detect_change_accepts_array_of_bands(scene):
    maxlik.detect_change(scene.image, scene.image, "expected.tif", bands="1,3,4")
    maxlik.detect_change(scene.image, scene.image, "actual.tif", bands=np.array([1, 3, 4]))
    assert np.array_equal(read_raster("actual.tif"), read_raster("expected.tif"))
