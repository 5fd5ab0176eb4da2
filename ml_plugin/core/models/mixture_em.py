"""Expectation-maximisation (EM) for one Gaussian mixture, used for classes and for clustering.

Pixels are whitened, so the variance floor is relative to the variance of the data.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.feedback import Feedback
from ..arrays.linalg import compute_whitening
from ..arrays.operations import get_diagonals, subsample_evenly

# The size of the subsample on which initialisations and component counts are compared.
_MAX_SEARCH_PIXELS = 2000
_MIN_COMPONENT_PIXELS = 10
# Clustering enlarges that subsample to this many pixels per cluster.
_SEARCH_PIXELS_PER_CLUSTER = 10 * _MIN_COMPONENT_PIXELS
_N_INITIALIZATIONS = 4
# The iterations for each initialisation, before the best one is run to convergence.
_SHORT_RUN_ITERATIONS = 8
_MAX_ITERATIONS = 200
# EM stops when one iteration raises the log-likelihood per pixel by less than this.
_CONVERGENCE_TOLERANCE = 2e-4
# As a fraction of the variance of all the pixels.
_MIN_VARIANCE = 1e-4
# Avoids denormal numbers, which are slow.
_MIN_EXPONENT = -100
# Prevents division by zero for an empty component.
_COUNT_EPSILON = 1e-9
# Prevents division by zero when all pixels are equal.
_DISTANCE_EPSILON = 1e-12


class _MixtureParameters(NamedTuple):
    """The parameters of one Gaussian mixture."""

    weights: np.ndarray  # (n_components,)
    means: np.ndarray  # (n_components, n_bands)
    covariances: np.ndarray  # (n_components, n_bands, n_bands)


class _EmState(NamedTuple):
    """The mixture parameters, and the result of the E step under them."""

    parameters: _MixtureParameters
    log_likelihood: float  # up to a constant
    responsibilities: np.ndarray  # (n_components, n_pixels)

    @property
    def min_component_count(self) -> float:
        """The expected pixel count of the smallest component."""
        return self.responsibilities.sum(axis=1).min()


def fit_responsibilities_by_bic(
    pixels: np.ndarray, max_components: int, feedback: Feedback
) -> np.ndarray:
    """Return the responsibilities (n_components, n_pixels) of `pixels` (n_bands, n_pixels).

    The Bayesian information criterion (BIC) selects n_components, up to `max_components`. The
    search stops after two consecutive counts bring no improvement. `feedback` can cancel it.
    """
    search_pixels = subsample_evenly(pixels, _MAX_SEARCH_PIXELS)
    n_bands, n_pixels = search_pixels.shape
    # A component with fewer pixels is degenerate: it is collapsing onto those pixels.
    min_pixels = max(_MIN_COMPONENT_PIXELS, 2 * (n_bands + 1))
    if n_pixels < 2 * min_pixels:
        return np.ones((1, pixels.shape[1]))
    n_component_parameters = (n_bands + 1) * (n_bands + 2) / 2  # a weight, a mean and a covariance
    bic_penalty = n_component_parameters / 2 * np.log(n_pixels)
    best_state = _run_em(search_pixels, np.ones((1, n_pixels)), 1, feedback)
    rng = np.random.RandomState(0)
    for n_components in range(2, min(max_components, n_pixels // min_pixels) + 1):
        state = _run_em_with_restarts(search_pixels, n_components, min_pixels, rng, feedback)
        n_added = n_components - len(best_state.responsibilities)
        has_better_bic = state.log_likelihood - n_added * bic_penalty > best_state.log_likelihood
        if has_better_bic and state.min_component_count >= min_pixels:
            best_state = state
        elif n_added > 1:
            break
    return _run_e_step(pixels, best_state.parameters).responsibilities


def fit_cluster_responsibilities(
    pixels: np.ndarray, n_components: int, seed: int, feedback: Feedback
) -> np.ndarray:
    """Return the responsibilities (`n_components`, n_pixels) of `pixels` (n_bands, n_pixels).

    Initialisations are drawn with `seed` and compared on a subsample. The best is then refined on
    all the pixels. `feedback` can cancel the fit.
    """
    n_search_pixels = max(_MAX_SEARCH_PIXELS, _SEARCH_PIXELS_PER_CLUSTER * n_components)
    search_pixels = subsample_evenly(pixels, n_search_pixels)
    rng = np.random.RandomState(seed % 2**32)
    state = _run_em_with_restarts(search_pixels, n_components, _MIN_COMPONENT_PIXELS, rng, feedback)
    return _run_em(
        pixels,
        _run_e_step(pixels, state.parameters).responsibilities,
        _SHORT_RUN_ITERATIONS,
        feedback,
    ).responsibilities


def _run_em_with_restarts(
    pixels: np.ndarray,
    n_components: int,
    min_pixels: int,
    rng: np.random.RandomState,
    feedback: Feedback,
) -> _EmState:
    """Run EM on `pixels` (n_bands, n_pixels) to convergence, from the best of several short runs.

    Short runs in which every component has at least `min_pixels` pixels are preferred.
    """
    short_runs = [
        _run_em(
            pixels,
            _initialize_responsibilities(pixels, n_components, rng),
            _SHORT_RUN_ITERATIONS,
            feedback,
        )
        for _ in range(_N_INITIALIZATIONS)
    ]
    nondegenerate_runs = [state for state in short_runs if state.min_component_count >= min_pixels]
    best_state = max(nondegenerate_runs or short_runs, key=lambda state: state.log_likelihood)
    return _run_em(pixels, best_state.responsibilities, _MAX_ITERATIONS, feedback)


def _initialize_responsibilities(
    pixels: np.ndarray, n_components: int, rng: np.random.RandomState
) -> np.ndarray:
    """Return one-hot responsibilities (n_components, n_pixels) for the nearest k-means++ centre."""
    n_pixels = pixels.shape[1]
    squared_distances = np.empty((n_components, n_pixels))
    sampling_weights = np.ones(n_pixels)
    for index in range(n_components):
        center = pixels[:, rng.choice(n_pixels, p=sampling_weights / sampling_weights.sum())]
        squared_distances[index] = ((pixels - center[:, None]) ** 2).sum(axis=0)
        sampling_weights = squared_distances[: index + 1].min(axis=0) + _DISTANCE_EPSILON
    return np.eye(n_components)[:, squared_distances.argmin(axis=0)]


def _run_em(
    pixels: np.ndarray, responsibilities: np.ndarray, max_iterations: int, feedback: Feedback
) -> _EmState:
    """Run EM on `pixels` (n_bands, n_pixels), from `responsibilities` (n_components, n_pixels)."""
    previous_log_likelihood = -np.inf
    for _ in range(max_iterations):
        feedback.raise_if_cancelled()
        state = _run_e_step(pixels, _run_m_step(pixels, responsibilities))
        improvement = state.log_likelihood - previous_log_likelihood
        if improvement < _CONVERGENCE_TOLERANCE * pixels.shape[1]:
            break
        previous_log_likelihood = state.log_likelihood
        responsibilities = state.responsibilities
    return state


def _run_m_step(pixels: np.ndarray, responsibilities: np.ndarray) -> _MixtureParameters:
    """Return the parameters that `responsibilities` (n_components, n_pixels) of `pixels` imply."""
    n_bands, n_pixels = pixels.shape
    counts = responsibilities.sum(axis=1) + _COUNT_EPSILON
    means = responsibilities @ pixels.T / counts[:, None]
    residuals = pixels - means[:, :, None]
    scatter_matrices = (residuals * responsibilities[:, None]) @ residuals.transpose(0, 2, 1)
    # The pooled covariance is a prior with the weight of `n_bands` pixels, which keeps a component
    # from collapsing.
    pooled_covariance = scatter_matrices.sum(axis=0) / n_pixels + _MIN_VARIANCE * np.eye(n_bands)
    regularized_scatter = scatter_matrices + n_bands * pooled_covariance
    covariances = regularized_scatter / (counts + n_bands)[:, None, None]
    return _MixtureParameters(counts / n_pixels, means, covariances)


def _run_e_step(pixels: np.ndarray, parameters: _MixtureParameters) -> _EmState:
    """Return the log-likelihood and the responsibilities of `pixels` (n_bands, n_pixels)."""
    whitening_matrices = compute_whitening(parameters.covariances).whitening_matrices
    whitened = whitening_matrices @ (pixels - parameters.means[:, :, None])
    log_factors = np.log(parameters.weights) + np.log(get_diagonals(whitening_matrices)).sum(axis=1)
    logits = log_factors[:, None] - 0.5 * np.einsum("kbn,kbn->kn", whitened, whitened)
    max_logits = logits.max(axis=0)
    relative_densities = np.exp(np.maximum(logits - max_logits, _MIN_EXPONENT))
    totals = relative_densities.sum(axis=0)
    log_likelihood = float((max_logits + np.log(totals)).sum())
    return _EmState(parameters, log_likelihood, relative_densities / totals)
