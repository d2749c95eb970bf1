"""A run's stored results, as the results page reads them."""

from functools import partial
from typing import NamedTuple

from doxa.errors import InputError
from doxa.sql.literals import matching, quoted
from doxa.tui.factor_levels import ConditionLevels, read_conditions
from doxa.tui.widgets.styled import subgroup_name
from doxa.verdict import Verdict, verdict_on
from doxa.verdict.parts import Results, Row, grouped


class Freshness(NamedTuple):
    provisional: bool
    settled_at: float | None
    """None if there are no figures, or their time is not on record."""
    fewest: int | None
    most: int | None
    """The units behind the figures of the model that is furthest behind, and furthest ahead."""
    units: int
    stuck: bool
    """The last try at newer figures failed."""
    setbacks: object = None
    """What could not be computed. The verdict tells of it, and so is read again if it changes."""


class Case(NamedTuple):
    model: str
    condition: int
    question: str
    metric: str
    """The one on which its verdict rests."""
    pooled: bool


class Summary(NamedTuple):
    version: object
    freshness: Freshness
    cases: list[Case]
    best: Case | None
    """That of the first card, with which the page opens."""
    conditions: ConditionLevels
    plot: str
    verdict: Verdict | None
    note: str = ""
    """Why there is no verdict."""


class Figures(NamedTuple):
    case: Case
    subgroups: list[Row]
    """Everyone, then those for whom it fails, the worst first, and then the study's order.

    The `rival` is the baseline that does best for everyone. Where the task is to give people's
    shares, `miss` is the row of `distributions` that is furthest from them.
    """
    plots: dict[str, list[Row]]
    """For each plot that suits the case, its rows for all subgroups."""


def read_freshness(results: Results) -> Freshness:
    return Freshness(**results.rows("from figures_freshness($run)")[0])


def read_summary(shown: object, results: Results) -> Summary | None:
    """None if the results are still those of the version `shown`."""
    status = results.status
    freshness = read_freshness(results)
    version = (freshness, status.status, status.active)
    if version == shown:
        return None
    cases = [Case(**row) for row in results.rows("from judged_cases($run)")]
    stored = (version, freshness, cases, _best(results, cases), read_conditions(results))
    try:
        plot = results.task.plot
    except InputError as error:  # its package was uninstalled, and the stored figures remain
        plot = "curves" if any(case.pooled for case in cases) else "shares"
        return Summary(*stored, plot, None, f"The verdict needs the run's task, but {error}")
    return Summary(*stored, plot, verdict_on(results))


def _best(results: Results, cases: list[Case]) -> Case | None:
    rows = results.rows("from ranking($run) where place = 1")
    first = [(row["model"], row["condition"]) for row in rows]
    return next((case for case in cases if (case.model, case.condition) in first), None)


def read_figures(summary: Summary, case: Case, results: Results) -> Figures:
    own = "run = $run and " + matching(
        model=case.model, condition=case.condition, question=case.question
    )
    subgroups = _subgroups(results, case, own)
    if summary.plot == "curves" and any(c.counts for c in summary.conditions[case.condition]):
        rival = next((row["other"] for row in subgroups if row["other"]), None)
        return Figures(case, subgroups, {"curves": _curves(results, summary, case, rival)})
    shown = partial(results.shown, case.question)
    shares = results.rows(f"from distributions where {own} order by position")
    shares = [row | {"option": shown(row["option"])} for row in shares]
    if summary.plot == "shares":
        subgroups = _with_misses(subgroups, shares)
    if case.metric == "mae":
        return Figures(case, subgroups, {"means": shares})
    confusion = results.rows(
        f"""select confusion.*, options from confusion join questions using (run, arm, question)
        where {own} and not with_fallback"""
    )
    # The options tell the cells apart, and two may have one short name.
    names = [shown(option) for row in confusion[:1] for option in row["options"]]
    confusion = [row | {"names": names} for row in confusion]
    if summary.plot == "confusion":
        return Figures(case, subgroups, {"confusion": confusion, "shares": shares})
    return Figures(case, subgroups, {"shares": shares, "confusion": confusion})


def _with_misses(subgroups: list[Row], shares: list[Row]) -> list[Row]:
    # Two options miss by the same amount, and rounding errors must not choose between them.
    misses = {
        subgroup: max(rows, key=lambda row: round(abs(row["difference"] or 0), 9))
        for subgroup, rows in grouped(shares, "group_by", "group_value").items()
    }
    return [row | {"miss": misses.get((row["group_by"], row["group_value"]))} for row in subgroups]


def _subgroups(results: Results, case: Case, own: str) -> list[Row]:
    metric = matching(metric=case.metric)
    rows = results.rows(
        f"""with against as (from comparisons where {own} and {metric} and kind = 'baseline'),
        best as (
            select arg_max(other, direction(metric) * other_value) as other
            from against where group_by = 'all'
        ),
        names as (select model as other, baseline as rival from models where run = $run),
        rivals as (
            select group_by, group_value, other, rival, other_value, outcome
            from against join best using (other) join names using (other)
        ),
        failing as (select group_by, group_value, flagged, rank from failures where {own})
        select group_by, group_value, value, low, high, n, small, other, rival, other_value,
            outcome, flagged, crossed
        from metrics join listed_subgroups($run) using (group_by, group_value)
        left join rivals using (group_by, group_value)
        left join failing using (group_by, group_value)
        where {own} and {metric}
        order by subgroup > 0, case when flagged then rank end nulls last, crossed, subgroup"""
    )
    return [row | {"name": subgroup_name(results, row)} for row in rows]


def _curves(results: Results, summary: Summary, case: Case, rival: str | None) -> list[Row]:
    """For each condition that differs from the case's by its `counts` alone."""
    named = {level for level in summary.conditions[case.condition] if not level.counts}
    counts = {
        number: [level for level in levels if level.counts]
        for number, levels in summary.conditions.items()
        if named <= set(levels)
    }
    rows = results.rows(
        f"""select model, is_baseline, condition, group_by, group_value,
            min(value) filter ({matching(metric=case.metric)}) as headline,
            min(value) filter (metric = 'noise_floor') as noise_floor
        from metrics
        where run = $run and {matching(question=case.question)} and condition in {list(counts)}
            and model in ({quoted(case.model)}, {quoted(rival or case.model)})
        group by all having headline is not null"""
    )
    return [row | {"metric": case.metric, "counts": counts[row["condition"]]} for row in rows]
