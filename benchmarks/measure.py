"""Time and memory measurement for the benchmarks.

`measure_algorithm` runs this file as a script, so that each algorithm's peak memory is measured in
a new QGIS process.
"""

import compileall
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import PROJECT_ROOT


@contextlib.contextmanager
def use_temporary_working_directory():
    """Make a new temporary directory the working directory until the block ends."""
    original_directory = Path.cwd()
    with tempfile.TemporaryDirectory(prefix="maxlik-benchmark-") as directory:
        os.chdir(directory)
        try:
            yield
        finally:
            os.chdir(original_directory)


def print_row(*cells):
    """Print `cells` as a row of a Markdown table."""
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*column_names):
    """Print the header of a Markdown table with `column_names`."""
    print_row(*column_names)
    print("|---" * len(column_names) + "|")


def measure_seconds(function, *arguments, **keywords):
    """Return the wall time in seconds of calling `function` with `arguments` and `keywords`."""
    start_time = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - start_time


def measure_algorithm(algorithm, repeat_count=3, **parameters):
    """Run `algorithm` with `parameters` in a new process, once and then `repeat_count` times.

    Return a dictionary: "first" is the duration of the first run in seconds, "seconds" the median
    of the repeats, and "memory" the peak resident memory in MB above that of an idle QGIS.
    """
    # An installed plugin has cached bytecode after its first use.
    compileall.compile_dir(PROJECT_ROOT / "ml_plugin", quiet=2)
    parameters_json = json.dumps(parameters, default=str)
    command = [sys.executable, __file__, algorithm, str(repeat_count), parameters_json]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    if "seconds" not in process.stdout:
        raise RuntimeError(process.stderr)
    return json.loads(process.stdout.splitlines()[-1])


def read_memory_megabytes(field_name):
    """Return the field `field_name` of /proc/self/status, such as VmRSS, in MB."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field_name)) / 1024


def print_measurement(algorithm, repeat_count, parameters):
    """Run `algorithm` in this process, and print the result of `measure_algorithm` as JSON."""
    from support import qgis_app

    qgis_app.start_qgis()
    idle_megabytes = read_memory_megabytes("VmRSS")
    durations = [
        measure_seconds(qgis_app.run_algorithm, algorithm, **parameters)
        for _ in range(1 + repeat_count)
    ]
    measurement = {
        "seconds": statistics.median_high(durations[1:] or durations),
        "first": durations[0],
        "memory": read_memory_megabytes("VmHWM") - idle_megabytes,
    }
    print(json.dumps(measurement), flush=True)


if __name__ == "__main__":
    print_measurement(sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3]))
