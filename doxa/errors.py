"""The errors that Doxa shows to its users."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from doxa.text import literal


class DoxaError(Exception):
    """Something the user can act on. Its message is shown as it is, with no traceback."""

    def _render_traceback_(self) -> list[str]:
        """What IPython and Jupyter show."""
        return [f"{type(self).__name__}: {literal(self)}"]


class InputError(DoxaError):
    """A bad study, data file, query or argument. The message names the file, place and cause."""


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Put a file's name, or a study's key, before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def cause_of(error: Exception) -> str:
    """Any error, as it is shown where it must not stop the work."""
    return str(error) if isinstance(error, DoxaError) else f"{type(error).__name__}: {error}"


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence that names the valid word nearest to `word`, or else lists the first few."""
    spellings = {name.casefold(): name for name in valid}
    if near := get_close_matches(word.casefold(), spellings, n=1, cutoff=0.5):
        return f'Did you mean "{spellings[near[0]]}"?'
    names = list(spellings.values())
    if not names:
        return "There are none."
    return f"Choose from: {', '.join(names[:12])}{', ...' if len(names) > 12 else '.'}"
