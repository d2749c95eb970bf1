"""Published results as the truth: each subgroup of a table is asked as a persona."""

from doxa.studies.config.task_type import EXAMPLES, TaskType

TASK = TaskType(
    unit="subgroup",
    truth="shares",
    factors=(EXAMPLES,),
    baselines={},
    design=f"{__name__}.design:ToplinesDesign",
    trials=f"{__name__}.task:Toplines",
    verdict=f"{__name__}.verdict:judge",
    report=f"{__name__}.report:OUTLINE",
    forecasts=True,
    data_key="shares",
    completes=f"{__name__}.completion:completed",
    loads=f"{__name__}.subgroups:load_subgroups",
)
