"""Conversion of the library's geometries, which are well-known binary (WKB), to QGIS's."""

from qgis.core import QgsGeometry


def parse_wkb(wkb: bytes) -> QgsGeometry:
    """Return the geometry that `wkb` encodes."""
    geometry = QgsGeometry()
    geometry.fromWkb(wkb)
    return geometry
