"""Paired differences: against baselines, between models and arms, and from an earlier run."""

from functools import partial

from doxa.adapters.models import GgufModel
from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, first, left_out, table, titled
from doxa.report.formats import bracketed, plain, point, size, word
from doxa.report.report_data import ReportData
from doxa.sql.literals import quoted
from doxa.text import count
from doxa.verdict.parts import OVERALL, Row, grouped
from doxa.verdict.scoreboard import MANNERS, metric_name

MAX_DRAWN = 30
MAX_PANELS = 3
KINDS = {"baseline": "Against the baselines", "model": "Between models", "arm": "Between arms"}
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
    named = {factor.name: f"Between levels of {factor.name}" for factor in report.conditions.named}
    yield from _of_kinds(report, KINDS | named, chosen or report.bare)


def against_fewest(report: ReportData) -> Blocks:
    """The greatest of each count, while the others stay at their least."""
    conditions = report.conditions
    for factor in filter(conditions.varies, conditions.counted):
        others = (other for other in conditions.counted if other != factor)
        chosen = f"{conditions.most(factor)} and {conditions.least(*others)}"
        yield from _of_kinds(report, {factor.name: f"Against the fewest {factor.counts}s"}, chosen)


def _of_kinds(report: ReportData, titles: dict[str, str], chosen: str) -> Blocks:
    kinds = f"kind in ({', '.join(map(quoted, titles))})"
    by_kind = grouped(report.view("comparisons", kinds, OVERALL, report.headline, chosen), "kind")
    for kind, title in titles.items():
        if rows := by_kind.get((kind,)):
            yield from _differences(report, title, rows, "comparisons")


def drift(report: ReportData) -> Blocks:
    """Against the last run of an earlier epoch: of the very same study, if there is one."""
    earlier = report.rows("from earlier_run($run)")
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
    columns = (*report.questions, "setup", "counts")
    for same in grouped(rows, "metric").values():
        cases = grouped(same, *columns, *([] if _side_by_side(same) else ["other"]))
        if len(cases) > MAX_DRAWN:
            cases = dict(sorted(cases.items(), key=lambda case: case[1][0]["setup"]))
        # Two numbers would put two units on one axis, and the ranking has the models' order.
        units = {row["question"] for row in same if report.is_number(row)}
        if len(same) > 1 and len(units) <= 1 and same[0]["kind"] != "model":
            yield _figure(report, title, first(cases, MAX_DRAWN), columns)
            yield from left_out(len(cases) - MAX_DRAWN, "row", view)
    yield from table(
        title,
        view,
        rows,
        report.names(*columns, "model")
        | {"against": partial(_other, report), "metric": lambda row: metric_name(row["metric"])},
        COLUMNS,
    )


def _figure(report: ReportData, title: str, rows: list[Row], columns: tuple[str, ...]) -> Figure:
    name, metric = report.namer(rows, *columns), rows[0]["metric"]
    # With many models, each has a panel, as their markers could not be told apart in one.
    by_model = len(grouped(rows, "model")) > MAX_PANELS
    apart, points = _side_by_side(rows) and not by_model, []
    for row in rows:
        against = f"against {_other(report, row)}"
        panel, place = (against, name(row)) if apart else ("", f"{name(row)} {against}")
        panel, series = (row["model"], charts.THE_MODEL) if by_model else (panel, row["model"])
        if by_model and len(rows) == len(grouped(rows, "model")):  # A panel would hold one point.
            panel, place = against, row["model"]
        points.append(point(row, panel, series, place, "difference"))
    (better,) = report.rows(f"select direction({quoted(metric)}) > 0 as is_higher")
    return Figure(
        titled(title, metric_name(metric), report.shared(rows, *columns)),
        f"{PAIRED} {'Right' if better['is_higher'] else 'Left'} of the line is better.",
        charts.dots(points, f"difference in {metric_name(metric)}", line=0),
    )


def _side_by_side(rows: list[Row]) -> bool:
    """Whether each thing that is compared with can have a panel."""
    return len(grouped(rows, "other")) <= MAX_PANELS


def _other(report: ReportData, row: Row) -> str:
    name = report.results.other(row, in_full=False)
    # A baseline answers as the model did, so its score here may not be that of its own row.
    if row["kind"] == "baseline" and row["manner"] in ("draws", "top"):
        return f"{name}'s {MANNERS[row['manner']]}"
    return f"run {name}" if row["kind"] == "run" else name
