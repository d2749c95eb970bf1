"""Read one reply, as the predict task would."""

from functools import cache

from doxa.adapters.types import Reply
from doxa.studies.language import ENGLISH, Language
from doxa.studies.predict.prompts import Wording, interview
from doxa.studies.spec import Design
from doxa.studies.variables import Measure

GERMAN = Language(
    statements=[
        "Zweitstimme ... {}", "{} ... Zweitstimme", "zweite* Stimme ... {}",
        "{} ... zweite* Stimme", "Stimme* ... {}", "{} ... Stimme", "{} ... gewählt",
        "{} ... gestimmt",
    ],
    negations=[
        "nicht", "nie", "niemals", "kein*", "weder", "nein", "hätte", "wenn", "falls", "ob",
        "gegen",
    ],
    conjunctions=["und", "oder", "aber", "sondern", "weil", "da", "denn"],
    refusals=["als KI", "kann ich nicht beantworten"],
    decimal_mark=",",
)  # fmt: skip
PARTIES = {
    "CDU/CSU": ["Union"],
    "SPD": ["Sozialdemokrat*"],
    "Bündnis 90/Die Grünen": ["Grüne*", "Bündnis*"],
    "FDP": ["Freie* Demokrat*"],
    "Die Linke": ["Linke", "Linken", "Linkspartei"],
    "AfD": ["Alternative für Deutschland"],
    "Andere Partei": ["Kleinpartei", "Piraten*"],
    "Ungültig gewählt": [],
    "Nicht gewählt": ["keine Partei gewählt", "keine Stimme abgegeben", "Stimme nicht abgegeben"],
}


def measure(name="vote", **keys):
    blank = dict.fromkeys(["options", "range", "says", "question", "topic", "mutability"])
    return Measure(**blank | {"name": name, "column": name, "label": name, "ordered": False} | keys)


def wording(question, language=ENGLISH, aliases=None, **keys):
    design = Design(**keys)
    return Wording(design, interview(language, design), question, [], language, aliases)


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
