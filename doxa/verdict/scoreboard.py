"""The headline metrics of each model, beside the baselines."""

from collections.abc import Collection
from itertools import product
from math import isclose

from doxa.text import figure, interval, stretch
from doxa.verdict.parts import Results, Row, Table, grouped
from doxa.verdict.scorecard import Scorecard

MAX_TABLES = 8
"""Past it, a condition's questions share one."""
FALLBACK = "_with_fallback"
NAMES = {
    "accuracy": "accuracy",
    "brier": "Brier score",
    "kappa": "kappa",
    "auc": "AUC",
    "tvd": "TVD",
    "mae": "mean error",
    "rmse": "RMSE",
    "bias": "bias",
    "sd_ratio": "spread",
    "auc_hard": "AUC of top answers",
    "ece": "calibration error",
    "mse": "MSE",
    "r2": "R²",
    "mape": "MAPE",
    "correlation": "correlation",
    "range_accuracy": "range-scaled accuracy",
    "jsd": "Jensen-Shannon",
    "wasserstein": "Wasserstein",
    "alignment": "OpinionQA alignment",
    "simbench": "SimBench score",
    "answer_rate": "usable",
    "off_target_rate": "off-target",
    "refusal_rate": "refused",
    "option_mass": "mass on the options",
    "order_effect": "order effect",
}
MEANINGS = {
    "accuracy": "Accuracy is the share of answers that match the person's.",
    "brier": "The Brier score is the squared error of the probabilities: lower is better.",
    "kappa": "Kappa is agreement beyond chance.",
    "auc": "An AUC of 0.5 is chance.",
    "tvd": "TVD is the distance from people's shares: 0 is none.",
    "mae": "The mean error is absolute, in the question's own units.",
    "sd_ratio": "A spread below 1 means answers more alike than people's.",
}
COLUMNS = {
    "brier": ("accuracy", "brier", "auc", "tvd"),
    "accuracy": ("accuracy", "kappa", "tvd"),
    "mae": ("mae", "rmse", "bias", "sd_ratio"),
}
"""By the metric on which the verdict rests."""
MANNERS = {"draws": "draws", "top": "top answers", "probabilities": "probabilities"}
LIKE_FIGURES = {
    "draws": "Beside sampled replies, a baseline's figures are those to be expected of its draws.",
    "top": "Beside replies at temperature 0, a baseline's figures are those of its top answers.",
    "probabilities": "Beside probabilities, accuracy is that of everyone's top answers, and the "
    "other figures are from everyone's probabilities.",
}


def metric_name(metric: str) -> str:
    plain = metric.removesuffix(FALLBACK)
    return NAMES.get(plain, plain) + ("" if plain == metric else ", with fallback")


def scoreboard(scorecard: Scorecard, minor: Collection[str] = ()) -> tuple[list[Table], str]:
    """Tables and their legend. A design too large for a table each omits the `minor` baselines."""
    results = scorecard.results
    if results.is_brief and scorecard.carded:
        return [], ""
    rows = results.rows(
        """select metrics.*, question_position, headline, baseline
        from metrics join questions using (run, arm, question) join models using (run, model)
        where run = $run and group_by = 'all' order by position"""
    )
    rows.sort(key=lambda row: (row["question_position"], results.conditions.place(row)))
    compared = results.rows(
        """from comparisons
        where run = $run and group_by = 'all' and kind = 'baseline' and manner is not null
        order by n, model"""
    )
    by_case = grouped(compared, "question", "condition")
    cases = {
        key: _like_beside_like(case, by_case.get(key, []))
        for key, case in grouped(rows, "question", "condition").items()
    }
    rows = [row for case in cases.values() for row in case]
    if len(cases) > MAX_TABLES:
        headlines = [r for r in rows if r["metric"] == r["headline"] and r["baseline"] not in minor]
        headlines.sort(key=results.conditions.place)
        tables = [_summary(results, case) for case in grouped(headlines, "condition").values()]
        shown = {row["headline"] for row in rows}
    else:
        tables = [_table(results, case) for case in cases.values()]
        shown = {metric for row in rows for metric in _columns(row)}
    meanings = [text for metric, text in MEANINGS.items() if metric in shown]
    manners = {row["manner"] for row in compared}
    likes = [text for manner, text in LIKE_FIGURES.items() if manner in manners]
    return tables, " ".join(["Brackets hold 95% intervals.", *meanings, *likes])


