"""Another package's factors are kept apart, and named in its own words."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

from doxa import plugins
from doxa.report.notebook import ShownVerdict
from doxa.report.sections import distributions
from doxa.sql.database import connect
from doxa.studies.config.schema import Counts, Names
from doxa.studies.config.task_type import EXAMPLES, Factor
from doxa.studies.design.task import Task
from doxa.studies.tasks import predict, ratings
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.ratings.design import RatingsDesign
from doxa.text import interval
from doxa.verdict import verdict
from doxa.verdict.conditions import Conditions
from tests.ratings import battery
from tests.report.inside import Inside
from tests.report.test_report import lines

TONE = Factor("tone", lambda design: design.tone)
HINTS = Factor("hints", lambda design: design.hints, counts="hint")
STUDY = """
task = "toned"
[data]
path = "people.csv"
[variables]
sex = {}
vote = { question = "How do you vote?" }
[design]
persona = ["sex"]
ask = ["vote"]
groups = ["sex"]
baselines = ["majority"]
tone = ["polite", "curt"]
hints = [3, 1]
"""


class TonedDesign(PredictDesign):
    tone: Names = ("polite",)
    hints: Counts = (0,)


class TonedRatings(RatingsDesign):
    tone: Names = ("polite",)


TASKS = {
    "toned": replace(
        predict.TASK, factors=(EXAMPLES, TONE, HINTS), design=f"{__name__}:TonedDesign"
    ),
    "rated": replace(
        ratings.TASK, factors=(TONE, *ratings.TASK.factors), design=f"{__name__}:TonedRatings"
    ),
}


@pytest.fixture(scope="module")
def db():
    find = plugins.find
    with pytest.MonkeyPatch.context() as patch, connect(None) as connection:
        patch.setattr(plugins, "find", lambda group, name: TASKS.get(name) or find(group, name))
        yield connection


def assert_rows_differ_by_name(page):
    for table in page.select("section:not(#methods) .table"):
        names = [tuple(c.text for c in row.select(".name")) for row in table.select("tbody tr")]
        assert len(set(names)) == len(names), table.summary.text


@pytest.fixture(scope="module")
def toned(db, tmp_path_factory):
    """The model is right when it is asked politely, and says "left" when it is not."""

    def answer(trial, _):
        is_polite = trial.condition.levels["tone"] == "polite"
        return {"answer": trial.unit["vote"] if is_polite else "left"}

    rng = np.random.default_rng(0)
    people = {"sex": rng.choice(["man", "woman"], 120), "vote": rng.choice(["left", "right"], 120)}
    return Inside(db, tmp_path_factory.mktemp("toned"), people, STUDY, answer)


def test_the_verdict_names_each_condition(toned):
    found = verdict(toned, toned.status(toned.run))
    assert [table.title for table in found.tables] == [
        f"vote with tone {tone} and {hints} (n = 120)"
        for tone in ("polite", "curt")
        for hints in ("1 hint", "3 hints")
    ]
    said = " ".join([*found.findings, *found.cautions])
    assert {card.headline for card in found.cards} == {
        f"fake with tone {tone} and {hints} {how} like these people."
        for tone, how in (("polite", "answers"), ("curt", "does not answer"))
        for hints in ("1 hint", "3 hints")
    }
    ranks = {model: rank for rank, model, *_ in found.ranking.rows}
    assert ranks["fake with tone polite and 1 hint"] == "1="
    assert ranks["fake with tone polite and 3 hints"] == "1="
    assert ranks["fake with tone curt and 1 hint"] == "3="
    assert 'fake with tone curt and 1 hint ("left" to vote)' in said
    assert "example" not in said


def test_the_report_keeps_the_levels_apart(toned, monkeypatch):
    monkeypatch.setattr(Task, "trials", property(lambda _: pytest.fail("It built the grid.")))
    page, _ = toned.report()
    scores = {
        r["tone"]: r for r in lines(page, "Scores on classes: 1 hint") if r["model"] == "fake"
    }
    accuracy = toned.sql(
        """select value, low, high from metrics where model = 'fake' and metric = 'accuracy'
        and group_by = 'all' and levels like '%hints=1' order by condition"""
    ).to_pylist()
    assert [scores[tone]["accuracy"] for tone in ("polite", "curt")] == [
        interval(*row.values()) for row in accuracy
    ]
    assert [scores[tone]["top answer"] for tone in ("polite", "curt")] == ["-", "constant"]
    (between,) = lines(page, "Between levels of tone")
    assert (between["tone"], between["against"], between["outcome"]) == (
        "curt", "tone polite", "worse",
    )  # fmt: skip
    assert {line["against"] for line in lines(page, "Against the fewest hints")} == {"1 hint"}
    assert {"tone", "1 hint", "3 hints"} < set(lines(page, "The effect of hints")[0])

    drawn = {figure.figcaption.b.text: figure.svg.text for figure in page.select("figure")}
    for title in (
        "true shares:",
        "Confusion",
        "Where the error",
        "Shares in subgroups",
        "of hints",
    ):
        (text,) = (drawn[caption] for caption in drawn if title in caption)
        assert "tone polite" in text, title
        assert "tone curt" in text, title
    assert_rows_differ_by_name(page)
    methods = page.select_one("#methods").text
    assert "We asked with tone polite and curt." in methods
    assert "120 respondents in 480 trials" in methods


def test_many_options_are_plotted_against_each_other(toned, monkeypatch):
    monkeypatch.setattr(distributions, "MAX_LINES", 1)
    figure = next(distributions.distributions(toned.data()))
    texts = [text.text for text in BeautifulSoup(figure.svg, "html.parser").select("text")]
    assert {"true share", "the model's share", "tone curt"} < set(texts)
    assert sum(text.endswith("  left") for text in texts) == 2  # once for each tone


def test_a_notebook_shows_the_ranking_and_the_cards(toned):
    shown = ShownVerdict(*verdict(toned, toned.status(toned.run)))
    page = BeautifulSoup(shown._repr_html_(), "html.parser")
    assert [card.h3.text for card in page.select(".card")] == [c.headline for c in shown.cards]
    assert len(page.select("details .card")) == 1
    assert page.select_one("td.bad-grade").text.endswith(" off")
    assert repr(shown).startswith("Ranking of 4\n  rank  model")
    assert f"{shown.cards[0].headline}\n  Shares " in repr(shown)


def test_a_pooled_task_keeps_the_levels_apart_too(db, tmp_path):
    design = 'known = [0, 1]\ntone = ["polite", "curt"]'
    study = battery.STUDY.format(data="", scale="[0, 100]", design=design)
    study = study.replace('"ratings"', '"rated"')
    run = Inside(db, tmp_path, battery.people(), study, lambda *_: {"truth_variance": 9.0})
    page, _ = run.report()
    for tone in ("polite", "curt"):
        assert len(lines(page, f"Error with tone {tone}")) == 2
        assert any(f"fake with tone {tone}" in card.text for card in page.select(".card h3"))
    assert {line["against"] for line in lines(page, "Between levels of tone")} == {"tone polite"}
    assert_rows_differ_by_name(page)


def test_each_arm_has_its_own_ends():
    levels = [("a", 1, 2), ("a", 1, 0), ("b", 2, 2), ("b", 2, 5)]
    rows = [
        {"condition": condition, "factor": factor, "level": str(level), "rank": rank}
        for condition, (arm, place, hints) in enumerate(levels)
        for factor, level, rank in (("arm", arm, place), ("hints", hints, hints))
    ]
    # The run is older than the task's tone.
    conditions = Conditions([TONE, HINTS], rows)
    assert conditions.least(HINTS) == "condition in [1, 2]"
    assert conditions.most(HINTS) == "condition in [0, 3]"
    assert conditions.in_condition({"condition": 3, "arm": "b"}) == " in arm b with 5 hints"


def test_a_verdict_loads_no_heavy_code():
    code = """
import pkgutil, sys
from doxa import plugins
import doxa.verdict
for task in plugins.own(plugins.TASKS).values():
    pkgutil.resolve_name(task.verdict)
heavy = ("matplotlib", "polars", "doxa.studies.design", "doxa.report.")
print([name for name in sys.modules if name.startswith(heavy)])
"""
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr
