"""The dialogues of a trial that asks a block of questions: in one reply, or in a conversation."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from doxa.adapters.recorded import RecordedAdapter
from doxa.adapters.types import Blank, Choice, Message, Reply, Request
from doxa.studies.config import templates
from doxa.studies.config.language import filled
from doxa.studies.data.draws import draw
from doxa.studies.data.survey import drawn_as
from doxa.studies.design.asking import ask_until_read, object_schema
from doxa.studies.design.frames import frame
from doxa.studies.design.trials import NO_REPLY, Ask, Dialogue
from doxa.studies.design.wording import Wording, user_turn
from doxa.studies.replies import visible_text
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.items import Part, item_name, split_items
from doxa.studies.tasks.predict.interview import Interview

T = TypeVar("T")

ITEM = "{{ question }} {{ instruction }}\n{{ choices }}"
"""A question of a list, or a later turn."""
ITEM_TOKENS = 16
"""Room for a line's name and a short answer. The longest option comes on top."""


@dataclass(frozen=True, slots=True)
class Item:
    number: int
    """Its place in the order of asking, from 1."""
    interview: Interview
    """As it would be asked alone."""
    order: Sequence[str]
    """Of its options."""

    @property
    def wording(self) -> Wording:
        return self.interview.wording

    @property
    def name(self) -> str:
        return self.wording.question.name


def in_order(interviews: Sequence[Interview], question_order: str) -> list[Item]:
    """As on a real questionnaire, a battery stays in one piece, and one scale keeps one direction.

    Each question has a lot of its own, so that those which two arms share come in the same order.
    """
    first = interviews[0]
    seed, unit, repeat = first.study.seed, drawn_as(first.trial.unit), first.trial.repeat

    def lots(interview: Interview) -> tuple[int, int]:
        question = interview.wording.question
        own = draw(seed, "question order", unit, question.drawn_as, repeat)
        if not question.topic:
            return own, own
        return draw(seed, "topic order", unit, question.topic, repeat), own

    orders: dict[tuple[str, ...], Sequence[str]] = {}
    for interview in interviews:
        if (options := interview.wording.kind.options) not in orders:
            orders[options] = interview.orders()[0]
    if question_order == "drawn":
        interviews = sorted(interviews, key=lots)
    elif question_order == "reversed":
        interviews = interviews[::-1]
    return [Item(n, own, orders[own.wording.kind.options]) for n, own in enumerate(interviews, 1)]


def look_up_each(
    interviews: Sequence[Interview], recording: RecordedAdapter
) -> Dialogue[Sequence[Answer]]:
    """A recording holds each question's reply apart, however it was asked.

    Twin studies have millions of cells that are just a code. Those are not stored as replies too.
    """
    answers: list[Answer] = []
    for interview in interviews:
        plain = interview.as_recorded(recording)
        if plain:
            answers.append(plain)
        else:
            answers += yield from _in_block(interview.conduct(), interview.wording)
    return answers


class Questionnaire(ABC):
    """What both ways share. The persona and any stimulus are shown once, at the start."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        first = items[0].interview
        self.unit, self.design, self.traits = first.trial.unit, first.design, first.traits
        # A treatment that one question names in its text must still be shown for the others.
        wordings = [item.wording for item in items]
        self._opener = max(wordings, key=lambda w: len(w.stimuli.unplaced) if w.stimuli else 0)
        self.language = self._opener.language

    @abstractmethod
    def conduct(self) -> Dialogue[Sequence[Answer]]: ...

    def opening(self, asked: Mapping[str, Any]) -> tuple[Message, ...]:
        """The arm's own templates, with these values for the question and its options."""
        wording = self._opener
        values = wording.about(self.unit, {}) | {"notes": "", **asked}
        if wording.stimuli:
            values["question"] = wording.stimuli.before(values["question"], self.unit)
        system = templates.render(wording.system, values) if wording.system else ""
        turn = user_turn(wording.prompt, values, self.unit)
        return (Message("system", system), turn) if system else (turn,)

    def asked(self, item: Item) -> dict[str, Any]:
        return item.wording.asked(self.unit, item.order)

    def finished(self, item: Item, answer: Answer, reply: Reply, said: Reply) -> Dialogue[Answer]:
        """`said` is the part of the reply that is about this question."""
        interview, shown = item.interview, item.order if item.wording.shows_order else None
        if answer.status != "failed":
            second = interview.read_again(answer, reply, shown, said)
            answer = interview.with_order((yield from _in_block(second, item.wording)), shown)
        return answer._replace(variant=interview.variant, asked_at=item.number)


