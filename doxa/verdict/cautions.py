"""What could make a result mean less than it seems to."""

from collections.abc import Iterator

from doxa.text import count, figure
from doxa.verdict.parts import (
    ASKED,
    MIN_ANSWER_RATE,
    OVERALL,
    Results,
    Row,
    by_model,
    grouped,
    listed,
    percentages,
)
from doxa.verdict.scoreboard import NAMES

MIN_OPTION_MASS = 0.5
ODD_MASS = 10
"""A variant is named if its options get so many times less probability than is usual."""
WARNINGS = {
    "answer_rate": "{models} gave a usable answer to only {share} of trials on {questions}. "
    "Accuracy counts the rest as wrong, and other figures leave them out.",
    "option_mass": "{models} put only {share} of the probability on the options of {questions}, so "
    "the figures describe a small part of what would be said.",
    "order_effect": "Reversing the options moved {share} of the answers of {models} on "
    "{questions}. The figures average over both orders.",
}
MAX_SHORTCUTS = 2
MAX_BOUNDED = 2
"""Questions whose shortcuts, or bounds, are spelt out. The rest are counted."""


def cautions(results: Results) -> Iterator[str]:
    """The weightiest first. Each kind takes a few sentences at most, however large the study."""
    yield from _shortcuts(results)
    yield from _reply_warnings(results)
    yield from _unfollowed_variants(results)
    yield from _unread_bounds(results)
    yield from _unreached_reader(results)
    yield from _constant_answers(results)


def _shortcuts(results: Results) -> Iterator[str]:
    rows = results.rows("from shortcuts where run = $run order by cramers_v desc, question, arm")
    by_question = grouped(rows, "question")
    if len(by_question) <= MAX_SHORTCUTS:
        falls = _falls_without_shortcuts(results) if rows else {}
        for (question,), found in by_question.items():
            yield shortcut_warning(question, found) + falls.get(question, "")
    else:
        (question,), found = next(iter(by_question.items()))
        rest = listed(name for (name,) in by_question if name != question)
        yield f"{shortcut_warning(question, found)} There are shortcuts to {rest} too."


def _falls_without_shortcuts(results: Results) -> dict[str, str]:
    """By question, a sentence on the largest sure loss in an arm that shows no shortcut."""
    rows = results.rows(
        f"""select comparisons.* from comparisons join questions using (run, arm, question)
        anti join shortcuts using (run, arm, question)
        semi join (select run, arm as other, question from shortcuts) using (run, other, question)
        where run = $run and {OVERALL} and kind = 'arm' and outcome = 'worse'
            and metric = if(way = 'probabilities', 'auc', headline)
        qualify row_number() over (
            partition by question order by abs(difference) desc, model, condition, other
        ) = 1"""
    )
    return {
        row["question"]: f" Without that help, {results.subject(row)} does worse: its "
        f"{NAMES[row['metric']]} is {figure(row['value'])} against {figure(row['other_value'])}."
        for row in rows
    }


def _constant_answers(results: Results) -> Iterator[str]:
    """Probabilities can differ from one person to the next while their top answer does not."""
    rows = results.rows(
        f"""select diagnostics.* from diagnostics join questions using (run, arm, question)
        semi join (from metrics where run = $run and {OVERALL} and not small)
            using (model, condition, question)
        where run = $run and constant and {ASKED} and way = 'text'
        order by model, question, condition"""
    )
    clauses = []
    for first, *others in grouped(rows, "model", "condition").values():
        answer = f'"{results.shown(first["question"], first["top_answer"])}" to {first["question"]}'
        what = f"to {count(len(others) + 1, 'question')}" if others else answer
        clauses.append(f"{results.subject(first)} ({what})")
    if clauses:
        yield f"Everyone got the same answer from {listed(clauses)}."


def shortcut_warning(question: str, rows: list[Row]) -> str:
    names = listed(f"{row['variable']} (V = {row['cramers_v']:.2f})" for row in rows)
    verb = "gives" if len({row["variable"] for row in rows}) == 1 else "give"
    arms = listed(row["arm"] for row in rows)
    return (
        f"Shortcut: {names} nearly {verb} away {question}, by Cramér's V. Any success"
        f"{'' if arms == 'main' else f' in arm {arms}'} may rest on that alone."
    )


def _reply_warnings(results: Results) -> Iterator[str]:
    """Among many questions, some order effect passes its own interval by chance. Simes' rule
    keeps that to 5% of runs, and still finds a modest effect that many questions share."""
    rows = results.rows(
        f"""select metrics.* from metrics join run_records using (run)
        where run = $run and {OVERALL} and {ASKED} and metric in {tuple(WARNINGS)}
        qualify case metric
            when 'answer_rate' then value < {MIN_ANSWER_RATE}
            when 'option_mass' then value < {MIN_OPTION_MASS}
            else not small and value > tolerance and low > 0
                and value > se * normal_quantile(
                    0.025 * cume_dist() over (partition by metric order by value / se desc)
                )
        end
        order by metric, model, question"""
    )
    for (metric,), found in grouped(rows, "metric").items():
        yield WARNINGS[metric].format(
            models=listed(row["model"] for row in found),
            share=percentages([row["value"] for row in found]),
            questions=listed(row["question"] + results.conditions.with_names(row) for row in found),
        )


def _unfollowed_variants(results: Results) -> Iterator[str]:
    """A mean over variants would hide those in which the model says something else altogether."""
    rows = results.rows(
        f"""from variant_masses($run) where mass < least({MIN_OPTION_MASS}, usual_mass / {ODD_MASS})
        order by variant, model, question"""
    )
    if rows:
        variants = grouped(rows, "variant")
        yield (
            f"In {'variants' if len(variants) > 1 else 'variant'} "
            f"{listed(str(number) for (number,) in variants)}, "
            f"{listed(row['model'] for row in rows)} put only "
            f"{percentages([row['mass'] for row in rows])} of the probability on the options of "
            f"{listed(row['question'] for row in rows)}. Reword those before you blame the wording."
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
            f"No answer was read from {first['unread']:.0%} of the replies of "
            f"{results.subject(first)} to {first['question']}, and that could "
            f"change the conclusion. Its shares lie within these bounds: "
            f"{listed(_bound(results, row) for row in options)}."
        )
    if rest := doubtful[MAX_BOUNDED:]:
        yield (
            f"Unread replies leave {count(len(rest), 'more set')} of shares in doubt, on "
            f"{listed(options[0]['question'] for options in rest)}. `unread_bounds` has them."
        )
    if any(options[0]["headline"] == "accuracy" for options in doubtful):
        command = f"`doxa unread {results.status.run}`"
        yield f"To narrow the bounds, read those replies yourself ({command}), or name a `reader`."


def _bound(results: Results, row: Row) -> str:
    people = "" if row["truth"] is None else f" (people {row['truth']:.0%})"
    option = results.shown(row["question"], row["option"])
    return f'"{option}" {row["lowest"]:.0%} to {row["highest"]:.0%}{people}'
