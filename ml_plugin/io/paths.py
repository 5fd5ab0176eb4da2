"""Dataset locations and sidecar files, for checking that an output does not overwrite an input."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from osgeo import gdal

from .gdal_utils import translate_gdal_errors

# The layer name of a raster. Writing a table to a GeoPackage never replaces its raster tiles.
RASTER_LAYER_SENTINEL = "(raster)"

# Sidecar suffixes that are appended to the full file name, as in map.tif.ovr.
_APPENDED_SIDECAR_SUFFIXES = (".aux.xml", ".ovr", ".msk", ".vat.dbf", ".vat.cpg", "-wal", "-shm")
# Sidecar suffixes that replace the suffix of the main file, as in rois.shp and rois.dbf.
_SAME_STEM_SIDECAR_SUFFIXES = {
    ".shp": (".shx", ".dbf", ".prj", ".qpj", ".cpg", ".qix", ".sbn", ".sbx"),
    ".dbf": (".cpg",),
    ".csv": (".csvt",),
    ".gml": (".xsd", ".gfs"),
    ".tab": (".dat", ".map", ".id", ".ind"),
    ".mif": (".mid",),
}
_DATABASE_SUFFIXES = (".gpkg", ".sqlite", ".db", ".gdb", "")
# Group 1 is the path after one or more of GDAL's archive prefixes.
_VSI_ARCHIVE_PATTERN = re.compile(r"(?:/vsi(?:zip/|tar/|gzip/|7z/|rar/|subfile/[^,]*,))+(.*)")


class Location(NamedTuple):
    """A file, directory or database, or one layer of it."""

    path: str
    layer_name: str = ""  # "" denotes all layers

    @classmethod
    def parse(cls, source: str | os.PathLike[str]) -> Location:
        """Return the location of `source`: a path, or a QGIS URI like "a.gpkg|layername=rois"."""
        path, _, layer_name = os.fspath(source).partition("|layername=")
        return cls(path, layer_name)

    def __str__(self) -> str:
        return f"{self.path}|layername={self.layer_name}" if self.layer_name else self.path

    def would_overwrite(self, location: Location) -> bool:
        """Return whether writing to this location would replace or delete data of `location`."""
        is_database_layer = self.layer_name and Path(self.path).suffix.lower() in _DATABASE_SUFFIXES
        if is_database_layer and (
            is_same_file(self.path, location.path) or self.path == location.path
        ):
            return location.layer_name.casefold() in ("", self.layer_name.casefold())
        replaced_paths = [path for path in list_dataset_paths(self) if os.path.exists(path)]
        return bool(replaced_paths) and any(
            is_same_file(replaced_path, path)
            for path in list_dataset_paths(location)
            for replaced_path in replaced_paths
        )


def collect_path_locations(*arguments: object) -> list[Location]:
    """Return the locations of the paths among `arguments`, skipping None and in-memory objects."""
    return [
        Location(os.fspath(argument))
        for argument in arguments
        if isinstance(argument, (str, os.PathLike))
    ]


def is_same_file(path_a: str | Path, path_b: str | Path) -> bool:
    """Return whether `path_a` and `path_b` are the same existing file.

    The comparison resolves links, mapped drives and case-insensitive file systems.
    """
    return os.path.exists(path_a) and os.path.exists(path_b) and os.path.samefile(path_a, path_b)


def is_database(path: str) -> bool:
    """Return whether `path` is an existing GeoPackage or SQLite file, with any number of layers."""
    if Path(path).suffix.lower() not in _DATABASE_SUFFIXES or not os.path.isfile(path):
        return False
    driver = gdal.IdentifyDriver(path)
    return driver is not None and driver.ShortName in ("GPKG", "SQLite")


def list_sidecar_paths(path: Path) -> list[Path]:
    """Return all possible sidecar paths of the dataset `path`, whether or not they exist."""
    appended_paths = [Path(f"{path}{suffix}") for suffix in _APPENDED_SIDECAR_SUFFIXES]
    return [*appended_paths, *list_same_stem_sidecars(path)]


def list_same_stem_sidecars(path: Path) -> list[Path]:
    """Return the possible sidecar paths that differ from `path` only in their suffix.

    Such a file can also belong to another dataset with the same stem.
    """
    suffixes = _SAME_STEM_SIDECAR_SUFFIXES.get(path.suffix.lower(), ())
    return [
        path.with_suffix(variant) for suffix in suffixes for variant in (suffix, suffix.upper())
    ]


def list_dataset_paths(location: Location) -> list[Path]:
    """Return every path that may hold data of `location`, including archives and VRT sources."""
    path = _find_archive_path(location.path) or Path(location.path)
    if os.path.isdir(path):  # such as a directory of Shapefiles
        return [path, *(file for file in path.iterdir() if location.layer_name in ("", file.stem))]
    dataset_paths = [path, *list_sidecar_paths(path)]
    if path.suffix.lower() == ".vrt" and location.layer_name != RASTER_LAYER_SENTINEL:
        for source_path in map(Path, _list_vector_vrt_files(path)):
            dataset_paths += [source_path, *list_sidecar_paths(source_path)]
    return dataset_paths


def _find_archive_path(path: str) -> Path | None:
    """Return the archive on disk that contains `path`, such as /vsizip/a.zip/B4.tif, or None."""
    match = _VSI_ARCHIVE_PATTERN.match(path)
    if not match:
        return None
    member_path = Path(re.sub("[{}]", "", match[1]))
    return next(filter(os.path.isfile, (member_path, *member_path.parents)), None)


def _list_vector_vrt_files(vrt_path: Path) -> list[str]:
    """Return the files that the vector VRT `vrt_path` reads, or [] if it does not exist."""
    with translate_gdal_errors(f'"{vrt_path}" cannot be read', "Check its sources.", strict=False):
        dataset = gdal.OpenEx(str(vrt_path), gdal.OF_VECTOR) if vrt_path.exists() else None
        return [] if dataset is None else dataset.GetFileList() or []
