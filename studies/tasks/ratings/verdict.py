"""The verdict on a ratings study: fidelity, and whom showing real ratings helps and hurts."""

from collections.abc import Iterator, Sequence

from doxa.studies.config.task_type import EXAMPLES
from doxa.studies.tasks.ratings import KNOWN
from doxa.text import count, figure, interval
from doxa.verdict.aspects import plural
from doxa.verdict.parts import (
    MIN_ANSWER_RATE,
    Card,
    Line,
    Results,
    Row,
    Table,
    Verdict,
    grouped,
    listed,
    points,
)
from doxa.verdict.scorecard import Entry, Scorecard
from doxa.verdict.worst import Worst

LEGEND = (
    "Error is the mean distance from a cell's true rating, with its 95% interval. The noise floor "
    "is what a perfect model would show, as cells hold few people. Compare subgroups on excess, "
    "the squared error that this noise does not explain. * marks a subgroup too small to judge."
)
ERROR = (
    "The error is how far a rating typically is from a cell's, in points of the range, net of the "
    "noise of small cells, with its 95% interval."
)
GRIDS = {factor.name: str(factor.counts) for factor in (KNOWN, EXAMPLES)}
OUTCOMES = {"better": "beat", "worse": "did worse than", "unclear": "could not be told apart from"}
HEADLINES = {
    "matches": "rates like these people",
    "differs": "does not rate like these people",
    "unclear": "may rate like these people",
}
FAILURES = "select *, excess_mse as size from failures where run = $run and flagged"
MAX_SUBGROUPS = 30
MAX_SUBGROUP_TABLES = 4


def judge(results: Results) -> Verdict:
    """A card judges what a model knows by itself: with the least that its arm shows."""
    fidelity = _corners(results, "fidelity")
    overall = [row for row in fidelity if row["group_by"] == "all"]
    bare = [row for row in fidelity if row["is_bare"] and not row["is_baseline"]]
    subgroups = grouped((row for row in bare if row["group_by"] != "all"), "model", "setup")
    tables = [
        *(_overall_table(results, rows) for rows in grouped(overall, "setup").values()),
        *(_subgroup_table(results, r) for r in list(subgroups.values())[:MAX_SUBGROUP_TABLES]),
    ]
    least = results.conditions.least
    scorecard = Scorecard(results, ranked=least(KNOWN), carded=least(EXAMPLES))
    return Verdict(
        list(_cards(scorecard, overall)),
        *scorecard.ranking({"grade": lambda entry: str(entry.overall["grade"])}, ERROR),
        [],
        [*_unread(results), *_too_good(overall)],
        tables,
        LEGEND,
    )


def _cards(scorecard: Scorecard, overall: Sequence[Row]) -> Iterator[Card]:
    results, worst = scorecard.results, Worst(scorecard, FAILURES, _beside_everyone)
    errors = grouped(overall, "model", "condition")
    against = (
        "group_by = 'all' and metric = 'mae' and kind = 'baseline' and (is_bare or is_fullest)"
    )
    comparisons = grouped(_corners(results, "comparisons", against), "model", "setup")
    # Along each grid, the other stays at its smallest.
    alone = "case more when 'known' then least_examples else least_known end"
    gains = grouped(_corners(results, "gains", alone), "model", "setup")
    for entry in scorecard.carded:
        setup = entry.overall["model"], results.conditions.in_setup(entry.overall)
        lines = [
            *(_error_line(scorecard, entry, row) for row in errors.get(entry.key, ())),
            *_baseline_lines(results, comparisons.get(setup, ())),
            *_gain_lines(results, gains.get(setup, ())),
            *worst.lines(entry),
        ]
        grade = entry.overall["grade"]
        unequally = ", but not for every subgroup" * (grade != "differs" and worst.fails(entry))
        yield Card(f"{scorecard.subject(entry)} {HEADLINES[grade]}{unequally}.", lines)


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


def _subgroup_table(results: Results, rows: list[Row]) -> Table:
    lines = [
        [
            results.subgroup(row) + (" *" if row["small"] else ""),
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


def _error_line(scorecard: Scorecard, entry: Entry, fidelity: Row) -> Line:
    row = entry.overall
    said = (
        f"off by {_error(fidelity)}, where noise alone gives {figure(fidelity['noise_floor'])}; "
        f"net of it, {points(row['value'])} points of the range"
    )
    if row["grade"] == "unclear":
        said = f"{scorecard.too_few(row)} ({said})"
    return Line("Ratings", plural(row["grade"]), said)


def _baseline_lines(results: Results, rows: Sequence[Row]) -> Iterator[Line]:
    """Against the best baseline, with the least that was shown and with the most."""
    for number, case in enumerate(grouped(rows, "condition").values()):
        best = min(case, key=lambda row: row["other_value"])
        outcome = best["outcome"] or "unclear"
        said = (
            f"{_shown(best)} it {OUTCOMES[outcome]} {results.other(best)} "
            f"({figure(best['value'])} against {figure(best['other_value'])})"
        )
        yield Line("" if number else "Baseline", outcome, said)


def _gain_lines(results: Results, gains: Sequence[Row]) -> Iterator[Line]:
    for (grid,), rows in grouped(gains, "more").items():
        everyone = next(row for row in rows if row["group_by"] == "all")
        said = (
            f"going from {everyone['fewest']} to {count(everyone[grid], GRIDS[grid])} takes the "
            f"error on the same ratings from {figure(everyone['error_before'])} to "
            f"{figure(everyone['error'])}"
        )
        judged = [row for row in rows if row is not everyone and row["effect"]]
        for effect in ("helps", "hurts"):
            if whom := _named(results, judged, effect, overall=everyone["effect"]):
                said += f"; it {effect} {whom}"
        yield Line(grid.capitalize(), everyone["effect"] or "unclear", said)


def _named(results: Results, subgroups: list[Row], effect: str, overall: str | None) -> str:
    """Those with the effect, the largest first. Where it holds overall, the ends say enough."""
    rows = sorted((r for r in subgroups if r["effect"] == effect), key=lambda r: -abs(r["gain"]))
    if rows and effect == overall:
        return f"{results.subgroup(rows[0])} most"
    return listed(map(results.subgroup, rows)) if rows else ""


def _beside_everyone(row: Row) -> str:
    own, everyone = (max(row[key], 0) ** 0.5 for key in ("excess_mse", "overall_excess_mse"))
    return f"{figure(own)} against everyone's {figure(everyone)}, net of noise"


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
