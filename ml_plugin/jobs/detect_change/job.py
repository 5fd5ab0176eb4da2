"""The `detect_change` tool: change detection between two images or two class maps."""

from __future__ import annotations

import datetime
from concurrent.futures import Executor
from dataclasses import dataclass, field

from ...common import limits
from ...common.errors import NoValidPixelsError
from ...common.feedback import Feedback
from ...common.formatting import format_count
from ...common.options import Method, SarScale
from ...core.arguments import parse_flag, parse_text
from ...core.arrays.error_state import with_default_errstate
from ...core.band_names import BandSelection, format_band_selection
from ...core.classification.signatures import Signatures
from ...core.legend.legend import Legend
from ...engine.executor import TileEngine
from ...engine.tasks.pixel_sampling import NO_VALID_PIXELS_MESSAGE
from ...engine.thumbnail import Thumbnail
from ...io.geo.pixel_areas import PixelAreas
from ...io.image.image import Image, ImageLike
from ...io.output.output_paths import OutputPath
from ...io.output.staging import StagedOutputs
from ...io.paths import collect_path_locations
from ...io.signatures.formats import SignatureSource, load_signatures, write_signatures_output
from ...io.vector.features import Features, VectorSource, get_feature_locations
from ...io.vector.rasterize import rasterize_mask
from ...io.vector.reader import read_features, read_mask_features
from ...reports.detect_change import DetectChangeReportData, render_detect_change_report
from ...reports.run_metadata import RunMetadata
from ..base import Result, describe_inputs
from .inputs import ChangeTrainingData, ImagePair, inspect_image_pair, resample_to_common_grid
from .methods import fit_detector
from .outputs import PROBABILITY_SPEC, ChangeMapOutputs
from .settings import DetectChangeSettings, format_date
from .task import DetectorRunner


@dataclass(frozen=True, repr=False)
class DetectChangeResult(Result):
    """The result of `detect_change`.

    Each output attribute is the path that was written. It is None if the output was not requested,
    or if the method cannot produce it.

    Attributes
    ----------
    table : list of dict
        One row per transition that occurs, with the keys ``from_code``, ``from_name``,
        ``to_code``, ``to_name``, ``pixels`` and ``hectares``. For a binary change map, the from
        values are None, and the to class is 0 (no change) or 1 (change).
    output : str or None
        The change map.
    changed : str or None
        The binary change mask.
    probability : str or None
        The raster of the probability of change.
    before_map, after_map : str or None
        The class map of each date.
    transitions : str or None
        The file that holds `table`.
    carried_signatures : str or None
        The signatures of the after date.
    report : str or None
        The HTML report.
    skipped_outputs : list of str
        The keywords of the requested outputs that the method does not produce.
    """

    output: str | None = None
    changed: str | None = None
    probability: str | None = None
    before_map: str | None = None
    after_map: str | None = None
    transitions: str | None = None
    carried_signatures: str | None = None
    report: str | None = None
    skipped_outputs: list[str] = field(default_factory=list, repr=False)


