"""Small windows at the corners and the centre of an image, in which undeclared fill is detected."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...io.geo.grid import Window
from ...io.image.image import Image

MIN_FILL_RUN_PIXELS = 8  # noise does not produce this many equal values in a line
_PROBE_WINDOW_SIZE = 32  # side in pixels


def is_within_tolerance(values: np.ndarray, target_value: float, tolerance: int) -> np.ndarray:
    """Return a mask of the `values` that differ from `target_value` by at most `tolerance`."""
    if not tolerance:
        return values == target_value
    return (values >= target_value - tolerance) & (values <= target_value + tolerance)


class ProbeWindows(NamedTuple):
    """The pixels of five windows: top left, top right, bottom left, bottom right and centre."""

    values: list[np.ndarray]  # per band, as stored: (n_windows, n_rows, n_columns)
    valid_mask: np.ndarray  # (n_bands, n_windows, n_rows, n_columns)

    @classmethod
    def from_image(cls, image: Image) -> ProbeWindows:
        """Read the selected bands of `image`, and cache their blocks for the job that follows."""
        image = image.with_block_caching()
        height, width = (min(_PROBE_WINDOW_SIZE, size) for size in image.grid.full_window.shape)
        right, bottom = image.grid.width - width, image.grid.height - height
        origins = [(0, 0), (right, 0), (0, bottom), (right, bottom), (right // 2, bottom // 2)]
        stacks = {
            origin: image.read_stored_bands(Window(*origin, width, height))
            for origin in set(origins)
        }
        data = np.stack([stacks[origin].data for origin in origins], axis=1)
        valid_mask = np.ones(data.shape, bool)
        for window_index, origin in enumerate(origins):
            for band_index, band_data in enumerate(stacks[origin].band_data):
                if band_data.nodata_mask is not None:
                    valid_mask[band_index, window_index] = ~band_data.nodata_mask
        bands = image.selected_bands
        return cls([values.astype(band.dtype) for values, band in zip(data, bands)], valid_mask)

    def get_valid_values(self, band_index: int) -> np.ndarray:
        """Return the valid values (n_pixels,) of the band at `band_index` in all windows."""
        return self.values[band_index][self.valid_mask[band_index]]

    def detect_filled_corners(
        self, band_index: int, fill_value: float, tolerance: int
    ) -> tuple[bool, ...]:
        """Return whether each of the four corners of the band at `band_index` is filled.

        A corner is filled if a run of `fill_value` ± `tolerance` starts there and follows an edge.
        """
        fill_mask = is_within_tolerance(self.values[band_index], fill_value, tolerance)
        fill_mask &= self.valid_mask[band_index]
        if not fill_mask.any():
            return (False,) * 4
        # Each window is flipped so that the image's corner is at [0, 0].
        corner_masks = (
            fill_mask[0],
            fill_mask[1, :, ::-1],
            fill_mask[2, ::-1],
            fill_mask[3, ::-1, ::-1],
        )
        return tuple(
            bool(mask[0, :MIN_FILL_RUN_PIXELS].all() or mask[:MIN_FILL_RUN_PIXELS, 0].all())
            for mask in corner_masks
        )
