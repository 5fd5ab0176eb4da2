"""Parsing and evaluation of CLOUD_VALUES: values such as "3,8-10", or bits such as "bits 0-4"."""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from ...common.errors import ParameterError
from ...core.band_names import parse_ranges

_PARAMETER_NAME = "CLOUD_VALUES"
_BITS_KEYWORD_PATTERN = re.compile(r"\bbits?\s*[:=]?", re.IGNORECASE)
_BIT_COMBINATION_PATTERN = re.compile(r"\d{1,10}(?:\s*\+\s*\d{1,10})+")  # such as "7+8"
_MAX_BIT_INDEX = 31
_MAX_MASK_VALUE_MAGNITUDE = 2.0**32  # a larger float is not a 32-bit field


class MaskValues(NamedTuple):
    """A predicate on the values of a mask band, which holds if any of its fields matches."""

    ranges: tuple[tuple[int, int], ...] = ()  # inclusive (low, high) pairs
    any_of_bitmask: int = 0  # matches if any of its bits is set
    all_of_bitmasks: tuple[int, ...] = ()  # one matches if all of its bits are set

    @classmethod
    def parse(cls, text: str) -> MaskValues:
        """Return the predicate that `text` describes, or raise `ParameterError`.

        Numbers after the word "bit" or "bits" are 0-based bit indices. "7+8" requires both bits.
        """
        values_text, *bit_texts = _BITS_KEYWORD_PATTERN.split(text)
        bits_text = ",".join(bit_texts)
        any_of_ranges = parse_ranges(_BIT_COMBINATION_PATTERN.sub("", bits_text), _PARAMETER_NAME)
        all_of_ranges = [
            parse_ranges(combination.replace("+", ","), _PARAMETER_NAME)
            for combination in _BIT_COMBINATION_PATTERN.findall(bits_text)
        ]
        if bit_texts and not (any_of_ranges or all_of_ranges):
            raise ParameterError(
                f'{_PARAMETER_NAME}: "{text}" has no bit numbers. Add them, as in "bits 0-4".'
            )
        return cls(
            ranges=tuple(parse_ranges(values_text, _PARAMETER_NAME)),
            any_of_bitmask=_build_bitmask(any_of_ranges),
            all_of_bitmasks=tuple(map(_build_bitmask, all_of_ranges)),
        )

    @property
    def has_bits(self) -> bool:
        """Whether the predicate tests any bit."""
        return bool(self.any_of_bitmask or self.all_of_bitmasks)

    @property
    def is_empty(self) -> bool:
        """Whether the predicate has neither values nor bits."""
        return not (self.ranges or self.has_bits)

    def compute_mask(self, values: np.ndarray) -> np.ndarray:
        """Return a Boolean array with the shape of `values`, true where the predicate holds."""
        match_mask = np.zeros(values.shape, bool)
        for low, high in self.ranges:
            match_mask |= (values >= low) & (values <= high)
        if self.has_bits:
            bit_fields = _to_unsigned(values)
            dtype_max = np.iinfo(bit_fields.dtype).max
            match_mask |= (bit_fields & (self.any_of_bitmask & dtype_max)) != 0
            for bitmask in self.all_of_bitmasks:
                if bitmask <= dtype_max:
                    match_mask |= (bit_fields & bitmask) == bitmask
        return match_mask


def _build_bitmask(bit_ranges: list[tuple[int, int]]) -> int:
    """Return the integer in which exactly the bits in the inclusive `bit_ranges` are set."""
    for _, high in bit_ranges:
        if high > _MAX_BIT_INDEX:
            raise ParameterError(
                f"{_PARAMETER_NAME}: bit {high} is out of range. Use bits 0 to {_MAX_BIT_INDEX}."
            )
    return sum({2**bit for low, high in bit_ranges for bit in range(low, high + 1)})


def _to_unsigned(values: np.ndarray) -> np.ndarray:
    """Return `values` as unsigned integers of the same shape, for bit tests.

    Exported quality bands are often signed integers or floats. NaN and extreme floats become 0.
    """
    if values.dtype.kind == "f":
        values = np.where(abs(values) <= _MAX_MASK_VALUE_MAGNITUDE, values, 0).astype(np.int64)
    return values.view(f"u{values.dtype.itemsize}")
