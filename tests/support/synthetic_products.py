"""Simulated satellite products, with the providers' file names and the metadata that we read."""

import numpy as np
from osgeo import gdal, gdal_array

from .gdal_io import UTM_CRS, create_spatial_reference, write_raster

# Values of the QA_PIXEL band.
LANDSAT_FILL = 1
LANDSAT_CLEAR = 21824
LANDSAT_CLOUD = 22280

SENTINEL2_RESOLUTIONS_METRES = {
    "B01": 60,
    "B02": 10,
    "B03": 10,
    "B04": 10,
    "B05": 20,
    "B06": 20,
    "B07": 20,
    "B08": 10,
    "B8A": 20,
    "B09": 60,
    "B11": 20,
    "B12": 20,
}
SENTINEL2_BLOCK_SIZES = {10: 1024, 20: 640, 60: 192}  # ESA's JPEG 2000 tile sizes, by resolution
_LANDSAT_SCALE = 2.75e-5
_LANDSAT_OFFSET = -0.2
_CLOUD_REFLECTANCE = 0.8
_N_SENTINEL2_BANDS = 13
_FIRST_BASELINE_WITH_OFFSETS = "0400"


def write_landsat_product(
    directory,
    reflectance,
    cloud_mask=None,
    path_row_date="190028_20200601",
    mission="LC08",
    **geotiff_options,
):
    """Write a Landsat Collection 2 Level-2 product, and return its `directory`.

    `reflectance` is (n_bands, n_rows, n_columns), with NaN for fill. `cloud_mask` is
    (n_rows, n_columns). `path_row_date` and `mission` are parts of the product identifier.
    """
    directory.mkdir(parents=True, exist_ok=True)
    product_id = f"{mission}_L2SP_{path_row_date}_20200901_02_T1"
    band_numbers = range(1, 8) if mission == "LC08" else (1, 2, 3, 4, 5, 7)
    fill_mask = np.isnan(reflectance[0])
    if cloud_mask is None:
        cloud_mask = np.zeros(fill_mask.shape, bool)
    for band_number, band in zip(band_numbers, reflectance):
        scaled = (np.where(cloud_mask, _CLOUD_REFLECTANCE, band) - _LANDSAT_OFFSET) / _LANDSAT_SCALE
        digital_numbers = np.where(fill_mask, 0, scaled).round().astype("u2")
        path = directory / f"{product_id}_SR_B{band_number}.TIF"
        write_raster(path, digital_numbers, nodata=0, **geotiff_options)
    quality = np.select([fill_mask, cloud_mask], [LANDSAT_FILL, LANDSAT_CLOUD], LANDSAT_CLEAR)
    write_raster(directory / f"{product_id}_QA_PIXEL.TIF", quality.astype("u2"), **geotiff_options)
    return directory


def write_sentinel2_product(
    directory, generate_band, baseline="0509", block_sizes=SENTINEL2_BLOCK_SIZES, level="2A"
):
    """Write a Sentinel-2 product of `level` and `baseline` in `directory`, and return its path.

    `generate_band(name, resolution_metres)` returns the digital numbers of a band. `block_sizes`
    has the JPEG 2000 tile size for each resolution.
    """
    is_level_2a = level == "2A"
    product_name = f"S2A_MSIL{level}_20230601T100031_N{baseline}_R122_T33TWM_20230601T150000.SAFE"
    product_directory = directory / product_name
    granule_name = f"L{level}_T33TWM_A041475_20230601T100030"
    image_directory = product_directory / "GRANULE" / granule_name / "IMG_DATA"
    file_prefix = "T33TWM_20230601T100031"
    resolutions = dict(SENTINEL2_RESOLUTIONS_METRES)
    if is_level_2a:
        resolutions["SCL"] = 20
    for name, resolution in resolutions.items():
        if is_level_2a:
            path = image_directory / f"R{resolution}m" / f"{file_prefix}_{name}_{resolution}m.jp2"
        else:
            path = image_directory / f"{file_prefix}_{name}.jp2"
        write_jpeg2000(path, generate_band(name, resolution), resolution, block_sizes[resolution])

    offset_tag = "BOA_ADD_OFFSET" if is_level_2a else "RADIO_ADD_OFFSET"
    scale_tag = "BOA_QUANTIFICATION_VALUE" if is_level_2a else "QUANTIFICATION_VALUE"
    n_offsets = _N_SENTINEL2_BANDS if baseline >= _FIRST_BASELINE_WITH_OFFSETS else 0
    offset_elements = "".join(
        f'<{offset_tag} band_id="{band_id}">-1000</{offset_tag}>' for band_id in range(n_offsets)
    )
    (product_directory / f"MTD_MSIL{level}.xml").write_text(
        f"<product><IMAGE_FILE>{file_prefix}_B02</IMAGE_FILE>"
        f'<{scale_tag} unit="none">10000</{scale_tag}>{offset_elements}</product>'
    )
    return product_directory


def write_jpeg2000(path, values, resolution_metres, block_size=1024):
    """Write `values` to `path` as lossless JPEG 2000, in tiles of `block_size` pixels a side."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source = gdal_array.OpenArray(values)
    source.SetGeoTransform((500_000, resolution_metres, 0, 5_000_000, 0, -resolution_metres))
    source.SetProjection(create_spatial_reference(UTM_CRS).ExportToWkt())
    options = ["REVERSIBLE=YES", "QUALITY=100"]
    options += [f"BLOCKXSIZE={block_size}", f"BLOCKYSIZE={block_size}"]
    gdal.GetDriverByName("JP2OpenJPEG").CreateCopy(str(path), source, options=options)


def read_reflectance(path):
    """Return the bands of `path` by name, or else by number, scaled and with NaN for nodata."""
    dataset = gdal.Open(str(path))
    bands_by_name = {}
    for band_number in range(1, dataset.RasterCount + 1):
        band = dataset.GetRasterBand(band_number)
        values = band.ReadAsArray() * (band.GetScale() or 1.0) + (band.GetOffset() or 0)
        valid_mask = band.GetMaskBand().ReadAsArray() > 0
        bands_by_name[band.GetDescription() or band_number] = np.where(valid_mask, values, np.nan)
    return bands_by_name
