"""One arm of a ratings study: what it draws for a cell, and the requests that follow."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from doxa.adapters.types import Message
from doxa.studies.config.language import Language
from doxa.studies.data.draws import rng, shuffled
from doxa.studies.data.survey import UNIT
from doxa.studies.tasks.ratings.cells import Cells
from doxa.studies.tasks.ratings.design import RatingsDesign
from doxa.studies.tasks.ratings.selection import Selection
from doxa.studies.tasks.ratings.table_wording import TableWording

_REMEMBERED = 1 << 12
"""Trials come a few cells at a time, so only recent cells' draws are needed again."""


class RatingTable(NamedTuple):
    """The part of a trial that its number of examples does not change."""

    shown: frozenset[int]
    hidden: tuple[int, ...]
    turn: Message


class Arm:
    """Cells and items go by their index. Draws depend on the seed, the cell and the repeat alone,
    and a larger `known` or `examples` adds to what a smaller one shows."""

    def __init__(self, design: RatingsDesign, cells: Cells, seed: int, language: Language) -> None:
        measures = cells.survey.measures
        items = {cells.items.index(name): measures[name] for name in design.ask}
        self.items = list(items)
        persona = [measures[name] for name in design.persona]
        self.wording = TableWording(design, persona, items, language)
        self._cells, self._seed, self._most_examples = cells, seed, max(design.examples)
        self._units = cells.frame[UNIT].to_list()
        self._selection = Selection(cells, design.selection, design.persona)
        remember = lru_cache(maxsize=_REMEMBERED)
        self.order = remember(self._order)
        self.table = remember(self._table)
        self.opening = remember(self._opening)
        self._described = remember(self._describe)
        self._example = remember(lambda cell: self.wording.example(self._row(cell)))

    def split(self, cell: int, repeat: int, known: int) -> tuple[Sequence[int], tuple[int, ...]]:
        """The items that are shown, in the order drawn, and the others in the study's order."""
        shown = self.order(cell, repeat)[:known]
        return shown, tuple(item for item in self.items if item not in shown)

    def _order(self, cell: int, repeat: int) -> list[int]:
        measures = self._cells.survey.measures
        names = [measures[name].drawn_as for name in self._cells.items]
        by_name = sorted(self.items, key=names.__getitem__)
        return shuffled(by_name, self._seed, "known", self._units[cell], repeat)

    def _table(self, cell: int, repeat: int, known: int) -> RatingTable:
        shown, hidden = self.split(cell, repeat, known)
        about, rows = self._described(cell)
        turn = self.wording.ask(about, [rows[item] for item in shown], hidden)
        return RatingTable(frozenset(shown), hidden, turn)

    def _opening(self, cell: int, repeat: int) -> tuple[tuple[Message, ...], tuple[Message, ...]]:
        """The system message, if any, and the two turns of each example."""
        lots = rng(self._seed, "examples", self._units[cell], repeat)
        examples = self._selection.examples(cell, self._most_examples, lots)
        turns = tuple(turn for example in examples for turn in self._example(example))
        return self.wording.system(self._described(cell)[0]), turns

    def _describe(self, cell: int) -> tuple[dict[str, Any], dict[int, str]]:
        row = self._row(cell)
        return self.wording.about(row), self.wording.rows(row)

    def _row(self, cell: int) -> dict[str, Any]:
        return self._cells.frame.row(cell, named=True)
