"""What a plan says of a study with `design.precision`."""

from doxa.planning.run_estimate import RunEstimate
from doxa.preview.parts import Heading, Items, Parts
from doxa.text import count, first_few, plus_minus

MAX_LISTED = 20


def precision_parts(estimate: RunEstimate) -> Parts:
    if (sample := estimate.sample) is None:
        return
    bundle, rule = estimate.planned.bundle, sample.rule
    unit = bundle.task.type.unit
    likely, most = (len(rule.asked(reaches)) for reaches in (sample.likely, sample.at_most))
    yield Heading(f"Precision: {plus_minus(rule.target)}")
    lines = [
        f"About {likely:,} of {count(len(rule.units), unit)} will be asked"
        + (f", or up to {most:,} if the model's answers are erratic." if most > likely else ".")
        + " Replies that cannot be read add to that."
    ]
    if any(model.batch for model in bundle.prepared.hosted().values()):
        lines.append("With batches, expect two to four rounds, each of up to a day.")
    yield Items(lines)
    if sample.too_small.is_empty():
        return
    source = "sample" if bundle.task.study.data.sample == len(rule.units) else "file"
    yield (
        f"The {source} is likely too small for {count(len(sample.too_small), 'subgroup')}, of "
        f"which every {unit} is asked:"
    )
    rows = sample.too_small.sort("half_width", descending=True, maintain_order=True)
    named = [
        f"{'everyone' if by == 'all' else f'{by}: {value}'} has {available:,}, enough for "
        + (plus_minus(float(f"{width:.2g}")) if width < 0.5 else "no useful interval")
        for by, value, available, width in rows.select(
            "group_by", "group_value", "available", "half_width"
        ).iter_rows()
    ]
    yield Items(first_few(named, MAX_LISTED))
    if source == "sample":
        yield "Remove data.sample, and the run can ask as many as each subgroup needs."
