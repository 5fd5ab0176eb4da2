"""Map figures for reports: raster thumbnails, points and polygon outlines, with scale bars."""

from __future__ import annotations

import base64
import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..core.arrays.operations import subsample_evenly
from ..core.legend.colors import to_rgb
from ..io.gdal_utils import encode_png
from ..io.geo.grid import Grid
from ..io.geo.pixel_areas import compute_ground_width
from ..io.vector.geometry import VertexArrays
from .html import SafeHtml, join_html, render_tag

_MAX_FIGURE_HEIGHT = 600  # in CSS pixels
_MIN_FIGURE_WIDTH = 120  # in CSS pixels; it takes precedence over the maximum height
_MAX_SCALE_BAR_FRACTION = 0.3  # of the figure's width
_SVG_WIDTH = 900  # in SVG user units
_MAX_SHAPES = 3000  # points or rings, to limit the file size
_MAX_VERTICES = 30_000  # approximately, in all rings
_MIN_DECIMATED_VERTICES = 8  # a ring that would keep no more than this is not decimated


def convert_labels_to_rgba(labels: np.ndarray, colors: Sequence[str | None]) -> np.ndarray:
    """Return uint8 RGBA pixels (n_rows, n_columns, 4) for `labels` (n_rows, n_columns).

    A label is transparent if its entry in `colors` is None, or if it is beyond the last entry.
    """
    palette = [(*to_rgb(color), 255) if color else (0, 0, 0, 0) for color in (*colors, None)]
    return np.array(palette, np.uint8).take(labels, axis=0, mode="clip")


def render_thumbnails(
    images_by_caption: Mapping[str, np.ndarray], grid: Grid, overlay: SafeHtml | None = None
) -> SafeHtml:
    """Return a row of figures of `images_by_caption`, each below any SVG `overlay`.

    An image is uint8 RGBA (n_rows, n_columns, 4), and covers `grid` with north at the top.
    """
    figures = []
    for caption, rgba in images_by_caption.items():
        image = render_tag("img", src=_encode_data_url(rgba), alt=caption)
        figures.append(_render_figure(caption, join_html([image, overlay or ""]), grid))
    return render_tag("div", *figures, class_="pictures")


def render_point_map(
    caption: str, points: np.ndarray, colors: Sequence[str], grid: Grid
) -> SafeHtml:
    """Return a figure of `points` (n_points, 2) in their `colors`, below `caption`.

    The points are (x, y) in the pixel coordinates of `grid`. At most `_MAX_SHAPES` are drawn.
    """
    svg_points = _to_svg_coordinates(points, grid)
    circles = []
    for index in subsample_evenly(np.arange(len(svg_points)), _MAX_SHAPES):
        x, y = map(float, svg_points[index])
        circles.append(render_tag("circle", cx=x, cy=y, r=6, fill=colors[index], stroke="#fff"))
    figure = _render_figure(caption, _render_svg(grid, "plan", *circles), grid)
    return render_tag("div", figure, class_="pictures")


def render_polygon_overlay(
    rings: VertexArrays, points_by_name: Mapping[str, Sequence[float]], grid: Grid
) -> SafeHtml:
    """Return an overlay for `render_thumbnails` of `rings`, and of text at `points_by_name`.

    Both are in the pixel coordinates of `grid`. Only the first `_MAX_SHAPES` rings are drawn, and
    long rings are decimated.
    """
    vertex_step = math.ceil(len(rings.xy) / _MAX_VERTICES)
    svg_rings = np.split(_to_svg_coordinates(rings.xy, grid), rings.start_indices[1:])
    path_data = "".join(_format_ring_path(ring, vertex_step) for ring in svg_rings[:_MAX_SHAPES])
    text_points = _to_svg_coordinates(np.reshape(list(points_by_name.values()), (-1, 2)), grid)
    texts = (
        render_tag("text", name, x=float(x), y=float(y))
        for name, (x, y) in zip(points_by_name, text_points)
    )
    return _render_svg(grid, "overlay", render_tag("path", d=path_data), *texts)


def _format_ring_path(ring: np.ndarray, vertex_step: int) -> str:
    """Return SVG path data for `ring` (n_vertices, 2), decimated by `vertex_step` if it is long."""
    if len(ring) > _MIN_DECIMATED_VERTICES * vertex_step:
        ring = ring[::vertex_step]
    return "M" + "L".join(f"{x:.0f} {y:.0f}" for x, y in ring) + "z"


def _to_svg_coordinates(points: np.ndarray, grid: Grid) -> np.ndarray:
    """Transform `points` (n_points, 2) from pixels of `grid` to SVG units, with north up."""
    svg_points = points * (_SVG_WIDTH / grid.width)
    if grid.is_south_up:
        return svg_points * (1, -1) + (0, _SVG_WIDTH * grid.height / grid.width)
    return svg_points


def _render_svg(grid: Grid, css_class: str, *elements: SafeHtml) -> SafeHtml:
    """Return an SVG image of `elements`, with `css_class` and the aspect ratio of `grid`."""
    view_box = f"0 0 {_SVG_WIDTH} {_SVG_WIDTH * grid.height / grid.width:.1f}"
    return render_tag("svg", *elements, viewBox=view_box, class_=css_class, role="img")


def _render_figure(caption: str, content: SafeHtml, grid: Grid) -> SafeHtml:
    """Return a figure of `caption`, the map `content`, and a scale bar for `grid`."""
    max_width = max(_MAX_FIGURE_HEIGHT * grid.width / grid.height, _MIN_FIGURE_WIDTH)
    return render_tag(
        "figure",
        render_tag("figcaption", caption),
        render_tag("div", content, class_="map"),
        _render_scale_bar(grid),
        style=f"max-width:{max_width:.0f}px",
    )


def _render_scale_bar(grid: Grid) -> SafeHtml:
    """Return a scale bar whose length is 1, 2 or 5 times a power of ten.

    It is true along the middle row of `grid`, and in pixels if the ground width is unknown.
    """
    width_metres = compute_ground_width(grid)
    map_width = width_metres or grid.width
    max_length = _MAX_SCALE_BAR_FRACTION * map_width
    magnitude = 10 ** math.floor(math.log10(max_length))
    length = max(magnitude * factor for factor in (1, 2, 5) if magnitude * factor <= max_length)
    if not width_metres:
        label = f"{length:,g} pixels"
    elif length >= 1000:
        label = f"{length / 1000:,g} km"
    else:
        label = f"{length:,g} m"
    bar = render_tag("i", style=f"width:{length / map_width:.2%}")
    return render_tag("div", bar, label, class_="scale-bar")


def _encode_data_url(rgba: np.ndarray) -> str:
    """Return a PNG data URL of the uint8 image `rgba` (n_rows, n_columns, 4)."""
    return "data:image/png;base64," + base64.b64encode(encode_png(rgba)).decode()
