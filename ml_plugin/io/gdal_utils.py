"""Wrappers for GDAL's error handling and for its in-memory file system, /vsimem.

They work with and without `gdal.UseExceptions()`. That setting is process-wide and shared with
other plugins, so it is never changed. GDAL's error handler stack is per thread.
"""

from __future__ import annotations

import gc
import threading
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TypeVar

import numpy as np
from osgeo import gdal, gdal_array

from ..common.errors import MaxlikError, OutputError, ReadError

_T = TypeVar("_T")


class _GarbageCollectionState(threading.local):
    """Tracks whether Python's garbage collector is running on the current thread.

    A collection can start at any line, and can destroy other code's datasets and feature
    iterators. The GDAL errors that this causes are unrelated to the current operation.
    """

    is_running = False

    def on_phase_change(self, phase: str, _info: object) -> None:
        """Record the `phase`, "start" or "stop", that `gc.callbacks` reports."""
        self.is_running = phase == "start"


_garbage_collection = _GarbageCollectionState()
gc.callbacks.append(_garbage_collection.on_phase_change)


@contextmanager
def translate_gdal_errors(
    problem: str,
    hint: str,
    *,
    strict: bool = True,
    include_cause: bool = True,
    error_type: type[MaxlikError] = ReadError,
) -> Iterator[None]:
    """Raise `error_type` for a GDAL error, `RuntimeError` or `OSError` in the `with` block.

    The message is "`problem` (cause). `hint`". The cause is the first line of the first error, and
    is omitted unless `include_cause`. Unless `strict`, GDAL errors that raise no exception are
    ignored.
    """
    error_messages: list[str] = []

    def record_error(error_level: int, _error_number: int, message: str) -> None:
        """Store `message` if `error_level` is a failure outside garbage collection."""
        if error_level >= gdal.CE_Failure and not _garbage_collection.is_running:
            error_messages.append(message)

    has_raised = False
    gdal.PushErrorHandler(record_error)
    try:
        yield
    except (RuntimeError, OSError) as error:
        error_messages.append(getattr(error, "strerror", None) or str(error))
        has_raised = True
    finally:
        gdal.PopErrorHandler()
    if has_raised or (strict and error_messages):
        cause = error_messages[0].strip().partition("\n")[0].rstrip(".")
        message = f"{problem} ({cause}). {hint}" if include_cause else f"{problem}. {hint}"
        raise error_type(message) from None


def require_not_none(result: _T | None) -> _T:
    """Return `result` of a GDAL call, or raise `RuntimeError` if it is None.

    With exceptions disabled, GDAL signals failure by returning None.
    """
    if result is None:
        raise RuntimeError("GDAL gave no error message")
    return result


def translate_write_errors(path: object) -> AbstractContextManager[None]:
    """Return a `translate_gdal_errors` context that raises `OutputError` for the file `path`."""
    hint = (
        "Check that the disk has free space, that the directory is writable, and that no other "
        "program has the file open."
    )
    return translate_gdal_errors(f'"{path}" cannot be written', hint, error_type=OutputError)


@contextmanager
def create_vsimem_directory() -> Iterator[str]:
    """Yield the path of a new /vsimem directory, which is deleted with its files on exit."""
    directory = f"/vsimem/{uuid.uuid4().hex}"
    gdal.Mkdir(directory, 0o700)
    try:
        yield directory
    finally:
        for name in gdal.ReadDir(directory) or ():
            gdal.Unlink(f"{directory}/{name}")
        gdal.Rmdir(directory)


def read_vsimem_files(directory: str) -> dict[str, bytes]:
    """Return the content of each file in the /vsimem `directory`, by file name."""
    contents_by_name = {}
    for name in gdal.ReadDir(directory):
        path = f"{directory}/{name}"
        handle = gdal.VSIFOpenL(path, "rb")
        contents_by_name[name] = gdal.VSIFReadL(1, gdal.VSIStatL(path).size, handle) or b""
        gdal.VSIFCloseL(handle)
    return contents_by_name


def encode_png(pixels: np.ndarray) -> bytes:
    """Return a PNG file of the uint8 RGBA `pixels` (n_rows, n_columns, 4), encoded in /vsimem."""
    bands = np.ascontiguousarray(pixels.transpose(2, 0, 1))
    with create_vsimem_directory() as directory, translate_write_errors("Report image"):
        driver, dataset = gdal.GetDriverByName("PNG"), gdal_array.OpenArray(bands)
        require_not_none(driver.CreateCopy(f"{directory}/image.png", dataset, options=["ZLEVEL=2"]))
        return read_vsimem_files(directory)["image.png"]
