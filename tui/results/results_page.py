"""The verdict, the plot and the subgroups, as replies arrive."""

import time
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Container, Horizontal, Vertical
from textual.content import Content
from textual.events import DescendantFocus

from doxa.client.status import RunStatus
from doxa.tui.dialogs.chooser import Picker
from doxa.tui.factor_levels import condition_names
from doxa.tui.pages import NO_RUNS, Loader, Page
from doxa.tui.results.figures import Case, Figures, Summary, read_figures, read_summary
from doxa.tui.results.plot_view import PlotView
from doxa.tui.results.scores import LEGEND, VerdictView, freshness_line, subgroup_table
from doxa.tui.widgets.styled import Label
from doxa.tui.widgets.text_table import TableView, TextTable

VIEWS = ("verdict", "subgroups", "plot-view")
SOON = "The first figures come when the first few units have all their answers."


class ResultsPage(Page):
    BINDINGS = [
        Binding("v", "next_view", "View", tooltip="Go round the verdict, subgroups and plot"),
        Binding("m", "pick('model')", "Model", tooltip="Choose the model"),
        Binding("a", "pick('arm')", "Arm", tooltip="Choose the arm and grid point"),
        Binding("n", "pick('question')", "Question", tooltip="Choose the question"),
        Binding("c", "next_plot", "Plot", tooltip="Switch between shares and confusion matrix"),
    ]

    def compose(self) -> ComposeResult:
        self._summary: Summary | None = None
        self._figures: Figures | None = None
        self._view, self._plot = "verdict", 0
        self._summaries = Loader(self, self._show_summary, self._fail, seconds=2)
        self._details = Loader(self, self._show_figures, self._fail)
        with Horizontal(classes="pickers"):
            yield from (Picker("m", "model"), Picker("a", "arm"), Picker("n", "question"))
        yield Label(id="freshness")
        with Container(id="views"):
            yield VerdictView(id="verdict", classes="panel")
            with Vertical(id="beside"):
                yield PlotView(id="plot-view", classes="panel")
                yield TableView("Subgroups", id="subgroups")

    def on_mount(self) -> None:
        self.query_one(TableView).border_subtitle = LEGEND
        self.add_class("-verdict")
        self.change_run()

    def change_run(self) -> None:
        self._details.cancel()
        self._summary, self._plot = None, 0
        self._offer()
        self._show_freshness()
        self._show_figures(None)
        self._show_verdict("Reading the results…" if self.status else NO_RUNS)
        self._summaries.load(partial(read_summary, None))

    def keep_up(self, status: RunStatus) -> None:
        shown = self._summary and self._summary.version
        self._summaries.keep_up(partial(read_summary, shown), status)
        self._show_freshness()

    def take_focus(self) -> None:
        self.query_one(f"#{self._view}").focus()

    def on_descendant_focus(self, event: DescendantFocus) -> None:
        if event.widget.id in VIEWS:
            self._turn_to(event.widget.id)

    def on_picker_changed(self) -> None:
        self._load_figures()
        if self._view == "verdict":  # which no choice changes
            self.action_next_view()

    def on_table_view_moved(self) -> None:
        # The cursor moves first, and the plot follows it.
        self.call_after_refresh(self._show_plot)

    def on_table_view_opened(self) -> None:
        self.action_next_view()

    def action_next_view(self) -> None:
        self._turn_to(VIEWS[(VIEWS.index(self._view) + 1) % len(VIEWS)])
        self.take_focus()

    def action_next_plot(self) -> None:
        self._plot += 1
        self._show_plot()
        if self._view == "verdict":
            self.action_next_view()

    def _turn_to(self, view: str) -> None:
        if view != self._view:
            self._view = view
            self.set_classes(f"-{view}")

    def _show_summary(self, summary: Summary | None) -> None:
        if summary:
            self._summary = summary
            active = self.status and self.status.active
            # A study of new questions alone has forecasts, and no case to score.
            has_results = summary.cases or (summary.verdict and summary.verdict.cards)
            note = "" if has_results else SOON if active else "The run has no results."
            self._show_verdict(summary.note or note)
            self._show_freshness()
            self._load_figures()

    def _show_verdict(self, note: str) -> None:
        verdict = self._summary.verdict if self._summary else None
        models = self.status.models if self.status else []
        self.query_one(VerdictView).show(verdict, note, {m.model for m in models if m.is_baseline})

    def _show_freshness(self) -> None:
        shown = freshness_line(self._summary.freshness, time.time()) if self._summary else Content()
        label = self.query_one("#freshness", Label)
        label.display = bool(shown)
        label.show(shown)

    def _load_figures(self) -> None:
        case = self._offer()
        if case and self._summary:
            self._details.load(partial(read_figures, self._summary, case))

    def _offer(self) -> Case | None:
        """Each picker offers what the ones before it leave, and keeps its choice if it can."""
        cases = self._summary.cases if self._summary else []
        best = self._summary and self._summary.best
        names = condition_names(self._summary.conditions if self._summary else {})
        fields = {"model": "model", "arm": "condition", "question": "question"}
        for noun, field in fields.items():
            picker = self.query_one(f"#{noun}", Picker)
            values = [getattr(case, field) for case in cases]
            chosen = getattr(best, field) if best and picker.value not in values else picker.value
            picker.offer({value: names.get(value, value) for value in values}, chosen)
            cases = [case for case in cases if getattr(case, field) == picker.value]
        if cases and cases[0].pooled:
            self.query_one("#question", Picker).offer({})
        return next(iter(cases), None)

    def _show_figures(self, figures: Figures | None) -> None:
        view, (chosen, _) = self.query_one(TableView), self._subgroup()
        self._figures = figures
        names = [(r["group_by"], r["group_value"]) for r in figures.subgroups] if figures else []
        table = subgroup_table(figures) if figures else TextTable()
        cursor = names.index(chosen) if chosen in names else 0
        view.show(table, cursor=cursor, note="There are no figures yet.")
        self._show_plot()

    def _subgroup(self) -> tuple[tuple[str, str], str]:
        """The one under the cursor, and its name."""
        if not (self._figures and self._figures.subgroups):
            return ("all", "all"), "everyone"
        row = self._figures.subgroups[self.query_one(TableView).cursor]
        return (row["group_by"], row["group_value"]), row["name"]

    def _show_plot(self) -> None:
        plots = list(self._figures.plots.items()) if self._figures else [("", [])]
        kind, rows = plots[self._plot % len(plots)]
        self.query_one("#beside").set_class(kind in ("shares", ""), "-bars")
        self.query_one(PlotView).show(kind, rows, *self._subgroup())

    def _fail(self, cause: str) -> None:
        self._show_verdict(cause)
        self._summary = None
        self._summaries.forget()
