"""The classification report: a thumbnail of the map, the class areas and the settings."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..common.formatting import format_count
from ..common.options import Rule
from ..core.classification.classifier import DecisionParameters
from ..core.classification.signatures import Signatures
from ..core.legend.legend import MapClass
from .html import (
    AREA_BIAS_NOTICE,
    SafeHtml,
    format_percent,
    format_quantity,
    render_bar,
    render_legend,
    render_legend_entry,
    render_section,
    render_table,
)
from .maps import convert_labels_to_rgba, render_thumbnails
from .run_metadata import RunMetadata, render_report_page

_AREA_TABLE_HEADER = ("Class", "Code", "Pixels", "Hectares", "Percentage", "")


class ClassArea(NamedTuple):
    """The mapped area of one class, or of the unclassified pixels."""

    legend_entry: MapClass
    n_pixels: int
    hectares: float
    area_percent: float  # of the valid area, from 0 to 100


def render_classify_report(
    image_name: str,
    run_metadata: RunMetadata,
    signatures: Signatures,
    parameters: DecisionParameters,
    class_areas: Sequence[ClassArea],
    thumbnail_labels: np.ndarray,
) -> str:
    """Return the HTML report on classifying `image_name` with `signatures` and `parameters`.

    `thumbnail_labels` (n_rows, n_columns) holds indices into `class_areas`. The settings are
    appended to those of `run_metadata`.
    """
    legend_entries = [area.legend_entry for area in class_areas]
    thumbnail = convert_labels_to_rgba(thumbnail_labels, [entry.color for entry in legend_entries])
    sections = [
        render_thumbnails({"Class map": thumbnail}, run_metadata.grid),
        render_legend(legend_entries),
        render_section("Areas", AREA_BIAS_NOTICE, _render_area_table(class_areas)),
    ]
    settings = {
        **run_metadata.settings,
        **signatures.notes,
        **_describe_settings(signatures, parameters),
    }
    return render_report_page(
        "Classification report",
        image_name,
        run_metadata._replace(settings=settings),
        sections,
        _describe_methods(run_metadata, signatures, parameters),
    )


def _render_area_table(class_areas: Sequence[ClassArea]) -> SafeHtml:
    """Return the table of `class_areas`, with bars that are relative to the largest class."""
    max_percent = max(area.area_percent for area in class_areas)
    rows = (
        (
            render_legend_entry(area.legend_entry),
            area.legend_entry.code,
            f"{area.n_pixels:,}",
            format_quantity(area.hectares),
            format_percent(area.area_percent / 100),
            render_bar(area.area_percent / max_percent, area.legend_entry.color),
        )
        for area in class_areas
    )
    return render_table(_AREA_TABLE_HEADER, rows)


def _describe_methods(
    run_metadata: RunMetadata, signatures: Signatures, parameters: DecisionParameters
) -> str:
    """Return a methods paragraph for a publication, from `signatures` and `parameters`."""
    band_count = format_count(len(signatures.used_band_indices), "band")
    is_maximum_likelihood = parameters.rule == Rule.MAXIMUM_LIKELIHOOD
    method = parameters.rule.display_name
    if is_maximum_likelihood:
        priors = "unequal" if np.ptp(parameters.priors) else "equal"
        method += f", with a {signatures.model.display_name} model and {priors} priors"
    sentences = [
        f"The image ({band_count}{run_metadata.resolution_phrase}) was classified into "
        f"{len(signatures.classes):,} classes by {method}."
    ]
    if signatures.neighbourhood_features and is_maximum_likelihood:
        sentences.append("Local mean features at two scales were included.")
    if parameters.smoothing:
        sentences.append(
            "Spatial context was modelled by a Potts Markov random field, with a weight of "
            f"{parameters.smoothing:g}."
        )
    if parameters.can_reject:
        sentences.append("Pixels that failed a rejection threshold were left unclassified.")
    return " ".join(sentences)


def _describe_settings(signatures: Signatures, parameters: DecisionParameters) -> dict[str, str]:
    """Return the report's rows for the bands of `signatures` and for `parameters`, by label."""
    class_names = signatures.class_names
    return {
        "Bands used": f"{len(signatures.used_band_indices)} of {len(signatures.band_names)}",
        "Decision rule": parameters.rule.display_name,
        "Priors": _format_class_values(class_names, parameters.priors, uniform_text="equal"),
        "Smoothing": f"{parameters.smoothing:g}" if parameters.smoothing else "none",
        "Reject fraction": _format_class_values(class_names, parameters.reject_fraction),
        "Minimum probability": _format_class_values(class_names, parameters.min_probability),
        "Maximum distance": _format_class_values(class_names, parameters.max_distance),
    }


def _format_class_values(
    class_names: Sequence[str], values: np.ndarray, uniform_text: str = ""
) -> str:
    """Return `values` (n_classes,) with their `class_names`. Zero and infinity are "none".

    If all are formatted identically, return `uniform_text`, or by default that one value.
    """
    texts = [f"{value:.4g}" if 0 < value < np.inf else "none" for value in values]
    if len(set(texts)) == 1:
        return uniform_text or texts[0]
    return ", ".join(f"{name}: {text}" for name, text in zip(class_names, texts))
