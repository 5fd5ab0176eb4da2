"""Conversion of a label raster to regions of interest (ROIs).

The raster is divided into square blocks, and the pixels of one class in one block form an ROI.
Cross-validation by ROI is then spatial block cross-validation.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.arrays.operations import group_indices, hash_indices
from ...core.legend.legend import MapClass
from ...io.geo.grid import Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ..executor import TileEngine
from ..task import ReadTask
from .class_histogram import LabelEncoder

_BLOCK_SIZE = 16  # in pixels per side
# These limits bound the memory. An ROI is never split, so they can be exceeded slightly.
_MAX_RUNS_PER_CLASS = 50_000
_MAX_TOTAL_RUNS = 1_000_000


def extract_raster_rois(
    label_image: Image, classes: Sequence[MapClass], engine: TileEngine
) -> tuple[RunLengthMask, np.ndarray]:
    """Return the runs of the ROIs in `label_image`, and each ROI's index (n_rois,) into `classes`.

    A class with too many runs gives a random subset of its ROIs, which does not depend on the tile
    size of `engine`.
    """
    task = _ExtractRoisTask(label_image, classes)
    runs = RunLengthMask(*np.zeros((4, 0), np.int64))
    for tile_runs in engine.run_task(task):
        runs = task.subsample_rois(RunLengthMask(*map(np.concatenate, zip(runs, tile_runs))))
    runs = runs.select_runs(np.lexsort((runs.starts, runs.rows)))
    roi_ids, roi_indices = np.unique(runs.feature_indices, return_inverse=True)
    return runs._replace(feature_indices=roi_indices), roi_ids % len(classes)


class _ExtractRoisTask(ReadTask[RunLengthMask]):
    """Run-length encodes the labelled pixels of each tile.

    A run's feature index is the ID of its ROI: ``block_index * n_classes + label``.
    """

    def __init__(self, label_image: Image, classes: Sequence[MapClass]) -> None:
        super().__init__([label_image])
        self.encode_labels = LabelEncoder(classes)
        self.n_classes = len(classes)
        self.max_class_runs = min(_MAX_RUNS_PER_CLASS, _MAX_TOTAL_RUNS // len(classes))

    def summarize_window(self, window: Window) -> RunLengthMask:
        """Return the labelled runs in `window`, split at the edges of the blocks."""
        labels = self.encode_labels(self.read_tiles(window)[0])
        run_start_mask = np.ones(window.shape, bool)
        run_start_mask[:, 1:] = labels[:, 1:] != labels[:, :-1]
        run_start_mask[:, -window.x % _BLOCK_SIZE :: _BLOCK_SIZE] = True
        start_indices = np.flatnonzero(run_start_mask)
        run_lengths = np.diff(start_indices, append=run_start_mask.size)
        run_labels = labels.take(start_indices)

        rows, starts = np.divmod(start_indices, window.width) + np.array([[window.y], [window.x]])
        block_indices = self.grid.get_flat_indices(rows // _BLOCK_SIZE, starts // _BLOCK_SIZE)
        roi_ids = block_indices * self.n_classes + run_labels
        runs = RunLengthMask(rows, starts, starts + run_lengths, roi_ids)
        return self.subsample_rois(runs.select_runs(run_labels < self.n_classes))

    def subsample_rois(self, runs: RunLengthMask) -> RunLengthMask:
        """Return about `max_class_runs` of each class's `runs`, by bottom-k sampling of the ROIs.

        The sort key is a hash of the ROI's ID, so all tiles select the same ROIs.
        """
        max_runs = self.max_class_runs
        selected_mask = np.ones(len(runs.rows), bool)
        hash_keys = hash_indices(runs.feature_indices)
        for _, run_indices in group_indices(runs.feature_indices % self.n_classes):
            if len(run_indices) > max_runs:
                class_keys = hash_keys[run_indices]
                max_key = np.partition(class_keys, max_runs)[max_runs]
                selected_mask[run_indices] = class_keys <= max_key
        return runs.select_runs(selected_mask)
