import numpy as np
import pytest
from scipy import stats

from maxlik.ml_plugin.core.accuracy.estimators import (
    AccuracyMetrics,
    ContingencyTable,
    SamplingDesign,
    StratifiedEstimates,
)

# Class 0 is mapped on 100 ha, and 8 of its 10 points are correct. Class 1 has 300 ha, and 15 of 20.
CONFUSION_MATRIX = np.array([[8.0, 2], [5, 15]])
MAPPED_AREAS = np.array([100.0, 300])


def compute_estimates(confusion_matrix, mapped_areas):
    """Return the estimates for a sample that is stratified by the map's classes."""
    map_labels, reference_labels = np.nonzero(confusion_matrix)
    counts = confusion_matrix[map_labels, reference_labels]
    return StratifiedEstimates(
        ContingencyTable(map_labels, map_labels, reference_labels, counts),
        SamplingDesign.from_stratum_areas(mapped_areas),
        len(confusion_matrix),
    )


def test_unweighted_metrics_match_a_worked_example():
    metrics = AccuracyMetrics.from_confusion_matrix(CONFUSION_MATRIX)
    chance_agreement = (10 * 13 + 20 * 17) / 30**2
    assert metrics.overall_accuracy == pytest.approx(23 / 30)
    assert metrics.kappa == pytest.approx((23 / 30 - chance_agreement) / (1 - chance_agreement))
    assert metrics.users_accuracy == pytest.approx([8 / 10, 15 / 20])
    assert metrics.producers_accuracy == pytest.approx([8 / 13, 15 / 17])


def test_stratified_estimates_match_a_worked_example():
    estimates = compute_estimates(CONFUSION_MATRIX, MAPPED_AREAS)
    assert estimates.class_areas.value == pytest.approx([80 + 75, 20 + 225])
    assert estimates.overall_accuracy.value == pytest.approx((80 + 225) / 400)
    assert estimates.users_accuracy.value == pytest.approx([0.8, 0.75])
    assert estimates.producers_accuracy.value == pytest.approx([80 / 155, 225 / 245])


def test_margins_of_error_match_a_worked_example():
    estimates = compute_estimates(CONFUSION_MATRIX, MAPPED_AREAS)
    standard_errors = np.sqrt([0.8 * 0.2 / 9, 0.75 * 0.25 / 19])
    area_errors = MAPPED_AREAS * standard_errors
    total_error = np.hypot(*area_errors)
    assert estimates.users_accuracy.margin_of_error == pytest.approx(1.96 * standard_errors)
    assert estimates.class_areas.margin_of_error == pytest.approx([1.96 * total_error] * 2)
    assert estimates.overall_accuracy.margin_of_error == pytest.approx(1.96 * total_error / 400)
    # The delta method, with the partial derivatives of 80 / (80 + 75).
    producers_error = np.hypot(75 / 155**2 * area_errors[0], 80 / 155**2 * area_errors[1])
    assert estimates.producers_accuracy.margin_of_error[0] == pytest.approx(1.96 * producers_error)


@pytest.mark.parametrize(
    "attribute", ["overall_accuracy", "users_accuracy", "producers_accuracy", "class_areas"]
)
def test_margins_of_error_match_the_standard_deviation_of_repeated_samples(rng, attribute):
    probabilities = np.array([[0.7, 0.25, 0.05], [0.1, 0.6, 0.3], [0.04, 0.06, 0.9]])
    interval_estimates = []
    for _ in range(700):
        counts = [
            rng.multinomial(n_points, row) for n_points, row in zip((100, 200, 400), probabilities)
        ]
        estimates = compute_estimates(np.array(counts), np.array([50.0, 200, 700]))
        interval_estimates.append(getattr(estimates, attribute))
    values, margins, *_ = zip(*interval_estimates)
    np.testing.assert_allclose(np.mean(margins, axis=0), 1.96 * np.std(values, axis=0), rtol=0.08)


def test_estimates_exclude_a_stratum_without_points():
    estimates = compute_estimates(np.pad(CONFUSION_MATRIX, (0, 2)), np.array([100.0, 300, 50, 0]))
    expected = compute_estimates(CONFUSION_MATRIX, MAPPED_AREAS).overall_accuracy
    assert estimates.unsampled_area == 50
    assert estimates.overall_accuracy.value == pytest.approx(305 / 400)
    assert estimates.overall_accuracy.margin_of_error == pytest.approx(expected.margin_of_error)
    assert np.isnan(estimates.users_accuracy.value[2])


def test_kappa_of_one_class_is_undefined():
    assert np.isnan(AccuracyMetrics.from_confusion_matrix(np.array([[5.0]])).kappa)


