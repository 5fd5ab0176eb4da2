"""Tests that `common` defers its imports of numerical libraries."""

import subprocess
import sys

from support import PROJECT_ROOT

IMPORT_SCRIPT = """
import importlib, pkgutil, sys
sys.path.insert(0, sys.argv[1])
sys.modules.update(numpy=None, scipy=None, osgeo=None)  # importing these now raises ImportError
from ml_plugin import common
for module in pkgutil.iter_modules(common.__path__):
    importlib.import_module(f"ml_plugin.common.{module.name}")
    print(module.name)
"""


def test_common_imports_without_numpy_scipy_or_gdal():
    command = [sys.executable, "-c", IMPORT_SCRIPT, str(PROJECT_ROOT)]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "formatting" in process.stdout.split()
