"""A model fills in the mean ratings of demographic cells."""

from doxa.studies.config.task_type import EXAMPLES, Factor, TaskType

# Each count hides other items, so `gains` compares them, on the items that both hid.
KNOWN = Factor("known", lambda design: design.known, counts="known rating", compared=False)

TASK = TaskType(
    unit="demographic cell",
    truth="mean",
    factors=(EXAMPLES, KNOWN),
    baselines={
        "midpoint": "the midpoint of the scale",
        "mean": "the mean of the other cells",
        "regression": "a regression on what it was shown",
    },
    design=f"{__name__}.design:RatingsDesign",
    trials=f"{__name__}.task:Ratings",
    verdict=f"{__name__}.verdict:judge",
    report=f"{__name__}.report:OUTLINE",
    plot="curves",
    pooled=True,
)
