"""Conversion of complete satellite products to one reflectance mosaic."""

from __future__ import annotations

from collections.abc import Sequence

from ...common.errors import ProductError
from ...common.feedback import Feedback
from ..products.calibration import UnknownScaleError
from ..products.product import SatelliteProduct
from ..raster.dataset import Raster, RasterFile
from ..raster.mosaic import Mosaic
from ..raster.scene import Scene
from .mosaic_groups import intersect_scene_bands


def build_product_mosaic(
    products: Sequence[SatelliteProduct], mask_clouds: bool, feedback: Feedback
) -> Mosaic:
    """Return the reflectance mosaic of the bands that all `products` have.

    Where products overlap, the first valid pixel is used. With `mask_clouds`, cloudy pixels are
    not valid. Missing and excluded bands are reported to `feedback`.
    """
    scenes = [_build_reflectance_scene(product, mask_clouds, feedback) for product in products]
    intersected_scenes = intersect_scene_bands(scenes)
    shared_names = [band.name for band in intersected_scenes[0].bands]
    if not shared_names:
        raise ProductError(
            "The satellite products have no band in common. Check that each product is complete."
        )
    excluded_names = dict.fromkeys(
        band.name for scene in scenes for band in scene.bands if band.name not in shared_names
    )
    if excluded_names:
        feedback.warn(
            f"Bands excluded because not every product has them: {', '.join(excluded_names)}."
        )
    return Mosaic(intersected_scenes)


def _build_reflectance_scene(
    product: SatelliteProduct, mask_clouds: bool, feedback: Feedback
) -> Scene:
    """Return the calibrated spectral bands of `product`, with its cloud masks if `mask_clouds`."""
    files = [RasterFile(Raster(path)) for path in product.band_paths]
    try:
        scene = product.build_scene(files, as_reflectance=True)
    except UnknownScaleError as error:
        raise ProductError(f"{product.display_name} cannot be prepared. {error}") from None
    feedback.info(f"{product.display_name}, as {product.reader.units}.")
    if missing_names := product.find_missing_bands():
        feedback.info(f"The satellite product lacks the bands {', '.join(missing_names)}.")
    if mask_clouds:
        scene.masks = product.build_cloud_masks(scene.grid)
        if not product.cloud_mask_path:
            feedback.warn(product.missing_cloud_mask_warning)
    return scene
