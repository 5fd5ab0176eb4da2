"""The base class of the tools' results, and the description of a job's inputs in its report."""

from __future__ import annotations

from dataclasses import dataclass, field, fields

from ..common.formatting import format_count
from ..core.classification.signatures import Signatures
from ..io.image.image import Image
from ..io.output.table_writer import TableRecord
from ..io.vector.features import Features


@dataclass(frozen=True, repr=False)
class Result:
    """Base class of the tools' results.

    Each subclass has one attribute per output, named as the tool's keyword. It holds the path
    that was given, or None if that output was not written.

    Attributes
    ----------
    table : list of dict
        The rows of the tool's table, by column name.
    qml_styles : dict of str to str
        The QGIS style of each styled output, by its path.
    """

    table: list[TableRecord] = field(default_factory=list)
    qml_styles: dict[str, str] = field(default_factory=dict, repr=False)

    def __repr__(self) -> str:
        values = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.repr}
        terms = [f"table=<{format_count(len(values.pop('table')), 'row')}>"]
        terms += [f"{name}={value!r}" for name, value in values.items() if value is not None]
        return f"{type(self).__name__}({', '.join(terms)})"


def describe_inputs(
    image: Image,
    image_heading: str,
    signatures: Signatures | None = None,
    aoi_features: Features | None = None,
) -> dict[str, str]:
    """Return report rows, by heading, that name `image` and any `signatures` and `aoi_features`.

    `image_heading` is the image's role, such as "Before".
    """
    rows = {image_heading: image.name}
    if image.dates:
        rows[f"{image_heading}, acquisition date"] = ", ".join(image.dates)
    if signatures:
        rows["Signatures"] = signatures.file_name or "not from a file"
    if aoi_features:
        rows["Area of interest"] = f"{aoi_features.display_name}. The area outside it is excluded"
    return rows
