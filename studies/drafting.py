"""A first study file, written from a survey file's own labels."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from doxa.errors import InputError
from doxa.studies import toml_text
from doxa.studies.coding import Codebook
from doxa.studies.readers import Column, Source
from doxa.studies.readers.codes import as_number
from doxa.studies.tally import Tally, in_order, tallies
from doxa.studies.variables import Variable
from doxa.text import some

MAX_BARE_CODES = 12
"""Unlabelled whole numbers are taken for the codes of a class if there are no more than this."""
MAX_GROUP_OPTIONS = 8
CANDIDATES = 60

_BACKGROUND = [
    re.compile(rf"(r|resp|pp|q)?_?({names})", re.IGNORECASE)
    for names in (
        "age|agecat|age_?group",
        "sex|gender",
        "race|ethnicity|ethm",
        "degree|educ|educatio|education",
        "marital|marit",
    )
]
_RECORD_KEEPING = re.compile(
    r"id$|date|status|finished|progress|consent|language|year|wave|ballot|form|version|str|psu"
    r"|recipient|responseset|channel",
    re.IGNORECASE,
)
_WEIGHT = re.compile(r"weight|wgt|wght|^wt|wt$", re.IGNORECASE)


class Choices(NamedTuple):
    """What the user asked of `doxa init`, by column name."""

    persona: Sequence[str] = ()
    ask: Sequence[str] = ()
    groups: Sequence[str] = ()
    weight: str | None = None
    strata: str | None = None
    cluster: str | None = None
    id: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None


class Entry(NamedTuple):
    """One `[variables.NAME]` table."""

    column: Column
    values: dict[str, str] | None
    range: tuple[int, int] | None
    missing: list[str]
    recode: dict[str, float]
    remarks: list[str]


class Draft(NamedTuple):
    text: str
    notes: list[str]
    """What the user should look at."""


def draft_study(source: Source, output: Path, choices: Choices) -> Draft:
    persona, ask = _entries(source, choices)
    groups = _groups(source, choices, persona)
    entries = {entry.column.name: entry for entry in (*persona, *ask, *groups)}
    names = _variable_names(list(entries))
    lines = [f"name = {toml_text.string(output.stem)}", 'task = "predict"', "seed = 1", ""]
    lines += ["[data]", *_data(source, output, choices), ""]
    for column, entry in entries.items():
        lines += [*_variable(names[column], entry, asked=entry in ask), ""]
    lines += [*_design(persona, ask, groups, names), "", models_section(images=False)]
    notes = [f"{names[c]}: {remark}" for c, entry in entries.items() for remark in entry.remarks]
    if not (choices.persona and choices.ask):
        shown, asked = (", ".join(names[e.column.name] for e in each) for each in (persona, ask))
        notes.insert(
            0, f"It predicts {asked} from {shown}. Choose others with --persona and --ask."
        )
    return Draft("\n".join(lines), notes)


def data_lines(data: Path, output: Path, sheet: str | None, encoding: str | None) -> Iterator[str]:
    """The keys that open the file. A path near the study is relative, so that both can move."""
    absolute = data.parent.resolve() / data.name
    relative = os.path.relpath(absolute, output.parent.resolve())
    path = os.path.normpath(absolute) if relative.startswith("../..") else relative
    for key, value in (("path", path), ("sheet", sheet), ("encoding", encoding)):
        if value:
            yield f"{key} = {toml_text.string(value)}"


def models_section(*, images: bool) -> str:
    projector = '# mmproj = "models/mmproj-MODEL.gguf"  # the projector that comes with it\n'
    demo = '# To try the study out, gguf = "demo" names the small model of `doxa demo`.\n'
    return f"""\
