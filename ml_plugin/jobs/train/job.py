"""Training of class signatures from an image and its regions of interest (ROIs)."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import replace

from ...common.errors import ParameterError
from ...common.feedback import Feedback
from ...common.limits import MAX_LOGGED_CLASSES, N_COMPONENTS_RANGE, NON_NEGATIVE_RANGE
from ...common.options import Covariance, ModelType, NeighbourhoodUse, SarScale
from ...core.arguments import check_argument_type, parse_flag
from ...core.arrays.error_state import with_default_errstate
from ...core.arrays.operations import group_indices, subsample_evenly
from ...core.band_names import BandSelection, format_band_selection
from ...core.classification.context_selection import (
    ContextRecommendation,
    TrainingImageReaders,
    recommend_context,
)
from ...core.classification.signatures import Signatures
from ...core.models.covariance import CovarianceEstimator
from ...core.training.diagnostics import MislabelledRoi, RoiDiagnostics, diagnose_rois
from ...core.training.fit import fit_model
from ...core.training.model_config import ModelConfig
from ...engine.executor import TileEngine
from ...engine.tasks.nodata_detection import inspect_image
from ...engine.tasks.pixel_sampling import read_probe_windows, sample_pixels
from ...engine.tasks.training_pixels import read_neighbourhood_features
from ...io.image.image import Image, ImageLike
from ...io.output.output_paths import OutputPath
from ...io.output.polygonize import polygonize_runs
from ...io.output.staging import StagedOutputs
from ...io.output.table_writer import OutputTable
from ...io.signatures.formats import write_signatures_output
from ...io.vector.features import Features, FieldSelection, VectorSource
from ...io.vector.reader import read_features
from ...reports.html import Diagnostic
from ...reports.run_metadata import RunMetadata
from ...reports.train import render_train_report
from ...reports.train_diagnostics import build_training_diagnostics, format_mislabelling_reason
from ..band_matching import warn_about_unusable_bands
from .rois import rasterize_rois
from .settings import TrainSettings
from .training_set import build_training_set

SUSPECT_COLUMNS = {"feature": int, "class": str, "looks_like": str, "share": float, "reason": str}
_MAX_SELF_TRAINING_PIXELS = 50_000
# The size of the image sample from which the class frequencies are estimated for the priors.
_MAX_PROBE_WINDOWS = 64
_MAX_PROBE_PIXELS = 4000


@with_default_errstate
def train(
    image: ImageLike,
    rois: VectorSource | None = None,
    field: str = "class",
    output: OutputPath = None,
    *,
    labels: ImageLike | None = None,
    group_field: str | None = None,
    name_field: str | None = None,
    color_field: str | None = None,
    bands: BandSelection = None,
    model: int | str = "gaussian",
    covariance: int | str = "automatic",
    max_components: int = 4,
    sar_scale: int | str = "automatic",
    looks: float | None = None,
    refine: bool = False,
    neighbourhood: int | str = "none",
    suspects: OutputPath = None,
    report: OutputPath = None,
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> Signatures:
    """Estimate the signature of each class from its training pixels in an image.

    Pass either `rois` or `labels`. A pixel counts once, and is excluded if ROIs of two classes
    cover it. Each choice is given by name, or by its index in the list.

    Parameters
    ----------
    image : path, list of paths, QgsRasterLayer or Image
        The training image.
    rois : path, QgsVectorLayer or Features, optional
        The regions of interest (ROIs): polygons, lines or points, in any CRS. Features without a
        class, and classes entirely outside the image, are excluded with a warning.
    field : str, default "class"
        The class field of `rois`. Integers are kept as the class codes. Names are numbered from 1
        in alphabetical order.
    output : path, optional
        The signature file to write: JSON, or ArcGIS's format if the name ends in ``.gsg``.
    labels : path, QgsRasterLayer or Image, optional
        A raster of class codes on any grid. Nodata is unlabelled, and so is 0 unless it has a name.
    group_field : str, optional
        A field of `rois` that groups the classes. Each class is fitted as a sub-class, and the map
        shows its group. It requires the model "gaussian", "mixture" or "best", without `refine`.
    name_field : str, optional
        A field of `rois` with names for integer classes.
    color_field : str, optional
        A field of `rois` with colours, such as "#1b7837" or "27,120,55".
    bands : str or sequence of int, optional
        The 1-based band numbers, such as "1-5,7". By default, all the spectral bands. The
        signatures store the selection, so pass the entire image to `classify`.
    model : {"gaussian", "mixture", "student", "gamma", "fisher", "best"}, default "gaussian"
        The class distribution: Gaussian, Gaussian mixture, Student's t, or Gamma or Fisher for
        SAR. "best" selects a model by cross-validation.
    covariance : {"automatic", "per_class", "pooled", "diagonal"}, default "automatic"
        The covariance estimator. "automatic" tunes shrinkage by cross-validation. "per_class" is
        the unregularised sample covariance of standard maximum likelihood, and is the only choice
        that does not drop constant and duplicate bands.
    max_components : int, default 4
        The maximum number of mixture components per class, from 1 to 20.
    sar_scale : {"automatic", "intensity", "amplitude", "decibels"}, default "automatic"
        The scale of SAR values. "automatic" means decibels if over a quarter of the values are
        negative, and otherwise intensity.
    looks : float, optional
        The equivalent number of looks of a SAR image. By default, it is estimated for each class
        and band.
    refine : bool, default False
        Whether to refine the model by self-training on unlabelled pixels of the image.
    neighbourhood : {"none", "chosen", "always"}, default "none"
        When to add local mean features. "chosen" decides by cross-validation. Unless it is "none",
        training also selects the smoothing, and "best" with "per_class" means the Gaussian model.
    suspects : path, optional
        A vector file to write, with the pixels of each ROI that is probably mislabelled. Its fields
        are ``feature``, ``class``, ``looks_like``, ``share`` and ``reason``.
    report : path, optional
        An HTML report to write, with diagnostics, spectra, separability and cross-validation.
    feedback : Feedback, optional
        Receives messages and progress, and can cancel the run. By default, messages go to the
        ``maxlik`` logger.
    threads : int, optional
        The number of workers. By default, one per core.
    executor : concurrent.futures.Executor, optional
        Runs the tiles instead of a thread pool, for example on a Dask cluster.
    tile_size : int, optional
        The side of a tile, in pixels. It does not affect the result.

    Returns
    -------
    Signatures
        The classes and their fitted model, for `classify` and `detect_change`.

    Raises
    ------
    ParameterError
        If an argument has a wrong type or value, or conflicts with another.
    ClassError
        If a class code, name, colour or group is invalid.
    GeoreferencingError
        If no training data overlap the image.
    TrainingError
        If a class has too few usable pixels for the model.
    MaxlikError
        As another subclass, if an input is unusable, an output cannot be written, or the run is
        cancelled.

    Examples
    --------
    Train with the defaults of the dialog:

    >>> signatures = maxlik.train(
    ...     "image.tif", "rois.gpkg", output="signatures.json", model="best", neighbourhood="chosen"
    ... )
    """
    refine = parse_flag("refine", refine)
    settings = TrainSettings(
        bands=format_band_selection(bands),
        model_config=ModelConfig(
            model_type=ModelType.parse(model),
            covariance_estimator=CovarianceEstimator(Covariance.parse(covariance)),
            max_components=N_COMPONENTS_RANGE.validate_integer("max_components", max_components),
            sar_scale=SarScale.parse(sar_scale),
            looks=None if looks is None else NON_NEGATIVE_RANGE.validate_number("looks", looks),
        ),
        refine=bool(refine),
        neighbourhood=NeighbourhoodUse.parse(neighbourhood),
    )
    engine = TileEngine(feedback, threads, executor, tile_size)
    training_engine, output_engine = engine.split_progress(9, 1)
    roi_source = _open_roi_source(rois, labels, (field, name_field, color_field, group_field))
    image = Image.from_input(image)
    with StagedOutputs(
        [*image.locations, *roi_source.locations],
        tables={"suspects": suspects},
        texts={"output": output, "report": report},
    ) as outputs:
        return TrainJob(image, roi_source, settings, training_engine).run(outputs, output_engine)


def _open_roi_source(
    rois: VectorSource | None, labels: ImageLike | None, fields: FieldSelection
) -> Features | Image:
    """Read the class, name, colour and group `fields` of `rois`, or open the raster `labels`.

    Raise `ParameterError` unless exactly one of `rois` and `labels` is given.
    """
    for name, value in zip(("field", "name_field", "color_field", "group_field"), fields):
        check_argument_type(name, value, (str, type(None)), "the name of a field")
    if rois is not None and labels is None:
        return read_features(rois, *fields, parameter_name="ROIS")
    if rois is not None or labels is None:
        raise ParameterError(
            "Training requires exactly one of ROIS and LABELS. Set either ROIS to training areas, "
            "or LABELS to a label raster."
        )
    *_, group_field = fields
    if group_field:
        raise ParameterError(
            "GROUP_FIELD cannot be used with LABELS, because a raster has no fields. Leave "
            "GROUP_FIELD unset, and merge the classes of the map afterwards."
        )
    return Image.from_input(labels)


class TrainJob:
    """A training run. The constructor fits the model, and `run` writes the outputs.

    Attributes
    ----------
    image : Image
        The training image, with only the requested bands selected.
    rois : RasterizedRois
        The ROIs on the image's grid.
    training_set : TrainingSet
        The training samples, and diagnostics of the excluded ROIs.
    fit_result : FitResult
        The fitted model and its cross-validation results.
    recommendation : ContextRecommendation
        The priors, neighbourhood features and smoothing that cross-validation selected.
    signatures : Signatures
        The result of training.
    """

    def __init__(
        self,
        image: Image,
        roi_source: Features | Image,
        settings: TrainSettings,
        engine: TileEngine,
    ) -> None:
        """Fit the model of `settings` to the pixels of `image` that `roi_source` labels."""
        feedback = engine.feedback
        model_config = settings.resolve_model_config()
        covariance_type = model_config.covariance_estimator.covariance_type
        if model_config.is_sar and covariance_type in (Covariance.PER_CLASS, Covariance.POOLED):
            feedback.warn("The SAR models treat bands as independent, so COVARIANCE has no effect.")
        roi_weight = 2 if isinstance(roi_source, Image) else 0
        sampling_weight = 2 if settings.refine else 0
        inspection_engine, roi_engine, reading_engine, sampling_engine, fitting_engine = (
            engine.split_progress(1, roi_weight, 4, sampling_weight, 4)
        )

        image = inspect_image(image, inspection_engine)
        band_indices = image.resolve_band_indices(settings.bands)
        warn_about_unusable_bands(image, settings.bands, feedback)
        self.image = image.select_bands(band_indices)
        self.rois = rasterize_rois(roi_source, image, roi_engine)
        if self.rois.group_assignment is not None and settings.refine:
            raise ParameterError(
                "Self-training does not support sub-classes. Leave GROUP_FIELD unset, or turn "
                "REFINE off."
            )
        self.training_set = build_training_set(self.image, self.rois, reading_engine)

        unlabelled_pixels = None
        if settings.refine:
            unlabelled_pixels = sample_pixels(
                self.image, None, _MAX_SELF_TRAINING_PIXELS, sampling_engine
            )
        self.fit_result = fit_model(
            self.training_set.samples, model_config, feedback, unlabelled_pixels
        )
        self.recommendation = self._recommend_context(
            band_indices, settings.neighbourhood, fitting_engine
        )
        fitting_engine.report_progress()

        signatures = Signatures.from_fit_result(
            self.fit_result, self.training_set.classes, image.band_names, band_indices
        )
        self.signatures = replace(
            signatures,
            band_units=tuple(band.units for band in image.bands),
            roi_fingerprints=self.rois.fingerprints,
            recommended_priors=self.recommendation.priors,
            neighbourhood_features=self.recommendation.neighbourhood_features,
            recommended_smoothing=self.recommendation.smoothing,
        ).with_notes(self._build_notes(settings))

    def _recommend_context(
        self, band_indices: list[int], neighbourhood_use: NeighbourhoodUse, engine: TileEngine
    ) -> ContextRecommendation:
        """Select priors and spatial context for the model, which was fitted to `band_indices`."""
        model_image = self.image.select_bands(
            [band_indices[index] for index in self.fit_result.used_band_indices]
        )
        readers = TrainingImageReaders(
            sample_pixels=lambda: subsample_evenly(
                read_probe_windows(model_image, None, _MAX_PROBE_WINDOWS), _MAX_PROBE_PIXELS
            ),
            read_neighbourhood_features=lambda projection, coordinates: read_neighbourhood_features(
                model_image, projection, coordinates, engine
            ),
        )
        return recommend_context(self.fit_result, neighbourhood_use, readers)

    def _build_notes(self, settings: TrainSettings) -> dict[str, str]:
        """Return the signature file's notes on dropped bands, self-training and context."""
        band_names = self.training_set.samples.band_names
        notes = {
            f"Excluded {band_names[band_index]}": f"it {reason}"
            for band_index, reason in self.fit_result.dropped_band_reasons.items()
        }
        if settings.refine:
            notes["Self-training"] = "refined on unlabelled pixels of the image"
        return notes | self.recommendation.describe_settings(settings.neighbourhood)

    def run(self, outputs: StagedOutputs, engine: TileEngine) -> Signatures:
        """Write the requested `outputs`, log a summary to `engine`, and return the signatures."""
        feedback = engine.feedback
        write_signatures_output(self.signatures, outputs, "output", feedback)
        # The log alone does not justify the time of cross-validating the final model.
        if "report" in outputs or "suspects" in outputs:
            cv_result = self.fit_result.compute_cv_result()
        else:
            cv_result = self.fit_result.get_cached_cv_result()
        roi_diagnostics = diagnose_rois(
            self.fit_result, cv_result, self.recommendation.cv_result, feedback
        )
        diagnostics = build_training_diagnostics(
            self.signatures, roi_diagnostics, self.rois.format_roi_name, self.rois.get_feature_ids
        )
        if "suspects" in outputs:
            table = self._build_suspects_table(roi_diagnostics.mislabelled_rois, feedback)
            outputs.write_table("suspects", table, feedback)
        if "report" in outputs:
            outputs.write_text("report", self._render_report(roi_diagnostics, diagnostics, engine))
        engine.report_progress()
        self._log_summary(roi_diagnostics, diagnostics, feedback)
        return self.signatures

    def _build_suspects_table(
        self, mislabelled_rois: list[MislabelledRoi], feedback: Feedback
    ) -> OutputTable:
        """Return a row for each of `mislabelled_rois`, with the outline of the ROI's pixels."""
        classes, runs, grid = self.signatures.classes, self.rois.runs, self.image.grid
        run_indices_by_roi = dict(group_indices(runs.feature_indices))
        rows, polygons = [], []
        for roi in mislabelled_rois:
            feedback.raise_if_cancelled()
            rows.append(
                (
                    self.rois.get_feature_id(roi.roi_index),
                    classes[roi.assigned_label].name,
                    classes[roi.predicted_label].name,
                    roi.predicted_fraction,
                    format_mislabelling_reason(roi, classes),
                )
            )
            roi_runs = runs.select_runs(run_indices_by_roi[roi.roi_index])
            polygons.append(polygonize_runs(roi_runs, grid))
        return OutputTable(SUSPECT_COLUMNS, rows, crs=grid.crs, polygons=polygons)

    def _render_report(
        self, roi_diagnostics: RoiDiagnostics, diagnostics: list[Diagnostic], engine: TileEngine
    ) -> str:
        """Return the HTML training report, with `diagnostics` and the warnings of `engine`."""
        excluded_areas = {}
        if n_pixels := self.training_set.n_excluded_pixels:
            excluded_areas["of the ROIs on nodata, under cloud or in overlapping ROIs"] = n_pixels
        run = RunMetadata(
            inputs={"Image": self.image.name, "ROIs": self.rois.display_name},
            settings=self.signatures.notes,
            grid=self.image.grid,
            warnings=engine.warnings,
            excluded_areas=excluded_areas,
            area_unit="pixels",
        )
        return render_train_report(
            run,
            self.signatures,
            self.fit_result,
            roi_diagnostics,
            diagnostics,
            self.rois.format_roi_name,
            engine.feedback,
        )

    def _log_summary(
        self, roi_diagnostics: RoiDiagnostics, diagnostics: list[Diagnostic], feedback: Feedback
    ) -> None:
        """Log the accuracy, `diagnostics`, the pixel counts and the notes to `feedback`."""
        signatures = self.signatures
        if roi_diagnostics.cv_result:
            cv_result = roi_diagnostics.context_cv_result or roi_diagnostics.cv_result
            feedback.info(
                f"Cross-validation accuracy: {cv_result.accuracy:.0%}, on held-out ROIs. The map's "
                "accuracy is lower at class boundaries."
            )
        for diagnostic in diagnostics:
            feedback.info(f"{diagnostic.message} {diagnostic.hint}")
        counts = zip(signatures.class_names[:MAX_LOGGED_CLASSES], roi_diagnostics.pixel_counts)
        count_text = ", ".join(f"{name} {count:,.0f}" for name, count in counts)
        feedback.info(f"Training pixels: {count_text}")
        for topic, note in signatures.notes.items():
            feedback.info(f"{topic}: {note}")
