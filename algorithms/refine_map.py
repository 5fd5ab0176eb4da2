"""The Processing algorithm `maxlik:refinemap`."""

from __future__ import annotations

from ..ml_plugin.common import limits
from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection, SourceType
from .adapters.resources import tr
from .base import AssessmentAlgorithm


class RefineMapAlgorithm(AssessmentAlgorithm):
    """Reclassifies, sieves and polygonises a class map or a change map."""

    ALGORITHM_ID = "refinemap"

    def displayName(self) -> str:
        return tr("Merge classes and clean up")

    def tags(self) -> list[str]:
        return tr("reclassify,group,sieve,minimum mapping unit,polygonize,forest loss").split(",")

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr(
                "Merges the classes of a map, removes small regions (sieve), and converts the "
                "result to polygons."
            ),
            tr(
                "Each row of Class groups has a new class name and the classes to merge, such as "
                '"Open" and "Grass; Bare". On a change map, "Forest loss" and "Forest > *" merges '
                "all transitions from forest. Unlisted classes are unchanged."
            ),
            tr(
                "A reference sample that was labelled for the input map can also assess the output "
                "map."
            ),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        main.add_input_class_map()
        main.add_groups(
            tr(
                "A new class name, and the codes or names of the classes to merge, separated by "
                "semicolons."
            )
        )
        main.add_integer(
            "MIN_PIXELS",
            tr("Minimum mapping unit (pixels)"),
            tr(
                "A smaller region is merged into the neighbouring region with the longest shared "
                "boundary."
            ),
            limits.MIN_PIXELS_RANGE,
            default=1,
        )
        advanced.add_nodata_options(include_keep_zeros=False)
        main.add_raster_output(
            "OUTPUT", tr("Refined map"), tr("A GeoTIFF with class names and colours.")
        )
        main.add_vector_output(
            "POLYGONS",
            tr("Polygons"),
            tr("One feature per connected region, with its class and its area in hectares."),
            SourceType.TypeVectorPolygon,
        )

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.refine_map import refine_map
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_image_parameter

        outputs = AlgorithmOutputs(invocation, ["OUTPUT", "POLYGONS"])
        result = refine_map(
            read_image_parameter(invocation, "INPUT"),
            groups=invocation.get_matrix_pairs("GROUPS"),
            min_pixels=invocation.get_integer("MIN_PIXELS"),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        return outputs.finalize_results(result.qml_styles)
