"""The `classify` function and `ClassifyJob`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from support import EXAMPLE_DATA_DIRECTORY
from support.gdal_io import read_raster, write_raster
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik import ParameterError
from maxlik.ml_plugin.common.options import Priors
from maxlik.ml_plugin.engine.executor import TileEngine
from maxlik.ml_plugin.io.geo.grid import Window
from maxlik.ml_plugin.jobs.classify.job import ClassifyJob
from maxlik.ml_plugin.jobs.classify.settings import ClassifySettings

OUTPUT_PATHS = {
    "output": "map.tif",
    "confidence": "confidence.tif",
    "probability": "probability.tif",
    "rule_images": "rule_images.tif",
    "areas": "areas.csv",
    "report": "report.html",
}
SETTING_NAMES = [
    *("rule", "priors", "reject_fraction", "min_probability", "max_distance", "smoothing"),
    *("partial_pixels", "ignore_scale", "rule_space"),
]


def test_job_computes_a_window_of_the_map_without_writing_files():
    image_path = EXAMPLE_DATA_DIRECTORY / "simulated_before.tif"
    signatures = maxlik.train(image_path, EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson")
    options = {"smoothing": 1, "priors": Priors.ESTIMATED, "reject_fraction": 0.01}
    settings = ClassifySettings(**options)
    job = ClassifyJob(maxlik.Image(image_path), signatures, settings, TileEngine())
    codes = job.compute_window_outputs(Window(37, 90, 101, 55), TileEngine())["labels"]
    assert not list(Path().iterdir())
    maxlik.classify(image_path, signatures, "map.tif", **options)
    assert np.array_equal(codes, read_raster("map.tif")[90:145, 37:138])


def test_classify_does_not_take_a_central_cloud_for_a_scale_mismatch(scene):
    pixels = np.tile(scene.pixels, (1, 3, 3))
    pixels[:, 130:230, 130:230] = 60_000
    maxlik.classify(write_raster("image.tif", pixels), scene.signatures, "map.tif")
    assert np.array_equal(read_raster("map.tif")[:120, :120], scene.labels)


@pytest.mark.parametrize("keyword", OUTPUT_PATHS)
def test_classify_result_names_only_the_written_output(scene, keyword):
    path = OUTPUT_PATHS[keyword]
    result = maxlik.classify(scene.image, scene.signatures, **{keyword: Path(path)})
    assert Path(path).is_file()
    paths = {name: getattr(result, name) for name in OUTPUT_PATHS}
    assert paths == {**dict.fromkeys(OUTPUT_PATHS), keyword: path}
    assert bool(result.table) == (keyword in ("areas", "report"))


@pytest.mark.parametrize("keyword", [*SETTING_NAMES, *OUTPUT_PATHS, "signatures", "mask"])
@pytest.mark.parametrize("value", [object(), np.ones((3, 3))], ids=["object", "array"])
def test_classify_rejects_an_argument_of_a_wrong_type_before_any_work(scene, keyword, value):
    feedback = RecordingFeedback()
    arguments = {"signatures": scene.signatures, keyword: value}
    with pytest.raises(ParameterError, match="(?i)" + keyword.replace("_", "_?")):
        maxlik.classify(scene.image, feedback=feedback, **arguments)
    assert not feedback.progress_fractions


def test_reject_fractions_can_be_an_iterator_of_pairs(scene):
    maxlik.classify(scene.image, scene.signatures, "expected.tif", reject_fraction={1: 0.5})
    maxlik.classify(scene.image, scene.signatures, "map.tif", reject_fraction=zip([1], [0.5]))
    assert np.array_equal(read_raster("map.tif"), read_raster("expected.tif"))


def test_distance_rule_ignores_the_dialog_defaults_for_priors_and_smoothing(scene):
    arguments = {"image": scene.image, "signatures": scene.signatures, "rule": "minimum_distance"}
    maxlik.classify(**arguments, output="expected.tif")
    maxlik.classify(**arguments, output="map.tif", priors="recommended", smoothing=1)
    assert np.array_equal(read_raster("map.tif"), read_raster("expected.tif"))


def test_spectral_angle_rule_rejects_a_single_band(scene):
    signatures = maxlik.train(scene.image, scene.rois, "code", bands=[1])
    with pytest.raises(ParameterError, match="2 bands.*RULE"):
        maxlik.classify(scene.image, signatures, rule="spectral_angle")


def test_proportional_priors_need_pixel_counts(scene):
    signatures = replace(maxlik.load_signatures(scene.signatures), pixel_counts=None)
    with pytest.raises(ParameterError, match="pixel counts.*PRIORS"):
        maxlik.classify(scene.image, signatures, priors="proportional")
