"""The inputs of `detect_change`, and their alignment in grid, bands and position."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from ...common.errors import BandError, GeoreferencingError
from ...common.feedback import Feedback
from ...common.formatting import format_count
from ...common.options import Method
from ...core.band_names import format_band_list, match_bands_across_sensors
from ...core.change.coregistration import estimate_coregistration_offset
from ...core.change.image_pair import ArrayPair
from ...core.classification.signatures import Signatures
from ...engine.executor import TileEngine
from ...engine.tasks.nodata_detection import inspect_image
from ...io.geo.resampling import NearestResampler
from ...io.image.image import Image
from ...io.vector.features import Features
from ..band_matching import (
    match_band_order,
    match_image_to_signatures,
    select_read_mode,
    warn_about_unusable_bands,
)


class ImagePair(NamedTuple):
    """The images, or the class maps, of the two dates."""

    before: Image
    after: Image


class ChangeTrainingData(NamedTuple):
    """The optional supervision: each date's signatures, and examples of change and no change."""

    before_signatures: Signatures | None = None
    after_signatures: Signatures | None = None
    examples: Features | None = None


class MatchedImagePair(NamedTuple):
    """Two images, each with exactly the bands of its date's signatures and in their order."""

    images: ImagePair
    before_signatures: Signatures
    after_signatures: Signatures


def inspect_image_pair(
    images: ImagePair, training_data: ChangeTrainingData, method: Method, engine: TileEngine
) -> ImagePair:
    """Return `images` after nodata detection, which runs on `engine`.

    If `method` can classify, each image is read in the units of its signatures in `training_data`.
    """
    before_signatures = after_signatures = None
    if method not in (Method.SPECTRAL, Method.SAR_RATIO):
        before_signatures = training_data.before_signatures
        after_signatures = training_data.after_signatures or before_signatures
    before, after = images
    before_engine, after_engine = engine.split_progress(1, 1)
    return ImagePair(
        inspect_image(before, before_engine, select_read_mode(before, before_signatures)),
        inspect_image(after, after_engine, select_read_mode(after, after_signatures)),
    )


def resample_to_common_grid(images: ImagePair, feedback: Feedback) -> ImagePair:
    """Return both `images` on the before image's grid, clipped to their overlap.

    Resampling is by nearest neighbour, and is logged to `feedback`.
    """
    before, after = images
    if before.grid == after.grid:
        return images
    overlap = before.grid.compute_footprint_window(after.grid)
    if 0 in overlap.shape:
        raise GeoreferencingError(
            f'BEFORE ("{before.name}") and AFTER ("{after.name}") do not overlap. Check that they '
            "cover the same area, and that the CRS of each is correct."
        )
    grid = replace(before.grid.crop_to_window(overlap), crs=before.grid.crs or after.grid.crs)
    if not (overlap == before.grid.full_window and NearestResampler(after.grid, grid).is_identity):
        feedback.info(
            "BEFORE and AFTER have different grids or CRSs. They are aligned on the grid of BEFORE "
            "by nearest-neighbour resampling, over their overlap of "
            f"{grid.width:,} × {grid.height:,} pixels."
        )
    return ImagePair(before.resample_to(grid), after.resample_to(grid))


def select_common_bands(images: ImagePair, bands: str, feedback: Feedback) -> ImagePair:
    """Return `images` with only the selected `bands` that both can use, in matching order.

    `bands` has the band numbers of the before image. If the images' bands cannot be matched, the
    numbers apply to each image separately. `feedback` is told if a band is dropped.
    """
    before, after = images
    before_indices = before.resolve_band_indices(bands)
    warn_about_unusable_bands(before, bands, feedback)
    band_mapping = _match_date_bands(images, before_indices, feedback)
    if band_mapping is None:
        return ImagePair(
            before.select_bands(before_indices),
            after.select_bands(after.resolve_band_indices(bands)),
        )
    common_indices = [
        index
        for index in before_indices
        if index in band_mapping and after.bands[band_mapping[index]].is_usable
    ]
    n_common = len(common_indices)
    if not n_common:
        raise BandError(
            f'AFTER ("{after.name}") has none of the selected bands of BEFORE '
            f"({format_band_list(before.band_names, before_indices)}). Set BANDS to other bands."
        )
    if n_common < len(before_indices) or (n_common < len(after.selected_indices) and not bands):
        feedback.info(f"Comparing the {format_count(n_common, 'band')} common to BEFORE and AFTER.")
    return ImagePair(
        before.select_bands(common_indices),
        after.select_bands([band_mapping[index] for index in common_indices]),
    )


