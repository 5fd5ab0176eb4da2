"""Grouping of scenes into mosaics.

The tiles of a mosaic have matching bands and different footprints. Scenes that have the same
footprint are stacked as additional bands instead.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from ...core.band_names import match_bands_by_name, parse_band_id
from ..geo.grid import Window
from ..raster.band_sources import BandSource, ResamplingContext, WindowReadContext
from ..raster.scene import Scene

# Two scenes have the same footprint if their overlap is at least this fraction of the smaller one.
_MIN_OVERLAP_FRACTION = 0.5
# Adjacent satellite paths overlap by more than half near the poles; repeat passes nearly coincide.
_MIN_PRODUCT_OVERLAP_FRACTION = 0.85
_MAX_PIXEL_AREA_RATIO = 2.5  # between two tiles of a mosaic
_COMPARISON_WINDOW_SIZE = 32  # side in pixels of the window in which two scenes are compared


def find_mosaic_groups(scenes: Sequence[Scene]) -> list[list[Scene]]:
    """Partition `scenes` into groups, each of which is a single scene or the tiles of a mosaic."""
    compatible_groups: list[list[Scene]] = []
    for scene in scenes:
        for group in compatible_groups:
            if _are_compatible(group[0], scene):
                group.append(scene)
                break
        else:
            compatible_groups.append([scene])
    return [mosaic for group in compatible_groups for mosaic in _group_by_footprint(group)]


def intersect_scene_bands(scenes: Sequence[Scene]) -> list[Scene]:
    """Return `scenes` with only the bands that all of them have, in the first scene's order."""
    band_mappings = [_match_scene_bands(scenes[0], scene) for scene in scenes]
    common_bands = [
        band for band in scenes[0].bands if all(band in mapping for mapping in band_mappings)
    ]
    return [
        scene.with_bands([mapping[band] for band in common_bands])
        for scene, mapping in zip(scenes, band_mappings)
    ]


def _match_scene_bands(reference: Scene, scene: Scene) -> dict[BandSource, BandSource]:
    """Map the bands of `reference` to the corresponding bands of `scene`.

    A product's usable bands are matched by band ID or name. Other scenes must have equal band
    counts, and are matched by name or, unless their band IDs conflict, by order.
    """
    if reference.sensor_name:
        bands_by_key = {_get_band_key(band): band for band in scene.bands if band.is_usable}
        return {
            band: bands_by_key[_get_band_key(band)]
            for band in reference.bands
            if band.is_usable and _get_band_key(band) in bands_by_key
        }
    if len(reference.bands) != len(scene.bands):
        return {}
    reference_names = [band.name for band in reference.bands]
    scene_names = [band.name for band in scene.bands]
    if band_indices := match_bands_by_name(reference_names, scene_names):
        return {band: scene.bands[index] for band, index in zip(reference.bands, band_indices)}
    id_pairs = zip(map(parse_band_id, reference_names), map(parse_band_id, scene_names))
    if any(expected_id and band_id and expected_id != band_id for expected_id, band_id in id_pairs):
        return {}
    return dict(zip(reference.bands, scene.bands))


def _get_band_key(band: BandSource) -> str:
    """Return the band ID in the name of `band`, or else the name."""
    return parse_band_id(band.name) or band.name


def _are_compatible(reference: Scene, scene: Scene) -> bool:
    """Return whether the bands and pixel size of `scene` allow a mosaic with `reference`."""
    if reference.sensor_name or scene.sensor_name:
        are_calibrated = all(
            any(band.units for band in bands) for bands in (reference.bands, scene.bands)
        )
        return reference.sensor_name == scene.sensor_name or (
            are_calibrated and bool(_match_scene_bands(reference, scene))
        )
    if len(reference.bands) == 1 and reference.bands[0].dtype != scene.bands[0].dtype:
        return False
    is_same_grid = reference.grid == scene.grid
    area_ratio = 1 if is_same_grid else reference.grid.compute_pixel_area_ratio(scene.grid)
    has_similar_pixel_size = 1 / _MAX_PIXEL_AREA_RATIO < area_ratio < _MAX_PIXEL_AREA_RATIO
    return has_similar_pixel_size and bool(_match_scene_bands(reference, scene))


