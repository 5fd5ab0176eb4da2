"""Time `prepareimage` on a full-size simulated Sentinel-2 product, beside decoding its bands.

A command-line argument, such as 1024, replaces ESA's JPEG 2000 tile sizes in every band.
"""

import sys
from pathlib import Path

import numpy as np

from measure import (
    measure_algorithm,
    measure_seconds,
    print_header,
    print_row,
    use_temporary_working_directory,
)
from support import synthetic_products
from support.gdal_io import read_raster
from support.synthetic_scenes import SyntheticScene

IMAGE_SIZE = 10_980
PIXEL_SIZE_METRES = 10
CLOUD_FRACTION = 0.1  # of the parcels
NOISE_SIGMA = 40  # in digital numbers, so that the bands compress as real ones do
DIGITAL_NUMBER_OFFSET = 1000
# Values of the scene classification layer. The three from vegetation upwards are clear.
SCL_VEGETATION = 4
SCL_CLOUD = 9


def write_product(directory, block_sizes):
    """Write a product of 400 m parcels with `block_sizes` in `directory`, and return its path."""
    band_names = list(synthetic_products.SENTINEL2_RESOLUTIONS_METRES)
    scene = SyntheticScene(IMAGE_SIZE, n_bands=len(band_names), n_classes=8)
    cloud_mask = scene.rng.random(scene.parcel_labels.shape) < CLOUD_FRACTION

    def generate_band(name, resolution_metres):
        n_rows = IMAGE_SIZE * PIXEL_SIZE_METRES // resolution_metres
        parcel_size_metres = PIXEL_SIZE_METRES * scene.parcel_size
        parcel_indices = np.arange(n_rows) * resolution_metres // parcel_size_metres
        if name == "SCL":
            parcel_codes = np.where(cloud_mask, SCL_CLOUD, SCL_VEGETATION + scene.parcel_labels % 3)
            return parcel_codes.astype("u1")[parcel_indices][:, parcel_indices]
        class_means = DIGITAL_NUMBER_OFFSET + scene.means[:, band_names.index(name)]
        values = class_means[scene.parcel_labels].astype("f4")[parcel_indices][:, parcel_indices]
        values += NOISE_SIGMA * scene.rng.standard_normal(values.shape, np.float32)
        return values.astype("u2")

    return synthetic_products.write_sentinel2_product(
        directory, generate_band, block_sizes=block_sizes
    )


def decode_bands(product_path):
    """Read the files of `product_path` that `prepareimage` uses, with GDAL on all cores."""
    for path in product_path.rglob("*.jp2"):
        if "B09" not in path.name:
            read_raster(path)


def run_benchmark(block_size=None):
    """Print the times for a product with JPEG 2000 tiles of `block_size`, or else ESA's."""
    block_sizes = synthetic_products.SENTINEL2_BLOCK_SIZES
    if block_size:
        block_sizes = dict.fromkeys(block_sizes, block_size)
    product_path = write_product(Path.cwd(), block_sizes)
    output_path = Path.cwd() / "prepared.tif"
    decoding_seconds = measure_seconds(decode_bands, product_path)
    measurement = measure_algorithm("prepareimage", 0, PRODUCTS=[product_path], OUTPUT=output_path)
    print_header("Decoding, s", "Preparing, s", "Ratio", "MB over idle", "Output, MB")
    print_row(
        f"{decoding_seconds:.1f}",
        f"{measurement['first']:.1f}",
        f"{measurement['first'] / decoding_seconds:.2f}",
        f"{measurement['memory']:.0f}",
        f"{output_path.stat().st_size / 2**20:,.0f}",
    )


if __name__ == "__main__":
    with use_temporary_working_directory():
        run_benchmark(int(sys.argv[1]) if sys.argv[1:] else None)
