"""Fixtures for the tests of satellite products."""

import pytest


@pytest.fixture
def find_product_path(real_data_directory):
    """Return a function that gives the first path in the real products that matches a glob."""
    return lambda pattern: next((real_data_directory / "products").glob(pattern))
