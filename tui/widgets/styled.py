"""Small pieces of styled text. All text from models and files comes to the screen through here."""

from textual.content import Content

from doxa.text import literal

MUTED = "$foreground 60%"
TRACK = "$foreground 18%"
GOOD, CAUTION, BAD, ACCENT = "$text-success", "$text-warning", "$text-error", "$text-primary"
KEY = "bold $footer-key-foreground"
TONES = {
    **dict.fromkeys(("complete", "ok", "better", "helps"), GOOD),
    **dict.fromkeys(("paused", "off_target", "refused", "empty", "truncated"), CAUTION),
    "missing": CAUTION,
    **dict.fromkeys(("incomplete", "failed", "worse", "hurts"), BAD),
    "running": ACCENT,
}
MAX_LINE = 200


def text(value: object, style: str = "") -> Content:
    """Never read as markup or as escape sequences."""
    shown = literal(value).expandtabs(4)
    return Content.styled(shown, style) if style else Content(shown)


def line(value: object, style: str = "") -> Content:
    """The beginning of the value, on one line."""
    whole = "" if value is None else str(value)
    start = whole[:MAX_LINE].replace("\r\n", "\n").replace("\n", "↵")
    return text(start + "…" * (len(whole) > MAX_LINE), style)


def word(state: str | None) -> Content:
    """A status or an outcome, in its colour."""
    return line(state, TONES.get(state or "", MUTED))


def gauge(share: float, width: int, style: str = ACCENT) -> Content:
    full, half = divmod(int(2 * width * min(max(share, 0), 1)), 2)
    return Content.assemble(("━" * full + "╸" * half, style), ("━" * (width - full - half), TRACK))


def joined(separator: str, *parts: Content | None) -> Content:
    return Content.styled(separator, MUTED).join(part for part in parts if part)
