"""Helpers for the tests that fit models to simulated pixels."""

import numpy as np
from scipy import stats

from maxlik import Signatures

# Enough pixels to recover a distribution's parameters to a few per cent.
N_PIXELS = 20_000
COVARIANCE = np.array([[4.0, 1.5, 0], [1.5, 3, -1], [0, -1, 2]])


def fit_signatures(*class_pixels, **options):
    """Return `Signatures.fit` of one array (n_pixels, n_bands) per class, with `options`."""
    labels = np.repeat(np.arange(len(class_pixels)), [len(pixels) for pixels in class_pixels])
    return Signatures.fit(np.concatenate(class_pixels), labels, **options)


def assert_uniform_p_values(model, pixels, label=0):
    """Assert that `model` gives `pixels` (n_pixels, n_bands) of class `label` uniform p-values."""
    p_values = model.compute_p_values(pixels.T, np.full(len(pixels), label))
    assert stats.kstest(p_values, "uniform").statistic < 0.015