@with_default_errstate
def detect_change(
    before: ImageLike,
    after: ImageLike,
    output: OutputPath = None,
    *,
    signatures: SignatureSource | None = None,
    after_signatures: SignatureSource | None = None,
    examples: VectorSource | None = None,
    examples_field: str = "change",
    method: int | str = "automatic",
    bands: BandSelection = None,
    align: bool = True,
    smoothing: float = 1,
    mask: VectorSource | None = None,
    min_pixels: int = 1,
    show: str = "",
    match_names: bool = True,
    sar_scale: int | str = "automatic",
    ignore_scale: bool = False,
    before_date: str | int | datetime.date = "",
    after_date: str | int | datetime.date = "",
    changed: OutputPath = None,
    probability: OutputPath = None,
    before_map: OutputPath = None,
    after_map: OutputPath = None,
    transitions: OutputPath = None,
    carried_signatures: OutputPath = None,
    report: OutputPath = None,
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> DetectChangeResult:
    """Detect change between two images or two class maps.

    The outputs are on the grid of `before`, clipped to the overlap. A pixel that is nodata, cloud
    or unclassified on either date is nodata. A requested output that the method cannot produce is
    skipped with a warning.

    Parameters
    ----------
    before, after : path, list of paths, QgsRasterLayer or Image
        The image or class map of each date.
    output : path, optional
        The change map. Comparison and joint classification write from-to codes, such as 1002 for
        class 1 to class 2. The other methods write 0 for no change and 1 for change.
    signatures : path or Signatures, optional
        The signatures of `before`. Without `after_signatures`, they apply to both dates.
    after_signatures : path or Signatures, optional
        The signatures of `after`, which are needed if it has other bands or other classes.
    examples : path, QgsVectorLayer or Features, optional
        Points or polygons of change and of no change, which define the change of interest.
        Comparison does not accept them.
    examples_field : str, default "change"
        The field of `examples` that holds 1 for change and 0 for no change.
    method : {"automatic", "comparison", "joint", "spectral", "sar_ratio"}, default "automatic"
        Post-classification comparison, joint classification, multivariate alteration detection
        (MAD), or the SAR log ratio. "automatic" selects "joint" for images with signatures.
        Otherwise it selects "comparison" for class maps, "sar_ratio" for SAR, and "spectral" for
        other multiband images.
    bands : str or sequence of int, optional
        The bands to compare, such as "1-5,7". By default, all that both images can use.
    align : bool, default True
        Whether to co-register two images, by correcting a uniform shift of up to 30 pixels.
    smoothing : float, default 1
        The weight of a pixel's neighbours, from 0 to 10. Comparison ignores it.
    mask : path, QgsVectorLayer or Features, optional
        Polygons of the area to compare. If they cover fewer than 640,000 pixels, the detector is
        also fitted to their surroundings.
    min_pixels : int, default 1
        The minimum mapping unit. Smaller 8-connected regions of change become no change.
    show : str, optional
        The transitions to highlight, such as "Forest > Built; Water > *". Other changes are faded
        in the style and the report. Pixel values and tables are unaffected.
    match_names : bool, default True
        Whether to match classes by name, and not by code, if both dates name their classes.
    sar_scale : {"automatic", "intensity", "amplitude", "decibels"}, default "automatic"
        The scale of SAR values. "automatic" infers decibels or intensity.
    ignore_scale : bool, default False
        Whether to continue if an image is not on the radiometric scale of its signatures.
    before_date, after_date : str, int or datetime.date, optional
        The acquisition dates, such as "2019-06-01" or 2019, for the report's annual rates. By
        default, the dates in the inputs' metadata.
    changed : path, optional
        A raster with 0 for no change and 1 for change.
    probability : path, optional
        A raster of the probability of change, before the minimum mapping unit. Comparison has none.
    before_map, after_map : path, optional
        Each date's class map, consistent with `output`, from comparison or joint classification.
    transitions : path, optional
        A table of the pixel count and area of each transition that occurs.
    carried_signatures : path, optional
        The signatures of `after` from joint classification, for use with a third date.
    report : path, optional
        An HTML report with maps, the transition matrix, gains and losses, and flows.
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
    DetectChangeResult
        The table of transitions, and the paths of the outputs.

    Raises
    ------
    ParameterError
        If an argument has a wrong type or value, or conflicts with `method`.
    ChangeDetectionError
        If no method can be selected for, or fitted to, the two inputs.
    GeoreferencingError
        If `before` and `after` do not overlap.
    TrainingError
        If `examples` has an invalid value, or lacks either change or no change.
    MaxlikError
        Another subclass, if an input is unreadable or does not match its signatures, an output
        cannot be written, or the run is cancelled.

    Examples
    --------
    >>> result = maxlik.detect_change("2019.tif", "2023.tif", "change.tif", signatures="2019.json")
    >>> for row in result.table:
    ...     print(row["from_name"], row["to_name"], row["hectares"])
    """
    examples_field = parse_text("examples_field", examples_field)
    settings = DetectChangeSettings(
        method=Method.parse(method),
        bands=format_band_selection(bands),
        align=parse_flag("align", align),
        smoothing=limits.SMOOTHING_RANGE.validate_number("smoothing", smoothing),
        min_pixels=limits.AT_LEAST_ONE_RANGE.validate_integer("min_pixels", min_pixels),
        show=parse_text("show", show).strip(),
        match_names=parse_flag("match_names", match_names),
        sar_scale=SarScale.parse(sar_scale),
        ignore_scale=parse_flag("ignore_scale", ignore_scale),
        before_date=format_date(before_date),
        after_date=format_date(after_date),
    )
    engine = TileEngine(feedback, threads, executor, tile_size)
    preparation_engine, run_engine = engine.split_progress(3, 7)
    images = ImagePair(Image.from_input(before), Image.from_input(after))
    aoi_features = read_mask_features(mask)
    example_features = None
    if examples is not None:
        example_features = read_features(examples, examples_field, parameter_name="EXAMPLES")
    input_locations = [
        *images.before.locations,
        *images.after.locations,
        *get_feature_locations(aoi_features),
        *collect_path_locations(signatures, after_signatures),
        *get_feature_locations(example_features),
    ]
    with StagedOutputs(
        input_locations,
        rasters={
            "output": output,
            "changed": changed,
            "probability": probability,
            "before_map": before_map,
            "after_map": after_map,
        },
        tables={"transitions": transitions},
        texts={"report": report, "carried_signatures": carried_signatures},
    ) as outputs:
        training_data = ChangeTrainingData(
            _load_optional_signatures(signatures),
            _load_optional_signatures(after_signatures),
            example_features,
        )
        job = DetectChangeJob(
            images,
            settings,
            preparation_engine,
            training_data,
            aoi_features,
            should_output_probability="probability" in outputs,
        )
        return job.run(outputs, run_engine)


def _load_optional_signatures(source: SignatureSource | None) -> Signatures | None:
    """Return the signatures of `source`, or None if it is None or an empty string."""
    if source is None or (isinstance(source, str) and not source):
        return None
    return load_signatures(source)


class DetectChangeJob:
    """Change detection on `images`, inside the polygons `aoi_features`.

    The constructor aligns the images and fits the detector on `engine`, and `run` writes the
    outputs. `should_output_probability` must be set if those include "probability".
    """

    def __init__(
        self,
        images: ImagePair,
        settings: DetectChangeSettings,
        engine: TileEngine,
        training_data: ChangeTrainingData,
        aoi_features: Features | None,
        *,
        should_output_probability: bool,
    ) -> None:
        self.settings = settings
        self.training_data = training_data
        self.aoi_features = aoi_features
        feedback = engine.feedback
        inspection_engine, fit_engine = engine.split_progress(1, 9)
        images = inspect_image_pair(images, training_data, settings.method, inspection_engine)
        images = resample_to_common_grid(images, feedback)
        self.grid = images.before.grid
        self.period = settings.resolve_period(images.before.dates, images.after.dates)
        if self.period and self.period.duration_years < 0:
            feedback.warn(
                f"The date of BEFORE ({self.period.start_date}) is later than that of AFTER "
                f"({self.period.end_date}). Gains and losses are therefore reversed."
            )
        self.aoi_mask = rasterize_mask(aoi_features, self.grid, feedback)
        self.method, fitted_detector = fit_detector(
            images,
            self.aoi_mask,
            training_data,
            settings,
            fit_engine,
            should_output_probability=should_output_probability,
        )
        self.detector, self.images, self.after_signatures = fitted_detector
        self.encoding = self.detector.encoding
        self.shown_label_mask = (
            self.encoding.parse_transition_filter(settings.show) if settings.show else None
        )

    def run(self, outputs: StagedOutputs, engine: TileEngine) -> DetectChangeResult:
        """Run the detector over the full grid on `engine`, and write the requested `outputs`."""
        detection_engine, report_engine = engine.split_progress(34, 1)
        feedback = engine.feedback
        pixel_areas = PixelAreas(self.grid, feedback)
        runner = DetectorRunner(
            self.images, self.aoi_mask, self.detector, pixel_areas, "report" in outputs
        )
        class_areas = runner.statistics.class_areas
        map_outputs = ChangeMapOutputs(self.encoding, class_areas, self.shown_label_mask)
        specs = map_outputs.build_raster_specs(self.images, self.training_data.before_signatures)
        if self.detector.can_output_probability:
            specs["probability"] = PROBABILITY_SPEC
        writers = outputs.create_writers(specs, self.grid)
        skipped_names = [name for name in outputs.raster_names if name not in writers]
        if self.after_signatures:
            write_signatures_output(self.after_signatures, outputs, "carried_signatures", feedback)
        elif "carried_signatures" in outputs:
            skipped_names.append("carried_signatures")
        for name in skipped_names:
            outputs.skip_output(name)
            feedback.warn(
                f"{name.upper()} is not written, because the method ({self.method.full_name}) "
                "cannot produce it."
            )

        code_lookups = {
            name: lookup for name, lookup in map_outputs.code_lookups.items() if name in outputs
        }
        runner.run(code_lookups, writers, self.settings.min_pixels, outputs, detection_engine)
        if not class_areas.pixel_counts.any():
            raise NoValidPixelsError(NO_VALID_PIXELS_MESSAGE)

        table = map_outputs.build_transition_table()
        if "transitions" in outputs:
            outputs.write_table("transitions", table, feedback)
        if thumbnail := runner.statistics.thumbnail:
            legend = map_outputs.build_display_legend()
            outputs.write_text("report", self._render_report(runner, thumbnail, legend, engine))
        report_engine.report_progress()
        map_outputs.log_changed_area(feedback)
        return DetectChangeResult(
            table=table.to_records(),
            qml_styles=outputs.styles,
            skipped_outputs=skipped_names,
            output=outputs.get_written_uri("output"),
            changed=outputs.get_written_uri("changed"),
            probability=outputs.get_written_uri("probability"),
            before_map=outputs.get_written_uri("before_map"),
            after_map=outputs.get_written_uri("after_map"),
            transitions=outputs.get_written_uri("transitions"),
            carried_signatures=outputs.get_written_uri("carried_signatures"),
            report=outputs.get_written_uri("report"),
        )

    def _render_report(
        self, runner: DetectorRunner, thumbnail: Thumbnail, legend: Legend, engine: TileEngine
    ) -> str:
        """Return the HTML report of the finished `runner`, with the warnings of `engine`.

        `thumbnail` holds the labels of the change map, and `legend` their display colours.
        """
        statistics = runner.statistics
        run_metadata = RunMetadata(
            self._describe_inputs(),
            self._describe_settings(),
            self.grid,
            engine.warnings,
            statistics.excluded_area.get_areas_by_reason(),
            statistics.class_areas.area_unit,
        )
        report_data = DetectChangeReportData(
            encoding=self.encoding,
            display_legend=legend,
            label_areas=statistics.class_areas.label_areas,
            label_thumbnail=thumbnail.to_north_up_array()[0],
            image_thumbnails=[date.to_north_up_array() for date in runner.date_thumbnails],
            image_names=(self.images.before.name, self.images.after.name),
            method=self.method,
            period=self.period,
            is_smoothed=self.detector.can_output_probability and self.settings.smoothing > 0,
            min_pixels=self.settings.min_pixels,
        )
        return render_detect_change_report(run_metadata, report_data)

    def _describe_inputs(self) -> dict[str, str]:
        """Return the inputs as display text by caption, for the report."""
        before, after = self.images
        signatures, after_signatures, examples = self.training_data
        is_classified = self.encoding.has_date_classes and (
            self.method == Method.JOINT or len(before.selected_indices) > 1
        )
        if not is_classified:
            signatures = after_signatures = None
        descriptions = describe_inputs(before, "Before")
        descriptions |= describe_inputs(after, "After", signatures, self.aoi_features)
        if after_signatures:
            descriptions["After signatures"] = after_signatures.file_name or "not from a file"
        if examples:
            descriptions["Examples"] = examples.display_name
        return descriptions

    def _describe_settings(self) -> dict[str, str]:
        """Return the settings that apply to the method as display text by caption."""
        descriptions = {
            "Method": self.method.full_name,
            "Bands compared": str(len(self.images.before.selected_indices)),
        }
        if self.settings.show:
            descriptions["Transitions shown"] = self.settings.show
        if self.detector.can_output_probability:
            descriptions["Smoothing"] = f"{self.settings.smoothing:g}"
        descriptions["Minimum mapping unit"] = format_count(self.settings.min_pixels, "pixel")
        return descriptions
