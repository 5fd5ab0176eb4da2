"""Parsing and evaluation of CLOUD_VALUES."""

import numpy as np
import pytest

from maxlik.ml_plugin.common.errors import ParameterError
from maxlik.ml_plugin.io.raster.mask_values import MaskValues


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "i4", "f4"])
def test_bit_mask_agrees_with_binary_digits(dtype):
    values = np.random.default_rng(0).integers(0, 2**16, 500).astype(dtype)
    bit_strings = [f"{int(value) % 2**16:016b}"[::-1] for value in values]
    expected = ["1" in bits[:2] + bits[15] or bits[7:9] == "11" for bits in bit_strings]
    assert MaskValues.parse("bits 0-1, 7 + 8; 15").compute_mask(values).tolist() == expected


@pytest.mark.parametrize("text", ["bits", "bit 32", "bits 4-1", "cloud", "bits 1+"])
def test_parse_rejects_invalid_text(text):
    with pytest.raises(ParameterError, match="CLOUD_VALUES"):
        MaskValues.parse(text)
