"""The `scene` fixture with a rectangle of nodata, and the class map that is expected of it."""

import numpy as np

NODATA_REGION = np.s_[5:30, 40:47]


def build_map_with_nodata(scene):
    """Return the class codes (n_rows, n_columns) of `scene`, with -1 in `NODATA_REGION`."""
    codes = scene.labels.astype(int)
    codes[NODATA_REGION] = -1
    return codes


def build_pixels_with_nodata(scene, dtype, value, band_index=2):
    """Return the pixels of `scene` as `dtype`, with `value` in `NODATA_REGION` of `band_index`."""
    pixels = scene.pixels.astype(dtype)
    pixels[(band_index, *NODATA_REGION)] = value
    return pixels
