import numpy as np
import pytest
from scipy import ndimage

from support.synthetic_pairs import simulate_optical_pair, split_into_patches

from maxlik.ml_plugin.core.change.coregistration import (
    INTERPOLATION_MARGIN_PIXELS,
    apply_subpixel_shift,
    estimate_coregistration_offset,
)


@pytest.mark.parametrize("expected_offset", [(0.5, 0), (-2, 1), (1.3, -0.7), (-9, 14)])
def test_phase_correlation_estimates_the_offset_within_a_fifth_of_a_pixel(expected_offset):
    before, after, _ = simulate_optical_pair()
    shifted_after = ndimage.shift(after, (0, *expected_offset), mode="nearest")
    offset = estimate_coregistration_offset(split_into_patches(before, shifted_after, 100))
    assert offset == pytest.approx(expected_offset, abs=0.2)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scenario", ["aligned", "constant", "noise", "hazy", "unrelated"])
def test_phase_correlation_reports_no_spurious_offset(scenario, seed):
    before, after, _ = simulate_optical_pair(seed)
    rng = np.random.default_rng(seed)
    smooth_noise = ndimage.gaussian_filter(rng.normal(size=after.shape), (0, 6, 6))
    after_images = {
        "aligned": after,
        "constant": np.ones_like(after),
        "noise": rng.normal(size=after.shape),
        "hazy": 0.1 * after + 20_000 * smooth_noise,
        "unrelated": smooth_noise,
    }
    patches = split_into_patches(before, after_images[scenario], 100)
    assert estimate_coregistration_offset(patches) is None


def test_cubic_convolution_is_exact_on_a_quadratic_surface():
    def evaluate_surface(rows, columns):
        return (rows**2 - 3 * rows * columns + 2 * columns)[None]

    rows, columns = np.mgrid[:12, :14].astype(float)
    interior = slice(INTERPOLATION_MARGIN_PIXELS, -INTERPOLATION_MARGIN_PIXELS)
    expected = evaluate_surface(rows + 0.3, columns - 0.4)[:, interior, interior]
    assert np.allclose(apply_subpixel_shift(evaluate_surface(rows, columns), 0.3, -0.4), expected)
