"""Helpers that the tests and the benchmarks share.

Importing this package registers the checkout as the module `maxlik`, whatever its directory name.
"""

import importlib.util
import os
import sys
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parents[2]
EXAMPLE_DATA_DIRECTORY = PROJECT_ROOT / "resources" / "sample"

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

if "maxlik" not in sys.modules:
    _spec = importlib.util.spec_from_file_location("maxlik", PROJECT_ROOT / "__init__.py")
    sys.modules["maxlik"] = importlib.util.module_from_spec(_spec)
    _spec.loader.exec_module(sys.modules["maxlik"])
