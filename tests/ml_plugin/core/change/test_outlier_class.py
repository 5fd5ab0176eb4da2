import numpy as np
import pytest
from scipy import stats

from maxlik.ml_plugin.common.feedback import Feedback
from maxlik.ml_plugin.core.change.outlier_class import OutlierThresholds
from maxlik.ml_plugin.core.models.samples import TrainingSamples
from maxlik.ml_plugin.core.training.model_config import ModelConfig


@pytest.mark.parametrize(
    ("uses_signature_extension", "default_p_value"), [(False, 1e-6), (True, 0.1)]
)
def test_outlier_thresholds_cover_the_no_change_pixels_of_each_class(
    rng, uses_signature_extension, default_p_value
):
    roi_labels = np.arange(9000) % 3
    roi_pixels = rng.normal(size=(2, 9000)) + 100 * roi_labels
    samples = TrainingSamples(roi_pixels, roi_labels, np.arange(9000), list("abc"), ["", ""])
    model = ModelConfig().fit_samples(samples, Feedback())
    # Class 0 has the standard deviation of its ROIs, class 1 four times that, and class 2 no pixel.
    labels = roi_labels[roi_labels < 2]
    pixels = rng.normal(size=(2, len(labels))) * (1 + 3 * labels) + 100 * labels
    thresholds = OutlierThresholds(
        model, pixels, labels, np.ones(len(labels)), uses_signature_extension
    )
    expected = stats.chi2.isf([1e-6, 0.01, default_p_value], 2) * [1, 16, 1]
    assert thresholds.max_squared_distances == pytest.approx(expected, rel=0.1)
    outlier_mask = thresholds.detect_outliers(np.array([[10, 110], [0, 100.0]]), np.arange(2))
    assert outlier_mask.tolist() == [True, False]
