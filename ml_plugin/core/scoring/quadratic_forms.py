"""Gaussian discriminant functions for all classes at once, with bounds on their rounding error.

The cost of class k is a squared Mahalanobis distance plus an offset:

    cost_k(x) = (x - mean_k)ᵀ covariance_k⁻¹ (x - mean_k) + offset_k,    offset_k >= 0

`PolynomialScorer` and `WhiteningScorer` both evaluate it, in float32 or float64.
`build_quadratic_scorer` selects the fastest whose forward error bound meets a tolerance.
docs/methods.md derives the bounds. In comments, d is x - mean_k and q is the squared distance.
"""

from __future__ import annotations

import itertools
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays.frozen import FrozenMixin, to_read_only
from ..arrays.linalg import MAX_BLOCK_ROWS, BlockedMatmul, compute_whitening
from ..arrays.operations import get_diagonals, subtract_center
from .scorer import LinearScorer, RoundingErrorBound, Scorer

# The polynomial expansion has about n_bands² / 2 features, so it is faster than whitening only if
# there are few bands and many classes share the features.
_MAX_POLYNOMIAL_BANDS = 32
_MAX_POLYNOMIAL_BANDS_PER_CLASS = 6
# Standard deviations must be within the largest float to the power of ± this exponent, so that
# the squares of outliers neither overflow nor underflow.
_SAFE_RANGE_EXPONENT = 0.3
# Roundings besides those of the dot product: of the weights, the pixel and the squared terms.
_POLYNOMIAL_EXTRA_ROUNDINGS = 6
_WHITENING_EXTRA_ROUNDINGS = 5


class WhiteningTransform(NamedTuple):
    """The whitening matrices of some classes, or a subset of the rows (axes) of each matrix."""

    means: np.ndarray  # (n_classes, n_bands)
    whitening_matrices: np.ndarray  # (n_classes, n_axes, n_bands)
    center: np.ndarray  # (n_bands,): the origin that is subtracted before scoring


class CovarianceFactorization(FrozenMixin):
    """The Cholesky whitening of `covariances` (n_classes, n_bands, n_bands), with class `means`.

    Attributes
    ----------
    means, standard_deviations : ndarray (n_classes, n_bands)
    covariances, correlations : ndarray (n_classes, n_bands, n_bands)
    whitening_matrices : ndarray (n_classes, n_bands, n_bands)
        Lower triangular. `whitening_matrices[k] @ (x - means[k])` has identity covariance.
    log_determinants : ndarray (n_classes,)
        Of the covariances.
    is_tied, is_diagonal : bool
        Whether the covariances are all equal, and whether they are all diagonal.
    center : ndarray (n_bands,)
        The origin that scorers subtract from pixels and means, to reduce rounding error.
    """

    def __init__(self, means: np.ndarray, covariances: np.ndarray) -> None:
        self.means = means
        self.covariances = covariances
        self.standard_deviations = np.sqrt(get_diagonals(covariances))
        sigmas = self.standard_deviations
        # Factorise the correlations, whose condition number does not depend on the bands' units.
        self.correlations = covariances / sigmas[:, :, None] / sigmas[:, None, :]
        whitening = compute_whitening(self.correlations, single_threaded=True)
        self.whitening_matrices = whitening.whitening_matrices / sigmas[:, None, :]
        self.log_determinants = 2 * np.log(whitening.cholesky_diagonals * sigmas).sum(axis=1)
        self.is_tied = bool((covariances == covariances[0]).all())
        self.is_diagonal = not np.tril(covariances, -1).any()
        # A class's rounding error grows with its distance from the origin in its own standard
        # deviations, so the origin is the precision-weighted average of the means.
        precision_weights = ((self.whitening_matrices * sigmas.min(axis=0)) ** 2).sum(axis=1)
        self.center = np.average(means, axis=0, weights=precision_weights)

    @cached_property
    def precisions(self) -> np.ndarray:
        """The inverse covariance matrices, (n_classes, n_bands, n_bands)."""
        return to_read_only(self.whitening_matrices.transpose(0, 2, 1) @ self.whitening_matrices)

    def compute_error_amplification(self, absolute_matrices: np.ndarray) -> float:
        """Return c such that |d|ᵀ absolute_matrices[k] |d| <= c × Mahalanobis²(d), for all k and d.

        `absolute_matrices` (n_classes, n_bands, n_bands) are symmetric, with non-negative entries.
        """
        sigmas = self.standard_deviations
        standardized_matrices = absolute_matrices * sigmas[:, :, None] * sigmas[:, None, :]
        matrix_bounds = _compute_eigenvalue_bounds(standardized_matrices)
        return float((matrix_bounds * _compute_eigenvalue_bounds(self.correlations)).max())


