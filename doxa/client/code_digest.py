"""A hash of the code that reads replies and fits baselines.

A run stores it, so that a mended rule is noticed even where the version number is the same. It is
of the source text, which is quick, so an edit that changes no result counts too.
"""

import hashlib
from collections.abc import Iterator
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


@cache
def code_digest(task: str) -> str:
    """A daemon calls this as it starts or first sees the task, and so names the code it runs."""
    own = [path for pattern in _SOURCES for path in sorted(_PACKAGE.glob(pattern))]
    digest = hashlib.sha256()
    for path in (*own, *_outside_sources(task)):
        if not path.name.startswith(_WORDING_ONLY):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def _outside_sources(task: str) -> Iterator[Path]:
    """For a task of another package: the module that has its trials, or that module's package."""
    with suppress(InputError, ImportError):  # Its runs are listed even if it is uninstalled.
        module = task_type(task).trials.partition(":")[0]
        spec = None if module.startswith("doxa.") else find_spec(module)
        if spec and spec.origin:
            file = Path(spec.origin)
            yield from sorted(file.parent.rglob("*.py")) if spec.parent else [file]
