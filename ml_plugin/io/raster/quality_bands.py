"""Encodings of cloud masks, and validation of CLOUD_VALUES against a mask's histogram.

Each sensor defines its encodings in its module of `io.products.sensors`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...common.errors import CloudMaskError
from .band_sources import BandSource
from .mask_values import MaskValues
from .masks import BinaryMask, ImageMask, ValueMask

_MAX_LISTED_VALUES = 8  # in an error message
_DOMINANT_VALUE_COUNT = 2  # one of this many most frequent values is taken to be a clear class
# A mask with values above this multiple of the largest cloud value has a different encoding.
_MAX_VALUE_RATIO = 16
_UINT8_MAX = 255  # also the usual fill value of an 8-bit mask
_BIT_FIELD_FILL_VALUE = 1  # only bit 0, the fill flag, is set

_FMASK_CLASSES = frozenset({0, 1, 2, 3, 4, _UINT8_MAX})
_FMASK_CLEAR_CLASS = 0
_FMASK_CLOUD_CLASSES = (2, 4)  # cloud shadow, cloud


class QualityBandSpec(NamedTuple):
    """The encoding of one type of cloud mask. Value texts have the syntax of `MaskValues.parse`."""

    display_name: str
    # A regular expression that the file or band name contains, or None if no name identifies it.
    name_pattern: str | None
    default_values: str  # cloud, shadow and fill, but not snow
    opaque_cloud_values: str = ""  # high-confidence cloud. If "", CLOUD_VALUES is not validated
    # CLOUD_VALUES that includes all of these was written for this encoding.
    identifying_values: tuple[int, ...] = ()
    # Recognises a renamed, cloudy mask from its unique values and its most frequent values.
    histogram_predicate: Callable[[set[float], set[float]], bool] | None = None
    # A pixel is masked if all bands of any one set (1-based) have one of `default_values`.
    band_number_sets: tuple[tuple[int, ...], ...] = ((1,),)

    @property
    def min_band_count(self) -> int:
        """The number of bands that a file with this encoding must have."""
        return max(map(max, self.band_number_sets))

    def is_name_match(self, name: str) -> bool:
        """Return whether the file or band `name` contains `name_pattern`, in any case."""
        if self.name_pattern is None:
            return False
        return bool(re.search(self.name_pattern, name, re.IGNORECASE))

    def build_masks(self, bands: Sequence[BandSource]) -> list[ImageMask]:
        """Return one mask of `default_values` per band number set, from a mask file's `bands`."""
        mask_values = MaskValues.parse(self.default_values)
        return [
            ValueMask([bands[number - 1] for number in band_numbers], mask_values)
            for band_numbers in self.band_number_sets
        ]


def _is_fmask_histogram(unique_values: set[float], dominant_values: set[float]) -> bool:
    """Return whether `unique_values` and `dominant_values` fit a partly cloudy Fmask output."""
    required_classes = {_FMASK_CLEAR_CLASS, *_FMASK_CLOUD_CLASSES}
    return (
        unique_values.issuperset(required_classes)
        and unique_values <= _FMASK_CLASSES
        and _FMASK_CLEAR_CLASS in dominant_values
    )


# The class codes of the sensor-independent Fmask algorithm. Bit fields are also named "Fmask", so
# the name does not identify this encoding.
FMASK = QualityBandSpec(
    display_name="Fmask",
    name_pattern=None,
    default_values="2,4",
    opaque_cloud_values="4",
    identifying_values=_FMASK_CLOUD_CLASSES,
    histogram_predicate=_is_fmask_histogram,
)


