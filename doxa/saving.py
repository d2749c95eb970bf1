"""Files that Doxa writes: named for their run, and there whole or not at all."""

import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from doxa.errors import InputError
from doxa.text import in_words

_ENDING = re.compile(r"\.[0-9]?[a-z][a-z0-9]{0,7}")
"""Such as .xlsx, .sas7bdat or .7z, but not the end of run-0.5."""


def slug(text: str) -> str:
    """Part of a file name. 50 characters stay within a name's 255 bytes in any script."""
    return re.sub(r"\W+", "-", text)[:50].strip("-")


def run_stem(study: str, run: int) -> str:
    return f"{slug(study) or 'study'}-run-{run}"


def ending_of(target: Path, endings: Sequence[str]) -> str | None:
    """Which of the endings it has, in any letter case. None if it is no file's name."""
    suffix = target.suffix.lower()
    if suffix[1:] in endings:
        return suffix[1:]
    if _ENDING.fullmatch(suffix) and not target.is_dir():
        written = in_words([f".{ending}" for ending in endings], "or")
        raise InputError(f"{target}: Doxa cannot write this as {suffix}. It writes {written}.")
    return None


def refuse_existing(targets: Iterable[Path], force: bool, override: str = "--force") -> None:
    for target in targets:
        if target.is_dir():
            raise InputError(f"{target} is a folder. Remove it, or choose another name.")
        if target.exists() and not force:
            raise InputError(
                f"{target} exists. Add {override} to replace it, or name another file."
            )


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the target's place if all goes well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".doxa-") as folder:
        yield (draft := Path(folder, target.name))
        draft.replace(target)


@contextmanager
def replacing(target: Path, *, private: bool = False) -> Iterator[Path]:
    """The same for a target that the user named, and so may have named badly.

    Only its owner can read a `private` file. That is for answers, prompts and replies, which may
    repeat a persona: all are people's data.
    """
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{target} cannot be written: it is not an ordinary file.")
        with staged(target) as draft:
            if private:
                draft.touch(0o600)
            yield draft
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror or error}.") from None
