"""Reads which option a reply chooses."""

from collections.abc import Sequence

from doxa.adapters.types import Reply
from doxa.studies.parsing.menu import menu_of
from doxa.studies.parsing.statements import stated
from doxa.studies.parsing.text import why_unread
from doxa.studies.trials import Answer


def read_choice(reply: Reply, question: str, options: Sequence[str], lettered: bool) -> Answer:
    """`options` are the labels in the order shown; if `lettered`, each as "A. label"."""
    menu = menu_of(tuple(options), lettered)
    text = reply.text.strip()
    index = menu.exact.get(text)
    if index is None or (reply.finish != "stop" and not _whole(reply, text, options)):
        index = stated(reply, question, menu.mentions)
    if index is None:
        return Answer(question, why_unread(reply))
    return Answer(question, "ok", options[index])


def _whole(reply: Reply, text: str, options: Sequence[str]) -> bool:
    """Whether a capped reply that is just an option could not have gone on to be another."""
    if reply.finish == "refusal" or text.rstrip(".")[-1:].isdigit():
        return False
    if text in options:
        return sum(option.startswith(text) for option in options) == 1
    return text != "I" and (len(options) <= 26 or not text.isalpha())
