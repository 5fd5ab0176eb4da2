"""Perturbations of a labelled image pair, which test the robustness of change detection.

Each is called as `perturb(pair, amount, rng)`, and returns a new pair. Band 4 is near infrared.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

_NIR_BAND_INDEX = 3
_WATER_PERCENTILE = 4  # open water is the darkest cover in the near infrared
_FILL_BORDER_FRACTION = 0.3
_CLOUD_VALUE = 250
_OUTLIER_VALUE = 2000


class LabelledPair(NamedTuple):
    """Two images (n_bands, n_rows, n_columns), and their reference map (n_rows, n_columns).

    `ground_truth` is 0 for unlabelled, 1 for unchanged and 2 for changed pixels.
    """

    before: np.ndarray
    after: np.ndarray
    ground_truth: np.ndarray

    def count_extra_columns(self, fraction):
        """Return the number of appended columns that make up `fraction` of the widened scene."""
        return round(self.ground_truth.shape[1] * fraction / (1 - fraction))

    def copy_before_columns(self, fraction):
        """Return columns of `before`, repeated to make up `fraction` of the widened scene."""
        return self.before.take(range(self.count_extra_columns(fraction)), axis=2, mode="wrap")

    def sample_water_pixels(self, fraction, rng, images):
        """Return columns of water for each of `images`, to make up `fraction` of the widened scene.

        `rng` draws them from the pixels that are open water in all of `images`.
        """
        nir_bands = [image[_NIR_BAND_INDEX] for image in images]
        dark_masks = [band < np.percentile(band, _WATER_PERCENTILE) for band in nir_bands]
        rows, columns = np.nonzero(ndimage.binary_erosion(np.logical_and.reduce(dark_masks)))
        shape = len(self.ground_truth), self.count_extra_columns(fraction)
        sample_indices = rng.integers(len(rows), size=shape)
        return [image[:, rows[sample_indices], columns[sample_indices]] for image in images]

    def with_extra_columns(self, before, after):
        """Return this pair with the unlabelled columns `before` and `after` appended."""
        return LabelledPair(
            np.dstack([self.before, before]),
            np.dstack([self.after, after]),
            np.pad(self.ground_truth, ((0, 0), (0, before.shape[2]))),
        )


def add_sea(pair, fraction, rng):
    """Append water on both dates to `pair`, as `fraction` of the result."""
    water_columns = pair.sample_water_pixels(fraction, rng, [pair.before, pair.after])
    return pair.with_extra_columns(*water_columns)


def add_flood(pair, fraction, rng):
    """Append land that changes to water to `pair`, as `fraction` of the result."""
    (water_columns,) = pair.sample_water_pixels(fraction, rng, [pair.after])
    return pair.with_extra_columns(pair.copy_before_columns(fraction), water_columns)


def add_identical_pixels(pair, fraction, rng):
    """Append pixels that are equal on both dates to `pair`, as `fraction` of the result.

    This occurs where two mosaics include the same acquisition.
    """
    extra_columns = pair.copy_before_columns(fraction)
    return pair.with_extra_columns(extra_columns, extra_columns)


def add_fill_border(pair, fill_value, rng):
    """Append `fill_value` to `pair` as 30 % of the result, without declaring it as nodata."""
    shape = pair.copy_before_columns(_FILL_BORDER_FRACTION).shape
    border = np.full(shape, fill_value, np.int16 if fill_value < 0 else np.uint8)
    return pair.with_extra_columns(border, border)


def add_clouds(pair, fraction, rng):
    """Cover about `fraction` of the after image of `pair` with clouds and their shadows.

    The clouds have translucent edges. The pixels that either covers become unlabelled.
    """
    noise = ndimage.gaussian_filter(rng.standard_normal(pair.ground_truth.shape), 14)
    opacity = np.clip(2 * (noise - np.quantile(noise, 1 - 0.6 * fraction)) / noise.std(), 0, 1)
    shadow = np.roll(opacity, (12, 18), axis=(0, 1))
    path_radiance = 0.8 * np.percentile(pair.after, 0.1, axis=(1, 2), keepdims=True)
    surface = path_radiance + (pair.after - path_radiance) * (1 - 0.7 * shadow)
    after = np.rint((1 - opacity) * surface + _CLOUD_VALUE * opacity).astype(pair.after.dtype)
    occluded_mask = ndimage.binary_dilation(opacity + shadow > 0, iterations=2)
    return LabelledPair(pair.before, after, pair.ground_truth * ~occluded_mask)


def add_outliers(pair, n_outliers, rng):
    """Make `n_outliers` unlabelled after pixels of `pair` very bright, like unmasked cloud."""
    after = pair.after.astype(np.uint16)
    unlabelled_coordinates = np.argwhere(pair.ground_truth == 0)
    sample_indices = rng.integers(len(unlabelled_coordinates), size=n_outliers)
    rows, columns = unlabelled_coordinates[sample_indices].T
    after[:, rows, columns] = _OUTLIER_VALUE
    return LabelledPair(pair.before.astype(np.uint16), after, pair.ground_truth)


def shift_after_image(pair, offset, rng):
    """Misregister the after image of `pair` by `offset` pixels, both down and to the left."""
    bands = [ndimage.shift(band * 1.0, (offset, -offset), mode="nearest") for band in pair.after]
    return pair._replace(after=np.rint(bands).clip(0, 255).astype(pair.after.dtype))


PERTURBATION_CASES = [
    (add_sea, 0.4),
    (add_sea, 0.7),
    (add_identical_pixels, 0.2),
    (add_flood, 0.4),
    (add_flood, 0.6),
    (add_clouds, 0.1),
    (add_clouds, 0.25),
    (add_outliers, 100),
    (shift_after_image, 0.5),
    (shift_after_image, 2),
    (add_fill_border, -9999),
    (add_fill_border, 255),
]
