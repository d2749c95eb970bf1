"""All runs, and how the chosen one is going."""

from datetime import datetime
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content

from doxa.client.status import RunStatus
from doxa.text import dollars, duration
from doxa.tui.dialogs.chooser import Chooser
from doxa.tui.loader import Loader
from doxa.tui.runs import run_lines as progress
from doxa.tui.runs.pace import SECONDS, Pace
from doxa.tui.runs.steering import STEERING
from doxa.tui.runs.throughput import Throughput
from doxa.tui.runs.traffic import Traffic, read_traffic
from doxa.tui.widgets.grid import Grid
from doxa.tui.widgets.label import Label
from doxa.tui.widgets.pane import NO_RUNS, Pane
from doxa.tui.widgets.sheet import Column, Sheet
from doxa.tui.widgets.styled import BAD, CAUTION, MUTED, TONES, gauge, joined, line, text, word

COLUMNS = (
    Column("run", right=True),
    Column("study", elastic=True),
    Column("status"),
    Column("progress"),
    Column("left", right=True),
    Column("cost", right=True),
    Column("task", spare=True),
    Column("trials", right=True, spare=True),
    Column("started", spare=True),
    Column("models", elastic=True, spare=True),
)


class RunsPane(Pane):
    BINDINGS = [Binding(key.key, f"app.{key.action}", key.description) for key in STEERING]

    @property
    def chosen(self) -> RunStatus | None:
        """Read off the cursor, so that a key typed right after an arrow means the new run."""
        return self._statuses[self.query_one(Grid).cursor] if self._statuses else None

    def compose(self) -> ComposeResult:
        self._statuses: list[RunStatus] | None = None
        self._pace = Pace()
        self._traffic = Loader(self, self.home, self._show_traffic, self._fail, seconds=5)
        yield Grid(id="run-list")
        with VerticalScroll(id="run", classes="panel"):
            yield Label(id="models")
            yield Label(id="errors")
        yield Throughput(id="lately", classes="panel")
        yield Throughput(id="whole", classes="panel")

    def on_mount(self) -> None:
        self.query_one(Grid).border_title = "Runs"
        self.query_one("#lately").border_title = "Trials a second, as you watch"
        self.query_one("#whole").border_title = "Requests a second, from the first to the last"
        self.query_one(Grid).show(Sheet(), note="Reading the runs…")

    def list_runs(self, statuses: list[RunStatus], wanted: int | None) -> None:
        """The cursor stays on its run. At first it goes to `wanted`, or to the latest running."""
        self._pace.record(statuses)
        grid, before, chosen = self.query_one(Grid), self._statuses, self.chosen
        self._statuses = statuses[::-1]
        if self._statuses == before:
            return
        # Of hundreds of runs, one or two have moved.
        kept = {s.run: (s, row) for s, row in zip(before or (), grid.sheet.rows, strict=True)}
        rows = (
            kept[s.run][1] if s.run in kept and kept[s.run][0] == s else _row(s)
            for s in self._statuses
        )
        run = chosen.run if chosen else wanted
        ranks = [(s.run == run, s.status == "running") for s in self._statuses]
        grid.show(
            Sheet(COLUMNS, rows), cursor=ranks.index(max(ranks)) if ranks else 0, note=NO_RUNS
        )

    def choose(self) -> None:
        runs, grid = self._statuses or [], self.query_one(Grid)

        def move(place: int | None) -> None:
            numbers = [status.run for status in self._statuses or ()]
            if place is not None and runs[place].run in numbers:
                grid.action_move(numbers.index(runs[place].run) - grid.cursor)

        labels = [f"#{s.run} {s.study}, {s.status}" for s in runs]
        self.app.push_screen(Chooser("Run", labels, grid.cursor), move)

    def change_run(self) -> None:
        self._traffic.cancel()
        self._show_traffic(Traffic([], 0, []))
        self.set_class(self.status is not None, "-run")
        if status := self.status:
            title = f"Run {status.run}: {status.study}"
            self.query_one("#run").border_title = line(title)
            self._traffic.load(partial(read_traffic, status), status)
            self.keep_up(status)

    def keep_up(self, status: RunStatus) -> None:
        label = self.query_one("#models", Label)
        label.show(
            progress.details(status, self._pace.standstills(status), self.app.size.width - 5)
        )
        self.set_class(status.active, "-moving")
        if status.active:
            self.query_one("#lately", Throughput).show(self._pace.rates(status.run), SECONDS)
        self._traffic.keep_up(partial(read_traffic, status), status)

    def _show_traffic(self, traffic: Traffic) -> None:
        self.query_one("#whole", Throughput).show(traffic.rates, traffic.seconds)
        errors = [
            joined(
                " ",
                line(f"{row['times']:,} ×", BAD),
                line(f"{row['model']}: {row['error']}"),
                line(f"(last at {datetime.fromtimestamp(row['latest']):%d %b %H:%M:%S})", MUTED),
            )
            for row in traffic.errors
        ]
        heading = [text("\nRequests that got no reply", "bold")] if errors else []
        self.query_one("#errors", Label).show(joined("\n", *heading, *errors))

    def _fail(self, cause: str) -> None:
        self.query_one("#errors", Label).show(text(cause, BAD))


def _row(status: RunStatus) -> list[object]:
    share, left = progress.share_done(status), progress.seconds_left(status)
    held = line(" ▲", CAUTION) if progress.is_held_up(status) else Content()
    return [
        status.run,
        status.study,
        word(status.status) + held,
        gauge(share, 12, TONES.get(status.status, MUTED)) + f" {progress.percent(share):>4}",
        duration(left) if left else None,
        dollars(status.cost) if status.cost else None,
        line(status.task, MUTED),
        f"{sum(model.done for model in status.asked):,}",
        line(f"{datetime.fromisoformat(status.created_at).astimezone():%d %b %H:%M}", MUTED),
        line(", ".join(model.model for model in status.asked), MUTED),
    ]
