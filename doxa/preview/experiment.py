"""What a plan says of an experiment and of regressions."""

from math import prod

from doxa.planning.bundle import Bundle
from doxa.preview.parts import Grid, Heading, Items, Parts
from doxa.studies.config.variables import Measure
from doxa.text import count, first_few, some

MAX_LEVELS = 40
SHOWN_CHARACTERS = 70


def experiment_parts(bundle: Bundle) -> Parts:
    task, rows = bundle.task, []
    keys = task.design.experiment()
    treatments = [task.measures[name] for name in keys.treatments]
    for measure in treatments:
        assigned = dict(task.asked[measure.name].value_counts(name="_units").iter_rows())
        for place, level in enumerate(measure.options or ()):
            seen = "-" if measure.new else f"{assigned.get(level, 0):,}"
            name = level + " (reference)" * (place == 0)
            rows.append([measure.name * (place == 0), name, seen, _shows(measure, level)])
    if treatments:
        yield Heading("Conjoint" if keys.conjoint else "Experiment")
        yield Grid(["treatment", "level", "saw it", "shows"], rows[:MAX_LEVELS], ["saw it"])
        more = [f"{count(len(rows) - MAX_LEVELS, 'more level')}."] * (len(rows) > MAX_LEVELS)
        yield Items([*more, _asking(bundle, treatments)])
    if "formulas" in bundle.inputs:
        yield Heading("Regressions")
        units = bundle.inputs["regressors"]["position"]
        yield Items(
            first_few(
                [
                    f"{row['formula']}: {row['family']}, on "
                    f"{count(int((units == row['position']).sum()), 'row')}, with the terms "
                    f"{some(row['terms'])}."
                    for row in bundle.inputs["formulas"].iter_rows(named=True)
                ],
                MAX_LEVELS,
            )
        )


def _shows(measure: Measure, level: str) -> str:
    if (stimulus := measure.shows.get(level)) is None:
        return ""
    text = " ".join(stimulus.text.split())
    if len(text) > SHOWN_CHARACTERS:
        text = f"{text[:SHOWN_CHARACTERS]}… ({count(len(text.split()), 'word')})"
    return " ".join(filter(None, ["[an image]" if stimulus.image else "", text])) or "nothing"


def _asking(bundle: Bundle, treatments: list[Measure]) -> str:
    study = bundle.prepared.study
    if study.is_all_recorded:
        return "Each recorded reply counts under the condition that its row names in the data."
    if study.design.experiment().conjoint:
        source = "drawn by lot" if treatments[0].new else "that people saw"
        return f"The model is shown the profiles {source}. Each profile is one unit."
    cells = prod(len(measure.options or ()) for measure in treatments)
    return f"Each respondent is asked under all {cells:,} conditions, in separate prompts."
