"""The `doxa` command. Each command imports what it needs when it runs, so that help is quick."""

import gc
import os
import sys

import typer

from doxa.cli import (
    check,
    init,
    outputs,
    packages,
    plan,
    run,
    service,
    sql,
    status,
    steering,
    tui,
    variables,
)
from doxa.cli.terminal import say
from doxa.errors import DoxaError, InputError
from doxa.startup import start_lean
from doxa.version import __version__

app = typer.Typer(
    help="Does a language model answer like these people, and for whom does it fail?",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    run.demo,
    variables.variables,
    init.init,
    plan.plan,
    check.check,
    run.run,
    status.status,
    tui.tui,
    steering.pause,
    steering.resume,
    steering.cancel,
    steering.retry,
    steering.rescore,
    steering.delete,
    sql.sql,
    outputs.report,
    outputs.export,
    outputs.unread,
    packages.pack,
    packages.replay,
    service.daemon,
    service.stop,
):
    app.command()(command)
app.add_typer(service.app, name="service")


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    if version:
        typer.echo(f"doxa {__version__}")


def main() -> None:
    start_lean()
    try:
        app(prog_name="doxa")
    except DoxaError as error:
        say(error, "red", stderr=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except BrokenPipeError:
        os._exit(1)
    finally:
        gc.freeze()  # or Python would search all the libraries for garbage, only to exit