def build_quadratic_scorer(
    factorization: CovarianceFactorization, offsets: np.ndarray, tolerance: RoundingErrorBound
) -> Scorer:
    """Return the fastest scorer of squared Mahalanobis distances plus `offsets` (n_classes,).

    Its error bound for the classes of `factorization` is within `tolerance`. If no scorer meets
    that, return the float64 `WhiteningScorer`, which defines the exact result.
    """
    scorer_types: list[type[PolynomialScorer | WhiteningScorer]] = [WhiteningScorer]
    if _is_polynomial_faster(factorization):
        scorer_types.insert(0, PolynomialScorer)
    dtypes = [
        dtype for dtype in (np.float32, np.float64) if np.finfo(dtype).eps < tolerance.relative
    ]
    for dtype, scorer_type in itertools.product(dtypes, scorer_types):
        if (scorer_type, dtype) == (WhiteningScorer, np.float64):
            break
        with np.errstate(all="ignore"):
            scorer = scorer_type(factorization, offsets, dtype)
            scorer.error_bound = scorer.compute_error_bound(factorization)
        if scorer.error_bound.is_within(tolerance) and scorer.is_in_safe_range(factorization):
            return scorer
    return WhiteningScorer(factorization, offsets, np.float64)


def build_linear_discriminant_scorer(
    factorization: CovarianceFactorization, offsets: np.ndarray
) -> LinearScorer:
    """Return the linear discriminant (LDA) scorer for a `factorization` with tied covariances.

    Its costs include `offsets` (n_classes,), and omit the quadratic term that all classes share.
    """
    whitening_matrix = factorization.whitening_matrices[0]
    whitened_means = (factorization.means - factorization.center) @ whitening_matrix.T
    weights = -2 * whitened_means @ whitening_matrix
    intercepts = offsets + _compute_row_dots(whitened_means, whitened_means)
    return LinearScorer(weights, intercepts, factorization.center)


def _is_polynomial_faster(factorization: CovarianceFactorization) -> bool:
    """Return whether `PolynomialScorer` is faster than `WhiteningScorer` for `factorization`."""
    n_classes, n_bands = factorization.means.shape
    max_bands = min(_MAX_POLYNOMIAL_BANDS, _MAX_POLYNOMIAL_BANDS_PER_CLASS * n_classes)
    return factorization.is_diagonal or n_bands <= max_bands


class _QuadraticScorer(Scorer):
    """Base class of the scorers that work in `dtype`, relative to `factorization.center`.

    `n_scratch_rows` is the total number of rows in the scratch buffers, which sets the chunk size.
    """

    def __init__(
        self,
        factorization: CovarianceFactorization | WhiteningTransform,
        dtype: type[np.floating],
        n_scratch_rows: int,
    ) -> None:
        words_per_value = np.dtype(dtype).itemsize // np.dtype(np.float32).itemsize
        super().__init__(len(factorization.means), n_scratch_rows * words_per_value)
        self.dtype = dtype
        self.unit_roundoff = float(np.finfo(dtype).eps) / 2
        self.center = factorization.center.astype(dtype)[:, None]
        self.centered_means = factorization.means - self.center.T

    def compute_error_bound(self, factorization: CovarianceFactorization) -> RoundingErrorBound:
        """Return a forward error bound on the costs, given the scorer's `factorization`."""
        raise NotImplementedError

    def is_in_safe_range(self, factorization: CovarianceFactorization) -> bool:
        """Return whether data on the scale of `factorization` can be squared safely in `dtype`."""
        max_sigma = float(np.finfo(self.dtype).max) ** _SAFE_RANGE_EXPONENT
        sigmas = factorization.standard_deviations
        return bool(1 / max_sigma < sigmas.min() and sigmas.max() < max_sigma)

    def _build_affine_features(
        self, chunk: np.ndarray, n_features: int, padded_width: int
    ) -> np.ndarray:
        """Return a scratch buffer (`n_features`, `padded_width`) for `chunk` (n_bands, n_pixels).

        Row 0 is ones, and the next n_bands rows are the centred bands. Later rows are not set.
        """
        n_bands, n_pixels = chunk.shape
        features = self.scratch_buffers("features", n_features, padded_width, self.dtype)
        if features[0, -1] != 1:  # a reused buffer already has the ones
            features[0] = 1
        subtract_center(features[1 : n_bands + 1, :n_pixels], chunk, self.center)
        return features


