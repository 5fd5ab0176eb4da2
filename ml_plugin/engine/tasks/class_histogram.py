"""The legend and the class areas of a class map, which any program may have written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...common.errors import ClassError, NoValidPixelsError
from ...common.feedback import Feedback
from ...common.limits import MAX_CLASSES, MAX_CODE, check_model_size
from ...core.arrays.operations import recode_labels, run_length_encode
from ...core.arrays.tile import Tile
from ...core.legend.legend import Legend, MapClass, build_map_classes, import_transitions
from ...io.geo.grid import Window
from ...io.geo.pixel_areas import PixelAreas
from ...io.image.image import Image
from ...io.raster.stored_legend import StoredLegend
from ..accumulators import AreaAccumulator
from ..executor import TileEngine
from ..map_statistics import MapStatistics, MapSummarizer, MapTileSummary
from ..task import ReadTask
from ..thumbnail import Thumbnail

_LOOKUP_TABLE_DTYPES = (np.uint8, np.uint16)  # their full range fits in a lookup table


class NotClassMapError(ClassError):
    """A raster holds measurements where a class map is expected."""


class LabelEncoder:
    """Converts the codes of a class map to labels: indices into `classes`, which are in code order.

    Nodata and unknown codes get the label `len(classes)`.
    """

    def __init__(self, classes: Sequence[MapClass]) -> None:
        self.codes = np.array([map_class.code for map_class in classes])
        self.dtype = np.min_scalar_type(len(self.codes))

    def __call__(self, tile: Tile) -> np.ndarray:
        """Return the labels (n_rows, n_columns) of the single-band `tile`."""
        (codes,) = tile.data
        if codes.dtype in _LOOKUP_TABLE_DTYPES:
            min_code = int(codes.min(initial=np.iinfo(codes.dtype).max))
            max_code = int(codes.max(initial=min_code))
            label_lookup = self._find_labels(np.arange(min_code, max_code + 1))
            labels = recode_labels(codes - codes.dtype.type(min_code), label_lookup)
        else:
            run_codes, run_lengths = run_length_encode(codes)
            labels = np.repeat(self._find_labels(run_codes), run_lengths).reshape(tile.shape)
        if tile.valid_mask is not None:
            np.copyto(labels, len(self.codes), where=~tile.valid_mask)
        return labels

    def _find_labels(self, codes: np.ndarray) -> np.ndarray:
        """Return the labels (n_codes,) of `codes` (n_codes,), by binary search."""
        n_classes = len(self.codes)
        labels = np.searchsorted(self.codes, codes).clip(max=n_classes - 1)
        return np.where(self.codes[labels] == codes, labels, n_classes).astype(self.dtype)


class ClassHistogram(NamedTuple):
    """The legend and the areas of a class map. A label is an index into `legend_entries`."""

    legend: Legend
    legend_entries: list[MapClass]  # in code order, including "Unclassified"
    class_areas: AreaAccumulator  # by label
    pixel_areas: PixelAreas
    excluded_areas: dict[str, float]  # by reason; empty unless requested for a report
    thumbnail: Thumbnail | None  # of labels; None unless requested for a report


def compute_class_histogram(
    image: Image, engine: TileEngine, has_report: bool = False
) -> ClassHistogram:
    """Return the legend and the class areas of the class map `image`, in two passes of `engine`.

    With `has_report`, the result also has the excluded area and a thumbnail.
    """
    legend_engine, counting_engine = engine.split_progress(1, 1)
    legend = read_legend(image, legend_engine)
    check_model_size(len(legend.classes))
    entries = sorted(legend.entries)
    pixel_areas = PixelAreas(image.grid, engine.feedback)
    statistics = MapStatistics(image.grid, len(entries), pixel_areas, has_report=has_report)
    task = _ClassHistogramTask(image, pixel_areas, LabelEncoder(entries), statistics.summarizer)
    for summary in counting_engine.run_task(task):
        statistics.add_tile(summary)
    if not statistics.class_areas.pixel_counts.any():
        raise _build_empty_map_error(image.name)
    return ClassHistogram(
        legend,
        entries,
        statistics.class_areas,
        pixel_areas,
        statistics.excluded_area.get_areas_by_reason(),
        statistics.thumbnail,
    )


def read_legend(image: Image, engine: TileEngine, max_unlisted_codes: int = MAX_CLASSES) -> Legend:
    """Return the stored legend of `image`, extended by the other codes that `engine` finds in it.

    Raise `NotClassMapError` if `image` has several bands, non-integer values, or more than
    `max_unlisted_codes` codes that its legend does not list.
    """
    n_bands = len(image.selected_indices)
    if n_bands != 1:
        raise NotClassMapError(
            f'"{image.name}" has {n_bands} bands, but a class map has one. Classify it first, or '
            "supply signatures."
        )
    stored_legend = StoredLegend.from_source(image.selected_bands[0])
    legend = stored_legend.legend or Legend(())
    listed_codes = {entry.code for entry in legend.entries}
    unlisted_codes = _find_unlisted_codes(image, listed_codes, max_unlisted_codes, engine)
    class_rows = [*legend.classes, *map(stored_legend.describe_code, unlisted_codes)]
    if not class_rows:
        raise _build_empty_map_error(image.name)
    if not legend.class_code_pairs:
        check_model_size(len(class_rows))
    codes, names, colors = zip(*sorted(class_rows, key=lambda row: row[0]))
    return import_transitions(replace(legend, classes=build_map_classes(codes, names, colors)))


def get_labelled_classes(legend: Legend, raster_name: str, feedback: Feedback) -> list[MapClass]:
    """Return the classes in the `legend` of the label raster `raster_name`, in code order.

    Code 0 means unlabelled unless the legend gives it a name, which is logged to `feedback`.
    """
    classes = [
        map_class
        for map_class in sorted(legend.classes)
        if (map_class.code, map_class.name) != (0, "0")
    ]
    if len(classes) < len(legend.classes):
        feedback.info(f'In "{raster_name}", the value 0 is treated as unlabelled.')
    if not classes:
        raise _build_empty_map_error(raster_name)
    return classes


def _find_unlisted_codes(
    image: Image, listed_codes: set[int], max_count: int, engine: TileEngine
) -> set[int]:
    """Return the codes in `image` other than `listed_codes`, of which `max_count` are allowed."""
    unlisted_codes: set[int] = set()
    for values in engine.run_task(_UniqueValuesTask(image, listed_codes)):
        invalid_values = values[(values != np.floor(values)) | (abs(values) > MAX_CODE)]
        if len(invalid_values):
            raise NotClassMapError(
                f'"{image.name}" has values such as {invalid_values[0]:g}, but a class map has '
                "integers of at most 32 bits. Classify it first, or declare that value as nodata."
            )
        unlisted_codes |= set(values.astype(np.int64).tolist()) - listed_codes
        if len(unlisted_codes) > max_count:
            raise NotClassMapError(
                f'"{image.name}" has more than {max_count:,} distinct values, which is the limit '
                "for classes. Check that it is a class map."
            )
    return unlisted_codes


def _build_empty_map_error(raster_name: str) -> NoValidPixelsError:
    """Return the error for the class map `raster_name`, in which no pixel has a class."""
    return NoValidPixelsError(f'"{raster_name}" has no pixel with a class. Check its nodata value.')


class _UniqueValuesTask(ReadTask[np.ndarray]):
    """Returns the distinct valid values (n_values,) in each tile of the single-band `image`.

    As a shortcut, it returns none if `listed_codes` contains the tile's complete value range.
    """

    def __init__(self, image: Image, listed_codes: set[int]) -> None:
        super().__init__([image])
        self._listed_codes = listed_codes

    def summarize_window(self, window: Window) -> np.ndarray:
        (tile,) = self.read_tiles(window)
        values = tile.gather_valid_pixels()
        has_small_range = values.dtype in _LOOKUP_TABLE_DTYPES and values.size > 0
        if has_small_range:
            value_range = range(values.min(), int(values.max()) + 1)
            if self._listed_codes.issuperset(value_range):
                return np.arange(0)
        run_values, _ = run_length_encode(values)
        return np.flatnonzero(np.bincount(run_values)) if has_small_range else np.unique(run_values)


class _ClassHistogramTask(ReadTask[MapTileSummary]):
    """Summarises the labels of each tile of `image` that is on the globe."""

    def __init__(
        self,
        image: Image,
        pixel_areas: PixelAreas,
        encoder: LabelEncoder,
        summarizer: MapSummarizer,
    ) -> None:
        super().__init__([image], pixel_areas.globe_runs)
        self._encoder = encoder
        self._summarizer = summarizer

    def summarize_window(self, window: Window) -> MapTileSummary:
        (tile,) = self.read_tiles(window)
        return self._summarizer.summarize_tile(window, self._encoder(tile))
