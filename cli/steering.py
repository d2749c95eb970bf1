"""The commands that steer a run."""

from typing import TYPE_CHECKING, Annotated

from doxa.cli import terminal
from doxa.cli.arguments import Detach, Run, Yes, run_argument
from doxa.cli.following import follow
from doxa.text import count

if TYPE_CHECKING:
    from doxa.client.connection import Client


def pause(run: Run = None) -> None:
    """Pause a run. Requests in flight are still stored."""
    client, number = _find(run)
    client.pause(number)
    terminal.say(f"Run {number} is paused. `doxa resume {number}` goes on.")


def resume(run: Run = None, detach: Detach = False, yes: Yes = False) -> None:
    """Go on with a paused run, with the keys in this shell."""
    from doxa.planning import launch

    client, number = _find(run)
    launch.resume(client, number, None if yes else terminal.confirm, terminal.tell)
    follow(client, number, detach=detach)


def cancel(run: Run = None) -> None:
    """End a run, and keep what it has."""
    client, number = _find(run)
    client.cancel(number)
    terminal.say(f"Run {number} is cancelled. Its replies are kept.")


def retry(run: Run = None, detach: Detach = False) -> None:
    """Ask failed trials again, and truncated ones with a higher cap."""
    client, number = _find(run)
    if trials := client.retry(number, terminal.tell):
        terminal.tell(f"Asking {count(trials, 'trial')} again.")
        follow(client, number, detach=detach)
    else:
        terminal.say(f"Run {number} has nothing to retry.")


def rescore(run: Run = None) -> None:
    """Read a run's stored replies again by today's rules, and recompute every figure.

    It sends nothing, and says what changed. If it fails or is stopped, the run stays as it was.
    """
    client, number = _find(run)
    client.rescore(number, terminal.say)


def delete(
    run: Annotated[str, run_argument("A run's number, or a study's name for its latest.")],
    yes: Yes = False,
) -> None:
    """Remove a run, with the data and replies that only it used."""
    client, number = _find(run)
    if not yes:
        terminal.confirm(f"Run {number} and the replies that only it used will be lost for good.")
    client.delete(number)
    terminal.say(f"Run {number} is deleted.")


def _find(run: str | None) -> tuple["Client", int]:
    from doxa.client.connection import Client

    client = Client()
    return client, client.status(run).run
