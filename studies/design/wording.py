"""The requests that put one question to a model about one unit."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from doxa.adapters.markers import stop_at
from doxa.adapters.types import Finish, Image, Message, Option, Reply, Request
from doxa.errors import InputError
from doxa.studies.config import templates
from doxa.studies.config.language import ENGLISH, Language, filled
from doxa.studies.config.schema import Labels, Way
from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import IMAGE, IMAGE_HASH
from doxa.studies.design.asking import object_schema
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.kinds.kind import Kind
from doxa.studies.design.persona import Form, describe, spell
from doxa.studies.design.stimuli import Stimuli
from doxa.studies.replies import Menu, Question
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.marks import clashes, marks

Unit = Mapping[str, Any]

TEMPLATE_NAMES = ("persona", "question", "options", "choices", "instruction", "notes")
RECURRING_CHARACTERS = 200
"""Replies up to so long recur word for word, and a sentence is slow to read."""


class Style(NamedTuple):
    """How an arm puts its questions."""

    system: str | None
    prompt: str
    way: Way = "text"
    labels: Labels | None = None
    counterbalance: bool = True
    completion: bool = False
    """The model continues a text, and does not answer in a chat."""
    names: tuple[str, ...] = ()
    """What its templates may name, and what is blank where a prompt must not show it."""
    caption: str = "{}"
    """An option as CLIP is given it, for the fallback."""
    persona_form: Form = "sentences"


class Wording:
    """One question as one arm words it."""

    def __init__(
        self,
        style: Style,
        question: Measure,
        persona: Sequence[Measure],
        language: Language = ENGLISH,
        aliases: Mapping[str, Sequence[str]] | None = None,
        stimuli: Stimuli | None = None,
    ) -> None:
        self.question, self.persona, self.language = question, persona, language
        self.system, self.prompt, self.caption = style.system, style.prompt, style.caption
        self.persona_form, self.stimuli = style.persona_form, stimuli
        self.kind = kind_of(question)
        self.way = self.kind.way(style.way)
        self.completion = style.completion
        self.stop = ("\n",) if self.completion else ()
        translated = self.completion and language.continue_text != ENGLISH.continue_text
        self.lead_in = filled(language.continue_text) if translated else None
        used = templates.names_in(self.prompt) | templates.names_in(self.system or "")
        options = self.kind.options
        labels = style.labels or ("letters" if "choices" in used else "words")
        self.labels: Labels = "words" if not options or clashes(labels, options) else labels
        self.marks = marks(self.labels, len(options))
        """What stands before the first option shown, the second and so on. Empty for words."""
        self.shows_order = bool(options and used & {"choices", "options"})
        self.varies_order = self.shows_order and style.counterbalance
        self._instruction = self.kind.instruction(language, self.way, self.labels)
        self._room = (16 if self.completion else 64) + self.kind.answer_length() // 3
        self._aliases = aliases or {}
        self._hidden = dict.fromkeys(style.names, "")

    def about(self, unit: Unit, steps: Mapping[str, str]) -> dict[str, Any]:
        """What a template may say of a unit. It is given no variable outside the persona,
        but for the treatments."""
        shown = {m.name: spell(v) for m in self.persona if (v := unit[m.name]) is not None}
        if self.stimuli:
            shown |= self.stimuli.values(unit)
        persona = describe(unit, self.persona, self.language, self.persona_form)
        return {**self._hidden, **shown, **steps, "persona": persona}

    def values(self, unit: Unit, steps: Mapping[str, str], order: Sequence[str]) -> dict[str, Any]:
        asked = self.asked(unit, order)
        if self.stimuli:
            asked["question"] = self.stimuli.before(asked["question"], unit)
        return self.about(unit, steps) | {"notes": "\n".join(steps.values())} | asked

    def asked(self, unit: Unit, order: Sequence[str]) -> dict[str, Any]:
        """What a template may say of the question, without any stimulus."""
        question = self.question.question or f"{self.question.label}?"
        return {
            "question": self.stimuli.filled(question, unit) if self.stimuli else question,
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
        return self.request_of(messages, order, structured=structured)

    def request_of(
        self, messages: Sequence[Message], order: Sequence[str], *, structured: bool
    ) -> Request:
        """For turns whose last one asks the question."""
        return Request(
            self.arrange(messages),
            self.completion,
            options=self.options(order) if self.way == "probabilities" else (),
            schema=self._schema(order) if structured and not self.completion else None,
            stop=self.stop,
            answer_tokens=self._answer_tokens(order),
            lead_in=self.lead_in,
        )

    def read(self, reply: Reply, order: Sequence[str]) -> Answer:
        """The answer that a written reply states, to a prompt with the options in this order."""
        # A recorded reply was cut by no back end.
        if self.stop and reply.finish != "refusal":
            end = stop_at(reply.text, self.stop)
            reply = reply if end is None else reply._replace(text=reply.text[:end], finish="stop")
        read = _read if len(reply.text) > RECURRING_CHARACTERS else _read_recurring
        return read(self.kind, self._menu, self.way, reply.text, reply.finish, tuple(order))

    def unread(self, reply: Reply) -> Answer:
        """Why a reply that states no answer does not."""
        return self._menu.question.unread(reply)

    @property
    def takes_one(self) -> bool:
        """Whether a reply gives one option or number, as a correction or a reader does."""
        return self.way != "distribution" and not self.question.several

    @cached_property
    def _menu(self) -> Menu:
        shown = self.marks or self._own_marks()
        question = Question(self.question, self.language)
        return Menu(question, shown, self._aliases, filled(self.language.none))

    def _own_marks(self) -> tuple[str, ...]:
        """The letters or numbers that the study's own template puts before the options."""
        options = self.kind.options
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
        return self.kind.say(answer, order, self.marks)

    def options(self, order: Sequence[str]) -> tuple[Option, ...]:
        return spelt_options(tuple(order), self.marks, self.completion)

    def _answer_tokens(self, order: Sequence[str]) -> int:
        if self.way == "distribution":
            return 64 + sum(12 + len(label) // 3 for label in order)
        return self._room

    def _schema(self, order: Sequence[str]) -> dict[str, Any] | None:
        if self.way == "probabilities":
            return None
        return object_schema(self.fields(order))

    def fields(self, order: Sequence[str]) -> dict[str, Any]:
        """Of a structured reply."""
        return self.kind.schema(self.way, list(self.marks or order))


def _read(
    kind: Kind, menu: Menu, way: Way, text: str, finish: Finish, order: tuple[str, ...]
) -> Answer:
    return kind.read(Reply(text, finish=finish), menu, order, way)


_read_recurring = lru_cache(maxsize=4096)(_read)


def user_turn(template: str, values: Mapping[str, Any], unit: Unit) -> Message:
    image = Image(unit[IMAGE], unit[IMAGE_HASH]) if unit.get(IMAGE) else None
    return Message("user", templates.render(template, values), image)


@lru_cache(maxsize=256)  # Every order of five options. With hundreds, no order comes twice.
def _choices(marks: tuple[str, ...], order: tuple[str, ...]) -> str:
    return "\n".join(map("{}. {}".format, marks, order) if marks else order)


@lru_cache(maxsize=4096)
def spelt_options(
    order: tuple[str, ...], marks: tuple[str, ...], completion: bool
) -> tuple[Option, ...]:
    names = marks or order
    spaces = (" ",) if completion else ("", " ")

    def spellings(name: str) -> tuple[str, ...]:
        capital = name[:1].upper() + name[1:]
        cases = [name] if capital in names else [name, capital]
        return tuple(space + case for case in cases for space in spaces)

    return tuple(Option(label, spellings(name)) for label, name in zip(order, names, strict=True))
