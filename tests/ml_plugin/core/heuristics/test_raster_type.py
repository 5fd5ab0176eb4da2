import numpy as np
import pytest

from support import synthetic_pairs

from maxlik.ml_plugin.core.heuristics import raster_type

REFLECTANCE = synthetic_pairs.simulate_reflectance(synthetic_pairs.simulate_class_map(), n_bands=2)


@pytest.mark.parametrize("n_looks", [1, 4, 20])
@pytest.mark.parametrize(
    "convert_intensity",
    [lambda intensity: intensity, np.sqrt, lambda intensity: 10 * np.log10(intensity / 9000)],
    ids=["intensity", "amplitude", "decibels"],
)
def test_is_likely_sar_detects_speckled_images(n_looks, convert_intensity):
    before, after = (
        convert_intensity(synthetic_pairs.add_speckle(REFLECTANCE, seed, n_looks))
        for seed in (1, 2)
    )
    assert raster_type.is_likely_sar(synthetic_pairs.split_into_patches(before, after))


def test_is_likely_sar_rejects_optical_images():
    before, after, _ = synthetic_pairs.simulate_optical_pair()
    assert not raster_type.is_likely_sar(synthetic_pairs.split_into_patches(before[:2], after[:2]))


@pytest.mark.parametrize(
    ("band_names", "expected"),
    [(["VV", "VH"], True), (["Sigma0_hh_db"], True), (["VV", "angle"], False), (["Ahhh"], False)],
)
def test_has_polarization_names_requires_a_polarization_in_every_name(band_names, expected):
    assert raster_type.has_polarization_names(band_names) == expected


def test_is_likely_continuous_distinguishes_a_quantized_image_from_class_maps():
    rng, shape = np.random.default_rng(0), REFLECTANCE.shape[1:]
    valid_mask = np.ones(shape, bool)
    noisy_map = np.where(rng.random(shape) < 0.4, rng.integers(1, 13, shape), 5)
    assert raster_type.is_likely_continuous(REFLECTANCE[0] // 40, valid_mask)
    assert not raster_type.is_likely_continuous(synthetic_pairs.simulate_class_map(), valid_mask)
    assert not raster_type.is_likely_continuous(noisy_map, valid_mask)
