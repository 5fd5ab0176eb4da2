"""Rasterisation of regions of interest (ROIs), from vector features or from a label raster."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...common.errors import ClassError, GeoreferencingError, TrainingError
from ...core.legend.class_field import ClassAssignment, assign_classes, to_text
from ...core.legend.parsing import normalize_name
from ...engine.executor import TileEngine
from ...engine.tasks.class_histogram import get_labelled_classes, read_legend
from ...engine.tasks.nodata_detection import inspect_image
from ...engine.tasks.raster_rois import extract_raster_rois
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ...io.vector.features import Features
from ...io.vector.fingerprints import compute_roi_fingerprints
from ...io.vector.rasterize import extract_pixel_vertices, rasterize_vertices


class RasterizedRois(NamedTuple):
    """ROIs on the grid of an image.

    Attributes
    ----------
    class_assignment : ClassAssignment
        The classes that are fitted, and the label of each ROI.
    runs : RunLengthMask
        The pixels of the ROIs that have a class. Its feature indices are ROI indices.
    display_name : str
        The name of the layer or the label raster.
    group_assignment : ClassAssignment, optional
        With `GROUP_FIELD`, the groups that the map shows. The fitted classes are their sub-classes.
    features : Features, optional
        The vector features, in ROI order. It is None for a label raster.
    fingerprints : tuple of int
        The hashes by which accuracy assessment recognises those features as training data.
    """

    class_assignment: ClassAssignment
    runs: RunLengthMask
    display_name: str
    group_assignment: ClassAssignment | None = None
    features: Features | None = None
    fingerprints: tuple[int, ...] = ()

    def get_feature_id(self, roi_index: int) -> int | None:
        """Return the feature ID of the ROI at `roi_index`, or None for a label raster."""
        return None if self.features is None else self.features.get_feature_id(roi_index)

    def get_feature_ids(self, roi_indices: Iterable[int]) -> tuple[int, ...]:
        """Return the feature IDs of the ROIs at `roi_indices`, or none for a label raster."""
        if self.features is None:
            return ()
        return tuple(map(self.features.get_feature_id, roi_indices))

    def format_roi_name(self, roi_index: int) -> str:
        """Return the name of the ROI at `roi_index`, such as "Feature 5", to start a sentence."""
        if self.features is not None:
            return f"Feature {self.features.get_feature_id(roi_index)}"
        first_run_index = int(np.argmax(self.runs.feature_indices == roi_index))
        row, column = self.runs.rows[first_run_index], self.runs.starts[first_run_index]
        return f"The patch at row {row}, column {column}"


def rasterize_rois(source: Features | Image, image: Image, engine: TileEngine) -> RasterizedRois:
    """Return the ROIs of `source`, which is features or a label raster, on the grid of `image`.

    Raise `GeoreferencingError` if none overlaps it. `engine` reads the raster, and can cancel.
    """
    if isinstance(source, Image):
        rois = _extract_label_raster_rois(source, image, engine)
    else:
        rois = _rasterize_features(source, image, engine)
    if not len(rois.runs.rows):
        raise GeoreferencingError(
            f'No ROI with a class overlaps "{image.name}". Check that the CRS of both layers is '
            "correct, and that the ROIs were drawn for this image."
        )
    return rois


def _rasterize_features(features: Features, image: Image, engine: TileEngine) -> RasterizedRois:
    """Assign classes to `features`, and rasterise those that have one on the grid of `image`."""
    if not len(features.geometries):
        raise TrainingError(
            "ROIS has no features. Draw ROIs, or check the layer's selection and filter."
        )
    class_assignment = assign_classes(features.labels, features.names, features.colors)
    group_assignment = None
    if any(map(to_text, features.groups)):
        group_assignment = _assign_groups(features, class_assignment)
        class_assignment = _assign_subclasses(class_assignment, group_assignment)
    vertices = extract_pixel_vertices(features, image.grid, engine.feedback)
    runs = rasterize_vertices(vertices, image.grid)
    return RasterizedRois(
        class_assignment=class_assignment,
        runs=runs.select_runs(class_assignment.labels[runs.feature_indices] >= 0),
        display_name=features.display_name,
        group_assignment=group_assignment,
        features=features,
        fingerprints=compute_roi_fingerprints(vertices, image.grid),
    )


def _assign_groups(features: Features, class_assignment: ClassAssignment) -> ClassAssignment:
    """Return the groups in the group field of `features`, whose classes are `class_assignment`.

    A feature with an empty group field takes the group of the other features of its class, or the
    class's name if there is none. Raise `ClassError` if those features are in several groups.
    """
    labelled_groups = list(zip(class_assignment.labels.tolist(), map(to_text, features.groups)))
    # For each label, the names of its groups by their normalised names.
    groups_by_label: dict[int, dict[str, str]] = defaultdict(dict)
    for label, group_name in labelled_groups:
        if group_name:
            groups_by_label[label][normalize_name(group_name)] = group_name

    def resolve_group_name(label: int, group_name: str) -> str:
        """Return the group of a feature with `label` and `group_name`, or "" if it has no class."""
        if label < 0:
            return ""
        if group_name:
            return group_name
        class_name = class_assignment.classes[label].name
        if len(groups_by_label[label]) > 1:
            raise ClassError(
                f'Some ROIs of class "{class_name}" have no group, and its other ROIs are in '
                "several groups. Fill in GROUP_FIELD for every ROI of that class."
            )
        return next(iter(groups_by_label[label].values()), class_name)

    group_names = [resolve_group_name(label, group_name) for label, group_name in labelled_groups]
    return assign_classes(group_names, None, features.colors)


def _assign_subclasses(
    class_assignment: ClassAssignment, group_assignment: ClassAssignment
) -> ClassAssignment:
    """Return a sub-class for each combination of `class_assignment` and `group_assignment`."""
    classes, groups = class_assignment.classes, group_assignment.classes
    subclass_names = [
        None if label < 0 else f"{classes[label].name}, of {groups[group_label].name}"
        for label, group_label in zip(class_assignment.labels, group_assignment.labels)
    ]
    subclass_assignment = assign_classes(subclass_names)
    return subclass_assignment._replace(misnamed_indices=class_assignment.misnamed_indices)


def _extract_label_raster_rois(
    label_image: Image, image: Image, engine: TileEngine
) -> RasterizedRois:
    """Resample `label_image` to the grid of `image`, and divide its classes into ROIs."""
    inspection_engine, legend_engine, extraction_engine = engine.split_progress(1, 2, 4)
    label_image = inspect_image(label_image.with_zeros_as_data(), inspection_engine)
    legend = read_legend(label_image, legend_engine)
    classes = get_labelled_classes(legend, label_image.name, engine.feedback)
    runs, roi_labels = extract_raster_rois(
        label_image.resample_to(image.grid), classes, extraction_engine
    )
    if not len(roi_labels):
        raise GeoreferencingError(
            f'No labelled pixel of "{label_image.name}" covers the centre of a pixel of '
            f'"{image.name}". Check the CRS of both rasters. If the labels are isolated pixels of '
            "a finer resolution, convert them to points and pass those as ROIS."
        )
    return RasterizedRois(ClassAssignment(tuple(classes), roi_labels, []), runs, label_image.name)
