"""Generate the simulated two-date example data in `sample/`. None of it is observed data.

A river runs through forest and farmland, past a town. By the second date, which has another gain
and a haze offset, the town has grown and some forest has been cleared. Each date is written as one
image and as a Sentinel-2 product, and the second product has a cloud.

All functions draw from `RNG`, so the files depend on the order of the calls.
"""

from __future__ import annotations

import json
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from osgeo import gdal, gdal_array, osr
from scipy import ndimage

OUTPUT_DIRECTORY = Path(__file__).parent / "sample"
HEIGHT = 270
WIDTH = 360
PIXEL_SIZE_METRES = 20
PIXEL_AREA_SQUARE_METRES = PIXEL_SIZE_METRES**2
ORIGIN_X = 500_000
ORIGIN_Y = 5_000_000
EPSG_CODE = 32633
BAND_NAMES = ("B4 red", "B3 green", "B2 blue", "B8 near infrared", "B11 shortwave infrared")

WATER, FOREST, CROPLAND, BUILT_UP, BARE_SOIL = range(5)
CLASS_NAMES = ("Water", "Forest", "Cropland", "Built-up", "Bare soil")
CLASS_COLORS = ("#4477aa", "#117733", "#b5bd4c", "#cc6677", "#e6d3a3")
CLASS_SPECTRA = np.array(  # (n_classes, n_bands), in 8-bit values
    [
        [30, 48, 66, 22, 12],
        [32, 52, 36, 130, 62],
        [62, 82, 50, 150, 100],
        [98, 94, 92, 104, 122],
        [114, 98, 74, 122, 150],
    ]
)
CLASS_TEXTURE_SIGMAS = (0.03, 0.07, 0.03, 0.13, 0.04)  # relative to the spectrum
POINT_SPREAD_SIGMA = 0.45  # in pixels
SENSOR_NOISE_SIGMA = 2

DIGITAL_NUMBER_SCALE = 20  # from the 8-bit image to a product
DIGITAL_NUMBER_OFFSET = 1000
CLOUD_DIGITAL_NUMBER = 6000
N_SENTINEL2_BANDS = 13
# Values of the Sentinel-2 scene classification layer.
SCL_CLOUD_SHADOW = 3
SCL_UNCLASSIFIED = 7
SCL_CLOUD = 9

ROIS_PER_CLASS = 8
ROI_SIZE = 7  # in pixels
MIN_ROI_SPACING = 9  # between centres, in pixels
N_REFERENCE_POINTS = 400
# For forest loss, other change, a buffer around change, and stable land.
STRATUM_SAMPLE_SIZES = (100, 60, 120, 320)

RNG = np.random.RandomState(4)
ROWS, COLUMNS = np.mgrid[:HEIGHT, :WIDTH]


class Feature(NamedTuple):
    """The parts of a GeoJSON feature."""

    geometry_type: str
    coordinates: Any
    properties: dict[str, Any]


def generate_random_field(sigma: float) -> np.ndarray:
    """Return a Gaussian random field (HEIGHT, WIDTH) of unit variance, smoothed by `sigma`."""
    noise = ndimage.gaussian_filter(RNG.standard_normal((HEIGHT, WIDTH)), sigma)
    return np.asarray(noise / noise.std())


