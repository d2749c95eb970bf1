"""What the Tab key offers. Where nothing is offered, the shell completes file names itself."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from doxa.errors import DoxaError
from doxa.studies.presets import PRESETS


def study_files(incomplete: str) -> list[str]:
    folder, slash, start = incomplete.rpartition("/")
    files = Path(folder + slash).glob("*.toml")
    found = sorted(folder + slash + file.name for file in files if file.name.startswith(start))
    # The shell knows how to quote a name with a space in it.
    return found if found == _plain(found) else []


def runs() -> list[str]:
    """Runs' numbers and studies' names, from the daemon if one is running, or else its file."""
    from doxa.client.connection import Client

    try:
        statuses = Client().statuses()
    except DoxaError:
        return []
    return _plain(dict.fromkeys(name for s in statuses for name in (str(s.run), s.study)))


def presets() -> list[str]:
    return list(PRESETS)


def views() -> list[str]:
    from doxa.sql import catalog

    return sorted(catalog.views())


def _plain(words: Iterable[str]) -> list[str]:
    """Bash puts what is offered on the command line as it is, with no quoting."""
    return [word for word in words if shlex.quote(word) == word]
