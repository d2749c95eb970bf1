"""The screen's first and last lines."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.style import Style

from doxa.client.status import RunStatus
from doxa.tui.runs.run_lines import percent, share_done
from doxa.tui.widgets.styled import BAD, GOOD, KEY, MUTED, Label, joined, line, word
from doxa.tui.widgets.text_table import span

PAGES = {
    "runs": "Runs",
    "results": "Results",
    "replies": "Replies",
    "sql": "SQL",
    "effects": "Effects",
}
MAX_STUDY = 40


class TopBar(Horizontal):
    """The pages, the chosen run, and whether a daemon is there."""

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


class KeyBar(Label):
    """The keys that work here and now. Textual's Footer mounts a widget for each key whenever the
    focus moves, which took longer than drawing a whole page."""

    def on_mount(self) -> None:
        self.auto_links = False
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.on_resize())

    def on_resize(self) -> None:
        active = [found.binding for found in self.screen.active_bindings.values()]
        shown = [key for key in active if key.show or key.key == self.app.COMMAND_PALETTE_BINDING]
        # An action with several keys shows its first.
        keys = [
            Content.assemble(
                (self.app.get_key_display(key), KEY), f" {key.description.capitalize()}"
            ).stylize(Style.from_meta({"@click": f"app.simulate_key({key.key!r})"}))
            for place, key in enumerate(shown)
            if key.action not in (earlier.action for earlier in shown[:place])
        ]
        while span([key.cell_length for key in keys]) > self.size.width > 0:
            keys.pop()
        self.show(Content("  ").join(keys))
