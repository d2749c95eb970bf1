"""A run's stored results, as the results page reads them."""

from typing import NamedTuple

from textual.content import Content

from doxa.sql.literals import matching, quoted
from doxa.text import duration, stretch
from doxa.tui.widgets.styled import BAD, CAUTION, joined, line
from doxa.verdict import Verdict, verdict
from doxa.verdict.parts import ASKED, Results, Row
from doxa.verdict.scoreboard import QUESTIONS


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


def read_freshness(results: Results) -> Freshness:
    (row,) = results.rows(
        f"""with extent as (
            select min(units) as fewest, max(units) as most
            from store.whole_waves where run = $run and {ASKED}
        )
        select
            coalesce(provisional, false) as provisional, epoch(settled_at) as settled_at,
            fewest, most,
            (select count(*) from store.waves where run = $run) as units,
            exists (from store.setbacks where run = $run and part = 'figures') as stuck
        from extent left join store.settlements on run = $run"""
    )
    return Freshness(**row)


def freshness_line(freshness: Freshness, now: float) -> Content:
    """Empty for final figures."""
    parts = []
    if freshness.provisional and freshness.most != 0:
        parts.append("provisional")
        if freshness.most:
            extent = stretch(f"{freshness.fewest:,}", f"{freshness.most:,}")
            parts.append(f"from {extent} of {freshness.units:,} units")
        if freshness.settled_at is not None:
            parts.append(f"as of {duration(max(0, now - freshness.settled_at))} ago")
    warning = line("▲ updating failed", BAD) if freshness.stuck else None
    return joined("  ", line(", ".join(parts), CAUTION), warning)


class Case(NamedTuple):
    model: str
    arm: str
    known: int
    examples: int
    question: str
    metric: str
    """The one on which its verdict rests."""


class Summary(NamedTuple):
    version: object
    verdict: Verdict
    cases: list[Case]
    freshness: Freshness


class Figures(NamedTuple):
    case: Case
    rival: str | None
    """The baseline that does best overall, and so is the one to beat."""
    subgroups: list[Row]
    """Everyone comes first."""
    plots: dict[str, list[Row]]
    """For each plot that suits the case, its rows for all subgroups."""


def read_summary(shown: object, results: Results) -> Summary | None:
    """None if the results are still those of the version `shown`."""
    status = results.status
    freshness = read_freshness(results)
    setbacks = results.rows("from store.setbacks where run = $run order by all")
    if (version := (freshness, setbacks, status.status, status.active)) == shown:
        return None
    return Summary(version, verdict(results.client, status), _cases(results), freshness)


def read_figures(case: Case, results: Results) -> Figures:
    status = results.status
    own = matching(run=status.run, **case._asdict() | {"metric": None})
    subgroups = _subgroups(results, case, own)
    rival = next((row["other"] for row in subgroups if row["other"]), None)
    if status.task == "ratings":
        return Figures(case, rival, subgroups, {"fidelity": _fidelity(results, case, rival)})
    shares = results.rows(f"from distributions where {own} order by position")
    plots = {"means": shares}
    if case.metric != "mae":
        confusion = results.rows(
            f"""select c.*, options from confusion as c
            join store.variables as v using (run)
            where {own} and variable = question and not with_fallback"""
        )
        plots = {"shares": shares, "confusion": confusion}
        if status.task == "images":
            plots = dict(reversed(plots.items()))
    return Figures(case, rival, subgroups, plots)


def _cases(results: Results) -> list[Case]:
    ratings = """(
        select run, arm, 'all' as question, min(position) as arm_place, 0 as question_place,
            'mae' as headline
        from store.arms where run = $run group by all
    )"""
    questions = ratings if results.status.task == "ratings" else QUESTIONS
    rows = results.rows(
        f"""select model, arm, known, examples, question, headline as metric
        from store.metrics join {questions} using (run, arm, question)
        join store.models using (run, model)
        where group_by = 'all' and metric = 'answer_rate' and {ASKED}
        order by position, arm_place, examples, known, question_place"""
    )
    return [Case(**row) for row in rows]


def _subgroups(results: Results, case: Case, own: str) -> list[Row]:
    metric = matching(metric=case.metric)
    best = "arg_max" if case.metric == "accuracy" else "arg_min"
    return results.rows(
        f"""with against as (from comparisons where {own} and {metric} and kind = 'baseline'),
        rivals as (
            select group_by, group_value, other, other_value, outcome from against
            where other = (select {best}(other, other_value) from against where group_by = 'all')
        ),
        failing as (select group_by, group_value, flagged from failures where {own})
        select group_by, group_value, value, low, high, n, small, other, other_value, outcome,
            flagged
        from metrics join subgroups($run) using (group_by, group_value)
        left join rivals using (group_by, group_value)
        left join failing using (group_by, group_value)
        left join store.groupings using (run, group_by)
        where {own} and {metric}
        order by coalesce(len(variables), 0) > 1, subgroup"""
    )


def _fidelity(results: Results, case: Case, rival: str | None) -> list[Row]:
    return results.rows(
        f"""select model, known, examples, group_by, group_value, error, noise_floor
        from fidelity
        where run = $run and {matching(arm=case.arm)} and error is not null
            and model in ({quoted(case.model)}, {quoted(rival or case.model)})
        order by model, examples, known"""
    )
