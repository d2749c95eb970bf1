"""The predict task with one more factor: each question is put in several tones."""

from dataclasses import replace

from doxa.studies.config.schema import Names
from doxa.studies.config.task_type import Factor
from doxa.studies.tasks import predict
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.predict.task import Predict

TONE = Factor("tone", lambda design: design.tones)


class TonesDesign(PredictDesign):
    tones: Names = ("polite", "curt")
    """The tones to ask in. Each is run."""


class Tones(Predict):
    def style(self, condition, design):
        style = super().style(condition, design)
        return style._replace(prompt=f"[{condition.levels['tone']}] {style.prompt}")


TASK = replace(
    predict.TASK,
    unit="panelist",
    factors=(*predict.TASK.factors, TONE),
    design=f"{__name__}:TonesDesign",
    trials=f"{__name__}:Tones",
)
