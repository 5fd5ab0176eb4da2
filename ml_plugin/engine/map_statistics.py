"""Class areas, excluded area and a thumbnail of a label map, accumulated over its tiles.

Workers hold only a `MapSummarizer`, which is small to pickle. The calling thread holds the totals.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays.tile import Tile
from ..io.geo.grid import Grid, Window
from ..io.geo.pixel_areas import PixelAreas
from ..io.geo.run_length_mask import RunLengthMask
from .accumulators import AreaAccumulator, ExcludedArea, SparseCounts, count_excluded_pixels
from .thumbnail import Thumbnail, ThumbnailTile


class MapTileSummary(NamedTuple):
    """One tile's contribution to `MapStatistics`. A statistic that was not requested is None."""

    label_counts: SparseCounts | None = None
    excluded_counts: SparseCounts | None = None
    thumbnail_tile: ThumbnailTile | None = None


class MapSummarizer(NamedTuple):
    """The per-tile half of `MapStatistics`, which has the same parameters."""

    grid: Grid
    nodata_label: int
    pixel_areas: PixelAreas | None
    aoi_mask: RunLengthMask | None
    has_report: bool

    def summarize_tile(
        self, window: Window, labels: np.ndarray, input_tiles: Sequence[Tile] = ()
    ) -> MapTileSummary:
        """Summarise `labels` (n_rows, n_columns) in `window`.

        The cloud masks of `input_tiles` give the reason for each nodata label.
        """
        if self.pixel_areas is None:
            return MapTileSummary()
        label_counts = SparseCounts.from_labels(labels, self.pixel_areas.get_window_areas(window))
        if not self.has_report:
            return MapTileSummary(label_counts)
        nodata_mask = labels == self.nodata_label
        return MapTileSummary(
            label_counts,
            count_excluded_pixels(
                window, nodata_mask, input_tiles, self.aoi_mask, self.pixel_areas
            ),
            ThumbnailTile.from_window(self.grid, window, labels),
        )


class MapStatistics:
    """Totals of a map on `grid` whose labels run from 0 to `nodata_label`.

    Nothing is counted if `pixel_areas` is None. With `has_report`, the statistics include a
    `thumbnail`, and the `excluded_area` inside `aoi_mask`.
    """

    def __init__(
        self,
        grid: Grid,
        nodata_label: int,
        pixel_areas: PixelAreas | None,
        aoi_mask: RunLengthMask | None = None,
        has_report: bool = False,
    ) -> None:
        self.summarizer = MapSummarizer(grid, nodata_label, pixel_areas, aoi_mask, has_report)
        self.class_areas = AreaAccumulator(nodata_label)
        self.excluded_area = ExcludedArea()
        self.thumbnail = Thumbnail(grid, nodata_label) if has_report else None

    def add_tile(self, summary: MapTileSummary) -> None:
        """Add the `summary` that `summarizer` returned for one tile."""
        if summary.label_counts:
            self.class_areas.add_counts(summary.label_counts)
        if summary.excluded_counts:
            self.excluded_area.add_counts(summary.excluded_counts)
        if self.thumbnail and summary.thumbnail_tile:
            self.thumbnail.add_tile(summary.thumbnail_tile)
