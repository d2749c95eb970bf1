"""A first study file, written from a survey file's own labels."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import tomlkit

from doxa.errors import InputError
from doxa.studies.config.name_lists import matching
from doxa.studies.config.schema import DEFAULT_TASK
from doxa.studies.config.toml_text import comment, line
from doxa.studies.config.variables import ITEM, Measure
from doxa.studies.data import placeholders
from doxa.studies.data.code_counts import CodeCounts, count_codes
from doxa.studies.data.coding import missing_line, recode_line
from doxa.studies.data.readers import Column, Source, open_source
from doxa.studies.init import batteries, picking
from doxa.studies.init.entries import DraftVariable, entry_for
from doxa.studies.init.previews import previews
from doxa.text import count, some

MAX_GROUP_OPTIONS = 8
"""A class with more options makes subgroups too small to report unasked."""
SAMPLE = 200
"""Enough to see a gross miss, and cheap with any model."""
LINE_WIDTH = 100


class Choices(NamedTuple):
    """What the user asked of `doxa init`. Each text of a list names columns between commas."""

    persona: Sequence[str] = ()
    ask: Sequence[str] = ()
    groups: Sequence[str] = ()
    weight: str | None = None
    strata: str | None = None
    cluster: str | None = None
    id: Sequence[str] = ()


class Draft(NamedTuple):
    text: str
    notes: list[str]
    """What the user should look at."""


def draft_study(
    data: Path, output: Path, choices: Choices, sheet: str | None, encoding: str | None
) -> Draft:
    source = open_source(data, sheet, encoding)
    roles = _entries(source, choices)
    entries = {entry.column.name: entry for role in roles for entry in role}
    names = _variable_names(list(entries))
    shown, asked, grouped = ([names[entry.column.name] for entry in role] for role in roles)
    lines = [line("name", output.stem), line("task", DEFAULT_TASK), line("seed", 1)]
    lines += [line("vary", "standard", "try twelve wordings, for the cost of one"), "", "[data]"]
    lines += [line(*pair) for pair in file_keys(data, output, sheet, encoding).items()]
    sampling = _sampling(source, choices)
    lines += [sampling.text, ""]
    notes = sampling.notes
    if not (choices.persona and choices.ask):
        predicts = f"{', '.join(asked)} from {', '.join(shown)}"
        notes.append(f"It predicts {predicts}. Choose others with --persona and --ask.")
    for column, entry in entries.items():
        measure = _measure(names[column], entry, asked=names[column] in asked)
        gaps = _gaps(measure, entry, shown=measure.name in shown)
        lines += [*_variable(measure, entry, gaps), ""]
        notes += [f"{measure.name}: {remark}" for remark in entry.remarks]
        notes += [f"Fill in {gap}" for gap in gaps]
    lines += [
        "[design]",
        line("persona", shown, "what the model is told of each respondent"),
        line("ask", asked, "what it is asked"),
        line("groups", grouped, "subgroups to report"),
        comment(line("precision", 0.05, "in place of sample: ask only as many as each needs")),
        *_together(roles[1]),
        line("answer", "text", '"probabilities" tells more, where the model gives them'),
        line("shortcuts", "compare", "also ask without any variable that gives the answer away"),
        "",
        models_section(images=False),
    ]
    return Draft("\n".join(lines), notes)


def _together(asked: Sequence[DraftVariable]) -> Iterator[str]:
    if any(entry.columns and not entry.several for entry in asked):
        yield comment(line("together", "one_reply", "one request for all of a person's questions"))


def file_keys(data: Path, output: Path, sheet: str | None, encoding: str | None) -> dict[str, str]:
    """The keys that open the file. A path near the study is relative, so that both can move."""
    absolute = data.parent.resolve() / data.name
    relative = os.path.relpath(absolute, output.parent.resolve())
    path = os.path.normpath(absolute) if relative.startswith("../..") else relative
    keys = {"path": path, "sheet": sheet, "encoding": encoding}
    return {key: value for key, value in keys.items() if value}


def models_section(*, images: bool) -> str:
    projector = '# mmproj = "models/mmproj-MODEL.gguf"  # the projector that comes with it\n'
    demo = '# To try the study out, gguf = "demo" names the small model of `doxa demo`.\n'
    return f"""\
