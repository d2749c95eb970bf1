"""What a report holds, and what it keeps back."""

import hashlib
import re
from xml.etree import ElementTree

import polars as pl
import pytest
from bs4 import BeautifulSoup
from scipy.stats import ttest_1samp

from doxa.errors import InputError
from doxa.report import write_report
from doxa.text import interval
from doxa.verdict import verdict
from tests.gguf.toys import toy
from tests.hosted.server import Server
from tests.report.studies import HERMIT, SECRET, guess, hosted, write_predict

FIGURES = {
    "predict": [
        "Predicted against true shares", "Predicted against true means",
        "Where the error is largest", "Shares in subgroups", "Against the baselines",
        "Between arms", "Cramér's V, the model's beside", "go together (Cramér's V)",
        "Corrected shares", "Confusion", "Gaps between",
        "Correlations between", "Calibration",
    ],
    "ratings": [
        "Predicted against true ratings", "Fidelity error by known ratings",
        "Fidelity error by examples", "Fidelity error of subgroups by known",
        "Whom showing more helps", "Against the baselines",
    ],
    "images": [
        "Predicted against true shares", "Scores against the baselines", "Scores by subgroup",
        "Confusion",
    ],
}  # fmt: skip
SMALL = """
[data]
path = "people.csv"
[variables.home]
values = { 0 = "town", 1 = "country" }
says = "I live in the {}."
mutability = "low"
[variables.income]
values = { 0 = "little", 1 = "much" }
says = "I earn {}."
question = "What do you earn?"
mutability = "high"
topic = "money"
[variables.vote]
values = { 0 = "left", 1 = "right" }
says = "I vote {}."
question = "How do you vote?"
mutability = "high"
topic = "politics"
[design]
answer = "probabilities"
baselines = ["majority"]
"""


def read(path):
    return BeautifulSoup(path.read_text(), "html.parser")


def lines(page, title):
    """The first table with such a title, as dictionaries."""
    found = next(table for table in page.select(".table") if title in table.summary.text)
    heads = [head.text for head in found.select("th")]
    rows = found.select("tbody tr")
    return [dict(zip(heads, (cell.text for cell in r.select("td")), strict=True)) for r in rows]


def small_study(doxa, design, models):
    write_predict(doxa.folder, "", people=40)
    return doxa.write(SMALL + design + models)


def report(doxa):
    return read(write_report(doxa.client, doxa.client.status(None), doxa.folder))


@pytest.mark.parametrize("task", FIGURES)
def test_the_verdict_comes_first_and_then_the_figures(reported, task):
    page, client = read(reported.pages[task]), reported.doxa.client
    found = verdict(client, client.status(reported.runs[task]))
    assert [card.h3.text for card in page.select(".card")] == [c.headline for c in found.cards]
    grades = [
        (grade.text, grade["class"][1]) for grade in page.select_one(".card").select(".grade")
    ]
    assert grades == [(line.grade, f"{line.tone}-grade") for line in found.cards[0].lines]
    assert bool(page.select(".ranking")) == bool(found.ranking)
    assert FIGURES[task][0] in page.select_one("section:nth-of-type(2) figcaption").text
    shown = {section["id"] for section in page.select("section:not(:has(> details.section))")}
    assert shown - {"for-whom-it-fails"} == {"verdict", "predicted-and-true"}
    captions = " ".join(caption.text for caption in page.select("figcaption b"))
    assert [title for title in FIGURES[task] if title not in captions] == []
    files = list((reported.folder / task).iterdir())
    assert len(files) == len(page.select("figure"))
    assert {ElementTree.parse(f).getroot().tag for f in files} == {
        "{http://www.w3.org/2000/svg}svg"
    }


def test_tables_hold_the_figures_of_the_views(reported):
    (kappa,) = reported.doxa.sql(
        """select value, low, high from metrics where run = 1 and model = 'fake'
        and metric = 'kappa' and arm = 'home_only' and question = 'vote' and group_by = 'all'"""
    )
    shown = lines(read(reported.pages["predict"]), "Scores on classes")
    by_case = {(line["question"], line["arm"], line["model"]): line for line in shown}
    assert by_case["vote", "home_only", "fake"]["kappa"] == interval(*kappa.values())

    twins = reported.doxa.sql(
        """select value, low, high from metrics where run = 1 and model = 'fake' and arm = 'full'
        and metric in ('correlation', 'range_accuracy') and question = 'vote' and group_by = 'all'
        order by metric"""
    )
    shown = lines(read(reported.pages["predict"]), "each unit's own answer")[0]
    assert [shown["correlation"], shown["range-scaled accuracy"]] == [
        interval(*row.values()) for row in twins
    ]

    errors = reported.doxa.sql(
        """select error, low, high from fidelity where model = 'fake' and group_by = 'all'
        order by examples, known"""
    )
    shown = lines(read(reported.pages["ratings"]), "at every grid point")
    assert [line["error"] for line in shown] == [interval(*row.values()) for row in errors]


def test_the_fallback_is_shown_apart(reported):
    page = read(reported.pages["images"])
    accuracy = reported.doxa.sql(
        """select value, low, high from metrics where run = 3 and model = 'fake' and arm = 'plain'
        and group_by = 'all' and metric like 'accuracy%' order by metric"""
    )
    shown = [lines(page, title)[0]["accuracy"] for title in ("classes:", "with fallback")]
    assert shown == [interval(*row.values()) for row in accuracy]
    assert shown[0] != shown[1]
    assert "plain, with fallback" in page.select_one("#confusion svg").text


