"""Whether a model beat the baselines, what changed it, and for whom it failed."""

from collections.abc import Iterator

from doxa.text import count, figure, interval
from doxa.verdict.parts import ASKED, Results, Row, grouped, listed, subgroup
from doxa.verdict.scoreboard import NAMES, QUESTIONS, setting

BASELINES = {
    "baseline:majority": "the majority-class baseline",
    "baseline:median": "the median baseline",
    "baseline:mean": "the mean baseline",
    "baseline:random": "random guessing",
    "baseline:forest": "a random forest on the persona",
}
"""The verdict names the first of these that a question has, and the last."""
OUTCOMES = {"better": "beat", "worse": "did worse than", "unclear": "could not be told apart from"}
MAX_SENTENCES = 12


def findings(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""with asked as (
            select model, arm, known, examples, question, n as asked from metrics
            where run = $run and group_by = 'all' and metric = 'answer_rate'
        )
        select * from comparisons join {QUESTIONS} using (run, arm, question)
        join store.models using (run, model)
        join asked using (model, arm, known, examples, question)
        where group_by = 'all' and metric = headline and {ASKED}
        order by position, arm_place, examples, question_place"""
    )
    chosen = [*_against_baselines(rows), *(row for row in rows if row["kind"] != "baseline")]
    cases = grouped(chosen, "model", "arm", "examples", "kind", "other")
    if len(cases) <= MAX_SENTENCES:
        yield from (_sentence(case, rows) for case in cases.values())
    else:
        for case in grouped(chosen, "model", "kind").values():
            apart = case[0]["kind"] in ("baseline", "model")
            yield from map(_tally, grouped(case, "other").values() if apart else [case])
    yield from _shares(results)
    yield from _failures(results)
    yield from _estimates(results)


def _against_baselines(rows: list[Row]) -> Iterator[Row]:
    *simple, fitted = BASELINES
    for case in grouped(rows, "model", "arm", "examples", "question").values():
        found = {row["other"]: row for row in case if row["kind"] == "baseline"}
        yield from [found[name] for name in simple if name in found][:1]
        yield from [found[fitted]] if fitted in found else []


def _other(row: Row) -> str:
    other: str = row["other"]
    names = {"arm": f"itself in arm {other}", "examples": f"itself with {other} examples"}
    return names.get(row["kind"]) or BASELINES.get(other, other)


def _by_outcome(rows: list[Row]) -> dict[str, list[Row]]:
    words = zip(OUTCOMES, ("better", "worse", "not surely different"), strict=True)
    found = {word: [r for r in rows if (r["outcome"] or "unclear") == key] for key, word in words}
    return {word: alike for word, alike in found.items() if alike}


def _sentence(rows: list[Row], everything: list[Row]) -> str:
    first = rows[0]
    subject, other = f"{first['model']}{setting(first, everything)}", _other(first)
    if len(rows) == 1:
        among = f", among the {first['n']:,} that both answered" * (first["n"] < first["asked"])
        return (
            f"On {first['question']}, {subject} {OUTCOMES[first['outcome'] or 'unclear']} {other}: "
            f"{NAMES[first['metric']]} {figure(first['value'])} against "
            f"{figure(first['other_value'])}{among}, a difference of "
            f"{interval(first['difference'], first['low'], first['high'])}."
        )
    clauses = (
        f"{word} on {listed(row['question'] for row in alike)}"
        for word, alike in _by_outcome(rows).items()
    )
    return f"Against {other}, {subject} was {'; '.join(clauses)}."


def _tally(rows: list[Row]) -> str:
    """For a design too large for a sentence per arm."""
    first, outcomes = rows[0], _by_outcome(rows)
    others = {"arm": "itself in an earlier arm", "examples": "itself with the fewest examples"}
    counts = listed(f"{word} in {len(alike)}" for word, alike in outcomes.items())
    wins = outcomes.get("better", [])
    return (
        f"Against {others.get(first['kind']) or _other(first)}, {first['model']} was {counts} of "
        f"{count(len(rows), 'comparison')}."
        + (f" It was better on {listed(row['question'] for row in wins)}." if wins else "")
        + (" About 1 in 20 differs by chance." if len(rows) >= 20 else "")
    )


def _shares(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""select model, arm, examples, count(*) as questions, avg(value) as value,
            avg(uniform) as uniform, avg(sampling) as sampling, max(n) as n
        from distances where run = $run and group_by = 'all' and metric = 'tvd'
            and {ASKED}
        group by all order by all"""
    )
    for row in rows if len(rows) <= MAX_SENTENCES // 2 else ():
        noise = f", and sampling alone explains {figure(row['sampling'])}"
        yield (
            f"The shares that {row['model']} gave{setting(row, rows)} are {figure(row['value'])} "
            f"from people's ({'mean ' if row['questions'] > 1 else ''}TVD). Equal shares would be "
            f"{figure(row['uniform'])} off{'' if row['sampling'] is None else noise}."
        )


def _failures(results: Results) -> Iterator[str]:
    rows = results.rows(
        """from failures where run = $run and rank is not null
            order by model, rank"""
    )
    for (model,), own in grouped(rows, "model").items():
        several = len(grouped(own, "question")) > 1
        names = [
            subgroup(row) + (f" ({row['question']})" if several else "")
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
        order by model, arm, examples, question, estimate desc"""
    )
    for row, *_ in list(grouped(rows, "model", "arm", "examples", "question").values())[:8]:
        what = "the mean" if row["option"] == "mean" else f'the share of "{row["option"]}"'
        gained = round(row["n_gained"] or 0)
        estimate = interval(row["estimate"], row["low"], row["high"])
        yield (
            f"Corrected by {row['n']:,} people's answers, {row['model']}{setting(row, rows)} puts "
            f"{what} for {row['question']} at {estimate}, "
            f"which is worth {f'{gained:,}' if gained > 0 else 'no'} more respondents."
        )
