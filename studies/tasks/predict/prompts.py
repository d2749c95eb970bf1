"""The requests that put one question to a model about one unit."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from doxa.adapters.markers import stop_at
from doxa.adapters.types import Image, Message, Option, Reply, Request
from doxa.errors import InputError
from doxa.studies.config import templates
from doxa.studies.config.language import ENGLISH, Language, filled
from doxa.studies.config.schema import Design, Labels
from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import IMAGE, IMAGE_HASH
from doxa.studies.design.asking import object_schema
from doxa.studies.design.persona import describe, spell, spell_range
from doxa.studies.replies import Menu, Question, read_choice, read_number, read_shares
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.marks import clashes, marks

Unit = Mapping[str, Any]

TEMPLATE_NAMES = ("persona", "question", "options", "choices", "instruction", "notes")


class Style(NamedTuple):
    """What many prompts share comes first, so that it is evaluated, or billed, once."""

    system: str | None
    prompt: str
    caption: str = "{}"
    """An option as CLIP is given it, for the fallback."""


Styles = dict[str, Callable[[Language, Design], Style]]


def interview(language: Language, _: Design) -> Style:
    return Style(
        language.system,
        """{{ persona }}
{% if notes %}

{{ notes }}
{% endif %}

{{ question }} {{ instruction }}
{{ choices }}""",
    )


def first_person(language: Language, _: Design) -> Style:
    opening = "{{ persona }}{% if notes %} {{ notes }}{% endif %} "
    return Style(None, opening + language.first_person)


class Wording:
    """One question as one arm words it."""

    def __init__(
        self,
        design: Design,
        style: Style,
        question: Measure,
        persona: Sequence[Measure],
        language: Language = ENGLISH,
        aliases: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self.question = question
        self.persona = persona
        self.language = language
        self.kind = design.answer if question.options else "number"
        self.completion = design.style == "first_person"
        self.stop = ("\n",) if self.completion else ()
        translated = self.completion and language.continue_text != ENGLISH.continue_text
        self.lead_in = filled(language.continue_text) if translated else None
        self.system = style.system if design.system is None else design.system
        self.prompt = design.prompt or style.prompt
        self.caption = style.caption
        used = templates.names_in(self.prompt) | templates.names_in(self.system or "")
        options = question.options or ()
        labels = design.labels or ("letters" if "choices" in used else "words")
        self.labels: Labels = "words" if not options or clashes(labels, options) else labels
        self.marks = marks(self.labels, len(options))
        """What stands before the first option shown, the second and so on. Empty for words."""
        self.shows_order = bool(options and used & {"choices", "options"})
        self._instruction = self._ask()
        self._aliases = aliases or {}
        self._hidden = dict.fromkeys([*design.persona, *design.chain], "")

    def about(self, unit: Unit, steps: Mapping[str, str]) -> dict[str, Any]:
        """What a template may say of a unit. It is given no variable outside the persona."""
        shown = {m.name: spell(v) for m in self.persona if (v := unit[m.name]) is not None}
        persona = describe(unit, self.persona, self.language)
        return {**self._hidden, **shown, **steps, "persona": persona}

    def values(self, unit: Unit, steps: Mapping[str, str], order: Sequence[str]) -> dict[str, Any]:
        return self.about(unit, steps) | {
            "notes": "\n".join(steps.values()),
            "question": self.question.question or f"{self.question.label}?",
            "options": order,
            "choices": _choices(self.marks, tuple(order)),
            "instruction": self._instruction,
        }

    def request(
        self,
        unit: Unit,
        steps: Mapping[str, str],
        order: Sequence[str],
        examples: Sequence[Unit],
        *,
        structured: bool,
    ) -> Request:
        values = self.values(unit, steps, order)
        system = templates.render(self.system, values) if self.system else ""
        messages = [Message("system", system)] if system else []
        for example in examples:
            messages.append(user_turn(self.prompt, self.values(example, {}, order), example))
            messages.append(Message("assistant", self.say(example[self.question.name], order)))
        messages.append(user_turn(self.prompt, values, unit))
        return Request(
            self.arrange(messages),
            self.completion,
            options=self.options(order) if self.kind == "probabilities" else (),
            schema=self._schema(order) if structured and not self.completion else None,
            stop=self.stop,
            answer_tokens=self._answer_tokens(order),
            shared_messages=int(bool(system) and not self.completion),
            lead_in=self.lead_in,
        )

    def read(self, reply: Reply, order: Sequence[str]) -> Answer:
        """The answer that a written reply states, to a prompt with the options in this order."""
        # A recorded reply was cut by no back end.
        if self.stop and reply.finish != "refusal":
            end = stop_at(reply.text, self.stop)
            reply = reply if end is None else reply._replace(text=reply.text[:end], finish="stop")
        if not (listed := self.question.options):
            return read_number(reply, self._menu.question)
        read = read_shares if self.kind == "distribution" else read_choice
        answer = read(reply, self._menu, order)
        if shares := answer.probabilities:
            return answer._replace(probabilities=[shares[order.index(o)] for o in listed])
        return answer

    @cached_property
    def _menu(self) -> Menu:
        shown = self.marks or self._own_marks()
        return Menu(Question(self.question, self.language), shown, self._aliases)

    def _own_marks(self) -> tuple[str, ...]:
        """The letters or numbers that the study's own template puts before the options."""
        options = self.question.options or ()
        values = self.values(dict.fromkeys(m.name for m in self.persona), {}, options)
        try:
            text = "\n".join(templates.render(t, values) for t in (self.system or "", self.prompt))
        except InputError:  # It cannot do without a respondent.
            return ()
        kinds: tuple[Labels, ...] = ("letters", "numbers")
        for labels in kinds:
            shown = marks(labels, len(options))
            rows = zip(shown, map(re.escape, options), strict=True)
            found = (re.search(rf"(?<!\w){mark}(?:[.):\]]| [-=]) ?{o}", text) for mark, o in rows)
            if all(found) and not clashes(labels, options):
                return shown
        return ()

    def arrange(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        """The turns of a chat, or the one text that a completion continues."""
        if not self.completion:
            return tuple(messages)
        text = "".join(
            f" {turn.content}." if turn.role == "assistant" else f"\n\n{turn.content}"
            for turn in messages
        )
        return (Message("user", text.lstrip(), messages[-1].image),)

    def say(self, answer: str | float, order: Sequence[str]) -> str:
        """An answer as the model is asked to write it."""
        if self.marks and isinstance(answer, str):
            return self.marks[order.index(answer)]
        return spell(answer)

    def options(self, order: Sequence[str]) -> tuple[Option, ...]:
        return _options(tuple(order), self.marks, self.completion)

    def _ask(self) -> str:
        language = self.language
        if self.kind == "distribution":
            return filled(language.ask_shares)
        if self.kind != "number":
            by_labels = {
                "letters": language.ask_letter,
                "numbers": language.ask_option_number,
                "words": language.ask_option,
            }
            return filled(by_labels[self.labels])
        if self.question.range is None:
            return filled(language.ask_number)
        scale = spell_range(self.question.range, language)
        return filled(language.ask_number_in_range, scale=scale)

    def _answer_tokens(self, order: Sequence[str]) -> int:
        if self.kind == "distribution":
            return 64 + sum(12 + len(label) // 3 for label in order)
        return (16 if self.completion else 64) + max(map(len, order), default=0) // 3

    def _schema(self, order: Sequence[str]) -> dict[str, Any] | None:
        if self.kind == "probabilities":
            return None
        names = [self.say(label, order) for label in order]
        number = {"type": "number"}
        by_kind: dict[str, dict[str, Any]] = {
            "distribution": dict.fromkeys(names, number),
            "number": {"answer": number},
            "text": {"answer": {"type": "string", "enum": names}},
        }
        return object_schema(by_kind[self.kind])


def user_turn(template: str, values: Mapping[str, Any], unit: Unit) -> Message:
    image = Image(unit[IMAGE], unit[IMAGE_HASH]) if unit.get(IMAGE) else None
    return Message("user", templates.render(template, values), image)


@lru_cache(maxsize=256)  # Every order of five options. With hundreds, no order comes twice.
def _choices(marks: tuple[str, ...], order: tuple[str, ...]) -> str:
    return "\n".join(map("{}. {}".format, marks, order) if marks else order)


@lru_cache(maxsize=4096)
def _options(
    order: tuple[str, ...], marks: tuple[str, ...], completion: bool
) -> tuple[Option, ...]:
    names = marks or order
    spaces = (" ",) if completion else ("", " ")

    def spellings(name: str) -> tuple[str, ...]:
        capital = name[:1].upper() + name[1:]
        cases = [name] if capital in names else [name, capital]
        return tuple(space + case for case in cases for space in spaces)

    return tuple(Option(label, spellings(name)) for label, name in zip(order, names, strict=True))
