"""Selection of the change detection method from METHOD, the signatures and the two rasters."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.errors import ChangeDetectionError, ParameterError
from ...common.feedback import Feedback
from ...common.options import Method
from ...core.classification.signatures import Signatures
from ...core.heuristics import raster_type
from ...io.image.image import Image
from ...io.raster.stored_legend import StoredLegend
from .inputs import ImagePair, select_common_bands
from .patch_sampler import PatchSampler
from .settings import DetectChangeSettings

# A band that has no legend and more distinct values than this may be an image.
MAX_INFERRED_CLASSES = 64
# An image with more speckled bands than this is not necessarily SAR.
MAX_POLARIZATIONS = 2
_METHOD_HINT = (
    "Set METHOD to post-classification comparison for class maps, to SAR ratio for SAR images, or "
    "to spectral change for other images."
)


class MethodSelection(NamedTuple):
    """A method other than `Method.AUTOMATIC`, with the inputs that it uses.

    If `signatures` is None, `images` have been reduced to their common bands. Otherwise their
    bands have yet to be matched to the signatures.
    """

    method: Method
    images: ImagePair
    signatures: Signatures | None


def select_method(
    images: ImagePair,
    signatures: Signatures | None,
    settings: DetectChangeSettings,
    sampler: PatchSampler,
    feedback: Feedback,
) -> MethodSelection:
    """Return the method that `settings` requests, or else the one that suits the inputs.

    `signatures` are those of the before date. `sampler` reads pixels only if the metadata of
    `images` do not determine the method. `feedback` is warned if `signatures` are ignored.
    """
    method = settings.method
    if signatures and _should_use_signatures(images, signatures, method):
        if method == Method.AUTOMATIC:
            method = Method.JOINT
        return MethodSelection(method, images, signatures)
    if method == Method.JOINT:
        raise ParameterError(
            "METHOD is joint classification, which needs signatures. Run Train signatures, and set "
            "SIGNATURES to its output."
        )
    if signatures:
        feedback.warn("SIGNATURES is ignored, because the method does not classify the inputs.")
    images = select_common_bands(images, settings.bands, feedback)
    if method == Method.AUTOMATIC:
        method = _infer_method(images, sampler)
    return MethodSelection(method, images, None)


def is_sar_pair(images: ImagePair, sampler: PatchSampler) -> bool:
    """Return whether `images` are SAR, by their band names or else by the patches of `sampler`."""
    if all(map(_has_polarization_names, images)):
        return True
    if len(images.before.selected_indices) > raster_type.MAX_SAR_BANDS:
        return False
    return raster_type.is_likely_sar(sampler.read_large_patches(images))


def has_stored_legend(image: Image) -> bool:
    """Return whether the first selected band of `image` has a legend."""
    return bool(StoredLegend.from_source(image.selected_bands[0]).legend)


def build_ambiguous_raster_error(image: Image) -> ChangeDetectionError:
    """Return the error for a single-band `image` that may hold either classes or measurements."""
    return ChangeDetectionError(
        f'Cannot determine whether "{image.name}" is a class map or an image. {_METHOD_HINT}'
    )


def _should_use_signatures(images: ImagePair, signatures: Signatures, method: Method) -> bool:
    """Return whether the requested `method` classifies `images` with `signatures`.

    The dialog fills in the most recent signatures even if the inputs are two class maps, so the
    automatic method ignores multiband signatures for single-band inputs.
    """
    if method != Method.AUTOMATIC:
        return method in (Method.COMPARISON, Method.JOINT)
    has_multiband_image = any(len(image.selected_indices) > 1 for image in images)
    return has_multiband_image or len(signatures.used_band_indices) == 1


def _infer_method(images: ImagePair, sampler: PatchSampler) -> Method:
    """Return the method for `images` without signatures.

    Raise `ChangeDetectionError` if more than one method is plausible.
    """
    n_before_bands, n_after_bands = (len(image.selected_indices) for image in images)
    if n_before_bands == n_after_bands == 1:
        return _infer_single_band_method(images, sampler)
    if 1 in (n_before_bands, n_after_bands):
        raise ChangeDetectionError(
            f"One input has a single band and the other has several: BEFORE has {n_before_bands} "
            f"and AFTER has {n_after_bands}. {_METHOD_HINT}"
        )
    if not is_sar_pair(images, sampler):
        return Method.SPECTRAL
    if n_before_bands > MAX_POLARIZATIONS and not _has_polarization_names(images.before):
        raise ChangeDetectionError(
            f'"{images.before.name}" appears to be SAR, but has {n_before_bands} bands. If it is '
            "SAR, set METHOD to SAR ratio and BANDS to its polarisations. Otherwise, set METHOD to "
            "spectral change."
        )
    return Method.SAR_RATIO


def _infer_single_band_method(images: ImagePair, sampler: PatchSampler) -> Method:
    """Return comparison if the single-band `images` are class maps, or SAR ratio if they are SAR.

    Raise `ChangeDetectionError` if either appears to hold other continuous values.
    """
    if all(map(has_stored_legend, images)):
        return Method.COMPARISON
    patches = sampler.read_large_patches(images)
    has_many_values = all(
        len(np.unique(pixels)) > MAX_INFERRED_CLASSES for pixels in patches.gather_valid_pixels()
    )
    if has_many_values and is_sar_pair(images, sampler):
        return Method.SAR_RATIO
    for image, (band_values,) in zip(images, patches.arrays):
        if has_stored_legend(image):
            continue
        if raster_type.is_likely_continuous(band_values, patches.dense_valid_mask):
            raise build_ambiguous_raster_error(image)
    return Method.COMPARISON


def _has_polarization_names(image: Image) -> bool:
    """Return whether the selected bands of `image` are named as polarisations, such as VV."""
    return raster_type.has_polarization_names([band.name for band in image.selected_bands])
