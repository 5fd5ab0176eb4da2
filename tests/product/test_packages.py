"""The last commit, installed outside the checkout as a plugin zip, as a wheel and from git."""

import configparser
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import PROJECT_ROOT

pytestmark = pytest.mark.skipif(
    not (PROJECT_ROOT / ".git").exists(), reason="packages are built from git"
)

REPOSITORY_URL = f"git+{PROJECT_ROOT.as_uri()}"
OFFLINE_PIP_OPTIONS = ("--no-deps", "--no-build-isolation", "--no-index")
# The rules of the QGIS plugin repository.
MAX_ZIP_BYTES = 25e6
FORBIDDEN_MEMBER_PATTERN = r"/\.|/tests/|/benchmarks/|\.(pyc|so|dll|exe|sh)$"
REQUIRED_METADATA_KEYS = (
    "name",
    "qgisminimumversion",
    "description",
    "about",
    "version",
    "author",
    "email",
    "repository",
    "tracker",
)

LIBRARY_SCRIPT = """
import pathlib, sys, maxlik
directory = pathlib.Path(maxlik.__file__).parent / "resources" / "sample"
before, after = directory / "simulated_before.tif", directory / "simulated_after.tif"
signatures = maxlik.train(before, directory / "simulated_rois.geojson", "class", report="r.html")
maxlik.classify(before, signatures, "map.tif")
assert len(maxlik.detect_change(before, after, signatures=signatures).table) > 5
assert "site" in directory.parts
assert not any(name.startswith(("qgis", "dask")) for name in sys.modules)
"""
LOAD_PLUGIN_SCRIPT = """
import os, sys, qgis.core, qgis.utils
app = qgis.core.QgsApplication([], False)
app.initQgis()
sys.path.append(os.path.join(app.pkgDataPath(), "python", "plugins"))
qgis.utils.plugin_paths = [os.path.abspath("site")]
qgis.utils.updateAvailablePlugins()
assert qgis.utils.loadPlugin("maxlik") and qgis.utils.startProcessingPlugin("maxlik")
"""
PLUGIN_SCRIPT = f"""{LOAD_PLUGIN_SCRIPT}
assert "scipy" not in sys.modules and "maxlik.ml_plugin.io" not in sys.modules
import processing
image = ["site/maxlik/resources/sample/simulated_before.tif"]
rois = "site/maxlik/resources/sample/simulated_rois.geojson"
processing.run("maxlik:train", dict(INPUT=image, ROIS=rois, FIELD="class", OUTPUT="s.json"))
processing.run("maxlik:classify", dict(INPUT=image, SIGNATURES="s.json", OUTPUT="plugin.tif"))
os._exit(0)
"""
# With a stale `MaxlikError` class, the error of a missing file would be reported as a traceback.
RELOAD_PLUGIN_SCRIPT = f"""{LOAD_PLUGIN_SCRIPT}
import maxlik, processing
maxlik.classify, maxlik.train  # triggers the lazy imports
old_modules = {{name: module for name, module in sys.modules.items() if name.startswith("maxlik")}}
assert qgis.utils.unloadPlugin("maxlik")
assert qgis.utils.loadPlugin("maxlik") and qgis.utils.startProcessingPlugin("maxlik")
assert [name for name, module in old_modules.items() if sys.modules.get(name) is module] == []
try:
    processing.run("maxlik:classify", dict(INPUT=["none.tif"], SIGNATURES="s", OUTPUT="m.tif"))
except qgis.core.QgsProcessingException as error:
    assert "none.tif" in str(error) and "Traceback" not in str(error), error
    os._exit(0)
os._exit(1)
"""


def run_command(*command, **options):
    """Assert that `command` succeeds. `options` are passed to `subprocess.run`."""
    process = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert process.returncode == 0, process.stdout + process.stderr


def run_pip(subcommand, *arguments):
    run_command(sys.executable, "-m", "pip", subcommand, *OFFLINE_PIP_OPTIONS, *arguments)


def run_script_with_installed_package(script):
    """Run the Python `script` in a new process, which imports `maxlik` from ./site."""
    search_path = os.pathsep.join([str(Path("site").resolve()), os.environ.get("PYTHONPATH", "")])
    run_command(sys.executable, "-c", script, env={**os.environ, "PYTHONPATH": search_path})


def build_zip():
    run_command("bash", str(PROJECT_ROOT / "run"), "zip", str(Path("maxlik.zip").resolve()))
    return zipfile.ZipFile("maxlik.zip")


@pytest.mark.parametrize("package_format", ["zip", "wheel", "git"])
def test_installed_package_writes_the_same_map_as_library_and_as_plugin(package_format):
    if package_format == "zip":
        build_zip().extractall("site")
    elif package_format == "wheel":
        run_pip("wheel", REPOSITORY_URL)
        run_pip("install", "--target", "site", *map(str, Path().glob("*.whl")))
    else:
        run_pip("install", "--target", "site", REPOSITORY_URL)
    run_script_with_installed_package(LIBRARY_SCRIPT)
    run_script_with_installed_package(PLUGIN_SCRIPT)
    assert Path("map.tif").read_bytes() == Path("plugin.tif").read_bytes()


def test_reloading_the_plugin_replaces_all_of_its_modules():
    Path("site").mkdir()
    Path("site/maxlik").symlink_to(PROJECT_ROOT)
    run_script_with_installed_package(RELOAD_PLUGIN_SCRIPT)


def test_zip_meets_the_plugin_repository_requirements():
    archive = build_zip()
    member_names = archive.namelist()
    assert {name.split("/")[0] for name in member_names} == {"maxlik"}
    required_names = {"maxlik/LICENSE", "maxlik/__init__.py", "maxlik/i18n/maxlik_es.qm"}
    assert required_names <= set(member_names)
    assert [name for name in member_names if re.search(FORBIDDEN_MEMBER_PATTERN, name)] == []
    assert os.path.getsize("maxlik.zip") < MAX_ZIP_BYTES
    parser = configparser.ConfigParser()
    parser.read_string(archive.read("maxlik/metadata.txt").decode())
    metadata = dict(parser["general"])
    assert all(metadata[key] for key in REQUIRED_METADATA_KEYS)
    assert f"maxlik/{metadata['icon']}" in member_names
    assert f'version = "{metadata["version"]}"' in (PROJECT_ROOT / "pyproject.toml").read_text()
