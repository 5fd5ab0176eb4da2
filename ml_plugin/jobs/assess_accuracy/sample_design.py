"""Recovery and validation of the sampling design of a stratified random sample.

The strata come from the fields that `sample_map` recorded in the points, or otherwise from the
*sampled map*: the map from which the sample was drawn, which need not be the assessed map.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...common.errors import SampleDesignError
from ...core.accuracy.estimators import SamplingDesign
from ...core.legend.class_field import to_text
from ...core.legend.legend import MapClass
from ...core.legend.parsing import parse_code, parse_number
from ...engine.accumulators import AreaAccumulator
from ...engine.tasks.cross_tabulation import PointSamples
from ...io.vector.features import (
    MAP_CODE_FIELD,
    MAP_NAME_FIELD,
    STRATUM_FIELD,
    STRATUM_HECTARES_FIELD,
    STRATUM_PIXELS_FIELD,
    Features,
)

_STRATUM_SIZE_TOLERANCE = 0.01  # relative, since a spreadsheet may round the recorded sizes
_GRID_AREA_TOLERANCE = 0.02  # the relative difference of one area on two grids
# Sampling error explains an excess area of up to this many standard errors plus point weights.
_MAX_EXCESS_STANDARD_ERRORS = 5
_MAX_EXCESS_POINTS = 12
_MAX_MISMATCH_FRACTION = 0.05  # of the points, which may have been moved out of their stratum


class SampledMapClasses(NamedTuple):
    """The classes of the sampled map, as the points record them."""

    classes: list[MapClass]
    sampled_labels: np.ndarray  # (n_geometries,) indices in `classes`, or -1 if none is recorded

    @classmethod
    def from_points(cls, points: Features) -> SampledMapClasses:
        """Read the `map_code` and `map_name` fields of `points`, either of which may be absent."""
        codes = [parse_code(value) for value in _get_recorded_values(points, MAP_CODE_FIELD)]
        names = map(to_text, _get_recorded_values(points, MAP_NAME_FIELD))
        # In a CSV file, an apostrophe precedes a name that a spreadsheet would run as a formula.
        names_by_code = {
            code: name.lstrip("'") or str(code)
            for code, name in zip(codes, names)
            if code is not None
        }
        classes = [MapClass(code, name, "") for code, name in names_by_code.items()]
        return cls(classes, _encode_codes(codes, list(names_by_code)))

    def get_label_pairs(self, samples: PointSamples) -> tuple[np.ndarray, np.ndarray]:
        """Return the sampled labels and map labels (n_points,) of the `samples` that have both."""
        sampled_labels = self.sampled_labels[samples.feature_indices]
        recorded_mask = sampled_labels >= 0
        return sampled_labels[recorded_mask], samples.map_labels[recorded_mask]

    def count_mismatches(self, samples: PointSamples) -> int:
        """Return how many `samples` contradict a one-to-one mapping of sampled to map classes.

        Each class of one map is assigned its majority class in the other, and the direction with
        more disagreements counts. The count therefore does not depend on the class codes.
        """
        label_pairs, pair_counts = np.unique(
            self.get_label_pairs(samples), axis=1, return_counts=True
        )
        agreement_counts = [
            sum(pair_counts[labels == label].max() for label in np.unique(labels))
            for labels in label_pairs
        ]
        return int(pair_counts.sum() - min(agreement_counts))


class Stratification(NamedTuple):
    """The strata of a stratified random sample, and the stratum of each point."""

    stratum_indices: np.ndarray  # (n_geometries,) or -1 for a point that is not part of the sample
    stratum_areas: np.ndarray  # (n_strata,) in the area unit of the assessed map
    stratum_pixel_counts: np.ndarray  # (n_strata,)
    source_description: str  # for the report

    def exclude_points(self, excluded_mask: np.ndarray) -> Stratification:
        """Return a copy in which the points of `excluded_mask` (n_geometries,) have no stratum."""
        return self._replace(stratum_indices=np.where(excluded_mask, -1, self.stratum_indices))

    def build_sampling_design(
        self, inside_mask: np.ndarray, labelled_mask: np.ndarray
    ) -> SamplingDesign:
        """Return the design for domain estimation, with the assessed map as the domain.

        `inside_mask` (n_geometries,) selects the points on valid pixels of the assessed map, and
        `labelled_mask` (n_geometries,) those with a reference label. Points outside need no label,
        so their count is scaled by the labelled fraction of their stratum's points inside.
        """
        n_inside = self._count_points(inside_mask)
        n_labelled = self._count_points(inside_mask & labelled_mask)
        n_outside = self._count_points(~inside_mask)
        scaled_n_outside = np.where(
            n_inside > 0, n_outside * n_labelled / np.maximum(n_inside, 1), n_outside
        )
        census_mask = (n_labelled == n_inside) & (n_inside + n_outside == self.stratum_pixel_counts)
        return SamplingDesign(self.stratum_areas, scaled_n_outside, census_mask)

    def check_sample_not_clipped(self, inside_mask: np.ndarray, mapped_area: float) -> None:
        """Raise `SampleDesignError` if the points on the map represent more than `mapped_area`.

        `inside_mask` (n_geometries,) selects those points. Each has the design weight of its
        stratum, area / sample size, which is too high if points outside the map were deleted.
        """
        sample_mask = self.stratum_indices >= 0
        stratum_weights = self.stratum_areas / self._count_points(sample_mask).clip(1)
        point_weights = stratum_weights[self.stratum_indices[sample_mask]]
        sample_inside_mask = inside_mask[sample_mask]
        represented_area = point_weights[sample_inside_mask].sum()
        sampling_tolerance = (
            _MAX_EXCESS_STANDARD_ERRORS * np.linalg.norm(point_weights[~sample_inside_mask])
            + _MAX_EXCESS_POINTS * point_weights.max()
        )
        if represented_area > (1 + _GRID_AREA_TOLERANCE) * mapped_area + sampling_tolerance:
            raise SampleDesignError(
                f"The points represent {represented_area / mapped_area:.1f} times the area of the "
                "map, which suggests that the sample was clipped. Set REFERENCE to the complete "
                "sample. Points outside the map need no label."
            )

    def _count_points(self, point_mask: np.ndarray) -> np.ndarray:
        """Return the number of points (n_strata,) of `point_mask` (n_geometries,) per stratum."""
        stratum_indices = self.stratum_indices[point_mask]
        return np.bincount(stratum_indices[stratum_indices >= 0], minlength=len(self.stratum_areas))


def parse_recorded_strata(points: Features, map_areas: AreaAccumulator) -> Stratification | None:
    """Return the strata that the fields of `points` record, or None if they record none.

    `map_areas` are the class areas of the assessed map, which determine the area unit.
    """
    if not {STRATUM_FIELD, STRATUM_PIXELS_FIELD} <= points.recorded.keys():
        return None
    stratum_codes = [parse_code(value) for value in points.recorded[STRATUM_FIELD]]
    distinct_codes = sorted({code for code in stratum_codes if code is not None})
    if not distinct_codes:
        return None
    stratum_indices = _encode_codes(stratum_codes, distinct_codes)
    pixel_counts = _parse_stratum_sizes(points, STRATUM_PIXELS_FIELD, stratum_indices)
    hectares = _parse_stratum_sizes(points, STRATUM_HECTARES_FIELD, stratum_indices)
    if np.isnan(pixel_counts).any():
        raise SampleDesignError(
            f'The field "{STRATUM_PIXELS_FIELD}" of the sample has no positive number for some '
            "strata. Restore its original values."
        )
    stratum_areas = _compute_stratum_areas(hectares, pixel_counts, map_areas)
    return Stratification(stratum_indices, stratum_areas, pixel_counts, "as recorded in the sample")


def build_strata_from_map(
    points: Features,
    samples: PointSamples,
    sampled_map_name: str,
    sampled_map_areas: AreaAccumulator,
    map_areas: AreaAccumulator,
) -> Stratification:
    """Return the classes of the sampled map, which is given as STRATA, as the strata of `points`.

    `samples` are the labels of that map at `points`, and `sampled_map_areas` its class areas.
    `map_areas`, those of the assessed map, determine the area unit. Raise `SampleDesignError`,
    naming `sampled_map_name`, if the sample cannot have been drawn from that map.
    """
    n_samples = len(samples.feature_indices)
    if len(np.unique(samples.feature_indices)) < n_samples:
        raise SampleDesignError(
            "Some REFERENCE features are multipoints, which have no single stratum. Split them "
            'with the QGIS tool "Multipart to singleparts".'
        )
    n_mismatches = SampledMapClasses.from_points(points).count_mismatches(samples)
    if n_mismatches > _MAX_MISMATCH_FRACTION * n_samples or not n_samples:
        raise SampleDesignError(
            f'The sample was not drawn from "{sampled_map_name}": the values of that map at the '
            f'points do not match their field "{MAP_CODE_FIELD}". Set STRATA to the map from which '
            "the sample was drawn."
        )
    stratum_indices = np.full(len(points.geometries), -1, np.int64)
    stratum_indices[samples.feature_indices] = samples.map_labels
    hectares = sampled_map_areas.hectares.sum(axis=0)
    pixel_counts = sampled_map_areas.label_pixel_counts
    return Stratification(
        stratum_indices,
        _compute_stratum_areas(hectares, pixel_counts, map_areas),
        pixel_counts,
        f'the classes of "{sampled_map_name}"',
    )


def build_duplicate_point_mask(points: Features, labelled_mask: np.ndarray) -> np.ndarray:
    """Return a mask (n_geometries,) of all but one of each set of `points` with equal geometry.

    Duplicates arise when two samples with one seed are merged. The point that is retained is one
    of `labelled_mask` (n_geometries,), if possible.
    """
    wkbs = [bytes(geometry or b"") for geometry in points.geometries]
    # Labelled points are sorted last, so that they overwrite unlabelled ones.
    sorted_indices = np.argsort(labelled_mask, kind="stable").tolist()
    retained_indices_by_wkb = {wkbs[index]: index for index in sorted_indices}
    return ~np.isin(np.arange(len(wkbs)), list(retained_indices_by_wkb.values()))


def check_sample_matches_map(sampled_map: SampledMapClasses, samples: PointSamples) -> None:
    """Raise `SampleDesignError` if the `samples` of the assessed map contradict `sampled_map`."""
    if n_mismatches := sampled_map.count_mismatches(samples):
        raise SampleDesignError(
            f"The sample was drawn from another map: at {n_mismatches:,} of its points, this map "
            f'does not match the field "{MAP_CODE_FIELD}". The sample does not record its strata, '
            "so set STRATA to the map from which it was drawn."
        )


def _get_recorded_values(points: Features, field: str) -> Sequence[object]:
    """Return the values of the design `field` of `points`, or one None per point without it."""
    return points.recorded.get(field, [None] * len(points.geometries))


def _encode_codes(codes: Sequence[int | None], distinct_codes: Sequence[int]) -> np.ndarray:
    """Return the index (n_codes,) in `distinct_codes` of each of `codes`, or -1 for None."""
    indices_by_code = {code: index for index, code in enumerate(distinct_codes)}
    return np.array([-1 if code is None else indices_by_code[code] for code in codes], np.int64)


def _parse_stratum_sizes(points: Features, field: str, stratum_indices: np.ndarray) -> np.ndarray:
    """Return the positive value (n_strata,) that `points` have in `field` by stratum, or NaN.

    Raise `SampleDesignError` if points with equal `stratum_indices` (n_geometries,) disagree.
    """
    values = np.array([parse_number(value) for value in _get_recorded_values(points, field)], float)
    valid_mask = (stratum_indices >= 0) & (values > 0)
    valid_values, valid_stratum_indices = values[valid_mask], stratum_indices[valid_mask]
    stratum_sizes = np.full(stratum_indices.max() + 1, np.nan)
    stratum_sizes[valid_stratum_indices] = valid_values
    if not np.allclose(
        valid_values, stratum_sizes[valid_stratum_indices], rtol=_STRATUM_SIZE_TOLERANCE
    ):
        raise SampleDesignError(
            f'The points of one stratum have different values in the field "{field}", which '
            "suggests that samples of different maps were merged. Use one sample at a time."
        )
    return stratum_sizes


def _compute_stratum_areas(
    hectares: np.ndarray, pixel_counts: np.ndarray, map_areas: AreaAccumulator
) -> np.ndarray:
    """Return the areas (n_strata,) of the strata, in `map_areas.area_unit`.

    `hectares` and `pixel_counts` (n_strata,) describe the sampled map, and `map_areas` the assessed
    one. If either has no CRS, the strata are assumed to cover the assessed map exactly.
    """
    if map_areas.has_hectares and not np.isnan(hectares).any():
        return hectares
    return pixel_counts * (map_areas.label_areas.sum() / pixel_counts.sum())
