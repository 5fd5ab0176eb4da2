"""Tests of the parameter range messages."""

import pytest

from maxlik.ml_plugin.common.errors import ParameterError
from maxlik.ml_plugin.common.limits import ParameterRange


def test_range_error_names_parameter_value_and_interval():
    with pytest.raises(ParameterError) as error:
        ParameterRange(0, 10).validate_number("smoothing", 11)
    assert str(error.value) == "SMOOTHING cannot be 11. Set it to a number from 0 to 10."
    with pytest.raises(ParameterError) as error:
        ParameterRange(1).validate_integer("min_pixels", 2.5)
    assert str(error.value) == "MIN_PIXELS cannot be 2.5. Set it to an integer of at least 1."
