"""Prompt templates, which users may write, run in Jinja's sandbox.

A plain template costs about as much as what it writes, and runs here. Any other could take any
time or memory, and so runs in a capped process.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta, nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment

from doxa.errors import InputError, blaming, suggest
from doxa.studies.config.capped import Cap, CappedProcess

MAX_PROMPT_CHARACTERS = 1_000_000
CAP = Cap(seconds=1, megabytes=100)
"""For one prompt. The daemon waits for it, and a usual one takes a ten-thousandth of that."""

_PLAIN_NODES = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.Getattr, nodes.Getitem),
    *(nodes.If, nodes.CondExpr, nodes.Compare, nodes.Operand, nodes.And, nodes.Or, nodes.Not),
    *(nodes.List, nodes.Tuple, nodes.Slice, nodes.Neg, nodes.Assign, nodes.Concat),
    *(nodes.Add, nodes.Sub, nodes.Div, nodes.FloorDiv),
)
_PLAIN_FILTERS = frozenset(
    {"capitalize", "default", "first", "float", "int", "last", "length", "lower", "title", "trim"}
    | {"upper"}
)
"""None makes its text much longer, however they are chained."""
_MAX_PLAIN_NODES = 200
_MAX_PLAIN_INSERT = 20
"""The characters that `join` or `replace` may put in at each place."""
# A name in one pair of braces, perhaps with a format, as Python's own strings would take it.
_SINGLE_BRACES = re.compile(r"\{\s*(\w+)\s*(?:![rs]|:[.,]\w*|:[ds]|\[\d+\])?\}")

_environment = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: "" if value is None else value,
)
_environment.globals.clear()
_capped = CappedProcess(CAP)


class _Reading(NamedTuple):
    names: frozenset[str]
    plain: bool
    looped: tuple[str, ...]
    """The names that it loops over."""


def check(source: str, key: str, known: Collection[str]) -> None:
    """Refuse a template, found under the study key `key`, that is malformed or uses other names."""
    with blaming(key):
        for name in sorted(names_in(source).difference(known)):
            raise InputError(f'the template cannot use "{name}". {suggest(name, known)}')
        _check_braces(source, known)


def names_in(source: str) -> frozenset[str]:
    return _read(source).names


def render(source: str, values: Mapping[str, Any]) -> str:
    try:
        reading = _read(source)
        return _render(source, reading, values) if reading.names else _constant(source)
    except InputError as error:
        raise InputError(f"The template {source[:40]!r} failed: {error}") from None


@lru_cache(maxsize=256)
def _constant(source: str) -> str:
    return _render(source, _read(source), {})


def _render(source: str, reading: _Reading, values: Mapping[str, Any]) -> str:
    # A loop over a text goes by its characters, of which a reply may have very many.
    over_text = reading.looped and any(isinstance(values.get(n), str) for n in reading.looped)
    if reading.plain and not over_text:
        return _write(source, values)
    return _capped.call(_write, source, {name: values[name] for name in reading.names & {*values}})


@lru_cache(maxsize=256)
def _read(source: str) -> _Reading:
    try:
        tree = _environment.parse(source)
        plain = _is_plain(tree)
    except (TemplateSyntaxError, RecursionError, ValueError) as error:
        raise _malformed(error) from None
    if not plain:
        # Jinja works out a template's constants as it compiles it, which may be all of its work.
        return _Reading(_capped.call(_find_names, source), plain, ())
    return _Reading(_find_names(source), plain, tuple(_names(tree.find_all(nodes.For), "iter")))


@lru_cache(maxsize=256)
def _compile(source: str) -> Template:
    return _environment.from_string(source)


def _find_names(source: str) -> frozenset[str]:
    try:
        _compile(source)
        return frozenset(meta.find_undeclared_variables(_environment.parse(source)))
    # Python itself refuses what is nested too deeply, or holds too long a number.
    except (TemplateSyntaxError, SyntaxError, RecursionError, ValueError) as error:
        raise _malformed(error) from None


def _malformed(error: Exception) -> InputError:
    if isinstance(error, TemplateSyntaxError):
        return InputError(f"line {error.lineno} of the template: {error.message}")
    return InputError(f"the template cannot be read: {error}")


def _write(source: str, values: Any) -> str:
    pieces, size = [], 0
    try:
        template = _compile(source)
        # As `generate`, less its copying of the values, which is a third of the time.
        for piece in template.root_render_func(template.new_context(values, shared=True)):
            pieces.append(piece)
            if (size := size + len(piece)) > MAX_PROMPT_CHARACTERS:
                raise OverflowError(f"it writes over {MAX_PROMPT_CHARACTERS:,} characters")
    except MemoryError:
        raise  # the capped process names its limit
    except Exception as error:  # a template can raise anything that Python can
        raise InputError(str(error)) from None
    return "".join(pieces).strip()


def _is_plain(tree: nodes.Template) -> bool:
    found = list(tree.find_all(nodes.Node))
    if len(found) > _MAX_PLAIN_NODES or not all(map(_is_plain_node, found)):
        return False
    # A value that is set and then built on could double at each line.
    settings = list(tree.find_all(nodes.Assign))
    built_on = _names(settings, "node") | _names(tree.find_all(nodes.For), "iter")
    return built_on.isdisjoint(_names(settings, "target"))


def _names(statements: Iterable[nodes.Node], field: str) -> set[str]:
    """The names anywhere in one field of these statements."""
    parts = nodes.Template([getattr(statement, field) for statement in statements])
    return {name.name for name in parts.find_all(nodes.Name)}


def _is_plain_node(node: nodes.Node) -> bool:
    match node:
        case nodes.For(iter=nodes.Name(), recursive=False):
            return node.find(nodes.For) is None
        case nodes.Filter(name="join", node=nodes.Name(), args=[nodes.Const(value=str(insert))]):
            return len(insert) <= _MAX_PLAIN_INSERT
        case nodes.Filter(
            name="replace", node=nodes.Name(), args=[_, nodes.Const(value=str(insert))]
        ):
            return len(insert) <= _MAX_PLAIN_INSERT
        case nodes.Filter(name=name):
            return name in _PLAIN_FILTERS
        case nodes.Test(name=name):
            return name in ("defined", "undefined", "none")
    return isinstance(node, _PLAIN_NODES)


def _check_braces(source: str, known: Collection[str]) -> None:
    """`{persona}` would reach the model as it stands, and every unit would get the same prompt."""
    spellings = {name.casefold(): name for name in known}
    for line, text in _literal_text(source):
        for found in _SINGLE_BRACES.finditer(text):
            if name := spellings.get(found[1].casefold()):
                line += text.count("\n", 0, found.start())
                raise InputError(
                    f"line {line} of the template has {found[0]}, which would be sent as it "
                    f"stands. Write {{{{ {name} }}}}, with two braces on each side. To send the "
                    f"braces themselves, write {{% raw %}}{found[0]}{{% endraw %}}."
                )


def _literal_text(source: str) -> Iterator[tuple[int, str]]:
    """Each stretch of text outside the template's tags and its raw blocks, with its first line."""
    before = None
    for line, kind, text in _environment.lex(source):
        if kind == "data" and before != "raw_begin":
            yield line, text
        before = kind
