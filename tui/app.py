"""The monitor: five pages about one chosen run, and the keys that work on all of them."""

import logging
from collections.abc import Iterable
from functools import partial
from typing import Any

from textual.actions import parse
from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.theme import Theme
from textual.widgets import ContentSwitcher

from doxa.client.connection import Client
from doxa.client.home import Home
from doxa.client.status import RunStatus
from doxa.tui.bars import PAGES, KeyBar, TopBar
from doxa.tui.dialogs.notices import Viewer, Warnings, announce, described, key_list
from doxa.tui.effects.effects_page import EffectsPage
from doxa.tui.link import Link, Update
from doxa.tui.pages import Page
from doxa.tui.query.sql_page import SqlPage
from doxa.tui.replies.replies_page import RepliesPage
from doxa.tui.results.results_page import ResultsPage
from doxa.tui.runs.controls import STEERING, Steering, applies
from doxa.tui.runs.runs_page import RunsPage
from doxa.tui.widgets.styled import Label, text
from doxa.tui.widgets.text_table import TableView

DARK = "textual-dark"
LIGHT = Theme(
    "doxa-light",
    primary="#2f7de1",
    secondary="#8f6fe8",
    accent="#ff9d2e",
    warning="#e89b00",
    error="#f0506e",
    success="#2fb866",
    foreground="#1c2128",
    background="#e6e9ed",
    surface="#ffffff",
    panel="#e6e9ed",
    dark=False,
    variables={"footer-key-foreground": "#1a5fb4", "text-accent": "#dd7400"},
)
GENERAL = [
    *(
        Binding(str(key), f"page('{page}')", name, show=False, tooltip=f"Go to the page {name}")
        for key, (page, name) in enumerate(PAGES.items(), 1)
    ),
    Binding("o", "choose_run", "Choose run", show=False, tooltip="Choose another run"),
    Binding("d", "toggle_dark", "Light or dark", show=False, tooltip="Switch light and dark"),
    Binding("question_mark,f1", "help", "Help", tooltip="List the keys"),
    Binding("q", "quit", "Quit", tooltip="Close the monitor. Runs go on"),
]


class Monitor(App[None]):
    TITLE = "Doxa"
    CSS_PATH = "monitor.tcss"
    AUTO_FOCUS = "Input, .dialog, #run-list"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (140, "-wide")]
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]
    BINDINGS = [*STEERING, *GENERAL]

    def __init__(self, home: Home, run: int | None = None, *, light: bool = False) -> None:
        """With no `run` it opens on the latest that is running, or else on the latest."""
        super().__init__()
        self.animation_level = "none"  # each frame costs time over SSH
        self.register_theme(LIGHT)
        self.theme = LIGHT.name if light else DARK
        for theme in self.available_themes.values():
            if theme.ansi:  # plots and shades need colours that can be mixed
                self.unregister_theme(theme.name)
        self._home, self._wanted = home, run
        self._live = False
        self._link = Link(home, self.post_message)
        self._switcher = ContentSwitcher(initial="runs")
        self._runs = RunsPage(home, "runs")
        others = ResultsPage(home, "results"), RepliesPage(home, "replies"), SqlPage(home, "sql")
        pages = self._runs, *others, EffectsPage(home, "effects")
        self.pages = {str(page.id): page for page in pages}
        self._bar, self._trouble = TopBar(), Label(id="trouble")
        self._warnings = Warnings(self)
        self._allowed: object = None

    @property
    def status(self) -> RunStatus | None:
        return self._runs.chosen

    @property
    def page(self) -> Page:
        return self.pages[self._switcher.current or "runs"]

    def compose(self) -> ComposeResult:
        yield self._bar
        yield self._trouble
        with self._switcher:
            yield from self.pages.values()
        yield KeyBar()

    def on_mount(self) -> None:
        logging.getLogger("doxa").addHandler(self._warnings)
        self._link.start()

    def on_unmount(self) -> None:
        self._link.close()
        logging.getLogger("doxa").removeHandler(self._warnings)

    def on_update(self, update: Update) -> None:
        if not self.is_running:  # its widgets are being taken down
            return
        self._live = update.live
        if update.statuses or not update.trouble:
            self._runs.list_runs(update.statuses, self._wanted)
        self._trouble.display = bool(update.trouble)
        self._trouble.show(text(update.trouble or ""))
        self._draw()

    def on_table_view_moved(self, event: TableView.Moved) -> None:
        if event.view.parent is self._runs and self.is_running:
            self._draw()

    def on_table_view_opened(self, event: TableView.Opened) -> None:
        if event.view.parent is self._runs:
            self.action_page("results")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return applies(str(parameters[0]), self.status) if action == "steer" else True

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for key in described([*self.page.BINDINGS, *self.BINDINGS]):
            owner = self if key in described(self.BINDINGS) else self.page
            if self.check_action(*parse(key.action)[1:]):
                hint = f"{key.tooltip} ({self.get_key_display(key)})"
                action = partial(self.run_action, key.action, owner)
                yield SystemCommand(key.description, hint, action)
        yield SystemCommand("Theme", "Choose other colours", self.action_change_theme)

    def action_page(self, page: str) -> None:
        self._switcher.current = page
        self._draw()
        self.page.take_focus()

    def action_steer(self, command: str) -> None:
        if self.status:
            steering = Steering(self, Client(self._home), self.status)
            self.run_worker(announce(self, getattr(steering, command)()))

    def action_choose_run(self) -> None:
        self._runs.choose()

    def action_toggle_dark(self) -> None:
        self.theme = LIGHT.name if self.current_theme.dark else DARK

    def action_help(self) -> None:
        sections: dict[str, Iterable[BindingType]] = {"Everywhere": GENERAL, "The run": STEERING}
        sections |= {PAGES[name]: page.BINDINGS for name, page in self.pages.items()}
        self.push_screen(Viewer("Keys", key_list(sections, self.get_key_display)))

    def _draw(self) -> None:
        self._bar.show(self.page.id or "", self.status, live=self._live)
        self.page.follow(self.status)
        allowed = [self.check_action(*parse(key.action)[1:]) for key in STEERING]
        if allowed != self._allowed:
            self._allowed = allowed
            self.screen_stack[0].refresh_bindings()
