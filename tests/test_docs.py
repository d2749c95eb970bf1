"""The manual's examples work, and its references match the code."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from docs.generate import pages
from doxa.studies.demo import STUDY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_references_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text() != text]
    assert not stale, "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_a_first_study(doxa, reference):
    shutil.copy(reference / "gss" / "GSS2018.dta", doxa.folder)
    study = doxa.folder / "GSS2018.toml"
    for line in "".join(blocks("first-study.md", "sh")).splitlines():
        doxa(*shlex.split(line)[1:])
        if line.startswith("doxa init"):
            text = re.sub(r"(?m)^#? ?sample = .*\n", "", study.read_text())
            text = text.replace("[data]\n", "[data]\nsample = 8\n")
            study.write_text(text + blocks("first-study.md", "toml")[0])
    assert doxa.value("select done from progress where model = 'tiny'") == 8
    assert len(list(doxa.folder.glob("*.html"))) == 1


def test_the_study_file(doxa):
    shutil.copy(STUDY.with_name("anes96.csv"), doxa.folder)
    text = "\n".join(blocks("study-file.md", "toml")).replace("sample = 20", "sample = 3")
    doxa("run", doxa.write(text))
    steps = {row["step"] for row in doxa.sql("select distinct step from calls")}
    assert steps == {"answer", "reversed", "life", "why"}
