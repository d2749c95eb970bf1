"""Whether a model beat the baselines, what changed it, and for whom it failed."""

from collections.abc import Iterator, Sequence

from doxa.text import count, figure, interval
from doxa.verdict.parts import ASKED, OVERALL, Results, Row, by_model, grouped, listed, subgroup
from doxa.verdict.scoreboard import metric_name

OUTCOMES = {"better": "beat", "worse": "did worse than", "unclear": "could not be told apart from"}
MAX_SENTENCES = 12
"""Past it, comparisons are counted and not spelt out."""
MAX_ESTIMATES = 8


def findings(results: Results, simple: Sequence[str] = ()) -> Iterator[str]:
    """Of the `simple` baselines, only the first that a question has is named."""
    rows = results.rows(
        f"""with asked as (
            select model, condition, question, n as asked from metrics
            where run = $run and group_by = 'all' and metric = 'answer_rate'
        )
        select comparisons.*, position, asked
        from comparisons join questions using (run, arm, question) join models using (run, model)
        join asked using (model, condition, question)
        where run = $run and group_by = 'all' and metric = headline and {ASKED}
        order by question_position, kind <> 'model', kind, other"""
    )
    rows.sort(key=lambda row: (row["position"], results.conditions.place(row)))
    chosen = list(_against_baselines(results, rows, simple))
    chosen += [row for row in rows if row["kind"] != "baseline"]
    cases = grouped(chosen, "model", "condition", "kind", "other")
    if len(cases) <= MAX_SENTENCES:
        yield from (_sentence(results, case) for case in cases.values())
    else:
        for (_, kind), case in grouped(chosen, "model", "kind").items():
            parts = grouped(case, "other").values() if kind in ("baseline", "model") else [case]
            yield from (_tally(results, part) for part in parts)
    yield from _shares(results)
    yield from _failures(results)
    yield from _estimates(results)


def _against_baselines(results: Results, rows: list[Row], simple: Sequence[str]) -> Iterator[Row]:
    for case in grouped(rows, "model", "condition", "question").values():
        found = {results.short_name(r["other"]): r for r in case if r["kind"] == "baseline"}
        yield from [found[name] for name in simple if name in found][:1]
        yield from (found[name] for name in found if name not in simple)


def _by_outcome(rows: list[Row]) -> dict[str, list[Row]]:
    words = zip(OUTCOMES, ("better", "worse", "not surely different"), strict=True)
    found = {word: [r for r in rows if (r["outcome"] or "unclear") == key] for key, word in words}
    return {word: alike for word, alike in found.items() if alike}


def _sentence(results: Results, rows: list[Row]) -> str:
    first = rows[0]
    subject, other = _subject(results, first), results.other(first)
    if first["kind"] in results.conditions.factors:
        other = f"itself {'in' if first['kind'] == 'arm' else 'with'} {other}"
    if len(rows) == 1:
        is_partial = first["n"] < first["asked"]
        among = f", among the {first['n']:,} that both answered" if is_partial else ""
        return (
            f"On {first['question']}, {subject} {OUTCOMES[first['outcome'] or 'unclear']} {other}: "
            f"{metric_name(first['metric'])} {figure(first['value'])} against "
            f"{figure(first['other_value'])}{among}, a difference of "
            f"{interval(first['difference'], first['low'], first['high'])}."
        )
    clauses = (
        f"{word} on {listed(row['question'] for row in alike)}"
        for word, alike in _by_outcome(rows).items()
    )
    return f"Against {other}, {subject} was {'; '.join(clauses)}."


def _tally(results: Results, rows: list[Row]) -> str:
    """For a design too large for a sentence per arm."""
    first, outcomes = rows[0], _by_outcome(rows)
    counts = listed(f"{word} in {len(alike)}" for word, alike in outcomes.items())
    wins, other = outcomes.get("better", []), results.other(first)
    if factor := results.conditions.factors.get(first["kind"]):
        level = f"the fewest {factor.counts}s" if factor.counts else f"an earlier {factor.name}"
        other = f"itself {'in' if first['kind'] == 'arm' else 'with'} {level}"
    return (
        f"Against {other}, {first['model']} was {counts} of {count(len(rows), 'comparison')}."
        + (f" It was better on {listed(row['question'] for row in wins)}." if wins else "")
        + (" About 1 in 20 differs by chance." if len(rows) >= 20 else "")
    )


def _shares(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""select model, arm, condition, count(*) as questions, avg(value) as value,
            avg(uniform) as uniform, avg(sampling) as sampling
        from distances where run = $run and {OVERALL} and metric = 'tvd' and {ASKED}
        group by all"""
    )
    rows = by_model(results, rows)
    for row in rows if len(rows) <= MAX_SENTENCES // 2 else ():
        sampling = row["sampling"]
        noise = "" if sampling is None else f", and sampling alone explains {figure(sampling)}"
        yield (
            f"The shares that {row['model']} gave{results.conditions.in_condition(row)} are "
            f"{figure(row['value'])} from people's ({'mean ' if row['questions'] > 1 else ''}TVD). "
            f"Equal shares would be {figure(row['uniform'])} off{noise}."
        )


def _failures(results: Results) -> Iterator[str]:
    rows = results.rows(
        """from failures where run = $run and rank is not null
        order by model, rank, arm, condition, question, group_by, group_value"""
    )
    for (model,), own in grouped(rows, "model").items():
        several = len(grouped(own, "question")) > 1
        names = [
            subgroup(row)
            + (f" ({row['question']})" if several else "")
            + results.conditions.with_names(row)
            for row in own
            if row["flagged"]
        ]
        if names:
            yield f"{model} fails more than it does overall for {listed(names)}."
        else:
            yield f"{model} does not surely fail more for any one subgroup than it does overall."


def _estimates(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""from estimates where run = $run and group_by = 'all' and {ASKED}
        order by question, estimate desc"""
    )
    series = grouped(by_model(results, rows), "model", "condition", "question")
    for row, *_ in list(series.values())[:MAX_ESTIMATES]:
        what = "the mean" if row["option"] == "mean" else f'the share of "{row["option"]}"'
        gained = round(row["n_gained"] or 0)
        estimate = interval(row["estimate"], row["low"], row["high"])
        yield (
            f"Corrected by {row['n']:,} people's answers, {_subject(results, row)} puts "
            f"{what} for {row['question']} at {estimate}, "
            f"which is worth {f'{gained:,}' if gained > 0 else 'no'} more respondents."
        )


def _subject(results: Results, row: Row) -> str:
    return f"{row['model']}{results.conditions.in_condition(row)}"
