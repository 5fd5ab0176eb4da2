"""HTML components and number formats that all reports share.

Every function escapes the text that it receives, unless that text is already `SafeHtml`. The CSS
classes are defined in resources/report.css.
"""

from __future__ import annotations

import html
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.legend.colors import blend_colors
from ..core.legend.legend import MapClass

AREA_BIAS_NOTICE = (
    "These areas are pixel counts, which are biased by classification errors. For area estimates "
    "with confidence intervals, draw a reference sample and assess the accuracy."
)
_STYLE_SHEET_PATH = Path(__file__).parents[2] / "resources" / "report.css"
_VOID_ELEMENTS = ("img", "meta")  # these have no end tag
_MAX_HEATMAP_CLASSES = 40
_MAX_FULL_SIZE_COLUMNS = 8  # a wider heatmap has small cells and rotated column names
_MAX_LEGEND_ENTRIES = 100
_MAX_CELL_OPACITY = 0.7  # keeps the text of a cell legible
_POSITIVE_COLOR = "#4a90c2"  # blue
_NEGATIVE_COLOR = "#e8913a"  # amber
_MISSING_VALUE_TEXT = "–"


class SafeHtml(str):
    """Markup that is written without further escaping."""


class Diagnostic(NamedTuple):
    """The result of a check, as reports and the panel show it.

    `message` states the result, and `hint` the remedy. `is_success` marks a check that passed.
    `feature_ids` identify the ROIs that the result concerns.
    """

    message: str
    hint: str = ""
    is_success: bool = False
    feature_ids: tuple[int, ...] = ()


def join_html(fragments: Iterable[object]) -> SafeHtml:
    """Concatenate `fragments`, and escape those that are not `SafeHtml`."""
    return SafeHtml(
        "".join(
            fragment if isinstance(fragment, SafeHtml) else html.escape(str(fragment))
            for fragment in fragments
        )
    )


def render_tag(name: str, /, *children: object, **attributes: object) -> SafeHtml:
    """Return the HTML or SVG element `name`, with `children` and the non-empty `attributes`.

    Pass the attribute `class` as `class_`, and `stroke-width` as `stroke_width`.
    """
    attribute_text = "".join(
        _format_attribute(keyword, value) for keyword, value in attributes.items() if value != ""
    )
    end_tag = "" if name in _VOID_ELEMENTS else f"</{name}>"
    return SafeHtml(f"<{name}{attribute_text}>{join_html(children)}{end_tag}")


def _format_attribute(keyword: str, value: object) -> str:
    """Return ` name="value"` for a Python `keyword`. A float `value` has 5 significant digits."""
    name = keyword.rstrip("_").replace("_", "-")
    text = f"{value:.5g}" if isinstance(value, float) else str(value)
    return f' {name}="{html.escape(text)}"'


def render_document(title: str, subtitle: str, *sections: SafeHtml) -> str:
    """Return a self-contained HTML page of `title`, `subtitle` and `sections`."""
    head = render_tag(
        "head",
        render_tag("meta", charset="utf-8"),
        render_tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        render_tag("title", f"{title}: {subtitle}"),
        render_tag("style", SafeHtml(_STYLE_SHEET_PATH.read_text("utf-8"))),
    )
    body = render_tag("body", render_tag("h1", title), render_tag("p", subtitle), *sections)
    return "<!DOCTYPE html>\n" + render_tag("html", head, body, lang="en") + "\n"


def render_section(title: str, description: str, *children: SafeHtml) -> SafeHtml:
    """Return the heading `title`, the paragraph `description` unless empty, and `children`."""
    paragraph = render_tag("p", description) if description else ""
    return join_html([SafeHtml("\n"), render_tag("h2", title), paragraph, *children])


def render_diagnostics(diagnostics: Sequence[Diagnostic]) -> SafeHtml:
    """Return `diagnostics` as a list, with each message in bold before its hint."""
    items = (
        render_tag(
            "li",
            render_tag("b", diagnostic.message),
            " ",
            diagnostic.hint,
            class_="good" if diagnostic.is_success else "",
        )
        for diagnostic in diagnostics
    )
    return render_tag("ul", *items, class_="findings")


def render_metric_cards(values_by_caption: Mapping[str, str]) -> SafeHtml:
    """Return a row of cards, one for each formatted value in `values_by_caption`."""
    cards = (
        render_tag("div", render_tag("b", value), caption)
        for caption, value in values_by_caption.items()
    )
    return render_tag("div", *cards, class_="figures")


def render_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], css_class: str = ""
) -> SafeHtml:
    """Return a table of `rows`, below `header` unless that is empty.

    Cells are right-aligned for numbers. The `css_class` "words" aligns them left and wraps them.
    """
    header_row = render_tag("tr", *(render_tag("th", cell) for cell in header)) if header else ""
    body_rows = (render_tag("tr", *(render_tag("td", cell) for cell in row)) for row in rows)
    table = render_tag("table", header_row, *body_rows, class_=css_class)
    return render_tag("div", table, class_="scroll")


