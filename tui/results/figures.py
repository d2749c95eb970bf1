"""A run's stored results, as the results page reads them."""

from typing import NamedTuple

from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.sql.literals import matching, quoted
from doxa.tui.results.freshness import Freshness, read_freshness
from doxa.verdict import Verdict, verdict
from doxa.verdict.parts import ASKED, Results, Row
from doxa.verdict.scoreboard import QUESTIONS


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


def read_summary(status: RunStatus, shown: object, client: Client) -> Summary | None:
    """None if the results are still those of the version `shown`."""
    results = Results(client, status)
    freshness = read_freshness(results)
    setbacks = results.rows("from store.setbacks where run = $run order by all")
    if (version := (freshness, setbacks, status.status, status.active)) == shown:
        return None
    return Summary(version, verdict(client, status), _cases(results), freshness)


def read_figures(status: RunStatus, case: Case, client: Client) -> Figures:
    results = Results(client, status)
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
