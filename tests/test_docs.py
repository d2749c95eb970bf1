"""The manual's examples work, and its references match the code."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest
from typer.main import get_command

from docs.generate import pages
from doxa.cli.main import app
from doxa.studies.config.schema import Study
from doxa.studies.config.study_file import load_study
from doxa.studies.demo import STUDY
from tests.data.files import write_images
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.surveys import hosted, toml, write_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
ONLY_PARSED = ("tui", "service", "stop", "demo")
"""Commands that need a terminal, or reach beyond the test's folder. They have their own tests."""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def each_page_with(language, but=None):
    found = [page for page in PAGES if blocks(page, language) and page.name != but]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


def commands(page):
    """The arguments of each `doxa` command in a page's examples."""
    lines = re.split(r"\n|&&", "".join(blocks(page, "sh")))
    words = (shlex.split(line, comments=True) for line in lines)
    return [each[1:] for each in words if each[:1] == ["doxa"]]


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="module")
def ran(tmp_path_factory, server):
    """The study that the pages call vote-2016 and study.toml, after two runs."""
    with Doxa(tmp_path_factory.mktemp("docs")) as doxa:
        top = 'name = "vote-2016"\n'
        write_study(doxa.folder, hosted(server), top=top, baselines=["majority"])
        doxa("run", "study.toml")
        doxa("run", "study.toml", "--fresh")
        yield doxa


def lay_out_data(folder, reference):
    """The files that the pages' commands name."""
    (folder / "GSS2018.dta").symlink_to(reference / "gss/GSS2018.dta")
    anes = reference / "anes/anes_2016_2020_vcf_rebuilt.csv"
    (folder / "anes_timeseries_cdf.csv").symlink_to(anes)
    columns = {"age": range(20, 60), "sex": [1, 2] * 20, "party": [1, 1, 2, 2] * 10}
    people = pd.DataFrame(columns | {"vote": [1] * 20 + [2] * 20})
    values = {"sex": ("man", "woman"), "party": ("Blue", "Red"), "vote": ("Lee", "Moss")}
    pyreadstat.write_sav(
        people,
        str(folder / "survey.sav"),
        column_labels=["Age", "Sex", "Party", "Who will you vote for?"],
        variable_value_labels={name: dict(enumerate(own, 1)) for name, own in values.items()},
    )
    faces = pl.read_csv(reference / "fairface/fairface_label_val.csv", n_rows=8)
    write_images(folder / "path/to/fairface", faces["file"])
    faces.write_csv(folder / "path/to/fairface/fairface_label_val.csv")


def make_small(study, model):
    """Do as the pages say, and name a model. Two units and a short grid keep the run quick."""
    keys = "sample|fallback|style|known|examples|repeats"
    text = re.sub(rf"(?m)^({keys}) = .*\n", "", study.read_text())
    text = text.replace("[design]\n", "[design]\nbaselines = []\n")
    study.write_text(text.replace("[data]\n", "[data]\nsample = 2\n") + model)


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


def test_the_architecture_names_files_that_exist():
    named = re.findall(
        r"`((?:[a-z_]+/)+[a-z_]+\.(?:py|sql))`", (ROOT / "docs/architecture.md").read_text()
    )
    assert len(named) > 30 and [name for name in named if not (ROOT / name).exists()] == []


def test_every_example_is_in_a_language_that_is_tested():
    found = {name for page in PAGES for name in re.findall(r"(?m)^```(\w+)", page.read_text())}
    assert found == {"sh", "toml", "sql", "python", "r"}


@each_page_with("sh")
def test_commands_parse(page):
    subprocess.run(["bash", "-n"], input="".join(blocks(page, "sh")), text=True, check=True)
    for words in commands(page):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("doxa", words)


@each_page_with("sh", but="first-study.md")  # that one runs below, on the model that it names
def test_commands_run(page, request, server):
    lines = [words for words in commands(page) if words[0] not in ONLY_PARSED]
    if any(words[0] == "init" for words in lines):
        doxa = request.getfixturevalue("doxa")
        lay_out_data(doxa.folder, request.getfixturevalue("reference"))
    else:
        doxa = request.getfixturevalue("ran")
    for words in lines:
        doxa(*words)
        if words[0] == "init":
            make_small(*doxa.folder.glob("*.toml"), hosted(server))


@each_page_with("toml", but="published-results.md")  # tests/studies runs that one on its table
def test_study_keys_are_valid(page, tmp_path):
    """A page's blocks add up to a study, once it has what the page leaves out."""
    document = {
        "data": {"path": "people.csv"},
        "variables": {"vote": {}},
        "design": {"ask": ["vote"]},
    }
    for block in blocks(page, "toml"):
        keys = tomllib.loads(block)
        # A block of bare keys goes on from the model before it.
        bare = not keys.keys() & Study.model_fields.keys()
        merge([*document["models"].values()][-1] if bare else document, keys)
        tables = (f"{key} = {toml(value)}" for key, value in document.items())
        (tmp_path / "study.toml").write_text("\n".join(tables))
        load_study(tmp_path / "study.toml")


def merge(document, keys):
    for key, value in keys.items():
        if isinstance(value, dict) and isinstance(document.get(key, {}), dict):
            merge(document.setdefault(key, {}), value)
        else:
            document[key] = value


@each_page_with("sql")
def test_queries_run(page, ran):
    """The tests of each task check what its page's queries return."""
    for query in blocks(page, "sql"):
        ran.sql(query)


@each_page_with("python")
def test_python_runs(page, ran):
    script = [sys.executable, "-P", "-c", "".join(blocks(page, "python"))]
    home = {"DOXA_HOME": str(ran.home.folder)}
    subprocess.run(script, cwd=ran.folder, env=os.environ | home, check=True)


@each_page_with("r")
def test_r_runs_and_answers_the_pages_queries(page, ran, tmp_path):
    if not (rscript := os.environ.get("DOXA_RSCRIPT")):
        pytest.skip("set DOXA_RSCRIPT to an Rscript that has the duckdb package")
    ran("export", "1", "--output", tmp_path / "vote-2016-run-1")
    ran("export", "--output", tmp_path / "results.duckdb")
    queries = [f'rows <- DBI::dbGetQuery(db, r"---({query})---")' for query in blocks(page, "sql")]
    checks = "stopifnot(nrow(answers) > 0, nrow(metrics) > 0, nrow(rows) > 0)"
    (tmp_path / "page.R").write_text("\n".join([*blocks(page, "r"), *queries, checks]))
    subprocess.run([rscript, "page.R"], cwd=tmp_path, check=True)


def test_a_first_study(doxa, reference):
    shutil.copy(reference / "gss" / "GSS2018.dta", doxa.folder)
    study = doxa.folder / "GSS2018.toml"
    for words in commands("first-study.md"):
        doxa(*words)
        if words[0] == "init":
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
