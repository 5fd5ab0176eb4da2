"""Time each code path: every model, decision rule, output, input format, method and interface.

Command-line arguments select the rows whose name contains one of them.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from osgeo import gdal

from measure import measure_seconds, print_header, print_row, use_temporary_working_directory
from scenes import IMAGE_SIZE, write_repeated_image
from support import PROJECT_ROOT, qgis_app, real_datasets
from support.gdal_io import (
    format_box_wkt,
    format_point_wkt,
    read_raster,
    write_raster,
    write_vector,
)
from support.qgis_app import get_gui_default_overrides, run_algorithm
from support.synthetic_scenes import SyntheticScene

import maxlik
from maxlik.ml_plugin.common.options import (
    Covariance,
    Method,
    ModelType,
    Priors,
    Rule,
    RuleSpace,
)

CREATION_OPTIONS = ("TILED=YES", "INTERLEAVE=BAND")
SMALL_IMAGE_SIZE = 300
N_POINTS = 100_000
MAX_RUN_COUNT = 3
MAX_TOTAL_SECONDS = 3  # no further run of a row starts after this
# The side in pixels, the number of bands and the number of classes.
PROBLEM_SIZES = ((3000, 3, 2), (3000, 13, 12), (2000, 13, 100), (600, 200, 16), (300, 6, 8))
# The inputs that `write_base_inputs` creates.
IMAGE_PATH = "base.tif"
ROI_PATH = "rois.gpkg"
POINTS_PATH = "points.gpkg"
FULL_EXTENT_PATH = "full_extent.gpkg"
SIGNATURES_PATH = "base.json"


def print_timing(row_name, job, image_size=IMAGE_SIZE):
    """Print the shortest time of `job()`, and its throughput for `image_size` pixels a side.

    Do nothing if the command-line arguments do not select `row_name`.
    """
    keywords = sys.argv[1:]
    if keywords and not any(keyword in row_name for keyword in keywords):
        return
    durations = []
    while len(durations) < MAX_RUN_COUNT and sum(durations) < MAX_TOTAL_SECONDS:
        durations.append(measure_seconds(job))
    seconds = min(durations)
    print_row(row_name, f"{seconds:.2f}", f"{image_size**2 / seconds / 1e6:.1f}")


def run_train(**overrides):
    """Run `train` on the base image and ROIs to write s.json, with parameter `overrides`."""
    defaults = {"INPUT": [IMAGE_PATH], "ROIS": ROI_PATH, "FIELD": "code", "OUTPUT": "s.json"}
    run_algorithm("train", **{**defaults, **overrides})


def run_classify(**overrides):
    """Run `classify` on the base image and signatures, with parameter `overrides`."""
    defaults = {"INPUT": [IMAGE_PATH], "SIGNATURES": SIGNATURES_PATH, "OUTPUT": "output.tif"}
    run_algorithm("classify", **{**defaults, **overrides})


def write_base_inputs(scene):
    """Write the image, ROIs, signatures, labelled points and extent polygon of `scene`."""
    scene.write_image(IMAGE_PATH, CREATION_OPTIONS)
    scene.write_rois(ROI_PATH)
    run_train(OUTPUT=SIGNATURES_PATH)
    rows, columns = scene.rng.integers(0, IMAGE_SIZE, (N_POINTS, 2)).T
    points = list(map(format_point_wkt, columns, rows))
    write_vector(POINTS_PATH, points, code=scene.build_ground_truth()[rows, columns])
    write_vector(FULL_EXTENT_PATH, [format_box_wkt(0, 0, IMAGE_SIZE, IMAGE_SIZE)], code=[1])


def benchmark_models():
    """Time training and classification with each class model and covariance estimator."""
    classify = partial(run_classify, SIGNATURES="s.json")
    for name, model in (
        ("Gaussian mixture", ModelType.MIXTURE),
        ("Student's t", ModelType.STUDENT),
        ("Gamma", ModelType.GAMMA),
        ("Fisher", ModelType.FISHER),
        ("model selection", ModelType.BEST),
    ):
        print_timing(f"Train, {name}", partial(run_train, MODEL=model.value))
        run_train(MODEL=model.value)
        print_timing(f"Classify, {name}", classify)
        if model is not ModelType.BEST:
            print_timing(f"Classify, {name}, confidence", partial(classify, CONFIDENCE="c.tif"))
    for name, covariance in (("pooled", Covariance.POOLED), ("diagonal", Covariance.DIAGONAL)):
        run_train(COVARIANCE=covariance.value)
        print_timing(f"Classify, {name} covariance", classify)


def benchmark_training_options():
    """Time training with a report, with self-training, and on extreme kinds of ROIs."""
    parameters_by_name = {
        "with report": {"REPORT": "r.html"},
        "self-training": {"REFINE": True},
        f"{N_POINTS:,} points": {"ROIS": POINTS_PATH},
        "one full-extent polygon": {"ROIS": FULL_EXTENT_PATH},
    }
    for name, parameters in parameters_by_name.items():
        print_timing(f"Train, {name}", partial(run_train, **parameters))


def benchmark_classification_options():
    """Time classification with each decision rule, rejection threshold and optional output."""
    parameters_by_name = {
        "script defaults": {},
        "Mahalanobis distance": {"RULE": Rule.MAHALANOBIS_DISTANCE.value},
        "minimum distance": {"RULE": Rule.MINIMUM_DISTANCE.value},
        "spectral angle": {"RULE": Rule.SPECTRAL_ANGLE.value},
        "estimated priors": {"PRIORS": Priors.ESTIMATED.value},
        "reject fraction": {"REJECT_FRACTION": 0.01},
        "minimum probability": {"MIN_PROBABILITY": 0.9},
        "maximum distance": {"MAX_DISTANCE": 4},
        "mask": {"MASK": FULL_EXTENT_PATH},
        "smoothing": {"SMOOTHING": 1},
        "confidence": {"CONFIDENCE": "c.tif"},
        "smoothing and confidence": {"SMOOTHING": 1, "CONFIDENCE": "c.tif"},
        "probability": {"PROBABILITY": "p.tif"},
        "rule images": {"RULE_IMAGES": "r.tif"},
        "rule images of log-likelihoods": {
            "RULE_IMAGES": "r.tif",
            "RULE_SPACE": RuleSpace.LOG_LIKELIHOODS.value,
        },
        "areas and report": {"AREAS": "a.csv", "REPORT": "r.html"},
    }
    for name, parameters in parameters_by_name.items():
        print_timing(f"Classify, {name}", partial(run_classify, **parameters))


def benchmark_input_formats():
    """Time classification of the base image in each data type, layout and format."""
    bands = read_raster(IMAGE_PATH)
    rows, columns = np.mgrid[:IMAGE_SIZE, :IMAGE_SIZE]
    footprint_mask = abs(rows - IMAGE_SIZE / 2) + abs(columns - IMAGE_SIZE / 2) < 0.7 * IMAGE_SIZE
    band_paths = [write_raster(f"b{index}.tif", band) for index, band in enumerate(bands)]
    gdal.BuildVRT("stack.vrt", band_paths, separate=True).FlushCache()
    lossless_options = ["REVERSIBLE=YES", "QUALITY=100"]
    gdal.Translate(
        "image.jp2", IMAGE_PATH, format="JP2OpenJPEG", creationOptions=lossless_options
    ).FlushCache()
    write_raster("border.tif", bands * footprint_mask, nodata=0, options=CREATION_OPTIONS)
    write_raster("deflate.tif", bands, options=("TILED=YES", "COMPRESS=DEFLATE"))
    paths_by_format = {
        "Int16 strips": [write_raster("int16.tif", bands.astype("i2"))],
        "Float32 strips": [write_raster("float32.tif", bands.astype("f4"), nodata=-9999)],
        "scale and offset": [write_raster("scaled.tif", bands * 2, scale=0.5)],
        "nodata border": ["border.tif"],
        "DEFLATE": ["deflate.tif"],
        "band files": band_paths,
        "VRT": ["stack.vrt"],
        "JPEG 2000": ["image.jp2"],
    }
    for name, paths in paths_by_format.items():
        print_timing(f"Classify, {name}", partial(run_classify, INPUT=paths))

    gap_mask = (rows + 7 * np.arange(len(bands))[:, None, None]) % 33 < 4
    write_raster("gaps.tif", np.where(gap_mask, 0, bands), nodata=0, options=CREATION_OPTIONS)
    job = partial(run_classify, INPUT=["gaps.tif"], PARTIAL_PIXELS=True)
    print_timing("Classify, scan-line gaps", job)


def benchmark_problem_sizes():
    """Time training and classification for each of `PROBLEM_SIZES`."""
    for size, n_bands, n_classes in PROBLEM_SIZES:
        scene = SyntheticScene(size, n_bands, n_classes, parcel_size=20, seed=n_bands)
        image = [scene.write_image("sized.tif", CREATION_OPTIONS)]
        roi_path = scene.write_rois(f"{size}_{n_bands}.gpkg", 10)
        name = f"{size}² pixels, {n_bands} bands, {n_classes} classes"
        train = partial(run_train, INPUT=image, ROIS=roi_path)
        print_timing(f"Train, {name}", train, size)
        train()
        classify = partial(run_classify, INPUT=image, SIGNATURES="s.json")
        print_timing(f"Classify, {name}", classify, size)


def benchmark_real_scenes():
    """Time classification of real scenes that are repeated to `IMAGE_SIZE`, if they exist."""
    if not real_datasets.REAL_DATA_DIRECTORY.exists():
        return
    classify = partial(run_classify, INPUT=["real.tif"], SIGNATURES="s.json")
    for scene in (
        real_datasets.LANDSAT5,
        real_datasets.SENTINEL2,
        real_datasets.CHIAPAS,
        real_datasets.CAROLINA,
    ):
        inputs = {"INPUT": scene.image_paths, "ROIS": scene.roi_path, "FIELD": scene.class_field}
        run_train(**inputs, **get_gui_default_overrides("train"))
        dtype = read_raster(scene.image_paths[0]).dtype
        write_repeated_image("real.tif", *scene.read_bands(), dtype)
        name = f"{scene.directory_name} repeated, {dtype}"
        print_timing(f"Classify, {name}", classify)
        dialog_defaults = get_gui_default_overrides("classify")
        print_timing(f"Dialog defaults, {name}", partial(classify, **dialog_defaults))


def benchmark_missing_values():
    """Time classification of a 60-band image, complete and with 5 % of its values missing."""
    scene = SyntheticScene(200, n_bands=60, parcel_size=20, seed=1)
    pixels = scene.generate_pixels()
    write_raster("complete.tif", pixels)
    run_train(INPUT=["complete.tif"], ROIS=scene.write_rois("complete.gpkg", 10))
    write_raster("missing.tif", pixels * (scene.rng.random(pixels.shape) > 0.05), nodata=0)
    for name, path in (("complete", "complete.tif"), ("missing values", "missing.tif")):
        job = partial(run_classify, INPUT=[path], SIGNATURES="s.json", PARTIAL_PIXELS=True)
        print_timing(f"Classify, 200² pixels, 60 bands, {name}", job, scene.size)


def benchmark_dialog_defaults(size):
    """Time each algorithm with its dialog's defaults and its report, on `size` pixels a side."""
    scene = SyntheticScene(size, n_bands=7, n_classes=6, parcel_size=30, seed=size, noise_sigma=60)
    before = [scene.write_image("before.tif", CREATION_OPTIONS)]
    roi_path = scene.write_rois(f"before{size}.gpkg", 8)
    scene.simulate_change()
    after = [scene.write_image("after.tif", CREATION_OPTIONS)]
    # Later algorithms read the outputs of `train` and `classify`.
    for algorithm, suffix, inputs in (
        ("train", "json", {"INPUT": before, "ROIS": roi_path, "FIELD": "code"}),
        ("classify", "tif", {"INPUT": before, "SIGNATURES": "train.json"}),
        ("cluster", "json", {"INPUT": before, "MAP": "clusters.tif"}),
        ("detectchange", "tif", {"BEFORE": before, "AFTER": after, "SIGNATURES": "train.json"}),
        ("prepareimage", "tif", {"EXTRA": before + after}),
        ("refinemap", "tif", {"INPUT": "classify.tif", "MIN_PIXELS": 9}),
        ("zonalareas", "csv", {"INPUT": "classify.tif", "ZONES": roi_path}),
        ("samplemap", "gpkg", {"INPUT": "classify.tif"}),
        (
            "assessaccuracy",
            "csv",
            {"INPUT": "classify.tif", "REFERENCE": roi_path, "FIELD": "code"},
        ),
    ):
        outputs = {"OUTPUT": f"{algorithm}.{suffix}", "REPORT": "r.html"}
        dialog_defaults = get_gui_default_overrides(algorithm)
        job = partial(run_algorithm, algorithm, **inputs, **dialog_defaults, **outputs)
        job()
        print_timing(f"Dialog defaults, {size}² pixels, {algorithm}", job, size)


