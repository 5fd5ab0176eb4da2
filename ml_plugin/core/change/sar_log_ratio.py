"""The change distance of SAR images: the local mean of the log ratio of intensities.

Speckle is multiplicative, so the log ratio has the same noise on bright and dark surfaces. The
averaging window widens with the measured speckle.
"""

from __future__ import annotations

import numpy as np

from ...common.errors import BandError
from ...common.options import SarScale
from ..arrays.filters import compute_local_means
from ..arrays.operations import compute_weighted_quantiles, subsample_evenly
from ..models.sar_scale import compute_log_intensity, compute_zero_floor, resolve_sar_scale
from .image_pair import ArrayPair, take_pixels
from .sample_weights import compute_sample_weights

# Standard deviations of a pixel's log ratio. Each one that is exceeded adds a filter pass.
_SPECKLE_SIGMA_THRESHOLDS = (0.15, 0.35, 0.55)
_MAX_SPECKLE_PIXELS = 20_000
_NORMAL_MEDIAN_ABSOLUTE_DEVIATION = 0.6745  # in standard deviations
# A larger median magnitude implies hundredths of a decibel, which some archives store.
_MIN_CENTIDECIBEL_MEDIAN = 100
_LOG_RATIO_NOISE_FLOOR = 0.02
_MODAL_INTERVAL_FRACTION = 0.4  # of the total weight
_N_CANDIDATE_INTERVALS = 61  # one per percentile at which such an interval can start


class LogIntensityTransform:
    """Converts both dates from intensity, amplitude or decibels to the natural log of intensity.

    If `sar_scale` is automatic, each date's SAR scale is inferred from `sample`.
    """

    def __init__(self, sample: ArrayPair, sar_scale: SarScale) -> None:
        date_pixels = sample.gather_valid_pixels()
        self._sar_scales = [resolve_sar_scale(pixels, sar_scale) for pixels in date_pixels]
        self._zero_floors = [compute_zero_floor(pixels)[:, None] for pixels in date_pixels]
        self._decibel_multipliers = [
            _infer_decibel_multiplier(pixels, date_scale)
            for pixels, date_scale in zip(date_pixels, self._sar_scales)
        ]

    def __call__(self, pair: ArrayPair) -> ArrayPair:
        """Return float32 log intensities (n_bands, [n_patches,] n_rows, n_columns) of `pair`."""
        log_images = []
        for image, sar_scale, zero_floor, decibel_multiplier in zip(
            pair.arrays, self._sar_scales, self._zero_floors, self._decibel_multipliers
        ):
            with np.errstate(all="ignore"):
                pixels = image.reshape(len(image), -1)
                log_pixels = (
                    compute_log_intensity(pixels, sar_scale, zero_floor) * decibel_multiplier
                )
            log_images.append(log_pixels.astype(np.float32).reshape(image.shape))
        return ArrayPair(log_images[0], log_images[1], pair.valid_mask)


def _infer_decibel_multiplier(pixels: np.ndarray, sar_scale: SarScale) -> float:
    """Return 0.01 if `pixels` (n_bands, n_pixels) on `sar_scale` are in 1/100 dB, or else 1."""
    if sar_scale == SarScale.DECIBELS and np.median(abs(pixels)) > _MIN_CENTIDECIBEL_MEDIAN:
        return 0.01
    return 1


