"""Charts as inline SVG, because some QGIS installations have no matplotlib.

Lengths are in SVG user units, with the origin at the top left.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ..core.legend.legend import MapClass
from .html import SafeHtml, format_quantity, join_html, render_tag, render_truncation_notice

_CHART_WIDTH = 900
_TOP_MARGIN = 22
_RIGHT_MARGIN = 14
_BOTTOM_MARGIN = 38
_MIN_LEFT_MARGIN = 28  # the longest y tick label adds to it
_CHARACTER_WIDTH = 7  # of a digit in a tick label
_TITLE_BASELINE = 14
_GRID_COLOR = "#e6eaee"
_MIN_Y_TICK_INTERVALS = 5
_Y_TICK_SPACING = 70

_PROFILE_CHART_HEIGHT = 360
_PANEL_WIDTH = 240
_PANEL_HEIGHT = 180
_MAX_OVERLAID_PROFILES = 8  # more classes get one panel each
_MAX_PANELS = 48
_BAND_LABEL_WIDTH = 60

_SCATTER_PLOT_HEIGHT = 520
_SCATTER_X_TICK_INTERVALS = 8
_SCATTER_LIMIT_QUANTILES = (0.002, 0.998)  # so that outliers do not set the axis limits
_SCATTER_PADDING_FRACTION = 0.04
_ELLIPSE_TAIL_PROBABILITY = 0.05
_ELLIPSE_VERTEX_COUNT = 49

_LINK_START_X = 250
_LINK_END_X = 650
_NODE_WIDTH = 14
_NODE_SPACING = 16
_NODE_LABEL_PADDING = 8
_FIRST_NODE_TOP = 26
_TOTAL_NODE_HEIGHT = 340  # of one column of nodes, without the spacing
_MIN_LINK_THICKNESS = 0.2  # a thinner link would be invisible
_MAX_NODE_NAME_LENGTH = 26

_Values = TypeVar("_Values", float, np.ndarray)
_Tick = tuple[float, str]  # a data value and its label


def _render_svg(width: float, height: float, description: str, *elements: SafeHtml) -> SafeHtml:
    """Return an SVG image of `elements`, with `description` for screen readers."""
    view_box = f"0 0 {width:.0f} {height:.0f}"
    return render_tag(
        "svg", *elements, viewBox=view_box, width=f"{width:.0f}", role="img", aria_label=description
    )


def _render_text(
    x: float, y: float, text: str, anchor: str = "middle", **attributes: object
) -> SafeHtml:
    """Return an SVG element of `text` whose `anchor` point is at (`x`, `y`)."""
    return render_tag("text", text, x=float(x), y=float(y), text_anchor=anchor, **attributes)


def _compute_ticks(minimum: float, maximum: float, max_intervals: int) -> list[_Tick]:
    """Return ticks that divide `minimum` to `maximum` into at most about `max_intervals`.

    Their step is 1, 2 or 5 times a power of ten.
    """
    min_step = (maximum - minimum) / max_intervals
    magnitude = 10 ** np.floor(np.log10(min_step))
    mantissa = next(factor for factor in (1, 2, 5, 10) if factor * magnitude >= min_step * 0.99)
    step = magnitude * mantissa
    multiples = np.arange(np.ceil(minimum / step), np.floor(maximum / step) + 1)
    values = multiples * step + 0.0  # the addition turns -0.0 into 0.0
    return [(value, f"{value:,.10g}") for value in values]


def _expand_singular_limits(minimum: float, maximum: float) -> tuple[float, float]:
    """Return the axis limits `minimum` and `maximum`, widened if they are equal or nearly so."""
    min_range = abs(minimum) * 1e-9 if maximum > minimum else abs(minimum) / 10 + 1
    return minimum, max(maximum, minimum + min_range)


class _Axes:
    """Linear axes that transform data values to the coordinates of a `width` × `height` chart."""

    def __init__(
        self, width: int, height: int, x_limits: Sequence[float], y_limits: Sequence[float]
    ) -> None:
        self.width = width
        self.height = height
        self.x_limits = _expand_singular_limits(*x_limits)
        self.y_limits = _expand_singular_limits(*y_limits)
        max_intervals = max(_MIN_Y_TICK_INTERVALS, height // _Y_TICK_SPACING)
        self.y_ticks = _compute_ticks(*self.y_limits, max_intervals)
        max_label_length = max((len(label) for _, label in self.y_ticks), default=0)
        self.left = _MIN_LEFT_MARGIN + _CHARACTER_WIDTH * max_label_length
        self.right = width - _RIGHT_MARGIN
        self.bottom = height - _BOTTOM_MARGIN

    def transform_x(self, values: _Values) -> _Values:
        """Return the chart's x coordinates of the data `values`."""
        minimum, maximum = self.x_limits
        return self.left + (values - minimum) / (maximum - minimum) * (self.right - self.left)

    def transform_y(self, values: _Values) -> _Values:
        """Return the chart's y coordinates of the data `values`."""
        minimum, maximum = self.y_limits
        return self.bottom - (values - minimum) / (maximum - minimum) * (self.bottom - _TOP_MARGIN)

    def format_points(self, x_values: np.ndarray, y_values: np.ndarray) -> str:
        """Return the SVG `points` attribute for the data `x_values` and `y_values` (n_points,)."""
        coordinates = zip(self.transform_x(x_values), self.transform_y(y_values))
        return " ".join(f"{x:.1f},{y:.1f}" for x, y in coordinates)

    def render_grid(self, x_ticks: Sequence[_Tick], x_title: str, y_title: str) -> SafeHtml:
        """Return `x_title`, `y_title`, and labelled grid lines at `x_ticks` and the y ticks."""
        elements = [
            _render_text((self.left + self.width) / 2, self.height - 4, x_title),
            _render_text(-self.bottom / 2 - 10, 12, y_title, transform="rotate(-90)"),
        ]
        for value, label in self.y_ticks:
            y = self.transform_y(value)
            elements += [
                render_tag("path", d=f"M{self.left} {y:.1f}H{self.right}", stroke=_GRID_COLOR),
                _render_text(self.left - 6, y + 4, label, "end"),
            ]
        for value, label in x_ticks:
            x = self.transform_x(value)
            elements += [
                render_tag("path", d=f"M{x:.1f} {_TOP_MARGIN}V{self.bottom}", stroke=_GRID_COLOR),
                _render_text(x, self.bottom + 16, label),
            ]
        return join_html(elements)


