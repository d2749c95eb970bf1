"""Reads which option a reply chooses."""

from collections.abc import Sequence
from functools import partial

from doxa.adapters.types import Reply
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.menu import Menu
from doxa.studies.replies.statements import stated


def read_choice(reply: Reply, menu: Menu, order: Sequence[str]) -> Answer:
    """`order` is the options as the prompt showed them."""
    question, text = menu.question, reply.text.strip()
    option = menu.exactly(text, order)
    if option is not None and (reply.finish == "stop" or _whole(reply, text, order)):
        return menu.bare_answers[option]
    found = stated(reply, question, partial(menu.mentions, order=order))
    if found is None:
        return Answer(question.name, question.language.why_unread(reply))
    return Answer(question.name, "ok", found.value, read_by=found.rule)


def _whole(reply: Reply, text: str, options: Sequence[str]) -> bool:
    """Whether a capped reply that is just an option could not have gone on to be another."""
    if reply.finish == "refusal":
        return False
    if text in options:
        return not text[-1].isdigit() and sum(option.startswith(text) for option in options) == 1
    if text.isdigit():
        return int(text) * 10 > len(options)
    if text.rstrip(".")[-1:].isdigit():
        return False
    return text != "I" and (len(options) <= 26 or not text.isalpha())
