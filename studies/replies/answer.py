"""What is made of a reply."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Status = Literal["ok", "off_target", "refused", "empty", "truncated", "failed", "missing"]


class Answer(NamedTuple):
    """Each field is stored in the column of its name."""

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
    variant: int | None = None
    asked_at: int | None = None
