"""What a model's predictions add to an effect or a coefficient, where few people were asked."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from statistics import median

from doxa.text import count
from doxa.verdict.effects import (
    HEADLINE,
    QUESTIONS,
    effect_name,
    has_estimates,
    is_share,
    unit_name,
    with_interval,
)
from doxa.verdict.parts import Card, Line, Row, percentages
from doxa.verdict.regressions import SLOPES, term_name
from doxa.verdict.scorecard import ByEntry, Entry, Scorecard

SMALL_GAIN = 0.25
"""As a share of the people. It narrows an interval by a tenth."""
COST_RATIO = 100
"""A person's answer is taken to cost so many predictions: say a dollar against a cent."""


class MixedSubjects:
    def __init__(self, scorecard: Scorecard) -> None:
        self._scorecard, self._results = scorecard, scorecard.results

    def added(self, entry: Entry, card: Card) -> Card:
        if not (self._results.study_key("data", "labelled") and has_estimates(self._results)):
            return card
        rows = [row for found in self._corrected for row in found.get(entry.key, ())]
        return card._replace(lines=[*card.lines, *self._lines(rows)]) if rows else card

    def _lines(self, rows: Sequence[Row]) -> Iterator[Line]:
        """Of the study's first effect or coefficient. The one that gained most would flatter."""
        first = rows[0]
        if "term" in first:
            name, share = f"{term_name(first)}, on {first['question']}", False
        else:
            name, share = effect_name(self._results, first), is_share(self._results, first)
        corrected, alone = (
            with_interval(first, c, is_share=share) for c in ("corrected", "people")
        )
        yield Line("Corrected", "", f"{name}: {corrected}{' points' * share}; people alone {alone}")
        gains = [(row["n_gained"] or 0) / row["n"] for row in rows]
        gained = round(first["n_gained"] or 0)
        unit = unit_name(self._results)
        said = f"the predictions are worth {count(gained, unit)} beside its {first['n']:,}"
        if len(rows) > 1:
            said += f" ({percentages(gains)} more, over {len(rows):,} estimates)"
        yield Line("Worth", "little" if median(gains) < SMALL_GAIN else "helps", said)
        yield Line("Cheapest mix", "", self._mix(first))

    def _mix(self, row: Row) -> str:
        """For the precision that the people alone gave."""
        need = f"{row['n']} as alone, {row['rho'] or 0:e} as rho, {COST_RATIO} as cost_ratio"
        (mix,) = self._results.rows(f"with need as (select {need}) from best_mix('need')")
        saved = 1 - (mix["people"] + mix["predictions"] / COST_RATIO) / row["n"]
        said = "people alone"
        if saved >= 0.005:
            said = (
                f"{mix['people']:,} answers and {count(mix['predictions'], 'prediction')} match "
                f"{row['n']:,} answers at {saved:.0%} less"
            )
        return f"{said}, if an answer costs {COST_RATIO} predictions; `cheapest_mix` takes yours"

    @cached_property
    def _corrected(self) -> list[ByEntry]:
        return [
            self._scorecard.by_entry(
                f"from {view} join {QUESTIONS} where {wanted} and corrected_low is not null",
                f"question_position, {order}",
            )
            for view, wanted, order in (
                ("effects", HEADLINE, "position"),
                ("coefficients", SLOPES, "formula, position"),
            )
        ]
