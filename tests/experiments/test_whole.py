"""An experiment from its study file to the verdict, the report and the monitor."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from tests.experiments.studies import FRAME
from tests.hosted.server import Server
from tests.report.inside import Inside
from tests.surveys import hosted, table
from tests.tui.user import SMALL, monitor

NASTY = "<b>[red]x"
LEVELS = list(FRAME["shows"])


def people(size):
    random, place = np.random.default_rng(0), np.arange(size)
    frame = pl.DataFrame({"frame": np.array(LEVELS)[place % 3], "person": place // 10})
    frame = frame.with_columns(party=np.array(["Red", NASTY])[place // 10 % 2])
    moved = pl.col("frame").replace_strict({"control": 0, "gain": 10, "loss": -10})
    return frame.with_columns(y=50 + moved + pl.Series(random.normal(0, 5, size).round()))


def study(data=None, new=False, **design):
    keys = {"persona": ["party"], "ask": ["y"], "treatments": ["frame"], "baselines": []} | design
    parts = [
        table("data", path="people.csv", **data or {}),
        table("variables.frame", **FRAME, new=new),
        table("variables.party"),
        table("variables.y", range=[0, 100], question="How much?", new=new),
    ]
    return "".join([*parts, table("design", **keys)])


def twice_as_moved(asked):
    prompt = str(asked.body)
    return str(50 + 20 * ("would gain" in prompt) - 20 * ("would lose" in prompt))


async def test_an_experiment_from_plan_to_monitor(doxa):
    old = pl.when(pl.col("person") > 0).then(pl.col("y").shift(3))
    people(120).with_columns(old=old).write_csv(doxa.folder / "people.csv")
    with Server(twice_as_moved) as server:
        text = study(regress="y ~ frame + party", baselines=["forest"]) + hosted(server)
        text += table("models.old", recorded="people.csv", columns={"y": "old"})
        path = doxa.write('vary = "standard"\n' + text)
        planned = doxa("plan", path).stdout
        assert "under all 3 conditions" in planned and "party, frame." in planned
        said = doxa("run", path).stdout
        assert len(server.answered) == 360
    assert said.count("m gets the sign right on the whole, but its effects are") == 1
    assert "The table recorded for old lacks 10 of 120 answers" in said
    paired = doxa.sql("select distinct model, paired from effects order by model")
    assert [row["paired"] for row in paired] == [True, False]
    query = "select predicted from effects where group_by = 'all' and paired order by position"
    assert doxa.sql(query) == [{"predicted": approx(20)}, {"predicted": approx(-20)}]
    doxa("rescore")
    assert doxa.value("select count(*) from coefficients") == 8
    async with monitor(doxa, size=SMALL) as user:
        await user.press("5")
        await user.sees("gain v. control", "+20.00 ▲", "●")
        await user.choose("g", NASTY)
        await user.sees(f"party = {NASTY}", "+20.00")
        await user.choose("n", "y ~")
        await user.sees("Coefficients", "frame = loss")
    doxa.client.delete(1)
    assert doxa.value("select count(*) from store.cells") == 0


def moved(trial, question):
    level = trial.condition.levels.get("frame") or trial.unit["frame"]
    return {"value": 50.0 + {"control": 0, "gain": 7, "loss": -3}[level] + trial.number % 2}


def test_a_report_draws_effects_and_keeps_back_a_condition_of_a_few(db, tmp_path):
    """Three of the Reds lost, and their mean would be in the effect on Reds."""
    frame = people(300)
    few = (pl.col("frame") == "loss") & (pl.col("party") == "Red")
    frame = frame.filter(~few | (few.cum_sum() <= 3))
    text = study(regress=["y ~ frame + party", "y ~ frame * party"])
    inside = Inside(db, tmp_path, frame, text, moved)
    report = inside.data()
    shown = {(row["level"], row["group_value"]) for row in report.view("effects")}
    assert {level for level, _ in shown} == {"gain", "loss"}
    # The others who lost would give those three by subtraction.
    assert {value for level, value in shown if level == "loss"} == {"all"}
    assert {row["formula"] for row in report.view("coefficients")} == {"y ~ frame + party"}
    assert '"y ~ frame * party" are kept back' in " ".join(report.omissions)
    page, everything = inside.report()
    assert "Effects: y" in page.text and "Coefficients of y ~ frame + party" in page.text
    assert "You would lose." in page.text and NASTY not in everything


def test_a_conjoints_report_counts_people_and_not_their_tasks(db, tmp_path):
    alone = pl.when(pl.col("person") < 2).then(pl.lit("Pirate")).otherwise("party")
    text = study({"cluster": "person"}, conjoint=True)
    inside = Inside(db, tmp_path, people(300).with_columns(party=alone), text, moved)
    assert inside.sql(f"from effects where run = {inside.run} and group_value = 'Pirate'")
    page, everything = inside.report()
    assert "AMCEs: y" in page.text and "Pirate" not in everything


@pytest.mark.parametrize("is_conjoint", [False, True])
def test_before_fielding_conditions_are_ranked_and_nothing_is_validated(db, tmp_path, is_conjoint):
    if is_conjoint:
        text = study(new=True, conjoint=True, profiles=["A", "B"], tasks=2)
    else:  # with no survey at all
        (tmp_path / "census.csv").write_text("variable,value,share\nparty,A,0.5\nparty,B,0.5\n")
        text = study(new=True, regress="y ~ frame")
        text = text.replace('path = "people.csv"', 'margins = "census.csv"\nsize = 60')
    inside = Inside(db, tmp_path, people(60), text, moved)
    ((headline, lines),) = inside.data().verdict.cards
    assert "Nothing was validated" in headline
    ranked = [part.split()[0] for part in lines[0].text.split(": ")[1].split(", ")]
    assert ranked == ["gain", "control", "loss"] and "[" not in lines[0].text
    assert "is not validated, and has no interval" in inside.report()[0].text
