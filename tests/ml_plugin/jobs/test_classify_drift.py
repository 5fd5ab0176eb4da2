"""The warning of `classify` when an image's spectra differ from those of the training image."""

import numpy as np
import pytest

from support import real_datasets
from support.gdal_io import read_raster, write_raster
from support.parcel_scene import classify_image, train_signatures, write_parcel_scene
from support.recording_feedback import RecordingFeedback

import maxlik


def collect_classify_log(signatures, image):
    """Classify `image` with `signatures`, and return the text of the log."""
    feedback = RecordingFeedback()
    classify_image(signatures, image, feedback=feedback)
    return feedback.text


@pytest.mark.parametrize(("offset", "expects_warning"), [(0, False), (2, True)])
def test_classify_recommends_joint_classification_for_drifted_spectra(offset, expects_warning):
    write_parcel_scene(1)
    band_offsets = np.array([offset, -offset, 0], "f4")[:, None, None]
    image = write_raster("after.tif", read_raster("image.tif") + band_offsets)
    log_text = collect_classify_log(train_signatures(), image)
    assert ("drifted" in log_text and "joint classification" in log_text) == expects_warning


@pytest.mark.usefixtures("real_data_directory")
def test_classify_detects_drift_in_chiapas_between_1999_and_2002():
    scene = real_datasets.CHIAPAS
    signatures = maxlik.train(scene.image_paths, scene.roi_path, scene.class_field)
    for year, expects_warning in ((1999, False), (2002, True)):
        image_paths = scene._replace(image_glob=f"*{year}*.gtif").image_paths
        log_text = collect_classify_log(signatures, image_paths)
        assert ("joint classification" in log_text) == expects_warning


@pytest.mark.usefixtures("real_data_directory")
def test_classify_detects_light_haze_on_landsat_as_drift():
    scene = real_datasets.LANDSAT5
    signatures = maxlik.train(scene.image_paths, scene.roi_path, scene.class_field)
    pixels, _ = scene.read_bands()
    pixels[:4] += np.array([4, 3, 2, 1])[:, None, None]
    assert "drifted" in collect_classify_log(signatures, write_raster("hazy.tif", pixels))
