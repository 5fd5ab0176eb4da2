"""`Signatures` is immutable, so that cached scorers stay valid, and validates its arguments."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest

from maxlik import BandError, ParameterError, Signatures
from maxlik.ml_plugin.core.arrays.frozen import FrozenMixin
from maxlik.ml_plugin.core.models.gaussian import GaussianModel

PIXELS = np.random.default_rng(0).gamma(20, np.repeat([0.1, 0.2, 0.6], 100), (2, 300)).T
LABELS = np.repeat([1, 2], [100, 200])
INVALID_PIXELS = [None, "pixels", {"a": 1}, np.ones((2, 2, 2)), [[1, 2], [3]], [[1, np.nan]]]


@pytest.fixture(scope="module")
def signatures():
    return Signatures.fit(PIXELS, LABELS)


def iter_nested_arrays(value):
    """Yield every array that is reachable from `value` through tuples and frozen objects."""
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for element in value:
            yield from iter_nested_arrays(element)
    elif isinstance(value, (FrozenMixin, Signatures)):
        yield from iter_nested_arrays(tuple(vars(value).values()))


@pytest.mark.parametrize("model", ["gaussian", "student", "mixture", "gamma", "fisher"])
def test_signatures_and_their_copies_are_read_only_and_give_equal_likelihoods(model):
    original = Signatures.fit(PIXELS, LABELS, model=model)
    expected = original.log_likelihoods(PIXELS)
    for instance in (original, copy.deepcopy(original), pickle.loads(pickle.dumps(original, 4))):
        assert np.array_equal(instance.log_likelihoods(PIXELS), expected)
        assert instance.notes == original.notes
        assert {array.flags.writeable for array in iter_nested_arrays(instance)} == {False}
        with pytest.raises(TypeError):
            instance.notes["Model"] = "modified"


@pytest.mark.parametrize("name", ["means", "covariances", "n_bands", "factorization", "dof"])
def test_model_attributes_cannot_be_set_or_deleted(name):
    model = Signatures.fit(PIXELS, LABELS, model="student").model
    with pytest.raises(AttributeError, match=type(model).__name__):
        setattr(model, name, None)
    with pytest.raises(AttributeError, match=type(model).__name__):
        delattr(model, name)


def test_signatures_copy_their_mutable_arguments(signatures):
    means, pixel_counts, notes = np.zeros((2, 2)), np.array([3, 4]), {"Source": "a"}
    model = GaussianModel(means, np.array([np.eye(2)] * 2))
    modified = replace(signatures, model=model, pixel_counts=pixel_counts, notes=notes)
    means[0], pixel_counts[0], notes["Source"] = 9, 9, "b"
    assert not modified.model.means.any()
    assert modified.pixel_counts.tolist() == [3, 4]
    assert modified.notes == {"Source": "a"}


def test_with_notes_appends_to_a_copy(signatures):
    assert list(signatures.with_notes({"Refined": "yes"}).notes) == [*signatures.notes, "Refined"]
    assert "Refined" not in signatures.notes


def test_repr_names_the_model_and_its_size(signatures):
    assert repr(signatures) == "<Signatures: Gaussian model, n_classes=2, n_bands=2>"


@pytest.mark.parametrize("priors", [[0.9, 0.1], (9, 1), np.array([0.9, 0.1])])
def test_priors_can_be_a_list_a_tuple_or_an_array(signatures, priors):
    joint_densities = np.exp(signatures.log_likelihoods(PIXELS)) * [0.9, 0.1]
    expected = joint_densities / joint_densities.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(signatures.posteriors(PIXELS, priors), expected, atol=1e-7)
    assert np.array_equal(signatures.predict(PIXELS, priors), expected.argmax(axis=1) + 1)


@pytest.mark.parametrize(
    "priors", ["equal", {1: 0.5, 2: 0.5}, 0.5, [1], [1, 0], [1, np.inf], [1, None], [[1], [1, 2]]]
)
def test_invalid_priors_raise_parameter_error(signatures, priors):
    for method in (signatures.predict, signatures.posteriors):
        with pytest.raises(ParameterError, match="priors"):
            method(PIXELS, priors)


@pytest.mark.filterwarnings("ignore:Creating an ndarray from ragged")
@pytest.mark.parametrize("pixels", INVALID_PIXELS)
def test_invalid_pixels_raise_parameter_error(signatures, pixels):
    for method in (signatures.predict, signatures.posteriors, signatures.log_likelihoods):
        with pytest.raises(ParameterError, match="pixels"):
            method(pixels)
    with pytest.raises(ParameterError, match="pixels"):
        Signatures.fit(pixels, [1])


def test_wrong_band_count_raises_band_error(signatures):
    with pytest.raises(BandError, match="3 bands.* 2"):
        signatures.predict(np.ones((5, 3)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("labels", None),
        ("labels", LABELS[1:]),
        ("labels", LABELS[:, None]),
        ("rois", "rois.gpkg"),
        ("rois", [1, 2]),
        ("rois", [None, 1] * 150),
    ],
)
def test_fit_rejects_invalid_labels_and_rois(name, value):
    with pytest.raises(ParameterError, match=name):
        Signatures.fit(PIXELS, **{"labels": LABELS, name: value})


@pytest.mark.parametrize(("name", "value"), [("model", "student"), ("classes", 2), ("notes", "a")])
def test_constructor_rejects_a_field_of_a_wrong_type(signatures, name, value):
    with pytest.raises(ParameterError, match=name):
        replace(signatures, **{name: value})
