"""The Processing algorithm `maxlik:cluster`."""

from __future__ import annotations

from ..ml_plugin.common import limits
from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection
from .adapters.recent_inputs import recent_inputs
from .adapters.resources import tr
from .base import MaxlikAlgorithm


class ClusterAlgorithm(MaxlikAlgorithm):
    """Performs unsupervised classification of an image."""

    ALGORITHM_ID = "cluster"

    def displayName(self) -> str:
        return tr("Find spectral clusters")

    def tags(self) -> list[str]:
        return tr("unsupervised,Iso Cluster,ISODATA,k-means,i.cluster,Gaussian mixture").split(",")

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr(
                "Groups the pixels of an image into spectral clusters (unsupervised "
                "classification, without ROIs)."
            ),
            tr(
                "Set the number of clusters to two or three times the number of classes that you "
                "need. Then inspect the map, and name and merge the clusters with Merge classes "
                "and clean up."
            ),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        main.add_input_image()
        main.add_integer(
            "CLASSES",
            tr("Number of clusters"),
            tr("Clusters are numbered in order of increasing brightness."),
            limits.N_CLUSTERS_RANGE,
            default=10,
        )
        advanced.add_integer(
            "SEED",
            tr("Random seed"),
            tr("The same seed gives the same clusters."),
            limits.NON_NEGATIVE_RANGE,
            default=0,
        )
        advanced.add_bands()
        advanced.add_mask()
        advanced.add_mask_clouds()
        advanced.add_cloud_mask_options()
        advanced.add_nodata_options()
        main.add_signature_output(optional=True)
        main.add_raster_output("MAP", tr("Clusters"), tr("A GeoTIFF with class names and colours."))
        main.add_report_output(
            tr("Classification report"), tr("A map preview, the class areas and the parameters.")
        )

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.cluster import cluster
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_image_parameter
        from .adapters.vector_layers import read_mask_parameter

        outputs = AlgorithmOutputs(invocation, ["OUTPUT", "MAP", "REPORT"])
        result = cluster(
            read_image_parameter(invocation, "INPUT"),
            classes=invocation.get_integer("CLASSES"),
            seed=invocation.get_integer("SEED"),
            bands=invocation.get_optional_string("BANDS"),
            mask=read_mask_parameter(invocation),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        results = outputs.finalize_results(result.qml_styles)
        recent_inputs.record_invocation(invocation, signatures_path=results.get("OUTPUT"))
        return results
