"""A task's scales and multiple selections as rows of the database."""

import polars as pl

from doxa.studies.data.derived import limits
from doxa.studies.design.kinds import kind_of
from doxa.studies.design.task import AnyTask

COLUMNS = {"whole": str, "kind": str, "item": str, "items": int, "mirror": float, "varied": bool}


def items(task: AnyTask) -> pl.DataFrame:
    rows: list[tuple[object, ...]] = []
    for name, scale in task.study.scales.items():
        varied = task.worded_like(name) is not None
        for item in scale.items:
            mirror = sum(limits(task.measures[item]) or ()) if item in scale.reverse else None
            rows.append((name, "scale", item, len(scale.items), mirror, varied))
    for measure in (task.measures[name] for name in task.study.questions):
        boxes = kind_of(measure).scored() if measure.several else []
        rows += [(measure.name, "selection", box, len(boxes), None, True) for box in boxes]
    return pl.DataFrame(rows, COLUMNS, orient="row")
