import numpy as np

from maxlik import Signatures
from maxlik.ml_plugin.core.change.signature_extension import adapt_model


def test_adapt_model_applies_the_gain_and_offset_of_no_change_pixels_to_every_class(rng):
    labels = np.arange(3000) % 3
    before = rng.normal(size=(2, 3000)) + 10 * labels
    model = Signatures.fit(before.T, labels).model
    no_change_mask = labels < 2  # class 2 must use the pooled regression
    after = np.where(no_change_mask, 2 * before + 5, 1000)
    no_change_posteriors = np.eye(3)[:, labels] * no_change_mask
    adapted = adapt_model(model, before, after, no_change_posteriors, np.ones(3000))
    np.testing.assert_allclose(adapted.means, 2 * model.means + 5, atol=1e-2)
    np.testing.assert_allclose(adapted.covariances, 4 * model.covariances, atol=1e-2)
