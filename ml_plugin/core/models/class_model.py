"""The interface that every model implements, whether generative or discriminative.

`capabilities.py` defines the optional methods, and `registry.py` lists the models.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar, TypeVar, Union

import numpy as np

from ..arrays.frozen import FrozenMixin
from ..arrays.operations import group_indices, take_columns
from ..scoring.quadratic_forms import CovarianceFactorization, WhiteningScorer, WhiteningTransform
from ..scoring.scorer import (
    LABEL_TOLERANCE,
    ZERO_ERROR_BOUND,
    ArgminClassifier,
    RoundingErrorBound,
    Scorer,
)

# The temporary memory of `LogScoreScorer` per pixel, in 4-byte cells for each class and each band.
_WORK_CELLS_PER_ROW = 16

# A sequence with one entry per class.
PerClassValues = Union[np.ndarray, Sequence[np.ndarray], Sequence[float], Sequence[str]]
_ModelT = TypeVar("_ModelT", bound="ClassModel")


class ClassModel(FrozenMixin, ABC):
    """An immutable model that gives each pixel a log score for each class.

    A subclass sets the class variables and implements `compute_log_scores`. Its constructor takes
    `means` and `covariances`, and then each named parameter by keyword, as an array or as nested
    lists. It stores the parameter in an attribute of that name, or raises `ValueError` if the
    value is invalid. Class subsets and the signature file need nothing more.

    Attributes
    ----------
    model_name : str
        The `model` value in signature files: the model's `ModelType` member in lower case.
    display_name : str
        The model's name in reports and messages.
    class_parameter_names : tuple of str
        The parameters that have one entry per class, along their first axis.
    shared_parameter_names : tuple of str
        The parameters that are not per class, such as the feature scaling of a regression.
    is_defined_by_moments : bool
        Whether `means` and `covariances` define the model, so that other tools' formats hold it.
    means : ndarray (n_classes, n_bands)
        The class means, in the image's units.
    covariances : ndarray (n_classes, n_bands, n_bands)
        The positive definite class covariances. The distance rules, the radiometric checks and
        the reports use both moments, whatever the model.
    """

    model_name: ClassVar[str]
    display_name: ClassVar[str]
    class_parameter_names: ClassVar[tuple[str, ...]] = ()
    shared_parameter_names: ClassVar[tuple[str, ...]] = ()
    is_defined_by_moments: ClassVar[bool] = False

    def __init__(self, means: np.ndarray, covariances: np.ndarray) -> None:
        self.means = means
        self.covariances = covariances
        self.n_classes, self.n_bands = means.shape

    def __repr__(self) -> str:
        return f"{type(self).__name__}(n_classes={self.n_classes}, n_bands={self.n_bands})"

    @abstractmethod
    def compute_log_scores(self, pixels: np.ndarray) -> np.ndarray:
        """Return float64 log scores (n_classes, n_pixels) for `pixels` (n_bands, n_pixels).

        A log score is a log-likelihood plus any term that is equal for all classes at that pixel,
        so log posteriors under equal priors qualify. `pixels` may have any real data type.
        """

    def get_class_parameters(self) -> dict[str, PerClassValues]:
        """Return the constructor arguments in `class_parameter_names`, by name."""
        return {name: getattr(self, name) for name in self.class_parameter_names}

    def get_shared_parameters(self) -> dict[str, np.ndarray | float | str]:
        """Return the constructor arguments in `shared_parameter_names`, by name."""
        return {name: getattr(self, name) for name in self.shared_parameter_names}

    def describe_parameters(self, class_names: Sequence[str]) -> dict[str, str]:
        """Return report text about the fitted parameters, by topic, using `class_names`."""
        return {}

    def select_classes(self: _ModelT, class_indices: np.ndarray) -> _ModelT:
        """Return the model of only the classes at `class_indices` (n_selected,)."""
        if np.array_equal(class_indices, np.arange(self.n_classes)):
            return self
        class_parameters = {
            name: [values[label] for label in class_indices]
            for name, values in self.get_class_parameters().items()
        }
        return type(self)(
            self.means[class_indices],
            self.covariances[class_indices],
            **class_parameters,
            **self.get_shared_parameters(),
        )

    @property
    def uniform_log_priors(self) -> np.ndarray:
        """Unnormalised log priors (n_classes,) that are equal for all classes."""
        return np.zeros(self.n_classes)

    def build_discriminant_scorer(
        self, log_priors: np.ndarray, tolerance: RoundingErrorBound
    ) -> Scorer:
        """Return a scorer of -2 (log prior + log score), up to a term that all classes share.

        `log_priors` is (n_classes,). An override may be faster, with a rounding error of at most
        `tolerance`.
        """
        return LogScoreScorer(self.compute_log_scores, log_priors, self.n_bands)

    def build_argmin_classifier(self, log_priors: np.ndarray) -> ArgminClassifier:
        """Return the maximum a posteriori classifier for `log_priors` (n_classes,)."""
        return ArgminClassifier(
            self.build_discriminant_scorer(log_priors, LABEL_TOLERANCE),
            self.build_discriminant_scorer(log_priors, ZERO_ERROR_BOUND),
        )

    def compute_squared_mahalanobis(self, pixels: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the squared Mahalanobis distance (n_pixels,) of each pixel from its class mean.

        `pixels` is (n_bands, n_pixels), and `labels` (n_pixels,) holds their class indices.
        """
        squared_distances = np.empty(len(labels))
        for label, pixel_indices in group_indices(labels):
            scorer = self.class_distance_scorers[label]
            (squared_distances[pixel_indices],) = scorer(take_columns(pixels, pixel_indices))
        return squared_distances

    @cached_property
    def factorization(self) -> CovarianceFactorization:
        """The Cholesky factorisation of `covariances`."""
        return CovarianceFactorization(self.means, self.covariances)

    @cached_property
    def class_distance_scorers(self) -> list[Scorer]:
        """One squared Mahalanobis distance scorer per class. They share their scratch buffers."""
        scorers: list[Scorer] = [
            WhiteningScorer(
                WhiteningTransform(mean[None], whitening_matrix[None], mean),
                np.zeros(1),
                np.float64,
            )
            for mean, whitening_matrix in zip(self.means, self.factorization.whitening_matrices)
        ]
        for scorer in scorers:
            scorer.scratch_buffers = scorers[0].scratch_buffers
        return scorers


class LogScoreScorer(Scorer):
    """A float64 scorer of the costs -2 (log score + log prior), for `log_priors` (n_classes,).

    `compute_log_scores` maps pixels (n_bands, n_pixels) to log scores (n_classes, n_pixels).
    """

    def __init__(
        self,
        compute_log_scores: Callable[[np.ndarray], np.ndarray],
        log_priors: np.ndarray,
        n_bands: int,
    ) -> None:
        n_classes = len(log_priors)
        super().__init__(n_classes, _WORK_CELLS_PER_ROW * (n_classes + n_bands))
        self._compute_log_scores = compute_log_scores
        self._log_priors = log_priors[:, None]

    def score_chunk(self, chunk: np.ndarray) -> np.ndarray:
        """Return the costs (n_classes, n_pixels) of `chunk` (n_bands, n_pixels)."""
        return -2 * (self._compute_log_scores(chunk) + self._log_priors)
