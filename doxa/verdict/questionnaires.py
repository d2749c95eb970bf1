"""What a verdict says of a questionnaire: its consistency, its ticks, and the human ceiling."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import fmean

from doxa.studies.config.task_type import baseline_model
from doxa.text import count, first_few
from doxa.verdict.parts import OVERALL, Card, Line, Row, differs, grouped
from doxa.verdict.scorecard import ByEntry, Entry, Scorecard

RETEST = baseline_model("retest")
MAX_NAMED = 2


class Questionnaires:
    def __init__(self, scorecard: Scorecard) -> None:
        self._scorecard, self._results = scorecard, scorecard.results

    def added(self, entry: Entry, card: Card) -> Card:
        lines = [*self._consistency(entry), *self._ticks(entry), *self._ceiling(entry)]
        headline = card.headline
        if any(line.tone == "bad" for line in lines) and all(o.tone != "bad" for o in card.lines):
            headline += " But its answers do not hang together as theirs do."
        return Card(headline, [*card.lines, *lines])

    def _consistency(self, entry: Entry) -> Iterator[Line]:
        if scales := self._scales.get(entry.key):
            tolerance = self._scorecard.tolerance
            grades = [_grade(row, tolerance) for row in scales]
            grade = min(grades, key=("differs", "unclear", "matches").index)
            alphas = [_alphas(row, own) for row, own in zip(scales, grades, strict=True)]
            yield Line("Consistency", grade, "; ".join(first_few(alphas, MAX_NAMED)))
        elif pairs := self._correlations.get(entry.key):
            # Each pair is turned so that people's r is positive. Noise then averages out.
            own = fmean(row["predicted"] * (1 if row["truth"] >= 0 else -1) for row in pairs)
            people = fmean(abs(row["truth"]) for row in pairs)
            said = f"its answers correlate at {own:z.2f} and people's at {people:.2f}"
            yield Line("Consistency", "", f"{said}, over {count(len(pairs), 'pair')} of questions")

    def _ticks(self, entry: Entry) -> Iterator[Line]:
        said = []
        for (question,), rows in grouped(self._selections.get(entry.key, ()), "question").items():
            own = {row["metric"]: row["value"] for row in rows}
            if "ticks" in own:
                said.append(
                    f"on {question} it ticks {own['ticks']:.1f} boxes and people "
                    f"{own['people_ticks']:.1f}, and all the same ones for "
                    f"{own['exact_match']:.0%} of people"
                )
        if said:
            yield Line("Ticks", "", "; ".join(first_few(said, MAX_NAMED)))

    def _ceiling(self, entry: Entry) -> Iterator[Line]:
        """On the people who answered twice, so that both figures are of the same people."""
        by_metric = grouped(self._retests.get(entry.key, ()), "metric")
        if rows := by_metric.get(("accuracy",)):
            own, people = _means(rows)
            said = f"it gives the person's answer {own:.0%} of the time, and their own later "
            said += f"answers do {people:.0%}"
            yield Line("Ceiling", "", f"{said}, on {_asked(rows)}")
        elif rows := by_metric.get(("mae",)):
            misses = [
                f"on {row['question']} it misses by {row['value']:.3g}, and people's own later "
                f"answers by {row['other_value']:.3g}"
                for row in rows
            ]
            yield Line("Ceiling", "", "; ".join(first_few(misses, MAX_NAMED)))

    @cached_property
    def _scales(self) -> ByEntry:
        query = "from scales where people_alpha is not null"
        return self._rows(self._results.study_key("scales"), query, "abs(difference) desc, scale")

    @cached_property
    def _correlations(self) -> ByEntry:
        arms = self._results.study_key("arms") or {}
        together = any(arm.get("together") for arm in arms.values())
        return self._rows(together, "from correlations where difference is not null", "a, b")

    @cached_property
    def _selections(self) -> ByEntry:
        measures = self._results.prepared.get("measures", {}).values()
        return self._rows(any(m.get("several") for m in measures), "from selections", "question")

    @cached_property
    def _retests(self) -> ByEntry:
        query = f"""from comparisons where {OVERALL} and other = '{RETEST}'
            and metric in ('accuracy', 'mae') and value is not null"""
        has_retest = self._results.rows(f"from models where run = $run and model = '{RETEST}'")
        return self._rows(has_retest, query, "question")

    def _rows(self, is_used: object, query: str, order: str) -> ByEntry:
        return self._scorecard.by_entry(query, order) if is_used else {}


def _grade(row: Row, tolerance: float) -> str:
    if row["low"] is None or row["small"]:
        return "unclear"
    if -tolerance <= row["low"] and row["high"] <= tolerance:
        return "matches"
    return "differs" if differs(row) and abs(row["difference"]) > tolerance else "unclear"


def _alphas(row: Row, grade: str) -> str:
    if row["alpha"] is None:
        return f"everyone gets the same score on {row['scale']}"
    said = (
        f"alpha on {row['scale']} is {row['alpha']:z.2f}, and people's {row['people_alpha']:z.2f}"
    )
    how = "too consistent" if row["difference"] > 0 else "too loose"
    return f"{how}: {said}" if grade == "differs" else said


def _means(rows: Sequence[Row]) -> tuple[float, float]:
    return fmean(row["value"] for row in rows), fmean(row["other_value"] for row in rows)


def _asked(rows: Sequence[Row]) -> str:
    return str(rows[0]["question"]) if len(rows) == 1 else count(len(rows), "question")
