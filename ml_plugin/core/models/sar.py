"""The Gamma and Fisher models of SAR intensity, fitted by the method of log-cumulants.

Speckle of L looks on a homogeneous surface has a Gamma distribution. Texture multiplies it by an
inverse Gamma variable of shape M, which gives a Fisher distribution; Gamma is the limit of large M.
Within a class, the bands are assumed to be independent.

With ψ the digamma function, the first three cumulants of log intensity are

    k1 = log(intensity) + ψ(L) - log L - (ψ(M) - log M),
    k2 = ψ'(L) + ψ'(M),
    k3 = ψ''(L) - ψ''(M).
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...common.errors import RadiometryError
from ...common.formatting import format_value_range
from ...common.lazy_imports import special
from ...common.options import SarScale
from ..arrays.linalg import multiply_blocked
from ..arrays.operations import group_indices
from ..scoring.scorer import RoundingErrorBound, Scorer
from .class_model import LogScoreScorer, PerClassValues
from .covariance import CovarianceEstimator
from .density import DensityModel, MomentUpdater, SupportsSar
from .gaussian import GaussianModel, fit_gaussian
from .samples import TrainingSamples
from .sar_scale import LOG_PER_DECIBEL, compute_log_intensity, compute_zero_floor, resolve_sar_scale

# The intervals of a lookup table, enough to interpolate a normal score to within 1e-6.
_TABLE_INTERVALS = 2**13
# The half-width of a lookup table, in standard deviations of log intensity.
_TABLE_HALF_WIDTH = 8
_MAX_TABLES = 256
# The range of probabilities whose normal scores are finite.
_PROBABILITY_LIMITS = (1e-300, 1 - 1e-16)
# The limit of the estimated looks and texture.
_MAX_SHAPE = 1e5
_MAX_DECIBELS = 300
# Amplitude that is read as intensity appears to have about four times its true looks.
_MAX_LOOKS_RATIO = 2.5
_NEWTON_ITERATIONS = 12
_BISECTION_ITERATIONS = 24
# SAR has at most four polarisations.
_MAX_SAR_BANDS = 4
# A stronger within-class correlation contradicts the assumption of independent bands.
_MAX_BAND_CORRELATION = 0.8


class GammaModel(SupportsSar, DensityModel):
    """One Gamma distribution of intensity per class and band.

    `floor`, `looks` and the mean `intensity` are (n_classes, n_bands). `units` names the SAR scale
    for each class, and `floor` replaces zero on that scale. Both are equal for all classes.
    """

    model_name = "gamma"
    display_name = "Gamma"
    class_parameter_names: ClassVar[tuple[str, ...]] = ("units", "floor", "looks", "intensity")

    def __init__(
        self,
        means: np.ndarray,
        covariances: np.ndarray,
        units: Sequence[str],
        floor: ArrayLike,
        looks: ArrayLike,
        intensity: ArrayLike,
    ) -> None:
        super().__init__(means, covariances)
        self._scale = SarScale[units[0].upper()]
        self.floor = self._parse_positive_array("floor", floor)
        self.looks = self._parse_positive_array("looks", looks)
        self.intensity = self._parse_positive_array("intensity", intensity)
        self._normal_score_tables: dict[tuple[int, int], np.ndarray] = {}

    @property
    def sar_scale(self) -> SarScale:
        return self._scale

    def get_class_parameters(self) -> dict[str, PerClassValues]:
        return self.get_marginal_parameters(np.arange(self.n_bands))

    def get_marginal_parameters(self, band_indices: np.ndarray) -> dict[str, PerClassValues]:
        return {
            "units": [self._scale.name.lower()] * self.n_classes,
            "floor": self.floor[:, band_indices],
            "intensity": self.intensity[:, band_indices],
            "looks": self.looks[:, band_indices],
        }

    def describe_parameters(self, class_names: Sequence[str]) -> dict[str, str]:
        return {
            "SAR scale": f"{self._scale.display_name}; bands are independent within a class",
            "Looks": format_value_range(self.looks, ".3g"),
        }

    def check_units(self, pixels: np.ndarray) -> None:
        """Raise `RadiometryError` if `pixels` are probably in decibels, but the model is linear."""
        resolve_sar_scale(pixels, self._scale)

    def with_intensity_gains(self, gains: np.ndarray) -> DensityModel:
        """Return the model with `intensity` and the moments rescaled for `gains` (n_bands,)."""
        if self._scale == SarScale.DECIBELS:
            means, covariances = self.means + np.log(gains) / LOG_PER_DECIBEL, self.covariances
        else:
            factors = np.sqrt(gains) if self._scale == SarScale.AMPLITUDE else gains
            means, covariances = self.means * factors, self.covariances * np.outer(factors, factors)
        model_class: type[DensityModel] = type(self)
        parameters = {**self.get_class_parameters(), "intensity": self.intensity * gains}
        return model_class(means, covariances, **parameters)

    def with_updated_moments(
        self, update_moments: MomentUpdater, pixels: np.ndarray, responsibilities: np.ndarray
    ) -> DensityModel:
        """Return Gaussians with the moments that `update_moments` gives for `responsibilities`.

        A SAR distribution cannot have an arbitrary mean and covariance. `pixels` is not used.
        """
        return GaussianModel(*update_moments(self, responsibilities))

    def build_scorer(
        self, log_priors: np.ndarray, tolerance: RoundingErrorBound
    ) -> tuple[Scorer, float]:
        return LogScoreScorer(self._compute_log_densities, log_priors, self.n_bands), 0.0

    def compute_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return p-values (n_pixels,) of `pixels` (n_bands, n_pixels) for the class `labels`.

        The sum of the bands' squared normal scores is chi-square, so one band is tested two-sided.
        """
        log_intensities = self._compute_log_intensities(pixels)
        chi_squares = np.zeros(len(labels))
        for label, pixel_indices in group_indices(labels):
            class_log_intensities = log_intensities.take(pixel_indices, axis=1)
            log_ratios = class_log_intensities - np.log(self.intensity[label])[:, None]
            chi_squares[pixel_indices] = sum(
                self._interpolate_normal_scores(label, band_index, band_log_ratios) ** 2
                for band_index, band_log_ratios in enumerate(log_ratios)
            )
        return special.chdtrc(self.n_bands, chi_squares)

    def _parse_positive_array(self, name: str, values: ArrayLike) -> np.ndarray:
        """Return `values` as (n_classes, n_bands), or raise `ValueError` if any is not positive."""
        array = np.array(values, float).reshape(self.n_classes, self.n_bands)
        if not (array > 0).all():
            raise ValueError(f'the parameter "{name}" of a SAR distribution must be positive')
        return array

    def _compute_log_intensities(self, pixels: np.ndarray) -> np.ndarray:
        """Return the log intensities (n_bands, n_pixels) of `pixels` on the model's scale."""
        return compute_log_intensity(pixels, self._scale, self.floor[0][:, None])

    def _compute_log_densities(self, pixels: np.ndarray) -> np.ndarray:
        """Return the log densities (n_classes, n_pixels) of `pixels` (n_bands, n_pixels).

        The Jacobian converts them to the pixels' units, so they are comparable between models.
        """
        log_intensities = self._compute_log_intensities(pixels)
        if self._scale == SarScale.DECIBELS:
            log_jacobian = self.n_bands * np.log(LOG_PER_DECIBEL)
        elif self._scale == SarScale.AMPLITUDE:
            log_jacobian = (np.log(2) - log_intensities / 2).sum(axis=0)
        else:
            log_jacobian = -log_intensities.sum(axis=0)
        return self._compute_log_domain_densities(log_intensities) + log_jacobian

    def _interpolate_normal_scores(
        self, label: int, band_index: int, log_ratios: np.ndarray
    ) -> np.ndarray:
        """Return the normal scores (n_pixels,) of `log_ratios`, log(pixel / class intensity).

        The distribution functions are slow, so a lookup table covers the usual range.
        """
        if self.looks.size > _MAX_TABLES:
            return self._compute_normal_scores(label, band_index, log_ratios)
        half_width = _TABLE_HALF_WIDTH * self._compute_log_variance(label, band_index) ** 0.5
        table = self._normal_score_tables.get((label, band_index))
        if table is None:
            knots = np.linspace(-half_width, half_width, _TABLE_INTERVALS + 1)
            table = self._compute_normal_scores(label, band_index, knots)
            self._normal_score_tables[label, band_index] = table
        coordinates = (log_ratios + half_width) * (_TABLE_INTERVALS / 2 / half_width)
        knot_indices = coordinates.clip(0, _TABLE_INTERVALS - 1).astype(np.intp)
        knot_scores = table.take(knot_indices)
        slopes = table.take(knot_indices + 1) - knot_scores
        scores = knot_scores + slopes * (coordinates - knot_indices)
        outside_indices = np.flatnonzero(abs(log_ratios) > half_width)
        scores[outside_indices] = self._compute_normal_scores(
            label, band_index, log_ratios[outside_indices]
        )
        return scores

    def _compute_normal_scores(
        self, label: int, band_index: int, log_ratios: np.ndarray
    ) -> np.ndarray:
        """Return the standard normal quantiles (n_pixels,) at the CDF values of `log_ratios`."""
        with np.errstate(over="ignore"):
            probabilities = self._compute_cdf(label, band_index, np.exp(log_ratios))
            return special.ndtri(probabilities.clip(*_PROBABILITY_LIMITS))

    def _compute_log_domain_densities(self, log_intensities: np.ndarray) -> np.ndarray:
        """Return log densities (n_classes, n_pixels) of `log_intensities` (n_bands, n_pixels)."""
        rates = self.looks / self.intensity
        log_normalizers = (self.looks * np.log(rates) - special.gammaln(self.looks)).sum(axis=1)
        coefficients = np.hstack([self.looks, -rates])
        features = np.concatenate([log_intensities, np.exp(log_intensities)])
        return multiply_blocked(coefficients, features) + log_normalizers[:, None]

    def _compute_cdf(self, label: int, band_index: int, ratios: np.ndarray) -> np.ndarray:
        """Return one class's CDF in one band, at `ratios` (n_pixels,) times its `intensity`."""
        looks = self.looks[label, band_index]
        return special.gammainc(looks, looks * ratios)

    def _compute_log_variance(self, label: int, band_index: int) -> float:
        """Return the variance of log intensity, k2, for one class and band."""
        return float(special.polygamma(1, self.looks[label, band_index]))


