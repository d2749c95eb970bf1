"""Variants, from the study file through a service to the report."""

from doxa.sql.database import connect
from tests.harness import Doxa
from tests.hosted.server import Server
from tests.report.inside import Inside
from tests.surveys import VARIABLES, hosted, people, table, write_study

STANDARD = 'vary = "standard"\n'


def test_twelve_variants_take_the_requests_of_one(tmp_path):
    with Server() as server, Doxa(tmp_path) as doxa:
        study = write_study(tmp_path, hosted(server), rows=120, top=STANDARD, baselines=["forest"])
        assert "each variant has about 10 respondents" in doxa("plan", study).stdout
        assert "Wording" in doxa("run", study).stdout
        assert doxa.value("select count(*) from calls") == 120
        asked = doxa.sql("select count(*) as n from answers group by model, variant")
        assert [row["n"] for row in asked] == [10] * 24
        assert "None of 120 answers changed" in doxa("rescore").stdout
        doxa("report", "--output", "report.html")
        page = (tmp_path / "report.html").read_text()
    assert "Specification curve" in page and "Predict the answer that this respondent gave" in page


def test_a_variant_of_too_few_people_keeps_all_of_them_out_of_the_report(tmp_path):
    design = table("design", persona=["region", "age"], ask=["vote"])
    study = STANDARD + table("data", path="people.csv") + VARIABLES + design
    db = connect(None)
    inside = Inside(db, tmp_path, people(55), study)
    assert db.sql("select min(n), max(n) from variants").fetchall() == [(4, 5)]
    for view in ("variants", "robustness", "conclusions", "wording_factors"):
        assert inside.data().rows(f"from {view}") == []
    assert "We worded the prompt in 12 variants" in inside.report()[1]


def test_a_new_question_gets_no_sampling_interval_and_costs_the_report_no_card(tmp_path):
    new = table("variables.tax", new=True, values=["yes", "no"], question="Raise taxes?")
    design = table("design", persona=["region", "age"], ask=["vote", "tax"], variants=4)
    study = STANDARD + table("data", path="people.csv") + VARIABLES + new + design
    db = connect(None)
    inside = Inside(db, tmp_path, people(200), study)
    for view in ("variants", "robustness"):
        found = db.sql(f"select question, count(low) > 0 from {view} group by all order by all")
        assert found.fetchall() == [("tax", False), ("vote", True)]
    cards = inside.data().verdict.cards
    assert "Wording" in [line.aspect for card in cards for line in card.lines]
