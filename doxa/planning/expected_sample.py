"""How far a run with `design.precision` will have to go, judged from people's answers alone."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from doxa.studies.data.survey import WEIGHT
from doxa.studies.design.stopping import ENOUGH_UNITS, StoppingRule, Waves, rule_of
from doxa.studies.design.task import ROW, AnyTask

Z = 1.96
WILD_SHARE, WILD_NUMBER = 1 / 4, 1 / 12
"""The variance of a coin's toss, and of a number drawn anywhere in a range of 1."""
USUAL_ACCURACY = 0.7
MARGIN = 1.25
"""For the luck of the draw, in the upper figure."""


class ExpectedSample(NamedTuple):
    rule: StoppingRule
    likely: Waves
    """Each subgroup's reach, if the model knows people's shares and nothing of individuals."""
    at_most: Waves
    """The same, if its answers also vary at random."""
    too_small: pl.DataFrame
    """The rows of `rule.subgroups` that all their units will likely not make precise, with the
    `half_width` that they will give."""

    def given(self, stored: pl.DataFrame) -> Self:
        """For a run that has begun, by its rows of `store.reaches`."""
        likely = self.rule.resume(stored)["expected"].to_numpy()
        if "open" not in stored["state"]:
            return self._replace(likely=likely, at_most=likely)
        return self._replace(likely=likely, at_most=np.maximum(likely, self.at_most))


def expected_sample(task: AnyTask) -> ExpectedSample:
    rule = rule_of(task)
    cells = pl.concat(_cells(task, rule, *asked) for asked in _audiences(task).items())

    def share_needed(variance: str) -> pl.Expr:
        # The n at which sqrt(Z² variance / n + (3 / n)²) is the target, as in `subgroup_widths`.
        half = Z**2 * pl.col(variance) / rule.target**2 / 2
        units = half + (half**2 + (3 / rule.target) ** 2).sqrt()
        return (units.clip(lower_bound=ENOUGH_UNITS) / pl.col("n")).max()

    width = (Z**2 * pl.col("likely") / pl.col("n") + (3 / pl.col("n")) ** 2).sqrt()
    needs = cells.group_by("position").agg(
        likely=share_needed("likely"), wild=share_needed("wild"), half_width=width.max()
    )
    needs = rule.subgroups.join(needs, on="position", how="left", maintain_order="left")
    likely, wild = (needs[name].fill_null(0).to_numpy() for name in ("likely", "wild"))
    reaches = np.maximum(rule.wave_with(likely), rule.first_reaches())
    # Clusters can put a floor under an interval that no number of units gets below.
    most = np.full_like(wild, 1) if task.study.data.cluster else MARGIN * wild
    too_small = needs.filter(pl.col("likely") > 1).drop("likely", "wild")
    return ExpectedSample(rule, reaches, np.maximum(rule.wave_with(most), reaches), too_small)


def _audiences(task: AnyTask) -> dict[tuple[str, float], list[int]]:
    """For each question, the slots that ask it, by how much of people's variance a model that
    draws as they do adds: none if its probabilities are read, and less with more repeats."""
    found: dict[tuple[str, float], list[int]] = {}
    for index, slot in enumerate(task.slots):
        design = task.arms[slot.condition.arm]
        for question in task.scored_in(slot):
            added = 1 / design.repeats if task.way(design, question) == "text" else 0
            found.setdefault((question, added), []).append(index)
    return found


def _cells(
    task: AnyTask, rule: StoppingRule, asked: tuple[str, float], slots: list[int]
) -> pl.DataFrame:
    """For each subgroup, its `n` units that could be asked this question, and the `likely` and the
    `wild` variance of one unit's miss, with the loss that unequal weights bring."""
    question, added = asked
    measure, weight = task.measures[question], pl.col(WEIGHT)
    rows = task.trials.filter(pl.col("slot").is_in(slots))[ROW]
    answer = pl.col(question) if question in task.units.columns else pl.lit(None, pl.Float64)
    units = task.asked.select(WEIGHT, is_due=pl.col(ROW).is_in(rows.implode()), answer=answer)
    people = units[rule.members["row"]].with_columns(rule.members["position"]).filter("is_due")
    if measure.options is None:
        answer, wild = pl.col("answer"), WILD_NUMBER
        lowest, highest = measure.range or people.select(a=answer.min(), b=answer.max()).row(0)
        span = (highest or 0) - (lowest or 0) or 1
        mean = (weight * answer).sum() / weight.sum()
        spread = (weight * ((answer - mean) / span) ** 2).sum() / weight.sum()
        variances = people.drop_nulls().group_by("position").agg(variance=spread)
    else:
        wild, share = WILD_SHARE, weight / weight.sum()
        options = people.drop_nulls().group_by("position", "answer").agg(weight.sum())
        variances = options.group_by("position").agg(variance=(share * (1 - share)).max())
    own = pl.col("variance").fill_null(wild)
    own = own.clip(lower_bound=own.median())  # as in `subgroup_widths`
    likely = own * (1 + added)
    if task.type.truth == "label" and measure.options:
        likely = pl.lit(USUAL_ACCURACY * (1 - USUAL_ACCURACY))
    kish = pl.len() * (weight**2).sum() / weight.sum() ** 2
    return (
        people.group_by("position")
        .agg(n=pl.len(), loss=kish)
        .join(variances, on="position", how="left")
        .select(
            "position",
            "n",
            likely=likely * pl.col("loss"),
            wild=(own + own.clip(lower_bound=wild)) * pl.col("loss"),
        )
    )
