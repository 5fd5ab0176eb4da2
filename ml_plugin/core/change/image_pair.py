"""The pixel arrays of two dates on one grid, and robust standardisation of their bands."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays.filters import compute_local_means
from ..arrays.operations import clip_in_place, compute_weighted_quantiles
from ..arrays.tile import Tile, gather_pixels

_SCALER_QUANTILES = (0.1, 0.5, 0.9)
_NORMAL_INTERDECILE_RANGE = 2.563  # in standard deviations
# With fewer bands, two pixels can be equal by chance, so most neighbours must be equal too.
_MIN_BANDS_FOR_PIXEL_IDENTITY = 3
_MIN_IDENTICAL_NEIGHBOUR_FRACTION = 0.5


@dataclass(frozen=True, eq=False)
class ArrayPair:
    """The same pixels on two dates, which may have different numbers of bands.

    `before` and `after` are (n_bands, n_rows, n_columns) for a tile, or (n_bands, n_patches,
    n_rows, n_columns) for sampled patches. Docstrings write both as (n_bands, ..., n_rows,
    n_columns).
    """

    before: np.ndarray
    after: np.ndarray
    valid_mask: np.ndarray | None = (
        None  # (..., n_rows, n_columns): valid on both dates; None for all
    )

    @classmethod
    def from_tiles(cls, before: Tile, after: Tile) -> ArrayPair:
        """Return the pair of the tiles `before` and `after`, which must share a validity mask."""
        return cls(before.data, after.data, before.valid_mask)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The arrays `before` and `after`."""
        return self.before, self.after

    @property
    def dense_valid_mask(self) -> np.ndarray:
        """The validity mask (..., n_rows, n_columns), as an array even if all pixels are valid."""
        return np.ones(self.before.shape[1:], bool) if self.valid_mask is None else self.valid_mask

    @cached_property
    def identical_pixel_mask(self) -> np.ndarray | None:
        """The mask (..., n_rows, n_columns) of valid pixels that are equal on both dates, or None.

        Such pixels occur in borders, and where one mosaic reuses imagery from the other. It is
        None if the band counts differ or there are no such pixels.
        """
        if len(self.before) != len(self.after):
            return None
        identical_mask = self.dense_valid_mask.copy()
        for before_band, after_band in zip(self.before, self.after):
            identical_mask &= before_band == after_band
            if not identical_mask.any():
                return None
        if len(self.before) < _MIN_BANDS_FOR_PIXEL_IDENTITY:
            (local_fractions,) = compute_local_means(identical_mask[None], self.valid_mask, [1])
            identical_mask &= local_fractions > _MIN_IDENTICAL_NEIGHBOUR_FRACTION
        return identical_mask

    def compute_distinct_pixel_mask(self) -> np.ndarray:
        """Return the mask (..., n_rows, n_columns) of valid pixels, less `identical_pixel_mask`."""
        if self.identical_pixel_mask is None:
            return self.dense_valid_mask
        return self.dense_valid_mask & ~self.identical_pixel_mask

    def gather_valid_pixels(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the valid pixels (n_bands, n_pixels) of each date."""
        return (
            gather_pixels(self.before, self.valid_mask),
            gather_pixels(self.after, self.valid_mask),
        )


def take_pixels(planes: np.ndarray, flat_indices: np.ndarray) -> np.ndarray:
    """Return `planes` (n_planes, ...) at `flat_indices` (n_pixels,), as (n_planes, n_pixels)."""
    return planes.reshape(len(planes), -1).take(flat_indices, axis=1)


class RobustScaler(NamedTuple):
    """Standardises each band by its median and its interdecile range."""

    center: np.ndarray  # (n_bands, 1): the median
    scale: np.ndarray  # (n_bands, 1): a robust estimate of the standard deviation

    @classmethod
    def from_pixels(cls, pixels: np.ndarray, weights: np.ndarray | None = None) -> RobustScaler:
        """Fit the scaler to `pixels` (n_bands, n_pixels), with optional `weights` (n_pixels,).

        An interdecile range of 0 is replaced by the full range, or by 1 for a constant band.
        """
        if weights is None:
            weights = np.ones(pixels.shape[1])
        lower, median, upper = compute_weighted_quantiles(pixels, weights, _SCALER_QUANTILES).T
        full_ranges = np.ptp(pixels, axis=1).astype(float)
        ranges = np.where(upper > lower, upper - lower, np.where(full_ranges > 0, full_ranges, 1))
        return cls(median[:, None], ranges[:, None] / _NORMAL_INTERDECILE_RANGE)

    def compute_z_scores(self, planes: np.ndarray, max_z_score: float) -> np.ndarray:
        """Return float32 z-scores of `planes` (n_bands, ...), clipped to ±`max_z_score`.

        NaN becomes 0.
        """
        with np.errstate(all="ignore"):
            z_scores = (planes.reshape(len(planes), -1) - self.center).astype(np.float32)
            z_scores /= self.scale.astype(np.float32)
        np.copyto(z_scores, 0, where=np.isnan(z_scores))
        return clip_in_place(z_scores, -max_z_score, max_z_score).reshape(planes.shape)
