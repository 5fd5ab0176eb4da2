"""Latency of the panel's live preview after an ROI edit or a pan, on a Sentinel-2-sized image."""

import os
import time
from functools import partial
from pathlib import Path

import numpy as np
from osgeo import gdal

from measure import print_header, print_row, use_temporary_working_directory
from support.gdal_io import GEOTRANSFORM
from support.gui_automation import RIGHT_BUTTON, GuiDriver, process_events, wait_until
from support.synthetic_scenes import SyntheticScene

IMAGE_SIZE = 10_980
CANVAS_WIDTH = 1200
CANVAS_HEIGHT = 900
PIXEL_SIZE_METRES = GEOTRANSFORM[1]
ROIS_PER_CLASS = 13
REPEAT_COUNT = 15
ROI_HALF_SIZE = 14  # in pixels
MAX_ROI_OFFSET = 400  # from the image's centre, in pixels, so that each ROI is on the canvas
# With the higher noise, training selects neighbourhood features and smoothing.
NOISE_SIGMAS_BY_SCENE = {"Clean": 30, "Noisy": 130}


def to_map_coordinates(column, row):
    """Return (x, y) for the pixel coordinates `column` and `row`."""
    return gdal.ApplyGeoTransform(GEOTRANSFORM, float(column), float(row))


def measure_latency(driver, action):
    """Return the milliseconds from `action()` until the first and the final preview are painted.

    They differ if a draft is shown first. QGIS renders the layers concurrently.
    """
    preview_rendered = driver.train_tab.preview_controller.preview_rendered
    paint_times = []

    def on_preview_rendered():
        driver.canvas.viewport().repaint()
        paint_times.append(time.perf_counter())

    preview_rendered.connect(on_preview_rendered)
    start_time = time.perf_counter()
    action()
    wait_until(lambda: paint_times)
    driver.wait_until_idle()
    preview_rendered.disconnect(on_preview_rendered)
    wait_until(lambda: not driver.canvas.isDrawing())
    process_events(100)
    return 1000 * (paint_times[0] - start_time), 1000 * (paint_times[-1] - start_time)


def measure_roi_latencies(driver, scene, rng):
    """Return the latencies of drawing ROIs in random parcels near the centre of `scene`.

    Each edit is undone afterwards, so that the number of ROIs is constant.
    """
    roi_layer = driver.train_tab.input_selector.roi_layer.layer
    latencies = []
    for _ in range(REPEAT_COUNT):
        offset = rng.integers(-MAX_ROI_OFFSET, MAX_ROI_OFFSET, 2)
        column, row = (IMAGE_SIZE // 2 + offset) // scene.parcel_size
        driver.train_tab.class_list.select_class(scene.parcel_labels[row, column])
        x, y = to_map_coordinates(
            (column + 0.5) * scene.parcel_size, (row + 0.5) * scene.parcel_size
        )
        driver.click_square_corners(x, y, ROI_HALF_SIZE * PIXEL_SIZE_METRES)
        latencies.append(measure_latency(driver, partial(driver.click_map, x, y, RIGHT_BUTTON)))
        measure_latency(driver, roi_layer.undoStack().undo)
    return latencies


def measure_view_latency(driver, center, map_units_per_pixel):
    """Return the latencies of centring the canvas on the pixel `center`, as (column, row)."""
    x, y = to_map_coordinates(*center)
    return measure_latency(driver, partial(driver.zoom_to_point, x, y, map_units_per_pixel))


def measure_pan_latencies(driver, start, step, map_units_per_pixel):
    """Return the latencies of pans by `step` pixels from `start`, each to an uncached area."""
    measure_view_latency(driver, start, map_units_per_pixel)
    centers = np.add(start, np.outer(range(1, REPEAT_COUNT + 1), step))
    return [measure_view_latency(driver, center, map_units_per_pixel) for center in centers]


def print_latencies(action_name, latencies):
    """Print a table row for `action_name`, from (first, final) `latencies` in milliseconds."""
    first_latencies, final_latencies = np.transpose(latencies)
    values = np.median(first_latencies), first_latencies.max(), np.median(final_latencies)
    print_row(action_name, *(f"{value:.0f}" for value in values))


def benchmark_scene(scene, image_path, roi_path):
    """Print the latency of each action in a new panel, with the image and ROIs of `scene`."""
    rng = np.random.default_rng(1)
    center = (IMAGE_SIZE // 2, IMAGE_SIZE // 2)
    driver = GuiDriver(CANVAS_WIDTH, CANVAS_HEIGHT)
    driver.canvas.setCachingEnabled(True)  # as in the QGIS application
    driver.add_layer(image_path)
    roi_layer_name = driver.add_layer(roi_path).name()
    driver.zoom_to_point(*to_map_coordinates(*center), PIXEL_SIZE_METRES)
    driver.open_panel()
    tab = driver.train_tab
    print_header("Action", "Median latency, ms", "Maximum", "Median until final")

    select_rois = partial(driver.select_combo_item, tab.input_selector.roi_combo, roi_layer_name)
    print_latencies("Select the ROI layer", [measure_latency(driver, select_rois)])
    driver.click_widget(tab.roi_toolbar.polygon_button)
    print_latencies("Add an ROI, at full resolution", measure_roi_latencies(driver, scene, rng))
    assert tab.preview_controller.decimation_factor == 1
    latencies = measure_pan_latencies(driver, (700, 1000), (600, 0), PIXEL_SIZE_METRES)
    print_latencies("Pan by half the view", latencies)
    latencies = measure_pan_latencies(driver, (700, 2000), (600, 500), PIXEL_SIZE_METRES)
    print_latencies("Pan diagonally", latencies)

    full_extent_resolution = IMAGE_SIZE / CANVAS_HEIGHT * PIXEL_SIZE_METRES
    latency = measure_view_latency(driver, center, full_extent_resolution)
    print_latencies("Zoom to the full extent", [latency])
    print_latencies("Add an ROI, zoomed out", measure_roi_latencies(driver, scene, rng))
    latencies = measure_pan_latencies(driver, (4000, 5000), (200, 50), full_extent_resolution)
    print_latencies("Pan, zoomed out", latencies)
    assert tab.preview_controller.decimation_factor > 1
    print(f"\nTraining selected: {dict(tab.preview_controller.preview_model.signatures.notes)}")
    driver.close()


def write_scene(scene, directory):
    """Write `scene` to the new `directory`, and return the paths of its image and of its ROIs."""
    directory.mkdir()
    roi_path = scene.write_rois(directory / "rois.gpkg", ROIS_PER_CLASS)
    image_path = scene.write_image(directory / "image.tif")
    dataset = gdal.Open(str(image_path), gdal.GA_Update)
    dataset.BuildOverviews("AVERAGE", [2, 4, 8, 16, 32])
    del dataset
    os.sync()
    return image_path, roi_path


def run_benchmark():
    """Print a table of latencies for each scene."""
    for name, noise_sigma in NOISE_SIGMAS_BY_SCENE.items():
        scene = SyntheticScene(IMAGE_SIZE, n_bands=10, n_classes=8, noise_sigma=noise_sigma)
        image_path, roi_path = write_scene(scene, Path.cwd() / name)
        print(f"\n{name} scene\n")
        benchmark_scene(scene, image_path, roi_path)


if __name__ == "__main__":
    with use_temporary_working_directory():
        run_benchmark()
