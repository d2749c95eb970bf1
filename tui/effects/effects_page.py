"""An experiment's effects and a regression's coefficients, the model's beside people's."""

from functools import partial
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from doxa.client.status import RunStatus
from doxa.sql.literals import matching
from doxa.tui.dialogs.chooser import Picker
from doxa.tui.effects.forest import Estimate, forest_table
from doxa.tui.factor_levels import condition_names, read_conditions
from doxa.tui.pages import NO_RUNS, Loader, Page
from doxa.tui.results.figures import Freshness, read_freshness
from doxa.tui.results.scores import freshness_line
from doxa.tui.widgets.styled import Label
from doxa.tui.widgets.text_table import TableView, TextTable
from doxa.verdict.aspects import option_name
from doxa.verdict.effects import has_estimates, is_share, treatment_level, without_false_interval
from doxa.verdict.parts import Results, Row
from doxa.verdict.regressions import SLOPES, term_name

NONE = "This run has no treatments and no regressions."
SOON = "There are no figures yet."
LEGEND = "▲ differs from people at 95%"
UNVALIDATED = "not validated: nobody has answered"
CHOICES = """
    select * exclude (place) from (
        select
            run, model, condition, question, null as formula, group_by, group_value,
            any_value(subgroup) as place
        from effects join subgroups($run) using (group_by, group_value)
        where run = $run and headline group by all
        union all
        select distinct run, model, condition, question, formula, 'all', 'all', 0
        from coefficients where run = $run
    )
    join (select run, model, position from models) using (run, model)
    order by position, condition, formula nulls first, question, place"""


class Shown(NamedTuple):
    offers: dict[str, dict[object, str]]
    """For each picker, its values and their names."""
    chosen: dict[str, object]
    table: TextTable
    title: str
    legend: str
    note: str
    freshness: Freshness


class EffectsPage(Page):
    BINDINGS = [
        Binding("m", "pick('model')", "Model", tooltip="Choose the model"),
        Binding("a", "pick('arm')", "Arm", tooltip="Choose the arm and grid point"),
        Binding("n", "pick('question')", "Question", tooltip="Choose the question or regression"),
        Binding("g", "pick('subgroup')", "Subgroup", tooltip="Choose the subgroup"),
    ]

    def compose(self) -> ComposeResult:
        self._loader = Loader(self, self._show, self._fail, seconds=2)
        self._pickers = {
            noun: Picker(key, noun)
            for key, noun in zip("mang", ("model", "arm", "question", "subgroup"), strict=True)
        }
        yield Horizontal(*self._pickers.values(), classes="pickers")
        yield Label(id="effects-freshness")
        yield TableView("Effects", id="forest")

    def on_mount(self) -> None:
        self.change_run()

    def change_run(self) -> None:
        for picker in self._pickers.values():
            picker.offer({})
        self.query_one(Label).display = False
        self._fail("Reading the results…" if self.status else NO_RUNS)
        self.on_picker_changed()

    def keep_up(self, status: RunStatus) -> None:
        self._loader.keep_up(partial(_read, self._wanted()), status)

    def on_picker_changed(self) -> None:
        self._loader.load(partial(_read, self._wanted()))

    def _wanted(self) -> dict[str, object]:
        return {noun: picker.value for noun, picker in self._pickers.items()}

    def _show(self, shown: Shown) -> None:
        for noun, picker in self._pickers.items():
            picker.offer(shown.offers[noun], shown.chosen[noun])
        view, label = self.query_one(TableView), self.query_one(Label)
        view.border_title, view.border_subtitle = shown.title, shown.legend
        view.show(shown.table, note=shown.note)
        freshness = freshness_line(shown.freshness._replace(settled_at=None), 0)
        label.display = bool(freshness)
        label.show(freshness)

    def _fail(self, cause: str) -> None:
        self.query_one(TableView).clear(cause)


def _read(wanted: dict[str, object], results: Results) -> Shown:
    """Each picker offers what the ones before it leave, and keeps its choice if it can."""
    cases, arms = results.rows(CHOICES), condition_names(read_conditions(results))
    offers: dict[str, dict[object, str]] = {}
    chosen: dict[str, object] = {}
    for noun in wanted:
        own = [_choice(results, arms, case, noun) for case in cases]
        offers[noun] = dict(own)
        chosen[noun] = wanted[noun] if wanted[noun] in offers[noun] else next(iter(dict(own)), None)
        cases = [case for case, (value, _) in zip(cases, own, strict=True) if value == chosen[noun]]
    estimates = _estimates(results, cases[0]) if cases else []
    is_compared = any(estimate.row["people"] is not None for estimate in estimates)
    return Shown(
        offers,
        chosen,
        forest_table(estimates) if estimates else TextTable(),
        "Coefficients" if cases and cases[0]["formula"] else "Effects",
        LEGEND if is_compared else UNVALIDATED * bool(estimates),
        SOON if has_estimates(results) else NONE,
        read_freshness(results),
    )


def _choice(results: Results, arms: dict[int, str], case: Row, noun: str) -> tuple[object, str]:
    match noun:
        case "model":
            return case["model"], case["model"]
        case "arm":
            return case["condition"], arms[case["condition"]]
        case "question":
            return (case["question"], case["formula"]), case["formula"] or case["question"]
    return (case["group_by"], case["group_value"]), results.subgroup(case)


def _estimates(results: Results, case: Row) -> list[Estimate]:
    keys = ["formula"] if case["formula"] else ["question", "group_by", "group_value"]
    test = matching(**{key: case[key] for key in ("model", "condition", *keys)})
    view, wanted = ("coefficients", SLOPES) if case["formula"] else ("effects", "headline")
    rows = results.rows(f"from {view} where run = $run and {test} and {wanted} order by position")
    rows = [*map(without_false_interval, rows)]
    if case["formula"]:
        return [Estimate(term_name(row), row, is_share=False) for row in rows]
    return [Estimate(_name(results, row), row, is_share(results, row)) for row in rows]


def _name(results: Results, row: Row) -> str:
    name = f"{treatment_level(results, row)} v. {treatment_level(results, row, 'reference')}"
    name += f", {option_name(results, row)}" * is_share(results, row)
    return f"{name} ({row['treatment']})"
