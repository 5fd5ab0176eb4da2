"""The `cluster` tool: unsupervised classification by a Gaussian mixture."""

from __future__ import annotations

from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import numpy as np

from ..common.feedback import Feedback
from ..common.limits import N_CLUSTERS_RANGE, NON_NEGATIVE_RANGE
from ..core.arrays.error_state import with_default_errstate
from ..core.band_names import BandSelection, format_band_name, format_band_selection
from ..core.classification.signatures import Signatures
from ..core.legend.legend import build_map_classes
from ..core.models.samples import TrainingSamples
from ..core.training.clustering import cluster_pixels
from ..core.training.fit import fit_model
from ..core.training.model_config import ModelConfig
from ..engine.executor import TileEngine
from ..engine.tasks.nodata_detection import inspect_image
from ..engine.tasks.pixel_sampling import sample_pixels
from ..io.geo.run_length_mask import RunLengthMask
from ..io.image.image import Image, ImageLike
from ..io.output.output_paths import OutputPath
from ..io.output.staging import StagedOutputs
from ..io.signatures.formats import write_signatures_output
from ..io.vector.features import Features, VectorSource, get_feature_locations
from ..io.vector.rasterize import rasterize_mask
from ..io.vector.reader import read_mask_features
from .band_matching import warn_about_unusable_bands
from .base import Result
from .classify.job import ClassifyJob
from .classify.settings import ClassifySettings

_MAX_SAMPLE_PIXELS = 20_000  # to which the mixture is fitted


@dataclass(frozen=True)
class ClusterSettings:
    """The parsed settings of `cluster`."""

    n_clusters: int
    seed: int
    bands: str  # such as "1-5,7", or "" for the default bands


@dataclass(frozen=True, repr=False)
class ClusterResult(Result):
    """The result of `cluster`.

    Attributes
    ----------
    signatures : Signatures
        The Gaussian signatures of the clusters, whose codes ascend with brightness from 1.
    output, map, report : str or None
        The path of each output, or None if it was not requested.
    table : list of dict
        The ``code``, ``name``, ``pixels``, ``hectares`` and ``percent`` of each cluster. It is
        empty unless `report` was requested.
    qml_styles : dict of str to str
        The QGIS style of the map, by its path.
    """

    signatures: Signatures | None = field(default=None, repr=False)
    output: str | None = None
    map: str | None = None
    report: str | None = None


@with_default_errstate
def cluster(
    image: ImageLike,
    output: OutputPath = None,
    *,
    classes: int = 10,
    seed: int = 0,
    bands: BandSelection = None,
    mask: VectorSource | None = None,
    map: OutputPath = None,
    report: OutputPath = None,
    feedback: Feedback | None = None,
    threads: int | None = None,
    executor: Executor | None = None,
    tile_size: int | None = None,
) -> ClusterResult:
    """Find the spectral clusters of an image, by fitting a Gaussian mixture to a pixel sample.

    Parameters
    ----------
    image : path, list of paths, QgsRasterLayer or Image
        The image.
    output : path, optional
        The signature file of the clusters: JSON, or ArcGIS's format for the suffix .gsg.
    classes : int, default 10
        The number of clusters, from 2 to 100. There are fewer if some are empty.
    seed : int, default 0
        The non-negative random seed. The same seed gives the same clusters.
    bands : str or sequence of int, optional
        The band numbers to use, from 1, such as "1-5,7". By default, the spectral bands.
    mask : path, QgsVectorLayer or Features, optional
        Polygons outside which pixels are neither sampled nor mapped.
    map : path, optional
        The maximum likelihood classification of the image into the clusters, as a GeoTIFF.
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
    ClusterResult
        The signatures, and the paths of the outputs.

    Raises
    ------
    ParameterError
        If an argument has a wrong type or value.
    BandError
        If `bands` names a band that the image lacks.
    NoValidPixelsError
        If every pixel is nodata or masked.
    TrainingError
        If the image is constant, or has too few valid pixels for `classes` clusters.
    MaxlikError
        Another subclass, if an input is invalid, an output cannot be written or the run is
        cancelled.

    Examples
    --------
    >>> result = maxlik.cluster("image.tif", classes=3, map="clusters.tif")
    >>> result.signatures.class_names
    ['Cluster 1', 'Cluster 2', 'Cluster 3']
    """
    settings = ClusterSettings(
        n_clusters=N_CLUSTERS_RANGE.validate_integer("classes", classes),
        seed=NON_NEGATIVE_RANGE.validate_integer("seed", seed),
        bands=format_band_selection(bands),
    )
    engine = TileEngine(feedback, threads, executor, tile_size)
    image = Image.from_input(image)
    aoi_features = read_mask_features(mask)
    input_locations = [*image.locations, *get_feature_locations(aoi_features)]
    with StagedOutputs(
        input_locations, rasters={"map": map}, texts={"output": output, "report": report}
    ) as outputs:
        setup_engine, run_engine = engine.split_progress(1, 1 if _is_map_required(outputs) else 0)
        return ClusterJob(image, settings, setup_engine, aoi_features).run(outputs, run_engine)


