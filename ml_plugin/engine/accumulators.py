"""Pixel counts and areas by zone and label, accumulated over tiles.

Class areas and transition areas have a single zone. In an accuracy assessment, the zones are the
reference classes, so the pixel counts are the confusion matrix. For the area that a map excludes,
the labels are the reasons for exclusion.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays.operations import run_length_encode
from ..core.arrays.tile import Tile, union_masks
from ..io.geo.grid import Window
from ..io.geo.pixel_areas import PixelAreas
from ..io.geo.run_length_mask import RunLengthMask

_SIGNIFICANT_DIGITS = 12  # further digits of a floating-point sum depend on the tiling
# Indexed by the value of a pixel in the cloud mask.
_EXCLUSION_REASONS = ("nodata in the input", "masked as cloud or shadow")


class SparseCounts(NamedTuple):
    """A sparse matrix of areas in coordinate format: one entry per (zone, label) that occurs.

    Every array is (n_entries,). `hectares` is NaN if the pixel areas are unknown.
    """

    zone_indices: np.ndarray
    labels: np.ndarray
    pixel_counts: np.ndarray
    hectares: np.ndarray

    @classmethod
    def from_labels(
        cls,
        labels: np.ndarray,
        areas: float | np.ndarray = np.nan,
        zone_indices: np.ndarray | None = None,
    ) -> SparseCounts:
        """Count the pixels of `labels`, an array of any shape, by zone and label.

        `areas` is the area of a pixel in hectares: a scalar, or an array shaped like `labels`.
        `zone_indices` is shaped like `labels`, or None if all pixels are in zone 0.
        """
        n_labels = int(labels.max(initial=0)) + 1
        # A cell index is a flat index into the matrix (n_zones, n_labels).
        run_cell_indices, run_lengths = run_length_encode(
            labels if zone_indices is None else zone_indices.astype(np.int64) * n_labels + labels
        )
        pixel_counts = np.bincount(run_cell_indices, run_lengths)
        if isinstance(areas, np.ndarray):
            run_areas = np.add.reduceat(areas.ravel(), np.cumsum(run_lengths) - run_lengths)
            hectares: np.ndarray = np.bincount(run_cell_indices, run_areas)
        else:
            hectares = pixel_counts * areas
        cell_indices = np.flatnonzero(pixel_counts)
        entry_zone_indices, entry_labels = np.divmod(cell_indices, n_labels)
        return cls(
            entry_zone_indices,
            entry_labels,
            pixel_counts[cell_indices].astype(np.int64),
            hectares[cell_indices],
        )

    @classmethod
    def from_partial_counts(cls, partial_counts: Sequence[SparseCounts]) -> SparseCounts:
        """Return the sum of `partial_counts`, with its entries sorted by zone and then by label."""
        zone_indices, labels, pixel_counts, hectares = map(np.concatenate, zip(*partial_counts))
        n_labels = int(labels.max(initial=0)) + 1
        cell_indices, entry_indices = np.unique(
            zone_indices.astype(np.int64) * n_labels + labels, return_inverse=True
        )
        entry_zone_indices, entry_labels = np.divmod(cell_indices, n_labels)
        return cls(
            entry_zone_indices,
            entry_labels,
            np.bincount(entry_indices, pixel_counts).astype(np.int64),
            np.bincount(entry_indices, hectares),
        )

    def select_entries(self, entry_mask: np.ndarray) -> SparseCounts:
        """Return the entries for which `entry_mask` (n_entries,) is true."""
        return SparseCounts(*(array[entry_mask] for array in self))

    @property
    def area_unit(self) -> str:
        """The unit of `areas`: "hectares", or "pixels" if the pixel areas are unknown."""
        return "hectares" if self._has_hectares else "pixels"

    @property
    def areas(self) -> np.ndarray:
        """The area of each entry (n_entries,), in `area_unit`."""
        return self.hectares if self._has_hectares else self.pixel_counts.astype(float)

    @property
    def _has_hectares(self) -> bool:
        return not np.isnan(self.hectares).any()


class AreaAccumulator:
    """Running totals `pixel_counts` and `hectares`, which are both (`n_zones`, `n_labels`).

    A label of `n_labels` or above is nodata, and is not counted. If the pixel areas are unknown,
    `has_hectares` is False and `hectares` is NaN.
    """

    def __init__(self, n_labels: int, n_zones: int = 1) -> None:
        self.pixel_counts = np.zeros((n_zones, n_labels), np.int64)
        self.hectares = np.zeros((n_zones, n_labels))
        self.has_hectares = True

    def add_counts(self, counts: SparseCounts) -> None:
        """Add `counts`, in which no (zone, label) may occur twice, to the totals."""
        valid_mask = counts.labels < self.pixel_counts.shape[1]
        cell_indices = counts.zone_indices[valid_mask], counts.labels[valid_mask]
        self.pixel_counts[cell_indices] += counts.pixel_counts[valid_mask]
        self.hectares[cell_indices] += counts.hectares[valid_mask]
        if self.has_hectares and np.isnan(counts.hectares).any():
            self.has_hectares = False
            self.hectares[:] = np.nan

    @property
    def label_pixel_counts(self) -> np.ndarray:
        """The pixel count of each label (n_labels,), summed over all zones."""
        return self.pixel_counts.sum(axis=0)

    @property
    def label_areas(self) -> np.ndarray:
        """The area of each label (n_labels,) in `area_unit`, summed over all zones."""
        if self.has_hectares:
            return self.hectares.sum(axis=0)
        return self.label_pixel_counts.astype(float)

    @property
    def area_unit(self) -> str:
        """The unit of `label_areas`: "hectares", or "pixels" if the pixel areas are unknown."""
        return "hectares" if self.has_hectares else "pixels"

    def get_count_and_hectares(self, label: int) -> tuple[int, float]:
        """Return the pixel count and the rounded hectares of `label` in zone 0, for a table."""
        return int(self.pixel_counts[0, label]), round_significant_digits(self.hectares[0, label])


class ExcludedArea(AreaAccumulator):
    """The area that is nodata in a result, by reason: totals of `count_excluded_pixels`."""

    def __init__(self) -> None:
        super().__init__(len(_EXCLUSION_REASONS))

    def get_areas_by_reason(self) -> dict[str, float]:
        """Return each nonzero area in `area_unit`, by the display text of its reason."""
        areas = self.label_areas.tolist()
        return {reason: area for reason, area in zip(_EXCLUSION_REASONS, areas) if area}


def count_excluded_pixels(
    window: Window,
    nodata_mask: np.ndarray,
    input_tiles: Sequence[Tile],
    aoi_mask: RunLengthMask | None,
    pixel_areas: PixelAreas,
) -> SparseCounts | None:
    """Count the pixels of `nodata_mask` (n_rows, n_columns) in `window` by reason for exclusion.

    The cloud masks of `input_tiles` give the reason, and `pixel_areas` the hectares. Pixels outside
    `aoi_mask` are not counted. Return None if no pixel is excluded.
    """
    excluded_mask = nodata_mask if aoi_mask is None else nodata_mask & aoi_mask.to_dense(window)
    if not excluded_mask.any():
        return None
    cloud_mask = None
    for tile in input_tiles:
        cloud_mask = union_masks(cloud_mask, tile.cloud_mask)
    uncounted_label = np.uint8(len(_EXCLUSION_REASONS))
    reason_labels = np.where(
        excluded_mask, np.uint8(0) if cloud_mask is None else cloud_mask, uncounted_label
    )
    return SparseCounts.from_labels(reason_labels, pixel_areas.get_window_areas(window))


def round_significant_digits(total: float) -> float:
    """Return `total`, a sum over tiles, without the digits that depend on the tiling."""
    return float(f"{total:.{_SIGNIFICANT_DIGITS}g}")
