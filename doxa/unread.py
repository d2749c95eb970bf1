"""A run's unread replies, as a table for the researcher to fill in."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import orjson
import pyarrow as pa

from doxa import tabular
from doxa.adapters.markers import visible_text
from doxa.client.connection import Client
from doxa.client.status import RunStatus
from doxa.errors import InputError
from doxa.planning.bundle import Prepared
from doxa.saving import replacing
from doxa.studies.config.task_type import task_type
from doxa.studies.data.readers import read_table
from doxa.studies.design.corrections import listing, reply_id
from doxa.studies.design.reader import shortened
from doxa.studies.replies.orders import order_in, order_needed
from doxa.text import literal

# Where a spreadsheet parts cells at semicolons, it does so inside these quoted cells too.
_FORMULA_WITHIN = re.compile(r"(;[\s\"]*)([=@+-])")


class UnreadReply(NamedTuple):
    """The file's columns."""

    trials: int
    question: str
    text: str
    answer: str | None
    options: str
    id: str


class Unread(NamedTuple):
    rows: list[UnreadReply]
    shares: int
    """Unread replies that should have stated shares, which cannot be corrected."""
    prepared: Prepared

    def advice(self, target: Path) -> str:
        fill = 'In the column answer, type what each reply states, or "no answer".'
        if corrections := self.prepared.study.corrections:
            return f"{fill} Then add those rows to {corrections}, and run the study again."
        path = Path(os.path.relpath(target, Path(self.prepared.path).parent)).as_posix()
        return (
            f"{fill} Then put corrections = {orjson.dumps(path).decode()} on the study's first "
            "line, and run it again. The model is not asked again."
        )


def unread_replies(client: Client, status: RunStatus) -> Unread:
    """One row for each distinct reply, the commonest first."""
    if task_type(status.task).pooled:
        raise InputError(
            f"Run {status.run} is of {status.task}, whose tables only the rules read. `reask` "
            "asks again where they cannot."
        )
    stored = client.sql(f"select prepared from stored_runs() where run = {status.run}")[0][0]
    prepared = Prepared.model_validate_json(stored.as_py())
    lines: dict[tuple[str, str], UnreadReply] = {}
    shares = 0
    for row in client.sql(f"from unread_replies({status.run})").to_pylist():
        measure, said = prepared.measures[row["question"]], visible_text(row["text"] or "")
        if row["shares"]:
            shares += row["trials"]
        elif said:
            shown = row["shown"] or order_in(row["prompt"] or "", measure.options or ())
            key = measure.name, reply_id(row["text"], shown)
            trials = row["trials"] + (lines[key].trials if key in lines else 0)
            options = listing(measure, order_needed(" ".join(said.split()), shown))
            lines[key] = UnreadReply(
                trials, measure.name, _cell(said), None, _cell(options), key[1]
            )
    places = {name: place for place, name in enumerate(prepared.measures)}
    rows = sorted(lines.values(), key=lambda r: (places[r.question], -r.trials, r.text, r.id))
    return Unread(rows, shares, prepared)


def write_unread(rows: Sequence[UnreadReply], target: Path) -> None:
    if target.suffix.lower() != ".csv":
        raise InputError(f"{target} would be a CSV file, so its name must end in .csv.")
    if target.is_file() and not _is_untouched(target):
        raise InputError(
            f"{target} exists, and may hold your work, so it is left as it is. "
            "Choose another file with --output."
        )
    table = pa.Table.from_pylist([row._asdict() for row in rows])
    with (
        replacing(target, private=True) as draft,
        # Without the byte-order mark, Excel reads UTF-8 as the computer's own encoding.
        draft.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        tabular.write_csv([table], file)


def _is_untouched(path: Path) -> bool:
    try:
        table = read_table(path)
    except InputError:
        return False
    return tuple(table.columns) == UnreadReply._fields and table["answer"].is_null().all()


def _cell(text: str) -> str:
    """Only for reading: a correction goes by the row's id."""
    return _FORMULA_WITHIN.sub(r"\1'\2", literal(shortened(text)))
