"""The tile task of the `classify` tool, and the statistics that are accumulated over its tiles."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...core.arrays.operations import recode_labels
from ...core.arrays.tile import OutputArrays
from ...core.classification.classifier import TileClassifier
from ...engine.map_statistics import MapStatistics, MapSummarizer, MapTileSummary
from ...engine.task import WriteTask
from ...engine.tasks.pixel_sampling import subsample_tile_pixels
from ...io.geo.grid import Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image

_RULE_IMAGE_BYTES_PER_VALUE = 12  # a float64 score and its float32 copy


class ClassifiedTileSummary(NamedTuple):
    """One tile's contribution to `ClassificationStatistics`."""

    has_valid_pixels: bool
    sample_pixels: np.ndarray  # (n_bands, n_sampled)
    map_summary: MapTileSummary


class ClassificationStatistics:
    """The `map_statistics` of the classified tiles, and a sample of their pixels."""

    def __init__(self, map_statistics: MapStatistics) -> None:
        self.map_statistics = map_statistics
        self.has_valid_pixels = False
        self._tile_samples: list[np.ndarray] = []

    def add_tile(self, summary: ClassifiedTileSummary) -> None:
        """Add the `summary` of one tile."""
        self.has_valid_pixels |= summary.has_valid_pixels
        self._tile_samples.append(summary.sample_pixels)
        self.map_statistics.add_tile(summary.map_summary)

    @property
    def sample_pixels(self) -> np.ndarray:
        """The sample (n_bands, n_pixels), for the radiometric check and the rule images' style."""
        return np.hstack(self._tile_samples)


class ClassifyTask(WriteTask[ClassifiedTileSummary]):
    """The task that applies `classifier` to the windows of `image` within `aoi_mask`.

    `codes` (n_labels,) is the map value of each label, and `summarizer` counts the labels.
    """

    def __init__(
        self,
        image: Image,
        aoi_mask: RunLengthMask | None,
        classifier: TileClassifier,
        codes: np.ndarray,
        summarizer: MapSummarizer,
    ) -> None:
        super().__init__([image], aoi_mask)
        self.classifier = classifier
        self.codes = codes
        self.summarizer = summarizer
        self.halo = classifier.halo
        self.work_values_per_pixel = classifier.work_values_per_pixel
        if "rule_images" in classifier.requested_outputs:
            self.output_bytes_per_pixel = _RULE_IMAGE_BYTES_PER_VALUE * classifier.n_classes

    def compute_window(self, window: Window) -> tuple[OutputArrays, ClassifiedTileSummary]:
        """Return the classifier's outputs (..., n_rows, n_columns) in `window`, and their summary.

        The "labels" are converted to codes.
        """
        arrays, (tile,) = self.apply_with_halo(self.classifier, window)
        labels = arrays["labels"]
        summary = ClassifiedTileSummary(
            tile.valid_mask is None or bool(tile.valid_mask.any()),
            subsample_tile_pixels(self.grid, tile),
            self.summarizer.summarize_tile(window, labels, [tile]),
        )
        return {**arrays, "labels": recode_labels(labels, self.codes)}, summary
