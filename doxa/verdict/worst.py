"""A card's last line: the subgroups for whom a model surely does worse than it does overall."""

from collections.abc import Callable, Iterator, Sequence

from doxa.text import count, first_few
from doxa.verdict.parts import Line, Row, grouped
from doxa.verdict.scorecard import FEWEST_UNITS, Entry, Scorecard

MAX_WORST, WITH_FIGURES = 3, 2
TITLE = "Worst for"


class Worst:
    def __init__(self, scorecard: Scorecard, failures: str, describe: Callable[[Row], str]) -> None:
        """`failures` is a query for the flagged rows that are worth naming, each with a `size`."""
        self._results, self._describe = scorecard.results, describe
        self._shown = " shown here" * self._results.hides_subgroups
        self._failures = scorecard.by_entry(failures, "size desc, question, group_by, group_value")
        self._counts = scorecard.by_entry(
            """select run, model, condition, is_baseline, count(*) as subgroups,
                count(*) filter (judged) as judged
            from (
                select run, model, condition, is_baseline, group_by, group_value,
                    bool_or(not small) as judged
                from failures where run = $run group by all
            ) group by all""",
            "model",
        )

    def fails(self, entry: Entry) -> bool:
        return entry.key in self._failures

    def all_too_small(self, entry: Entry) -> str | None:
        (counts,) = self._counts.get(entry.key, [{"subgroups": 0, "judged": 0}])
        if counts["judged"] or not counts["subgroups"]:
            return None
        return (
            f"all {count(counts['subgroups'], 'subgroup')}{self._shown} are too small to judge, "
            f"with fewer than {FEWEST_UNITS} {self._results.task.unit}s each"
        )

    def lines(self, entry: Entry) -> Iterator[Line]:
        if self.fails(entry):
            yield Line(TITLE, "", self._named(self._failures[entry.key], entry))
        elif too_small := self.all_too_small(entry):
            yield Line(TITLE, "", too_small)
        elif entry.key in self._counts:
            (counts,) = self._counts[entry.key]
            small = counts["subgroups"] - counts["judged"]
            among = f"{small:,} of {counts['subgroups']:,}{self._shown}"
            aside = f" ({among} are too small to judge)" * bool(small)
            yield Line(TITLE, "", f"no subgroup{self._shown} clearly{aside}")

    def is_of_several(self, entry: Entry) -> bool:
        """Whether a subgroup may have a row for each of several questions."""
        return len(entry.questions.get("overall", ())) > 1

    def _named(self, rows: Sequence[Row], entry: Entry) -> str:
        """The worst first, over all the questions on which each fails."""
        subgroups = grouped(rows, "group_by", "group_value").values()
        worst = sorted(subgroups, key=lambda own: -sum(row["size"] ** 2 for row in own))
        names = [self._results.subgroup(own[0]) for own in worst]
        if self.is_of_several(entry):
            first, *others = worst[0]
            more = f", and {count(len(others), 'more question')}" if others else ""
            names[0] += f" ({first['question']}: {self._describe(first)}{more})"
        else:
            for place, own in enumerate(worst[:WITH_FIGURES]):
                names[place] += f" ({self._describe(own[0])})"
        return "; ".join(first_few(names, MAX_WORST + 1))
