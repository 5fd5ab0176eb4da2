"""The background pipeline that keeps the preview in sync with the ROIs and the canvas extent.

Each stage starts the next: open the image, read the ROIs, train, render, compute diagnostics. A
change restarts the pipeline at the first stage that it affects, and cancels the later stages. If
training is slow, a draft model is trained and rendered first.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsPointXY
from qgis.gui import QgsMapCanvas
from qgis.PyQt.QtCore import QObject, pyqtSignal
from qgis.PyQt.QtGui import QImage

from ...algorithms.adapters.crs import to_wkt_or_empty
from ...algorithms.adapters.vector_layers import RoiSnapshot
from ...ml_plugin.common.options import ModelType
from ...ml_plugin.engine.executor import TileEngine
from ...ml_plugin.io.geo.grid import Grid
from ...ml_plugin.io.image.image import Image
from ...ml_plugin.io.raster.dataset import Raster
from ...ml_plugin.io.vector.features import Features
from ..geometry import parse_wkb
from ..serial_worker import SerialWorker
from .preview_overlay import PreviewOverlay, build_canvas_grid, colorize_labels
from .roi_layer import RoiClass, build_roi_classes

if TYPE_CHECKING:
    from ...ml_plugin.jobs.preview import PreviewModel, TrainingDiagnostics, TrainingSession

# A draft is rendered first if the previous training took longer than this.
DRAFT_THRESHOLD_SECONDS = 0.25
MIN_TRAINING_CLASSES = 2

AddRoiCallback = Callable[[QgsGeometry, QgsCoordinateReferenceSystem], None]


class PreviewMode(IntEnum):
    """What the preview displays. A value is a combo box index, and is stored in projects."""

    CLASS_MAP = 0
    UNCERTAINTY = 1
    OFF = 2


class _RenderedPreview(NamedTuple):
    """An ARGB image of the classified canvas extent."""

    image: QImage
    canvas_grid: Grid
    decimation_factor: int


class PreviewController(QObject):
    """The state of the preview pipeline. It emits `state_changed` when an attribute changes.

    Attributes
    ----------
    overlay
        The canvas item that displays the preview.
    session
        The open image, or None.
    rois, classes
        The most recently read ROIs, and their classes.
    preview_model, diagnostics
        The most recent model and training diagnostics, or None.
    is_draft_model, is_draft_displayed
        Whether `preview_model` is a draft, and whether the displayed image is from a draft.
    decimation_factor
        The subsampling factor of the displayed image, which is 1 at full resolution.
    error_message
        The message of the stage that failed, or "".
    """

    state_changed = pyqtSignal()
    rois_loaded = pyqtSignal()  # `rois` and `classes` have been updated
    preview_rendered = pyqtSignal()  # the overlay has a new image
    spectrum_loaded = pyqtSignal(object)  # the requested spectrum (n_bands,), or None
    region_growing_failed = pyqtSignal(str)  # the error message

    def __init__(self, canvas: QgsMapCanvas) -> None:
        """Add an empty preview overlay to `canvas`."""
        super().__init__()
        self._canvas = canvas
        self._image_worker = SerialWorker(self._on_stage_failed)
        self._training_worker = SerialWorker(self._on_stage_failed)
        self._render_worker = SerialWorker(self._on_stage_failed)
        self._region_worker = SerialWorker(self.region_growing_failed.emit)
        self._spectrum_worker = SerialWorker(lambda _: None)
        self._raster: Raster | None = None
        self._raster_mtime_ns: int | None = None
        self._roi_snapshot: RoiSnapshot | None = None
        self._distribution = ModelType.GAUSSIAN
        self._mode = PreviewMode.CLASS_MAP
        self._stage_after_render: Callable[[], None] | None = None
        self._last_training_seconds = 0.0

        self.overlay = PreviewOverlay(canvas)
        self.session: TrainingSession | None = None
        self.rois = Features([])
        self.classes: list[RoiClass] = []
        self.preview_model: PreviewModel | None = None
        self.diagnostics: TrainingDiagnostics | None = None
        self.is_draft_model = False
        self.is_draft_displayed = False
        self.decimation_factor = 1
        self.error_message = ""

    @property
    def is_busy(self) -> bool:
        """Whether a pipeline stage or region growing is pending."""
        return (
            self._image_worker.is_busy
            or self._training_worker.is_busy
            or self._render_worker.is_busy
            or self._region_worker.is_busy
        )

    @property
    def sampled_class_count(self) -> int:
        """The number of classes that have at least one ROI."""
        return sum(bool(roi_class.feature_ids) for roi_class in self.classes)

    def set_image(self, raster: Raster | None) -> None:
        """Restart the pipeline on `raster`, unless it is the current image and is unmodified."""
        mtime_ns = _get_mtime_ns(raster)
        if (raster, mtime_ns) == (self._raster, self._raster_mtime_ns):
            return
        for worker in (self._image_worker, self._region_worker, self._spectrum_worker):
            worker.cancel_tasks()
        self._raster, self._raster_mtime_ns = raster, mtime_ns
        self.session = None
        self.error_message = ""
        self._discard_model()
        if raster:
            self._image_worker.submit_task(partial(_open_session, raster), self._on_session_opened)
        self.set_rois(self._roi_snapshot, self._distribution)

    def set_rois(
        self, snapshot: RoiSnapshot | None, model_type: ModelType = ModelType.GAUSSIAN
    ) -> None:
        """Read the ROIs of `snapshot` and train a `model_type` model; None clears the ROIs."""
        self._roi_snapshot, self._distribution = snapshot, model_type
        self._stage_after_render = None
        if snapshot:
            self._training_worker.replace_tasks(partial(_read_rois, snapshot), self._on_rois_read)
        else:
            self._training_worker.cancel_tasks()
            self._on_rois_read((Features([]), []))
        self.state_changed.emit()

    def set_preview_mode(self, mode: PreviewMode) -> None:
        """Render the preview again in `mode`."""
        self._mode = mode
        self.refresh_preview()

    def refresh_preview(self) -> None:
        """Render the current canvas extent, or clear the overlay if there is nothing to show."""
        if self.preview_model is None or self._mode is PreviewMode.OFF:
            self._render_worker.cancel_tasks()
            self.overlay.set_image(None)
            self._start_stage_after_render()
        else:
            canvas_grid = build_canvas_grid(self._canvas)
            task = partial(_render_preview, self.preview_model, canvas_grid, self._mode)
            self._render_worker.replace_tasks(task, self._on_preview_rendered)
        self.state_changed.emit()

    def request_spectrum(self, point: QgsPointXY) -> None:
        """Read the pixel at `point`, in the canvas CRS, and then emit `spectrum_loaded`."""
        if session := self.session:
            coordinates, crs_wkt = (point.x(), point.y()), self._get_canvas_crs_wkt()
            self._spectrum_worker.replace_tasks(
                lambda _: session.read_spectrum(coordinates, crs_wkt), self.spectrum_loaded.emit
            )

    def grow_region(
        self, seed_point: QgsPointXY, tolerance: float, add_roi: AddRoiCallback
    ) -> None:
        """Grow a region from `seed_point`, in the canvas CRS, and pass its polygon to `add_roi`.

        `tolerance` is in standard deviations of the image's local noise.
        """
        if (session := self.session) is None:
            return
        coordinates, crs_wkt = (seed_point.x(), seed_point.y()), self._get_canvas_crs_wkt()

        def on_region_grown(wkb: bytes) -> None:
            """Add the polygon `wkb`, which is in the image's CRS."""
            add_roi(parse_wkb(wkb), QgsCoordinateReferenceSystem.fromWkt(session.image.grid.crs))

        self._region_worker.submit_task(
            lambda _: session.grow_region(coordinates, crs_wkt, tolerance), on_region_grown
        )

    def close(self) -> None:
        """Stop the workers, remove the overlay, and release the image."""
        workers = (
            self._image_worker,
            self._training_worker,
            self._render_worker,
            self._region_worker,
            self._spectrum_worker,
        )
        for worker in workers:  # cancel all of them before waiting for any
            worker.cancel_tasks()
        for worker in workers:
            worker.close()
        self.overlay.remove_from_canvas()
        self.session = self.preview_model = None

    def _get_canvas_crs_wkt(self) -> str:
        """Return the canvas CRS as WKT, or "" if it has none."""
        return to_wkt_or_empty(self._canvas.mapSettings().destinationCrs())

    def _on_session_opened(self, session: TrainingSession) -> None:
        """Store `session`, and read the ROIs."""
        self.session = session
        self.set_rois(self._roi_snapshot, self._distribution)

    def _on_rois_read(self, rois_and_classes: tuple[Features, list[RoiClass]]) -> None:
        """Store `rois_and_classes`, and train a draft or the final model if they suffice."""
        self.rois, self.classes = rois_and_classes
        if self.session:
            self.error_message = ""
        is_training_slow = self._last_training_seconds > DRAFT_THRESHOLD_SECONDS
        if not self.session or self.sampled_class_count < MIN_TRAINING_CLASSES:
            self._discard_model()
        elif is_training_slow and self.preview_model and self._mode is not PreviewMode.OFF:
            task = partial(self.session.train_draft_model, self.rois, self.preview_model)
            self._training_worker.replace_tasks(task, self._on_draft_trained)
        else:
            self._start_training()
        self.rois_loaded.emit()
        self.state_changed.emit()

    def _on_draft_trained(self, draft_model: PreviewModel) -> None:
        """Render `draft_model`, and then train the final model."""
        self.preview_model, self.is_draft_model = draft_model, True
        self._stage_after_render = self._start_training
        self.refresh_preview()

    def _start_training(self) -> None:
        """Start training the final model on the current ROIs."""
        if self.session:
            task = partial(_train_model, self.session, self.rois, self._distribution)
            self._training_worker.replace_tasks(task, self._on_model_trained)

    def _on_model_trained(self, model_and_seconds: tuple[PreviewModel, float]) -> None:
        """Render the model of `model_and_seconds`, and then compute its diagnostics."""
        model, self._last_training_seconds = model_and_seconds
        self.preview_model, self.is_draft_model = model, False
        self._stage_after_render = partial(
            self._training_worker.replace_tasks,
            model.compute_diagnostics,
            self._on_diagnostics_computed,
        )
        self.refresh_preview()

    def _on_preview_rendered(self, preview: _RenderedPreview) -> None:
        """Display `preview`, and start the stage that was waiting for it."""
        self.decimation_factor = preview.decimation_factor
        self.is_draft_displayed = self.is_draft_model
        self.error_message = ""
        self.overlay.set_image(preview.image, preview.canvas_grid)
        self._start_stage_after_render()
        self.preview_rendered.emit()
        self.state_changed.emit()

    def _start_stage_after_render(self) -> None:
        """Start the stage that is deferred until the preview is rendered, if there is one."""
        start_stage, self._stage_after_render = self._stage_after_render, None
        if start_stage:
            start_stage()

    def _on_diagnostics_computed(self, diagnostics: TrainingDiagnostics) -> None:
        """Store `diagnostics`, which ends the pipeline."""
        self.diagnostics = diagnostics
        self.state_changed.emit()

    def _on_stage_failed(self, message: str) -> None:
        """Replace the preview by the error `message`."""
        self.error_message = message
        self._discard_model()
        self.state_changed.emit()

    def _discard_model(self) -> None:
        """Discard the model, its diagnostics and its preview."""
        self._render_worker.cancel_tasks()
        self.preview_model = self.diagnostics = self._stage_after_render = None
        self.overlay.set_image(None)


