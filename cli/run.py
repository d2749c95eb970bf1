"""`doxa run` and `doxa demo`: start or continue a run, follow it, and show its verdict."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from doxa.cli import terminal
from doxa.cli.arguments import Detach, StudyFile, Yes, new_client
from doxa.text import literal

if TYPE_CHECKING:
    from doxa.client.connection import Client
    from doxa.client.status import RunStatus

TONES = {"good": "green", "bad": "red", "plain": "yellow"}


def demo(detach: Detach = False) -> None:
    """Run the built-in study on a small local model."""
    from doxa.studies.demo import STUDY

    terminal.say(
        "Can a very small model, SmolLM2-135M, tell how 300 Americans meant to vote in 1996, with "
        "and without knowing their party and ideology?"
    )
    terminal.say(f"The study is {STUDY}\n", "dim")
    run(STUDY, detach=detach)


def run(
    study: StudyFile,
    detach: Detach = False,
    fresh: Annotated[
        bool,
        typer.Option(
            "--fresh",
            help="Use no earlier reply, to see how a model has drifted, and start the budget anew. "
            "An unfinished fresh run is continued.",
        ),
    ] = False,
    yes: Yes = False,
) -> None:
    """Run a study, or continue its run, and print the verdict.

    Ctrl-C pauses the run. The exit status is 0 if it is complete, 1 if it is incomplete or paused,
    and 2 for bad input.
    """
    from doxa.planning.launch import launch

    client = new_client()
    confirm = None if yes else terminal.confirm
    number = launch(client, study, fresh=fresh, confirm=confirm, tell=terminal.tell)
    follow(client, number, detach=detach)


def follow(client: "Client", run: int, *, detach: bool) -> None:
    from doxa import progress

    if detach:
        terminal.say(f"Run {run} has started. `doxa status` and `doxa tui` show how it is going.")
        return
    draw = _draw if terminal.console(stderr=True).is_terminal else None
    try:
        status = progress.follow(client, run, draw, terminal.tell, f"`doxa resume {run}`")
    except KeyboardInterrupt:
        raise typer.Exit(1) from None
    show_verdict(client, status)
    raise typer.Exit(0 if status.status == "complete" else 1)


def show_verdict(client: "Client", status: "RunStatus") -> None:
    from doxa.verdict import verdict

    terminal.say(status.summary(), "bold")
    found = verdict(client, status).brief()
    terminal.heading("Verdict")
    for card in found.cards:
        terminal.heading(card.headline)
        terminal.aligned([(*line, TONES[line.tone]) for line in card.lines])
    for tables, legend in (([found.ranking], found.ranking_legend), (found.tables, found.legend)):
        for table in filter(None, tables):
            terminal.heading(table.title)
            terminal.table(table.columns, table.rows, right=table.columns[table.labels :])
        if any(tables):
            terminal.say(legend, "dim")
    if not (found.cards or found.tables):
        terminal.say("There are too few answers for a verdict.")
    if found.notes:
        terminal.say()
        terminal.bullets(found.notes)
    if found.cautions:
        terminal.heading("Take care")
        terminal.bullets(found.cautions)
    if found.cards:
        terminal.say(f"\n`doxa report {status.run}` has the rest, with figures and methods.", "dim")


def _draw(updates: Iterable["RunStatus"]) -> "RunStatus":
    from rich.progress import BarColumn, Progress, SpinnerColumn, TaskID, TextColumn
    from rich.table import Column

    bars: dict[str, TaskID] = {}
    with Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(20),
        TextColumn("{task.fields[state]}", markup=False, table_column=Column(overflow="fold")),
        console=terminal.console(stderr=True),
        transient=True,
        refresh_per_second=4,
    ) as display:
        for status in updates:
            for model in status.asked:
                if model.model not in bars:
                    name = literal(model.model)
                    bars[model.model] = display.add_task(name, total=model.planned, state="")
                state = literal(model.summary())
                ended = model.planned - model.left
                display.update(bars[model.model], total=model.planned, completed=ended, state=state)
    return status