def benchmark_change_methods(scene):
    """Time each change detection method on two dates of `scene`.

    The band files are those of `benchmark_input_formats`.
    """
    scene.simulate_change()
    scene.write_image("after.tif", CREATION_OPTIONS)
    maxlik.classify(IMAGE_PATH, SIGNATURES_PATH, "before_map.tif")
    maxlik.classify("after.tif", SIGNATURES_PATH, "after_map.tif")
    gdal.Warp("geographic_map.tif", "after_map.tif", dstSRS="EPSG:4326").FlushCache()
    images = {"BEFORE": [IMAGE_PATH], "AFTER": ["after.tif"]}
    maps = {"BEFORE": ["before_map.tif"], "AFTER": ["after_map.tif"]}
    single_bands = {"BEFORE": ["b0.tif"], "AFTER": ["b1.tif"]}
    supervised = {**images, "SIGNATURES": SIGNATURES_PATH}
    parameters_by_name = {
        "maps": maps,
        "maps, with report": {**maps, "REPORT": "r.html"},
        "maps, minimum mapping unit": {**maps, "MIN_PIXELS": 9},
        "maps in two CRSs": {**maps, "AFTER": ["geographic_map.tif"]},
        "post-classification comparison": {**supervised, "METHOD": Method.COMPARISON.value},
        "joint classification": supervised,
        "spectral": images,
        "SAR ratio, one band": {**single_bands, "METHOD": Method.SAR_RATIO.value},
    }
    for name, parameters in parameters_by_name.items():
        job = partial(run_algorithm, "detectchange", **parameters, OUTPUT="output.tif")
        print_timing(f"Change, {name}", job)


