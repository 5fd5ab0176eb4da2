"""The `sample_map` tool: stratified random sampling of points from a class map or a change map.

Each pixel gets a pseudo-random key, and the pixels with the lowest keys in each stratum are the
sample. A key is a hash of the pixel's index, so the sample does not depend on the tiling.
"""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common import limits
from ..common.errors import LimitError
from ..common.feedback import Feedback
from ..common.limits import MAX_LOGGED_CLASSES, MAX_SAMPLE_POINTS
from ..common.options import Allocation
from ..core.accuracy.allocation import (
    MIN_POINTS_FOR_VARIANCE,
    allocate_sample_points,
    compute_sample_size,
)
from ..core.accuracy.reference_labels import list_reference_classes
from ..core.arrays.error_state import with_default_errstate
from ..core.arrays.operations import group_indices, hash_indices
from ..engine.executor import TileEngine
from ..engine.task import ReadTask
from ..engine.tasks.class_histogram import compute_class_histogram
from ..engine.tasks.nodata_detection import inspect_image
from ..engine.tasks.strata import Stratifier
from ..io.geo.grid import Window
from ..io.image.image import Image, ImageLike
from ..io.output.output_paths import OutputPath
from ..io.output.qml_styles import build_value_map_qml
from ..io.output.staging import StagedOutputs
from ..io.output.table_writer import OutputTable
from ..io.vector.features import (
    MAP_CODE_FIELD,
    MAP_NAME_FIELD,
    REFERENCE_FIELD,
    STRATUM_FIELD,
    STRATUM_HECTARES_FIELD,
    STRATUM_PIXELS_FIELD,
)
from .base import Result

_POINT_COLUMNS = {"id": int, MAP_CODE_FIELD: int, MAP_NAME_FIELD: str, REFERENCE_FIELD: int}
_DESIGN_COLUMNS = {STRATUM_FIELD: int, STRATUM_HECTARES_FIELD: float, STRATUM_PIXELS_FIELD: int}
# A stratum with sample size n keeps n + 8√n + 40 candidates on average. The probability that it
# keeps fewer than n is then about 1e-15.
_CANDIDATE_MARGIN_STANDARD_DEVIATIONS = 8
_CANDIDATE_MARGIN_POINTS = 40
_MIN_STRATUM_AREA = 1e-300  # avoids division by zero for an empty stratum


@dataclass(frozen=True, repr=False)
class SampleMapResult(Result):
    """The result of `sample_map`.

    Attributes
    ----------
    table : list of dict
        One row per point, in random order: ``id``, ``map_code``, ``map_name``, an empty
        ``reference``, the sampling design (``stratum``, ``stratum_ha``, ``stratum_px``), and the
        map coordinates ``x`` and ``y``.
    output : str or None
        The path of the point layer, or None if it was not requested.
    qml_styles : dict of str to str
        The QGIS style of the point layer, by its path.
    """

    output: str | None = None


