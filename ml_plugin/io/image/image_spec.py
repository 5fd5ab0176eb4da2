"""The validated inputs of an image: its opened rasters, and its nodata and cloud settings."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Union

import numpy as np

from ...common.errors import MaxlikError, ParameterError
from ...common.layer_conversion import convert_layer
from ...core.arguments import check_argument_type, parse_flag
from ..products.discovery import ProductFinder
from ..products.product import SatelliteProduct
from ..raster.band_sources import BandSource
from ..raster.dataset import Raster, RasterFile

RasterLike = Union[str, "os.PathLike[str]", Raster]
ImageInput = Union[RasterLike, BandSource]

_RASTER_TYPES = (str, os.PathLike, Raster)
_INPUT_TYPES = (*_RASTER_TYPES, BandSource)


@dataclass(frozen=True, repr=False)
class Clouds:
    """The cloud mask of an `Image`: a band, and the values in it that mark pixels to exclude.

    Parameters
    ----------
    raster : str, os.PathLike, QgsRasterLayer or Raster, optional
        The raster that contains the mask. By default, `band` is a band of the image itself.
    band : int or None, default 1
        The 1-based number of the mask's band. With None, `values` apply to the quality band of the
        image's satellite product.
    values : str, default ""
        The values, ranges or bits to exclude, such as "2,4", "3,8-10" or "bits 0-4". A product's
        quality band needs none, and neither does a mask that has only one value other than 0.

    Attributes
    ----------
    raster, band, values
        The parameters, which are read-only.

    Raises
    ------
    ParameterError
        If an argument has the wrong type.
    """

    raster: RasterLike | None = None
    band: int | None = 1
    values: str = ""

    def __post_init__(self) -> None:
        if self.raster is not None:
            object.__setattr__(self, "raster", convert_layer(self.raster))
            check_argument_type("raster", self.raster, _RASTER_TYPES, "a path or a Raster")
        if self.band is not None:
            check_argument_type("band", self.band, Real, "a band number")
        check_argument_type("values", self.values, str, 'a string such as "2,4"')

    def __repr__(self) -> str:
        raster = "" if self.raster is None else f"{to_raster(self.raster)!r}, "
        return f"Clouds({raster}band={self.band!r}, values={self.values!r})"


@dataclass(frozen=True, eq=False)
class ImageSpec:
    """The arguments of `Image`, with every file opened and each product expanded to band files."""

    opened_inputs: tuple[RasterFile | BandSource, ...]
    products_by_file: Mapping[RasterFile, SatelliteProduct]
    has_product_input: bool  # an input was a product's directory, archive or metadata file
    keep_zeros: bool
    keep_fill: bool
    clouds: Clouds | None
    cloud_mask_file: RasterFile | None
    mask_clouds: bool

    @classmethod
    def from_arguments(
        cls,
        rasters: ImageInput | Sequence[ImageInput],
        nodata: float | None,
        keep_zeros: bool,
        keep_fill: bool,
        clouds: Clouds | None,
        mask_clouds: bool,
    ) -> ImageSpec:
        """Validate the arguments of `Image`, which documents them, and open their files."""
        inputs = _list_inputs(rasters)
        if nodata is not None:
            check_argument_type("nodata", nodata, Real, "a number")
        if clouds is not None:
            check_argument_type("clouds", clouds, Clouds, "a Clouds object")
        keep_zeros = parse_flag("keep_zeros", keep_zeros)
        keep_fill = parse_flag("keep_fill", keep_fill)
        mask_clouds = parse_flag("mask_clouds", mask_clouds)

        finder = ProductFinder()
        opened_inputs: list[RasterFile | BandSource] = []
        has_product_input = False
        for image_input in inputs:
            if isinstance(image_input, BandSource):
                opened_inputs.append(image_input)
            else:
                files, is_product = _open_raster_or_product(to_raster(image_input), nodata, finder)
                opened_inputs += files
                has_product_input |= is_product
        products_by_file = {
            file: product
            for file in opened_inputs
            if isinstance(file, RasterFile) and (product := finder.find_parent_product(file.path))
        }
        cloud_mask_file = None
        if clouds and clouds.raster is not None:
            cloud_mask_file = RasterFile(to_raster(clouds.raster))
        return cls(
            opened_inputs=tuple(opened_inputs),
            products_by_file=products_by_file,
            has_product_input=has_product_input,
            keep_zeros=keep_zeros or keep_fill,
            keep_fill=keep_fill,
            clouds=clouds,
            cloud_mask_file=cloud_mask_file,
            mask_clouds=mask_clouds,
        )

    @property
    def files(self) -> list[RasterFile]:
        """The inputs that are files."""
        return [file for file in self.opened_inputs if isinstance(file, RasterFile)]

    @property
    def band_sources(self) -> list[BandSource]:
        """The inputs that are band sources, which the caller may share with other images."""
        return [source for source in self.opened_inputs if isinstance(source, BandSource)]

    @property
    def n_bands(self) -> int:
        """The total number of bands of the inputs, before any are merged into a mosaic."""
        return sum(len(file.bands) for file in self.files) + len(self.band_sources)


def to_raster(raster: RasterLike) -> Raster:
    """Return `raster` if it is a `Raster`, and otherwise a `Raster` with that path."""
    return raster if isinstance(raster, Raster) else Raster(raster)


def _list_inputs(rasters: ImageInput | Sequence[ImageInput]) -> list[ImageInput]:
    """Return `rasters` as a non-empty list. Raise `ParameterError` for any other type of input."""
    rasters = convert_layer(rasters)
    if isinstance(rasters, _INPUT_TYPES):
        return [rasters]
    expected = "a path, a QgsRasterLayer, a Raster, or a list of them"
    if isinstance(rasters, np.ndarray) and (rasters.ndim != 1 or rasters.dtype.kind not in "UO"):
        raise ParameterError(
            f"`rasters` cannot be a numpy array of shape {rasters.shape}. Pass {expected}. To "
            "classify an array, use the methods of Signatures."
        )
    check_argument_type("rasters", rasters, Iterable, expected)
    inputs = [convert_layer(raster) for raster in rasters]
    if not inputs:
        raise ParameterError("No image was specified. Select a multiband raster or band files.")
    for index, image_input in enumerate(inputs):
        check_argument_type(f"rasters[{index}]", image_input, _INPUT_TYPES, "a path or a Raster")
    return inputs


def _open_raster_or_product(
    raster: Raster, nodata: float | None, finder: ProductFinder
) -> tuple[list[RasterFile], bool]:
    """Open `raster` or, if that fails, the band files of the products at its path.

    Return the files, and whether the path was that of a product.
    """
    try:
        return [RasterFile(raster, nodata)], False
    except MaxlikError:
        is_band_file = finder.find_parent_product(os.fspath(raster.path))
        products = [] if is_band_file else finder.find_products_at(raster.path)
        if not products:
            raise
    paths = [path for product in products for path in product.band_paths]
    return [RasterFile(replace(raster, path=path), nodata) for path in paths], True
