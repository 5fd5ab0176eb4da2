"""The Processing provider loads without the numerical libraries, which would slow QGIS's start."""

import os
import subprocess
import sys

# A None entry in `sys.modules` makes the import of that module fail.
LOAD_PROVIDER_SCRIPT = """
import os, sys
sys.modules["numpy"] = sys.modules["scipy"] = None
import support
from qgis.core import QgsApplication
import maxlik
application = QgsApplication([], False)
plugin = maxlik.classFactory(None)
plugin.initProcessing()
provider = QgsApplication.processingRegistry().providerById("maxlik")
print("algorithm_count", len(provider.algorithms()), flush=True)
os._exit(0)
"""


def test_plugin_registers_its_algorithms_without_numpy_or_scipy(tmp_path):
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "QGIS_CUSTOM_CONFIG_PATH": str(tmp_path),
    }
    command = [sys.executable, "-c", LOAD_PROVIDER_SCRIPT]
    process = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert "algorithm_count 9" in process.stdout, process.stderr
