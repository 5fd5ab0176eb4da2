"""The raster passes of `detect_change`: detection, and then any minimum mapping unit."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays.operations import recode_labels
from ...core.arrays.tile import OutputArrays
from ...core.change.detectors import ChangeDetector
from ...engine.executor import TileEngine
from ...engine.map_statistics import MapStatistics, MapSummarizer, MapTileSummary
from ...engine.task import WriteTask
from ...engine.tasks.minimum_mapping_unit import RevertSmallChanges, apply_minimum_mapping_unit
from ...engine.thumbnail import Thumbnail, ThumbnailTile
from ...io.geo.grid import Window
from ...io.geo.pixel_areas import PixelAreas
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ...io.output.raster_writer import RasterOutputSpec, RasterWriter
from ...io.output.staging import StagedOutputs
from ...io.raster.dataset import Raster

# For each integer output raster by name, its code for each label: (n_labels + 1,).
CodeLookups = Mapping[str, np.ndarray]

_N_COMPOSITE_BANDS = 3


class DetectorRunner:
    """Runs `detector` on the two `images` in `aoi_mask`, and accumulates the map's `statistics`.

    With `has_report`, a binary change map also gets `date_thumbnails` of both images.
    """

    def __init__(
        self,
        images: Sequence[Image],
        aoi_mask: RunLengthMask | None,
        detector: ChangeDetector,
        pixel_areas: PixelAreas,
        has_report: bool,
    ) -> None:
        self.images, self.aoi_mask, self.detector = images, aoi_mask, detector
        self.grid, encoding = images[0].grid, detector.encoding
        self.statistics = MapStatistics(
            self.grid, encoding.nodata_label, pixel_areas, aoi_mask, has_report
        )
        self.date_thumbnails: list[Thumbnail] = []
        if has_report and not encoding.has_date_classes:
            self.date_thumbnails = [Thumbnail(self.grid, 0.0, _N_COMPOSITE_BANDS) for _ in images]

    def run(
        self,
        code_lookups: CodeLookups,
        writers: Mapping[str, RasterWriter],
        min_pixels: int,
        outputs: StagedOutputs,
        engine: TileEngine,
    ) -> None:
        """Write the rasters of `writers`, without changes of fewer than `min_pixels` pixels.

        `code_lookups` has the codes of the integer rasters, and `engine` runs the tiles.

        A minimum mapping unit reads beyond each tile, so the labels first go to a temporary raster
        of `outputs`, and the detector runs only once for each pixel.
        """
        if min_pixels <= 1:
            for summary in self._detect_change(code_lookups, writers, engine):
                self.statistics.add_tile(summary)
            return

        detection_engine, filter_engine = engine.split_progress(4, 1)
        encoding = self.detector.encoding
        label_spec = RasterOutputSpec(
            [""], encoding.no_change_lookup.dtype.type, encoding.nodata_label
        )
        label_writer = outputs.create_temporary_writer(label_spec, self.grid)
        float_writers = {name: writers[name] for name in writers.keys() - code_lookups.keys()}
        for summary in self._detect_change(
            {}, {"labels": label_writer, **float_writers}, detection_engine
        ):
            # Only this pass reads the cloud masks, and only the next has the final labels.
            self.statistics.add_tile(MapTileSummary(excluded_counts=summary.excluded_counts))
        label_writer.close()

        rule = RevertSmallChanges(min_pixels, encoding.change_flags == 1, encoding.no_change_lookup)
        label_image = Image(Raster(label_writer.path, ignore_file_nodata=[1]))
        task = _FilterChangeTask(
            label_image, self.aoi_mask, rule, code_lookups, self.statistics.summarizer
        )
        for summary in filter_engine.run_task(task, {name: writers[name] for name in code_lookups}):
            self.statistics.add_tile(summary._replace(excluded_counts=None))

    def _detect_change(
        self, code_lookups: CodeLookups, writers: Mapping[str, RasterWriter], engine: TileEngine
    ) -> Iterator[MapTileSummary]:
        """Run the detector into `writers`, fill `date_thumbnails`, and yield tile summaries."""
        task = _DetectChangeTask(
            self.images,
            self.aoi_mask,
            self.detector,
            code_lookups,
            self.statistics.summarizer,
            has_date_thumbnails=bool(self.date_thumbnails),
        )
        for map_summary, date_tiles in engine.run_task(task, writers):
            for thumbnail, thumbnail_tile in zip(self.date_thumbnails, date_tiles):
                thumbnail.add_tile(thumbnail_tile)
            yield map_summary


class _DetectionSummary(NamedTuple):
    map_summary: MapTileSummary
    date_thumbnail_tiles: list[ThumbnailTile]


class _DetectChangeTask(WriteTask[_DetectionSummary]):
    """Computes the detector's outputs, and the code rasters that follow from its labels."""

    def __init__(
        self,
        images: Sequence[Image],
        aoi_mask: RunLengthMask | None,
        detector: ChangeDetector,
        code_lookups: CodeLookups,
        summarizer: MapSummarizer,
        has_date_thumbnails: bool,
    ) -> None:
        super().__init__(images, aoi_mask)
        self.detector, self.code_lookups, self.summarizer = detector, code_lookups, summarizer
        self.has_date_thumbnails = has_date_thumbnails
        self.halo, self.work_values_per_pixel = detector.halo, detector.work_values_per_pixel
        self.output_bytes_per_pixel = 8 if detector.should_output_probability else 4

    def compute_window(self, window: Window) -> tuple[OutputArrays, _DetectionSummary]:
        arrays, tiles = self.apply_with_halo(self.detector, window)
        labels = arrays["labels"]
        date_tiles = [
            ThumbnailTile.from_window(self.grid, window, _select_composite_bands(tile.data))
            for tile in (tiles if self.has_date_thumbnails else ())
        ]
        map_summary = self.summarizer.summarize_tile(window, labels, tiles)
        arrays.update(_encode_labels(labels, self.code_lookups))
        return arrays, _DetectionSummary(map_summary, date_tiles)


