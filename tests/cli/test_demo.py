"""`doxa demo` on its real model, with a sample of its respondents."""

import re

from typer.testing import CliRunner

from doxa.cli.main import app
from doxa.studies import demo


def test_the_demo_shows_a_shortcut_and_a_wording_and_writes_its_report(doxa, monkeypatch):
    data = f'"{demo.STUDY.with_name("anes96.csv")}"\nsample = 144'
    study = doxa.write(demo.STUDY.read_text().replace('"anes96.csv"', data))
    monkeypatch.setattr(demo, "STUDY", study)
    monkeypatch.chdir(doxa.folder)
    done = CliRunner().invoke(app, ["demo"], env={"DOXA_HOME": str(doxa.home.folder)})
    assert done.exit_code == 0, done.output

    assert "What SmolLM2 answers depends on the wording." in done.stdout
    assert re.search(r"Wording +matters +(Clinton|Dole) leads under \d of 12", done.stdout)
    fall = re.search(r"Shortcut: party .* its AUC is (\S+) against (\S+)\.", done.stdout)
    assert float(fall[1]) < 0.65 and float(fall[2]) > 0.8

    report, next_step = done.stdout.splitlines()[-2:]
    assert report.endswith("demo-run-1.html") and "`doxa init " in next_step
    assert fall[0].partition(" its ")[2] in (doxa.folder / "demo-run-1.html").read_text()
