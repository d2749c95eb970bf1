"""Which trial stands for a study, where its plan or its report shows one prompt."""

from collections.abc import Sequence
from typing import TypeVar

from doxa.studies.design.task import AnyTask
from doxa.studies.design.trials import Slot, Trial

T = TypeVar("T", Slot, Trial)


def fullest(task: AnyTask, among: Sequence[T], *, briefly: bool = False) -> T:
    """The one that shows most of the design; `briefly`, with the fewest examples that do."""

    def fullness(candidate: T) -> tuple[object, ...]:
        steps, *counts = task.fullness(candidate.condition)
        return steps, *((count > 0, -count if briefly else count) for count in counts)

    # The first condition of an experiment is its reference, which may show nothing.
    return max(among[:: -1 if task.design.experiment().treatments else 1], key=fullness)
