"""Conduct trials with no daemon."""

from doxa.adapters.types import Reply
from doxa.studies.design.trials import Traits


def trials(task):
    return [trial for chunk in task.chunks() for trial in chunk]


def conduct(task, trial, answer=lambda ask: Reply("A", [0.5, 0.5]), traits=None):
    """All that the trial asked, and its answers."""
    dialogue, asked = task.conduct(trial, traits or Traits()), []
    try:
        asks = next(dialogue)
        while True:
            asked += asks
            asks = dialogue.send([answer(ask) for ask in asks])
    except StopIteration as end:
        return asked, end.value


def text(ask):
    return "\n".join(message.content for message in ask.request.messages)
