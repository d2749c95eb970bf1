"""An experiment's effects and a regression's coefficients, the model's beside people's."""

from collections.abc import Callable, Iterator, Sequence

from doxa.report import charts
from doxa.report.blocks import (
    INTERVALS,
    Blocks,
    Cell,
    Figure,
    figures,
    first,
    left_out,
    table,
    titled,
)
from doxa.report.charts import MAX_LINES, THE_MODEL, Point
from doxa.report.formats import bracketed, plain, size
from doxa.report.report_data import SERIES, ReportData
from doxa.text import in_words
from doxa.verdict.effects import (
    FEWEST_SCORED,
    HEADLINE,
    is_share,
    treatment_level,
    without_false_interval,
)
from doxa.verdict.parts import Row, grouped
from doxa.verdict.regressions import SLOPES, term_name

MAX_MODELS = 4
MAX_PANELS = 8
UNVALIDATED = (
    "Where nobody has answered, the model's figure is not validated, and has no interval: one "
    "would show only the model's own noise."
)
SCORES = {
    "r": "r",
    "adjusted_r": "r, net of people's noise",
    "slope": "slope of people's effects on the model's",
    "rmse": "RMSE",
    "adjusted_rmse": "RMSE, net of people's noise",
    "no_effect_rmse": 'RMSE of "no effect"',
    "gain": 'share of the squared error of "no effect" that is removed',
    "sign_agreement": "agreement in sign",
}
Name = Callable[[Row], str]


def effects(report: ReportData) -> Blocks:
    if not report.study.design.experiment().treatments:
        return
    rows = _rows(report, "effects", HEADLINE)
    cases = report.best_first(rows)
    drawn = first(cases, MAX_MODELS)
    title = "AMCEs" if report.study.design.experiment().conjoint else "Effects"

    def draw(own: list[Row]) -> Figure:
        return _forest(
            report, title, own, _contrast(report), _option(report), _axis(report, own[0])
        )

    yield from figures(grouped(drawn, "question"), draw, "effects")
    yield from left_out(len(cases) - MAX_MODELS, "model", "effects")
    yield from _scatter(report, [row for row in drawn if row["people"] is not None])
    names = {"effect": _contrast(report), "on": _outcome(report)}
    ds = {"d, people": plain("people_d"), "d, model": plain("predicted_d")}
    yield from _table(report, title, "effects", rows, names, ds)
    scores = report.view("effect_scores", f"n >= {FEWEST_SCORED}", report.bare)
    scores.sort(key=lambda row: (row["setup"], row["slot"], list(SCORES).index(row["metric"])))
    yield from table(
        "Over all effects, each as a share of its range",
        "effect_scores",
        scores,
        report.names("setup", "model") | {"figure": lambda row: SCORES[row["metric"]]},
        {"value": bracketed("value"), "effects": size()},
    )


def subgroup_effects(report: ReportData) -> Blocks:
    if not report.study.design.experiment().treatments:
        return
    rows = _rows(report, "effects", "headline and group_by <> 'all'")
    drawn = first(report.best_first(row for row in rows if not row["small"]), MAX_MODELS)

    def draw(own: list[Row]) -> Figure:
        title = f"Effects of {report.label(own[0]['treatment'])} by subgroup"
        axis = titled(_axis(report, own[0]), _option(report)(own[0]))
        return _forest(report, title, own, report.subgroup, _contrast(report), axis)

    yield from figures(grouped(drawn, "question", "option", "treatment"), draw, "effects")
    names = {"subgroup": report.subgroup, "effect": _contrast(report), "on": _outcome(report)}
    yield from _table(report, "Effects by subgroup", "effects", rows, names, {})


def marginal_means(report: ReportData) -> Blocks:
    if not report.study.design.experiment().treatments:
        return
    rows = _rows(report, "marginal_means", HEADLINE)

    def level(row: Row) -> str:
        return f"{report.label(row['treatment'])}: {treatment_level(report.results, row)}"

    def draw(own: list[Row]) -> Figure:
        axis = "share" if is_share(report.results, own[0]) else "mean"
        return _forest(report, "Marginal means", own, level, _option(report), axis, line=None)

    drawn = first(report.best_first(rows), MAX_MODELS)
    yield from figures(grouped(drawn, "question"), draw, "marginal_means")
    names = {"level": level, "of": _outcome(report)}
    yield from _table(report, "Marginal means", "marginal_means", rows, names, {})


def coefficients(report: ReportData) -> Blocks:
    if not report.study.design.experiment().regress:
        return
    slopes = _rows(report, "coefficients", SLOPES, "coalesce(people, predicted) is not null")

    def draw(own: list[Row]) -> Figure:
        axis = "log odds" if own[0]["family"] == "logistic" else "coefficient"
        return _forest(report, f"Coefficients of {own[0]['formula']}", own, term_name, None, axis)

    drawn = first(report.best_first(slopes), MAX_MODELS)
    yield from figures(grouped(drawn, "formula"), draw, "coefficients")
    for (formula,), own in grouped(_rows(report, "coefficients"), "formula").items():
        title = f"{formula} ({own[0]['family']})"
        yield from _table(report, title, "coefficients", own, {"term": term_name}, {})


