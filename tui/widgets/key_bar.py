"""The last line: the keys that work here and now.

Textual's Footer mounts a widget for each key whenever the focus moves, which took longer than
drawing a whole page.
"""

from textual.content import Content
from textual.style import Style

from doxa.tui.widgets.label import Label
from doxa.tui.widgets.sheet import span
from doxa.tui.widgets.styled import KEY


class KeyBar(Label):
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
