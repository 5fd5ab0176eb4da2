"""Time each job beside GRASS or Orfeo ToolBox, on the same scenes and in the same run.

Command-line arguments select the jobs whose name or scene contains one of them.
"""

import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from typing import NamedTuple

from osgeo import gdal

from measure import measure_algorithm
from scenes import write_benchmark_scenes
from support import qgis_app
from support.gdal_io import read_raster

from maxlik.ml_plugin.common.options import Covariance

ROUND_COUNT = 3
MAD_PROGRAM = "otbcli_MultivariateAlterationDetector"


class Peer(NamedTuple):
    """A shell `command`, which runs in the GRASS `location` if there is one."""

    name: str
    command: str
    location: str = ""


class Job(NamedTuple):
    """One call of `processing.run`, and the peer that does the same work."""

    scene_name: str
    name: str
    algorithm: str
    parameters: dict
    peer: Peer


def run_shell(command, **options):
    """Return the duration of `command` in seconds, and its standard output."""
    start_time = time.perf_counter()
    process = subprocess.run(command, shell=True, check=True, capture_output=True, **options)
    return time.perf_counter() - start_time, process.stdout


def run_system_shell(command):
    """Run `command` as `run_shell` does, with the system's environment instead of conda's."""
    inherited_names = "PATH", "HOME", "PYTHONPATH"
    environment = {name: os.environ[name] for name in inherited_names if name in os.environ}
    environment.update(GRASS_OVERWRITE="1", PATH="/usr/bin:/bin:" + environment["PATH"])
    return run_shell(command, env=environment)


def run_grass(location, *commands):
    """Return the duration of `commands` in seconds, without the start-up time of GRASS."""
    timer = shlex.join([sys.executable, __file__, " && ".join(commands)])
    _, output = run_system_shell(f"grass {location}/PERMANENT --exec {timer}")
    return float(output.split()[-1])


def measure_peer(peer):
    """Return the duration of one run of `peer` in seconds."""
    if peer.location:
        return run_grass(peer.location, peer.command)
    return run_system_shell(peer.command)[0]


def format_group(name):
    """Return the GRASS options that select the imagery group and subgroup `name`."""
    return f"group={name} subgroup={name}"


def format_smap_command(group):
    """Return the `i.smap` command that classifies `group` with its signature set."""
    return f"i.smap {format_group(group)} signaturefile={group}_set output={group}_smap"


def import_grass_group(location, group, image_path, training_map):
    """Import `image_path` as `group`, and train `i.smap` for it on the raster `training_map`."""
    n_bands = gdal.Open(image_path).RasterCount
    band_names = ",".join(f"{group}.{number}" for number in range(1, n_bands + 1))
    run_grass(
        location,
        f"r.in.gdal input={image_path} output={group}",
        f"i.group {format_group(group)} input={band_names}",
        f"i.gensigset {format_group(group)} trainingmap={training_map} signaturefile={group}_set",
    )


def create_grass_location(scene, location):
    """Create `location`, with the training labels of `scene` and its image as the group `image`."""
    run_system_shell(f"grass -c {scene.image_path} {location} -e")
    run_grass(location, f"r.in.gdal input={scene.labels_path} output=rois", "g.region raster=rois")
    import_grass_group(location, "image", scene.image_path, "rois")


def get_training_parameters(scene):
    """Return the parameters of `train` for standard maximum likelihood and for the dialog."""
    inputs = {"INPUT": [scene.image_path], "LABELS": scene.labels_path}
    return {**inputs, "COVARIANCE": Covariance.PER_CLASS.value}, {
        **inputs,
        **qgis_app.get_gui_default_overrides("train"),
    }


def prepare_classification_jobs(scene):
    """Train both programs on `scene`, and return its classification and training jobs."""
    location, group = f"{scene.name}_classification", format_group("image")
    create_grass_location(scene, location)
    gensig = Peer("i.gensig", f"i.gensig {group} trainingmap=rois signaturefile=sig", location)
    maxlik = Peer("i.maxlik", f"i.maxlik {group} signaturefile=sig output=classes", location)
    reject = Peer("i.maxlik reject=", f"{maxlik.command} reject=reject", location)
    smap = Peer("i.smap", format_smap_command("image"), location)

    train_standard, train_default = get_training_parameters(scene)
    inputs = {"INPUT": [scene.image_path], "OUTPUT": "output.tif"}
    standard = {**inputs, "SIGNATURES": f"{scene.name}_standard.json"}
    default = {
        **inputs,
        **qgis_app.get_gui_default_overrides("classify"),
        "SIGNATURES": f"{scene.name}.json",
    }
    qgis_app.run_algorithm("train", **train_standard, OUTPUT=standard["SIGNATURES"])
    qgis_app.run_algorithm("train", **train_default, OUTPUT=default["SIGNATURES"])

    qgis_app.run_algorithm("classify", **standard)
    run_grass(location, gensig.command, maxlik.command, "r.out.gdal input=classes output=grass.tif")
    print_label_agreement(scene, "output.tif", "grass.tif")
    rows = [
        ("Default classification", "classify", default, smap),
        ("Per-pixel classification", "classify", standard, maxlik),
        ("With confidence", "classify", {**standard, "CONFIDENCE": "extra.tif"}, reject),
        ("With probability", "classify", {**standard, "PROBABILITY": "extra.tif"}, reject),
        ("With rule images", "classify", {**standard, "RULE_IMAGES": "extra.tif"}, reject),
        ("Standard training", "train", {**train_standard, "OUTPUT": "output.json"}, gensig),
        ("Default training", "train", {**train_default, "OUTPUT": "output.json"}, gensig),
    ]
    return [Job(scene.name, *row) for row in rows]


