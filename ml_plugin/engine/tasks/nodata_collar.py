"""Detection of an undeclared nodata collar: a black or white border around a raster's data.

A collar includes a corner of the raster, and consists of the pixels of one value that are connected
to the raster's edges. So a white roof or a dark lake in the interior is never part of it.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays.operations import subsample_evenly
from ...core.band_names import format_band_list
from ...core.heuristics.fill_values import (
    BLACK_VALUE,
    CLASS_MAP_FILL_VALUES,
    LOSSY_COMPRESSION_TOLERANCE,
    WHITE_VALUES,
    BoundaryProfiles,
    extract_boundary_profiles,
)
from ...core.heuristics.raster_type import is_likely_continuous
from ...io.geo.grid import Window
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ...io.raster.band_sources import FileBand
from ...io.raster.masks import AllZeroMask
from ...io.raster.stored_legend import StoredLegend
from ...io.vector import regions
from ..executor import TileEngine
from ..task import ReadTask
from .probe_windows import MIN_FILL_RUN_PIXELS, ProbeWindows, is_within_tolerance

# The windows in which the boundary between a collar and the data is sampled.
_BOUNDARY_WINDOW_COUNT = 12
_BOUNDARY_WINDOW_SIZE = 16
_BOUNDARY_WINDOW_HALO = 24
_MIN_WHITE_PERIMETER_FRACTION = 0.1  # a smaller white region may be a roof in a corner
# The rules for class maps.
_MAX_INTERIOR_FILL_RATIO = 0.02  # interior pixels of the fill code per collar pixel
_MIN_OUTLIER_CODE = 99  # magnitude from which a code can be fill because of its value alone
_MIN_FOOTPRINT_SOLIDITY = 0.98  # area of the data divided by the area of their convex hull
_MIN_LARGEST_COMPONENT_FRACTION = 0.75  # of the area of the data
_MIN_COLLAR_CORNERS = 3  # around data that are not convex


class _FillCandidate(NamedTuple):
    """A `value` that fills a corner of the band at `band_index`."""

    band_index: int
    value: int


class _EdgeRegion(NamedTuple):
    """The pixels of one value that are connected to the edges of a window."""

    mask: RunLengthMask
    n_interior_pixels: int  # of the same value, but not connected to the edges

    @classmethod
    def from_mask(cls, mask: RunLengthMask, window: Window) -> _EdgeRegion:
        """Return the connected components of `mask` that touch the edges of `window`."""
        edge_run_mask = regions.count_boundary_pixels(mask, window) > 0
        if edge_run_mask.all():
            return cls(mask, 0)
        component_ids = regions.label_run_components(mask)
        connected_run_mask = np.isin(component_ids, component_ids[edge_run_mask])
        n_interior_pixels = mask.select_runs(~connected_run_mask).total_run_length
        return cls(mask.select_runs(connected_run_mask), n_interior_pixels)


class NodataCollarDetector:
    """Detects collars in `bands` of `image`, which share a grid and were sampled in `probes`."""

    def __init__(
        self, image: Image, bands: list[FileBand], probes: ProbeWindows, engine: TileEngine
    ) -> None:
        self.image = image
        self.bands = bands
        self.probes = probes
        self.engine = engine
        self.band_subset_image = image.select_sources(bands)
        self.full_window = bands[0].grid.full_window
        is_lossy = all(band.file.is_lossy for band in bands)
        self.value_tolerance = LOSSY_COMPRESSION_TOLERANCE if is_lossy else 0
        self._read_cached_values = lru_cache(maxsize=4 * _BOUNDARY_WINDOW_COUNT)(self._read_values)

    def mark_collars(self, band_indices: list[int]) -> None:
        """Add any collars to the metadata of the bands at `band_indices`, and log them."""
        candidates = self._find_candidates(band_indices)
        is_class_map = (
            len(candidates) > 0 and len(self.bands) == 1 and self._is_class_map(candidates)
        )
        if is_class_map:
            legend = StoredLegend.from_source(self.bands[0]).legend
            legend_codes = {entry.code for entry in legend.entries} if legend else set()
            candidates = [
                candidate for candidate in candidates if candidate.value not in legend_codes
            ]
        candidate_values = [candidate.value for candidate in candidates]
        band_indices_by_value: dict[int, list[int]] = {}
        for candidate, region in self._trace_regions(candidates, is_class_map).items():
            if is_class_map:
                is_collar = self._mark_class_map_collar(candidate, region)
            else:
                n_informative_bands = len(self._find_informative_bands())
                is_in_all_bands = candidate_values.count(candidate.value) == n_informative_bands
                is_collar = self._mark_continuous_collar(candidate, region, is_in_all_bands)
            if is_collar:
                band_indices_by_value.setdefault(candidate.value, []).append(candidate.band_index)
        for value, collar_band_indices in band_indices_by_value.items():
            location = f'"{self.bands[collar_band_indices[0]].file.name}"'
            if len(collar_band_indices) < len(self.bands):
                band_names = [band.name for band in self.bands]
                location += ", in " + format_band_list(band_names, collar_band_indices)
            self.engine.feedback.info(f"A border of {value} is treated as nodata in {location}.")

    def _find_informative_bands(self) -> list[int]:
        """Return the indices of the bands that vary in the probe windows, or all if none does."""
        all_indices = list(range(len(self.bands)))
        samples = map(self.probes.get_valid_values, all_indices)
        varying_indices = [
            index
            for index, values in enumerate(samples)
            if len(values) and values.min() < values.max()
        ]
        return varying_indices or all_indices

    def _find_candidates(self, band_indices: list[int]) -> list[_FillCandidate]:
        """Return the common fill values that fill a corner of the bands at `band_indices`.

        Black is omitted if the image's all-zero mask already covers it.
        """
        if len(self.bands) == 1 < len(self.image.spectral_band_indices):
            return []  # an auxiliary raster, such as elevation, in which the sea is a true zero
        values: tuple[int, ...] = (
            WHITE_VALUES if self.image.spec.keep_zeros else (BLACK_VALUE, *WHITE_VALUES)
        )
        if len(self.bands) == 1:
            values += CLASS_MAP_FILL_VALUES
        filled_corners = {
            _FillCandidate(index, value): corners
            for index in band_indices
            for value in values
            if any(corners := self.probes.detect_filled_corners(index, value, self.value_tolerance))
        }
        informative_indices = self._find_informative_bands() if filled_corners else []
        candidates = [
            candidate for candidate in filled_corners if candidate.band_index in informative_indices
        ]
        black_corners = [
            filled_corners[candidate] for candidate in candidates if candidate.value == BLACK_VALUE
        ]
        has_same_black_corners = (
            len(black_corners) == len(informative_indices) and len(set(black_corners)) == 1
        )
        if (
            has_same_black_corners
            and not self.value_tolerance
            and self._has_all_zero_mask()
            and not self._may_have_unequal_collars(informative_indices)
        ):
            return [candidate for candidate in candidates if candidate.value != BLACK_VALUE]
        return candidates

    def _has_all_zero_mask(self) -> bool:
        """Return whether the image already masks the pixels that are zero in all of `bands`."""
        spectral_bands = {self.image.bands[index] for index in self.image.spectral_band_indices}
        has_mask = any(isinstance(mask, AllZeroMask) for mask in self.image.masks)
        return has_mask and spectral_bands == set(self.bands)

    def _may_have_unequal_collars(self, band_indices: list[int]) -> bool:
        """Return whether the black collars of the bands at `band_indices` may differ in width.

        It tests the first of three rows that crosses a collar, and returns True if none does.
        """
        for row in (self.full_window.height // 2, 0, self.full_window.height - 1):
            stack = self.band_subset_image.read_stored_bands(
                Window(0, row, self.full_window.width, 1)
            )
            nonzero_mask = stack.data[band_indices, 0] != 0  # (n_bands, columns)
            if nonzero_mask.any() and not nonzero_mask.any(axis=0)[[0, -1]].all():
                side_widths = nonzero_mask.argmax(axis=1), nonzero_mask[:, ::-1].argmax(axis=1)
                return any(widths.min() < widths.max() for widths in side_widths)
        return True

    def _is_class_map(self, candidates: list[_FillCandidate]) -> bool:
        """Return whether the single band holds class codes, ignoring the values of `candidates`."""
        (values,), (valid_mask,) = self.probes
        data_mask = valid_mask & ~np.isin(values, [candidate.value for candidate in candidates])
        is_integer = (values[data_mask] == np.floor(values[data_mask])).all()
        return bool(is_integer and not is_likely_continuous(values, data_mask))

    def _trace_regions(
        self, candidates: list[_FillCandidate], is_class_map: bool
    ) -> dict[_FillCandidate, _EdgeRegion]:
        """Return the edge-connected region of each of `candidates` in the full raster.

        If `is_class_map`, return none as soon as the values are too common in the interior.
        """
        if not candidates:
            return {}
        task = _TraceCollarTask(self.band_subset_image, candidates, self.value_tolerance)
        tile_regions: dict[_FillCandidate, list[_EdgeRegion]] = {key: [] for key in candidates}
        interior_counts = dict.fromkeys(candidates, 0)
        max_interior_pixels = (
            _MAX_INTERIOR_FILL_RATIO * self.full_window.width * self.full_window.height
        )
        may_be_classes = is_class_map and all(
            abs(candidate.value) < _MIN_OUTLIER_CODE for candidate in candidates
        )
        for summary in self.engine.run_task(task):
            for candidate, region in zip(candidates, summary):
                tile_regions[candidate].append(region)
                interior_counts[candidate] += region.n_interior_pixels
            if may_be_classes and sum(interior_counts.values()) > max_interior_pixels:
                return {}
        full_regions = {}
        for candidate in candidates:
            merged_mask = regions.merge_adjacent_runs(
                [region.mask for region in tile_regions[candidate]]
            )
            mask, n_interior_pixels = _EdgeRegion.from_mask(merged_mask, self.full_window)
            full_regions[candidate] = _EdgeRegion(
                mask, n_interior_pixels + interior_counts[candidate]
            )
        return full_regions

    def _mark_continuous_collar(
        self, candidate: _FillCandidate, region: _EdgeRegion, is_in_all_bands: bool
    ) -> bool:
        """Add `region` to the collar of the `candidate` band if it is fill; return whether it is.

        A constant band, such as a mask, has a collar only if `is_in_all_bands` is true.
        """
        component_ids = regions.label_run_components(region.mask)
        edge_counts, corner_counts = (  # each (n_components,)
            np.bincount(component_ids, count_pixels(region.mask, self.full_window))
            for count_pixels in (regions.count_boundary_pixels, regions.count_corner_pixels)
        )
        collar_mask = region.mask.select_runs(
            ((edge_counts >= MIN_FILL_RUN_PIXELS) | (corner_counts > 0))[component_ids]
        )
        perimeter = 2 * sum(self.full_window.shape)
        if (
            candidate.value != BLACK_VALUE
            and edge_counts[corner_counts > 0].sum() < _MIN_WHITE_PERIMETER_FRACTION * perimeter
        ):
            return False
        profiles = self._read_boundary_profiles(candidate, collar_mask)
        is_collar = (
            profiles.has_enough_profiles
            and profiles.has_abrupt_edge()
            and (is_in_all_bands or not profiles.has_constant_interior())
        )
        if not is_collar or profiles.has_edge_in_other_band():
            return False
        band = self.bands[candidate.band_index]
        previous_masks = [] if band.metadata.collar_mask is None else [band.metadata.collar_mask]
        merged_mask = regions.merge_adjacent_runs([*previous_masks, collar_mask])
        band.metadata = replace(band.metadata, collar_mask=merged_mask)
        return True

    def _mark_class_map_collar(self, candidate: _FillCandidate, region: _EdgeRegion) -> bool:
        """Make the code of `candidate` nodata if its `region` is fill; return whether it is.

        A code is fill either everywhere or nowhere. A binary mask has no collar.
        """
        code = candidate.value
        (band,) = self.bands
        profiles = self._read_boundary_profiles(candidate, region.mask)
        adjacent_codes = np.unique(profiles.interior_values[:, 0])
        class_codes = np.setdiff1d(
            np.union1d(adjacent_codes, self.probes.get_valid_values(0)), [code]
        )
        is_outlier = len(class_codes) > 1 and abs(code) >= max(
            _MIN_OUTLIER_CODE, 2 * abs(class_codes).max()
        )
        is_rare_in_interior = (
            len(adjacent_codes) > 1
            and region.n_interior_pixels <= _MAX_INTERIOR_FILL_RATIO * region.mask.total_run_length
        )
        if is_outlier or (is_rare_in_interior and self._is_around_footprint(region)):
            band.metadata = replace(band.metadata, nodata_ranges=((code, code),))
            return True
        if is_rare_in_interior:
            self.engine.feedback.warn(
                f'The value {code} occurs along the edge of "{band.file.name}" and is treated as a '
                f"class. If it is a border, set NODATA to {code}."
            )
        return False

    def _is_around_footprint(self, region: _EdgeRegion) -> bool:
        """Return whether `region` surrounds a convex scene footprint, or one clipped study area."""
        data_mask = regions.invert_runs(region.mask, self.full_window)
        if (
            not region.n_interior_pixels
            and regions.compute_solidity(data_mask) >= _MIN_FOOTPRINT_SOLIDITY
        ):
            return True
        component_areas = np.bincount(
            regions.label_run_components(data_mask), data_mask.stops - data_mask.starts
        )
        n_corners = regions.count_corner_pixels(region.mask, self.full_window).sum()
        return bool(
            n_corners >= _MIN_COLLAR_CORNERS
            and component_areas.max() >= _MIN_LARGEST_COMPONENT_FRACTION * component_areas.sum()
        )

    def _read_boundary_profiles(
        self, candidate: _FillCandidate, collar_mask: RunLengthMask
    ) -> BoundaryProfiles:
        """Return the profiles across the edge of `collar_mask` that are valid for `candidate`."""
        data_mask = regions.invert_runs(collar_mask, self.full_window)
        window_profiles = [
            extract_boundary_profiles(
                self._read_cached_values(window), collar_mask.to_dense(window)
            )
            for window in _select_boundary_windows(data_mask, self.full_window)
        ]
        profiles = np.concatenate(window_profiles, axis=1)  # (n_bands, n_profiles, length)
        valid_mask = ~np.isnan(profiles[candidate.band_index]).any(axis=1)
        return BoundaryProfiles(profiles[:, valid_mask], *candidate)

    def _read_values(self, window: Window) -> np.ndarray:
        """Return float32 values (n_bands, n_rows, n_columns) in `window`; known nodata is NaN."""
        stack = self.band_subset_image.read_stored_bands(window)
        data = stack.data.astype(np.float32)
        for values, band_data in zip(data, stack.band_data):
            if band_data.nodata_mask is not None:
                values[band_data.nodata_mask] = np.nan
        return data


def _select_boundary_windows(data_mask: RunLengthMask, full_window: Window) -> list[Window]:
    """Return a few windows in `full_window`, spaced evenly along the boundary of `data_mask`."""
    points = [(0, 0)]
    if len(data_mask.rows):
        starts, stops, rows = data_mask.starts, data_mask.stops, data_mask.rows
        run_ends = np.hstack([(starts, rows), (stops, rows)])  # (2, 2 * n_runs): x and y
        interior_mask = (run_ends[0] > 0) & (run_ends[0] < full_window.width)
        points = subsample_evenly(run_ends[:, interior_mask], _BOUNDARY_WINDOW_COUNT).T.tolist()
        # A horizontal boundary has no run ends, so add the quartiles of the first and last runs.
        for run_index in (0, -1):
            columns = np.linspace(starts[run_index], stops[run_index], 5)[1:-1]
            points += [(int(column), int(rows[run_index])) for column in columns]
    size = _BOUNDARY_WINDOW_SIZE
    origins = {(x // size * size, y // size * size) for x, y in points}
    return [
        Window(x, y, size, size).with_halo(_BOUNDARY_WINDOW_HALO, full_window)
        for x, y in sorted(origins)
    ]


class _TraceCollarTask(ReadTask[list[_EdgeRegion]]):
    """Returns the edge-connected region of each of `candidates`, ± `tolerance`, in each tile."""

    def __init__(self, image: Image, candidates: list[_FillCandidate], tolerance: int) -> None:
        self.band_indices = sorted({candidate.band_index for candidate in candidates})
        super().__init__([image.select_bands(self.band_indices)])
        self.candidates = candidates
        self.tolerance = tolerance

    def summarize_window(self, window: Window) -> list[_EdgeRegion]:
        band_values = dict(zip(self.band_indices, self.images[0].read_stored_bands(window).data))
        fill_masks = (
            is_within_tolerance(band_values[band_index], value, self.tolerance)
            for band_index, value in self.candidates
        )
        return [
            _EdgeRegion.from_mask(RunLengthMask.from_dense(mask, window), window)
            for mask in fill_masks
        ]
