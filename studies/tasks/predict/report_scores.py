"""How well each model predicts individuals: by question, by input topic and by examples shown."""

from math import isclose

from doxa.report import charts
from doxa.report.blocks import Blocks, Figure, figures, first, left_out, table, titled
from doxa.report.formats import across, bracketed, plain, point, size, spread
from doxa.report.report_data import CASE, ReportData
from doxa.studies.config.task_type import EXAMPLES, Factor, baseline_model
from doxa.verdict.parts import OVERALL, Row, grouped
from doxa.verdict.scoreboard import FALLBACK, metric_name

KINDS = {
    "Classes": ("accuracy", "kappa", "auc", "auc_hard", "brier", "ece"),
    "Numbers": ("mae", "rmse", "mse", "r2", "mape", "bias", "sd_ratio"),
}
DRAWN = {"Classes": ("accuracy", "kappa", "auc", "brier"), "Numbers": ("mae", "r2", "sd_ratio")}
TOPIC_ARM = "high2high:"
"""There is one such arm for each topic. They have a matrix, and would crowd other figures."""
MAX_PANELS = 12
INTERVALS = "Lines are 95% intervals. Baselines are hollow."


def by_question(report: ReportData) -> Blocks:
    """Arms share a figure while it stays short."""
    everything = report.view("metrics", OVERALL, report.bare, "value is not null")
    for kind in KINDS:
        rows = [row for row in everything if report.is_number(row) == (kind == "Numbers")]
        scored = {row["metric"] for row in rows if not row["is_baseline"]}
        rows = [row for row in rows if row["metric"] in scored]
        drawn = [r for metric in DRAWN[kind] for r in rows if r["metric"] == metric]
        if len(grouped(drawn, "question", "setup")) > charts.MAX_TOGETHER:
            drawn = [r for r in drawn if not r["arm"].startswith(TOPIC_ARM)] or drawn
            groups = grouped(drawn, "setup")
        else:
            groups = grouped(drawn)
        yield from figures(groups, lambda group: _scores(report, group), "metrics")
        for same in grouped(rows, *(["setup"] if len(groups) > 1 else [])).values():
            yield from _tables(report, kind, same)


def _scores(report: ReportData, rows: list[Row]) -> Figure:
    rows = first(grouped(rows, "question"), charts.MAX_LINES)
    name = report.namer(rows, "question", "setup")
    points = [point(r, metric_name(r["metric"]), r["model"], name(r)) for r in rows]
    title = titled(
        "Scores against the baselines", report.shared(rows, "question", "setup", "counts")
    )
    return Figure(title, INTERVALS, charts.dots(points))


def _tables(report: ReportData, kind: str, rows: list[Row]) -> Blocks:
    """Scores with the fallback have a table of their own, where it changed any."""
    values = {(*(r[c] for c in CASE), r["metric"]): r["value"] for r in rows}
    changed = any(
        not isclose(values.get((*k[:-1], k[-1] + FALLBACK), v), v, abs_tol=1e-9)
        for k, v in values.items()
    )
    lossy = any(row["metric"] == "answer_rate" and row["value"] < 0.9995 for row in rows)
    rates = ("answer_rate", "off_target_rate") if lossy else ()
    for suffix in ("", FALLBACK) if changed else ("",):
        yield from table(
            titled(
                f"Scores on {kind.lower()}",
                report.shared(rows, "setup", "counts"),
                "with fallback" if suffix else "",
            ),
            "metrics",
            spread(rows, CASE, "metric"),
            report.names(
                "question", *(["setup"] if len(grouped(rows, "setup")) > 1 else []), "model"
            ),
            {metric_name(m): across(m + suffix, _score) for m in KINDS[kind]}
            | {metric_name(m): across(m + suffix, plain("value")) for m in rates}
            | {"n": size()},
        )


def by_model(report: ReportData) -> Blocks:
    """Questions against models, on the AUC."""
    rows = [row for row in _aucs(report, report.bare) if not row["arm"].startswith(TOPIC_ARM)]
    for same in grouped(rows, "setup").values():
        if len(grouped(same, "question")) > 1:
            yield from table(
                titled("AUC by question and model", report.shared(same, "setup", "counts")),
                "metrics",
                spread(same, ["question"], "model"),
                report.names("question"),
                {
                    _model(own[0]): across(model, _score)
                    for (model,), own in grouped(same, "model").items()
                },
            )


def by_topic(report: ReportData) -> Blocks:
    rows = _aucs(report, report.bare, f"arm like '{TOPIC_ARM}%'")
    fitted = [r for r in rows if not r["is_baseline"] or r["model"] == baseline_model("forest")]
    yield from figures(
        grouped(fitted, "model", "levels"), lambda own: _topics(report, own), "metrics"
    )


