import numpy as np
import pytest

from support.synthetic_pairs import (
    add_speckle,
    simulate_class_map,
    simulate_reflectance,
    split_into_patches,
)

from maxlik.ml_plugin.common.errors import BandError
from maxlik.ml_plugin.common.options import SarScale
from maxlik.ml_plugin.core.change.image_pair import ArrayPair
from maxlik.ml_plugin.core.change.sar_log_ratio import SarLogRatio
from maxlik.ml_plugin.core.change.unsupervised import UnsupervisedOddsEstimator

MEAN_INTENSITY = 0.05 * np.exp(simulate_reflectance(simulate_class_map(), n_bands=2) / 900)


@pytest.mark.parametrize(
    "convert_scale",
    [
        pytest.param(lambda intensity: intensity, id="intensity"),
        pytest.param(lambda intensity: 10 * np.log10(intensity / 9), id="dB"),
        pytest.param(lambda intensity: 1000 * np.log10(intensity / 9), id="hundredths of a dB"),
    ],
)
def test_no_change_offset_is_the_log_gain_on_any_scale(convert_scale):
    before, after = add_speckle(MEAN_INTENSITY, 1), add_speckle(1.5 * MEAN_INTENSITY, 2)
    sample = split_into_patches(convert_scale(before), convert_scale(after))
    log_ratio = SarLogRatio(sample, SarScale.AUTOMATIC)
    assert log_ratio.no_change_offsets == pytest.approx([np.log(1.5)] * 2, abs=0.05)


@pytest.mark.parametrize("n_bands", [1, 2])
@pytest.mark.parametrize("scenario", ["flood", "windy sea"])
def test_no_change_offset_ignores_water_that_covers_most_of_the_scene(scenario, n_bands):
    before_mean, after_mean = MEAN_INTENSITY[:n_bands].copy(), MEAN_INTENSITY[:n_bands].copy()
    after_mean[:, 80:] = 0.003
    if scenario == "windy sea":
        before_mean[:, 80:] = 0.001
    before, after = add_speckle(before_mean, 1), add_speckle(after_mean, 2)
    sample = split_into_patches(before, after)
    log_ratio = SarLogRatio(sample, SarScale.INTENSITY)
    scorer = UnsupervisedOddsEstimator(log_ratio, sample)
    change_mask = scorer.compute_log_odds(ArrayPair(before, after)) > 0
    assert log_ratio.no_change_offsets == pytest.approx([0] * n_bands, abs=0.06)
    assert change_mask[:75].mean() < 0.01
    if scenario == "flood":
        assert change_mask[80:].mean() > 0.98


@pytest.mark.parametrize(("n_looks", "expected_halo"), [(400, 1), (30, 2), (1, 4)])
def test_averaging_window_widens_with_speckle(n_looks, expected_halo):
    before, after = (add_speckle(MEAN_INTENSITY, seed, n_looks) for seed in (1, 2))
    assert SarLogRatio(split_into_patches(before, after), SarScale.INTENSITY).halo == expected_halo


def test_no_change_offset_ignores_identical_pixels():
    before, after = add_speckle(MEAN_INTENSITY, 1), add_speckle(1.5 * MEAN_INTENSITY, 2)
    after[:, 80:] = before[:, 80:]
    log_ratio = SarLogRatio(split_into_patches(before, after), SarScale.INTENSITY)
    assert log_ratio.no_change_offsets == pytest.approx([np.log(1.5)] * 2, abs=0.06)


def test_log_ratio_rejects_different_band_counts():
    sample = split_into_patches(MEAN_INTENSITY, MEAN_INTENSITY[:1])
    with pytest.raises(BandError, match="BEFORE.*2.*AFTER.*1"):
        SarLogRatio(sample, SarScale.INTENSITY)
