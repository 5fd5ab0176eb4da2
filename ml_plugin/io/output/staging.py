"""Atomic writing of the outputs of a job.

Each output is written to a hidden staging directory next to its final path, and all are moved to
their final paths only after the job has succeeded. An error, a cancellation or a killed process
leaves existing files unchanged.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import traceback
import uuid
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import TracebackType

from ...common.errors import MaxlikError
from ...common.feedback import Feedback
from ..gdal_utils import translate_write_errors
from ..geo.grid import Grid
from ..paths import Location, is_database
from .output_paths import (
    OutputPath,
    check_output_conflicts,
    check_standalone_file,
    check_writable,
    has_style_conflict,
    move_staged_files,
    resolve_output_path,
    to_output_uri,
)
from .raster_writer import RasterOutputSpec, RasterWriter, check_raster_format
from .table_writer import OutputTable, check_table_format, write_database_layer, write_table_file


class StagedOutputs:
    """A context manager that commits the outputs of a job on success, and otherwise discards them.

    `rasters`, `tables` and `texts` map the name of each output parameter to its path, or to None
    if it is not requested. No output may overwrite one of `inputs`. Every path has been checked
    once the context is entered, before any work is done.

    `uris` maps the names of the requested outputs to their paths, and `name in outputs` tests
    whether one is requested. `styles` maps output URIs to their QML.
    """

    def __init__(
        self,
        inputs: Iterable[Location],
        *,
        rasters: Mapping[str, OutputPath] | None = None,
        tables: Mapping[str, OutputPath] | None = None,
        texts: Mapping[str, OutputPath] | None = None,
    ) -> None:
        rasters, tables, texts = rasters or {}, tables or {}, texts or {}
        requested_paths = {
            name: path
            for name, path in {**rasters, **tables, **texts}.items()
            if path is not None and to_output_uri(name, path)
        }
        self.uris = {name: os.fspath(path) for name, path in requested_paths.items()}
        self.raster_names = [name for name in rasters if name in self.uris]
        check_output_conflicts(requested_paths.values(), list(inputs))
        for name, uri in self.uris.items():
            if name in tables:
                check_table_format(uri)
            else:
                check_standalone_file(uri)
            if name in rasters:
                check_raster_format(uri)
        self.styles: dict[str, str] = {}
        self._staged_paths: dict[str, Path] = {}
        self._staging_directories: list[Path] = []
        self._database_updates: list[Callable[[], None]] = []
        self._writers: dict[str, RasterWriter] = {}
        self._temporary_writers: list[RasterWriter] = []

    def __contains__(self, name: str) -> bool:
        return name in self.uris

    def __enter__(self) -> StagedOutputs:
        try:
            for name, uri in self.uris.items():
                check_writable(uri)
                staging_directory = self._create_staging_directory(uri)
                self._staged_paths[name] = staging_directory / resolve_output_path(uri).name
        except BaseException:
            self._remove_staged_files()
            raise
        return self

    def __exit__(
        self, error_type: object, error: BaseException | None, error_traceback: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._commit_outputs()
            elif isinstance(error, MaxlikError):
                # An interactive console retains the last exception. Its frames would keep files
                # open, which locks them on Windows.
                traceback.clear_frames(error_traceback)
        finally:
            self._remove_staged_files()

    def get_written_uri(self, name: str) -> str | None:
        """Return the path or URI of output `name`, or None if it was not requested or skipped."""
        return self.uris[name] if name in self._staged_paths else None

    def skip_output(self, name: str) -> None:
        """Leave the requested output `name` unwritten."""
        del self._staged_paths[name]

    def write_text(self, name: str, text: str) -> None:
        """Stage `text` as output `name`, in UTF-8."""
        with translate_write_errors(self.uris[name]):
            self._staged_paths[name].write_bytes(text.encode("utf-8", "replace"))

    def write_table(self, name: str, table: OutputTable, feedback: Feedback, qml: str = "") -> None:
        """Stage `table` as output `name`, with the optional style `qml`.

        An existing database keeps its other layers, and is updated only during the commit. Any
        other file is replaced.
        """
        uri = self.uris[name]
        location = Location.parse(uri)
        if is_database(location.path):
            self._database_updates.append(partial(write_database_layer, table, location, feedback))
        else:
            with translate_write_errors(uri):
                write_table_file(table, location, self._staged_paths[name], feedback)
        if qml:
            self.styles[uri] = qml

    def create_writers(
        self, specs: Mapping[str, RasterOutputSpec], grid: Grid
    ) -> dict[str, RasterWriter]:
        """Return a writer on `grid`, by name, for each raster in `specs` that is requested."""
        self._writers = {
            name: RasterWriter(spec, self._staged_paths[name], grid, self.uris[name])
            for name, spec in specs.items()
            if name in self
        }
        return dict(self._writers)

    def create_temporary_writer(self, spec: RasterOutputSpec, grid: Grid) -> RasterWriter:
        """Return a writer for an intermediate raster of `spec` on `grid`, deleted on exit."""
        first_raster_uri = self.uris[self.raster_names[0]] if self.raster_names else None
        directory = self._create_staging_directory(first_raster_uri)
        writer = RasterWriter(spec, directory / "temporary.tif", grid, str(directory))
        self._temporary_writers.append(writer)
        return writer

    def _create_staging_directory(self, output_uri: str | None) -> Path:
        """Create a hidden directory next to `output_uri`, or for None in the system's temp path."""
        # On Windows, `mkdtemp` retries for hours after "access denied", and the files in its
        # directory remain private to their creator after they are moved out.
        if output_uri:
            parent_directory, mode = resolve_output_path(output_uri).parent, 0o777
        else:
            parent_directory, mode = Path(tempfile.gettempdir()), 0o700
        directory = parent_directory / f".maxlik-{uuid.uuid4().hex[:8]}"
        with translate_write_errors(output_uri or parent_directory):
            directory.mkdir(mode)
        self._staging_directories.append(directory)
        return directory

    def _commit_outputs(self) -> None:
        """Finalise the rasters, stage the styles, update the databases and then move the files."""
        for name, writer in self._writers.items():
            self.styles[self.uris[name]] = writer.finalize()
        for name, staged_path in self._staged_paths.items():
            uri = self.uris[name]
            check_writable(uri)  # another program may have opened the file during the job
            if uri in self.styles and not has_style_conflict(uri, self.styles[uri]):
                with translate_write_errors(uri):
                    staged_path.with_suffix(".qml").write_bytes(self.styles[uri].encode())
        for update_database in self._database_updates:
            update_database()
        for name, staged_path in self._staged_paths.items():
            with translate_write_errors(self.uris[name]):
                move_staged_files(staged_path, resolve_output_path(self.uris[name]))

    def _remove_staged_files(self) -> None:
        """Close all writers and delete the staging directories, ignoring errors."""
        for writer in (*self._writers.values(), *self._temporary_writers):
            with suppress(MaxlikError):
                writer.close()
        for directory in self._staging_directories:
            shutil.rmtree(directory, ignore_errors=True)
