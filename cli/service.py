"""The commands that start and stop the daemon."""

import os
import sys

import typer

from doxa.cli import terminal
from doxa.cli.arguments import new_client
from doxa.errors import DoxaError

app = typer.Typer(help="Run the daemon under systemd.", no_args_is_help=True)


def daemon() -> None:
    """Run the daemon in the foreground. Other commands start one when they need it."""
    from doxa.client.connection import DAEMON_COMMAND

    # It takes this process's place, since systemd listens for the process that it started.
    os.execv(sys.executable, [*DAEMON_COMMAND, "--stay"])


def stop() -> None:
    """Stop the daemon cleanly. Unfinished runs go on when it next starts."""
    terminal.say("The daemon has stopped." if new_client().stop() else "No daemon is running.")


@app.command()
def install() -> None:
    """Write the systemd user unit, with this installation's paths."""
    from platformdirs import user_config_path

    from doxa.client.home import Home
    from doxa.systemd import user_unit

    if sys.platform != "linux":
        raise DoxaError("The service needs systemd, on Linux. Here, `doxa run` starts the daemon.")
    config = user_config_path()
    keys, unit = config / "doxa" / "keys", config / "systemd" / "user" / "doxa.service"
    keys.mkdir(mode=0o700, parents=True, exist_ok=True)
    unit.parent.mkdir(parents=True, exist_ok=True)
    unit.write_text(user_unit(Home.find().folder, keys))
    terminal.say(f"Wrote {unit}.")
    terminal.say(f"Put each key in a file named for its variable, such as {keys}/OPENAI_API_KEY.")
    terminal.say("Then start the service, and let it run while you are logged out:")
    terminal.say("  doxa stop && systemctl --user daemon-reload")
    terminal.say("  systemctl --user enable --now doxa && loginctl enable-linger")
