"""Reading a run's stored replies again, by replaying each trial's dialogue on those that it used.

This runs in a child process, so that it holds up no other run.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
import pyarrow as pa

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.errors import DoxaError, cause_of
from doxa.planning.bundle import Bundle, Prepared
from doxa.sql.memory import do_without_pandas
from doxa.studies.data.survey import UNIT
from doxa.studies.design.task import ROW
from doxa.studies.design.trials import Ask, Dialogue, Role, Trial
from doxa.studies.replies.answer import Answer

EXAMPLES = 2
"""How many are kept of each change of status."""
EXAMPLE_CHARACTERS = 80

log = logging.getLogger(__name__)
_bundle: Bundle

Move = tuple[str, str]
"""An answer's status before and after."""


@dataclass
class Changes:
    answers: int = 0
    """How many were read again."""
    moves: Counter[Move] = field(default_factory=Counter)
    """Of the answers that now say something else."""
    examples: dict[Move, list[str]] = field(default_factory=dict)
    unasked: int = 0
    """Trials that stay unread, where today's rules would ask for something more."""
    kept: int = 0
    """Trials that keep their answers, since today's dialogue is not the one that took place."""

    def add_example(self, move: Move, example: str) -> None:
        examples = self.examples.setdefault(move, [])
        if len(examples) < EXAMPLES and example not in examples:
            examples.append(example)


class _UsedReplies:
    """Answers one trial's dialogue. Replies go by step and try, so a changed prompt loses none."""

    def __init__(self) -> None:
        self.by_try: dict[tuple[str, int], list[Reply]] = defaultdict(list)
        self.unasked: set[Role] = set()
        self.lacks_the_answer = False
        self.answer_text = ""
        self._last: tuple[Ask, Reply] | None = None

    def play(self, dialogue: Dialogue[Sequence[Answer]]) -> Sequence[Answer]:
        try:
            asks = next(dialogue)
            while True:
                asks = dialogue.send([self._reply(ask) for ask in asks])
        except StopIteration as end:
            answers: Sequence[Answer] = end.value
        if "fallback" in self.unasked:
            return [a._replace(fallback_answer=None, fallback_value=None) for a in answers]
        return answers

    def _reply(self, ask: Ask) -> Reply:
        stored = self.by_try[ask.step, ask.attempt]
        if ask.helper and self._last:
            # A second reading was of the last try, and today's dialogue may end at an earlier one.
            last = self._last[0]
            stored = [] if self.by_try[last.step, last.attempt + 1] else stored
        reply = stored.pop(0) if stored else self._stand_in(ask)
        if not ask.helper:
            self._last = ask, reply
        if ask.role == "answer":
            self.answer_text = reply.text
        return reply

    def _stand_in(self, ask: Ask) -> Reply:
        """For a request that was never made: a reply that leaves the trial as it stands."""
        self.unasked.add(ask.role)
        if ask.role == "fallback":
            return Reply(ask.request.options[0].label)  # `play` takes its choice out again
        if ask.attempt > 1 and self._last:
            return self._last[1]
        self.lacks_the_answer |= ask.role in ("answer", "reversed")
        return Reply()


def load(prepared: Prepared, inputs: Mapping[str, pl.DataFrame]) -> None:
    """Once, before the pages of a run."""
    global _bundle
    do_without_pandas()
    _bundle = Bundle(prepared, inputs)


def replay(
    model: str, cap_raises: int, answers: pa.Table, replies: pa.Table, changes: Changes
) -> tuple[pa.Table, Changes]:
    """For one page of `sql.rescored`: the answers that differ now, and `changes` with them."""
    try:
        rows = _replay(model, cap_raises, answers, replies, changes)
        return pa.Table.from_pylist(rows, answers.schema), changes
    except Exception as error:
        # Only Doxa's own errors reach the daemon. Any other would end this process, unexplained.
        log.exception("The replies of %s could not be read again", model)
        raise DoxaError(cause_of(error)) from None


def _replay(
    model: str, cap_raises: int, answers: pa.Table, replies: pa.Table, changes: Changes
) -> list[dict[str, object]]:
    task, traits = _bundle.task, _bundle.traits(model, cap_raises)
    stored: dict[tuple[int, str], dict[str, Answer]] = defaultdict(dict)
    for row in answers.to_pylist():
        whose = row.pop("trial"), row.pop("unit")
        stored[whose][row["question"]] = Answer(**row)
    used: dict[int, _UsedReplies] = defaultdict(_UsedReplies)
    for row in replies.to_pylist():
        number, step, attempt = row.pop("trial"), row.pop("step"), row.pop("try")
        used[number].by_try[step, attempt].append(Reply(**row))
    width = len(task.slots)
    on_page = task.units[sorted({number // width for number, _ in stored})]
    units = {unit[ROW]: unit for unit in on_page.iter_rows(named=True)}

    differing: list[dict[str, object]] = []
    for (number, unit), before in stored.items():
        trial = Trial(number, units[number // width], *task.slots[number % width])
        own = used.pop(number, None) or _UsedReplies()
        after = own.play(task.conduct(trial, traits))
        if own.lacks_the_answer and all(old.status != "ok" for old in before.values()):
            changes.unasked += 1
        elif own.lacks_the_answer or trial.unit[UNIT] != unit or not _asks_alike(before, after):
            changes.kept += 1
        else:
            changes.answers += len(after)
            if own.unasked - {"step"} and any(new.status != "ok" for new in after):
                changes.unasked += 1
            for new in map(_as_stored, after):
                if new != (old := before[new.question]):
                    differing.append({"trial": number, "unit": unit, **new._asdict()})
                    _note_change(old, new, own.answer_text, changes)
    return differing


def _asks_alike(before: Mapping[str, Answer], after: Sequence[Answer]) -> bool:
    """The same questions, with their options in the same order. Else "B" would be misread."""
    if before.keys() != {new.question for new in after}:
        return False
    for new in after:
        old = before[new.question]
        if old.shown and new.shown and list(old.shown) != list(new.shown):
            return False
        if None not in (old.reversed, new.reversed) and old.reversed != new.reversed:
            return False
    return True


def _as_stored(answer: Answer) -> Answer:
    shares, shown = answer.probabilities, answer.shown
    return answer._replace(probabilities=shares and list(shares), shown=shown and list(shown))


def _note_change(old: Answer, new: Answer, text: str, changes: Changes) -> None:
    """Unless all that differs is a note on the answer, such as the rule that read it."""
    shares = zip(old.probabilities or (), new.probabilities or (), strict=False)
    if _meaning(old) == _meaning(new) and all(math.isclose(*p, abs_tol=1e-12) for p in shares):
        return
    move = old.status, new.status
    changes.moves[move] += 1
    said = " ".join(visible_text(text).split())
    if len(said) > EXAMPLE_CHARACTERS:
        said = said[:EXAMPLE_CHARACTERS] + "…"
    if said:
        changes.add_example(move, f'"{said}" ({new.question}: {_spelt(old)}, now {_spelt(new)})')


def _meaning(answer: Answer) -> tuple[object, ...]:
    return answer.status, answer.answer, answer.value, answer.fallback_answer, answer.fallback_value


def _spelt(answer: Answer) -> str:
    return answer.answer or ("unread" if answer.value is None else f"{answer.value:g}")