class FisherModel(GammaModel):
    """One Fisher distribution per class and band: pixel / `intensity` is F(2 looks, 2 texture).

    `texture` is (n_classes, n_bands), like `looks`.
    """

    model_name = "fisher"
    display_name = "Fisher"
    class_parameter_names = (*GammaModel.class_parameter_names, "texture")

    def __init__(
        self,
        means: np.ndarray,
        covariances: np.ndarray,
        units: Sequence[str],
        floor: ArrayLike,
        looks: ArrayLike,
        intensity: ArrayLike,
        texture: ArrayLike,
    ) -> None:
        super().__init__(means, covariances, units, floor, looks, intensity)
        self.texture = self._parse_positive_array("texture", texture)

    def get_marginal_parameters(self, band_indices: np.ndarray) -> dict[str, PerClassValues]:
        gamma_parameters = super().get_marginal_parameters(band_indices)
        return {**gamma_parameters, "texture": self.texture[:, band_indices]}

    def _compute_log_domain_densities(self, log_intensities: np.ndarray) -> np.ndarray:
        """Return Fisher log densities (n_classes, n_pixels) of `log_intensities`."""
        rates = self.looks / (self.texture * self.intensity)
        log_normalizers = self.looks * np.log(rates) - special.betaln(self.looks, self.texture)
        log_densities = (
            multiply_blocked(self.looks, log_intensities) + log_normalizers.sum(axis=1)[:, None]
        )
        exponents = self.looks + self.texture
        for band, band_rates, band_exponents in zip(np.exp(log_intensities), rates.T, exponents.T):
            log_densities -= band_exponents[:, None] * np.log(1 + band_rates[:, None] * band)
        return log_densities

    def _compute_cdf(self, label: int, band_index: int, ratios: np.ndarray) -> np.ndarray:
        """Return the F distribution's CDF at `ratios` (n_pixels,), for one class and band."""
        looks, texture = self.looks[label, band_index], self.texture[label, band_index]
        return special.fdtr(2 * looks, 2 * texture, ratios)

    def _compute_log_variance(self, label: int, band_index: int) -> float:
        """Return k2 = ψ'(looks) + ψ'(texture) for one class and band."""
        texture_variance = float(special.polygamma(1, self.texture[label, band_index]))
        return super()._compute_log_variance(label, band_index) + texture_variance


