"""Grouped k-fold cross-validation with ROIs as the groups, and model selection by Brier score.

Neighbouring pixels are correlated, so holding out single pixels would overestimate the accuracy.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...common.errors import Cancelled, MaxlikError
from ...common.feedback import Feedback
from ...common.options import ModelType
from ..arrays.operations import group_indices, subsample_evenly
from ..models.covariance import CovarianceEstimator
from ..models.registry import list_candidate_specs
from ..models.samples import TrainingSamples
from ..scoring.scorer import compute_posteriors
from .model_config import ModelConfig

# The standard errors by which a Brier score must improve for the gain to be significant.
MIN_Z_SCORE = 2.0
# A difference between Brier scores that is negligible.
_BRIER_SCORE_TOLERANCE = 1e-3
_TEMPERATURE_GRID = (1, 1.5, 2, 3, 5, 8)
# Of the temperatures whose Brier scores are equal to this many decimals, the lowest is selected.
_BRIER_DECIMALS = 4
_N_FOLDS = 5
# The fold index of a pixel that is never held out.
_NO_FOLD = -1
# The maximum pixel count of cross-validation, which is divided equally among the classes.
_MAX_PIXELS = 16_000
# The lower limit of one class's pixel count.
_MIN_PIXELS_PER_CLASS = 200
# The limit of n_classes × n_test_pixels, since each result stores that many log-likelihoods.
_MAX_STORED_SCORES = 1_000_000
_PRIOR_STRENGTH_GRID = (1 / 16, 1 / 4, 1, 4, 16, 64)
_RIDGE_GRID = (0.005, 0.05, 0.25, 1)


class _TemperatureScaling(NamedTuple):
    """The result of temperature scaling."""

    temperature: float
    brier_losses: np.ndarray  # (n_pixels,): weighted, so that their sum is the Brier score


@dataclass(frozen=True, eq=False)
class CrossValidationResult:
    """The held-out scores of the test pixels: each from a model fitted without the pixel's ROI."""

    log_likelihoods: np.ndarray  # (n_classes, n_pixels)
    labels: np.ndarray  # (n_pixels,)
    roi_indices: np.ndarray  # (n_pixels,)
    sample_weights: np.ndarray  # (n_pixels,): the training pixels that each test pixel represents

    @cached_property
    def predicted_labels(self) -> np.ndarray:
        """The maximum likelihood class index (n_pixels,) of each test pixel."""
        return self.log_likelihoods.argmax(axis=0)

    @property
    def accuracy(self) -> float:
        """The overall accuracy, weighted by `sample_weights`."""
        return float(np.average(self.predicted_labels == self.labels, weights=self.sample_weights))

    @property
    def temperature(self) -> float:
        """The divisor of the log-likelihoods that calibrates the held-out posteriors."""
        return float(self._temperature_scaling.temperature)

    @property
    def brier_score(self) -> float:
        """The mean squared error of the calibrated posteriors. It is less noisy than accuracy."""
        return float(self._temperature_scaling.brier_losses.sum())

    def compute_paired_z_score(self, baseline: CrossValidationResult) -> float:
        """Return by how many standard errors the Brier score is lower than that of `baseline`.

        The test is paired, with the ROI as the sampling unit.
        """
        pixel_gains = (
            baseline._temperature_scaling.brier_losses - self._temperature_scaling.brier_losses
        )
        roi_gains = np.bincount(self.roi_indices, pixel_gains)
        standard_error = np.hypot(np.linalg.norm(roi_gains), _BRIER_SCORE_TOLERANCE)
        return float(roi_gains.sum() / standard_error)

    @cached_property
    def _temperature_scaling(self) -> _TemperatureScaling:
        """Temperature scaling: the value in `_TEMPERATURE_GRID` with the lowest Brier score."""
        candidates = (
            _TemperatureScaling(temperature, self._compute_brier_losses(temperature))
            for temperature in _TEMPERATURE_GRID
        )
        return min(
            candidates, key=lambda candidate: round(candidate.brier_losses.sum(), _BRIER_DECIMALS)
        )

    def _compute_brier_losses(self, temperature: float) -> np.ndarray:
        """Return each pixel's weighted term (n_pixels,) of the Brier score at `temperature`."""
        errors = compute_posteriors(self.log_likelihoods * (-2 / temperature), np.float64)
        errors[self.labels, np.arange(len(self.labels))] -= 1
        return (errors**2).sum(axis=0) * self.sample_weights / self.sample_weights.sum()


