"""The probability that a reply begins with each option."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from doxa.adapters.gguf.branches import Branch, Job, Prompt, cells
from doxa.adapters.gguf.context import Logits
from doxa.adapters.gguf.vocabulary import Vocabulary
from doxa.adapters.types import Option, Reply, RequestError

Ending = tuple[int, ...]
"""Tokens that follow the stem: the part of the prompt that no option's first token merges with."""


class Scoring(Job):
    def __init__(self, prompt: Prompt, options: Sequence[Option], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._option_count = len(options)
        joins = [
            (index, *vocabulary.join(prompt.text, prompt.tokens, vocabulary.literal(spelling)))
            for index, option in enumerate(options)
            for spelling in option.spellings
        ]
        length = len(prompt.tokens)
        self._stem = prompt.tokens[: length - max(merged for _, merged, _ in joins)]
        if not self._stem:
            raise RequestError("The prompt is too short to score options after it.")
        self._owed = self._bytes(prompt.tokens[len(self._stem) :])
        self._owners: dict[Ending, set[int]] = defaultdict(set)
        for index, merged, tokens in joins:
            self._owners[(*prompt.tokens[len(self._stem) : length - merged], *tokens)].add(index)
        self._next: dict[Ending, set[int]] = defaultdict(set)
        for ending in self._owners:
            for i, token in enumerate(ending):
                self._next[ending[:i]].add(token)
        self._chances: dict[Ending, float] = {}
        self.branches = self._branches()

    def reply(self) -> Reply:
        reached = {
            ending: math.prod(self._chances[ending[: i + 1]] for i in range(len(ending)))
            for ending in self._owners
        }
        # A reply that goes on from "1" to "10" has chosen only the longer option.
        chosen = dict(reached)
        for ending, chance in reached.items():
            starts = (ending[:i] for i in reversed(range(len(ending))))
            if shorter := next((start for start in starts if start in reached), None):
                chosen[shorter] -= chance
        probabilities = [0.0] * self._option_count
        for ending, owners in self._owners.items():
            for index in owners:
                probabilities[index] += max(chosen[ending], 0) / len(owners)
        given = cells(self._stem) + len(self._next) - 1
        return self._counted(Reply(probabilities=probabilities), given)

    def _branches(self) -> list[Branch]:
        """A branch for each leaf. The first branch to pass a fork reads it."""
        branches: list[Branch] = []
        last: Ending | None = None
        for fork in sorted(self._next):
            if not fork or fork[:-1] != last:
                branches.append(Branch([]))
            branches[-1].tokens = [*self._stem, *fork]
            branches[-1].read_next(partial(self._read, fork))
            last = fork
        return branches

    def _read(self, fork: Ending, logits: Logits) -> None:
        # The end of the prompt is given, so only tokens that spell it compete there.
        owed = self._owed[len(self._bytes(fork)) :]
        rivals = logits[self._vocabulary.fitting(owed)] if owed else logits
        top = rivals.max()
        log_total = float(top) + math.log(np.exp(rivals - top).sum())
        for token in self._next[fork]:
            self._chances[(*fork, token)] = math.exp(min(float(logits[token]) - log_total, 0))

    def _bytes(self, tokens: Sequence[int]) -> bytes:
        return b"".join(self._vocabulary.pieces[token] for token in tokens)
