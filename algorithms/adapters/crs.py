"""Conversion of QGIS CRSs and of a project's datum transformations to library types."""

from __future__ import annotations

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsReadWriteContext,
)
from qgis.PyQt.QtXml import QDomDocument, QDomElement

from ...ml_plugin.io.geo.crs import Transformation


def to_wkt(crs: QgsCoordinateReferenceSystem) -> str:
    """Return `crs` in the WKT variant that QGIS prefers."""
    return str(crs.toWkt(QgsCoordinateReferenceSystem.WktVariant.WKT_PREFERRED))


def to_wkt_or_empty(crs: QgsCoordinateReferenceSystem) -> str:
    """Return `crs` as WKT, or "" if it is invalid or is one of GeoPackage's undefined CRSs."""
    return to_wkt(crs) if crs.isValid() and not crs.description().startswith("Undefined") else ""


def read_datum_transformations(context: QgsCoordinateTransformContext) -> list[Transformation]:
    """Return the coordinate operations that are set in `context`.

    They are read from its XML, because `coordinateOperations()` does not identify a CRS that has
    no authority code.
    """
    document = QDomDocument()
    root = document.createElement("qgis")
    document.appendChild(root)
    context.writeXml(root, QgsReadWriteContext())
    nodes = root.elementsByTagName("srcDest")
    elements = [nodes.at(index).toElement() for index in range(nodes.count())]
    return [
        Transformation(_read_crs_wkt(element, "src"), _read_crs_wkt(element, "dest"), pipeline)
        for element in elements
        if (pipeline := element.attribute("coordinateOp"))
    ]


def _read_crs_wkt(element: QDomElement, tag_name: str) -> str:
    """Return the WKT of the CRS in the child `tag_name` of `element`."""
    crs = QgsCoordinateReferenceSystem()
    crs.readXml(element.firstChildElement(tag_name))
    return to_wkt(crs)
