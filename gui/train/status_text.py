"""The text of the Train tab's status line: the next step, or the state of the preview."""

from __future__ import annotations

from ...algorithms.adapters.resources import tr
from .preview_controller import MIN_TRAINING_CLASSES, PreviewController, PreviewMode
from .roi_layer import RoiLayer


def format_next_step_hint(
    controller: PreviewController, has_image: bool, roi_layer: RoiLayer | None, tool_hint: str
) -> str:
    """Return the error or the missing input that prevents a preview, or "" if there is none.

    The state is that of `controller`, `has_image` and `roi_layer`. `tool_hint`, the instruction
    for the active map tool, is shown until the first ROI exists.
    """
    if controller.error_message:
        return controller.error_message
    if not has_image:
        return tr(
            "Select an image. For a satellite product or band files, run Prepare an image first."
        )
    if controller.session is None:
        return tr("Opening the image…")
    if not controller.classes:
        return tr("Add a class for each land cover type, such as Forest and Water.")
    if controller.sampled_class_count >= MIN_TRAINING_CLASSES:
        return ""
    if roi_layer and not roi_layer.is_polygon_layer:
        return tr("Add points or lines for two classes with the QGIS digitising tools.")
    if controller.sampled_class_count:
        return tr("The preview starts when two classes have ROIs.")
    return tool_hint or tr("Select a class, then add an ROI with Polygon or Grow.")


def format_preview_status(controller: PreviewController, mode: PreviewMode) -> str:
    """Return a description of the preview that `controller` displays in `mode`."""
    if mode is PreviewMode.OFF:
        return ""
    if controller.overlay.image is None:
        return tr("Classifying…")
    sentences = []
    if mode is PreviewMode.UNCERTAINTY:
        sentences.append(tr("Amber: low confidence. Pink: outliers. Add ROIs there."))
    if controller.is_draft_displayed:
        sentences.append(tr("Draft preview. Training…"))
    elif controller.decimation_factor > 1:
        sentences.append(tr("Approximate preview: zoom in for full resolution."))
    elif mode is PreviewMode.CLASS_MAP:
        sentences.append(tr("Full-resolution preview."))
    return " ".join([*sentences, tr("Hold P to hide the preview.")])
