"""Selection of an image's cloud masks: the user's mask, or else the image's quality bands."""

from __future__ import annotations

from collections.abc import Sequence

from ...common.errors import CloudMaskError
from ..products.product import SatelliteProduct
from ..products.sensors import find_quality_band_spec, is_auxiliary_band, list_quality_band_specs
from ..raster.band_sources import BandRole, BandSource, FileBand
from ..raster.masks import ImageMask
from ..raster.mosaic import MosaicBand
from ..raster.quality_bands import CloudMaskSpec, QualityBandSpec
from ..raster.scene import Scene
from .image_spec import Clouds, ImageSpec

# Quality bands are recognised by name only if at least this many spectral bands remain.
_MIN_SPECTRAL_BANDS = 2


class CloudMaskBuilder:
    """Collects the cloud masks of one image, and sets the roles of its quality bands.

    Attributes
    ----------
    is_automatic
        Whether the cloud masks come from the image's quality bands, not from a selected band.
    masks
        The masks of the full image. The masks of a product or a mosaic tile are on its `Scene`.
    mask_specs
        The cloud values that must be validated against the histograms of their masks.
    info_messages
        Lines for the log.
    """

    def __init__(self, image_spec: ImageSpec) -> None:
        self.clouds = image_spec.clouds
        self.cloud_mask_file = image_spec.cloud_mask_file
        has_selected_band = self.clouds is not None and self.clouds.band is not None
        self.is_automatic = image_spec.mask_clouds and not has_selected_band
        self.masks: list[ImageMask] = []
        self.mask_specs: list[CloudMaskSpec] = []
        self.info_messages: list[str] = []

    def add_product_masks(self, product: SatelliteProduct, scene: Scene) -> None:
        """Set the masks of `scene` to the cloud mask of `product`, with any CLOUD_VALUES."""
        scene.masks = product.build_cloud_masks(scene.grid)
        if self.clouds and scene.masks and scene.masks[0].sources:
            source = scene.masks[0].sources[0]
            mask_spec = _build_mask_spec(
                source, self.clouds.values, product.reader.quality_band_spec
            )
            self.mask_specs.append(mask_spec)
            scene.masks = [mask_spec.build_mask(source)]

    def add_band_masks(self, bands: Sequence[BandSource], by_name: bool) -> None:
        """Add the mask of the selected band and, if `by_name`, of the quality bands in `bands`.

        Call this after `add_product_masks` has been called for all products.
        """
        if self.clouds and self.clouds.band is not None:
            self._add_selected_band_mask(self.clouds, self.clouds.band, bands)
        if by_name:
            self._add_quality_band_masks(bands)
        if self.clouds and self.clouds.band is None and not (self.mask_specs or self.masks):
            raise CloudMaskError(
                "CLOUD_VALUES is set without a cloud mask. Set CLOUD_MASK or CLOUD_BAND."
            )

    def _add_quality_band_masks(self, bands: Sequence[BandSource]) -> None:
        """Recognise quality bands in `bands` by name, as in a stack or a clipped file.

        They get the role `QUALITY`. If `is_automatic`, those that encode clouds become masks.
        """
        spectral_bands = [band for band in bands if band.role is BandRole.SPECTRAL]
        specs_by_band = {
            band: spec for band in spectral_bands if (spec := find_quality_band_spec(band.name))
        }
        quality_bands = [
            band for band in spectral_bands if band in specs_by_band or is_auxiliary_band(band.name)
        ]
        if len(spectral_bands) - len(quality_bands) < _MIN_SPECTRAL_BANDS:
            return
        for band in quality_bands:
            band.role = BandRole.QUALITY
        if not self.is_automatic:
            return
        for band, spec in specs_by_band.items():
            values_text = self.clouds.values if self.clouds else spec.default_values
            self._add_mask(_build_mask_spec(band, values_text, spec))
            self.info_messages.append(
                f'Band "{band.name}" is {spec.display_name}. Masked values: {values_text}.'
            )

    def _add_selected_band_mask(
        self, clouds: Clouds, band_number: int, bands: Sequence[BandSource]
    ) -> None:
        """Add the mask of `clouds.values` on the 1-based `band_number`.

        The number refers to `cloud_mask_file` or, if there is none, to the image's `bands`.
        """
        mask_file = self.cloud_mask_file
        candidate_bands = bands if mask_file is None else FileBand.list_from_file(mask_file)
        n_bands = len(candidate_bands)
        is_only_image_band = mask_file is None and n_bands == 1
        if band_number not in range(1, n_bands + 1) or is_only_image_band:
            raise CloudMaskError(
                f"The cloud mask cannot be band {band_number} of {n_bands}. Check CLOUD_BAND."
            )
        source = candidate_bands[int(band_number) - 1]
        for band in bands:
            if band is source or (isinstance(band, FileBand) and band.is_same_band(source)):
                band.role = BandRole.CLOUD_MASK

        file_spec = None
        if mask_file is not None and band_number == 1:
            file_spec = find_quality_band_spec(mask_file.name, n_bands)
        spec = file_spec or find_quality_band_spec(source.name)
        values_text = clouds.values.strip()
        if values_text or spec is None:
            self._add_mask(_build_mask_spec(source, values_text, spec))
            return
        self.info_messages.append(
            f"The cloud mask is {spec.display_name}. Cloud and shadow are masked."
        )
        if file_spec:
            self.masks += file_spec.build_masks(candidate_bands)
        else:
            self._add_mask(_build_mask_spec(source, spec.default_values, spec))

    def _add_mask(self, mask_spec: CloudMaskSpec) -> None:
        """Add the mask of `mask_spec`, and record non-default values for validation.

        A band of a multiband mosaic masks each scene separately, so that a clear scene fills the
        clouds of an overlapping one.
        """
        source, spec = mask_spec.source, mask_spec.quality_band_spec
        if spec is None or mask_spec.values_text != spec.default_values:
            self.mask_specs.append(mask_spec)
        if isinstance(source, MosaicBand) and len(source.mosaic.bands) > 1:
            for scene, scene_band in zip(source.mosaic.scenes, source.scene_bands):
                scene.masks.append(mask_spec.build_mask(scene_band))
        else:
            self.masks.append(mask_spec.build_mask(source))


def _build_mask_spec(
    source: BandSource, values_text: str, spec: QualityBandSpec | None
) -> CloudMaskSpec:
    """Return the `CloudMaskSpec` of `values_text` on `source`, with the encoding `spec`."""
    return CloudMaskSpec(source, values_text, spec, list_quality_band_specs())
