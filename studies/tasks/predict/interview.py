"""One trial's dialogue: the chain's steps, the question, and what follows the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from doxa.adapters.recorded import Entry, RecordedAdapter
from doxa.adapters.types import Message, Option, Origin, Reply, Request
from doxa.studies.config import templates
from doxa.studies.config.schema import Study
from doxa.studies.config.task_type import EXAMPLES
from doxa.studies.data.draws import draw
from doxa.studies.data.survey import UNIT, drawn_as
from doxa.studies.design.asking import ask_until_read
from doxa.studies.design.corrections import corrected
from doxa.studies.design.reader import ask_reader
from doxa.studies.design.trials import Ask, Dialogue, Role, Traits, Trial
from doxa.studies.design.wording import Unit, Wording, user_turn
from doxa.studies.replies import visible_text
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.orders import places
from doxa.studies.tasks.predict.design import PredictDesign

BOTH_ORDERS: tuple[Role, ...] = ("answer", "reversed")


def unrecorded(questions: Sequence[str]) -> Dialogue[Sequence[Answer]]:
    """A trial that asks nothing, since no recording holds a reply under its condition."""
    yield from ()
    return [Answer(question, "missing") for question in questions]


@dataclass(slots=True)
class Interview:
    study: Study
    design: PredictDesign
    trial: Trial
    traits: Traits
    wording: Wording
    examples: Sequence[Unit]
    variant: int | None = None
    steps: dict[str, str] = field(default_factory=dict)

    def conduct(self) -> Dialogue[Sequence[Answer]]:
        if self.traits.recording:
            return [(yield from self._look_up(self.traits.recording))]
        design, unit = self.design, self.trial.unit
        for name in design.chain:
            if (outcome := (yield from self._step(name))).status != "ok":
                return [outcome._replace(variant=self.variant)]
        orders = self.orders()
        order, shown = orders[0], orders[0] if self.wording.shows_order else None
        requests = [
            self.wording.request(
                unit, self.steps, each, self.examples, structured=self.traits.structured
            )
            for each in orders
        ]
        if requests[0].options:
            answer = yield from self._score(requests)
            said = self.wording.say(answer.answer, order) if answer.answer else ""
        else:
            # What is asked of the model goes by the rules alone, so that adding a reader or a
            # correction never asks it again.
            (answer,), reply = yield from ask_until_read(
                requests[0],
                lambda reply: [self.wording.read(reply, order)],
                design.reask,
                self.traits,
            )
            answer = yield from self.read_again(answer, reply, shown)
            said = reply.text
        if design.explain and (said := visible_text(said).strip()):
            yield from self._explain(design.explain, requests[0], said, order)
        answer = self.with_order(answer, shown)
        return [answer._replace(variant=self.variant) if self.variant else answer]

    def as_recorded(self, recording: RecordedAdapter) -> Answer | None:
        """A gap, or a cell that is just a code or an option. Anything else must be looked up."""
        if (entry := recording.entry(self._origin(recording))) is None:
            return Answer(self.wording.question.name, "missing")
        if entry.option or entry.finish or entry.served_model or self.traits.corrections:
            return None
        answer, shown = self._read_entry(entry, Reply(entry.text or ""))
        return self.with_order(answer, shown) if answer.read_by in ("code", "bare") else None

    def _origin(self, recording: RecordedAdapter) -> Origin:
        trial, condition = self.trial, self.trial.condition
        question, examples = self.wording.question.name, condition.count_of(EXAMPLES)
        return recording.origin(trial.unit[UNIT], question, condition.arm, examples, trial.repeat)

    def _look_up(self, recording: RecordedAdapter) -> Dialogue[Answer]:
        origin = self._origin(recording)
        if (entry := recording.entry(origin)) is None:
            return Answer(self.wording.question.name, "missing")
        listed = self.wording.kind.options
        if entry.option:
            orders = [listed, listed[::-1]] if entry.reversed_probability else [listed]
            requests = [Request((), options=self.wording.options(o), origin=origin) for o in orders]
            return (yield from self._score(requests))
        (reply,) = yield [Ask(Request((), origin=origin), "answer")]
        answer, shown = self._read_entry(entry, reply)
        return self.with_order((yield from self.read_again(answer, reply, shown)), shown)

    def _read_entry(self, entry: Entry, reply: Reply) -> tuple[Answer, Sequence[str] | None]:
        """With the order in which the options were shown, if that is known."""
        listed = self.wording.kind.options
        shown: Sequence[str] | None = None
        if entry.shown:
            shown = [listed[int(place) - 1] for place in entry.shown.split()]
        elif self.wording.shows_order and not self.wording.varies_order:
            shown = listed
        if entry.coded:
            return Answer(self.wording.question.name, "ok", entry.coded, read_by="code"), shown
        return self.wording.read(reply, shown or listed), shown

    def read_again(
        self, answer: Answer, reply: Reply, shown: Sequence[str] | None, part: Reply | None = None
    ) -> Dialogue[Answer]:
        """After the rules come the researcher, the reader, and for what is left the fallback.

        If the reply answers other questions too, the reader is shown only its `part`.
        """
        design = self.design
        if self.wording.takes_one:
            if found := corrected(answer, reply, shown, self.traits.corrections):
                answer = found
            elif design.reader and answer.status != "ok":
                answer = (yield from ask_reader(self.wording, part or reply, shown)) or answer
        falls_back = design.fallback and answer.status in ("off_target", "truncated")
        if falls_back and (said := visible_text(reply.text).strip()):
            answer = yield from self._fall_back(answer, said)
        return answer

    def with_order(self, answer: Answer, shown: Sequence[str] | None) -> Answer:
        if not shown:
            return answer
        numbered = places(shown, self.wording.kind.options)
        if answer.option_mass is not None:  # probabilities have an order effect of their own
            return answer._replace(shown=numbered)
        backwards = numbered.index(1) > numbered.index(len(numbered))
        return answer._replace(shown=numbered, reversed=backwards)

    def _step(self, name: str) -> Dialogue[Answer]:
        """A step's prompt leaves out the question, so a unit's questions share its reply."""
        step, unit = self.study.steps[name], self.trial.unit
        turn = user_turn(step.prompt, self.wording.about(unit, self.steps), unit)
        request = self._free_request((turn,), step.max_tokens)
        (outcome,), reply = yield from ask_until_read(
            request, self._heard, 0, self.traits, name, "step"
        )
        self.steps[name] = visible_text(reply.text).strip()
        return outcome

    def _heard(self, reply: Reply) -> list[Answer]:
        """A step whose cap went on thinking said nothing, and the chain would be no chain."""
        cut = reply.finish == "length" and not visible_text(reply.text).strip()
        return [Answer(self.wording.question.name, "truncated" if cut else "ok")]

    def _explain(
        self, name: str, asked: Request, said: str, order: Sequence[str]
    ) -> Dialogue[None]:
        step = self.study.steps[name]
        values = self.wording.values(self.trial.unit, self.steps, order)
        turns = [
            *asked.messages,
            Message("assistant", said),
            Message("user", templates.render(step.prompt, values)),
        ]
        messages = self.wording.arrange(turns)
        yield [Ask(self._free_request(messages, step.max_tokens), name, role="step")]

    def _free_request(self, messages: tuple[Message, ...], tokens: int) -> Request:
        wording = self.wording
        return Request(messages, wording.completion, answer_tokens=tokens, lead_in=wording.lead_in)

    def orders(self) -> list[Sequence[str]]:
        """Two orders for probabilities, which are averaged; one, drawn, for a written reply."""
        listed = self.wording.kind.options
        if not self.wording.varies_order:
            return [listed]
        if self.wording.way == "probabilities":
            return [listed, listed[::-1]]
        return [self.wording.kind.drawn_order(*self._lot("order"))]

    def _lot(self, purpose: str) -> tuple[object, ...]:
        unit, question = drawn_as(self.trial.unit), self.wording.question.drawn_as
        return self.study.seed, purpose, unit, question, self.trial.repeat

    def _score(self, requests: Sequence[Request]) -> Dialogue[Answer]:
        question = self.wording.question
        replies = yield [
            Ask(r, role, role=role) for r, role in zip(requests, BOTH_ORDERS, strict=False)
        ]
        given = [reply.probabilities or () for reply in replies]
        masses = [sum(probabilities) for probabilities in given]
        mass = sum(masses) / len(masses)
        if not all(masses):
            refused = any(reply.finish == "refusal" for reply in replies)
            return Answer(question.name, "refused" if refused else "off_target", option_mass=mass)
        shares, effect = [p / masses[0] for p in given[0]], None
        if len(replies) == 2:
            pairs = [(a, b / masses[1]) for a, b in zip(shares, given[1][::-1], strict=True)]
            shares = [(a + b) / 2 for a, b in pairs]
            effect = sum(abs(a - b) for a, b in pairs) / 2
        # A model that always says "A" ties, and must not be read as preferring the first option.
        best = max(shares)
        tops = [
            o for o, p in zip(self.wording.kind.options, shares, strict=True) if p >= best - 1e-12
        ]
        top = tops[draw(*self._lot("tie")) % len(tops)] if len(tops) > 1 else tops[0]
        return Answer(question.name, "ok", top, None, shares, mass, effect)

    def _fall_back(self, answer: Answer, said: str) -> Dialogue[Answer]:
        choices, caption = self.wording.kind.fallbacks(), self.wording.caption
        options = tuple(Option(label, (caption.format(label),)) for label in choices)
        request = Request((Message("user", said),), options=options)
        (reply,) = yield [Ask(request, "fallback", role="fallback")]
        return answer._replace(**choices[reply.text])
