"""Predict what each respondent answered, from who they are."""

from doxa.studies.config.task_type import EXAMPLES, TaskType

TASK = TaskType(
    unit="respondent",
    truth="answer",
    factors=(EXAMPLES,),
    baselines={
        "random": "random guessing",
        "majority": "the majority-class baseline",
        "median": "the median baseline",
        "mean": "the mean baseline",
        "forest": "a random forest on the persona",
        "retest": "people's own later answers",
    },
    design=f"{__name__}.design:PredictDesign",
    trials=f"{__name__}.task:Predict",
    verdict=f"{__name__}.verdict:judge",
    report=f"{__name__}.report:OUTLINE",
    forecasts=True,
)
