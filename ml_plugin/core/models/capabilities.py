"""The optional capabilities of a model. A model declares each one by inheriting its mixin.

A job calls `require_model` for each option that needs a capability, before it starts any work.
`SupportsSignatureExtension` and `SupportsSar` return density models, and are in `density.py`.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import ClassVar, NamedTuple, TypeVar, cast

import numpy as np

from ...common.errors import ParameterError
from ..arrays.operations import count_exceeded_thresholds, group_indices, take_columns
from ..arrays.tile import group_by_band_pattern, merge_group_values
from .class_model import ClassModel, PerClassValues

_CapabilityT = TypeVar("_CapabilityT", bound="Capability")
_MarginalT = TypeVar("_MarginalT", bound="SupportsMissingBands")


class Capability(ClassModel):
    """The base of the mixins. `capability_name` is the noun phrase that an error message uses."""

    capability_name: ClassVar[str]

    @classmethod
    def require_model(cls: type[_CapabilityT], model: ClassModel, option: str) -> _CapabilityT:
        """Return `model` if it has this capability, or raise `ParameterError` naming `option`."""
        cls.check_model_class(type(model), option)
        return cast(_CapabilityT, model)

    @classmethod
    def check_model_class(cls, model_class: type[ClassModel], option: str) -> None:
        """Raise `ParameterError`, naming `option`, if `model_class` lacks this capability."""
        if not issubclass(model_class, cls):
            raise ParameterError(
                f"{option} needs {cls.capability_name}, which the {model_class.display_name} "
                "model does not support. Change that setting, or train with another MODEL."
            )


class TestStatistic(NamedTuple):
    """A statistic that increases as a pixel's p-value decreases, and its critical values."""

    pixel_values: np.ndarray  # (n_pixels,)
    critical_values: np.ndarray  # (n_thresholds,)


class SupportsPValues(Capability):
    """A model that tests how typical a pixel is of a class, for rejection and confidence levels."""

    capability_name = "p-values"

    @abstractmethod
    def compute_p_values(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the probability (n_pixels,) that a class member is less typical than each pixel.

        `pixels` is (n_bands, n_pixels), and `labels` (n_pixels,) holds their class indices.
        """

    def compute_confidence_levels(
        self, pixels: np.ndarray, labels: np.ndarray, p_value_thresholds: np.ndarray
    ) -> np.ndarray:
        """Return how many `p_value_thresholds` exceed each pixel's p-value, as (n_pixels,).

        `pixels` is (n_bands, n_pixels), and `labels` (n_pixels,) holds their class indices.
        """
        levels: np.ndarray = np.empty(len(labels), np.min_scalar_type(len(p_value_thresholds)))
        for label, pixel_indices in group_indices(labels):
            class_pixels = take_columns(pixels, pixel_indices)
            statistic = self.compute_test_statistic(label, class_pixels, p_value_thresholds)
            levels[pixel_indices] = count_exceeded_thresholds(*statistic)
        return levels

    def compute_test_statistic(
        self, label: int, pixels: np.ndarray, p_value_thresholds: np.ndarray
    ) -> TestStatistic:
        """Return a test statistic of `pixels` (n_bands, n_pixels) for the class `label`.

        Its critical values are those at `p_value_thresholds` (n_thresholds,). The default is the
        negated p-value; an override may use a statistic that is faster to compute.
        """
        p_values = self.compute_p_values(pixels, np.full(pixels.shape[1], label))
        return TestStatistic(-p_values, -p_value_thresholds)

    def compute_critical_costs(
        self, log_priors: np.ndarray, p_value_thresholds: np.ndarray
    ) -> np.ndarray | None:
        """Return the discriminant costs (n_classes, n_thresholds) at `p_value_thresholds`.

        The costs are those of `build_discriminant_scorer` for `log_priors` (n_classes,). Return
        None if a cost does not determine the p-value.
        """
        return None


class SupportsMissingBands(Capability):
    """A model that scores a pixel on a subset of its bands, by marginalising the other bands."""

    capability_name = "marginalisation of missing bands"

    def get_marginal_parameters(self, band_indices: np.ndarray) -> dict[str, PerClassValues]:
        """Return the per-class parameters for the bands at `band_indices` (n_selected,).

        A model must override this method if any of those parameters is per band.
        """
        return self.get_class_parameters()

    def marginalize_to_bands(self: _MarginalT, band_indices: np.ndarray) -> _MarginalT:
        """Return the marginal model of the bands at `band_indices` (n_selected,).

        A model must override this method if any shared parameter is per band.
        """
        if np.array_equal(band_indices, np.arange(self.n_bands)):
            return self
        return type(self)(
            self.means[:, band_indices],
            self.covariances[:, band_indices][:, :, band_indices],
            **self.get_marginal_parameters(band_indices),
            **self.get_shared_parameters(),
        )

    def compute_marginal_log_likelihoods(self, pixels: np.ndarray) -> np.ndarray:
        """Return log scores (n_classes, n_pixels) on the valid bands of each pixel.

        `pixels` (n_bands, n_pixels) is NaN in missing bands. The default builds one marginal model
        for each pattern of missing bands; an override may be faster.
        """
        groups = group_by_band_pattern(pixels, ~np.isnan(pixels))
        log_scores = [
            self.marginalize_to_bands(group.band_indices).compute_log_scores(group.pixels)
            for group in groups
        ]
        return merge_group_values(groups, log_scores)
