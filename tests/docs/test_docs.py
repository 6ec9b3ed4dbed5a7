"""The tutorial and its notebook as they stand, and the site."""

import json
import re
import shutil
import sys

import pytest

from docs.generate import pages
from pipeline.workspace.links import CODE_ROOT
from tests.helpers.commands import run
from tests.helpers.tiny import as_default_encoder

DOCS = CODE_ROOT / "docs"


@pytest.fixture(scope="module")
def cache(encoder, tmp_path_factory):
    return as_default_encoder(encoder, tmp_path_factory.mktemp("hub"))


@pytest.mark.pipeline
def test_the_tutorial_runs(cache, tmp_path):
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL))
    said = run("bash", "-ec", script, cwd=tmp_path, **cache).stdout
    assert "Against first/model it is" in said
    for path in re.findall(r"`(\w+/\w+\.html)`", page):
        assert (tmp_path / "meals" / path).is_file()
    assert (tmp_path / "meals/served/MLmodel").is_file()


@pytest.mark.pipeline
def test_the_notebook_runs(cache, tmp_path):
    cells = json.loads((DOCS / "tutorial.ipynb").read_text(encoding="utf-8"))["cells"]
    code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    code.append("assert labels.count() == 90")
    run(sys.executable, "-c", "\n".join(code), cwd=tmp_path, **cache)
    assert (tmp_path / "served/MLmodel").is_file()


def test_the_reference_is_that_of_the_code():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run `make docs`."


def test_the_site_builds_with_search_and_a_broken_link_fails_it(tmp_path):
    shutil.copytree(DOCS, tmp_path / "docs")
    shutil.copy(CODE_ROOT / "zensical.toml", tmp_path)
    build = "zensical build --clean --strict 2>&1"
    run("sh", "-c", build, cwd=tmp_path)
    assert "background class" in (tmp_path / "site/search.json").read_text(encoding="utf-8")
    for page in DOCS.rglob("*.md"):
        assert f'"{page.relative_to(DOCS)}"' in (tmp_path / "zensical.toml").read_text()
    (tmp_path / "docs/index.md").write_text("See [this](results.md#nothing).")
    assert "does not exist" in run("sh", "-c", build, cwd=tmp_path, fails=True).stdout


@pytest.mark.parametrize("name", ["README.md", "CHANGELOG.md"])
def test_the_links_from_outside_the_site_lead_somewhere(name):
    links = re.findall(r"\]\(([^)#]+)#?([^)]*)\)", (CODE_ROOT / name).read_text(encoding="utf-8"))
    assert links
    for path, anchor in links:
        assert (CODE_ROOT / path).is_file()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", (CODE_ROOT / path).read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
