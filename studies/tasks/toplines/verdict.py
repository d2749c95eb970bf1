"""The verdict on a study of published results."""

from doxa.studies.tasks.predict.verdict import ERROR, card
from doxa.text import count, figure, interval
from doxa.verdict.aspects import ASPECTS, Aspects, in_a_word, top_answers
from doxa.verdict.cautions import cautions
from doxa.verdict.parts import OVERALL, Results, Row, Table, Verdict, grouped, points
from doxa.verdict.scoreboard import metric_name
from doxa.verdict.scorecard import Entry, Scorecard, needed_units
from doxa.verdict.worst import Worst

FAILURES = """
    select *, sqrt(excess_mse) as size, sqrt(greatest(overall_excess_mse, 0)) as usual
    from failures join run_records using (run)
    where run = $run and flagged and question = 'all' and size > tolerance"""
METRICS = ("tvd", "noise_floor", "jsd", "alignment", "simbench")
LEGEND = (
    "Each is a mean over questions and subgroups, and brackets hold 95% intervals over questions. "
    "TVD is the distance from people's shares: 0 is none. The noise floor is the TVD that a "
    "perfect model would show, from sampling error alone."
)


class _OverQuestions(Scorecard):
    def too_few(self, row: Row) -> str:
        is_pooled = row["option"] is None and row["n"] == self._questions(row)
        needed = count(needed_units(row), "question" if is_pooled else "respondent")
        return f"too few to tell, about {needed} would settle it"

    def _questions(self, row: Row) -> int:
        key = row["model"], row["condition"]
        return next(len(e.questions[row["aspect"]]) for e in self.carded if e.key == key)


class _WorstOverQuestions(Worst):
    def is_of_several(self, entry: Entry) -> bool:
        return False


def judge(results: Results) -> Verdict:
    scorecard = _OverQuestions(results)
    aspects, worst = Aspects(scorecard), _WorstOverQuestions(scorecard, FAILURES, _error)
    rows = results.rows(
        f"""select metrics.* from metrics join models using (run, model)
        where run = $run and question = 'all' and {OVERALL} and metric in {METRICS}
        order by condition, position"""
    )
    means = {
        key: {row["metric"]: row for row in own}
        for key, own in grouped(rows, "model", "condition").items()
    }
    cells = {aspect: in_a_word(aspect) for aspect in ASPECTS}
    cells["mean TVD"] = lambda entry: figure(means[entry.key]["tvd"]["value"])
    return Verdict(
        [card(scorecard, entry, aspects, worst) for entry in scorecard.carded],
        *scorecard.ranking(cells, f"{ERROR} Intervals are over questions."),
        [_distance(results, means[entry.key]) for entry in scorecard.entries[:1]],
        [*cautions(results), *top_answers(scorecard)],
        [_table(results, list(means.values()))] if means else [],
        LEGEND,
    )


def _error(row: Row) -> str:
    return f"an error of {points(row['size'])} points, against {points(row['usual'])} on average"


def _distance(results: Results, means: dict[str, Row]) -> str:
    tvd = means["tvd"]
    return (
        f"Over {count(tvd['n'], 'question')}, the mean TVD of {results.subject(tvd)} is "
        f"{_bracketed(tvd)}. Sampling error alone would give "
        f"{figure(means['noise_floor']['value'])}."
    )


def _table(results: Results, entries: list[dict[str, Row]]) -> Table:
    metrics = [metric for metric in METRICS if any(metric in own for own in entries)]
    lines = [
        [results.subject(own["tvd"]), *(_bracketed(own.get(metric)) for metric in metrics)]
        for own in entries
    ]
    names = [metric_name(metric).replace("_", " ") for metric in metrics]
    return Table("Distances from the published shares", ["model", *names], lines)


def _bracketed(row: Row | None) -> str:
    return interval(row["value"], row["low"], row["high"]) if row else "-"
