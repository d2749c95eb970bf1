"""What all charts share: their look, their panels and legend, and their way into SVG."""

import io
import textwrap
import threading
import warnings
from collections.abc import Callable, Mapping
from functools import wraps
from itertools import count
from typing import Any, ParamSpec

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter
from rich.cells import cell_len

from doxa.text import literal

P = ParamSpec("P")
Style = dict[str, Any]

WIDTH = 8.6
"""Inches."""
# Okabe and Ito's colours, which stay apart in colour blindness. Markers keep them apart in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPXp"
GREYS = ("#333333", "#777777", "#555555", "#999999")
YARDSTICK_MARKERS = "Do^svp"
LOOK: dict[Any, Any] = {
    "svg.fonttype": "none",  # text stays text, which the reader's own fonts draw in any script
    "svg.hashsalt": "doxa",
    "text.parse_math": False,  # "$30,000 to $50,000" is no formula
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titleweight": "bold",
    "axes.titley": 1.0,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#888888",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.3,
    "xtick.color": "#888888",
    "ytick.color": "#888888",
    "xtick.labelcolor": "#222222",
    "ytick.labelcolor": "#222222",
    "figure.constrained_layout.use": True,
}
_DRAWING = threading.Lock()
"""Matplotlib's settings belong to the whole process."""


def as_svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    @wraps(draw)
    def drawn(*arguments: P.args, **options: P.kwargs) -> str:
        with _DRAWING, matplotlib.style.context(["default", LOOK]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            draw(*arguments, **options).savefig(
                text := io.StringIO(), format="svg", metadata=unsigned
            )
        svg = text.getvalue()
        return svg[svg.index("<svg") :]

    return drawn


def panels(number: int, across: int, height: float, **options: Any) -> tuple[Figure, list[Axes]]:
    """`height` is that of one row of panels."""
    across = min(across, number)
    down = -(-number // across)
    figure = Figure((options.pop("width", WIDTH), height * down + 0.35))
    grid = list(figure.subplots(down, across, squeeze=False, **options).flat)
    for spare in grid[number:]:
        spare.remove()
    return figure, grid[:number]


def styles(series: Mapping[str, tuple[bool, int | None]]) -> dict[str, Style]:
    """For each series: whether it is a yardstick, drawn hollow and grey, and any slot it keeps."""
    made: dict[str, Style] = {}
    for yardsticks, colours, markers in (
        (False, COLOURS, MARKERS),
        (True, GREYS, YARDSTICK_MARKERS),
    ):
        slots = {name: slot for name, (grey, slot) in series.items() if grey == yardsticks}
        free = (slot for slot in count() if slot not in slots.values())
        for name, own in slots.items():
            slot = next(free) if own is None else own
            colour, marker = colours[slot % len(colours)], markers[slot % len(markers)]
            made[name] = {
                "color": colour,
                "marker": marker,
                "mfc": "none" if yardsticks else colour,
            }
    return made


def legend(owner: Figure | Axes, looks: Mapping[str, Style], **options: Any) -> None:
    names = [short(name, 48) for name in looks]
    if isinstance(owner, Figure):
        room = int(owner.get_figwidth() * 15 // (max(map(len, names)) + 6))
        options = {"loc": "outside upper center", "ncols": max(1, min(room, len(names)))}
    handles = [Line2D([], [], linestyle="none", **look) for look in looks.values()]
    owner.legend(handles, names, handletextpad=0.4, columnspacing=1.2, **options)


def percentages() -> FuncFormatter:
    return FuncFormatter(lambda share, _: f"{100 * share:z.4g}%")


def short(text: str, most: int) -> str:
    """On one line. Labels differ at their ends as often as at their starts, so both are kept."""
    text = " ".join(literal(text).split())
    most = most * len(text) // max(cell_len(text), 1)  # CJK characters are twice as wide
    return text if len(text) <= most else f"{text[: most * 3 // 5]}…{text[-(most * 2 // 5) + 1 :]}"


def wrapped(text: str, width: int) -> str:
    text = short(text, 2 * width - 6)
    return textwrap.fill(text, max(1, width * len(text) // max(cell_len(text), 1)))
