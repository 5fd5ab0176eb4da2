"""Reading of a raster's legend: our JSON metadata, or another program's names and colours."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...common.errors import ClassError
from ...core.legend.colors import format_hex_color
from ...core.legend.legend import UNCLASSIFIED_NAME, Legend, build_map_classes, import_transitions
from ...core.legend.parsing import normalize_name
from ..gdal_utils import translate_gdal_errors
from ..text import check_name_encoding
from .attribute_table import AttributeTableRow, read_attribute_table
from .band_sources import BandSource, FileBand

LEGEND_METADATA_KEY = "MAXLIK_LEGEND"  # the dataset metadata item of the maps that we write
_LEGEND_CACHE: WeakKeyDictionary[BandSource, StoredLegend] = WeakKeyDictionary()


class CodeDescription(NamedTuple):
    """The name and the colour that a file or a layer style gives to a code."""

    code: int
    name: str  # the code as text if it has no name
    color: str | None


class StoredLegend:
    """The class names and colours of one band. A layer style takes precedence over the file.

    Attributes
    ----------
    legend
        The classes whose codes are named individually, or None if there are none.
    """

    def __init__(self, source: BandSource) -> None:
        """Read the legend of `source`. The legends of the tiles of a mosaic are merged."""
        self._rows: list[AttributeTableRow] = []
        self._palette: list[str] = []
        self._nodata_values: set[float] = set()
        file_band = next(iter(source.file_bands), None)
        native_legend = self._read_file(file_band) if file_band else None
        value_ranges = [(row.min_value, row.max_value) for row in self._rows]
        self._min_values, self._max_values = np.array(value_ranges).reshape(-1, 2).T
        self._style_classes = {
            map_class.code: map_class
            for map_class in (file_band.file.raster.classes if file_band else ())
            if map_class.code not in self._nodata_values
        }
        legend = self._apply_style(native_legend) if native_legend else self._build_foreign_legend()
        for tile_band in source.file_bands[1:]:
            legend = _merge_tile_legend(legend, StoredLegend(tile_band).legend, tile_band.file.name)
        self.legend: Legend | None = import_transitions(legend) if legend else None

    @staticmethod
    def from_source(source: BandSource) -> StoredLegend:
        """Return the cached legend of `source`. Each job has new sources, so it is never stale."""
        if source not in _LEGEND_CACHE:
            _LEGEND_CACHE[source] = StoredLegend(source)
        return _LEGEND_CACHE[source]

    def describe_code(self, code: int) -> CodeDescription:
        """Return the name and the colour of `code`, which may lie in a range of the table."""
        if code in self._style_classes:
            return CodeDescription(*self._style_classes[code])
        row_indices = np.flatnonzero((self._min_values <= code) & (code <= self._max_values))
        rows = [self._rows[index] for index in row_indices]
        name = next((row.name for row in rows if row.name), str(code))
        if 0 <= code < len(self._palette):
            return CodeDescription(code, name, self._palette[code])
        return CodeDescription(code, name, next((row.color for row in rows if row.color), None))

    def _read_file(self, file_band: FileBand) -> Legend | None:
        """Return our legend of `file_band`. Without one, load its palette, names and table."""
        file = file_band.file
        dataset = file.open_dataset()
        problem = f'The legend of "{file.name}" cannot be read'
        with translate_gdal_errors(problem, "Repair or remove its attribute table.", strict=False):
            # GDAL loads the .aux.xml of a GeoTIFF only on a metadata request, so this comes first.
            if native_legend := _parse_legend_json(dataset.GetMetadataItem(LEGEND_METADATA_KEY)):
                return native_legend
            band = dataset.GetRasterBand(file_band.metadata.number)
            color_table = band.GetColorTable()
            if color_table is not None:
                self._palette = [
                    format_hex_color(color_table.GetColorEntry(code)[:3])
                    for code in range(color_table.GetCount())
                ]
            category_names = band.GetCategoryNames() or []
            table_rows = read_attribute_table(band, file.path)
        check_name_encoding(
            [*category_names, *(row.name for row in table_rows)],
            f'Save the class names of "{file.name}" as UTF-8. For a .vat.dbf, declare the '
            "encoding, such as CP1251, in a .vat.cpg sidecar file.",
        )
        category_rows = [
            AttributeTableRow(code, code, name.strip(), None)
            for code, name in enumerate(category_names)
        ]
        self._rows = [row for row in category_rows + table_rows if row.name or row.color]
        self._nodata_values = {
            min_value
            for min_value, max_value in file_band.metadata.nodata_ranges
            if min_value == max_value
        }
        return None

    def _apply_style(self, legend: Legend) -> Legend:
        """Return `legend` with the names and colours of the layer style."""
        classes = (
            self._style_classes.get(map_class.code, map_class) for map_class in legend.classes
        )
        return replace(legend, classes=tuple(classes))

    def _build_foreign_legend(self) -> Legend | None:
        """Return a legend of the codes that the file or the style names individually, or None."""
        named_codes = {
            row.min_value for row in self._rows if row.name and row.min_value == row.max_value
        }
        descriptions = [
            self.describe_code(code)
            for code in sorted({*named_codes, *self._style_classes})
            if code not in self._nodata_values
        ]
        unclassified_key = normalize_name(UNCLASSIFIED_NAME)
        unclassified_code = next(
            (code for code, name, _ in descriptions if normalize_name(name) == unclassified_key),
            None,
        )
        classes = [entry for entry in descriptions if entry.code != unclassified_code]
        return Legend(build_map_classes(*zip(*classes)), unclassified_code) if classes else None


def _merge_tile_legend(
    legend: Legend | None, tile_legend: Legend | None, tile_name: str
) -> Legend | None:
    """Return a mosaic's `legend` plus the new classes of `tile_legend`, from file `tile_name`."""
    if legend is None or tile_legend is None:
        return legend or tile_legend
    names = {code: name for code, name, _ in legend.entries}
    for code, name, _ in tile_legend.entries:
        if code in names and normalize_name(names[code]) != normalize_name(name):
            raise ClassError(
                f'Code {code} is "{name}" in "{tile_name}", but "{names[code]}" in another tile. '
                "Classify all the tiles with the same signatures."
            )
    new_classes = [map_class for map_class in tile_legend.classes if map_class.code not in names]
    return replace(
        legend,
        classes=tuple(sorted([*legend.classes, *new_classes])),
        transitions={**tile_legend.transitions, **legend.transitions},
    )


def _parse_legend_json(text: str | None) -> Legend | None:
    """Return the legend in the metadata item `text`, or None if that is missing or invalid."""
    try:
        return Legend.from_json(text or "")
    except (ValueError, KeyError, TypeError):
        return None
