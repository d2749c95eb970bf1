"""What a request asks of the model, in the terms of the prefix tree."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from doxa.adapters.gguf.context import Context, Logits
from doxa.adapters.types import Reply

Reader = Callable[[Logits], None]


class Patch(int, ABC):
    """A piece of an image, which stands among the tokens as a negative number."""

    cells: int
    positions: int

    @abstractmethod
    def decode(self, context: Context, sequence: int, position: int) -> None: ...


def cells(tokens: Sequence[int]) -> int:
    """The room that these take in the cache."""
    patches = (token for token in tokens if token < 0 and isinstance(token, Patch))
    return len(tokens) + sum(patch.cells - 1 for patch in patches)


class Prompt(NamedTuple):
    tokens: list[int]
    text: str
    """The text after the last image."""


@dataclass(eq=False)
class Branch:
    """Tokens to evaluate. A reader may add more tokens, and readers for them."""

    tokens: list[int]
    readers: dict[int, Reader] = field(default_factory=dict)
    """Who wants the logits that follow a token, by its index."""
    room: int = 0
    """The most tokens that readers will add."""
    sampled: set[int] = field(default_factory=set)
    """The indices of the tokens that the model chose."""
    evaluated: int = 0
    """How many of the others were evaluated for this branch, and not found in the cache."""

    def most_cells(self) -> int:
        return cells(self.tokens) + self.room

    def read_next(self, reader: Reader) -> None:
        self.readers[len(self.tokens) - 1] = reader

    def add_sampled(self, token: int) -> None:
        self.sampled.add(len(self.tokens))
        self.tokens.append(token)


class Job(ABC):
    """A request under way."""

    branches: list[Branch]

    @abstractmethod
    def reply(self) -> Reply:
        """Once the branches are evaluated."""

    def _counted(self, reply: Reply, given: int) -> Reply:
        evaluated = sum(branch.evaluated for branch in self.branches)
        given = max(given, evaluated)
        return reply._replace(input_tokens=given, cached_tokens=given - evaluated)
