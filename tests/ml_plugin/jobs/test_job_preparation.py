"""Behaviour that the jobs share: early validation of the input, and progress reporting."""

from functools import partial

import numpy as np
import pytest

from support.gdal_io import format_box_wkt, write_raster, write_vector
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik.ml_plugin.io.raster.dataset import RasterFile


@pytest.mark.parametrize("job_name", ["classify", "masked", "comparison", "joint"])
def test_scale_mismatch_is_detected_from_under_two_percent_of_the_pixels(
    scene, monkeypatch, job_name
):
    pixels = np.tile(scene.pixels * np.float32(1e-4), (1, 9, 9))
    pixels[:, 300:800] = np.nan
    image = write_raster("image.tif", pixels)
    mask = write_vector("mask.gpkg", [format_box_wkt(900, 10, 150, 200)])
    run_classify = partial(maxlik.classify, image, scene.signatures, "map.tif", priors="estimated")
    run_detect_change = partial(
        maxlik.detect_change, image, image, "change.tif", signatures=scene.signatures
    )
    jobs = {
        "classify": run_classify,
        "masked": partial(run_classify, mask=mask),
        "comparison": partial(run_detect_change, method="comparison"),
        "joint": partial(run_detect_change, method="joint"),
    }
    window_shapes, original_read = [], RasterFile.read

    def record_read(raster, window, *arguments):
        window_shapes.append(window.shape)
        return original_read(raster, window, *arguments)

    monkeypatch.setattr(RasterFile, "read", record_read)
    feedback = RecordingFeedback()
    with pytest.raises(maxlik.RadiometryError, match="IGNORE_SCALE"):
        jobs[job_name](feedback=feedback)
    assert not feedback.progress_fractions
    assert np.prod(window_shapes, axis=1).sum() < pixels[0].size / 50


def test_progress_of_each_job_reaches_one_in_small_steps(scene):
    class_map = write_raster("map.tif", scene.labels)
    for run_job in (
        partial(maxlik.train, scene.image, scene.rois, "code", refine=True),
        partial(maxlik.classify, scene.image, scene.signatures, priors="estimated"),
        partial(maxlik.detect_change, class_map, class_map, min_pixels=4),
        partial(maxlik.sample_map, class_map),
        partial(maxlik.assess_accuracy, class_map, scene.rois, "code"),
    ):
        feedback = RecordingFeedback()
        run_job(feedback=feedback, tile_size=32)
        assert feedback.progress_fractions[-1] == 1
        assert np.diff(feedback.progress_fractions, prepend=0).max() < 0.4
