"""The messages that ask for a cell's table, and the forms that the reply may be held to."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from doxa.adapters.types import Blank, Choice, Message
from doxa.studies.config import templates
from doxa.studies.config.language import Language, filled
from doxa.studies.config.schema import Design
from doxa.studies.config.variables import Measure
from doxa.studies.design.asking import object_schema
from doxa.studies.design.frames import Blanks, frame, number_blanks
from doxa.studies.design.persona import decimals_for, describe, spell, spell_range

Cell = Mapping[str, Any]

SYSTEM_NAMES = ("persona", "items", "scale")
PROMPT_NAMES = (*SYSTEM_NAMES, "shown", "missing")

# The items are listed in the system message and not in each turn, so that all requests share them.
_ITEMS = """

{% for item in items %}
{{ item }}
{% endfor %}

"""

_FINE_SPAN = 20
"""On a scale no longer than this, whole numbers are too coarse for a mean."""


class TableWording:
    """A battery as one arm words it. Items go by their index among all the study's."""

    def __init__(
        self,
        design: Design,
        persona: Sequence[Measure],
        items: Mapping[int, Measure],
        language: Language,
    ) -> None:
        self._persona, self._items, self._language = persona, items, language
        system = language.rate + _ITEMS + language.fill_table
        self._system = system if design.system is None else design.system
        self._prompt = (
            design.prompt or "{{ persona }}\n\n" + language.table_header + "\n{{ shown }}"
        )
        self._starts = {index: _row_start(item.label) for index, item in items.items()}
        scales = [spell_range(_range(item), language) for item in items.values()]
        one_scale = len({item.range for item in items.values()}) == 1
        self._battery = {
            "items": [
                _listed(item, "" if one_scale else scale)
                for item, scale in zip(items.values(), scales, strict=True)
            ],
            "scale": scales[0] if one_scale else filled(language.own_scale),
        }
        self.answer_tokens = 96 + sum(8 + len(start) // 2 for start in self._starts.values())
        """Room for the whole table, since models often repeat the rows that were shown."""
        self.blanks = lru_cache(maxsize=1 << 12)(self._blanks)

    def about(self, cell: Cell) -> dict[str, Any]:
        """What a template may say of a cell. It is given no rating but those that are shown."""
        values = {measure.name: spell(cell[measure.name]) for measure in self._persona}
        return {**values, **self._battery, "persona": describe(cell, self._persona, self._language)}

    def system(self, about: Mapping[str, Any]) -> tuple[Message, ...]:
        text = templates.render(self._system, about)
        return (Message("system", text),) if text else ()

    def rows(self, cell: Cell) -> dict[int, str]:
        return {
            index: self._starts[index] + spell(round(cell[item.name], _decimals(item)) + 0.0)
            for index, item in self._items.items()
        }

    def ask(self, about: Mapping[str, Any], shown: Sequence[str], hidden: Sequence[int]) -> Message:
        missing = [self._items[index].label for index in hidden]
        values = {**about, "shown": "\n".join(shown), "missing": missing}
        return Message("user", templates.render(self._prompt, values))

    def example(self, cell: Cell) -> tuple[Message, Message]:
        table = "\n".join(self.rows(cell).values())
        return self.ask(self.about(cell), (), list(self._items)), Message("assistant", table)

    def schema(self, hidden: Sequence[int]) -> dict[str, Any]:
        return object_schema({self._items[index].label: {"type": "number"} for index in hidden})

    def _blanks(self, hidden: tuple[int, ...]) -> tuple[Blank | Choice, ...]:
        def of_row(index: int) -> Blanks:
            item = self._items[index]
            return number_blanks(self._starts[index], _range(item), tenths=bool(_decimals(item)))

        return frame(map(of_row, hidden))


def _range(item: Measure) -> tuple[float, float]:
    assert item.range, "the task refuses items with no range"
    return item.range


def _decimals(item: Measure) -> int:
    low, high = _range(item)
    return 0 if high - low > _FINE_SPAN else 1 if high - low > 1 else decimals_for(high - low)


def _listed(item: Measure, scale: str) -> str:
    remark = " ".join(filter(None, [item.question, scale]))
    return f"{item.label} ({remark})" if remark else item.label


def _row_start(label: str) -> str:
    if "," in label or '"' in label:
        label = '"' + label.replace('"', '""') + '"'
    return f"{label},"
