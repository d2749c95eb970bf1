"""The task's own plot, for one subgroup."""

from textual.app import ComposeResult
from textual.containers import VerticalScroll
from textual.content import Content
from textual.geometry import Size
from textual.widgets import Static

from doxa.text import interval
from doxa.tui.results.plots import (
    PAST_ESTIMATE,
    SIDES,
    SURE,
    UP_TO_ESTIMATE,
    Curves,
    confusion_table,
    fidelity_chart,
    means_chart,
    shares_table,
)
from doxa.tui.widgets.styled import MUTED, joined, line, text
from doxa.tui.widgets.text_table import packed
from doxa.verdict.parts import Row

TITLES = {
    "shares": "Shares of the answers",
    "confusion": "Confusion matrix",
    "means": "Means by subgroup",
    "curves": "Fidelity",
}
SIDE_NAMES = {"truth": "people", "predicted": "model"}
ROWS_PER_OPTION = 3
"""Two bars and a space."""


class PlotView(VerticalScroll):
    _subject: tuple[str, list[Row], tuple[str, str]] = ("", [], ("all", "all"))
    _drawn_size = Size()

    def compose(self) -> ComposeResult:
        yield Static(id="legend")
        yield Static(id="bars")
        yield Curves()

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda _: self.call_later(self._draw))

    def on_resize(self) -> None:
        if self.size != self._drawn_size:
            self._draw()

    def show(self, kind: str, rows: list[Row], subgroup: tuple[str, str], name: str) -> None:
        """`rows` are those of all subgroups. With no `kind`, there is nothing to plot yet."""
        self._subject = kind, rows, subgroup
        self.border_title = line(f"{TITLES[kind]}: {name}" if kind else "Plot")
        self._draw()

    def _draw(self) -> None:
        self._drawn_size = self.size
        kind, rows, subgroup = self._subject
        own = [row for row in rows if (row["group_by"], row["group_value"]) == subgroup]
        bars, curves = self.query_one("#bars", Static), self.query_one(Curves)
        bars.display = bool(own) and kind in ("shares", "confusion")
        curves.display = bool(own) and not bars.display
        colours = self.app.theme_variables
        self.border_subtitle = _shares_key() if own and kind == "shares" else ""
        if not own:
            legend = text("There is no usable answer to plot yet.", MUTED)
        elif kind == "shares":
            spaced = ROWS_PER_OPTION * len(own) < self.app.size.height // 3
            bars.update(shares_table(own, colours, spaced=spaced))
            legend = Content()
        elif kind == "confusion":
            bars.update(confusion_table(own, colours, self.size))
            legend = text("Each row is a true option, split by what the model answered.", MUTED)
        else:
            chart = fidelity_chart(own) if kind == "curves" else means_chart(rows, own)
            curves.show(chart)
            keys = _means(own[0]) if kind == "means" else []
            keys.append(text(f"↑ {chart.y}", "bold"))
            keys += [_key(series.sign, series.colour, series.name) for series in chart.series]
            lines = packed([key.cell_length for key in keys], self.size.width)
            legend = joined("\n", *(joined("  ", *(keys[n] for n in row)) for row in lines))
        label = self.query_one("#legend", Static)
        label.display = bool(legend)
        label.update(legend)


def _shares_key() -> Content:
    """In the border, where it takes no row from a small terminal."""
    sides = (_key(SURE, SIDES[side], name) for side, name in SIDE_NAMES.items())
    return joined("  ", *sides, line(f"{UP_TO_ESTIMATE}{PAST_ESTIMATE} 95% interval"))


def _means(row: Row) -> list[Content]:
    return [
        line(f"{name} {interval(row[side], row[f'{side}_low'], row[f'{side}_high'])}")
        for side, name in SIDE_NAMES.items()
    ]


def _key(marker: str, colour: str, name: str) -> Content:
    return text(marker, f"${colour}") + line(f" {name}")
