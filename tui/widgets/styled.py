"""Small pieces of styled text. All text from models and files comes to the screen through here."""

from textual.content import Content
from textual.widgets import Static

from doxa.text import literal
from doxa.verdict.parts import Results, Row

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


def subgroup_name(results: Results, row: Row) -> str:
    """For a row of `listed_subgroups`."""
    # Where a long name is cut short, the values must stay.
    if row["crossed"] and not results.short_subgroup(row):
        return f"{row['group_value']} ({row['group_by']})"
    return results.subgroup(row)


def hanging(lead: Content, body: Content, width: int) -> Content:
    """The body after the lead, wrapped so that its lines begin below each other."""
    indent = lead.cell_length
    lines = body.wrap(max(width - indent, 1))
    return lead + Content("\n" + " " * indent).join(part.rstrip() for part in lines)


def gauge(share: float, width: int, style: str = ACCENT) -> Content:
    full, half = divmod(int(2 * width * min(max(share, 0), 1)), 2)
    return Content.assemble(("━" * full + "╸" * half, style), ("━" * (width - full - half), TRACK))


def joined(separator: str, *parts: Content | None) -> Content:
    return Content.styled(separator, MUTED).join(part for part in parts if part)


class Label(Static):
    """Text that is set often and changes seldom."""

    def show(self, content: Content) -> None:
        """Draw only if the text changed, and lay the screen out only if its height may have."""
        before = self.content
        if not (isinstance(before, Content) and before.is_same(content)):
            self.update(content, layout=self._shape(before) != self._shape(content))

    def _shape(self, content: object) -> object:
        if not isinstance(content, Content):
            return None
        return [row.cell_length > self.size.width and row.plain for row in content.split()]
