"""Scenes, and the selection of a common grid for bands of different resolutions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...common.errors import GeoreferencingError
from ..geo.grid import Grid
from .band_sources import BandRole, BandSource
from .masks import ImageMask


@dataclass(eq=False)
class Scene:
    """The `bands` of one acquisition, and the `masks` that apply to all of them."""

    name: str
    bands: list[BandSource]
    masks: list[ImageMask] = field(default_factory=list)
    sensor_name: str = ""  # empty unless it is a satellite product

    @cached_property
    def grid(self) -> Grid:
        return select_common_grid(self.bands)

    def with_bands(self, bands: Sequence[BandSource]) -> Scene:
        """Return a copy that has `bands`, and a separate list of the same masks."""
        return Scene(self.name, list(bands), list(self.masks), self.sensor_name)


def select_common_grid(bands: Sequence[BandSource], min_band_count: int = 2) -> Grid:
    """Return the finest grid whose pixel size at least `min_band_count` spectral `bands` have.

    If there is none, return the finest of all. Ties go to a grid that several bands share, and then
    to the largest. Raise `GeoreferencingError` if a spectral band does not overlap the result.
    """
    spectral_bands = [band for band in bands if band.role is BandRole.SPECTRAL] or bands
    reference_grid = spectral_bands[0].grid
    band_counts_by_grid = Counter(band.grid for band in spectral_bands)
    # Rounding makes pixel areas within about 1 % equal. A higher density is a finer grid.
    log_densities = {
        grid: round(np.log(reference_grid.compute_pixel_area_ratio(grid)), 2)
        for grid in band_counts_by_grid
    }
    band_counts_by_density = Counter(log_densities[band.grid] for band in spectral_bands)

    def rank_grid(grid: Grid) -> tuple[bool, float, bool, int]:
        """Return the sort key of `grid`, which is highest for the preferred grid."""
        is_pixel_size_shared = band_counts_by_density[log_densities[grid]] >= min_band_count
        is_grid_shared = min_band_count > 1 and band_counts_by_grid[grid] >= min_band_count
        return is_pixel_size_shared, log_densities[grid], is_grid_shared, grid.width * grid.height

    common_grid = max(band_counts_by_grid, key=rank_grid)
    for grid, band in {band.grid: band for band in spectral_bands}.items():
        if grid != common_grid and 0 in common_grid.compute_footprint_window(grid).shape:
            raise GeoreferencingError(
                f'"{band.files[0].name}" does not overlap the other bands. Select bands of one '
                "scene, or mosaic tiles that have the same bands, and check their CRSs."
            )
    return common_grid
