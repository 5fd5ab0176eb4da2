"""The training samples under rasterised ROIs, and diagnostics of the ROIs that were excluded."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...common.errors import TrainingError
from ...common.formatting import format_count, format_feature_ids
from ...common.limits import check_model_size
from ...core.band_names import format_band_name
from ...core.legend.legend import MapClass
from ...core.models.samples import TrainingSamples
from ...engine.executor import TileEngine
from ...engine.tasks.feature_pixels import FeatureStatus, find_max_nodata_bands
from ...engine.tasks.training_pixels import read_training_pixels
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image
from ...reports.html import Diagnostic
from .rois import RasterizedRois

_MAX_LISTED_BANDS = 5  # in an error message


class TrainingSet(NamedTuple):
    """The training samples of the classes that overlap the image."""

    classes: list[MapClass]  # indexed by `samples.labels`
    samples: TrainingSamples
    n_excluded_pixels: int  # pixels of the ROIs that are nodata, masked, duplicate or conflicting
    diagnostics: list[Diagnostic]


def build_training_set(image: Image, rois: RasterizedRois, engine: TileEngine) -> TrainingSet:
    """Read the training samples of `image` under `rois`, and warn `engine` of excluded ROIs.

    A class outside the image is dropped. Raise `TrainingError` if a class overlaps the image but
    has no usable pixel.
    """
    all_classes, roi_labels = rois.class_assignment.classes, rois.class_assignment.labels
    n_classes, n_bands = len(all_classes), len(image.selected_indices)
    check_model_size(n_classes, n_bands)
    training_pixels = read_training_pixels(image, rois.runs, roi_labels, n_classes, engine)
    moments, feature_status = training_pixels.moments, training_pixels.feature_status

    run_labels = roi_labels[rois.runs.feature_indices]
    present_labels = np.unique(run_labels)
    empty_labels = present_labels[moments.counts[present_labels] == 0]
    if len(empty_labels):
        class_runs = rois.runs.select_runs(run_labels == empty_labels[0])
        class_name = all_classes[empty_labels[0]].name
        raise _build_empty_class_error(class_name, image, class_runs, feature_status)

    classes = [all_classes[label] for label in present_labels]
    samples = TrainingSamples(
        pixels=training_pixels.pixels,
        labels=np.searchsorted(present_labels, roi_labels[training_pixels.feature_indices]),
        roi_indices=training_pixels.feature_indices,
        class_names=[map_class.name for map_class in classes],
        band_names=[format_band_name(image.band_names, index) for index in image.selected_indices],
        full_moments=moments.select_classes_and_bands(present_labels, np.arange(n_bands)),
        pixel_coordinates=training_pixels.pixel_coordinates,
    )
    if rois.group_assignment is not None:
        group_by_label = np.zeros(n_classes, np.int64)
        group_by_label[run_labels] = rois.group_assignment.labels[rois.runs.feature_indices]
        present_groups, group_labels = np.unique(
            group_by_label[present_labels], return_inverse=True
        )
        classes = [rois.group_assignment.classes[label] for label in present_groups]
        samples = samples.group_classes(group_labels, [map_class.name for map_class in classes])

    diagnostics = _build_roi_diagnostics(rois, present_labels, feature_status)
    for diagnostic in diagnostics:
        engine.feedback.warn(f"{diagnostic.message} {diagnostic.hint}")
    n_excluded_pixels = rois.runs.total_run_length - int(moments.counts.sum())
    return TrainingSet(classes, samples, n_excluded_pixels, diagnostics)


def _build_empty_class_error(
    class_name: str, image: Image, class_runs: RunLengthMask, feature_status: FeatureStatus
) -> TrainingError:
    """Return the error that explains why `image` has no usable pixel under `class_runs`."""
    nodata_band_names = [
        format_band_name(image.band_names, image.selected_indices[band_index])
        for band_index in find_max_nodata_bands(image, class_runs)
    ]
    if np.isin(class_runs.feature_indices, feature_status.conflicting_feature_indices).any():
        cause = "overlap those of another class"
        remedy = "Remove the overlap"
    elif 0 < len(nodata_band_names) < len(image.selected_indices):
        cause = f"are on nodata in {', '.join(nodata_band_names[:_MAX_LISTED_BANDS])}"
        remedy = "Set BANDS to the other bands"
    else:
        cause = "are on nodata or cloud in every band"
        remedy = "Check the nodata and cloud mask settings"
    return TrainingError(
        f'Class "{class_name}" has no usable pixels, because its ROIs {cause}. {remedy}, or draw '
        "ROIs for the class elsewhere."
    )


def _build_roi_diagnostics(
    rois: RasterizedRois, present_labels: np.ndarray, feature_status: FeatureStatus
) -> list[Diagnostic]:
    """Return diagnostics of the `rois` that are excluded, misnamed or in conflict.

    `present_labels` (n_present,) are the classes that overlap the image.
    """
    classes, roi_labels, misnamed_indices = rois.class_assignment
    diagnostics = []

    def add_diagnostic(feature_ids: tuple[int, ...], message: str, hint: str) -> None:
        """Append a diagnostic with `message` and `hint` that concerns `feature_ids`."""
        diagnostics.append(Diagnostic(message, hint, feature_ids=feature_ids))

    for label, map_class in enumerate(classes):
        if label not in present_labels:
            add_diagnostic(
                rois.get_feature_ids(np.flatnonzero(roi_labels == label)),
                f'Class "{map_class.name}" is entirely outside the image and is excluded.',
                "Draw its ROIs on the image.",
            )
    if feature_ids := rois.get_feature_ids(misnamed_indices):
        add_diagnostic(
            feature_ids,
            f"The class name of {format_feature_ids(feature_ids)} differs from that of other "
            "features with the same code.",
            "The most frequent name is used. Check the code or the name.",
        )
    if feature_ids := rois.get_feature_ids(feature_status.conflicting_feature_indices):
        add_diagnostic(
            feature_ids,
            "ROIs of different classes overlap, which excludes "
            f"{format_count(feature_status.n_conflicting_pixels, 'pixel')} from training.",
            f"Check {format_feature_ids(feature_ids)}.",
        )
    if feature_ids := rois.get_feature_ids(np.flatnonzero(roi_labels < 0)):
        add_diagnostic(
            feature_ids, "Some ROIs have no class.", f"Excluded: {format_feature_ids(feature_ids)}."
        )
    empty_roi_indices = np.setdiff1d(
        np.flatnonzero(np.isin(roi_labels, present_labels)), feature_status.valid_feature_indices
    )
    if feature_ids := rois.get_feature_ids(empty_roi_indices):
        add_diagnostic(
            feature_ids,
            "Some ROIs have no geometry, or are outside the image, on nodata or under cloud.",
            f"Excluded: {format_feature_ids(feature_ids)}.",
        )
    return diagnostics