def methods(report: ReportData) -> Iterator[str]:
    study, keys = report.study, report.study.design.experiment()
    if keys.treatments:
        names = in_words([report.label(name) for name in keys.treatments])
        if keys.conjoint or study.is_all_recorded:
            new = report.prepared.measures[keys.treatments[0]].new
            whose = "drawn evenly for it" if new else "that it had been assigned"
            yield f"The model answered for each unit under the levels of {names} {whose}."
        else:
            yield (
                f"The model answered for each respondent under every combination of {names}, in "
                "separate prompts, and its effect is the mean of the paired differences. All other "
                "figures use its answer under the respondent's own condition."
            )
        yield (
            "People's effect is the difference of weighted means between a level and the "
            "reference. The interval for the model's effect less people's allows for both resting "
            "on the same units."
        )
    if keys.regress:
        yield (
            "Each regression was fitted to people's answers and to the model's, with people's own "
            "terms, by weighted least squares or as a logistic regression, with design-based "
            "standard errors."
        )
    if study.data.labelled and (keys.treatments or keys.regress):
        yield "Effects and coefficients were corrected by PPI++, each with its own weight."


def _rows(report: ReportData, view: str, *wanted: str) -> list[Row]:
    return [*map(without_false_interval, report.view(view, *wanted, report.bare))]


def _contrast(report: ReportData) -> Name:
    def name(row: Row) -> str:
        levels = (treatment_level(report.results, row, column) for column in ("level", "reference"))
        return f"{report.label(row['treatment'])}: {' v. '.join(levels)}"

    return name


def _option(report: ReportData) -> Name:
    return lambda row: report.option(row) if is_share(report.results, row) else ""


def _outcome(report: ReportData) -> Name:
    return lambda row: titled(report.label(row["question"]), _option(report)(row))


def _axis(report: ReportData, row: Row) -> str:
    return f"change in the {'share' if is_share(report.results, row) else 'mean'}"


def _forest(
    report: ReportData,
    title: str,
    rows: Sequence[Row],
    place: Name,
    panel: Name | None,
    axis: str,
    line: float | None = 0,
) -> Figure:
    panel = panel or (lambda row: "")
    panels = list(dict.fromkeys(map(panel, rows)))
    places = list(dict.fromkeys(map(place, rows)))
    kept = [r for r in rows if panel(r) in panels[:MAX_PANELS] and place(r) in places[:MAX_LINES]]
    name, points = report.namer(rows, "model", "setup"), []
    is_alone = len(grouped(rows, *SERIES)) == 1
    for same in grouped([r | {"at": (panel(r), place(r))} for r in kept], "at").values():
        at_panel, at_place = same[0]["at"]
        if (people := max(same, key=lambda row: row["n"]))["people"] is not None:
            points.append(_point(people, "people", at_panel, "people", at_place))
        for row in same:
            model = THE_MODEL if is_alone else name(row)
            points.append(_point(row, "predicted", at_panel, model, at_place))
            if row["corrected"] is not None:
                series = f"people, corrected by {model}"
                points.append(_point(row, "corrected", at_panel, series, at_place))
    notes = [INTERVALS] * any(point.low is not None for point in points)
    notes += [UNVALIDATED] * any(row["people"] is None for row in kept)
    notes += ["Only the first are drawn."] * (len(kept) < len(rows))
    on = report.label(rows[0]["question"]) * ("formula" not in rows[0])
    in_points = "option" in rows[0] and is_share(report.results, rows[0])
    svg = charts.dots(points, axis, line, percent=in_points)
    return Figure(titled(title, on, report.shared(rows, *SERIES)), " ".join(notes), svg)


def _point(row: Row, column: str, panel: str, series: str, place: str) -> Point:
    ends = row[f"{column}_low"], row[f"{column}_high"]
    return Point(panel, series, place, row[column], *ends, yardstick=column == "people")


def _scatter(report: ReportData, rows: Sequence[Row]) -> Blocks:
    rows = [row for row in rows if row["predicted"] is not None]
    if len(grouped(rows, "question", "option", "treatment", "level")) < 3:
        return
    name, contrast, outcome = (
        report.namer(rows, "model", "setup"),
        _contrast(report),
        _outcome(report),
    )
    several = len(grouped(rows, "question", "option")) > 1

    def point(row: Row) -> Point:
        people, people_low, people_high, *predicted = (
            None if row[side + end] is None else row[side + end] / row["span"]
            for side in ("people", "predicted")
            for end in ("", "_low", "_high")
        )
        label = contrast(row) + f", on {outcome(row)}" * several
        own = Point(name(row), "", people, predicted[0], predicted[1], predicted[2], label=label)
        return own._replace(place_low=people_low, place_high=people_high)

    note = (
        "A point is one effect, as a share of its outcome's range, and the furthest off are named. "
        f"A model that reproduced them would lie on the diagonal. {INTERVALS}"
    )
    svg = charts.agreement([*map(point, rows)], "effect on people", "the model's effect")
    yield Figure("Predicted against real effects", note, svg)


def _table(
    report: ReportData,
    title: str,
    view: str,
    rows: Sequence[Row],
    names: dict[str, Cell],
    further: dict[str, Cell],
) -> Blocks:
    cells = {
        "people": bracketed("people", "people_low", "people_high"),
        "model": bracketed("predicted", "predicted_low", "predicted_high"),
        "difference": bracketed("difference"),
        "corrected": bracketed("corrected", "corrected_low", "corrected_high"),
        "worth, in units": _gained,
        **further,
        "n": lambda row: size()(row) if row["n"] else "-",
    }
    whose = report.names("setup", "model")
    whose["by"] = whose.pop("model")
    yield from table(titled(title, report.shared(rows, "counts")), view, rows, whose | names, cells)


def _gained(row: Row) -> str:
    return "-" if row["n_gained"] is None else f"{row['n_gained']:+,.0f}"
