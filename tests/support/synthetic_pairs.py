"""Simulated image pairs. As in real images, unchanged land has the same texture on both dates."""

import numpy as np
from scipy import ndimage

from maxlik.ml_plugin.core.change.image_pair import ArrayPair

IMAGE_SIZE = 200
PARCEL_SIZE = 20
N_CLASSES = 5
CHANGED_REGION = np.s_[40:80, 60:100]
_N_SPECTRA = 10  # for the codes 0 to 9
_SENSOR_NOISE_SIGMA = 12


def simulate_class_map(seed=0):
    """Return random codes (IMAGE_SIZE, IMAGE_SIZE) from 1 in square parcels, for `seed`."""
    n_parcels = IMAGE_SIZE // PARCEL_SIZE
    parcel_codes = np.random.default_rng(seed).integers(1, N_CLASSES + 1, (n_parcels, n_parcels))
    return parcel_codes.repeat(PARCEL_SIZE, 0).repeat(PARCEL_SIZE, 1)


def simulate_reflectance(codes, seed=0, n_bands=4):
    """Return reflectance (n_bands, n_rows, n_columns) for `codes` (n_rows, n_columns).

    It is the sum of class spectra and a spatially correlated texture, which depend only on `seed`.
    """
    rng = np.random.default_rng(seed)
    spectra = rng.uniform(500, 2500, (n_bands, _N_SPECTRA))
    texture = ndimage.gaussian_filter(rng.normal(0, 200, (n_bands, *codes.shape)), (0, 1.2, 1.2))
    return spectra[:, codes] + texture


def simulate_acquisition(pixels, seed, gain=1, offset=0):
    """Return `gain` × `pixels` + `offset`, with Gaussian sensor noise for `seed`."""
    noise = np.random.default_rng(100 + seed).normal(0, _SENSOR_NOISE_SIGMA, pixels.shape)
    return gain * pixels + offset + noise


def simulate_optical_pair(seed=0):
    """Return a before image, an after image with another gain and offset, and the change mask."""
    before_codes = simulate_class_map(seed)
    after_codes = before_codes.copy()
    after_codes[CHANGED_REGION] = before_codes[CHANGED_REGION] % N_CLASSES + 1
    before = simulate_acquisition(simulate_reflectance(before_codes, seed), 1)
    after = simulate_acquisition(simulate_reflectance(after_codes, seed), 2, gain=1.3, offset=200)
    return before, after, before_codes != after_codes


def add_speckle(mean_intensity, seed, looks=4):
    """Return `mean_intensity` times the Gamma speckle of a SAR image of `looks`, for `seed`."""
    speckle = np.random.default_rng(seed).gamma(looks, 1 / looks, np.shape(mean_intensity))
    return mean_intensity * speckle


def split_into_patches(before, after, side=IMAGE_SIZE):
    """Return `before` and `after` (n_bands, n_rows, n_columns) as an `ArrayPair` of patches.

    Its arrays are (n_bands, n_patches, side, side). Incomplete patches are dropped.
    """

    def split_image(image):
        n_bands, n_rows, n_columns = image.shape
        cropped = image[:, : n_rows - n_rows % side, : n_columns - n_columns % side]
        blocks = cropped.reshape(n_bands, n_rows // side, side, n_columns // side, side)
        return blocks.swapaxes(2, 3).reshape(n_bands, -1, side, side)

    return ArrayPair(split_image(before), split_image(after))
