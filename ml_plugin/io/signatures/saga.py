"""Reading of the XML signature files of SAGA's supervised classifier."""

from __future__ import annotations

import re
from typing import Any

from osgeo import gdal

from ...common.limits import check_model_size
from ...core.legend.parsing import parse_code
from ..gdal_utils import require_not_none, translate_gdal_errors
from .document import (
    GaussianClassRecord,
    SignatureDocument,
    build_gaussian_document,
    parse_floats,
    parse_integer,
)

_ROOT_TAG = "supervised_classifier"

_XmlNode = list[Any]  # as `gdal.ParseXMLString` returns it: [node type, tag or text, *children]


def is_saga_format(lines: list[str]) -> bool:
    """Return whether `lines` start as XML does."""
    return lines[0].startswith("<")


def parse_saga_signatures(lines: list[str]) -> SignatureDocument:
    """Return the document of a SAGA signature file, from its stripped, non-empty `lines`.

    The class ids are the codes if all are integers. Otherwise the classes are numbered from 1.
    """
    root = _parse_xml("\n".join(lines))
    if root[1] != _ROOT_TAG:
        raise ValueError("it is XML, but not from SAGA's supervised classifier")
    n_bands = parse_integer(_get_child_text(_find_children(root, "features")[0], "count"))
    class_nodes = _find_children(_find_children(root, "classes")[0], "class")
    check_model_size(len(class_nodes), n_bands)
    names = [_get_child_text(node, "id") for node in class_nodes]
    codes = [code for code in map(parse_code, names) if code is not None]
    if len(codes) < len(class_nodes):
        codes = list(range(1, len(class_nodes) + 1))
    records = []
    for code, name, node in zip(codes, names, class_nodes):
        # Each row of the covariance matrix starts with its number and a colon.
        _, *covariance_rows = re.split(r"\d+:", _get_child_text(node, "cov"))
        mean = parse_floats(_get_child_text(node, "mean"))
        covariance = [parse_floats(row) for row in covariance_rows]
        records.append(GaussianClassRecord(code, name, None, mean, covariance))
    return build_gaussian_document([""] * n_bands, records)


def _parse_xml(text: str) -> _XmlNode:
    """Return the root node of the XML `text`, skipping anything before SAGA's root element."""
    hint = "The signature file is damaged. Save it again from SAGA."
    root_offset = max(text.find(f"<{_ROOT_TAG}"), 0)
    with translate_gdal_errors("The XML cannot be read", hint, strict=False):
        try:
            return require_not_none(gdal.ParseXMLString(text[root_offset:]))
        except SystemError as error:  # GDAL 3.3 wraps a parse error in SystemError
            raise RuntimeError(str(error.__cause__)) from None


def _find_children(node: _XmlNode, tag: str) -> list[_XmlNode]:
    """Return the child elements of `node` that have `tag`. Raise KeyError if there are none."""
    children = [child for child in node[2:] if child[:2] == [gdal.CXT_Element, tag]]
    if not children:
        raise KeyError(tag)
    return children


def _get_child_text(node: _XmlNode, tag: str) -> str:
    """Return the text of the first child element of `node` that has `tag`."""
    _, _, *content_nodes = _find_children(node, tag)[0]
    return "".join(text for node_type, text, *_ in content_nodes if node_type == gdal.CXT_Text)
