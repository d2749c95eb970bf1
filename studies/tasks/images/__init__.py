"""The predict task, with a picture where the persona would be."""

from dataclasses import replace

from doxa.studies.tasks import predict

TASK = replace(
    predict.TASK,
    unit="image",
    truth="label",
    baselines={name: predict.TASK.baselines[name] for name in ("majority", "median")},
    design=f"{__name__}.design:ImagesDesign",
    trials=f"{__name__}.task:Images",
    verdict=f"{__name__}.verdict:judge",
    report=f"{__name__}.report:OUTLINE",
    plot="confusion",
    counts_fallback=True,
)