class SarLogRatio:
    """The SAR log ratio change distance, in natural logarithms.

    The constructor fits it to the patches in `sample`, whose values are on `sar_scale`.
    `no_change_offsets` (n_bands,) is the log ratio of no-change pixels, which is a calibration
    offset. The other attributes are those of `ChangeDistance`.
    """

    noise_floor = _LOG_RATIO_NOISE_FLOOR

    def __init__(self, sample: ArrayPair, sar_scale: SarScale) -> None:
        if len(sample.before) != len(sample.after):
            raise BandError(
                "The SAR ratio needs the same number of bands in both images, but BEFORE has "
                f"{len(sample.before)} and AFTER has {len(sample.after)}. Use images with the same "
                "polarisations."
            )
        self.n_bands = len(sample.before)
        self._log_transform = LogIntensityTransform(sample, sar_scale)
        log_pair, identical_mask = self._log_transform(sample), sample.identical_pixel_mask
        if identical_mask is not None:
            # Each date has its own floor for zeros, but identical pixels must remain identical.
            log_after = np.where(identical_mask, log_pair.before, log_pair.after)
            log_pair = ArrayPair(log_pair.before, log_after, log_pair.valid_mask)
        speckle_sigma = _estimate_speckle_sigma(log_pair, sample.compute_distinct_pixel_mask())
        self.halo = 1 + int(np.searchsorted(_SPECKLE_SIGMA_THRESHOLDS, speckle_sigma))

        sample_weights = compute_sample_weights(log_pair, self.halo, n_filter_passes=self.halo)
        # Speckle obscures most texture, so only the inverse density weights are used.
        weights = sample_weights.inverse_density_weights
        self.sample_weights = sample_weights._replace(no_change_weights=weights)
        log_ratios = take_pixels(
            self._compute_mean_log_ratios(log_pair, identical_mask), sample_weights.flat_indices
        )
        self.no_change_offsets = np.array(
            [_estimate_mode(band, weights) for band in log_ratios], np.float32
        )

    def __call__(self, pair: ArrayPair) -> np.ndarray:
        """Return the norm over bands (..., n_rows, n_columns) of `pair`'s centred log ratios."""
        log_ratios = self._compute_mean_log_ratios(
            self._log_transform(pair), pair.identical_pixel_mask
        )
        for band, offset in zip(log_ratios, self.no_change_offsets):
            band -= offset
        return np.sqrt(np.square(log_ratios, out=log_ratios).sum(axis=0))

    def _compute_mean_log_ratios(
        self, log_pair: ArrayPair, identical_mask: np.ndarray | None
    ) -> np.ndarray:
        """Return local means (n_bands, [n_patches,] n_rows, n_columns) of `log_pair`'s log ratio.

        Pixels in `identical_mask` (..., n_rows, n_columns) lack the calibration offset, so the
        means exclude them.
        """
        usable_mask = log_pair.valid_mask
        if identical_mask is not None:
            usable_mask = log_pair.dense_valid_mask & ~identical_mask
        with np.errstate(all="ignore"):
            return np.nan_to_num(
                compute_local_means(log_pair.after - log_pair.before, usable_mask, [1] * self.halo)
            )


def _estimate_speckle_sigma(log_pair: ArrayPair, usable_mask: np.ndarray) -> float:
    """Estimate the standard deviation of one pixel's log ratio in `log_pair`.

    The estimator is the median absolute difference between pixels that are two columns apart and
    both in `usable_mask` (..., n_rows, n_columns). Return 0 if there are none.
    """
    pair_mask = usable_mask[..., 2:] & usable_mask[..., :-2]
    with np.errstate(all="ignore"):
        log_ratios = log_pair.after - log_pair.before
        differences = (log_ratios[..., 2:] - log_ratios[..., :-2])[:, pair_mask]
    if not differences.size:
        return 0
    median_difference = float(np.median(abs(subsample_evenly(differences, _MAX_SPECKLE_PIXELS))))
    return median_difference / _NORMAL_MEDIAN_ABSOLUTE_DEVIATION / np.sqrt(2)


def _estimate_mode(values: np.ndarray, weights: np.ndarray) -> float:
    """Estimate the mode of `values` (n_pixels,) as the midpoint of the modal interval.

    That is the shortest interval with `_MODAL_INTERVAL_FRACTION` of the `weights` (n_pixels,).
    """
    start_fractions = np.linspace(0, 1 - _MODAL_INTERVAL_FRACTION, _N_CANDIDATE_INTERVALS)
    end_fractions = start_fractions + _MODAL_INTERVAL_FRACTION
    quantiles = compute_weighted_quantiles(values, weights, [*start_fractions, *end_fractions])
    lower_bounds, upper_bounds = quantiles.reshape(2, -1)
    shortest_index = np.argmin(upper_bounds - lower_bounds)
    return float(lower_bounds[shortest_index] + upper_bounds[shortest_index]) / 2
