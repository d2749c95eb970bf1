"""A run's scorecard, read for a verdict: each model under each condition, the best first."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from doxa.text import count
from doxa.verdict.parts import ASKED, MIN_ANSWER_RATE, OVERALL, Results, Row, Table, grouped, points

MAX_RANKED = 100
MAX_CARDS = 12
FEWEST_UNITS = 30
"""That SQL's `is_small` lets pass."""
TIES = (
    "A rank is 1 more than the number that are surely better, allowing for all the comparisons, "
    "and = marks a tie."
)
CONTESTS = "Ranks start again where the questions differ."

ByEntry = dict[tuple[str, int], list[Row]]
"""Rows by `Entry.key`."""


@dataclass
class Entry:
    """One model under one condition."""

    pooled: Mapping[str, Row]
    """By aspect, for all questions together. `faults` counts the questions that surely differ."""
    questions: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    """By aspect, for each question. Only an entry that gets a card has them."""

    @property
    def overall(self) -> Row:
        return self.pooled["overall"]

    @property
    def key(self) -> tuple[str, int]:
        return self.overall["model"], self.overall["condition"]

    def grade(self, aspect: str) -> str | None:
        """The scorecard's, or `mixed` where a part surely differs though the whole does not."""
        row = self.pooled.get(aspect)
        if row is None:
            return None
        if row["grade"] == "differs":
            return "differs"
        if row["faults"]:
            return "mixed"
        # What was read may match, while what was not could overturn that.
        return "unclear" if aspect == "shares" and self.overall["in_doubt"] else str(row["grade"])


class Scorecard:
    def __init__(self, results: Results, ranked: str = "true", carded: str = "true") -> None:
        """The last two are SQL, and pick the conditions that are ranked, and that get a card."""
        self.results, self.tolerance = results, results.tolerance
        rows = results.rows(
            f"""with own as (
                select *, {carded} as is_carded from scorecard where run = $run and {ranked}
            ),
            chosen as (
                select *, count(*) over () as entries
                from ranking($run) semi join own using (model, condition)
                order by place limit {MAX_RANKED}
            ),
            counts as (
                select model, condition, aspect, count(*) filter (flagged) as faults
                from own where question <> 'all' group by all
            ),
            rates as (
                select model, condition, avg(value) as usable from metrics
                where run = $run and {OVERALL} and metric = 'answer_rate' group by all
            ),
            doubts as (
                select model, condition, bool_or(decisive) as in_doubt
                from unread_bounds where run = $run and {ASKED} group by all
            )
            from own join chosen using (model, condition)
            left join counts using (model, condition, aspect)
            left join rates using (model, condition) left join doubts using (model, condition)
            where question = 'all' order by place"""
        )
        self.entries = [
            Entry({row["aspect"]: row for row in own})
            for own in grouped(rows, "model", "condition").values()
        ]
        self.carded = [entry for entry in self.entries if entry.overall["is_carded"]][:MAX_CARDS]
        """The entries that get a card."""
        by_entry = self.by_entry("from scorecard where question <> 'all'", "value desc, question")
        for entry in self.carded:
            by_aspect = grouped(by_entry.get(entry.key, ()), "aspect")
            entry.questions = {aspect: found for (aspect,), found in by_aspect.items()}

    def by_entry(self, query: str, order: str) -> ByEntry:
        """A query's rows for each entry that gets a card."""
        if not self.carded:
            return {}
        conditions = sorted({entry.overall["condition"] for entry in self.carded})
        rows = self.results.rows(
            f"""from ({query}) where run = $run and {ASKED} and condition in {conditions}
            order by {order}"""
        )
        return grouped(rows, "model", "condition")

    def subject(self, entry: Entry) -> str:
        """For a headline. Its figures say nothing of the replies that could not be read."""
        name, usable = self.results.subject(entry.overall), entry.overall["usable"] or 1
        return (
            f"{name}, in its usable replies ({usable:.0%})," if usable < MIN_ANSWER_RATE else name
        )

    def ranking(
        self, cells: Mapping[str, Callable[[Entry], str]], meaning: str
    ) -> tuple[Table | None, str]:
        """One table of all entries, with these further columns, and how to read it."""
        if len(self.entries) < 2:
            return None, ""
        rows = [entry.overall for entry in self.entries]
        cells = {name: of for name, of in cells.items() if {*map(of, self.entries)} != {"-"}}
        if any((row["usable"] or 1) < MIN_ANSWER_RATE for row in rows):
            cells = {**cells, "usable": lambda entry: f"{entry.overall['usable'] or 0:.0%}"}
        entrants = Counter(row["contest"] for row in rows)
        shared = Counter((row["contest"], row["rank"]) for row in rows)

        def rank(row: Row) -> str:
            is_tied = shared[row["contest"], row["rank"]] > 1
            return "-" if entrants[row["contest"]] == 1 else f"{row['rank']}{'=' * is_tied}"

        lines = []
        for entry, row in zip(self.entries, rows, strict=True):
            name = self.results.subject(row).replace(" in arm ", ", ", 1)
            lines.append([rank(row), name, _error(row), *(cell(entry) for cell in cells.values())])
        table = Table(
            f"Ranking of {rows[0]['entries']:,}", ["rank", "model", "error", *cells], lines, 2
        )
        return table, " ".join([meaning, TIES, *[CONTESTS] * (len(entrants) > 1)])

    def too_few(self, row: Row) -> str:
        """For a row that is `unclear`."""
        units = count(needed_units(row), self.results.task.unit)
        ideal = 1 if row["aspect"] == "spread" else 0
        is_off = row["low"] is not None and not row["low"] <= ideal <= row["high"]
        if is_off and row["n"] >= FEWEST_UNITS:
            return f"off, but perhaps within the tolerance; about {units} would settle it"
        return f"too few to tell, about {units} would settle it"


def _error(row: Row) -> str:
    ends = "" if row["low"] is None else f" [{points(row['low'])}, {points(row['high'])}]"
    return points(row["value"]) + ends


def needed_units(row: Row) -> int:
    """How many would settle an `unclear` row: to two digits, and more than it has."""
    return max(int(float(f"{row['needed']:.2g}")), int(row["n"]) + 1)
