"""The QGIS styles of the confidence raster and the rule images."""

from __future__ import annotations

import numpy as np

from ...core.arrays.tile import Tile
from ...core.classification.classifier import CONFIDENCE_P_VALUES, TileClassifier
from ...core.legend.legend import Legend, MapClass
from ...io.output.qml_styles import (
    VIRIDIS_RAMP,
    RasterStyle,
    build_paletted_style,
    build_pseudocolor_style,
    interpolate_ramp_color,
)

_STRETCH_QUANTILES = (0.05, 0.95)


def build_confidence_style() -> RasterStyle:
    """Return the paletted style of ArcGIS's confidence levels, labelled with their p-values."""
    bounds = [f"p ≥ {p_value:g}" for p_value in CONFIDENCE_P_VALUES]
    bounds.append(f"p < {CONFIDENCE_P_VALUES[-1]}")
    entries = []
    for level, bound in enumerate(bounds, 1):
        color = interpolate_ramp_color(VIRIDIS_RAMP, 1 - (level - 1) / len(CONFIDENCE_P_VALUES))
        entries.append(MapClass(level, f"{level}: {bound}", color))
    return build_paletted_style(Legend(tuple(entries)))


def build_rule_image_style(classifier: TileClassifier, pixels: np.ndarray) -> RasterStyle:
    """Return the style of the first rule image of `classifier`.

    Posteriors are stretched from 0 to 1. Other scores are stretched between their
    `_STRETCH_QUANTILES` in the sample `pixels` (n_bands, n_pixels).
    """
    complete_pixels = pixels[:, ~np.isnan(pixels).any(axis=0)]
    if classifier.has_posterior_rule_images or not complete_pixels.size:
        return build_pseudocolor_style(VIRIDIS_RAMP)
    scores = classifier(Tile(complete_pixels[:, None]))["rule_images"][0]
    return build_pseudocolor_style(VIRIDIS_RAMP, *np.quantile(scores, _STRETCH_QUANTILES))
