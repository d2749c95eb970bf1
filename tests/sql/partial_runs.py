"""Runs that were stopped part of the way, in the order in which their tasks really ask."""

import numpy as np
import polars as pl
from scipy.special import expit

from doxa.planning.tables import waves
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import UNIT, WEIGHT, Survey
from doxa.studies.design.task import ROW
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.predict.task import Predict
from tests.sql.runs import add_run, graded, rows

PARTIES = ["blue", "none", "red"]
OPTIONS = {"vote": ["yes", "no"], "warmth": None}
TRAITS = {"party": PARTIES, "region": list("abcd"), "age": list("12345")}


def draw_people(rng, size):
    """Party shapes the answers and the model's errors, so a run's order by party would show."""
    traits = {name: rng.integers(len(labels), size=size) for name, labels in TRAITS.items()}
    side, age = traits["party"] - 1, traits["age"] - 2
    warmth = 50 + 20 * side + rng.normal(0, 10, size)
    return pl.DataFrame(
        {
            **{name: np.array(TRAITS[name])[codes] for name, codes in traits.items()},
            "weight": rng.uniform(0.5, 2, size),
            "vote": np.where(rng.random(size) < expit(2 * side + 0.3 * age), "yes", "no"),
            "warmth": warmth,
            "yes": expit(1 + 1.5 * side + rng.normal(0, 0.5, size)),
            "guess": warmth + 6 * (side + 1) + rng.normal(0, 5, size),
        }
    )


def true_figures(rng, size):
    """Worked out apart from the SQL. The weights have nothing to do with the answers."""
    people = draw_people(rng, size)
    voted, yes = (people["vote"] == "yes").to_numpy(), people["yes"].to_numpy()
    error = (people["guess"] - people["warmth"]).to_numpy()
    return {
        "accuracy": np.mean((yes > 0.5) == voted),
        "brier": np.mean((yes - voted) ** 2),
        "mae": np.mean(abs(error)),
        "bias": np.mean(error),
        "share's miss": np.mean(yes - voted),
        "brier less a coin's": np.mean((yes - voted) ** 2) - 0.25,
    }


def make_task(people, persona, seed):
    design = PredictDesign(persona=persona, ask=list(OPTIONS))
    keys = {"data": {"path": "people.csv"}, "variables": {name: {} for name in TRAITS | OPTIONS}}
    study = Study(name="s", seed=seed, design=design, arms={"main": design}, **keys)
    blank = dict.fromkeys(("range", "says", "question", "topic", "mutability"))
    measures = {
        name: Measure(name=name, column=name, label=name, options=labels, ordered=False, **blank)
        for name, labels in (TRAITS | OPTIONS).items()
    }
    units = people.rename({"unit": UNIT, "weight": WEIGHT})
    return Predict(study, Survey(units, None, measures, None), {})


def in_waves(task):
    return task.trials, waves(task)


def coverage(db, rng, truths, persona, *, surveys, size, done, order=in_waves):
    """The share of surveys whose interval holds each true figure, when `done` of each is asked.

    Each survey has its own task and seed. They are subgroups of one run, which is settled once.
    """
    people = draw_people(rng, surveys * size).with_columns(
        unit=pl.int_range(pl.len()).cast(pl.String), survey=pl.int_range(pl.len()) // size
    )
    asked, planned = [], []
    for number, survey in enumerate(people.iter_slices(size)):
        trials, its_waves = order(make_task(survey, persona, seed=number))
        first = trials.head(round(done * len(trials)))
        asked.append(first.select(row=pl.col(ROW) + number * size, slot="slot"))
        planned.append(its_waves)
    answers = _answers(people, pl.concat(asked))
    options = {"options": OPTIONS, "groups": ["survey"], "waves": pl.concat(planned)}
    run = add_run(db, people.with_columns(stratum="survey"), answers, **options)
    metrics = rows(db, "metrics", run, group_by="survey", model="m")
    intervals = {name: metrics.filter(metric=name) for name in truths}
    intervals["share's miss"] = rows(
        db, "distributions", run, group_by="survey", model="m", option="yes"
    )
    intervals["brier less a coin's"] = rows(
        db, "comparisons", run, group_by="survey", metric="brier"
    )
    covered = {
        name: ((found["low"] <= truths[name]) & (found["high"] >= truths[name])).sum() / surveys
        for name, found in intervals.items()
    }
    return covered, intervals["accuracy"]["n"].mean()


def _answers(people, asked):
    """The model's to the trials that were asked, and a baseline's to all."""
    yes = people["yes"].to_numpy()
    votes = graded(np.column_stack([yes, 1 - yes]), OPTIONS["vote"], question="vote")
    warmths = people.select(unit=pl.int_range(pl.len()), question=pl.lit("warmth"), value="guess")
    own = pl.concat(
        [answers[asked.filter(slot=slot)["row"]] for slot, answers in enumerate([votes, warmths])],
        how="diagonal",
    )
    coin = graded(np.full((len(people), 2), 0.5), OPTIONS["vote"], question="vote")
    return pl.concat(
        [own.with_columns(model=pl.lit("m")), coin.with_columns(model=pl.lit("baseline:random"))],
        how="diagonal",
    )
