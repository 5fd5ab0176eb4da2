"""Fixtures for the tests of `core`."""

import numpy as np
import pytest


@pytest.fixture
def rng():
    """Return a random number generator with a fixed seed."""
    return np.random.default_rng(0)