def _like_beside_like(case: list[Row], compared: list[Row]) -> list[Row]:
    """The rows of one question and condition, with each baseline once for each manner in which the
    models answered. Where there are several, each row's `note` says which it is."""
    own_manners = {row["model"]: row["manner"] for row in compared}
    manners = [manner for manner in MANNERS if manner in own_manners.values()]
    if not manners:
        return [row | {"note": ""} for row in case]
    notes = {manner: f" ({MANNERS[manner]})" for manner in manners if len(manners) > 1}
    # The last rests on the most units.
    like = {(row["other"], row["manner"], row["metric"]): row["other_value"] for row in compared}
    rows = [
        row | {"note": notes.get(own_manners.get(row["model"], ""), "")}
        for row in case
        if row["baseline"] is None
    ]
    for manner, row in product(manners, (row for row in case if row["baseline"])):
        value = like.get((row["model"], manner, row["metric"]))
        noted = row | {"note": notes.get(manner, "")}
        if manner == "probabilities" or row["metric"] == "answer_rate" or _same(value, row):
            rows.append(noted)
        elif value is not None:
            rows.append(noted | {"value": value, "low": None, "high": None})
    return rows


def _same(value: float | None, row: Row) -> bool:
    return value is not None and row["value"] is not None and isclose(value, row["value"])


def _columns(row: Row) -> tuple[str, ...]:
    return COLUMNS.get(row["headline"], (row["headline"],))


def _table(results: Results, case: list[Row]) -> Table:
    first = case[0]
    metrics, lines = _columns(first), []
    asked = {row["model"]: row["n"] for row in case if row["metric"] == "answer_rate"}
    # Where some rows are of other people than the rest, the table must not hide it.
    unequal = len(set(asked.values())) > 1
    for (model, note), rows in grouped(case, "model", "note").items():
        found = {row["metric"]: row for row in rows}
        cells = [
            _cell(found.get(metric), with_interval=place < 2)
            for place, metric in enumerate(metrics)
        ]
        lines.append([model + note, *cells, *([f"{asked.get(model, 0):,}"] if unequal else [])])
    own = [size for model, size in asked.items() if model not in results.baselines]
    sizes = stretch(f"{min(own, default=0):,}", f"{max(own, default=0):,}")
    title = f"{first['question']}{results.conditions.in_condition(first)} (n = {sizes})"
    names = map(metric_name, metrics)
    return Table(title, ["model", *names, *(["n"] if unequal else [])], lines)


def _summary(results: Results, case: list[Row]) -> Table:
    """One figure for each question and model of a condition."""
    entries = list(grouped(case, "model", "note"))
    lines = []
    for (question, metric), found in grouped(case, "question", "metric").items():
        by_entry = {(row["model"], row["note"]): row for row in found}
        cells = [
            _cell(by_entry.get((model, note)), with_interval=model not in results.baselines)
            for model, note in entries
        ]
        lines.append([question, metric_name(metric), *cells])
    title = f"Questions{results.conditions.in_condition(case[0])}"
    names = [results.short_name(model) + note for model, note in entries]
    return Table(title, ["question", "metric", *names], lines, 2)


def _cell(row: Row | None, *, with_interval: bool) -> str:
    if row is None:
        return "-"
    return (
        interval(row["value"], row["low"], row["high"]) if with_interval else figure(row["value"])
    )
