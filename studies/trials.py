"""What a task and the daemon hand each other."""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from doxa.adapters.recorded import RecordedAdapter
from doxa.adapters.types import Origin, Reply, Request
from doxa.studies.spec import Design

Status = Literal["ok", "off_target", "refused", "empty", "truncated", "failed", "missing"]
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
    arm: str
    design: Design
    question: str | None
    """None where one reply answers many questions."""
    known: int
    examples: int
    repeat: int


class Trial(NamedTuple):
    number: int
    unit: dict[str, Any]
    """A row of the task's units."""
    condition: Condition


class Ask(NamedTuple):
    request: Request
    step: str
    attempt: int = 1
    helper: str | None = None
    """The back end that answers, if it is not the model under study: `clip` or `reader`."""


class Answer(NamedTuple):
    """The columns of `store.answers` from `question` on."""

    question: str
    status: Status
    answer: str | None = None
    value: float | None = None
    probabilities: Sequence[float] | None = None
    option_mass: float | None = None
    order_effect: float | None = None
    reversed: bool | None = None
    fallback_answer: str | None = None
    fallback_value: float | None = None
    truth_variance: float | None = None
    read_by: str | None = None
    shown: Sequence[int] | None = None


T = TypeVar("T")
Dialogue: TypeAlias = Generator[Sequence[Ask], Sequence[Reply], T]
"""Yields what to ask next and is sent the replies. It depends on them alone, so replaying it on
stored replies resumes it."""
