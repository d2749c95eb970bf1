"""Variables of a persona that are an asked question over again, under another name."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import polars as pl

from doxa.studies.config.variables import Measure
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.task import AnyTask
from doxa.text import first_few, fold_name, in_words

LEAK = "Leak: "
"""Begins the sentence, which `doxa run` says before it sends anything."""
MAX_NAMED = 5
MAX_ROWS, MIN_ROWS = 2000, 30
"""So many show a copy as surely as the whole file would, and fewer could agree by chance."""
MIN_WORDS = 4
SAME_WORDS, LIKE_WORDS = 0.85, 0.6
"""The share of two wordings' words that both have."""
SAME_ANSWERS, LIKE_ANSWERS = 0.95, 0.7
"""Kappa or r. People who are asked a question twice seldom reach the first."""


def leaks(task: AnyTask) -> list[str]:
    """A sentence that names them, if there are any."""
    if task.type.truth != "answer":
        return []
    copies = _Copies(task)
    pairs = dict.fromkeys(
        (name, question)
        for design in task.arms.values()
        for question in design.ask
        for name in task.persona(design, question)
    )
    found = [f"{name} {why} {asked}" for name, asked in pairs for why in copies.why(name, asked)]
    if not found:
        return []
    return [
        f"{LEAK}the persona holds a near copy of what is asked, so a model can read off the "
        f"answer: {in_words(first_few(found, MAX_NAMED))}. Take the copy out of the persona, or "
        "give both the same topic."
    ]


class _Copies:
    def __init__(self, task: AnyTask) -> None:
        self._task = task
        self._units = task.units.gather_every(max(1, len(task.units) // MAX_ROWS))
        self._words, self._numbers = cache(self._words_of), cache(self._numbers_of)

    def why(self, name: str, question: str) -> Iterator[str]:
        shown, asked = self._task.measures[name], self._task.measures[question]
        if fold_name(self._task.study.variables[question].retest or "") == fold_name(shown.column):
            yield "is the retest of"
            return
        own, other = self._words(name), self._words(question)
        can_tell = min(len(own), len(other)) >= MIN_WORDS
        alike = len(own & other) / len(own | other) if can_tell else 0
        enough = LIKE_ANSWERS if alike >= LIKE_WORDS else SAME_ANSWERS
        # The items of two batteries may differ in one word, and that word is the point.
        if alike >= SAME_WORDS and (own <= other or other <= own):
            yield "is worded like"
        elif self._agreement(shown, asked) >= enough:
            yield "is answered like"

    def _words_of(self, name: str) -> frozenset[str]:
        measure = self._task.measures[name]
        return frozenset(re.findall(r"\w+", (measure.question or measure.label).casefold()))

    def _numbers_of(self, name: str) -> np.ndarray:
        """A class by its place among the options in alphabetical order, which two copies share."""
        measure, values = self._task.measures[name], self._units[name]
        numbers = kind_of(measure).positions(values)
        if numbers is None:
            places = {option: place for place, option in enumerate(sorted(measure.options or ()))}
            numbers = values.replace_strict(places, default=None, return_dtype=pl.Int64)
        return numbers.cast(pl.Float64).to_numpy()

    def _agreement(self, shown: Measure, asked: Measure) -> float:
        """0 unless the two have the same options or range. Others are shortcuts, and no copies."""
        if (set(shown.options or ()), shown.range) != (set(asked.options or ()), asked.range):
            return 0
        if shown.ordered != asked.ordered or asked.new:
            return 0
        one, other = self._numbers(shown.name), self._numbers(asked.name)
        both = ~np.isnan(one + other)
        one, other = one[both], other[both]
        if len(one) < MIN_ROWS or not (np.ptp(one) and np.ptp(other)):
            return 0
        if asked.ordered or not asked.options:
            return abs(float(np.corrcoef(one, other)[0, 1]))
        shares = [
            np.bincount(each.astype(int), minlength=len(asked.options)) for each in (one, other)
        ]
        by_chance = float(shares[0] @ shares[1]) / len(one) ** 2
        return (float(np.mean(one == other)) - by_chance) / (1 - by_chance)
