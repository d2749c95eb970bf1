"""What a model expects people to say to new questions, worded so that it cannot pass for a poll."""

from collections.abc import Iterator

from doxa.text import count, first_few, stretch
from doxa.verdict.aspects import option_name
from doxa.verdict.effects import NOT_VALIDATED, predicted_cards
from doxa.verdict.parts import (
    ASKED,
    MIN_ANSWER_RATE,
    OVERALL,
    Card,
    Line,
    Results,
    Row,
    Verdict,
    grouped,
    listed,
    percentages,
    points,
)
from doxa.verdict.scorecard import MAX_CARDS

FEWEST_QUESTIONS = 4
"""That give an interval, as in `conformal_forecasts`."""
MAX_QUESTIONS, MAX_OPTIONS, MAX_SUBGROUPS = 5, 5, 2


def has_forecasts(results: Results) -> bool:
    return any(measure.get("new") for measure in results.prepared.get("measures", {}).values())


def with_forecasts(results: Results, verdict: Verdict) -> Verdict:
    """The first forecast follows what is concluded of the best model, on the first screen."""
    if not has_forecasts(results):
        return verdict
    # An experiment's shares mix its conditions, and it was run for the effects.
    own = predicted_cards(results) if results.study_key("design", "treatments") else _cards(results)
    cards = verdict.cards
    first = [*cards[: verdict.leading], *own[:1]]
    return verdict._replace(
        cards=[*first, *cards[verdict.leading :], *own[1:]],
        cautions=[*_cautions(results), *verdict.cautions],
        leading=len(first),
    )


def _cards(results: Results) -> list[Card]:
    """One for each model and condition, from the best on the answered questions."""
    rows = results.rows(
        f"""with errors as (
            select run, model, condition, value as error from scorecard
            where question = 'all' and aspect = 'overall'
        )
        select forecasts.* from forecasts
        join questions using (run, arm, question)
        left join errors using (run, model, condition)
        left join subgroups($run) using (group_by, group_value)
        where run = $run
        -- A table of published results may have no figure on everyone.
        qualify {OVERALL} or not bool_or({OVERALL}) over (partition by model, condition, question)
        order by error, condition, model, question_position, subgroup, position"""
    )
    entries = list(grouped(rows, "model", "condition").values())
    return [_card(results, own) for own in entries[:MAX_CARDS]]


def _cautions(results: Results) -> Iterator[str]:
    rows = results.rows(
        f"""select model, question, avg(answer_rate) as usable from forecasts
        where run = $run and {ASKED} group by all having usable < {MIN_ANSWER_RATE} order by all"""
    )
    if rows:
        shares = percentages([row["usable"] for row in rows])
        yield (
            f"Only {shares} of the replies of {listed(row['model'] for row in rows)} to "
            f"{listed(row['question'] for row in rows)} were usable. The forecasts are of those "
            "alone, and their ranges do not allow for the rest."
        )
    rows = results.rows(
        """select model, question from answer_counts
        semi join (from questions where is_new) using (run, question)
        where run = $run and status not in ('failed', 'missing')
        group by all having not bool_or(status = 'ok') order by all"""
    )
    for (model,), own in grouped(rows, "model").items():
        questions = listed(row["question"] for row in own)
        yield f"There is no forecast of {questions} by {model}, which gave no usable answer."


def spell(row: Row, column: str) -> str:
    """In whole percentages, since a forecast is never finer."""
    rounded = float(f"{row[column]:.3g}")
    return f"{row[column]:.0%}" if row["position"] else f"{rounded:z.15g}"


def ranged(row: Row, *, calibrated: bool = False) -> str:
    """Such as "48% (30% to 66%)"."""
    value, prefix = ("calibrated", "calibrated_") if calibrated else ("predicted", "")
    if row[value] is None:
        return "-"
    if row[f"{prefix}low"] is None:
        return spell(row, value)
    ends = " to ".join(spell(row, prefix + end) for end in ("low", "high"))
    return f"{spell(row, value)} ({ends})"


def _card(results: Results, rows: list[Row]) -> Card:
    questions = list(grouped(rows, "question").values())
    lines: list[Line] = []
    for own in questions[:MAX_QUESTIONS]:
        for options in list(grouped(own, "group_by", "group_value").values())[:MAX_SUBGROUPS]:
            lines += _lines(results, options)
    shown = [row for own in questions[:MAX_QUESTIONS] for row in own]
    lines += _bases(shown)
    subgroups = max(len(grouped(own, "group_by", "group_value")) for own in questions)
    if len(questions) > MAX_QUESTIONS or subgroups > MAX_SUBGROUPS:
        lines.append(Line("More", "", "the report and the view `forecasts` have the rest"))
    subject = results.subject(rows[0])
    if all(row["level"] is None for row in rows):
        return Card(f"A guess by {subject}, {NOT_VALIDATED} and not a poll.", lines)
    return Card(f"A forecast by {subject}, not a poll: nobody was asked.", lines)


def _lines(results: Results, options: list[Row]) -> Iterator[Line]:
    first = options[0]
    whose = "" if first["group_by"] == "all" else f"for {results.subgroup(first)}: "
    if len(options) == 2:  # The second mirrors the first.
        options = options[:1]
    elif len(options) > MAX_OPTIONS:
        options = sorted(options, key=lambda row: -row["predicted"])

    def said(*, calibrated: bool) -> str:
        parts = [f"{option_name(results, r)} {ranged(r, calibrated=calibrated)}" for r in options]
        return whose + "; ".join(first_few(parts, MAX_OPTIONS))

    grade = NOT_VALIDATED if first["level"] is None else "forecast"
    yield Line(first["question"], grade, said(calibrated=False))
    if first["calibrated"] is not None:
        yield Line(first["question"], "calibrated", said(calibrated=True))


def _bases(rows: list[Row]) -> Iterator[Line]:
    """For shares and for means, which are validated apart."""
    kinds = grouped([row | {"is_number": not row["position"]} for row in rows], "is_number")
    for (is_number,), own in kinds.items():
        row = min(own, key=lambda row: row["validated_on"])
        answered = count(row["validated_on"], "answered question")
        answered += (
            " with a number for an answer" if is_number else " with options" * (len(kinds) > 1)
        )
        if row["level"] is None:
            needed = f"a range takes {FEWEST_QUESTIONS}"
            yield Line("Basis", "", f"{answered}, and {needed}: it may be off by any amount")
            continue
        widths = (points(pick(r["half_width"] for r in own)) for pick in (min, max))
        reach = "" if is_number else f" of ±{stretch(*widths)} points"
        said = f"{row['level']:.0%} ranges{reach}, from its misses on {answered}"
        yield Line("Basis", "", f"{said}; they hold if a new question is like those")
        if row["calibrated"] is not None:
            yield Line("Calibration", "", _correction(row))


def _correction(row: Row) -> str:
    faults = []
    for column, (too_much, too_little) in {
        "share_slope": ("too sure", "not sure enough"),
        "gap_slope": ("too wide in its gaps", "too narrow in its gaps"),
    }.items():
        if row[column] is not None and abs(row[column] - 1) >= 0.1:
            faults.append(too_much if row[column] < 1 else too_little)
    how = " and ".join(faults) or "slightly off"
    return f"it was steadily {how} on those, and correcting for that helped"
