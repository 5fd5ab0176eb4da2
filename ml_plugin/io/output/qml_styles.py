"""QGIS layer styles in QML, for sidecar files and for the layers that Processing loads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.legend.colors import blend_colors
from ...core.legend.legend import Legend, MapClass

VIRIDIS_RAMP = ("#440154", "#3b528b", "#21918c", "#5ec962", "#fde725")
HEAT_RAMP = ("#ffffff", "#fde0a8", "#f98e52", "#d6322f", "#67001f")
_GRAYSCALE_RAMP = ("#000000", "#ffffff")
_DISPLAY_CHANNELS = ("red", "green", "blue")
_TRUE_COLOR_BANDS = ("red", "green", "blue")
_COLOR_INFRARED_BANDS = ("nir", "red", "green")
_STRETCH_QUANTILES = (0.01, 0.99)
_MARKER_PROPERTIES = {"color": "255,221,0,255", "outline_color": "0,0,0,255", "size": "2.4"}
# This identifies the styles that we write, since those that QGIS saves start with a DOCTYPE.
_QML_PREFIX = '<qgis version="3.22.0"'


class RasterStyle(NamedTuple):
    """The QML style of a raster and, for a class map, the legend to store in its file."""

    qml: str
    legend: Legend | None = None


def interpolate_ramp_color(colors: Sequence[str], fraction: float) -> str:
    """Return the colour at `fraction`, from 0 to 1, of the evenly spaced ramp `colors`."""
    fractional_index = fraction * (len(colors) - 1)
    index = min(int(fractional_index), len(colors) - 2)
    return blend_colors(colors[index], colors[index + 1], fractional_index - index)


def build_paletted_style(legend: Legend, display_legend: Legend | None = None) -> RasterStyle:
    """Return a paletted style that stores `legend`, and renders `display_legend` if given."""
    entries = "".join(
        f'<paletteEntry value="{code}" color="{color}" alpha="255" '
        f'label="{_escape_attribute(name)}"/>\n'
        for code, name, color in (display_legend or legend).entries
    )
    qml = _render_raster_qml("paletted", "", f"<colorPalette>\n{entries}</colorPalette>")
    return RasterStyle(qml, legend)


def build_pseudocolor_style(
    colors: Sequence[str], min_value: float = 0, max_value: float = 1
) -> RasterStyle:
    """Return a style that maps band 1, from `min_value` to `max_value`, to the ramp `colors`."""
    stop_values = (
        min_value + (max_value - min_value) * index / (len(colors) - 1)
        for index in range(len(colors))
    )
    items = "".join(
        f'<item value="{value:.9g}" color="{color}" alpha="255" label="{value:.3g}"/>\n'
        for value, color in zip(stop_values, colors)
    )
    shader = (
        f'<rastershader><colorrampshader colorRampType="INTERPOLATED" minimumValue="{min_value}" '
        f'maximumValue="{max_value}">\n{items}</colorrampshader></rastershader>'
    )
    attributes = f'classificationMin="{min_value}" classificationMax="{max_value}"'
    return RasterStyle(_render_raster_qml("singlebandpseudocolor", attributes, shader))


def build_composite_style(band_names: Sequence[str], pixels: np.ndarray) -> RasterStyle:
    """Return an RGB composite style, with a percentile stretch of `pixels` (n_bands, n_pixels).

    It is true colour if `band_names` allow, then colour infrared, and otherwise the first three
    bands. With fewer than three bands, it shows the first in greyscale.
    """
    band_indices = _find_band_indices(band_names, _TRUE_COLOR_BANDS)
    is_true_color = band_indices is not None
    band_indices = (
        band_indices
        or _find_band_indices(band_names, _COLOR_INFRARED_BANDS)
        or ([0, 1, 2] if len(band_names) >= 3 else [0])
    )
    values = pixels[band_indices]
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.size:
        limits = np.quantile(values, _STRETCH_QUANTILES, axis=1).T  # (n_channels, 2)
    else:
        limits = np.array([(0, 1)] * 3)
    if is_true_color:  # equal gain in all channels preserves hues
        limits[:, 1] = limits[:, 0] + np.ptp(limits, axis=1).max()
    if len(band_indices) == 1:
        return build_pseudocolor_style(_GRAYSCALE_RAMP, *limits[0].tolist())
    enhancements = "".join(
        f"<{channel}ContrastEnhancement><minValue>{min_value:.6g}</minValue>"
        f"<maxValue>{max_value:.6g}</maxValue>"
        f"<algorithm>StretchToMinimumMaximum</algorithm></{channel}ContrastEnhancement>\n"
        for channel, (min_value, max_value) in zip(_DISPLAY_CHANNELS, limits)
    )
    attributes = " ".join(
        f'{channel}Band="{index + 1}"' for channel, index in zip(_DISPLAY_CHANNELS, band_indices)
    )
    return RasterStyle(_render_raster_qml("multibandcolor", attributes, enhancements))


def build_polygon_qml(classes: Sequence[MapClass]) -> str:
    """Return a categorised style that fills polygons by their `code` field, as in `classes`."""
    categories = "".join(
        f'<category value="{code}" symbol="{index}" label="{_escape_attribute(name)}" '
        'render="true"/>\n'
        for index, (code, name, _) in enumerate(classes)
    )
    symbols = "".join(
        _render_symbol(index, "fill", "SimpleFill", {"color": color, "outline_style": "no"})
        for index, (_, _, color) in enumerate(classes)
    )
    return _render_document(
        "Symbology",
        f'<renderer-v2 type="categorizedSymbol" attr="code"><categories>\n{categories}</categories>'
        f"<symbols>{symbols}</symbols></renderer-v2>\n<layerGeometryType>2</layerGeometryType>",
    )


def build_value_map_qml(
    field: str, classes: Iterable[MapClass], hidden_fields: Sequence[str]
) -> str:
    """Return a point style in which `field` has a Value Map widget that lists `classes`.

    The markers are visible on imagery. `hidden_fields` are hidden in the form and in the table.
    """
    options = "".join(
        f'<Option type="Map"><Option name="{_escape_attribute(name)}" type="QString" '
        f'value="{code}"/></Option>\n'
        for code, name, _ in classes
    )
    hidden_widgets = "".join(
        f'<field name="{name}"><editWidget type="Hidden"/></field>' for name in hidden_fields
    )
    columns = "".join(
        f'<column name="{name}" type="field" hidden="{int(name in hidden_fields)}" width="-1"/>'
        for name in ("id", field, *hidden_fields)
    )
    symbol = _render_symbol(0, "marker", "SimpleMarker", _MARKER_PROPERTIES)
    return _render_document(
        "Symbology|Fields|Forms|AttributeTable|LayerConfiguration",
        f'<renderer-v2 type="singleSymbol"><symbols>{symbol}</symbols></renderer-v2>\n'
        f'<fieldConfiguration><field name="{field}"><editWidget type="ValueMap"><config>'
        f'<Option type="Map"><Option name="map" type="List">\n{options}</Option></Option>'
        f"</config></editWidget></field>{hidden_widgets}</fieldConfiguration>\n"
        f"<attributetableconfig><columns>{columns}</columns></attributetableconfig>\n"
        '<previewExpression>"id"</previewExpression>\n'
        "<layerGeometryType>0</layerGeometryType>",
    )


def is_user_style_file(path: Path) -> bool:
    """Return whether `path` is an existing style file that this plugin did not write."""
    return path.is_file() and not path.read_bytes().startswith(_QML_PREFIX.encode())


def can_replace_style(existing_qml: str, new_qml: str) -> bool:
    """Return whether `existing_qml` was written by the plugin, for the layer type of `new_qml`."""
    is_same_layer_type = ("<rasterrenderer" in existing_qml) == ("<rasterrenderer" in new_qml)
    return existing_qml.startswith(_QML_PREFIX) and is_same_layer_type


def _find_band_indices(band_names: Sequence[str], common_names: Sequence[str]) -> list[int] | None:
    """Return the index in `band_names` of each of `common_names`, or None if one is missing."""
    folded_names = [name.casefold() for name in band_names]
    if not set(common_names) <= set(folded_names):
        return None
    return [folded_names.index(name) for name in common_names]


def _render_symbol(
    index: int, symbol_type: str, layer_class: str, properties: Mapping[str, str]
) -> str:
    """Return symbol `index` of `symbol_type`, with one layer of `layer_class` and `properties`."""
    options = "".join(
        f'<Option name="{name}" type="QString" value="{value}"/>'
        for name, value in properties.items()
    )
    return (
        f'<symbol name="{index}" type="{symbol_type}" alpha="1">'
        f'<layer class="{layer_class}" enabled="1">'
        f'<Option type="Map">{options}</Option></layer></symbol>\n'
    )


def _render_raster_qml(renderer_type: str, attributes: str, content: str) -> str:
    """Return a QML document with a renderer of `renderer_type`, XML `attributes` and `content`."""
    start_tag = (
        f'<rasterrenderer type="{renderer_type}" band="1" opacity="1" alphaBand="-1" {attributes}>'
    )
    return _render_document("Symbology", f"<pipe>{start_tag}\n{content}\n</rasterrenderer></pipe>")


def _render_document(style_categories: str, content: str) -> str:
    """Return a QML document with the XML `content`, which sets only `style_categories`."""
    return f'{_QML_PREFIX} styleCategories="{style_categories}">\n{content}\n</qgis>\n'


def _escape_attribute(text: str) -> str:
    """Escape `text` for an XML attribute. Characters that XML forbids become spaces."""
    return escape(re.sub("[\x00-\x1f\ud800-\udfff\ufffe\uffff]", " ", text))
