"""A verdict that shows itself: as HTML in a notebook, and as aligned text elsewhere."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from doxa.text import literal
from doxa.verdict import Verdict


class ShownVerdict(Verdict):
    def __repr__(self) -> str:
        parts = [[literal(card.headline), *aligned(card.lines)] for card in self.cards]
        if ranking := self.ranking:
            rows = aligned([ranking.columns, *ranking.rows])
            parts.insert(0, [ranking.title, *rows, self.ranking_legend])
        lines = [*self.notes, *(f"Take care: {caution}" for caution in self.cautions)]
        parts.append([f"- {literal(line)}" for line in lines])
        return "\n\n".join("\n".join(part) for part in parts if part) or "There are no results yet."

    def _repr_html_(self) -> str:
        from doxa.report.page import notebook_verdict

        return notebook_verdict(self)


def aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [[literal(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        yield f"  {'  '.join(padded)}".rstrip()