class OneReply(Questionnaire):
    def conduct(self) -> Dialogue[Sequence[Answer]]:
        self._open = list(self.items)
        self._heard: dict[int, tuple[Reply, Reply]] = {}
        """By question, the last reply to it, and its own part of that."""
        asking = ask_until_read(
            self._request(), self._read, self.design.reask, self.traits, narrowed=self._narrowed
        )
        read, _ = yield from _in_block(asking)
        answers = []
        for item, answer in zip(self.items, read, strict=True):
            answers.append((yield from self.finished(item, answer, *self._heard[item.number])))
        return answers

    def _narrowed(self, answers: Sequence[Answer]) -> Request:
        """Questions keep their numbers, so that rescoring cannot give one the answer of another."""
        self._open = [i for i, a in zip(self.items, answers, strict=True) if a.status != "ok"]
        return self._request()

    def _request(self) -> Request:
        items = self._open
        listed = [
            f"{item_name(item.number)}: {templates.render(ITEM, self.asked(item)).strip()}"
            for item in items
        ]
        messages = self.opening(
            {
                "question": filled(self.language.ask_together),
                "instruction": filled(self.language.one_line_each),
                "options": listed,
                "choices": "\n" + "\n\n".join(listed),
            }
        )
        fields = {item_name(i.number): i.wording.fields(i.order)["answer"] for i in items}
        room = sum(ITEM_TOKENS + item.wording.kind.answer_length() // 3 for item in items)
        return Request(
            messages,
            blanks=self._frame() if self.traits.local else (),
            schema=object_schema(fields) if self.traits.structured else None,
            answer_tokens=64 + room,
        )

    def _frame(self) -> tuple[Blank | Choice, ...]:
        """None if some answer fits no blank. The model then writes the whole reply."""
        rows = [
            item.wording.kind.blanks(
                f"{item_name(item.number)}:", item.wording.marks or item.order, self.language
            )
            for item in self._open
        ]
        return frame(rows) if all(rows) else ()

    def _read(self, reply: Reply) -> list[Answer]:
        """For all questions. Those that this try did not ask keep their earlier answers."""
        parts = split_items(reply, [item.number for item in self._open])
        if not parts and len(self._open) == 1:
            parts = {self._open[0].number: [Part(reply.text, reply.finish == "length")]}
        answers = {}
        for item in self._open:
            answers[item.number], said = self._read_item(item, reply, parts)
            self._heard[item.number] = reply, said
        return [answers.get(item.number) or Answer(item.name, "empty") for item in self.items]

    def _read_item(
        self, item: Item, reply: Reply, parts: Mapping[int, Sequence[Part]]
    ) -> tuple[Answer, Reply]:
        if reply is NO_REPLY:
            return Answer(item.name, "failed"), reply
        if item.number not in parts or reply.finish == "refusal":
            # A refusal of one question is no refusal of those that were merely passed over.
            cause = reply._replace(text="") if parts else reply
            return item.wording.unread(cause), Reply()
        asked = self.asked(item)["question"]
        said = [part.as_reply(asked) for part in parts[item.number]]
        first, *others = (item.wording.read(each, item.order) for each in said)
        if any((other.answer, other.value) != (first.answer, first.value) for other in others):
            return Answer(item.name, "off_target"), Reply("\n".join(each.text for each in said))
        return first, said[0]


class Conversation(Questionnaire):
    def conduct(self) -> Dialogue[Sequence[Answer]]:
        history: tuple[Message, ...] = ()
        answers = []
        for item in self.items:
            wording, asked = item.wording, self.asked(item)
            turn = Message("user", templates.render(ITEM, asked).strip())
            messages = (*history, turn) if history else self.opening(asked)
            request = wording.request_of(messages, item.order, structured=self.traits.structured)
            read = partial(self._read, item)
            asking = ask_until_read(request, read, self.design.reask, self.traits)
            (answer,), reply = yield from _in_block(asking, wording)
            # Its own words, read or not, so that no rule or correction changes a later prompt.
            if said := visible_text(reply.text).strip():
                history = (*messages, Message("assistant", said))
            answers.append((yield from self.finished(item, answer, reply, reply)))
        return answers

    @staticmethod
    def _read(item: Item, reply: Reply) -> list[Answer]:
        if reply is NO_REPLY:
            return [Answer(item.name, "failed")]
        return [item.wording.read(reply, item.order)]


WAYS: dict[str, type[Questionnaire]] = {"one_reply": OneReply, "conversation": Conversation}


def _in_block(dialogue: Dialogue[T], about: Wording | None = None) -> Dialogue[T]:
    """The dialogue as part of a longer one, in which each question's steps have their own names."""
    try:
        asks = next(dialogue)
        while True:
            asks = dialogue.send((yield [_relabelled(ask, about) for ask in asks]))
    except StopIteration as end:
        result: T = end.value
    return result


def _relabelled(ask: Ask, about: Wording | None) -> Ask:
    if about is None:
        return ask._replace(in_block=True)
    step = f"{ask.step}:{about.question.drawn_as}"
    return ask._replace(step=step, in_block=True, question=about.question.name)
