"""The `classify` tool: supervised classification of an image with signatures."""

from __future__ import annotations

import os
from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from ...common.errors import NoValidPixelsError
from ...common.feedback import Feedback
from ...common.limits import SMOOTHING_RANGE
from ...common.options import Rule, RuleSpace
from ...core.arguments import parse_flag
from ...core.arrays.error_state import with_default_errstate
from ...core.arrays.tile import OutputArrays
from ...core.classification.classifier import TileClassifier
from ...core.classification.priors import ValuesByClass
from ...core.classification.signatures import Signatures
from ...core.heuristics.radiometry import check_radiometric_consistency
from ...core.legend.legend import Legend, select_code_storage
from ...engine.accumulators import AreaAccumulator
from ...engine.executor import TileEngine
from ...engine.map_statistics import MapStatistics
from ...engine.tasks.nodata_detection import inspect_image
from ...engine.tasks.pixel_sampling import NO_VALID_PIXELS_MESSAGE
from ...engine.thumbnail import Thumbnail
from ...io.geo.grid import Window
from ...io.geo.pixel_areas import PixelAreas
from ...io.geo.run_length_mask import RunLengthMask
from ...io.image.image import Image, ImageLike
from ...io.output.output_paths import OutputPath
from ...io.output.qml_styles import VIRIDIS_RAMP, build_paletted_style, build_pseudocolor_style
from ...io.output.raster_writer import RasterOutputSpec, RasterWriter
from ...io.output.staging import StagedOutputs
from ...io.output.table_writer import OutputTable
from ...io.paths import collect_path_locations
from ...io.signatures.formats import SignatureSource, load_signatures
from ...io.vector.features import Features, VectorSource, get_feature_locations
from ...io.vector.fingerprints import encode_fingerprint_metadata
from ...io.vector.rasterize import rasterize_mask
from ...io.vector.reader import read_mask_features
from ...reports.classify import ClassArea, render_classify_report
from ...reports.run_metadata import RunMetadata
from ..band_matching import check_radiometry_on_probes, match_image_to_signatures, select_read_mode
from ..base import Result, describe_inputs
from .decision import (
    build_decision_parameters,
    check_rule_band_count,
    estimate_image_priors,
    log_decision_parameters,
)
from .settings import ClassifySettings, parse_prior_setting
from .styles import build_confidence_style, build_rule_image_style
from .task import ClassificationStatistics, ClassifyTask

_AREA_COLUMNS = {"code": int, "name": str, "pixels": int, "hectares": float, "percent": float}
_MAX_LOGGED_AREAS = 12


@dataclass(frozen=True, repr=False)
class ClassifyResult(Result):
    """The result of `classify`.

    Attributes
    ----------
    output, confidence, probability, rule_images, areas, report : str or None
        The path of each output, or None if it was not requested.
    table : list of dict
        The ``code``, ``name``, ``pixels``, ``hectares`` and ``percent`` of each class. It is empty
        unless `areas` or `report` was requested.
    qml_styles : dict of str to str
        The QGIS style of each raster output, by its path.
    """

    output: str | None = None
    confidence: str | None = None
    probability: str | None = None
    rule_images: str | None = None
    areas: str | None = None
    report: str | None = None


