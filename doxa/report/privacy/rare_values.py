"""Values that so few people have that naming one would point at them."""

import re
from collections.abc import Sequence
from functools import cached_property

import polars as pl

from doxa.planning.bundle import Bundle, Prepared
from doxa.report.privacy.subtraction import MIN_PEOPLE
from doxa.studies.config.variables import Variable
from doxa.studies.data.survey import CLUSTER
from doxa.text import count

_SPAN = re.compile(r"(-?\d+(?:\.\d+)?) to (-?\d+(?:\.\d+)?)")
_SPELLED_WITHIN = 0.005
"""A subgroup's name gives the ends of its span to two decimals."""


class RareValues:
    def __init__(self, bundle: Bundle) -> None:
        self._prepared, rows = bundle.prepared, bundle.inputs["rows"]
        self.has_tasks = self._prepared.study.design.experiment().conjoint
        """A person then has many rows, and counts once for each value."""
        self._rows = {
            name: (rows.select(CLUSTER, name).unique() if self.has_tasks else rows)[name]
            for name in self._prepared.measures
        }
        self.has_respondents = bool(self._prepared.study.data.path)
        """Drawn personas and published results are nobody's own, and none of them is kept back."""
        least = MIN_PEOPLE if self.has_respondents else 0
        self.common: dict[str, list[str | float]] = {}
        """For each variable, the values that enough people have, the commonest first."""
        self.rare: dict[str, list[str]] = {}
        """For each variable, the options whose figures are pooled."""
        # Unless the rows are the whole file, an option that none has may be a left-out person's.
        whole_file = not (self._prepared.audit.dropped or self._prepared.study.data.labelled)
        for name, measure in self._prepared.measures.items():
            tally = self._rows[name].drop_nulls().rename("value").value_counts()
            people = dict(tally.sort("count", "value", descending=[True, False]).iter_rows())
            self.common[name] = [value for value in people if people[value] >= least]
            unused_is_safe = whole_file or measure.new or self._is_scale(name)
            self.rare[name] = [
                option
                for option in measure.options or ()
                if people.get(option, 0) < least and (option in people or not unused_is_safe)
            ]

    def pool(self, name: str) -> str:
        """What stands for all of a variable's rare options."""
        return f"({count(len(self.rare[name]), 'rare value')})"

    def unnamed(self, name: str) -> list[str]:
        """The options that are named nowhere, not even in the list of options."""
        return [] if self._is_scale(name) else self.rare[name]

    def options(self, name: str, without: Sequence[str]) -> tuple[str, ...] | None:
        """A variable's options, with the pool in place of these."""
        options = self._prepared.measures[name].options
        if not options or not without:
            return options
        gone = set(without)
        return (*(option for option in options if option not in gone), self.pool(name))

    def cover(self, name: str) -> list[str]:
        """The options that no subgroup's shares may have. With them, the pool's share would say
        which subgroups its few people are in: so it goes, and the least common option too."""
        if (
            not self.rare[name]
            or not 0 < self._rows[name].is_in(self.rare[name]).sum() < MIN_PEOPLE
        ):
            return []
        return [*self.rare[name], *map(str, self.common[name][-1:])]

    def is_nearly_constant(self, name: str) -> bool:
        """Whether all but a few people have one value, so that it sets just those few apart."""
        values = self._rows[name].drop_nulls()
        commonest = self.common[name][:1]
        return len(values) - values.is_in(commonest).sum() < MIN_PEOPLE

    def sets_range(self, name: str) -> bool:
        """Whether a number has no `range`, and one that a few people reach stands in for it."""
        measure, values = self._prepared.measures[name], self._rows[name]
        if measure.options or measure.range or values.is_null().all():
            return False
        return min((values == end).sum() for end in (values.min(), values.max())) < MIN_PEOPLE

    def subgroup_name(self, variables: Sequence[str], name: str) -> str:
        """The outer quartiles of a number are named by its extremes, such as the one highest
        income. An end that too few people reach is left open."""
        numbers = [v for v in variables if self._prepared.measures[v].options is None]
        if not numbers:
            return name
        parts = name.split(" x ")
        for at, part in enumerate(parts):
            # Where a label holds " x " itself, a part may be any variable's.
            owners = variables[at : at + 1] if len(parts) == len(variables) else variables
            if span := _SPAN.fullmatch(part.strip('"')):
                for owner in set(owners).intersection(numbers):
                    values, (low, high) = self._rows[owner], span.groups()
                    if (values >= float(high) - _SPELLED_WITHIN).sum() < MIN_PEOPLE:
                        parts[at] = f"{low} or more"
                    if (values <= float(low) + _SPELLED_WITHIN).sum() < MIN_PEOPLE:
                        parts[at] = f"up to {high}" if parts[at] == part else "any"
        return " x ".join(parts)

    @cached_property
    def pools(self) -> pl.DataFrame:
        """A row for each rare `value` of a `question`, with its `pool`."""
        rows = [(name, value, self.pool(name)) for name in self.rare for value in self.rare[name]]
        return pl.DataFrame(rows, dict.fromkeys(("question", "value", "pool"), str), orient="row")

    def prepared(self) -> Prepared:
        """The run's description, without a rare value or anything else that a file's cell held."""
        prepared, audit = self._prepared, self._prepared.audit
        measures, variables = {}, {}
        for name, measure in prepared.measures.items():
            unnamed, declared = self.unnamed(name), prepared.study.variables[name]
            measures[name] = measure.model_copy(update={"options": self.options(name, unnamed)})
            named = set(measure.options or ()).difference(unnamed)
            aliases = {option: own for option, own in declared.aliases.items() if option in named}
            short = {option: own for option, own in declared.short.items() if option in named}
            variables[name] = Variable(label=declared.label, aliases=aliases, short=short)
        missing = {name: {"missing": sum(rows.values())} for name, rows in audit.missing.items()}
        conditions = {key: getattr(prepared.study.data, key) for key in ("where", "labelled")}
        data = prepared.study.data.model_copy(
            update={key: self._masked_sql(sql) for key, sql in conditions.items() if sql}
        )
        counted = audit.model_copy(update={"missing": missing, "bad_images": {}, "codes": {}})
        return prepared.model_copy(
            update={
                "measures": measures,
                "study": prepared.study.model_copy(update={"variables": variables, "data": data}),
                "audit": counted,
            }
        )

    def _masked_sql(self, condition: str) -> str:
        unnamed = {option.casefold() for name in self.rare for option in self.unnamed(name)}

        def masked(text: re.Match[str]) -> str:
            return "'(rare value)'" if text[1].replace("''", "'").casefold() in unnamed else text[0]

        return re.sub(r"'((?:[^']|'')*)'", masked, condition)

    def _is_scale(self, name: str) -> bool:
        """The steps of a scale that the study spells out are its author's words, not anyone's."""
        declared = self._prepared.study.variables[name]
        return bool(
            declared.several
            or declared.bands
            or declared.quantiles
            or (declared.ordered and declared.values)
        )
