"""Time and peak memory on images up to a full Sentinel-2 tile. It needs about 15 GB of disk."""

import os
import subprocess
import sys

from osgeo import gdal

from measure import measure_algorithm, print_header, print_row, use_temporary_working_directory
from support import qgis_app
from support.synthetic_scenes import SyntheticScene

from maxlik.ml_plugin.common.options import RuleSpace

IMAGE_SIZES = (3472, 10_980)  # a tenth of a tile's pixels, and a full tile
N_BANDS = 10
N_CLASSES = 12

PLUGIN_LOAD_SCRIPT = """
import time
from unittest import mock
import support, qgis.core, qgis.gui
app = qgis.core.QgsApplication([], True)
app.initQgis()
window = qgis.gui.QgsMapCanvas()
iface = mock.Mock(mainWindow=lambda: window, activeLayer=lambda: None)
iface.currentLayerChanged = window.currentLayerChanged
start_time = time.perf_counter()
import maxlik
plugin = maxlik.classFactory(iface)
plugin.initGui()
print(f"\\nLoading the plugin: {1000 * (time.perf_counter() - start_time):.0f} ms", flush=True)
"""


def print_measurement(row_name, algorithm, **parameters):
    """Print the time and peak memory of one run of `algorithm` with `parameters`."""
    measurement = measure_algorithm(algorithm, 0, **parameters)
    print_row(row_name, f"{measurement['first']:.1f}", f"{measurement['memory']:.0f}")


def read_last_value(path):
    """Return the last pixel of the last band of `path`, which shows that the file is complete."""
    dataset = gdal.Open(path)
    band = dataset.GetRasterBand(dataset.RasterCount)
    return band.ReadAsArray(dataset.RasterXSize - 1, dataset.RasterYSize - 1, 1, 1).item()


def run_benchmark():
    """Print measurements of classification at each size, and of other jobs at the largest."""
    print_header(f"Job, on {N_BANDS} bands and {N_CLASSES} classes", "Seconds", "MB over idle")
    classify_parameters = {"INPUT": ["before.tif"], "SIGNATURES": "s.json", "OUTPUT": "output.tif"}
    for size in IMAGE_SIZES:
        scene = SyntheticScene(size, N_BANDS, N_CLASSES)
        image = [scene.write_image("before.tif")]
        roi_path = scene.write_rois(f"{size}.gpkg")
        qgis_app.run_algorithm("train", INPUT=image, ROIS=roi_path, FIELD="code", OUTPUT="s.json")
        print_measurement(f"Classify {size:,}² pixels", "classify", **classify_parameters)

    gdal.Translate("strips.tif", "before.tif").FlushCache()
    rule_images = {"RULE_IMAGES": "rules.tif", "RULE_SPACE": RuleSpace.LOG_LIKELIHOODS.value}
    for row_name, overrides in (
        ("With input in strips", {"INPUT": ["strips.tif"]}),
        ("With smoothing", {"SMOOTHING": 1}),
        ("With log-likelihood rule images", rule_images),
    ):
        print_measurement(row_name, "classify", **{**classify_parameters, **overrides})
    gigabytes, last_value = os.path.getsize("rules.tif") / 2**30, read_last_value("rules.tif")
    os.remove("rules.tif")
    os.remove("strips.tif")

    scene.simulate_change()
    images = {"BEFORE": ["before.tif"], "AFTER": [scene.write_image("after.tif")]}
    parameters = {**images, "OUTPUT": "output.tif", "REPORT": "r.html"}
    print_measurement("Spectral change", "detectchange", **parameters, MIN_PIXELS=9)
    print_measurement("Joint classification", "detectchange", **parameters, SIGNATURES="s.json")
    print(f"\nThe rule images took {gigabytes:.1f} GB, and their last value is {last_value:.1f}.")
    subprocess.run([sys.executable, "-c", PLUGIN_LOAD_SCRIPT], check=False)


if __name__ == "__main__":
    with use_temporary_working_directory():
        run_benchmark()
