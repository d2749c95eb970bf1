"""The verdict on a study of images. A label is right or wrong, so accuracy comes first."""

from collections.abc import Sequence

from doxa.text import count, figure
from doxa.verdict.aspects import Aspects, in_a_word
from doxa.verdict.cautions import cautions
from doxa.verdict.estimates import estimates
from doxa.verdict.parts import OVERALL, Card, Line, Results, Row, Verdict, listed
from doxa.verdict.scoreboard import scoreboard
from doxa.verdict.scorecard import Entry, Scorecard
from doxa.verdict.wording import Wordings, stability
from doxa.verdict.worst import Worst

ERROR = (
    "The error is the percentage of wrong labels, or for a number the mean miss in points of its "
    "range, with its 95% interval."
)
MAX_QUESTIONS = 3
"""That a card spells out, the worst first."""
SCORES = f"""
    select own.*, other, other_value, question_position,
        case
            when rival.small or rival.se is null then 'unclear'
            -- At 5% for all the card's questions together.
            when abs(difference) <= rival.se * normal_quantile(
                0.025 / count(*) over (partition by model, condition)
            ) then 'unclear'
            else outcome
        end as outcome
    from (from metrics where run = $run and {OVERALL} and value is not null) as own
    join questions using (run, arm, question)
    left join (from comparisons where run = $run and {OVERALL} and kind = 'baseline') as rival
        using (run, model, condition, question, metric)
    where metric = headline"""
FAILURES = """
    select failures.*, metric, own.value, everyone.value as overall,
        abs(own.value - everyone.value) / coalesce(span, 1) as size
    from (from failures where run = $run and flagged) as failures
    join questions using (run, arm, question)
    join metrics as own using (run, model, condition, question, group_by, group_value)
    join (from metrics where run = $run and group_by = 'all') as everyone
        using (run, model, condition, question, metric)
    join (select run, model, condition, question, span from scorecard where aspect = 'overall')
        using (run, model, condition, question)
    where metric = headline"""


def judge(results: Results) -> Verdict:
    scorecard = Scorecard(results)
    aspects, worst = Aspects(scorecard), Worst(scorecard, FAILURES, _beside_everyone)
    scores = scorecard.by_entry(SCORES, "question_position")
    cards, wordings = [], Wordings(scorecard)
    for entry in scorecard.carded:
        own = scores.get(entry.key, [])
        lines = [*_accuracies(results, own), *aspects.lines(entry), *worst.lines(entry)]
        card = Card(_headline(results, entry, own, fails=worst.fails(entry)), lines)
        cards.append(wordings.added(entry, card))
    return Verdict(
        cards,
        *scorecard.ranking({"shares": in_a_word("shares"), "wording": stability}, ERROR),
        list(estimates(results)),
        list(cautions(results)),
        *scoreboard(scorecard),
    )


def _headline(results: Results, entry: Entry, scores: Sequence[Row], *, fails: bool) -> str:
    subject = results.subject(entry.overall)
    better = [row["question"] for row in scores if row["outcome"] == "better"]
    unequally = ", but not equally well for everyone" * fails
    if not any(row["other"] for row in scores):
        return f"{subject} has no baseline to be set against."
    if len(better) == len(scores):
        return f"{subject} labels these images better than a blind guess{unequally}."
    if better:
        return f"{subject} beats a blind guess only on {listed(better)}."
    if all(row["small"] for row in scores):
        return f"There are too few images to tell whether {subject} beats a blind guess."
    return f"{subject} does not surely label these images better than a blind guess."


def _accuracies(results: Results, scores: Sequence[Row]) -> list[Line]:
    shown = scores
    if len(scores) > MAX_QUESTIONS:
        order = ("worse", "unclear", "better")
        shown = sorted(scores, key=lambda row: order.index(row["outcome"]))[: MAX_QUESTIONS - 1]
    lines = [_accuracy(results, row) for row in shown]
    if rest := [row for row in scores if row not in shown]:
        better = sum(row["outcome"] == "better" for row in rest)
        lines.append(Line("", "", f"better on {better} of {count(len(rest), 'more question')}"))
    return lines


def _accuracy(results: Results, row: Row) -> Line:
    score = _score(row, "value")
    if row["low"] is not None:
        score += f" [{_score(row, 'low')}, {_score(row, 'high')}]"
    said = _in_words(row, score)
    if not row["other"]:
        return Line("Accuracy", "", f"{row['question']}: {said}")
    rival = f"{_score(row, 'other_value')} for {results.other(row | {'kind': 'baseline'})}"
    return Line("Accuracy", row["outcome"], f"{row['question']}: {said}, against {rival}")


def _beside_everyone(row: Row) -> str:
    own = _in_words(row, _score(row, "value"))
    return f"{own}, against {_score(row, 'overall')} for everyone"


def _in_words(row: Row, score: str) -> str:
    return f"{score} right" if row["metric"] == "accuracy" else f"off by {score}"


def _score(row: Row, column: str) -> str:
    return f"{row[column]:.0%}" if row["metric"] == "accuracy" else figure(row[column])
