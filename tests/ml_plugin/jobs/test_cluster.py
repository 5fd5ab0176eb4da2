"""The `cluster` function."""

from pathlib import Path

import numpy as np
import pytest

from support.gdal_io import format_box_wkt, read_raster, write_raster, write_vector
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik import ParameterError, TrainingError

THREE_VALUE_PIXELS = (np.arange(3600).reshape(60, 60) % 3 * 40 + 20).astype("u1")


def write_clustered_image(n_bands=3, seed=0):
    """Write image.tif with four unequal clusters, and return their codes by brightness."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(4, (90, 100), p=[0.5, 0.3, 0.15, 0.05])
    means = 500 + 100 * np.arange(4) + rng.normal(0, 10, (n_bands, 4))
    pixels = means[:, labels] + rng.normal(0, 6, (n_bands, 90, 100))
    write_raster("image.tif", pixels.astype("f4"))
    return labels + 1


@pytest.mark.parametrize(("n_bands", "seed"), [(1, 0), (4, 1), (4, 2), (60, 3)])
def test_cluster_recovers_separable_clusters_in_order_of_brightness(n_bands, seed):
    expected_codes = write_clustered_image(n_bands, seed)
    result = maxlik.cluster("image.tif", "signatures.json", classes=4, seed=seed, map="map.tif")
    assert np.array_equal(read_raster("map.tif"), expected_codes)
    assert result.signatures.class_names == [f"Cluster {code}" for code in (1, 2, 3, 4)]
    maxlik.classify("image.tif", "signatures.json", "classified.tif")
    assert np.array_equal(read_raster("classified.tif"), expected_codes)


def test_clusters_depend_on_the_seed_but_not_on_the_tiling():
    write_clustered_image()
    default_means, tiled_means, reseeded_means = (
        maxlik.cluster("image.tif", classes=7, **options).signatures.model.means
        for options in ({}, {"tile_size": 16, "threads": 2}, {"seed": 5})
    )
    assert np.array_equal(default_means, tiled_means)
    assert not np.array_equal(default_means, reseeded_means)


def test_cluster_samples_and_maps_only_inside_the_mask():
    true_codes = write_clustered_image()
    mask = write_vector("mask.gpkg", [format_box_wkt(0, 0, 50, 90)])
    result = maxlik.cluster("image.tif", classes=4, mask=mask, map="map.tif", report="report.html")
    expected_counts = np.bincount(true_codes[:, :50].ravel())[1:].tolist()
    assert result.signatures.pixel_counts.tolist() == expected_counts
    assert [row["pixels"] for row in result.table] == expected_counts
    assert (read_raster("map.tif")[:, 50:] == 255).all()


def test_cluster_warns_if_there_are_fewer_clusters_than_requested():
    feedback = RecordingFeedback()
    maxlik.cluster(write_raster("image.tif", THREE_VALUE_PIXELS), map="map.tif", feedback=feedback)
    assert np.array_equal(read_raster("map.tif"), THREE_VALUE_PIXELS // 40 + 1)
    assert any("only 3 clusters" in warning for warning in feedback.warnings)


@pytest.mark.parametrize(
    ("pixels", "expected_pattern"),
    [(np.full((60, 60), 7, "u1"), "INPUT"), (THREE_VALUE_PIXELS[:5, :5], "25 .*CLASSES")],
    ids=["constant", "too small"],
)
def test_cluster_rejects_a_constant_or_too_small_image(pixels, expected_pattern):
    with pytest.raises(TrainingError, match=expected_pattern):
        maxlik.cluster(write_raster("image.tif", pixels))


def test_cluster_result_names_only_the_written_outputs():
    write_clustered_image()
    result = maxlik.cluster("image.tif", "signatures.json", classes=4)
    assert (result.output, result.map, result.report) == ("signatures.json", None, None)
    result = maxlik.cluster("image.tif", classes=4, map=Path("map.tif"), report="report.html")
    assert (result.output, result.map, result.report) == (None, "map.tif", "report.html")
    assert list(result.qml_styles) == ["map.tif"]


@pytest.mark.parametrize("outputs", [{}, {"map": "map.tif"}])
def test_cluster_progress_ends_at_one(outputs):
    write_clustered_image()
    feedback = RecordingFeedback()
    maxlik.cluster("image.tif", classes=4, feedback=feedback, **outputs)
    assert feedback.progress_fractions[-1] == 1


@pytest.mark.parametrize("keyword", ["classes", "seed", "bands", "output", "map", "report", "mask"])
@pytest.mark.parametrize("value", [{"a": 1}, np.ones((2, 2))], ids=["dict", "array"])
def test_cluster_rejects_an_argument_of_a_wrong_type(scene, keyword, value):
    with pytest.raises(ParameterError, match=f"(?i){keyword}"):
        maxlik.cluster(scene.image, **{keyword: value})
