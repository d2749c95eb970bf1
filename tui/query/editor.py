"""Writing a query: an editor that suggests names, and the queries that were run before."""

import re
from collections.abc import Iterable
from contextlib import suppress

import orjson
from rich.style import Style
from textual.widgets import TextArea
from textual.widgets.text_area import TextAreaTheme

from doxa.client.home import Home

LIGHT = TextAreaTheme(
    "light",
    syntax_styles={
        "keyword": Style(color="#8250df"),
        "keyword.operator": Style(color="#8250df"),
        "type": Style(color="#1a5fb4"),
        "string": Style(color="#116329"),
        "number": Style(color="#b35900"),
        "comment": Style(color="#6e7781"),
    },
)
_WORD = re.compile(r"\w{2,}\Z")
MAX_SHOWN = 500


class Editor(TextArea):
    BORDER_TITLE = "Query"
    _names: tuple[str, ...] = ()

    def __init__(self) -> None:
        super().__init__(language="sql", id="editor", classes="panel", highlight_cursor_line=False)
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.register_theme(LIGHT)
        self.watch(self.app, "theme", self._match_theme)

    def learn(self, names: Iterable[str]) -> None:
        self._names = tuple(name for name in dict.fromkeys(names) if name.isidentifier())

    def update_suggestion(self) -> None:
        row, column = self.cursor_location
        text = self.document[row]
        typed = _WORD.search(text[max(0, column - 40) : column]) if column == len(text) else None
        start = typed[0] if typed and typed[0] not in self._names else None
        endings = (name[len(start) :] for name in self._names if start and name.startswith(start))
        self.suggestion = next(endings, "")

    def _match_theme(self) -> None:
        self.theme = "css" if self.app.current_theme.dark else LIGHT.name


class PastQueries:
    """Kept in the home, for the next time and for other monitors."""

    def __init__(self, home: Home) -> None:
        self._home, self._file = home, home.folder / "queries.jsonl"

    def add(self, query: str) -> None:
        with self._home.appending(self._file) as file:
            file.write(orjson.dumps(query, option=orjson.OPT_APPEND_NEWLINE))

    def latest_first(self) -> list[str]:
        queries = []
        for row in self._file.read_bytes().splitlines() if self._file.exists() else ():
            with suppress(orjson.JSONDecodeError):  # a full disk can leave half a line
                queries.append(str(orjson.loads(row)))
        return list(dict.fromkeys(reversed(queries)))[:MAX_SHOWN]
