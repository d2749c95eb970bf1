"""The wording of each question, under each condition and variant. Each is made when first asked."""

from collections.abc import Callable

from doxa.studies.config.variables import Measure
from doxa.studies.design.task import Task
from doxa.studies.design.trials import Condition
from doxa.studies.design.wording import Style, Wording
from doxa.studies.tasks.predict.design import PredictDesign
from doxa.studies.tasks.predict.experiment import Treatments


class Prompts:
    def __init__(
        self,
        task: Task[PredictDesign],
        treatments: Treatments,
        style: Callable[[Condition, PredictDesign], Style],
    ) -> None:
        self._task, self._treatments, self._style = task, treatments, style
        self._by_condition: dict[tuple[int, str, int | None], Wording] = {}
        self._by_style: dict[tuple[Style, str, str, int | None], Wording] = {}
        """Conditions that differ only in their examples share one."""

    def wording(self, condition: Condition, question: str, variant: int | None) -> Wording:
        key = condition.number, question, variant
        if key not in self._by_condition:
            self._by_condition[key] = self._worded(condition, question, variant)
        return self._by_condition[key]

    def _worded(self, condition: Condition, question: str, variant: int | None) -> Wording:
        task, variants = self._task, self._task.variants
        levels = variants.of(question)[variant] if variant else {}
        design = variants.applied(task.arms[condition.arm], levels)
        style = self._style(condition, design)
        key = style, condition.arm, question, variant
        if key not in self._by_style:
            names = task.persona(design, question)
            names = names[::-1] if design.persona_order == "reversed" else names
            persona = [variants.worded(self._shown(name, design), levels, "says") for name in names]
            asked = variants.worded(task.measures[question], levels, "question")
            aliases = task.study.variables[question].aliases
            language, stimuli = task.study.language, self._treatments.stimuli(style, asked)
            self._by_style[key] = Wording(style, asked, persona, language, aliases, stimuli)
        return self._by_style[key]

    def _shown(self, name: str, design: PredictDesign) -> Measure:
        """A list goes by the study's own label. A file's, or a variable's name, may be a code."""
        measure = self._task.measures[name]
        if design.persona_form == "list" and self._task.study.variables[name].label:
            return measure.model_copy(update={"says": None, "question": None})
        return measure
