"""How often intervals cover a known truth, under a model that is biased."""

import numpy as np
import polars as pl

from tests.experiments.studies import RATING, covered, prepared, run_with
from tests.sql.runs import rows

FRAME = {"shows": {"control": "", "gain": "You would gain."}}
IS_GAIN = pl.col("frame") == "gain"
TERMS = [f"x{number}" for number in range(20)]


def effects(db, folder, studies, *, labelled=False, clustered=False, seed=0):
    """Each study is a subgroup of one run. People's effect is 1, and the model's 2.5.

    With `labelled`, 150 of its 600 people have an answer. Otherwise it has 240, who are `clustered`
    in 40 schools that were each assigned as a whole.
    """
    size = 600 if labelled else 240
    random, place = np.random.default_rng(seed), np.arange(studies * size)
    school = place // (6 if clustered else 1)
    names = [f"s{number}" for number in range(studies)]
    people = pl.DataFrame(
        {
            "study": np.repeat(names, size),
            "school": school,
            "frame": random.choice(["control", "gain"], school.max() + 1)[school],
            "trait": random.normal(size=school.max() + 1)[school],
            "noise": random.exponential(size=len(place)),
            "weight": random.uniform(0.5, 2, len(place)),
            "known": (place % size < 150).astype(int),
        }
    ).with_columns(y=pl.col("trait") * (1 + IS_GAIN / 2) + pl.col("noise") + IS_GAIN)
    data = {"weight": "weight", "cluster": "school"} | (
        {"labelled": "known = 1"} if labelled else {}
    )
    variables = {"study": {"values": names}, "frame": FRAME, "y": RATING}
    bundle = prepared(
        folder, people, variables, data=data, ask=["y"], treatments=["frame"], groups=["study"]
    )

    def said(trials):
        drawn = pl.Series(random.normal(0, 0.7, len(trials)))
        return 3 + pl.col("trait") * (1 + IS_GAIN) + 2.5 * IS_GAIN + drawn

    found = rows(db, "effects", run_with(db, bundle, people, value=said), group_by="study")
    return _coverage(found, people=1, predicted=2.5)


def coefficients(db, folder, questions, *, labelled=False, logistic=False, seed=0):
    """Each question is regressed on 20 independent terms. People's coefficients are 0.1, and the
    model's 0.25. With `labelled`, 800 of 2,400 people have an answer, and otherwise all 800."""
    size, random = 2400 if labelled else 800, np.random.default_rng(seed)
    x = random.normal(size=(size, len(TERMS))).round(3)
    names, total = [f"y{number}" for number in range(questions)], x.sum(axis=1)
    noise = random.logistic(size=(questions, size))
    # The model knows part of what the terms leave out, and its own noise is logistic too.
    its_noise = np.where(random.random(noise.shape) < 0.7, noise, random.logistic(size=noise.shape))
    outcomes, predictions = 0.1 * total + noise, 0.5 + 0.25 * total + its_noise
    people = dict(zip(names, (outcomes > 0) * 1 if logistic else outcomes, strict=True))
    people |= dict(zip(TERMS, x.T, strict=True))
    people |= {"weight": random.uniform(0.5, 2, size), "known": (np.arange(size) < 800) * 1}
    outcome = {"values": {0: "no", 1: "yes"}} if logistic else RATING
    bundle = prepared(
        folder,
        people,
        dict.fromkeys(names, outcome) | dict.fromkeys(TERMS, RATING),
        data={"weight": "weight"} | ({"labelled": "known = 1"} if labelled else {}),
        ask=names,
        regress=[f"{name} ~ {' + '.join(TERMS)}" for name in names],
    )

    def value(trials):
        question = trials["question"].str.slice(1).cast(pl.Int64).to_numpy()
        return predictions[question, trials["_row"].to_numpy()]

    said = (
        {"answer": lambda t: np.where(value(t) > 0, "yes", "no")} if logistic else {"value": value}
    )
    found = rows(db, "coefficients", run_with(db, bundle, people, **said))
    return _coverage(found.filter(pl.col("term") != "Intercept"), people=0.1, predicted=0.25)


def _coverage(found, people, predicted):
    figures = {
        "intervals": len(found),
        "people": covered(found, people, "people_low", "people_high"),
        "predicted": covered(found, predicted, "predicted_low", "predicted_high"),
        "difference": covered(found, predicted - people),
    }
    if found["corrected"].count():
        errors = [((found[name] - people) ** 2).mean() for name in ("people", "corrected")]
        figures |= {
            "corrected": covered(found, people, "corrected_low", "corrected_high"),
            "worth claimed": 1 + (found["n_gained"] / found["n"]).mean(),
            "worth found": errors[0] / errors[1],
        }
    return figures
