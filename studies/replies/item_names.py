"""Finds the item that a table's row names, however it is spelt, and never the wrong one."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from doxa.studies.replies.plain_text import plain

_WORD = re.compile(r"[^\W_]+\+*")
_FILLERS = {"the", "people"}
_LIKENESS = 0.8
"""One slip in five letters. "Iran" is not so like "Iraq"."""

Words = tuple[str, ...]


class ItemNames:
    def __init__(self, items: Sequence[tuple[str, str]]) -> None:
        """Each item is its label and its variable's name."""
        self._labels = [words_of(label) for label, _ in items]
        self._exact = {words_of(name): index for index, (_, name) in enumerate(items)}
        self._exact |= {words: index for index, words in enumerate(self._labels)}
        self._uses = Counter(word for words in self._labels for word in set(words))
        self._longest = max(map(len, self._exact))

    def find(self, name: str) -> int | None:
        words = words_of(name)
        if not 0 < len(words) <= self._longest:
            return None
        if words in self._exact:
            return self._exact[words]
        fitting = [index for index, label in enumerate(self._labels) if self._fits(words, label)]
        return fitting[0] if len(fitting) == 1 else None

    def _fits(self, words: Words, label: Words) -> bool:
        """Every word is the label's. Words that labels share may be left out: "Blacks"."""
        rest = iter(words)
        word, telling = next(rest), False
        for own in label:
            if word and (word == own or (word not in self._uses and _misspells(word, own))):
                word = next(rest, "")
                telling |= self._uses[own] == 1
            elif self._uses[own] == 1:
                return False
        return not word and (telling or len(words) == len(label))


def words_of(name: str) -> Words:
    """What tells names apart: not case, punctuation, "the" or a plural."""
    words = _WORD.findall(plain(name).casefold())
    kept = [word for word in words if word not in _FILLERS] or words
    return tuple(word.removesuffix("s") or word for word in kept)


def _misspells(word: str, own: str) -> bool:
    return (
        word.isalpha()
        and word[0] == own[0]
        and abs(len(word) - len(own)) <= 2
        and SequenceMatcher(None, word, own).ratio() >= _LIKENESS
    )
