"""The panel's live preview: repeated training on one image, and classification of any view.

It runs `TrainJob` and `ClassifyJob` on an image with a tile cache, and writes no file. Retraining
therefore costs only the computation, and a view at full resolution equals the full classification.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..common.errors import NoValidPixelsError
from ..common.options import GUI_DEFAULTS, ModelType, NeighbourhoodUse, Priors
from ..core.arrays.error_state import with_default_errstate
from ..core.arrays.region_growing import MAX_RADIUS_PIXELS, grow_region
from ..core.classification.signatures import Signatures
from ..core.legend.legend import MapClass
from ..core.training.diagnostics import RoiDiagnostics, compute_cv_confusion_matrix, diagnose_rois
from ..core.training.model_config import ModelConfig
from ..engine.executor import TileEngine
from ..engine.tasks.nodata_detection import inspect_image
from ..io.geo.grid import Grid, Window
from ..io.geo.resampling import NearestResampler
from ..io.geo.run_length_mask import RunLengthMask
from ..io.image.image import Image
from ..io.output.polygonize import polygonize_runs
from ..io.vector.features import Features
from ..reports.html import Diagnostic
from ..reports.train_diagnostics import build_training_diagnostics
from .classify.job import ClassifyJob
from .classify.settings import ClassifySettings
from .train.job import TrainJob
from .train.settings import TrainSettings

LOW_CONFIDENCE_CLASS = MapClass(1, "Low confidence", "#ffb000")
OUTLIER_CLASS = MapClass(2, "Outlier", "#dc267f")
_UNCERTAINTY_CLASSES = (LOW_CONFIDENCE_CLASS, OUTLIER_CLASS)
_MIN_CONFIDENT_POSTERIOR = 0.9
_MAX_OUTLIER_P_VALUE = 1e-6
# The image is decimated if the number of its pixels in a view exceeds both of these limits.
_MAX_UNDECIMATED_PIXELS = 2**20
_MAX_IMAGE_PIXELS_PER_VIEW_PIXEL = 2
_TRAINING_TILE_SIZE = 256  # small, so that few pixels between the ROIs are read
# Region growing estimates the local noise from a window that is larger than the region.
_REGION_HALO_PIXELS = 3 * MAX_RADIUS_PIXELS
_MAX_LISTED_ROIS = 20


class PreviewLabels(NamedTuple):
    """The classification of a view."""

    labels: np.ndarray  # (n_rows, n_columns) indices into `classes`; `len(classes)` is transparent
    classes: tuple[MapClass, ...]
    decimation_factor: int  # image pixels per side of a classified pixel; 1 at full resolution


class ClassAccuracy(NamedTuple):
    """The number of training pixels of one class, and its accuracy in cross-validation."""

    legend_entry: MapClass
    n_pixels: int
    producers_accuracy: float | None  # None if the class could not be tested


class TrainingDiagnostics(NamedTuple):
    """The panel's assessment of the current ROIs."""

    class_accuracies: list[ClassAccuracy]
    diagnostics: list[Diagnostic]


