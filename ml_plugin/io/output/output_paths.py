"""Checks that an output path is writable, and that writing it destroys no other data."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Optional, Union

from ...common.errors import OutputError, ParameterError
from ..gdal_utils import translate_gdal_errors
from ..paths import Location, is_database, list_same_stem_sidecars, list_sidecar_paths
from ..vector.reader import list_layer_names
from .qml_styles import can_replace_style

# A path, which may end in "|layername=...". None and "" mean that the output is not requested.
OutputPath = Optional[Union[str, "os.PathLike[str]"]]

# Files with these suffixes are assumed not to own the .qml file of the same stem.
_UNSTYLED_SUFFIXES = {".qml", ".json", ".html", ".csv"}


class TemporaryOutput(NamedTuple):
    """A temporary output file at `path`, which the caller will copy to `destination`.

    The copy either replaces the destination or, if `replaces_destination` is false, adds to it.
    """

    path: str
    destination: Location
    replaces_destination: bool = True

    def __fspath__(self) -> str:
        return self.path


def to_output_uri(name: str, output_path: object) -> str:
    """Return `output_path` as a string, or raise `ParameterError` for the parameter `name`."""
    uri = os.fspath(output_path) if isinstance(output_path, os.PathLike) else output_path
    if not isinstance(uri, str):
        raise ParameterError(
            f"{name.upper()} must be an output path, but has type {type(uri).__name__}. Pass a "
            "string or a pathlib.Path."
        )
    return uri


def resolve_output_path(output_uri: str | os.PathLike[str]) -> Path:
    """Return the absolute file path of `output_uri`, without symbolic links or a layer name."""
    return Path(os.path.realpath(Location.parse(output_uri).path))


def check_output_conflicts(
    output_paths: Iterable[str | os.PathLike[str]], inputs: list[Location]
) -> None:
    """Raise `OutputError` if `output_paths` would overwrite each other or one of `inputs`.

    For a `TemporaryOutput`, its destination is checked, and must also be writable.
    """
    used_paths: set[str] = set()
    for output_path in output_paths:
        if isinstance(output_path, TemporaryOutput):
            location = output_path.destination
        else:
            location = Location.parse(output_path)
        # File names are case-insensitive on Windows and macOS.
        normalized_path = str(resolve_output_path(location.path)).casefold()
        if normalized_path in used_paths:
            raise OutputError(
                f'Two outputs have the same path, "{location}". Use a different file for each.'
            )
        used_paths.add(normalized_path)
        if any(map(location.would_overwrite, inputs)):
            can_add_layer = is_database(location.path) and not location.layer_name
            raise OutputError(
                f'The output "{location}" is also an input, or a part of one. Use another path'
                + (", or specify a new layer in that file." if can_add_layer else ".")
            )
        if isinstance(output_path, TemporaryOutput):
            _check_destination(output_path)


def check_standalone_file(output_uri: str) -> None:
    """Raise `OutputError` if `output_uri` is a database or a layer, as only a table may be."""
    path, layer_name = Location.parse(output_uri)
    if layer_name or is_database(path):
        raise OutputError(
            f'Only a table can be written as a layer of "{path}". Replace "{output_uri}" with the '
            "path of a separate file."
        )


def check_writable(output_uri: str) -> None:
    """Raise `OutputError` unless `output_uri` can be written without damaging another dataset."""
    path = resolve_output_path(output_uri)
    _check_output_directory(output_uri)
    shapefile_paths = path.with_suffix(".shp"), path.with_suffix(".SHP")
    if path.suffix.lower() == ".dbf" and any(map(os.path.exists, shapefile_paths)):
        raise OutputError(f'"{output_uri}" is a part of a Shapefile. Use another file name.')
    if not os.path.exists(path):
        if sidecar_path := next(filter(os.path.exists, list_same_stem_sidecars(path)), None):
            raise OutputError(
                f'"{output_uri}" would overwrite the sidecar file "{sidecar_path.name}", which '
                "belongs to another dataset or to a deleted one. Use another file name."
            )
        return
    if not path.is_file() or not os.access(path, os.W_OK):
        raise OutputError(f'"{output_uri}" is a directory or is read-only. Use another path.')
    if is_database(str(path)):
        return  # a database is updated in place, which works while it is open
    with translate_gdal_errors(
        f'"{output_uri}" cannot be replaced',
        "If it is open in QGIS or another program, close it there. Otherwise, use another path.",
        error_type=OutputError,
    ):
        for file_path in filter(os.path.exists, [path, *list_sidecar_paths(path)]):
            os.rename(file_path, file_path)  # fails on Windows while a program has the file open


def move_staged_files(staged_path: Path, output_path: Path) -> None:
    """Move `staged_path` to `output_path`, and the other files in its directory next to that.

    The sidecar files of the replaced dataset are deleted. For a database that was updated in place,
    `staged_path` does not exist, and only the other files are moved.
    """
    new_sidecar_paths = [path for path in staged_path.parent.iterdir() if path != staged_path]
    if staged_path.exists():
        staged_path.replace(output_path)
        for stale_path in filter(os.path.exists, list_sidecar_paths(output_path)):
            stale_path.unlink()
    for sidecar_path in new_sidecar_paths:
        sidecar_path.replace(output_path.parent / sidecar_path.name)


def has_style_conflict(output_uri: str, qml: str) -> bool:
    """Return whether writing `qml` to the .qml file of `output_uri` would restyle another layer.

    Datasets with the same stem, such as rois.gpkg and rois.tif, have the same .qml file. That of a
    database applies to all its layers.
    """
    path = resolve_output_path(output_uri)
    if is_database(str(path)):
        layer_name = (Location.parse(output_uri).layer_name or Path(output_uri).stem).casefold()
        if any(name.casefold() != layer_name for name in list_layer_names(str(path))):
            return True
    style_path = path.with_suffix(".qml")
    sibling_suffixes = {
        sibling_path.suffix
        for sibling_path in path.parent.glob(glob.escape(path.stem) + ".*")
        if sibling_path.stem == path.stem and sibling_path != path
    }
    if not style_path.is_file() or sibling_suffixes <= _UNSTYLED_SUFFIXES:
        return False
    return not (path.exists() and can_replace_style(style_path.read_text("utf-8", "replace"), qml))


def _check_destination(output: TemporaryOutput) -> None:
    """Raise `OutputError` if the destination of `output` is a file that cannot be written."""
    path = output.destination.path
    if not Path(path).suffix:  # a database server, and not a file
        return
    _check_output_directory(path)
    if output.replaces_destination and not os.path.isdir(path):
        check_writable(path)


def _check_output_directory(output_uri: str) -> None:
    """Raise `OutputError` if the directory of `output_uri` does not exist."""
    if not os.path.isdir(resolve_output_path(output_uri).parent):
        raise OutputError(
            f'The directory of "{output_uri}" does not exist. Create it, or use another path.'
        )
