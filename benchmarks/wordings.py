"""Whether `robustness` covers the mean over all wordings, and how often the wording is blamed."""

import argparse
from collections import Counter
from itertools import cycle
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from doxa.sql import results
from doxa.sql.catalog import declared, with_sources
from doxa.sql.database import connect
from doxa.studies.tasks.predict import baselines
from tests.sql import planted
from tests.sql.runs import rows, verdict_of
from tests.sql.wordings import add_worded, variants_for, worded

SHIFT_SD, SLOPE_SD = 0.06, 0.6
"""Between wordings: of an option's share, and of the model's gaps as a multiple of people's."""
COVERED = {
    "text": ("share of Lee", "accuracy"),
    "probabilities": ("share of Lee", "brier", "auc"),
}
STUDIES_A_DATABASE = 20
TREES = 20
"""A fifth of a study's, to save time."""


def draw_wordings(rng, count):
    return {"shifts": rng.normal(0, SHIFT_SD, count), "slopes": rng.normal(1, SLOPE_SD, count)}


def true_means(rng, wordings=4000, size=1000):
    """Over very many wordings, each put to people of its own."""
    people = planted.draw_survey(rng, wordings * size)
    asked = pl.DataFrame({"unit": np.arange(len(people))})
    asked = asked.with_columns(variant=pl.col("unit") % wordings + 1)
    answers = worded(rng, people, asked, "probabilities", **draw_wordings(rng, wordings))
    shares = answers["probabilities"].list.to_array(3).to_numpy()
    truth = np.equal.outer(people["vote"].to_numpy(), planted.OPTIONS)
    weight = people["weight"].to_numpy()
    areas = [
        roc_auc_score(truth[k::wordings], shares[k::wordings], sample_weight=weight[k::wordings])
        for k in range(wordings)
    ]
    return {
        "share of Lee": np.average(shares[:, 0], weights=weight),
        "accuracy": np.average(shares[truth], weights=weight),
        "brier": np.average(((shares - truth) ** 2).sum(axis=1), weights=weight),
        "auc": np.mean(areas),
    }


def covered(db, lots, size, count, truths, crossed):
    """For each study, way and metric, whether the interval holds the truth. The studies are scored
    as one run, to save time. Each has its own people, strata, wordings and models."""
    surveys, models = [], {}
    for study, rng in enumerate(lots):
        people, wordings = planted.draw_survey(rng, size), draw_wordings(rng, count)
        asked = variants_for(rng, size, count, crossed=crossed)
        for way in COVERED:
            answers = worded(rng, people, asked, way, **wordings)
            models[f"{way} {study}"] = answers.with_columns(pl.col("unit") + study * size)
        surveys.append(people.with_columns(pl.col("cluster", "stratum") + study * size))
    run = add_worded(db, pl.concat(surveys), None, "text", models)
    found = rows(db, "robustness", run).select("model", "metric", "low", "high")
    for model, metric, low, high in found.rows():
        if metric in COVERED[way := model.split()[0]]:
            yield (way, metric), low <= truths[metric] <= high


def blamed(db, rng, size, count, way, crossed):
    """Whether the verdict says that the wording matters, where it has no effect."""
    people, asked = planted.draw_survey(rng, size), variants_for(rng, size, count, crossed=crossed)
    fault = rng.choice(["faithful", "shifted", "gaps doubled", "too narrow"])
    models = {"m": worded(rng, people, asked, way, fault=fault)}
    forest = planted.forest(people, planted.question_for(way))
    (card,) = verdict_of(db, add_worded(db, people, asked, way, models, forest)).cards
    return "depends on the wording" in card.headline


def only(*tables):
    """Settle no more than these tables need."""
    needed = with_sources(name for name, macro in declared().items() if macro.table in tables)
    return patch.object(results, "scoring", lambda: needed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["coverage", "blame"], nargs="?", default="coverage")
    parser.add_argument("--studies", type=int, default=500)
    parser.add_argument("--size", type=int, default=600)
    parser.add_argument("--variants", type=int, nargs="+", default=[8, 12])
    parser.add_argument("--crossed", action="store_true")
    given = parser.parse_args()
    truths = true_means(np.random.default_rng(0)) if given.what == "coverage" else None
    tables = ["robustness"] if truths else ["scorecard", "failures"]
    with only("settlements", *tables), patch.object(baselines, "TREES", TREES):
        for count in given.variants:
            hits, tries = Counter(), Counter()
            for first in range(0, given.studies, STUDIES_A_DATABASE):
                db, last = connect(None), min(first + STUDIES_A_DATABASE, given.studies)
                lots = [np.random.default_rng([given.size, count, n]) for n in range(first, last)]
                if truths:
                    found = list(covered(db, lots, given.size, count, truths, given.crossed))
                else:
                    found = [
                        ((way, "blamed"), blamed(db, rng, given.size, count, way, given.crossed))
                        for rng, way in zip(lots, cycle(planted.WAYS))
                    ]
                tries.update(key for key, _ in found)
                hits.update(key for key, hit in found if hit)
            print(f"{count} variants, {given.size:,} respondents")
            for key, total in sorted(tries.items()):
                print(f"  {', '.join(key):<30}{hits[key] / total:>7.1%} of {total}", flush=True)


if __name__ == "__main__":
    main()
