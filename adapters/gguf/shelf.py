"""Evaluated prompts that are kept outside llama.cpp's cache, for later waves to start from.

Each wave brings the same starts of personas again. The cache could hold them too, but every token
pays a little for each cell in it, which costs as much as they would save.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple

from doxa.adapters.gguf.context import State
from doxa.adapters.gguf.vocabulary import shared_length

FEWEST_PROMPTS = 4
"""A prompt that is too long for so many to fit would only push the others out."""

Tokens = tuple[int, ...]


class Match(NamedTuple):
    shared: int
    """How many tokens both prompts start with."""
    cells: int
    """The length of the shelved one."""
    state: State


class Shelf:
    """When it is full it keeps the prompts that are least alike, and so the most starts."""

    def __init__(self, cells: int) -> None:
        self._cells = self._free_cells = cells
        self._states: dict[Tokens, State] = {}
        self._prompts: list[Tokens] = []
        """Sorted, so that a prompt has most in common with a neighbour."""
        self._shared: list[int] = []
        """How many tokens each shares with the one before."""

    def takes(self, tokens: Sequence[int]) -> bool:
        """Whether a prompt is worth copying. It must have no image, whose tokens are negative."""
        return 0 < len(tokens) <= self._cells // FEWEST_PROMPTS and min(tokens) >= 0

    def nearest(self, tokens: Sequence[int]) -> Match | None:
        place = bisect_left(self._prompts, tuple(tokens))
        matches = [
            Match(shared_length(tokens, prompt), len(prompt), self._states[prompt])
            for prompt in self._prompts[max(place - 1, 0) : place + 1]
        ]
        return max(matches, key=lambda match: match.shared, default=None)

    def offer(self, tokens: Sequence[int], save: Callable[[], State]) -> None:
        """`save` is called only if the prompt is kept."""
        prompt = tuple(tokens)
        if prompt in self._states or not self.takes(prompt):
            return
        self._insert(prompt)
        while self._free_cells < 0:
            alike = max(range(len(self._prompts)), key=self._shared.__getitem__)
            # Of two that are alike, the one that is saved already stays.
            is_newcomer_before = alike > 0 and self._prompts[alike - 1] is prompt
            self._remove(alike - is_newcomer_before)
        if prompt in self._prompts:
            self._states[prompt] = save()

    def _insert(self, prompt: Tokens) -> None:
        place = bisect_left(self._prompts, prompt)
        self._prompts.insert(place, prompt)
        self._shared.insert(place, 0)
        self._free_cells -= len(prompt)
        self._compare(place)
        self._compare(place + 1)

    def _remove(self, place: int) -> None:
        prompt = self._prompts.pop(place)
        del self._shared[place]
        self._states.pop(prompt, None)
        self._free_cells += len(prompt)
        self._compare(place)

    def _compare(self, place: int) -> None:
        if place < len(self._prompts):
            before = self._prompts[place - 1] if place else ()
            self._shared[place] = shared_length(before, self._prompts[place])
