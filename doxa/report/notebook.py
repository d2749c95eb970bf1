"""A verdict that shows itself: as tables in a notebook, and as sentences elsewhere."""

from doxa.text import literal
from doxa.verdict import Verdict


class ShownVerdict(Verdict):
    def __repr__(self) -> str:
        lines = [*self.findings, *(f"Take care: {caution}" for caution in self.cautions)]
        return "\n".join(f"- {literal(line)}" for line in lines) or "There are no results yet."

    def _repr_html_(self) -> str:
        from doxa.report.page import notebook_verdict

        return notebook_verdict(self)
