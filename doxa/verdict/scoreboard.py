"""The headline metrics of each model, beside the baselines."""

from collections.abc import Iterator

from doxa.text import count, figure, interval, stretch
from doxa.verdict.parts import Results, Row, Table, grouped, in_arm, is_baseline

MAX_TABLES = 8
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

QUESTIONS = """(
    select run, arm, question, arms.position as arm_place, variables.position as question_place,
        case
            when options is null then 'mae'
            when answer = 'text' then 'accuracy'
            else 'brier'
        end as headline
    from store.arms join store.variables using (run) where question = variable and run = $run
)"""
"""SQL: each arm's questions, with the metric on which their verdict rests."""


def scoreboard(results: Results) -> tuple[list[Table], str]:
    rows = results.rows(
        f"""select * from metrics join {QUESTIONS} using (run, arm, question)
        join store.models using (run, model)
        where group_by = 'all' order by question_place, arm_place, examples, position"""
    )
    cases = grouped(rows, "question", "arm", "examples")
    if len(cases) > MAX_TABLES:
        tables = list(_summaries(rows))
        shown = {row["headline"] for row in rows}
    else:
        tables = [_table(case, rows) for case in cases.values()]
        shown = {metric for row in rows for metric in COLUMNS[row["headline"]]}
    meanings = [text for metric, text in MEANINGS.items() if metric in shown]
    return tables, " ".join(["Brackets hold 95% intervals.", *meanings])


def setting(row: Row, among: list[Row]) -> str:
    """The row's arm and number of examples, where `among` has more than one."""
    varies = any(other["examples"] for other in among)
    return in_arm(row) + (f" with {count(row['examples'], 'example')}" if varies else "")


def _table(case: list[Row], everything: list[Row]) -> Table:
    first = case[0]
    metrics, lines = COLUMNS[first["headline"]], []
    asked = {row["model"]: row["n"] for row in case if row["metric"] == "answer_rate"}
    # Where some rows are of other people than the rest, the table must not hide it.
    unequal = len(set(asked.values())) > 1
    for (model,), rows in grouped(case, "model").items():
        found = {row["metric"]: row for row in rows}
        cells = [
            _cell(found.get(metric), with_interval=place < 2)
            for place, metric in enumerate(metrics)
        ]
        lines.append([model, *cells, *([f"{asked.get(model, 0):,}"] if unequal else [])])
    own = [size for model, size in asked.items() if not is_baseline({"model": model})]
    sizes = stretch(f"{min(own, default=0):,}", f"{max(own, default=0):,}")
    title = f"{first['question']}{setting(first, everything)} (n = {sizes})"
    names = [NAMES[metric] for metric in metrics]
    return Table(title, ["model", *names, *(["n"] if unequal else [])], lines)


def _summaries(rows: list[Row]) -> Iterator[Table]:
    """A table per arm, with one figure per question and model."""
    headlines = [
        row
        for row in rows
        if row["metric"] == row["headline"] and row["model"] != "baseline:random"
    ]
    for _, case in sorted(grouped(headlines, "arm_place", "examples").items()):
        models = [model for (model,) in grouped(case, "model")]
        lines = []
        for (question, metric), found in grouped(case, "question", "metric").items():
            by_model = {row["model"]: row for row in found}
            cells = [
                _cell(by_model.get(m), with_interval=not m.startswith("baseline:")) for m in models
            ]
            lines.append([question, NAMES[metric], *cells])
        names = [model.removeprefix("baseline:") for model in models]
        yield Table(f"Questions{setting(case[0], rows)}", ["question", "metric", *names], lines, 2)


def _cell(row: Row | None, *, with_interval: bool) -> str:
    if row is None:
        return "-"
    return (
        interval(row["value"], row["low"], row["high"]) if with_interval else figure(row["value"])
    )
