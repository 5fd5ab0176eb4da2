"""Zonal histograms: the pixel count and the area of each class in each zone. Zones may overlap."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays.tile import Tile
from ...core.legend.legend import MapClass
from ...io.geo.grid import Window
from ...io.geo.pixel_areas import PixelAreas
from ...io.geo.run_length_mask import RunLengthMask, concatenate_ranges
from ...io.image.image import Image
from ..accumulators import SparseCounts
from ..executor import TileEngine
from ..task import ReadTask
from ..thumbnail import Thumbnail, ThumbnailTile
from .class_histogram import LabelEncoder

_MAX_SEGMENTS_PER_BATCH = 2**19  # bounds the memory of a tile in which many zones overlap


def compute_zonal_counts(
    image: Image,
    classes: Sequence[MapClass],
    zone_runs: RunLengthMask,
    pixel_areas: PixelAreas,
    thumbnail: Thumbnail | None,
    engine: TileEngine,
) -> SparseCounts:
    """Return the pixels and hectares of `classes` of `image` by zone, sorted by zone and label.

    The label ``len(classes)`` is nodata. The feature indices of `zone_runs` are the zone indices,
    and the runs of one zone must not overlap. `thumbnail`, if any, is filled with the labels of
    the entire map. `pixel_areas` gives the hectares of each pixel, and `engine` runs the tiles.
    """
    task = _ZonalCountsTask(image, classes, zone_runs, pixel_areas, thumbnail is not None)
    tile_counts = []
    for counts, thumbnail_tile in engine.run_task(task):
        tile_counts.append(counts)
        if thumbnail and thumbnail_tile:
            thumbnail.add_tile(thumbnail_tile)
    return SparseCounts.from_partial_counts(tile_counts)


class _ZonalSummary(NamedTuple):
    """The counts of one tile, and its part of the thumbnail if one is requested."""

    counts: SparseCounts
    thumbnail_tile: ThumbnailTile | None


class _ZonalCountsTask(ReadTask[_ZonalSummary]):
    """Counts by intersecting run-length encodings, so the work per zone is not per pixel.

    A *zone run* is a horizontal run of pixels of one zone, a *class run* is a run of equal labels
    in the flattened tile, and a *segment* is the intersection of one of each.
    """

    def __init__(
        self,
        image: Image,
        classes: Sequence[MapClass],
        zone_runs: RunLengthMask,
        pixel_areas: PixelAreas,
        include_thumbnail: bool,
    ) -> None:
        # A thumbnail also needs the tiles that no zone intersects.
        super().__init__([image], None if include_thumbnail else zone_runs)
        self.zone_runs = zone_runs
        self.pixel_areas = pixel_areas
        self.include_thumbnail = include_thumbnail
        self.label_encoder = LabelEncoder(classes)
        self.n_labels = len(classes) + 1  # including nodata

    def read_tiles(self, window: Window) -> list[Tile]:
        """Return the tile at `window` without masking it by the zones, which would be redundant."""
        return [self.images[0].read_tile(window)]

    def summarize_window(self, window: Window) -> _ZonalSummary:
        (tile,) = self.read_tiles(window)
        labels = self.label_encoder(tile)
        counts = self._count_segments(labels.ravel(), window)
        if not self.include_thumbnail:
            return _ZonalSummary(counts, None)
        return _ZonalSummary(counts, ThumbnailTile.from_window(self.grid, window, labels))

    def _count_segments(self, flat_labels: np.ndarray, window: Window) -> SparseCounts:
        """Return the counts by zone and label for the `flat_labels` (n_pixels,) of `window`."""
        # One area for all pixels, or an array whose prefix sums give the area of any segment.
        areas = self.pixel_areas.get_window_areas(window)
        cumulative_areas = np.append(0, np.cumsum(areas)) if isinstance(areas, np.ndarray) else None

        # Boundaries, starts and stops are indices in `flat_labels`.
        class_boundaries = np.concatenate(
            [[0], np.flatnonzero(flat_labels[1:] != flat_labels[:-1]) + 1, [flat_labels.size]]
        )
        zone_runs = self.zone_runs.clip_to_window(window)
        run_starts = (zone_runs.rows - window.y) * window.width - window.x + zone_runs.starts
        run_stops = run_starts + (zone_runs.stops - zone_runs.starts)
        first_class_runs = np.searchsorted(class_boundaries, run_starts, "right") - 1
        segments_per_run = np.searchsorted(class_boundaries, run_stops) - first_class_runs

        batch_counts = []
        for run_indices in _split_into_batches(segments_per_run):
            n_segments = segments_per_run[run_indices]
            class_run_indices = concatenate_ranges(first_class_runs[run_indices], n_segments)
            segment_starts = class_boundaries.take(class_run_indices)
            segment_stops = class_boundaries.take(class_run_indices + 1)
            # Clip the first and the last segment of each zone run to that run.
            last_segment_indices = np.cumsum(n_segments) - 1
            segment_starts[last_segment_indices - n_segments + 1] = run_starts[run_indices]
            segment_stops[last_segment_indices] = run_stops[run_indices]

            # Sum the segments into a flattened table (n_batch_zones, n_labels).
            zone_indices, run_rows = np.unique(
                zone_runs.feature_indices[run_indices], return_inverse=True
            )
            row_offsets = run_rows * self.n_labels
            cell_indices = np.repeat(row_offsets, n_segments) + flat_labels.take(segment_starts)
            pixel_counts = np.bincount(cell_indices, segment_stops - segment_starts)
            if cumulative_areas is None:
                hectares = pixel_counts * areas
            else:
                hectares = np.bincount(
                    cell_indices, cumulative_areas[segment_stops] - cumulative_areas[segment_starts]
                )
            nonzero_indices = np.flatnonzero(pixel_counts)
            cell_rows, cell_labels = np.divmod(nonzero_indices, self.n_labels)
            batch_counts.append(
                SparseCounts(
                    zone_indices[cell_rows],
                    cell_labels,
                    pixel_counts[nonzero_indices].astype(np.int64),
                    hectares[nonzero_indices],
                )
            )
        return SparseCounts.from_partial_counts(batch_counts)


def _split_into_batches(segments_per_run: np.ndarray) -> list[np.ndarray]:
    """Return the indices of `segments_per_run` (n_runs,), split into consecutive batches.

    Each batch has about `_MAX_SEGMENTS_PER_BATCH` segments, except for the last.
    """
    batch_numbers = np.cumsum(segments_per_run) // _MAX_SEGMENTS_PER_BATCH
    return np.split(np.arange(len(segments_per_run)), np.flatnonzero(np.diff(batch_numbers)) + 1)
