"""Reading of the pixels under rasterised features, for training and for accuracy assessment."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.arrays.operations import run_length_encode
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image

_NODATA_WINDOW_SIZE = 512  # in pixels per side; bounds the memory of `find_max_nodata_bands`


class FeatureStatus(NamedTuple):
    """Which features cover valid pixels, and which overlap a feature of another class."""

    valid_feature_indices: np.ndarray  # the features that cover at least one valid pixel
    conflicting_feature_indices: np.ndarray  # the features that cover a conflicting pixel
    n_conflicting_pixels: int  # the valid pixels that are in features of two or more classes


class FeaturePixels(NamedTuple):
    """The valid pixels under a set of features."""

    pixels: np.ndarray  # (n_bands, n_pixels)
    flat_indices: np.ndarray  # (n_pixels,) row-major indices into the image's grid
    feature_indices: np.ndarray  # (n_pixels,) the feature to which each pixel is assigned
    feature_status: FeatureStatus


def read_feature_pixels(
    image: Image, runs: RunLengthMask, feature_labels: np.ndarray, deduplicate: bool = True
) -> FeaturePixels:
    """Return the valid pixels of `image` under `runs`. Only their bounding window is read.

    With `deduplicate`, a pixel under several features is assigned to the first of them, and is
    dropped if their `feature_labels` (n_geometries,) differ. Otherwise it occurs once per feature.
    """
    window = runs.get_bounding_window()
    tile = image.read_tile(window)
    pixel_indices, feature_indices = runs.expand_to_indices(window)
    valid_feature_indices = runs.feature_indices
    if tile.valid_mask is not None:
        valid_mask = tile.valid_mask.ravel()[pixel_indices]
        pixel_indices, feature_indices = pixel_indices[valid_mask], feature_indices[valid_mask]
        valid_feature_indices, _ = run_length_encode(feature_indices)
    status = FeatureStatus(np.unique(valid_feature_indices), feature_indices[:0], 0)

    # The runs overlap only if their union has fewer pixels than their total length.
    if deduplicate and np.count_nonzero(runs.to_dense(window)) < runs.total_run_length:
        order = np.lexsort((feature_indices, pixel_indices))
        pixel_indices, feature_indices = pixel_indices[order], feature_indices[order]
        duplicate_mask = np.diff(pixel_indices, prepend=-1) == 0
        label_change_mask = np.diff(feature_labels[feature_indices], prepend=-1) != 0
        conflicting_pixel_indices = np.unique(pixel_indices[duplicate_mask & label_change_mask])
        conflict_mask = np.isin(pixel_indices, conflicting_pixel_indices)
        status = status._replace(
            conflicting_feature_indices=np.unique(feature_indices[conflict_mask]),
            n_conflicting_pixels=len(conflicting_pixel_indices),
        )
        usable_mask = ~(duplicate_mask | conflict_mask)
        pixel_indices, feature_indices = pixel_indices[usable_mask], feature_indices[usable_mask]

    pixels = tile.data.reshape(len(tile.data), -1).take(pixel_indices, axis=1)
    rows, columns = np.divmod(pixel_indices, window.width)
    flat_indices = image.grid.get_flat_indices(rows + window.y, columns + window.x)
    return FeaturePixels(pixels, flat_indices, feature_indices, status)


def find_max_nodata_bands(image: Image, runs: RunLengthMask) -> list[int]:
    """Return the bands of `image` that have the most nodata pixels under `runs`.

    The result indexes `image.selected_indices`. It is empty if no pixel is nodata.
    """
    nodata_counts = np.zeros(len(image.selected_indices))
    subwindow_shape = _NODATA_WINDOW_SIZE, _NODATA_WINDOW_SIZE
    for subwindow in runs.get_bounding_window().iter_subwindows(*subwindow_shape):
        clipped_runs = runs.clip_to_window(subwindow)
        if len(clipped_runs.rows):
            window = clipped_runs.get_bounding_window()
            pixel_indices, _ = clipped_runs.expand_to_indices(window)
            nodata_counts += [
                0 if nodata_mask is None else nodata_mask.ravel()[pixel_indices].sum()
                for nodata_mask in image.read_nodata_masks(window)
            ]
    image.close()
    return np.flatnonzero((nodata_counts == nodata_counts.max()) & (nodata_counts > 0)).tolist()
