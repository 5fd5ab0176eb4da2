"""The rasters, legends, transition table and log summary that follow from a change map."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import numpy as np

from ...common.feedback import Feedback
from ...core.classification.signatures import Signatures
from ...core.legend.change_encoding import BINARY_CHANGE_LEGEND, ChangeEncoding, DateEncoding
from ...core.legend.legend import Legend
from ...core.legend.transition_colors import fade_color
from ...core.legend.transitions import OUTLIER_CLASS_NAME
from ...engine.accumulators import AreaAccumulator
from ...io.output.qml_styles import (
    HEAT_RAMP,
    RasterStyle,
    build_paletted_style,
    build_pseudocolor_style,
)
from ...io.output.raster_writer import RasterOutputSpec
from ...io.output.table_writer import OutputTable
from ...io.vector.fingerprints import encode_fingerprint_metadata
from .inputs import ImagePair

TRANSITION_COLUMNS = {
    "from_code": int,
    "from_name": str,
    "to_code": int,
    "to_name": str,
    "pixels": int,
    "hectares": float,
}
PROBABILITY_SPEC = RasterOutputSpec(
    ["Probability"], np.float32, np.nan, partial(build_pseudocolor_style, HEAT_RAMP)
)
# The band name of each date's class map by output name, in date order.
_DATE_MAP_BAND_NAMES = {"before_map": "Before map", "after_map": "After map"}


class ChangeMapOutputs:
    """Describes the integer outputs of a change map with `encoding`.

    Legends and the table list the labels that occur in `class_areas`, so they are complete only
    after detection. Changes outside `shown_label_mask` (n_labels,) are faded, unless it is None.
    `code_lookups` has the codes (n_labels + 1,) of each available raster, by output name.
    """

    def __init__(
        self,
        encoding: ChangeEncoding,
        class_areas: AreaAccumulator,
        shown_label_mask: np.ndarray | None,
    ) -> None:
        self._encoding = encoding
        self._class_areas = class_areas
        self._shown_label_mask = shown_label_mask
        self._date_encodings = dict(zip(_DATE_MAP_BAND_NAMES, encoding.date_encodings))
        self.code_lookups: Mapping[str, np.ndarray] = {
            "output": encoding.codes,
            "changed": encoding.change_flags,
            **{name: date.build_code_lookup() for name, date in self._date_encodings.items()},
        }

    def build_raster_specs(
        self, images: ImagePair, signatures: Signatures | None
    ) -> dict[str, RasterOutputSpec]:
        """Return the specification of each raster of `code_lookups`, by output name.

        Each date's class map records the provenance of its image in `images`, and the ROI
        fingerprints of `signatures`.
        """
        specs = {
            "output": RasterOutputSpec.from_code_lookup(
                "Change", self.code_lookups["output"], self._build_change_style
            ),
            "changed": RasterOutputSpec.from_code_lookup(
                "Changed",
                self.code_lookups["changed"],
                partial(build_paletted_style, BINARY_CHANGE_LEGEND),
            ),
        }
        roi_metadata = encode_fingerprint_metadata(
            signatures.roi_fingerprints if signatures else ()
        )
        for (name, date), image in zip(self._date_encodings.items(), images):
            spec = RasterOutputSpec.from_code_lookup(
                _DATE_MAP_BAND_NAMES[name],
                self.code_lookups[name],
                partial(self._build_date_style, date),
            )
            specs[name] = spec._replace(metadata={**image.provenance, **roi_metadata})
        return specs

    def build_display_legend(self) -> Legend:
        """Return the change map's legend, with the colours that its style and the report use."""
        return self._fade_hidden_changes(self._build_change_legend())

    def build_transition_table(self) -> OutputTable:
        """Return one row of `TRANSITION_COLUMNS` for each label that occurs."""
        rows = []
        for label in self._list_present_labels():
            from_class, to_class = self._encoding.get_class_pair(label)
            from_values = (from_class.code, from_class.name) if from_class else (None, None)
            area_values = self._class_areas.get_count_and_hectares(label)
            rows.append((*from_values, to_class.code, to_class.name, *area_values))
        return OutputTable(TRANSITION_COLUMNS, rows)

    def log_changed_area(self, feedback: Feedback) -> None:
        """Log the changed area to `feedback`, and how much of it is in the outlier class."""
        areas, unit = self._class_areas.label_areas, self._class_areas.area_unit
        changed_area, total_area = areas[self._encoding.change_mask].sum(), areas.sum()
        feedback.info(
            f"Changed area: {changed_area:,.1f} of {total_area:,.1f} {unit} "
            f"({changed_area / total_area:.1%})."
        )
        if outlier_area := areas[self._encoding.outlier_mask].sum():
            feedback.info(
                f"Of the changed area, {outlier_area:,.1f} {unit} are outliers "
                f'("{OUTLIER_CLASS_NAME}") on at least one date. If they are cloud, mask them. If '
                "they are a land cover, such as a burn, train a class for it."
            )

    def _list_present_labels(self) -> list[int]:
        """Return the labels that have at least one pixel, in ascending order."""
        return np.flatnonzero(self._class_areas.label_pixel_counts).tolist()

    def _build_change_legend(self) -> Legend:
        """Return the legend of the labels that occur on the change map."""
        return self._encoding.build_legend(self._list_present_labels())

    def _build_change_style(self) -> RasterStyle:
        """Return the style of the change map. Its stored legend keeps the unfaded colours."""
        legend = self._build_change_legend()
        return build_paletted_style(legend, self._fade_hidden_changes(legend))

    def _build_date_style(self, date: DateEncoding) -> RasterStyle:
        """Return the style of the class map of `date`."""
        return build_paletted_style(date.build_legend(self._class_areas.label_pixel_counts))

    def _fade_hidden_changes(self, legend: Legend) -> Legend:
        """Return `legend` with faded colours for the changes that SHOW does not select."""
        if self._shown_label_mask is None:
            return legend
        shown_codes = set(self._encoding.codes[np.flatnonzero(self._shown_label_mask)].tolist())
        classes = [
            entry if entry.code in shown_codes else entry._replace(color=fade_color(entry.color))
            for entry in legend.classes
        ]
        return Legend(tuple(classes))
