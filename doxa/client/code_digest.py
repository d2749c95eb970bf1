"""A hash of the code that reads replies and fits baselines.

A run stores it, so that a mended rule is noticed even where the version number is the same. It is
of the source text, which is quick, so an edit that changes no result counts too.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from doxa.errors import InputError
from doxa.studies.config.task_type import task_type

_PACKAGE = Path(__file__).parents[1]
_SOURCES = (
    "adapters/markers.py",
    "adapters/recorded.py",
    "planning/tables.py",
    "studies/config/language.py",
    "studies/data/classes.py",
    "studies/data/draws.py",
    "studies/design/**/*.py",
    "studies/replies/**/*.py",
    "studies/tasks/**/*.py",
    "text.py",
)
_WORDING_ONLY = ("verdict", "report")
"""A task's files that begin so put stored figures into words, and store nothing."""


def _digest(paths: Iterable[Path]) -> bytes:
    digest = hashlib.sha256()
    for path in paths:
        if not path.name.startswith(_WORDING_ONLY):
            digest.update(path.read_bytes())
    return digest.digest()


def _own_digest(package: Path) -> bytes:
    return _digest(path for pattern in _SOURCES for path in sorted(package.glob(pattern)))


_OWN = _own_digest(_PACKAGE)
"""Taken on import, since the files may be updated under a daemon that still runs the old code."""


@cache
def code_digest(task: str) -> str:
    return hashlib.sha256(_OWN + _digest(_outside_sources(task))).hexdigest()


def _outside_sources(task: str) -> Iterator[Path]:
    """For a task of another package: the module that has its trials, or that module's package."""
    with suppress(InputError, ImportError):  # Its runs are listed even if it is uninstalled.
        module = task_type(task).trials.partition(":")[0]
        spec = None if module.startswith("doxa.") else find_spec(module)
        if spec and spec.origin:
            file = Path(spec.origin)
            yield from sorted(file.parent.rglob("*.py")) if spec.parent else [file]
