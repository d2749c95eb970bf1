"""How well each model predicts individuals: by question, by input topic and by examples shown."""

from math import isclose

from doxa.report import charts
from doxa.report.blocks import INTERVALS, Blocks, Figure, figures, first, left_out, table, titled
from doxa.report.charts import THE_MODEL
from doxa.report.formats import across, bracketed, plain, point, size, spread
from doxa.report.report_data import CASE, ReportData
from doxa.report.sections.diagonal import beside_people
from doxa.studies.config.task_type import EXAMPLES, Factor, baseline_model
from doxa.verdict.parts import ASKED, OVERALL, Row, grouped
from doxa.verdict.scoreboard import FALLBACK, metric_name

KINDS = {
    "Classes": ("accuracy", "kappa", "auc", "auc_hard", "brier", "ece"),
    "Numbers": ("mae", "rmse", "mse", "r2", "mape", "bias", "sd_ratio"),
}
TWIN_METRICS = ("correlation", "range_accuracy")
"""What studies of digital twins report. Numbers, scales and pairs of options all have them."""
TOPIC_ARM = "high2high:"
"""There is one such arm for each topic. They have a matrix, and would crowd other figures."""
MAX_PANELS = 12
AUCS = "metric in ('auc', 'auc_hard') and value is not null"


def headlines(report: ReportData) -> Blocks:
    """For labels, where even a sampled reply is rightly set against a blind guess."""
    rows = report.view("metrics", OVERALL, report.headline, report.bare, "value is not null")
    questions = grouped(rows, "question")
    cases = report.best_first(r for r in first(questions, MAX_PANELS) if not r["is_baseline"])
    if not (own := first(cases, MAX_PANELS)):
        return
    name, baselines = report.namer(own, "model", "setup"), [r for r in rows if r["is_baseline"]]
    guesses = grouped(baselines, "question", "setup")
    points = [
        point(shown, panel, shown["model"] if shown["is_baseline"] else THE_MODEL, name(row))
        for row in own
        for panel in [f"{report.label(row['question'])}: {metric_name(row['metric'])}"]
        for shown in (row, *guesses.get((row["question"], row["setup"]), ()))
    ]
    title = titled("Scores against the baselines", report.shared(own, "setup", "counts"))
    yield Figure(title, INTERVALS, charts.dots(points))
    yield from left_out(len(questions) - MAX_PANELS, "question", "metrics")


def by_question(report: ReportData) -> Blocks:
    """A table for each manner of answering, with the baselines that can be set beside it."""
    everything = report.view("metrics", OVERALL, report.bare, "value is not null")
    constant = grouped(report.view("diagnostics", "constant", ASKED), *CASE)
    for row in everything:
        row["kind"] = "Numbers" if report.is_number(row) else "Classes"
        row["manner"] = report.manner(row)
        row["constant"] = tuple(row[column] for column in CASE) in constant
    asked = [row for row in everything if not row["is_baseline"]]
    for (kind, manner), own in grouped(asked, "kind", "manner").items():
        scored = grouped(own, "question", "setup", "metric")
        # A draw loses to a top answer by being a draw. A label has one right answer, though.
        any_baseline = manner != "sampled replies" or report.task.truth == "label"
        rows = [
            row
            for row in everything
            if (row["question"], row["setup"], row["metric"]) in scored
            and (row["manner"] == manner or (row["is_baseline"] and any_baseline))
        ]
        apart = len(grouped(rows, "question", "setup")) > charts.MAX_TOGETHER
        for same in grouped(rows, *(["setup"] if apart else [])).values():
            yield from _tables(report, kind, manner, same)


def _tables(report: ReportData, kind: str, manner: str, rows: list[Row]) -> Blocks:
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
                f"from {manner}",
                "with fallback" if suffix else "",
            ),
            "metrics",
            spread(rows, CASE, "metric"),
            report.names(
                "question", *(["setup"] if len(grouped(rows, "setup")) > 1 else []), "model"
            ),
            {metric_name(m): across(m + suffix, _score) for m in KINDS[kind]}
            | {metric_name(m): across(m + suffix, plain("value")) for m in rates}
            | {"top answer": lambda row: "constant" if row["constant"] else "-", "n": size()},
        )


def person_by_person(report: ReportData) -> Blocks:
    rows = report.view("metrics", OVERALL, ASKED, report.bare, f"metric in {TWIN_METRICS}")
    yield from table(
        titled("Agreement with each unit's own answer", report.shared(rows, "counts")),
        "metrics",
        spread(rows, CASE, "metric"),
        report.names("question", "setup", "model") | {"from": report.manner},
        {metric_name(metric): across(metric, bracketed("value")) for metric in TWIN_METRICS}
        | {"n": size()},
    )