def test_the_methods_can_go_into_a_paper(reported):
    page = read(reported.pages["images"])
    methods = page.select_one("#methods").text
    assert hashlib.sha256((reported.folder / "faces.csv").read_bytes()).hexdigest() in methods
    assert "36 images" in methods
    assert "The scorecard's tolerance was 5 points." in methods
    (served,) = reported.doxa.sql(
        "select mode(served_model) as name, min(sent_at) as at from calls"
    )
    assert lines(page, "Models")[0]["served as"] == served["name"]
    assert f"{served['at']:%Y-%m-%d}" in methods
    sent = reported.doxa.value("select count(*) from calls where run = 3")
    assert lines(page, "Requests and cost")[0]["replies"] == str(sent)
    assert [role.text.split(":")[0] for role in page.select(".message b")][:2] == [
        "features",
        "answer",
    ]


@pytest.mark.parametrize("task", FIGURES)
def test_no_person_secret_or_folder_is_named(reported, task):
    text = reported.pages[task].read_text()
    assert not re.search(r"person-\d|face-\d", text)
    assert SECRET not in text
    assert str(reported.folder) not in text
    assert "top_k" in text


def test_tiny_subgroups_are_kept_back(reported):
    """Two respondents share a home, and each crossed subgroup of the ratings has three cells."""
    assert reported.doxa.sql(f"from distributions where group_value = '{HERMIT}'")
    assert reported.doxa.sql("from fidelity where group_by = 'region x sex'")
    predict, ratings = (read(reported.pages[task]) for task in ("predict", "ratings"))
    for page in (predict, ratings):
        assert "are kept back" in page.select_one("#verdict .plain").extract().text
    assert "all 5 subgroups shown here are too small" in ratings.select_one(".card").text
    ratings.select_one("#methods").decompose()  # the settings list every grouping
    assert HERMIT not in predict.text
    assert not any(HERMIT in svg.read_text() for svg in (reported.folder / "predict").iterdir())
    assert "region x sex" not in ratings.text
    assert "region × sex" not in ratings.text
    assert "sex = female" in ratings.text


def test_a_study_of_two_people_has_no_figures(doxa):
    with Server(guess) as server:
        doxa("run", write_predict(doxa.folder, hosted(server.url), people=2))
    page = report(doxa)
    assert "too few answers" in page.text
    assert "from people's" not in page.text
    assert not page.select("#scores, #predicted-and-true, #confusion, #comparisons")


def test_topics_and_examples_have_their_figures(doxa):
    design = 'settings = ["high2high"]\nexamples = [0, 2]'
    with Server(guess) as server:
        doxa("run", small_study(doxa, design, hosted(server.url)))
    page = report(doxa)
    auc = doxa.value(
        """select value from metrics where model = 'fake' and arm = 'high2high:money'
        and examples = 0 and metric = 'auc' and group_by = 'all'"""
    )
    (matrix,) = (f for f in page.select("figure") if "(high2high)" in f.figcaption.text)
    assert f"{auc:.2f}" in matrix.svg.text
    assert {"0 examples", "2 examples"} < set(lines(page, "effect of examples")[0])


def test_a_fresh_run_shows_its_drift(doxa):
    write_predict(doxa.folder, "", people=40)
    truths = pl.read_csv(doxa.folder / "people.csv").select(
        unit=pl.int_range(1, 41), question=pl.lit("vote"), option="vote", probability=1.0
    )
    models = f'[models.kept]\nrecorded = "r.csv"\n[models.toy]\ngguf = "{toy(doxa.folder)}"'
    study = doxa.write(SMALL + 'persona = ["home"]\nask = ["vote"]\n' + models + "\nthreads = 1")
    truths.write_csv(doxa.folder / "r.csv")
    doxa("run", study)
    truths.with_columns(option=1 - pl.col("option")).write_csv(doxa.folder / "r.csv")
    doxa("run", study, "--fresh")
    page = report(doxa)
    changed = {line["model"]: line for line in lines(page, "Change since run 1")}
    assert changed["kept"]["difference"].startswith("1.000")
    assert "shape of a batch" in page.select_one("#drift").text
    assert "was edited" in page.select_one("#drift").text


def test_a_run_with_no_answers_yet_has_a_report(doxa):
    with Server(guess, latency=60) as server:
        study = small_study(doxa, 'persona = ["home"]\nask = ["vote"]', hosted(server.url))
        doxa("run", study, "--detach")
        page = report(doxa)
        doxa.client.cancel(1)
    assert "These results are provisional" in page.text


def test_only_an_earlier_report_is_replaced(reported, tmp_path):
    client = reported.doxa.client
    (data := tmp_path / "survey.csv").write_text("a,b")
    with pytest.raises(InputError, match="is not a Doxa report"):
        write_report(client, client.status(3), data)
    with pytest.raises(InputError, match="cannot be written"):
        write_report(client, client.status(3), data / "report.html")
    with pytest.raises(InputError, match=r"cannot write this as \.pdf"):
        write_report(client, client.status(3), tmp_path / "report.PDF")
    assert data.read_text() == "a,b"
    assert str(reported.pages["images"]) in reported.doxa("report", "faces").stdout


def test_the_models_side_has_an_interval_too(reported):
    own = "run = 3 and model = 'fake' and arm = 'plain' and question = 'age'"
    answers = reported.doxa.sql(f"select avg(value) as age from answers where {own} group by unit")
    ends = ttest_1samp([row["age"] for row in answers], 0).confidence_interval()
    (row,) = reported.doxa.sql(
        f"""select predicted, predicted_low, predicted_high from distributions
        where {own} and group_by = 'all'"""
    )
    assert (row["predicted_low"], row["predicted_high"]) == pytest.approx(tuple(ends), rel=1e-4)
    shown = lines(read(reported.pages["images"]), "Predicted and true shares")
    assert interval(*row.values()) in [line["predicted"] for line in shown]
