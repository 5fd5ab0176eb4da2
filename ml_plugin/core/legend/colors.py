"""Colour conversions, and the default colours of classes. A colour is a "#rrggbb" string."""

from __future__ import annotations

import colorsys
import re
from collections.abc import Iterable, Sequence

from .parsing import normalize_name

# The golden ratio modulo 1. Hues that advance by this step never coincide.
GOLDEN_HUE_STEP = 0.618034
# The colours that are generated once the palette is exhausted, in the HLS model.
_MIN_LIGHTNESS = 0.35
_LIGHTNESS_STEP = 0.17
_N_LIGHTNESS_LEVELS = 3
_SATURATION = 0.55

_FOREST_COLOR = "#117733"
# Paul Tol's colours, which stay distinct under the common types of colour blindness. Each maps to
# the space-separated word stems of the class names that get it by default.
_PALETTE_STEMS = {
    _FOREST_COLOR: "forest tree wood conifer bosque 林",
    "#4477aa": "water lake river sea ocean agua 水",
    "#ddcc77": "bare barren sand soil sediment desert suelo 裸",
    "#cc6677": "built urban village city develop settle 建 城",
    "#999933": "crop agri field farm cultiv 耕 田",
    "#88ccee": "snow ice glacier nieve 雪",
    "#882255": "burn road",
    "#44aa99": "wetland marsh grass herb pasto pasture 草",
    "#332288": "",
    "#ee8866": "",
    "#aa4499": "",
    "#bbbbbb": "cloud nube 云",
    "#663333": "",
    "#cceeaa": "",
    "#ffaabb": "",
    "#225555": "",
}


def parse_color(text: object) -> str | None:
    """Return `text` ("#rgb", "#rrggbb" or "r,g,b" with optional alpha) as "#rrggbb", or None."""
    text = str(text).strip().lower()
    if match := re.fullmatch(r"(?:rgba?\()?(\d+)[,;: ]+(\d+)[,;: ]+(\d+)([,;: ].*|\))?", text):
        channels = [int(channel) for channel in match.groups()[:3]]
        return format_hex_color(channels) if max(channels) < 256 else None
    if match := re.fullmatch(r"#?([0-9a-f]{6})", text):
        return "#" + match[1]
    if re.fullmatch(r"#[0-9a-f]{3}", text):
        return "#" + "".join(2 * digit for digit in text[1:])
    return None


def format_hex_color(rgb: Iterable[float]) -> str:
    """Return the three channels `rgb`, each from 0 to 255, as "#rrggbb"."""
    return "#" + "".join(f"{round(channel):02x}" for channel in rgb)


def format_hls_color(hue: float, lightness: float, saturation: float) -> str:
    """Return the colour of `hue`, `lightness` and `saturation`, each from 0 to 1, as "#rrggbb"."""
    rgb = colorsys.hls_to_rgb(hue, lightness, saturation)
    return format_hex_color(255 * channel for channel in rgb)


def to_rgb(color: str) -> tuple[int, ...]:
    """Return the red, green and blue channels of `color`, each from 0 to 255."""
    return tuple(bytes.fromhex(color[1:]))


def blend_colors(start_color: str, end_color: str, fraction: float) -> str:
    """Interpolate linearly in RGB from `start_color` (`fraction` 0) to `end_color` (1)."""
    channel_pairs = zip(to_rgb(start_color), to_rgb(end_color))
    return format_hex_color(start + (end - start) * fraction for start, end in channel_pairs)


def fill_missing_colors(names: Sequence[str], colors: Sequence[str | None]) -> list[str]:
    """Return `colors`, one for each of `names`, with a distinct default for each missing colour.

    The default is the palette colour whose word stems match the name, otherwise the next unused
    palette colour, and otherwise a generated colour.
    """
    assigned_colors = list(colors)
    for color, stems in _PALETTE_STEMS.items():
        for index, name in enumerate(names):
            if (
                not assigned_colors[index]
                and _has_word_stem(name, stems)
                and color not in assigned_colors
            ):
                assigned_colors[index] = color
    unused_colors = (color for color in _PALETTE_STEMS if color not in assigned_colors)
    return [
        color or next(unused_colors, None) or _generate_color(index)
        for index, color in enumerate(assigned_colors)
    ]


def is_forest_name(name: str) -> bool:
    """Return whether `name` has a word for forest and no negation, as "Non-forest" has."""
    is_negated = re.search(r"\b(non?|not|sin)\b|非", normalize_name(name))
    return _has_word_stem(name, _PALETTE_STEMS[_FOREST_COLOR]) and not is_negated


def _has_word_stem(name: str, stems: str) -> bool:
    """Return whether a word of `name` starts with one of the space-separated `stems`."""
    words = re.findall(r"[a-z]+|[^\x00-\x7f]", normalize_name(name))
    return any(word.startswith(tuple(stems.split())) for word in words)


def _generate_color(index: int) -> str:
    """Return colour number `index` of an unbounded sequence with distinct hues."""
    lightness = _MIN_LIGHTNESS + _LIGHTNESS_STEP * (index % _N_LIGHTNESS_LEVELS)
    return format_hls_color(index * GOLDEN_HUE_STEP % 1, lightness, _SATURATION)
