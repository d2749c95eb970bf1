"""How the figures move between variants of the prompt, and what each variant was."""

from collections.abc import Iterator, Sequence
from functools import partial

from doxa.report.blocks import MAX_ROWS, Aside, Blocks, Cell, Figure, figures, table, titled
from doxa.report.formats import bracketed, plain, size, word
from doxa.report.report_data import CASE, ReportData
from doxa.report.specification_curve import Curve, specification_curve
from doxa.sql.literals import matching
from doxa.text import count, in_words, interval
from doxa.verdict.parts import OVERALL, Row, Table, grouped
from doxa.verdict.scoreboard import NAMES

SCORES = {"auc": ("chance", 0.5), "correlation": ("chance", 0.0), "accuracy": None}
"""The first that a question has gets a panel below its shares. Each has its yardstick."""
CURVE = (
    "Each point is one variant, with its 95% interval, and the squares below it are its levels. "
    "The band is the 95% interval for the mean over all such wordings."
)
NEW = (
    "Each point is the model's forecast in one variant, and the squares below it are its levels. "
    "Nobody was asked this question, so this is not a poll and has no sampling interval."
)
TABLES = (
    "The wording SD is the standard deviation between variants, net of sampling noise. A factor's "
    "share is the part of that variance which it explains alone, and is given where the variants "
    "differ by more than noise. The best variant was chosen on a random half of its units, and is "
    "scored on the other half. By accuracy or MAE, a caricature can be the best."
)


def wording(report: ReportData) -> Blocks:
    if not (report.varied and (rows := _shown(report.view("robustness", report.bare)))):
        return
    cases = [row for own in report.best_first(rows).values() for row in own]
    causes = partial(_causes, _factors(report))
    yield from figures(grouped(cases, *CASE), partial(_figure, report, causes), "variants")
    names = report.names("model", "setup", "question") | {"figure": partial(_name, report)}
    spreads: dict[str, Cell] = {
        "mean over wordings": bracketed("value"),
        "lowest": plain("lowest"),
        "highest": plain("highest"),
        "wording SD": plain("wording_sd"),
        "variance due to": causes,
    }
    best = {
        "variant": word("best"),
        "its score": bracketed("best_value", "best_low", "best_high"),
        "all variants": plain("value"),
        "n": size("best_n"),
    }
    yield from table("Across the variants", "robustness", rows, names, spreads)
    yield from table("The best variant", "robustness", [r for r in rows if r["best"]], names, best)
    yield Aside(TABLES)


def methods(report: ReportData) -> Blocks:
    factors, variants = report.varied, report.variants
    if not factors:
        return
    unit = report.task.unit
    who = (
        f"Each {unit} was asked in all of them."
        if report.crosses_variants
        else f"Each {unit} was asked in one, drawn in balanced blocks, the same for every model."
    )
    yield (
        f"We worded the prompt in {count(len(variants), 'variant')}, which differ in "
        f"{in_words(list(factors))}. {who} A metric for everyone is the mean of its values within "
        "the variants. Distances, R², RMSE, calibration and the figures of subgroups are those of "
        "all the answers together. A conclusion is said to depend on the wording if the variants "
        "surely differ, at 4% for all conclusions together, and by enough to change it."
    )
    lines = [
        [str(number), ", ".join(f"{factor} = {level}" for factor, level in levels.items())]
        for number, levels in variants.items()
    ]
    yield Table("Variants", ["variant", "levels"], lines, 2)
    texts = [
        [name, level, _text(value)]
        for name, factor in factors.items()
        for level, value in factor.levels.items()
        if value != level and any(own[name] == level for own in variants.values())
    ]
    if texts:
        yield Table("The variants' texts", ["factor", "level", "text"], texts[: 10 * MAX_ROWS], 3)


def _text(value: str | Sequence[str] | None) -> str:
    if value is None:
        return "Doxa's own, as in the prompt below"
    return (value or "none") if isinstance(value, str) else ", ".join(value)


def _shown(rows: list[Row]) -> list[Row]:
    """For each question: the share or mean that moves most, its score, and its headline."""
    return [row for own in grouped(rows, *CASE).values() for row in _chosen(own)]


def _chosen(rows: Sequence[Row]) -> Iterator[Row]:
    by_metric = {row["metric"]: row for row in rows}
    answers = [row for row in rows if row["option"] or row["metric"] == "mean"]
    if answers:
        yield max(answers, key=lambda row: (round(row["highest"] - row["lowest"], 9), row["value"]))
    score = next((by_metric[metric] for metric in SCORES if metric in by_metric), None)
    yield from [score] if score else []
    yield from (row for row in rows if row["best"] and row is not score)


def _name(report: ReportData, row: Row) -> str:
    if row["option"]:
        return f"share of {report.option(row)}"
    return "mean answer" if row["metric"] == "mean" else NAMES[row["metric"]]


def _factors(report: ReportData) -> dict[tuple[object, ...], list[Row]]:
    rows = report.rows(
        "from wording_factors where run = $run and share >= 0.05 order by share desc"
    )
    return grouped(rows, "model", "condition", "question", "metric")


def _causes(factors: dict[tuple[object, ...], list[Row]], row: Row) -> str:
    own = factors.get((row["model"], row["condition"], row["question"], row["metric"]), [])
    return ", ".join(f"{found['factor']} {found['share']:.0%}" for found in own) or "-"


def _figure(report: ReportData, causes: Cell, rows: list[Row]) -> Figure:
    first = rows[0]
    case = matching(**{key: first[key] for key in ("model", "condition", "question")})
    by_metric = grouped(report.view("variants", case), "metric")
    people = {row["option"]: row["truth"] for row in report.view("distributions", case, OVERALL)}
    curves = []
    for row in rows[:2]:
        yardstick, is_answer = SCORES.get(row["metric"]), row["option"] or row["metric"] == "mean"
        if is_answer and (truth := people.get(row["option"] or "mean")) is not None:
            yardstick = "people", truth
        own = {r["variant"]: (r["value"], r["low"], r["high"]) for r in by_metric[row["metric"],]}
        is_share = bool(row["option"]) or row["metric"] == "accuracy"
        overall = row["value"], row["low"], row["high"]
        name = _name(report, row)
        curves.append(Curve(name[0].upper() + name[1:], own, overall, is_share, yardstick))
    asked = matching(question=first["question"])
    found = report.rows(f"from variant_levels($run) where {asked} order by variant, position")
    levels = {
        number: {row["factor"]: row["level"] for row in own}
        for (number,), own in grouped(found, "variant").items()
    }
    about = first["model"], report.shared(rows, "setup"), report.label(first["question"])
    is_new = report.prepared.measures[first["question"]].new
    note = " ".join([NEW if is_new else CURVE, *_findings(report, causes, rows)])
    return Figure(titled("Specification curve", *about), note, specification_curve(curves, levels))


def _findings(report: ReportData, causes: Cell, rows: Sequence[Row]) -> Iterator[str]:
    if (said := causes(rows[0])) != "-":
        yield f"The variance of the {_name(report, rows[0])} is due to: {said}."
    for row in (row for row in rows if row["best"]):
        score = interval(row["best_value"], row["best_low"], row["best_high"])
        others = count(row["best_n"], report.task.unit)
        yield (
            f"Variant {row['best']} had the best {_name(report, row)}, and scored {score} on "
            f"{others} that took no part in choosing it."
        )
