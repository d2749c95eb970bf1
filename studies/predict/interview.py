"""One trial's dialogue: the chain's steps, the question, and what follows the answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from doxa.adapters.types import Message, Option, Origin, Reply, Request
from doxa.studies import templates
from doxa.studies.asking import ask_until_read
from doxa.studies.draws import draw, shuffled
from doxa.studies.parsing import visible_text
from doxa.studies.predict.prompts import Unit, Wording, user_turn
from doxa.studies.spec import Study
from doxa.studies.survey import UNIT, drawn_as
from doxa.studies.trials import Answer, Ask, Dialogue, Traits, Trial


@dataclass(slots=True)
class Interview:
    study: Study
    trial: Trial
    traits: Traits
    wording: Wording
    examples: Sequence[Unit]
    steps: dict[str, str] = field(default_factory=dict)

    def conduct(self) -> Dialogue[Sequence[Answer]]:
        design = self.trial.condition.design
        if not self.traits.recorded:
            for name in design.chain:
                if (outcome := (yield from self._step(name))).status != "ok":
                    return [outcome]
        orders = self._orders()
        requests = [self._request(order) for order in orders]
        if requests[0].options:
            replies = yield [
                Ask(request, step)
                for request, step in zip(requests, ("answer", "reversed"), strict=False)
            ]
            answer = self._score(replies)
            said = self.wording.say(answer.answer, orders[0]) if answer.answer else ""
        else:
            (answer,), reply = yield from ask_until_read(
                requests[0], lambda reply: [self._read(reply, orders[0])], design.reask, self.traits
            )
            said = visible_text(reply.text).strip()
            if design.fallback and said and answer.status in ("off_target", "truncated"):
                answer = yield from self._fall_back(answer, said)
        if design.explain and said and not self.traits.recorded:
            yield from self._explain(design.explain, requests[0], said, orders[0])
        return [answer]

    def _step(self, name: str) -> Dialogue[Answer]:
        """A step's prompt leaves out the question, so a unit's questions share its reply."""
        step, unit = self.study.steps[name], self.trial.unit
        turn = user_turn(step.prompt, self.wording.about(unit, self.steps), unit)
        request = Request((turn,), self.wording.completion, answer_tokens=step.max_tokens)
        (outcome,), reply = yield from ask_until_read(request, self._heard, 0, self.traits, name)
        self.steps[name] = visible_text(reply.text).strip()
        return outcome

    def _heard(self, reply: Reply) -> list[Answer]:
        """A step whose cap went on thinking said nothing, and the chain would be no chain."""
        cut = reply.finish == "length" and not visible_text(reply.text).strip()
        return [Answer(self.wording.question.name, "truncated" if cut else "ok")]

    def _explain(
        self, name: str, asked: Request, said: str, order: Sequence[str]
    ) -> Dialogue[None]:
        step, values = (
            self.study.steps[name],
            self.wording.values(self.trial.unit, self.steps, order),
        )
        turns = [
            *asked.messages,
            Message("assistant", said),
            Message("user", templates.render(step.prompt, values)),
        ]
        messages = self.wording.arrange(turns)
        yield [Ask(Request(messages, asked.completion, answer_tokens=step.max_tokens), name)]

    def _orders(self) -> list[Sequence[str]]:
        """Two orders for probabilities, which are averaged; one, drawn, for a written reply."""
        question, condition = self.wording.question, self.trial.condition
        listed = question.options or ()
        varies = condition.design.counterbalance and self.wording.shows_order
        if not listed or not varies or self.traits.recorded:
            return [listed]
        if self.wording.kind == "probabilities":
            return [listed, listed[::-1]]
        if question.ordered:
            return [listed[::-1] if draw(*self._lot("order")) % 2 else listed]
        return [shuffled(listed, *self._lot("order"))]

    def _lot(self, purpose: str) -> tuple[object, ...]:
        unit, question = drawn_as(self.trial.unit), self.wording.question.drawn_as
        return self.study.seed, purpose, unit, question, self.trial.condition.repeat

    def _request(self, order: Sequence[str]) -> Request:
        unit, condition = self.trial.unit, self.trial.condition
        if not self.traits.recorded:
            return self.wording.request(
                unit, self.steps, order, self.examples, structured=self.traits.structured
            )
        return Request(
            (),
            options=self.wording.options(order) if self.traits.scored else (),
            origin=Origin(unit[UNIT], condition.question, condition.arm, condition.repeat),
        )

    def _score(self, replies: Sequence[Reply]) -> Answer:
        question = self.wording.question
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
        tops = [o for o, p in zip(question.options or (), shares, strict=True) if p >= best - 1e-12]
        top = tops[draw(*self._lot("tie")) % len(tops)] if len(tops) > 1 else tops[0]
        return Answer(question.name, "ok", top, None, shares, mass, effect)

    def _read(self, reply: Reply, order: Sequence[str]) -> Answer:
        answer, listed = self.wording.read(reply, order), self.wording.question.options
        if not listed or not self.wording.shows_order or self.traits.recorded:
            return answer
        return answer._replace(reversed=order.index(listed[0]) > order.index(listed[-1]))

    def _fall_back(self, answer: Answer, said: str) -> Dialogue[Answer]:
        question = self.wording.question
        decades = {} if question.options else _decades(question.range or (0, 99))
        options = tuple(
            Option(label, (self.wording.caption.format(label),))
            for label in question.options or decades
        )
        request = Request((Message("user", said),), options=options)
        (reply,) = yield [Ask(request, "fallback", helper="clip")]
        if decades:
            return answer._replace(fallback_value=decades[reply.text])
        return answer._replace(fallback_answer=reply.text)


def _decades(limits: tuple[float, float]) -> dict[str, float]:
    """Each decade within the limits, and its midpoint."""
    low, high = int(limits[0]), int(limits[1])
    spans = [(max(low, ten), min(high, ten + 9)) for ten in range(low // 10 * 10, high + 1, 10)]
    return {f"{first}-{last}": (first + last) / 2 for first, last in spans}
