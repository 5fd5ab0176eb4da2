"""The Processing algorithm `maxlik:train`."""

from __future__ import annotations

from ..ml_plugin.common import limits
from ..ml_plugin.common.options import (
    GUI_DEFAULTS,
    Covariance,
    ModelType,
    NeighbourhoodUse,
    SarScale,
)
from .adapters.invocation import AlgorithmInvocation, ProcessingValues
from .adapters.parameters import ParameterSection, SourceType
from .adapters.recent_inputs import recent_inputs
from .adapters.resources import tr
from .base import MaxlikAlgorithm


class TrainAlgorithm(MaxlikAlgorithm):
    """Fits class signatures to the pixels of training ROIs or of a label raster."""

    ALGORITHM_ID = "train"

    def displayName(self) -> str:
        return tr("Train signatures")

    def tags(self) -> list[str]:
        return tr("supervised,land cover,MLC,training,ROI,signature,separability,gsg").split(",")

    def get_help_paragraphs(self) -> list[str]:
        return [
            tr(
                "Computes the spectral signature of each class from training areas (regions of "
                "interest, ROIs)."
            ),
            tr(
                "Select one multiband image or several band files. Then select the ROI layer and "
                "the field that contains the class code or name. Digitise at least three ROIs per "
                "class, distributed across the image."
            ),
            tr(
                "Save the signature file for Maximum likelihood classification and Detect change. "
                "The training report lists the ROIs to correct."
            ),
            tr(
                "The model and the other settings are selected by cross-validation. To reproduce "
                "the results of ArcGIS, ENVI or GRASS, set Covariance estimator to Per class "
                "(standard maximum likelihood)."
            ),
        ]

    def initAlgorithm(self, config: object = None) -> None:
        main, advanced = ParameterSection(self), ParameterSection(self, is_advanced=True)
        main.add_input_image()
        main.add_feature_source(
            "ROIS",
            tr("Training areas (ROIs)"),
            tr("Polygons, points or lines, in any CRS."),
            SourceType.TypeVectorAnyGeometry,
            gui_default=recent_inputs.roi_layer_id,
        )
        main.add_field(
            "FIELD",
            tr("Class field"),
            tr("Integers are used as class codes. Class names are numbered in alphabetical order."),
            parent_name="ROIS",
            default="class",
            gui_default=recent_inputs.class_field,
        )
        main.add_enum(
            "MODEL",
            tr("Model"),
            tr(
                "A Gaussian mixture suits multimodal classes, and Student's t suits classes with "
                "outliers. Gamma and Fisher are for SAR, and assume independent bands."
            ),
            _get_model_labels(),
            gui_default=ModelType.BEST.value,
        )
        _add_advanced_parameters(advanced)
        main.add_signature_output(optional=False)
        main.add_vector_output(
            "SUSPECTS",
            tr("Suspect ROIs"),
            tr(
                "Possibly mislabelled ROIs, which cross-validation assigns to another class, each "
                "with the reason."
            ),
            SourceType.TypeVectorPolygon,
        )
        main.add_report_output(
            tr("Training report"),
            tr("Class separability, cross-validation accuracy, and the ROIs to correct."),
        )

    def run_job(self, invocation: AlgorithmInvocation) -> ProcessingValues:
        from ..ml_plugin.jobs.train.job import train
        from .adapters.output_layers import AlgorithmOutputs
        from .adapters.raster_layers import read_class_map_parameter, read_image_parameter
        from .adapters.vector_layers import read_rois_parameter

        outputs = AlgorithmOutputs(invocation, ["OUTPUT", "SUSPECTS", "REPORT"])
        train(
            read_image_parameter(invocation, "INPUT"),
            read_rois_parameter(invocation),
            labels=read_class_map_parameter(invocation, "LABELS"),
            bands=invocation.get_optional_string("BANDS"),
            model=invocation.get_enum("MODEL", ModelType),
            covariance=invocation.get_enum("COVARIANCE", Covariance),
            max_components=invocation.get_integer("MAX_COMPONENTS"),
            sar_scale=invocation.get_enum("SAR_SCALE", SarScale),
            looks=invocation.get_optional_float("LOOKS"),
            neighbourhood=invocation.get_enum("NEIGHBOURHOOD", NeighbourhoodUse),
            refine=invocation.get_boolean("REFINE"),
            **outputs.job_arguments,
            **invocation.execution_options,
        )
        results = outputs.finalize_results()
        recent_inputs.record_invocation(invocation, signatures_path=results.get("OUTPUT"))
        return results


