"""A plan that has its figures at hand, and shows itself in a notebook and as text."""

from collections.abc import Iterator

import polars as pl

from doxa.planning.estimate import Span
from doxa.planning.run_estimate import RunEstimate
from doxa.preview.parts import Grid, Heading, Items
from doxa.preview.sections import sections
from doxa.report.blocks import Aside, PromptMessage
from doxa.report.notebook import aligned
from doxa.text import literal

_MODEL_COLUMNS = {"model": str, "requests": int, "new_requests": int} | dict.fromkeys(
    ("cost_low", "cost_high", "seconds"), float
)


class Plan:
    """What a study would do. Nothing has been sent."""

    def __init__(self, estimate: RunEstimate) -> None:
        study = estimate.planned.bundle.prepared.study
        self._estimates = estimate.estimates
        self.title = f"Study {study.name}: {study.task}"
        self.parts = list(sections(estimate))

    @property
    def requests(self) -> int:
        """Of all models. In a large study this is an estimate."""
        return sum(found.calls for found in self._estimates)

    @property
    def new_requests(self) -> int:
        """Those that have no stored reply."""
        return sum(found.new for found in self._estimates)

    @property
    def cost(self) -> Span | None:
        """Dollars for the new requests, from `low` to `high`. None if any price is not known."""
        spans = [found.dollars for found in self._estimates if found.dollars]
        if len(spans) < len(self._estimates):
            return None
        return Span(sum(span.low for span in spans), sum(span.high for span in spans))

    @property
    def models(self) -> pl.DataFrame:
        """The same figures for each model, and its time."""
        rows = [
            (found.model, found.calls, found.new, *(found.dollars or (None, None)), found.seconds)
            for found in self._estimates
        ]
        return pl.DataFrame(rows, _MODEL_COLUMNS, orient="row")

    @property
    def prompt(self) -> str:
        """One respondent's, with each message under its role."""
        messages = (part for part in self.parts if isinstance(part, PromptMessage))
        return "\n".join(f"[{role}]\n{content}" for role, content in messages)

    def __repr__(self) -> str:
        return literal("\n".join(self._lines()))

    def _repr_html_(self) -> str:
        from doxa.report.page import notebook_plan

        return notebook_plan(self.title, self.parts)

    def _lines(self) -> Iterator[str]:
        yield self.title
        for part in self.parts:
            match part:
                case Heading(text):
                    yield f"\n{text}"
                case Items(lines):
                    yield from (f"- {line}" for line in lines)
                case Grid(columns, rows):
                    yield from aligned([columns, *rows])
                case Aside(text) | (str() as text):
                    yield text
                case PromptMessage(role, content):
                    yield f"[{role}]\n{content}"
