"""The Processing provider, which lists the algorithms in the Processing Toolbox."""

from qgis.core import QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from .adapters.resources import get_icon_path, load_icon, tr
from .assess_accuracy import AssessAccuracyAlgorithm
from .classify import ClassifyAlgorithm
from .cluster import ClusterAlgorithm
from .detect_change import DetectChangeAlgorithm
from .prepare_image import PrepareImageAlgorithm
from .refine_map import RefineMapAlgorithm
from .sample_map import SampleMapAlgorithm
from .train import TrainAlgorithm
from .zonal_areas import ZonalAreasAlgorithm

_ALGORITHM_CLASSES = (
    PrepareImageAlgorithm,
    TrainAlgorithm,
    ClusterAlgorithm,
    ClassifyAlgorithm,
    DetectChangeAlgorithm,
    RefineMapAlgorithm,
    ZonalAreasAlgorithm,
    SampleMapAlgorithm,
    AssessAccuracyAlgorithm,
)


class MaxlikProvider(QgsProcessingProvider):
    """The provider of the `maxlik:` algorithms, whose raster outputs are GeoTIFFs."""

    def id(self) -> str:
        return "maxlik"

    def name(self) -> str:
        return tr("Maximum Likelihood")

    def icon(self) -> QIcon:
        return load_icon("maxlik")

    def svgIconPath(self) -> str:
        return get_icon_path("maxlik")

    def loadAlgorithms(self) -> None:
        for algorithm_class in _ALGORITHM_CLASSES:
            self.addAlgorithm(algorithm_class())

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return ["tif", "tiff"]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        """Return the GDAL driver of each extension. QGIS 4 calls this instead of the above."""
        return [("GTiff", "tif"), ("GTiff", "tiff")]
