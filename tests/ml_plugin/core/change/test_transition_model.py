"""The factored transition model, compared with explicit enumeration of every state."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import softmax

from support.mean_field_helpers import compute_unary_logits, sum_neighbour_messages

from maxlik.ml_plugin.core.arrays.tile import Tile
from maxlik.ml_plugin.core.change.transition_model import (
    TransitionModel,
    UnaryTerms,
    run_joint_mean_field,
)

TILE_SHAPES = [(40, 53), (1, 90), (90, 1), (31, 20)]
BETAS = [1, 0, 0.4, 1.5, 1, 2, 1]


class MeanFieldCase(NamedTuple):
    model: TransitionModel
    date_costs: list  # (n_classes, n_rows, n_columns) per date
    log_odds: np.ndarray
    valid_mask: np.ndarray
    beta: float


def generate_case(seed):
    """Return square parcels, some of them changed, whose class separation is low to very high."""
    rng, shape = np.random.default_rng(seed), TILE_SHAPES[seed % len(TILE_SHAPES)]
    n_before, n_after = rng.integers(2, 20 if seed % 5 == 0 else 10, 2)
    permuted_labels = rng.permutation(n_after)[np.arange(n_before) % n_after]
    same_class_indices = np.where(np.arange(n_before) < n_after, permuted_labels, -1)
    same_class_mask = same_class_indices[:, None] == np.arange(n_after)
    same_class_mask[0, same_class_indices[1]] |= seed % 2 == 0  # two classes of one name
    model = TransitionModel(same_class_indices, same_class_mask)
    model.transition_priors = 10 ** rng.uniform(-6, -1.5, same_class_mask.shape)

    parcel_indices = tuple(np.indices(shape) // 9)
    before_labels = rng.integers(n_before, size=(12, 12))[parcel_indices]
    stable_labels = same_class_indices[before_labels]
    change_mask = (rng.random((12, 12)) < 0.3)[parcel_indices] | (stable_labels < 0)
    random_labels = rng.integers(n_after, size=(12, 12))[parcel_indices]
    after_labels = np.where(change_mask, random_labels, stable_labels)
    cost_gaps = rng.choice([3, 15, 40, 100], (12, 12))[parcel_indices]
    date_costs = [
        rng.uniform(0, 12, (n_classes, *shape))
        + cost_gaps * (np.arange(n_classes)[:, None, None] != labels)
        for n_classes, labels in ((n_before, before_labels), (n_after, after_labels))
    ]
    log_odds = np.maximum(np.where(change_mask, 6, -4) + 4 * rng.normal(size=shape), -5)
    valid_mask = rng.random(shape) > (0.15 if seed % 3 else 0)
    return MeanFieldCase(model, date_costs, log_odds, valid_mask, BETAS[seed % len(BETAS)])


def predict_case(case):
    """Return the result of `run_joint_mean_field` for `case`."""
    date_logits = (
        compute_unary_logits(costs[:, case.valid_mask], max(case.beta, 1))
        for costs in case.date_costs
    )
    unary_terms = UnaryTerms(*date_logits, case.log_odds[case.valid_mask].astype(np.float32))
    tile = Tile(case.date_costs[0]).with_mask(case.valid_mask)
    return run_joint_mean_field(case.model, tile, unary_terms, case.beta)


def run_reference_mean_field(case):
    """Return the no-change and change state posteriors (2, n_before, n_after, n_pixels)."""
    model, (before_costs, after_costs), unary_log_odds, valid_mask, beta = case
    no_change_priors = model.no_change_priors[:, None] * (
        model.same_class_indices[:, None] == np.arange(len(after_costs))
    )

    def compute_posteriors(before_logits, after_logits, log_odds):
        likelihoods = softmax(before_logits, axis=0)[:, None] * softmax(after_logits, axis=0)
        change_priors = model.transition_priors[..., None, None] * np.exp(log_odds + 2)
        terms = np.array(
            [likelihoods * no_change_priors[..., None, None], likelihoods * change_priors]
        )
        return terms / terms.sum(axis=(0, 1, 2))

    posteriors = compute_posteriors(-before_costs / 2, -after_costs / 2, unary_log_odds)
    for dilation in (4, 2, 1):
        marginals = posteriors.sum(axis=(0, 2)), posteriors.sum(axis=(0, 1))
        change_margin = (posteriors[1] - posteriors[0]).sum(axis=(0, 1))[None]
        before_sums, after_sums, change_sums = (
            beta * sum_neighbour_messages(messages, valid_mask, dilation)
            for messages in (*marginals, change_margin)
        )
        posteriors = compute_posteriors(
            before_sums - before_costs / 2,
            after_sums - after_costs / 2,
            unary_log_odds + 0.75 * change_sums[0],
        )
    return posteriors[..., valid_mask]


def test_posterior_and_marginals_equal_enumeration_of_the_states(rng):
    same_class_indices = np.array([1, 0, -1])
    same_class_mask = same_class_indices[:, None] == np.arange(4)
    model = TransitionModel(same_class_indices, same_class_mask)
    model.transition_priors = rng.random((3, 4))
    before, after, odds = (rng.random(shape, np.float32) for shape in ((3, 50), (4, 50), 50))
    change_terms = np.einsum("ij,ip,jp,p->ijp", model.transition_priors, before, after, odds)
    no_change_terms = np.einsum(
        "i,ij,ip,jp->ijp", model.no_change_priors, same_class_mask, before, after
    )
    terms = change_terms + no_change_terms
    expected = terms / terms.sum(axis=(0, 1))

    change_probability = model.predict(before, after, odds).change_probability
    assert np.allclose(change_probability, expected[~same_class_mask].sum(axis=0), atol=1e-5)
    posterior = model.compute_posterior(before, after, odds)
    assert np.allclose(
        posterior.change_state_probability, (change_terms / terms * expected).sum(axis=(0, 1))
    )
    before_marginals, after_marginals = model.compute_marginals(
        posterior, before, after, np.full(50, 2, np.float32)
    )
    assert np.allclose(before_marginals, 2 * expected.sum(axis=1), atol=1e-5)
    assert np.allclose(after_marginals, 2 * expected.sum(axis=0), atol=1e-5)


def test_em_estimates_the_weighted_fraction_of_each_transition():
    date_labels = np.repeat([[0, 1, 0], [0, 1, 1]], 1000, axis=1)
    before, after = (np.eye(2, dtype=np.float32)[:, labels] + 1e-9 for labels in date_labels)
    model = TransitionModel(np.arange(2), np.eye(2, dtype=bool))
    weights = np.repeat([6, 3, 1], 1000)
    model.fit(before, after, np.ones(3000, np.float32), weights, max_iterations=50)
    assert model.class_change_priors == pytest.approx(np.array([[0, 0.1], [0, 0]]), abs=1e-3)


@pytest.mark.parametrize("seed", range(28))
def test_joint_mean_field_equals_enumeration_of_the_states(seed):
    case = generate_case(seed)
    prediction, posteriors = predict_case(case), run_reference_mean_field(case)
    change_posteriors = posteriors.sum(axis=0) * ~case.model.same_class_mask[..., None]
    stable_posteriors = posteriors.sum(axis=0) * case.model.same_class_mask[..., None]
    change_probability = change_posteriors.sum(axis=(0, 1))
    tolerance = 1e-5 * max(case.beta, 1) ** 2
    np.testing.assert_allclose(prediction.change_probability, change_probability, atol=tolerance)
    np.testing.assert_allclose(
        prediction.change_state_probability, posteriors[1].sum(axis=(0, 1)), atol=tolerance
    )

    change_mask, pixel_indices = change_probability > 0.5, np.arange(len(change_probability))
    selected_posteriors = np.where(change_mask, change_posteriors, stable_posteriors)
    before_labels = selected_posteriors.sum(axis=1).argmax(axis=0)
    target_labels = change_posteriors[before_labels, :, pixel_indices].argmax(axis=1)
    stable_labels = case.model.same_class_indices[before_labels]
    after_labels = np.where(change_mask, target_labels, stable_labels)
    assert np.array_equal(prediction.before_labels, before_labels)
    assert np.array_equal(prediction.after_labels, after_labels)


def test_joint_mean_field_can_relabel_both_dates_of_a_pixel():
    model = TransitionModel(np.arange(2), np.eye(2, dtype=bool))
    model.transition_priors[:] = 1e-9
    costs = np.zeros((2, 9, 9))
    costs[0] = 100
    costs[:, 4, 4] = 0, 31  # eight neighbours at beta = 2 reduce a cost by 32
    log_odds, valid_mask = np.full((9, 9), -5.0), np.ones((9, 9), bool)
    case = MeanFieldCase(model, [costs, costs], log_odds, valid_mask, beta=2)
    assert predict_case(case).before_labels.all()
