"""A run's latest answers, with the replies that they were read from."""

from collections.abc import Collection
from itertools import compress
from typing import NamedTuple

from textual.content import Content

from doxa.sql.literals import matching, quoted
from doxa.tui.widgets.styled import BAD, GOOD, MAX_LINE, MUTED, joined, line, word
from doxa.tui.widgets.text_table import TextColumn, TextTable
from doxa.verdict.parts import ASKED, Results, Row

BATCH = 100
NEAR = 20_000
"""Rows at the end of a table, where a look is cheap and nearly always enough."""
ANSWERING = "('answer', 'constrained', 'free', 'structured')"
COLUMNS = (
    TextColumn("unit", elastic=True),
    TextColumn("model", elastic=True, spare=True),
    TextColumn("question", elastic=True, spare=True),
    TextColumn("arm", elastic=True, spare=True),
    TextColumn("status"),
    TextColumn("answer", elastic=True),
    TextColumn("truth", elastic=True),
    TextColumn("reply", elastic=True),
)
ANSWERS = """select a.*, t.label as true_label, t.value as true_value
    from latest as a left join (from store.truths where run = $run) as t
        on t.unit = a.unit and t.variable = a.question"""
"""SQL: the rows of `latest`, which are those of `store.answers`, with their truths."""


class Filter(NamedTuple):
    status: str | None = None
    model: str | None = None
    subgroup: tuple[str, str] | None = None

    def condition(self) -> str:
        tests = ["run = $run", ASKED, matching(model=self.model)]
        unusable = "status not in ('ok', 'missing')"
        tests.append(unusable if self.status == "unusable" else matching(status=self.status))
        if self.subgroup:
            member = matching(group_by=self.subgroup[0], group_value=self.subgroup[1])
            tests.append(f"unit in (select unit from store.members where run = $run and {member})")
        return " and ".join(tests)


class Feed(NamedTuple):
    rows: list[Row]
    cells: list[list[Content]]
    alike: Collection[str] = ()
    """The columns that are the same throughout the run, and so not worth their room."""


def read_feed(only: Filter, before: int | None, results: Results) -> Feed:
    """The latest first. Rows are stored in the order in which trials end, so `rowid` is time."""
    condition = only.condition()
    if before is not None:
        condition += f" and rowid < {before:d}"
    rows = _latest(results, f"{condition} and rowid > {_end(results, 'answers', before) - NEAR}")
    if len(rows) < BATCH:
        rows = _latest(results, condition)
    replies = _replies(results, rows)
    cells = [_cells(row, replies.get((row["model"], row["trial"]))) for row in rows]
    return Feed(rows, cells, _alike(results))


def read_subgroups(results: Results) -> list[tuple[str, str]]:
    rows = results.rows("from subgroups($run) where subgroup > 0 order by subgroup")
    return [(row["group_by"], row["group_value"]) for row in rows]


def feed_table(feed: Feed) -> TextTable:
    shown = [column.name not in feed.alike for column in COLUMNS]
    return TextTable(
        list(compress(COLUMNS, shown)), (list(compress(row, shown)) for row in feed.cells)
    )


def answer_text(row: Row) -> Content:
    """The answer, marked right or wrong if it is an option."""
    if row["answer"] is None:
        fallback = row["fallback_answer"] or _number(row["fallback_value"])
        return line(_number(row["value"])) or line(fallback and f"{fallback} (fallback)", MUTED)
    if row["true_label"] is None:
        return line(row["answer"])
    mark = line("✓", GOOD) if row["answer"] == row["true_label"] else line("✗", BAD)
    return joined(" ", mark, line(row["answer"]))


def truth_text(row: Row) -> Content:
    return line(row["true_label"] or _number(row["true_value"]))


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.6g}" if abs(value) < 1 else f"{round(value, 2):.15g}"


def _alike(results: Results) -> list[str]:
    (counts,) = results.rows(
        "select count(distinct question) as question from store.arms where run = $run"
    )
    counts["model"] = len(results.status.asked)
    return [name for name, distinct in counts.items() if distinct == 1]


def _end(results: Results, table: str, before: int | None = None) -> int:
    """The place of the run's last row."""
    if before is not None:
        return before
    (row,) = results.rows(f"select max(rowid) as last from store.{table} where run = $run")
    return row["last"] or 0


def _latest(results: Results, condition: str) -> list[Row]:
    return results.rows(
        f"""with latest as (
            select rowid as place, * from store.answers where {condition}
            order by rowid desc limit {BATCH}
        )
        {ANSWERS} order by place desc"""
    )


def _replies(results: Results, rows: list[Row]) -> dict[tuple[str, int], Content]:
    """For each trial, its last written answer or, if it failed, its last error."""
    written = [r for r in rows if r["status"] != "failed" and r["option_mass"] is None]
    found = _texts(results, written) if written else {}
    if failed := [row for row in rows if row["status"] == "failed"]:
        errors = results.rows(
            f"""select model, trial, arg_max(error, sent_at) as error from store.calls
            where {_trials(failed)} and error is not null group by all"""
        )
        found |= {(row["model"], row["trial"]): line(row["error"], BAD) for row in errors}
    return found


def _texts(results: Results, rows: list[Row]) -> dict[tuple[str, int], Content]:
    links = results.rows(
        f"""select model, trial, arg_max(key, try) as key from store.links
        where {_trials(rows)} and step in {ANSWERING} group by all"""
    )
    shown = {(row["model"], row["trial"]) for row in rows}
    keys = {trial: r["key"] for r in links if (trial := (r["model"], r["trial"])) in shown}
    texts: dict[str, str] = {}
    # A reply that another run paid for may lie anywhere.
    for near in (f"rowid > {_end(results, 'calls') - NEAR}", "true"):
        if missing := ", ".join(map(quoted, set(keys.values()) - texts.keys())):
            found = results.rows(
                f"""select key, left(text, {MAX_LINE + 1}) as text from store.calls
                where {near} and key in ({missing}) and error is null"""
            )
            texts |= {row["key"]: row["text"] for row in found}
    return {trial: line(texts.get(key), MUTED) for trial, key in keys.items()}


def _trials(rows: list[Row]) -> str:
    return f"run = $run and trial in ({', '.join({str(row['trial']) for row in rows})})"


def _cells(row: Row, reply: Content | None) -> list[Content]:
    if not reply and row["probabilities"]:
        reply = line(" ".join(f"{share:.0%}" for share in row["probabilities"]), MUTED)
    grids = [f"{row[grid]} {grid}" for grid in ("known", "examples") if row[grid]]
    return [
        line(row["unit"]),
        line(row["model"]),
        line(row["question"]),
        line(", ".join(grids if grids and row["arm"] == "main" else [row["arm"], *grids])),
        word(row["status"]),
        answer_text(row),
        truth_text(row),
        reply or Content(),
    ]
