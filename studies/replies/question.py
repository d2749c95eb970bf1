"""What the rules know of a question: how it was asked, and in which language."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

from doxa.adapters.markers import visible_text
from doxa.adapters.types import Reply
from doxa.studies.config.language import ENGLISH, Language
from doxa.studies.config.variables import Measure
from doxa.studies.replies import english
from doxa.studies.replies.answer import Answer, Status
from doxa.studies.replies.english import compiled
from doxa.studies.replies.plain_text import any_phrase, plain
from doxa.studies.replies.quantities import Unit

_AGE_TITLE = re.compile(r"\b(?:age|alter|edad|âge|età|idade|leeftijd)\b")
_AGE_QUESTION = re.compile(
    r"\b(?:how old|wie alt|cuántos años|quel âge|quanti anni|quantos anos|hoe oud"
    r"|(?:what|which|your|his|her|their|s|the) age\b(?! of (?!th))|\Aage\b)"
)
_AVERSION = re.compile(r"\b(?:least|worst|dislike|hate|never|against|oppose)\b")
_YEAR = re.compile(english.YEAR)
_PERIOD = re.compile(rf"\b(?:since|after|before|between|from|until|by) (?:\w+ )?{english.YEAR}")
_TO_COME = re.compile(r"\b(?:will you|would you|going to|next)\b")
_YEARS = re.compile(r"\b(?:how long|(?:many|of|in) years|years of)\b")
_MONEY = re.compile(
    r"[$€£]|\b(?:how much|income|earn|wage|salary|pay|spend|price|cost|dollar|euro|pound|money)"
)
_YOUR_VERB = re.compile(
    r"\b(?:do|did|would|will|have) you (?:\w{2,20}ly |most |ever )?(\w{3,20}?)(?:ed|e)?\b"
    r"( (?:for|in|to|with|at|on|as)\b)?"
)
_YOUR_NOUN = re.compile(r"(?:\byour|'s) ((?:\w{1,20} ){0,2}\w{1,20})\?")
_COUNTED = re.compile(r"\bmany (\w{1,30}(?: \w{1,30}){0,3})")
_WORD = re.compile(r"[^\W\d]{3,30}")
_GRAMMAR_WORDS = {"the", "and", "you", "your", "are", "how", "what", "who", "not", "have", "was"}
_LONGEST_GAP = 80
"""The characters that "..." may stand for in a statement."""


class Statement(NamedTuple):
    whole: re.Pattern[str]
    words: re.Pattern[str]
    """Any of its fixed words."""


class LanguageRules:
    """The words of a `[language]` table as patterns. English ones always count too."""

    def __init__(self, language: Language) -> None:
        self.decimal_mark = language.decimal_mark
        self.negation = compiled(f"{english.NEGATION}|{any_phrase(language.negations)}")
        self.own_negation = compiled(any_phrase(language.negations))
        self.conjunction = compiled(any_phrase(language.conjunctions))
        self.refusal = compiled(f"{english.REFUSAL.pattern}|{any_phrase(language.refusals)}")
        self.statements = [self._statement(text) for text in language.statements]

    def why_unread(self, reply: Reply) -> Status:
        """The status of a reply in which no answer was found."""
        text = visible_text(reply.text)
        if reply.finish == "refusal" or self.refusal.search(plain(text)):
            return "refused"
        if reply.finish == "length":
            return "truncated"
        return "off_target" if text else "empty"

    def _statement(self, text: str) -> Statement:
        gap = rf"(?:(?!{self.conjunction.pattern})[^@.!?,;\n]){{0,{_LONGEST_GAP}}}?"
        patterns = {"{}": "(?P<answer>@)", "...": gap, "…": gap}
        pieces = [piece.strip() for piece in re.split(r"(\{\}|\.\.\.|…)", text.rstrip(".! "))]
        whole = " ?".join(patterns.get(piece) or any_phrase([piece]) for piece in pieces if piece)
        words = any_phrase(piece for piece in pieces if piece and piece not in patterns)
        return Statement(compiled(whole), compiled(words))


rules_for = lru_cache(maxsize=16)(LanguageRules)


class Question:
    def __init__(self, measure: Measure, language: Language = ENGLISH) -> None:
        self.measure = measure
        self.name = measure.name
        self.language = rules_for(language)
        self._asked = plain(measure.question or "").lower()
        self._titles = [plain(title).lower() for title in (measure.name, measure.label)]
        wording = " ".join([self._asked, *self._titles])
        asks_age = bool(
            _AGE_QUESTION.search(self._asked) or _AGE_TITLE.search(" ".join(self._titles))
        )
        self.asks_aversion = bool(_AVERSION.search(self._asked.replace("at least", "")))
        is_rating = measure.range is not None and measure.range[1] <= 100
        self._units: dict[Unit | None, bool] = {
            "age": asks_age,
            "years": asks_age or bool(_YEARS.search(wording)),
            "money": not is_rating or bool(_MONEY.search(wording)),
            None: True,
        }

    def unread(self, reply: Reply) -> Answer:
        return Answer(self.name, self.language.why_unread(reply))

    def asks_for(self, unit: Unit | None) -> bool:
        """Whether an amount in this unit can be the answer. An age is no rating."""
        return self._units[unit]

    def is_about(self, time: str) -> bool:
        """Whether an answer "in 1992", or "last time", can be the one that was asked."""
        year = _YEAR.search(time)
        if year is None:
            return not _TO_COME.search(self._asked)
        years = _YEAR.findall(self._asked)
        return not years or year[0] in years or bool(_PERIOD.search(self._asked))

    @cached_property
    def echo(self) -> str:
        """Statements in the question's own words: "Age: 35", or "I use X" to "What do you use?"."""
        nouns = [*self._titles, *_YOUR_NOUN.findall(self._asked)]
        nouns += [noun.rpartition(" ")[2] for noun in nouns]
        ways = [english.named("|".join(_literal(noun) for noun in nouns if noun) or "(?!)")]
        if self._asked:
            ways.append(_literal(self._asked))
        for stem, particle in _YOUR_VERB.findall(self._asked):
            if stem not in ("think", "believ", "feel", "not", "agre"):
                ways.append(rf"{english.SUBJECT}{stem}(?:e?[sd]?|ing){particle}\b")
                break
        return f"{english.CLAUSE}(?:{'|'.join(ways)}){english.LEAD}"

    @cached_property
    def says(self) -> re.Pattern[str]:
        """The variable's sentence in a persona, which ends where its answer stands."""
        before, found, after = (self.measure.says or "").partition("{}")
        if not found:
            return compiled("(?!)")
        before, after = _literal(plain(before)), _literal(plain(after).rstrip(".!"))
        return compiled(rf"{english.CLAUSE}{before} ?(?=@ ?{after}(?:[.!,;]|$))")

    @cached_property
    def object_of_verb(self) -> re.Pattern[str]:
        return compiled(english.object_of_verb(_words([self._asked, *self._titles])))

    @cached_property
    def unit(self) -> re.Pattern[str]:
        """What a number may count: "3 children", if the question spoke of children."""
        counted = [*self._titles, *_COUNTED.findall(self._asked)]
        counted.append((self.measure.says or "").partition("{}")[2].lower())
        word = rf"(?:{_words(counted)})\b"
        # An income by the month is no answer to a question by the year.
        asked = self._asked.replace("daily", "day")
        periods = [period for period in ("hour", "day", "week", "month") if period in asked]
        period = rf" (?:an?|per|each|every) (?:{'|'.join(periods or ['year'])})\b"
        return compiled(rf"(?: {word}(?: of)?){{0,4}}(?:{period})?")


def _words(texts: Sequence[str]) -> str:
    """A pattern for any of the texts' words, singular or plural."""
    words = set(_WORD.findall(" ".join(texts))) - _GRAMMAR_WORDS
    return "|".join(f"{word.removesuffix('s')}s?" for word in sorted(words)) or "(?!)"


def _literal(text: str) -> str:
    return re.escape(text).replace("@", r"\x40")
