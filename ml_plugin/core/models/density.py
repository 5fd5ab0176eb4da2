"""The base class of the generative models, which have one probability density per class."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...common.options import SarScale
from ..arrays.tile import group_by_band_pattern, merge_group_values
from ..scoring.scorer import POSTERIOR_TOLERANCE, RoundingErrorBound, Scorer
from .capabilities import Capability, SupportsMissingBands, SupportsPValues

# Maps a model of n classes or mixture components, and the pixels' responsibilities (n, n_pixels),
# to new means (n, n_bands) and covariances (n, n_bands, n_bands).
MomentUpdater = Callable[["DensityModel", np.ndarray], tuple[np.ndarray, np.ndarray]]


class SupportsSignatureExtension(Capability):
    """A model whose class moments can be replaced, for signature extension to another date."""

    capability_name = "signature extension"

    @abstractmethod
    def with_updated_moments(
        self, update_moments: MomentUpdater, pixels: np.ndarray, responsibilities: np.ndarray
    ) -> DensityModel:
        """Return a model with the moments that `update_moments` gives each class or component.

        `responsibilities` (n_classes, n_pixels) holds the class membership probabilities of
        `pixels` (n_bands, n_pixels).
        """


class SupportsSar(Capability):
    """A model of SAR backscatter, with the radiometric scale `sar_scale`."""

    capability_name = "SAR intensity statistics"

    @property
    @abstractmethod
    def sar_scale(self) -> SarScale:
        """The scale of the pixel values: intensity, amplitude or decibels."""

    @abstractmethod
    def with_intensity_gains(self, gains: np.ndarray) -> DensityModel:
        """Return the model with each band's intensity multiplied by `gains` (n_bands,)."""


class DensityModel(SupportsPValues, SupportsMissingBands, SupportsSignatureExtension):
    """A model whose log scores are normalised log densities, so it has p-values and marginals.

    A subclass implements `build_scorer` and `compute_p_values`.
    """

    capability_name = "class densities"

    @abstractmethod
    def build_scorer(
        self, log_priors: np.ndarray, tolerance: RoundingErrorBound
    ) -> tuple[Scorer, float]:
        """Return a scorer and a constant whose sum is -2 log(prior × likelihood).

        `log_priors` is (n_classes,). The scorer's rounding error is at most `tolerance`.
        """

    def build_discriminant_scorer(
        self, log_priors: np.ndarray, tolerance: RoundingErrorBound
    ) -> Scorer:
        scorer, _ = self.build_scorer(log_priors, tolerance)
        return scorer

    def compute_log_likelihoods(self, pixels: np.ndarray) -> np.ndarray:
        """Return the log densities (n_classes, n_pixels) of `pixels` (n_bands, n_pixels)."""
        scorer, constant = self._likelihood_scorer
        return -0.5 * (scorer(pixels) + constant)

    def compute_log_scores(self, pixels: np.ndarray) -> np.ndarray:
        return self.compute_log_likelihoods(pixels)

    def compute_marginal_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return p-values (n_pixels,) on the valid bands of each pixel, for the class `labels`.

        `pixels` (n_bands, n_pixels) is NaN in missing bands. The default builds one marginal model
        for each pattern of missing bands; an override may be faster.
        """
        groups = group_by_band_pattern(pixels, ~np.isnan(pixels))
        p_values = [
            self.marginalize_to_bands(group.band_indices).compute_p_values(
                group.pixels, labels[group.pixel_indices]
            )
            for group in groups
        ]
        return merge_group_values(groups, p_values)

    def with_updated_moments(
        self, update_moments: MomentUpdater, pixels: np.ndarray, responsibilities: np.ndarray
    ) -> DensityModel:
        """Return the model with new class moments from `update_moments`, and the same parameters.

        `responsibilities` is (n_classes, n_pixels). Only a mixture needs `pixels`.
        """
        means, covariances = update_moments(self, responsibilities)
        return type(self)(
            means, covariances, **self.get_class_parameters(), **self.get_shared_parameters()
        )

    @property
    def sar_scale(self) -> SarScale | None:
        """The scale of the pixel values, or None unless the model inherits `SupportsSar`."""
        return None

    def check_units(self, pixels: np.ndarray) -> None:
        """Raise `RadiometryError` if `pixels` (n_bands, n_pixels) cannot be in the model's units.

        The default accepts any values.
        """

    @cached_property
    def _likelihood_scorer(self) -> tuple[Scorer, float]:
        """The scorer and the constant whose sum is -2 log likelihood."""
        return self.build_scorer(self.uniform_log_priors, POSTERIOR_TOLERANCE)


def split_minimum_offset(offsets: np.ndarray) -> tuple[np.ndarray, float]:
    """Return `offsets` (n_classes,) minus their minimum, and that minimum.

    The rounding error bounds of the scorers require non-negative offsets.
    """
    min_offset = float(offsets.min())
    return offsets - min_offset, min_offset
