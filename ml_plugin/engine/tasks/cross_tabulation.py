"""Overlay of a class map with reference points, reference polygons or a second class map."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays.tile import Tile
from ...core.legend.legend import MapClass
from ...io.geo.grid import Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ..accumulators import AreaAccumulator, SparseCounts
from ..executor import TileEngine
from ..task import ReadTask, SummaryT
from .class_histogram import LabelEncoder
from .feature_pixels import FeatureStatus, read_feature_pixels


class PointSamples(NamedTuple):
    """The map labels at the points that lie on valid pixels. Each array is (n_points,)."""

    feature_indices: np.ndarray  # a multipoint feature can occur several times
    map_labels: np.ndarray


class PolygonCrossTabulation(NamedTuple):
    """The cross-tabulation of a class map with labelled polygons."""

    pixel_counts: np.ndarray  # (n_reference_labels, n_map_classes)
    valid_feature_indices: np.ndarray  # the features that cover at least one valid pixel
    n_conflicting_pixels: int  # excluded, because polygons with different labels cover them


def sample_at_points(
    image: Image, classes: Sequence[MapClass], point_runs: RunLengthMask, engine: TileEngine
) -> PointSamples:
    """Return the index in `classes` of the value of `image` at each rasterised point.

    Points of `point_runs` that lie on nodata are omitted. Points in one pixel are all kept.
    `engine` runs the tiles.
    """
    empty_indices = np.zeros(0, np.int64)
    tile_samples = [
        PointSamples(empty_indices, empty_indices),
        *engine.run_task(_SampleAtPointsTask(image, classes, point_runs)),
    ]
    return PointSamples(*map(np.concatenate, zip(*tile_samples)))


def cross_tabulate_polygons(
    image: Image,
    classes: Sequence[MapClass],
    polygon_runs: RunLengthMask,
    reference_labels: np.ndarray,
    engine: TileEngine,
) -> PolygonCrossTabulation:
    """Count the pixels of `image` in `polygon_runs` by reference label and index in `classes`.

    `reference_labels` (n_geometries,) must be non-negative for each feature in `polygon_runs`. A
    pixel counts once, however many polygons cover it. `engine` runs the tiles.
    """
    accumulator = AreaAccumulator(len(classes), int(reference_labels.max()) + 1)
    valid_feature_indices = [np.zeros(0, np.int64)]
    n_conflicting_pixels = 0
    task = _CrossTabulatePolygonsTask(image, classes, polygon_runs, reference_labels)
    for counts, feature_status in engine.run_task(task):
        accumulator.add_counts(counts)
        valid_feature_indices.append(feature_status.valid_feature_indices)
        n_conflicting_pixels += feature_status.n_conflicting_pixels
    return PolygonCrossTabulation(
        accumulator.pixel_counts,
        np.unique(np.concatenate(valid_feature_indices)),
        n_conflicting_pixels,
    )


def cross_tabulate_maps(
    map_image: Image,
    map_classes: Sequence[MapClass],
    reference_image: Image,
    reference_classes: Sequence[MapClass],
    engine: TileEngine,
) -> np.ndarray:
    """Return the pixel counts (n_reference_classes, n_map_classes) of two maps on one grid.

    A pixel counts if `map_image` has one of `map_classes` there, and `reference_image` has one of
    `reference_classes`. `engine` runs the tiles.
    """
    # The additional row receives the pixels that have no reference class.
    accumulator = AreaAccumulator(len(map_classes), len(reference_classes) + 1)
    task = _CrossTabulateMapsTask(map_image, map_classes, reference_image, reference_classes)
    for counts in engine.run_task(task):
        accumulator.add_counts(counts)
    return accumulator.pixel_counts[: len(reference_classes)]


class _FeatureOverlayTask(ReadTask[SummaryT]):
    """Base class of the tasks that read a class map under rasterised features."""

    def __init__(
        self, image: Image, classes: Sequence[MapClass], feature_runs: RunLengthMask
    ) -> None:
        super().__init__([image], feature_runs)
        self.feature_runs = feature_runs
        self.label_encoder = LabelEncoder(classes)

    def read_map_labels(
        self, window: Window, reference_labels: np.ndarray, deduplicate: bool
    ) -> tuple[PointSamples, FeatureStatus]:
        """Return the map label of each valid feature pixel in `window`, and the features' status.

        With `deduplicate`, a pixel that several features cover is returned once, or not at all if
        their `reference_labels` (n_geometries,) differ. Otherwise `reference_labels` is not read.
        """
        feature_pixels = read_feature_pixels(
            self.images[0], self.feature_runs.clip_to_window(window), reference_labels, deduplicate
        )
        (map_labels,) = self.label_encoder(Tile(feature_pixels.pixels[:, None]))
        samples = PointSamples(feature_pixels.feature_indices, map_labels)
        return samples, feature_pixels.feature_status


class _SampleAtPointsTask(_FeatureOverlayTask[PointSamples]):
    """Reads the map label at each point of a tile."""

    def summarize_window(self, window: Window) -> PointSamples:
        samples, _ = self.read_map_labels(window, np.zeros(0), deduplicate=False)
        return samples


class _CrossTabulatePolygonsTask(_FeatureOverlayTask[tuple[SparseCounts, FeatureStatus]]):
    """Counts the polygon pixels of a tile by map label, with the reference label as the zone."""

    def __init__(
        self,
        image: Image,
        classes: Sequence[MapClass],
        polygon_runs: RunLengthMask,
        reference_labels: np.ndarray,
    ) -> None:
        super().__init__(image, classes, polygon_runs)
        self.reference_labels = reference_labels

    def summarize_window(self, window: Window) -> tuple[SparseCounts, FeatureStatus]:
        samples, status = self.read_map_labels(window, self.reference_labels, deduplicate=True)
        counts = SparseCounts.from_labels(
            samples.map_labels, zone_indices=self.reference_labels[samples.feature_indices]
        )
        return counts, status


class _CrossTabulateMapsTask(ReadTask[SparseCounts]):
    """Counts the pixels of a tile by map label, with the reference map's label as the zone."""

    def __init__(
        self,
        map_image: Image,
        map_classes: Sequence[MapClass],
        reference_image: Image,
        reference_classes: Sequence[MapClass],
    ) -> None:
        super().__init__([map_image, reference_image])
        self.map_encoder = LabelEncoder(map_classes)
        self.reference_encoder = LabelEncoder(reference_classes)

    def summarize_window(self, window: Window) -> SparseCounts:
        map_tile, reference_tile = self.read_tiles(window)
        return SparseCounts.from_labels(
            self.map_encoder(map_tile), zone_indices=self.reference_encoder(reference_tile)
        )
