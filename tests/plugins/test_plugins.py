"""A task and a provider from a package of their own, with no edit to Doxa."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tests.hosted.server import Server
from tests.surveys import table, write_study


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A folder into which pip has installed the package."""
    folder = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(Path(__file__).with_name("package"), folder / "source")
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder / "site", source]
    subprocess.run(pip, check=True, capture_output=True)
    return folder / "site"


def by_tone(asked):
    """Asked politely it votes with its party, and otherwise always for Lee."""
    return "Moss" if "[polite]" in asked.prompt and "a Red" in asked.prompt else "Lee"


def test_they_run_to_a_verdict_and_a_report(doxa, installed):
    doxa.env["PYTHONPATH"] = os.pathsep.join([str(installed), os.environ.get("PYTHONPATH", "")])
    with Server(answer=by_tone) as server:
        model = table("models.m", api="campus", model="m", base_url=server.url)
        study = write_study(
            doxa.folder, model, rows=80, top='task = "tones"\n', baselines=["majority"]
        )
        assert "160 trials" in doxa("plan", study).stdout
        verdict = doxa("run", study, "--yes").stdout
    assert len(server.log) == 160
    assert "polite" in verdict and "curt" in verdict

    own = "model = 'm' and group_by = 'all' and metric = 'accuracy'"
    polite, curt = doxa.sql(f"select levels, value, n from metrics where {own} order by condition")
    assert "polite" in str(polite["levels"]) and polite["n"] == curt["n"] == 80
    assert polite["value"] > 0.8 > 0.6 > curt["value"]
    [paired] = doxa.sql(f"from comparisons where {own} and kind = 'tone'")
    assert (paired["other"], paired["outcome"]) == ("polite", "worse")

    doxa("report", "--output", "report.html")
    page = BeautifulSoup((doxa.folder / "report.html").read_text(), "html.parser").text
    assert "80 panelists" in page and "through the campus API" in page
    assert "polite" in page and "curt" in page


def test_without_the_package_its_names_are_refused(doxa):
    study = write_study(doxa.folder, top='task = "tones"\n')
    assert 'task: there is no "tones"' in doxa("plan", study, code=2).stderr
