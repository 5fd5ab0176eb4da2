"""Real scenes, which are not distributed with the project. docs/accuracy.md gives their sources."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import PROJECT_ROOT
from .gdal_io import read_nodata_value, read_raster
from .perturbations import LabelledPair

REAL_DATA_DIRECTORY = Path(os.environ.get("MAXLIK_DATA", PROJECT_ROOT.parent / "shared" / "data"))
OPTICAL_PAIR_NAMES = ["taizhou", "bastrop", "madeirinha", "italy", "beijing_b"]
SAR_PAIR_NAMES = ["ottawa_sar", "sulzberger", "wenchuan", "yellow_river_a", "yellow_river_c"]
# The before image, the after image and the reference map.
TAIZHOU_PATHS = [
    REAL_DATA_DIRECTORY / "taizhou" / name for name in ("2000TM", "2003TM", "change_reference.tif")
]
OTTAWA_PATHS = [
    REAL_DATA_DIRECTORY / "ottawa_sar" / f"ottawa_{name}.tif" for name in ("1", "2", "gt")
]
_MIN_TRAINING_PIXELS = 5  # per class
_KMEANS_ITERATIONS = 50


class RealScene(NamedTuple):
    """The files of an image and of its training data, in a directory of `REAL_DATA_DIRECTORY`."""

    directory_name: str
    image_glob: str
    roi_filename: str
    class_field: str

    @property
    def image_paths(self):
        return sorted((REAL_DATA_DIRECTORY / self.directory_name).glob(self.image_glob))

    @property
    def roi_path(self):
        return REAL_DATA_DIRECTORY / self.directory_name / self.roi_filename

    def read_bands(self):
        """Return the image's bands and valid mask, as `read_band_stack` does."""
        return read_band_stack(self.image_paths)


LANDSAT5 = RealScene("landsat5_brazil", "*.TIF", "training_polygons.gpkg", "class_id")
SENTINEL2 = RealScene("sentinel2_brazil", "sen2.tif", "training_polygons.gpkg", "class_id")
CHIAPAS = RealScene("landsat7_chiapas", "*1999*.gtif", "training_data.shp", "id")
CAROLINA = RealScene("landsat7_carolina", "lsat7_2000_[1-5]0.tif", "landsat96_polygons.shp", "id")
INDIAN_PINES = RealScene("indian_pines", "indian_pines.tif", "indian_pines_gt.tif", "code")
POTSDAM = RealScene("enmap_potsdam", "images/*.tif", "labels.tif", "")
COSTA_RICA = RealScene("costa_rica", "L5TSR_1986.tif", "training.gpkg", "class_1986")


def read_band_stack(paths):
    """Return the float64 bands (n_bands, n_rows, n_columns) of `paths`, and their valid mask.

    Bands that are entirely nodata are omitted. A pixel is valid if all the others have data there.
    """
    bands, valid_mask = [], True
    for path in paths:
        values = read_raster(path).astype(float)
        nodata = read_nodata_value(path)
        for band in values.reshape(-1, *values.shape[-2:]):
            band_valid_mask = band != nodata
            if band_valid_mask.any():
                bands.append(band)
                valid_mask = valid_mask & band_valid_mask
    return np.array(bands), valid_mask


def load_labelled_pair(name):
    """Return the `LabelledPair` called `name` in `OPTICAL_PAIR_NAMES` or `SAR_PAIR_NAMES`."""
    if name == "taizhou":
        paths = TAIZHOU_PATHS
    elif name == "ottawa_sar":
        paths = OTTAWA_PATHS
    else:
        sensor_type = "sar" if name in SAR_PAIR_NAMES else "optical"
        directory = REAL_DATA_DIRECTORY / "change_pairs" / sensor_type / name
        paths = [directory / f"{stem}.tif" for stem in ("before", "after", "truth")]
    before, after, ground_truth = map(read_raster, paths)
    if name == "ottawa_sar":  # its reference is a binary change mask
        ground_truth = (ground_truth > 0) + 1
    shape = (-1, *ground_truth.shape)
    return LabelledPair(before.reshape(shape), after.reshape(shape), ground_truth)


def sample_training_labels(codes, seed=0):
    """Return a random tenth of each class in `codes` (n_rows, n_columns), with 0 elsewhere.

    Each class keeps at least `_MIN_TRAINING_PIXELS`. `seed` determines the sample.
    """
    rng = np.random.default_rng(seed)
    training_codes = np.zeros_like(codes)
    for code in np.unique(codes[codes > 0]):
        class_indices = np.flatnonzero(codes == code)
        sample_size = max(_MIN_TRAINING_PIXELS, round(len(class_indices) / 10))
        training_codes.flat[rng.choice(class_indices, sample_size, replace=False)] = code
    return training_codes


def compute_kmeans_labels(path, n_clusters=6, n_pixels=3000, seed=0):
    """Cluster `n_pixels` of the image `path`, drawn with `seed`, by k-means.

    Return codes (n_rows, n_columns) from 1 to `n_clusters` at those pixels, and 0 elsewhere.
    """
    bands = read_raster(path).astype(float)
    sample_indices = np.random.default_rng(seed).choice(bands[0].size, n_pixels, replace=False)
    pixels = bands.reshape(len(bands), -1).T[sample_indices]
    centroids = pixels[:n_clusters]
    for _ in range(_KMEANS_ITERATIONS):
        labels = ((pixels[:, None] - centroids) ** 2).sum(axis=2).argmin(axis=1)
        centroids = np.array([pixels[labels == label].mean(axis=0) for label in range(n_clusters)])
    codes = np.zeros(bands.shape[1:], int)
    codes.flat[sample_indices] = labels + 1
    return codes


def compute_kappa(predicted_mask, reference_mask):
    """Return Cohen's kappa of the Boolean arrays `predicted_mask` and `reference_mask`."""
    predicted_rate, reference_rate = predicted_mask.mean(), reference_mask.mean()
    observed_agreement = (predicted_mask == reference_mask).mean()
    chance_agreement = predicted_rate * reference_rate + (1 - predicted_rate) * (1 - reference_rate)
    return (observed_agreement - chance_agreement) / (1 - chance_agreement)


def compute_change_kappa(ground_truth, change_map):
    """Return Cohen's kappa of `change_map`, over the labelled pixels of a pair's `ground_truth`.

    `change_map` is 1 for change. Nodata counts as no change.
    """
    labelled_mask = ground_truth > 0
    return compute_kappa(change_map[labelled_mask] == 1, ground_truth[labelled_mask] == 2)
