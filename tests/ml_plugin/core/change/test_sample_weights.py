import numpy as np
import pytest

from support.synthetic_pairs import (
    IMAGE_SIZE,
    simulate_acquisition,
    simulate_class_map,
    simulate_optical_pair,
    simulate_reflectance,
    split_into_patches,
)

from maxlik.ml_plugin.core.change.sample_weights import (
    UncorrelatedImagesError,
    compute_inverse_density_weights,
    compute_sample_weights,
)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("scenario", ["sea", "flood", "identical"])
def test_uninformative_three_quarters_of_a_scene_get_little_weight(scenario, seed):
    before, after, _ = simulate_optical_pair(seed)
    land = np.tile(before, (1, 3, 1))
    before_sea = simulate_acquisition(np.full(land.shape, 100), 3)
    after_sea = simulate_acquisition(np.full(land.shape, 100), 4)
    appended_before, appended_after = {
        "sea": (before_sea, after_sea),
        "flood": (land, after_sea),
        "identical": (land, land),
    }[scenario]
    sample = split_into_patches(
        np.hstack([before, appended_before]), np.hstack([after, appended_after])
    )
    sample_weights = compute_sample_weights(sample, margin=1)
    appended_mask = sample_weights.flat_indices >= IMAGE_SIZE**2
    weights = sample_weights.no_change_weights
    assert weights[appended_mask].sum() / weights.sum() < 0.15


def test_inverse_density_weights_reduce_only_the_dominant_land_cover(rng):
    pixels = np.hstack([rng.uniform(0, 100, (3, 5000)), rng.normal(50, 0.5, (3, 15_000))])
    factors = compute_inverse_density_weights([pixels], np.ones(20_000))
    assert factors[5000:].sum() < 0.2 * factors[:5000].sum()
    assert np.median(factors[:5000]) == 1


def test_sample_weights_reject_images_of_different_areas():
    before, after = (simulate_reflectance(simulate_class_map(seed), seed) for seed in (1, 2))
    with pytest.raises(UncorrelatedImagesError, match="EXAMPLES"):
        compute_sample_weights(split_into_patches(before, after), margin=1)
