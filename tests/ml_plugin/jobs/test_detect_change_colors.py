"""The colours in the legend and in the style of a change map."""

import colorsys
import re
from itertools import combinations
from pathlib import Path

import numpy as np

from support.gdal_io import read_legend_metadata

import maxlik

MIN_COLOR_DISTANCE = 30  # the sum of absolute differences in red, green and blue
MIN_VIVID_CHROMA = 100


def parse_hex_color(hex_color):
    """Return the red, green and blue (3,) of `hex_color`, from 0 to 255."""
    return np.array(list(bytes.fromhex(hex_color.lstrip("#"))))


def test_change_map_has_distinct_colors_and_highlights_the_shown_transitions(before_after_codes):
    maxlik.detect_change("a.tif", "b.tif", "c.tif", show="Forest > *")
    entries = read_legend_metadata("c.tif")["classes"]
    colors = {entry["name"]: parse_hex_color(entry["color"]) for entry in entries}
    for name_a, name_b in combinations(colors, 2):
        assert abs(colors[name_a] - colors[name_b]).sum() >= MIN_COLOR_DISTANCE, (name_a, name_b)
    for name, color in colors.items():
        hue, _, _ = colorsys.rgb_to_hls(*color / 255)
        is_green = 0.17 < hue < 0.47
        assert "→" not in name or is_green == name.endswith("Forest")

    qml = Path("c.qml").read_text("utf-8")
    names_by_color = dict(re.findall(r'color="#(\w+)" alpha="255" label="([^"]+)"', qml))
    assert set(names_by_color.values()) <= set(colors)
    assert qml.count("paletteEntry") == len(colors)
    for hex_color, name in names_by_color.items():
        is_vivid = np.ptp(parse_hex_color(hex_color)) > MIN_VIVID_CHROMA
        assert is_vivid == name.startswith("Forest →")
