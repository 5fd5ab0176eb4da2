"""An in-memory window of an image with its masks, and conversions between grids and pixel lists."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .operations import group_indices

OutputArrays = dict[str, np.ndarray]  # the arrays that are computed for a tile, by output name

# A band pattern is the set of a pixel's valid bands. Each pattern that is scored separately needs a
# marginal model, which is worth its cost if the pattern has at least this many pixels...
_MIN_PATTERN_PIXELS = 256
# ...or if at most this many patterns have fewer.
_MAX_RARE_PATTERNS = 8


class BandGroup(NamedTuple):
    """The valid pixels of a tile that are scored with the same set of bands."""

    pixel_indices: np.ndarray | slice  # into the tile's valid pixels
    pixels: np.ndarray  # (len(band_indices), n_pixels)
    band_indices: np.ndarray
    has_missing_bands: bool = False  # whether `pixels` contains NaN for missing values


class Tile(NamedTuple):
    """The pixel values and masks of a rectangular window of an image."""

    data: np.ndarray  # (n_bands, n_rows, n_columns)
    valid_mask: np.ndarray | None = None  # (n_rows, n_columns); None if every pixel is valid
    # (n_bands, n_rows, n_columns); None if every valid pixel has all bands.
    band_valid_mask: np.ndarray | None = None
    # (n_rows, n_columns): pixels that have data, but are excluded by a cloud mask.
    cloud_mask: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        """The grid shape, (n_rows, n_columns)."""
        return self.data.shape[1:]

    @property
    def n_valid_pixels(self) -> int:
        if self.valid_mask is None:
            return math.prod(self.shape)
        return int(np.count_nonzero(self.valid_mask))

    def crop(self, rows: slice, columns: slice) -> Tile:
        """Return a view of the slices `rows` and `columns` of the data and all masks."""
        return Tile._make(None if array is None else array[..., rows, columns] for array in self)

    def copy(self) -> Tile:
        """Return a deep copy, which does not reference the arrays that this tile is a view of."""
        return Tile._make(None if array is None else array.copy() for array in self)

    def take_subgrid(self, row_indices: np.ndarray, column_indices: np.ndarray) -> Tile:
        """Return a copy of the pixels in `row_indices` × `column_indices`, without band masks."""
        valid_mask, cloud_mask = (
            None if mask is None else mask[row_indices][:, column_indices]
            for mask in (self.valid_mask, self.cloud_mask)
        )
        data = self.data[:, row_indices].take(column_indices, axis=2)
        return Tile(data, valid_mask, None, cloud_mask)

    def with_mask(self, mask: np.ndarray | None) -> Tile:
        """Return this tile with `valid_mask` restricted to `mask` (n_rows, n_columns).

        An all-true result is stored as None, even if `mask` is None.
        """
        return self._replace(valid_mask=intersect_masks(self.valid_mask, mask))

    def gather_valid_pixels(self) -> np.ndarray:
        """Return the valid pixels (n_bands, n_valid_pixels), in row-major order."""
        return gather_pixels(self.data, self.valid_mask)

    def group_by_valid_bands(self) -> list[BandGroup]:
        """Return the valid pixels grouped by band pattern. `merge_group_values` is the inverse.

        If there are more than `_MAX_RARE_PATTERNS` rare patterns, their pixels form one last group
        with all bands, which is NaN where a band is missing.
        """
        pixels = self.gather_valid_pixels()
        all_band_indices = np.arange(len(self.data))
        if self.band_valid_mask is None or not pixels.size:
            return [BandGroup(slice(None), pixels, all_band_indices)]
        band_valid_mask = gather_pixels(self.band_valid_mask, self.valid_mask)
        pattern_ids = _compute_pattern_ids(band_valid_mask)
        rare_mask = np.bincount(pattern_ids)[pattern_ids] < _MIN_PATTERN_PIXELS
        rare_indices = np.flatnonzero(rare_mask & ~np.logical_and.reduce(band_valid_mask))
        if len(np.unique(pattern_ids[rare_indices])) <= _MAX_RARE_PATTERNS:
            return _build_band_groups(pixels, band_valid_mask, group_indices(pattern_ids))

        frequent_indices = np.delete(np.arange(len(pattern_ids)), rare_indices)
        frequent_patterns = (
            (pattern_id, frequent_indices[member_indices])
            for pattern_id, member_indices in group_indices(pattern_ids[frequent_indices])
        )
        groups = _build_band_groups(pixels, band_valid_mask, frequent_patterns)
        rare_pixels = np.where(
            band_valid_mask[:, rare_indices], pixels[:, rare_indices].astype(float), np.nan
        )
        rare_group = BandGroup(rare_indices, rare_pixels, all_band_indices, has_missing_bands=True)
        return [*groups, rare_group]

    def scatter_to_grid(self, values: np.ndarray, fill_value: float) -> np.ndarray:
        """Return `values` (..., n_valid_pixels) as a grid (..., n_rows, n_columns).

        This is the inverse of `gather_valid_pixels`. Invalid pixels are set to `fill_value`.
        """
        if self.valid_mask is None:
            return values.reshape(*values.shape[:-1], *self.shape)
        grid = np.full((*values.shape[:-1], *self.shape), fill_value, values.dtype)
        for index in np.ndindex(values.shape[:-1]):
            grid[index][self.valid_mask] = values[index]
        return grid


def intersect_masks(mask_a: np.ndarray | None, mask_b: np.ndarray | None) -> np.ndarray | None:
    """Return `mask_a & mask_b`. None means all true, in the arguments and in the result."""
    if mask_a is None:
        mask = mask_b
    elif mask_b is None:
        mask = mask_a
    else:
        mask = mask_a & mask_b
    return None if mask is None or mask.all() else mask


def union_masks(mask_a: np.ndarray | None, mask_b: np.ndarray | None) -> np.ndarray | None:
    """Return `mask_a | mask_b`. None means all false, in the arguments and in the result."""
    if mask_a is None:
        return mask_b
    if mask_b is None:
        return mask_a
    return mask_a | mask_b


def merge_tiles(
    shape: tuple[int, int], tile_slices: Sequence[tuple[slice, slice]], tiles: Sequence[Tile]
) -> Tile:
    """Return the mosaic of `tiles`, whose (row, column) `tile_slices` cover a grid of `shape`."""

    def merge_arrays(arrays: Sequence[np.ndarray | None], default: bool) -> np.ndarray | None:
        """Return the mosaic of `arrays`, with `default` for each None, or None if all are None."""
        template = next((array for array in arrays if array is not None), None)
        if template is None:
            return None
        mosaic = np.empty((*template.shape[:-2], *shape), template.dtype)
        for (rows, columns), array in zip(tile_slices, arrays):
            mosaic[..., rows, columns] = default if array is None else array
        return mosaic

    data_arrays, valid_masks, band_valid_masks, cloud_masks = zip(*tiles)
    return Tile._make(
        (
            merge_arrays(data_arrays, default=False),
            merge_arrays(valid_masks, default=True),
            merge_arrays(band_valid_masks, default=True),
            merge_arrays(cloud_masks, default=False),
        )
    )


def gather_pixels(planes: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """Return the values (n_planes, n_pixels) of `planes` (n_planes, n_rows, n_columns) in `mask`.

    `mask` is (n_rows, n_columns), or None for all pixels.
    """
    if mask is None:
        return planes.reshape(len(planes), -1)
    # Indexing one plane at a time lets numpy copy contiguous runs of pixels.
    pixels = np.empty((len(planes), np.count_nonzero(mask)), planes.dtype)
    for plane_pixels, plane in zip(pixels, planes):
        plane_pixels[:] = plane[mask]
    return pixels


def group_by_band_pattern(pixels: np.ndarray, band_valid_mask: np.ndarray) -> list[BandGroup]:
    """Group `pixels` by the distinct columns of `band_valid_mask`. Both are (n_bands, n_pixels)."""
    pattern_ids = _compute_pattern_ids(band_valid_mask)
    return _build_band_groups(pixels, band_valid_mask, group_indices(pattern_ids))


def merge_group_values(groups: list[BandGroup], group_values: list[np.ndarray]) -> np.ndarray:
    """Return the values (..., n_valid_pixels) of all `groups`, in the order of the valid pixels.

    `group_values` has one array (..., n_group_pixels) for each group.
    """
    if len(group_values) == 1:
        return group_values[0]
    n_pixels = sum(values.shape[-1] for values in group_values)
    dtype = np.result_type(*{values.dtype for values in group_values})
    merged_values = np.empty((*group_values[0].shape[:-1], n_pixels), dtype)
    for group, values in zip(groups, group_values):
        merged_values[..., group.pixel_indices] = values
    return merged_values


def _build_band_groups(
    pixels: np.ndarray, band_valid_mask: np.ndarray, patterns: Iterable[tuple[int, np.ndarray]]
) -> list[BandGroup]:
    """Return a group for each (pattern ID, pixel indices) in `patterns`, with its valid bands.

    `pixels` and `band_valid_mask` are (n_bands, n_pixels).
    """
    groups = []
    for _, pixel_indices in patterns:
        band_indices = np.flatnonzero(band_valid_mask[:, pixel_indices[0]])
        group_pixels = pixels.take(pixel_indices, axis=1)[band_indices]
        groups.append(BandGroup(pixel_indices, group_pixels, band_indices))
    return groups


def _compute_pattern_ids(band_valid_mask: np.ndarray) -> np.ndarray:
    """Return IDs (n_pixels,) of the distinct columns of `band_valid_mask` (n_bands, n_pixels)."""
    incomplete_band_mask = ~band_valid_mask.all(axis=1)
    pattern_ids: np.ndarray = np.zeros(band_valid_mask.shape[1], np.uint8)
    # Append the bits of eight bands at a time, and renumber so that the IDs remain small.
    for packed_bits in np.packbits(band_valid_mask[incomplete_band_mask], axis=0):
        if pattern_ids.any():
            extended_ids = pattern_ids.astype(np.int64) * 2**8 + packed_bits
            _, pattern_ids = np.unique(extended_ids, return_inverse=True)
        else:
            pattern_ids = packed_bits
    return pattern_ids
