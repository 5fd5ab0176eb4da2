import numpy as np
import pytest

from support.recording_feedback import RecordingFeedback

from maxlik import Signatures
from maxlik.ml_plugin.common.errors import RadiometryError
from maxlik.ml_plugin.core.heuristics.radiometry import (
    check_radiometric_consistency,
    is_scale_mismatch_suspected,
)
from maxlik.ml_plugin.core.models.gaussian import GaussianModel

MODEL = GaussianModel(np.array([[100.0, 200], [300, 100]]), np.array([25 * np.eye(2)] * 2))


@pytest.fixture
def class_pixels(rng):
    """Return pixels (2, 500) of the first class of `MODEL`."""
    return rng.normal([[100], [200]], 5, (2, 500))


def collect_warnings(model, pixels, ignore_scale=False):
    feedback = RecordingFeedback()
    check_radiometric_consistency(model, pixels, ignore_scale, feedback)
    return feedback.text


def test_consistency_check_accepts_pixels_of_a_class(class_pixels):
    assert collect_warnings(MODEL, class_pixels) == ""


def test_consistency_check_warns_of_the_outlier_fraction(class_pixels):
    assert "100% of the image" in collect_warnings(MODEL, np.add(class_pixels, [[60], [-60]]))


@pytest.mark.parametrize("gain", [1e-4, 100])
def test_consistency_check_rejects_another_scale_unless_it_is_ignored(class_pixels, gain):
    with pytest.raises(RadiometryError, match="another scale.*IGNORE_SCALE"):
        collect_warnings(MODEL, class_pixels * gain)
    assert "outliers" in collect_warnings(MODEL, class_pixels * gain, ignore_scale=True)


def test_consistency_check_rejects_decibels_for_an_intensity_model(rng):
    intensities = rng.gamma(4, 0.05, 500)
    model = Signatures.fit(intensities, [1] * 500, model="gamma").model
    with pytest.raises(RadiometryError, match="decibels"):
        collect_warnings(model, 10 * np.log10(intensities)[None])


@pytest.mark.parametrize(("gain", "expected"), [(1, False), (1e-4, True), (100, True)])
def test_scale_mismatch_is_suspected_for_another_magnitude(class_pixels, gain, expected):
    assert is_scale_mismatch_suspected(MODEL, class_pixels * gain) is expected


def test_scale_mismatch_is_suspected_for_small_values_that_are_inliers():
    wide_model = GaussianModel(np.array([[100.0, 100]]), np.array([100.0**2 * np.eye(2)]))
    assert is_scale_mismatch_suspected(wide_model, np.full((2, 200), 0.1))


def test_scale_mismatch_is_suspected_for_negative_sar_intensities(rng):
    intensities = rng.gamma(4, 0.05, 500)
    model = Signatures.fit(intensities, [1] * 500, model="gamma").model
    assert not is_scale_mismatch_suspected(model, intensities[None])
    intensities[:150] *= -1  # the magnitudes are unchanged, and most pixels are still inliers
    assert is_scale_mismatch_suspected(model, intensities[None])
