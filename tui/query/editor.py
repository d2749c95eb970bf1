"""The SQL editor, which suggests the names of views and columns."""

import re
from collections.abc import Iterable

from rich.style import Style
from textual.widgets import TextArea
from textual.widgets.text_area import TextAreaTheme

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
