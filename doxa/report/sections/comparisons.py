"""Paired differences: against baselines, between models and arms, and from an earlier run."""

from doxa.adapters.models import GgufModel
from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, first, left_out, table, titled
from doxa.report.formats import bracketed, metric_name, plain, point, size, word
from doxa.report.report_data import OVERALL, ReportData
from doxa.text import count
from doxa.verdict.parts import ASKED, Row, grouped

MAX_DRAWN = 30
MAX_PANELS = 3
KINDS = {
    "baseline": "Against the baselines",
    "model": "Between models",
    "arm": "Between arms",
}
COLUMNS = {
    "value": plain("value"),
    "other": plain("other_value"),
    "difference": bracketed("difference"),
    "outcome": word("outcome"),
    "n": size(),
}
PAIRED = "Differences are paired on the units that both sides answered, with 95% intervals."
BATCH_NOISE = (
    "With a small quantised local model, the shape of a batch alone moves option probabilities: by "
    "about 0.01, and by up to 0.10, on a 135M model at Q8_0. A run that was paused and resumed is "
    "batched differently, so changes of that size are not drift."
)


def comparisons(report: ReportData, chosen: str | None = None) -> Blocks:
    """At the conditions that the SQL `chosen` picks: by default, those that show the least."""
    for kind, title in KINDS.items():
        yield from _kind(report, kind, title, chosen or report.bare)


def against_fewest(report: ReportData) -> Blocks:
    yield from _kind(report, "examples", "Against the fewest examples", report.end("examples", max))


def _kind(report: ReportData, kind: str, title: str, chosen: str) -> Blocks:
    rows = report.view("comparisons", f"kind = '{kind}'", OVERALL, report.headline, chosen)
    if rows:
        yield from _differences(report, title, rows, "comparisons")


def drift(report: ReportData) -> Blocks:
    """Against the last run of an earlier epoch: of the very same study, if there is one."""
    earlier = report.rows(
        f"""select old.run, old.created_at, old.identity = own.identity as same
        from store.runs as own join store.runs as old using (study, task)
        where own.run = $run and old.epoch < own.epoch
            and old.run in (select run from store.answers where {ASKED})
        order by same desc, old.run desc limit 1"""
    )
    if not earlier:
        return
    other, call = earlier[0], f"compare_runs({report.status.run}, {earlier[0]['run']})"
    changes = report.client.drift(other["run"], report.headline, edited=not other["same"])
    rows = report.in_order(changes.to_dicts())
    moved = sum(row["outcome"] in ("better", "worse") for row in rows)
    yield (
        f"This run used none of the replies of run {other['run']} "
        f"({other['created_at']:%Y-%m-%d}). Of {count(len(rows), 'score')} that the two share, "
        f"{moved:,} changed clearly. Chance alone would do that to about one in twenty."
        + ("" if other["same"] else " The study was edited in between, which may be the cause.")
    )
    if any(isinstance(model, GgufModel) for model in report.study.models.values()):
        yield BATCH_NOISE
    if rows:
        yield from _differences(report, f"Change since run {other['run']}", rows, call)


def _differences(report: ReportData, title: str, rows: list[Row], view: str) -> Blocks:
    columns = (*report.questions, "arm", "known", "examples")
    for same in grouped(rows, "metric").values():
        cases = grouped(same, *columns, *([] if _side_by_side(same) else ["other"]))
        if len(cases) > MAX_DRAWN:
            arms = list(report.study.arms)
            cases = dict(sorted(cases.items(), key=lambda case: arms.index(case[1][0]["arm"])))
        if len(same) > 1:
            yield _figure(report, title, first(cases, MAX_DRAWN), columns)
        yield from left_out(len(cases) - MAX_DRAWN, "row", view)
    yield from table(
        title,
        view,
        rows,
        report.names(*columns, "model")
        | {"against": _other, "metric": lambda row: metric_name(row["metric"])},
        COLUMNS,
    )


def _figure(report: ReportData, title: str, rows: list[Row], columns: tuple[str, ...]) -> Figure:
    name, metric, apart = report.namer(rows, *columns), rows[0]["metric"], _side_by_side(rows)
    points = [
        point(row, f"against {_other(row)}", row["model"], name(row), "difference")
        if apart
        else point(row, "", row["model"], f"{name(row)} against {_other(row)}", "difference")
        for row in rows
    ]
    return Figure(
        titled(title, metric_name(metric), report.shared(rows, *columns)),
        f"{PAIRED} {'Right' if metric == 'accuracy' else 'Left'} of the line is better.",
        charts.dots(points, "difference", line=0),
    )


def _side_by_side(rows: list[Row]) -> bool:
    """Whether each thing that is compared with can have a panel."""
    return len(grouped(rows, "other")) <= MAX_PANELS


def _other(row: Row) -> str:
    spelling = {"arm": "arm {}", "run": "run {}", "examples": "{} examples"}.get(row["kind"], "{}")
    return spelling.format(row["other"].removeprefix("baseline:"))
