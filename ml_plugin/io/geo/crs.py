"""Coordinate reference systems (CRSs), and the transformation of points between them.

A CRS is passed as a string: WKT, or anything else that OSR parses, such as "EPSG:4326". An empty
string is an unknown CRS. Coordinates always have easting or longitude first.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from osgeo import gdal, osr

from ...common.errors import GeoreferencingError, MaxlikError, ParameterError
from ..gdal_utils import require_not_none, translate_gdal_errors

WGS84 = "EPSG:4326"

# GDAL takes points as Python lists, so batches limit the memory use.
_MAX_BATCH_POINTS = 2**16
# WKT and PROJ pipelines are truncated to this length in messages and reprs.
_MAX_QUOTED_LENGTH = 60

# Maps a list of [x, y] to an array (n_points, 2).
_PointTransform = Callable[[list[list[float]]], np.ndarray]


class _TransformationFields(NamedTuple):
    """The fields of `Transformation`. A direct subclass of `NamedTuple` cannot define `__new__`."""

    source: str
    target: str
    pipeline: str


class Transformation(_TransformationFields):
    """A datum transformation to use between two CRSs instead of PROJ's default.

    It applies in both directions. Pass it to `Raster` in `transformations`.

    Parameters
    ----------
    source : str
        The CRS of the pipeline's input, as WKT or a code such as ``"EPSG:4230"``.
    target : str
        The CRS of the pipeline's output, in the same form.
    pipeline : str
        A PROJ pipeline from `source` to `target`, with easting or longitude first, as QGIS
        stores it in a project.

    Attributes
    ----------
    source, target, pipeline : str
        The parameters, read-only.

    Raises
    ------
    ParameterError
        If a parameter is not a string.
    """

    __slots__ = ()

    def __new__(cls, source: str, target: str, pipeline: str) -> Transformation:
        """Check the type of each parameter."""
        for name, value in zip(cls._fields, (source, target, pipeline)):
            if not isinstance(value, str):
                raise ParameterError(
                    f"Transformation: {name} must be a string, but has type {type(value).__name__}."
                )
        return super().__new__(cls, source, target, pipeline)

    def __repr__(self) -> str:
        source, target, pipeline = map(truncate_definition, self)
        return f"Transformation(source={source!r}, target={target!r}, pipeline={pipeline!r})"


def truncate_definition(definition: str) -> str:
    """Return the `definition` of a CRS or a pipeline, truncated with an ellipsis if it is long."""
    if len(definition) <= _MAX_QUOTED_LENGTH:
        return definition
    return definition[:_MAX_QUOTED_LENGTH] + "..."


def parse_crs(crs: str) -> osr.SpatialReference:
    """Parse `crs`, WKT or a code such as "EPSG:4326", with easting or longitude as first axis."""
    spatial_reference = osr.SpatialReference()
    with translate_gdal_errors(
        "A CRS cannot be parsed",
        'Specify WKT, or a code such as "EPSG:4326".',
        strict=False,
        error_type=GeoreferencingError,
    ):
        if spatial_reference.SetFromUserInput(crs):
            raise RuntimeError(crs[:_MAX_QUOTED_LENGTH])
    spatial_reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    return spatial_reference


def get_authority_code(crs: str) -> str:
    """Return the EPSG or ESRI code of `crs`, such as "EPSG:32633", or "" if it has none."""
    spatial_reference = parse_crs(crs)
    authority = spatial_reference.GetAuthorityName(None)
    code = spatial_reference.GetAuthorityCode(None)
    return f"{authority}:{code}" if authority in ("EPSG", "ESRI") and code else ""


def format_crs_name(crs: str) -> str:
    """Return the name and code of `crs`, such as "WGS 84 / UTM zone 33N (EPSG:32633)"."""
    name, code = parse_crs(crs).GetName(), get_authority_code(crs)
    return f"{name} ({code})" if code else str(name)


def get_crs_unit(crs: str) -> str:
    """Return the name of the coordinate unit of `crs`, such as "m" or "degrees"."""
    spatial_reference = parse_crs(crs)
    if spatial_reference.IsGeographic():
        return f"{spatial_reference.GetAngularUnitsName().lower()}s"
    if spatial_reference.GetLinearUnits() == 1:
        return "m"
    return str(spatial_reference.GetLinearUnitsName())


def get_geographic_crs(crs: str) -> str:
    """Return the WKT of the geographic CRS (longitude, latitude) on which `crs` is based."""
    return str(parse_crs(crs).CloneGeogCS().ExportToWkt())


@lru_cache(maxsize=256)
def is_same_crs(crs_a: str, crs_b: str) -> bool:
    """Return whether non-empty `crs_a` and `crs_b` are equivalent, ignoring their axis order."""
    options = ["IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES"]
    return bool(parse_crs(crs_a).IsSame(parse_crs(crs_b), options))


@lru_cache(maxsize=64)
def compute_x_period(crs: str) -> float:
    """Return the x distance in `crs` that equals 360° of longitude, or 0 if x is not periodic.

    x is periodic in geographic CRSs, and in cylindrical projections such as Web Mercator. Those
    are recognised by their vertical, evenly spaced meridians.
    """
    if not crs:
        return 0
    spatial_reference = parse_crs(crs)
    if spatial_reference.IsGeographic():
        return float(round(2 * np.pi / spatial_reference.GetAngularUnits(), 6))
    if not spatial_reference.IsProjected():
        return 0
    geographic_crs = get_geographic_crs(crs)
    right_angle = compute_x_period(geographic_crs) / 4
    # Four meridians 90° apart, starting at 130.5° W, at the latitudes 0° and 45° N.
    probe_points = right_angle * np.array(
        [(meridian - 1.45, latitude) for latitude in (0, 0.5) for meridian in range(4)]
    )
    meridian_x = np.sort(transform_points(probe_points, geographic_crs, crs)[:, 0].reshape(2, 4))
    spacings = np.diff(meridian_x)
    return float(4 * spacings[0, 0]) if np.allclose(spacings, spacings[0, 0], rtol=1e-9) else 0


def wrap_x_coordinates(x: np.ndarray, center_x: float, x_period: float) -> np.ndarray:
    """Shift the values of `x` that are over half an `x_period` from `center_x` one period closer.

    An `x_period` of 0 leaves `x` unchanged.
    """
    if not x_period:
        return x
    half_period = x_period / 2 * (1 + 1e-12)  # so that neither edge of a global grid is wrapped
    return x - x_period * (x > center_x + half_period) + x_period * (x < center_x - half_period)


def transform_points(
    points: np.ndarray,
    source_crs: str,
    target_crs: str,
    transformations: tuple[Transformation, ...] = (),
) -> np.ndarray:
    """Transform `points` (n_points, 2) from `source_crs` to `target_crs`.

    The first of `transformations` that connects the two CRSs replaces PROJ's default. Points that
    cannot be transformed become NaN. If either CRS is unknown, `points` is returned unchanged.
    """
    if not (source_crs and target_crs and len(points)):
        return points
    if source_crs == target_crs or is_same_crs(source_crs, target_crs):
        return points
    transform = _build_pipeline_transform(source_crs, target_crs, transformations)
    if transform is None:
        transform = _build_default_transform(source_crs, target_crs)
    return np.concatenate(
        [
            _transform_batch(transform, points[start : start + _MAX_BATCH_POINTS])
            for start in range(0, len(points), _MAX_BATCH_POINTS)
        ]
    )


def _build_default_transform(source_crs: str, target_crs: str) -> _PointTransform:
    """Return PROJ's default transformation from `source_crs` to `target_crs`."""
    spatial_references = parse_crs(source_crs), parse_crs(target_crs)
    with translate_gdal_errors(
        f"There is no transformation {_format_crs_pair(source_crs, target_crs)}",
        "Assign the correct CRS to each layer.",
        strict=False,
        error_type=GeoreferencingError,
    ):
        transformer = require_not_none(osr.CreateCoordinateTransformation(*spatial_references))
    return lambda points: np.array(transformer.TransformPoints(points))[:, :2]