class GroupCrossValidator:
    """Evaluates model configurations on the same folds of a subsample of `samples`.

    A class with one ROI is in every training set, and is never tested. `feedback` can cancel fits.

    Attributes
    ----------
    samples : TrainingSamples
        The subsample, of n_pixels pixels.
    fold_indices : ndarray (n_pixels,)
        The fold in which each pixel is held out, or -1.
    test_indices : ndarray (n_test_pixels,)
        The indices of the pixels that are scored.
    sample_weights : ndarray (n_test_pixels,)
        The number of training pixels that each test pixel represents.
    """

    def __init__(self, samples: TrainingSamples, feedback: Feedback) -> None:
        n_classes = samples.n_classes
        self.feedback = feedback
        self.samples = samples.subsample_per_class(
            max(_MIN_PIXELS_PER_CLASS, _MAX_PIXELS // n_classes)
        )
        self.fold_indices = _assign_folds(self.samples.labels, self.samples.roi_indices)
        testable_indices = np.flatnonzero(self.fold_indices != _NO_FOLD)
        self.test_indices = subsample_evenly(testable_indices, _MAX_STORED_SCORES // n_classes)
        test_labels = self.samples.labels[self.test_indices]
        test_counts = np.bincount(test_labels, minlength=n_classes)
        self.sample_weights = (samples.moments.counts / test_counts.clip(1))[test_labels]
        self._cached_results: dict[ModelConfig, CrossValidationResult | None] = {}

    def evaluate_config(self, config: ModelConfig) -> CrossValidationResult | None:
        """Return the cross-validation result of `config`, which is cached.

        Return None if no ROI can be held out, or if `config` cannot be fitted to some fold.
        """
        if config not in self._cached_results:
            try:
                cv_result = self._cross_validate(config) if self._training_sets else None
            except Cancelled:
                raise
            except MaxlikError:
                cv_result = None
            self._cached_results[config] = cv_result
        return self._cached_results[config]

    def compute_held_out_scores(
        self, fit_and_score: Callable[[TrainingSamples, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Return the out-of-fold scores (n_classes, n_test_pixels) of the test pixels.

        `fit_and_score` maps a fold's training samples and held-out pixels (n_bands, n_held_out) to
        scores (n_classes, n_held_out).
        """
        scores = np.empty((self.samples.n_classes, len(self.test_indices)))
        for fold_index, training_samples in self._training_sets.items():
            held_out_mask = self.fold_indices[self.test_indices] == fold_index
            held_out_pixels = self.samples.pixels[:, self.test_indices[held_out_mask]]
            scores[:, held_out_mask] = fit_and_score(training_samples, held_out_pixels)
        return scores

    def tune_shrinkage(self, config: ModelConfig) -> ModelConfig:
        """Return `config` with its shrinkage tuned by a coordinate search on the Gaussian model.

        The prior strength, and then the ridge, changes only for a significant gain.
        """
        if not config.has_shrinkage:
            return config
        estimator = config.covariance_estimator
        estimator = self._select_best_estimator(
            replace(config, model_type=ModelType.GAUSSIAN),
            [replace(estimator, prior_strength=strength) for strength in _PRIOR_STRENGTH_GRID],
        )
        estimator = self._select_best_estimator(
            replace(config, model_type=ModelType.GAUSSIAN, covariance_estimator=estimator),
            [replace(estimator, ridge=ridge) for ridge in _RIDGE_GRID],
        )
        return replace(config, covariance_estimator=estimator)

    def compare_distributions(
        self, config: ModelConfig
    ) -> dict[ModelConfig, CrossValidationResult]:
        """Return the result of `config` with each candidate model, in the registry's order."""
        specs = list_candidate_specs(self.samples)
        return self._evaluate_configs(
            [replace(config, model_type=spec.model_type) for spec in specs]
        )

    @cached_property
    def _training_sets(self) -> dict[int, TrainingSamples]:
        """The samples that remain when each fold is held out, by fold index."""
        return {
            fold_index: self.samples.select_pixels(self.fold_indices != fold_index)
            for fold_index in np.unique(self.fold_indices[self.fold_indices != _NO_FOLD])
        }

    def _cross_validate(self, config: ModelConfig) -> CrossValidationResult:
        """Fit `config` to each training set, and score the held-out pixels."""

        def fit_and_score(training_samples: TrainingSamples, pixels: np.ndarray) -> np.ndarray:
            """Return the log scores (n_classes, n_pixels) of `pixels` (n_bands, n_pixels)."""
            model = config.fit_samples(training_samples, self.feedback)
            return model.compute_log_scores(pixels)

        return CrossValidationResult(
            self.compute_held_out_scores(fit_and_score),
            self.samples.labels[self.test_indices],
            self.samples.roi_indices[self.test_indices],
            self.sample_weights,
        )

    def _select_best_estimator(
        self, baseline: ModelConfig, estimators: list[CovarianceEstimator]
    ) -> CovarianceEstimator:
        """Return the best of `estimators` that significantly improves `baseline`, else its own."""
        baseline_result = self.evaluate_config(baseline)
        # From a Brier score below this, no gain can be significant.
        min_brier_score = MIN_Z_SCORE * _BRIER_SCORE_TOLERANCE
        if baseline_result is None or baseline_result.brier_score < min_brier_score:
            return baseline.covariance_estimator
        candidates = [replace(baseline, covariance_estimator=estimator) for estimator in estimators]
        cv_results = self._evaluate_configs([baseline, *candidates])
        return select_best_config(cv_results, MIN_Z_SCORE).covariance_estimator

    def _evaluate_configs(
        self, configs: list[ModelConfig]
    ) -> dict[ModelConfig, CrossValidationResult]:
        """Return the results of those `configs` that can be cross-validated, in the same order."""
        return {
            config: cv_result for config in configs if (cv_result := self.evaluate_config(config))
        }


def select_best_config(
    cv_results: dict[ModelConfig, CrossValidationResult], min_z_score: float
) -> ModelConfig:
    """Return the configuration in `cv_results` with the lowest Brier score, or the baseline.

    The baseline is the first entry. Another entry qualifies only if its paired z-score against the
    baseline exceeds `min_z_score`.
    """
    baseline = next(iter(cv_results))
    significant_configs = [
        config
        for config, cv_result in cv_results.items()
        if cv_result.compute_paired_z_score(cv_results[baseline]) > min_z_score
    ]
    return min(
        significant_configs, key=lambda config: cv_results[config].brier_score, default=baseline
    )


def _assign_folds(labels: np.ndarray, roi_indices: np.ndarray) -> np.ndarray:
    """Return the fold index (n_pixels,) of each pixel, stratified by class and grouped by ROI.

    Each class assigns its ROIs round-robin, starting at the fold that equals its label.
    """
    fold_indices = np.full(len(labels), _NO_FOLD)
    for label, pixel_indices in group_indices(labels):
        class_rois, roi_ranks = np.unique(roi_indices[pixel_indices], return_inverse=True)
        if len(class_rois) > 1:
            fold_indices[pixel_indices] = (roi_ranks + label) % _N_FOLDS
    return fold_indices
