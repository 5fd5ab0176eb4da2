"""Check that class maps and change maps are identical on every platform.

Each run saves its maps in the directory that is its argument, and fails if any pixel differs from
the maps that other runs saved there.
"""

import sys
from pathlib import Path

import numpy as np
from osgeo import gdal

from measure import use_temporary_working_directory
from support import EXAMPLE_DATA_DIRECTORY, real_datasets
from support.gdal_io import read_raster
from support.real_datasets import REAL_DATA_DIRECTORY

import maxlik


def write_simulated_maps():
    """Write a class map and a change map of the example data."""
    before_path = EXAMPLE_DATA_DIRECTORY / "simulated_before.tif"
    after_path = EXAMPLE_DATA_DIRECTORY / "simulated_after.tif"
    signatures = maxlik.train(before_path, EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson")
    maxlik.classify(before_path, signatures, "simulated.tif")
    maxlik.detect_change(before_path, after_path, "simulated_joint.tif", signatures=signatures)


def write_real_class_maps():
    """Write class maps of three real scenes, without and with smoothing."""
    # Carolina's bands have an unnamed equivalent of its ROIs' CRS, which old PROJ versions offset
    # by 0.8 m. The CRS is overridden, so that the comparison does not depend on PROJ's database.
    for scene, crs in (
        (real_datasets.LANDSAT5, None),
        (real_datasets.SENTINEL2, None),
        (real_datasets.CAROLINA, "EPSG:3358"),
    ):
        image = [maxlik.Raster(path, crs) for path in scene.image_paths]
        signatures = maxlik.train(image, scene.roi_path, scene.class_field)
        maxlik.classify(image, signatures, f"{scene.directory_name}.tif")
        maxlik.classify(image, signatures, f"{scene.directory_name}_smoothed.tif", smoothing=1)


def write_real_change_maps():
    """Write a change map of a real pair with each method."""
    scene = real_datasets.CHIAPAS
    clouds = maxlik.Clouds(band=8, values="2,4")
    image_paths = sorted((REAL_DATA_DIRECTORY / scene.directory_name).glob("*.gtif"))
    images = [maxlik.Image(path, clouds=clouds) for path in image_paths]
    signatures = maxlik.train(images[0], scene.roi_path, scene.class_field)
    for method in ("comparison", "joint"):
        maxlik.detect_change(*images, f"chiapas_{method}.tif", signatures=signatures, method=method)
    maxlik.detect_change(*real_datasets.TAIZHOU_PATHS[:2], "taizhou.tif")
    maxlik.detect_change(*real_datasets.OTTAWA_PATHS[:2], "ottawa.tif", method="sar_ratio")


def compute_maps():
    """Return this platform's maps (n_rows, n_columns) by name."""
    with use_temporary_working_directory():
        write_simulated_maps()
        if REAL_DATA_DIRECTORY.exists():
            write_real_class_maps()
            write_real_change_maps()
        else:
            print(f"Skipping the real scenes, which are not in {REAL_DATA_DIRECTORY}.")
        return {path.stem: read_raster(path) for path in Path().glob("*.tif")}


def compare_platforms(output_directory):
    """Compare this platform's maps with those in `output_directory`, and add them to it.

    Exit with an error that lists each differing map and its number of differing pixels.
    """
    output_directory.mkdir(exist_ok=True)
    maps = compute_maps()
    mismatch_lines = []
    for archive_path in sorted(output_directory.glob("*.npz")):
        saved_maps = np.load(archive_path)
        counts = {name: int((saved_maps[name] != codes).sum()) for name, codes in maps.items()}
        n_mismatches = sum(counts.values())
        print(f"{n_mismatches} pixels of {len(maps)} maps differ from {archive_path.stem}'s.")
        mismatch_lines += [f"{name}: {count}" for name, count in counts.items() if count]
    np.savez(output_directory / f"GDAL {gdal.__version__}.npz", **maps)
    if mismatch_lines:
        sys.exit("\n".join(mismatch_lines))


if __name__ == "__main__":
    compare_platforms(Path(sys.argv[1]).resolve())
