"""Stratified estimators of accuracy and class areas, and their 95 % confidence intervals.

The estimators are those of Stehman (2014), for strata that may differ from the map's classes.

Besides the normal-approximation margin of error, each estimate has confidence bounds that also
hold where counts are small or zero. As in the Clopper–Pearson interval, each bound adds a
pseudo-count of one point against the estimate. As in the gamma interval of Fay and Feuer, that
point falls in the stratum where it has the greatest weight.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ...common.lazy_imports import special

Z95 = 1.96  # the half-width of a 95 % normal interval, in standard errors
_TAIL_PROBABILITY = 0.025  # on each side of a 95 % interval
_MAX_BERNOULLI_VARIANCE = 0.25  # assumed for a stratum with a single point
_MIN_SKEWNESS = 1e-3  # below this, a gamma quantile equals a normal quantile
_MAX_CHANCE_AGREEMENT = 1 - 1e-12  # above this, kappa is undefined


class SampledStrata(NamedTuple):
    """The strata that have points. Each array is (n_strata, 1), to broadcast over classes."""

    areas: np.ndarray
    n_points: np.ndarray
    has_sampling_error: np.ndarray  # False for a census, in which every pixel is a point

    def estimate_totals(self, counts: np.ndarray) -> np.ndarray:
        """Return the stratified area estimates (n_classes,) for `counts` (n_strata, n_classes)."""
        return (self.areas * counts / self.n_points).sum(axis=0)

    def estimate_variances(
        self, sums: np.ndarray, sums_of_squares: np.ndarray, variable_mask: np.ndarray | bool = True
    ) -> np.ndarray:
        """Return each stratum's term (n_strata, n_classes) of the variance of an estimated total.

        `sums` and `sums_of_squares` (n_strata, n_classes) are over the values of its points. A
        stratum with a single point gets the maximum variance where `variable_mask` is True.
        """
        n_points = self.n_points
        squared_deviations = np.maximum(sums_of_squares - sums**2 / n_points, 0)
        sample_variances = np.where(
            n_points < 2,
            _MAX_BERNOULLI_VARIANCE * variable_mask,
            squared_deviations / np.maximum(n_points - 1, 1),
        )
        return self.has_sampling_error * self.areas**2 * sample_variances / n_points


def compute_upper_bounds(
    strata: SampledStrata, counts: np.ndarray, possible_mask: np.ndarray | bool = True
) -> np.ndarray:
    """Return upper 95 % bounds (n_classes,) of the areas for `counts` (n_strata, n_classes).

    The proportion in each of `strata` has a beta distribution, and their weighted sum is
    approximated by a shifted gamma distribution. The pseudo-count falls only where
    `possible_mask` (n_strata, n_classes) is true if the class can occur.
    """
    areas, n_points = strata.areas, strata.n_points
    proportions = counts / n_points
    variances = strata.estimate_variances(counts, counts, possible_mask)
    third_cumulants = _compute_third_cumulants(variances, areas, proportions, n_points)
    # (3, n_strata, n_classes). Cumulants are additive over independent strata.
    cumulants = np.array([areas * proportions, variances, third_cumulants])

    # The same cumulants if the stratum receives the pseudo-count.
    pseudo_proportions = (counts + 1) / (n_points + 1)
    pseudo_variances = np.maximum(
        areas**2 * pseudo_proportions * (1 - pseudo_proportions) / (n_points + 2), variances
    )
    pseudo_third_cumulants = _compute_third_cumulants(
        pseudo_variances, areas, pseudo_proportions, n_points + 1
    )
    pseudo_cumulants = np.array(
        [areas * pseudo_proportions, pseudo_variances, pseudo_third_cumulants]
    )

    eligible_mask = strata.has_sampling_error & possible_mask
    area_increases = areas * (pseudo_proportions - proportions) * eligible_mask
    stratum_indices = np.arange(len(n_points))[:, None]
    pseudo_count_mask = (stratum_indices == area_increases.argmax(axis=0)) & (area_increases > 0)
    total_cumulants = np.where(pseudo_count_mask, pseudo_cumulants, cumulants).sum(axis=1)
    return np.minimum(_compute_upper_gamma_quantiles(*total_cumulants), areas.sum())


def compute_lower_bounds(strata: SampledStrata, counts: np.ndarray) -> np.ndarray:
    """Return lower 95 % bounds (n_classes,) of the areas for `counts` (n_strata, n_classes).

    Each is the total area of `strata` minus the upper bound of the complement of the class.
    """
    bounds = strata.areas.sum() - compute_upper_bounds(strata, strata.n_points - counts)
    return np.where(counts.any(axis=0), bounds.clip(0), 0)


def _compute_third_cumulants(
    variances: np.ndarray, areas: np.ndarray, proportions: np.ndarray, n_points: np.ndarray
) -> np.ndarray:
    """Return the third cumulants of beta distributions that are scaled by `areas`.

    `variances`, the mean `proportions` and the result are (n_strata, n_classes). `areas` and
    `n_points` are (n_strata, 1).
    """
    return 2 * variances * areas * (1 - 2 * proportions) / (n_points + 2)


def _compute_upper_gamma_quantiles(
    means: np.ndarray, variances: np.ndarray, third_cumulants: np.ndarray
) -> np.ndarray:
    """Return the 97.5th percentiles of shifted gamma distributions. All arrays are (n_classes,)."""
    standard_deviations = np.sqrt(variances)
    skewness = np.divide(
        third_cumulants,
        standard_deviations**3,
        out=np.zeros_like(third_cumulants),
        where=standard_deviations**3 > 0,
    )
    gamma_shapes = 4 / np.maximum(abs(skewness), _MIN_SKEWNESS) ** 2
    # With negative skewness the distribution is mirrored, so its lower tail applies.
    probabilities = np.where(skewness < 0, _TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY)
    quantiles = special.gammaincinv(gamma_shapes, probabilities)
    return means + standard_deviations * abs(quantiles - gamma_shapes) / np.sqrt(gamma_shapes)


class IntervalEstimate(NamedTuple):
    """Estimates with 95 % intervals. Each array is (n_classes,), or (1,) for overall accuracy."""

    value: np.ndarray
    margin_of_error: np.ndarray  # by the normal approximation, which requires large counts
    # These hold for small counts too. For an accuracy, they are valid only where it is 0 or 1.
    lower_bound: np.ndarray
    upper_bound: np.ndarray


class AccuracyMetrics(NamedTuple):
    """The accuracies and Cohen's kappa of a confusion matrix. Division by zero gives NaN."""

    overall_accuracy: float
    users_accuracy: np.ndarray  # (n_classes,)
    producers_accuracy: np.ndarray  # (n_classes,)
    kappa: float

    @classmethod
    def from_confusion_matrix(cls, matrix: np.ndarray) -> AccuracyMetrics:
        """Compute the metrics of `matrix` (n_classes, n_classes), which has map classes in rows."""
        proportions = matrix / matrix.sum()
        map_totals = proportions.sum(axis=1)
        reference_totals = proportions.sum(axis=0)
        diagonal = np.diag(proportions)
        overall_accuracy = float(diagonal.sum())
        chance_agreement = float(map_totals @ reference_totals)
        kappa = math.nan
        if chance_agreement < _MAX_CHANCE_AGREEMENT:
            kappa = (overall_accuracy - chance_agreement) / (1 - chance_agreement)
        users_accuracy = _divide_or_nan(diagonal, map_totals)
        producers_accuracy = _divide_or_nan(diagonal, reference_totals)
        return cls(overall_accuracy, users_accuracy, producers_accuracy, kappa)


