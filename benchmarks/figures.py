"""Time `refinemap` beside GDAL's sieve filter, and `zonalareas` beside QGIS's zonal histogram."""

import numpy as np
from osgeo import gdal
from qgis.analysis import QgsNativeAlgorithms
from qgis.core import QgsApplication
from scipy.spatial import Voronoi

from measure import (
    measure_algorithm,
    measure_seconds,
    print_header,
    print_row,
    use_temporary_working_directory,
)
from support import qgis_app
from support.gdal_io import GEOTRANSFORM, read_raster, write_raster, write_vector
from support.synthetic_scenes import SyntheticScene

IMAGE_SIZE = 6000
N_ZONES = 1000
MIN_PIXELS = 10
NOISE_FRACTION = 0.1  # of the pixels of the noisy map, which get a random class
CREATION_OPTIONS = ["TILED=YES", "COMPRESS=DEFLATE"]
ZONES_PATH = "zones.gpkg"


def write_class_maps(scene):
    """Write the class map of `scene` and a noisy copy, and return their paths by name."""
    image = [scene.write_image("image.tif")]
    roi_path = scene.write_rois("rois.gpkg")
    qgis_app.run_algorithm("train", INPUT=image, ROIS=roi_path, FIELD="code", OUTPUT="s.json")
    qgis_app.run_algorithm("classify", INPUT=image, SIGNATURES="s.json", OUTPUT="map.tif")
    codes = read_raster("map.tif")
    noise_mask = scene.rng.random(codes.shape, np.float32) < NOISE_FRACTION
    codes[noise_mask] = scene.rng.integers(1, scene.n_classes + 1, noise_mask.sum())
    write_raster("noisy.tif", codes, nodata=255, options=CREATION_OPTIONS)
    return {"Classified": "map.tif", "Noisy": "noisy.tif"}


def write_zones(rng):
    """Write the Voronoi cells of `N_ZONES` points from `rng` to `ZONES_PATH`.

    The points are reflected in each edge of the map, so that the cells end at those edges.
    """
    points = rng.uniform(0, IMAGE_SIZE, (N_ZONES, 2))
    reflections = [
        points * (-1, 1),
        points * (1, -1),
        points * (-1, 1) + (2 * IMAGE_SIZE, 0),
        points * (1, -1) + (0, 2 * IMAGE_SIZE),
    ]
    diagram = Voronoi(np.vstack([points, *reflections]))
    origin_x, pixel_width, _, origin_y, _, pixel_height = GEOTRANSFORM
    vertices = diagram.vertices * (pixel_width, pixel_height) + (origin_x, origin_y)
    polygons = []
    for region_index in diagram.point_region[:N_ZONES]:
        ring = vertices[diagram.regions[region_index]]
        polygons.append("POLYGON((" + ",".join(f"{x} {y}" for x, y in (*ring, ring[0])) + "))")
    write_vector(ZONES_PATH, polygons, name=range(N_ZONES))


def run_gdal_sieve(map_path):
    """Sieve `map_path` as QGIS's Sieve tool does, but in process and with maxlik's compression."""
    source = gdal.Open(map_path)
    output = gdal.GetDriverByName("GTiff").Create(
        "sieved.tif", IMAGE_SIZE, IMAGE_SIZE, 1, gdal.GDT_Byte, [*CREATION_OPTIONS, "ZLEVEL=1"]
    )
    band = source.GetRasterBand(1)
    gdal.SieveFilter(band, band.GetMaskBand(), output.GetRasterBand(1), MIN_PIXELS, 8)
    output.FlushCache()


def run_zonal_histogram(map_path):
    """Run QGIS's zonal histogram on `map_path`."""
    algorithm = QgsApplication.processingRegistry().createAlgorithmById("native:zonalhistogram")
    qgis_app.run_algorithm(
        algorithm, INPUT_RASTER=map_path, INPUT_VECTOR=ZONES_PATH, OUTPUT="histogram.gpkg"
    )


def print_comparison(job_name, map_name, measurement, peer_name, peer_seconds):
    """Print a table row that compares the `measurement` of a job with `peer_seconds`."""
    seconds = measurement["seconds"]
    cells = f"{seconds:.2f}", f"{measurement['memory']:.0f}"
    peer_cells = peer_name, f"{peer_seconds:.2f}", f"{peer_seconds / seconds:.1f}×"
    print_row(job_name, map_name, *cells, *peer_cells)


def run_benchmark():
    """Print the times of both jobs and of their peers, on both class maps."""
    qgis_app.start_qgis()
    if not QgsApplication.processingRegistry().providerById("native"):
        QgsApplication.processingRegistry().addProvider(QgsNativeAlgorithms())
    scene = SyntheticScene(IMAGE_SIZE)
    map_paths = write_class_maps(scene)
    write_zones(scene.rng)
    print_header("Job", "Map", "Seconds", "MB over idle", "Peer", "Seconds", "Ratio")
    for map_name, path in map_paths.items():
        measurement = measure_algorithm(
            "refinemap", INPUT=path, MIN_PIXELS=MIN_PIXELS, OUTPUT="output.tif"
        )
        peer_seconds = min(measure_seconds(run_gdal_sieve, path) for _ in range(3))
        print_comparison("Sieve", map_name, measurement, "GDAL sieve", peer_seconds)
    for map_name, path in map_paths.items():
        measurement = measure_algorithm(
            "zonalareas", INPUT=path, ZONES=ZONES_PATH, ZONE_FIELD="name", OUTPUT="output.gpkg"
        )
        peer_seconds = measure_seconds(run_zonal_histogram, path)
        print_comparison("Zonal areas", map_name, measurement, "QGIS zonal histogram", peer_seconds)


if __name__ == "__main__":
    with use_temporary_working_directory():
        run_benchmark()
