"""Providers and tasks by name: Doxa's own, or those that another package declares."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

from doxa.errors import InputError, suggest


class Group(NamedTuple):
    entry_points: str
    """The group under which another package lists its own."""
    package: str
    """Doxa's own are this package's modules, and need no search of all that is installed."""
    attribute: str


PROVIDERS = Group("doxa.providers", "doxa.adapters.providers", "PROVIDER")
TASKS = Group("doxa.tasks", "doxa.studies.tasks", "TASK")


def own(group: Group) -> dict[str, Any]:
    """All of Doxa's own. It imports each."""
    found = {name: _own(group, name) for name in _modules(group)}
    return {name: plugin for name, plugin in found.items() if plugin}


def _modules(group: Group) -> list[str]:
    return [module.name for module in pkgutil.iter_modules(import_module(group.package).__path__)]


def _own(group: Group, name: str) -> Any:
    return getattr(import_module(f"{group.package}.{name}"), group.attribute, None)


@cache
def find(group: Group, name: str) -> Any:
    """Doxa's own come first, so that installing a package never changes what a study means."""
    if name in _modules(group) and (found := _own(group, name)):
        return found

    from importlib.metadata import entry_points

    others = entry_points(group=group.entry_points)
    if name not in others.names:
        known = [*own(group), *others.names]
        raise InputError(f'there is no "{name}". {suggest(name, known)}')
    try:
        return others[name].load()
    except Exception as error:  # Another package's code may fail in any way.
        raise InputError(f'"{name}" ({others[name].value}) cannot be loaded: {error}') from error