class _LogCumulants(NamedTuple):
    """The first three cumulants of log intensity, and the conversion that gave the logarithms."""

    k1: np.ndarray  # (n_classes, n_bands), like all the arrays
    k2: np.ndarray
    k3: np.ndarray
    scale: SarScale
    floor: np.ndarray


def is_plausibly_sar(samples: TrainingSamples) -> bool:
    """Return whether `samples` has few enough bands, weakly enough correlated, for a SAR model."""
    covariance = samples.moments.pooled_covariance
    variances = np.diag(covariance)
    limits = _MAX_BAND_CORRELATION * np.sqrt(np.outer(variances, variances))
    return len(variances) <= _MAX_SAR_BANDS and not np.tril(abs(covariance) > limits, -1).any()


def fit_gamma(
    samples: TrainingSamples, requested_scale: SarScale, fixed_looks: float | None
) -> GammaModel:
    """Fit Gamma distributions to `samples`, on `requested_scale`, by the method of log-cumulants.

    The looks are estimated for each class and band if `fixed_looks` is None or 0.
    """
    gaussians = fit_gaussian(samples, CovarianceEstimator())
    k1, k2, _, scale, floor = _compute_log_cumulants(samples, requested_scale)
    if fixed_looks:
        looks = _broadcast_fixed_looks(fixed_looks, k2, requested_scale)
    else:
        looks = _invert_trigamma(k2)
    intensity = np.exp(k1 + _compute_log_mean_bias(looks))
    return GammaModel(gaussians.means, gaussians.covariances, [scale.name], floor, looks, intensity)


