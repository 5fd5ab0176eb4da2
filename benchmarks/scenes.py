"""Benchmark inputs: real scenes repeated to one size, and a simulated scene where they are absent.

Every image is a tiled DEFLATE GeoTIFF in the working directory.
"""

import math
from typing import NamedTuple

import numpy as np
from osgeo import gdal

from support import real_datasets
from support.gdal_io import rasterize_with_gdal, read_raster, write_raster
from support.synthetic_scenes import SyntheticScene

IMAGE_SIZE = 3000
CREATION_OPTIONS = ("TILED=YES", "BLOCKXSIZE=512", "BLOCKYSIZE=512", "COMPRESS=DEFLATE")
NOISE_FRACTION = 0.02  # of each band's standard deviation


class BenchmarkScene(NamedTuple):
    """The paths of an image, of its training labels (0 is unlabelled) and of any second date."""

    name: str
    image_path: str
    labels_path: str
    after_path: str = ""


def write_repeated_image(path, bands, valid_mask, dtype):
    """Repeat `bands` (n_bands, n_rows, n_columns) to `IMAGE_SIZE` pixels a side, with nodata 0.

    Seeded noise makes the copies differ, so that compression does not gain from the repetition.
    """
    repeats = [math.ceil(IMAGE_SIZE / side) for side in valid_mask.shape]
    image = np.tile(bands.astype("f4"), repeats)[:, :IMAGE_SIZE, :IMAGE_SIZE]
    noise_sigmas = NOISE_FRACTION * bands[:, valid_mask].std(axis=1)[:, None, None]
    image += noise_sigmas * np.random.default_rng(0).standard_normal(image.shape, "f4")
    if np.issubdtype(dtype, np.integer):
        image = image.round().clip(1, np.iinfo(dtype).max)
    image *= np.tile(valid_mask, repeats)[:IMAGE_SIZE, :IMAGE_SIZE]
    return write_raster(path, image.astype(dtype), options=CREATION_OPTIONS, nodata=0)


def write_training_labels(path, labels):
    """Write `labels` (n_rows, n_columns) into the top left corner of an unlabelled raster."""
    padding = [(0, IMAGE_SIZE - side) for side in labels.shape]
    padded_labels = np.pad(labels.clip(0).astype("u1"), padding)
    return write_raster(path, padded_labels, options=CREATION_OPTIONS, nodata=0)


def write_real_scene(name, scene, n_bands=None):
    """Write the first `n_bands` bands of a real `scene`, with its published training polygons."""
    bands, valid_mask = scene.read_bands()
    dtype = read_raster(scene.image_paths[0]).dtype
    labels = rasterize_with_gdal(scene.roi_path, scene.image_paths[0], scene.class_field)
    labels[~valid_mask] = 0  # i.gensigset fails on training pixels that are nodata
    return BenchmarkScene(
        name,
        write_repeated_image(f"{scene.directory_name}.tif", bands[:n_bands], valid_mask, dtype),
        write_training_labels(f"{scene.directory_name}_labels.tif", labels),
    )


def write_real_pair():
    """Write both dates of Taizhou, with six k-means clusters of the first as training labels."""
    image_paths = []
    for source_path in real_datasets.TAIZHOU_PATHS[:2]:
        bands = gdal.Open(str(source_path)).ReadAsArray()
        valid_mask = np.ones(bands.shape[1:], bool)
        path = f"taizhou_{source_path.name}.tif"
        image_paths.append(write_repeated_image(path, bands, valid_mask, bands.dtype))
    labels_path = write_training_labels(
        "taizhou_labels.tif", real_datasets.compute_kmeans_labels(real_datasets.TAIZHOU_PATHS[0])
    )
    return BenchmarkScene("Taizhou", image_paths[0], labels_path, image_paths[1])


def write_simulated_pair():
    """Write two dates of the simulated scene, between which 18 % of the fields change."""
    scene = SyntheticScene(IMAGE_SIZE)
    before_path = scene.write_image("simulated_before.tif", CREATION_OPTIONS)
    labels = rasterize_with_gdal(scene.write_rois("simulated_rois.gpkg"), before_path, "code")
    labels_path = write_training_labels("simulated_labels.tif", labels)
    scene.simulate_change()
    after_path = scene.write_image("simulated_after.tif", CREATION_OPTIONS)
    return BenchmarkScene("Simulated", before_path, labels_path, after_path)


def write_benchmark_scenes():
    """Return the list of scenes to classify, and the scene with two dates."""
    if not real_datasets.REAL_DATA_DIRECTORY.exists():
        directory = real_datasets.REAL_DATA_DIRECTORY
        print(f"Using the simulated scene, because the real scenes are not in {directory}.\n")
        pair = write_simulated_pair()
        return [pair], pair
    scenes = [
        write_real_scene("Carolina", real_datasets.CAROLINA),
        write_real_scene("Chiapas", real_datasets.CHIAPAS, n_bands=7),  # band 8 is a cloud mask
    ]
    return scenes, write_real_pair()
