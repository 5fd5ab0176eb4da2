"""The `refine_map` tool: class merging, a minimum mapping unit and polygonisation."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ..common.feedback import Feedback
from ..common.limits import MAX_LOGGED_CLASSES, MIN_PIXELS_RANGE
from ..core.arguments import check_argument_type
from ..core.arrays.error_state import with_default_errstate
from ..core.arrays.operations import recode_labels
from ..core.arrays.tile import OutputArrays
from ..core.legend.grouping import GroupTable, merge_legend, parse_group_table
from ..core.legend.legend import select_code_storage
from ..engine.accumulators import AreaAccumulator
from ..engine.executor import TileEngine
from ..engine.map_statistics import MapStatistics, MapSummarizer, MapTileSummary
from ..engine.task import WriteTask
from ..engine.tasks.class_histogram import LabelEncoder, read_legend
from ..engine.tasks.minimum_mapping_unit import MergeSmallRegions, apply_minimum_mapping_unit
from ..engine.tasks.nodata_detection import inspect_image
from ..io.geo.grid import Window
from ..io.geo.pixel_areas import PixelAreas
from ..io.image.image import Image, ImageLike
from ..io.output.output_paths import OutputPath
from ..io.output.polygonize import polygonize_raster
from ..io.output.qml_styles import build_paletted_style, build_polygon_qml
from ..io.output.raster_writer import RasterOutputSpec, RasterWriter
from ..io.output.staging import StagedOutputs
from ..io.output.table_writer import OutputTable
from ..io.vector.rasterize import rasterize_features
from .base import Result

_AREA_COLUMNS = {"code": int, "name": str, "pixels": int, "hectares": float}
_POLYGON_COLUMNS = {"code": int, "name": str, "hectares": float}
_POLYGON_HECTARE_DECIMALS = 8  # one square centimetre


@with_default_errstate
def refine_map(
    class_map: ImageLike,
    output: OutputPath = None,
    *,
    groups: GroupTable | None = None,
    min_pixels: int = 1,
    polygons: OutputPath = None,
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> RefineMapResult:
    """Merge the classes of a map, apply a minimum mapping unit, and convert it to polygons.

    Classes are merged before regions are measured. Nodata never changes.

    Parameters
    ----------
    class_map : path, list of paths, QgsRasterLayer or Image
        A single-band class map or change map, from any program.
    output : path, optional
        The refined map to write, as a GeoTIFF with its legend.
    groups : dict or list of pairs, optional
        The members of each new class by its name, such as ``{"Open": "Grass; Bare"}``. Members are
        codes or names, in a list or separated by semicolons. On a change map, ``"Forest > *"``
        matches every change from Forest. A group has the lowest code of its members, and classes
        that no group lists are unchanged.
    min_pixels : int, default 1
        The minimum mapping unit, from 1 to 100,000 pixels. A smaller 8-connected region is merged
        into the neighbour with which it has the longest boundary.
    polygons : path, optional
        A vector file to write, with one feature per region and the fields ``code``, ``name`` and
        ``hectares``.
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
    RefineMapResult
        The area of each class of the refined map, and the paths of the outputs.

    Raises
    ------
    ParameterError
        If an argument has a wrong type or value, or `groups` lists a class in two groups.
    ClassError
        If `class_map` is not a class map, or a member of `groups` is not one of its classes.
    MaxlikError
        For any other invalid input or output, or if the run is cancelled.

    Examples
    --------
    >>> groups = {"Forest loss": "Forest > *"}
    >>> result = maxlik.refine_map("change.tif", "loss.tif", groups=groups, min_pixels=5)
    >>> hectares = {row["name"]: row["hectares"] for row in result.table}
    """
    check_argument_type("min_pixels", min_pixels, Real, "an integer")
    settings = RefineMapSettings(
        groups=parse_group_table(groups),
        min_pixels=MIN_PIXELS_RANGE.validate_integer("min_pixels", min_pixels),
    )
    engine = TileEngine(feedback, threads, executor, tile_size)
    preparation_engine, run_engine = engine.split_progress(1, 9)
    image = Image.from_input(class_map)
    with StagedOutputs(
        image.locations, rasters={"output": output}, tables={"polygons": polygons}
    ) as outputs:
        return RefineMapJob(image, settings, preparation_engine).run(outputs, run_engine)


@dataclass(frozen=True)
class RefineMapSettings:
    """The parsed parameters of `refine_map`."""

    groups: Sequence[tuple[str, list[str]]]  # the name and the members of each group
    min_pixels: int


@dataclass(frozen=True, repr=False)
class RefineMapResult(Result):
    """The result of `refine_map`.

    Attributes
    ----------
    table : list of dict
        One row per class of the refined map, with ``code``, ``name``, ``pixels`` and ``hectares``.
    output : str or None
        The path of the refined map, or None if it was not requested.
    polygons : str or None
        The path of the polygons, or None if they were not requested.
    """

    output: str | None = None
    polygons: str | None = None


class RefineMapJob:
    """Reads the legend of the class map `image`, and merges it into `legend` by `settings`.

    Input and output labels are indices into `input_entries` and `output_entries`. The label after
    the last entry is nodata. `output_label_lookup` (n_input_entries,) maps one to the other, and
    `output_codes` (n_output_entries + 1,) maps an output label to its code.
    """

    def __init__(self, image: Image, settings: RefineMapSettings, engine: TileEngine) -> None:
        inspection_engine, legend_engine = engine.split_progress(1, 3)
        self.settings = settings
        self.image = inspect_image(image, inspection_engine)
        input_legend = read_legend(self.image, legend_engine)
        self.input_entries = sorted(input_legend.entries)
        self.legend, self.output_label_lookup = merge_legend(input_legend, settings.groups)
        self.output_entries = sorted(self.legend.entries)
        codes = [entry.code for entry in self.output_entries]
        dtype, _, nodata_code = select_code_storage(codes)
        self.output_codes: np.ndarray = np.array([*codes, nodata_code], dtype)

    def run(self, outputs: StagedOutputs, engine: TileEngine) -> RefineMapResult:
        """Write the refined map and its polygons to `outputs` on `engine`, and log the areas."""
        grid, feedback = self.image.grid, engine.feedback
        raster_engine, polygon_engine = engine.split_progress(1, 2 if "polygons" in outputs else 0)
        writers = self._create_writers(outputs)
        pixel_areas = PixelAreas(grid, feedback)
        statistics = MapStatistics(grid, len(self.output_entries), pixel_areas)
        for summary in raster_engine.run_task(_RefineMapTask(self, statistics.summarizer), writers):
            statistics.add_tile(summary)
        if "polygons" in outputs:
            table = self._build_polygon_table(writers["labels"], pixel_areas, feedback)
            outputs.write_table("polygons", table, feedback, build_polygon_qml(self.output_entries))
            polygon_engine.report_progress()
        self._log_class_areas(statistics.class_areas, feedback)
        area_rows = [
            (entry.code, entry.name, *statistics.class_areas.get_count_and_hectares(label))
            for label, entry in enumerate(self.output_entries)
        ]
        return RefineMapResult(
            table=OutputTable(_AREA_COLUMNS, area_rows).to_records(),
            qml_styles=outputs.styles,
            output=outputs.get_written_uri("output"),
            polygons=outputs.get_written_uri("polygons"),
        )

    def _create_writers(self, outputs: StagedOutputs) -> dict[str, RasterWriter]:
        """Return the writers of `outputs`: the map, and temporary "labels" to polygonise."""
        grid = self.image.grid
        map_spec = RasterOutputSpec.from_code_lookup(
            "Class", self.output_codes, lambda: build_paletted_style(self.legend)
        )._replace(metadata=self.image.provenance)
        writers = outputs.create_writers({"output": map_spec}, grid)
        if "polygons" in outputs:
            label_spec = RasterOutputSpec([""], np.uint16, len(self.output_entries))
            writers["labels"] = outputs.create_temporary_writer(label_spec, grid)
        return writers

    def _build_polygon_table(
        self, label_writer: RasterWriter, pixel_areas: PixelAreas, feedback: Feedback
    ) -> OutputTable:
        """Close `label_writer`, and return a polygon with its class and hectares for each region.

        The hectares are sums of `pixel_areas`, so they add up to the class areas.
        """
        grid = self.image.grid.display_grid
        label_writer.close()
        regions = polygonize_raster(label_writer.path, grid, feedback)
        runs = rasterize_features(regions, grid, feedback)
        region_hectares = np.bincount(
            runs.feature_indices, pixel_areas.compute_run_areas(runs), len(regions.labels)
        )
        region_entries = (self.output_entries[int(str(label))] for label in regions.labels)
        rows = [
            (entry.code, entry.name, round(hectares, _POLYGON_HECTARE_DECIMALS))
            for entry, hectares in zip(region_entries, region_hectares)
        ]
        return OutputTable(_POLYGON_COLUMNS, rows, crs=grid.crs, polygons=regions.geometries)

    def _log_class_areas(self, class_areas: AreaAccumulator, feedback: Feedback) -> None:
        """Log the first `MAX_LOGGED_CLASSES` of `class_areas` to `feedback`."""
        logged_entries = self.output_entries[:MAX_LOGGED_CLASSES]
        area_list = ", ".join(
            f"{entry.name} {area:,.1f}"
            for entry, area in zip(logged_entries, class_areas.label_areas)
        )
        feedback.info(f"Class areas in {class_areas.area_unit}: {area_list}")


class _RefineMapTask(WriteTask[MapTileSummary]):
    """Computes the codes ("output") and the "labels" of each tile, both (n_rows, n_columns).

    It copies the attributes that it needs from `job`, so that the job is not pickled.
    """

    def __init__(self, job: RefineMapJob, summarizer: MapSummarizer) -> None:
        min_pixels = job.settings.min_pixels
        # The minimum mapping unit reads beyond its tile, and so decodes blocks repeatedly.
        super().__init__([job.image.with_block_caching() if min_pixels > 1 else job.image])
        nodata_label = len(job.output_entries)
        self._encoder = LabelEncoder(job.input_entries)
        self._label_lookup = np.append(job.output_label_lookup, nodata_label).astype(
            self._encoder.dtype
        )
        self._output_codes = job.output_codes
        self._region_rule = MergeSmallRegions(min_pixels, nodata_label)
        self._summarizer = summarizer

    def compute_window(self, window: Window) -> tuple[OutputArrays, MapTileSummary]:
        labels = apply_minimum_mapping_unit(
            self._read_merged_labels, window, self.grid.full_window, self._region_rule
        )
        output_arrays = {"output": recode_labels(labels, self._output_codes), "labels": labels}
        return output_arrays, self._summarizer.summarize_tile(window, labels)

    def _read_merged_labels(self, window: Window) -> np.ndarray:
        """Return the labels (n_rows, n_columns) in `window` after the classes are merged."""
        input_labels = self._encoder(self.images[0].read_tile(window))
        return recode_labels(input_labels, self._label_lookup)
