"""Simulated scenes of square parcels, whose true classes are known."""

import math

import numpy as np

from .gdal_io import UTM_CRS, create_geotiff, format_box_wkt, write_vector

_N_FACTORS = 3
_STRIP_HEIGHT = 512  # the rows that are generated at once, to limit memory use


class SyntheticScene:
    """A scene of `size` × `size` pixels, in which each parcel belongs to one Gaussian class.

    The classes overlap. Each follows a factor model: its mean, plus `factor_loadings` times three
    standard normal factors, plus white noise of `noise_sigma`. See docs/performance.md.
    """

    def __init__(self, size, n_bands=6, n_classes=8, parcel_size=40, seed=0, noise_sigma=30):
        self.size = size
        self.n_bands = n_bands
        self.n_classes = n_classes
        self.parcel_size = parcel_size
        self.noise_sigma = noise_sigma
        self.rng = rng = np.random.default_rng(seed)
        latent_means = 180 * rng.normal(size=(n_classes, _N_FACTORS))
        mean_offsets = latent_means @ rng.normal(size=(_N_FACTORS, n_bands))
        self.means = rng.uniform(800, 2500, n_bands) + mean_offsets
        self.factor_loadings = 90 * rng.normal(size=(n_classes, n_bands, _N_FACTORS))
        parcels_per_side = math.ceil(size / parcel_size)
        labels = rng.permutation(np.arange(parcels_per_side**2) % n_classes)
        self.parcel_labels = labels.reshape(parcels_per_side, parcels_per_side)

    def simulate_change(self, fraction=0.18):
        """Assign a different random class to about `fraction` of the parcels."""
        label_offsets = self.rng.integers(1, self.n_classes, self.parcel_labels.shape)
        changed_mask = self.rng.random(label_offsets.shape) < fraction
        self.parcel_labels = (self.parcel_labels + label_offsets * changed_mask) % self.n_classes

    def build_ground_truth(self, top=0, height=None):
        """Return the class codes (n_rows, size), from 1, of `height` rows from `top`, or of all."""
        bottom = min(top + (height or self.size), self.size)
        parcel_rows = np.arange(top, bottom) // self.parcel_size
        parcel_columns = np.arange(self.size) // self.parcel_size
        return self.parcel_labels[parcel_rows][:, parcel_columns] + 1

    def generate_pixels(self, top=0, height=None):
        """Draw uint16 pixels (n_bands, n_rows, size) for `height` rows from `top`, or for all."""
        codes = self.build_ground_truth(top, height)
        shape = (self.n_bands, *codes.shape)
        pixels = self.noise_sigma * self.rng.standard_normal(shape, np.float32)
        flat_pixels = pixels.reshape(self.n_bands, -1)
        for code, (mean, loadings) in enumerate(zip(self.means, self.factor_loadings), 1):
            class_indices = np.flatnonzero(codes == code)
            factors = self.rng.standard_normal((_N_FACTORS, len(class_indices)))
            flat_pixels[:, class_indices] += mean[:, None] + loadings @ factors
        return pixels.round().clip(1, 65535).astype(np.uint16)

    def write_image(
        self, path, options=("TILED=YES", "BLOCKXSIZE=512", "BLOCKYSIZE=512"), convert=None
    ):
        """Write newly drawn pixels as a GeoTIFF with the creation `options`, and return `path`.

        Any function `convert` is applied to each strip of pixels, and determines the data type.
        """
        convert = convert or (lambda pixels: pixels)
        dtype = convert(np.ones((1, 1, 1), np.uint16)).dtype
        dataset = create_geotiff(path, (self.n_bands, self.size, self.size), dtype, options=options)
        for top in range(0, self.size, _STRIP_HEIGHT):
            dataset.WriteArray(convert(self.generate_pixels(top, _STRIP_HEIGHT)).squeeze(), 0, top)
            dataset.FlushCache()
        return path

    def write_rois(self, path, per_class=30):
        """Write up to `per_class` square ROIs per class, with the field `code`, and return `path`.

        Each ROI is centred in a random parcel that lies entirely within the scene.
        """
        n_complete_parcels = self.size // self.parcel_size
        parcel_labels = self.parcel_labels[:n_complete_parcels, :n_complete_parcels]
        roi_size = self.parcel_size * 3 // 4
        margin = (self.parcel_size - roi_size) // 2
        boxes, codes = [], []
        for label in range(self.n_classes):
            parcel_coordinates = self.rng.permutation(np.argwhere(parcel_labels == label))
            for top, left in (parcel_coordinates[:per_class] * self.parcel_size + margin).tolist():
                boxes.append(format_box_wkt(left, top, roi_size, roi_size))
                codes.append(label + 1)
        return write_vector(path, boxes, UTM_CRS, code=codes)
