"""Train, classify and detect change on the simulated example data, in a headless QGIS.

The command-line argument is the output directory.
"""

from __future__ import annotations

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from qgis.core import QgsApplication

PROJECT_ROOT = Path(__file__).resolve().parents[1]
EXAMPLE_DATA_DIRECTORY = PROJECT_ROOT / "resources" / "sample"


def import_plugin_package() -> ModuleType:
    """Import the checkout as `maxlik`, as QGIS does, whatever the name of its directory."""
    spec = importlib.util.spec_from_file_location("maxlik", PROJECT_ROOT / "__init__.py")
    if spec is None or spec.loader is None:
        sys.exit(f"The plugin package cannot be imported from {PROJECT_ROOT}.")
    package = sys.modules["maxlik"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def run_algorithm(name: str, output_path: Path, **inputs: object) -> None:
    """Run `maxlik:<name>` on `inputs`, and print the paths of `output_path` and of its report."""
    import processing

    outputs = {"OUTPUT": str(output_path), "REPORT": str(output_path.with_suffix(".html"))}
    for path in processing.run(f"maxlik:{name}", {**inputs, **outputs}).values():
        print(" ", path)


def run_example_workflow(output_directory: Path) -> None:
    """Write signatures, a class map, a change map and their reports to `output_directory`."""
    before = [str(EXAMPLE_DATA_DIRECTORY / "simulated_before.tif")]
    after = [str(EXAMPLE_DATA_DIRECTORY / "simulated_after.tif")]
    rois = str(EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson")
    signatures_path = output_directory / "signatures.json"
    class_map_path = output_directory / "classes.tif"
    change_map_path = output_directory / "change.tif"
    signatures = str(signatures_path)

    output_directory.mkdir(parents=True, exist_ok=True)
    print("Results for the simulated example data:")
    run_algorithm("train", signatures_path, INPUT=before, ROIS=rois, FIELD="class")
    run_algorithm("classify", class_map_path, INPUT=before, SIGNATURES=signatures, SMOOTHING=1)
    run_algorithm(
        "detectchange", change_map_path, BEFORE=before, AFTER=after, SIGNATURES=signatures
    )


def main(output_directory: Path) -> None:
    """Start QGIS with the plugin, and write the example results to `output_directory`."""
    app = QgsApplication([], False)
    app.initQgis()
    sys.path.append(str(Path(app.pkgDataPath()) / "python" / "plugins"))  # contains `processing`
    plugin = import_plugin_package().classFactory(None)
    plugin.initProcessing()
    run_example_workflow(output_directory)
    plugin.unload()
    app.exitQgis()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
