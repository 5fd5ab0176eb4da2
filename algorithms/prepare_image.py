"""The Processing algorithm `maxlik:prepareimage`."""

from __future__ import annotations

from qgis.core import QgsProcessingParameterEnum, QgsProcessingParameterMultipleLayers

from ..ml_plugin.common import limits
from ..ml_plugin.common.options import SPECTRAL_INDEX_BANDS
from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection, SourceType
from .adapters.resources import tr
from .base import MaxlikAlgorithm


class PrepareImageAlgorithm(MaxlikAlgorithm):
    """Converts satellite products to one cloud-masked reflectance raster."""

    ALGORITHM_ID = "prepareimage"

    def displayName(self) -> str:
        return tr("Prepare an image")

    def tags(self) -> list[str]:
        return tr(
            "Landsat,Sentinel-2,HLS,PlanetScope,reflectance,cloud mask,mosaic,stack,clip,NDVI"
        ).split(",")

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr(
                "Converts satellite products to one multiband raster that is ready for "
                "classification."
            ),
            tr(
                "Add each product as it was downloaded: its zip or tar archive, its directory, its "
                "metadata file or any of its band files. Landsat 4 to 9, Sentinel-2, HLS and "
                "PlanetScope are supported."
            ),
            tr(
                "The output is reflectance with common band names, so that signatures apply across "
                "dates and sensors. Cloud, cloud shadow and fill pixels are nodata."
            ),
            tr(
                "Several scenes are mosaicked. Each pixel comes from the first scene that is "
                "cloud-free there, so list the best scene first. For change detection, prepare "
                "each date separately."
            ),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        main.add_parameter(
            QgsProcessingParameterMultipleLayers(
                "PRODUCTS", tr("Satellite products"), SourceType.TypeFile, optional=True
            ),
            tr("The archive, directory, metadata file or any band file of each product."),
        )
        main.add_mask(tr("Clip to mask"))
        main.add_parameter(
            QgsProcessingParameterEnum(
                "INDICES",
                tr("Spectral indices"),
                list(SPECTRAL_INDEX_BANDS),
                allowMultiple=True,
                optional=True,
            ),
            tr(
                "Indices to add as bands: vegetation (NDVI), water (NDWI), built-up (NDBI), burn "
                "ratio (NBR) and moisture (NDMI)."
            ),
        )
        main.add_parameter(
            QgsProcessingParameterMultipleLayers(
                "EXTRA", tr("Additional rasters"), SourceType.TypeRaster, optional=True
            ),
            tr(
                "Rasters to stack as additional bands, such as elevation. Without satellite "
                "products, they are mosaicked or stacked."
            ),
        )
        advanced.add_float(
            "RESOLUTION",
            tr("Output pixel size"),
            tr(
                "In the units of the image's CRS, usually metres. The default is the finest "
                "resolution of the bands."
            ),
            limits.NON_NEGATIVE_RANGE,
        )
        advanced.add_mask_clouds()
        main.add_raster_output(
            "OUTPUT",
            tr("Prepared image"),
            tr("A GeoTIFF of reflectance from 0 to 1, displayed as a natural colour composite."),
        )

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.prepare_image import prepare_image
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_image_parameter, read_paths_parameter
        from .adapters.vector_layers import read_mask_parameter

        outputs = AlgorithmOutputs(invocation, ["OUTPUT"])
        has_extra_rasters = bool(invocation.get_raw_value("EXTRA"))  # an empty list is unset
        result = prepare_image(
            read_paths_parameter(invocation, "PRODUCTS"),
            extra=read_image_parameter(invocation, "EXTRA") if has_extra_rasters else None,
            mask=read_mask_parameter(invocation),
            resolution=invocation.get_optional_float("RESOLUTION"),
            mask_clouds=invocation.get_boolean("MASK_CLOUDS"),
            indices=invocation.get_enum_indices("INDICES"),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        return outputs.finalize_results(result.qml_styles)
