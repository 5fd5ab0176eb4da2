"""Decoding of users' text files, and detection of encoding errors in class names."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from ..common.errors import LimitError, ReadError
from .gdal_utils import translate_gdal_errors

# The "surrogateescape" handler decodes an invalid UTF-8 byte to U+DC00 plus its value. This table
# maps that surrogate to the byte's character in Windows-1252.
_SURROGATES_TO_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}
# GDAL and QGIS replace a byte that they cannot decode with U+FFFD or with a surrogate.
_UNDECODED_BYTE_PATTERN = re.compile("[\ufffd\udc80-\udcff]")


def read_text_file(path: str | os.PathLike[str], description: str, max_bytes: int) -> str:
    """Return the text of the file `path`, which is in UTF-8, UTF-16 or Windows-1252.

    `description`, such as "priors file", names the file in errors. A file larger than `max_bytes`
    raises `LimitError`.
    """
    with translate_gdal_errors(f'The {description} "{path}" cannot be read', "Check the path."):
        if os.path.getsize(path) > max_bytes:
            raise LimitError(
                f'The {description} "{path}" is larger than the limit of {max_bytes // 2**20} MB. '
                "Check that it is the correct file."
            )
        content = Path(path).read_bytes()
    try:
        text = content.decode(json.detect_encoding(content), "surrogateescape")
    except UnicodeDecodeError:
        raise ReadError(
            f'The {description} "{path}" is not text. Check that it is the correct file.'
        ) from None
    return text.translate(_SURROGATES_TO_WINDOWS_1252)


def check_name_encoding(names: Iterable[object], hint: str) -> None:
    """Raise `ReadError`, ending in `hint`, if one of the class `names` has undecoded bytes.

    Two such names could compare equal, which would merge their classes.
    """
    for name in names:
        text = name.decode(errors="replace") if isinstance(name, bytes) else name
        if isinstance(text, str) and not text.isascii() and _UNDECODED_BYTE_PATTERN.search(text):
            printable_name = _UNDECODED_BYTE_PATTERN.sub("?", text)
            raise ReadError(f'The class name "{printable_name}" is in an unknown encoding. {hint}')
