"""The `zonal_areas` tool: the area of each class of a map in each zone."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..common.errors import GeoreferencingError, NoValidPixelsError
from ..common.feedback import Feedback
from ..common.formatting import format_count, format_name_list
from ..core.arguments import check_argument_type
from ..core.arrays.error_state import with_default_errstate
from ..core.legend.class_field import to_text
from ..core.legend.parsing import parse_code
from ..engine.accumulators import SparseCounts, round_significant_digits
from ..engine.executor import TileEngine
from ..engine.tasks.class_histogram import read_legend
from ..engine.tasks.nodata_detection import inspect_image
from ..engine.tasks.zonal_counts import compute_zonal_counts
from ..engine.thumbnail import Thumbnail
from ..io.geo.grid import Grid
from ..io.geo.pixel_areas import PixelAreas
from ..io.geo.run_length_mask import RunLengthMask
from ..io.image.image import Image, ImageLike
from ..io.output.output_paths import OutputPath
from ..io.output.staging import StagedOutputs
from ..io.output.table_writer import OutputTable
from ..io.vector.features import Features, VectorSource, get_feature_locations
from ..io.vector.geometry import RING_DIMENSION, VertexArrays
from ..io.vector.rasterize import extract_pixel_vertices, rasterize_vertices
from ..io.vector.reader import read_features
from ..io.vector.regions import dissolve_runs
from ..reports.run_metadata import RunMetadata
from ..reports.zonal_areas import ZonalAreasReportData, render_zonal_areas_report
from .base import Result

# These two names are stored in the output table.
_FULL_MAP_ZONE_NAME = "Whole map"
_UNNAMED_ZONE_NAME = "(no name)"
# The columns after "zone", whose type is that of the zone names.
_CLASS_COLUMNS = {"code": int, "name": str, "pixels": int, "hectares": float, "percent": float}
_EDGE_TOLERANCE_PIXELS = 1  # a zone may extend this far beyond the map without a warning
_MIN_ZONE_AREA = 1e-300  # avoids division by zero


@with_default_errstate
def zonal_areas(
    class_map: ImageLike,
    zones: VectorSource | None = None,
    zone_field: str | None = None,
    output: OutputPath = None,
    *,
    report: OutputPath = None,
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> ZonalAreasResult:
    """Tabulate the area of each class of a map in each zone.

    A pixel counts once for each zone that contains its centre. The areas are mapped areas, without
    an adjustment for classification errors.

    Parameters
    ----------
    class_map : path, list of paths, QgsRasterLayer or Image
        A single-band class map or change map, from any program.
    zones : path, QgsVectorLayer or Features, optional
        Polygons in any CRS, which may overlap. By default, the map is a single zone.
    zone_field : str, optional
        The field of zone names. Features with the same value form one zone. By default, each
        feature is a zone, named by its feature ID.
    output : path, optional
        The table to write, such as a CSV file or a GeoPackage. It has the rows of the result.
    report : path, optional
        The HTML report to write.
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
    ZonalAreasResult
        The areas by zone and class, and the paths of the outputs.

    Raises
    ------
    ParameterError
        If an argument has a wrong type or value.
    ClassError
        If `class_map` is not a class map.
    GeoreferencingError
        If no zone overlaps the map.
    NoValidPixelsError
        If the map has only nodata in all zones.
    MaxlikError
        For any other invalid input or output, or if the run is cancelled.

    Examples
    --------
    >>> result = maxlik.zonal_areas("loss.tif", "simulated_districts.geojson", "name", "areas.csv")
    >>> hectares = {(row["zone"], row["name"]): row["hectares"] for row in result.table}
    """
    if zone_field is not None:
        check_argument_type("zone_field", zone_field, str, "the name of a field")
    engine = TileEngine(feedback, threads, executor, tile_size)
    preparation_engine, run_engine = engine.split_progress(1, 3)
    image = Image.from_input(class_map)
    features = None if zones is None else read_features(zones, zone_field, parameter_name="ZONES")
    input_locations = [*image.locations, *get_feature_locations(features)]
    with StagedOutputs(
        input_locations, tables={"output": output}, texts={"report": report}
    ) as outputs:
        return ZonalAreasJob(image, features, preparation_engine).run(outputs, run_engine)


@dataclass(frozen=True, repr=False)
class ZonalAreasResult(Result):
    """The result of `zonal_areas`.

    Attributes
    ----------
    table : list of dict
        One row per class that occurs in each zone, with ``zone``, ``code``, ``name``, ``pixels``,
        ``hectares`` and ``percent``. ``percent`` is relative to the zone's area without nodata.
    output : str or None
        The path of the table, or None if it was not requested.
    report : str or None
        The path of the report, or None if it was not requested.
    """

    output: str | None = None
    report: str | None = None


class _Zones(NamedTuple):
    """Zones on the grid of a map. The `feature_indices` of both geometries index into `names`."""

    names: list[str] | list[int]  # sorted
    aoi_mask: RunLengthMask
    boundaries: VertexArrays | None  # rings in pixel coordinates; None if the map is the only zone

    def format_names(self, zone_indices: np.ndarray) -> str:
        """Return the names of the zones at `zone_indices` as a truncated list, for a message."""
        return format_name_list([str(self.names[index]) for index in zone_indices])


class ZonalAreasJob:
    """Reads the legend of the class map `image`, and rasterises `zone_features` on its grid.

    Without `zone_features`, the map is a single zone. A label is an index into the legend's entries
    in code order, and the label after the last entry is nodata.
    """

    def __init__(self, image: Image, zone_features: Features | None, engine: TileEngine) -> None:
        inspection_engine, legend_engine = engine.split_progress(1, 3)
        self._image = inspect_image(image, inspection_engine)
        self._legend = read_legend(self._image, legend_engine)
        self._classes = sorted(self._legend.entries)
        self._zone_features = zone_features
        if zone_features is None:
            full_mask = RunLengthMask.from_window(self._image.grid.full_window)
            self._zones = _Zones([_FULL_MAP_ZONE_NAME], full_mask, None)
        else:
            self._zones = _rasterize_zones(zone_features, self._image, engine.feedback)

    def run(self, outputs: StagedOutputs, engine: TileEngine) -> ZonalAreasResult:
        """Count the pixels on `engine`, and write the table and the report to `outputs`."""
        counting_engine, report_engine = engine.split_progress(19, 1)
        grid, feedback, n_classes = self._image.grid, engine.feedback, len(self._classes)
        thumbnail = Thumbnail(grid, n_classes) if "report" in outputs else None
        pixel_areas = PixelAreas(grid, feedback)
        counts = compute_zonal_counts(
            self._image,
            self._classes,
            self._zones.aoi_mask,
            pixel_areas,
            thumbnail,
            counting_engine,
        )
        class_counts = counts.select_entries(counts.labels < n_classes)
        if not len(class_counts.zone_indices):
            raise NoValidPixelsError(
                f'"{self._image.name}" has only nodata in all zones. Check the CRS of both layers.'
            )
        empty_zone_indices = np.setdiff1d(counts.zone_indices, class_counts.zone_indices)
        if len(empty_zone_indices):
            feedback.warn(
                "The map has only nodata in these zones, so they have no rows: "
                f"{self._zones.format_names(empty_zone_indices)}."
            )
        table = self._build_table(class_counts)
        if "output" in outputs:
            outputs.write_table("output", table, feedback)
        if thumbnail:
            outputs.write_text("report", self._render_report(counts, thumbnail, engine.warnings))
        report_engine.report_progress()
        n_zones = len(np.unique(class_counts.zone_indices))
        feedback.info(f"Counted {n_classes:,} classes in {format_count(n_zones, 'zone')}.")
        return ZonalAreasResult(
            table=table.to_records(),
            output=outputs.get_written_uri("output"),
            report=outputs.get_written_uri("report"),
        )

    def _build_table(self, class_counts: SparseCounts) -> OutputTable:
        """Return a table with one row per entry of `class_counts`, which excludes nodata."""
        zone_areas = np.bincount(class_counts.zone_indices, class_counts.areas).clip(_MIN_ZONE_AREA)
        percentages = 100 * class_counts.areas / zone_areas[class_counts.zone_indices]
        rows = [
            (
                self._zones.names[zone_index],
                self._classes[label].code,
                self._classes[label].name,
                pixel_count,
                round_significant_digits(hectares),
                round_significant_digits(percentage),
            )
            for zone_index, label, pixel_count, hectares, percentage in zip(
                *class_counts, percentages
            )
        ]
        return OutputTable({"zone": type(self._zones.names[0]), **_CLASS_COLUMNS}, rows)

    def _render_report(
        self, counts: SparseCounts, thumbnail: Thumbnail, warnings: list[str]
    ) -> str:
        """Return the HTML report of `counts`, which include nodata, with `thumbnail` as its map."""
        inputs = {"Map": self._image.name}
        if self._zone_features:
            inputs["Zones"] = self._zone_features.display_name
        report_data = ZonalAreasReportData(
            zone_names=[str(name) for name in self._zones.names],
            classes=self._classes,
            zone_indices=counts.zone_indices,
            labels=counts.labels,
            areas=counts.areas,
            area_unit=counts.area_unit,
            transitions=self._legend.transitions,
        )
        return render_zonal_areas_report(
            RunMetadata(inputs, {}, self._image.grid, warnings),
            report_data,
            thumbnail.to_north_up_array()[0],
            self._zones.boundaries,
        )


def _rasterize_zones(features: Features, image: Image, feedback: Feedback) -> _Zones:
    """Return the polygons of `features` on the grid of `image`, dissolved by zone name.

    `feedback` is warned of zones that are partly or completely outside the image. Raise
    `GeoreferencingError` if no zone contains a pixel.
    """
    grid = image.grid
    names, feature_zone_indices = _assign_zone_indices(features)
    rings = extract_pixel_vertices(features, grid, feedback).filter_by_dimension(RING_DIMENSION)
    runs = rasterize_vertices(rings, grid)
    if not len(runs.rows):
        raise GeoreferencingError(
            f'No feature of ZONES overlaps "{image.name}". Check that the zones are polygons, and '
            "that both layers have the correct CRS."
        )
    zones = _Zones(
        names,
        dissolve_runs(runs._replace(feature_indices=feature_zone_indices[runs.feature_indices])),
        rings._replace(feature_indices=feature_zone_indices[rings.feature_indices]),
    )
    mapped_zone_indices = np.unique(zones.aoi_mask.feature_indices)
    outside_zone_indices = np.setdiff1d(feature_zone_indices, mapped_zone_indices)
    if len(outside_zone_indices):
        feedback.warn(
            "These zones are outside the map, so they have no rows: "
            f"{zones.format_names(outside_zone_indices)}."
        )
    clipped_zone_indices = np.intersect1d(
        feature_zone_indices[_find_features_beyond_grid(rings, grid)], mapped_zone_indices
    )
    if len(clipped_zone_indices):
        feedback.warn(
            "These zones extend beyond the map, so they are only partly counted: "
            f"{zones.format_names(clipped_zone_indices)}."
        )
    return zones


def _assign_zone_indices(features: Features) -> tuple[list[str] | list[int], np.ndarray]:
    """Return the sorted zone names, and the index into them (n_features,) of each of `features`.

    The names are the field values, or the feature IDs if no field was read. They remain integers
    if all values are integers, and are otherwise converted to text.
    """
    values = (
        features.labels
        if len(features.labels)
        else [features.get_feature_id(index) for index in range(len(features.geometries))]
    )
    is_integer_field = all(
        not isinstance(value, str) and parse_code(value) is not None for value in values
    )
    feature_names = [
        parse_code(value) if is_integer_field else to_text(value) or _UNNAMED_ZONE_NAME
        for value in values
    ]
    names, zone_indices = np.unique(np.array(feature_names, object), return_inverse=True)
    return names.tolist(), zone_indices


def _find_features_beyond_grid(rings: VertexArrays, grid: Grid) -> np.ndarray:
    """Return the feature index of each of `rings`, in pixel coordinates, that exceeds `grid`."""
    (left, right), (top, bottom) = (rings.compute_min_max(axis) for axis in rings.xy.T)
    distances_beyond_edge = np.max([-left, -top, right - grid.width, bottom - grid.height], axis=0)
    return rings.feature_indices[distances_beyond_edge > _EDGE_TOLERANCE_PIXELS]
