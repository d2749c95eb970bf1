"""Whether a card's conclusions hold across the variants of the prompt."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from doxa.text import figure, in_words
from doxa.verdict.aspects import ASPECTS, option_name
from doxa.verdict.effects import signed
from doxa.verdict.parts import Card, Line, Row, grouped, points
from doxa.verdict.scoreboard import NAMES
from doxa.verdict.scorecard import Entry, Scorecard

CLAIMS = ("effects", "leader", "individuals", "score", "shares", "gaps", "spread", "comparison")
"""The more striking a flip, the earlier it is named."""
NAMED = ("effects", *ASPECTS, "score")
"""The claims that a card has a line for."""
STABILITIES = ("holds", "unclear", "flips")
MAX_FLIPS = 2
"""Spelt out on a card."""


def stability(entry: Entry) -> str:
    """For a card's line, and a cell of the ranking."""
    row = entry.pooled.get("wording")
    if row is None:
        return "-"
    if row["across_variants"] == "flips" or entry.grade("wording") in ("differs", "mixed"):
        return "matters"
    return "holds" if row["across_variants"] == "holds" else "unclear"


class Wordings:
    def __init__(self, scorecard: Scorecard) -> None:
        self._scorecard, self._results = scorecard, scorecard.results
        varies = any("wording" in entry.pooled for entry in scorecard.carded)
        query = "select *, direction(metric) * value > 0 as is_ahead from conclusions"
        order = f"list_position({list(CLAIMS)}, claim), highest - lowest desc, question, other"
        self._conclusions = scorecard.by_entry(query, order) if varies else {}

    def added(self, entry: Entry, card: Card) -> Card:
        """The card with a line on the wording, which comes first if a conclusion flips."""
        rows = self._conclusions.get(entry.key)
        if not rows or "wording" not in entry.pooled:
            return card
        flips = [row for row in rows if row["across_variants"] == "flips"]
        line = Line("Wording", stability(entry), self._text(entry, rows, flips))
        if line.grade != "matters":
            return card._replace(lines=[*card.lines, line])
        subject = self._results.subject(entry.overall)
        aside = self._scorecard.subject(entry).removeprefix(subject)
        named = rf"(?<!\w){re.escape(subject)}(?:{re.escape(aside)})?(?!\w)"
        then = re.sub(named, "it", card.headline, count=1)
        headline = (
            f"What {subject} answers depends on the wording. "
            f"Over all wordings together{aside or ','} "
            f"{then[0].lower()}{then[1:]}"
        )
        return Card(headline, [line, *card.lines])

    def _text(self, entry: Entry, rows: Sequence[Row], flips: Sequence[Row]) -> str:
        """Every aspect is accounted for: it flips, it holds, or that is open."""
        pooled, most = entry.pooled["wording"], max(row["variants"] for row in rows)
        # By claim, the least stable of its conclusions.
        across = {
            claim: max((row["across_variants"] for row in own), key=STABILITIES.index)
            for (claim,), own in grouped(rows, "claim").items()
            if claim in NAMED
        }
        firsts = [own[0] for own in grouped(flips, "claim").values()]
        # That an option leads under some wordings says already how its share moves.
        has_leader = any(row["claim"] == "leader" for row in firsts)
        named = [row for row in firsts if not (has_leader and row["claim"] == "shares")][:MAX_FLIPS]
        one_question = len({row["question"] for row in rows}) == 1
        said = [self._flip(row, with_question=not one_question) for row in named]
        if not flips and round(pooled["low"] or 0, 3):
            said.append(f"answers typically move by {points(pooled['value'])} points")
        told = {row["claim"] for row in named} | ({"shares"} if has_leader else set())
        if others := [claim for claim in across if across[claim] == "flips" and claim not in told]:
            said.append(f"it also changes the finding on {in_words(others)}")
        holding = [claim for claim in NAMED if across.get(claim) == "holds"]
        held = in_words(holding) if holding else ""
        if pooled["across_variants"] == "holds":
            return "; ".join([f"across {most} wordings, for {held or 'every finding'}", *said])
        if not flips:
            units = f"{self._results.task.unit}s"
            said.insert(0, f"too few {units} to be sure of every finding across {most} wordings")
        if held:
            said.append(f"it does not change the finding on {held}")
        return "; ".join(said)

    def _flip(self, row: Row, *, with_question: bool) -> str:
        under = f"under {row['under']} of {row['variants']} wordings"
        match row["claim"]:
            case "effects":
                is_share = row["option"] is not None
                level = self._results.shown(row["kind"], row["other"])
                ends = _ends(row, partial(signed, is_share=is_share))
                on = f" on {option_name(self._results, row)}" if is_share else ""
                said = (
                    f"the effect of {row['kind']} = {level}{on} runs {ends}{' points' * is_share}"
                )
            case "leader":
                said = f"{option_name(self._results, row)} leads {under}, {_ends(row, _percent)}"
            case "shares" if row["option"] is None:
                said = f"the mean runs {_ends(row, figure)}"
            case "shares":
                said = f"{option_name(self._results, row)} gets {_ends(row, _percent)}"
            case "individuals":
                said = f"r with people's own answers runs {_ends(row, _two_places)}"
            case "gaps":
                said = f"its gaps run {_ends(row, _two_places)} times people's"
            case "spread":
                said = f"its answers vary {_ends(row, _percent)} as much as people's"
            case "score":
                spelt = _percent if row["metric"] == "accuracy" else figure
                said = f"its {NAMES[row['metric']]} runs {_ends(row, spelt)}"
            case _:
                place = "ahead of" if row["is_ahead"] else "behind"
                said = f"by {NAMES[row['metric']]} it is {place} {self._results.other(row)} {under}"
        where = f"on {row['question']}, " if with_question else ""
        return where + said + (f", chiefly by {row['factor']}" if row["factor"] else "")


def _ends(row: Row, spelt: Callable[[float], str]) -> str:
    return f"from {spelt(row['lowest'])} to {spelt(row['highest'])}"


def _percent(share: float) -> str:
    return f"{share:.0%}"


def _two_places(number: float) -> str:
    return f"{number:z.2f}"
