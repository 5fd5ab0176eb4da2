"""How a GDAL dataset is stored: its files, its block shape, and whether direct I/O can read it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager

from osgeo import gdal

from .band import get_stored_dtype

_MAX_VRT_DEPTH = 8
_DIRECT_IO_OPTION = "GTIFF_DIRECT_IO"


def is_envi_truncated(dataset: gdal.Dataset) -> bool:
    """Return whether the uncompressed ENVI `dataset` is shorter than its header specifies.

    GDAL would read the missing bytes as zeros.
    """
    header = dataset.GetMetadata("ENVI")
    file_status = gdal.VSIStatL(dataset.GetFileList()[0])
    n_values = dataset.RasterXSize * dataset.RasterYSize * dataset.RasterCount
    data_bytes = n_values * get_stored_dtype(dataset.GetRasterBand(1)).itemsize
    is_uncompressed = header.get("file_compression", "0") == "0"
    return bool(
        is_uncompressed and file_status.size < data_bytes + int(header.get("header_offset", 0))
    )


def read_storage_layout(dataset: gdal.Dataset, depth: int = 0) -> tuple[list[str], tuple[int, int]]:
    """Return the file paths of `dataset`, and the (n_rows, n_columns) of its decoded blocks.

    The sources of a VRT are searched recursively, and `depth` is the current nesting level.
    """
    paths = dataset.GetFileList() or []
    block_width, block_height = dataset.GetRasterBand(1).GetBlockSize()
    block_shape = block_height, block_width
    if dataset.GetDriver().ShortName != "VRT" or depth == _MAX_VRT_DEPTH:
        return paths, block_shape
    source_paths = [path for path in paths if path != dataset.GetDescription()]
    # A mosaic can have thousands of sources, so only the first one and nested VRTs are opened.
    vrt_paths = [path for path in source_paths[1:] if path.lower().endswith(".vrt")]
    for path in source_paths[:1] + vrt_paths:
        source = gdal.OpenEx(path, gdal.OF_RASTER) if gdal.IdentifyDriver(path) else None
        if source and source.RasterCount:
            nested_paths, source_block_shape = read_storage_layout(source, depth + 1)
            paths = paths + nested_paths
            if path == source_paths[0] and source.RasterXSize == dataset.RasterXSize:
                block_shape = source_block_shape
    return paths, block_shape


def has_uncompressed_tiles(dataset: gdal.Dataset) -> bool:
    """Return whether `dataset` is a local GeoTIFF of uncompressed tiles, which suits direct I/O.

    Strips are slower with direct I/O.
    """
    block_width, _ = dataset.GetRasterBand(1).GetBlockSize()
    return bool(
        dataset.GetDriver().ShortName == "GTiff"
        and not dataset.GetMetadataItem("COMPRESSION", "IMAGE_STRUCTURE")
        and block_width != dataset.RasterXSize
        and os.path.isfile(dataset.GetDescription())
    )


@contextmanager
def enable_direct_io() -> Iterator[None]:
    """Set GTIFF_DIRECT_IO for the GeoTIFFs that this thread opens, unless the user has set it.

    Such a dataset reads only the requested rows, and bypasses GDAL's block cache.
    """
    set_thread_option = getattr(gdal, "SetThreadLocalConfigOption", None)  # since GDAL 3.4
    is_set_by_user = gdal.GetConfigOption(_DIRECT_IO_OPTION) is not None
    if is_set_by_user or set_thread_option is None:
        yield
        return
    set_thread_option(_DIRECT_IO_OPTION, "YES")
    try:
        yield
    finally:
        set_thread_option(_DIRECT_IO_OPTION, None)
