import numpy as np
import pytest

from maxlik.ml_plugin.core.models.samples import TrainingSamples


def build_one_band_samples(values, labels, rois):
    """Return training samples of two classes in one band."""
    return TrainingSamples(
        np.array([values], float), np.array(labels), np.array(rois), "ab", ["band"]
    )


def test_effective_sample_ratio_matches_a_manual_calculation():
    samples = build_one_band_samples(
        [0, 2, 4, 6, 10, 11, 12, 19], [0] * 4 + [1] * 4, [0, 0, 1, 1, 2, 2, 2, 3]
    )
    # The sum of squares is 6 about the 4 ROIs' means, and 70 about the 2 classes' means.
    correlation = 1 - (6 / (8 - 4)) / (70 / (8 - 2))
    # A pixel's ROI has 2 pixels in the first class, and on average 2.5 in the second.
    expected = [1 / (1 + (size - 1) * correlation**2) for size in (2, 2.5)]
    assert samples.effective_sample_ratio == pytest.approx(expected)


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_effective_sample_ratio_recovers_the_intraclass_correlation_in_any_units(rng, correlation):
    rois = np.arange(10_000) // 10
    pixels = rng.normal(0, correlation**0.5, (3, 1000))[:, rois]
    pixels += rng.normal(0, (1 - correlation) ** 0.5, (3, 10_000))
    transformed_pixels = np.array([[1e-4, 0, 0], [5, 1, 0], [0, 300, 900]]) @ pixels
    ratios = TrainingSamples(transformed_pixels, rois % 2, rois, "ab", "xyz").effective_sample_ratio
    np.testing.assert_allclose(ratios, 1 / (1 + 9 * correlation**2), rtol=0.06)


@pytest.mark.parametrize("rois", [range(6), [0, 0, 0, 1, 1, 1], [0, 0, 1, 2, 2, 3]])
def test_effective_sample_ratio_is_one_without_measurable_correlation(rois):
    samples = build_one_band_samples([0, 4, 2, 10, 14, 12], [0, 0, 0, 1, 1, 1], rois)
    assert samples.effective_sample_ratio.tolist() == [1, 1]
