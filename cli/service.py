"""The commands that start and stop the daemon."""

from doxa.cli import terminal


def daemon() -> None:
    """Run the daemon in the foreground. Other commands start one when they need it."""
    from doxa.daemon.service import main

    main(on_demand=False)


def stop() -> None:
    """Stop the daemon cleanly. Unfinished runs go on when it next starts."""
    from doxa.daemon.client import Client

    terminal.say("The daemon has stopped." if Client().stop() else "No daemon is running.")
