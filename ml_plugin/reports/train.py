"""The training report: diagnostics, spectra, class separability and cross-validation."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..common.feedback import Feedback
from ..common.formatting import format_count
from ..common.options import SPECTRAL_INDEX_BANDS
from ..core.accuracy.estimators import AccuracyMetrics
from ..core.arrays.operations import get_diagonals, group_indices, subsample_evenly
from ..core.band_names import extract_band_tokens
from ..core.classification.signatures import Signatures
from ..core.legend.legend import MapClass
from ..core.models.samples import TrainingSamples
from ..core.training.diagnostics import (
    MislabelledRoi,
    RoiDiagnostics,
    Separability,
    compute_cv_confusion_matrix,
    compute_separability,
    find_best_band_pair,
)
from ..core.training.fit import FitResult
from ..io.geo.grid import Grid
from .charts import render_scatter_plot, render_spectral_profiles
from .html import (
    Diagnostic,
    SafeHtml,
    format_percent,
    join_html,
    render_bar,
    render_confusion_matrix,
    render_diagnostics,
    render_heatmap,
    render_legend,
    render_legend_entry,
    render_metric_cards,
    render_section,
    render_table,
    render_tag,
)
from .maps import render_point_map
from .run_metadata import RunMetadata, render_report_page
from .train_diagnostics import (
    MAX_OVERLAP_JM_DISTANCE,
    MIN_SEPARABLE_JM_DISTANCE,
)

_MAX_MAGNITUDE_RATIO = 8  # of consecutive bands, sorted by magnitude, that share a chart
_MAX_BAND_LABEL_LENGTH = 8
_MAX_PROFILE_LEGEND_CLASSES = 8  # with more classes, the profiles have no legend
_MAX_SCATTER_POINTS = 3000  # over all classes
_MIN_SCATTER_POINTS_PER_CLASS = 20
# A heatmap cell has its full colour this far below `MIN_SEPARABLE_JM_DISTANCE`.
_SEPARABILITY_COLOR_RANGE = 0.6
_MAX_LISTED_ROIS = 25


def render_train_report(
    run: RunMetadata,
    signatures: Signatures,
    fit_result: FitResult,
    roi_diagnostics: RoiDiagnostics,
    diagnostics: Sequence[Diagnostic],
    format_roi_name: Callable[[int], str],
    feedback: Feedback,
) -> str:
    """Return the HTML report of the training `run` that gave `signatures` and `fit_result`.

    `diagnostics` are the messages on the statistics in `roi_diagnostics`. `format_roi_name` returns
    the display name for an ROI index. `feedback` can cancel.
    """
    classes, samples = signatures.classes, fit_result.samples
    cv_result = roi_diagnostics.cv_result
    confusion_matrix = compute_cv_confusion_matrix(cv_result) if cv_result else None
    separability = compute_separability(signatures.density_model, roi_diagnostics, feedback)
    if not (diagnostics or run.warnings):
        hint = "The classes are separable, and their ROIs are consistent."
        diagnostics = [Diagnostic("No problems were detected.", hint, is_success=True)]
    sections = [
        render_diagnostics(diagnostics),
        _render_summary_cards(signatures, roi_diagnostics),
        _render_class_table(classes, roi_diagnostics, confusion_matrix),
        _render_roi_map(classes, samples, run.grid),
        _render_profile_section(signatures, samples),
        _render_feature_space(signatures, samples),
        _render_separability(classes, separability),
        _render_cross_validation(
            classes, confusion_matrix, roi_diagnostics.mislabelled_rois, format_roi_name
        ),
        _render_model_comparison(fit_result),
    ]
    methods_text = _format_methods_text(run, signatures, roi_diagnostics)
    return render_report_page(
        "Training report", run.primary_input_name, run, sections, methods_text
    )


def _render_summary_cards(signatures: Signatures, roi_diagnostics: RoiDiagnostics) -> SafeHtml:
    """Return cards with the size of the training set and its cross-validation accuracy."""
    cv_result = roi_diagnostics.cv_result
    values_by_caption = {
        "Classes": f"{len(signatures.classes):,}",
        "Training pixels": f"{roi_diagnostics.pixel_counts.sum():,.0f}",
        "Bands": f"{len(signatures.used_band_indices):,}",
        "Cross-validation accuracy": format_percent(cv_result.accuracy if cv_result else None),
    }
    if context_cv_result := roi_diagnostics.context_cv_result:
        caption = "Accuracy with priors and spatial context"
        values_by_caption[caption] = format_percent(context_cv_result.accuracy)
    return render_metric_cards(values_by_caption)


def _render_class_table(
    classes: Sequence[MapClass],
    roi_diagnostics: RoiDiagnostics,
    confusion_matrix: np.ndarray | None,
) -> SafeHtml:
    """Return the sample size of each of `classes`, and its accuracies in `confusion_matrix`.

    The matrix is (n_classes, n_classes), or None if there was no cross-validation.
    """
    producers_accuracies = users_accuracies = np.full(len(classes), np.nan)
    if confusion_matrix is not None:
        metrics = AccuracyMetrics.from_confusion_matrix(confusion_matrix)
        producers_accuracies, users_accuracies = metrics.producers_accuracy, metrics.users_accuracy
    pixel_counts = roi_diagnostics.pixel_counts
    header = "Class", "Code", "ROIs", "Pixels", "", "Producer's accuracy", "User's accuracy"
    rows = (
        (
            render_legend_entry(map_class),
            map_class.code,
            f"{roi_diagnostics.roi_counts[label]:,}",
            f"{pixel_counts[label]:,.0f}",
            render_bar(pixel_counts[label] / pixel_counts.max(), map_class.color),
            format_percent(producers_accuracies[label]),
            format_percent(users_accuracies[label]),
        )
        for label, map_class in enumerate(classes)
    )
    description = (
        "The accuracies are from cross-validation. Producer's accuracy is the percentage of a "
        "class's pixels that are classified correctly. User's accuracy is the percentage of the "
        "pixels classified as a class that belong to it."
    )
    return render_section("Classes", description, render_table(header, rows))


def _render_roi_map(classes: Sequence[MapClass], samples: TrainingSamples, grid: Grid) -> SafeHtml:
    """Return a map of `grid` with one point per ROI of `samples`, coloured as in `classes`."""
    if samples.pixel_coordinates is None:
        return SafeHtml()
    _, first_pixel_indices = np.unique(samples.roi_indices, return_index=True)
    colors = [classes[label].color for label in samples.labels[first_pixel_indices]]
    rows, columns = samples.pixel_coordinates[:, first_pixel_indices]
    return render_point_map("ROI locations", np.column_stack([columns, rows]), colors, grid)


def _render_profile_section(signatures: Signatures, samples: TrainingSamples) -> SafeHtml:
    """Return charts of the mean and standard deviation of each class of `samples`, by band."""
    classes = signatures.classes
    band_tokens = extract_band_tokens(signatures.band_names)
    band_labels = [
        band_tokens[band_index][:_MAX_BAND_LABEL_LENGTH] if band_tokens else str(band_index + 1)
        for band_index in signatures.used_band_indices
    ]
    means = samples.moments.means
    standard_deviations = np.sqrt(get_diagonals(samples.moments.covariances))
    band_groups = _group_bands_by_magnitude(
        magnitudes=(abs(means) + standard_deviations).max(axis=0),
        spectral_index_mask=np.array(
            [band_label.upper() in SPECTRAL_INDEX_BANDS for band_label in band_labels]
        ),
    )
    charts = (
        render_spectral_profiles(
            classes,
            [band_labels[band_index] for band_index in band_indices],
            means[:, band_indices],
            standard_deviations[:, band_indices],
        )
        for band_indices in band_groups
    )
    legend = render_legend(classes) if len(classes) <= _MAX_PROFILE_LEGEND_CLASSES else SafeHtml()
    description = "The mean of each class, with a shaded range of ±1 standard deviation."
    return render_section("Spectral profiles", description, legend, join_html(charts))


def _group_bands_by_magnitude(
    magnitudes: np.ndarray, spectral_index_mask: np.ndarray
) -> list[np.ndarray]:
    """Return the band indices of each group of bands that can share a vertical axis.

    The sorted `magnitudes` (n_bands,) are split at each ratio above `_MAX_MAGNITUDE_RATIO`, so that
    a band such as elevation does not flatten the profile of reflectance. The bands in
    `spectral_index_mask` (n_bands,) form a separate group.
    """
    sorted_magnitudes = np.sort(magnitudes)
    split_mask = sorted_magnitudes[1:] > _MAX_MAGNITUDE_RATIO * sorted_magnitudes[:-1]
    bin_edges = sorted_magnitudes[1:][split_mask]
    group_labels = np.searchsorted(bin_edges, magnitudes, "right")
    group_labels[spectral_index_mask] = len(bin_edges) + 1
    return sorted((band_indices for _, band_indices in group_indices(group_labels)), key=min)


def _render_feature_space(signatures: Signatures, samples: TrainingSamples) -> SafeHtml:
    """Return a scatter plot of `samples` in the best two bands, or nothing for a single band."""
    classes, model = signatures.classes, signatures.density_model
    if model.n_bands == 1:
        return SafeHtml()
    band_indices = np.array(find_best_band_pair(model))
    max_class_points = max(_MIN_SCATTER_POINTS_PER_CLASS, _MAX_SCATTER_POINTS // len(classes))
    class_points = [
        subsample_evenly(pixels[band_indices], max_class_points) for pixels in samples.class_pixels
    ]
    axis_titles = [samples.band_names[band_index] for band_index in band_indices]
    marginal_model = model.marginalize_to_bands(band_indices)
    chart = render_scatter_plot(
        classes, axis_titles, class_points, marginal_model.means, marginal_model.covariances
    )
    description = (
        "The two bands that best separate the classes. Each ellipse contains 95 % of its class."
    )
    return render_section("Feature space", description, render_legend(classes), chart)


def _render_separability(classes: Sequence[MapClass], separability: Separability) -> SafeHtml:
    """Return a heatmap of `classes` with one measure of `separability` in each triangle."""
    lower_triangle_mask = np.tri(len(classes), dtype=bool)
    distances = np.where(
        lower_triangle_mask, separability.jeffries_matusita, separability.transformed_divergence
    )
    np.fill_diagonal(distances, np.nan)
    intensities = np.minimum(distances - MIN_SEPARABLE_JM_DISTANCE, 0) / _SEPARABILITY_COLOR_RANGE
    heatmap = render_heatmap(
        ("Class", "Class"), classes, classes, distances, _format_distance, intensities
    )
    description = (
        "Jeffries–Matusita distance below the diagonal, and transformed divergence above it. Both "
        f"range from 0 to 2. Values above {MIN_SEPARABLE_JM_DISTANCE} indicate good separability, "
        f"and values below {MAX_OVERLAP_JM_DISTANCE} indicate overlap."
    )
    return render_section("Separability", description, heatmap)


def _format_distance(distance: float) -> str:
    """Return `distance` with two decimals, or "" for NaN."""
    return "" if np.isnan(distance) else f"{distance:.2f}"


def _render_cross_validation(
    classes: Sequence[MapClass],
    confusion_matrix: np.ndarray | None,
    mislabelled_rois: list[MislabelledRoi],
    format_roi_name: Callable[[int], str],
) -> SafeHtml:
    """Return `confusion_matrix` (n_classes, n_classes) and a table of `mislabelled_rois`."""
    title = "Cross-validation"
    if confusion_matrix is None:
        return render_section(title, "There are too few ROIs for cross-validation.")
    description = (
        "Entire ROIs were held out of training in turn, and classified per pixel with equal "
        "priors. A class with a single ROI cannot be tested. This assesses the training data, and "
        "is not the map's accuracy: for that, draw a reference sample."
    )
    elements = [
        render_confusion_matrix(("Classified as", "Labelled as"), classes, confusion_matrix)
    ]
    if mislabelled_rois:
        header = "ROI", "Labelled as", "Classified as", "Percentage of its pixels"
        rows = (
            (
                format_roi_name(roi.roi_index),
                render_legend_entry(classes[roi.assigned_label]),
                render_legend_entry(classes[roi.predicted_label]),
                format_percent(roi.predicted_fraction),
            )
            for roi in mislabelled_rois[:_MAX_LISTED_ROIS]
        )
        elements.append(render_tag("h3", "Possibly mislabelled ROIs"))
        elements.append(render_table(header, rows, "words"))
    return render_section(title, description, *elements)


def _render_model_comparison(fit_result: FitResult) -> SafeHtml:
    """Return the scores of the candidate models in `fit_result`, or nothing if it has none."""
    if not fit_result.candidate_cv_results:
        return SafeHtml()
    header = "Model", "Accuracy", "Brier score", ""
    rows = (
        (
            config.spec.display_name,
            format_percent(cv_result.accuracy),
            f"{cv_result.brier_score:.4f}",
            "selected" if config == fit_result.model_config else "",
        )
        for config, cv_result in fit_result.candidate_cv_results.items()
    )
    description = (
        "A lower Brier score means more accurate probabilities. A model replaces the Gaussian only "
        "if its score is lower by more than one standard error across the ROIs."
    )
    return render_section("Model comparison", description, render_table(header, rows))


def _format_methods_text(
    run: RunMetadata, signatures: Signatures, roi_diagnostics: RoiDiagnostics
) -> str:
    """Return a description of the training `run` for the methods section of a publication."""
    text = (
        f"Signatures of {len(signatures.classes):,} classes ({signatures.model.display_name} "
        f"model) were estimated in {format_count(len(signatures.used_band_indices), 'band')}"
        f"{run.resolution_phrase}, from {roi_diagnostics.pixel_counts.sum():,.0f} pixels in "
        f"{roi_diagnostics.roi_counts.sum():,} training areas."
    )
    if cv_result := roi_diagnostics.cv_result:
        text += (
            " In a cross-validation that held out entire training areas, the per-pixel accuracy "
            f"was {format_percent(cv_result.accuracy)}."
        )
    return text
