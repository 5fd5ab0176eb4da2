"""Rasterisation of the EXAMPLES of change and no change, and extraction of their features."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.errors import TrainingError
from ...common.feedback import Feedback
from ...core.arrays.operations import hash_indices
from ...core.change.image_pair import ArrayPair, take_pixels
from ...core.change.supervised import ChangeExamples, ChangeFeatureExtractor
from ...core.legend.class_field import to_text
from ...core.legend.parsing import parse_code
from ...engine.executor import TileEngine
from ...engine.task import ReadTask
from ...io.geo.grid import Grid, Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.vector.features import Features
from ...io.vector.rasterize import rasterize_features
from .inputs import ImagePair

_NO_CHANGE = 0
_CHANGE = 1
_UNLABELLED = -1
_LABELS_BY_TEXT = {
    "": _UNLABELLED,
    "false": _NO_CHANGE,
    "no": _NO_CHANGE,
    "true": _CHANGE,
    "yes": _CHANGE,
}
_LABEL_NAMES = {_NO_CHANGE: "no change (0)", _CHANGE: "change (1)"}
_MAX_PIXELS_PER_LABEL = 10_000  # the expected size of the random subsample
_HASH_RANGE = 2.0**64  # `hash_indices` returns uint64


class ExampleFeatures(NamedTuple):
    """The pixels of the labelled example geometries."""

    feature_mask: RunLengthMask
    change_labels: np.ndarray  # (n_geometries,): 0 no change, 1 change, -1 unlabelled


class _ExamplePixels(NamedTuple):
    """The sampled example pixels of one tile."""

    feature_vectors: np.ndarray  # (n_features, n_pixels)
    flat_indices: np.ndarray  # (n_pixels,): in the full grid
    geometry_indices: np.ndarray  # (n_pixels,)


def rasterize_examples(features: Features, grid: Grid, feedback: Feedback) -> ExampleFeatures:
    """Rasterise the labelled `features` on `grid`, with any warnings to `feedback`.

    Raise `TrainingError` if a label is invalid, or unless both change and no change are on `grid`.
    """
    if not features.has_labels():
        raise TrainingError(
            "No feature of EXAMPLES has a value. Enter 0 or 1 in its field, or set EXAMPLES_FIELD "
            "to another field."
        )
    labels = np.array([_parse_change_label(value) for value in features.labels], np.int64)
    feature_mask = rasterize_features(features, grid, feedback)
    feature_mask = feature_mask.select_runs(labels[feature_mask.feature_indices] != _UNLABELLED)
    _check_both_labels_occur(labels[feature_mask.feature_indices], "overlaps the images")
    return ExampleFeatures(feature_mask, labels)


def read_example_pixels(
    images: ImagePair,
    examples: ExampleFeatures,
    extractor: ChangeFeatureExtractor,
    engine: TileEngine,
) -> ChangeExamples:
    """Return the feature vectors that `extractor` computes from `images` at pixels of `examples`.

    The pixels are read on `engine`, and sorted so that the result is independent of the tile size.
    """
    tile_results = list(engine.run_task(_ExtractChangeFeaturesTask(images, examples, extractor)))
    feature_vectors, flat_indices, geometry_indices = (
        np.concatenate(tile_arrays, axis=-1) for tile_arrays in zip(*tile_results)
    )
    sort_indices = np.lexsort((flat_indices, geometry_indices))
    geometry_indices = geometry_indices[sort_indices]
    labels = examples.change_labels[geometry_indices]
    _check_both_labels_occur(labels, "has valid, cloud-free pixels in both images")
    change_mask = labels == _CHANGE
    n_changed = int(change_mask.sum())
    engine.feedback.info(
        f"Example pixels: {n_changed:,} of change, {len(labels) - n_changed:,} of no change."
    )
    return ChangeExamples(feature_vectors[:, sort_indices], change_mask, geometry_indices)


def _parse_change_label(value: object) -> int:
    """Return the label of the attribute `value`: 0, 1, no, yes, false, true or empty."""
    text = to_text(value)
    label = _LABELS_BY_TEXT.get(text.casefold(), parse_code(text))
    if label is None or (text and label not in _LABEL_NAMES):
        raise TrainingError(
            f'A feature of EXAMPLES has the value "{text}". Use 0 for no change and 1 for change, '
            "or set EXAMPLES_FIELD to another field."
        )
    return label


def _check_both_labels_occur(labels: np.ndarray, condition: str) -> None:
    """Raise `TrainingError` unless the 1-D `labels` include both change and no change.

    `condition` completes the message, and says how `labels` were selected.
    """
    for label, name in _LABEL_NAMES.items():
        if label not in labels:
            raise TrainingError(
                f"No example of {name} {condition}. Add a few features of each value to EXAMPLES."
            )


class _ExtractChangeFeaturesTask(ReadTask[_ExamplePixels]):
    """Applies `extractor` to a hash-based random subsample of the valid pixels of `examples`."""

    def __init__(
        self, images: ImagePair, examples: ExampleFeatures, extractor: ChangeFeatureExtractor
    ) -> None:
        super().__init__(images)
        self.examples, self.extractor = examples, extractor
        self.output_bytes_per_pixel = 8 * extractor.n_features
        runs, labels = examples
        label_pixel_counts = np.bincount(labels[runs.feature_indices], runs.stops - runs.starts)
        self.sampling_fractions = _MAX_PIXELS_PER_LABEL / label_pixel_counts

    def list_windows(self, shape: tuple[int, int]) -> list[Window]:
        return self.examples.feature_mask.find_tile_windows(self.grid.full_window, shape)

    def summarize_window(self, window: Window) -> _ExamplePixels:
        runs = self.examples.feature_mask.clip_to_window(window)
        read_window = runs.get_bounding_window().with_halo(
            self.extractor.halo, self.grid.full_window
        )
        pair = ArrayPair.from_tiles(*self.read_tiles(read_window))
        window_indices, geometry_indices = runs.expand_to_indices(read_window)
        rows, columns = np.divmod(window_indices, read_window.width)
        flat_indices = self.grid.get_flat_indices(rows + read_window.y, columns + read_window.x)
        fractions = self.sampling_fractions[self.examples.change_labels[geometry_indices]]
        sample_mask = hash_indices(flat_indices) / _HASH_RANGE < fractions
        sample_mask &= pair.dense_valid_mask.take(window_indices)
        return _ExamplePixels(
            take_pixels(self.extractor(pair), window_indices[sample_mask]),
            flat_indices[sample_mask],
            geometry_indices[sample_mask],
        )
