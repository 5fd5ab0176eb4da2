"""Detection of an image's undeclared properties: fill, empty bands and cloud mask encodings."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...common.feedback import Feedback
from ...core.arrays.operations import run_length_encode
from ...core.band_names import format_band_list
from ...core.heuristics.fill_values import detect_fill_values
from ...io.geo.grid import Grid, Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ...io.image.image_builder import ImageBuilder, ReadMode
from ...io.raster.band_sources import BandRole, BandSource, FileBand
from ...io.raster.quality_bands import CloudMaskSpec
from ..executor import TileEngine
from ..task import ReadTask
from .nodata_collar import NodataCollarDetector
from .probe_windows import ProbeWindows

_MAX_DISTINCT_MASK_VALUES = 10_000  # more would not help to identify a cloud mask's encoding


def inspect_image(
    image: Image, engine: TileEngine, read_mode: ReadMode = ReadMode.REFLECTANCE
) -> Image:
    """Return a new image of the inputs of `image`, in `read_mode`, as a job should read it.

    In the result, undeclared fill is nodata and empty bands are not selected. The findings are
    logged to the feedback of `engine`. Raise `CloudMaskError` if the cloud values are incompatible
    with the mask. `image` and its band sources are not modified, and an inspected image is returned
    as is.
    """
    if image.is_inspected:
        return image
    # The builder's band sources belong to no other image, so the steps below can configure them.
    builder = ImageBuilder(image.spec, read_mode)
    new_image = image.with_builder(builder)
    for message in builder.info_messages:
        engine.feedback.info(message)
    for warning in builder.warnings:
        engine.feedback.warn(warning)

    band_groups = _group_non_product_bands(builder)
    mask_specs = builder.cloud_mask_builder.mask_specs
    n_steps = len(band_groups) + len(mask_specs) + 1
    step_engines = iter(engine.split_progress(*[1] * n_steps))
    try:
        for bands, step_engine in zip(band_groups, step_engines):
            _detect_band_nodata(new_image, bands, step_engine)
        for mask_spec, step_engine in zip(mask_specs, step_engines):
            _check_cloud_mask_values(new_image, mask_spec, step_engine)
    finally:
        new_image.close()
    empty_indices = _mark_empty_bands(builder.bands)
    _log_excluded_bands(new_image, engine.feedback)
    return new_image.select_bands(new_image.spectral_band_indices, empty_indices).as_inspected()


def _group_non_product_bands(builder: ImageBuilder) -> list[list[FileBand]]:
    """Return the non-product file bands of the usable bands of `builder`, grouped by grid."""
    non_product_bands = set(builder.non_product_bands)
    bands_by_grid: dict[Grid, list[FileBand]] = {}
    for band in builder.bands:
        for file_band in band.file_bands if band.is_usable else ():
            if file_band in non_product_bands:
                bands_by_grid.setdefault(file_band.grid, []).append(file_band)
    return list(bands_by_grid.values())


def _detect_band_nodata(image: Image, bands: list[FileBand], engine: TileEngine) -> None:
    """Set the fill values, collars and `EMPTY` roles of `bands` of `image`, which share a grid."""
    collar_engine, empty_band_engine = engine.split_progress(1, 1)
    probes = ProbeWindows.from_image(image.select_sources(bands))
    if not image.spec.keep_fill:
        band_indices = [index for index, band in enumerate(bands) if _may_have_fill(image, band)]
        samples = [probes.get_valid_values(index) for index in band_indices]
        for index, fill_values in zip(band_indices, detect_fill_values(samples)):
            bands[index].metadata = replace(bands[index].metadata, fill_values=fill_values)
            probes.valid_mask[index] &= ~fill_values.compute_mask(probes.values[index])
        NodataCollarDetector(image, bands, probes, collar_engine).mark_collars(band_indices)
    candidates = [
        band for band, valid_mask in zip(bands, probes.valid_mask) if not valid_mask.any()
    ]
    if candidates and len(image.spectral_band_indices) > 1:
        for band in _find_empty_bands(image, candidates, empty_band_engine):
            band.role = BandRole.EMPTY
    for band in bands:
        band.file.close()


def _may_have_fill(image: Image, band: FileBand) -> bool:
    """Return whether to detect undeclared fill in `band` of `image`.

    A class map that declares its nodata can use any other code, and `ignore_file_nodata` takes
    precedence over detection.
    """
    is_class_map_with_nodata = (
        len(image.spectral_band_indices) == 1
        and band.dtype.kind != "f"
        and band.has_declared_nodata
    )
    is_nodata_ignored = band.metadata.number in band.file.raster.ignore_file_nodata
    return not (is_class_map_with_nodata or is_nodata_ignored)


def _find_empty_bands(
    image: Image, bands: Sequence[FileBand], engine: TileEngine
) -> list[FileBand]:
    """Return those `bands` of `image` in which every pixel is nodata."""
    has_data_mask = np.zeros(len(bands), bool)
    for tile_has_data_mask in engine.run_task(_FindValidBandsTask([image.select_sources(bands)])):
        has_data_mask |= tile_has_data_mask
        if has_data_mask.all():
            break
    return [band for band, has_data in zip(bands, has_data_mask) if not has_data]


class _FindValidBandsTask(ReadTask[np.ndarray]):
    """Returns a mask (n_bands,) of the bands that have a valid pixel in each tile."""

    def summarize_window(self, window: Window) -> np.ndarray:
        nodata_masks = self.images[0].read_nodata_masks(window)
        return np.array([mask is None or not mask.all() for mask in nodata_masks])


def _mark_empty_bands(bands: Sequence[BandSource]) -> list[int]:
    """Give the `EMPTY` role to those `bands` whose file bands are all empty; return their indices.

    So a mosaic band is empty only if it is empty in every scene. If all bands are empty, they are
    all kept as spectral bands.
    """
    candidate_indices = [
        index for index, band in enumerate(bands) if band.is_usable or band.role is BandRole.EMPTY
    ]
    empty_indices = [
        index
        for index in candidate_indices
        if {file_band.role for file_band in bands[index].file_bands} == {BandRole.EMPTY}
    ]
    are_all_empty = len(empty_indices) == len(candidate_indices)
    for index in empty_indices:
        bands[index].role = BandRole.SPECTRAL if are_all_empty else BandRole.EMPTY
    return [] if are_all_empty else empty_indices


def _log_excluded_bands(image: Image, feedback: Feedback) -> None:
    """Log to `feedback` the bands of `image` that are not used by default, with the reasons."""
    for role in BandRole:
        band_indices = [index for index, band in enumerate(image.bands) if band.role is role]
        if band_indices and role not in (BandRole.SPECTRAL, BandRole.CLOUD_MASK):
            band_list = format_band_list(image.band_names, band_indices)
            feedback.info(f"Excluded as {role.value}: {band_list}.")


def _check_cloud_mask_values(image: Image, mask_spec: CloudMaskSpec, engine: TileEngine) -> None:
    """Validate `mask_spec` against the histogram of its band within the footprint of `image`."""
    pixel_counts: Counter[float] = Counter()
    bands = mask_spec.source.file_bands
    for band, step_engine in zip(bands, engine.split_progress(*[1] * len(bands))):
        footprint_mask = RunLengthMask.from_window(band.grid.compute_footprint_window(image.grid))
        task = _ValueCountsTask([image.select_sources([band])], footprint_mask)
        for tile_values, tile_counts in step_engine.run_task(task):
            pixel_counts.update(dict(zip(tile_values.tolist(), tile_counts.tolist())))
            if len(pixel_counts) > _MAX_DISTINCT_MASK_VALUES:
                break
    values = sorted(pixel_counts)
    mask_spec.check_values(np.array(values), np.array([pixel_counts[value] for value in values]))


class _ValueCountsTask(ReadTask[tuple[np.ndarray, np.ndarray]]):
    """Returns the distinct valid values (n_values,) of one band in each tile, and their counts."""

    def summarize_window(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        if self.aoi_mask is not None:
            window = self.aoi_mask.clip_to_window(window).get_bounding_window()
        ((values, nodata_mask, _),) = self.images[0].read_stored_bands(window).band_data
        run_values, run_lengths = run_length_encode(
            values if nodata_mask is None else values[~nodata_mask]
        )
        distinct_values, value_indices = np.unique(run_values, return_inverse=True)
        return distinct_values, np.bincount(value_indices, run_lengths)