# Name one or more models: remove the "# " before the lines of one, and fill in the capitals.
# A {"vision model" if images else "model"} on this computer, for which nothing leaves it:
# [models.local]
# gguf = "models/MODEL.gguf"  # or "hf:OWNER/REPO/FILE.gguf", to download it
{projector if images else demo}
# A hosted model. Its key is read from OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY:
# [models.hosted]
# api = "openai"  # or "anthropic" or "gemini"
# model = "NAME"
"""


def _entries(
    source: Source, choices: Choices
) -> tuple[list[DraftVariable], list[DraftVariable], list[DraftVariable]]:
    """The persona, the questions and the subgroups."""
    persona, ask, groups = (
        _columns(source, listed) for listed in (choices.persona, choices.ask, choices.groups)
    )
    named = [*_columns(source, choices.id), choices.weight, choices.strata, choices.cluster]
    taken = {source.column(name).name for name in (*persona, *ask, *named) if name}
    spare = [] if persona and ask else picking.candidates(source, taken)
    chosen = [source.column(name) for name in (*persona, *ask, *groups)]
    read = count_codes(source, chosen) if chosen else {}
    entries = {name: entry_for(counted) for name, counted in read.items()}
    classes, numbers = [], []
    for counted in filter(picking.may_pick, _readable(source, spare)):
        entry = entries.setdefault(counted.column.name, entry_for(counted))
        if entry.range:
            numbers.append(counted)
        elif len(entry.values or ()) > 1:
            classes.append(counted)
    shown, asked = picking.choose(classes, numbers, persona=not persona, ask=not ask)
    shown = persona or shown
    apart = {*groups, *set(shown).intersection(ask)}
    described = batteries.gathered(source, [entries[name] for name in shown], apart)
    questions = batteries.gathered(source, [entries[name] for name in ask or asked], apart)
    if asked:
        questions = _whole_battery(source, asked[0], {*taken, *shown, *groups}) or questions
    plain = (entry for entry in described if not (entry.columns or entry.several))
    small = [entry for entry in plain if 1 < len(entry.values or ()) <= MAX_GROUP_OPTIONS]
    return (
        described or [_unchosen("background")],
        questions or [_unchosen("answer")],
        [entries[name] for name in groups] or small,
    )


def _whole_battery(source: Source, name: str, taken: Collection[str]) -> list[DraftVariable]:
    """The battery of a question that the user did not choose, if it is an item of one."""
    columns = [c for c in batteries.siblings(source, name) if c.name not in taken]
    counted = _readable(source, columns[: picking.CANDIDATES])
    found = batteries.gathered(source, [entry_for(c) for c in counted if picking.may_pick(c)], ())
    return [entry for entry in found if entry.columns]


def _columns(source: Source, options: Sequence[str]) -> list[str]:
    """Options list names between commas, though a name that is a whole question may hold some."""
    names = []
    for option in options:
        parts = option.split(",")
        while parts:
            joined = (",".join(parts[:size]).strip() for size in range(len(parts), 0, -1))
            name = next(filter(source.matches, joined), parts[0].strip())
            fitting = matching(name, [c.name for c in source.columns]) if "*" in name else []
            names += fitting or ([source.column(name).name] if name else [])
            parts = parts[name.count(",") + 1 :]
    return list(dict.fromkeys(names))


def _readable(source: Source, columns: Sequence[Column]) -> list[CodeCounts]:
    """A column that the user never named must not stop the study."""
    try:
        return list(count_codes(source, columns).values()) if columns else []
    except InputError:
        if len(columns) == 1:
            source.read([columns[0].name], as_written=True)  # raises if the fault is the file's
            return []
        half = len(columns) // 2
        return _readable(source, columns[:half]) + _readable(source, columns[half:])


def _unchosen(name: str) -> DraftVariable:
    return DraftVariable(Column(name), is_unchosen=True)


def _variable_names(columns: Sequence[str]) -> dict[str, str]:
    names, taken = {}, set()
    for column in columns:
        name = re.sub(r"\W+", "_", column)[:40].strip("_") or "variable"
        while name.casefold() in taken:
            name += "_2"
        taken.add(name.casefold())
        names[column] = name
    return names


def _sampling(source: Source, choices: Choices) -> Draft:
    """The keys that say who is asked. What would bias every figure is said aloud too."""
    lines, notes = [], []
    if choices.id:
        lines.append(line("id", _columns(source, choices.id)))
    for key in ("weight", "strata", "cluster"):
        if name := getattr(choices, key):
            lines.append(line(key, source.column(name).name))
    likely = [column.name for column in source.columns if picking.WEIGHT.search(column.name)]
    if likely and not choices.weight:
        question = f"If the survey has weights, name their column: {some(likely)}?"
        lines += [comment(question), comment(line("weight", placeholders.COLUMN))]
        notes.append(f"The study is unweighted. {question}")
    if (found := previews(source)) and found.where:
        lines.append(line("where", found.where, "no previews, tests or spam"))
        notes.append(f"Left out as previews, tests or spam, by Status: {count(found.rows, 'row')}.")
    elif found:
        notes.append("By its Status, every row is a preview, a test or spam.")
    lines.append(line("sample", SAMPLE, "remove this line to ask about every respondent"))
    return Draft("\n".join(lines), notes)


def _measure(name: str, entry: DraftVariable, *, asked: bool) -> Measure:
    """The variable as the study will have it."""
    column = entry.column
    label = column.label or column.name
    says, question = placeholders.default_says(label), placeholders.default_question(label)
    if entry.columns and not entry.several:
        stem = f"{column.label} " if column.label else ""
        says, question = f"{stem}{ITEM}: {{}}.", column.label or f"{ITEM}?"
    return Measure(
        name=name,
        column=placeholders.COLUMN if entry.is_unchosen else column.name,
        label=label,
        options=None if entry.range else tuple((entry.values or {}).values()),
        ordered=column.ordered,
        range=entry.range,
        says=None if asked else says,
        question=question if asked else None,
        topic=None,
        mutability=None,
    )


def _gaps(measure: Measure, entry: DraftVariable, *, shown: bool) -> list[str]:
    if entry.is_unchosen:
        return [f"variables.{measure.name}.column: no column is an evident choice. Name one."]
    if entry.fault:
        return [f"variables.{measure.name}: {entry.fault}"]
    persona = placeholders.persona_gaps(measure) if shown else ()
    gaps = [*placeholders.question_gaps(measure), *persona]
    if isinstance(entry.columns, dict) and any(map(placeholders.is_code, entry.columns.values())):
        gaps.append(
            f"variables.{measure.name}.columns: put the words for each in place of its name."
        )
    return gaps


def _variable(measure: Measure, entry: DraftVariable, gaps: list[str]) -> Iterator[str]:
    table = tomlkit.key(["variables", measure.name]).as_string()
    yield f"[{table}]"
    yield from (comment(remark[0].upper() + remark[1:]) for remark in entry.remarks)
    yield from (comment(f"FILL IN {gap}") for gap in gaps)
    if entry.several:
        yield line("several", True, "any number of its options may be ticked")
    if entry.columns:
        yield line("columns", entry.columns, "" if entry.several else "a battery of questions")
    elif measure.name != measure.column:
        yield line("column", measure.column)
    if entry.missing:
        yield missing_line(entry.missing)
    if entry.recode:
        yield recode_line(entry.recode)
    if entry.range:
        yield line("range", entry.range, "anything outside is missing")
    if measure.question:
        yield line("question", measure.question, "use the questionnaire's own words")
    if measure.says:
        yield line("says", measure.says, "its sentence in a persona")
    if measure.ordered or (measure.question and not entry.several and len(entry.values or ()) > 2):
        remark = "true for a scale, whose options are then never shuffled"
        yield line("ordered", measure.ordered, remark)
    if entry.values:
        inline = line("values", entry.values)
        if len(inline) <= LINE_WIDTH:
            yield inline
        else:
            yield f"[{table}.values]"
            yield from (line(code, label) for code, label in entry.values.items())
