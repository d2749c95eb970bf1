"""The live feed of replies."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from doxa.client.status import RunStatus
from doxa.tui.dialogs.chooser import Picker
from doxa.tui.dialogs.notices import Viewer
from doxa.tui.pages import NO_RUNS, Loader, Page
from doxa.tui.replies.feed import BATCH, Feed, Filter, read_feed, read_subgroups
from doxa.tui.replies.trial import read_trial
from doxa.tui.widgets.styled import BAD, MUTED, text
from doxa.tui.widgets.text_table import TableView, TextTable
from doxa.verdict.parts import Row

ALL = {None: "all"}
STATUSES = ("ok", "unusable", "off_target", "refused", "empty", "truncated", "failed", "missing")
AHEAD = 20
"""Older rows are fetched when the cursor is this near the last."""


class RepliesPage(Page):
    BINDINGS = [
        Binding("s", "pick('status')", "Status", tooltip="Show one status only"),
        Binding("m", "pick('model')", "Model", tooltip="Show one model only"),
        Binding("g", "pick('subgroup')", "Subgroup", tooltip="Show one subgroup only"),
        Binding("f", "latest", "Follow", tooltip="Go back to the latest reply, and follow"),
    ]

    def compose(self) -> ComposeResult:
        self._rows: list[Row] = []
        self._more = False
        self._latest = Loader(self, self._show_latest, self._clear)
        self._older = Loader(self, self._show_older, self._clear)
        self._subgroups = Loader(self, self._offer_subgroups, self._clear)
        with Horizontal(classes="pickers"):
            yield from (Picker("s", "status"), Picker("m", "model"), Picker("g", "subgroup"))
        self._view = TableView("Replies, the latest first", id="feed")
        yield self._view

    def on_mount(self) -> None:
        self.change_run()

    def change_run(self) -> None:
        models = {model.model: model.model for model in self.status.asked} if self.status else {}
        self.query_one("#status", Picker).offer(ALL | {name: name for name in STATUSES})
        self.query_one("#model", Picker).offer(ALL | models)
        self._offer_subgroups({})
        self._subgroups.load(read_subgroups)
        self.on_picker_changed()

    def keep_up(self, status: RunStatus) -> None:
        # Rows must not move from under someone who is reading them.
        if not self._view.cursor and self.screen.is_active:
            self._latest.keep_up(partial(read_feed, self._filter(), None), status)

    def on_picker_changed(self) -> None:
        self._clear("Reading the replies…" if self.status else NO_RUNS)
        self.action_latest()

    def on_table_view_moved(self, event: TableView.Moved) -> None:
        self._show_place()
        near_end = event.row > len(self._rows) - AHEAD
        if near_end and self._more and not self._older.busy:
            last = self._rows[-1]["place"]
            self._older.load(partial(read_feed, self._filter(), last))

    def on_table_view_opened(self, event: TableView.Opened) -> None:
        model, trial = (self._rows[event.row][name] for name in ("model", "trial"))
        viewer = Viewer(f"Trial {trial} of {model}", text("Reading it…", MUTED))
        loader = Loader(self, viewer.show, lambda why: viewer.show(text(why, BAD)))
        self.app.push_screen(viewer, lambda _: loader.cancel())
        loader.load(partial(read_trial, model, trial))

    def action_latest(self) -> None:
        self._older.cancel()
        self._view.action_move(-len(self._rows))
        self._latest.load(partial(read_feed, self._filter(), None))

    def _filter(self) -> Filter:
        return Filter(*(picker.value for picker in self.query(Picker)))

    def _offer_subgroups(self, names: dict[tuple[str, str], str]) -> None:
        self.query_one("#subgroup", Picker).offer(ALL | names)

    def _show_latest(self, feed: Feed) -> None:
        if self._view.cursor:
            self._latest.forget()
        elif feed.rows != self._rows or not feed.rows:
            self._older.cancel()
            self._show(feed, more=len(feed.rows) == BATCH)

    def _show_older(self, feed: Feed) -> None:
        table = TextTable(feed.table.columns, self._view.table.rows + feed.table.rows)
        self._show(Feed(self._rows + feed.rows, table), more=len(feed.rows) == BATCH)

    def _show(self, feed: Feed, *, more: bool) -> None:
        self._rows, self._more = feed.rows, more
        none = "No reply fits these filters." if any(self._filter()) else "There are no replies."
        self._view.show(feed.table, note=none)
        self._show_place()

    def _show_place(self) -> None:
        place = "held; f follows again" if self._view.cursor else "enter opens a reply"
        if self._view.border_subtitle != place:
            self._view.border_subtitle = place

    def _clear(self, note: str) -> None:
        self._rows = []
        self._view.clear(note)
