"""A question on which any number of options may be ticked. Each is scored on its own."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from doxa.adapters.types import Choice, Reply
from doxa.studies.config.language import Language, filled
from doxa.studies.config.schema import Labels, Way
from doxa.studies.data.ticks import TICKED, UNTICKED, as_text, box_name, is_ticked, ticks_in
from doxa.studies.design.frames import Blanks
from doxa.studies.design.kinds.category import Category
from doxa.studies.replies import Menu
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.several import TickReader

MAX_FRAMED_BOXES = 8
"""A frame lists every set of ticks, and each further box doubles their number."""


class Selection(Category):
    """Its value is the text of its ticks, as `ticks.as_text` writes it."""

    def way(self, wanted: Way) -> Way:
        return "text"

    def instruction(self, language: Language, way: Way, labels: Labels) -> str:
        by_labels = {
            "letters": language.ask_letters,
            "numbers": language.ask_option_numbers,
            "words": language.ask_options,
        }
        return filled(by_labels[labels], no_answer=filled(language.none))

    def schema(self, way: Way, names: list[str]) -> dict[str, Any]:
        return {"answer": {"type": "array", "items": {"type": "string", "enum": names}}}

    def say(self, answer: str | float, order: Sequence[str], marks: Sequence[str]) -> str:
        ticks = ticks_in(str(answer))
        named = zip(order, marks or order, strict=True)
        return ", ".join(name for option, name in named if option in ticks) or str(answer)

    def answer_length(self) -> int:
        return sum(len(option) + 6 for option in self.options)

    def blanks(self, start: str, names: Sequence[str], language: Language) -> Blanks:
        if len(names) > MAX_FRAMED_BOXES:
            return []
        sets = (ticks for size in range(len(names) + 1) for ticks in combinations(names, size))
        none = filled(language.none)
        return [Choice(start, tuple(f" {', '.join(ticks) or none}" for ticks in sets))]

    def read(self, reply: Reply, menu: Menu, order: Sequence[str], way: Way) -> Answer:
        ticks = _reader(menu).read(reply, order)
        if ticks is None:
            return menu.question.unread(reply)
        return Answer(self.measure.name, "ok", as_text(ticks, self.options), read_by="ticks")

    def scored(self) -> list[str]:
        return [box_name(self.measure.name, option) for option in self.options]

    def scored_answers(self, answer: Answer) -> list[Answer]:
        ticks = None if answer.answer is None else ticks_in(answer.answer)
        return [
            answer._replace(
                question=box,
                answer=None if ticks is None else TICKED if option in ticks else UNTICKED,
                shown=None,
                reversed=None,
            )
            for box, option in zip(self.scored(), self.options, strict=True)
        ]

    def classes(self, values: pl.Series) -> pl.Series:
        return values.cast(pl.Enum(values.drop_nulls().unique().sort()))

    def features(self, values: pl.Series) -> NDArray[np.float32]:
        ticked = (is_ticked(pl.lit(values), o).alias(str(n)) for n, o in enumerate(self.options))
        return pl.select(ticked).cast(pl.Float32).to_numpy()


@lru_cache(maxsize=1024)
def _reader(menu: Menu) -> TickReader:
    options = menu.question.measure.options or ()
    names = {alias: option for option, own in menu.aliases.items() for alias in own}
    names |= {option: option for option in options}
    return TickReader(names, menu.marks, menu.none)
