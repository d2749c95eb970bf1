"""A run's latest answers, with the replies that they were read from."""

from functools import partial
from itertools import compress
from typing import NamedTuple

from textual.content import Content

from doxa.sql.literals import quoted
from doxa.tui.factor_levels import ConditionLevels, read_conditions
from doxa.tui.widgets.styled import BAD, GOOD, MAX_LINE, MUTED, joined, line, subgroup_name, word
from doxa.tui.widgets.text_table import TextColumn, TextTable
from doxa.verdict.parts import Results, Row

BATCH = 100
NEAR = 20_000
"""Rows at the end of a table, where a look is cheap and nearly always enough."""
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
Replies = dict[tuple[str, int], Content]
"""By model and trial."""


class Filter(NamedTuple):
    status: str | None = None
    model: str | None = None
    subgroup: tuple[str, str] | None = None


class Feed(NamedTuple):
    rows: list[Row]
    table: TextTable


def read_feed(only: Filter, before: int | None, results: Results) -> Feed:
    """The latest answers, or those just before the place `before`."""
    asked = [model.model for model in results.status.asked]
    models = [only.model] if only.model else asked
    by, group = only.subgroup or (None, None)
    filters = {"only_status": only.status, "only_by": by, "only_group": group}
    latest = partial(read_answers, results, models, most=BATCH, before_place=before, **filters)
    end = results.rows("from last_answer($run)")[0]["place"] if before is None else before
    rows = latest(after_place=end - NEAR)
    if len(rows) < BATCH:
        rows = latest()
    # A column that is the same throughout the run is not worth its room.
    questions = results.rows("select distinct question from questions where run = $run")
    sizes = {"question": len(questions), "model": len(asked)}
    shown = [sizes.get(column.name) != 1 for column in COLUMNS]
    replies, conditions = _replies(results, rows), read_conditions(results)
    cells = (list(compress(_cells(row, conditions, replies), shown)) for row in rows)
    return Feed(rows, TextTable(list(compress(COLUMNS, shown)), cells))


def read_answers(results: Results, models: list[str], **filters: object) -> list[Row]:
    """`filters` are the named parameters of the macro."""
    given = [f"{name} := {quoted(value)}" for name, value in filters.items() if value is not None]
    names = ", ".join(map(quoted, models))
    return results.rows(f"from latest_answers($run, [{names}], {', '.join(given)})")


def read_subgroups(results: Results) -> dict[tuple[str, str], str]:
    """The name of each."""
    rows = results.rows("from listed_subgroups($run) where subgroup > 0 order by subgroup")
    return {(row["group_by"], row["group_value"]): subgroup_name(results, row) for row in rows}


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
    if value is None:
        return ""
    return f"{value:.6g}" if abs(value) < 1 else f"{round(value, 2):.15g}"


def _replies(results: Results, rows: list[Row]) -> Replies:
    """For each trial, its last written answer or, if it failed, its last error."""
    written = [r for r in rows if r["status"] != "failed" and r["option_mass"] is None]
    found = _texts(results, written) if written else {}
    if failed := [row for row in rows if row["status"] == "failed"]:
        errors = results.rows(
            f"""select model, trial, arg_max(error, sent_at) as error from whole_calls()
            where {_trials(failed)} and error is not null group by all"""
        )
        found |= {(row["model"], row["trial"]): line(row["error"], BAD) for row in errors}
    return found


def _texts(results: Results, rows: list[Row]) -> Replies:
    # A trial that asks each question apart, as of a recorded table, has no one reply.
    links = results.rows(
        f"""select model, trial, arg_max(key, try) as key from placed_links($run)
        where {_trials(rows)} and role = 'answer' group by all having count(distinct step) = 1"""
    )
    shown = {(row["model"], row["trial"]) for row in rows}
    keys = {trial: r["key"] for r in links if (trial := (r["model"], r["trial"])) in shown}
    texts: dict[str, str] = {}
    (last,) = results.rows("select max(place) as place from whole_calls() where run = $run")
    # A reply that another run paid for may lie anywhere.
    for near in (f"place > {(last['place'] or 0) - NEAR}", "true"):
        if missing := ", ".join(map(quoted, set(keys.values()) - texts.keys())):
            found = results.rows(
                f"""select key, left(text, {MAX_LINE + 1}) as text from whole_calls()
                where {near} and key in ({missing}) and error is null"""
            )
            texts |= {row["key"]: row["text"] for row in found}
    return {trial: line(texts.get(key), MUTED) for trial, key in keys.items()}


def _trials(rows: list[Row]) -> str:
    return f"run = $run and trial in ({', '.join({str(row['trial']) for row in rows})})"


def _cells(row: Row, conditions: ConditionLevels, replies: Replies) -> list[Content]:
    reply = None if row["status"] == "missing" else replies.get((row["model"], row["trial"]))
    if not reply and row["probabilities"]:
        reply = line(" ".join(f"{share:.0%}" for share in row["probabilities"]), MUTED)
    arm, *others = (str(level) for level in conditions[row["condition"]] if not level.is_zero)
    return [
        line(row["unit"]),
        line(row["model"]),
        line(row["question"]),
        line(", ".join(others if others and arm == "main" else [arm, *others])),
        word(row["status"]),
        answer_text(row),
        truth_text(row),
        reply or Content(),
    ]
