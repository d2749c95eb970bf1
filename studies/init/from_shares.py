"""A first study file for a table of published results, which needs hardly any keys."""

from contextlib import suppress
from pathlib import Path

import tomlkit

from doxa.errors import InputError
from doxa.studies.config.schema import Data
from doxa.studies.config.toml_text import comment, line
from doxa.studies.data.placeholders import default_says
from doxa.studies.data.published import find_columns, read_published
from doxa.studies.data.summary_table import SummaryTable
from doxa.studies.init.drafting import Draft, file_keys, models_section
from doxa.text import count, in_words, some

NEW_QUESTION = """\
# To forecast a question that nobody has answered:
# [variables.tax]
# new = true
# question = "Should the tax on fuel go up?"
# values = ["Yes", "No"]
"""


def holds_shares(data: Path, sheet: str | None, encoding: str | None) -> bool:
    table = SummaryTable(data, sheet, encoding)
    with suppress(InputError):
        return bool(find_columns(table, {}))
    # Percentages with no base are such a table too, and drafting says what they lack.
    return all(map(table.source.matches, ("question", "option", "share")))


def shares_study(data: Path, output: Path, sheet: str | None, encoding: str | None) -> Draft:
    keys = file_keys(data, output, sheet, encoding)
    keys = {"shares": keys.pop("path"), **keys}
    code = SummaryTable(data, sheet, encoding).find("code", "letter")
    try:
        published = read_published(Data.model_validate(keys), output.parent)
    except InputError:
        if code is None:
            raise
        # A benchmark's table lists, with no code, options that its models were never shown.
        keys["where"] = f'"{code}" is not null'
        published = read_published(Data.model_validate(keys), output.parent)
    lines = [line("name", output.stem), "", "[data]", *(line(*pair) for pair in keys.items()), ""]
    for name, values in published.groupings.items():
        lines += [
            f"[variables.{tomlkit.key(name).as_string()}]  {comment(some(values))}",
            line("says", default_says(name), "how the model is told of the subgroup"),
            "",
        ]
    lines += [
        NEW_QUESTION,
        "[design]  # Every question of the table is asked, unless `ask` lists some.",
        line("answer", "distribution", 'the model states shares; or "probabilities"'),
        "",
        models_section(images=False),
    ]
    found = f"It holds published results for {count(len(published.questions), 'question')}"
    notes = [
        f"{found}, by {in_words(list(published.groupings))}."
        if published.groupings
        else f"{found}."
    ]
    if "where" in keys:
        notes.append(f"Rows with no {code} are left out.")
    if bare := [
        name for name, own in published.questions.items() if not own.text and " " not in name
    ]:
        notes.append(f'There is no wording for {some(bare)}. Add a column "text" to the table.')
    return Draft("\n".join(lines), notes)
