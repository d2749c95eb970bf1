"""The words for each aspect of the scorecard: its grade, its direction and its size."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from doxa.text import figure
from doxa.verdict.parts import OVERALL, Line, Results, Row, listed, points
from doxa.verdict.scorecard import ByEntry, Entry, Scorecard

ASPECTS = ("shares", "gaps", "spread", "individuals")


def plural(grade: str) -> str:
    """To follow "Shares", say."""
    return {"matches": "match", "differs": "differ"}.get(grade, grade)


def in_a_word(aspect: str) -> Callable[[Entry], str]:
    """For a cell of the ranking."""

    def word(entry: Entry) -> str:
        grade = entry.grade(aspect)
        if grade != "differs":
            return plural(grade or "-")
        row = entry.pooled[aspect]
        return f"{points(row['value'])} off" if aspect == "shares" else row["direction"] or "differ"

    return word


def option_name(results: Results, row: Row) -> str:
    """A figure follows it, so one that ends in a digit is quoted."""
    name = results.shown(row["question"], row["option"])
    return f'"{name}"' if name[-1:].isdigit() else name


def against(predicted: float, truth: float, *, is_number: bool) -> str:
    if is_number:
        return f"{figure(predicted)} against {figure(truth)}"
    return f"{predicted:.0%} against {truth:.0%}"


class Aspects:
    def __init__(self, scorecard: Scorecard) -> None:
        self._scorecard, self._results = scorecard, scorecard.results
        self._within = f"within {100 * scorecard.tolerance:g} points"

    def lines(self, entry: Entry) -> Iterator[Line]:
        wordings = (self._shares, self._gaps, self._spread, self._individuals)
        for aspect, wording in zip(ASPECTS, wordings, strict=True):
            if grade := entry.grade(aspect):
                word = grade if aspect == "spread" else plural(grade)
                yield Line(aspect.capitalize(), word, self._text(entry, aspect, grade, wording))

    def _text(
        self, entry: Entry, aspect: str, grade: str, wording: Callable[[Entry, Row, str], str]
    ) -> str:
        pooled, questions = entry.pooled[aspect], entry.questions.get(aspect, ())
        if grade == "unclear" and pooled["grade"] == "matches":
            return "the replies that could not be read could change them"
        if grade == "unclear":
            # A miss that noise explains in full is 0, and says nothing.
            seen = f" ({wording(entry, pooled, grade)})" if round(pooled["value"], 3) else ""
            return self._scorecard.too_few(pooled) + seen
        if grade != "mixed":
            return wording(entry, pooled, grade)
        worst, *others = _worst_first([row for row in questions if row["flagged"]])
        if len(questions) == 1:
            return wording(entry, worst, "differs")
        how = (
            self._misses(entry, worst, in_full=False) if aspect == "shares" else worst["direction"]
        )
        more = f" and {len(others):,} more" if others else ""
        whole = wording(entry, pooled, pooled["grade"])
        return f"{whole}; but it differs on {worst['question']} ({how}){more}"

    def _shares(self, entry: Entry, row: Row, grade: str) -> str:
        questions = _worst_first(entry.questions["shares"])
        worst = questions[0]
        if len(questions) == 1:
            said = self._misses(entry, worst, in_full=grade == "differs")
        else:
            said = f"typically off by {points(row['value'])} points"
        if grade == "differs" and len(questions) > 1:
            said += f", surely on {row['faults']:,} of {len(questions):,} questions; most on "
            said += f"{worst['question']} ({self._misses(entry, worst, in_full=False)})"
        return f"{self._within}: {said}" if grade == "matches" else said

    def _misses(self, entry: Entry, row: Row, *, in_full: bool) -> str:
        """The option that is most too high and, among more than two, the one most too low."""
        options = [r for r in self._extremes.get(entry.key, ()) if r["question"] == row["question"]]
        if not options:
            return f"off by {points(row['value'])} points"
        if not in_full or options[0]["options"] <= 2:
            options = [max(options, key=lambda r: round(abs(r["difference"]), 9))]
        said = []
        for option in options:
            miss, is_number = option["difference"] / (row["span"] or 1), row["span"] is not None
            name = option_name(self._results, option)
            both = against(option["predicted"], option["truth"], is_number=is_number)
            size = f"{points(abs(miss))} points{' of its range' * is_number}"
            way = "high" if miss > 0 else "low"
            if not in_full:
                said.append(f"{name} {both}")
            elif abs(miss) > self._scorecard.tolerance or len(options) == 1:
                said.append(f"{name} {both}, {size} too {way}")
        return "; ".join(said)

    @cached_property
    def _extremes(self) -> ByEntry:
        return self._scorecard.by_entry(
            f"""select *, count(*) over own as options from distributions
            where run = $run and {OVERALL} and difference is not null
            window own as (partition by model, condition, question)
            qualify 1 in (
                row_number() over (own order by difference, position),
                row_number() over (own order by difference desc, position)
            )""",
            "difference desc",
        )

    def _gaps(self, entry: Entry, row: Row, grade: str) -> str:
        size = f"off by {points(row['value'])} points"
        if grade == "matches":
            return f"{self._within} of people's: {size}"
        if grade == "unclear":
            return size
        questions = _worst_first(entry.questions["gaps"])
        direction, worst = row["direction"], questions[0]
        if direction != "misplaced":
            worst = next((r for r in questions if r["direction"] == direction), worst)
        where = f"by {worst['group_by']}"
        if len(questions) > 1:
            where += f" on {worst['question']}"
        example = _gap_example(worst["direction"] or direction, worst["ratio"], where)
        return (
            f"{direction}, {size}: {example}"
            if row["grade"] == "differs"
            else f"{direction}: {example}"
        )

    def _spread(self, entry: Entry, row: Row, grade: str) -> str:
        ratio = row["value"]
        size = f"{ratio:.0%}" if ratio < 1.5 else f"{ratio:.1f} times"
        grouping = f" by {row['group_by']}" if row["group_by"] else ""
        # Where no subgroup is large enough, a question's spread is everyone's.
        questions = entry.questions.get("spread", [row])
        is_overall = all(own["group_by"] == "all" for own in questions)
        where = "" if is_overall else f"within subgroups{grouping}, "
        said = f"{where}answers vary {size} as much as people's"
        return f"{row['direction']}: {said}" if grade == "differs" else said

    def _individuals(self, entry: Entry, row: Row, grade: str) -> str:
        skills = f"r = {row['predicted']:z.2f} against {row['reference']:z.2f}"
        if grade == "unclear":
            return f"{skills} for a forest on the persona"
        # Never "better": a caricature outdoes the forest's draws merely by not drawing.
        is_ahead = row["value"] > self._scorecard.tolerance
        how = "worse than" if grade == "differs" else f"{'at least ' * is_ahead}as well as"
        return f"tells people apart {how} a forest on the persona ({skills})"


def top_answers(scorecard: Scorecard) -> Iterator[str]:
    """Why shares and spread may differ, where that is the study's doing as much as the model's."""
    rows = scorecard.results.rows(
        """select distinct model, arm from models join questions using (run)
        where run = $run and not sampled and way = 'text'"""
    )
    greedy = {(row["model"], row["arm"]) for row in rows}
    narrow = [
        entry.overall["model"]
        for entry in scorecard.entries
        if (entry.overall["model"], entry.overall["arm"]) in greedy
        and entry.pooled.get("spread", {}).get("direction") == "narrow"
    ]
    if narrow:
        yield (
            f"At temperature 0, {listed(narrow)} gave only the likeliest answer, which by itself "
            "narrows the spread and inflates majorities."
        )


def _gap_example(direction: str, ratio: float | None, where: str) -> str:
    if ratio is None:
        return f"it makes gaps {where} where people show none that is sure"
    if ratio < -0.25:
        return f"the gaps {where} run the other way from people's"
    if direction == "flattened" and ratio < 0.15:
        return f"it shows next to none of people's gaps {where}"
    if (direction, ratio > 1) in (("exaggerated", True), ("flattened", False)):
        return f"the gaps {where} are {ratio:.1f} times people's"
    return f"the gaps {where} are furthest from people's"


def _worst_first(rows: Sequence[Row]) -> list[Row]:
    """Those that are sure come before those that merely look large."""

    def size(row: Row) -> float:
        signed = {"spread": abs(row["value"] - 1), "individuals": -row["value"]}
        return float(signed[row["aspect"]] if row["aspect"] in signed else row["value"])

    return sorted(rows, key=lambda row: (not row["flagged"], -size(row)))
