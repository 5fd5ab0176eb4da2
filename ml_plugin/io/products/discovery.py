"""Discovery of satellite products from an archive, a directory, a metadata file or a band file.

File names and directory layouts come from the readers in `sensors.READERS`.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from functools import lru_cache

from osgeo import gdal

from ...common.errors import ProductError
from .product import SatelliteProduct
from .product_files import (
    ProductFiles,
    get_basename,
    list_directory,
    list_files_recursively,
    resolve_vsi_directory,
    to_posix_path,
)
from .reader import ProductReader
from .sensors import READERS, format_supported_sensors

_RASTER_SUFFIX_PATTERN = re.compile(r"\.(tiff?|jp2|vrt|img)$", re.IGNORECASE)


def find_products(sources: Iterable[str | os.PathLike[str]]) -> list[SatelliteProduct]:
    """Return the distinct products that the archives, directories or files in `sources` denote.

    Raise `ProductError` if a source denotes none.
    """
    finder = ProductFinder()
    products = []
    for source in sources:
        source_products = finder.find_products_at(source)
        if not source_products:
            raise _build_no_product_error(os.fspath(source))
        products += source_products
    return _deduplicate_products(products)


class ProductFinder:
    """A product search that caches the products of each product directory."""

    def __init__(self) -> None:
        self._get_directory_products = lru_cache(maxsize=None)(_scan_product_directory)

    def find_parent_product(self, raster_path: str) -> SatelliteProduct | None:
        """Return the product of which `raster_path` is a band or a quality raster, or None."""
        path = to_posix_path(raster_path)
        file_name = get_basename(path)
        is_ancillary = any(reader.is_ancillary_raster(file_name) for reader in READERS)
        if not (is_ancillary or _is_asset_path(path)):
            return None
        products = self._get_directory_products(_get_product_directory(path))
        # Where the directory cannot be listed, the file is a product by itself.
        for product in products or _group_into_products([path], [path]):
            if path in product.product_files.paths and (
                is_ancillary or product.reader.parse_asset_name(path)
            ):
                return product
        return None

    def find_products_at(self, source: str | os.PathLike[str]) -> list[SatelliteProduct]:
        """Return the products that `source` contains (a directory or archive) or belongs to."""
        path = to_posix_path(_resolve_subdataset(os.fspath(source)))
        if parent_product := self.find_parent_product(path):
            return [parent_product]
        if directory := resolve_vsi_directory(path):
            return self._find_products_recursively(directory)
        if gdal.VSIStatL(path) is None or _RASTER_SUFFIX_PATTERN.search(path):
            return []
        for reader in READERS:
            if (container_directory := reader.get_container_directory(path)) is not None:
                return self.find_products_at(container_directory)
        products = self._get_directory_products(_get_product_directory(path))
        return _deduplicate_products(
            product for product in products if path in product.product_files.paths
        )

    def _find_products_recursively(self, root_directory: str) -> list[SatelliteProduct]:
        """Return the products in `root_directory`, its subdirectories and its archives."""
        product_directories = dict.fromkeys(
            _get_product_directory(path)
            for path in list_files_recursively(root_directory)
            if _RASTER_SUFFIX_PATTERN.search(path) and _is_asset_path(path)
        )
        return _deduplicate_products(
            product
            for directory in product_directories
            for product in self._get_directory_products(directory)
        )


def _resolve_subdataset(source: str) -> str:
    """Return the file path in `source` if it is a sensor's subdataset name, otherwise `source`."""
    paths = (reader.parse_subdataset_path(source) for reader in READERS)
    return next(filter(None, paths), source)


def _is_asset_path(path: str) -> bool:
    """Return whether any reader recognises the file name of `path`."""
    return any(reader.parse_asset_name(path) for reader in READERS)


def _is_product_subdirectory(path: str) -> bool:
    """Return whether any reader treats `path` as part of the product in its parent directory."""
    directory_name = get_basename(path)
    return any(reader.is_product_subdirectory(directory_name) for reader in READERS)


def _get_product_directory(path: str) -> str:
    """Return the directory that contains all rasters of the product of the file `path`."""
    directory = posixpath.dirname(path)
    while _is_product_subdirectory(directory):
        directory = posixpath.dirname(directory)
    return directory


def _list_product_files(directory: str) -> list[str]:
    """Return the paths in `directory`, its product subdirectories and its metadata directory."""
    paths = []
    for path in list_directory(directory):
        paths += _list_product_files(path) if _is_product_subdirectory(path) else [path]
    for reader in READERS:
        if (metadata_directory := reader.get_metadata_directory(directory)) is not None:
            return paths + list_directory(metadata_directory)
    return paths


def _scan_product_directory(directory: str) -> list[SatelliteProduct]:
    """Return the products whose product directory is `directory`."""
    paths = _list_product_files(directory)
    return _group_into_products(paths, [f"{directory}/", *paths])


def _group_into_products(paths: list[str], context_paths: list[str]) -> list[SatelliteProduct]:
    """Return the products that have spectral bands among `paths`, of one product directory.

    A reader applies only if one of `context_paths` contains its `required_path_pattern`.
    """
    products: list[SatelliteProduct] = []
    assigned_paths: set[str] = set()
    for reader in READERS:
        if any(re.search(reader.required_path_pattern, path) for path in context_paths):
            unassigned_paths = [path for path in paths if path not in assigned_paths]
            for product in _group_by_scene(reader, unassigned_paths):
                assigned_paths.update(product.band_paths)
                products.append(product)
    return products


def _group_by_scene(reader: ProductReader, paths: list[str]) -> list[SatelliteProduct]:
    """Return one product for each scene of `reader` that has spectral bands among `paths`.

    A file without a scene ID, such as some metadata, is assigned only if there is a single scene.
    """
    directories_by_scene = {
        asset.scene_id: _get_product_directory(path)
        for path in paths
        if (asset := reader.parse_asset_name(path))
    }
    is_single_scene = len(directories_by_scene) == 1
    products = []
    for scene_id, directory in directories_by_scene.items():
        scene_paths = tuple(
            path
            for path in paths
            if (is_single_scene or get_basename(path).startswith(scene_id))
            and not _has_different_scene_id(path, scene_id)
        )
        products.append(SatelliteProduct(reader, ProductFiles(directory, scene_id, scene_paths)))
    return [product for product in products if product.band_paths]


def _has_different_scene_id(path: str, scene_id: str) -> bool:
    """Return whether the file name of `path` starts with a scene ID other than `scene_id`.

    That scene may be of another sensor, or have no bands in the directory.
    """
    file_name = get_basename(path)
    if scene_id and file_name.startswith(scene_id):
        return False
    return any(re.match(reader.scene_prefix_pattern, file_name) for reader in READERS)


def _deduplicate_products(products: Iterable[SatelliteProduct]) -> list[SatelliteProduct]:
    """Return the first of `products` for each product directory and scene ID.

    A directory can hold one scene twice, such as in surface reflectance and in radiance.
    """
    products_by_scene: dict[tuple[str, str], SatelliteProduct] = {}
    for product in products:
        files = product.product_files
        products_by_scene.setdefault((files.product_directory, files.scene_id), product)
    return list(products_by_scene.values())


def _build_no_product_error(path: str) -> ProductError:
    """Return the error for a `path` at which no product was found."""
    if gdal.VSIStatL(path) is None:
        return ProductError(f'PRODUCTS: "{path}" does not exist. Check the path.')
    return ProductError(
        f'No band files of a known product were found at "{path}". The supported satellite '
        f"products are {format_supported_sensors()}, with their original file names. Check that "
        "the product is complete. Pass other rasters in EXTRA."
    )
