"""The monitor's two sets of colours. The command palette offers Textual's others."""

from textual.theme import Theme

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
