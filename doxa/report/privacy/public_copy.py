"""A copy of a run that holds only what may be published. The report reads nothing else.

It fails closed. A table of results is absent until it has a rule in `row_rules`, text is masked
until its column is named here, and people's own answers are never copied. So a new view or query
cannot leak: at worst it is refused.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cached_property

import duckdb
import polars as pl
import pyarrow as pa

from doxa.client.connection import Client
from doxa.errors import DoxaError
from doxa.report.privacy.rare_values import RareValues
from doxa.report.privacy.row_rules import RULES, RowRules, fetch, with_enough_people
from doxa.report.privacy.shown_groups import ShownGroups
from doxa.sql.publishing import SUBGROUP, SUBGROUP_PLACES, SomeTables, stored_rows
from doxa.verdict.parts import OVERALL, Results

KEPT_BACK = "(kept back)"
MAX_READINGS = 5
"""A run that is going stores new results for 2% of the time, so a second reading nearly always
falls between two of them."""

DESIGN = ("runs", "models", "arms", "factors", "levels", "variables", "groupings", "variant_levels")
PROGRESS = ("settlements", "whole_waves", "setbacks", "rounds")
"""With DESIGN, the tables that say what was done and how far it got. All their rows are copied."""
LOG = ("answers", "links", "calls")
"""The tables of what models were sent and said, which are too large to copy. A query on them and
the design alone goes to the run itself."""

# The columns whose text passes. The study's author or Doxa wrote it, or it has been pooled.
NAMES = {"study", "task", "model", "arm", "question", "status"}
DESIGN_TEXT = NAMES | {
    "identity", "truth", "baseline", "persona", "answer", "headline", "factor", "level", "counts",
    "variable", "variables", "group_by",
}  # fmt: skip
LOG_TEXT = NAMES | {"step", "role", "read_by", "served", "served_model", "sent_as"}
RESULT_TEXT = NAMES | {
    *SUBGROUP, "metric", "kind", "other", "outcome", "baseline", "more", "effect", "a", "b",
    "option", "truth", "answer", "top_answer", "aspect", "grade", "direction", "variable", "manner",
    "treatment", "level", "reference", "formula", "family", "term", "claim", "across_variants",
    "factor", "scale",
}  # fmt: skip


class NotPublic(LookupError):
    """A query reads what a report may not."""


class PublicCopy(Client):
    """Answers queries as a client does, for `Results` and the verdict."""

    def __init__(self, private: Results, rare: RareValues) -> None:
        super().__init__(private.client.home)
        self._private, self._rare = private, rare
        self.prepared = rare.prepared()
        self._design = {name: self._table(name) for name in DESIGN}
        self.groupings: dict[str, list[str]] = dict(
            self._design["groupings"].select("group_by", "variables").rows()
        )
        """The variables behind each `group_by`."""
        self.groups, self.steps, tables = self._read_results()
        self._copy = _database(self._design | self._described() | tables)

    def sql(self, text: str) -> pa.Table:
        with suppress(duckdb.CatalogException):
            return self._copy.sql(text).to_arrow_table()
        try:
            self._empty_log.sql(text)  # which binds it, and so finds any other table missing
        except duckdb.CatalogException as error:
            raise NotPublic(
                "A report's query may read the results that have a rule in privacy/row_rules.py, "
                f"or else the log of replies alone. This one reads more: {text}"
            ) from error
        return _masked(pl.DataFrame(self._private.client.sql(text)), LOG_TEXT).to_arrow()

    def drift(self, other_run: int, wanted: str, *, edited: bool) -> pl.DataFrame:
        """The rows of `compare_runs`, for everyone. No stored table has them."""
        query = f"from compare_runs($run, {other_run:d}) where {OVERALL} and {wanted}"
        rule = RowRules(self._private, self.groups, self._rare)
        return _masked(rule.drift(fetch(self._private, query), edited=edited), RESULT_TEXT)

    def subgroup_name(self, group_by: str, group_value: str) -> str:
        return self._rare.subgroup_name(self.groupings.get(group_by, ()), group_value)

    def _read_results(self) -> tuple[ShownGroups, pl.DataFrame, dict[str, pl.DataFrame]]:
        """The tables must all be of one settling, and the units judged those that it counted."""
        for _ in range(MAX_READINGS):
            tables = {name: self._table(name) for name in PROGRESS}
            groups = ShownGroups(self._private, self.prepared)
            rules = RowRules(self._private, groups, self._rare)
            for name, rule in RULES.items():
                if self._rare.has_respondents:
                    rows = rule.passing(rules, self._stored(name, rule.wanted))
                else:
                    rows = with_enough_people(self._stored(name))
                tables[name] = _masked(self._renamed(rows), RESULT_TEXT)
            if self._table("settlements").equals(tables["settlements"]):
                return groups, rules.steps, tables | {"members": self._members(groups, tables)}
        raise DoxaError("The run's figures kept changing while they were read. Try again.")

    def _members(self, groups: ShownGroups, tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
        """No units: only the subgroups that are shown and their order, for `subgroups`."""
        places = fetch(self._private, SUBGROUP_PLACES)
        if not self._rare.has_respondents:
            return places
        shown = [self._renamed(groups.rows.filter("shown")), tables["forecasts"]]
        names = pl.concat(rows.select(SUBGROUP) for rows in shown)
        return self._renamed(places).join(names, SUBGROUP, "semi")

    def _renamed(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "group_value" not in rows.columns or rows.is_empty():
            return rows
        names = rows.select(SUBGROUP).unique()
        names = names.with_columns(_name=pl.Series([self.subgroup_name(*n) for n in names.rows()]))
        named = rows.join(names, SUBGROUP, maintain_order="left")
        return named.with_columns(group_value="_name").drop("_name")

    def _described(self) -> dict[str, pl.DataFrame]:
        """The tables of the design that list options, with the rare ones pooled."""
        rare, variables = self._rare, self._design["variables"]
        options = [rare.options(name, rare.rare[name]) for name in variables["variable"]]
        prepared = pl.lit(self.prepared.model_dump_json())
        return {
            "runs": self._design["runs"].with_columns(prepared=prepared),
            "variables": variables.with_columns(options=pl.Series(options, dtype=pl.List(str))),
        }

    def _table(self, name: str) -> pl.DataFrame:
        return _masked(self._stored(name), DESIGN_TEXT)

    def _stored(self, name: str, wanted: str = "true") -> pl.DataFrame:
        return fetch(self._private, stored_rows(name, wanted))

    @cached_property
    def _empty_log(self) -> SomeTables:
        return _database(self._design | {name: self._stored(name, "false") for name in LOG})


def _masked(rows: pl.DataFrame, text: Collection[str]) -> pl.DataFrame:
    """Numbers, dates and truth values pass, and of all else only the columns named in `text`."""
    masks = []
    for name, kind in rows.schema.items():
        if not (name in text or kind.is_numeric() or kind.is_temporal() or kind == pl.Boolean):
            mask = pl.lit(KEPT_BACK) if kind == pl.String else pl.lit(None, kind)
            masks.append(pl.when(pl.col(name).is_not_null()).then(mask).alias(name))
    return rows.with_columns(masks)


def _database(tables: Mapping[str, pl.DataFrame]) -> SomeTables:
    return SomeTables({name: rows.to_arrow() for name, rows in tables.items()})
