"""Tests of the binomial filters, against scipy."""

import numpy as np
import pytest
from scipy import ndimage

from maxlik.ml_plugin.core.arrays.filters import compute_local_means


@pytest.mark.parametrize("shape", [(1, 1), (2, 9), (5, 3), (23, 17)])
@pytest.mark.parametrize("dilations", [[1], [1, 1], [1, 2, 4]])
def test_local_means_equal_normalized_convolution(rng, shape, dilations):
    values = rng.normal(size=shape)
    valid_mask = rng.random(shape) < 0.8
    valid_mask[0, 0] = True
    sums = np.array([values * valid_mask, valid_mask])
    for dilation in dilations:
        kernel = np.zeros(2 * dilation + 1)
        kernel[::dilation] = 1, 2, 1
        for axis in (1, 2):
            sums = ndimage.convolve1d(sums, kernel, axis, mode="constant")
    planes = np.where(valid_mask, values, np.nan)[None]
    (means,) = compute_local_means(planes, valid_mask, dilations)
    assert np.allclose(means[valid_mask], sums[0][valid_mask] / sums[1][valid_mask], atol=1e-5)
