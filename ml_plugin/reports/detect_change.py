"""The report of `detect_change`: maps, the transition matrix, and each class's gains and losses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..common.formatting import format_count
from ..common.options import Method
from ..core.change.period import ChangePeriod
from ..core.legend.change_encoding import ChangeEncoding, TransitionEncoding
from ..core.legend.legend import Legend
from ..core.legend.transitions import OUTLIER_CLASS_NAME
from . import charts, maps
from .html import (
    AREA_BIAS_NOTICE,
    SafeHtml,
    format_percent,
    format_quantity,
    join_html,
    render_heatmap,
    render_legend,
    render_legend_entry,
    render_metric_cards,
    render_section,
    render_table,
    render_tag,
)
from .run_metadata import RunMetadata, render_report_page

_MAX_LEGEND_ENTRIES = 24
_MAX_SANKEY_CLASSES = 40
_STRETCH_QUANTILES = (0.02, 0.98)
_UNCHANGED_CELL_INTENSITY = 0.25  # pale blue in the transition matrix
_EPSILON = 1e-300  # prevents division by zero
_METHOD_DESCRIPTIONS = {
    Method.COMPARISON: "per-pixel post-classification comparison",
    Method.JOINT: (
        "joint maximum likelihood classification of both dates, with transition probabilities "
        "estimated from the images and with their spectral difference as additional evidence"
    ),
    Method.SPECTRAL: (
        "multivariate alteration detection (Nielsen 2007), with a threshold estimated from "
        "unchanged pixels"
    ),
    Method.SAR_RATIO: (
        "the log ratio of locally averaged SAR intensities, with a threshold estimated from "
        "unchanged pixels"
    ),
}


class DetectChangeReportData(NamedTuple):
    """The results and settings that the change report presents."""

    encoding: ChangeEncoding
    display_legend: Legend  # of the change map
    label_areas: np.ndarray  # (n_labels,), in the run's area unit
    label_thumbnail: np.ndarray  # (n_rows, n_columns)
    image_thumbnails: Sequence[np.ndarray]  # (1 or 3, n_rows, n_columns) per date, for a binary map
    image_names: tuple[str, str]
    method: Method
    period: ChangePeriod | None
    is_smoothed: bool
    min_pixels: int

    @property
    def rate_period_years(self) -> float:
        """The duration over which annual rates are computed, or 0 if the report has none."""
        return self.period.duration_years if self.period and self.period.has_annual_rates else 0


def render_detect_change_report(run: RunMetadata, data: DetectChangeReportData) -> str:
    """Return the HTML page for the change map that `data` summarises, with the metadata `run`."""
    sections = [
        render_metric_cards(_format_summary_metrics(data, run.area_unit)),
        render_tag("p", AREA_BIAS_NOTICE),
        _render_date_thumbnails(data, run),
    ]
    change_map = _render_change_map(data, run)
    if isinstance(data.encoding, TransitionEncoding):
        sections += [
            _render_class_legend(data.encoding, data.label_areas),
            change_map,
            _render_transition_sections(
                data.encoding, data.label_areas, run.area_unit, data.rate_period_years
            ),
        ]
    else:
        sections.append(change_map)
    subtitle = " → ".join(data.image_names)
    methods_text = _format_methods_text(data, run)
    return render_report_page("Change report", subtitle, run, sections, methods_text)


def _format_summary_metrics(data: DetectChangeReportData, area_unit: str) -> dict[str, str]:
    """Return the total, changed and outlier areas of `data` in `area_unit`, as text by caption."""
    total_area = data.label_areas.sum()
    changed_area = data.label_areas[data.encoding.change_mask].sum()
    outlier_area = data.label_areas[data.encoding.outlier_mask].sum()
    unit = area_unit.capitalize()
    metrics = {
        f"{unit} compared": format_quantity(total_area),
        f"{unit} changed": format_quantity(changed_area),
        "Percentage changed": format_percent(changed_area / total_area),
    }
    if years := data.rate_period_years:
        metrics[f"{unit} per year, over {years:.1f} years"] = format_quantity(changed_area / years)
    if outlier_area:
        metrics[f"{unit} of class-to-class change"] = format_quantity(changed_area - outlier_area)
        metrics[f"{unit} of outliers, such as cloud or a burn"] = format_quantity(outlier_area)
    return metrics


def _render_date_thumbnails(data: DetectChangeReportData, run: RunMetadata) -> SafeHtml:
    """Return each date's class map or, for a binary change map, each date's image."""
    encoding, labels = data.encoding, data.label_thumbnail
    if encoding.has_date_classes:
        rgba_images = [
            maps.convert_labels_to_rgba(
                labels, [date.classes[index].color for index in date.class_indices]
            )
            for date in encoding.date_encodings
        ]
    else:
        valid_mask = labels != encoding.nodata_label
        rgba_images = [_stretch_to_rgba(bands, valid_mask) for bands in data.image_thumbnails]
    captions = ("Before", "After")
    if data.period:
        captions = (f"Before, {data.period.start_date}", f"After, {data.period.end_date}")
    return maps.render_thumbnails(dict(zip(captions, rgba_images)), run.grid)


def _stretch_to_rgba(bands: np.ndarray, valid_mask: np.ndarray) -> np.ndarray:
    """Return a 2 % stretch of `bands` (1 or 3, n_rows, n_columns) as RGBA (n_rows, n_columns, 4).

    Pixels outside `valid_mask` (n_rows, n_columns) are transparent.
    """
    rgba = np.zeros((*valid_mask.shape, 4), np.uint8)
    if valid_mask.any():
        pixels = bands[:, valid_mask].T
        lower_limits, upper_limits = np.quantile(pixels, _STRETCH_QUANTILES, axis=0)
        ranges = np.where(upper_limits > lower_limits, upper_limits - lower_limits, 1)
        clipped_pixels = pixels.clip(lower_limits, upper_limits)
        rgba[valid_mask, :3] = 255 * (clipped_pixels - lower_limits) / ranges
        rgba[valid_mask, 3] = 255
    return rgba


def _render_class_legend(encoding: TransitionEncoding, label_areas: np.ndarray) -> SafeHtml:
    """Return the legend of both dates' classes.

    It has the outlier class only if that occurs in `label_areas` (n_labels,).
    """
    has_outliers = label_areas[encoding.outlier_mask].any()
    classes = dict.fromkeys([*encoding.before_classes, *encoding.after_classes])
    return render_legend(
        [map_class for map_class in classes if has_outliers or map_class != encoding.outlier_class]
    )


def _render_change_map(data: DetectChangeReportData, run: RunMetadata) -> SafeHtml:
    """Return the section with the change map, and its legend in descending order of change."""
    classes, codes = data.display_legend.classes, data.encoding.codes[:-1].tolist()
    colors_by_code = {map_class.code: map_class.color for map_class in classes}
    rgba = maps.convert_labels_to_rgba(
        data.label_thumbnail, [colors_by_code.get(code) for code in codes]
    )
    changed_areas_by_code = dict(zip(codes, data.label_areas * data.encoding.change_mask))
    sorted_classes = sorted(classes, key=lambda map_class: -changed_areas_by_code[map_class.code])
    return render_section(
        "Change map",
        "The legend is sorted by changed area. Unchanged pixels are pale. Blank pixels are nodata, "
        "cloud or unclassified on either date.",
        maps.render_thumbnails({"Change": rgba}, run.grid),
        render_legend(sorted_classes[:_MAX_LEGEND_ENTRIES]),
    )


def _render_transition_sections(
    encoding: TransitionEncoding, label_areas: np.ndarray, area_unit: str, years: float
) -> SafeHtml:
    """Return the transition matrix, the table of gains and losses, and the Sankey diagram.

    `label_areas` (n_labels,) are in `area_unit`. The table has annual rates unless `years` is 0.
    """
    before_classes, after_classes = encoding.before_classes, encoding.after_classes
    areas = label_areas.reshape(len(before_classes), len(after_classes))
    changed_areas = areas * encoding.change_mask.reshape(areas.shape)
    intensities = np.where(
        changed_areas > 0,
        -np.sqrt(changed_areas / max(changed_areas.max(), _EPSILON)),
        _UNCHANGED_CELL_INTENSITY * (areas > 0),
    )
    matrix = render_heatmap(
        ("From (before)", "To (after)"),
        before_classes,
        after_classes,
        areas,
        lambda area: format_quantity(area) if area else "·",
        intensities,
    )

    header = ["Class", "Before", "After", "Gain", "Loss", "Net change", "Relative change"]
    if years:
        header += ["Net change per year", "Annual rate"]
    table = render_table(header, _iter_gain_loss_rows(encoding, areas, changed_areas, years))
    table_description = f"In {area_unit}."
    if label_areas[encoding.outlier_mask].any():
        table_description += f' They include outliers ("{OUTLIER_CLASS_NAME}"), which may be cloud.'

    sections = [
        render_section(
            "Transition matrix", f"In {area_unit}. Blue is unchanged, and amber is changed.", matrix
        ),
        render_section("Gains and losses", table_description, table),
    ]
    if changed_areas.any() and max(areas.shape) <= _MAX_SANKEY_CLASSES:
        diagram = charts.render_sankey_diagram(before_classes, after_classes, changed_areas)
        description = f"A Sankey diagram of the changed area only, in {area_unit}."
        sections.append(render_section("Flows", description, diagram))
    return join_html(sections)


def _iter_gain_loss_rows(
    encoding: TransitionEncoding, areas: np.ndarray, changed_areas: np.ndarray, years: float
) -> Iterator[tuple[object, ...]]:
    """Yield the table cells of each class: its area on both dates, gain, loss and net change.

    `areas` and `changed_areas` are (n_before_classes, n_after_classes), and the latter is 0 for no
    change. Unless `years` is 0, a row ends with the annual net change and Puyravaud's annual rate.
    """
    for map_class, before_index, after_index in encoding.list_class_union():
        before_area = after_area = gain = loss = 0.0
        if before_index is not None:
            before_area, loss = areas[before_index].sum(), changed_areas[before_index].sum()
        if after_index is not None:
            after_area, gain = areas[:, after_index].sum(), changed_areas[:, after_index].sum()
        is_outlier_class = map_class == encoding.outlier_class
        if is_outlier_class and not (before_area or after_area):
            continue
        net_change = gain - loss
        has_baseline = before_area > 0 and not is_outlier_class
        change_texts = [
            format_quantity(net_change),
            format_percent(net_change / before_area if has_baseline else None),
        ]
        if years:
            rate = np.log(after_area / before_area) / years if has_baseline and after_area else None
            change_texts += [format_quantity(net_change / years), format_percent(rate)]
        yield (
            render_legend_entry(map_class),
            *map(format_quantity, (before_area, after_area, gain, loss)),
            *(_format_sign(text, is_gain=net_change > 0) for text in change_texts),
        )


def _format_sign(text: str, is_gain: bool) -> str:
    """Return the formatted number `text` with a plus sign if `is_gain`, or a typographic minus.

    The placeholder of an undefined value gets no sign.
    """
    is_defined = text != format_percent(None)
    return f"+{text}" if is_gain and is_defined else text.replace("-", "−")


def _format_methods_text(data: DetectChangeReportData, run: RunMetadata) -> str:
    """Return a paragraph that describes the method and settings of `data`, for a publication."""
    period = data.period
    period_phrase = f" between {period.start_date} and {period.end_date}" if period else ""
    sentences = [
        f"Change{period_phrase} was mapped{run.resolution_phrase} by "
        f"{_METHOD_DESCRIPTIONS[data.method]}."
    ]
    if data.is_smoothed:
        sentences.append("Spatial context was modelled by a Markov random field.")
    if data.min_pixels > 1:
        sentences.append(
            "Patches of change below a minimum mapping unit of "
            f"{format_count(data.min_pixels, 'pixel')} were removed."
        )
    if data.rate_period_years and data.encoding.has_date_classes:
        sentences.append("Annual rates are ln(after area / before area) / years (Puyravaud 2003).")
    sentences.append("Areas are pixel counts, and are not adjusted for classification error.")
    return " ".join(sentences)
