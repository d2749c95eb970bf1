"""Columns that `doxa init` takes for one battery, or for the boxes of one multiple selection."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from doxa.studies.config.name_lists import matching
from doxa.studies.data.batteries import item_texts
from doxa.studies.data.code_counts import in_order
from doxa.studies.data.readers import Column, Source
from doxa.studies.init.entries import DraftVariable

MIN_ITEMS = 3
_FAMILIES = [
    re.compile(pattern)
    for pattern in (
        r"(.*?[^\W_]) ?(?:_+|\.)[^\W_]+",  # Q5_1, trust.police, news___2
        r"(.*?\S) ?\[.+\]",  # LimeSurvey and Google Forms
        r"(.*?\S) - .+",  # SurveyMonkey
        r"(.*\d)[a-z]",  # q5a
        r"([^\W\d_]{3,})\d{1,2}",  # bfi12, but not Q12 or V161
    )
]
_BOX_WORDS = {"0", "1", "checked", "unchecked", "selected", "not selected", "true", "false"}


def family(column: Column) -> str | None:
    """What its name shares with those of its battery, if it is named like an item."""
    return next((found[1] for way in _FAMILIES if (found := way.fullmatch(column.name))), None)


def siblings(source: Source, name: str) -> list[Column]:
    """The columns that are named like this one, itself among them."""
    own = family(source.column(name))
    found = [column for column in source.columns if own and family(column) == own]
    return found if len(found) >= MIN_ITEMS else []


def gathered(
    source: Source, entries: Sequence[DraftVariable], apart: Collection[str]
) -> list[DraftVariable]:
    """The same entries, with each battery in the place of its first item. Those `apart` have
    another use too, and keep a table of their own."""
    families = defaultdict(list)
    for entry in entries:
        if entry.column.name not in apart and (entry.values or entry.range) and not entry.several:
            families[family(entry.column)].append(entry)
    blocks: dict[str, DraftVariable] = {}
    for name, members in families.items():
        if name and len(members) >= MIN_ITEMS and (block := _block(source, name, members)):
            blocks |= {member.column.name: block for member in members}
    placed = (blocks.get(entry.column.name, entry) for entry in entries)
    return list({entry.column.name: entry for entry in placed}.values())


def _block(source: Source, name: str, members: Sequence[DraftVariable]) -> DraftVariable | None:
    columns = [member.column for member in members]
    stem, texts = item_texts(columns)
    names = [column.name for column in columns]
    listed: str | list[str] | dict[str, str] = dict(zip(names, texts, strict=True))
    if stem:  # The file has the words, so the study need not repeat them.
        pattern = f"{names[0][: len(name) + 1]}*"
        fits = matching(pattern, [column.name for column in source.columns]) == names
        listed = pattern if fits else names
    missing = in_order({code for member in members for code in member.missing})
    block = DraftVariable(
        Column(name, stem or None, ordered=all(column.ordered for column in columns)),
        missing=missing,
        columns=listed,
        remarks=list(dict.fromkeys(remark for member in members for remark in member.remarks)),
    )
    if source.matches(name) or any(member.recode for member in members):
        return None
    if all(_is_box(member) for member in members):
        # A box whose cells hold its own words is named by them.
        said = [[*(member.values or {}).values()] for member in members]
        words = [own[0] if own[0].casefold() not in _BOX_WORDS else None for own in said]
        if all(words):
            listed = dict(zip(names, filter(None, words), strict=True))
        return replace(block, several=True, columns=listed)
    if spans := [member.range for member in members if member.range]:
        # Numbers that merely share a prefix, such as n_children and n_rooms, are no battery.
        is_battery = len(spans) == len(members) and (stem or all(n[-1].isdigit() for n in names))
        whole = min(low for low, _ in spans), max(high for _, high in spans)
        return replace(block, range=whole) if is_battery else None
    fullest = max((member.values or {} for member in members), key=len)
    alike = all((member.values or {}).items() <= fullest.items() for member in members)
    return replace(block, values=fullest) if alike else None


def _is_box(entry: DraftVariable) -> bool:
    words = {label.casefold() for label in (entry.values or {}).values()}
    return bool(words) and (words <= _BOX_WORDS or (len(words) == 1 and not min(words).isdigit()))
