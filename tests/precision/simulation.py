"""Many studies with `precision` at once, by the product's rule and SQL, with a known truth.

A file stands for the population. Each study draws its own file from it, with replacement, so that
the right coverage is 95% however much of a subgroup is asked. The studies are the models of one
run, and each has units of its own.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import expit, logit

from doxa.sql import records, rounds
from doxa.sql.results import evaluate
from doxa.studies.design.groups import EVERYONE
from doxa.studies.design.stopping import ENOUGH_UNITS, SUBGROUP, StoppingRule
from doxa.studies.design.task import _waves
from tests.sql.runs import add_run, graded, insert

LABELS = ["yes", "no"]


def with_model(people, groups, rng):
    """Adds a model's chance `p` of a yes. It exaggerates the subgroups' gaps, leans to yes, misses
    each subgroup by an amount of its own, and wavers from person to person."""
    overall = logit(np.average(people["yes"], weights=people["weight"]))
    score = overall + 0.2 + rng.normal(0, 0.5, len(people))
    for name in groups:
        share = ((pl.col("yes") * pl.col("weight")).sum() / pl.sum("weight")).over(name)
        place = people[name].rank("dense").to_numpy()
        score += 1.5 * (logit(people.select(share).to_series().to_numpy()) - overall)
        score += rng.normal(0, 0.4, place.max() + 1)[place]
    return people.with_columns(p=expit(score), **{EVERYONE: pl.lit(EVERYONE)})


def true_figures(population, groups):
    def mean(values):
        return (values * pl.col("weight")).sum() / pl.sum("weight")

    return (
        population.unpivot([EVERYONE, *groups], index=["weight", "yes", "p"])
        .group_by(group_by="variable", group_value="value")
        .agg(true_share=mean(pl.col("yes")), true_miss=mean(pl.col("p") - pl.col("yes")))
    )


@dataclass
class Study:
    people: pl.DataFrame
    """In the order of their lots, with what the model `said`: a probability, or a draw."""
    rule: StoppingRule
    subgroups: pl.DataFrame
    rounds: int = 0

    @classmethod
    def draw(cls, population, groups, target, rng, *, drawn):
        size = len(population)
        people = population[rng.integers(size, size=size)]
        said = (rng.random(size) < people["p"].to_numpy()) * 1.0 if drawn else people["p"]
        people = people.with_columns(unit=pl.int_range(size), said=said)
        members = people.unpivot(
            [EVERYONE, *groups], index="unit", variable_name="group_by", value_name="group_value"
        )
        units = people.select("unit", wave=_waves(size), trials=1)
        rule = StoppingRule(units, members.with_columns(position=0), target)
        return cls(people, rule, rule.start(rule.first_reaches()))

    def asked(self):
        chances = self.rule.asked(self.subgroups["reach"].to_numpy())
        return self.people[chances["unit"]].with_columns(chances["chance"])


def run_studies(db, studies, groups, *, batched=False):
    """To their ends. Returns their rows of `distributions` for a yes, with the column `study`."""
    while going := [study for study in studies if "open" in study.subgroups["state"]]:
        widths = _measure(db, going, groups, lambda run: rounds.widths(db, run, ENOUGH_UNITS))
        for number, study in enumerate(going):
            study.rounds += 1
            own = widths.filter(study=number)
            study.subgroups = study.rule.advance(
                study.subgroups, own, study.rounds, batched=batched
            )
    shares = _measure(
        db, studies, groups, lambda run: evaluate(db, "distributions_of", run, replaced={})
    )
    return shares.filter(option="yes")


def _measure(db, studies, groups, figures):
    asked = pl.concat(study.asked().with_columns(stratum=n) for n, study in enumerate(studies))
    people = asked.with_columns(
        unit=pl.int_range(pl.len()), vote=pl.when("yes").then(pl.lit("yes")).otherwise(pl.lit("no"))
    )
    said = people["said"].to_numpy()
    run = add_run(
        db,
        people,
        graded(np.column_stack([said, 1 - said]), LABELS, model=people["stratum"].cast(str)),
        options={"vote": LABELS},
        groups=groups,
        strata=pl.DataFrame({"stratum": range(len(studies)), "clusters": len(studies[0].people)}),
        settled=False,
    )
    insert(db, "chances", people.select("unit", "chance"), run=run)
    rows = pl.DataFrame(figures(run))
    records.delete_run(db, run)
    return rows.with_columns(study=pl.col("model").cast(int))


def plain_sample(study, groups):
    """The smallest `sample` of the same lots at which every subgroup passes the same rule, to the
    unit, which no researcher could know beforehand. The whole file if there is none."""
    people, target = study.people, study.rule.target
    weight, miss = people["weight"].to_numpy(), (people["said"] - people["yes"]).to_numpy()
    passes = np.ones(len(people), bool)
    for group_by, group_value in study.subgroups.select(SUBGROUP).iter_rows():
        own = weight * (people[group_by] == group_value).to_numpy()
        n, total = np.cumsum(own > 0).clip(1), np.cumsum(own).clip(1e-12)
        mean = np.cumsum(own * miss) / total
        squares = [np.cumsum(own**2 * miss**power) for power in range(3)]
        variance = (squares[2] - 2 * mean * squares[1] + mean**2 * squares[0]) / total**2
        passes &= (n >= ENOUGH_UNITS) & (1.96**2 * variance + (3 / n) ** 2 <= target**2)
    return int(passes.argmax()) + 1 if passes.any() else len(people)


def judged(shares, truths):
    return shares.join(truths, on=SUBGROUP).with_columns(
        covered=pl.col("true_miss").is_between("low", "high"),
        share_covered=pl.col("true_share").is_between("truth_low", "truth_high"),
        error=pl.col("difference") - pl.col("true_miss"),
    )
