"""Loading and saving of signature files, with detection of the format."""

from __future__ import annotations

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Union

import numpy as np

from ...common.errors import ParameterError, SignatureFileError
from ...common.feedback import Feedback
from ...common.limits import MAX_SIGNATURE_BYTES
from ...core.arrays.error_state import with_default_errstate
from ...core.classification.signatures import Signatures
from ..output.staging import StagedOutputs
from ..text import read_text_file
from . import arcgis, grass, saga
from .document import SignatureDocument
from .json_format import format_json_signatures, parse_signature_document

SignatureSource = Union[Signatures, str, "os.PathLike[str]"]


@with_default_errstate
def load_signatures(path: SignatureSource) -> Signatures:
    """Read signatures from a file.

    The format is detected from the content, and not from the suffix. It can be maxlik's JSON, an
    ArcGIS .gsg file, a signature file of GRASS's i.gensig, or the XML of SAGA's supervised
    classifier.

    Parameters
    ----------
    path : str, os.PathLike or Signatures
        The signature file. A `Signatures` object is returned unchanged.

    Returns
    -------
    Signatures
        The classes and their model, with `file_name` set to the name of the file.

    Raises
    ------
    ParameterError
        If `path` has another type.
    ReadError
        If the file cannot be read, is not text, or is malformed XML.
    SignatureFileError
        If the content is invalid, or has a newer format version. It is a subclass of `ReadError`.
    LimitError
        If the size of the file, or its number of classes or bands, exceeds a limit.

    See Also
    --------
    save_signatures : Write signatures to a file.
    """
    if isinstance(path, Signatures):
        return path
    if not _is_path(path):
        raise ParameterError(
            f"Signatures cannot be loaded from an object of type {type(path).__name__}. Give the "
            "path of a signature file, as str or os.PathLike, or a Signatures object."
        )
    text = read_text_file(path, "signature file", MAX_SIGNATURE_BYTES)
    try:
        with np.errstate(all="ignore"):
            signatures = parse_signature_document(_parse_any_format(text))
            return replace(signatures, file_name=Path(path).name)
    except KeyError as error:
        cause = f"{error} is missing"
    except IndexError:
        cause = "it is truncated"
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        cause = str(error)
    raise SignatureFileError(
        f'The signature file "{path}" is damaged or invalid: {cause}. Create it again with Train '
        "signatures."
    )


@with_default_errstate
def save_signatures(signatures: Signatures, path: str | os.PathLike[str]) -> None:
    """Write signatures to a file, atomically.

    Parameters
    ----------
    signatures : Signatures
        The signatures to write, as `train` or `load_signatures` returns them.
    path : str or os.PathLike
        The output file, which is replaced if it exists. The suffix .gsg, in any letter case,
        selects ArcGIS's format. Any other suffix selects maxlik's JSON.

    Raises
    ------
    ParameterError
        If `signatures` or `path` has another type, or `path` is empty.
    OutputError
        If the file cannot be written, or if it is a .gsg file and the model is not Gaussian.

    See Also
    --------
    load_signatures : Read signatures from a file.

    Notes
    -----
    Only JSON stores everything. A .gsg file has no band selection, colours, neighbourhood features
    or recommended settings, and keeps only the first 31 letters and digits of a class name.
    """
    if not isinstance(signatures, Signatures):
        raise ParameterError(
            f"`signatures` has type {type(signatures).__name__}. Give a Signatures object."
        )
    if not _is_path(path) or not os.fspath(path):
        raise ParameterError(f"`path` cannot be {path!r}. Give a file path, as str or os.PathLike.")
    with StagedOutputs([], texts={"output": path}) as outputs:
        outputs.write_text("output", _format_signatures(signatures, path))


def write_signatures_output(
    signatures: Signatures, outputs: StagedOutputs, output_name: str, feedback: Feedback
) -> None:
    """Write `signatures` to the output `output_name` of `outputs`, if it was requested.

    Warn `feedback` of anything that the format cannot store.
    """
    output_uri = outputs.uris.get(output_name)
    if not output_uri:
        return
    outputs.write_text(output_name, _format_signatures(signatures, output_uri))
    if _is_gsg_path(output_uri):
        for warning in arcgis.list_gsg_export_warnings(signatures):
            feedback.warn(warning)


def _is_path(value: object) -> bool:
    """Return whether `value` is a str, or a path object that represents one."""
    return isinstance(value, (str, os.PathLike)) and isinstance(os.fspath(value), str)


def _is_gsg_path(path: str | os.PathLike[str]) -> bool:
    """Return whether `path` has the suffix of an ArcGIS signature file."""
    return Path(path).suffix.lower() == ".gsg"


def _format_signatures(signatures: Signatures, path: str | os.PathLike[str]) -> str:
    """Return `signatures` as text, in the format that the suffix of `path` selects."""
    if _is_gsg_path(path):
        return arcgis.format_gsg_signatures(signatures)
    return format_json_signatures(signatures)


def _parse_any_format(text: str) -> SignatureDocument:
    """Detect the format of a signature file's `text`, and return its unvalidated document."""
    if text.lstrip().startswith("{"):
        return json.loads(text)
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        raise ValueError("it is empty")
    if saga.is_saga_format(lines):
        return saga.parse_saga_signatures(lines)
    if arcgis.is_arcgis_format(lines):
        return arcgis.parse_arcgis_signatures(lines)
    if grass.is_grass_format(lines):
        return grass.parse_grass_signatures(lines)
    raise ValueError("it is not a signature file of this plugin, ArcGIS, GRASS or SAGA")