def by_model(report: ReportData) -> Blocks:
    """Questions against models, on the AUC. The baselines have the same kind as the models."""
    everything = report.view("metrics", OVERALL, AUCS, report.bare)
    asked = _best_aucs([row for row in everything if not row["is_baseline"]])
    own = [r | {"manner": report.manner(r)} for r in asked if not r["arm"].startswith(TOPIC_ARM)]
    for (setup, metric, manner), same in grouped(own, "setup", "metric", "manner").items():
        questions = grouped(same, "question")
        if len(questions) == 1:
            continue
        if manner != "sampled replies":
            same += [
                row
                for row in everything
                if row["is_baseline"]
                and (row["setup"], row["metric"]) == (setup, metric)
                and (row["question"],) in questions
            ]
        if len(grouped(same, "model")) == 1:
            continue
        shared = report.shared(same, "setup", "counts")
        yield from table(
            titled("AUC by question and model", shared, f"from {manner}"),
            "metrics",
            spread(same, ["question"], "model"),
            report.names("question"),
            {model: across(model, _score) for (model,) in grouped(same, "model")},
        )


def by_topic(report: ReportData) -> Blocks:
    if not any(arm.startswith(TOPIC_ARM) for arm in report.study.arms):
        return
    rows = report.view("metrics", OVERALL, AUCS, report.bare, f"arm like '{TOPIC_ARM}%'")
    fitted = _best_aucs([row for row in rows if not row["is_baseline"]])
    # The forest has both kinds of AUC, and shows the models' own.
    kinds, forest = {row["metric"] for row in fitted}, baseline_model("forest")
    fitted += [row for row in rows if row["model"] == forest and row["metric"] in kinds]
    yield from figures(
        grouped(fitted, "model", "levels", "metric"), lambda own: _topics(report, own), "metrics"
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
        aucs = _best_aucs(report.view("metrics", OVERALL, AUCS, alone))
        rows = [row for row in (*aucs, *errors) if row["arm"] in arms]
        asked = [row for row in rows if not row["is_baseline"]]
        for (metric,), own in grouped(asked, "metric").items():
            yield from _curves(report, factor, metric_name(metric), own)


def _curves(report: ReportData, factor: Factor, metric: str, rows: list[Row]) -> Blocks:
    rows = [row | {"count": int(report.conditions.level(row, factor))} for row in rows]
    drawn = [row for row in rows if not row["arm"].startswith(TOPIC_ARM)] or rows
    cases, name = grouped(drawn, "question", "setup"), report.namer(drawn, "question", "setup")
    points = [point(r, name(r), r["model"], r["count"]) for r in first(cases, MAX_PANELS)]
    noun = f"{factor.counts}s"
    title = (
        f"The effect of {noun}{' (demonstrations)' if factor == EXAMPLES else ''} on the {metric}"
    )
    yield Figure(
        title,
        "Bands are 95% intervals.",
        charts.curves(points, noun, metric, same_unit=rows[0]["metric"] != "mae"),
    )
    yield from left_out(len(cases) - MAX_PANELS, "panel", "metrics")
    yield from table(
        title,
        "metrics",
        spread(rows, ["question", "setup", "model"], "count"),
        report.names("question", "setup", "model"),
        {
            report.spell(own[0], factor): across(number, bracketed("value"))
            for (number,), own in sorted(grouped(rows, "count").items())
        },
    )


def patterns(report: ReportData) -> Blocks:
    everything = report.view("patterns", report.bare, "difference is not null")
    # Two questions have a row each way round.
    rows = [row for row in everything if row["in_persona"] or row["question"] < row["variable"]]
    rows.sort(key=lambda row: -abs(row["difference"]))

    def pair(row: Row) -> str:
        return f"{report.label(row['question'])} with {report.label(row['variable'])}"

    yield from beside_people(
        report,
        "patterns",
        rows,
        pair,
        title="Cramér's V, the model's beside people's",
        note="A point is a question with a variable of the persona, or with another question. "
        "Above the line, the model ties them more closely than people do.",
        axes=("V among people's answers", "V among the model's answers"),
    )
    yield from table(
        "Cramér's V, the largest differences first",
        "patterns",
        rows,
        {"pair": pair} | report.names("setup", "model"),
        {"the model": plain("predicted"), "people": plain("truth"), "n": size()},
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
        f"0 is no association and 1 a perfect one. From {report.record['shortcut_threshold']:g}, "
        "net of noise, a variable in the persona is a shortcut: it nearly gives the answer away.",
        charts.heat([charts.Matrix("", labels[1:], labels[:-1], lower)], "", ""),
    )
    yield from table(
        "Shortcuts in the personas",
        "shortcuts",
        report.view("shortcuts"),
        report.names("question", "arm") | {"variable": lambda row: report.label(row["variable"])},
        {"Cramér's V": plain("cramers_v"), "n": size()},
    )


def _best_aucs(rows: list[Row]) -> list[Row]:
    """From a model's probabilities if it gave any, and otherwise from its top answers."""
    graded = {row["model"] for row in rows if row["metric"] == "auc"}
    return [row for row in rows if (row["metric"] == "auc") == (row["model"] in graded)]


def _model(row: Row) -> str:
    return f"{row['model']}{' (top answers)' if row['metric'] == 'auc_hard' else ''}"


def _score(row: Row) -> str:
    return (plain if row["is_baseline"] else bracketed)("value")(row)
