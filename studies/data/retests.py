"""People's answers when they were asked the same question again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from doxa.errors import InputError, blaming
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import COLUMN_NAME, Measure, Variable
from doxa.studies.data import sampling
from doxa.studies.data.code_counts import CodeCounts, codes_in
from doxa.studies.data.coding import Codebook
from doxa.studies.data.readers import Source
from doxa.studies.data.survey import UNIT, Survey
from doxa.studies.data.ticks import coded_ticks, columns_of
from doxa.text import count, some

Meets = Callable[[str], pl.Series]
"""Which of the file's rows meet the condition of a key, such as "data.where"."""


def later(name: str) -> str:
    """The column of `Survey.rows` that has a variable's later answers, if it has any."""
    return f"_later:{name}"


def later_columns(study: Study) -> Iterator[tuple[str, str]]:
    """Each variable that has columns of its own for later answers, with each of those."""
    for name, variable in _retested(study).items():
        if variable.retest:
            yield from ((name, _retest_column(variable, c)) for c in columns_of(name, variable))


def _retested(study: Study) -> dict[str, Variable]:
    asked = set(study.questions)
    return {
        name: variable
        for name, variable in study.variables.items()
        if name in asked and (variable.retest or (study.data.retest and not variable.new))
        if not variable.quantiles  # whose cuts were made for the first answers
    }


def with_retests(
    study: Study, survey: Survey, source: Source, written: pl.DataFrame, meets: Meets
) -> Survey:
    """`written` has all the file's rows, and among its columns the `later_columns`."""
    if not (wanted := _retested(study)):
        return survey
    file, rows = _LaterAnswers(study, source, written, meets), survey.rows
    for name, variable in wanted.items():
        with blaming(f"variables.{name}.retest" if variable.retest else "data.retest"):
            answers = file.answers(name, variable, survey.measures[name])
            rows = rows.join(answers, on=UNIT, how="left", maintain_order="left")
    twice = [pl.col(name).is_not_null() & pl.col(later(name)).is_not_null() for name in wanted]
    if not (people := len(rows.filter(pl.any_horizontal(twice)))):
        key = "data.retest" if study.data.retest else f"variables.{next(iter(wanted))}.retest"
        raise InputError(f"{key}: nobody has answered a question twice.")
    reading = f"{count(people, 'respondent')} answered again, and make the baseline retest."
    audit = survey.audit.model_copy(update={"readings": (*survey.audit.readings, reading)})
    return replace(survey, rows=rows, audit=audit)


class _LaterAnswers:
    """In other columns of a person's row, or in another row that has their id."""

    def __init__(self, study: Study, source: Source, written: pl.DataFrame, meets: Meets) -> None:
        self._data, self._source, self._written = study.data, source, written
        everyone = pl.repeat(True, len(written), eager=True)
        self._first_rows = meets("data.where") if self._data.where else everyone
        self._later_rows = meets("data.retest") if self._data.retest else ~everyone
        if (self._first_rows & self._later_rows).any():
            raise InputError(
                "data.retest: some of its rows are the study's own, which would agree with "
                'themselves. Keep the first answers with data.where, as in where = "wave = 1".'
            )

    def answers(self, name: str, variable: Variable, measure: Measure) -> pl.DataFrame:
        rows = self._first_rows if variable.retest else self._later_rows
        matches = self._source.matches
        if variable.retest and matches(variable.retest) == matches(measure.column):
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
        column = self._source.column(name)
        whole = codes_in(column, self._written[column.name])
        return replace(whole, cells=whole.cells.filter(rows), rows=whole.rows.filter(rows))


def _retest_column(variable: Variable, column: str) -> str:
    return (variable.retest or column).replace(COLUMN_NAME, column)
