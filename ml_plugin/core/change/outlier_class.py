"""Outlier detection for pixels that match no class on a date, such as clouds or burn scars."""

from __future__ import annotations

import numpy as np

from ...common.lazy_imports import special
from ..arrays.operations import compute_weighted_quantiles, group_indices
from ..models.density import DensityModel
from ..scoring.scorer import POSTERIOR_TOLERANCE

_OUTLIER_P_VALUE = 1e-6  # of the chi-square test, which gives the minimum threshold
_EXTRAPOLATED_CLASS_P_VALUE = 0.1  # for a class extended without enough no-change pixels
_NO_CHANGE_QUANTILE = 0.99
_MIN_CLASS_PIXELS = 50  # to estimate that quantile


class OutlierThresholds:
    """The squared Mahalanobis distance beyond which a pixel is an outlier of each class of `model`.

    ROIs are more homogeneous than the land cover that they represent. A class's chi-square
    threshold is therefore raised to the `_NO_CHANGE_QUANTILE` of its no-change `pixels` (n_bands,
    n_pixels), which have `labels` and `weights` (n_pixels,).

    If `uses_signature_extension` is true, `model` comes from signature extension. A class with too
    few no-change pixels is then an extrapolation, wide enough to include thin cloud and shadow, and
    gets the tighter threshold of `_EXTRAPOLATED_CLASS_P_VALUE`.
    """

    def __init__(
        self,
        model: DensityModel,
        pixels: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        uses_signature_extension: bool = False,
    ) -> None:
        self.model = model
        min_threshold, extrapolated_threshold = special.chdtri(
            model.n_bands, [_OUTLIER_P_VALUE, _EXTRAPOLATED_CLASS_P_VALUE]
        )
        default_threshold = extrapolated_threshold if uses_signature_extension else min_threshold
        self.max_squared_distances = np.full(model.n_classes, default_threshold)
        squared_distances = model.compute_squared_mahalanobis(pixels, labels)
        for label, member_indices in group_indices(labels):
            if len(member_indices) >= _MIN_CLASS_PIXELS:
                (quantile,) = compute_weighted_quantiles(
                    squared_distances[member_indices],
                    weights[member_indices],
                    [_NO_CHANGE_QUANTILE],
                )
                self.max_squared_distances[label] = max(min_threshold, quantile)

    def compute_threshold_costs(self) -> np.ndarray:
        """Return each class's cost (n_classes,) at its outlier threshold, with equal priors.

        A cost is -2 log(prior × likelihood). The costs are -inf if the model's cost is not a
        function of the Mahalanobis distance, in which case it has no critical costs.
        """
        model, log_priors = self.model, self.model.uniform_log_priors
        # One pixel per class (n_bands, n_classes), displaced along the first band to the threshold.
        boundary_pixels = model.means.T.copy()
        boundary_pixels[0] += np.sqrt(
            self.max_squared_distances / model.factorization.precisions[:, 0, 0]
        )
        if model.compute_critical_costs(log_priors, np.array([_OUTLIER_P_VALUE])) is None:
            return np.full(model.n_classes, -np.inf)
        scorer = model.build_discriminant_scorer(log_priors, POSTERIOR_TOLERANCE)
        return scorer(boundary_pixels).diagonal().copy()

    def detect_outliers(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return a mask (n_pixels,) of the `pixels` (n_bands, n_pixels) beyond their threshold.

        `labels` (n_pixels,) selects each pixel's class. A NaN distance counts as an outlier.
        """
        squared_distances = self.model.compute_squared_mahalanobis(pixels, labels)
        return ~(squared_distances <= self.max_squared_distances[labels])
