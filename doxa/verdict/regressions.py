"""What a verdict says of regressions: would the model's answers lead to people's coefficients?"""

import re
from collections.abc import Sequence
from functools import cached_property

from doxa.text import count
from doxa.verdict.effects import signed
from doxa.verdict.parts import Card, Line, Row, differs, grouped, listed
from doxa.verdict.scorecard import ByEntry, Entry, Scorecard

SLOPES = "term <> 'Intercept'"
"""SQL. An intercept is the answer of someone whose every term is 0, and often of nobody."""
MAX_NAMED = 2


def term_name(row: Row) -> str:
    """Such as "party = Red", for `party[T.Red]`."""
    spaced = re.sub(r":(?![^\[]*\])", " × ", row["term"])
    return re.sub(r"\[(?:T\.)?(.*?)\](?= × |$)", r" = \1", spaced)


def changes_sign(row: Row) -> bool:
    """Among those that differ, as Bisbee et al. count them. Near 0, a sign alone is chance."""
    return differs(row) and bool(row["people"] * row["predicted"] < 0)


class Regressions:
    def __init__(self, scorecard: Scorecard) -> None:
        self._scorecard = scorecard

    def added(self, entry: Entry, card: Card) -> Card:
        if not self._scorecard.results.study_key("design", "regress"):
            return card
        if not (rows := self._coefficients.get(entry.key)):
            return card
        # Of 20 coefficients, one differs by chance. The grade allows for that, and the count not.
        is_sure = any(row["is_sure"] for row in rows)
        line = Line("Regression", "differs" if is_sure else "", _said(rows))
        headline = card.headline
        if is_sure and not any(other.tone == "bad" for other in card.lines):
            headline += " But a regression on its answers would mislead."
        return Card(headline, [*card.lines, line])

    @cached_property
    def _coefficients(self) -> ByEntry:
        return self._scorecard.by_entry(
            f"""select *, abs(difference) / greatest(se, 1e-9) as t,
                not is_small(n) and t > t_quantile(
                    normal_quantile(0.005 / count(*) over (partition by run, model, condition)), df
                ) as is_sure
            from coefficients where {SLOPES} and people is not null""",
            "t desc nulls last, formula, position",
        )


def _said(rows: Sequence[Row]) -> str:
    """`rows` come with the surest difference first."""
    several = len(grouped(rows, "formula")) > 1

    def name(row: Row) -> str:
        return term_name(row) + f" on {row['question']}" * several

    compared = [row for row in rows if row["low"] is not None]
    parts = []
    if off := [row for row in compared if differs(row)]:
        flipped = sum(map(changes_sign, off))
        parts.append(
            f"{len(off):,} of {count(len(compared), 'coefficient')} differ{'s' * (len(off) == 1)} "
            f"at 95%, and {flipped or 'none'} change{'s' * (flipped < 2)} sign"
        )
        if not any(row["is_sure"] for row in off):
            parts[0] += ", which may be chance"
        most = (
            f"{name(row)} ({signed(row['predicted'], is_share=False)} against people's "
            f"{signed(row['people'], is_share=False)})"
            for row in off[:MAX_NAMED]
        )
        parts.append(f"most of all {' and '.join(most)}")
    elif compared:
        parts.append(f"no sure difference in {count(len(compared), 'coefficient')}")
    if lost := [row for row in rows if row["predicted"] is None]:
        said = f"the model's answers give no coefficient for {listed(map(name, lost))}"
        if logistic := [row for row in lost if row["family"] == "logistic"]:
            said += f", as when terms decide them: try linear({logistic[0]['question']}) ~ ..."
        parts.append(said)
    return "; ".join(parts) or "too few people to tell"