def get_model_display_names() -> list[str]:
    """Return the translated label of each `MODEL` option, in the order of `ModelType`."""
    model_labels = _get_model_labels()
    return [model_labels[model_type] for model_type in ModelType]


def _get_model_labels() -> dict[ModelType, str]:
    """Return the translated label of each `MODEL` option."""
    return {
        ModelType.GAUSSIAN: tr("Gaussian"),
        ModelType.MIXTURE: tr("Gaussian mixture"),
        ModelType.STUDENT: tr("Student's t"),
        ModelType.GAMMA: tr("Gamma (SAR)"),
        ModelType.FISHER: tr("Fisher (SAR)"),
        ModelType.BEST: tr("Best by cross-validation"),
    }


def _add_advanced_parameters(section: ParameterSection) -> None:
    """Add the optional inputs and the model's hyperparameters to `section`."""
    section.add_enum(
        "COVARIANCE",
        tr("Covariance estimator"),
        tr(
            "Automatic shrinkage regularises the covariance matrices, for few training pixels, "
            "many bands or constant bands."
        ),
        {
            Covariance.AUTOMATIC: tr("Automatic shrinkage"),
            Covariance.PER_CLASS: tr("Per class (standard maximum likelihood)"),
            Covariance.POOLED: tr("Pooled"),
            Covariance.DIAGONAL: tr("Diagonal (naive Bayes)"),
        },
    )
    section.add_enum(
        "NEIGHBOURHOOD",
        tr("Neighbourhood features"),
        tr(
            "Adds the local means of the bands as features. Training then also selects the "
            "smoothing weight."
        ),
        {
            NeighbourhoodUse.NONE: tr("None"),
            NeighbourhoodUse.CHOSEN: tr("Selected by cross-validation"),
            NeighbourhoodUse.ALWAYS: tr("Always"),
        },
        gui_default=GUI_DEFAULTS.neighbourhood,
    )
    section.add_raster(
        "LABELS",
        tr("Label raster"),
        tr(
            "A raster of class codes to use instead of ROIs. Nodata is unlabelled, and so is 0 "
            "unless it has a class name."
        ),
    )
    section.add_field(
        "GROUP_FIELD",
        tr("Group field"),
        tr(
            "Each value of the class field is fitted as a sub-class, and the map shows its group "
            "(information class)."
        ),
        parent_name="ROIS",
    )
    section.add_field(
        "NAME_FIELD",
        tr("Class name field"),
        tr("The class names, if the class field contains codes."),
        parent_name="ROIS",
    )
    section.add_field(
        "COLOR_FIELD",
        tr("Class colour field"),
        tr("Hexadecimal or RGB colours, such as #1b7837 or 27,120,55."),
        parent_name="ROIS",
    )
    section.add_bands()
    section.add_mask_clouds()
    section.add_cloud_mask_options()
    section.add_nodata_options()
    section.add_boolean(
        "REFINE",
        tr("Refine with unlabelled pixels (self-training)"),
        tr(
            "Semi-supervised training on the image. The ROIs keep at least half of the total "
            "weight."
        ),
    )
    section.add_integer(
        "MAX_COMPONENTS",
        tr("Maximum components"),
        tr(
            "The maximum number of Gaussian mixture components per class. The number is selected "
            "from the training pixels."
        ),
        limits.N_COMPONENTS_RANGE,
        default=4,
    )
    section.add_sar_scale()
    section.add_float(
        "LOOKS",
        tr("SAR number of looks"),
        tr(
            "The equivalent number of looks (ENL). If it is not set, it is estimated for each "
            "class."
        ),
        limits.NON_NEGATIVE_RANGE,
    )