class PolynomialScorer(_QuadraticScorer):
    """A scorer that expands each pixel into the polynomial features (1, xᵢ, xᵢxⱼ).

    Every cost is linear in those features, so one matrix product scores all classes of
    `factorization`. `offsets` (n_classes,) are added to the costs, which are computed in `dtype`.
    """

    def __init__(
        self, factorization: CovarianceFactorization, offsets: np.ndarray, dtype: type[np.floating]
    ) -> None:
        n_classes, n_bands = factorization.means.shape
        # The products xᵢxⱼ are ordered by their lag, j - i, which is a diagonal of the precision.
        self.lags = range(1 if factorization.is_diagonal else n_bands)
        self.n_features = 1 + n_bands + sum(n_bands - lag for lag in self.lags)
        super().__init__(factorization, dtype, self.n_features + n_classes)
        whitening_matrices = factorization.whitening_matrices
        whitened_means = _multiply_per_class(whitening_matrices, self.centered_means)
        self.intercepts = _compute_row_dots(whitened_means, whitened_means) + offsets
        self.linear_coefficients = -2 * _multiply_per_class(
            whitening_matrices.transpose(0, 2, 1), whitened_means
        )
        # An off-diagonal coefficient is doubled, since it represents both xᵢxⱼ and xⱼxᵢ.
        quadratic_coefficients = [
            factorization.precisions.diagonal(lag, axis1=1, axis2=2) * (2 if lag else 1)
            for lag in self.lags
        ]
        weights = np.column_stack(
            [self.intercepts, self.linear_coefficients, *quadratic_coefficients]
        )
        self.matmul = BlockedMatmul(weights.astype(dtype))

    def compute_error_bound(self, factorization: CovarianceFactorization) -> RoundingErrorBound:
        """Return the error bound of the dot product, gamma × Σ|weight × feature|.

        Since |x| <= |d| + |mean|, that sum is at most a quadratic in |d|, which is bounded in terms
        of q using the covariances of `factorization`.
        """
        gamma = (self.n_features + _POLYNOMIAL_EXTRA_ROUNDINGS) * self.unit_roundoff
        absolute_precisions = abs(factorization.precisions)
        absolute_means = abs(self.centered_means)
        absolute_slopes = abs(self.linear_coefficients)
        cross_terms = _multiply_per_class(absolute_precisions, absolute_means)
        q_coefficient = factorization.compute_error_amplification(absolute_precisions)
        sqrt_q_coefficient = _compute_row_dots(
            2 * cross_terms + absolute_slopes, factorization.standard_deviations
        ).max()
        constant = (
            _compute_row_dots(cross_terms + absolute_slopes, absolute_means) + self.intercepts
        ).max()
        return _linearize_bound(gamma * q_coefficient, gamma * sqrt_q_coefficient, gamma * constant)

    def score_chunk(self, chunk: np.ndarray) -> np.ndarray:
        """Return costs (n_classes, n_pixels) of `chunk` (n_bands, n_pixels), from its monomials."""
        n_bands, n_pixels = chunk.shape
        padded_width = self.matmul.get_padded_width(n_pixels)
        features = self._build_affine_features(chunk, self.n_features, padded_width)
        bands = features[1 : n_bands + 1]
        row = n_bands + 1
        for lag in self.lags:
            n_products = n_bands - lag
            np.multiply(bands[:n_products], bands[lag:], out=features[row : row + n_products])
            row += n_products
        costs = self.scratch_buffers("costs", self.n_classes, padded_width, self.dtype)
        return self.matmul(features, costs)[:, :n_pixels]


