"""Read one reply, as the predict task would."""

import re
import tomllib
from functools import cache
from pathlib import Path

from doxa.adapters.types import Reply
from doxa.studies.config.language import ENGLISH, Language
from doxa.studies.config.variables import Measure
from doxa.studies.design.wording import Style, Wording
from doxa.studies.tasks.predict.task import INTERVIEW

MANUAL = (Path(__file__).parents[2] / "docs" / "reading-replies.md").read_text()
GERMAN_STUDY = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[-1]
"""The manual's example, so that what is tested and measured is what users copy."""
_STUDY = tomllib.loads(GERMAN_STUDY)
_VOTE = _STUDY["variables"]["zweitstimme"]
GERMAN = Language(**_STUDY["language"])
PARTIES = {party: _VOTE["aliases"].get(party, []) for party in _VOTE["values"].values()}


def measure(name="vote", **keys):
    blank = dict.fromkeys(["options", "range", "says", "question", "topic", "mutability"])
    return Measure(**blank | {"name": name, "column": name, "label": name, "ordered": False} | keys)


def wording(question, language=ENGLISH, aliases=None, *, answer="text", prompt=INTERVIEW, **keys):
    style = Style(language.system, prompt, answer, **keys)
    return Wording(style, question, [], language, aliases)


@cache
def plain_wording(options, labels="letters", **keys):
    return wording(measure(options=options, **keys), labels=labels)


def outcome(asked, text, order=None, finish="stop"):
    """The option or number that was read, or else the status."""
    answer = asked.read(Reply(text, finish=finish), order or asked.question.options or ())
    assert (answer.status == "ok") == (answer.read_by is not None)
    if answer.status != "ok":
        assert (answer.answer, answer.value) == (None, None)
        return answer.status
    return answer.answer or answer.value
