"""Prompt templates, which users may write, run in Jinja's sandbox."""

from collections.abc import Collection, Mapping, Sized
from functools import lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from doxa.errors import InputError, suggest

MAX_PROMPT_CHARACTERS = 1_000_000
_TOO_LONG = f"it writes over {MAX_PROMPT_CHARACTERS:,} characters"


class _Sandbox(ImmutableSandboxedEnvironment):
    """Refuses text that would be too long before it is made."""

    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        sizes = [len(side) if isinstance(side, Sized) else abs(side) for side in (left, right)]
        repeats = isinstance(left, Sized) or isinstance(right, Sized)
        if (repeats and sizes[0] * sizes[1] > MAX_PROMPT_CHARACTERS) or (
            operator == "**" and sizes[1] > 100
        ):
            raise OverflowError(_TOO_LONG)
        return super().call_binop(context, operator, left, right)


_environment = _Sandbox(
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: "" if value is None else value,
)
_environment.globals.clear()


@lru_cache(maxsize=256)
def _compile(source: str) -> Template:
    return _environment.from_string(source)


@lru_cache(maxsize=256)
def names_in(source: str) -> frozenset[str]:
    return frozenset(meta.find_undeclared_variables(_environment.parse(source)))


def check(source: str, key: str, known: Collection[str]) -> None:
    """Refuse a template, found under the study key `key`, that is malformed or uses other names."""
    try:
        _compile(source)
    except TemplateSyntaxError as error:
        raise InputError(f"{key}: line {error.lineno} of the template: {error.message}") from None
    for name in sorted(names_in(source).difference(known)):
        raise InputError(f'{key}: the template cannot use "{name}". {suggest(name, known)}')


def render(source: str, values: Mapping[str, Any]) -> str:
    return _render(source, values) if names_in(source) else _constant(source)


@lru_cache(maxsize=256)
def _constant(source: str) -> str:
    return _render(source, {})


def _render(source: str, values: Mapping[str, Any]) -> str:
    pieces, size = [], 0
    try:
        for piece in _compile(source).generate(values):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_PROMPT_CHARACTERS:
                raise OverflowError(_TOO_LONG)
    except Exception as error:  # a template can raise anything that Python can
        raise InputError(f"The template {source[:40]!r} failed: {error}") from None
    return "".join(pieces).strip()