def render_spectral_profiles(
    classes: Sequence[MapClass],
    band_names: Sequence[str],
    means: np.ndarray,
    standard_deviations: np.ndarray,
) -> SafeHtml:
    """Return line charts of the `means` of `classes` over `band_names`.

    `means` and `standard_deviations` are (n_classes, n_bands). A shaded envelope shows one standard
    deviation on either side. Up to `_MAX_OVERLAID_PROFILES` classes share a chart, and more get one
    panel each, with common axis limits.
    """
    if len(band_names) == 1:  # a line needs two points
        means = np.repeat(means, 2, axis=1)
        standard_deviations = np.repeat(standard_deviations, 2, axis=1)
    band_indices = np.arange(means.shape[1])
    lower_bounds = means - standard_deviations
    upper_bounds = means + standard_deviations
    envelope_x = np.append(band_indices, band_indices[::-1])
    envelopes_y = np.hstack([upper_bounds, lower_bounds[:, ::-1]])

    def render_chart(labels: Sequence[int], width: int, height: int, title: str) -> SafeHtml:
        """Return one chart of the classes with the indices `labels`."""
        axes = _Axes(width, height, (0, band_indices[-1]), (lower_bounds.min(), upper_bounds.max()))
        tick_step = math.ceil(len(band_names) / (width // _BAND_LABEL_WIDTH))
        elements = [axes.render_grid(list(enumerate(band_names))[::tick_step], "Band", "Value")]
        opacity = 0.18 if len(labels) > 1 else 0.4
        for label in labels:
            color = classes[label].color
            envelope = axes.format_points(envelope_x, envelopes_y[label])
            line = axes.format_points(band_indices, means[label])
            elements += [
                render_tag("polygon", points=envelope, fill=color, opacity=opacity),
                render_tag(
                    "polyline", points=line, fill="none", stroke=color, stroke_width=height / 150
                ),
            ]
        elements.append(_render_text(axes.left, _TITLE_BASELINE, title, "start", font_weight=600))
        return _render_svg(width, height, f"Spectral profile {title}", *elements)

    if len(classes) <= _MAX_OVERLAID_PROFILES:
        return render_chart(range(len(classes)), _CHART_WIDTH, _PROFILE_CHART_HEIGHT, "")
    panels = (
        render_chart([label], _PANEL_WIDTH, _PANEL_HEIGHT, map_class.name)
        for label, map_class in enumerate(classes[:_MAX_PANELS])
    )
    notice = render_truncation_notice(len(classes) - _MAX_PANELS)
    return render_tag("div", *panels, notice, class_="panels")


def render_scatter_plot(
    classes: Sequence[MapClass],
    axis_titles: Sequence[str],
    pixels_by_class: Sequence[np.ndarray],
    means: np.ndarray,
    covariances: np.ndarray,
) -> SafeHtml:
    """Return a scatter plot of `classes` in the two bands that `axis_titles` name.

    `pixels_by_class` has one array (2, n_pixels) per class. Each class also gets the 95 %
    probability ellipse of a Gaussian, from `means` (n_classes, 2) and `covariances`
    (n_classes, 2, 2).
    """
    ellipses = _compute_probability_ellipses(means, covariances)
    all_points = np.hstack([*pixels_by_class, *ellipses])
    minima, maxima = np.quantile(all_points, _SCATTER_LIMIT_QUANTILES, axis=1)
    padding = _SCATTER_PADDING_FRACTION * (maxima - minima)
    minima, maxima = minima - padding, maxima + padding
    axes = _Axes(_CHART_WIDTH, _SCATTER_PLOT_HEIGHT, *zip(minima, maxima))
    x_ticks = _compute_ticks(*axes.x_limits, _SCATTER_X_TICK_INTERVALS)
    elements = [axes.render_grid(x_ticks, *axis_titles)]

    # A zero-length segment with round caps is a dot, in fewer bytes than a circle element.
    dot_style = {"stroke_width": 4, "stroke_linecap": "round", "opacity": 0.5}
    for map_class, pixels in zip(classes, pixels_by_class):
        visible_mask = ((minima <= pixels.T) & (maxima >= pixels.T)).all(axis=1)
        points = axes.format_points(*pixels[:, visible_mask]).split()
        path_data = "".join(f"M{point}h0" for point in points)
        elements.append(render_tag("path", d=path_data, stroke=map_class.color, **dot_style))
    for map_class, ellipse in zip(classes, ellipses):
        tooltip = render_tag("title", map_class.name)
        style = {"fill": "none", "stroke": map_class.color, "stroke_width": 2}
        vertices = axes.format_points(*ellipse)
        elements.append(render_tag("polygon", tooltip, points=vertices, **style))
    return _render_svg(_CHART_WIDTH, _SCATTER_PLOT_HEIGHT, "Scatter plot of the classes", *elements)


def _compute_probability_ellipses(means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Return the vertices (n_classes, 2, n_vertices) of the 95 % ellipses of bivariate Gaussians.

    `means` is (n_classes, 2), and `covariances` is (n_classes, 2, 2).
    """
    # The square root of the chi-square quantile for 2 degrees of freedom.
    mahalanobis_radius = np.sqrt(-2 * np.log(_ELLIPSE_TAIL_PROBABILITY))
    angles = np.linspace(0, 2 * np.pi, _ELLIPSE_VERTEX_COUNT)
    circle = np.array([np.cos(angles), np.sin(angles)]) * mahalanobis_radius
    return np.asarray(means[:, :, None] + np.linalg.cholesky(covariances) @ circle)


def render_sankey_diagram(
    before_classes: Sequence[MapClass], after_classes: Sequence[MapClass], areas: np.ndarray
) -> SafeHtml:
    """Return a Sankey diagram of the transitions from `before_classes` to `after_classes`.

    The thickness of a link is proportional to `areas` (n_before_classes, n_after_classes).
    """
    scale = _TOTAL_NODE_HEIGHT / areas.sum()
    losses, gains = areas.sum(axis=1), areas.sum(axis=0)
    elements = [
        _render_sankey_nodes(before_classes, losses, scale, is_source=True),
        _render_sankey_nodes(after_classes, gains, scale, is_source=False),
    ]
    source_offsets = (np.cumsum(areas, axis=1) - areas) * scale
    target_offsets = (np.cumsum(areas, axis=0) - areas) * scale
    start_tops = _compute_node_tops(losses, scale)[:, None] + source_offsets
    end_tops = _compute_node_tops(gains, scale) + target_offsets
    for row, column in zip(*np.nonzero(areas * scale > _MIN_LINK_THICKNESS)):
        source, target, area = before_classes[row], after_classes[column], areas[row, column]
        path_data = _format_link_path(start_tops[row, column], end_tops[row, column], area * scale)
        tooltip = render_tag("title", f"{source.name} → {target.name}: {format_quantity(area)}")
        elements.append(render_tag("path", tooltip, d=path_data, fill=source.color, opacity=0.5))
    max_node_count = int(max(np.count_nonzero(losses), np.count_nonzero(gains)))
    height = _FIRST_NODE_TOP + _TOTAL_NODE_HEIGHT + _NODE_SPACING * max_node_count
    return _render_svg(_CHART_WIDTH, height, "Sankey diagram of class transitions", *elements)


def _compute_node_tops(class_areas: np.ndarray, scale: float) -> np.ndarray:
    """Return the y coordinates (n_classes,) of stacked nodes of height `class_areas` × `scale`."""
    steps = class_areas * scale + _NODE_SPACING * (class_areas > 0)
    return np.asarray(_FIRST_NODE_TOP + np.cumsum(steps) - steps)


def _render_sankey_nodes(
    classes: Sequence[MapClass], class_areas: np.ndarray, scale: float, is_source: bool
) -> SafeHtml:
    """Return the left column of nodes if `is_source`, and otherwise the right column.

    Each of `classes` with an area in `class_areas` (n_classes,) is `scale` times that area high.
    """
    if is_source:
        title, x = "Loss", _LINK_START_X - _NODE_WIDTH
        anchor, label_x = "end", x - _NODE_LABEL_PADDING
    else:
        title, x = "Gain", _LINK_END_X
        anchor, label_x = "start", x + _NODE_WIDTH + _NODE_LABEL_PADDING
    elements = [_render_text(x + _NODE_WIDTH / 2, _TITLE_BASELINE, title, font_weight=600)]
    for map_class, area, top in zip(classes, class_areas, _compute_node_tops(class_areas, scale)):
        if not area:
            continue
        height = float(area * scale)
        bounds = {"x": x, "y": float(top), "width": _NODE_WIDTH, "height": max(height, 1.0)}
        label = f"{map_class.name[:_MAX_NODE_NAME_LENGTH]} · {format_quantity(area)}"
        elements += [
            render_tag("rect", fill=map_class.color, **bounds),
            _render_text(label_x, top + height / 2 + 4, label, anchor),
        ]
    return join_html(elements)


def _format_link_path(start_top: float, end_top: float, thickness: float) -> str:
    """Return SVG path data for a Sankey link between two cubic Bézier curves `thickness` apart.

    `start_top` and `end_top` are the y coordinates of the ends of the upper curve.
    """
    control_x = (_LINK_START_X + _LINK_END_X) // 2
    start_bottom, end_bottom = start_top + thickness, end_top + thickness
    return (
        f"M{_LINK_START_X} {start_top:.1f}"
        f"C{control_x} {start_top:.1f} {control_x} {end_top:.1f} {_LINK_END_X} {end_top:.1f}"
        f"v{thickness:.2f}"
        f"C{control_x} {end_bottom:.1f} {control_x} {start_bottom:.1f} "
        f"{_LINK_START_X} {start_bottom:.1f}z"
    )