@with_default_errstate
def classify(
    image: ImageLike,
    signatures: SignatureSource,
    output: OutputPath = None,
    *,
    mask: VectorSource | None = None,
    rule: int | str = "maximum_likelihood",
    priors: int | str | ValuesByClass | os.PathLike[str] = "equal",
    reject_fraction: float | ValuesByClass = 0,
    min_probability: float | ValuesByClass = 0,
    max_distance: float | ValuesByClass = 0,
    smoothing: float = 0,
    partial_pixels: bool = False,
    ignore_scale: bool = False,
    confidence: OutputPath = None,
    probability: OutputPath = None,
    rule_images: OutputPath = None,
    rule_space: int | str = "posteriors",
    areas: OutputPath = None,
    report: OutputPath = None,
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> ClassifyResult:
    """Assign each pixel of an image to its most probable class, and write the requested outputs.

    Parameters
    ----------
    image : path, list of paths, QgsRasterLayer or Image
        The image. Its bands are matched to the training bands by name, or else by position.
    signatures : Signatures or path
        The signatures, or a signature file of maxlik, ArcGIS, GRASS or SAGA.
    output : path, optional
        The class map, a GeoTIFF with its legend.
    mask : path, QgsVectorLayer or Features, optional
        Polygons outside which pixels are nodata.
    rule : str or int, default "maximum_likelihood"
        The decision rule: "maximum_likelihood", "mahalanobis_distance" (with the pooled
        covariance), "minimum_distance" or "spectral_angle". Only the first uses `priors`. The last
        two have no posteriors, which `smoothing`, `min_probability` and `probability` need.
    priors : str, int, dict, array-like or pathlib.Path, default "equal"
        "equal", "proportional" to the training pixel counts, "estimated" from the image, or as
        "recommended" by training. Or the priors themselves: a dict by class code or name, one
        number per class in code order, or the `Path` of a file. They sum to at most 1. Omitted
        classes share the remainder equally, and 0 excludes a class.
    reject_fraction : float, dict or array-like, default 0
        Leave a pixel unclassified if its p-value in the predicted class is lower than this. Each
        of the three thresholds is one number, one number per class in code order, or a dict by
        class code or name with "*" for the other classes. 0 disables it.
    min_probability : float, dict or array-like, default 0
        Leave a pixel unclassified if the posterior of the predicted class is lower than this.
    max_distance : float, dict or array-like, default 0
        Leave a pixel unclassified if it is farther than this from the predicted class: in standard
        deviations, in band units for "minimum_distance", or in degrees for "spectral_angle".
    smoothing : float, default 0
        The weight of neighbouring pixels in a Potts Markov random field, from 0 to 10. 0 disables
        smoothing, and 1 is the weight that training recommends, which may be 0.
    partial_pixels : bool, default False
        Classify a pixel that has missing bands from its valid bands. Otherwise it is nodata.
    ignore_scale : bool, default False
        Continue although the image has another radiometric scale than the training image.
    confidence : path, optional
        A raster of ArcGIS's 14 confidence levels. Level 1 is the most typical of its class.
    probability : path, optional
        A raster of the posterior probability of the predicted class, to six decimals.
    rule_images : path, optional
        A raster with one band per class, in code order.
    rule_space : str or int, default "posteriors"
        The values of `rule_images`: "posteriors" or "log_likelihoods". The rules without
        posteriors give distances or angles instead.
    areas : path, optional
        A table of the area of each class.
    report : path, optional
        An HTML report of the map, the areas and the settings.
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
    ClassifyResult
        The paths of the outputs, and the class areas if `areas` or `report` is requested.

    Raises
    ------
    ParameterError
        If an argument has a wrong type or value, or conflicts with `rule` or with the model.
    BandError
        If the image's bands cannot be matched to the training bands.
    RadiometryError
        If the image has other units or another scale than the training image.
    NoValidPixelsError
        If every pixel is nodata or masked.
    MaxlikError
        Another subclass, if an input is invalid, an output cannot be written or the run is
        cancelled.

    Examples
    --------
    >>> result = maxlik.classify("image.tif", "signatures.json", "map.tif", areas="areas.csv")
    >>> hectares = {row["name"]: row["hectares"] for row in result.table}
    """
    settings = ClassifySettings(
        rule=Rule.parse(rule),
        priors=parse_prior_setting(priors),
        reject_fraction=reject_fraction,
        min_probability=min_probability,
        max_distance=max_distance,
        smoothing=SMOOTHING_RANGE.validate_number("smoothing", smoothing),
        partial_pixels=parse_flag("partial_pixels", partial_pixels),
        ignore_scale=parse_flag("ignore_scale", ignore_scale),
        rule_space=RuleSpace.parse(rule_space),
    )
    engine = TileEngine(feedback, threads, executor, tile_size)
    image = Image.from_input(image)
    aoi_features = read_mask_features(mask)
    input_locations = [
        *image.locations,
        *collect_path_locations(signatures, priors),
        *get_feature_locations(aoi_features),
    ]
    raster_paths = {
        "output": output,
        "confidence": confidence,
        "probability": probability,
        "rule_images": rule_images,
    }
    with StagedOutputs(
        input_locations, rasters=raster_paths, tables={"areas": areas}, texts={"report": report}
    ) as outputs:
        setup_engine, run_engine = engine.split_progress(10 if settings.estimates_priors else 1, 49)
        signatures = load_signatures(signatures)
        job = ClassifyJob(
            image, signatures, settings, setup_engine, aoi_features, outputs.raster_names
        )
        return job.run(outputs, run_engine)


class ClassifyJob:
    """A validated classification of `image` with `signatures` and `settings`.

    The constructor uses `engine` to inspect the image and to estimate any priors. Pixels outside
    the polygons `aoi_features` are nodata. Pass `aoi_mask` if those have been rasterised
    already. `requested_outputs` can name "confidence", "probability" and "rule_images".

    `codes` (n_classes + 2,) is the map value of each label: the classes, unclassified and nodata.
    """

    def __init__(
        self,
        image: Image,
        signatures: Signatures,
        settings: ClassifySettings,
        engine: TileEngine,
        aoi_features: Features | None = None,
        requested_outputs: Collection[str] = (),
        aoi_mask: RunLengthMask | None = None,
    ) -> None:
        parameters = build_decision_parameters(settings, signatures, requested_outputs)
        feedback = engine.feedback
        inspection_engine, priors_engine = engine.split_progress(
            1, 9 if settings.estimates_priors else 0
        )
        image = inspect_image(image, inspection_engine, select_read_mode(image, signatures))
        image, signatures = match_image_to_signatures(
            image, signatures, feedback, settings.partial_pixels
        )
        check_rule_band_count(settings.rule, len(image.selected_indices))
        if aoi_mask is None:
            aoi_mask = rasterize_mask(aoi_features, image.grid, feedback)
        if not settings.ignore_scale:
            check_radiometry_on_probes(image, aoi_mask, signatures)
        if settings.estimates_priors:
            priors = estimate_image_priors(signatures.model, image, aoi_mask, priors_engine)
            parameters = replace(parameters, priors=priors)
        log_decision_parameters(settings, signatures, parameters, feedback)

        self.image = image
        self.signatures = signatures
        self.settings = settings
        self.aoi_features = aoi_features
        self.aoi_mask = aoi_mask
        self.classifier = TileClassifier(signatures, parameters, requested_outputs)
        class_codes = signatures.codes.tolist()
        dtype, unclassified_code, nodata_code = select_code_storage(class_codes)
        self.codes: np.ndarray = np.array([*class_codes, unclassified_code, nodata_code], dtype)
        self.legend = Legend(
            signatures.classes, unclassified_code if parameters.can_reject else None
        )

    def compute_window_outputs(self, window: Window, engine: TileEngine) -> OutputArrays:
        """Return the codes ("labels") and the requested outputs in `window`, run by `engine`.

        The arrays are (..., n_rows, n_columns). No file is written.
        """
        statistics = MapStatistics(self.image.grid, self.classifier.nodata_label, None)
        return engine.compute_window_outputs(self._build_task(statistics), window)

    def run(
        self, outputs: StagedOutputs, engine: TileEngine, map_name: str = "output"
    ) -> ClassifyResult:
        """Classify the image with `engine`, and write `outputs`. The class map is `map_name`."""
        grid, feedback = self.image.grid, engine.feedback
        tile_engine, report_engine = engine.split_progress(49, 1)
        needs_areas = "areas" in outputs or "report" in outputs
        pixel_areas = PixelAreas(grid, feedback) if needs_areas else None
        map_statistics = MapStatistics(
            grid, self.classifier.nodata_label, pixel_areas, self.aoi_mask, "report" in outputs
        )
        statistics = ClassificationStatistics(map_statistics)
        writers = self._create_writers(outputs, map_name, statistics)
        for summary in tile_engine.run_task(self._build_task(map_statistics), writers):
            statistics.add_tile(summary)
        if not statistics.has_valid_pixels:
            raise NoValidPixelsError(NO_VALID_PIXELS_MESSAGE)
        model = self.signatures.density_model
        check_radiometric_consistency(
            model, statistics.sample_pixels, self.settings.ignore_scale, feedback
        )

        class_areas = self._list_class_areas(map_statistics.class_areas) if needs_areas else []
        rows = [(entry.code, entry.name, *measures) for entry, *measures in class_areas]
        table = OutputTable(_AREA_COLUMNS, rows)
        if "areas" in outputs:
            outputs.write_table("areas", table, feedback)
        if thumbnail := map_statistics.thumbnail:  # which exists only for the report
            report = self._render_report(map_statistics, thumbnail, class_areas, engine.warnings)
            outputs.write_text("report", report)
        report_engine.report_progress()
        self._log_summary(class_areas, feedback)
        return ClassifyResult(
            table.to_records(),
            qml_styles=outputs.styles,
            output=outputs.get_written_uri(map_name),
            confidence=outputs.get_written_uri("confidence"),
            probability=outputs.get_written_uri("probability"),
            rule_images=outputs.get_written_uri("rule_images"),
            areas=outputs.get_written_uri("areas"),
            report=outputs.get_written_uri("report"),
        )

    def _build_task(self, statistics: MapStatistics) -> ClassifyTask:
        """Return the tile task, which summarises each tile for `statistics`."""
        summarizer = statistics.summarizer
        return ClassifyTask(self.image, self.aoi_mask, self.classifier, self.codes, summarizer)

    def _create_writers(
        self, outputs: StagedOutputs, map_name: str, statistics: ClassificationStatistics
    ) -> dict[str, RasterWriter]:
        """Return a writer for each raster in `outputs`, by the name of the task's array.

        The styles are built on commit, when `statistics` is complete.
        """
        map_spec = RasterOutputSpec.from_code_lookup(
            "Class", self.codes, lambda: build_paletted_style(self.legend)
        )
        fingerprints = encode_fingerprint_metadata(self.signatures.roi_fingerprints)
        specs = {
            map_name: map_spec._replace(metadata={**self.image.provenance, **fingerprints}),
            "confidence": RasterOutputSpec(
                ["Confidence level"], np.uint8, 0, build_confidence_style
            ),
            "probability": RasterOutputSpec(
                ["Probability"], np.float32, np.nan, lambda: build_pseudocolor_style(VIRIDIS_RAMP)
            ),
            "rule_images": RasterOutputSpec(
                self.signatures.class_names,
                np.float32,
                np.nan,
                lambda: build_rule_image_style(self.classifier, statistics.sample_pixels),
                is_incompressible=not self.classifier.has_posterior_rule_images,
            ),
        }
        writers = outputs.create_writers(specs, self.image.grid)
        return {"labels" if name == map_name else name: writer for name, writer in writers.items()}

    def _list_class_areas(self, accumulator: AreaAccumulator) -> list[ClassArea]:
        """Return the area in `accumulator` of each legend entry."""
        percentages = 100 * accumulator.label_areas / accumulator.label_areas.sum()
        return [
            ClassArea(entry, *accumulator.get_count_and_hectares(label), percentages[label])
            for label, entry in enumerate(self.legend.entries)
        ]

    def _render_report(
        self,
        statistics: MapStatistics,
        thumbnail: Thumbnail,
        class_areas: list[ClassArea],
        warnings: list[str],
    ) -> str:
        """Return the HTML report of `statistics`, `thumbnail`, `class_areas` and `warnings`."""
        (thumbnail_labels,) = thumbnail.to_north_up_array()
        run_metadata = RunMetadata(
            describe_inputs(self.image, "Image", self.signatures, self.aoi_features),
            {},
            self.image.grid,
            warnings,
            statistics.excluded_area.get_areas_by_reason(),
            statistics.class_areas.area_unit,
        )
        return render_classify_report(
            self.image.name,
            run_metadata,
            self.signatures,
            self.classifier.decision_parameters,
            class_areas,
            thumbnail_labels,
        )

    def _log_summary(self, class_areas: list[ClassArea], feedback: Feedback) -> None:
        """Log the size of the map, and the largest of `class_areas`, to `feedback`."""
        grid, n_classes = self.image.grid, len(self.signatures.classes)
        feedback.info(
            f"Classified {grid.width:,} × {grid.height:,} pixels into {n_classes} classes."
        )
        largest_areas = sorted(class_areas, key=lambda area: -area.area_percent)[:_MAX_LOGGED_AREAS]
        if largest_areas:
            texts = (
                f"{area.legend_entry.name} {area.area_percent:.1f} %" for area in largest_areas
            )
            feedback.info("Class areas: " + ", ".join(texts))
