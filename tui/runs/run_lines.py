"""How far a run has come, in figures and in lines of text."""

from collections.abc import Iterator
from datetime import datetime

from textual.content import Content

from doxa.client.status import ModelStatus, RunStatus
from doxa.text import dollars, duration
from doxa.tui.widgets.styled import (
    ACCENT,
    BAD,
    CAUTION,
    GOOD,
    MUTED,
    TONES,
    gauge,
    joined,
    line,
    text,
    word,
)
from doxa.tui.widgets.text_table import TextColumn
from doxa.verdict.parts import Row

COLUMNS = (
    TextColumn("run", right=True),
    TextColumn("study", elastic=True),
    TextColumn("status"),
    TextColumn("progress"),
    TextColumn("left", right=True),
    TextColumn("cost", right=True),
    TextColumn("task", spare=True),
    TextColumn("trials", right=True, spare=True),
    TextColumn("started", spare=True),
    TextColumn("models", elastic=True, spare=True),
)
NEARLY = 0.9
"""The share of a limit or a budget at which its bar warns."""
MAX_NAME = 20
FIGURES = 50
"""Columns kept for the figures after a model's bar."""


def share_done(status: RunStatus) -> float:
    planned = sum(model.planned for model in status.asked)
    return 1 - sum(model.left for model in status.asked) / planned if planned else 1


def percent(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{int(share * 100 + 1e-9)}%"


def _seconds_left(status: RunStatus) -> float | None:
    """Unknown while some model is held up or has yet to show a rate."""
    going = [model for model in status.asked if model.left and not model.halted]
    times = [None if model.hold_up() else model.seconds_left for model in going]
    return max(filter(None, times)) if times and all(times) else None


def _is_held_up(status: RunStatus) -> bool:
    return status.status == "running" and (
        not status.active or any(model.left and model.hold_up() for model in status.asked)
    )


def run_row(status: RunStatus) -> list[object]:
    share, left = share_done(status), _seconds_left(status)
    held = line(" ▲", CAUTION) if _is_held_up(status) else Content()
    return [
        status.run,
        status.study,
        word(status.status) + held,
        gauge(share, 12, TONES.get(status.status, MUTED)) + f" {percent(share):>4}",
        duration(left) if left else None,
        dollars(status.cost) if status.cost else None,
        line(status.task, MUTED),
        f"{sum(model.done for model in status.asked):,}",
        line(f"{datetime.fromisoformat(status.created_at).astimezone():%d %b %H:%M}", MUTED),
        line(", ".join(model.model for model in status.asked), MUTED),
    ]


def error_lines(errors: list[Row]) -> Content:
    lines = [text("\nRequests that got no reply", "bold")] if errors else []
    for row in errors:
        when = line(f"(last at {datetime.fromtimestamp(row['latest']):%d %b %H:%M:%S})", MUTED)
        error = line(f"{row['model']}: {row['error']}")
        lines.append(joined(" ", line(f"{row['times']:,} ×", BAD), error, when))
    return joined("\n", *lines)


def details(status: RunStatus, standstills: dict[str, float], width: int) -> Content:
    names = ["Budget", *(model.model for model in status.asked)]
    indent = min(MAX_NAME, max(line(name).cell_length for name in names))
    bar = min(max(width - indent - FIGURES - 2, 8), 50)
    rows = [("", text(f"▲ {status.summary()}", CAUTION))] if status.reason else []
    for model in status.asked:
        first, *rest = _model(status, model, standstills.get(model.model), bar)
        rows += [(model.model, first), *(("", row) for row in rest)]
    if status.active and not any(model.left for model in status.asked):
        rows.append(("", text("All are asked. Fitting baselines and computing metrics…", MUTED)))
    if status.budget is not None:
        rows.append(("Budget", _budget(status.cost or 0, status.budget, bar)))
    return Content("\n").join(
        row
        if row.plain.startswith("▲")
        else line(name, "bold").truncate(indent, ellipsis=True, pad=True) + "  " + row
        for name, row in rows
    )


def _model(
    status: RunStatus, model: ModelStatus, standstill: float | None, bar: int
) -> Iterator[Content]:
    why = model.hold_up()
    if standstill and not why:
        why = f"it is waiting for replies, and no trial has ended for {duration(standstill)}"
    moving = model.left and model.rate and not why
    tone = TONES.get(status.status, MUTED) if model.left else BAD if model.failed else GOOD
    yield joined(
        "  ",
        gauge(1 - model.left / (model.planned or 1), bar, tone),
        line(f"{model.done:,}/{model.planned:,}"),
        line(f"{model.failed:,} failed", BAD) if model.failed else None,
        line(f"{model.rate:,.1f}/s") if moving else None,
        line(f"{duration(model.seconds_left)} left") if moving else None,
        line(dollars(model.cost)) if model.cost else None,
    )
    limits = (("requests", model.rpm, model.rpm_used), ("tokens", model.tpm, model.tpm_used))
    for noun, limit, used in limits:
        if limit:
            share = used or 0
            use = line(f"  {share:.0%} of {limit:,.0f} {noun} a minute", MUTED)
            yield gauge(share, bar, CAUTION if share > NEARLY else "$text-secondary") + use
    if model.left and not status.reason and why:
        yield text(f"▲ {model.model}: {why}", CAUTION)


def _budget(cost: float, budget: float, bar: int) -> Content:
    share = cost / budget if budget else 1
    spent = f"  {dollars(cost)} of {dollars(budget)}"
    return gauge(share, bar, CAUTION if share > NEARLY else ACCENT) + spent