# Name one or more models: remove the "# " before the lines of one, and fill in the capitals.
# A {"vision " * images}model on this computer, for which nothing leaves it:
# [models.local]
# gguf = "models/MODEL.gguf"  # or "hf:OWNER/REPO/FILE.gguf", to download it
{projector if images else demo}
# A hosted model. Its key is read from OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY:
# [models.hosted]
# api = "openai"  # or "anthropic" or "gemini"
# model = "NAME"
"""


def _entries(source: Source, choices: Choices) -> tuple[list[Entry], list[Entry]]:
    persona, ask = (
        _by_name([source.column(name) for name in names])
        for names in (choices.persona, choices.ask)
    )
    named = (*choices.id, choices.weight, choices.strata, choices.cluster)
    design = [source.column(name).name for name in named if name]
    spare = {} if persona and ask else _candidates(source, {*persona, *ask, *design})
    read = tallies(source, list((persona | ask | spare).values()))

    def entry(column: Column) -> Entry:
        return _entry(read[column.name])

    def usable() -> Iterator[Entry]:
        for column in spare.values():
            try:
                yield entry(column)
            except InputError:
                continue

    shown, asked = ([entry(column) for column in each.values()] for each in (persona, ask))
    return _completed(source, shown, asked, list(usable()))


def _groups(source: Source, choices: Choices, persona: list[Entry]) -> list[Entry]:
    if not choices.groups:
        return [entry for entry in persona if 1 < len(entry.values or ()) <= MAX_GROUP_OPTIONS]
    columns = [source.column(name) for name in choices.groups]
    return [_entry(tally) for tally in tallies(source, columns).values()]


def _by_name(columns: Sequence[Column]) -> dict[str, Column]:
    return {column.name: column for column in columns}


def _candidates(source: Source, taken: set[str]) -> dict[str, Column]:
    """Columns to choose from when the user has not: background variables, then the first few."""
    free = [column for column in source.columns if column.name not in taken]
    background = [next((c for c in free if p.fullmatch(c.name)), None) for p in _BACKGROUND]
    others = [c for c in free if not (_RECORD_KEEPING.search(c.name) or _WEIGHT.search(c.name))]
    return _by_name([*filter(None, background), *others[:CANDIDATES]])


def _completed(
    source: Source, persona: list[Entry], ask: list[Entry], spare: list[Entry]
) -> tuple[list[Entry], list[Entry]]:
    background = [e for e in spare if any(p.fullmatch(e.column.name) for p in _BACKGROUND)]
    classes = [entry for entry in spare if len(entry.values or ()) > 1]
    questions = [entry for entry in classes if entry not in background] or classes[-1:]
    ask = ask or (questions or spare)[:1]
    persona = persona or [e for e in background if e not in ask]
    persona = persona or [e for e in classes or spare if e not in ask][:3]
    if not (persona and ask):
        raise InputError(
            f"{source.path.name} has no evident persona and question. Name their columns with "
            "--persona and --ask; `doxa variables` lists them."
        )
    return persona, ask


def _entry(tally: Tally) -> Entry:
    """Keys under which the column loads, with its evident missing codes listed."""
    column, tally = tally.column, tally.with_bands_restored()
    plain = Codebook(Variable(), tally)
    missing, recode = plain.likely_missing, plain.top_codes
    book = Codebook(Variable(missing=tuple(missing), recode=dict(recode)), tally)
    remarks = []
    if missing:
        remarks.append(
            f"{some([tally.describe(c) for c in missing])} taken as missing. Check this."
        )
    remarks += [f"{tally.describe(code)} taken as {top:.15g}." for code, top in recode.items()]
    numbers = [n for code in book.answers.values() if (n := as_number(code)) is not None]
    bare = [
        code for code in book.answers if as_number(code) is not None and code not in book.labels
    ]
    few = len(book.answers) <= MAX_BARE_CODES and all(number.is_integer() for number in numbers)
    coded = few and len(bare) == len(book.answers)
    if book.is_number and not coded:
        span = math.floor(min(numbers)), math.ceil(max(numbers))
        Codebook(book.variable.model_copy(update={"range": span}), tally).apply()
        return Entry(column, None, span, missing, recode, remarks)
    if bare:
        remarks.append(f"the file has no label for {some(in_order(bare))}. Put words in values.")
        values = {code: book.labels.get(code) or code for code in in_order(book.answers)}
    else:
        book.apply()
        values = book.found_values
    return Entry(column, values, None, missing, recode, remarks)


def _variable_names(columns: Sequence[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for column in columns:
        name = re.sub(r"\W+", "_", column)[:40].strip("_") or "variable"
        while name.casefold() in map(str.casefold, names.values()):
            name += "_2"
        names[column] = name
    return names


def _data(source: Source, output: Path, choices: Choices) -> Iterator[str]:
    yield from data_lines(source.path, output, choices.sheet, choices.encoding)
    if choices.id:
        yield f"id = {toml_text.strings(source.column(name).name for name in choices.id)}"
    for key in ("weight", "strata", "cluster"):
        if name := getattr(choices, key):
            yield f"{key} = {toml_text.string(source.column(name).name)}"
    likely = [column.name for column in source.columns if _WEIGHT.search(column.name)]
    if likely and not choices.weight:
        yield toml_text.comment(f"If the survey has weights, name their column: {some(likely)}?")
        yield '# weight = "COLUMN"'
    yield "sample = 200  # remove this line to ask about every respondent"


def _variable(name: str, entry: Entry, *, asked: bool) -> Iterator[str]:
    yield f"[variables.{toml_text.key(name)}]"
    yield from (toml_text.comment(remark[0].upper() + remark[1:]) for remark in entry.remarks)
    if name != entry.column.name:
        yield f"column = {toml_text.string(entry.column.name)}"
    if entry.missing:
        yield f"missing = {toml_text.codes(entry.missing)}"
    if entry.recode:
        yield f"recode = {toml_text.numbers_by_code(entry.recode)}"
    if entry.range:
        yield f"range = {list(entry.range)}  # anything outside is missing"
    label = " ".join((entry.column.label or entry.column.name).split()).rstrip(".: ") or name
    label = label[0].upper() + label[1:]
    if asked:
        question = label if "?" in label else f"{label}?"
        yield f"question = {toml_text.string(question)}  # use the questionnaire's own words"
        if len(entry.values or ()) > 2:
            yield "ordered = false  # true for a scale, whose options are then never shuffled"
    else:
        says = label.replace("{}", "") + (" {}." if label.endswith("?") else ": {}.")
        yield f"says = {toml_text.string(says)}  # its sentence in a persona"
    if entry.values:
        yield from _values(name, entry.values)


def _values(name: str, values: dict[str, str]) -> Iterator[str]:
    pairs = [f"{toml_text.key(code)} = {toml_text.string(label)}" for code, label in values.items()]
    if len(line := f"values = {{ {', '.join(pairs)} }}") <= 100:
        yield line
    else:
        yield from (f"[variables.{toml_text.key(name)}.values]", *pairs)


def _design(
    persona: list[Entry], ask: list[Entry], groups: list[Entry], names: dict[str, str]
) -> Iterator[str]:
    yield "[design]"
    for key, entries, comment in (
        ("persona", persona, "what the model is told of each respondent"),
        ("ask", ask, "what it is asked"),
        ("groups", groups, "subgroups to report"),
    ):
        yield f"{key} = {toml_text.strings(names[e.column.name] for e in entries)}  # {comment}"
    yield 'answer = "text"  # "probabilities" tells more, where the model gives them'
    yield 'shortcuts = "compare"  # also ask without any variable that gives the answer away'