def _get_mtime_ns(raster: Raster | None) -> int | None:
    """Return the modification time of `raster`, or None unless it is a local file."""
    if raster is None or not os.path.isfile(raster.path):
        return None
    return os.stat(raster.path).st_mtime_ns


# The functions below run on worker threads.


def _open_session(raster: Raster, engine: TileEngine) -> TrainingSession:
    """Return a training session on `raster`, which is inspected with `engine`."""
    # Importing the jobs loads scipy, which would block the GUI thread at module level.
    from ...ml_plugin.jobs.preview import TrainingSession

    return TrainingSession(Image(raster), engine)


def _read_rois(snapshot: RoiSnapshot, engine: TileEngine) -> tuple[Features, list[RoiClass]]:
    """Return the features of `snapshot` and their classes. `engine` provides cancellation."""
    rois = snapshot.read_features(engine.feedback)
    return rois, build_roi_classes(rois, snapshot.class_styles)


def _train_model(
    session: TrainingSession, rois: Features, model_type: ModelType, engine: TileEngine
) -> tuple[PreviewModel, float]:
    """Return a `model_type` model of `rois` in `session`, and the seconds that `engine` took."""
    start_time = time.monotonic()
    model = session.train_model(rois, model_type, engine)
    return model, time.monotonic() - start_time


def _render_preview(
    model: PreviewModel, canvas_grid: Grid, mode: PreviewMode, engine: TileEngine
) -> _RenderedPreview:
    """Classify `canvas_grid` with `model` and `engine`, and colour the labels for `mode`."""
    labels = model.classify_view(canvas_grid, mode is PreviewMode.UNCERTAINTY, engine)
    return _RenderedPreview(colorize_labels(labels), canvas_grid, labels.decimation_factor)
