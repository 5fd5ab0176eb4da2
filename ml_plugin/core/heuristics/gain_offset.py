"""Detection of a gain or an offset, common to all bands, between an image and its signatures.

An image with Sentinel-2's offset of 1,000 need not consist of outliers: all of it can fall into one
class of high variance. So this is a likelihood-ratio test of the image as it is against the image
after the maximum likelihood linear correction.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..arrays.linalg import multiply_blocked
from ..arrays.operations import subsample_evenly
from ..models.density import DensityModel

_MIN_SEARCH_PIXELS = 50
_MAX_SEARCH_PIXELS = 300
_MAX_MULTIPLICATIONS = 2 * 10**7  # n_pixels × n_classes × n_bands², to whiten the pixels
_N_BRIGHTNESS_LEVELS = 5  # quantiles of the class brightnesses at which the search starts
_INITIAL_SCALE_FACTORS = (0.5, 1, 2)  # times the ratio of the standard deviations
_N_REFINED_STARTS = 3
_N_ITERATIONS = 8
_OUTLIER_Z_SCORE = 3.09  # the 0.999 quantile of the standard normal distribution
_BRIGHTNESS_RANGE_QUANTILES = (0.05, 0.95)  # a pixel below their midpoint is dark
_MAX_DARK_FRACTION = 0.75  # above it, the dark pixels are not tested separately

# Costs are -2 log-likelihoods, so a correction must make the median pixel e³ times as likely.
_MIN_COST_REDUCTION = 6
_SECOND_PARAMETER_PENALTY = 2  # added to the cost of a correction with both gain and offset
_MIN_RELABELLED_FRACTION = 0.15  # of the pixels, by the correction
_MIN_CORRECTED_INLIER_FRACTION = 0.45
# An image needs no correction if it has this many inliers, and no class exceeds this fraction.
_MIN_GOOD_FIT_INLIER_FRACTION = 0.75
_MAX_GOOD_FIT_CLASS_FRACTION = 0.6
_SINGLE_CLASS_FRACTION = 0.9  # above it, the pixels count as one land cover
# The further cost reduction by per-band offsets, relative to that by the common correction. More
# indicates a seasonal difference.
_MAX_PER_BAND_REDUCTION_RATIO = 0.15


class GainOffset(NamedTuple):
    """A radiometric mismatch: image value = `gain` × training value + `offset`, in every band."""

    gain: float
    offset: float


def compute_inlier_fraction(model: DensityModel, pixels: np.ndarray) -> float:
    """Return the fraction of `pixels` (n_bands, n_pixels) that are inliers of their best class.

    The test is on the Mahalanobis distance, so it uses only the means and covariances of `model`.
    """
    return _CorrectionSearch(model, pixels).evaluate_identity().inlier_fraction


def detect_gain_offset(
    model: DensityModel, pixels: np.ndarray, is_mosaic_scene: bool = False
) -> GainOffset | None:
    """Return the gain and offset of `pixels` (n_bands, n_pixels) relative to `model`, or None.

    `is_mosaic_scene` is true if the pixels sample only a part of an image, which can have a single
    land cover. Unmasked cloud fits no class, so if there are many outliers, the dark pixels are
    also tested separately. Single-band and SAR models are not tested.
    """
    if model.n_bands == 1 or model.sar_scale is not None or pixels.shape[1] < _MIN_SEARCH_PIXELS:
        return None
    search = _CorrectionSearch(model, pixels)
    brightness = pixels.mean(axis=0)
    dark_mask = brightness < np.quantile(brightness, _BRIGHTNESS_RANGE_QUANTILES).mean()
    has_dark_subset = _MIN_SEARCH_PIXELS <= dark_mask.sum() < _MAX_DARK_FRACTION * len(dark_mask)
    if not has_dark_subset or search.evaluate_identity().is_good_fit:
        return _test_correction(search, requires_multiple_classes=is_mosaic_scene)
    dark_search = _CorrectionSearch(model, pixels[:, dark_mask])
    for candidate_search in (search, dark_search):
        if gain_offset := _test_correction(candidate_search, requires_multiple_classes=True):
            return gain_offset
    if is_mosaic_scene or dark_search.evaluate_identity().is_good_fit:
        return None
    return _test_correction(search, requires_multiple_classes=False)


def _test_correction(
    search: _CorrectionSearch, requires_multiple_classes: bool
) -> GainOffset | None:
    """Return the mismatch that the best correction of `search` inverts, if it is significant.

    The correction must raise the likelihood and change labels, and per-band offsets must add little
    to it. With `requires_multiple_classes`, it must not put nearly all pixels into one class.
    """
    identity = search.evaluate_identity()
    if identity.is_good_fit and identity.largest_class_fraction <= _MAX_GOOD_FIT_CLASS_FRACTION:
        return None
    correction = search.find_best_correction()
    # Pixels of one land cover can be moved from a high-variance class onto a low-variance one.
    is_single_class = correction.largest_class_fraction > _SINGLE_CLASS_FRACTION
    if is_single_class and (identity.is_good_fit or requires_multiple_classes):
        return None
    cost_reduction = identity.median_cost - correction.median_cost
    relabelled_fraction = (correction.labels != identity.labels).mean()
    if cost_reduction < _MIN_COST_REDUCTION or relabelled_fraction < _MIN_RELABELLED_FRACTION:
        return None
    per_band_correction = search.fit_per_band_offsets(correction)
    per_band_reduction = correction.median_cost - per_band_correction.median_cost
    if (
        per_band_correction.inlier_fraction < _MIN_CORRECTED_INLIER_FRACTION
        or per_band_reduction > _MAX_PER_BAND_REDUCTION_RATIO * cost_reduction
    ):
        return None
    return GainOffset(1 / correction.scale, -correction.shift / correction.scale)


class _Correction(NamedTuple):
    """The linear correction `scale` × pixel + `shift`, and the fit of the corrected pixels."""

    scale: float
    shift: float
    median_cost: float
    squared_distances: np.ndarray  # (n_pixels,) Mahalanobis, from each pixel's best class
    labels: np.ndarray  # (n_pixels,)
    n_bands: int

    @property
    def inlier_fraction(self) -> float:
        """The fraction of the pixels that are within the chi-square threshold of their class."""
        return float((self.squared_distances < _compute_outlier_threshold(self.n_bands)).mean())

    @property
    def is_good_fit(self) -> bool:
        return self.inlier_fraction >= _MIN_GOOD_FIT_INLIER_FRACTION

    @property
    def largest_class_fraction(self) -> float:
        return float(np.bincount(self.labels).max() / len(self.labels))

    def compute_robust_weights(self) -> np.ndarray:
        """Return Cauchy weights (n_pixels,), which reduce the influence of outliers."""
        squared_scale = max(self.n_bands, np.median(self.squared_distances))
        return 1 / (1 + self.squared_distances / squared_scale)


def _compute_outlier_threshold(n_bands: int) -> float:
    """Return the 0.999 quantile of chi-square with `n_bands` degrees of freedom.

    The Wilson–Hilferty approximation is within 3 %, and avoids the time to import scipy.
    """
    variance = 2 / (9 * n_bands)
    return float(n_bands * (1 - variance + _OUTLIER_Z_SCORE * variance**0.5) ** 3)


def _get_median_cost(correction: _Correction) -> float:
    """Return the key by which `correction` is ranked."""
    return correction.median_cost


class _CorrectionSearch:
    """A search for the maximum likelihood correction of `pixels` (n_bands, n_pixels) under `model`.

    The squared Mahalanobis distance of scale × pixel + shift is a quadratic in scale and shift. Its
    six coefficients are precomputed, so an evaluation takes no time per band.
    """

    def __init__(self, model: DensityModel, pixels: np.ndarray) -> None:
        pixel_budget = _MAX_MULTIPLICATIONS // (model.n_classes * model.n_bands**2)
        n_pixels = min(_MAX_SEARCH_PIXELS, max(_MIN_SEARCH_PIXELS, pixel_budget))
        self.model = model
        self.pixels = subsample_evenly(pixels, n_pixels).astype(float)
        self.whitening_matrices = matrices = model.factorization.whitening_matrices
        self.log_determinants = model.factorization.log_determinants[:, None]
        # Whitened by each class, as (n_classes, n_bands, n_pixels or 1).
        whitened_pixels = np.array([multiply_blocked(matrix, self.pixels) for matrix in matrices])
        whitened_ones = matrices.sum(axis=2, keepdims=True)
        whitened_means = np.einsum("kab,kb->ka", matrices, model.means)[..., None]
        inner_products = [
            (left * right).sum(axis=1)
            for left, right in [
                (whitened_pixels, whitened_pixels),
                (whitened_pixels, whitened_ones),
                (whitened_pixels, whitened_means),
                (whitened_ones, whitened_ones),
                (whitened_ones, whitened_means),
                (whitened_means, whitened_means),
            ]
        ]
        # (6, n_classes, n_pixels)
        self.inner_products = np.array(np.broadcast_arrays(*inner_products))

    def evaluate_identity(self) -> _Correction:
        """Return the fit of the uncorrected pixels."""
        return self._evaluate_correction(1, 0)

    def _evaluate_correction(self, scale: float, shift: float) -> _Correction:
        """Return the fit of `scale` × pixels + `shift`."""
        monomials = [scale**2, 2 * scale * shift, -2 * scale, shift**2, -2 * shift, 1]
        squared_distances = np.einsum("t,tkn->kn", monomials, self.inner_products).clip(0)
        return self._assign_classes(scale, shift, squared_distances)

    def _assign_classes(
        self, scale: float, shift: float, squared_distances: np.ndarray
    ) -> _Correction:
        """Return the fit at `scale` and `shift`, from `squared_distances` (n_classes, n_pixels)."""
        n_bands = self.model.n_bands
        # The last term is the log Jacobian of the correction.
        costs = squared_distances + self.log_determinants - 2 * n_bands * np.log(scale)
        labels, pixel_indices = costs.argmin(axis=0), np.arange(costs.shape[1])
        median_cost = float(np.median(costs[labels, pixel_indices]))
        class_distances = squared_distances[labels, pixel_indices]
        return _Correction(scale, shift, median_cost, class_distances, labels, n_bands)

    def find_best_correction(self) -> _Correction:
        """Return the best correction by a shift, by a scale, or, with a penalty, by both.

        Each start maps the image's median brightness to a quantile of the classes' brightnesses.
        """
        brightness, pixel_std = np.median(self.pixels.mean(axis=0)), self.pixels.std()
        quantiles = np.linspace(0, 1, _N_BRIGHTNESS_LEVELS)
        targets = np.quantile(self.model.means.mean(axis=1), quantiles)
        std_ratio = self.model.means.std() / pixel_std if pixel_std else 1
        initial_scales = std_ratio * np.array(_INITIAL_SCALE_FACTORS)
        shift_starts = [(1, target - brightness) for target in targets]
        scale_starts = [(target / brightness, 0) for target in targets if target * brightness > 0]
        joint_starts = [
            (scale, target - scale * brightness) for target in targets for scale in initial_scales
        ]
        one_parameter_fit = min(
            self._run_multistart(shift_starts, fit_scale=False, fit_shift=True),
            self._run_multistart(scale_starts, fit_scale=True, fit_shift=False),
            key=_get_median_cost,
        )
        joint_fit = self._run_multistart(joint_starts, fit_scale=True, fit_shift=True)
        if joint_fit.median_cost + _SECOND_PARAMETER_PENALTY < one_parameter_fit.median_cost:
            return joint_fit
        return one_parameter_fit

    def _run_multistart(
        self, starts: Iterable[tuple[float, float]], fit_scale: bool, fit_shift: bool
    ) -> _Correction:
        """Refine the lowest-cost of `starts`, which are (scale, shift), and return the best result.

        `fit_scale` and `fit_shift` select the free parameters.
        """
        corrections = [
            self._evaluate_correction(scale, shift) for scale, shift in starts if scale > 0
        ]
        corrections = sorted(corrections or [self.evaluate_identity()], key=_get_median_cost)
        refined_corrections = (
            self._refine_correction(correction, fit_scale, fit_shift)
            for correction in corrections[:_N_REFINED_STARTS]
        )
        return min(refined_corrections, key=_get_median_cost)

    def _refine_correction(
        self, correction: _Correction, fit_scale: bool, fit_shift: bool
    ) -> _Correction:
        """Improve `correction` by classification EM with robust weights.

        Each iteration maximises the weighted likelihood for fixed labels, in closed form, over the
        parameters that `fit_scale` and `fit_shift` select. It then reassigns the labels.
        """
        n_bands, pixel_indices = self.model.n_bands, np.arange(len(correction.labels))
        for _ in range(_N_ITERATIONS):
            weights = correction.compute_robust_weights()
            class_products = self.inner_products[:, correction.labels, pixel_indices]
            mean_products = class_products @ (weights / weights.sum())
            pixel_pixel, pixel_ones, pixel_mean, ones_ones, ones_mean, _ = mean_products
            # The cost is quadratic × scale² - 2 linear × scale - 2 n_bands log(scale) + constant.
            quadratic, linear = pixel_pixel, pixel_mean
            if fit_shift:
                quadratic = pixel_pixel - pixel_ones**2 / ones_ones
                linear = pixel_mean - pixel_ones * ones_mean / ones_ones
            scale = 1.0
            if fit_scale and quadratic > 0:
                scale = (linear + np.sqrt(linear**2 + 4 * quadratic * n_bands)) / (2 * quadratic)
            if not scale > 0:  # also if it is NaN
                break
            shift = (ones_mean - scale * pixel_ones) / ones_ones if fit_shift else 0
            correction = self._evaluate_correction(scale, shift)
        return correction

    def fit_per_band_offsets(self, correction: _Correction) -> _Correction:
        """Return the fit of `correction` plus one offset per band, as another season would cause.

        The offsets are fitted by iteratively reweighted generalised least squares.
        """
        matrices, model = self.whitening_matrices, self.model
        scale, shift = correction.scale, correction.shift
        pixel_indices = np.arange(len(correction.labels))
        residuals = scale * self.pixels + shift - model.means[..., None]
        # (n_classes, n_bands, n_pixels)
        whitened_residuals = np.einsum("kab,kbn->kan", matrices, residuals)
        precisions = np.einsum("kab,kac->kbc", matrices, matrices)
        for _ in range(_N_ITERATIONS):
            weights = np.zeros((model.n_classes, len(pixel_indices)))
            weights[correction.labels, pixel_indices] = correction.compute_robust_weights()
            residual_sums = np.einsum("kan,kn->ka", whitened_residuals, weights)
            gradient = np.einsum("kab,ka->b", matrices, residual_sums)
            hessian = np.einsum("k,kab->ab", weights.sum(axis=1), precisions)
            whitened_residuals -= (matrices @ np.linalg.solve(hessian, gradient))[..., None]
            squared_distances = np.square(whitened_residuals).sum(axis=1)
            correction = self._assign_classes(scale, shift, squared_distances)
        return correction
