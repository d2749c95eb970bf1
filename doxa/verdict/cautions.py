"""What could make a result mean less than it seems to."""

from collections.abc import Iterator

from doxa.text import count, stretch
from doxa.verdict.parts import ASKED, Results, Row, by_model, grouped, listed

LIMITS = """(
    metric = 'answer_rate' and value < 0.95
    or metric = 'option_mass' and value < 0.5
    or metric = 'order_effect' and value > 0.1 and low > 0
    or metric = 'sd_ratio' and high < 0.8
)"""
WARNINGS = {
    "answer_rate": "{model} gave a usable answer to only {share} of trials on {questions}. "
    "Accuracy counts the rest as wrong, and other metrics leave them out.",
    "option_mass": "{model} put only {share} of its probability on the options of {questions}, so "
    "its probabilities describe a small part of what it would say.",
    "order_effect": "Reversing the options moved {share} of {model}'s answers on {questions}. The "
    "figures average over both orders.",
    "sd_ratio": "{model}'s answers to {questions} vary only {share} as much as people's.",
}
MIN_TWINS = 0.25
"""The share of units with a twin from which the limit on any predictor is worth a sentence."""
MAX_BOUNDED = 4
"""Questions whose bounds are spelt out. The rest are counted."""


def cautions(results: Results) -> Iterator[str]:
    shortcuts = results.rows("from shortcuts where run = $run order by question, cramers_v desc")
    for (question,), rows in grouped(shortcuts, "question").items():
        yield shortcut_warning(question, rows)
    constant = results.rows(
        f"""from diagnostics where run = $run and constant and {ASKED}
        order by model, question"""
    )
    for (model,), rows in grouped(constant, "model").items():
        answers = listed(f'"{row["top_answer"]}" to {row["question"]}' for row in rows)
        setups = listed(row["arm"] + results.conditions.with_names(row) for row in rows)
        yield (
            f"{model} gave everyone the same top answer ({answers}) in arm {setups}, so its "
            "accuracy there shows no skill."
        )
    yield from _reply_warnings(results)
    yield from _unread_bounds(results)
    yield from _unreached_reader(results)
    twins = results.rows(
        f"from twins where run = $run and share >= {MIN_TWINS} order by share desc"
    )
    for row in twins[:1] if results.task.truth == "answer" else ():
        yield (
            f"In arm {row['arm']}, {row['share']:.0%} of {results.task.unit}s have the same "
            f"persona as someone who answered {row['question']} differently, so no predictor "
            "can get all of them right."
        )


def shortcut_warning(question: str, rows: list[Row]) -> str:
    names = listed(f"{row['variable']} (V = {row['cramers_v']:.2f})" for row in rows)
    verb = "gives" if len({row["variable"] for row in rows}) == 1 else "give"
    return (
        f"Shortcut: {names} nearly {verb} away {question}, by Cramér's V. Success in arm "
        f"{listed(row['arm'] for row in rows)} may rest on that alone."
    )


def _reply_warnings(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""from metrics where run = $run and group_by = 'all' and {ASKED}
        and {LIMITS} order by model, metric, question"""
    )
    for (model, metric), found in grouped(rows, "model", "metric").items():
        shares = [f"{pick(row['value'] for row in found):.0%}" for pick in (min, max)]
        yield WARNINGS[metric].format(
            model=model,
            share=stretch(*shares),
            questions=listed(row["question"] + results.conditions.with_names(row) for row in found),
        )


def _unreached_reader(results: Results) -> Iterator[str]:
    for row in results.rows(
        """select model, count(*) as trials from replies_used($run)
        where role = 'reader' and sent_at is null group by all order by all"""
    ):
        yield (
            f"The reader could not be reached for {count(row['trials'], 'trial')} of "
            f"{row['model']}, whose replies are kept, and stay unread. "
            f"`doxa retry {results.status.run}` asks it again."
        )


def _unread_bounds(results: Results) -> Iterator[str]:
    """What the replies that were not read could do to the shares."""
    rows = results.rows(
        """select unread_bounds.*, headline
        from unread_bounds join questions using (run, arm, question)
        where run = $run and unread is not null
        order by question, decisive desc, truth - lowest desc, position"""
    )
    rows = sorted(by_model(results, rows), key=lambda row: -row["unread"])
    series = grouped(rows, "model", "condition", "question").values()
    doubtful = [options for options in series if options[0]["decisive"]]
    for options in doubtful[:MAX_BOUNDED]:
        first = options[0]
        yield (
            f"No answer was read from {first['unread']:.0%} of the replies of {first['model']}"
            f"{results.conditions.in_condition(first)} to {first['question']}, and that could "
            f"change the conclusion. Its shares lie within these bounds: "
            f"{listed(map(_bound, options))}."
        )
    if rest := doubtful[MAX_BOUNDED:]:
        yield (
            f"Unread replies leave {count(len(rest), 'more set')} of shares in doubt, on "
            f"{listed(options[0]['question'] for options in rest)}. `unread_bounds` has them."
        )
    if any(options[0]["headline"] == "accuracy" for options in doubtful):
        command = f"`doxa unread {results.status.run}`"
        yield f"To narrow the bounds, read those replies yourself ({command}), or name a `reader`."


def _bound(row: Row) -> str:
    people = "" if row["truth"] is None else f" (people {row['truth']:.0%})"
    return f'"{row["option"]}" {row["lowest"]:.0%} to {row["highest"]:.0%}{people}'
