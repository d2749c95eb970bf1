"""People's answers when they were asked the same question again."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from doxa.errors import InputError, blaming
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import COLUMN_NAME, Measure, Variable
from doxa.studies.data import sampling
from doxa.studies.data.code_counts import CodeCounts, count_codes
from doxa.studies.data.coding import Codebook
from doxa.studies.data.joining import open_data
from doxa.studies.data.readers import Source
from doxa.studies.data.row_filters import RowCondition
from doxa.studies.data.survey import UNIT, Survey
from doxa.studies.data.ticks import coded_ticks, columns_of
from doxa.text import count, some


def later(name: str) -> str:
    """The column of `Survey.rows` that has a variable's later answers, if it has any."""
    return f"_later:{name}"


def with_retests(study: Study, survey: Survey, base: Path) -> Survey:
    asked = set(study.questions)
    in_rows = study.data.retest
    wanted = {
        name: variable
        for name, variable in study.variables.items()
        if name in asked and (variable.retest or (in_rows and not variable.new))
        if not variable.quantiles  # whose cuts were made for the first answers
    }
    if not wanted:
        return survey
    file, rows = _LaterAnswers(study, open_data(study.data, base), wanted), survey.rows
    for name, variable in wanted.items():
        with blaming(f"variables.{name}.retest" if variable.retest else "data.retest"):
            answers = file.answers(name, variable, survey.measures[name])
            rows = rows.join(answers, on=UNIT, how="left", maintain_order="left")
    twice = [pl.col(name).is_not_null() & pl.col(later(name)).is_not_null() for name in wanted]
    if not (people := len(rows.filter(pl.any_horizontal(twice)))):
        key = "data.retest" if in_rows else f"variables.{next(iter(wanted))}.retest"
        raise InputError(f"{key}: nobody has answered a question twice.")
    reading = f"{count(people, 'respondent')} answered again, and make the baseline retest."
    audit = survey.audit.model_copy(update={"readings": (*survey.audit.readings, reading)})
    return replace(survey, rows=rows, audit=audit)


class _LaterAnswers:
    """In other columns of a person's row, or in another row that has their id."""

    def __init__(self, study: Study, source: Source, wanted: Mapping[str, Variable]) -> None:
        self._data, self._source = study.data, source
        texts = {"data.where": self._data.where, "data.retest": self._data.retest}
        conditions, names = {}, list(self._data.id)
        for key, text in texts.items():
            with blaming(key):
                if text:
                    conditions[key] = RowCondition(text)
                    names += [source.column(name).name for name in conditions[key].names]
        for name, variable in wanted.items():
            with blaming(f"variables.{name}.retest"):
                own = (_retest_column(variable, c) for c in columns_of(name, variable))
                names += [source.column(column).name for column in own]
        self._counted = count_codes(source, [source.column(name) for name in names])
        cells = pl.DataFrame({name: counted.cells for name, counted in self._counted.items()})
        self._meets = {"data.where": pl.repeat(True, len(cells), eager=True)}
        for key, condition in conditions.items():
            with blaming(key):
                columns = {name: source.column(name) for name in condition.names}
                self._meets[key] = condition.holds(cells, columns)
        if self._data.retest and (self._meets["data.retest"] & self._meets["data.where"]).any():
            raise InputError(
                "data.retest: some of its rows are the study's own, which would agree with "
                'themselves. Keep the first answers with data.where, as in where = "wave = 1".'
            )

    def answers(self, name: str, variable: Variable, measure: Measure) -> pl.DataFrame:
        rows = self._meets["data.where" if variable.retest else "data.retest"]
        if variable.retest and self._source.matches(measure.column) == self._source.matches(
            variable.retest
        ):
            raise InputError(
                "this is the column of the first answers. Name that of the later ones."
            )
        counted = partial(self._column, rows)
        own = counted(_retest_column(variable, columns_of(name, variable)[0]))
        ids = [counted(column) for column in self._data.id]
        units = sampling.unit_ids(ids) if ids else own.rows.cast(pl.String)
        if variable.several:
            coded = coded_ticks(name, variable, lambda c: counted(_retest_column(variable, c)))
        elif own.counts or variable.retest:
            coded = Codebook(variable, own).apply()
        else:  # A panel drops some questions.
            kind = pl.String if measure.options else pl.Float64
            return pl.DataFrame(schema={UNIT: pl.String, later(name): kind})
        foreign = set(coded.options or ()).difference(measure.options or ())
        if (coded.options is None) != (measure.options is None) or foreign:
            what = f"have the options {some(sorted(foreign))}" if foreign else "are numbers"
            raise InputError(
                f"the later answers to {name} {what}, unlike the first. List its values."
            )
        return pl.DataFrame({UNIT: units, later(name): coded.cells})

    def _column(self, rows: pl.Series, name: str) -> CodeCounts:
        whole = self._counted[self._source.column(name).name]
        return replace(whole, cells=whole.cells.filter(rows), rows=whole.rows.filter(rows))


def _retest_column(variable: Variable, column: str) -> str:
    return (variable.retest or column).replace(COLUMN_NAME, column)