class SamplingDesign(NamedTuple):
    """The strata of a stratified random sample. Each array is (n_strata,)."""

    stratum_areas: np.ndarray
    n_points_outside: np.ndarray  # the points outside the map, which count for no class
    is_census: np.ndarray  # whether every pixel of the stratum is a point

    @classmethod
    def from_stratum_areas(cls, areas: np.ndarray) -> SamplingDesign:
        """Return a design for `areas` (n_strata,) with no census and no point outside the map."""
        return cls(areas, np.zeros(len(areas)), np.zeros(len(areas), bool))


class ContingencyTable(NamedTuple):
    """Sparse point counts by stratum, map class and reference class. Each array is (n_cells,)."""

    stratum_indices: np.ndarray
    map_labels: np.ndarray
    reference_labels: np.ndarray
    counts: np.ndarray


class StratifiedEstimates:
    """The accuracy and area estimates of Stehman (2014) from a stratified random sample.

    They equal those of Olofsson et al. (2014) where the strata are the map's classes.

    Attributes
    ----------
    overall_accuracy, users_accuracy, producers_accuracy
        The area-weighted accuracies.
    class_areas
        The areas of the reference classes.
    confusion_matrix
        The point counts (n_classes, n_classes), with map classes in rows.
    unweighted_metrics
        The metrics of `confusion_matrix`.
    unsampled_area
        The area of the strata without points, which all estimates exclude.
    """

    def __init__(self, table: ContingencyTable, design: SamplingDesign, n_classes: int) -> None:
        """Estimate from the point counts in `table`, of `n_classes`, sampled with `design`."""
        n_strata = len(design.stratum_areas)
        n_points_inside = np.bincount(table.stratum_indices, table.counts, n_strata)
        n_points = n_points_inside + design.n_points_outside
        sampled_mask = n_points > 0
        self.unsampled_area = float(design.stratum_areas[~sampled_mask].sum())
        strata = SampledStrata(
            design.stratum_areas[sampled_mask, None],
            n_points[sampled_mask, None],
            ~design.is_census[sampled_mask, None],
        )

        def count_by_stratum(labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
            """Sum `counts` by stratum and by `labels`, to (n_sampled_strata, n_classes)."""
            shape = (n_strata, n_classes)
            return _cross_tabulate(table.stratum_indices, labels, counts, shape)[sampled_mask]

        correct_mask = table.map_labels == table.reference_labels
        map_counts = count_by_stratum(table.map_labels, table.counts)
        reference_counts = count_by_stratum(table.reference_labels, table.counts)
        correct_counts = count_by_stratum(table.map_labels, table.counts * correct_mask)
        self.confusion_matrix = _cross_tabulate(
            table.map_labels, table.reference_labels, table.counts, (n_classes, n_classes)
        )
        self.unweighted_metrics = AccuracyMetrics.from_confusion_matrix(self.confusion_matrix)

        correct_totals = correct_counts.sum(axis=1, keepdims=True)
        map_totals = map_counts.sum(axis=1, keepdims=True)
        self.overall_accuracy = _estimate_ratio(strata, correct_totals, map_totals, map_totals > 0)
        self.users_accuracy = _estimate_ratio(strata, correct_counts, map_counts, map_counts > 0)
        self.producers_accuracy = _estimate_ratio(strata, correct_counts, reference_counts, True)
        area_variances = strata.estimate_variances(reference_counts, reference_counts).sum(axis=0)
        self.class_areas = IntervalEstimate(
            strata.estimate_totals(reference_counts),
            Z95 * np.sqrt(area_variances),
            compute_lower_bounds(strata, reference_counts),
            compute_upper_bounds(strata, reference_counts),
        )


def _estimate_ratio(
    strata: SampledStrata,
    correct_counts: np.ndarray,
    total_counts: np.ndarray,
    possible_mask: np.ndarray | bool,
) -> IntervalEstimate:
    """Return the combined ratio estimate (n_classes,) of `correct_counts` over `total_counts`.

    The counts are (n_strata, n_classes). `possible_mask` is as in `compute_upper_bounds`.
    """
    error_counts = total_counts - correct_counts
    correct_areas = strata.estimate_totals(correct_counts)
    total_areas = strata.estimate_totals(total_counts)
    ratios = _divide_or_nan(correct_areas, total_areas)
    # Taylor linearisation: a correct point has the residual 1 − ratio, and an error has −ratio.
    residual_sums = correct_counts * (1 - ratios) - error_counts * ratios
    residual_squares = correct_counts * (1 - ratios) ** 2 + error_counts * ratios**2
    variances = strata.estimate_variances(residual_sums, residual_squares, total_counts > 0)
    max_error_areas = compute_upper_bounds(strata, error_counts, possible_mask)
    max_correct_areas = compute_upper_bounds(strata, correct_counts, possible_mask)
    return IntervalEstimate(
        ratios,
        Z95 * _divide_or_nan(np.sqrt(variances.sum(axis=0)), total_areas),
        _divide_or_nan(correct_areas, correct_areas + max_error_areas),
        _divide_or_nan(max_correct_areas, max_correct_areas + total_areas - correct_areas),
    )


def _cross_tabulate(
    row_indices: np.ndarray, column_indices: np.ndarray, counts: np.ndarray, shape: tuple[int, int]
) -> np.ndarray:
    """Sum `counts` (n_cells,) at `row_indices` and `column_indices` into a matrix of `shape`."""
    flat_indices = np.ravel_multi_index((row_indices, column_indices), shape)
    return np.bincount(flat_indices, counts, math.prod(shape)).reshape(shape)


def _divide_or_nan(numerators: np.ndarray, denominators: np.ndarray) -> np.ndarray:
    """Return `numerators` / `denominators` (n_classes,), with NaN where the latter are 0."""
    quotients = np.full(len(numerators), np.nan)
    return np.divide(numerators, denominators, out=quotients, where=denominators > 0)
