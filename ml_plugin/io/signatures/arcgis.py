"""Reading and writing of ArcGIS signature files (.gsg)."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from pathlib import PureWindowsPath

import numpy as np

from ...common.errors import OutputError
from ...common.limits import check_model_size
from ...core.band_names import extract_band_tokens
from ...core.classification.signatures import Signatures
from .document import (
    GaussianClassRecord,
    SignatureDocument,
    build_gaussian_document,
    parse_floats,
    parse_integer,
)

_RASTER_SUFFIXES = (".tif", ".tiff", ".jp2", ".img", ".dat", ".bil", ".bsq", ".asc")
_MAX_NAME_LENGTH = 31  # ArcGIS's limit
_CLASS_SEPARATOR = "# " + "-" * 67


def is_arcgis_format(lines: list[str]) -> bool:
    """Return whether `lines` contain the band list of a .gsg file."""
    return any(line.startswith("/*") for line in lines)


def parse_arcgis_signatures(lines: list[str]) -> SignatureDocument:
    """Return the document of a .gsg file, from its stripped, non-empty `lines`.

    Lines that start with /* give the band count and then the bands. Those with # are comments.
    """
    _, *band_entries = [line[2:].split(None, 1) for line in lines if line.startswith("/*")]
    data_lines = [line for line in lines if not line.startswith(("#", "/*"))]
    _, n_classes, n_bands = map(parse_integer, _pad_tokens(data_lines[0].split(), 3))
    check_model_size(n_classes, n_bands)
    lines_per_class = 2 + n_bands  # the header, the mean, and the rows of the covariance matrix
    if len(data_lines) == 1 + 2 * n_classes:
        raise ValueError(
            'it contains only means ("mean only"), but classification needs covariance matrices'
        )
    if len(data_lines) != 1 + lines_per_class * n_classes or n_bands < 1:
        raise ValueError(f"its line count does not match {n_classes} classes of {n_bands} bands")
    records = [
        _parse_class_record(data_lines[start : start + lines_per_class])
        for start in range(1, len(data_lines), lines_per_class)
    ]
    layer_names = [entry[-1] for entry in band_entries if len(entry) == 2]
    band_names = _infer_band_names(layer_names) if len(layer_names) == n_bands else [""] * n_bands
    return build_gaussian_document(band_names, records)


def _parse_class_record(class_lines: list[str]) -> GaussianClassRecord:
    """Return one class from `class_lines`: a header, the mean, and numbered covariance rows."""
    header, mean_line, *covariance_lines = class_lines
    code, pixel_count, name = _pad_tokens(header.split(None, 2), 3)
    covariance = [parse_floats(line)[1:] for line in covariance_lines]
    return GaussianClassRecord(
        parse_integer(code),
        name,
        parse_integer(pixel_count) or None,
        parse_floats(mean_line),
        covariance,
    )


def _pad_tokens(tokens: list[str], length: int) -> list[str]:
    """Return `tokens` truncated, or padded with empty strings, to `length`."""
    return (tokens + [""] * length)[:length]


def _infer_band_names(layer_names: list[str]) -> list[str]:
    r"""Return the band names that the `layer_names` of a .gsg file imply, or empty strings.

    ArcGIS names the bands of any raster Band_1, Band_2 and so on, which identifies nothing. A
    single-band file, listed as `scene_B2.TIF\Band_1`, is identified by its file name.
    """
    if all(re.search(f"(?i)band_{number}$", name) for number, name in enumerate(layer_names, 1)):
        return [""] * len(layer_names)
    paths = [PureWindowsPath(name) for name in layer_names]
    band_counts = Counter(path.parent for path in paths)
    band_names = []
    for path in paths:
        is_single_band_file = path.name.lower() == "band_1" and band_counts[path.parent] == 1
        name_path = path.parent if is_single_band_file and path.parent.name else path
        has_raster_suffix = name_path.suffix.lower() in _RASTER_SUFFIXES
        band_names.append(name_path.stem if has_raster_suffix else name_path.name)
    return band_names


def format_gsg_signatures(signatures: Signatures) -> str:
    """Return `signatures` as the text of a .gsg file. Raise `OutputError` unless Gaussian."""
    model = signatures.model
    if not model.is_defined_by_moments:
        raise OutputError(
            f"A .gsg file stores only Gaussian classes, but the model is {model.display_name}. "
            "Save the signatures as .json, or set MODEL to Gaussian."
        )
    n_image_bands = len(signatures.band_names)
    band_tokens = extract_band_tokens(signatures.band_names)
    if band_tokens is None and len(signatures.used_band_indices) < n_image_bands:
        band_tokens = [f"layer{band_index + 1}" for band_index in range(n_image_bands)]
    lines = [
        "# Signatures produced by maxlik",
        "# Number of selected grids",
        f"/* {model.n_bands}",
        "# Layer-Number  Grid-name",
    ]
    for layer_number, band_index in enumerate(signatures.used_band_indices, 1):
        layer_name = _format_gsg_name(band_tokens[band_index]) if band_tokens else ""
        lines.append(f"/* {layer_number} {layer_name or f'Band_{layer_number}'}")
    lines += [
        "",
        "# Type  Number of Classes  Number of Layers  Number of Parametric Layers",
        f"  1  {model.n_classes}  {model.n_bands}  {model.n_bands}",
    ]
    for label, map_class in enumerate(signatures.classes):
        pixel_count = 0 if signatures.pixel_counts is None else signatures.pixel_counts[label]
        lines += [
            _CLASS_SEPARATOR,
            "",
            "# Class ID  Number of Cells  Class Name",
            f"  {map_class.code}  {pixel_count}  {_format_gsg_name(map_class.name)}",
            "# Means",
            "     " + _format_row(model.means[label]),
            "# Covariance",
        ]
        for row_number, row in enumerate(model.covariances[label], 1):
            lines.append(f"  {row_number:<3d}{_format_row(row)}")
    return "\n".join(lines) + "\n"


def _format_gsg_name(name: str) -> str:
    """Return the first `_MAX_NAME_LENGTH` ASCII letters and digits of `name`, as ArcGIS allows."""
    return re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name))[:_MAX_NAME_LENGTH]


def _format_row(values: np.ndarray) -> str:
    """Return `values` (n_bands,) with 17 significant digits, which preserve any float64."""
    return "".join(f" {value: .16e}" for value in values)


def list_gsg_export_warnings(signatures: Signatures) -> list[str]:
    """Return a warning for each property of `signatures` that a .gsg file cannot store."""
    warnings = []
    if any(_format_gsg_name(name) != name for name in signatures.class_names):
        warnings.append(
            f"A .gsg file stores only the first {_MAX_NAME_LENGTH} letters and digits of a class "
            "name."
        )
    if len(signatures.used_band_indices) < len(signatures.band_names):
        band_numbers = ", ".join(str(index + 1) for index in signatures.used_band_indices)
        warnings.append(
            "A .gsg file cannot store a band selection. Classify an image that has only these "
            f"bands: {band_numbers}."
        )
    if signatures.neighbourhood_features:
        warnings.append(
            "A .gsg file cannot store neighbourhood features. Save the signatures as .json for a "
            "more accurate map."
        )
    return warnings
