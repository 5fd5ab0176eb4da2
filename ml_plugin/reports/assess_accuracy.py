"""The HTML report of `assess_accuracy`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import Enum
from itertools import compress
from typing import NamedTuple

import numpy as np

from ..common.formatting import format_name_list
from ..core.accuracy.estimators import IntervalEstimate, StratifiedEstimates
from ..core.legend.legend import MapClass
from . import maps
from .html import (
    Diagnostic,
    SafeHtml,
    format_percent,
    format_quantity,
    render_confusion_matrix,
    render_diagnostics,
    render_legend,
    render_legend_entry,
    render_metric_cards,
    render_section,
    render_table,
)
from .run_metadata import RunMetadata, render_report_page

_MIN_POINTS_PER_CLASS = 20  # with fewer, the normal approximation of a margin of error is poor
_MIN_MARGIN_OF_ERROR = 1e-9  # a smaller one is zero, apart from rounding


class ReferenceType(Enum):
    """The type of the reference data. Each value is its description in the methods paragraph."""

    PROBABILITY_SAMPLE = "a stratified random sample"
    POLYGONS = "reference polygons"
    RASTER = "a reference map"
    TRAINING_ROIS = "its training ROIs"
    MAP_PREDICTIONS = "its own predictions"


class ReferenceStatus(Enum):
    """Whether a reference feature was used, or why not. Each value is its text for users."""

    USED = "used"
    UNLABELLED = "unlabelled"
    OUTSIDE_MAP = "outside the map"
    ON_NODATA = "on nodata"
    NOT_IN_SAMPLE = "duplicated or without a stratum"


class AssessAccuracyReportData(NamedTuple):
    """The results that the report shows."""

    map_name: str
    classes: Sequence[MapClass]
    mapped_areas: np.ndarray  # (n_classes,)
    estimates: StratifiedEstimates
    reference_type: ReferenceType
    status_counts: Mapping[ReferenceStatus, int]  # of reference features
    n_strata: int
    members_by_group: Mapping[str, Sequence[str]]

    @property
    def is_probability_sample(self) -> bool:
        """Whether confidence intervals apply."""
        return self.reference_type is ReferenceType.PROBABILITY_SAMPLE

    @property
    def count_unit(self) -> str:
        """The unit of the counts in the confusion matrix."""
        return "points" if self.is_probability_sample else "pixels"


def render_assess_accuracy_report(
    run_metadata: RunMetadata, report_data: AssessAccuracyReportData, thumbnail_labels: np.ndarray
) -> str:
    """Return the HTML page for `report_data` and `run_metadata`.

    `thumbnail_labels` (n_rows, n_columns) is the subsampled map, as indices in
    `report_data.classes`.
    """
    classes, estimates = report_data.classes, report_data.estimates
    (overall_accuracy_text,) = _format_accuracies(
        estimates.overall_accuracy, report_data.is_probability_sample
    )
    thumbnail_rgba = maps.convert_labels_to_rgba(
        thumbnail_labels, [map_class.color for map_class in classes]
    )
    sections = [
        _render_summary_metrics(report_data, overall_accuracy_text),
        render_diagnostics(_list_diagnostics(report_data)),
        _render_weighted_estimates(report_data, run_metadata.area_unit_symbol),
        maps.render_thumbnails({"Assessed map": thumbnail_rgba}, run_metadata.grid),
        render_legend(list(compress(classes, report_data.mapped_areas > 0))),
        render_section(
            "Confusion matrix",
            f"Counts of reference {report_data.count_unit}.",
            render_confusion_matrix(
                ("Map class", "Reference class"), classes, estimates.confusion_matrix
            ),
        ),
        _render_unweighted_accuracies(report_data),
        _render_status_counts(report_data.status_counts),
    ]
    methods = _format_methods(report_data, run_metadata.resolution_phrase, overall_accuracy_text)
    return render_report_page(
        "Accuracy report", report_data.map_name, run_metadata, sections, methods
    )


def _format_accuracies(estimate: IntervalEstimate, include_intervals: bool) -> list[str]:
    """Return each accuracy of `estimate` as a percentage, with its margin if `include_intervals`.

    If all points agree or none does, the margin of error of the normal approximation is zero, so
    the one-sided confidence bound replaces it.
    """
    texts = []
    for accuracy, margin_of_error, lower_bound, upper_bound in zip(*estimate):
        if not include_intervals or np.isnan(accuracy):
            texts.append(format_percent(accuracy))
        elif margin_of_error > _MIN_MARGIN_OF_ERROR:
            texts.append(f"{format_percent(accuracy)} ± {format_percent(margin_of_error)}")
        elif accuracy > 0.5:
            texts.append(f"100 % (≥ {format_percent(lower_bound)})")
        else:
            texts.append(f"0 % (≤ {format_percent(upper_bound)})")
    return texts


def _render_summary_metrics(
    report_data: AssessAccuracyReportData, overall_accuracy_text: str
) -> SafeHtml:
    """Return cards for `overall_accuracy_text` and the unweighted metrics of `report_data`.

    If the reference is not independent of the map, they say "agreement" instead of "accuracy".
    """
    reference_type = report_data.reference_type
    if reference_type in (ReferenceType.TRAINING_ROIS, ReferenceType.MAP_PREDICTIONS):
        weighted_caption = f"Agreement with {reference_type.value}, area-weighted"
        unweighted_caption = "Unweighted agreement"
    else:
        weighted_caption = "Overall accuracy, area-weighted"
        unweighted_caption = "Unweighted overall accuracy"
    metrics = report_data.estimates.unweighted_metrics
    total_count = report_data.estimates.confusion_matrix.sum()
    return render_metric_cards(
        {
            weighted_caption: overall_accuracy_text,
            unweighted_caption: format_percent(metrics.overall_accuracy),
            "Kappa, from sample counts": "–" if np.isnan(metrics.kappa) else f"{metrics.kappa:.3f}",
            f"Reference {report_data.count_unit}": format_quantity(total_count),
        }
    )


def _render_weighted_estimates(report_data: AssessAccuracyReportData, area_unit: str) -> SafeHtml:
    """Return the table of the stratified estimates of `report_data`, with areas in `area_unit`.

    It omits the classes that have neither a mapped nor an estimated area.
    """
    estimates, has_intervals = report_data.estimates, report_data.is_probability_sample
    areas = estimates.class_areas
    columns: dict[str, Sequence[object]] = {
        "Class": list(map(render_legend_entry, report_data.classes)),
        f"Mapped area, {area_unit}": list(map(format_quantity, report_data.mapped_areas)),
        f"Estimated area, {area_unit}": list(map(format_quantity, areas.value)),
    }
    description = (
        "The estimated area is the mapped area adjusted for classification errors. User's accuracy "
        "is the fraction of a mapped class that is correct (1 − commission error). Producer's "
        "accuracy is the fraction of a true class that is mapped as such (1 − omission error)."
    )
    if has_intervals:
        columns["95 % confidence interval"] = [
            f"{format_quantity(lower_bound)} to {format_quantity(upper_bound)}"
            for lower_bound, upper_bound in zip(areas.lower_bound, areas.upper_bound)
        ]
        description = (
            f"These are the estimates to publish. {description} All intervals, margins of error "
            "(±) and bounds are at 95 % confidence."
        )
    columns["User's accuracy"] = _format_accuracies(estimates.users_accuracy, has_intervals)
    columns["Producer's accuracy"] = _format_accuracies(estimates.producers_accuracy, has_intervals)
    present_mask = (report_data.mapped_areas > 0) | (areas.value > 0)
    rows = compress(zip(*columns.values()), present_mask)
    return render_section("Areas and accuracies", description, render_table(list(columns), rows))


def _render_unweighted_accuracies(report_data: AssessAccuracyReportData) -> SafeHtml:
    """Return the table of the accuracies and totals of the confusion matrix of `report_data`."""
    metrics = report_data.estimates.unweighted_metrics
    confusion_matrix = report_data.estimates.confusion_matrix
    header = ("Class", "User's accuracy", "Producer's accuracy", "Map total", "Reference total")
    rows = zip(
        map(render_legend_entry, report_data.classes),
        map(format_percent, metrics.users_accuracy),
        map(format_percent, metrics.producers_accuracy),
        map(format_quantity, confusion_matrix.sum(axis=1)),
        map(format_quantity, confusion_matrix.sum(axis=0)),
    )
    description = (
        "Computed directly from the confusion matrix. They describe the reference data, and apply "
        "to the map only if each class was sampled in proportion to its area."
    )
    return render_section("Unweighted accuracies", description, render_table(header, rows))


def _render_status_counts(status_counts: Mapping[ReferenceStatus, int]) -> SafeHtml:
    """Return the table of `status_counts`, or nothing for a reference raster, which has none."""
    if not status_counts:
        return SafeHtml()
    rows = [(status.value.capitalize(), f"{count:,}") for status, count in status_counts.items()]
    return render_section("Reference features", "", render_table((), rows))


def _list_diagnostics(report_data: AssessAccuracyReportData) -> list[Diagnostic]:
    """Return the caveats for the reference type and the sample size of `report_data`."""
    if report_data.reference_type is ReferenceType.POLYGONS:
        return [
            Diagnostic(
                "Confidence intervals do not apply, because polygons are not a random sample.",
                'Polygons usually overestimate accuracy. For publication, use "Draw a reference '
                'sample".',
            )
        ]
    if report_data.reference_type is ReferenceType.RASTER:
        return [
            Diagnostic(
                "The results measure agreement with another map, which also has errors.",
                "There is no sample, so there are no confidence intervals.",
            )
        ]
    if not report_data.is_probability_sample:
        return []  # the job has warned that the reference is not independent
    diagnostics = [
        Diagnostic(
            "The confidence intervals account for the sample size.",
            "They are valid only if the points were drawn at random, and labelled without seeing "
            "the map.",
            is_success=True,
        )
    ]
    point_counts = report_data.estimates.confusion_matrix.sum(axis=1)
    undersampled_names = [
        map_class.name
        for map_class, point_count in zip(report_data.classes, point_counts)
        if 0 < point_count < _MIN_POINTS_PER_CLASS
    ]
    if undersampled_names:
        diagnostics.append(
            Diagnostic(
                f"Fewer than {_MIN_POINTS_PER_CLASS} points lie on "
                f"{format_name_list(undersampled_names)}.",
                "The accuracies and margins of error (±) of those classes are imprecise.",
            )
        )
    return diagnostics


def _format_methods(
    report_data: AssessAccuracyReportData, resolution_phrase: str, overall_accuracy_text: str
) -> str:
    """Return the methods paragraph for `report_data`, which states `overall_accuracy_text`.

    `resolution_phrase` is empty, or such as " at 30 m".
    """
    reference_text = report_data.reference_type.value
    groups_text = ", ".join(
        f"{group_name} ({'; '.join(members)})"
        for group_name, members in report_data.members_by_group.items()
    )
    merge_sentence = (
        f"In both map and reference, classes were merged into {groups_text}. "
        if groups_text
        else ""
    )
    if not report_data.is_probability_sample:
        return (
            f"The map{resolution_phrase} was compared with {reference_text}. {merge_sentence}"
            f"Agreement, weighted by the area of each map class, was {overall_accuracy_text}. The "
            "reference was not a probability sample, so no confidence intervals are given."
        )
    point_count_text = format_quantity(report_data.estimates.confusion_matrix.sum())
    return (
        f"The map{resolution_phrase} was assessed with {reference_text} of {point_count_text} "
        f"labelled points in {report_data.n_strata:,} strata. {merge_sentence}"
        "Accuracies and areas were estimated with the stratified estimators of Stehman (2014), "
        "following Olofsson et al. (2014). The 95 % confidence intervals of areas extend the "
        "Clopper–Pearson interval to stratified samples, in the manner of Fay and Feuer (1997), so "
        f"that they hold for rare classes. Overall accuracy was {overall_accuracy_text}."
    )