class TrainingSession:
    """A cached image on which the panel trains models, reads spectra and grows regions.

    `band_names` has the name of each selected band of `image`, or its number if it has no name.
    """

    @with_default_errstate
    def __init__(self, image: Image, engine: TileEngine) -> None:
        self.image = inspect_image(image, engine).with_tile_cache()
        names = self.image.band_names
        self.band_names = [names[index] or str(index + 1) for index in self.image.selected_indices]

    @with_default_errstate
    def train_model(self, rois: Features, model: int, engine: TileEngine) -> PreviewModel:
        """Train the `ModelType` of index `model` on `rois` with `engine`, as the dialog does."""
        settings = TrainSettings(
            model_config=ModelConfig(ModelType.parse(model)),
            neighbourhood=NeighbourhoodUse(GUI_DEFAULTS.neighbourhood),
        )
        job = TrainJob(self.image, rois, settings, engine.with_tile_size(_TRAINING_TILE_SIZE))
        return PreviewModel(self.image, job, job.signatures)

    @with_default_errstate
    def train_draft_model(
        self, rois: Features, previous_model: PreviewModel, engine: TileEngine
    ) -> PreviewModel:
        """Train a fast model on `rois` with `engine`, for display until `train_model` finishes.

        It is Gaussian, has no neighbourhood features, and keeps the smoothing of `previous_model`.
        """
        engine = engine.with_tile_size(_TRAINING_TILE_SIZE)
        job = TrainJob(self.image, rois, TrainSettings(), engine)
        smoothing = previous_model.signatures.recommended_smoothing
        signatures = replace(job.signatures, recommended_smoothing=smoothing)
        return PreviewModel(self.image, job, signatures)

    @with_default_errstate
    def read_spectrum(self, point: tuple[float, float], crs: str) -> np.ndarray | None:
        """Return the spectrum (n_bands,) at `point` (x, y) in `crs`, or None if it is nodata."""
        pixel_window = self.image.grid.find_pixel_window(point, crs)
        if pixel_window is None:
            return None
        tile = self.image.read_tile(pixel_window)
        self.image.close()
        return tile.data[:, 0, 0].astype(float) if tile.valid_mask is None else None

    @with_default_errstate
    def grow_region(self, point: tuple[float, float], crs: str, tolerance: float) -> bytes:
        """Return the outline, as WKB in the image's CRS, of a region grown from a seed pixel.

        The seed is at `point` (x, y) in `crs`, or `NoValidPixelsError` is raised if that pixel is
        not valid. `tolerance` is the maximum spectral distance, in standard deviations of noise.
        """
        seed_window = self.image.grid.find_pixel_window(point, crs)
        if seed_window is None or self.read_spectrum(point, crs) is None:
            raise NoValidPixelsError(
                "The image has no data there. Click inside the image, away from nodata and cloud."
            )
        window = seed_window.with_halo(_REGION_HALO_PIXELS, self.image.grid.full_window)
        seed_row, seed_column = seed_window.y - window.y, seed_window.x - window.x
        region_mask = grow_region(self.image.read_tile(window), seed_row, seed_column, tolerance)
        self.image.close()
        return polygonize_runs(RunLengthMask.from_dense(region_mask, window), self.image.grid)


class PreviewModel:
    """Trained `signatures`, which classify views of the session's image.

    `class_means` (n_classes, n_bands) includes the bands that the model dropped.
    """

    def __init__(self, image: Image, train_job: TrainJob, signatures: Signatures) -> None:
        self.signatures = signatures
        self.class_means = train_job.training_set.samples.moments.means
        self._image = image
        self._train_job = train_job
        self._classify_jobs: dict[tuple[int, bool], ClassifyJob] = {}

    @with_default_errstate
    def classify_view(
        self, view: Grid, shows_uncertainty: bool, engine: TileEngine
    ) -> PreviewLabels:
        """Classify the image with `engine`, resampled to the grid `view` by nearest neighbour.

        With `shows_uncertainty`, label the low-confidence pixels and the outliers instead. For a
        view that is zoomed out, a decimated image is classified.
        """
        classes = _UNCERTAINTY_CLASSES if shows_uncertainty else self.signatures.classes
        image_grid = self._image.grid.display_grid
        factor = _compute_decimation_factor(image_grid, view)
        resampler = NearestResampler(image_grid.downsample(factor, factor), view)
        lookup = resampler.compute_lookup(view.full_window)
        job = self._get_classify_job(factor, shows_uncertainty, engine)
        compute_labels = _compute_uncertainty_labels if shows_uncertainty else _compute_class_labels
        labels = lookup.resample_arrays(
            [compute_labels(job, window, engine) for window in lookup.source_windows]
        )
        if lookup.outside_mask is not None:
            np.copyto(labels, len(classes), where=lookup.outside_mask)
        return PreviewLabels(labels, classes, factor)

    def _get_classify_job(
        self, decimation_factor: int, shows_uncertainty: bool, engine: TileEngine
    ) -> ClassifyJob:
        """Return the cached job for `decimation_factor` and `shows_uncertainty`, or prepare it."""
        cache_key = decimation_factor, shows_uncertainty
        if cache_key not in self._classify_jobs:
            settings = ClassifySettings(
                priors=Priors(GUI_DEFAULTS.priors),
                smoothing=GUI_DEFAULTS.smoothing,
                reject_fraction=_MAX_OUTLIER_P_VALUE if shows_uncertainty else 0,
                ignore_scale=True,
            )
            image = self._image
            if decimation_factor > 1:
                image = image.decimate(decimation_factor)
            requested_outputs = ["probability"] if shows_uncertainty else []
            self._classify_jobs[cache_key] = ClassifyJob(
                image, self.signatures, settings, engine, None, requested_outputs
            )
        return self._classify_jobs[cache_key]

    @with_default_errstate
    def compute_diagnostics(self, engine: TileEngine) -> TrainingDiagnostics:
        """Return the class accuracies and the messages on the ROIs. `engine` can cancel."""
        job = self._train_job
        roi_diagnostics = diagnose_rois(
            job.fit_result,
            job.fit_result.get_cached_cv_result(),
            job.recommendation.cv_result,
            engine.feedback,
        )
        # The panel zooms to the ROIs of a message, so it needs no text that lists feature IDs.
        diagnostics = [diagnostic._replace(hint="") for diagnostic in job.training_set.diagnostics]
        diagnostics += build_training_diagnostics(
            self.signatures,
            roi_diagnostics,
            format_roi_name=lambda _roi_index: "An ROI",
            get_feature_ids=job.rois.get_feature_ids,
            max_listed_rois=_MAX_LISTED_ROIS,
        )
        class_accuracies = _compute_class_accuracies(self.signatures.classes, roi_diagnostics)
        return TrainingDiagnostics(class_accuracies, diagnostics)


