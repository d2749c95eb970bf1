"""What a task and the daemon hand each other."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from doxa.adapters.recorded import RecordedAdapter
from doxa.adapters.types import Origin, Reply, Request
from doxa.studies.config.task_type import ARM, Factor, Level

Corrections = Mapping[tuple[str, str], str | float | None]
"""What the researcher read in a reply, by its question and id. None if it states no answer."""


class Traits(NamedTuple):
    """What a task must know of the model that it asks."""

    local: bool = False
    recorded: bool = False
    structured: bool = False
    cap_raises: int = 0
    """How often a truncated reply may be asked for again with a higher cap."""
    recording: RecordedAdapter | None = None
    """If it is recorded, what its table holds."""
    corrections: Corrections = {}

    def lacks(self, origin: Origin) -> bool:
        """Whether this is a gap in its recording, which asking would not fill."""
        return self.recording is not None and self.recording.entry(origin) is None


class Condition(NamedTuple):
    """One level of each factor."""

    number: int
    """From 0. Arms come in the study's order, and within one the last factor varies fastest."""
    levels: Mapping[str, Level]
    """By factor, the arm first."""

    @property
    def arm(self) -> str:
        return str(self.levels[ARM.name])

    def count_of(self, factor: Factor) -> int:
        return int(self.levels.get(factor.name, 0))


class Slot(NamedTuple):
    """All of a trial but its unit."""

    condition: Condition
    question: str | None
    """None where one reply answers all questions. Of a block that is asked together, the first."""
    repeat: int
    variant: int | None = None
    """Where variants are crossed. Otherwise the unit has drawn its own."""


class Trial(NamedTuple):
    number: int
    unit: dict[str, Any]
    """A row of the task's units."""
    condition: Condition
    question: str | None
    repeat: int
    variant: int | None = None


Role = Literal["answer", "reversed", "step", "fallback", "reader"]
"""What a request is for: the question, the same with its options reversed, one of the study's own
steps, or a second reading of a reply by CLIP or by the study's reader."""


class Ask(NamedTuple):
    request: Request
    step: str
    """Its name in `calls`, and in a sampled reply's key. Only `role` says what it is for."""
    attempt: int = 1
    role: Role = "answer"
    in_block: bool = False
    """Its trial asks other questions too. If it fails, the dialogue goes on with NO_REPLY."""
    question: str | None = None
    """In a block, the question that it is about, if there is just one."""

    @property
    def is_turn(self) -> bool:
        """Whether it is part of a conversation, and so begins with the prompt before it."""
        return self.question is not None and self.role == "answer"

    @property
    def helper(self) -> Role | None:
        """Its role, if another back end answers it than the model under study."""
        return self.role if self.role in ("fallback", "reader") else None


NO_REPLY = Reply()
"""Told from an empty reply by its identity."""

T = TypeVar("T")
Dialogue: TypeAlias = Generator[Sequence[Ask], Sequence[Reply], T]
"""Yields what to ask next and is sent the replies. It depends on them alone, so replaying it on
stored replies resumes it."""
