"""Matching of an image to signatures or to another image, in bands, units and radiometric scale.

A *training index* refers to the bands of the training image, and an *image index* to the bands of
the image to classify.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..common.errors import BandError, RadiometryError
from ..common.feedback import Feedback
from ..common.formatting import format_count
from ..core.arrays.operations import subsample_evenly
from ..core.band_names import (
    BandSelection,
    extract_band_tokens,
    format_band_list,
    match_bands_across_sensors,
    match_bands_by_name,
    parse_bands,
)
from ..core.classification.signatures import Signatures
from ..core.heuristics.radiometry import (
    IGNORE_SCALE_HINT,
    check_mosaic_scene_scale,
    check_radiometric_scale,
    is_scale_mismatch_suspected,
)
from ..core.models.capabilities import SupportsMissingBands
from ..core.models.density import DensityModel
from ..engine.tasks.pixel_sampling import read_probe_windows
from ..io.geo.run_length_mask import RunLengthMask
from ..io.image.image import Image
from ..io.image.image_builder import ReadMode
from ..io.raster.band_sources import BandRole
from ..io.raster.mosaic import MosaicBand

_MAX_LISTED_BANDS = 13  # in a warning
_MAX_REFLECTANCE = 2  # larger class means are digital numbers
_N_CONFIRMATION_PROBES = 16  # windows that are read before an image is rejected
_MAX_CHECKED_SCENES = 30  # of a mosaic
_MIN_CHECKED_SCENE_PIXELS = 2_000


class MatchedImage(NamedTuple):
    """An image and signatures that have the same bands, in the same order."""

    image: Image
    signatures: Signatures  # marginalised over the bands that the image cannot provide


def select_read_mode(image: Image, signatures: Signatures | None) -> ReadMode:
    """Return the mode that reads `image` on the scale that `signatures` were trained on."""
    if signatures is None:
        return ReadMode.REFLECTANCE
    n_input_bands = image.spec.n_bands
    n_cloud_bands = sum(band.role is BandRole.CLOUD_MASK for band in image.bands)
    training_counts = {len(signatures.band_names), len(signatures.used_band_indices)}
    has_same_band_count = bool(training_counts & {n_input_bands, n_input_bands - n_cloud_bands})
    if signatures.is_format_v1 and has_same_band_count and not image.spec.has_product_input:
        return ReadMode.FORMAT_V1
    exceeds_reflectance = np.median(abs(signatures.model.means)) > _MAX_REFLECTANCE
    if exceeds_reflectance and not any(signatures.band_units):
        return ReadMode.DIGITAL_NUMBERS
    return ReadMode.REFLECTANCE


def warn_about_unusable_bands(image: Image, selection: BandSelection, feedback: Feedback) -> None:
    """Warn through `feedback` if `selection` names a quality or duplicate band of `image`.

    `BANDS` numbers all input bands, so a user who means the sensor's band numbers can select those.
    """
    selected_indices = parse_bands(selection, len(image.bands))
    unusable_indices = [
        index
        for index in selected_indices
        if image.bands[index].role in (BandRole.QUALITY, BandRole.DUPLICATE)
    ]
    if unusable_indices and len(selected_indices) < len(image.bands):
        feedback.warn(
            "BANDS counts the input files in order, not by the sensor's band numbers, so it "
            f"selects {format_band_list(image.band_names, unusable_indices)}. Quality and "
            "duplicate bands are excluded. Select only the files of the required bands as input."
        )


def match_band_order(
    expected_names: list[str], image: Image, band_indices: list[int], feedback: Feedback
) -> list[int]:
    """Return `band_indices` of `image`, reordered so that their names match `expected_names`.

    If the names do not match, the order is unchanged. `feedback` is told of either outcome.
    """
    if len(band_indices) == 1:
        return band_indices
    available_names = [image.band_names[index] for index in band_indices]
    order = match_bands_by_name(expected_names, available_names)
    if order is not None:
        if order != sorted(order):
            feedback.info(f'The bands of "{image.name}" are reordered to match by name.')
        return [band_indices[index] for index in order]
    expected_tokens = extract_band_tokens(expected_names)
    available_tokens = extract_band_tokens(available_names)
    message = f'The bands of "{image.name}" are matched by position.'
    if expected_tokens and available_tokens:
        token_pairs = list(zip(available_tokens, expected_tokens))[:_MAX_LISTED_BANDS]
        mismatches = ", ".join(
            f"{available} as {expected}"
            for available, expected in token_pairs
            if available != expected
        )
        feedback.warn(f"{message} Their names differ, so check this mapping: {mismatches}.")
    else:
        feedback.info(message)
    return band_indices


def match_image_to_signatures(
    image: Image,
    signatures: Signatures,
    feedback: Feedback,
    allow_missing_bands: bool = False,
    allowed_band_indices: Collection[int] | None = None,
) -> MatchedImage:
    """Return `image` and `signatures`, restricted to their common bands in the model's order.

    The model is marginalised over the bands that the image lacks, that are unusable in it, or that
    are not among the image indices `allowed_band_indices`. With `allow_missing_bands`, a pixel is
    valid if any band has data. Messages go to `feedback`. Raise `BandError` if no band remains.
    """
    image_index_of = _map_training_bands(image, signatures, feedback)
    model_indices = signatures.used_band_indices
    usable_indices = [
        index
        for index in model_indices
        if index in image_index_of and image.bands[image_index_of[index]].is_usable
    ]
    if unusable_indices := [index for index in model_indices if index not in usable_indices]:
        band_list = format_band_list(signatures.band_names, unusable_indices)
        if not usable_indices:
            role = image.bands[image_index_of[unusable_indices[0]]].role
            raise BandError(
                f'The signatures use only {band_list}, which in "{image.name}" is {role.value}. '
                "Check the image and the cloud mask."
            )
        feedback.warn(f'"{image.name}" has no usable {band_list}. Only the other bands are used.')
    retained_indices = [
        index
        for index in usable_indices
        if allowed_band_indices is None or image_index_of[index] in allowed_band_indices
    ]
    if not retained_indices:
        raise BandError(
            "The signatures use none of the bands in BANDS. Select one of their training bands."
        )
    if len(retained_indices) < len(model_indices):
        signatures = _marginalize_signatures(signatures, retained_indices, feedback)
    matched_image = image.select_bands(
        [image_index_of[index] for index in retained_indices],
        [
            image_index_of[index]
            for index in signatures.dropped_band_indices
            if index in image_index_of
        ],
        allow_missing_bands,
    )
    return MatchedImage(matched_image, signatures)


def _marginalize_signatures(
    signatures: Signatures, retained_indices: list[int], feedback: Feedback
) -> Signatures:
    """Return `signatures` for only the used bands at the training indices `retained_indices`."""
    model_indices = signatures.used_band_indices
    omitted_indices = [index for index in model_indices if index not in retained_indices]
    operation = f"Classifying without {format_band_list(signatures.band_names, omitted_indices)}"
    model = SupportsMissingBands.require_model(signatures.model, operation).marginalize_to_bands(
        np.flatnonzero(np.isin(model_indices, retained_indices))
    )
    if signatures.neighbourhood_features:
        feedback.info("The neighbourhood features need all training bands, so they are not used.")
    return replace(
        signatures,
        model=model,
        used_band_indices=tuple(retained_indices),
        neighbourhood_features=None,
    )


def _map_training_bands(image: Image, signatures: Signatures, feedback: Feedback) -> dict[int, int]:
    """Return the index in `image` of each training band of `signatures` that it has.

    The keys are training indices. The first of three rules that applies is used, and `BandError`
    is raised if none does.
    """
    training_names = list(signatures.band_names)
    model_indices = signatures.used_band_indices
    model_names = [training_names[index] for index in model_indices]
    all_indices = list(range(len(image.bands)))
    spectral_indices = image.spectral_band_indices

    # 1. Common band names, such as "red", which also match across sensors.
    if image.read_mode is not ReadMode.FORMAT_V1:
        usable_indices = [index for index in all_indices if image.bands[index].is_usable]
        for candidate_indices in (spectral_indices, usable_indices):
            candidate_names = [image.band_names[index] for index in candidate_indices]
            if matches := match_bands_across_sensors(model_names, candidate_names):
                return {
                    model_indices[source]: candidate_indices[target]
                    for source, target in matches.items()
                }

    # 2. A subset with as many bands as the training image, by name or else by position.
    non_cloud_indices = [
        index for index in all_indices if image.bands[index].role is not BandRole.CLOUD_MASK
    ]
    subsets = all_indices, non_cloud_indices, image.measurement_band_indices, spectral_indices
    for candidate_indices in subsets:
        if len(candidate_indices) == len(training_names):
            image_indices = match_band_order(training_names, image, candidate_indices, feedback)
            return dict(enumerate(image_indices))

    # 3. Only the model's bands, by name.
    spectral_names = [image.band_names[index] for index in spectral_indices]
    order = match_bands_by_name(model_names, spectral_names)
    if order is None:
        raise BandError(
            f'"{image.name}" has {format_count(len(all_indices), "band")}, but the signatures were '
            f"trained on an image of {format_count(len(training_names), 'band')}. Use the same "
            "bands as in training, or train on this image."
        )
    return {index: spectral_indices[target] for index, target in zip(model_indices, order)}


def check_radiometry_on_probes(
    image: Image, aoi_mask: RunLengthMask | None, signatures: Signatures
) -> None:
    """Raise `RadiometryError` if `image` has other units or another scale than `signatures`.

    This reads only a few probe windows within `aoi_mask`, to fail before the full pass would. One
    window accepts nearly every image. It can be a cloud, so a rejection needs many.
    """
    for band, training_units in zip(image.selected_bands, signatures.used_band_units):
        if band.units and training_units and band.units != training_units:
            raise RadiometryError(
                f'The signatures were trained on {training_units}, but "{image.name}" contains '
                f"{band.units}. Download both at the same processing level, or train on this "
                f"image. {IGNORE_SCALE_HINT}"
            )
    model = signatures.density_model
    if is_scale_mismatch_suspected(model, read_probe_windows(image, aoi_mask, 1)):
        check_radiometric_scale(model, read_probe_windows(image, aoi_mask, _N_CONFIRMATION_PROBES))
    _check_mosaic_scenes(image, aoi_mask, model)


def _check_mosaic_scenes(image: Image, aoi_mask: RunLengthMask | None, model: DensityModel) -> None:
    """Raise `RadiometryError` if a scene of `image` in `aoi_mask` is not on `model`'s scale.

    This applies only to a mosaic without declared units, whose scenes can differ in scale.
    """
    first_band = image.selected_bands[0]
    if not isinstance(first_band, MosaicBand) or first_band.units:
        return
    scenes = first_band.mosaic.scenes
    for scene_index in subsample_evenly(np.arange(len(scenes)), _MAX_CHECKED_SCENES).tolist():
        scene = scenes[scene_index]
        footprint = image.resampling_context.get_resampler(scene.grid).footprint_window
        scene_mask = (
            RunLengthMask.from_window(footprint)
            if aoi_mask is None
            else aoi_mask.clip_to_window(footprint)
        )
        if scene_mask.total_run_length >= _MIN_CHECKED_SCENE_PIXELS:
            pixels = read_probe_windows(image, scene_mask, _N_CONFIRMATION_PROBES)
            check_mosaic_scene_scale(model, pixels, scene.name)
