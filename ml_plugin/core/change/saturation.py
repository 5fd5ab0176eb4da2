"""Detection and imputation of saturated pixel values.

A saturated value is censored: it only bounds the true value, and is not evidence of change.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

_MIN_UNSATURATED_FRACTION = 0.2  # with fewer unsaturated pixels, a fit uses all pixels


class SaturationLimits:
    """The values at which each band of `pixels` (n_bands, n_pixels) saturates."""

    def __init__(self, pixels: np.ndarray) -> None:
        # (n_bands, 2): the lower and the upper limit, or NaN where the band does not saturate.
        self.limits = np.array([_detect_saturation_limits(band) for band in pixels])

    def compute_unsaturated_mask(self, pixels: np.ndarray) -> np.ndarray:
        """Return a mask (n_pixels,) of the `pixels` (n_bands, n_pixels) with no saturated band.

        If their fraction is at most `_MIN_UNSATURATED_FRACTION`, the mask selects all pixels.
        """
        unsaturated_mask = ~(pixels[:, None] == self.limits[:, :, None]).any(axis=(0, 1))
        if unsaturated_mask.mean() > _MIN_UNSATURATED_FRACTION:
            return unsaturated_mask
        return np.ones_like(unsaturated_mask)

    def impute_saturated_values(
        self,
        centered_pixels: np.ndarray,
        raw_bands: Sequence[np.ndarray],
        band_indices: np.ndarray,
        n_before_bands: int,
        covariance: np.ndarray,
    ) -> None:
        """Impute saturated values in place, from the most correlated band of the other date.

        `raw_bands` lists all bands (n_pixels,) of both dates. `centered_pixels` (n_used_bands,
        n_pixels) holds those at `band_indices`, with `n_before_bands` of the before date first.
        `covariance` (n_used_bands, n_used_bands) is that of no-change pixels. A value is replaced
        only if its estimate lies beyond the saturation limit.
        """
        for row, limit_index in np.argwhere(~np.isnan(self.limits[band_indices])):
            sigmas = np.sqrt(np.diag(covariance))
            before_mask = np.arange(len(band_indices)) < n_before_bands
            candidate_rows = np.flatnonzero(before_mask != before_mask[row])
            scaled_correlations = covariance[row, candidate_rows] / sigmas[candidate_rows]
            predictor_row = candidate_rows[np.argmax(scaled_correlations)]
            band_index = band_indices[row]
            pixel_indices = np.flatnonzero(
                raw_bands[band_index] == self.limits[band_index, limit_index]
            )
            gain = sigmas[row] / sigmas[predictor_row]
            estimates = centered_pixels[predictor_row, pixel_indices] * gain
            select_extreme = np.maximum if limit_index else np.minimum
            centered_pixels[row, pixel_indices] = select_extreme(
                centered_pixels[row, pixel_indices], estimates
            )


def _detect_saturation_limits(band: np.ndarray) -> list[float]:
    """Return the minimum and the maximum of `band` (n_pixels,), with NaN if it is not saturated.

    An extreme value is saturated if its pixel count exceeds 2 × (n + 1), where n is the count of
    the adjacent value in the histogram.
    """
    minimum, maximum = band.min(), band.max()
    interior = band[(band > minimum) & (band < maximum)]
    if not len(interior):
        return [np.nan, np.nan]
    return [
        extreme if (band == extreme).sum() > 2 * ((interior == adjacent).sum() + 1) else np.nan
        for extreme, adjacent in ((minimum, interior.min()), (maximum, interior.max()))
    ]
