"""What could make a result mean less than it seems to."""

from collections.abc import Iterator

from doxa.text import stretch
from doxa.verdict.parts import ASKED, Results, Row, grouped, listed
from doxa.verdict.unread_bounds import unread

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
        yield (
            f"{model} gave everyone the same top answer ({answers}) in arm "
            f"{listed(row['arm'] for row in rows)}, so its accuracy there shows no skill."
        )
    yield from _reply_warnings(results)
    yield from unread(results)
    twins = results.rows(
        f"from twins where run = $run and share >= {MIN_TWINS} order by share desc"
    )
    for row in twins[:1] if results.status.task == "predict" else ():
        yield (
            f"In arm {row['arm']}, {row['share']:.0%} of respondents have the same persona as "
            f"someone who answered {row['question']} differently, so no predictor can get all of "
            "them right."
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
            questions=listed(row["question"] for row in found),
        )
