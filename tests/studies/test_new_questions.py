"""New questions, from the study file to the verdict, the report and the export."""

import re
import shutil

import numpy as np
import polars as pl
import pytest

from doxa.errors import InputError
from doxa.studies.demo import STUDY
from tests.hosted.server import Server
from tests.studies.dialogues import trials
from tests.surveys import hosted, table, write_study
from tests.test_docs import ROOT, blocks, commands

TAX = table("variables.tax", new=True, question="Raise the tax?", values=["Yes", "No"])


def test_everyone_is_asked_a_new_question_and_no_baseline_is(make):
    task = make(TAX, ask=["vote", "tax"], baselines=["random", "majority", "forest"]).task
    assert sum(trial.question == "tax" for trial in trials(task)) == 40
    for name in task.baseline_names():
        assert set(task.baseline(name)["question"]) == {"vote"}


@pytest.mark.parametrize(
    ("rest", "design", "message"),
    [
        (TAX, {"persona": ["tax"]}, 'design.persona: "tax" is a new question'),
        (TAX, {"groups": ["tax"]}, 'design.groups: "tax" is a new question'),
        (TAX, {"ask": ["tax"], "examples": 2}, "no answers to show as examples"),
        (TAX + 'column = "vote"', {}, "so leave out column"),
        ("[variables.tax]\nnew = true", {}, "a new question needs values, or a range"),
    ],
)
def test_what_needs_answers_is_refused(make, rest, design, message):
    with pytest.raises(InputError, match=message):
        make(rest, **design)


def test_the_manual_goes_from_a_validated_study_to_a_forecast(doxa):
    shutil.copy(STUDY.with_name("anes96.csv"), doxa.folder)
    study, margins = blocks("forecasts.md", "toml")
    (doxa.folder / "census.csv").write_text(table_in("forecasts.md", "variable,"))
    doxa.write(study.replace("[data]\n", margins))
    printed = "".join(doxa(*words).stdout for words in commands("forecasts.md"))
    assert "A forecast by tiny, not a poll" in printed
    assert re.search(r"83% ranges of ±\d+ points, from its misses on 5 answered", printed)
    found = pl.DataFrame(doxa.sql(*blocks("forecasts.md", "sql")))
    assert len(found) == 8 and set(found["validation"]) == {"validated on 5 questions"}
    assert (found["low"] < found["predicted"]).all() and (found["predicted"] < found["high"]).all()
    (page,) = (path.read_text() for path in doxa.folder.glob("*.html"))
    assert "Forecasts by a model (not a poll)" in page and "raked to the margins of party" in page


def test_a_forecast_from_one_published_question_is_not_validated_anywhere(doxa):
    (doxa.folder / "poll.csv").write_text(table_in("published-results.md", "question,"))
    (study,) = blocks("published-results.md", "toml")
    with Server() as server:
        verdict = doxa("run", doxa.write(study.partition("[models")[0] + hosted(server))).stdout
    doxa("report", "--output", "report.html")
    doxa("export", "--output", "out")
    exported = pl.read_csv(doxa.folder / "out/forecasts.csv")
    assert "not validated and not a poll" in verdict
    assert "Forecast, not validated" in (doxa.folder / "report.html").read_text()
    assert set(exported["validation"]) == {"not validated"} and exported["low"].count() == 0
    assert len(doxa.sql(*blocks("published-results.md", "sql"))) == 6


def test_a_report_has_no_forecast_that_would_give_back_a_small_groups_answers(doxa):
    random, questions = np.random.default_rng(0), ["q1", "q2", "q3", "q4"]
    place = ["isle"] * 3 + ["cape"] * 6 + ["town"] * 40 + ["city"] * 40 + ["farm"] * 20
    answers = {name: random.choice(["Yes", "No"], len(place)) for name in questions}
    people = pl.DataFrame({"place": place, **answers}).with_row_index("unit", 1)
    # Enough live on the cape, but only two of them answered q1.
    skipped = pl.col("unit").is_between(4, 7)
    people.with_columns(q1=pl.when(~skipped).then("q1")).write_csv(doxa.folder / "people.csv")
    replies = {name: random.choice(["Yes", "No"], len(place)) for name in [*questions, "tax"]}
    people.select("unit").with_columns(**replies).write_csv(doxa.folder / "replies.csv")
    study = table("data", path="people.csv") + "[variables.place]\n" + TAX
    study += "".join(f"[variables.{name}]\n" for name in questions)
    study += table("design", persona=["place"], ask=[*questions, "tax"], baselines=[])
    doxa("run", doxa.write(study + table("models.m", recorded="replies.csv")))
    doxa("report", "--output", "report.html")
    page = (doxa.folder / "report.html").read_text()
    shown = page.partition("Forecasts by a model")[2].partition("</table>")[0]
    assert doxa.value("select count(distinct group_value) from forecasts where low >= 0") == 6
    assert "place: town" in shown and "cape" not in shown and "isle" not in page
    assert "The report lacks" in page


def test_variants_give_a_new_question_no_sampling_interval(doxa):
    with Server() as server:
        rest, top = TAX + hosted(server), '[vary]\npersona_order = ["listed", "reversed"]\n'
        doxa("run", write_study(doxa.folder, rest, top=top, ask=["vote", "tax"]))
    for view in ("variants", "robustness"):
        found = doxa.sql(
            f"select question, count(low) > 0 as has from {view} group by 1 order by 1"
        )
        assert found == [{"question": "tax", "has": False}, {"question": "vote", "has": True}]


def table_in(page, start):
    return re.search(rf"```\n({start}.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]