def generate_land_cover() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the before labels, the after labels and the parcel ids, each (HEIGHT, WIDTH)."""
    # The parcels and roads follow a rotated coordinate system.
    rotated_x, rotated_y = COLUMNS + 0.25 * ROWS, ROWS - 0.25 * COLUMNS + 100
    parcel_columns = rotated_x // 22
    parcel_ids = (parcel_columns * 40 + (rotated_y + 7 * (parcel_columns % 3)) // 15).astype(int)
    parcel_variates = RNG.random_sample(parcel_ids.max() + 1)[parcel_ids]
    road_mask = (abs(rotated_y - 215) < 0.8) | (abs(rotated_x - 296) < 0.8)

    river_offset = ROWS - 150 - 38 * np.sin(COLUMNS / 47) + 0.12 * COLUMNS
    river_distance = abs(river_offset - 2 * generate_random_field(12))
    forest_noise = generate_random_field(22) + 0.2 * generate_random_field(4)
    forest_score = forest_noise + (110 - ROWS) / 70 + (120 - COLUMNS) / 160
    town_distance = np.hypot(ROWS - 178, (COLUMNS - 250) / 1.3) + 4 * generate_random_field(5)
    lake_distance = np.hypot(ROWS - 222, (COLUMNS - 62) / 1.6) + 3 * generate_random_field(7)
    water_mask = (river_distance < 3.5) | (lake_distance < 19)
    forest_mask = (forest_score > 0) | (river_distance < 8 + 2 * generate_random_field(6))
    farmland_labels = np.where(parcel_variates < 0.2, BARE_SOIL, CROPLAND)
    before_labels = np.select(
        [water_mask, road_mask | (town_distance < 24), forest_mask],
        [WATER, BUILT_UP, FOREST],
        farmland_labels,
    )

    clearable_mask = (forest_score < 1.3) & (COLUMNS < 250) & (river_distance > 12)
    cleared_mask = forest_mask & clearable_mask & (parcel_variates > 0.62)
    bare_mask = cleared_mask & (parcel_variates > 0.85)
    after_labels = np.select(
        [water_mask, road_mask | (town_distance < 38), bare_mask, forest_mask & ~cleared_mask],
        [WATER, BUILT_UP, BARE_SOIL, FOREST],
        farmland_labels,
    )
    return before_labels, after_labels, parcel_ids


def generate_textures(parcel_ids: np.ndarray) -> np.ndarray:
    """Return relative deviations from the class spectra (n_classes, n_bands, HEIGHT, WIDTH).

    Cropland and bare soil also vary between the `parcel_ids` (HEIGHT, WIDTH).
    """
    n_parcels = parcel_ids.max() + 1
    parcel_effects = RNG.normal(0, 0.04, (len(BAND_NAMES), n_parcels))
    parcel_effects += RNG.normal(0, 0.07, n_parcels)
    illumination = 0.03 * generate_random_field(9)
    textures = []
    for label, sigma in enumerate(CLASS_TEXTURE_SIGMAS):
        common_noise = generate_random_field(0.7)
        band_noise = np.array([generate_random_field(0.8) for _ in BAND_NAMES])
        texture = illumination + sigma * (common_noise + 0.45 * band_noise)
        if label in (CROPLAND, BARE_SOIL):
            texture += parcel_effects[:, parcel_ids]
        textures.append(texture)
    return np.array(textures)


def write_image(
    name: str, labels: np.ndarray, textures: np.ndarray, gain: float, haze: float
) -> None:
    """Write the 8-bit image `simulated_<name>.tif` of `labels` (HEIGHT, WIDTH).

    `textures` is the result of `generate_textures`. `gain` scales the values, and `haze` is added.
    """
    spectra = CLASS_SPECTRA[labels].transpose(2, 0, 1).astype(float)
    bands = ndimage.gaussian_filter(spectra, (0, POINT_SPREAD_SIGMA, POINT_SPREAD_SIGMA))
    bands *= 1 + np.take_along_axis(textures, labels[None, None], axis=0)[0]
    bands = gain * bands + haze + RNG.normal(0, SENSOR_NOISE_SIGMA, bands.shape)

    path = str(OUTPUT_DIRECTORY / f"simulated_{name}.tif")
    options = ["COMPRESS=DEFLATE", "PREDICTOR=2", "INTERLEAVE=BAND", "PHOTOMETRIC=MINISBLACK"]
    driver = gdal.GetDriverByName("GTiff")
    dataset = driver.Create(path, WIDTH, HEIGHT, len(BAND_NAMES), gdal.GDT_Byte, options)
    spatial_reference = osr.SpatialReference()
    spatial_reference.ImportFromEPSG(EPSG_CODE)
    dataset.SetSpatialRef(spatial_reference)
    dataset.SetGeoTransform((ORIGIN_X, PIXEL_SIZE_METRES, 0, ORIGIN_Y, 0, -PIXEL_SIZE_METRES))
    dataset.SetMetadataItem("TIFFTAG_IMAGEDESCRIPTION", "Simulated sample scene")
    dataset.WriteArray(bands.round().clip(1, 255).astype(np.uint8))
    for band_number, band_name in enumerate(BAND_NAMES, 1):
        dataset.GetRasterBand(band_number).SetDescription(band_name)


def write_product(name: str, year: int, has_offset: bool, cloud_mask: np.ndarray) -> None:
    """Write the image `simulated_<name>.tif` as a zipped Sentinel-2 L2A product of `year`.

    `has_offset` adds the radiometric offset of recent processing baselines. The cloud in
    `cloud_mask` (HEIGHT, WIDTH) casts a shadow to its north-west.
    """
    image = gdal.Open(str(OUTPUT_DIRECTORY / f"simulated_{name}.tif"))
    shadow_mask = np.roll(cloud_mask, (-9, -12), (0, 1)) & ~cloud_mask
    digital_numbers = DIGITAL_NUMBER_SCALE * image.ReadAsArray().astype(np.uint16)
    digital_numbers[:, cloud_mask] = CLOUD_DIGITAL_NUMBER
    digital_numbers[:, shadow_mask] //= 3
    digital_numbers += DIGITAL_NUMBER_OFFSET * has_offset
    band_numbers = [int(band_name.split()[0].removeprefix("B")) for band_name in BAND_NAMES]
    bands = {f"B{number:02d}": values for number, values in zip(band_numbers, digital_numbers)}
    bands["SCL"] = np.select(
        [cloud_mask, shadow_mask], [SCL_CLOUD, SCL_CLOUD_SHADOW], SCL_UNCLASSIFIED
    ).astype(np.uint8)

    file_prefix = f"T33TWM_{year}0601T100031"
    contents_by_filename = {"MTD_MSIL2A.xml": format_metadata(file_prefix, has_offset).encode()}
    with tempfile.TemporaryDirectory() as directory:
        for band_name, values in bands.items():
            path = Path(directory, f"{file_prefix}_{band_name}_{PIXEL_SIZE_METRES}m.tif")
            gdal_array.SaveArray(values, str(path), prototype=image).FlushCache()
            contents_by_filename[path.name] = path.read_bytes()
    with zipfile.ZipFile(OUTPUT_DIRECTORY / f"simulated_download_{year}.zip", "w") as archive:
        for filename, content in contents_by_filename.items():
            archive.writestr(zipfile.ZipInfo(filename), content, zipfile.ZIP_DEFLATED, 9)


def format_metadata(file_prefix: str, has_offset: bool) -> str:
    """Return the product metadata XML for `file_prefix`, with band offsets if `has_offset`."""
    offset_elements = "".join(
        f'<BOA_ADD_OFFSET band_id="{band_id}">{-DIGITAL_NUMBER_OFFSET}</BOA_ADD_OFFSET>'
        for band_id in range(N_SENTINEL2_BANDS if has_offset else 0)
    )
    return (
        f"<Simulated><IMAGE_FILE>{file_prefix}</IMAGE_FILE>"
        f"<BOA_QUANTIFICATION_VALUE>10000</BOA_QUANTIFICATION_VALUE>{offset_elements}</Simulated>"
    )


def write_features(name: str, features: Sequence[Feature]) -> None:
    """Write `features` to `simulated_<name>.geojson`, one per line."""
    crs = json.dumps({"type": "name", "properties": {"name": f"urn:ogc:def:crs:EPSG::{EPSG_CODE}"}})
    lines = ",\n".join(
        json.dumps(
            {
                "type": "Feature",
                "properties": feature.properties,
                "geometry": {"type": feature.geometry_type, "coordinates": feature.coordinates},
            }
        )
        for feature in features
    )
    text = f'{{"type": "FeatureCollection", "crs": {crs}, "features": [\n{lines}\n]}}\n'
    (OUTPUT_DIRECTORY / f"simulated_{name}.geojson").write_text(text)


def to_map_coordinates(row: float, column: float) -> list[int]:
    """Return [x, y] in integer metres for the pixel coordinates `row` and `column`."""
    return [int(ORIGIN_X + column * PIXEL_SIZE_METRES), int(ORIGIN_Y - row * PIXEL_SIZE_METRES)]


def build_point(row: int, column: int, properties: dict[str, Any]) -> Feature:
    """Return a point with `properties`, at the centre of the pixel in `row` and `column`."""
    return Feature("Point", to_map_coordinates(row + 0.5, column + 0.5), properties)


def build_polygon(vertices: Sequence[tuple[int, int]], properties: dict[str, Any]) -> Feature:
    """Return a polygon with `properties`, from an unclosed ring of (row, column) `vertices`."""
    ring = [to_map_coordinates(*vertex) for vertex in (*vertices, vertices[0])]
    return Feature("Polygon", [ring], properties)


def write_rois(labels: np.ndarray) -> None:
    """Write separate square ROIs at random, each within one class of `labels` (HEIGHT, WIDTH)."""
    rois = []
    for label, (name, color) in enumerate(zip(CLASS_NAMES, CLASS_COLORS)):
        interior_mask = ndimage.binary_erosion(labels == label, np.ones((ROI_SIZE, ROI_SIZE)))
        centers: list[np.ndarray] = []
        for candidate in RNG.permutation(np.argwhere(interior_mask)):
            if all(abs(candidate - center).max() >= MIN_ROI_SPACING for center in centers):
                centers.append(candidate)
            if len(centers) == ROIS_PER_CLASS:
                break
        for center in centers:
            top, left = center - ROI_SIZE // 2
            bottom, right = top + ROI_SIZE, left + ROI_SIZE
            vertices = [(top, left), (top, right), (bottom, right), (bottom, left)]
            rois.append(build_polygon(vertices, {"class": name, "color": color}))
    write_features("rois", rois)


def write_reference_sample(labels: np.ndarray) -> None:
    """Write a simple random sample of points, with their classes in `labels` (HEIGHT, WIDTH)."""
    flat_indices = RNG.choice(HEIGHT * WIDTH, N_REFERENCE_POINTS, replace=False)
    points = [
        build_point(row, column, {"reference": CLASS_NAMES[labels[row, column]]})
        for row, column in zip(*np.divmod(flat_indices, WIDTH))
    ]
    write_features("reference", points)


def write_districts() -> None:
    """Write three polygons that partition the scene, and meet near its centre."""
    center, west, east, south = (130, 170), (105, 0), (120, WIDTH), (HEIGHT, 150)
    districts = [
        build_polygon([(0, 0), (0, WIDTH), east, center, west], {"name": "North"}),
        build_polygon([center, east, (HEIGHT, WIDTH), south], {"name": "South-east"}),
        build_polygon([west, center, south, (HEIGHT, 0)], {"name": "South-west"}),
    ]
    write_features("districts", districts)


def write_change_sample(before_labels: np.ndarray, after_labels: np.ndarray) -> None:
    """Write a stratified random sample of the transitions from `before_labels` to `after_labels`.

    The strata come from an imperfect change map, which omits changes that are one pixel wide.
    """
    change_mask = ndimage.binary_opening(before_labels != after_labels, np.ones((2, 2)))
    buffer_mask = ndimage.binary_dilation(change_mask, np.ones((5, 5)))
    forest_loss_mask = change_mask & (before_labels == FOREST)
    strata = np.select([forest_loss_mask, change_mask, buffer_mask], [1, 2, 3], 4)
    points = []
    for stratum, sample_size in enumerate(STRATUM_SAMPLE_SIZES, 1):
        pixel_coordinates = np.argwhere(strata == stratum)
        design_fields = {
            "stratum": stratum,
            "stratum_ha": to_hectares(len(pixel_coordinates)),
            "stratum_px": len(pixel_coordinates),
        }
        for row, column in RNG.permutation(pixel_coordinates)[:sample_size]:
            before_name = CLASS_NAMES[before_labels[row, column]]
            after_name = CLASS_NAMES[after_labels[row, column]]
            properties = {"reference": f"{before_name} > {after_name}", **design_fields}
            points.append(build_point(row, column, properties))
    write_features("change_reference", [points[index] for index in RNG.permutation(len(points))])


def to_hectares(n_pixels: int) -> float:
    """Return the area of `n_pixels` in hectares."""
    return n_pixels * PIXEL_AREA_SQUARE_METRES / 1e4


def main() -> None:
    """Write all example files, and print the true area of forest loss."""
    before_labels, after_labels, parcel_ids = generate_land_cover()
    textures = generate_textures(parcel_ids)
    write_image("before", before_labels, textures, gain=1, haze=0)
    write_image("after", after_labels, textures, gain=0.88, haze=14)
    write_rois(before_labels)
    write_reference_sample(before_labels)
    cloud_mask = np.hypot(ROWS - 62, (COLUMNS - 300) / 1.5) + 3 * generate_random_field(5) < 15
    write_product("before", 2019, has_offset=False, cloud_mask=np.zeros_like(cloud_mask))
    write_product("after", 2023, has_offset=True, cloud_mask=cloud_mask)
    write_districts()
    write_change_sample(before_labels, after_labels)
    forest_loss_mask = (before_labels == FOREST) & (after_labels != FOREST)
    print(f"The true forest loss is {to_hectares(forest_loss_mask.sum()):.1f} ha.")


if __name__ == "__main__":
    main()
