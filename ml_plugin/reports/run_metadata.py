"""The provenance of a run, and the page layout that records it in every report."""

from __future__ import annotations

import datetime
import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ..common.version import read_plugin_version
from ..io.geo.crs import format_crs_name, get_crs_unit
from ..io.geo.grid import Grid
from .html import (
    Diagnostic,
    SafeHtml,
    format_quantity,
    render_diagnostics,
    render_document,
    render_section,
    render_table,
    render_tag,
)

_SENTENCE_BOUNDARY = re.compile(r"(?<=[.?]) (?=[A-Z])")


class RunMetadata(NamedTuple):
    """The information that a reader needs to check and reproduce a run.

    `inputs` and `settings` map captions to display text. `excluded_areas` maps each reason for
    exclusion, such as nodata, to its area in `area_unit`.
    """

    inputs: Mapping[str, str]
    settings: Mapping[str, str]
    grid: Grid
    warnings: Sequence[str]
    excluded_areas: Mapping[str, float] = MappingProxyType({})
    area_unit: str = "hectares"

    @property
    def primary_input_name(self) -> str:
        """The name of the job's image or map, which is the first of `inputs`."""
        return next(iter(self.inputs.values()))

    @property
    def area_unit_symbol(self) -> str:
        """The short form of `area_unit`, such as "ha"."""
        return "ha" if self.area_unit == "hectares" else self.area_unit

    @property
    def pixel_size_text(self) -> str:
        """The pixel size, such as "30 m" or "10 × 20 m". It has no unit if there is no CRS."""
        width, height = (f"{side:.4g}" for side in self.grid.resolution)
        size = width if width == height else f"{width} × {height}"
        return f"{size} {get_crs_unit(self.grid.crs)}" if self.grid.crs else size

    @property
    def resolution_phrase(self) -> str:
        """A phrase such as " at 30 m" to append to a sentence. It is empty if there is no CRS."""
        return f" at {self.pixel_size_text}" if self.grid.crs else ""


def render_report_page(
    title: str, subtitle: str, run: RunMetadata, sections: Sequence[SafeHtml], methods_text: str
) -> str:
    """Return the HTML page of a report with `title` and `subtitle`.

    It has the warnings of `run`, then `sections`, a table of the run's metadata, and `methods_text`
    followed by the software version.
    """
    warnings = render_diagnostics([_to_diagnostic(warning) for warning in run.warnings])
    metadata_table = render_table((), _format_metadata_fields(run).items(), "words")
    software_text = (
        f"The software was the Maximum Likelihood plugin for QGIS (maxlik {read_plugin_version()})."
    )
    methods_quote = render_tag("blockquote", f"{methods_text} {software_text}")
    return render_document(
        title,
        subtitle,
        warnings,
        *sections,
        render_section("Run metadata", "", metadata_table),
        render_section("Methods", "For the methods section of a publication.", methods_quote),
    )


def _to_diagnostic(warning: str) -> Diagnostic:
    """Return a diagnostic with the first sentence of `warning` as message, and the rest as hint."""
    message, *remainder = _SENTENCE_BOUNDARY.split(warning, maxsplit=1)
    return Diagnostic(message, "".join(remainder))


def _format_metadata_fields(run: RunMetadata) -> dict[str, str]:
    """Return the rows of the metadata table of `run`, as display text by caption."""
    grid = run.grid
    excluded_area_text = "; ".join(
        f"{format_quantity(area)} {run.area_unit_symbol} {reason}"
        for reason, area in run.excluded_areas.items()
    )
    return {
        **run.inputs,
        **run.settings,
        "CRS": format_crs_name(grid.crs) if grid.crs else "none",
        "Pixel size": f"{run.pixel_size_text}, in a grid of {grid.width:,} × {grid.height:,}",
        "Excluded area": excluded_area_text or "none",
        "Warnings": f"{len(run.warnings)}, listed at the top" if run.warnings else "none",
        "Run date": datetime.datetime.now().astimezone().strftime("%Y-%m-%d at %H:%M (UTC%z)"),
        "Version": f"maxlik {read_plugin_version()}",
    }