class ClusterJob:
    """The clusters of `image` within the polygons `aoi_features`, as `signatures`.

    The constructor uses `engine` to sample the image, and fits the clusters with `settings`.
    """

    def __init__(
        self,
        image: Image,
        settings: ClusterSettings,
        engine: TileEngine,
        aoi_features: Features | None,
    ) -> None:
        inspection_engine, fit_engine = engine.split_progress(1, 10)
        self.image = inspect_image(image, inspection_engine)
        warn_about_unusable_bands(self.image, settings.bands, engine.feedback)
        selected_image = self.image.select_bands(self.image.resolve_band_indices(settings.bands))
        self.aoi_features = aoi_features
        self.aoi_mask = rasterize_mask(aoi_features, selected_image.grid, engine.feedback)
        self.signatures = _fit_cluster_signatures(
            selected_image, self.aoi_mask, settings, fit_engine
        )

    def run(self, outputs: StagedOutputs, engine: TileEngine) -> ClusterResult:
        """Write `outputs`. For a map or a report, classify the image with `engine`."""
        write_signatures_output(self.signatures, outputs, "output", engine.feedback)
        table = []
        if _is_map_required(outputs):
            setup_engine, run_engine = engine.split_progress(1, 10)
            classify_job = ClassifyJob(
                self.image,
                self.signatures,
                ClassifySettings(ignore_scale=True),
                setup_engine,
                self.aoi_features,
                aoi_mask=self.aoi_mask,
            )
            table = classify_job.run(outputs, run_engine, map_name="map").table
        return ClusterResult(
            table,
            qml_styles=outputs.styles,
            signatures=self.signatures,
            output=outputs.get_written_uri("output"),
            map=outputs.get_written_uri("map"),
            report=outputs.get_written_uri("report"),
        )


def _is_map_required(outputs: StagedOutputs) -> bool:
    """Return whether any of `outputs` needs a classification of the full image."""
    return "map" in outputs or "report" in outputs


def _fit_cluster_signatures(
    image: Image, aoi_mask: RunLengthMask | None, settings: ClusterSettings, engine: TileEngine
) -> Signatures:
    """Cluster a sample of `image` in `aoi_mask`, and return one Gaussian signature per cluster."""
    sampling_engine, fit_engine = engine.split_progress(1, 2)
    pixels = sample_pixels(image, aoi_mask, _MAX_SAMPLE_PIXELS, sampling_engine).astype(float)
    labels = cluster_pixels(pixels, settings.n_clusters, settings.seed, engine.feedback)
    codes = np.unique(labels) + 1
    if len(codes) < settings.n_clusters:
        engine.feedback.warn(
            f"The pixels form only {len(codes)} clusters, but CLASSES is {settings.n_clusters}."
        )
    class_names = [f"Cluster {code}" for code in codes]
    band_names = [format_band_name(image.band_names, index) for index in image.selected_indices]
    roi_indices = labels  # Each cluster counts as one ROI.
    samples = TrainingSamples(pixels, labels, roi_indices, class_names, band_names)
    fit_result = fit_model(samples, ModelConfig(), engine.feedback)
    fit_engine.report_progress()
    classes = build_map_classes(codes.tolist(), class_names)
    signatures = Signatures.from_fit_result(
        fit_result, classes, image.band_names, image.selected_indices
    )
    signatures = replace(signatures, band_units=tuple(band.units for band in image.bands))
    note = f"Gaussian mixture, fitted to {pixels.shape[1]:,} pixels with seed {settings.seed}"
    return signatures.with_notes({"Clusters": note})
