"""The first line: the pages, the chosen run, and whether a daemon is there."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.style import Style

from doxa.client.status import RunStatus
from doxa.tui.runs.run_lines import percent, share_done
from doxa.tui.widgets.label import Label
from doxa.tui.widgets.styled import BAD, GOOD, MUTED, joined, line, word

PAGES = {"runs": "Runs", "results": "Results", "replies": "Replies", "sql": "SQL"}
MAX_STUDY = 40


class TopBar(Horizontal):
    def compose(self) -> ComposeResult:
        yield Label(id="pages")
        yield Label(id="chosen")

    def on_mount(self) -> None:
        self.query_one("#pages", Label).auto_links = False

    def show(self, page: str, status: RunStatus | None, *, live: bool) -> None:
        tabs = [_tab(key, name, name == page) for key, name in enumerate(PAGES, 1)]
        self.query_one("#pages", Label).show(Content.assemble(*tabs))
        label = self.query_one("#chosen", Label)
        missed = status and status.status == "running"
        parts = [line("● live", GOOD) if live else line("○ no daemon", BAD if missed else MUTED)]
        if status:
            state = word(status.status)
            if status.status != "complete":
                state += f" {percent(share_done(status))}"
            room = label.size.width - state.cell_length - parts[0].cell_length - 4
            name = line(f"#{status.run} {status.study}", "bold")
            parts[:0] = name.truncate(min(max(room, 4), MAX_STUDY), ellipsis=True), state
        label.show(joined("  ", *parts))


def _tab(key: int, name: str, active: bool) -> Content:
    if active:
        tab = line(f" {key} {PAGES[name]} ", "bold $block-cursor-foreground on $primary")
    else:
        tab = Content.assemble((f" {key} ", MUTED), f"{PAGES[name]} ")
    return tab.stylize(Style.from_meta({"@click": f"app.page('{name}')"}))
