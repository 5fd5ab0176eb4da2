"""The structure and the data of the tools' HTML reports."""

import datetime
import html
import re
from pathlib import Path

import numpy as np
import pytest

from support import EXAMPLE_DATA_DIRECTORY
from support.gdal_io import format_box_wkt, write_class_map, write_vector
from support.recording_feedback import RecordingFeedback

import maxlik
from maxlik.ml_plugin.reports.html import AREA_BIAS_NOTICE

BEFORE_PRODUCT = EXAMPLE_DATA_DIRECTORY / "simulated_download_2019.zip"
AFTER_PRODUCT = EXAMPLE_DATA_DIRECTORY / "simulated_download_2023.zip"
ROIS = EXAMPLE_DATA_DIRECTORY / "simulated_rois.geojson"
REFERENCE_POINTS = EXAMPLE_DATA_DIRECTORY / "simulated_change_reference.geojson"
REPORT_PATH = "report.html"
CLOUD_HECTARES = 62.7  # in AFTER_PRODUCT


def remove_markup(markup):
    """Return the visible text of `markup`, with single spaces between words and elements."""
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", markup)).split())


def read_report_body():
    return Path(REPORT_PATH).read_text("utf-8").split("</style>")[1]


def read_report_text():
    return remove_markup(read_report_body())


def read_table_rows():
    """Return the text of the cells of every table row in the report, including header rows."""
    return [
        [remove_markup(cell) for cell in re.findall(r"<t[dh]\b[^>]*>(.*?)</t[dh]>", row, re.DOTALL)]
        for row in re.findall("<tr>(.*?)</tr>", read_report_body(), re.DOTALL)
    ]


def write_example_report(tool_name, feedback):
    """Run the tool `tool_name` on the example data, and write its report."""
    signatures = maxlik.train(BEFORE_PRODUCT, ROIS, "class", "signatures.json")
    maxlik.detect_change(BEFORE_PRODUCT, AFTER_PRODUCT, "change.tif", signatures=signatures)
    oversized_zone = write_vector("zones.gpkg", [format_box_wkt(-9, 0, 400, 400)])
    arguments_by_tool = {
        "train": (AFTER_PRODUCT, ROIS),
        "classify": (AFTER_PRODUCT, "signatures.json"),
        "detect_change": (BEFORE_PRODUCT, AFTER_PRODUCT),
        "zonal_areas": ("change.tif", oversized_zone),
        "assess_accuracy": ("change.tif", REFERENCE_POINTS),
    }
    # Without signatures, this output cannot be written, which causes a warning.
    outputs = {"before_map": "before_map.tif"} if tool_name == "detect_change" else {}
    tool = getattr(maxlik, tool_name)
    tool(*arguments_by_tool[tool_name], report=REPORT_PATH, feedback=feedback, **outputs)


@pytest.mark.parametrize(
    ("tool_name", "has_warnings", "exclusion_reason"),
    [
        ("train", False, None),
        ("classify", False, "masked as cloud"),
        ("detect_change", True, "masked as cloud"),
        ("zonal_areas", True, "nodata"),
        ("assess_accuracy", True, "nodata"),
    ],
)
def test_report_has_run_metadata_warnings_and_methods(tool_name, has_warnings, exclusion_reason):
    feedback = RecordingFeedback()
    write_example_report(tool_name, feedback)
    text = read_report_text()

    crs_name, pixel_size, scale_bar = "UTM zone 33N (EPSG:32633)", "20 m,", "2 km"
    run_year = str(datetime.date.today().year)
    for expected_text in (crs_name, pixel_size, scale_bar, run_year, *feedback.warnings):
        assert expected_text in text
    if has_warnings:
        assert feedback.warnings
    if exclusion_reason:
        assert f"Excluded area {CLOUD_HECTARES} ha {exclusion_reason}" in text
    assert str(EXAMPLE_DATA_DIRECTORY) not in text

    last_section = read_report_body().rsplit("<h2>", 1)[1]
    assert last_section.startswith("Methods")
    (methods_text,) = re.findall("<blockquote>(.*)</blockquote>", last_section, re.DOTALL)
    assert re.fullmatch(r".{100,} \(maxlik \d.*\)\.", remove_markup(methods_text))
    assert text.endswith(remove_markup(methods_text))


def test_change_report_has_annual_rates_only_if_the_dates_are_known():
    before, after = np.ones((100, 100)), np.ones((100, 100))
    after[:20] = 2
    maps = [
        write_class_map(path, codes, ["Forest", "Grass"])
        for path, codes in (("before.tif", before), ("after.tif", after))
    ]
    # Hectares before and after, gain, loss, net change, and net change as a percentage.
    forest_row = ["Forest", "900", "720", "0", "180", "−180", "−20.0 %"]

    maxlik.detect_change(*maps, report=REPORT_PATH)
    assert forest_row in read_table_rows()
    assert "per year" not in read_report_text()
    assert AREA_BIAS_NOTICE in read_report_text()

    maxlik.detect_change(*maps, report=REPORT_PATH, before_date="2010-03-01", after_date="2020/3/1")
    annual_loss_percent = -100 * np.log(720 / 900) / 10
    assert [*forest_row, "−18.0", f"−{annual_loss_percent:.1f} %"] in read_table_rows()

    with pytest.raises(maxlik.ParameterError, match="BEFORE_DATE") as error_info:
        maxlik.detect_change(*maps, before_date="1/3/2010")
    assert "1/3/2010" in str(error_info.value)


def test_change_report_takes_its_period_from_the_dates_of_the_products():
    for product, map_path in ((BEFORE_PRODUCT, "before.tif"), (AFTER_PRODUCT, "after.tif")):
        maxlik.prepare_image(product, "image.tif")
        maxlik.classify("image.tif", maxlik.train("image.tif", ROIS), map_path)
    maxlik.detect_change("before.tif", "after.tif", report=REPORT_PATH)
    assert "4.0 years" in read_report_text()


def test_accuracy_report_lists_the_members_from_all_rows_of_a_group(scene):
    class_map = scene.signatures.with_name("map.tif")
    groups = [("Open", "1"), ("Open", "2")]
    maxlik.assess_accuracy(class_map, scene.rois, "code", groups=groups, report=REPORT_PATH)
    assert any("1; 2" in row for row in read_table_rows())


def test_zonal_report_tabulates_hectares_by_zone_and_by_class():
    codes = np.ones((100, 200))
    codes[:20, :100] = 2
    codes[90:, 100:] = 255
    class_map = write_class_map("map.tif", codes, ["Forest", "Grass"])
    boxes = [format_box_wkt(left, 0, 100, 100) for left in (0, 100)]
    zones = write_vector("zones.gpkg", boxes, name=["A", "B"])
    maxlik.zonal_areas(class_map, zones, "name", report=REPORT_PATH)
    assert read_table_rows()[:5] == [
        ["", "A", "B"],
        ["Forest", "720", "810"],
        ["Grass", "180", "·"],
        ["Total mapped", "900", "810"],
        ["Nodata", "·", "90.0"],
    ]
    assert ["Forest", "1,530", "B", "52.9 %"] in read_table_rows()
