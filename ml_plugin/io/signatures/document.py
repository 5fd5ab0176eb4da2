"""The content of a signature file, as plain lists and dictionaries.

Other programs' formats are parsed into the same document as the plugin's JSON, so one function
validates them all. A parser raises ValueError, KeyError or IndexError for an invalid file.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from ...core.legend.parsing import parse_code

FORMAT_NAME = "maxlik-signatures"
FORMAT_VERSION = 2
MAX_QUOTED_CHARACTERS = 60  # of a file's text, in an error message

SignatureDocument = dict[str, Any]  # as `json.loads` returns it, before validation


class GaussianClassRecord(NamedTuple):
    """One class of a signature document. The field names are the JSON keys."""

    code: int
    name: str
    pixels: int | None  # the training pixel count, if the format stores it
    mean: list[float]  # (n_bands,)
    covariance: list[list[float]]  # (n_bands, n_bands)
    color: str | None = None


def build_gaussian_document(
    band_names: list[str], records: list[GaussianClassRecord]
) -> SignatureDocument:
    """Return the document of the Gaussian classes `records`, which use all of `band_names`.

    A class without a name is named by its code.
    """
    return {
        "format": FORMAT_NAME,
        "version": FORMAT_VERSION,
        "model": "gaussian",
        "bands": [{"name": name, "role": "used"} for name in band_names],
        "classes": [
            record._replace(name=record.name.strip() or str(record.code))._asdict()
            for record in records
        ],
    }


def parse_floats(line: str) -> list[float]:
    """Return the whitespace-separated numbers of `line`, which can have decimal commas."""
    try:
        return [float(token.replace(",", ".")) for token in line.split()]
    except ValueError:
        raise ValueError(f'expected numbers, but found "{line[:MAX_QUOTED_CHARACTERS]}"') from None


def parse_integer(token: str) -> int:
    """Return `token` as an integer, or raise ValueError."""
    number = parse_code(token)
    if number is None:
        raise ValueError(f'expected an integer, but found "{token[:MAX_QUOTED_CHARACTERS]}"')
    return number
