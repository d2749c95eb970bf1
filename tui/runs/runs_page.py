"""All runs, and how the chosen one is going."""

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll

from doxa.client.status import RunStatus
from doxa.tui.dialogs.chooser import Chooser
from doxa.tui.pages import NO_RUNS, Loader, Page
from doxa.tui.runs.closing import closing_lines, read_closing
from doxa.tui.runs.controls import STEERING
from doxa.tui.runs.run_lines import COLUMNS, details, error_lines, run_row
from doxa.tui.runs.throughput import SECONDS, RateHistory, Throughput, Traffic, read_traffic
from doxa.tui.widgets.styled import BAD, Label, line, text
from doxa.tui.widgets.text_table import TableView, TextTable
from doxa.verdict.parts import Row


class RunsPage(Page):
    BINDINGS = [Binding(key.key, f"app.{key.action}", key.description) for key in STEERING]

    @property
    def chosen(self) -> RunStatus | None:
        """Read off the cursor, so that a key typed right after an arrow means the new run."""
        return self._statuses[self._list.cursor] if self._statuses else None

    def compose(self) -> ComposeResult:
        self._statuses: list[RunStatus] | None = None
        self._rates = RateHistory()
        self._traffic = Loader(self, self._show_traffic, self._fail, seconds=5)
        self._subgroups = Loader(self, self._show_closing, self._fail, seconds=2)
        self._list = TableView("Runs", id="run-list", note="Reading the runs…")
        yield self._list
        with VerticalScroll(id="run", classes="panel"):
            yield Label(id="models")
            yield Label(id="errors")
            yield Label(id="closing")
        yield Throughput("Trials a second, as you watch", id="lately")
        yield Throughput("Requests a second, from the first to the last", id="whole")

    def list_runs(self, statuses: list[RunStatus], wanted: int | None) -> None:
        """The cursor stays on its run. At first it goes to `wanted`, or to the latest running."""
        self._rates.record(statuses)
        before, chosen = self._statuses, self.chosen
        self._statuses = statuses[::-1]
        if self._statuses == before:
            return
        # Of hundreds of runs, one or two have moved.
        kept = {s.run: (s, row) for s, row in zip(before or (), self._list.table.rows, strict=True)}
        rows = (
            kept[s.run][1] if s.run in kept and kept[s.run][0] == s else run_row(s)
            for s in self._statuses
        )
        run = chosen.run if chosen else wanted
        ranks = [(s.run == run, s.status == "running") for s in self._statuses]
        cursor = ranks.index(max(ranks)) if ranks else 0
        self._list.show(TextTable(COLUMNS, rows), cursor=cursor, note=NO_RUNS)

    def choose(self) -> None:
        runs = self._statuses or []

        def move(place: int | None) -> None:
            numbers = [status.run for status in self._statuses or ()]
            if place is not None and runs[place].run in numbers:
                self._list.action_move(numbers.index(runs[place].run) - self._list.cursor)

        labels = [f"#{s.run} {s.study}, {s.status}" for s in runs]
        self.app.push_screen(Chooser("Run", labels, self._list.cursor), move)

    def change_run(self) -> None:
        self._traffic.load(read_traffic)
        self._show_traffic(Traffic([], 0, []))
        self._subgroups.load(read_closing)
        self._show_closing([])
        self.set_class(self.status is not None, "-run")
        if status := self.status:
            self.query_one("#run").border_title = line(f"Run {status.run}: {status.study}")
            self.keep_up(status)

    def keep_up(self, status: RunStatus) -> None:
        lines = details(status, self._rates.standstills(status), self.app.size.width - 5)
        self.query_one("#models", Label).show(lines)
        self.set_class(status.active, "-moving")
        if status.active:
            self.query_one("#lately", Throughput).show(self._rates.rates(status.run), SECONDS)
        self._traffic.keep_up(read_traffic, status)
        # A run with no precision has no rows at first, and never will.
        if self.query_one("#closing").display:
            self._subgroups.keep_up(read_closing, status)

    def _show_closing(self, rows: list[Row]) -> None:
        label = self.query_one("#closing", Label)
        label.display = bool(rows)
        label.show(closing_lines(rows))

    def _show_traffic(self, traffic: Traffic) -> None:
        self.query_one("#whole", Throughput).show(traffic.rates, traffic.seconds)
        self.query_one("#errors", Label).show(error_lines(traffic.errors))

    def _fail(self, cause: str) -> None:
        self.query_one("#errors", Label).show(text(cause, BAD))
