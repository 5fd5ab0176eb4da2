"""Vector features as plain data: WKB geometries, their attributes and a CRS."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from typing import Any, Union

from osgeo import ogr

from ...common.errors import ParameterError, redact_secrets
from ...common.formatting import format_count
from ...core.legend.class_field import to_text
from ..geo.crs import truncate_definition
from ..paths import Location
from ..text import check_name_encoding

# The fields in which a reference sample records its map and its sampling design. Their names fit
# the Shapefile limit of ten characters.
MAP_CODE_FIELD = "map_code"
MAP_NAME_FIELD = "map_name"
STRATUM_FIELD = "stratum"
STRATUM_HECTARES_FIELD = "stratum_ha"
STRATUM_PIXELS_FIELD = "stratum_px"
# The field of a reference sample in which the user enters the reference class.
REFERENCE_FIELD = "reference"

_SAMPLE_DESIGN_FIELDS = (
    MAP_CODE_FIELD,
    MAP_NAME_FIELD,
    STRATUM_FIELD,
    STRATUM_HECTARES_FIELD,
    STRATUM_PIXELS_FIELD,
)
# The attributes of `Features` that are either empty or have one element per geometry.
_PER_FEATURE_ATTRIBUTES = ("labels", "ids", "names", "colors", "groups")
_ENCODING_HINT = (
    "In QGIS, set the encoding under Layer Properties ▸ Source ▸ Data source encoding. For a "
    "Shapefile, you can also write its name, such as CP1251, in a .cpg file of the same name."
)


@dataclass(frozen=True, repr=False)
class Features:
    """Vector features in memory, which every tool accepts instead of a vector file.

    Each of `labels`, `ids`, `names`, `colors` and `groups` is either empty or has one element per
    geometry. Every parameter is also a read-only attribute.

    Parameters
    ----------
    geometries : sequence of bytes or None
        The points, lines or polygons as WKB. None is a feature without a geometry.
    labels : sequence, optional
        The class code or class name of each feature. None is a feature without a class.
    crs : str, optional
        The CRS of `geometries`, as WKT or a code such as ``"EPSG:32633"``. By default, it is
        assumed to be the CRS of the raster.
    ids : sequence of int, optional
        The feature IDs, for messages. By default, they are the indices in `geometries`.
    names : sequence, optional
        The class name of each feature.
    colors : sequence, optional
        The class colour of each feature, such as ``"#1f78b4"``.
    locations : sequence of Location, optional
        The files and layers from which the features were read. No output may overwrite them.
    field : str, optional
        The name of the field from which `labels` were read, for reports.
    recorded : mapping of str to sequence, optional
        The columns in which `sample_map` recorded the map class and the stratum of each point:
        ``map_code``, ``map_name``, ``stratum``, ``stratum_ha`` and ``stratum_px``.
    name : str, optional
        The layer name, for reports. By default, it is derived from `locations`.
    groups : sequence, optional
        The map class of each feature, if `labels` are sub-classes.

    Attributes
    ----------
    display_name : str
        The layer name and `field`, as reports show them.

    Raises
    ------
    ParameterError
        If a parameter has the wrong type, or a sequence has the wrong length.
    ReadError
        If a class name contains characters that could not be decoded.
    """

    geometries: Sequence[bytes | None]
    labels: Sequence[object] = ()
    crs: str = ""
    ids: Sequence[int] = ()
    names: Sequence[object] = ()
    colors: Sequence[object] = ()
    locations: Sequence[Location] = ()
    field: str = ""
    recorded: Mapping[str, Sequence[object]] = dataclasses.field(default_factory=dict)
    name: str = ""
    groups: Sequence[object] = ()

    def __post_init__(self) -> None:
        self._check_types()
        for attribute in _PER_FEATURE_ATTRIBUTES:
            length = len(getattr(self, attribute))
            if length not in (0, len(self.geometries)):
                raise ParameterError(
                    f"Features: {attribute} has length {length}, but geometries has length "
                    f"{len(self.geometries)}. Pass one element per geometry, or omit {attribute}."
                )
        check_name_encoding(chain(self.labels, self.names, self.groups), _ENCODING_HINT)

    def __repr__(self) -> str:
        details = [format_count(len(self.geometries), "feature")]
        if self.field:
            details.append(f"field={self.field!r}")
        if self.crs:
            details.append(f"crs={truncate_definition(self.crs)!r}")
        return f"<Features: {', '.join(details)}>"

    @property
    def display_name(self) -> str:
        """The layer name and `field`, as reports show them."""
        path, layer_name = self.locations[0] if self.locations else ("", "")
        source_name = os.path.basename(redact_secrets(path))
        if layer_name not in ("", os.path.splitext(source_name)[0]):
            source_name = f"{layer_name} in {source_name}"
        name = self.name or source_name or "features"
        return f'{name}, field "{self.field}"' if self.field else name

    def has_labels(self) -> bool:
        """Return whether any feature has a class.

        Returns
        -------
        bool
            False if every element of `labels` is None or blank.
        """
        return any(map(to_text, self.labels))

    def has_only_points(self) -> bool:
        """Return whether there are no lines and no polygons.

        Returns
        -------
        bool
            True if every geometry is a point, a multipoint, empty or None.
        """
        geometries = (ogr.CreateGeometryFromWkb(bytes(wkb)) for wkb in self.geometries if wkb)
        return all(geometry.GetDimension() == 0 or geometry.IsEmpty() for geometry in geometries)

    def get_feature_id(self, index: int) -> int:
        """Return the ID by which messages identify a feature.

        Parameters
        ----------
        index : int
            The index of the feature in `geometries`.

        Returns
        -------
        int
            ``ids[index]``, or `index` if there are no `ids`.
        """
        return int(self.ids[index] if len(self.ids) else index)

    def _check_types(self) -> None:
        """Raise `ParameterError` if an attribute or one of its elements has the wrong type."""
        for attribute in ("geometries", "locations", *_PER_FEATURE_ATTRIBUTES):
            if not _is_sequence(value := getattr(self, attribute)):
                raise _build_type_error(attribute, "a list, a tuple or an array", value)
        for attribute in ("crs", "field", "name"):
            if not isinstance(value := getattr(self, attribute), (str, type(None))):
                raise _build_type_error(attribute, "a string", value)
        if not isinstance(self.recorded, Mapping):
            raise _build_type_error("recorded", "a mapping", self.recorded)
        for field_name, column in self.recorded.items():
            if not _is_sequence(column):
                raise _build_type_error(f"recorded[{field_name!r}]", "a sequence", column)
        for wkb in _select_one_per_type(self.geometries):
            if wkb is not None and not _is_bytes_like(wkb):
                raise _build_type_error("each geometry", "WKB bytes or None", wkb)
        for feature_id in _select_one_per_type(self.ids):
            if not isinstance(feature_id, Real):
                raise _build_type_error("each element of ids", "an integer", feature_id)
        for location in self.locations:
            if not isinstance(location, Location):
                raise _build_type_error("each element of locations", "a Location", location)


VectorSource = Union[Features, str, "os.PathLike[str]"]
# The names of the class, name, colour and group fields, in that order. Any of them may be None, and
# trailing ones may be omitted.
FieldSelection = Sequence[Union[str, None]]


def get_feature_locations(features: Features | None) -> Sequence[Location]:
    """Return the files and layers from which `features` were read, or none for None."""
    return () if features is None else features.locations


class AttributeCollector:
    """Collects attribute values row by row, and builds `Features` from them.

    Of the `available_fields`, it reads the `selected_fields` and those that record a sampling
    design. `source_name` identifies the layer in error messages.
    """

    def __init__(
        self, source_name: str, available_fields: Sequence[str], selected_fields: FieldSelection
    ) -> None:
        self._selected_indices = find_field_indices(source_name, available_fields, selected_fields)
        self._class_field = selected_fields[0] or ""
        normalized_fields = _normalize_field_names(available_fields)
        self._design_indices = {
            name: normalized_fields.index(name)
            for name in _SAMPLE_DESIGN_FIELDS
            if name in normalized_fields
        }
        self._columns: dict[int, list[object]] = {
            index: []
            for index in (*self._selected_indices, *self._design_indices.values())
            if index is not None
        }

    @property
    def field_indices(self) -> list[int]:
        """The indices of the fields that `add_row` reads."""
        return list(self._columns)

    def add_row(self, get_value: Callable[[int], object]) -> None:
        """Append the attributes of one feature, which `get_value` returns by field index."""
        for field_index, column in self._columns.items():
            column.append(get_value(field_index))

    def build_features(
        self, geometries: Sequence[bytes | None], crs: str, ids: Sequence[int]
    ) -> Features:
        """Return the rows as features in `crs`, with one of `geometries` and `ids` per row."""
        padded_indices = [*self._selected_indices, None, None, None][:4]
        labels, names, colors, groups = (
            [] if index is None else self._columns[index] for index in padded_indices
        )
        return Features(
            geometries,
            labels,
            crs,
            ids,
            names,
            colors,
            field=self._class_field,
            recorded={name: self._columns[index] for name, index in self._design_indices.items()},
            groups=groups,
        )


def find_field_indices(
    source_name: str, available_fields: Sequence[str], selected_fields: FieldSelection
) -> list[int | None]:
    """Return the index in `available_fields` of each of `selected_fields`, or None if it is unset.

    An exact match has priority over a case-insensitive one. A missing field raises
    `ParameterError`, which names `source_name`.
    """
    normalized_fields = _normalize_field_names(available_fields)
    field_indices: list[int | None] = []
    for field in selected_fields:
        if not field:
            field_indices.append(None)
        elif field in available_fields:
            field_indices.append(available_fields.index(field))
        elif field.casefold() in normalized_fields:
            field_indices.append(normalized_fields.index(field.casefold()))
        else:
            raise ParameterError(
                f'"{source_name}" has no field "{field}". Its fields are '
                f"{', '.join(available_fields)}."
            )
    return field_indices


def _normalize_field_names(field_names: Sequence[str]) -> list[str]:
    """Return `field_names` stripped and case-folded."""
    return [name.strip().casefold() for name in field_names]


def _is_sequence(value: Any) -> bool:
    """Return whether `value` is an ordered container, such as a list or an array, but no string."""
    if isinstance(value, (str, bytes, bytearray, Mapping, Set)):
        return False
    try:
        len(value)
        iter(value)
    except TypeError:
        return False
    return True


def _is_bytes_like(value: Any) -> bool:
    """Return whether `value` is a one-dimensional buffer of bytes, as a `QByteArray` also is."""
    try:
        buffer = memoryview(value)
    except (TypeError, ValueError):
        return False
    return buffer.ndim == 1 and buffer.itemsize == 1


def _select_one_per_type(values: Sequence[object]) -> list[object]:
    """Return one element of each type in `values`, so that long sequences are checked quickly."""
    return list(dict(zip(map(type, values), values)).values())


def _build_type_error(subject: str, expected_type: str, value: object) -> ParameterError:
    """Return the error for a `value` of `subject` that is not of `expected_type`."""
    return ParameterError(
        f"Features: {subject} must be {expected_type}, but has type {type(value).__name__}."
    )
