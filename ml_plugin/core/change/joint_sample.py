"""The pixel sample to which joint classification and signature extension are fitted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays.operations import subsample_evenly
from ..models.density import DensityModel
from ..scoring.scorer import POSTERIOR_TOLERANCE, compute_posteriors
from .image_pair import ArrayPair, take_pixels
from .sample_weights import SampleWeights
from .unsupervised import ChangeOddsEstimator

# A small change distance must not rule out a transition to a spectrally similar class.
MIN_CHANGE_LOG_ODDS = -5

_MAX_LIKELIHOOD_VALUES = 400_000  # n_classes × n_pixels
_MIN_SAMPLE_PIXELS = 5000  # takes precedence over `_MAX_LIKELIHOOD_VALUES`
_LIKELIHOOD_FLOOR = 1e-12  # keeps the likelihood of every state positive


class JointSample(NamedTuple):
    """Sampled pixels of both dates, with their log odds of change and their weights."""

    before_pixels: np.ndarray  # (n_bands, n_pixels)
    after_pixels: np.ndarray  # (n_bands, n_pixels)
    log_odds: np.ndarray  # (n_pixels,)
    inverse_density_weights: np.ndarray  # (n_pixels,): keep any one land cover from dominating
    texture_correlations: np.ndarray  # (n_pixels,): between the dates, from 0 to 1

    @classmethod
    def from_patches(
        cls,
        patches: ArrayPair,
        sample_weights: SampleWeights,
        odds_estimator: ChangeOddsEstimator,
        n_classes: int,
    ) -> JointSample:
        """Subsample the pixels of `patches` that `sample_weights` lists.

        The sample size decreases with `n_classes`. `odds_estimator` provides the log odds.
        """
        max_pixels = max(_MAX_LIKELIHOOD_VALUES // n_classes, _MIN_SAMPLE_PIXELS)
        subset_indices = subsample_evenly(np.arange(len(sample_weights.flat_indices)), max_pixels)
        flat_indices = sample_weights.flat_indices[subset_indices]
        log_odds = odds_estimator.compute_log_odds(patches).take(flat_indices)
        return cls(
            take_pixels(patches.before, flat_indices).astype(float),
            take_pixels(patches.after, flat_indices).astype(float),
            np.maximum(log_odds, MIN_CHANGE_LOG_ODDS),
            sample_weights.inverse_density_weights[subset_indices],
            sample_weights.texture_correlations[subset_indices],
        )


def compute_normalized_likelihoods(model: DensityModel, pixels: np.ndarray) -> np.ndarray:
    """Return the likelihoods (n_classes, n_pixels) of `pixels` (n_bands, n_pixels) under `model`.

    Each pixel's likelihoods are scaled to sum to 1, and then raised by `_LIKELIHOOD_FLOOR`.
    """
    scorer = model.build_discriminant_scorer(model.uniform_log_priors, POSTERIOR_TOLERANCE)
    likelihoods = compute_posteriors(scorer(pixels))
    likelihoods += _LIKELIHOOD_FLOOR
    return likelihoods
