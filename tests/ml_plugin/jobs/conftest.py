"""Fixtures that the tests of several jobs share."""

import numpy as np
import pytest

from support.gdal_io import write_class_map

import maxlik


@pytest.fixture
def before_after_codes():
    """Write the class maps a.tif and b.tif and their change map c.tif, and return both codes.

    The codes are (120, 120), in parcels of 6 × 6 pixels. Forest is 1, and no pixel becomes Water.
    """
    rng = np.random.default_rng(0)
    parcel_codes = rng.integers(1, 5, (20, 20))
    new_codes = rng.integers(1, 4, (20, 20))
    replacement_mask = rng.random((20, 20)) < 0.3
    before = parcel_codes.repeat(6, 0).repeat(6, 1)
    after = np.where(replacement_mask, new_codes, parcel_codes).repeat(6, 0).repeat(6, 1)
    names = ["Forest", "Grass", "Built-up", "Water"]
    maxlik.detect_change(
        write_class_map("a.tif", before, names), write_class_map("b.tif", after, names), "c.tif"
    )
    return before, after
