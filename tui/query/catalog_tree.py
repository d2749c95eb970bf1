"""The views and their columns, beside the SQL editor."""

from contextlib import suppress
from typing import NamedTuple

from rich.text import Text
from textual.widgets import Tree

from doxa.client.connection import Client
from doxa.sql.catalog import Definition, definitions
from doxa.tui.widgets.styled import line
from doxa.verdict.parts import grouped


class CatalogEntry(NamedTuple):
    name: str
    meaning: str
    type: str = ""


Catalog = dict[CatalogEntry, list[CatalogEntry]]


def read_catalog(client: Client) -> Catalog:
    """The public views, and any views and tables that the user has made in the file."""
    rows = client.sql(
        """select table_name, column_name as name, lower(data_type) as type from duckdb_columns()
        where schema_name = 'main' and not internal order by table_name, column_index"""
    ).to_pylist()
    own, catalog = {definition.name: definition for definition in definitions()}, {}
    for (name,), columns in grouped(rows, "table_name").items():
        view = own.get(name)
        if not (view and view.internal):
            entries = [
                CatalogEntry(c["name"], _meaning(view, c["name"]), c["type"]) for c in columns
            ]
            catalog[CatalogEntry(name, view.description if view else "")] = entries
    return catalog


def _meaning(view: Definition | None, column: str) -> str:
    with suppress(KeyError):  # a file keeps an older version's views until a daemon opens it
        return view.meaning(column) if view else ""
    return ""


class CatalogTree(Tree[CatalogEntry]):
    BORDER_TITLE = "Views"

    def __init__(self) -> None:
        super().__init__("views", id="catalog", classes="panel")
        self.show_root, self.guide_depth, self.auto_expand = False, 2, False

    def show(self, catalog: Catalog) -> None:
        self.clear()
        for view, columns in catalog.items():
            node = self.root.add(Text(line(view.name).plain), view)
            for column in columns:
                node.add_leaf(Text(line(column.name).plain), column)

    def key_right(self) -> None:
        if self.cursor_node:
            self.cursor_node.expand()

    def key_left(self) -> None:
        if node := self.cursor_node:
            view = node if node.children or node.parent is None else node.parent
            self.move_cursor(view.collapse())
