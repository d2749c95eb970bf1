"""The commands that steer a run."""

from typing import Annotated

from doxa.cli import terminal
from doxa.cli.arguments import Detach, Run, Yes, find_run, run_argument
from doxa.cli.run import follow
from doxa.text import count


def pause(run: Run = None) -> None:
    """Pause a run. Requests in flight are still stored."""
    client, status = find_run(run)
    client.pause(status.run)
    terminal.say(f"Run {status.run} is paused. `doxa resume {status.run}` goes on.")


def resume(run: Run = None, detach: Detach = False, yes: Yes = False) -> None:
    """Go on with a paused run, with the keys in this shell."""
    from doxa.planning import launch

    client, status = find_run(run)
    launch.resume(client, status.run, None if yes else terminal.confirm, terminal.tell)
    follow(client, status.run, detach=detach)


def cancel(run: Run = None) -> None:
    """End a run, and keep what it has."""
    client, status = find_run(run)
    client.cancel(status.run)
    terminal.say(f"Run {status.run} is cancelled. Its replies are kept.")


def retry(run: Run = None, detach: Detach = False) -> None:
    """Ask failed trials again, and truncated ones with a higher cap."""
    client, status = find_run(run)
    if trials := client.retry(status.run, terminal.tell):
        terminal.tell(f"Asking {count(trials, 'trial')} again.")
        follow(client, status.run, detach=detach)
    else:
        terminal.say(f"Run {status.run} has nothing to retry.")


def rescore(run: Run = None) -> None:
    """Read a run's stored replies again by today's rules, and recompute every figure.

    It sends nothing, and says what changed. If it fails or is stopped, the run stays as it was.
    """
    client, status = find_run(run)
    client.rescore(status.run, terminal.say)


def delete(
    run: Annotated[str, run_argument("A run's number, or a study's name for its latest.")],
    yes: Yes = False,
) -> None:
    """Remove a run, with the data and replies that only it used."""
    client, status = find_run(run)
    if not yes:
        terminal.confirm(
            f"Run {status.run} and the replies that only it used will be lost for good."
        )
    client.delete(status.run)
    terminal.say(f"Run {status.run} is deleted.")
