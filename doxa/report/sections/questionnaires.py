"""Scales and multiple selections, and how a questionnaire was asked."""

from collections.abc import Iterator
from operator import itemgetter

from doxa.report.blocks import Aside, Blocks, table
from doxa.report.formats import bracketed, plain, size
from doxa.report.report_data import ReportData
from doxa.text import in_words
from doxa.verdict.parts import ASKED

WAYS = {
    "one_reply": "in one request",
    "conversation": "in turn, with the model's own earlier answers in view and never the person's",
}
SET_METRICS = {
    "exact_match": "the very same ticks",
    "jaccard": "overlap (Jaccard)",
    "ticks": "the model's ticks",
    "people_ticks": "people's ticks",
}


def scales(report: ReportData) -> Blocks:
    if not (report.study.scales and (rows := report.view("scales", ASKED))):
        return
    yield from table(
        "Cronbach's alpha",
        "scales",
        rows,
        {"scale": itemgetter("scale")} | report.names("setup", "model"),
        {
            "the model": plain("alpha"),
            "people": plain("people_alpha"),
            "difference": bracketed("difference"),
            "r": plain("r"),
            "SD ratio": plain("sd_ratio"),
            "n": size(),
        },
    )
    yield Aside(
        "An alpha above people's means that the model answers the items more alike than people "
        "do. r and the SD ratio set its scores beside each person's own."
    )


def selections(report: ReportData) -> Blocks:
    if not any(measure.several for measure in report.prepared.measures.values()):
        return
    yield from table(
        "Each person's ticks as a whole",
        "selections",
        report.view("selections", f"{ASKED} or metric in ('exact_match', 'jaccard')"),
        report.names("question", "setup", "model")
        | {"figure": lambda row: SET_METRICS[row["metric"]]},
        {"value": bracketed("value"), "n": size()},
    )


def methods(report: ReportData) -> Iterator[str]:
    study = report.study
    for arm, design in study.arms.items():
        if way := WAYS.get(getattr(design, "together", None) or ""):
            where = f"In arm {arm}, a" if len(study.arms) > 1 else "A"
            yield f"{where} respondent's questions were asked {way}."
    for name, scale in study.scales.items():
        reverse = f", with {in_words(scale.reverse)} reversed" if scale.reverse else ""
        yield (
            f"The scale {name} is the mean of {len(scale.items)} items{reverse}, for those with "
            "an answer to all."
        )
    if several := [name for name, measure in report.prepared.measures.items() if measure.several]:
        yield f"Each option of {in_words(several)} was scored as a question of its own."
