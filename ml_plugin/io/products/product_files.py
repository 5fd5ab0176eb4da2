"""Listing and reading of a satellite product's files, in a directory or in an archive.

All access goes through GDAL's virtual file system (VSI), so archives are not extracted. Paths
have forward slashes on every platform.
"""

from __future__ import annotations

import os
import posixpath
import re
from contextlib import AbstractContextManager
from typing import NamedTuple

from osgeo import gdal

from ...common.errors import LimitError
from ..gdal_utils import require_not_none, translate_gdal_errors

_VSI_PREFIXES_BY_SUFFIX = {
    ".zip": "/vsizip/",
    ".tar": "/vsitar/",
    ".tar.gz": "/vsitar/",
    ".tgz": "/vsitar/",
}
_MAX_DIRECTORY_DEPTH = 7  # the deepest supported layout has its bands five directories down
_MAX_FILE_COUNT = 50_000
_MAX_METADATA_BYTES = 64 * 2**20


class ProductFiles(NamedTuple):
    """The files of one satellite product."""

    product_directory: str
    scene_id: str  # the common prefix of the file names, or "" if they have none
    paths: tuple[str, ...]

    def find_path(self, pattern: str) -> str | None:
        """Return the first path whose file name contains `pattern` in any case, or None."""
        for path in self.paths:
            if re.search(pattern, get_basename(path), re.IGNORECASE):
                return path
        return None

    def read_text(self, pattern: str) -> str:
        """Return the text of the first file whose name contains `pattern`, or "" if none does."""
        path = self.find_path(pattern)
        return read_metadata_file(path) if path else ""


def to_posix_path(path: str | os.PathLike[str]) -> str:
    """Return `path` with forward slashes, made absolute if it exists on disk."""
    text = os.fspath(path)
    return (os.path.abspath(text) if os.path.exists(text) else text).replace(os.sep, "/")


def get_basename(path: str) -> str:
    """Return the last component of `path`, which has forward slashes."""
    return posixpath.basename(path)


def translate_product_read_errors(name: str, *, strict: bool) -> AbstractContextManager[None]:
    """Return a `translate_gdal_errors` context, with `strict`, for reading the path `name`."""
    return translate_gdal_errors(
        f'"{name}" cannot be read', "Download the satellite product again.", strict=strict
    )


def list_directory(directory: str) -> list[str]:
    """Return the sorted paths of the entries in `directory`, except hidden ones."""
    with translate_product_read_errors(directory, strict=False):
        names = gdal.ReadDir(directory) or []
    return [f"{directory}/{name}" for name in sorted(names) if not name.startswith(".")]


def resolve_vsi_directory(path: str) -> str | None:
    """Return the VSI path that lists the directory or archive `path`, or None if it is neither."""
    stat = gdal.VSIStatL(path)
    if stat is None:
        return None
    if stat.IsDirectory():
        return path.rstrip("/")
    for suffix, vsi_prefix in _VSI_PREFIXES_BY_SUFFIX.items():
        if path.lower().endswith(suffix):
            return vsi_prefix + path
    return None


def list_files_recursively(root_directory: str) -> list[str]:
    """Return the files under `root_directory` in breadth-first order, including those in archives.

    The search stops at `_MAX_DIRECTORY_DEPTH`. More than `_MAX_FILE_COUNT` raise `LimitError`.
    """
    file_paths: list[str] = []
    directories = [root_directory]
    for _ in range(_MAX_DIRECTORY_DEPTH):
        entry_paths = [path for directory in directories for path in list_directory(directory)]
        if len(file_paths) + len(entry_paths) > _MAX_FILE_COUNT:
            raise LimitError(
                f'The directory "{root_directory}" contains more than {_MAX_FILE_COUNT:,} files. '
                "Select the directory of the satellite product."
            )
        directories = []
        for path in entry_paths:
            if subdirectory := resolve_vsi_directory(path):
                directories.append(subdirectory)
            else:
                file_paths.append(path)
    return file_paths


def read_metadata_file(path: str) -> str:
    """Return up to `_MAX_METADATA_BYTES` of the file `path`, decoded as UTF-8."""
    with translate_product_read_errors(path, strict=False):
        file_size = require_not_none(gdal.VSIStatL(path)).size
        byte_count = min(file_size, _MAX_METADATA_BYTES)
        handle = require_not_none(gdal.VSIFOpenL(path, "rb"))
        try:
            content = gdal.VSIFReadL(1, byte_count, handle) if byte_count else b""
        finally:
            gdal.VSIFCloseL(handle)
    return bytes(content or b"").decode("utf-8", "replace")