def _topics(report: ReportData, rows: list[Row]) -> Figure:
    arms = [arm for arm in report.study.arms if arm.startswith(TOPIC_ARM)]
    lines = spread(rows, ["question"], "arm")[: charts.MAX_LINES]
    matrix = charts.Matrix(
        "",
        [report.label(line["question"]) for line in lines],
        [arm.removeprefix(TOPIC_ARM) for arm in arms],
        [[line["across"].get(arm, {}).get("value") for arm in arms] for line in lines],
    )
    return Figure(
        titled(
            "AUC from one topic to another (high2high)",
            _model(rows[0]),
            report.shared(rows, *report.conditions.named),
        ),
        "0.5 is chance. A blank is a question of the same topic, or one never asked beside it.",
        charts.heat([matrix], "topic shown", "question asked", middle=True),
    )


def by_count(report: ReportData) -> Blocks:
    """Along each factor whose levels are counts, while the others stay at their least."""
    counted = report.conditions.counted
    for factor in counted:
        arms = {arm for arm, own in report.study.arms.items() if len([*factor.levels(own)]) > 1}
        if not arms:
            continue
        alone = report.conditions.least(*(other for other in counted if other != factor))
        errors = report.view("metrics", OVERALL, "metric = 'mae'", alone)
        for metric, rows in (("AUC", _aucs(report, alone)), ("mean error", errors)):
            if own := [row for row in rows if row["arm"] in arms and not row["is_baseline"]]:
                yield from _curves(report, factor, metric, own)


def _curves(report: ReportData, factor: Factor, metric: str, rows: list[Row]) -> Blocks:
    rows = [row | {"count": int(report.conditions.level(row, factor))} for row in rows]
    drawn = [row for row in rows if not row["arm"].startswith(TOPIC_ARM)] or rows
    cases, name = grouped(drawn, "question", "setup"), report.namer(drawn, "question", "setup")
    points = [point(r, name(r), _model(r), r["count"]) for r in first(cases, MAX_PANELS)]
    noun = f"{factor.counts}s"
    title = (
        f"The effect of {noun}{' (demonstrations)' if factor == EXAMPLES else ''} on the {metric}"
    )
    yield Figure(title, "Bands are 95% intervals.", charts.curves(points, noun, metric))
    yield from left_out(len(cases) - MAX_PANELS, "panel", "metrics")
    yield from table(
        title,
        "metrics",
        spread(rows, ["question", "setup", "model"], "count"),
        report.names("question", "setup") | {"model": _model},
        {
            report.spell(own[0], factor): across(number, bracketed("value"))
            for (number,), own in sorted(grouped(rows, "count").items())
        },
    )


def associations(report: ReportData) -> Blocks:
    rows = report.view("associations", "cramers_v is not null")
    found = {(row["a"], row["b"]): row["cramers_v"] for row in rows}
    present = {a for a, _ in found}
    if not (names := [name for name in report.prepared.measures if name in present]):
        return
    names = names[: charts.MAX_LINES]
    labels = [report.label(name) for name in names]
    values = [[found.get((a, b)) for b in names[:-1]] for a in names[1:]]
    lower = [line[: at + 1] + [None] * (len(line) - at - 1) for at, line in enumerate(values)]
    yield Figure(
        "How strongly people's answers go together (Cramér's V)",
        f"0 is no association and 1 a perfect one. From {report.record['shortcut_threshold']:g}, a "
        "variable in the persona is a shortcut: it nearly gives the answer away.",
        charts.heat([charts.Matrix("", labels[1:], labels[:-1], lower)], "", ""),
    )
    yield from table(
        "Shortcuts in the personas",
        "shortcuts",
        report.view("shortcuts"),
        report.names("question", "arm") | {"variable": lambda row: report.label(row["variable"])},
        {"Cramér's V": plain("cramers_v"), "n": size()},
    )


def _aucs(report: ReportData, *wanted: str) -> list[Row]:
    """From a model's probabilities if it gave any, and otherwise from its top answers."""
    rows = report.view(
        "metrics", OVERALL, "metric in ('auc', 'auc_hard') and value is not null", *wanted
    )
    graded = {row["model"] for row in rows if row["metric"] == "auc"}
    return [row for row in rows if (row["metric"] == "auc") == (row["model"] in graded)]


def _model(row: Row) -> str:
    return f"{row['model']}{' (top answers)' if row['metric'] == 'auc_hard' else ''}"


def _score(row: Row) -> str:
    return (plain if row["is_baseline"] else bracketed)("value")(row)
