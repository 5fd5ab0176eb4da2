"""Cross-tabulation of a map with reference points, reference polygons or a reference raster.

Each yields the inputs of the stratified estimators: counts by stratum, map class and reference
class, and the sampling design.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.errors import GeoreferencingError
from ...core.accuracy.estimators import ContingencyTable, SamplingDesign
from ...core.legend.class_field import to_text
from ...core.legend.grouping import GroupTable
from ...engine.executor import TileEngine
from ...engine.tasks.class_histogram import (
    ClassHistogram,
    compute_class_histogram,
    get_labelled_classes,
    read_legend,
)
from ...engine.tasks.cross_tabulation import (
    cross_tabulate_maps,
    cross_tabulate_polygons,
    sample_at_points,
)
from ...engine.tasks.nodata_detection import inspect_image
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ...io.vector.features import Features
from ...io.vector.rasterize import rasterize_features
from ...reports.assess_accuracy import ReferenceStatus
from .class_matching import MatchedClasses, ReferenceClassMatcher
from .sample_design import (
    SampledMapClasses,
    Stratification,
    build_duplicate_point_mask,
    build_strata_from_map,
    check_sample_matches_map,
    parse_recorded_strata,
)

_MAP_CLASS_STRATA_DESCRIPTION = "the classes of the map"


class ReferenceTabulation(NamedTuple):
    """The cross-tabulation of a map with its reference data."""

    matched_classes: MatchedClasses
    contingency_table: ContingencyTable  # whose labels are indices in `matched_classes.classes`
    sampling_design: SamplingDesign
    status_counts: dict[ReferenceStatus, int]  # of features, and so empty for a reference raster
    strata_description: str = _MAP_CLASS_STRATA_DESCRIPTION


class ReferenceTabulator:
    """Cross-tabulates the map `image`, which has `class_histogram`, with one reference.

    The classes of both are merged by `groups`.
    """

    def __init__(
        self, image: Image, class_histogram: ClassHistogram, groups: GroupTable, engine: TileEngine
    ) -> None:
        self.image = image
        self.legend = class_histogram.legend
        self.legend_entries = class_histogram.legend_entries
        self.class_areas = class_histogram.class_areas
        self.groups = groups
        self.engine = engine
        self.class_matcher = ReferenceClassMatcher(self.legend, engine.feedback)

    def tabulate_points(self, points: Features, strata_image: Image | None) -> ReferenceTabulation:
        """Cross-tabulate the map with the probability sample `points`.

        The strata are those that `points` record, or else the classes of `strata_image`, or else
        the classes of the map. For a simple random sample, the last is post-stratification.
        """
        overlay_engine, strata_engine = self.engine.split_progress(1, 2 if strata_image else 0)
        point_runs = rasterize_features(points, self.image.grid, overlay_engine.feedback)
        samples = sample_at_points(self.image, self.legend_entries, point_runs, overlay_engine)
        sampled_map = SampledMapClasses.from_points(points)
        strata = self._read_stratification(points, strata_image, strata_engine)
        if strata is None:
            check_sample_matches_map(sampled_map, samples)

        self.class_matcher.infer_class_mapping(
            sampled_map.classes, *sampled_map.get_label_pairs(samples)
        )
        matched_classes, feature_labels = self._match_feature_labels(points)
        labelled_mask = feature_labels >= 0
        status_counts = _count_feature_statuses(labelled_mask, point_runs, samples.feature_indices)

        if strata is None:
            design = SamplingDesign.from_stratum_areas(self.class_areas.label_areas)
            stratum_indices = samples.map_labels
        else:
            inside_mask = np.isin(np.arange(len(feature_labels)), samples.feature_indices)
            strata = strata.exclude_points(build_duplicate_point_mask(points, labelled_mask))
            strata.check_sample_not_clipped(inside_mask, self.class_areas.label_areas.sum())
            design = strata.build_sampling_design(inside_mask, labelled_mask)
            stratum_indices = strata.stratum_indices[samples.feature_indices]

        # Like `stratum_indices`, these arrays have one element per point of `samples`.
        reference_labels = feature_labels[samples.feature_indices]
        used_mask = (reference_labels >= 0) & (stratum_indices >= 0)
        excluded_mask = (reference_labels >= 0) & (stratum_indices < 0)
        if n_excluded := len(np.unique(samples.feature_indices[excluded_mask])):
            status_counts[ReferenceStatus.USED] -= n_excluded
            status_counts[ReferenceStatus.NOT_IN_SAMPLE] = n_excluded
        contingency_table = ContingencyTable(
            stratum_indices[used_mask],
            matched_classes.map_class_indices[samples.map_labels[used_mask]],
            reference_labels[used_mask],
            np.ones(np.count_nonzero(used_mask)),
        )
        description = _MAP_CLASS_STRATA_DESCRIPTION if strata is None else strata.source_description
        return ReferenceTabulation(
            matched_classes, contingency_table, design, status_counts, description
        )

    def tabulate_polygons(self, polygons: Features) -> ReferenceTabulation:
        """Cross-tabulate the map with the pixels of the labelled `polygons`."""
        feedback = self.engine.feedback
        polygon_runs = rasterize_features(polygons, self.image.grid, feedback)
        matched_classes, feature_labels = self._match_feature_labels(polygons)
        labelled_mask = feature_labels >= 0
        labelled_runs = polygon_runs.select_runs(labelled_mask[polygon_runs.feature_indices])
        pixel_counts, valid_feature_indices, n_conflicting_pixels = cross_tabulate_polygons(
            self.image, self.legend_entries, labelled_runs, feature_labels, self.engine
        )
        if n_conflicting_pixels:
            feedback.warn(
                f"Reference polygons of different classes overlap on {n_conflicting_pixels:,} "
                "pixels. Those pixels are excluded."
            )
        status_counts = _count_feature_statuses(labelled_mask, polygon_runs, valid_feature_indices)
        return self._tabulate_pixel_counts(
            matched_classes, pixel_counts, np.arange(len(pixel_counts)), status_counts
        )

    def tabulate_raster(self, reference_image: Image) -> ReferenceTabulation:
        """Cross-tabulate the map with `reference_image`, resampled to the grid of the map."""
        inspection_engine, legend_engine, overlay_engine = self.engine.split_progress(1, 2, 4)
        reference_image = inspect_image(reference_image, inspection_engine)
        grid = self.image.grid
        if 0 in grid.compute_footprint_window(reference_image.grid).shape:
            raise GeoreferencingError(
                f'REFERENCE_MAP "{reference_image.name}" does not overlap the map. Check the CRS '
                "of both."
            )
        reference_legend = read_legend(reference_image, legend_engine)
        self.class_matcher.resolver.add_legend(reference_legend)
        # An unnamed 0 in the reference means unlabelled, unless the map has a class 0.
        if any(map_class.code == 0 for map_class in self.legend.classes):
            reference_classes = sorted(reference_legend.classes)
        else:
            reference_classes = get_labelled_classes(
                reference_legend, reference_image.name, legend_engine.feedback
            )
        matched_classes = self.class_matcher.build_matched_classes(
            [self.class_matcher.match_class(map_class) for map_class in reference_classes],
            self.groups,
        )
        pixel_counts = cross_tabulate_maps(
            self.image,
            self.legend_entries,
            reference_image.resample_to(grid),
            reference_classes,
            overlay_engine,
        )
        return self._tabulate_pixel_counts(
            matched_classes, pixel_counts, matched_classes.reference_class_indices, {}
        )

    def _read_stratification(
        self, points: Features, strata_image: Image | None, engine: TileEngine
    ) -> Stratification | None:
        """Return the strata that `points` record, or else those of `strata_image`, or else None."""
        recorded_strata = parse_recorded_strata(points, self.class_areas)
        if recorded_strata is not None:
            if strata_image is not None:
                engine.feedback.info("STRATA is ignored, because the points record their strata.")
            return recorded_strata
        if strata_image is None:
            return None
        inspection_engine, histogram_engine, overlay_engine = engine.split_progress(1, 4, 2)
        strata_image = inspect_image(strata_image, inspection_engine)
        histogram = compute_class_histogram(strata_image, histogram_engine)
        point_runs = rasterize_features(points, strata_image.grid, engine.feedback)
        samples = sample_at_points(
            strata_image, histogram.legend_entries, point_runs, overlay_engine
        )
        return build_strata_from_map(
            points, samples, strata_image.name, histogram.class_areas, self.class_areas
        )

    def _tabulate_pixel_counts(
        self,
        matched_classes: MatchedClasses,
        pixel_counts: np.ndarray,
        row_class_indices: np.ndarray,
        status_counts: dict[ReferenceStatus, int],
    ) -> ReferenceTabulation:
        """Return the tabulation of `pixel_counts` (n_rows, n_legend_entries), by map class strata.

        `row_class_indices` (n_rows,) has the reference class of each row, as an index in
        `matched_classes`. `status_counts` is passed through.
        """
        rows, map_labels = np.nonzero(pixel_counts)
        contingency_table = ContingencyTable(
            map_labels,
            matched_classes.map_class_indices[map_labels],
            row_class_indices[rows],
            pixel_counts[rows, map_labels].astype(float),
        )
        design = SamplingDesign.from_stratum_areas(self.class_areas.label_areas)
        return ReferenceTabulation(matched_classes, contingency_table, design, status_counts)

    def _match_feature_labels(self, features: Features) -> tuple[MatchedClasses, np.ndarray]:
        """Return the matched classes, and the index in them (n_geometries,) of each of `features`.

        An unlabelled feature has the index -1.
        """
        texts = [to_text(value) for value in features.labels]
        distinct_texts = sorted(set(texts) - {""})
        matched_classes = self.class_matcher.build_matched_classes(
            [self.class_matcher.match_text(text) for text in distinct_texts], self.groups
        )
        labels_by_text = dict(zip(distinct_texts, matched_classes.reference_class_indices.tolist()))
        return matched_classes, np.array([labels_by_text.get(text, -1) for text in texts], np.int64)


def _count_feature_statuses(
    labelled_mask: np.ndarray, feature_runs: RunLengthMask, valid_feature_indices: np.ndarray
) -> dict[ReferenceStatus, int]:
    """Return the number of reference features that have each status.

    `labelled_mask` (n_geometries,) selects the features with a label. `feature_runs` has those
    within the extent of the map, and `valid_feature_indices` those that cover a valid pixel.
    """
    feature_indices = np.arange(len(labelled_mask))
    extent_mask = np.isin(feature_indices, feature_runs.feature_indices)
    valid_mask = np.isin(feature_indices, valid_feature_indices)
    masks_by_status = {
        ReferenceStatus.USED: labelled_mask & valid_mask,
        ReferenceStatus.UNLABELLED: ~labelled_mask,
        ReferenceStatus.OUTSIDE_MAP: labelled_mask & ~extent_mask,
        ReferenceStatus.ON_NODATA: labelled_mask & extent_mask & ~valid_mask,
    }
    return {status: int(aoi_mask.sum()) for status, aoi_mask in masks_by_status.items()}
