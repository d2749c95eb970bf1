"""All runs, and how the chosen one is going."""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.message import Message

from doxa.daemon.status import RunStatus
from doxa.text import dollars, duration
from doxa.tui import progress
from doxa.tui.grid import Grid
from doxa.tui.label import Label
from doxa.tui.loader import Loader
from doxa.tui.marks import BAD, CAUTION, MUTED, TONES, gauge, joined, line, text, word
from doxa.tui.pace import SECONDS, Pace
from doxa.tui.pane import NO_RUNS, Pane
from doxa.tui.sheet import Column, Sheet
from doxa.tui.steering import STEERING
from doxa.tui.throughput import Throughput
from doxa.tui.traffic import Traffic, read_traffic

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

    @dataclass
    class Chosen(Message):
        run: int
        opened: bool = False

    def compose(self) -> ComposeResult:
        self._statuses: list[RunStatus] | None = None
        self.pace = Pace()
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

    def list_runs(self, statuses: list[RunStatus], chosen: int | None) -> None:
        grid, before = self.query_one(Grid), self._statuses
        self._statuses = statuses[::-1]
        sheet = grid.sheet
        if self._statuses != before:
            # Of hundreds of runs, one or two have moved.
            kept = {s.run: (s, row) for s, row in zip(before or (), sheet.rows, strict=True)}
            rows = (
                kept[s.run][1] if s.run in kept and kept[s.run][0] == s else _row(s)
                for s in self._statuses
            )
            sheet = Sheet(COLUMNS, rows)
        place = next((n for n, s in enumerate(self._statuses) if s.run == chosen), 0)
        if sheet is not grid.sheet or place != grid.cursor:
            grid.show(sheet, cursor=place, note=NO_RUNS)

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
        label.show(progress.details(status, self.app.size.width - 5))
        self.set_class(status.active, "-moving")
        if status.active:
            self.query_one("#lately", Throughput).show(self.pace.rates(status.run), SECONDS)
        self._traffic.keep_up(partial(read_traffic, status), status)

    def on_grid_moved(self, event: Grid.Moved) -> None:
        if self._statuses:
            self.post_message(self.Chosen(self._statuses[event.row].run))

    def on_grid_opened(self, event: Grid.Opened) -> None:
        if self._statuses:
            self.post_message(self.Chosen(self._statuses[event.row].run, opened=True))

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
