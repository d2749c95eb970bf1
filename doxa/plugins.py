"""Providers and tasks are found by their module's name, so that a new one is one new file."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import Any

from doxa.errors import InputError, suggest


@cache
def find(package: str, name: str, attribute: str) -> Any:
    """The `attribute` of the package's module `name`."""
    names = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]

    def look(module: str) -> Any:
        return getattr(import_module(f"{package}.{module}"), attribute, None)

    if found := name in names and look(name):
        return found
    raise InputError(f'there is no "{name}". {suggest(name, filter(look, names))}')