class CloudMaskSpec(NamedTuple):
    """A cloud mask band with the CLOUD_VALUES text that applies to it."""

    source: BandSource
    values_text: str
    quality_band_spec: QualityBandSpec | None  # the encoding, if the band's name identifies it
    known_specs: tuple[QualityBandSpec, ...]  # all encodings that `check_values` considers

    def build_mask(self, source: BandSource) -> ImageMask:
        """Return the mask of `values_text` on `source`: `self.source`, or its band in a scene."""
        mask_values = MaskValues.parse(self.values_text)
        return BinaryMask(source) if mask_values.is_empty else ValueMask([source], mask_values)

    def check_values(self, unique_values: np.ndarray, counts: np.ndarray) -> None:
        """Raise `CloudMaskError` if `values_text` does not fit the histogram of the mask.

        `unique_values` (n_values,) are the mask's values, and `counts` (n_values,) their pixel
        counts.
        """
        mask_values = MaskValues.parse(self.values_text)
        value_list = ", ".join(f"{value:g}" for value in unique_values[:_MAX_LISTED_VALUES])
        if mask_values.is_empty:
            if np.count_nonzero(unique_values) > 1:
                raise CloudMaskError(
                    f"The cloud mask has several values ({value_list}). Set CLOUD_VALUES to those "
                    f"to mask, such as {self._format_examples()}."
                )
            return
        cause = f'CLOUD_VALUES "{self.values_text.strip()}" does not select the clouds of this mask'
        spec = self.quality_band_spec or self._infer_spec(unique_values, counts)
        if spec is None:
            if _has_incompatible_values(mask_values, unique_values):
                raise CloudMaskError(
                    f"{cause}, which has the values {value_list}. Set it to some of those values "
                    f"or to bits, such as {self._format_examples()}."
                )
        elif spec.opaque_cloud_values and self._is_wrong_for_encoding(
            mask_values, spec, unique_values
        ):
            raise CloudMaskError(
                f'{cause}, which is {spec.display_name}. Set it to "{spec.default_values}".'
            )

    def _format_examples(self) -> str:
        """Return the default values of the single-band `known_specs`, for an error message."""
        return "; ".join(
            f'"{spec.default_values}" for {spec.display_name}'
            for spec in self.known_specs
            if spec.min_band_count == 1
        )

    def _infer_spec(self, unique_values: np.ndarray, counts: np.ndarray) -> QualityBandSpec | None:
        """Return the encoding that fits `unique_values` and `counts`, both (n_values,), or None."""
        value_set = set(unique_values.tolist())
        dominant_indices = np.argsort(-counts)[:_DOMINANT_VALUE_COUNT]
        dominant_values = set(unique_values[dominant_indices].tolist())
        for spec in self.known_specs:
            if spec.histogram_predicate and spec.histogram_predicate(value_set, dominant_values):
                return spec
        return None

    def _is_wrong_for_encoding(
        self, mask_values: MaskValues, spec: QualityBandSpec, unique_values: np.ndarray
    ) -> bool:
        """Return whether the user's `mask_values` are wrong for a mask of the encoding `spec`.

        `unique_values` (n_values,) are the values that occur in that mask.
        Values that select no cloud are accepted if they select another class, such as water, and
        were not written for a different encoding.
        """
        opaque_values = MaskValues.parse(spec.opaque_cloud_values)
        if mask_values.has_bits and not opaque_values.has_bits:
            return True  # bits for a mask of class codes
        cloud_values = unique_values[opaque_values.compute_mask(unique_values)]
        if mask_values.compute_mask(cloud_values).any():
            return False  # they select some opaque cloud
        intended_specs = [
            candidate
            for candidate in self.known_specs
            if candidate.identifying_values
            and not mask_values.has_bits
            and mask_values.compute_mask(np.array(candidate.identifying_values)).all()
        ]
        if intended_specs:  # they are the usual cloud values of these encodings
            return spec not in intended_specs
        non_fill_values = unique_values[unique_values > _BIT_FIELD_FILL_VALUE]
        return bool(len(cloud_values)) and not mask_values.compute_mask(non_fill_values).any()


def _has_incompatible_values(mask_values: MaskValues, unique_values: np.ndarray) -> bool:
    """Return whether `unique_values` (n_values,) of an unknown encoding contradict `mask_values`.

    The mask of a cloud-free scene also matches nothing, but its values are of the same order of
    magnitude as `mask_values`.
    """
    if mask_values.has_bits:
        return bool((unique_values != np.floor(unique_values)).any())
    if not len(unique_values):
        return False
    fill_mask = unique_values <= _BIT_FIELD_FILL_VALUE
    above_uint8_mask = unique_values > _UINT8_MAX
    is_bit_field = (fill_mask | above_uint8_mask).all() and above_uint8_mask.any()
    data_values = unique_values[~fill_mask] if is_bit_field else unique_values
    if mask_values.compute_mask(data_values).any():
        return False
    max_cloud_value = max(high for _, high in mask_values.ranges)
    # 255 is the mask's fill value, unless the cloud values describe a binary mask.
    is_binary = max_cloud_value == 1
    class_values = unique_values if is_binary else unique_values[unique_values != _UINT8_MAX]
    return bool((abs(class_values) > _MAX_VALUE_RATIO * max_cloud_value).any())