def _group_by_footprint(scenes: Sequence[Scene]) -> list[list[Scene]]:
    """Partition compatible `scenes` greedily into groups in which no footprint is repeated.

    A scene that fits several groups joins the one whose name has the most words in common with its
    name.
    """
    singleton_groups = [[scene] for scene in scenes]
    if len({scene.grid for scene in scenes}) == 1:
        return singleton_groups
    same_footprint_mask = _compare_footprints(scenes)
    name_words = [set(re.findall(r"[^\W_]+", scene.name.casefold())) for scene in scenes]
    # The scenes that have the smallest scene's footprint come first, and each starts a group.
    smallest_index = int(np.argmin([scene.grid.width * scene.grid.height for scene in scenes]))
    scene_indices = np.argsort(~same_footprint_mask[smallest_index], kind="stable")
    groups: list[list[int]] = []
    for index in scene_indices.tolist():
        candidates = [group for group in groups if not same_footprint_mask[index, group].any()]
        if candidates:
            word_counts = [len(name_words[index] & name_words[group[0]]) for group in candidates]
            candidates[word_counts.index(max(word_counts))].append(index)
        else:
            groups.append([index])
    # Every group must cover every footprint. Otherwise a raster that partly overlaps some band
    # files would become a tile of one of them.
    if not all(same_footprint_mask[:, group].any(axis=1).all() for group in groups):
        return singleton_groups
    return [[scenes[index] for index in sorted(group)] for group in groups]


def _compare_footprints(scenes: Sequence[Scene]) -> np.ndarray:
    """Return a mask (n_scenes, n_scenes) of the pairs of `scenes` that have the same footprint."""
    reference_grid = scenes[0].grid
    bounds = np.array([reference_grid.compute_pixel_bounds(scene.grid) for scene in scenes])
    lower, upper = bounds[:, 0], bounds[:, 1]  # each (n_scenes, 2)
    overlap_sizes = np.minimum(upper[:, None], upper) - np.maximum(lower[:, None], lower)
    areas = (upper - lower).prod(axis=1)
    overlap_fractions = overlap_sizes.clip(0).prod(axis=2) / np.minimum(areas[:, None], areas)
    min_fraction = _MIN_PRODUCT_OVERLAP_FRACTION if scenes[0].sensor_name else _MIN_OVERLAP_FRACTION
    same_footprint_mask = ~(overlap_fractions < min_fraction)  # NaN counts as the same footprint
    for i, j in np.argwhere(np.triu(same_footprint_mask, 1)):
        if scenes[i].grid != scenes[j].grid and _are_crops_of_one_image(scenes[i], scenes[j]):
            same_footprint_mask[i, j] = same_footprint_mask[j, i] = False
    return same_footprint_mask


def _are_crops_of_one_image(reference: Scene, scene: Scene) -> bool:
    """Return whether `reference` and `scene` have equal, non-constant values where they overlap.

    Only their first bands are compared, in one window at the centre of the overlap.
    """
    resampling_context = ResamplingContext(reference.grid)
    overlap = reference.grid.compute_footprint_window(scene.grid)
    if resampling_context.get_resampler(scene.grid).integer_shift is None or 0 in overlap.shape:
        return False
    center = Window(overlap.x + overlap.width // 2, overlap.y + overlap.height // 2, 0, 0)
    window = center.with_halo(_COMPARISON_WINDOW_SIZE // 2, overlap)
    context = WindowReadContext(window, resampling_context)
    reference_values = context.read_source(reference.bands[0]).values
    scene_values = context.read_source(scene.bands[0]).values
    for file in (*reference.bands[0].files, *scene.bands[0].files):
        file.close()
    return bool(
        np.array_equal(reference_values, scene_values)
        and reference_values.min() < reference_values.max()
    )