def _compute_decimation_factor(image_grid: Grid, view: Grid) -> int:
    """Return the lowest power of 2 that decimates `image_grid` to the pixel budget of `view`."""
    visible_window = image_grid.compute_footprint_window(view).with_halo(1, image_grid.full_window)
    max_pixels = max(
        _MAX_UNDECIMATED_PIXELS, _MAX_IMAGE_PIXELS_PER_VIEW_PIXEL * view.width * view.height
    )
    area_ratio = max(1, math.prod(visible_window.shape) / max_pixels)
    return 2 ** math.ceil(math.log2(area_ratio) / 2)


def _compute_class_labels(job: ClassifyJob, window: Window, engine: TileEngine) -> np.ndarray:
    """Return `job`'s labels (n_rows, n_columns) in `window`. Nodata is `n_classes`."""
    n_classes = len(job.signatures.classes)
    class_codes = job.codes[:n_classes]
    _, nodata_code = job.codes[n_classes:]
    codes = job.compute_window_outputs(window, engine)["labels"]
    labels = np.searchsorted(class_codes, codes).astype(np.min_scalar_type(n_classes))
    np.copyto(labels, n_classes, where=codes == nodata_code)
    return labels


def _compute_uncertainty_labels(job: ClassifyJob, window: Window, engine: TileEngine) -> np.ndarray:
    """Return indices (n_rows, n_columns) into `_UNCERTAINTY_CLASSES` for the pixels in `window`.

    `job` must reject outliers and compute probabilities. Confident pixels and nodata get the index
    after the last class.
    """
    unclassified_code, _ = job.codes[len(job.signatures.classes) :]
    arrays = job.compute_window_outputs(window, engine)
    outlier_mask = arrays["labels"] == unclassified_code
    low_confidence_mask = arrays["probability"] < _MIN_CONFIDENT_POSTERIOR
    low_confidence_label, outlier_label = range(len(_UNCERTAINTY_CLASSES))
    return np.select(
        [outlier_mask, low_confidence_mask],
        [outlier_label, low_confidence_label],
        default=len(_UNCERTAINTY_CLASSES),
    )


def _compute_class_accuracies(
    classes: tuple[MapClass, ...], roi_diagnostics: RoiDiagnostics
) -> list[ClassAccuracy]:
    """Return the producer's accuracy of each of `classes`, with any spatial context."""
    cv_result = roi_diagnostics.context_cv_result or roi_diagnostics.cv_result
    if cv_result:
        confusion_matrix = compute_cv_confusion_matrix(cv_result)
    else:
        confusion_matrix = np.zeros((len(classes), len(classes)))
    correct_counts, tested_counts = confusion_matrix.diagonal(), confusion_matrix.sum(axis=0)
    return [
        ClassAccuracy(map_class, round(n_pixels), n_correct / n_tested if n_tested else None)
        for map_class, n_pixels, n_correct, n_tested in zip(
            classes, roi_diagnostics.pixel_counts, correct_counts, tested_counts
        )
    ]