def print_label_agreement(scene, map_path, grass_map_path):
    """Print how many valid pixels of `scene` have another class in the map that GRASS wrote."""
    valid_mask = read_raster(scene.image_path).all(axis=0)
    mismatch_count = (read_raster(map_path) != read_raster(grass_map_path))[valid_mask].sum()
    print(f"{scene.name}: {mismatch_count:,} of {valid_mask.sum():,} labels differ from GRASS's.")


def prepare_change_jobs(scene):
    """Train both programs on the two dates of `scene`, and return its change detection jobs."""
    location, signatures_path = f"{scene.name}_change", f"{scene.name}_change.json"
    qgis_app.run_algorithm("train", **get_training_parameters(scene)[0], OUTPUT=signatures_path)
    create_grass_location(scene, location)
    for date, image_path in (("before", scene.image_path), ("after", scene.after_path)):
        qgis_app.run_algorithm(
            "classify", INPUT=[image_path], SIGNATURES=signatures_path, OUTPUT=f"{date}.tif"
        )
        run_grass(location, f"r.in.gdal input={date}.tif output={date}")
    run_grass(location, 'r.mapcalc "after_rois = if(rois, after)"')
    import_grass_group(location, "after_image", scene.after_path, "after_rois")

    cross_command = "r.cross input=before,after output=cross && r.stats -a input=cross"
    mad_command = f"{MAD_PROGRAM} -in1 {scene.image_path} -in2 {scene.after_path} -out mad.tif"
    smap_command = f"{format_smap_command('image')} && {format_smap_command('after_image')}"
    cross = Peer("r.cross, r.stats", cross_command, location)
    mad = Peer("Orfeo ToolBox MAD", mad_command)
    smap = Peer("i.smap on each date", smap_command, location)

    images = {"BEFORE": [scene.image_path], "AFTER": [scene.after_path], "OUTPUT": "output.tif"}
    maps = {**images, "BEFORE": ["before.tif"], "AFTER": ["after.tif"], "TRANSITIONS": "output.csv"}
    rows = [
        ("Post-classification comparison", maps, cross),
        ("Spectral change", images, mad),
        ("Joint classification", {**images, "SIGNATURES": signatures_path}, smap),
    ]
    return [Job(scene.name, name, "detectchange", *row) for name, *row in rows]


def measure_jobs(jobs):
    """Return a list of `ROUND_COUNT` measurements for each of `jobs`.

    Each peer runs directly before its jobs in every round, because a shared host's speed drifts.
    """
    measurements, job_indices_by_peer = [[] for _ in jobs], defaultdict(list)
    for index, job in enumerate(jobs):
        job_indices_by_peer[job.peer].append(index)
    for _ in range(ROUND_COUNT):
        for peer, job_indices in job_indices_by_peer.items():
            peer_seconds = measure_peer(peer)
            for index in job_indices:
                timing = measure_algorithm(jobs[index].algorithm, 3, **jobs[index].parameters)
                ratio = peer_seconds / timing["seconds"]
                measurements[index].append({**timing, "peer": peer_seconds, "ratio": ratio})
    return measurements


def print_table(jobs, measurements):
    """Print the median of each job's `measurements` as a row of a Markdown table."""
    print("\n| Scene | Job | Seconds | First run | MB over idle | Peer | Seconds | Ratio | Range |")
    print("|---" * 9 + "|")
    row = "{seconds:.2f} | {first:.2f} | {memory:.0f} | {name} | {peer:.2f} | {ratio:.1f}×"
    for job, rounds in zip(jobs, measurements):
        medians = {key: statistics.median(timing[key] for timing in rounds) for key in rounds[0]}
        ratios = [timing["ratio"] for timing in rounds]
        cells = row.format(**medians, name=job.peer.name)
        print(f"| {job.scene_name} | {job.name} | {cells} | {min(ratios):.1f}–{max(ratios):.1f} |")


def run_benchmark(keywords):
    """Measure the jobs whose name or scene contains any of `keywords`."""
    scenes, pair = write_benchmark_scenes()
    jobs = [job for scene in scenes for job in prepare_classification_jobs(scene)]
    jobs += prepare_change_jobs(pair)
    os.sync()
    jobs = [job for job in jobs if any(word in f"{job.scene_name} {job.name}" for word in keywords)]
    print_table(jobs, measure_jobs(jobs))


if __name__ == "__main__":
    if "GISRC" in os.environ:  # `run_grass` started this process inside GRASS
        print(run_shell(sys.argv[1])[0])
    else:
        with tempfile.TemporaryDirectory(prefix="maxlik-benchmark-") as directory:
            os.chdir(directory)
            run_benchmark(sys.argv[1:] or [""])