def benchmark_accuracy_assessment():
    """Time sampling and accuracy assessment, on the base image's class map."""
    maxlik.classify(IMAGE_PATH, SIGNATURES_PATH, "map.tif")
    job = partial(run_algorithm, "samplemap", INPUT="map.tif", OUTPUT="sample.gpkg")
    print_timing("Draw a sample", job)
    inputs = {"INPUT": "map.tif", "REFERENCE": POINTS_PATH, "FIELD": "code"}
    job = partial(run_algorithm, "assessaccuracy", **inputs, REPORT="r.html")
    print_timing(f"Assess, {N_POINTS:,} points", job)


def benchmark_interfaces():
    """Time classification through the Python API, a Processing model and `qgis_process`."""
    job = partial(maxlik.classify, IMAGE_PATH, SIGNATURES_PATH, "output.tif")
    print_timing("Classify, Python API", job)
    inputs = {"image": [IMAGE_PATH], "rois": ROI_PATH, "class_field": "code"}
    reference = {"reference": ROI_PATH, "reference_field": "code"}
    job = partial(qgis_app.run_processing_model, "train_classify_assess", **inputs, **reference)
    print_timing("Train, classify and assess, in a model", job)
    if qgis_app.has_qgis_process():
        run_qgis_process = qgis_app.QgisProcessRunner(Path.cwd(), PROJECT_ROOT)
        job = partial(run_qgis_process, "help", "maxlik:classify")
        print_timing("qgis_process, start-up only", job)
        arguments = f"INPUT={IMAGE_PATH}", f"SIGNATURES={SIGNATURES_PATH}", "OUTPUT=output.tif"
        job = partial(run_qgis_process, "run", "maxlik:classify", "--", *arguments)
        print_timing("Classify, qgis_process", job)


def run_benchmark():
    """Print one table of all selected code paths."""
    scene = SyntheticScene(IMAGE_SIZE, seed=1)
    write_base_inputs(scene)
    print_header("Code path", "Seconds", "Megapixels per second")
    benchmark_models()
    benchmark_training_options()
    benchmark_classification_options()
    benchmark_input_formats()
    benchmark_problem_sizes()
    benchmark_real_scenes()
    benchmark_missing_values()
    benchmark_dialog_defaults(IMAGE_SIZE)
    benchmark_dialog_defaults(SMALL_IMAGE_SIZE)
    benchmark_change_methods(scene)
    benchmark_accuracy_assessment()
    benchmark_interfaces()


if __name__ == "__main__":
    with use_temporary_working_directory():
        run_benchmark()