def _build_pipeline_transform(
    source_crs: str, target_crs: str, transformations: tuple[Transformation, ...]
) -> _PointTransform | None:
    """Return the first of `transformations` from `source_crs` to `target_crs`, or None.

    If none is defined in that direction, one in the opposite direction is inverted.
    """
    directions = [(False, source_crs, target_crs), (True, target_crs, source_crs)]
    matches = [
        (pipeline, is_inverse)
        for is_inverse, input_crs, output_crs in directions
        for pipeline_source, pipeline_target, pipeline in transformations
        if is_same_crs(pipeline_source, input_crs) and is_same_crs(pipeline_target, output_crs)
    ]
    if not matches:
        return None
    pipeline, is_inverse = matches[0]
    with translate_gdal_errors(
        f"The project's transformation {_format_crs_pair(source_crs, target_crs)} cannot be used",
        "Install its grid file, or select another under Project ▸ Properties ▸ Transformations.",
        strict=False,
        error_type=GeoreferencingError,
    ):
        transformer = require_not_none(
            gdal.Transformer(None, None, [f"COORDINATE_OPERATION={pipeline}"])
        )

    def apply_pipeline(points: list[list[float]]) -> np.ndarray:
        """Return the transformed `points` (n_points, 2), with NaN where the pipeline fails."""
        transformed_points, success_flags = transformer.TransformPoints(int(is_inverse), points)
        success_mask = np.array(success_flags, bool)
        return np.where(success_mask[:, None], np.array(transformed_points)[:, :2], np.nan)

    return apply_pipeline


def _format_crs_pair(source_crs: str, target_crs: str) -> str:
    """Return 'from "A" to "B"' with the names of `source_crs` and `target_crs`."""
    return f'from "{parse_crs(source_crs).GetName()}" to "{parse_crs(target_crs).GetName()}"'


def _transform_batch(transform: _PointTransform, points: np.ndarray) -> np.ndarray:
    """Apply `transform` to `points` (n_points, 2), with NaN for the points on which it fails."""
    try:
        with translate_gdal_errors("", "", strict=False):
            transformed_points = transform(points.tolist())
    except MaxlikError:
        # With GDAL's exceptions enabled, one invalid point fails the batch. Bisection isolates it.
        if len(points) == 1:
            return np.full((1, 2), np.nan)
        halves = np.array_split(points, 2)
        return np.concatenate([_transform_batch(transform, half) for half in halves])
    return np.where(np.isfinite(transformed_points), transformed_points, np.nan)