def render_heatmap(
    axis_titles: tuple[str, str],
    row_classes: Sequence[MapClass],
    column_classes: Sequence[MapClass],
    values: np.ndarray,
    format_value: Callable[[float], str],
    intensities: np.ndarray,
) -> SafeHtml:
    """Return `values` (n_row_classes, n_column_classes) as a table with coloured cells.

    `axis_titles` name the axes of `row_classes` and of `column_classes`, and `format_value` gives
    the text of a cell. `intensities` has the shape of `values`, and colours each cell from amber
    at -1 through white at 0 or NaN to blue at 1. A notice replaces a matrix that is too large.
    """
    if max(values.shape) > _MAX_HEATMAP_CLASSES:
        return render_tag(
            "p", f"This matrix is omitted, because it has more than {_MAX_HEATMAP_CLASSES} classes."
        )
    row_title, column_title = axis_titles
    title_cell = render_tag("th", column_title, colspan=len(column_classes), class_="axis")
    column_headers = (
        render_tag("th", render_tag("span", map_class.name), class_="top")
        for map_class in column_classes
    )
    rows = [
        render_tag("tr", render_tag("th"), title_cell),
        render_tag("tr", render_tag("th", row_title, class_="side axis"), *column_headers),
    ]
    intensities = np.nan_to_num(intensities).clip(-1, 1)
    for map_class, row_values, row_intensities in zip(row_classes, values, intensities):
        row_header = render_tag("th", render_legend_entry(map_class), class_="side")
        cells = (
            render_tag("td", format_value(value), style=f"background:{_get_cell_color(intensity)}")
            for value, intensity in zip(row_values, row_intensities)
        )
        rows.append(render_tag("tr", row_header, *cells))
    css_class = "matrix dense" if len(column_classes) > _MAX_FULL_SIZE_COLUMNS else "matrix"
    return render_tag("div", render_tag("table", *rows, class_=css_class), class_="scroll")


def _get_cell_color(intensity: float) -> str:
    """Return the background colour of a heatmap cell, for an `intensity` from -1 to 1."""
    color = _POSITIVE_COLOR if intensity > 0 else _NEGATIVE_COLOR
    return blend_colors(color, "#ffffff", 1 - _MAX_CELL_OPACITY * abs(intensity))


def render_confusion_matrix(
    axis_titles: tuple[str, str], classes: Sequence[MapClass], counts: np.ndarray
) -> SafeHtml:
    """Return `counts` (n_classes, n_classes) of `classes` as a heatmap with `axis_titles`.

    The diagonal is blue and the errors are amber. A cell's intensity is the square root of its
    fraction of the column total, so that rare errors are visible.
    """
    column_fractions = counts / np.maximum(counts.sum(axis=0), 1e-9)
    signs = 2 * np.eye(len(counts)) - 1
    intensities = np.sqrt(column_fractions) * signs
    return render_heatmap(axis_titles, classes, classes, counts, _format_cell_count, intensities)


def _format_cell_count(count: float) -> str:
    """Return `count` as an integer, or a dot for zero."""
    return f"{count:,.0f}" if count else "·"


def render_legend_entry(map_class: MapClass) -> SafeHtml:
    """Return the colour swatch and the name of `map_class`."""
    swatch = render_tag("i", class_="swatch", style=f"background:{map_class.color}")
    return join_html([swatch, map_class.name])


def render_legend(classes: Sequence[MapClass]) -> SafeHtml:
    """Return a legend of the first `_MAX_LEGEND_ENTRIES` of `classes`."""
    entries = (
        render_tag("span", render_legend_entry(map_class))
        for map_class in classes[:_MAX_LEGEND_ENTRIES]
    )
    notice = render_truncation_notice(len(classes) - _MAX_LEGEND_ENTRIES)
    return render_tag("div", *entries, notice, class_="key")


def render_truncation_notice(n_omitted_classes: int) -> SafeHtml:
    """Return a notice of `n_omitted_classes`, which is empty unless that number is positive."""
    if n_omitted_classes <= 0:
        return SafeHtml()
    return render_tag("span", f"and {n_omitted_classes:,} more classes")


def render_bar(fraction: float, color: str) -> SafeHtml:
    """Return a horizontal bar in `color` that fills `fraction` of its box."""
    bar = render_tag("i", style=f"width:{fraction:.1%};background:{color}")
    return render_tag("div", bar, class_="bar")


def format_percent(fraction: float | None) -> str:
    """Return `fraction` as a percentage, such as "12.5 %", or a dash for None or NaN."""
    if fraction is None or np.isnan(fraction):
        return _MISSING_VALUE_TEXT
    return f"{100 * fraction:.1f} %"


def format_quantity(value: float | None) -> str:
    """Return the area or count `value`, such as "1,250", "12.5" or "0.013".

    Integers and magnitudes from 100 have no decimals. None and NaN give a dash.
    """
    if value is None or np.isnan(value):
        return _MISSING_VALUE_TEXT
    if abs(value) >= 100 or value == round(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 1 else f"{value:.2g}"
