"""`doxa status`: how runs stand."""

from typing import TYPE_CHECKING, Annotated

import typer

from doxa.cli import terminal
from doxa.cli.arguments import new_client, run_argument
from doxa.cli.run import show_verdict
from doxa.text import dollars, duration, literal_json

if TYPE_CHECKING:
    from doxa.client.status import ModelStatus, RunStatus

LATEST = 20
"""So many runs are listed, and every unfinished one."""
COLUMNS = ("run", "study", "status", "model", "done", "planned", "failed", "cost", "left")


def status(
    run: Annotated[
        str | None, run_argument("A run's number, or a study's name, to see its verdict.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="An array with an object per run.")
    ] = False,
) -> None:
    """Show how runs stand, or one run's verdict."""
    import orjson

    from doxa.client.status import scoring_notes

    client = new_client()
    statuses = [client.status(run)] if run else client.statuses()
    if as_json:
        text = orjson.dumps(statuses, option=orjson.OPT_INDENT_2).decode()
        typer.echo(literal_json(text).encode())  # as bytes, since JSON is UTF-8 on any terminal
    elif run:
        show_verdict(client, statuses[0])
    elif not statuses:
        terminal.say("There are no runs yet. Try `doxa demo`.")
    else:
        shown = [s for s in statuses[:-LATEST] if s.unfinished]
        shown += statuses[-LATEST:]
        rows = [_row(s, model) for s in shown for model in s.asked]
        terminal.table(COLUMNS, rows, right=COLUMNS[4:])
        for s in shown:
            waits = [f"{m.model}: {m.hold_up()}" for m in s.asked if m.left and m.hold_up()]
            if reason := s.reason or "; ".join(waits):
                terminal.say(f"Run {s.run}: {reason}")
        for note in scoring_notes(shown):
            terminal.say(note)
        if hidden := len(statuses) - len(shown):
            terminal.say(f'{hidden} older runs are in `doxa sql "from runs"`.', "dim")


def _row(run: "RunStatus", model: "ModelStatus") -> list[object]:
    trials = f"{model.done:,}", f"{model.planned:,}", model.failed or None
    cost = dollars(model.cost) if model.cost else None
    left = duration(model.seconds_left) if model.seconds_left else None
    return [run.run, run.study, run.status, model.model, *trials, cost, left]
