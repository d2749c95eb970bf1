"""The verdict on a study of individual answers: does the model answer like these people?"""

from functools import partial

from doxa.text import in_words
from doxa.verdict.aspects import ASPECTS, Aspects, against, in_a_word, option_name, top_answers
from doxa.verdict.cautions import cautions
from doxa.verdict.effects import Effects, effects_in_a_word
from doxa.verdict.estimates import estimates
from doxa.verdict.mixed_subjects import MixedSubjects
from doxa.verdict.parts import Card, Line, Results, Row, Verdict
from doxa.verdict.questionnaires import Questionnaires
from doxa.verdict.regressions import Regressions
from doxa.verdict.scoreboard import scoreboard
from doxa.verdict.scorecard import Entry, Scorecard
from doxa.verdict.wording import Wordings, stability
from doxa.verdict.worst import Worst

ERROR = (
    "The error is a subgroup's typical miss, of all options together, in points and net of "
    "sampling noise, with its 95% interval."
)
FAILURES = """
    select failures.*, option, predicted, truth, span, abs(difference) / coalesce(span, 1) as size
    from (from failures where run = $run and flagged) as failures
    join distributions using (run, model, condition, question, group_by, group_value)
    join (
        select model, condition, question, option, difference as for_everyone
        from distributions where run = $run and group_by = 'all'
    ) using (model, condition, question, option)
    join (select run, model, condition, question, span from scorecard where aspect = 'shares')
        using (run, model, condition, question)
    join run_records using (run)
    where size > tolerance and abs(difference - for_everyone) / coalesce(span, 1) > tolerance
    qualify row_number() over (
        partition by model, condition, question, group_by, group_value
        order by round(size, 9) desc, distributions.position
    ) = 1"""
"""Each with the option that it misses most. A large subgroup can be flagged for a miss that is
hardly more than everyone's, and that is not worth naming."""


def judge(results: Results) -> Verdict:
    scorecard = Scorecard(results)
    aspects, worst = Aspects(scorecard), Worst(scorecard, FAILURES, partial(_miss, results))
    cards = [card(scorecard, entry, aspects, worst) for entry in scorecard.carded]
    kinds = Questionnaires, Effects, Regressions, MixedSubjects, Wordings
    for part in (kind(scorecard) for kind in kinds):
        cards = [*map(part.added, scorecard.carded, cards)]
    cells = {aspect: in_a_word(aspect) for aspect in ASPECTS}
    cells = {"effects": effects_in_a_word, **cells, "wording": stability}
    return Verdict(
        cards,
        *scorecard.ranking(cells, ERROR),
        list(estimates(results)),
        [*cautions(results), *top_answers(scorecard)],
        *scoreboard(scorecard, minor=["random"]),
    )


def card(scorecard: Scorecard, entry: Entry, aspects: Aspects, worst: Worst) -> Card:
    lines = list(aspects.lines(entry))
    if "gaps" in entry.pooled:
        lines += worst.lines(entry)
    else:
        cause = worst.all_too_small(entry) or "there are no subgroups to compare"
        lines.insert(1, Line("Gaps", "unclear", cause))
    return Card(_headline(scorecard.subject(entry), entry, fails=worst.fails(entry)), lines)


def _headline(subject: str, entry: Entry, *, fails: bool) -> str:
    # Averages that match prove little, so gaps that cannot be judged leave the matter open.
    grades = {"gaps": "unclear"} | {a: grade for a in ASPECTS if (grade := entry.grade(a))}
    found = set(grades.values())
    if "differs" in found:
        on_average = grades.get("shares") == "matches"
        said = "answers like these people only on average" if on_average else None
        return f"{subject} {said or 'does not answer like these people'}."
    if "mixed" in found or fails:
        if any(row["grade"] == "unclear" for row in entry.pooled.values()):
            return f"{subject} differs from these people in places."
        return f"{subject} answers like these people on the whole, but not everywhere."
    if found == {"matches"}:
        return f"{subject} answers like these people."
    if found == {"unclear"}:
        return f"There are too few answers to tell whether {subject} answers like these people."
    open_ = in_words([aspect for aspect in ASPECTS if grades.get(aspect) == "unclear"])
    return f"{subject} may answer like these people: the data cannot settle {open_}."


def _miss(results: Results, row: Row) -> str:
    both = against(row["predicted"], row["truth"], is_number=row["span"] is not None)
    return f"{option_name(results, row)} {both}"
