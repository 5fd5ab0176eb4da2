"""The neighbourhood features, priors and smoothing that training selects, and their effect."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import PROJECT_ROOT
from support.gdal_io import read_raster, write_raster
from support.parcel_scene import (
    CLASSIFY_GUI_DEFAULTS,
    TRAIN_GUI_DEFAULTS,
    classify_image,
    train_signatures,
    write_parcel_scene,
)
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik.ml_plugin.common.errors import SignatureFileError

CODE_FACTOR = 1000  # a transition's code is from_code * CODE_FACTOR + to_code


@pytest.mark.parametrize(("n_bands", "noise_sigma"), [(1, 9), (3, 9), (30, 28)])
def test_neighbourhood_features_improve_a_noisy_map_at_any_tile_size(n_bands, noise_sigma):
    true_codes = write_parcel_scene(noise_sigma, n_bands)
    per_pixel_codes = classify_image(train_signatures())
    signatures = train_signatures(output="s.json", **TRAIN_GUI_DEFAULTS)
    context_codes = classify_image(signatures)
    assert (context_codes == true_codes).mean() > (per_pixel_codes == true_codes).mean() + 0.04
    assert np.array_equal(classify_image("s.json", tile_size=16, threads=2), context_codes)
    smoothed_codes = classify_image(signatures, **CLASSIFY_GUI_DEFAULTS)
    tiled_codes = classify_image("s.json", tile_size=32, **CLASSIFY_GUI_DEFAULTS)
    assert np.array_equal(tiled_codes, smoothed_codes)
    train_signatures(output="tiled.json", tile_size=32, **TRAIN_GUI_DEFAULTS)
    assert np.array_equal(classify_image("tiled.json"), context_codes)


def test_neighbourhood_features_ignore_nodata_values_and_skip_partial_pixels():
    write_parcel_scene(9)
    signatures, pixels = train_signatures(**TRAIN_GUI_DEFAULTS), read_raster("image.tif")
    maps = []
    for nodata in (-1, 5000):
        pixels[0, ::7, ::5] = nodata
        maps.append(classify_image(signatures, write_raster("gaps.tif", pixels, nodata=nodata)))
    assert np.array_equal(*maps)
    partial_codes = classify_image(signatures, "gaps.tif", partial_pixels=True)
    complete_mask = maps[0] < 4
    assert np.array_equal(partial_codes[complete_mask], maps[0][complete_mask])
    per_pixel_codes = classify_image(train_signatures(), "gaps.tif", partial_pixels=True)
    assert np.array_equal(partial_codes[::7, ::5], per_pixel_codes[::7, ::5])


def test_spatial_context_preserves_a_one_pixel_line_with_a_distinct_spectrum():
    true_codes = write_parcel_scene(3.5)
    pixels = read_raster("image.tif")
    pixels[:, 90] = np.array([[98], [98], [114]])
    signatures = train_signatures(neighbourhood="always")
    codes = classify_image(signatures, write_raster("road.tif", pixels), **CLASSIFY_GUI_DEFAULTS)
    assert (codes[90] == 3).all()
    assert (codes[92:] == true_codes[92:]).mean() > 0.99


def test_train_adds_neighbourhood_features_to_separable_classes_only_if_forced():
    write_parcel_scene(1)
    assert train_signatures(**TRAIN_GUI_DEFAULTS).neighbourhood_features is None
    assert train_signatures(neighbourhood="always").neighbourhood_features is not None


def test_train_recommends_no_smoothing_for_spatially_independent_classes():
    rng = np.random.default_rng(0)
    true_codes = rng.integers(1, 4, (96, 96)).astype("u1")
    pixels = 10 * true_codes + rng.normal(0, 4, true_codes.shape)
    image = write_raster("image.tif", pixels.astype("f4"))
    label_path = write_raster("labels.tif", true_codes)
    signatures = maxlik.train(image, labels=label_path, **TRAIN_GUI_DEFAULTS)
    assert signatures.recommended_smoothing == 0
    unsmoothed_codes = classify_image(signatures)
    assert np.array_equal(classify_image(signatures, smoothing=1), unsmoothed_codes)
    assert not np.array_equal(classify_image(signatures, smoothing=2), unsmoothed_codes)


def test_per_class_covariance_with_gui_defaults_is_standard_maximum_likelihood():
    write_parcel_scene(9)
    signatures = train_signatures(covariance="per_class", **TRAIN_GUI_DEFAULTS)
    expected_codes = classify_image(train_signatures(covariance="per_class"))
    assert np.array_equal(classify_image(signatures, **CLASSIFY_GUI_DEFAULTS), expected_codes)


@pytest.mark.parametrize("rule", ["minimum_distance", "spectral_angle"])
def test_distance_rules_ignore_the_recommended_context(rule):
    write_parcel_scene(9)
    signatures = train_signatures(**TRAIN_GUI_DEFAULTS)
    codes = classify_image(signatures, rule=rule, **CLASSIFY_GUI_DEFAULTS)
    assert np.array_equal(codes, classify_image(train_signatures(), rule=rule))


@pytest.mark.parametrize(("is_rare", "expected_prior"), [(False, 1 / 3), (True, 1 / 21)])
def test_small_rois_lower_a_prior_only_if_the_class_is_rare_in_the_image(is_rare, expected_prior):
    true_codes = write_parcel_scene(8).astype("u1")
    sampled_mask = np.random.default_rng(0).random(true_codes.shape) < 0.1
    codes = np.where((true_codes < 3) | sampled_mask, true_codes, 0)
    if is_rare:
        write_raster("image.tif", np.where(codes, read_raster("image.tif"), -1), nodata=-1)
    feedback = RecordingFeedback()
    label_path = write_raster("labels.tif", codes)
    signatures = maxlik.train("image.tif", labels=label_path, feedback=feedback)
    assert signatures.recommended_priors[2] == pytest.approx(expected_prior, rel=0.25)
    assert ('treat "3" as rare' in feedback.text) == is_rare


def test_post_classification_comparison_uses_the_neighbourhood_features():
    write_parcel_scene(9)
    signatures = train_signatures(**TRAIN_GUI_DEFAULTS)
    maxlik.detect_change(
        "image.tif", "image.tif", "c.tif", signatures=signatures, method="comparison", tile_size=32
    )
    codes = classify_image(signatures).astype(int)
    assert np.array_equal(read_raster("c.tif"), codes * CODE_FACTOR + codes)


@pytest.mark.parametrize("smoothing", [0, 1])
def test_joint_classification_uses_the_neighbourhood_features_at_any_tile_size(smoothing):
    true_codes = write_parcel_scene(9)
    noise = np.random.default_rng(1).normal(0, 2, (3, *true_codes.shape))
    write_raster("after.tif", read_raster("image.tif") + noise)

    def detect_transitions(signatures, **settings):
        """Return the transition codes (n_rows, n_columns) that `signatures` and `settings` give."""
        settings |= {"signatures": signatures, "smoothing": smoothing}
        maxlik.detect_change("image.tif", "after.tif", "change.tif", **settings)
        return read_raster("change.tif")

    signatures = train_signatures(**TRAIN_GUI_DEFAULTS)
    context_codes = detect_transitions(signatures)
    per_pixel_codes = detect_transitions(train_signatures())
    expected_codes = true_codes * CODE_FACTOR + true_codes
    assert (context_codes == expected_codes).mean() > (per_pixel_codes == expected_codes).mean()
    assert np.array_equal(detect_transitions(signatures, tile_size=32), context_codes)


def test_stored_neighbourhood_features_load_in_any_class_order_unless_incomplete():
    stored_path = PROJECT_ROOT / "tests" / "stored" / "version2_neighbourhood.json"
    document = json.loads(stored_path.read_text())
    scales = document["neighbourhood"]["scales"]
    for scale in scales:
        scale["means"].reverse()
        scale["covariances"].reverse()
    document["classes"].reverse()
    document["priors"].reverse()
    Path("reversed.json").write_text(json.dumps(document))
    for path in (stored_path, "reversed.json"):
        maxlik.save_signatures(maxlik.load_signatures(path), "saved.json")
        assert Path("saved.json").read_text() == stored_path.read_text()

    scales[0]["means"].pop()
    Path("truncated.json").write_text(json.dumps(document))
    with pytest.raises(SignatureFileError, match=r"truncated\.json.*neighbourhood"):
        maxlik.load_signatures("truncated.json")
