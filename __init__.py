"""Maximum likelihood classification and change detection, as a QGIS plugin and as a library.

Each public name is imported on first use, so that QGIS loads the plugin without numpy or scipy.
"""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # for editors and type checkers, which do not run `__getattr__`
    from .ml_plugin.common.errors import (
        BandError as BandError,
        Cancelled as Cancelled,
        ChangeDetectionError as ChangeDetectionError,
        ClassError as ClassError,
        CloudMaskError as CloudMaskError,
        GeoreferencingError as GeoreferencingError,
        LimitError as LimitError,
        MaxlikError as MaxlikError,
        NoValidPixelsError as NoValidPixelsError,
        OutputError as OutputError,
        ParameterError as ParameterError,
        ProductError as ProductError,
        RadiometryError as RadiometryError,
        ReadError as ReadError,
        SampleDesignError as SampleDesignError,
        SignatureFileError as SignatureFileError,
        TrainingError as TrainingError,
    )
    from .ml_plugin.common.feedback import Feedback as Feedback
    from .ml_plugin.core.classification.signatures import Signatures as Signatures
    from .ml_plugin.io.geo.crs import Transformation as Transformation
    from .ml_plugin.io.image.image import Image as Image
    from .ml_plugin.io.image.image_spec import Clouds as Clouds
    from .ml_plugin.io.raster.dataset import Raster as Raster
    from .ml_plugin.io.signatures.formats import (
        load_signatures as load_signatures,
        save_signatures as save_signatures,
    )
    from .ml_plugin.io.vector.features import Features as Features
    from .ml_plugin.jobs.assess_accuracy.job import (
        AssessAccuracyResult as AssessAccuracyResult,
        assess_accuracy as assess_accuracy,
    )
    from .ml_plugin.jobs.base import Result as Result
    from .ml_plugin.jobs.classify.job import ClassifyResult as ClassifyResult, classify as classify
    from .ml_plugin.jobs.cluster import ClusterResult as ClusterResult, cluster as cluster
    from .ml_plugin.jobs.detect_change.job import (
        DetectChangeResult as DetectChangeResult,
        detect_change as detect_change,
    )
    from .ml_plugin.jobs.prepare_image import (
        PrepareImageResult as PrepareImageResult,
        prepare_image as prepare_image,
    )
    from .ml_plugin.jobs.refine_map import (
        RefineMapResult as RefineMapResult,
        refine_map as refine_map,
    )
    from .ml_plugin.jobs.sample_map import (
        SampleMapResult as SampleMapResult,
        sample_map as sample_map,
    )
    from .ml_plugin.jobs.train.job import train as train
    from .ml_plugin.jobs.zonal_areas import (
        ZonalAreasResult as ZonalAreasResult,
        zonal_areas as zonal_areas,
    )

    __version__: str

# When QGIS reloads a plugin, it unloads only the modules that `import` statements loaded. Any
# submodule that exists before this package does is therefore stale, and would mix two versions.
if "_EXPORTS_BY_MODULE" not in globals():
    for _stale_name in [name for name in sys.modules if name.startswith(f"{__name__}.")]:
        del sys.modules[_stale_name]

_EXPORTS_BY_MODULE = {
    "common.errors": [
        "MaxlikError",
        "Cancelled",
        "ParameterError",
        "LimitError",
        "ReadError",
        "SignatureFileError",
        "ProductError",
        "OutputError",
        "GeoreferencingError",
        "BandError",
        "CloudMaskError",
        "RadiometryError",
        "NoValidPixelsError",
        "ClassError",
        "TrainingError",
        "ChangeDetectionError",
        "SampleDesignError",
    ],
    "common.feedback": ["Feedback"],
    "core.classification.signatures": ["Signatures"],
    "io.geo.crs": ["Transformation"],
    "io.image.image": ["Image"],
    "io.image.image_spec": ["Clouds"],
    "io.raster.dataset": ["Raster"],
    "io.signatures.formats": ["load_signatures", "save_signatures"],
    "io.vector.features": ["Features"],
    "jobs.assess_accuracy.job": ["assess_accuracy", "AssessAccuracyResult"],
    "jobs.base": ["Result"],
    "jobs.classify.job": ["classify", "ClassifyResult"],
    "jobs.cluster": ["cluster", "ClusterResult"],
    "jobs.detect_change.job": ["detect_change", "DetectChangeResult"],
    "jobs.prepare_image": ["prepare_image", "PrepareImageResult"],
    "jobs.refine_map": ["refine_map", "RefineMapResult"],
    "jobs.sample_map": ["sample_map", "SampleMapResult"],
    "jobs.train.job": ["train"],
    "jobs.zonal_areas": ["zonal_areas", "ZonalAreasResult"],
}
__all__ = [name for names in _EXPORTS_BY_MODULE.values() for name in names]

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module(".ml_plugin.common.version", __name__).read_plugin_version()
        for module_name, names in _EXPORTS_BY_MODULE.items():
            if name in names:
                hook = import_module(".ml_plugin.common.layer_conversion", __name__)
                hook.set_layer_converter(_convert_qgis_layer)
                return getattr(import_module(f".ml_plugin.{module_name}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _convert_qgis_layer(value: object, field_names: Sequence[str | None]) -> object:
    """Return a QGIS layer as a library input, and any other `value` unchanged.

    A value can be a layer only if QGIS is already imported, so this never imports it.
    """
    qgis_core = sys.modules.get("qgis.core")
    if qgis_core is None or not isinstance(value, qgis_core.QgsMapLayer):
        return value
    from .algorithms.adapters.console_layers import convert_map_layer

    return convert_map_layer(value, field_names)


def __dir__() -> list[str]:
    return [*__all__, "__version__", "classFactory"]


def classFactory(iface: object) -> object:  # noqa: N802
    """Return the plugin for the QGIS interface `iface`. QGIS calls this to load the plugin."""
    from .gui.plugin import MaxlikPlugin

    return MaxlikPlugin(iface)