class WhiteningScorer(_QuadraticScorer):
    """A scorer that whitens each pixel for each class of `factorization`, and sums the squares.

    It is numerically more stable than `PolynomialScorer`, and faster if there are many bands.
    `offsets` (n_classes,) are added to the costs, which are computed in `dtype`.
    """

    def __init__(
        self,
        factorization: CovarianceFactorization | WhiteningTransform,
        offsets: np.ndarray,
        dtype: type[np.floating],
    ) -> None:
        self.whitening_matrices = factorization.whitening_matrices
        n_classes, n_axes, n_bands = self.whitening_matrices.shape
        axes_per_block = max(1, MAX_BLOCK_ROWS // n_classes)
        n_scratch_rows = n_bands + n_classes * (min(axes_per_block, n_axes) + 2)
        super().__init__(factorization, dtype, n_scratch_rows)
        self.offsets = offsets.astype(dtype)[:, None]
        intercepts = -_multiply_per_class(self.whitening_matrices, self.centered_means)[:, :, None]
        # The affine whitening weights, ordered by axis: (n_axes, n_classes, 1 + n_bands).
        weights = np.concatenate([intercepts, self.whitening_matrices], axis=2)
        weights = weights.transpose(1, 0, 2).astype(dtype)
        # A square whitening matrix is lower triangular, so its first n rows need only n bands.
        is_triangular = n_axes == n_bands
        self.matmuls = []
        for start in range(0, n_axes, axes_per_block):
            stop = start + axes_per_block
            n_used_bands = stop if is_triangular else n_bands
            block = weights[start:stop, :, : 1 + n_used_bands]
            self.matmuls.append(BlockedMatmul(block.reshape(-1, block.shape[2])))

    def compute_error_bound(self, factorization: CovarianceFactorization) -> RoundingErrorBound:
        """Return the error bound of the whitened vector's squared norm, for `factorization`.

        That vector has the norm √q, and an error whose norm is at most alpha √q + beta.
        """
        n_bands = factorization.means.shape[1]
        gamma = (n_bands + _WHITENING_EXTRA_ROUNDINGS) * self.unit_roundoff
        absolute_matrices = abs(self.whitening_matrices)
        gram_matrices = absolute_matrices.transpose(0, 2, 1) @ absolute_matrices
        alpha = gamma * factorization.compute_error_amplification(gram_matrices) ** 0.5
        intercept_bounds = _multiply_per_class(absolute_matrices, abs(self.centered_means))
        beta = 2 * gamma * _compute_row_dots(intercept_bounds, intercept_bounds).max() ** 0.5
        q_coefficient = (1 + gamma) * (1 + alpha) ** 2 - 1
        return _linearize_bound(
            q_coefficient, 2 * beta * (1 + q_coefficient), beta**2 * (1 + gamma)
        )

    def score_chunk(self, chunk: np.ndarray) -> np.ndarray:
        """Return costs (n_classes, n_pixels) of `chunk` (n_bands, n_pixels), by whitening it."""
        n_bands, n_pixels = chunk.shape
        padded_width = max(matmul.get_padded_width(n_pixels) for matmul in self.matmuls)
        features = self._build_affine_features(chunk, n_bands + 1, padded_width)
        costs = self.scratch_buffers("costs", self.n_classes, padded_width, self.dtype)
        costs[:] = self.offsets
        for matmul in self.matmuls:
            n_rows, n_features = matmul.weights.shape
            whitened = self.scratch_buffers("whitened", n_rows, padded_width, self.dtype)
            matmul(features[:n_features], whitened)
            np.square(whitened, out=whitened)
            costs += whitened.reshape(-1, self.n_classes, padded_width).sum(axis=0)
        return costs[:, :n_pixels]


def _linearize_bound(
    q_coefficient: float, sqrt_q_coefficient: float, constant: float
) -> RoundingErrorBound:
    """Return a linear upper bound in q on `q_coefficient` q + `sqrt_q_coefficient` √q + `constant`.

    It uses the tangent of the square root at q = 9: √q <= q / 6 + 1.5.
    """
    return RoundingErrorBound(
        relative=float(q_coefficient + sqrt_q_coefficient / 6),
        absolute=float(constant + 1.5 * sqrt_q_coefficient),
    )


def _compute_eigenvalue_bounds(matrices: np.ndarray) -> np.ndarray:
    """Return upper bounds (n_classes,) on the eigenvalues of `matrices` (n_classes, n, n).

    Each is the smaller of the infinity norm and the Frobenius norm.
    """
    infinity_norms = abs(matrices).sum(axis=2).max(axis=1)
    return np.minimum(infinity_norms, np.linalg.norm(matrices, axis=(1, 2)))


def _multiply_per_class(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return products (n_classes, m) of `matrices` (n_classes, m, n), `vectors` (n_classes, n)."""
    return np.einsum("kij,kj->ki", matrices, vectors)


def _compute_row_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the dot products (n_classes,) of the rows of `left` and `right` (n_classes, n)."""
    return np.einsum("ki,ki->k", left, right)
