"""A model that reads a reply which the rules could not."""

import re
from collections.abc import Sequence

import orjson

from doxa.adapters.markers import stop_at, visible_text
from doxa.adapters.types import Message, Reply, Request
from doxa.studies.config.language import filled
from doxa.studies.config.schema import Labels
from doxa.studies.design.trials import Ask, Dialogue
from doxa.studies.design.wording import Wording
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.marks import marks
from doxa.studies.replies.orders import order_needed
from doxa.text import fold_answer

STEP = READ_BY = "reader"
MAX_CHARACTERS = 4000
"""An answer stands near one end of a long reply, and the middle would only cost money."""
_LAST_NUMBER = re.compile(r"\d[\d.,]{0,30}\Z")


def ask_reader(
    wording: Wording, reply: Reply, shown: Sequence[str] | None
) -> Dialogue[Answer | None]:
    """The request holds the question and the reply alone, so that equal replies share it."""
    end = stop_at(reply.text, wording.stop)
    text = visible_text(reply.text[:end])
    if reply.finish == "refusal" or not text:
        return None
    if reply.finish == "length" and end is None:
        text = _LAST_NUMBER.sub("", text) + "…"  # its "4" may have been the start of "45"
    text = shortened(text)
    order, none = order_needed(text, shown), _word_for_none(wording)
    (reading,) = yield [Ask(_request(wording, text, order, none), STEP, role="reader")]
    if _is_none(reading, none, wording.kind.options):
        return None
    answer = wording.read(reading, order) if order else read_in_any_order(wording, reading)
    return answer._replace(read_by=READ_BY) if answer.status == "ok" else None


def read_in_any_order(wording: Wording, reply: Reply) -> Answer:
    """What the rules read, but nothing where that depends on the order of the options."""
    listed = wording.kind.options
    answer = wording.read(reply, listed)
    if listed and answer.status == "ok":
        # A rotation moves every option, where a reversal would leave the middle one.
        moved = wording.read(reply, (*listed[1:], listed[0]))
        if (moved.answer, moved.probabilities) != (answer.answer, answer.probabilities):
            return Answer(answer.question, "off_target")
    return answer


def goes_by_order(wording: Wording, text: str) -> bool:
    """Whether the rules read this text as an option, but by its place alone."""
    is_read = wording.read(Reply(text), wording.kind.options).status == "ok"
    return is_read and read_in_any_order(wording, Reply(text)).status != "ok"


def shortened(text: str) -> str:
    """On one line, and without the middle if it is long."""
    text, half = " ".join(text.split()), MAX_CHARACTERS // 2
    return text if len(text) <= MAX_CHARACTERS else f"{text[:half]} … {text[-half:]}"


def _request(wording: Wording, text: str, order: Sequence[str] | None, none: str) -> Request:
    question, language = wording.question, wording.language
    lines, template = wording.kind.for_reader(language)
    if order:
        # A study's own template may have lettered the options, which `wording.marks` leaves out.
        labels: Labels = "letters" if goes_by_order(wording, "B") else "numbers"
        lines = list(map("{}. {}".format, marks(labels, len(order)), order))
    lines.insert(0, question.question or f"{question.label}?")
    # As a JSON string, nothing in the reply can close its quotation marks or begin a line.
    quoted = orjson.dumps(text).decode()
    asked = filled(template, no_answer=none)
    return Request(
        (
            Message("system", filled(language.reader_task)),
            Message("user", "\n".join([*lines, "", quoted, "", asked])),
        ),
        answer_tokens=64 + max(map(len, wording.kind.options), default=0) // 3,
    )


def _word_for_none(wording: Wording) -> str:
    """An option may be called "None", and choosing it is an answer."""
    word = filled(wording.language.none)
    return "???" if fold_answer(word) in map(fold_answer, wording.kind.options) else word


def _is_none(reading: Reply, none: str, options: Sequence[str]) -> bool:
    """The reasons that may follow the word often name an option, and must not be read."""
    said = fold_answer(visible_text(reading.text).strip("\"'*` "))
    begins = [
        label
        for label in (none, *options)
        if re.match(rf"{re.escape(fold_answer(label))}(?!\w)", said)
    ]
    return bool(begins) and max(begins, key=len) == none
