"""Reading of the training pixels under ROIs, in bounded memory.

The class moments are accumulated from all the pixels. Only a random sample of each class is kept,
for cross-validation and for the models that need more than moments.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays.operations import group_indices, hash_indices, stable_argsort
from ...core.classification.neighbourhood_features import (
    LOCAL_MEAN_HALO_PIXELS,
    extract_neighbourhood_features,
    project_bands,
)
from ...core.models.moments import ClassMoments
from ...io.geo.grid import Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ..executor import TileEngine
from ..task import ReadTask
from .feature_pixels import FeatureStatus, read_feature_pixels

_MAX_PIXELS_PER_CLASS = 20_000
_MAX_SAMPLE_VALUES = 8_000_000  # n_bands × n_pixels over all classes, or 64 MB of float64
_MAX_BATCH_PIXELS = 500  # bounds the memory of the windows that are gathered for local means


class TrainingPixels(NamedTuple):
    """The moments of all the training pixels, and a random sample of them, sorted by ROI."""

    moments: ClassMoments
    pixels: np.ndarray  # (n_bands, n_pixels)
    feature_indices: np.ndarray  # (n_pixels,) the ROI of each pixel
    pixel_coordinates: np.ndarray  # (2, n_pixels) rows and columns
    feature_status: FeatureStatus


def read_training_pixels(
    image: Image,
    roi_runs: RunLengthMask,
    roi_labels: np.ndarray,
    n_classes: int,
    engine: TileEngine,
) -> TrainingPixels:
    """Return the class moments and a sample of the valid pixels of `image` under `roi_runs`.

    `roi_labels` (n_rois,) holds the index of each ROI's class among the `n_classes`. The sample
    does not depend on the tile size of `engine`.
    """
    task = _TrainingPixelsTask(image, roi_runs, roi_labels.astype(np.int16), n_classes)
    no_pixels = np.empty((len(image.selected_indices), 0))
    moments = ClassMoments.from_pixels(no_pixels, roi_labels[:0], n_classes)
    samples: list[_PixelSample] = []
    valid_roi_mask, conflicting_roi_mask = np.zeros((2, len(roi_labels)), bool)
    n_conflicting_pixels = 0
    # Merging the samples only at twice their final size amortises the cost of the selection.
    max_buffered_pixels = 2 * n_classes * task.max_class_pixels
    for summary in engine.run_task(task):
        moments = moments.merge_with(summary.moments)
        valid_roi_mask[summary.feature_status.valid_feature_indices] = True
        conflicting_roi_mask[summary.feature_status.conflicting_feature_indices] = True
        n_conflicting_pixels += summary.feature_status.n_conflicting_pixels
        samples.append(summary.sample)
        if sum(len(sample.hash_keys) for sample in samples) > max_buffered_pixels:
            samples = [task.subsample_classes(_PixelSample.from_samples(samples))]

    sample = task.subsample_classes(_PixelSample.from_samples(samples))
    # Sort by ROI and then by key. Two sorts are three times as fast as `np.lexsort`.
    key_order = np.argsort(sample.hash_keys)
    sample = sample.select_pixels(key_order[stable_argsort(sample.roi_indices[key_order])])
    return TrainingPixels(
        moments=moments,
        pixels=sample.pixels.astype(float),
        feature_indices=sample.roi_indices,
        pixel_coordinates=np.array(np.divmod(sample.flat_indices, image.grid.width)),
        feature_status=FeatureStatus(
            np.flatnonzero(valid_roi_mask),
            np.flatnonzero(conflicting_roi_mask),
            n_conflicting_pixels,
        ),
    )


class _PixelSample(NamedTuple):
    """Pixels with pseudo-random sort keys, for bottom-k sampling."""

    hash_keys: np.ndarray  # (n_pixels,) hashes of `flat_indices`
    flat_indices: np.ndarray  # (n_pixels,) row-major indices into the image's grid
    roi_indices: np.ndarray  # (n_pixels,)
    pixels: np.ndarray  # (n_bands, n_pixels)

    @classmethod
    def from_samples(cls, samples: Sequence[_PixelSample]) -> _PixelSample:
        """Return one sample with the pixels of all `samples`."""
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*samples)))

    def select_pixels(self, pixel_indices: np.ndarray) -> _PixelSample:
        """Return the sample of the pixels at `pixel_indices` (n_selected,)."""
        return _PixelSample(*(array.take(pixel_indices, axis=-1) for array in self))


class _TileSummary(NamedTuple):
    """The contribution of one tile to `TrainingPixels`."""

    moments: ClassMoments
    sample: _PixelSample
    feature_status: FeatureStatus


class _TrainingPixelsTask(ReadTask[_TileSummary]):
    """Computes the class moments of each tile's training pixels, and samples those pixels."""

    def __init__(
        self, image: Image, roi_runs: RunLengthMask, roi_labels: np.ndarray, n_classes: int
    ) -> None:
        super().__init__([image], roi_runs)
        n_bands = len(image.selected_indices)
        self.roi_runs = roi_runs
        self.roi_labels = roi_labels
        self.n_classes = n_classes
        self.output_bytes_per_pixel = np.dtype(np.float64).itemsize * n_bands
        self.max_class_pixels = min(
            _MAX_PIXELS_PER_CLASS, _MAX_SAMPLE_VALUES // (n_classes * n_bands)
        )

    def summarize_window(self, window: Window) -> _TileSummary:
        pixels, flat_indices, roi_indices, feature_status = read_feature_pixels(
            self.images[0], self.roi_runs.clip_to_window(window), self.roi_labels
        )
        moments = ClassMoments.from_pixels(pixels, self.roi_labels[roi_indices], self.n_classes)
        sample = _PixelSample(hash_indices(flat_indices), flat_indices, roi_indices, pixels)
        return _TileSummary(moments, self.subsample_classes(sample), feature_status)

    def subsample_classes(self, sample: _PixelSample) -> _PixelSample:
        """Return the `max_class_pixels` of each class in `sample` that have the lowest keys.

        This is bottom-k sampling: the result is a simple random sample of each class, whatever the
        order in which samples are merged.
        """
        max_pixels = self.max_class_pixels
        indices_by_class = [np.arange(0)]  # `sample` may be empty
        for _, pixel_indices in group_indices(self.roi_labels[sample.roi_indices]):
            if len(pixel_indices) > max_pixels:
                key_order = np.argpartition(sample.hash_keys[pixel_indices], max_pixels)
                pixel_indices = pixel_indices[key_order[:max_pixels]]
            indices_by_class.append(pixel_indices)
        return sample.select_pixels(np.concatenate(indices_by_class))