class _FilterChangeTask(WriteTask[MapTileSummary]):
    """Applies the minimum mapping unit `rule` to `label_image`, and computes the code rasters."""

    def __init__(
        self,
        label_image: Image,
        aoi_mask: RunLengthMask | None,
        rule: RevertSmallChanges,
        code_lookups: CodeLookups,
        summarizer: MapSummarizer,
    ) -> None:
        super().__init__([label_image], aoi_mask)
        self.rule, self.code_lookups, self.summarizer = rule, code_lookups, summarizer

    def compute_window(self, window: Window) -> tuple[OutputArrays, MapTileSummary]:
        labels = apply_minimum_mapping_unit(
            self._read_labels, window, self.grid.full_window, self.rule
        )
        summary = self.summarizer.summarize_tile(window, labels)
        return _encode_labels(labels, self.code_lookups), summary

    def _read_labels(self, window: Window) -> np.ndarray:
        """Return the stored labels (n_rows, n_columns) in `window`, the nodata label included."""
        return self.images[0].read_tile(window).data[0]


def _encode_labels(labels: np.ndarray, code_lookups: CodeLookups) -> OutputArrays:
    """Return the codes of `labels` (n_rows, n_columns) for each raster of `code_lookups`."""
    return {name: recode_labels(labels, lookup) for name, lookup in code_lookups.items()}


def _select_composite_bands(bands: np.ndarray) -> np.ndarray:
    """Return one or three of `bands` (n_bands, n_rows, n_columns) to display.

    Bands 4, 3 and 2 are a colour-infrared composite for Landsat and Sentinel-2.
    """
    if len(bands) > _N_COMPOSITE_BANDS:
        return bands[_N_COMPOSITE_BANDS:0:-1]
    return bands if len(bands) == _N_COMPOSITE_BANDS else bands[:1]