@with_default_errstate
def sample_map(
    class_map: ImageLike,
    output: OutputPath = None,
    *,
    size: int = 500,
    standard_error: float | None = None,
    expected_accuracy: float = 0.8,
    allocation: int | str = "proportional_with_minimum",
    minimum: int = 50,
    seed: int = 0,
    buffer: int = 0,
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> SampleMapResult:
    """Draw a stratified random sample of pixel centres, with the classes of a map as strata.

    The points are in random order and have an empty ``reference`` field. Enter each point's true
    class there, and pass the sample to `assess_accuracy`. The points record their strata, so they
    can assess any map of the same area.

    Parameters
    ----------
    class_map : path, list of paths, QgsRasterLayer or Image
        A class map or a change map, from any program.
    output : path, optional
        The point layer to write, such as ``"points.gpkg"``. By default, the points are only
        returned.
    size : int, default 500
        The number of points, at most 1,000,000. A map with fewer pixels gets one point per pixel.
    standard_error : float, optional
        The target standard error of overall accuracy, such as 0.02, and at most 0.5. If it is
        positive, it determines the number of points instead of `size`.
    expected_accuracy : float, default 0.8
        The anticipated overall accuracy, from 0.01 to 0.99. Only `standard_error` uses it.
    allocation : str or int, default "proportional_with_minimum"
        The allocation of points to strata: ``"proportional_with_minimum"`` (0),
        ``"proportional"`` (1) to area, or ``"equal"`` (2).
    minimum : int, default 50
        The minimum number of points per stratum, for ``"proportional_with_minimum"``. It is
        reduced until the large strata keep half of their proportional allocation.
    seed : int, default 0
        The non-negative random seed. The same map, settings and seed give the same points.
    buffer : int, default 0
        For a change map, the unchanged pixels within this many pixels of change form an
        additional stratum. It is at most 20.
    feedback : Feedback, optional
        Receives messages and progress, and can cancel the run. By default, messages go to the
        ``maxlik`` logger.
    threads : int, optional
        The number of workers. By default, one per core.
    executor : concurrent.futures.Executor, optional
        Runs the tiles instead of a thread pool, for example on a Dask cluster.
    tile_size : int, optional
        The side of a tile, in pixels. It does not affect the result.

    Returns
    -------
    SampleMapResult
        The points as table rows, and the path of the output.

    Raises
    ------
    ParameterError
        If a parameter is invalid, or `buffer` is positive and the map has no change class.
    LimitError
        If the sample would have more than 1,000,000 points.
    ReadError
        If `class_map` cannot be read.
    ClassError
        If `class_map` is not a class map.
    NoValidPixelsError
        If no pixel has a class.
    OutputError
        If `output` cannot be written.
    Cancelled
        If `feedback` cancels the run.

    Examples
    --------
    >>> result = maxlik.sample_map("map.tif", "points.gpkg", size=300)
    >>> len(result.table)
    300
    """
    settings = SampleMapSettings(
        sample_size=_resolve_sample_size(size, standard_error, expected_accuracy),
        allocation=Allocation.parse(allocation),
        min_points_per_stratum=limits.NON_NEGATIVE_RANGE.validate_integer("minimum", minimum),
        seed=limits.NON_NEGATIVE_RANGE.validate_integer("seed", seed),
        buffer_pixels=limits.BUFFER_RANGE.validate_integer("buffer", buffer),
    )
    engine = TileEngine(feedback, threads, executor, tile_size)
    preparation_engine, run_engine = engine.split_progress(1, 1)
    image = Image.from_input(class_map)
    with StagedOutputs(image.locations, tables={"output": output}) as outputs:
        return SampleMapJob(image, settings, preparation_engine).run(outputs, run_engine)


@dataclass(frozen=True)
class SampleMapSettings:
    """The validated parameters of `sample_map`."""

    sample_size: int
    allocation: Allocation
    min_points_per_stratum: int
    seed: int
    buffer_pixels: int


def _resolve_sample_size(size: int, standard_error: float | None, expected_accuracy: float) -> int:
    """Return the sample size for `standard_error` at `expected_accuracy`, or otherwise `size`.

    All three are validated. A `standard_error` of None or 0 is unset.
    """
    sample_size = limits.AT_LEAST_ONE_RANGE.validate_integer("size", size)
    accuracy = limits.EXPECTED_ACCURACY_RANGE.validate_number(
        "expected_accuracy", expected_accuracy
    )
    target_error = limits.STANDARD_ERROR_RANGE.validate_number(
        "standard_error", 0 if standard_error is None else standard_error
    )
    if target_error:
        sample_size = compute_sample_size(target_error, accuracy)
    if sample_size > MAX_SAMPLE_POINTS:
        remedy = "Increase STANDARD_ERROR" if target_error else "Reduce SIZE"
        raise LimitError(
            f"The sample would have {sample_size:,} points, and the limit is "
            f"{MAX_SAMPLE_POINTS:,}. {remedy}."
        )
    return sample_size


class SampleMapJob:
    """Stratified random sampling of the class map `image`.

    The constructor measures the strata and allocates `stratum_sample_sizes` (n_strata,) to them.
    """

    def __init__(self, image: Image, settings: SampleMapSettings, engine: TileEngine) -> None:
        inspection_engine, histogram_engine, buffer_engine = engine.split_progress(
            1, 9, 5 if settings.buffer_pixels else 0
        )
        self.image = inspect_image(image, inspection_engine)
        self.seed = settings.seed
        self.class_histogram = compute_class_histogram(self.image, histogram_engine)
        self.stratifier = Stratifier(self.class_histogram, settings.buffer_pixels)
        self.stratum_areas = self.stratifier.compute_stratum_areas(self.image, buffer_engine)
        self.stratum_sample_sizes = allocate_sample_points(
            settings.sample_size,
            self.stratum_areas.label_areas,
            self.stratum_areas.label_pixel_counts,
            settings.allocation,
            settings.min_points_per_stratum,
        )

    def run(self, outputs: StagedOutputs, engine: TileEngine) -> SampleMapResult:
        """Draw the sample with `engine`, and write it to `outputs` if that is requested."""
        sampling_engine, output_engine = engine.split_progress(9, 1)
        table = self._build_table(self._draw_stratified_sample(sampling_engine))
        if "output" in outputs:
            # The map class and the design are hidden, so that they cannot bias the interpreter.
            hidden_fields = [MAP_CODE_FIELD, MAP_NAME_FIELD, *_DESIGN_COLUMNS]
            reference_classes = list_reference_classes(self.class_histogram.legend)
            qml = build_value_map_qml(REFERENCE_FIELD, reference_classes, hidden_fields)
            outputs.write_table("output", table, engine.feedback, qml)
        output_engine.report_progress()
        self._log_allocation(engine.feedback)
        records = [{**row, "x": x, "y": y} for row, (x, y) in zip(table.to_records(), table.points)]
        return SampleMapResult(
            table=records, qml_styles=outputs.styles, output=outputs.get_written_uri("output")
        )

    def _draw_stratified_sample(self, engine: TileEngine) -> _KeyedPixels:
        """Return a stratified random sample without replacement, in random order.

        Each stratum contributes its `stratum_sample_sizes` pixels with the lowest random keys.
        """
        task = _CandidatePixelsTask(
            self.image, self.stratifier, self._compute_key_thresholds(), self.seed
        )
        candidates = _KeyedPixels(*map(np.concatenate, zip(*engine.run_task(task))))
        selected_indices = []
        for stratum_index, member_indices in group_indices(candidates.stratum_indices):
            key_order = np.argsort(candidates.random_keys[member_indices])
            sample_size = self.stratum_sample_sizes[stratum_index]
            selected_indices.append(member_indices[key_order[:sample_size]])
        sample = candidates.select_pixels(np.concatenate(selected_indices))
        # A second hash, independent of the keys, shuffles the points.
        return sample.select_pixels(np.argsort(hash_indices(sample.flat_indices, self.seed + 1)))

    def _compute_key_thresholds(self) -> np.ndarray:
        """Return the random key (n_strata + 1,) below which a pixel of a stratum is a candidate.

        The thresholds bound the memory use. That of a stratum whose every pixel is sampled is
        infinite, and the last, for nodata, is 0.
        """
        sample_sizes = self.stratum_sample_sizes
        expected_candidate_counts = (
            sample_sizes
            + _CANDIDATE_MARGIN_STANDARD_DEVIATIONS * sample_sizes**0.5
            + _CANDIDATE_MARGIN_POINTS
        )
        areas = np.maximum(self.stratum_areas.label_areas, _MIN_STRATUM_AREA)
        census_mask = sample_sizes == self.stratum_areas.label_pixel_counts
        return np.append(np.where(census_mask, np.inf, expected_candidate_counts / areas), 0)

    def _build_table(self, sample: _KeyedPixels) -> OutputTable:
        """Return a point at each pixel centre of `sample`, with its map class and its stratum."""
        grid = self.image.grid
        rows, columns = np.divmod(sample.flat_indices, grid.width)
        points = grid.display_grid.pixel_to_map(np.column_stack([columns, rows]) + 0.5)
        design_values = []
        for stratum_index in range(len(self.stratum_sample_sizes)):
            pixel_count, hectares = self.stratum_areas.get_count_and_hectares(stratum_index)
            design_values.append((stratum_index + 1, hectares, pixel_count))
        records = []
        for point_id, (label, stratum_index) in enumerate(
            zip(sample.labels.tolist(), sample.stratum_indices.tolist()), start=1
        ):
            code, name, _ = self.class_histogram.legend_entries[label]
            records.append((point_id, code, name, None, *design_values[stratum_index]))
        return OutputTable(_POINT_COLUMNS | _DESIGN_COLUMNS, records, points.tolist(), grid.crs)

    def _log_allocation(self, feedback: Feedback) -> None:
        """Log the sample size of each stratum to `feedback`, and warn if one has no variance."""
        sample_sizes = self.stratum_sample_sizes
        allocation_text = ", ".join(
            f"{name} {sample_size:,}"
            for name, sample_size in zip(
                self.stratifier.stratum_names[:MAX_LOGGED_CLASSES], sample_sizes
            )
        )
        feedback.info(
            f"Stratified random sample of {sample_sizes.sum():,} points: {allocation_text}."
        )
        undersampled_mask = (sample_sizes < MIN_POINTS_FOR_VARIANCE) & (
            self.stratum_areas.label_pixel_counts >= MIN_POINTS_FOR_VARIANCE
        )
        if undersampled_mask.any():
            feedback.warn(
                f"Some strata have fewer than {MIN_POINTS_FOR_VARIANCE} points, so their variance "
                "cannot be estimated. Increase SIZE, or use an ALLOCATION with a MINIMUM."
            )


class _KeyedPixels(NamedTuple):
    """Pixels with their random keys. The arrays have one shape: (n_pixels,) once selected."""

    random_keys: np.ndarray
    flat_indices: np.ndarray  # in the grid of the map
    stratum_indices: np.ndarray
    labels: np.ndarray

    def select_pixels(self, selection: np.ndarray) -> _KeyedPixels:
        """Return the pixels (n_selected,) at `selection`, an index array or a Boolean mask."""
        return _KeyedPixels(*(array[selection] for array in self))


class _CandidatePixelsTask(ReadTask[_KeyedPixels]):
    """Returns the pixels whose random key is below the `key_thresholds` of their stratum.

    A key is a uniform variate in [0, 1) divided by the pixel's area, so that the inclusion
    probability within a stratum is proportional to ground area.
    """

    output_bytes_per_pixel = 24  # a flat index, a hash and a key

    def __init__(
        self, image: Image, stratifier: Stratifier, key_thresholds: np.ndarray, seed: int
    ) -> None:
        super().__init__([image], stratifier.pixel_areas.globe_runs)
        self.stratifier = stratifier
        self.key_thresholds = key_thresholds
        self.seed = seed
        self.halo = stratifier.buffer_pixels

    def summarize_window(self, window: Window) -> _KeyedPixels:
        stratifier = self.stratifier
        arrays, _ = self.apply_with_halo(stratifier, window)
        stratum_indices = arrays["strata"]
        rows, columns = np.ogrid[window.to_slices(self.grid.full_window)]
        flat_indices = self.grid.get_flat_indices(rows, columns)
        areas = stratifier.pixel_areas.get_unmasked_areas(window) if stratifier.has_hectares else 1
        # The upper 63 bits of the hash, as integers in [0, 2**63).
        random_integers = (hash_indices(flat_indices, self.seed) >> np.uint64(1)).view(np.int64)
        random_keys = random_integers / (2.0**63 * areas)
        pixels = _KeyedPixels(random_keys, flat_indices, stratum_indices, arrays["labels"])
        return pixels.select_pixels(random_keys < self.key_thresholds.take(stratum_indices))