def fit_fisher(
    samples: TrainingSamples, requested_scale: SarScale, fixed_looks: float | None
) -> FisherModel:
    """Fit Fisher distributions to `samples`, on `requested_scale`, by the method of log-cumulants.

    The looks are estimated for each class and band if `fixed_looks` is None or 0.
    """
    gaussians = fit_gaussian(samples, CovarianceEstimator())
    k1, k2, k3, scale, floor = _compute_log_cumulants(samples, requested_scale)
    if fixed_looks:
        looks = _broadcast_fixed_looks(fixed_looks, k2, requested_scale)
    else:
        looks = _estimate_fisher_looks(k2, k3)
    texture = _invert_trigamma(k2 - special.polygamma(1, looks))
    intensity = np.exp(k1 + _compute_log_mean_bias(looks) - _compute_log_mean_bias(texture))
    return FisherModel(
        gaussians.means, gaussians.covariances, [scale.name], floor, looks, intensity, texture
    )


def _compute_log_cumulants(samples: TrainingSamples, requested_scale: SarScale) -> _LogCumulants:
    """Return the sample log-cumulants (n_classes, n_bands), after resolving `requested_scale`."""
    scale = resolve_sar_scale(samples.pixels, requested_scale)
    if scale == SarScale.DECIBELS and abs(samples.pixels).max() > _MAX_DECIBELS:
        raise RadiometryError(
            "The values are neither SAR intensity or amplitude (many are negative) nor decibels "
            f"(some exceed ±{_MAX_DECIBELS}). Check the image's scale factor, or set MODEL to "
            "Gaussian."
        )
    floor = compute_zero_floor(samples.pixels)
    class_log_intensities = [
        compute_log_intensity(pixels, scale, floor[:, None]) for pixels in samples.class_pixels
    ]
    k1 = np.array([values.mean(axis=1) for values in class_log_intensities])
    class_residuals = [values - mean[:, None] for values, mean in zip(class_log_intensities, k1)]
    k2 = np.array([(residuals**2).mean(axis=1) for residuals in class_residuals])
    k3 = np.array([(residuals**3).mean(axis=1) for residuals in class_residuals])
    # One pseudo-observation of the pooled variance replaces the mean's degree of freedom.
    counts = np.array([[values.shape[1]] for values in class_log_intensities])
    pooled_variances = (k2 * counts).sum(axis=0) / max((counts - 1).sum(), 1)
    k2 = np.maximum(k2 + pooled_variances / counts, 2 / _MAX_SHAPE)
    return _LogCumulants(k1, k2, k3, scale, np.broadcast_to(floor, k1.shape))


