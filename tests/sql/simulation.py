"""Surveys drawn from a population whose true figures are known."""

import numpy as np
import polars as pl
from scipy.stats import foldnorm, norm

from tests.sql.oracles import class_metrics
from tests.sql.runs import add_run, graded, rows

OPTIONS = {"vote": ["yes", "no"], "age": None}
GROUP_SHARES = [0.6, 0.2, 0.09, 0.05, 0.03, 0.02, 0.01]


def draw_people(rng, clusters, size):
    """Both the answers and the model's errors go with the clusters and the weights."""
    cluster = np.repeat(np.arange(clusters), size)
    count, weight = len(cluster), rng.lognormal(0, 0.5, len(cluster))
    leaning = rng.normal(0, 0.6, clusters)[cluster] + np.log(weight) + rng.normal(size=count)
    error = rng.normal(0, 0.7, clusters)[cluster] + np.log(weight) + rng.normal(0.3, 0.6, count)
    return pl.DataFrame(
        {
            "cluster": cluster,
            "weight": weight,
            "vote": np.where(1.5 * leaning + rng.logistic(size=count) > 0, "yes", "no"),
            "age": 45 + 10 * leaning + rng.normal(0, 5, count),
            "yes": 1 / (1 + np.exp(-leaning - error)),
            "guess": 45 + 10 * leaning + 6 * error,
        }
    )


def answers_of(people):
    yes = people["yes"].to_numpy()
    votes = graded(np.column_stack([yes, 1 - yes]), OPTIONS["vote"], question="vote")
    ages = people.select(unit=pl.int_range(pl.len()), question=pl.lit("age"), value="guess")
    return pl.concat([votes, ages], how="diagonal")


def true_figures(rng, size):
    people = draw_people(rng, size, 1)
    weight, age, yes = (people[name].to_numpy() for name in ("weight", "age", "yes"))
    no = (people["vote"] == "no").to_numpy()
    figures = class_metrics(no.astype(int), np.column_stack([yes, 1 - yes]), weight)
    return {
        **{name: figures[name] for name in ("accuracy", "kappa", "auc")},
        "mae": np.average(abs(people["guess"].to_numpy() - age), weights=weight),
        "ppi mean": np.average(age, weights=weight),
        "ppi share": np.average(~no, weights=weight),
    }


def coverage(db, rng, truths, surveys, clusters=60, size=10):
    """The share of surveys whose interval holds each true figure.

    Each survey has three strata of its own and is a subgroup, so that one run holds many.
    """
    people = draw_people(rng, surveys * clusters, size).with_columns(
        survey=pl.col("cluster") // clusters, stratum=pl.col("cluster") // (clusters // 3)
    )
    run = add_run(db, people, answers_of(people), options=OPTIONS, groups=["survey"])
    people = people.with_columns(labelled=rng.random(len(people)) < 0.25)
    people = people.with_columns(pl.when("labelled").then(name).alias(name) for name in OPTIONS)
    partial = add_run(db, people, answers_of(people), options=OPTIONS, groups=["survey"])
    metrics = rows(db, "metrics", run, group_by="survey")
    estimates = rows(db, "estimates", partial, group_by="survey")
    intervals = {name: metrics.filter(metric=name) for name in truths}
    intervals["ppi mean"] = estimates.filter(option="mean")
    intervals["ppi share"] = estimates.filter(option="yes")
    return {
        name: ((found["low"] <= truths[name]) & (found["high"] >= truths[name])).sum() / surveys
        for name, found in intervals.items()
    }


def coverage_against_draws(db, rng, surveys, size=200):
    """The same for a sampler's difference from the draws of the mean baseline.

    The truth is how the baseline that this survey fitted would do in the population, where
    answers have a mean of 0 and a variance of 1. Each survey is a question.
    """
    names, truths = [f"q{survey}" for survey in range(surveys)], rng.normal(size=(surveys, size))
    centres, said = truths.mean(axis=1), rng.normal(0.2, 1, truths.size)
    asked = pl.DataFrame(
        {"question": np.repeat(names, size), "unit": np.tile(range(size), surveys)}
    )
    answers = pl.concat(
        asked.with_columns(model=pl.lit(model), value=value)
        for model, value in (("m", said), ("baseline:mean", centres.repeat(size)))
    )
    people = pl.DataFrame(truths.T, schema=names)
    run = add_run(db, people, answers, options=dict.fromkeys(names))
    found = rows(db, "comparisons", run).sort(pl.col("question").str.slice(1).cast(int))
    differences = {
        "bias": 0.2 - centres,
        "mse": 1 + 0.2**2 - (truths**2).mean(axis=1),
        "mae": foldnorm.mean(0.2 / 2**0.5, scale=2**0.5) - _distance(truths).mean(axis=1),
    }
    shares = {}
    for name, truth in differences.items():
        low, high = found.filter(metric=name).select("low", "high").to_numpy().T
        shares[name] = ((low <= truth) & (truth <= high)).mean()
    return shares


def _distance(values):
    """From each value to a standard normal draw, on average."""
    return 2 * norm.pdf(values) + values * (2 * norm.cdf(values) - 1)


def flagged_groups(db, rng, size=2000, harm=0.0):
    """The groups that one study flags. The model is equally wrong for all, but for `harm` in 2."""
    people = draw_people(rng, size // 10, 10)
    group = rng.choice(len(GROUP_SHARES), len(people), p=GROUP_SHARES)
    people = people.with_columns(group=group, guess=people["guess"] + harm * (group == 2))
    run = add_run(db, people, answers_of(people), options=OPTIONS, groups=["group"])
    return rows(db, "failures", run, group_by="group").filter("flagged")["group_value"].to_list()
