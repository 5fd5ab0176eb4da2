import numpy as np

from maxlik.ml_plugin.core.change.saturation import SaturationLimits


def test_saturation_limits_are_the_extremes_with_excess_pixels():
    ramp = np.arange(100.0)
    pixels = np.array([ramp, ramp.clip(max=80), ramp.clip(min=10)])
    saturation = SaturationLimits(pixels)
    np.testing.assert_array_equal(saturation.limits, [[np.nan, np.nan], [np.nan, 80], [10, np.nan]])
    assert np.array_equal(saturation.compute_unsaturated_mask(pixels), (ramp > 10) & (ramp < 80))


def test_imputation_restores_saturated_values_from_the_other_date():
    ramp = np.arange(100.0)
    true_pixels = np.array([ramp, 2 * ramp])
    pixels = true_pixels.clip(max=160)
    center = true_pixels.mean(axis=1, keepdims=True)
    centered_pixels = pixels - center
    SaturationLimits(pixels).impute_saturated_values(
        centered_pixels, pixels, np.arange(2), 1, np.cov(true_pixels)
    )
    np.testing.assert_allclose(centered_pixels, true_pixels - center)
