"""Rules of the source: layered imports without cycles, one name per tool, and Qt 6 readiness."""

import ast
import graphlib
import importlib
import importlib.util
import re

import pytest

from support import PROJECT_ROOT

SOURCE_PATHS = {
    ".".join(("maxlik", *path.relative_to(PROJECT_ROOT).with_suffix("").parts)): path
    for directory in ("algorithms", "gui", "ml_plugin")
    for path in (PROJECT_ROOT / directory).rglob("*.py")
}
# A layer imports only itself and the layers of a lower rank.
LAYER_RANKS = {
    "ml_plugin.common": 0,
    "ml_plugin.core": 1,
    "ml_plugin.io": 2,
    "ml_plugin.engine": 3,
    "ml_plugin.reports": 3,
    "ml_plugin.jobs": 4,
    "algorithms": 5,
    "gui": 6,
}
FORBIDDEN_LIBRARIES = {
    "ml_plugin": "qgis|PyQt|dask|distributed",
    "ml_plugin.core": "osgeo",
    "ml_plugin.engine": "osgeo",
    "ml_plugin.reports": "osgeo",
    "ml_plugin.jobs": "osgeo",
    "algorithms": "PyQt|dask|distributed",
    "gui": "PyQt|dask|distributed",
}
TOOL_NAMES = [
    *("prepare_image", "train", "cluster", "classify", "detect_change"),
    *("refine_map", "zonal_areas", "sample_map", "assess_accuracy"),
]


def list_imported_modules(module_name):
    """Return the modules that `module_name` imports, also in functions and for annotations."""
    imported_names = []
    for node in ast.walk(ast.parse(SOURCE_PATHS[module_name].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            imported_names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            relative_name = "." * node.level + (node.module or "")
            parent = importlib.util.resolve_name(relative_name, module_name.rpartition(".")[0])
            for name in (f"{parent}.{alias.name}" for alias in node.names):
                imported_names.append(name if name in SOURCE_PATHS else parent)
    return [
        f"{name}.__init__" if f"{name}.__init__" in SOURCE_PATHS else name
        for name in imported_names
    ]


IMPORT_GRAPH = {name: list_imported_modules(name) for name in SOURCE_PATHS}


def list_layer_imports(layer):
    """Return (module, imported module) pairs for every import in `layer`."""
    return [
        (module_name, imported_name)
        for module_name, imported_names in IMPORT_GRAPH.items()
        if module_name.startswith(f"maxlik.{layer}.")
        for imported_name in imported_names
    ]


@pytest.mark.parametrize("layer", LAYER_RANKS)
def test_layer_imports_only_lower_layers(layer):
    forbidden_prefixes = tuple(
        f"maxlik.{name}."
        for name, rank in LAYER_RANKS.items()
        if name != layer and rank >= LAYER_RANKS[layer]
    )
    imports = list_layer_imports(layer)
    assert imports
    assert [pair for pair in imports if pair[1].startswith(forbidden_prefixes)] == []


@pytest.mark.parametrize(("layer", "pattern"), FORBIDDEN_LIBRARIES.items())
def test_layer_imports_no_forbidden_library(layer, pattern):
    assert [pair for pair in list_layer_imports(layer) if re.match(pattern, pair[1])] == []


def test_modules_have_no_import_cycle():
    sorted_names = list(graphlib.TopologicalSorter(IMPORT_GRAPH).static_order())
    assert set(SOURCE_PATHS) <= set(sorted_names)


@pytest.mark.parametrize("tool_name", TOOL_NAMES)
def test_tool_has_one_name_in_every_layer(tool_name):
    for directory in ("algorithms", "ml_plugin/jobs"):
        assert list((PROJECT_ROOT / directory).glob(f"{tool_name}*"))
        assert list((PROJECT_ROOT / "tests" / directory).rglob(f"test_{tool_name}*.py"))


def find_unscoped_enums(source):
    """Return the enum members that `source` takes directly from a class, which PyQt6 rejects."""
    modules = [
        importlib.import_module(f"qgis.{name}")
        for name in ("core", "gui", "PyQt.QtCore", "PyQt.QtGui", "PyQt.QtWidgets")
    ]
    member_names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            for module in modules:
                member = getattr(getattr(module, node.value.id, None), node.attr, None)
                if isinstance(member, int) and type(member) is not int:
                    member_names.append(f"{node.value.id}.{node.attr}")
    return member_names


def test_source_uses_no_qt5_only_api():
    assert find_unscoped_enums("Qt.AlignLeft, Qt.AlignmentFlag.AlignLeft") == ["Qt.AlignLeft"]
    for module_name, path in SOURCE_PATHS.items():
        if not module_name.startswith("maxlik.ml_plugin"):
            source = path.read_text("utf-8")
            assert find_unscoped_enums(source) == []
            assert not re.search(r"\.exec_\(|QRegExp|QVariant\.|resources_rc", source)
