"""The live feed of replies."""

from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal

from doxa.client.status import RunStatus
from doxa.tui.dialogs.picker import Picker
from doxa.tui.dialogs.viewer import Reader
from doxa.tui.loader import Loader
from doxa.tui.replies.feed import PAGE, Filter, Page, feed_sheet, read_page, read_subgroups
from doxa.tui.replies.trial import read_trial
from doxa.tui.results.subgroup_table import subgroup_name
from doxa.tui.widgets.grid import Grid
from doxa.tui.widgets.pane import NO_RUNS, Pane
from doxa.tui.widgets.sheet import Sheet
from doxa.tui.widgets.styled import BAD, MUTED, text

ALL = {None: "all"}
STATUSES = ("ok", "unusable", "off_target", "refused", "empty", "truncated", "failed", "missing")
AHEAD = 20
"""Older rows are fetched when the cursor is this near the last."""


class RepliesPane(Pane):
    BINDINGS = [
        Binding("s", "pick('status')", "Status", tooltip="Show one status only"),
        Binding("m", "pick('model')", "Model", tooltip="Show one model only"),
        Binding("g", "pick('subgroup')", "Subgroup", tooltip="Show one subgroup only"),
        Binding("f", "latest", "Follow", tooltip="Go back to the latest reply, and follow"),
    ]

    def compose(self) -> ComposeResult:
        self._page, self._more = Page([], []), False
        self._pages = Loader(self, self.home, self._show_latest, self._fail)
        self._older = Loader(self, self.home, self._show_older, self._fail)
        self._subgroups = Loader(self, self.home, self._offer_subgroups, self._fail)
        with Horizontal(classes="pickers"):
            yield from (Picker("s", "status"), Picker("m", "model"), Picker("g", "subgroup"))
        yield Grid(id="feed")

    def on_mount(self) -> None:
        self.query_one(Grid).border_title = "Replies, the latest first"
        self.change_run()

    def change_run(self) -> None:
        models = {model.model: model.model for model in self.status.asked} if self.status else {}
        self.query_one("#status", Picker).offer(ALL | {name: name for name in STATUSES}, None)
        self.query_one("#model", Picker).offer(ALL | models, None)
        self._offer_subgroups([])
        if self.status:
            self._subgroups.load(partial(read_subgroups, self.status))
        self.on_picker_changed()

    def keep_up(self, status: RunStatus) -> None:
        # Rows must not move from under someone who is reading them.
        if not self.query_one(Grid).cursor and self.screen.is_active:
            self._pages.keep_up(partial(read_page, status, self._filter(), None), status)

    def on_picker_changed(self) -> None:
        self._page = Page([], [])
        self.query_one(Grid).show(Sheet(), note="Reading the replies…" if self.status else NO_RUNS)
        self.action_latest()

    def on_grid_moved(self, event: Grid.Moved) -> None:
        self._show_place()
        near_end = event.row > len(self._page.rows) - AHEAD
        if self.status and near_end and self._more and not self._older.busy:
            last = self._page.rows[-1]["place"]
            self._older.load(partial(read_page, self.status, self._filter(), last))

    def on_grid_opened(self, event: Grid.Opened) -> None:
        if self.status:
            model, trial = (self._page.rows[event.row][key] for key in ("model", "trial"))
            reader = Reader(f"Trial {trial} of {model}", text("Reading it…", MUTED))
            loader = Loader(self, self.home, reader.show, lambda why: reader.show(text(why, BAD)))
            self.app.push_screen(reader, lambda _: loader.cancel())
            loader.load(partial(read_trial, self.status, model, trial))

    def action_latest(self) -> None:
        self._older.cancel()
        self._pages.cancel()
        self.query_one(Grid).action_move(-len(self._page.rows))
        if self.status:
            self._pages.load(partial(read_page, self.status, self._filter(), None), self.status)

    def _filter(self) -> Filter:
        return Filter(*(picker.value for picker in self.query(Picker)))

    def _offer_subgroups(self, subgroups: list[tuple[str, str]]) -> None:
        names = {subgroup: subgroup_name(*subgroup) for subgroup in subgroups}
        self.query_one("#subgroup", Picker).offer(ALL | names, None)

    def _show_latest(self, page: Page) -> None:
        if self.query_one(Grid).cursor:
            self._pages.forget()
        elif page.rows != self._page.rows or not page.rows:
            self._older.cancel()
            self._show(page, more=len(page.rows) == PAGE)

    def _show_older(self, page: Page) -> None:
        whole = Page(self._page.rows + page.rows, self._page.cells + page.cells, page.alike)
        self._show(whole, more=len(page.rows) == PAGE)

    def _show(self, page: Page, *, more: bool) -> None:
        self._page, self._more = page, more
        none = "No reply fits these filters." if any(self._filter()) else "There are no replies."
        self.query_one(Grid).show(feed_sheet(page), note=none)
        self._show_place()

    def _show_place(self) -> None:
        grid = self.query_one(Grid)
        place = "held; f follows again" if grid.cursor else "enter opens a reply"
        if grid.border_subtitle != place:
            grid.border_subtitle = place

    def _fail(self, cause: str) -> None:
        self._page = Page([], [])
        self.query_one(Grid).show(Sheet(), note=cause)
