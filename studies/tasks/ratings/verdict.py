"""The verdict on a ratings study: fidelity, and whom showing real ratings helps and hurts."""

from collections.abc import Iterator

from doxa.studies.config.task_type import EXAMPLES
from doxa.studies.tasks.ratings import KNOWN
from doxa.text import count, figure, interval
from doxa.verdict.findings import OUTCOMES
from doxa.verdict.parts import Results, Row, Table, Verdict, grouped, listed, subgroup

LEGEND = (
    "Error is the mean distance from a cell's true rating, with its 95% interval. The noise floor "
    "is what a perfect model would show, as cells hold few people. Compare subgroups on excess, "
    "the squared error that this noise does not explain. * marks a subgroup too small to judge."
)
GRIDS = {factor.name: str(factor.counts) for factor in (KNOWN, EXAMPLES)}
MAX_SUBGROUPS = 30
MAX_SUBGROUP_TABLES = 4
MIN_ANSWER_RATE = 0.95


def judge(results: Results) -> Verdict:
    fidelity = _corners(results, "fidelity")
    overall = [row for row in fidelity if row["group_by"] == "all"]
    bare = [row for row in fidelity if row["is_bare"] and not row["is_baseline"]]
    subgroups = grouped((row for row in bare if row["group_by"] != "all"), "model", "setup")
    tables = [
        *(_overall_table(results, rows) for rows in grouped(overall, "setup").values()),
        *map(_subgroup_table, list(subgroups.values())[:MAX_SUBGROUP_TABLES]),
    ]
    findings = [*_comparisons(results), *_gains(results), *_failures(results)]
    return Verdict(tables, LEGEND, findings, [*_unread(results), *_too_good(overall)])


def _corners(results: Results, view: str, wanted: str = "true") -> list[Row]:
    """A view's rows at the ends of each arm's two grids, in the study's order.

    Each has its `setup` in words, and says at which ends it lies.
    """
    conditions = results.conditions
    rows = results.rows(
        f"""select v.*, position,
            {conditions.least(KNOWN)} as least_known,
            {conditions.least(EXAMPLES)} as least_examples,
            least_known and least_examples as is_bare,
            {conditions.most(KNOWN, EXAMPLES)} as is_fullest
        from {view} as v join models using (run, model)
        join subgroups($run) using (group_by, group_value)
        where run = $run and {wanted}
            and (least_known or {conditions.most(KNOWN)})
            and (least_examples or {conditions.most(EXAMPLES)})
        order by subgroup"""
    )
    for row in rows:
        row["setup"] = conditions.in_setup(row)
    return sorted(rows, key=lambda row: (row["position"], conditions.place(row)))


def _overall_table(results: Results, rows: list[Row]) -> Table:
    models = [model for (model,) in grouped(rows, "model")]
    lines = []
    for (examples, known), point in sorted(grouped(rows, "examples", "known").items()):
        errors = {
            row["model"]: figure(row["error"]) if row["is_baseline"] else _error(row)
            for row in point
        }
        floor = max(point, key=lambda row: row["cells"])["noise_floor"]
        lines.append(
            [str(known), str(examples), *(errors.get(m, "-") for m in models), figure(floor)]
        )
    names = map(results.short_name, models)
    title = f"Error{rows[0]['setup']} ({count(max(row['cells'] for row in rows), 'cell')})"
    return Table(title, ["known", "examples", *names, "noise floor"], lines, 2)


def _subgroup_table(rows: list[Row]) -> Table:
    lines = [
        [
            subgroup(row) + (" *" if row["small"] else ""),
            f"{row['cells']:,}",
            _error(row),
            figure(row["noise_floor"]),
            interval(row["excess_mse"], row["excess_low"], row["excess_high"]),
        ]
        for row in rows[:MAX_SUBGROUPS]
    ]
    title = f"{_subject(rows[0])} by subgroup, {_shown(rows[0])}"
    if len(rows) > MAX_SUBGROUPS:
        title += f" (the first {MAX_SUBGROUPS} of {len(rows):,}; `fidelity` has all)"
    return Table(title, ["subgroup", "cells", "error", "noise floor", "excess"], lines)


