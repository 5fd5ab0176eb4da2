"""The HTML report of `zonal_areas`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.legend.legend import MapClass
from ..core.legend.transitions import Transition
from ..io.vector.geometry import VertexArrays
from .html import (
    AREA_BIAS_NOTICE,
    SafeHtml,
    format_percent,
    format_quantity,
    render_legend,
    render_legend_entry,
    render_metric_cards,
    render_section,
    render_table,
    render_tag,
)
from .maps import convert_labels_to_rgba, render_polygon_overlay, render_thumbnails
from .run_metadata import RunMetadata, render_report_page

_MAX_TABLE_ZONES = 200
_MAX_TABLE_CLASSES = 10  # any further classes are summed in one column
_MAX_ANNOTATED_ZONES = 25  # with more zones, the map shows no names
_ZERO_AREA_TEXT = "·"


class ZonalAreasReportData(NamedTuple):
    """The areas by zone and class, as a sparse matrix in coordinate format.

    The arrays are (n_entries,), with one entry per (zone, label) that occurs, sorted by zone. The
    label `len(classes)` is nodata.
    """

    zone_names: Sequence[str]
    classes: Sequence[MapClass]
    zone_indices: np.ndarray
    labels: np.ndarray
    areas: np.ndarray
    area_unit: str
    transitions: Mapping[int, Transition]  # by class code


def render_zonal_areas_report(
    run: RunMetadata,
    data: ZonalAreasReportData,
    thumbnail_labels: np.ndarray,
    zone_boundaries: VertexArrays | None,
) -> str:
    """Return the HTML page of the areas in `data`, with the metadata of `run`.

    Its map shows `thumbnail_labels` (n_rows, n_columns) under `zone_boundaries`, which are rings in
    pixel coordinates whose `feature_indices` are zone indices.
    """
    classes = data.classes
    label_areas = np.bincount(data.labels, data.areas, len(classes) + 1)
    class_areas, nodata_area = label_areas[:-1], label_areas[-1]
    valid_mask = data.labels < len(classes)
    zone_areas = np.bincount(
        data.zone_indices[valid_mask], data.areas[valid_mask], len(data.zone_names)
    )
    excluded_areas = {"nodata within the zones": nodata_area} if nodata_area else {}
    run = run._replace(excluded_areas=excluded_areas, area_unit=data.area_unit)
    mapped_labels = np.flatnonzero(class_areas).tolist()

    metrics = {
        "Zones": f"{np.count_nonzero(zone_areas):,}",
        f"Total mapped {data.area_unit} of all zones": format_quantity(zone_areas.sum()),
    }
    rgba = convert_labels_to_rgba(thumbnail_labels, [map_class.color for map_class in classes])
    overlay = None
    if zone_boundaries is not None:
        name_points = _compute_name_points(data.zone_names, zone_boundaries)
        overlay = render_polygon_overlay(zone_boundaries, name_points, run.grid)
    sections = [
        render_metric_cards(metrics),
        render_thumbnails({"Map and zones": rgba}, run.grid, overlay),
        render_legend([classes[label] for label in mapped_labels]),
        render_section(
            "Areas by zone",
            f"In {data.area_unit}. {AREA_BIAS_NOTICE}",
            _render_zone_table(data, class_areas, zone_areas, has_nodata=bool(nodata_area)),
        ),
        render_section(
            "Areas by class",
            "Where zones overlap, the area is counted once for each zone.",
            render_table(
                ("Class", data.area_unit.capitalize(), "Zone with most area", "Percentage in zone"),
                (_format_class_row(data, label, class_areas[label]) for label in mapped_labels),
            ),
        ),
    ]
    methods_text = _format_methods_text(run)
    return render_report_page("Areas by zone", run.primary_input_name, run, sections, methods_text)


def _render_zone_table(
    data: ZonalAreasReportData, class_areas: np.ndarray, zone_areas: np.ndarray, has_nodata: bool
) -> SafeHtml:
    """Return the cross-tabulation of the largest zones and classes in `data`.

    `class_areas` (n_classes,) and `zone_areas` (n_zones,) are its totals without nodata, which has
    a column if `has_nodata`.
    """
    ranked_labels = _rank_labels(data, class_areas)
    listed_labels = ranked_labels[:_MAX_TABLE_CLASSES]
    unlisted_labels = ranked_labels[_MAX_TABLE_CLASSES:]
    headers: list[str] = [render_legend_entry(data.classes[label]) for label in listed_labels]
    if unlisted_labels:
        headers.append("Other classes")
    headers.append("Total mapped")
    if has_nodata:
        headers.append("Nodata")

    zone_indices = np.sort(np.argsort(-zone_areas)[:_MAX_TABLE_ZONES])
    rows = []
    for zone_index in zone_indices[zone_areas[zone_indices] > 0].tolist():
        entries = slice(*np.searchsorted(data.zone_indices, (zone_index, zone_index + 1)))
        label_areas = np.bincount(data.labels[entries], data.areas[entries], len(data.classes) + 1)
        row_areas = list(label_areas[listed_labels])
        if unlisted_labels:
            row_areas.append(label_areas[unlisted_labels].sum())
        row_areas.append(zone_areas[zone_index])
        if has_nodata:
            row_areas.append(label_areas[-1])
        cells = [format_quantity(area) if area else _ZERO_AREA_TEXT for area in row_areas]
        rows.append((data.zone_names[zone_index], *cells))

    if len(rows) < len(headers):  # transpose, so that the longer dimension is vertical
        zone_names, *columns = zip(*rows)
        transposed_rows = ((header, *column) for header, column in zip(headers, columns))
        return render_table(("", *zone_names), transposed_rows)
    notice = ""
    if np.count_nonzero(zone_areas) > _MAX_TABLE_ZONES:
        notice = render_tag(
            "p", f"Only the {_MAX_TABLE_ZONES} largest zones are shown. The output table has all."
        )
    return render_tag("div", render_table(("Zone", *headers), rows), notice)


def _rank_labels(data: ZonalAreasReportData, class_areas: np.ndarray) -> list[int]:
    """Return the labels with nonzero `class_areas` (n_classes,), by decreasing area.

    On a change map, the no-change classes of `data` come after all others.
    """

    def is_no_change(label: int) -> bool:
        transition = data.transitions.get(data.classes[label].code)
        return transition is not None and not transition.is_change

    mapped_labels = np.flatnonzero(class_areas).tolist()
    return sorted(mapped_labels, key=lambda label: (is_no_change(label), -class_areas[label]))


def _format_class_row(data: ZonalAreasReportData, label: int, class_area: float) -> tuple[str, ...]:
    """Return the class `label`, its `class_area`, the zone with most of it, and that percentage."""
    entry_indices = np.flatnonzero(data.labels == label)
    largest_index = entry_indices[data.areas[entry_indices].argmax()]
    return (
        render_legend_entry(data.classes[label]),
        format_quantity(class_area),
        data.zone_names[data.zone_indices[largest_index]],
        format_percent(data.areas[largest_index] / class_area),
    )


def _compute_name_points(
    zone_names: Sequence[str], rings: VertexArrays
) -> dict[str, Sequence[float]]:
    """Return the (x, y) at which to draw each of `zone_names`, unless there are too many zones.

    It is the centre of the bounding box of the zone's widest ring in `rings`.
    """
    if len(zone_names) > _MAX_ANNOTATED_ZONES:
        return {}
    (left, right), (top, bottom) = (rings.compute_min_max(axis) for axis in rings.xy.T)
    center_x, center_y = (left + right) / 2, (top + bottom) / 2
    # In order of increasing width, so that a zone's widest ring overwrites its other rings.
    return {
        zone_names[rings.feature_indices[ring_index]]: (center_x[ring_index], center_y[ring_index])
        for ring_index in np.argsort(right - left)
    }


def _format_methods_text(run: RunMetadata) -> str:
    """Return the description of the method of `run`, for a publication."""
    weighting = ", with its ground area on the ellipsoid" if run.area_unit == "hectares" else ""
    return (
        "The area of each class was summed within each zone from the map's pixels"
        f"{run.resolution_phrase}. Each pixel was counted in every zone that contains its centre"
        f"{weighting}. These are mapped areas, without an adjustment for classification errors."
    )