def test_estimates_match_the_example_of_stehman_2014():
    map_labels = np.array(list(map(int, "1111111222122222222222333333224444444444"))) - 1
    reference_labels = np.array(list(map(int, "1111132123122222112233333442214444444332"))) - 1
    table = ContingencyTable(np.repeat(np.arange(4), 10), map_labels, reference_labels, np.ones(40))
    design = SamplingDesign.from_stratum_areas(np.array([0.4, 0.3, 0.2, 0.1]))
    estimates = StratifiedEstimates(table, design, 4)
    overall_accuracy, class_areas = estimates.overall_accuracy, estimates.class_areas
    assert overall_accuracy.value[0] == pytest.approx(0.63, abs=5e-4)
    assert overall_accuracy.margin_of_error[0] / 1.96 == pytest.approx(0.085, abs=5e-4)
    assert class_areas.value[[0, 2]] == pytest.approx([0.35, 0.2])
    assert class_areas.margin_of_error[[0, 2]] / 1.96 == pytest.approx([0.082, 0.064], abs=5e-4)
    assert estimates.users_accuracy.value[1] == pytest.approx(0.574, abs=5e-4)
    assert estimates.producers_accuracy.value[1] == pytest.approx(0.794, abs=5e-4)
    assert estimates.users_accuracy.margin_of_error[1] / 1.96 == pytest.approx(0.125, abs=1e-3)


@pytest.mark.parametrize(
    ("n_successes", "n_points"), [(0, 50), (1, 50), (3, 200), (40, 100), (49, 50), (20, 20)]
)
def test_bounds_of_one_stratum_approximate_the_clopper_pearson_interval(n_successes, n_points):
    n_failures = n_points - n_successes
    confusion_matrix = np.array([[n_successes, n_failures], [0, 0]])
    areas = compute_estimates(confusion_matrix, np.array([1.0, 0])).class_areas
    expected_lower = stats.beta.ppf(0.025, n_successes, n_failures + 1) if n_successes else 0
    expected_upper = stats.beta.ppf(0.975, n_successes + 1, n_failures) if n_failures else 1
    assert [areas.lower_bound[0], areas.upper_bound[0]] == pytest.approx(
        [expected_lower, expected_upper], abs=0.06 * (expected_upper - expected_lower)
    )


def test_bounds_approximate_the_normal_interval_for_large_counts():
    confusion_matrix = 100 * np.array([[66, 5, 4], [8, 153, 11], [3, 9, 313]])
    areas = compute_estimates(confusion_matrix, np.array([2.0, 32, 64])).class_areas
    assert areas.value - areas.lower_bound == pytest.approx(areas.margin_of_error, rel=0.04)
    assert areas.upper_bound - areas.value == pytest.approx(areas.margin_of_error, rel=0.04)


@pytest.mark.parametrize("seed", range(24))
def test_bounds_cover_the_true_area_of_rare_omitted_and_merged_classes(seed):
    """The stratum areas span three orders of magnitude, and most strata are nearly pure."""
    rng = np.random.default_rng(seed)
    n_strata = rng.integers(2, 14)
    stratum_areas = 10 ** rng.uniform(0, 3, n_strata)
    n_points = rng.integers(*[(2, 15), (10, 150)][seed % 2], n_strata)
    omission_rates = 10 ** rng.uniform(-3.5, -1, n_strata) * (rng.random(n_strata) < 0.7)
    proportions = np.where(
        rng.random(n_strata) < 0.3, rng.uniform(0.5, 1, n_strata), omission_rates
    )
    true_area = stratum_areas @ proportions
    stratum_indices = np.tile(np.arange(n_strata), 2)
    design = SamplingDesign.from_stratum_areas(stratum_areas)
    coverage_flags = []
    for class_counts in rng.binomial(n_points, proportions, (250, n_strata)):
        table = ContingencyTable(
            stratum_indices,
            np.zeros_like(stratum_indices),
            np.repeat([0, 1], n_strata),
            np.append(class_counts, n_points - class_counts),
        )
        areas = StratifiedEstimates(table, design, 2).class_areas
        coverage_flags.append(areas.lower_bound[0] <= true_area <= areas.upper_bound[0])
    assert np.mean(coverage_flags) >= 0.93


def test_stratum_with_one_point_has_a_variance_unless_it_is_a_census():
    stratum_areas = np.array([100.0, 1])
    estimates = compute_estimates(np.array([[1, 0], [0, 40]]), stratum_areas)
    assert estimates.class_areas.margin_of_error == pytest.approx([98, 98])
    assert estimates.users_accuracy.margin_of_error[0] > 0.9
    census_design = SamplingDesign(stratum_areas, np.zeros(2), np.array([True, False]))
    table = ContingencyTable(*np.tile([0, 1], (3, 1)), np.array([1, 40]))
    census_areas = StratifiedEstimates(table, census_design, 2).class_areas
    assert census_areas.lower_bound[0] == pytest.approx(100)
