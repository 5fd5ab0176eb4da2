"""The Processing algorithm `maxlik:zonalareas`."""

from __future__ import annotations

from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection, SourceType
from .adapters.resources import tr
from .base import AssessmentAlgorithm


class ZonalAreasAlgorithm(AssessmentAlgorithm):
    """Tabulates the area of each class of a map in each polygon zone."""

    ALGORITHM_ID = "zonalareas"

    def displayName(self) -> str:
        return tr("Areas by zone")

    def tags(self) -> list[str]:
        return tr("zonal histogram,tabulate area,hectares,districts,statistics").split(",")

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr("Tabulates the area in hectares of each class or transition in each zone."),
            tr(
                "The zones can be in any CRS, and can overlap. Features with the same name form "
                "one zone. Without a zone layer, the areas of the entire map are computed."
            ),
            tr(
                "The areas are based on pixel counts. For area estimates with confidence "
                "intervals, use Assess accuracy."
            ),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        main.add_input_class_map()
        main.add_feature_source(
            "ZONES",
            tr("Zone layer"),
            tr("A pixel is counted in every polygon that contains its centre."),
            SourceType.TypeVectorPolygon,
        )
        main.add_field(
            "ZONE_FIELD",
            tr("Zone field"),
            tr(
                "The field that contains the zone names. If it is not set, each feature is a zone, "
                "identified by its feature ID."
            ),
            parent_name="ZONES",
        )
        advanced.add_nodata_options(include_keep_zeros=False)
        main.add_vector_output(
            "OUTPUT", tr("Areas by zone"), tr("One row for each class that occurs in each zone.")
        )
        main.add_report_output(
            tr("Zonal areas report"), tr("A map of the zones, and the class areas in each zone.")
        )

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.zonal_areas import zonal_areas
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_image_parameter
        from .adapters.vector_layers import read_features_parameter

        outputs = AlgorithmOutputs(invocation, ["OUTPUT", "REPORT"])
        zonal_areas(
            read_image_parameter(invocation, "INPUT"),
            read_features_parameter(invocation, "ZONES", "ZONE_FIELD"),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        return outputs.finalize_results()
