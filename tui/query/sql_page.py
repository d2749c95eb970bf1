"""The SQL page: an editor, the views, and the result."""

import asyncio
from contextlib import suppress
from functools import partial

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Static, Tree

from doxa.client.connection import Client
from doxa.errors import DoxaError
from doxa.tabular import save
from doxa.text import count, literal
from doxa.tui.dialogs.chooser import Chooser
from doxa.tui.dialogs.forms import Confirm, Field, Form
from doxa.tui.dialogs.notices import Viewer, announce
from doxa.tui.pages import Loader, Page
from doxa.tui.query.catalog_tree import Catalog, CatalogEntry, CatalogTree, read_catalog
from doxa.tui.query.editor import Editor, PastQueries
from doxa.tui.query.query_result import QueryResult, export_path, run_query
from doxa.tui.widgets.styled import BAD, MUTED, Label, joined, line, text
from doxa.tui.widgets.text_table import TableView

FIRST = """select model, arm, question, metric, value
from metrics
where run = {run} and group_by = 'all'
order by all"""
HINT = (
    "Tab goes to the result and the views, where → lists a view's columns and Enter puts a name "
    "in the query. In the query, → takes a suggested name."
)


class SqlPage(Page):
    BINDINGS = [
        Binding(
            "ctrl+r,ctrl+enter,f5", "run", "Run", tooltip="Run the query, or its selected part"
        ),
        Binding(
            "escape", "escape", "Stop or leave", tooltip="Cancel the query, or leave the editor"
        ),
        Binding("ctrl+o", "history", "History", tooltip="Choose an earlier query"),
        Binding("ctrl+s", "export", "Export", tooltip="Save the result as CSV, JSON or Parquet"),
    ]

    def compose(self) -> ComposeResult:
        self._result: QueryResult | None = None
        self._history = PastQueries(self.home)
        self._queries = Loader(self, self._show, self._fail)
        self._catalogs = Loader(self, self._show_catalog, self._fail)
        with Horizontal():
            with Vertical(id="work"):
                yield Editor()
                yield TableView("Result", id="result", note="Ctrl+R runs the query.")
                with VerticalScroll(id="problem", classes="panel") as problem:
                    problem.border_title = "The query failed"
                    yield Static()
            yield CatalogTree()
        yield Label(text(HINT, MUTED), id="meaning")

    def take_focus(self) -> None:
        editor = self.query_one(Editor).focus()
        if not self.query_one(CatalogTree).root.children:
            self._catalogs.start(read_catalog)
            editor.text = editor.text or FIRST.format(run=self.status.run if self.status else 1)
            editor.move_cursor(editor.document.end)

    def on_tree_node_highlighted(self, event: Tree.NodeHighlighted[CatalogEntry]) -> None:
        if entry := event.node.data:
            parts = line(entry.name, "bold"), line(entry.type, MUTED), text(entry.meaning)
            self.query_one("#meaning", Label).show(joined("  ", *parts))

    def on_tree_node_selected(self, event: Tree.NodeSelected[CatalogEntry]) -> None:
        if entry := event.node.data:
            self.query_one(Editor).focus().insert(literal(entry.name))

    def on_table_view_opened(self, event: TableView.Opened) -> None:
        if self._result:
            self.app.push_screen(Viewer(f"Row {event.row + 1}", self._result.record(event.row)))

    def action_run(self) -> None:
        editor = self.query_one(Editor)
        if query := (editor.selected_text or editor.text).strip():
            self._note("Running… Esc cancels.")
            self._queries.start(partial(self._run, query))

    def action_escape(self) -> None:
        editor = self.query_one(Editor)
        if self._queries.busy:
            self._queries.cancel()
            self._note("The query was cancelled.")
        elif editor.has_focus:
            self.screen.focus_next()
        else:
            editor.focus()

    def action_history(self) -> None:
        self.run_worker(announce(self.app, self._recall()))

    def action_export(self) -> None:
        self.run_worker(announce(self.app, self._export()))

    def _run(self, query: str, client: Client) -> QueryResult:
        with suppress(OSError, DoxaError):  # a home that cannot be written can still be read
            self._history.add(query)
        return run_query(query, client)

    async def _recall(self) -> None:
        queries = await asyncio.to_thread(self._history.latest_first)
        chooser = Chooser("Earlier queries", [" ".join(query.split()) for query in queries])
        if (place := await self.app.push_screen_wait(chooser)) is not None:
            editor = self.query_one(Editor).focus()
            # An edit, so that Ctrl+Z brings back what was there.
            editor.replace(queries[place], (0, 0), editor.document.end)
            editor.move_cursor(editor.document.end)

    async def _export(self) -> str | None:
        if not (result := self._result):
            return "There is no result to export. Run a query first."
        rows, field = count(len(result.rows), "row"), Field("File", "query.csv", export_path)
        form = Form(f"Export {rows}", "End it with .csv, .json or .parquet.", {"file": field})
        if not (values := await self.app.push_screen_wait(form)):
            return None
        path = values["file"].expanduser().absolute()
        question = Confirm(f"{path} exists. Replace it?", "Replace it", "Keep it")
        if path.exists() and not await self.app.push_screen_wait(question):
            return None
        await asyncio.to_thread(save, [result.rows], path)
        return f"Wrote {rows} to {path}"

    def _show_catalog(self, catalog: Catalog) -> None:
        self.query_one(CatalogTree).show(catalog)
        columns = (column for columns in catalog.values() for column in columns)
        self.query_one(Editor).learn(entry.name for entry in (*catalog, *columns))

    def _show(self, result: QueryResult) -> None:
        self._result, view = result, self.query_one(TableView)
        view.show(result.table, cursor=0, note="There are no rows.")
        view.border_subtitle = result.summary()

    def _note(self, note: str) -> None:
        self._result, view = None, self.query_one(TableView)
        self.remove_class("-failed")
        view.clear(note)
        view.border_subtitle = ""

    def _fail(self, cause: str) -> None:
        self.query_one("#problem Static", Static).update(text(cause, BAD))
        self.add_class("-failed")
