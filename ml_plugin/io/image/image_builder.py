"""Construction of the band sources, masks and grid of an image from its `ImageSpec`.

The files of a product form one scene, adjacent scenes form a mosaic, and all else is stacked in
input order.
"""

from __future__ import annotations

from collections import Counter
from enum import Enum, auto

from ...common.errors import GeoreferencingError
from ...common.limits import check_model_size
from ...core.band_names import COMMON_BAND_NAMES
from ..products.calibration import UnknownScaleError
from ..products.product import SatelliteProduct
from ..raster.band_sources import BandRole, BandSource, FileBand
from ..raster.dataset import RasterFile
from ..raster.masks import AllZeroMask, ImageMask
from ..raster.mosaic import Mosaic, MosaicBand
from ..raster.scene import Scene, select_common_grid
from .cloud_masks import CloudMaskBuilder
from .image_spec import ImageSpec
from .mosaic_groups import find_mosaic_groups, intersect_scene_bands

_FORMAT_V1_WARNING = (
    "The signatures have format version 1, so the product is read as digital numbers, without its "
    "cloud mask. Train again to mask clouds."
)


class ReadMode(Enum):
    """How files are read. It must be the mode in which the signatures were trained."""

    REFLECTANCE = auto()  # products are calibrated, and their bands have common band names
    DIGITAL_NUMBERS = auto()  # products keep their stored values and their file names
    FORMAT_V1 = auto()  # every band of every file, on the finest grid, as in signature format 1


