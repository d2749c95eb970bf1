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
    """Run the built-in study on a small local model, and write its report here."""
    from doxa.planning.launch import launch
    from doxa.report import write_report
    from doxa.studies.demo import INTRODUCTION, STUDY

    terminal.say(INTRODUCTION)
    terminal.say(f"The study is {STUDY}\n", "dim")
    client = new_client()
    number = launch(client, STUDY, fresh=False, confirm=terminal.confirm, tell=terminal.tell)
    status = _await_end(client, number, detach=detach)
    show_verdict(client, status, names_report=False)
    if status.status != "complete":
        raise typer.Exit(1)
    terminal.say(f"\nThe report, with figures and methods, is {write_report(client, status)}")
    terminal.say(
        "Next, draft a study from a survey file of your own: `doxa init survey.sav`", "bold"
    )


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
    status = _await_end(client, run, detach=detach)
    show_verdict(client, status)
    raise typer.Exit(0 if status.status == "complete" else 1)


def _await_end(client: "Client", run: int, *, detach: bool) -> "RunStatus":
    """Ends the command instead, if the user does not want to wait."""
    from doxa import progress

    if detach:
        terminal.say(f"Run {run} has started. `doxa status` and `doxa tui` show how it is going.")
        raise typer.Exit
    draw = _draw if terminal.console(stderr=True).is_terminal else None
    try:
        return progress.follow(client, run, draw, terminal.tell, f"`doxa resume {run}`")
    except KeyboardInterrupt:
        raise typer.Exit(1) from None


def show_verdict(client: "Client", status: "RunStatus", *, names_report: bool = True) -> None:
    from doxa.verdict import brief_verdict

    terminal.say(status.summary(), "bold")
    with client.many_queries():
        found = brief_verdict(client, status)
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
    if found.cards and names_report:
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