def _comparisons(results: Results) -> Iterator[str]:
    """With the least that was shown and with the most: against baselines, models and arms."""
    wanted = "group_by = 'all' and metric = 'mae' and (is_bare or is_fullest)"
    ends = (row for row in _corners(results, "comparisons", wanted) if row["kind"] not in GRIDS)
    for case in grouped(ends, "model", "condition").values():
        others = sorted(case, key=lambda row: (row["kind"] != "baseline", -row["other_value"]))
        clauses = []
        for outcome, verb in OUTCOMES.items():
            alike = [row for row in others if row["outcome"] == outcome]
            if names := [f"{results.other(r)} ({figure(r['other_value'])})" for r in alike]:
                clauses.append(f"{verb} {listed(names)}")
        yield (
            f"{_subject(case[0])}, {_shown(case[0])}, was off by {figure(others[0]['value'])}. "
            f"It {'; it '.join(clauses)}."
        )


def _gains(results: Results) -> Iterator[str]:
    """Along each grid, while the other stays at its smallest."""
    alone = "case more when 'known' then least_examples else least_known end"
    for rows in grouped(_corners(results, "gains", alone), "model", "setup", "more").values():
        everyone = next(row for row in rows if row["group_by"] == "all")
        grid, judged = everyone["more"], [r for r in rows if r is not everyone and r["effect"]]
        did = {"helps": "helped", "hurts": "hurt"}.get(everyone["effect"], "did not clearly change")
        sentence = (
            f"Going from {everyone['fewest']} to {count(everyone[grid], GRIDS[grid])} {did} "
            f"{_subject(everyone)} overall: on the same ratings, its error went from "
            f"{figure(everyone['error_before'])} to {figure(everyone['error'])}, a gain of "
            f"{interval(everyone['gain'], everyone['low'], everyone['high'])}."
        )
        if {row["effect"] for row in judged} == {"unclear"}:
            sentence += " No subgroup was clearly helped or hurt."
        elif judged:
            sentence += f" It helped {_named(judged, 'helps')}. It hurt {_named(judged, 'hurts')}."
        yield sentence


def _named(subgroups: list[Row], effect: str) -> str:
    """Those with the effect, the largest first."""
    rows = sorted((r for r in subgroups if r["effect"] == effect), key=lambda r: -abs(r["gain"]))
    if not rows:
        return "no subgroup clearly"
    if len(rows) == len(subgroups) > 1:
        return f"every subgroup, {subgroup(rows[0])} most and {subgroup(rows[-1])} least"
    return listed(f"{subgroup(row)} ({figure(abs(row['gain']))})" for row in rows)


def _failures(results: Results) -> Iterator[str]:
    rows = _corners(results, "failures", "rank is not null and is_bare")
    for case in grouped(rows, "model", "setup").values():
        flagged = sorted((row for row in case if row["flagged"]), key=lambda row: row["rank"])
        whom = listed(map(subgroup, flagged)) if flagged else "no subgroup clearly"
        yield f"Allowing for the noise of small cells, {_subject(case[0])} does worse for {whom}."


def _unread(results: Results) -> Iterator[str]:
    for row in results.rows(
        f"""from fidelity where run = $run and group_by = 'all' and answer_rate < {MIN_ANSWER_RATE}
        qualify 1 = row_number() over (
            partition by model, arm, levels order by answer_rate, known, examples
        )
        order by model, arm, levels"""
    ):
        row["setup"] = results.conditions.in_setup(row)
        yield (
            f"Only {row['answer_rate']:.0%} of the ratings of {_subject(row)} could be read, "
            f"{_shown(row)}. Its errors leave the rest out."
        )


def _too_good(overall: list[Row]) -> Iterator[str]:
    rows = (row for row in overall if (row["excess_high"] or 0) < 0 and not row["is_baseline"])
    for (model,) in grouped(rows, "model"):
        yield (
            f"{model} is closer to the cells' means than sampling noise allows. It may have seen "
            "this survey's answers."
        )


def _error(row: Row) -> str:
    return interval(row["error"], row["low"], row["high"])


def _subject(row: Row) -> str:
    return f"{row['model']}{row['setup']}"


def _shown(row: Row) -> str:
    return "with " + " and ".join(count(row[grid], noun) for grid, noun in GRIDS.items())
