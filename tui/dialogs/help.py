"""The help screen's text, made from the bindings so that it cannot fall behind them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from textual.binding import Binding, BindingType
from textual.content import Content

from doxa.tui.widgets.styled import KEY, MUTED, joined, text

MOVING = """\
Arrows, j, k, Page Up, Page Down, Home and End move in a table, and Enter opens its row. Tab goes \
to the next panel. Ctrl+P opens the command palette. In the SQL editor letters are typed, so press \
Esc first."""


def described(bindings: Iterable[BindingType]) -> list[Binding]:
    """Those with a tooltip, each under its first key."""
    found = (key for key in bindings if isinstance(key, Binding) and key.tooltip)
    return [replace(key, key=key.key.split(",")[0]) for key in found]


def key_list(
    sections: Mapping[str, Iterable[BindingType]], name: Callable[[Binding], str]
) -> Content:
    blocks = [text(MOVING, MUTED)]
    for title, bindings in sections.items():
        rows = [
            Content.assemble((f"{name(key):>5}  ", KEY), key.tooltip) for key in described(bindings)
        ]
        blocks += [joined("\n", text(title, "bold"), *rows)] if rows else []
    return joined("\n\n", *blocks)
