"""The list of product readers, with one module for each sensor, and queries over that list.

docs/imagery.md lists the providers' specifications that the readers follow.
"""

from __future__ import annotations

import re

from ...raster.quality_bands import FMASK, QualityBandSpec
from ..reader import ProductReader
from . import hls, landsat, planetscope, sentinel2

# In order of precedence: a band file belongs to the first reader that recognises it.
READERS: list[ProductReader] = [
    *landsat.READERS,
    *sentinel2.READERS,
    *hls.READERS,
    *planetscope.READERS,
]


def format_supported_sensors() -> str:
    """Return the family names of `READERS` as text of the form "A, B and C"."""
    *leading_names, last_name = dict.fromkeys(reader.family_name for reader in READERS)
    return f"{', '.join(leading_names)} and {last_name}"


def list_quality_band_specs() -> tuple[QualityBandSpec, ...]:
    """Return the distinct cloud mask encodings of `READERS`, followed by `FMASK`."""
    specs = (reader.quality_band_spec for reader in READERS)
    return (*dict.fromkeys(spec for spec in specs if spec is not None), FMASK)


def find_quality_band_spec(name: str, n_bands: int = 1) -> QualityBandSpec | None:
    """Return the cloud mask encoding of the band or file `name` with `n_bands` bands, or None."""
    for spec in list_quality_band_specs():
        if n_bands >= spec.min_band_count and spec.is_name_match(name):
            return spec
    return None


def is_auxiliary_band(name: str) -> bool:
    """Return whether the band or file `name` denotes a quality band other than a cloud mask."""
    patterns = {reader.auxiliary_band_pattern for reader in READERS}
    return any(re.search(rf"(^|_)({pattern})(_|$)", name) for pattern in patterns if pattern)
