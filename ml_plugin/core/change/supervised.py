"""Supervised change scoring, in which examples define change (such as building, but not harvest).

A pixel's features are local means of both dates' principal components, and the unsupervised log
odds. A Gaussian discriminant analysis is fitted to the change examples, the no-change examples and
unlabelled pixels that appear unchanged. Its log odds are averaged with the unsupervised log odds,
and can override them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...common.feedback import Feedback
from ...common.lazy_imports import special
from ..arrays.filters import compute_local_means
from ..arrays.linalg import multiply_blocked
from ..arrays.operations import compute_mean_and_scatter, subsample_evenly
from ..models.class_model import ClassModel
from ..models.samples import TrainingSamples
from ..scoring.scorer import POSTERIOR_TOLERANCE
from ..training.model_config import ModelConfig
from .image_pair import ArrayPair, RobustScaler, take_pixels
from .unsupervised import UnsupervisedOddsEstimator

_MAX_COMPONENTS = 6  # principal components per date
_MAX_PCA_PIXELS = 20_000
_MAX_Z_SCORE = 12
_SCALE_DILATIONS = ((1,), (1, 2))  # the filter passes of the local mean at each scale
_CHANGE_LOG_PRIOR = -4  # change is far rarer in a scene than among the examples
_NO_CHANGE_LOG_PRIOR = 0
_MIN_UNLABELLED_PIXELS = 20  # per class
_MAX_UNLABELLED_PIXELS = 2000  # per class
_MAX_SUPERVISED_LOG_ODDS = 16  # larger than the unsupervised limit, so that examples can override
_MAX_UNSUPERVISED_LOG_ODDS = 8
_MIN_UNSUPERVISED_RECALL = 0.1
_NO_CHANGE_P_VALUE = 0.01  # above it, a pixel resembles the no-change examples
# Fewer change examples cannot represent every type of change, so unlabelled change is modelled too.
_MIN_REPRESENTATIVE_EXAMPLES = 20


class ChangeExamples(NamedTuple):
    """Labelled pixels of change and of no change."""

    feature_vectors: np.ndarray  # (n_features, n_pixels), from `ChangeFeatureExtractor`
    change_mask: np.ndarray  # (n_pixels,)
    group_ids: np.ndarray  # (n_pixels,): equal within one polygon, whose pixels are correlated

    def has_low_unsupervised_recall(self) -> bool:
        """Return whether the unsupervised scorer misses nearly all change examples.

        This occurs if MAD fits a scene-wide change, such as a burn, as the no-change relation.
        """
        recall = (self.feature_vectors[-1, self.change_mask] > 0).mean()
        return bool(recall < _MIN_UNSUPERVISED_RECALL)


class ChangeFeatureExtractor:
    """Computes multi-scale local means of principal components, and the unsupervised log odds.

    The components of each date are fitted to `sample`. `unsupervised_estimator` is None if only the
    examples define change. For SAR, `log_transform` first converts both dates to log intensity.
    """

    def __init__(
        self,
        sample: ArrayPair,
        unsupervised_estimator: UnsupervisedOddsEstimator | None,
        log_transform: Callable[[ArrayPair], ArrayPair] | None,
    ) -> None:
        self.unsupervised_estimator = unsupervised_estimator
        self._log_transform = log_transform
        scorer_halo = unsupervised_estimator.halo if unsupervised_estimator else 0
        self.halo = max(sum(_SCALE_DILATIONS[-1]), scorer_halo)
        self._scalers: list[RobustScaler] = []
        self._pca_bases: list[np.ndarray] = []  # (n_components, n_bands) per date
        for valid_pixels in self._apply_log_transform(sample).gather_valid_pixels():
            pixels = subsample_evenly(valid_pixels, _MAX_PCA_PIXELS).astype(float)
            scaler = RobustScaler.from_pixels(pixels)
            _, scatter = compute_mean_and_scatter(scaler.compute_z_scores(pixels, _MAX_Z_SCORE))
            _, eigenvectors = np.linalg.eigh(scatter)
            self._scalers.append(scaler)
            self._pca_bases.append(eigenvectors[:, -_MAX_COMPONENTS:].T)
        self.n_features = len(_SCALE_DILATIONS) * sum(map(len, self._pca_bases)) + 1

    def __call__(self, pair: ArrayPair) -> np.ndarray:
        """Return the features (n_features, ..., n_rows, n_columns) of `pair`.

        The last feature is the unsupervised log odds, or 0 without an unsupervised scorer.
        """
        images, shape = self._apply_log_transform(pair).arrays, pair.before.shape[1:]
        date_components = [
            multiply_blocked(
                basis, scaler.compute_z_scores(image, _MAX_Z_SCORE).reshape(len(image), -1)
            )
            for image, scaler, basis in zip(images, self._scalers, self._pca_bases)
        ]
        components = np.vstack(date_components).reshape(-1, *shape)
        if self.unsupervised_estimator:
            log_odds = self.unsupervised_estimator.compute_log_odds(pair)
        else:
            log_odds = np.zeros(shape, np.float32)
        local_means = [
            compute_local_means(components, pair.valid_mask, dilations)
            for dilations in _SCALE_DILATIONS
        ]
        return np.nan_to_num(np.concatenate([*local_means, log_odds[None]]))

    def _apply_log_transform(self, pair: ArrayPair) -> ArrayPair:
        """Return `pair` as log intensities if it is SAR, or else unchanged."""
        return self._log_transform(pair) if self._log_transform else pair


class _TrainingClass(NamedTuple):
    """The training data of one Gaussian of the discriminant analysis."""

    feature_vectors: np.ndarray  # (n_features, n_pixels)
    group_ids: np.ndarray  # (n_pixels,)
    log_prior: float


def _build_pseudo_labelled_classes(
    feature_vectors: np.ndarray, log_prior: float
) -> list[_TrainingClass]:
    """Return one class with `log_prior` for unlabelled `feature_vectors` (n_features, n_pixels).

    The list is empty if there are fewer than `_MIN_UNLABELLED_PIXELS`.
    """
    subsample = subsample_evenly(feature_vectors, _MAX_UNLABELLED_PIXELS)
    n_pixels = subsample.shape[1]
    if n_pixels < _MIN_UNLABELLED_PIXELS:
        return []
    return [_TrainingClass(subsample, np.arange(n_pixels), log_prior)]


def _fit_gaussian_model(classes: list[_TrainingClass], feedback: Feedback) -> ClassModel:
    """Fit one Gaussian to each of `classes`, in their order. `feedback` can cancel the fit."""
    class_vectors, class_group_ids, _ = zip(*classes)
    n_classes, n_features = len(classes), len(class_vectors[0])
    labels = np.arange(n_classes).repeat([len(group_ids) for group_ids in class_group_ids])
    samples = TrainingSamples(
        np.hstack(class_vectors).astype(float),
        labels,
        n_classes * np.concatenate(class_group_ids) + labels,  # no group spans two classes
        [str(label) for label in range(n_classes)],
        [""] * n_features,
    )
    return ModelConfig().fit_samples(samples, feedback)


class SupervisedOddsEstimator:
    """A `ChangeOddsEstimator` by Gaussian discriminant analysis of `feature_extractor`'s output.

    The constructor fits it to `examples`. If there is an unsupervised scorer, the pixels of
    `sample` that it labels provide up to two more classes. `feedback` can cancel the fit.
    """

    def __init__(
        self,
        feature_extractor: ChangeFeatureExtractor,
        examples: ChangeExamples,
        sample: ArrayPair,
        feedback: Feedback,
    ) -> None:
        self.feature_extractor = feature_extractor
        self.halo = feature_extractor.halo
        self.work_values_per_pixel = 2 * feature_extractor.n_features
        vectors, change_mask, group_ids = examples
        change_classes = [
            _TrainingClass(vectors[:, change_mask], group_ids[change_mask], _CHANGE_LOG_PRIOR)
        ]
        no_change_classes = [
            _TrainingClass(vectors[:, ~change_mask], group_ids[~change_mask], _NO_CHANGE_LOG_PRIOR)
        ]
        if feature_extractor.unsupervised_estimator:
            sample_weights = feature_extractor.unsupervised_estimator.distance_metric.sample_weights
            sample_vectors = take_pixels(feature_extractor(sample), sample_weights.flat_indices)
            detected_mask = sample_vectors[-1] > 0  # by the unsupervised log odds
            no_change_classes += _build_pseudo_labelled_classes(
                sample_vectors[:, ~detected_mask], _NO_CHANGE_LOG_PRIOR
            )
            if len(np.unique(group_ids[change_mask])) < _MIN_REPRESENTATIVE_EXAMPLES:
                # Detected change remains change unless it resembles the no-change examples, which
                # are label 0 of this model.
                model = _fit_gaussian_model(no_change_classes + change_classes, feedback)
                detected_vectors = sample_vectors[:, detected_mask]
                n_features, n_detected = detected_vectors.shape
                squared_distances = model.compute_squared_mahalanobis(
                    detected_vectors, np.zeros(n_detected, np.int64)
                )
                novel_mask = squared_distances > special.chdtri(n_features, _NO_CHANGE_P_VALUE)
                change_classes += _build_pseudo_labelled_classes(
                    detected_vectors[:, novel_mask], _CHANGE_LOG_PRIOR
                )
        classes = change_classes + no_change_classes
        self._n_change_classes = len(change_classes)
        log_priors = np.array([training_class.log_prior for training_class in classes], float)
        model = _fit_gaussian_model(classes, feedback)
        self._scorer = model.build_discriminant_scorer(log_priors, POSTERIOR_TOLERANCE)

    def compute_log_odds(self, pair: ArrayPair) -> np.ndarray:
        """Return the mean of the supervised and unsupervised log odds (..., n_rows, n_columns).

        The supervised log odds of a pixel of `pair` compare its most probable change class with its
        most probable no-change class.
        """
        features = self.feature_extractor(pair)
        costs = self._scorer(features.reshape(len(features), -1))
        change_costs, no_change_costs = np.split(costs, [self._n_change_classes])
        supervised = (no_change_costs.min(axis=0) - change_costs.min(axis=0)) / 2
        supervised = supervised.clip(-_MAX_SUPERVISED_LOG_ODDS, _MAX_SUPERVISED_LOG_ODDS)
        unsupervised = features[-1].clip(-_MAX_UNSUPERVISED_LOG_ODDS, _MAX_UNSUPERVISED_LOG_ODDS)
        return ((supervised.reshape(unsupervised.shape) + unsupervised) / 2).astype(np.float32)
