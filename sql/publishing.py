"""The stored tables as a report's public copy reads them, and the database that holds the copy.

What may be published is decided in `doxa.report.privacy`. In each query, `$run` is a run's number.
"""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

import duckdb
import pyarrow as pa

from doxa.sql.catalog import declared
from doxa.sql.names import calls_in, tables_in

SUBGROUP = ("group_by", "group_value")
SERIES = ("model", "condition", "question")
NO_BASELINE = "model not in (select model from store.models where baseline is not null)"
_HEARD = "status not in ('failed', 'missing')"
SETS = {
    "asked": "true",
    "heard": _HEARD,
    "usable": "status = 'ok'",
    "helped": "status = 'ok' or fallback_answer is not null or fallback_value is not null",
}
"""The answers whose units a series' figures can rest on, if those have a true answer."""
_NUMBERED = """(
    select unit, size, row_number() over (order by unit) - 1 as number
    from store.units where run = $run and weight > 0
)"""

UNIT_SIZES = f"select list(size order by number) as sizes from {_NUMBERED}"
MEMBERS = f"""
    select group_by, group_value, coalesce(any_value(variables), []) as variables,
        list(number) as members
    from (from store.members where run = $run) join {_NUMBERED} using (unit)
    left join store.groupings using (run, group_by)
    group by group_by, group_value
    order by group_by <> 'all', group_by, min(position), group_value"""
"""The numbers of each subgroup's units. Everyone comes first."""
SUBGROUP_PLACES = """
    select run, group_by, group_value, min(position) as position
    from store.members where run = $run group by all"""
UNITS_WITH_VALUES = f"""
    select variable, list(number) as units
    from store.truths join {_NUMBERED} using (unit)
    where run = $run
        and variable in (select unnest(variables) from store.groupings where run = $run)
    group by variable"""
"""For each variable that groups units, those that have a value of it."""
LEVEL_UNITS = f"""
    select treatment, label as level, list(number) as units
    from store.truths join store.treatments using (run) join {_NUMBERED} using (unit)
    where run = $run and variable = treatment
    group by all order by any_value(position), level"""
"""For each level of a treatment, the units that saw it."""
UNIT_CLUSTERS = f"""
    select list(cluster order by number) as clusters
    from (from store.units where run = $run) join {_NUMBERED} using (unit)"""
TRUE_OPTIONS = f"""
    with heard as (
        select distinct run, model, condition, question, unit from counted_answers($run)
        where {NO_BASELINE} and {_HEARD}
    )
    select model, condition, question, label as truth, count(*) as units, sum(weight) as weight
    from heard join weighted_units() using (run, unit) join store.truths using (run, unit)
    where variable = question and label is not null and weight > 0
    group by all"""
"""For each series, how many units have each true option, and their weight."""


def stored_rows(table: str, wanted: str = "true", columns: str = "*") -> str:
    return f"select {columns} from store.{table} where run = $run and ({wanted})"


def series_units(units: int, *, pooled: bool) -> str:
    """Each series with its SETS as bits, and the number that had been heard when it was `settled`.

    A pooled task is split by subgroup only over all its questions, so it has no other series.
    """
    sets = ", ".join(
        f"cast(bitstring_agg(number, 0, {units - 1}) filter ({test}) as blob) as {name}"
        for name, test in SETS.items()
    )
    return f"""
        with sets as (
            select $run as run, model, condition, {"'all'" if pooled else "question"} as question,
                {sets}
            from counted_answers($run) as a join {_NUMBERED} using (unit)
            semi join store.truths as t
                on t.run = $run and t.unit = a.unit and t.variable = a.question
            group by all
        ),
        rates as ({stored_rows("metrics", "group_by = 'all' and metric = 'answer_rate'")})
        select sets.*, conditions.arm, baseline is not null as is_baseline, n as settled
        from sets join conditions using (run, condition) join store.models using (run, model)
        left join rates using (run, model, condition, question)
        order by model, condition, question"""


class SomeTables:
    """These tables, in memory, with those of Doxa's views and macros that need no others."""

    def __init__(self, tables: Mapping[str, pa.Table]) -> None:
        closed = {"enable_external_access": False, "python_enable_replacements": False}
        # One thread keeps rows in their order, and these tables are small.
        self._db = duckdb.connect(config={"threads": 1, **closed})
        self._db.execute("create schema store")
        for name, rows in tables.items():
            self._db.from_arrow(rows).create(f"store.{name}")
        self._undefined = {name: d for name, d in declared().items() if d.lasting and not d.table}

    def sql(self, text: str) -> duckdb.DuckDBPyRelation:
        """Raises `duckdb.CatalogException` if the query reads any other table."""
        self._define(re.findall(r"\w+", text))
        return self._db.sql(text)

    def _define(self, names: Iterable[str]) -> None:
        """Only when a query names them, as a report reads few."""
        for name in names:
            if definition := self._undefined.pop(name, None):
                self._define(calls_in(definition.body) | tables_in(definition.body))
                # A copy may also lack a column, as its `members` lacks the units.
                with suppress(duckdb.CatalogException, duckdb.BinderException):
                    self._db.execute(definition.sql)
