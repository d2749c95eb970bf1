"""Weighted, clustered surveys, and simulators that are wrong about them in one known way each."""

import re

import numpy as np
import polars as pl

from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import WEIGHT
from doxa.studies.design.task import ROW
from doxa.studies.tasks.predict.baselines import Problem, predictions
from tests.sql.runs import add_run

TRAITS = {
    "party": {"Blue": 0.38, "Red": 0.36, "none": 0.26},
    "age": {"18-29": 0.2, "30-44": 0.27, "45-64": 0.32, "65+": 0.21},
    "sex": {"female": 0.52, "male": 0.48},
    "region": {"north": 0.35, "south": 0.35, "west": 0.2, "islands": 0.1},
}
OPTIONS = ["Lee", "Moss", "unsure"]
EVERYONE = np.array([0.42, 0.40, 0.18])
LEANINGS = {
    "party": [0.13, -0.135, -0.003],
    "age": [0.04, 0.01, -0.01, -0.036],
    "sex": [0.02, -0.022],
    "region": [0.01, -0.01, 0, 0],
}
"""Points that go from Moss to Lee. They are small enough to be doubled."""
WAYS = ("text", "probabilities", "distribution", "number")
FAULTS = {
    "faithful": None,
    "caricature": ("Spread", "narrow"),
    "shifted": ("Shares", r"(Lee|mean) [^;]* too high"),
    "no persona": ("Gaps", "flattened"),
    "gaps doubled": ("Gaps", "exaggerated"),
    "too narrow": ("Spread", "narrow"),
    "one subgroup": ("Worst for", "region = islands"),
}
"""Each with the line of its card that should name it, and how that line should begin."""
CLUSTER_SIZE, STRATA = 20, 10
RANGE, DEVIATION = (-100, 200), 45
"""Of the number, which is 50 + 300 x the leaning. So a point means the same as for a share."""


def draw_survey(rng, size):
    """Clusters differ in their parties and their answers, and the young weigh more."""
    cluster = np.arange(size) // CLUSTER_SIZE
    clusters = cluster[-1] + 1
    tilt = rng.uniform(-0.15, 0.15, clusters)[cluster]
    people, leaning = {}, np.zeros(size)
    for name, shares in TRAITS.items():
        chances = np.tile(list(shares.values()), (size, 1))
        if name == "party":
            chances += np.outer(tilt, [1, -1, 0])
        codes = _choose(rng, chances)
        people[name] = np.array(list(shares))[codes]
        leaning += np.array(LEANINGS[name])[codes]
    own = leaning + rng.uniform(-0.1, 0.1, clusters)[cluster]
    weight = rng.lognormal(0, 0.45, size) * np.where(people["age"] == "18-29", 1.5, 1)
    return pl.DataFrame(people).with_columns(
        cluster=cluster,
        stratum=cluster % STRATA,
        weight=weight,
        leaning=leaning,
        vote=np.array(OPTIONS)[_choose(rng, _shares(own))],
        warmth=50 + 300 * own + rng.normal(0, DEVIATION, size),
    )


def simulate(rng, people, fault, way):
    """One simulator's answers."""
    leaning, party = people["leaning"].to_numpy(), people["party"].to_numpy()
    by_party = np.select([party == name for name in TRAITS["party"]], LEANINGS["party"])
    leaning = {
        "caricature": by_party,
        "shifted": leaning + 0.1,
        "no persona": 0 * leaning,
        "gaps doubled": 2 * leaning,
        "one subgroup": leaning + 0.25 * (people["region"].to_numpy() == "islands"),
    }.get(fault, leaning)
    if way == "number":
        # People differ by their clusters too, which no persona tells.
        deviation = np.hypot(DEVIATION, 300 * 0.1 / np.sqrt(3))
        deviation *= {"caricature": 0, "too narrow": 0.5}.get(fault, 1)
        return pl.DataFrame({"value": 50 + 300 * leaning + rng.normal(0, deviation, len(people))})
    shares = _shares(leaning)
    if power := {"caricature": 500, "too narrow": 6}.get(fault):
        shares = _scaled((shares / shares.max(axis=1, keepdims=True)) ** power)
    if way == "text":
        return pl.DataFrame({"answer": np.array(OPTIONS)[_choose(rng, shares)]})
    if way == "distribution":  # It states round figures, and not always the same ones.
        shares = _scaled(np.floor(shares * 20 + rng.random(shares.shape)))
    top = np.array(OPTIONS)[shares.argmax(axis=1)]
    return pl.DataFrame({"answer": top, "probabilities": pl.Series(shares).arr.to_list()})


def forest(people, question):
    """The real baseline's answers."""
    traits = [_measure(name, tuple(values)) for name, values in TRAITS.items()]
    asked = _measure(question, tuple(OPTIONS) if question == "vote" else None)
    units = people.rename({"weight": WEIGHT}).with_row_index(ROW)
    return predictions("forest", Problem(units, asked, traits, 1, split=False)).sort(ROW).drop(ROW)


def question_for(way):
    return "warmth" if way == "number" else "vote"


def add_planted(db, rng, people, way, fitted, faults=FAULTS, **further):
    """A run of these simulators, with `fitted` as its forest."""
    models = {fault: simulate(rng, people, fault, way) for fault in faults}
    parts = [
        answers.with_columns(model=pl.lit(name), unit=pl.int_range(pl.len()))
        for name, answers in (models | {"baseline:forest": fitted}).items()
    ]
    question = question_for(way)
    return add_run(
        db,
        people,
        pl.concat(parts, how="diagonal_relaxed"),
        options={question: OPTIONS if question == "vote" else None},
        groups=list(TRAITS),
        ranges={"warmth": RANGE},
        **further,
    )


def cards_of(verdict):
    return {fault: c for c in verdict.cards for fault in FAULTS if f"{fault} " in c.headline}


def accusations(card):
    """The lines that find fault."""
    return [
        line
        for line in card.lines
        if line.tone == "bad" or (line.aspect == "Worst for" and " = " in line.text)
    ]


def is_named(fault, card):
    aspect, beginning = FAULTS[fault]
    return any(
        line.aspect == aspect and re.match(beginning, line.text) for line in accusations(card)
    )


def _shares(leaning):
    return _scaled(np.clip(EVERYONE + np.outer(leaning, [1, -1, 0]), 0, 1))


def _scaled(weights):
    return weights / weights.sum(axis=1, keepdims=True)


def _choose(rng, chances):
    return (chances.cumsum(axis=1)[:, :-1] < rng.random((len(chances), 1))).sum(axis=1)


def _measure(name, options):
    blank = dict.fromkeys(("range", "says", "question", "topic", "mutability"))
    return Measure(name=name, column=name, label=name, options=options, ordered=False, **blank)
