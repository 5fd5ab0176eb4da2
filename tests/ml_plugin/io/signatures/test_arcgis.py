import re
from pathlib import Path

import numpy as np
import pytest

from support import reference_classifier
from support.gdal_io import read_raster, write_raster
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik.ml_plugin.common.errors import OutputError
from maxlik.ml_plugin.common.options import Covariance, ModelType


def train_gsg(scene, **options):
    maxlik.train(scene.image, scene.rois, "code", "signatures.GSG", **options)


def test_gsg_round_trip_preserves_covariances_exactly(scene):
    train_gsg(scene, covariance=Covariance.PER_CLASS)
    expected = reference_classifier.read_signature_arrays(scene.signatures)[2]
    assert np.array_equal(maxlik.load_signatures("signatures.GSG").model.covariances, expected)


def test_gsg_export_rejects_a_non_gaussian_model(scene):
    with pytest.raises(OutputError, match=r"\.gsg.*Gaussian.*Student"):
        train_gsg(scene, model=ModelType.STUDENT)


def test_gsg_export_warns_that_the_band_selection_is_lost(scene):
    feedback = RecordingFeedback()
    train_gsg(scene, bands="1-3", feedback=feedback)
    assert re.search("band selection.*1, 2, 3", feedback.text)


@pytest.mark.parametrize(
    "name_template",
    [r"LC08_2020_B{}.TIF\Band_1", r"C:\b1\my scenes\LC08_B{}.tif\Band_1", "HLS.v2.0.B0{}"],
)
def test_classify_matches_gsg_bands_by_file_name(scene, name_template):
    path = Path("signatures.gsg")
    maxlik.save_signatures(maxlik.load_signatures(scene.signatures), path)
    path.write_text(
        re.sub(
            r"Band_(\d)", lambda match: name_template.format(int(match[1]) + 1), path.read_text()
        )
    )
    band_paths = [
        write_raster(f"LC09_2024_B{band_index + 2}.TIF", scene.pixels[band_index])
        for band_index in (3, 0, 4, 2, 1)
    ]
    maxlik.classify(band_paths, path, "map.tif")
    assert np.array_equal(read_raster("map.tif"), scene.labels)