def read_neighbourhood_features(
    image: Image, projection: np.ndarray | None, pixel_coordinates: np.ndarray, engine: TileEngine
) -> np.ndarray:
    """Return the values and local means (n_scales, 2 * n_features, n_pixels) of training pixels.

    `pixel_coordinates` (2, n_pixels) are the rows and columns of valid pixels of `image`, which
    `engine` reads. The features are the bands, times `projection` (n_features, n_bands) if given.
    """
    task = _NeighbourhoodFeaturesTask(image, projection, pixel_coordinates)
    indices_by_tile, features_by_tile = zip(*engine.run_task(task))
    features = np.concatenate(features_by_tile, axis=-1)
    return features[..., np.argsort(np.concatenate(indices_by_tile))]


class _NeighbourhoodFeaturesTask(ReadTask[tuple[np.ndarray, np.ndarray]]):
    """Computes the neighbourhood features of the pixels at `pixel_coordinates` (2, n_pixels)."""

    def __init__(
        self, image: Image, projection: np.ndarray | None, pixel_coordinates: np.ndarray
    ) -> None:
        row_order = np.argsort(pixel_coordinates[0], kind="stable")
        rows, columns = pixel_coordinates[:, row_order]
        # Each pixel is a run of length 1, whose feature index is its index in `pixel_coordinates`.
        self.pixel_runs = RunLengthMask(rows, columns, columns + 1, row_order)
        self.projection = projection
        super().__init__([image], self.pixel_runs)

    def summarize_window(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices (n_pixels,) of the pixels in `window`, and their features."""
        runs = self.pixel_runs.clip_to_window(window)
        padded_window = runs.get_bounding_window().with_halo(
            LOCAL_MEAN_HALO_PIXELS, self.grid.full_window
        )
        tile = self.images[0].read_tile(padded_window)
        tile = tile._replace(data=project_bands(tile, self.projection))
        tile_coordinates = np.array([runs.rows - padded_window.y, runs.starts - padded_window.x])
        n_batches = math.ceil(len(runs.rows) / _MAX_BATCH_PIXELS)
        features_by_batch = [
            extract_neighbourhood_features(tile, batch_coordinates)
            for batch_coordinates in np.array_split(tile_coordinates, n_batches, axis=1)
        ]
        return runs.feature_indices, np.concatenate(features_by_batch, axis=-1)
