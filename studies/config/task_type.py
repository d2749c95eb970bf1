"""What a task says of itself, and the factors that its designs vary.

Every command reads this, so it needs no heavy import. A task's code is named as `module:attribute`,
and is loaded by the part of Doxa that runs it.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from doxa import plugins

Level = str | int


class Factor(NamedTuple):
    """Something that varies between the trials of a unit. Results are kept apart by its levels."""

    name: str
    levels: Callable[[Any], Iterable[Level]]
    """Those that an arm runs, given its design."""
    counts: str | None = None
    """If its levels are counts, of what, as in "3 examples"."""
    compared: bool = True
    """Whether `comparisons` sets each count against the smallest, or each name against those before
    it. If not, its levels ask different things, and subgroups are ranked at the smallest alone."""


ARM = Factor("arm", lambda design: ())
"""Every study has it. Its levels are the designs themselves."""
EXAMPLES = Factor("examples", lambda design: design.examples, counts="example")


@dataclass(frozen=True)
class TaskType:
    """The `TASK` of a folder in `studies/tasks/`, or what an entry point of `doxa.tasks` names."""

    unit: str
    """What one unit is called, such as "respondent"."""
    truth: Literal["answer", "label", "mean", "shares"]
    """What is known of a unit. An answer is one draw from the person's subgroup, so a subgroup is
    judged by its shares. A label is right or wrong, so it is judged by its error rate. A mean is
    that of several people, and has a sampling variance of its own. Shares are what a subgroup
    said as a whole."""
    factors: tuple[Factor, ...]
    """Besides the arm."""
    baselines: Mapping[str, str]
    """Each with what a verdict calls it."""
    design: str
    """The subclass of `Design` that has its keys."""
    trials: str
    """The subclass of `Task` that makes and conducts its trials."""
    verdict: str
    """The function from a run's `Results` to its `Verdict`."""
    report: str
    """The `Outline` of its report: sections, and sentences for the methods."""
    plot: Literal["shares", "confusion", "curves"] = "shares"
    """What the monitor draws."""
    pooled: bool = False
    """One reply answers all the questions, and they are judged together, as the question `all`."""
    counts_fallback: bool = False
    """It has the metrics `..._with_fallback`, even where no fallback was needed."""
    forecasts: bool = False
    """It can ask new questions, which have no truth."""
    data_key: str | None = None
    """A key of `[data]` that only this task reads. A study that has it need name no task."""
    completes: str | None = None
    """The function that adds to a study file's keys what its data imply, given its folder."""
    loads: str | None = None
    """The function from a study and its folder to its `Survey`, if that is no file of people."""


def baseline_model(name: str) -> str:
    """What stands for a baseline in the column `model`. No study's own model may be so named."""
    return f"baseline:{name}"


def task_type(name: str) -> TaskType:
    found: TaskType = plugins.find(plugins.TASKS, name)
    return found
