"""Files that Doxa writes: named for their run, and there whole or not at all."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from doxa.errors import InputError


def slug(text: str) -> str:
    """Part of a file name. 50 characters stay within a name's 255 bytes in any script."""
    return re.sub(r"\W+", "-", text)[:50].strip("-")


def run_stem(study: str, run: int) -> str:
    return f"{slug(study) or 'study'}-run-{run}"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the target's place if all goes well."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".doxa-") as folder:
        yield (draft := Path(folder, target.name))
        draft.replace(target)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """The same for a target that the user named, and so may have named badly."""
    try:
        if target.exists() and not target.is_file():
            raise InputError(f"{target} cannot be written: it is not an ordinary file.")
        with staged(target) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"{target} cannot be written: {error.strerror or error}.") from None
