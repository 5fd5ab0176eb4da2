"""The `assess_accuracy` tool: the accuracy of a map, and the error-adjusted areas of its classes.

It applies the stratified estimators of Stehman (2014), which equal those of Olofsson et al. (2014)
where the strata are the classes of the assessed map.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass

import numpy as np

from ...common.errors import ClassError, NoValidPixelsError, ParameterError
from ...common.feedback import Feedback
from ...common.formatting import format_name_list
from ...common.limits import MAX_LOGGED_CLASSES
from ...core.accuracy.estimators import StratifiedEstimates
from ...core.arrays.error_state import with_default_errstate
from ...core.legend.grouping import GroupTable, parse_group_table
from ...engine.executor import TileEngine
from ...engine.tasks.class_histogram import compute_class_histogram
from ...engine.tasks.nodata_detection import inspect_image
from ...engine.thumbnail import Thumbnail
from ...io.image.image import Image, ImageLike
from ...io.output.output_paths import OutputPath
from ...io.output.staging import StagedOutputs
from ...io.output.table_writer import OutputTable
from ...io.vector.features import Features, VectorSource
from ...io.vector.reader import read_features
from ...reports.assess_accuracy import (
    AssessAccuracyReportData,
    ReferenceType,
    render_assess_accuracy_report,
)
from ...reports.run_metadata import RunMetadata
from ..base import Result
from .class_matching import UNASSIGNED_CODE
from .independence import detect_dependent_reference
from .tabulation import ReferenceTabulation, ReferenceTabulator

_ACCURACY_COLUMNS = {
    "code": int,
    "name": str,
    "users_accuracy": float,
    "producers_accuracy": float,
    "mapped_ha": float,
    "estimated_ha": float,
    "estimated_ha_ci95": float,
    "low_ha": float,
    "high_ha": float,
}
# The fraction of the map outside the strata that a difference between grids can explain.
_MAX_UNCOVERED_FRACTION = 0.002


@dataclass(frozen=True, repr=False)
class AssessAccuracyResult(Result):
    """The result of `assess_accuracy`.

    Attributes
    ----------
    table : list of dict
        One row per class, with its ``code`` and ``name``, the area-weighted ``users_accuracy`` and
        ``producers_accuracy``, the ``mapped_ha`` and the error-adjusted ``estimated_ha``. A
        probability sample also gives the 95 % confidence interval ``low_ha`` to ``high_ha``, and
        the margin of error ``estimated_ha_ci95`` of the normal approximation, which needs large
        counts. An undefined value is None.
    overall_accuracy : float
        The area-weighted overall accuracy, from 0 to 1.
    kappa : float or None
        Cohen's kappa of the unweighted confusion matrix, or None if it is undefined.
    output : str or None
        The path of the table, or None if it was not requested.
    report : str or None
        The path of the HTML report, or None if it was not requested.
    """

    overall_accuracy: float = math.nan
    kappa: float | None = None
    output: str | None = None
    report: str | None = None


@with_default_errstate
def assess_accuracy(
    class_map: ImageLike,
    reference: VectorSource | None = None,
    field: str = "reference",
    output: OutputPath = None,
    *,
    reference_map: ImageLike | None = None,
    strata: ImageLike | None = None,
    groups: GroupTable | None = None,
    report: OutputPath = None,
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> AssessAccuracyResult:
    """Estimate the accuracy of a map and the true areas of its classes from reference data.

    The estimates are weighted by area with the stratified estimators of Stehman (2014), which
    equal those of Olofsson et al. (2014) where the strata are the classes of the map. Points are
    assumed to be a stratified or simple random sample, and give 95 % confidence intervals.
    Polygons, a reference raster and the map's training ROIs give none.

    Parameters
    ----------
    class_map : path, list of paths, QgsRasterLayer or Image
        The class map or change map to assess, from any program.
    reference : path, QgsVectorLayer or Features, optional
        Labelled points, such as those of `sample_map`, or polygons. Exactly one of `reference` and
        `reference_map` is required.
    field : str, default "reference"
        The field of `reference` with the true class, as a code or a name. ``"Forest > Built"``
        names a transition. It is ignored for `Features`, which have their labels.
    output : path, optional
        The table of accuracies and areas to write. By default, it is only returned.
    reference_map : path, list of paths, QgsRasterLayer or Image, optional
        A class map to use as the reference. An unnamed value 0 in it is unlabelled, unless
        `class_map` has a class 0.
    strata : path, list of paths, QgsRasterLayer or Image, optional
        The map from which the points were drawn. It is needed only if that is not `class_map`, and
        the points do not record their strata.
    groups : dict or list of pairs, optional
        The classes to merge in both the map and the reference, as group names and members, such as
        ``{"Open": "Grass; Bare", "Forest loss": "Forest > *"}``.
    report : path, optional
        The HTML report to write, with the confusion matrix and a methods paragraph.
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
    AssessAccuracyResult
        The overall accuracy, kappa, the table of classes and the paths of the outputs.

    Raises
    ------
    ParameterError
        If a parameter is invalid, or both or neither of `reference` and `reference_map` are given.
    ReadError
        If an input cannot be read.
    ClassError
        If a raster is not a class map, or the reference classes are missing, ambiguous or
        unrelated to those of the map.
    SampleDesignError
        If the sample was clipped or merged with another, or its strata cannot be recovered.
    GeoreferencingError
        If `reference_map` does not overlap the map.
    NoValidPixelsError
        If no labelled reference data lie on a valid pixel.
    OutputError
        If an output cannot be written.
    Cancelled
        If `feedback` cancels the run.

    Examples
    --------
    >>> result = maxlik.assess_accuracy("map.tif", "points.gpkg", report="accuracy.html")
    >>> intervals = {row["name"]: (row["low_ha"], row["high_ha"]) for row in result.table}
    """
    settings = AssessAccuracySettings(groups=parse_group_table(groups))
    engine = TileEngine(feedback, threads, executor, tile_size)
    preparation_engine, run_engine = engine.split_progress(9, 1)
    image = Image.from_input(class_map)
    strata_image = None if strata is None else Image.from_input(strata)
    reference_data = _open_reference(reference, field, reference_map)
    input_locations = [*image.locations, *reference_data.locations]
    if strata_image is not None:
        input_locations += strata_image.locations
    with StagedOutputs(
        input_locations, tables={"output": output}, texts={"report": report}
    ) as outputs:
        job = AssessAccuracyJob(
            image,
            reference_data,
            strata_image,
            settings,
            preparation_engine,
            include_report="report" in outputs,
        )
        return job.run(outputs, run_engine)


@dataclass(frozen=True)
class AssessAccuracySettings:
    """The validated parameters of `assess_accuracy`, other than its inputs and outputs."""

    groups: Sequence[tuple[str, list[str]]]  # the name and the members of each row of GROUPS


def _open_reference(
    reference: VectorSource | None, field: str, reference_map: ImageLike | None
) -> Features | Image:
    """Return the features of `reference` with the labels in `field`, or the `reference_map`."""
    if reference is not None and reference_map is None:
        return read_features(reference, field, parameter_name="REFERENCE")
    if reference is None and reference_map is not None:
        return Image.from_input(reference_map)
    cause = "No reference is set" if reference is None else "Two references are set"
    raise ParameterError(f"{cause}. Set either REFERENCE (features) or REFERENCE_MAP (a raster).")


class AssessAccuracyJob:
    """The accuracy assessment of the class map `image` against `reference`.

    The constructor cross-tabulates them and computes the stratified `estimates`. `strata_image` is
    the map from which a point sample was drawn, if it is given. `run` can write a report only with
    `include_report`.
    """

    def __init__(
        self,
        image: Image,
        reference: Features | Image,
        strata_image: Image | None,
        settings: AssessAccuracySettings,
        engine: TileEngine,
        *,
        include_report: bool,
    ) -> None:
        if isinstance(reference, Features) and not reference.has_labels():
            raise ClassError(
                "No REFERENCE feature has a class. Label the features, or set FIELD to another "
                "field."
            )
        inspection_engine, histogram_engine, overlay_engine = engine.split_progress(1, 5, 4)
        self.image = inspect_image(image, inspection_engine)
        self.reference = reference
        self.settings = settings
        self.class_histogram = compute_class_histogram(self.image, histogram_engine, include_report)
        self.tabulation, reference_type = self._tabulate_reference(strata_image, overlay_engine)
        if not len(self.tabulation.contingency_table.counts):
            details = self._format_status_counts() or "no pixel has a class in both rasters"
            raise NoValidPixelsError(
                f"No reference data are usable ({details}). Check that both layers have the "
                "correct CRS, and that FIELD is filled in."
            )
        self.classes, map_class_indices, _ = self.tabulation.matched_classes
        # (n_classes,) in hectares, or in pixels if the map has no CRS.
        self.mapped_areas = np.bincount(
            map_class_indices, self.class_histogram.class_areas.label_areas, len(self.classes)
        )
        self.estimates = StratifiedEstimates(
            self.tabulation.contingency_table, self.tabulation.sampling_design, len(self.classes)
        )
        dependent_type = detect_dependent_reference(reference, self.image, engine.feedback)
        self.reference_type = dependent_type or reference_type

    def run(self, outputs: StagedOutputs, engine: TileEngine) -> AssessAccuracyResult:
        """Write the requested `outputs`, and log the estimates to the feedback of `engine`."""
        feedback = engine.feedback
        if self.tabulation.status_counts:
            feedback.info(f"Reference features: {self._format_status_counts()}.")
        uncovered_area = self._compute_uncovered_area()
        self._warn_about_coverage(uncovered_area, feedback)
        table = self._build_table()
        if "output" in outputs:
            outputs.write_table("output", table, feedback)
        if thumbnail := self.class_histogram.thumbnail:
            report_html = self._render_report(thumbnail, uncovered_area, engine.warnings)
            outputs.write_text("report", report_html)
        engine.report_progress()

        overall_accuracy = float(self.estimates.overall_accuracy.value[0])
        kappa = self.estimates.unweighted_metrics.kappa
        feedback.info(
            f"Area-weighted overall accuracy: {overall_accuracy:.1%}. Kappa: {kappa:.3f}."
        )
        if self.reference_type is ReferenceType.PROBABILITY_SAMPLE:
            self._log_area_estimates(feedback)
        return AssessAccuracyResult(
            table=table.to_records(),
            overall_accuracy=overall_accuracy,
            kappa=None if math.isnan(kappa) else kappa,
            output=outputs.get_written_uri("output"),
            report=outputs.get_written_uri("report"),
        )

    def _tabulate_reference(
        self, strata_image: Image | None, engine: TileEngine
    ) -> tuple[ReferenceTabulation, ReferenceType]:
        """Return the cross-tabulation with the reference, and the type that its geometry implies.

        Only a point sample uses `strata_image`.
        """
        reference = self.reference
        tabulator = ReferenceTabulator(
            self.image, self.class_histogram, self.settings.groups, engine
        )
        if isinstance(reference, Image):
            return tabulator.tabulate_raster(reference), ReferenceType.RASTER
        if reference.has_only_points():
            tabulation = tabulator.tabulate_points(reference, strata_image)
            return tabulation, ReferenceType.PROBABILITY_SAMPLE
        return tabulator.tabulate_polygons(reference), ReferenceType.POLYGONS

    def _format_status_counts(self) -> str:
        """Return the number of reference features by status, such as "98 used, 2 unlabelled"."""
        status_counts = self.tabulation.status_counts
        return ", ".join(f"{count:,} {status.value}" for status, count in status_counts.items())

    def _compute_uncovered_area(self) -> float:
        """Return the area that the estimates exclude, or 0 if a difference of grids explains it.

        It consists of the strata without reference data, and the map outside all strata.
        """
        total_area = self.mapped_areas.sum()
        unsampled_area = self.estimates.unsampled_area
        strata_area = self.tabulation.sampling_design.stratum_areas.sum()
        uncovered_area = unsampled_area + max(total_area - strata_area, 0)
        if unsampled_area or uncovered_area > _MAX_UNCOVERED_FRACTION * total_area:
            return float(uncovered_area)
        return 0

    def _warn_about_coverage(self, uncovered_area: float, feedback: Feedback) -> None:
        """Warn `feedback` about `uncovered_area`, and about map classes without reference data."""
        reference_counts = self.estimates.confusion_matrix.sum(axis=1)
        unsampled_names = [
            map_class.name
            for map_class, count, area in zip(self.classes, reference_counts, self.mapped_areas)
            if count == 0 and area > 0
        ]
        if unsampled_names:
            cause = f"No reference data lie on {format_name_list(unsampled_names)}."
        else:
            cause = "The sample does not cover the entire map."
        if uncovered_area:
            uncovered_fraction = uncovered_area / self.mapped_areas.sum()
            feedback.warn(f"{cause} The estimates exclude {uncovered_fraction:.1%} of the map.")
        elif unsampled_names:
            feedback.warn(f"{cause} User's accuracy is undefined there.")

    def _log_area_estimates(self, feedback: Feedback) -> None:
        """Log the estimated area of each class to `feedback`, with its 95 % confidence interval."""
        areas = self.estimates.class_areas
        unit = self.class_histogram.class_areas.area_unit
        for map_class, area, lower_bound, upper_bound in zip(
            self.classes[:MAX_LOGGED_CLASSES], areas.value, areas.lower_bound, areas.upper_bound
        ):
            feedback.info(
                f"{map_class.name}: {area:,.1f} {unit} (95 % confidence interval "
                f"{lower_bound:,.1f} to {upper_bound:,.1f})."
            )

    def _build_table(self) -> OutputTable:
        """Return one row of `_ACCURACY_COLUMNS` per class.

        Areas are NaN if the map has no CRS, and intervals also without a probability sample.
        """
        has_hectares = self.class_histogram.class_areas.has_hectares
        has_intervals = has_hectares and self.reference_type is ReferenceType.PROBABILITY_SAMPLE
        areas = self.estimates.class_areas
        nan_column = np.full(len(self.classes), np.nan)
        area_columns = [self.mapped_areas, areas.value]
        interval_columns = [areas.margin_of_error, areas.lower_bound, areas.upper_bound]
        columns = (
            [None if code == UNASSIGNED_CODE else code for code, _, _ in self.classes],
            [map_class.name for map_class in self.classes],
            self.estimates.users_accuracy.value,
            self.estimates.producers_accuracy.value,
            *(column if has_hectares else nan_column for column in area_columns),
            *(column if has_intervals else nan_column for column in interval_columns),
        )
        return OutputTable(_ACCURACY_COLUMNS, list(zip(*columns)))

    def _render_report(
        self, thumbnail: Thumbnail, uncovered_area: float, warnings: Sequence[str]
    ) -> str:
        """Return the HTML report, with the map's `thumbnail`, `uncovered_area` and `warnings`."""
        members_by_group: dict[str, list[str]] = {}
        for group_name, members in self.settings.groups:  # several rows can have one name
            members_by_group.setdefault(group_name, []).extend(members)
        report_data = AssessAccuracyReportData(
            map_name=self.image.name,
            classes=self.classes,
            mapped_areas=self.mapped_areas,
            estimates=self.estimates,
            reference_type=self.reference_type,
            status_counts=self.tabulation.status_counts,
            n_strata=len(self.tabulation.sampling_design.stratum_areas),
            members_by_group=members_by_group,
        )
        run_metadata = self._build_run_metadata(report_data, uncovered_area, warnings)
        # The thumbnail has the labels of the map before merging. The last label is nodata.
        (map_labels,) = thumbnail.to_north_up_array()
        label_lookup = np.append(
            self.tabulation.matched_classes.map_class_indices, len(self.classes)
        )
        return render_assess_accuracy_report(run_metadata, report_data, label_lookup[map_labels])

    def _build_run_metadata(
        self, report_data: AssessAccuracyReportData, uncovered_area: float, warnings: Sequence[str]
    ) -> RunMetadata:
        """Return the inputs, the settings in `report_data`, `uncovered_area` and `warnings`."""
        reference = self.reference
        inputs = {
            "Map": self.image.name,
            "Reference": reference.name if isinstance(reference, Image) else reference.display_name,
        }
        settings = {
            f"Group: {group_name}": "; ".join(members)
            for group_name, members in report_data.members_by_group.items()
        }
        if self.reference_type is ReferenceType.PROBABILITY_SAMPLE:
            settings["Strata"] = f"{report_data.n_strata:,}, {self.tabulation.strata_description}"
        excluded_areas = dict(self.class_histogram.excluded_areas)
        if uncovered_area:
            excluded_areas["without reference data"] = uncovered_area
        area_unit = self.class_histogram.class_areas.area_unit
        return RunMetadata(inputs, settings, self.image.grid, warnings, excluded_areas, area_unit)
