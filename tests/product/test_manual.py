"""The examples, parameter reference and links in README.md and docs/."""

import re
import shutil
import sys
from pathlib import Path

import pytest
from qgis.core import QgsApplication

from support import EXAMPLE_DATA_DIRECTORY, PROJECT_ROOT, qgis_app

import maxlik

DOCS_DIRECTORY = PROJECT_ROOT / "docs"
PAGE_PATHS = [PROJECT_ROOT / "README.md", *sorted(DOCS_DIRECTORY.glob("*.md"))]
REFERENCE_PAGE_NAMES = ("algorithms.md", "imagery.md")

qgis_app.start_qgis()


def read_code_blocks(page_path, language):
    """Return the contents of the fenced code blocks of `language` in the file `page_path`."""
    return re.findall(f"```{language}\n(.*?)```", page_path.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    "page_path",
    [path for path in PAGE_PATHS if read_code_blocks(path, "python")],
    ids=lambda path: path.name,
)
def test_python_examples_run_and_create_the_files_that_they_name(page_path, tmp_path, monkeypatch):
    if "distributed" in page_path.read_text("utf-8"):
        pytest.importorskip("distributed")
    shutil.copytree(EXAMPLE_DATA_DIRECTORY, tmp_path, dirs_exist_ok=True)
    Path("site").mkdir()
    Path("site/maxlik").symlink_to(PROJECT_ROOT)
    monkeypatch.setattr(sys, "path", [str(tmp_path / "site"), *sys.path])
    source_code = "\n".join(read_code_blocks(page_path, "python"))
    exec(source_code, {"__name__": "__main__"})
    filenames = re.findall(r'"(\w+\.(?:tif|json|csv|gpkg|html))"', source_code)
    assert [filename for filename in filenames if not Path(filename).exists()] == []


def test_signature_format_example_loads_and_predicts():
    Path("s.json").write_text(read_code_blocks(DOCS_DIRECTORY / "signature-format.md", "json")[0])
    assert maxlik.load_signatures("s.json").predict([[30, 20, 0], [35, 130, 0]]).tolist() == [1, 2]


def test_reference_pages_name_every_parameter():
    text = "".join((DOCS_DIRECTORY / name).read_text("utf-8") for name in REFERENCE_PAGE_NAMES)
    for algorithm in QgsApplication.processingRegistry().providerById("maxlik").algorithms():
        parameter_names = [parameter.name() for parameter in algorithm.parameterDefinitions()]
        assert [name for name in parameter_names if f"`{name}`" not in text] == []


def test_relative_links_resolve():
    for page_path in PAGE_PATHS:
        links = re.findall(r"\]\(([^)#:]+)[^):]*\)", page_path.read_text("utf-8"))
        assert [link for link in links if not (page_path.parent / link).exists()] == []