def _match_date_bands(
    images: ImagePair, requested_indices: list[int], feedback: Feedback
) -> dict[int, int] | None:
    """Return a mapping from before band indices to after band indices of `images`.

    The before bands `requested_indices` are matched by common band name if possible. Otherwise the
    images need equal band counts, and the result is None if they differ.
    """
    before, after = images
    cross_sensor_matches = match_bands_across_sensors(
        [before.band_names[index] for index in requested_indices],
        [after.band_names[index] for index in after.selected_indices],
    )
    if cross_sensor_matches:
        return {
            requested_indices[before_index]: after.selected_indices[after_index]
            for before_index, after_index in cross_sensor_matches.items()
        }
    before_indices, after_indices = before.measurement_band_indices, after.measurement_band_indices
    if len(before_indices) != len(after_indices):
        before_indices, after_indices = list(before.selected_indices), list(after.selected_indices)
    if len(before_indices) != len(after_indices):
        return None
    before_names = [before.band_names[index] for index in before_indices]
    return dict(zip(before_indices, match_band_order(before_names, after, after_indices, feedback)))


def match_pair_to_signatures(
    images: ImagePair,
    before_signatures: Signatures,
    after_signatures: Signatures | None,
    bands: str,
    feedback: Feedback,
) -> MatchedImagePair:
    """Match the bands of `images` to their signatures, and restrict both to the selected `bands`.

    If `after_signatures` is None, both dates use `before_signatures`, marginalised to the bands
    that both images can use. `feedback` is told of reordered or missing bands.
    """

    def match_image(image: Image, signatures: Signatures) -> tuple[Image, Signatures]:
        """Return `image` and `signatures`, restricted to `bands` and to their common bands."""
        band_indices = image.resolve_band_indices(bands) if bands else None
        return match_image_to_signatures(
            image, signatures, feedback, allowed_band_indices=band_indices
        )

    before, before_signatures = match_image(images.before, before_signatures)
    if after_signatures:
        after, after_signatures = match_image(images.after, after_signatures)
        return MatchedImagePair(ImagePair(before, after), before_signatures, after_signatures)
    after, common_signatures = match_image_to_signatures(images.after, before_signatures, feedback)
    common_indices = [
        image_index
        for image_index, training_index in zip(
            before.selected_indices, before_signatures.used_band_indices
        )
        if training_index in common_signatures.used_band_indices
    ]
    images = ImagePair(before.select_bands(common_indices), after)
    return MatchedImagePair(images, common_signatures, common_signatures)


def coregister_images(images: ImagePair, patches: ArrayPair, feedback: Feedback) -> ImagePair:
    """Return `images` with the after image translated by the offset that their `patches` show.

    The offset, or its absence, is logged to `feedback`.
    """
    offset = estimate_coregistration_offset(patches)
    if offset is None:
        feedback.info("Co-registration: No shift between BEFORE and AFTER was detected.")
        return images
    feedback.info(
        f"Co-registration: AFTER is shifted by {offset.column_offset:+g} columns and "
        f"{offset.row_offset:+g} rows. The shift is corrected."
    )
    shifted_after = images.after.with_pixel_shift(offset.row_offset, offset.column_offset)
    return ImagePair(images.before, shifted_after)