class ImageBuilder:
    """Builds the `bands`, `masks` and `grid` of an image from `spec`, for one `read_mode`.

    Every source in `bands` is new, or is a copy of one in `spec`. So it can be configured until an
    `Image` that holds it is returned, without affecting any other image.
    """

    def __init__(self, spec: ImageSpec, read_mode: ReadMode) -> None:
        self.spec = spec
        self.read_mode = read_mode
        self.cloud_mask_builder = CloudMaskBuilder(spec)
        self.info_messages: list[str] = []
        self.warnings: list[str] = []
        self.masks: list[ImageMask] = []
        self.non_product_bands: list[FileBand] = []  # no sensor defines their fill value
        self._is_format_v1 = read_mode is ReadMode.FORMAT_V1
        self._source_copies = _copy_band_sources(spec.band_sources)

        scenes = self._build_scenes()
        self.bands = self._list_input_bands(scenes)
        if not self._is_format_v1:
            self.bands = self._merge_mosaics(self.bands, scenes)
        check_model_size(1, len(self.bands))
        self._add_cloud_masks()
        self.grid = select_common_grid(self.bands, min_band_count=1 if self._is_format_v1 else 2)
        self._check_cloud_mask_overlap()
        self._add_all_zero_mask()

    def _build_scenes(self) -> list[Scene]:
        """Return one scene per product and per other file, in the order of their first files."""
        product_scenes: dict[RasterFile, Scene] = {}
        for product, files in self._group_product_files().items():
            product_scenes.update(dict.fromkeys(files, self._build_product_scene(product, files)))
        scenes = (
            product_scenes.get(file) or self._build_file_scene(file) for file in self.spec.files
        )
        return list(dict.fromkeys(scenes))

    def _group_product_files(self) -> dict[SatelliteProduct, list[RasterFile]]:
        """Return the input files of each product of which a spectral band is an input.

        The files of any other product, and all files in `FORMAT_V1`, are read as ordinary rasters.
        """
        files_by_product: dict[SatelliteProduct, list[RasterFile]] = {}
        for file, product in self.spec.products_by_file.items():
            files_by_product.setdefault(product, []).append(file)
        files_by_product = {
            product: files
            for product, files in files_by_product.items()
            if any(map(product.is_spectral_file, files))
        }
        if not self._is_format_v1:
            return files_by_product
        if files_by_product and self.cloud_mask_builder.is_automatic:
            self.warnings.append(_FORMAT_V1_WARNING)
        return {}

    def _build_file_scene(self, file: RasterFile) -> Scene:
        """Return the scene of a non-product `file`. Bad bands are excluded, unless all are bad."""
        bands = FileBand.list_from_file(file)
        if not self._is_format_v1 or file not in self.spec.products_by_file:
            self.non_product_bands += bands
        if not self._is_format_v1 and not all(band.metadata.is_bad for band in bands):
            for band in bands:
                band.role = BandRole.BAD if band.metadata.is_bad else BandRole.SPECTRAL
        return Scene(file.name, [*bands])

    def _build_product_scene(self, product: SatelliteProduct, files: list[RasterFile]) -> Scene:
        """Return the scene of the `files` of `product`, with its cloud masks if they apply."""
        as_reflectance = self.read_mode is ReadMode.REFLECTANCE
        try:
            scene = product.build_scene(files, as_reflectance)
        except UnknownScaleError as error:
            self.warnings.append(f"{product.display_name} is read as digital numbers. {error}")
            as_reflectance = False
            scene = product.build_scene(files, as_reflectance)
        units = product.reader.units if as_reflectance else "digital numbers"
        message = f"{product.display_name}, as {units}."
        if self.cloud_mask_builder.is_automatic and product.cloud_mask_path:
            self.cloud_mask_builder.add_product_masks(product, scene)
            message += " Its cloud mask is applied."
        elif self.cloud_mask_builder.is_automatic:
            self.warnings.append(product.missing_cloud_mask_warning)
        self.info_messages.append(message)
        return scene

    def _list_input_bands(self, scenes: list[Scene]) -> list[BandSource]:
        """Return the bands of `scenes` and the copied band sources, in input order."""
        bands_by_file: dict[RasterFile, list[BandSource]] = {}
        for scene in scenes:
            for band in scene.bands:
                bands_by_file.setdefault(band.files[0], []).append(band)
        bands = []
        for image_input in self.spec.opened_inputs:
            if isinstance(image_input, RasterFile):
                bands += bands_by_file[image_input]
            else:
                bands.append(self._source_copies[image_input])
        return bands

    def _merge_mosaics(
        self, input_bands: list[BandSource], scenes: list[Scene]
    ) -> list[BandSource]:
        """Return `input_bands` with each group of adjacent `scenes` merged into a mosaic.

        A mosaic's bands replace those of its first scene. The masks of unmerged scenes are added to
        `masks`.
        """
        replacements = {source: source for source in self._source_copies.values()}
        bands_by_date = []
        for group in sorted(find_mosaic_groups(scenes), key=lambda group: scenes.index(group[0])):
            first_scene, bands = group[0], group[0].bands
            if len(group) == 1:
                self.masks += first_scene.masks
            else:
                mosaic = Mosaic(self._select_common_bands(group))
                first_scene, bands = mosaic.scenes[0], [*mosaic.bands]
                self.info_messages.append(
                    f'"{first_scene.name}" and {len(group) - 1} more have different footprints, so '
                    "they are read as one mosaic."
                )
            replacements.update(zip(first_scene.bands, bands))
            if first_scene.sensor_name:
                bands_by_date.append([band for band in bands if band.is_usable])
        _append_date_numbers(bands_by_date)
        return [replacements[band] for band in input_bands if band in replacements]

    def _select_common_bands(self, scenes: list[Scene]) -> list[Scene]:
        """Return `scenes` with only their common bands. Raise `GeoreferencingError` if none are."""
        common_scenes = intersect_scene_bands(scenes)
        if not common_scenes[0].bands:
            hint = " ".join(self.warnings) or "Select the same bands of each."
            raise GeoreferencingError(
                f'"{scenes[0].name}" and "{scenes[1].name}" are side by side, but cannot be '
                f"mosaicked: they have no common band on the same radiometric scale. {hint}"
            )
        return common_scenes

    def _add_cloud_masks(self) -> None:
        """Add the masks of the band that `spec.clouds` selects, and of bands with QA band names."""
        should_match_names = bool(self.spec.files) and not self._is_format_v1
        self.cloud_mask_builder.add_band_masks(self.bands, should_match_names)
        self.masks += self.cloud_mask_builder.masks
        self.info_messages += self.cloud_mask_builder.info_messages

    def _check_cloud_mask_overlap(self) -> None:
        """Raise `GeoreferencingError` if the cloud mask's raster does not overlap `grid`."""
        file = self.spec.cloud_mask_file
        if file and 0 in self.grid.compute_footprint_window(file.grid).shape:
            raise GeoreferencingError(
                f'The cloud mask "{file.name}" does not overlap the image. Check its CRS.'
            )

    def _add_all_zero_mask(self) -> None:
        """Mask all-zero pixels of a multiband image without declared nodata or `keep_zeros`."""
        spectral_bands = [band for band in self.bands if band.role is BandRole.SPECTRAL]
        has_declared_nodata = any(band.has_declared_nodata for band in self.bands)
        if len(spectral_bands) > 1 and not (self.spec.keep_zeros or has_declared_nodata):
            self.masks.append(AllZeroMask(spectral_bands))


def _copy_band_sources(sources: list[BandSource]) -> dict[BandSource, BandSource]:
    """Return a copy of each of `sources`. The bands of one mosaic share one copy of it."""
    mosaics = {source.mosaic for source in sources if isinstance(source, MosaicBand)}
    mosaic_copies = {mosaic: mosaic.copy() for mosaic in mosaics}
    return {
        source: mosaic_copies[source.mosaic].bands[source.band_index]
        if isinstance(source, MosaicBand)
        else source.copy()
        for source in sources
    }


def _append_date_numbers(bands_by_date: list[list[BandSource]]) -> None:
    """Rename the bands to "red 1", "red 2" and so on, if stacked products repeat a common name."""
    name_counts = Counter(
        band.name for bands in bands_by_date for band in bands if band.name in COMMON_BAND_NAMES
    )
    if any(count > 1 for count in name_counts.values()):
        for date_number, bands in enumerate(bands_by_date, 1):
            for band in bands:
                if band.name in COMMON_BAND_NAMES:
                    band.name = f"{band.name} {date_number}"
