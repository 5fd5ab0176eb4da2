"""The colours of a change map: a tint of its class for no change, and saturated for change."""

from __future__ import annotations

import colorsys
from collections.abc import Mapping

import numpy as np

from .colors import GOLDEN_HUE_STEP, blend_colors, format_hls_color, is_forest_name, to_rgb
from .legend import MapClass

_BACKGROUND_COLOR = "#f6f6f3"
_FADED_COLOR = "#8c8c8c"
_UNCHANGED_TINT_FRACTION = 0.5
_FADED_GRAY_FRACTION = 0.85
_FADED_TINT_FRACTION = 0.35
# Green is reserved for forest gain. Forest loss is red or another warm colour.
_FOREST_GAIN_COLORS = ("#00a33c", "#5fd000", "#00662b", "#00c796", "#8f9e00")
_FOREST_LOSS_COLORS = ("#e6001f", "#ff7a00", "#a3003c", "#ff4fa0", "#8a3b00", "#ffb300")
_NON_FOREST_COLORS = ("#0057e0", "#8a1fe0", "#00a9e6", "#e000d0", "#1a1a8c", "#5c0a78", "#7a7aff")
# The colours that are generated once a palette is exhausted. Their hues exclude green.
_MIN_GENERATED_HUE = 0.53  # cyan
_MAX_GENERATED_HUE = 1.12  # orange, modulo 1
_GENERATED_LIGHTNESSES = (0.42, 0.28, 0.58)
_GENERATED_SATURATION = 0.8
_N_CANDIDATE_COLORS = 12
_MAX_COMPARED_COLORS = 40


def compute_unchanged_color(color: str) -> str:
    """Return the tint of the class `color` for pixels that keep that class."""
    return blend_colors(color, _BACKGROUND_COLOR, _UNCHANGED_TINT_FRACTION)


def fade_color(color: str) -> str:
    """Return `color` desaturated and lightened, for a change that SHOW does not select."""
    desaturated_color = blend_colors(color, _FADED_COLOR, _FADED_GRAY_FRACTION)
    return blend_colors(desaturated_color, _BACKGROUND_COLOR, _FADED_TINT_FRACTION)


def assign_change_colors(changes: Mapping[int, tuple[MapClass, MapClass]]) -> dict[int, str]:
    """Return a distinct colour for each (from class, to class) in `changes`, by code.

    Each change gets the unused colour of its palette whose hue is nearest to that of its to class.
    """
    forest_flags = {
        code: (is_forest_name(from_class.name), is_forest_name(to_class.name))
        for code, (from_class, to_class) in changes.items()
    }
    loss_codes = [code for code, flags in forest_flags.items() if flags == (True, False)]
    palettes = {(True, False): _FOREST_LOSS_COLORS, (False, True): _FOREST_GAIN_COLORS}
    default_palette = _NON_FOREST_COLORS if loss_codes else _FOREST_LOSS_COLORS + _NON_FOREST_COLORS
    colors: dict[int, str] = {}
    for code in dict.fromkeys([*loss_codes, *changes]):
        palette = palettes.get(forest_flags[code], default_palette)
        target_hue = _compute_hue(changes[code][1].color)
        nearest_color = min(
            (color for color in palette if color not in colors.values()),
            key=lambda color: _compute_hue_distance(_compute_hue(color), target_hue),
            default=None,
        )
        colors[code] = nearest_color or _generate_distinct_color(list(colors.values()))
    return colors


def _compute_hue(color: str) -> float:
    """Return the hue of `color`, from 0 to 1."""
    return colorsys.rgb_to_hls(*(channel / 255 for channel in to_rgb(color)))[0]


def _compute_hue_distance(hue: float, target_hue: float) -> float:
    """Return the circular distance, from 0 to 0.5, between `hue` and `target_hue`."""
    return abs((hue - target_hue + 0.5) % 1 - 0.5)


def _generate_distinct_color(used_colors: list[str]) -> str:
    """Return the candidate colour farthest, by L1 distance in RGB, from recent `used_colors`."""
    start_index = len(used_colors) * _N_CANDIDATE_COLORS
    candidates = [_generate_color(start_index + offset) for offset in range(_N_CANDIDATE_COLORS)]
    used_rgb = np.array([to_rgb(color) for color in used_colors[-_MAX_COMPARED_COLORS:]])
    return max(candidates, key=lambda color: abs(used_rgb - to_rgb(color)).sum(axis=1).min())


def _generate_color(index: int) -> str:
    """Return colour number `index` of an unbounded sequence of saturated colours without green."""
    hue_range = _MAX_GENERATED_HUE - _MIN_GENERATED_HUE
    hue = _MIN_GENERATED_HUE + hue_range * (index * GOLDEN_HUE_STEP % 1)
    lightness = _GENERATED_LIGHTNESSES[index % len(_GENERATED_LIGHTNESSES)]
    return format_hls_color(hue % 1, lightness, _GENERATED_SATURATION)
