"""A first study file, written from a survey file's own labels."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from doxa.errors import InputError
from doxa.studies.config import toml_text
from doxa.studies.config.variables import Measure
from doxa.studies.data import placeholders
from doxa.studies.data.code_counts import Tally, tallies
from doxa.studies.data.readers import Column, Source
from doxa.studies.init import picking
from doxa.studies.init.entries import Entry, entry_for
from doxa.text import some

MAX_GROUP_OPTIONS = 8


class Choices(NamedTuple):
    """What the user asked of `doxa init`. Each text of a list names columns between commas."""

    persona: Sequence[str] = ()
    ask: Sequence[str] = ()
    groups: Sequence[str] = ()
    weight: str | None = None
    strata: str | None = None
    cluster: str | None = None
    id: Sequence[str] = ()
    sheet: str | None = None
    encoding: str | None = None


class Draft(NamedTuple):
    text: str
    notes: list[str]
    """What the user should look at."""


def draft_study(source: Source, output: Path, choices: Choices) -> Draft:
    persona, ask, groups = _entries(source, choices)
    entries = {entry.column.name: entry for entry in (*persona, *ask, *groups)}
    names = _variable_names(list(entries))
    lines = [f"name = {toml_text.string(output.stem)}", 'task = "predict"', "seed = 1", ""]
    lines += ["[data]", *_data(source, output, choices), ""]
    notes = []
    if not (choices.persona and choices.ask):
        shown, asked = (", ".join(names[e.column.name] for e in each) for each in (persona, ask))
        notes.append(f"It predicts {asked} from {shown}. Choose others with --persona and --ask.")
    for column, entry in entries.items():
        measure = _measure(names[column], entry, asked=entry in ask)
        gaps = _gaps(measure, entry, shown=entry in persona)
        lines += [*_variable(measure, entry, gaps), ""]
        notes += [f"{measure.name}: {remark}" for remark in entry.remarks]
        notes += [f"Fill in {gap}" for gap in gaps]
    lines += [*_design(persona, ask, groups, names), "", models_section(images=False)]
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


def _entries(source: Source, choices: Choices) -> tuple[list[Entry], list[Entry], list[Entry]]:
    """The persona, the questions and the subgroups."""
    persona, ask, groups = (
        _columns(source, listed) for listed in (choices.persona, choices.ask, choices.groups)
    )
    named = [*_columns(source, choices.id), choices.weight, choices.strata, choices.cluster]
    taken = {source.column(name).name for name in (*persona, *ask, *named) if name}
    spare = [] if persona and ask else picking.candidates(source, taken)
    chosen = [source.column(name) for name in (*persona, *ask, *groups)]
    read = tallies(source, chosen) if chosen else {}
    entries = {name: entry_for(tally) for name, tally in read.items()}
    classes, numbers = [], []
    for tally in filter(picking.may_pick, _readable(source, spare)):
        entry = entries.setdefault(tally.column.name, entry_for(tally))
        if entry.range:
            numbers.append(tally)
        elif len(entry.values or ()) > 1:
            classes.append(tally)
    shown, asked = picking.choose(classes, numbers, persona=not persona, ask=not ask)
    described = [entries[name] for name in persona or shown] or [_unchosen("background")]
    small = [entry for entry in described if 1 < len(entry.values or ()) <= MAX_GROUP_OPTIONS]
    return (
        described,
        [entries[name] for name in ask or asked] or [_unchosen("answer")],
        [entries[name] for name in groups] or small,
    )


def _columns(source: Source, options: Sequence[str]) -> list[str]:
    """Options list names between commas, though a name that is a whole question may hold some."""
    names = []
    for option in options:
        parts = option.split(",")
        while parts:
            joined = (",".join(parts[:size]).strip() for size in range(len(parts), 0, -1))
            name = next(filter(source.matches, joined), parts[0].strip())
            names += [source.column(name).name] if name else []
            parts = parts[name.count(",") + 1 :]
    return list(dict.fromkeys(names))


def _readable(source: Source, columns: Sequence[Column]) -> list[Tally]:
    """A column that the user never named must not stop the study."""
    try:
        return list(tallies(source, columns).values()) if columns else []
    except InputError:
        if len(columns) == 1:
            source.read([columns[0].name], as_written=True)  # raises if the fault is the file's
            return []
        half = len(columns) // 2
        return _readable(source, columns[:half]) + _readable(source, columns[half:])


def _unchosen(name: str) -> Entry:
    return Entry(Column(name), is_unchosen=True)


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
        yield f"id = {toml_text.strings(_columns(source, choices.id))}"
    for key in ("weight", "strata", "cluster"):
        if name := getattr(choices, key):
            yield f"{key} = {toml_text.string(source.column(name).name)}"
    likely = [column.name for column in source.columns if picking.WEIGHT.search(column.name)]
    if likely and not choices.weight:
        yield toml_text.comment(f"If the survey has weights, name their column: {some(likely)}?")
        yield f'# weight = "{placeholders.COLUMN}"'
    yield "sample = 200  # remove this line to ask about every respondent"


def _measure(name: str, entry: Entry, *, asked: bool) -> Measure:
    """The variable as the study will have it."""
    column = entry.column
    label = column.label or column.name
    return Measure(
        name=name,
        column=placeholders.COLUMN if entry.is_unchosen else column.name,
        label=label,
        options=None if entry.range else tuple((entry.values or {}).values()),
        ordered=column.ordered,
        range=entry.range,
        says=None if asked else placeholders.default_says(label),
        question=placeholders.default_question(label) if asked else None,
        topic=None,
        mutability=None,
    )


def _gaps(measure: Measure, entry: Entry, *, shown: bool) -> list[str]:
    if entry.is_unchosen:
        return [f"variables.{measure.name}.column: no column is an evident choice. Name one."]
    if entry.fault:
        return [f"variables.{measure.name}: {entry.fault}"]
    persona = placeholders.persona_gaps(measure) if shown else ()
    return [*placeholders.question_gaps(measure), *persona]


def _variable(measure: Measure, entry: Entry, gaps: list[str]) -> Iterator[str]:
    yield f"[variables.{toml_text.key(measure.name)}]"
    yield from (toml_text.comment(remark[0].upper() + remark[1:]) for remark in entry.remarks)
    yield from (toml_text.comment(f"FILL IN {gap}") for gap in gaps)
    if measure.name != measure.column:
        yield f"column = {toml_text.string(measure.column)}"
    if entry.missing:
        yield f"missing = {toml_text.codes(entry.missing)}"
    if entry.recode:
        yield f"recode = {toml_text.numbers_by_code(entry.recode)}"
    if entry.range:
        yield f"range = {list(entry.range)}  # anything outside is missing"
    if measure.question:
        question = toml_text.string(measure.question)
        yield f"question = {question}  # use the questionnaire's own words"
    if measure.says:
        yield f"says = {toml_text.string(measure.says)}  # its sentence in a persona"
    if measure.ordered or (measure.question and len(entry.values or ()) > 2):
        ordered = str(measure.ordered).lower()
        yield f"ordered = {ordered}  # true for a scale, whose options are then never shuffled"
    if entry.values:
        yield from _values(measure.name, entry.values)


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
