"""Proxies that import scipy subpackages on first use.

Importing them takes as long as classifying a scene, and many jobs do not need them.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING


class _LazyModule:
    """A proxy that imports the module `module_name` when one of its attributes is read."""

    def __init__(self, module_name: str) -> None:
        self._module_name = module_name

    def __getattr__(self, attribute_name: str) -> object:
        return getattr(import_module(self._module_name), attribute_name)


if TYPE_CHECKING:
    from scipy import linalg, ndimage, sparse, spatial, special
    from scipy.sparse import csgraph
else:
    csgraph = _LazyModule("scipy.sparse.csgraph")
    linalg = _LazyModule("scipy.linalg")
    ndimage = _LazyModule("scipy.ndimage")
    sparse = _LazyModule("scipy.sparse")
    spatial = _LazyModule("scipy.spatial")
    special = _LazyModule("scipy.special")

__all__ = ["csgraph", "linalg", "ndimage", "sparse", "spatial", "special"]
