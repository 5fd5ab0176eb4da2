"""Seeded region growing, which creates an ROI from one click.

Spectral distances are in units of each band's local noise, so that one tolerance suits any sensor
and any units.
"""

from __future__ import annotations

import numpy as np

from ...common.lazy_imports import ndimage
from .tile import Tile

# Small ROIs are more informative per pixel than large ones, and keep the class sizes balanced.
MAX_RADIUS_PIXELS = 12
# The lag of the noise estimate, in pixels. Resampling correlates adjacent pixels, so it exceeds 1.
_NOISE_LAG = 2
# The median of |x - y| for independent standard normal x and y: √2 × 0.6745.
_MEDIAN_ABSOLUTE_DIFFERENCE = 0.954
# Holes up to this size are filled, since excluding them would underestimate the class variance.
_MAX_HOLE_PIXELS = 4


def grow_region(tile: Tile, row: int, column: int, tolerance: float) -> np.ndarray:
    """Return the mask (n_rows, n_columns) grown in `tile` from the valid seed (`row`, `column`).

    The region is 4-connected and within `MAX_RADIUS_PIXELS` of the seed. The root mean square
    difference of its pixels from a reference spectrum is at most `tolerance` standard deviations of
    the noise. Small holes are filled.
    """
    valid_mask = np.ones(tile.shape, bool) if tile.valid_mask is None else tile.valid_mask
    rows, columns = np.ogrid[: tile.shape[0], : tile.shape[1]]
    radii = np.hypot(rows - row, columns - column)
    values = np.where(valid_mask, tile.data, 0).astype(float)
    values /= _estimate_noise_sigmas(values, valid_mask)[:, None, None]

    def find_similar_region(spectrum: np.ndarray) -> np.ndarray:
        """Return the seed's connected component of the pixels near `spectrum` (n_bands,)."""
        distances = np.sqrt(((values - spectrum[:, None, None]) ** 2).mean(axis=0))
        similar_mask = valid_mask & (distances <= tolerance) & (radii <= MAX_RADIUS_PIXELS + 0.5)
        component_ids, _ = ndimage.label(similar_mask | (radii == 0))
        return np.asarray(component_ids == component_ids[row, column])

    # Noise in the seed pixel would bias the region, so the reference spectrum is the median of the
    # central part of an initial region.
    initial_mask = find_similar_region(values[:, row, column])
    central_mask = initial_mask & (radii <= MAX_RADIUS_PIXELS / 2)
    region_mask = find_similar_region(np.median(values[:, central_mask], axis=1))

    hole_ids, _ = ndimage.label(ndimage.binary_fill_holes(region_mask) & ~region_mask)
    small_hole_mask = (np.bincount(hole_ids.ravel()) <= _MAX_HOLE_PIXELS)[hole_ids] & (hole_ids > 0)
    return np.asarray(region_mask | (small_hole_mask & valid_mask))


def _estimate_noise_sigmas(values: np.ndarray, valid_mask: np.ndarray) -> np.ndarray:
    """Return the noise standard deviations (n_bands,) of `values` (n_bands, n_rows, n_columns).

    The estimate is the scaled median absolute difference between pixels of `valid_mask` that are
    `_NOISE_LAG` apart, which is robust to class boundaries.
    """
    lag = _NOISE_LAG
    vertical_mask = valid_mask[lag:] & valid_mask[:-lag]
    horizontal_mask = valid_mask[:, lag:] & valid_mask[:, :-lag]
    vertical_differences = (values[:, lag:] - values[:, :-lag])[:, vertical_mask]
    horizontal_differences = (values[..., lag:] - values[..., :-lag])[:, horizontal_mask]
    absolute_differences = abs(np.hstack([vertical_differences, horizontal_differences]))
    sigmas = np.ones(len(values))  # a constant band adds no distance, whatever its sigma
    for band_index, differences in enumerate(absolute_differences):
        if differences.any():
            # In coarsely quantised data the median can be zero; the mean is then used.
            sigma = np.median(differences) / _MEDIAN_ABSOLUTE_DIFFERENCE
            sigmas[band_index] = sigma or differences.mean()
    return sigmas
