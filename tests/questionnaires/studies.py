"""A generated questionnaire, a model that answers it, and runs of it with no daemon."""

import re

import numpy as np
import polars as pl

from doxa.adapters.types import Reply
from doxa.daemon.runs.fitting import fit
from doxa.planning import tables
from doxa.planning.preparation import prepare
from doxa.sql import records
from doxa.sql.results import settle
from doxa.studies.config.study_file import load_study
from tests.studies.dialogues import conduct, trials
from tests.surveys import table

AGREE = ["disagree", "unsure", "agree"]
VARIABLES = """
[variables.age]
range = [18, 90]
says = "I am {} years old."

[variables.party]
values = { 1 = "Blue", 2 = "Red" }
says = "I vote {}."

[variables.trust]
columns = { t1 = "courts", t2 = "police", t3 = "nobody" }
question = "Can you rely on {item}?"
says = "On relying on {item}, I {}."
values = { 1 = "disagree", 2 = "unsure", 3 = "agree" }
ordered = true

[variables.warmth]
range = [0, 100]
question = "How warm do you feel towards bankers?"

[variables.news]
several = true
values = { 1 = "TV", 2 = "Radio", 3 = "Papers, or magazines" }
question = "Where do you get news?"
"""
SCALE = table("scales.faith", items="trust", reverse="t3")
_QUESTION = re.compile(r"^(?:(Q\d+): )?(.*\?)(?: Answer with.*)?((?:\n[^?\n]+$)*)", re.MULTILINE)


def people(rows, seed=0):
    """One trait lies behind the three items, and behind their retests."""
    random = np.random.default_rng(seed)
    trait = random.normal(size=rows)

    def item(sign):
        return np.digitize(sign * trait + random.normal(size=rows), [-0.6, 0.6]) + 1

    ticks = random.random((rows, 3)) < [0.7, 0.4, 0.3]
    signs = {"t1": 1, "t2": 1, "t3": -1}
    return pl.DataFrame(
        {
            "id": np.arange(rows) + 101,
            "weight": random.uniform(0.5, 2, rows).round(3),
            "age": random.integers(18, 91, rows),
            "party": 1 + (trait + random.normal(size=rows) > 0),
            **{name + end: item(sign) for end in ("", "_again") for name, sign in signs.items()},
            "warmth": random.integers(0, 101, rows),
            "news": [",".join(map(str, np.flatnonzero(own) + 1)) or None for own in ticks],
        }
    )


def write(folder, rest="", *, rows=40, top="", data=None, variables=VARIABLES, **design):
    """`rows` is a number of generated people, or a table."""
    (people(rows) if isinstance(rows, int) else rows).write_csv(folder / "people.csv")
    design = {"persona": ["age", "party"], "ask": ["trust"], "baselines": []} | design
    source = table("data", **{"path": "people.csv", "id": "id"} | (data or {}))
    (path := folder / "study.toml").write_text(
        top + source + variables + table("design", **design) + rest
    )
    return path


def prepared(folder, *rest, **keys):
    path = write(folder, *rest, **keys)
    return prepare(load_study(path), path)


def questions_in(turn):
    """Each with its name in a list, its text, and what stands for each of its options."""
    for name, text, listed in _QUESTION.findall(turn):
        lines = [line.partition(". ") for line in listed.strip().splitlines()]
        yield name, text, {label or mark: mark for mark, _, label in lines}


def answering(turn, choose):
    """A reply in the form that was asked for. `choose` gives a question's labels, or a number."""
    lines = []
    for name, text, marks in questions_in(turn):
        said = choose(text)
        said = [said] if isinstance(said, str | int) else said
        written = ", ".join(marks.get(own, str(own)) for own in said) or "none"
        lines.append(f"{name}: {written}" if name else written)
    return "\n".join(lines)


def usual(text):
    if "warm" in text:
        return 40
    return ["TV", "Radio"] if "news" in text else "disagree" if "nobody" in text else "agree"


def model(choose=usual):
    return lambda ask: Reply(answering(ask.request.messages[-1].content, choose))


def run(db, bundle, answer_for):
    """Stores and settles a run of the study's one model. `answer_for` gives a trial's model."""
    task, (name,) = bundle.task, bundle.prepared.study.models
    number, rows = records.next_run(db), []
    tables.create_run(db, number, 0, bundle)
    for trial in trials(task):
        whose = {"run": number, "model": name, "trial": trial.number, "repeat": trial.repeat}
        whose |= {"condition": trial.condition.number, "unit": trial.unit["_unit"]}
        _, answers = conduct(task, trial, answer_for(trial), bundle.traits(name))
        rows += [whose | answer._asdict() for answer in answers]
    records.append(db, "answers", rows)
    for position, baseline in enumerate(task.baseline_names(), 1):
        if len(answers := fit(bundle.prepared, bundle.inputs, baseline)):
            tables.add_baseline(db, number, baseline, position, answers)
    settle(db, number)
    return number
