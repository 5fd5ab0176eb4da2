"""Size limits on inputs, and the valid range of each numeric parameter.

The size limits exceed any realistic input, so that a mistaken input fails early. The dialogs and
the Python API share the ranges.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from .errors import LimitError, ParameterError

MAX_BANDS = 1_000
MAX_CLASSES = 1_000
MAX_PREPARED_PIXELS = 10**11  # in the output of `prepare_image`
MAX_CODE = 2**31 - 1  # the largest int32
MAX_COVARIANCE_ELEMENTS = 20_000_000  # n_classes × n_bands²
MAX_SIGNATURE_BYTES = 512 * 2**20
MAX_PRIORS_BYTES = 2**20
MAX_TABLE_BYTES = 512 * 2**20
MAX_POLYGONS = 1_000_000
MAX_SAMPLE_POINTS = 1_000_000
MAX_LOGGED_CLASSES = 30  # in one line of the log


def check_model_size(n_classes: int, n_bands: int = 1) -> None:
    """Raise `LimitError` if `n_classes`, `n_bands` or the covariance matrices exceed a limit."""
    if n_bands > MAX_BANDS:
        raise LimitError(
            f"There are {n_bands:,} bands, and the limit is {MAX_BANDS:,}. Use fewer bands."
        )
    if n_classes > MAX_CLASSES:
        raise LimitError(
            f"There are at least {n_classes:,} classes, and the limit is {MAX_CLASSES:,}. Check "
            "that the field or raster contains classes, not feature IDs or continuous values."
        )
    if n_classes * n_bands**2 > MAX_COVARIANCE_ELEMENTS:
        raise LimitError(
            f"The covariance matrices of {n_classes:,} classes and {n_bands:,} bands exceed the "
            f"limit of {MAX_COVARIANCE_ELEMENTS:,} elements (classes × bands²). Use fewer bands "
            "or classes."
        )


class ParameterRange(NamedTuple):
    """The closed interval of valid values of a numeric parameter."""

    minimum: float
    maximum: float = math.inf

    def validate_number(self, name: str, value: float) -> float:
        """Return `value` as a float.

        Raise `ParameterError`, naming the parameter `name`, unless it is finite and in range.
        """
        return self._parse_number(name, value, "a number")

    def validate_integer(self, name: str, value: float) -> int:
        """Return `value` as an int.

        Raise `ParameterError`, naming the parameter `name`, unless it is an integer in range.
        """
        number = self._parse_number(name, value, "an integer")
        if not number.is_integer():
            raise self._build_error(name, value, "an integer")
        # An int is not converted through float, which would round it above 2**53.
        return int(value) if isinstance(value, int) else int(number)

    def _parse_number(self, name: str, value: float, expected_type: str) -> float:
        """Return `value` as a finite float in range, or raise `ParameterError` for `name`."""
        try:
            number = float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not (math.isfinite(number) and self.minimum <= number <= self.maximum):
            raise self._build_error(name, value, expected_type)
        return number

    def _build_error(self, name: str, value: object, expected_type: str) -> ParameterError:
        """Return the error for an invalid `value`, with `name` in upper case as in Processing."""
        if math.isfinite(self.maximum):
            interval = f"from {self.minimum:g} to {self.maximum:g}"
        else:
            interval = f"of at least {self.minimum:g}"
        return ParameterError(
            f"{name.upper()} cannot be {value!r}. Set it to {expected_type} {interval}."
        )


NON_NEGATIVE_RANGE = ParameterRange(0)
AT_LEAST_ONE_RANGE = ParameterRange(1)
MIN_PIXELS_RANGE = ParameterRange(1, 100_000)
BUFFER_RANGE = ParameterRange(0, 20)
SMOOTHING_RANGE = ParameterRange(0, 10)
N_COMPONENTS_RANGE = ParameterRange(1, 20)
N_CLUSTERS_RANGE = ParameterRange(2, 100)
PROBABILITY_RANGE = ParameterRange(0, 1)
REJECT_FRACTION_RANGE = ParameterRange(0, 0.999999)
STANDARD_ERROR_RANGE = ParameterRange(0, 0.5)
EXPECTED_ACCURACY_RANGE = ParameterRange(0.01, 0.99)
