"""Whether a model beat the baselines, what changed it, and for whom it failed."""

from collections.abc import Iterator

from doxa.text import figure, interval
from doxa.verdict.parts import Results, Row, grouped, listed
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
MAX_SINGLE = 3


def findings(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""select * from comparisons join {QUESTIONS} using (run, arm, question)
        join store.models using (run, model)
        where group_by = 'all' and metric = headline and model not like 'baseline:%'
        order by position, arm_place, examples, question_place"""
    )
    for case in grouped(rows, "model", "arm", "examples").values():
        yield from _against_baselines(case, rows)
    others = [row for row in rows if row["kind"] != "baseline"]
    for case in grouped(others, "kind", "model", "other", "arm", "examples").values():
        yield _sentence(case, rows, _other(case[0]))
    yield from _shares(results)
    yield from _failures(results)
    yield from _estimates(results)


def _against_baselines(case: list[Row], everything: list[Row]) -> Iterator[str]:
    *simple, fitted = BASELINES
    chosen: list[Row] = []
    for rows in grouped(case, "question").values():
        found = {row["other"]: row for row in rows if row["kind"] == "baseline"}
        chosen += [found[name] for name in simple if name in found][:1]
        chosen += [found[fitted]] if fitted in found else []
    for (name,), rows in grouped(chosen, "other").items():
        yield _sentence(rows, everything, BASELINES[name])


def _other(row: Row) -> str:
    other: str = row["other"]
    return {"arm": f"itself in arm {other}", "examples": f"itself with {other}"}.get(
        row["kind"], other
    )


def _sentence(rows: list[Row], everything: list[Row], other: str) -> str:
    first = rows[0]
    subject = f"{first['model']}{setting(first, everything)}"
    if len(rows) == 1:
        return (
            f"On {first['question']}, {subject} {OUTCOMES[first['outcome'] or 'unclear']} {other}: "
            f"{NAMES[first['metric']]} {figure(first['value'])} against "
            f"{figure(first['other_value'])}, a difference of "
            f"{interval(first['difference'], first['low'], first['high'])}."
        )
    clauses = [
        f"{word} on {listed(questions)}"
        for outcome, word in zip(OUTCOMES, ("better", "worse", "not surely different"), strict=True)
        if (questions := [r["question"] for r in rows if (r["outcome"] or "unclear") == outcome])
    ]
    return f"Against {other}, {subject} was {'; '.join(clauses)}."


def _shares(results: Results) -> Iterator[str]:
    rows = results.rows(
        """select model, arm, examples, count(*) as questions, avg(value) as value,
            avg(uniform) as uniform, avg(sampling) as sampling
        from distances where run = $run and group_by = 'all' and metric = 'tvd'
            and model not like 'baseline:%'
        group by all order by all"""
    )
    for row in rows if len(rows) <= 2 * MAX_SINGLE else ():
        yield (
            f"The shares that {row['model']} gave{setting(row, rows)} are {figure(row['value'])} "
            f"from people's ({'mean ' if row['questions'] > 1 else ''}TVD). Equal shares would be "
            f"{figure(row['uniform'])} off, and sampling alone explains {figure(row['sampling'])}."
        )


def _failures(results: Results) -> Iterator[str]:
    rows = results.rows(
        """from failures where run = $run and group_by <> 'all' and not small
            and model not like 'baseline:%' order by model, rank"""
    )
    for (model,), own in grouped(rows, "model").items():
        several = len(grouped(own, "question")) > 1
        names = [
            f"{row['group_by']} = {row['group_value']}"
            + (f" ({row['question']})" if several else "")
            for row in own
            if row["flagged"]
        ]
        if names:
            yield f"{model} fails more than it does overall for {listed(names)}."
        else:
            yield f"{model} does not surely fail more for any one subgroup than it does overall."


def _estimates(results: Results) -> Iterator[str]:
    rows = results.rows(
        """from estimates where run = $run and group_by = 'all' and model not like 'baseline:%'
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