def _broadcast_fixed_looks(looks: float, k2: np.ndarray, requested_scale: SarScale) -> np.ndarray:
    """Return `looks` in the shape (n_classes, n_bands) of the log variances `k2`.

    Raise `RadiometryError` if `requested_scale` is automatic and `k2` implies far more looks.
    """
    is_scale_inferred = requested_scale == SarScale.AUTOMATIC
    if is_scale_inferred and (_invert_trigamma(k2) > _MAX_LOOKS_RATIO * looks).all():
        raise RadiometryError(
            f"The training pixels vary far less than SAR intensity with {looks:g} looks would. If "
            "the image holds amplitude or decibels, set SAR_SCALE. Otherwise leave LOOKS unset."
        )
    return np.full(k2.shape, float(looks))


def _compute_log_mean_bias(shapes: np.ndarray) -> np.ndarray:
    """Return log E[x] - E[log x] for Gamma variables x with the shape parameters `shapes`."""
    return np.log(shapes) - special.digamma(shapes)


def _invert_trigamma(values: np.ndarray) -> np.ndarray:
    """Solve ψ'(x) = `values` elementwise, by Newton's method on the nearly linear 1 / ψ'."""
    values = np.maximum(values, 1 / _MAX_SHAPE)
    shapes = 0.5 + 1 / values
    for _ in range(_NEWTON_ITERATIONS):
        trigammas = special.polygamma(1, shapes)
        shapes = shapes + trigammas * (1 - trigammas / values) / special.polygamma(2, shapes)
    return shapes


def _estimate_fisher_looks(k2: np.ndarray, k3: np.ndarray) -> np.ndarray:
    """Return the looks (n_classes, n_bands) that match the log-cumulants `k2` and `k3`.

    Bisection finds the fraction of `k2` that is speckle: a larger fraction gives a lower k3.
    """
    lower_bounds, upper_bounds = np.zeros_like(k2), np.ones_like(k2)
    for _ in range(_BISECTION_ITERATIONS):
        speckle_fractions = (lower_bounds + upper_bounds) / 2
        looks = _invert_trigamma(speckle_fractions * k2)
        texture = _invert_trigamma((1 - speckle_fractions) * k2)
        too_small_mask = special.polygamma(2, looks) - special.polygamma(2, texture) > k3
        lower_bounds = np.where(too_small_mask, speckle_fractions, lower_bounds)
        upper_bounds = np.where(too_small_mask, upper_bounds, speckle_fractions)
    return looks
