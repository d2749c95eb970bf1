"""From a study's `[data]` and `[variables]` to its survey."""

import hashlib
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from pkgutil import resolve_name

import polars as pl

from doxa.errors import InputError, blaming, suggest
from doxa.studies.config.schema import Study
from doxa.studies.config.variables import Measure, Variable
from doxa.studies.data import raking, sampling
from doxa.studies.data.classes import into_quantiles
from doxa.studies.data.code_counts import CodeCounts, padded_codes
from doxa.studies.data.coding import Codebook, Coded
from doxa.studies.data.derived import with_derived
from doxa.studies.data.drawn_population import draw_population
from doxa.studies.data.image_files import NamePattern, with_images
from doxa.studies.data.joining import open_data
from doxa.studies.data.margins import MarginsFile
from doxa.studies.data.new_questions import check_new, declared_options, no_answers
from doxa.studies.data.placeholders import COLUMN
from doxa.studies.data.readers import Column, canonical
from doxa.studies.data.readers.source import quoted
from doxa.studies.data.retests import later_columns, with_retests
from doxa.studies.data.row_filters import RowCondition
from doxa.studies.data.survey import (
    CHOICE_SET,
    DRAWN_AS,
    IMAGE,
    IMAGE_HASH,
    LABELLED,
    UNIT,
    WEIGHT,
    Audit,
    Survey,
)
from doxa.studies.data.ticks import coded_ticks, columns_of
from doxa.studies.data.treatments import with_treatments
from doxa.text import count, fold_answer

_NUMBER = "_number"
"""A row's number in the file, from 1."""


def load_survey(study: Study, base: Path, first_id: Sequence[str] | None = None) -> Survey:
    """Read, code and check the data. `base` is the study file's folder.

    `first_id` is the `data.id` of the study's first run, if it has been edited since.
    """
    _check_names(study)
    check_new(study)
    if study.type.loads:
        survey = with_treatments(study, resolve_name(study.type.loads)(study, base), base)
    elif study.data.path:
        file = _SurveyLoader(study, base, first_id)
        survey = with_treatments(study, file.load(), base)
        survey = with_retests(study, survey, file.source, file.written, file.meets)
    else:
        survey = with_treatments(study, draw_population(study, base), base)
    return with_derived(study, survey)


def _check_names(study: Study) -> None:
    for name in study.variables:
        if name.startswith("_"):
            raise InputError(
                f'variables.{name}: a name cannot start with "_". Choose another, and add '
                f'column = "{name}".'
            )
    for name in study.data.complete:
        if name not in study.variables:
            hint = suggest(name, study.variables)
            raise InputError(f'data.complete: there is no variable "{name}". {hint}')


def _labelled_codes(variable: Variable, column: Column, coded: Coded) -> dict[str, str]:
    """The option of each code whose label in the file is that option, or a key of `values`."""
    meanings = variable.values or {option: option for option in coded.options or ()}
    by_label = {fold_answer(key): option for key, option in meanings.items()}
    found = {code: by_label.get(fold_answer(label)) for code, label in column.values.items()}
    return {code: option for code, option in found.items() if option}


class _SurveyLoader:
    """Holds the file's `cells` whole, and in `rows` what is made of those still kept."""

    def __init__(self, study: Study, base: Path, first_id: Sequence[str] | None) -> None:
        self.study, self.data, self.first_id = study, study.data, first_id
        self._asked = set(study.questions)
        self._base = base
        self.source = open_data(self.data, base)
        self.pattern = self._name_pattern()
        if self.pattern:
            self.source = self.pattern.extend(self.source)
        self.conditions: dict[str, RowCondition] = {}
        for key in ("data.where", "data.labelled", "data.retest"):
            if text := getattr(self.data, key.removeprefix("data.")):
                with blaming(key):
                    self.conditions[key] = RowCondition(text)
        names = list(self._needed_columns()) or [self.source.columns[0].name]
        with blaming("data.path"):
            self.written = self.source.read(names)
            if lists := self._lists_of_ticks():  # in which "1,10" is no decimal
                self.written = self.written.with_columns(self.source.read(lists, as_written=True))
            if self.written.is_empty():
                raise InputError(f"{self.source.path.name} has a header but no rows.")
        self.cells = pl.DataFrame([canonical(column) for column in self.written])
        self.readings = list(self.source.decisions())
        self.rows = pl.DataFrame({_NUMBER: pl.int_range(1, self.cells.height + 1, eager=True)})
        if self.data.image:
            self._add(IMAGE, self.written[self.source.column(self.data.image).name])
        self.bad_images: dict[str, str] = {}
        self.dropped: dict[str, int] = {}
        self.missing: dict[str, dict[str, int]] = {}
        self.codes: dict[str, dict[str, str]] = {}
        self.options: dict[str, tuple[str, ...] | None] = {}

    def load(self) -> Survey:
        strata = self._add_design()
        if self.pattern:
            self._drop_misnamed(self.pattern)
        if self.data.where:
            self._keep("data.where", self._holds("data.where"), "do not meet data.where")
        self._add_ids()
        self._add_labelled()
        for name, variable in self.study.variables.items():
            with blaming(f"variables.{name}"):
                self._add_variable(name, variable)
        for name in self.data.complete:
            present = pl.col(name).is_not_null() | self._is_hidden(name)
            self._keep("data.complete", present, f"have no {name}, which data.complete requires")
        self._add_weights()
        if self.data.margins:
            with blaming("data.margins"):
                self._rake(self._base / Path(self.data.margins).expanduser())
        self._check_design()
        self._cut_quantiles()
        if self.data.image:
            self._add_images()
        audit = Audit(
            sha256=self._hash(),
            rows_read=self.cells.height,
            dropped=self.dropped,
            missing=self.missing,
            bad_images=self.bad_images,
            codes=self.codes,
            readings=tuple(dict.fromkeys(self.readings)),
        )
        measures = {name: self._measure(name, v) for name, v in self.study.variables.items()}
        return Survey(self.rows.drop(_NUMBER), strata, measures, audit)

    def _name_pattern(self) -> NamePattern | None:
        if not self.data.pattern:
            return None
        with blaming("data.image"):
            if not self.data.image:
                raise InputError("data.pattern needs the column of image files.")
            column = self.source.column(self.data.image)
        with blaming("data.pattern"):
            return NamePattern(self.data.pattern, column.name)

    def _needed_columns(self) -> Iterator[str]:
        data = self.data
        uses = [("data.id", name) for name in (*data.id, *(self.first_id or ()))]
        uses += [("data.choice_set", name) for name in data.choice_set]
        uses += [(f"data.{k}", getattr(data, k)) for k in ("weight", "strata", "cluster", "image")]
        for key, condition in self.conditions.items():
            uses += [(key, name) for name in sorted(condition.names)]
        answered = {n: v for n, v in self.study.variables.items() if not v.new}
        uses += [
            (f"variables.{n}.column", c) for n, v in answered.items() for c in columns_of(n, v)
        ]
        uses += [(f"variables.{n}.retest", column) for n, column in later_columns(self.study)]
        for key, name in uses:
            if name == COLUMN and not self.source.matches(name):
                raise InputError(
                    f'{key}: put the name of a column in place of "{COLUMN}". '
                    f"`doxa variables {shlex.quote(self.data.path)}` lists them."
                )
            if name is not None:
                with blaming(key):
                    yield self.source.column(name).name

    def _lists_of_ticks(self) -> list[str]:
        variables = self.study.variables
        lists = {n: v for n, v in variables.items() if v.several and not (v.columns or v.new)}
        names = [variable.column or name for name, variable in lists.items()]
        names += [column for name, column in later_columns(self.study) if name in lists]
        return [self.source.column(name).name for name in names]

    def _counted(self, name: str, hidden: pl.Expr | None = None) -> CodeCounts:
        column = self.source.column(name)
        numbers = (self.rows if hidden is None else self.rows.filter(~hidden))[_NUMBER]
        return CodeCounts(column, self.cells[column.name].gather(numbers - 1), numbers)

    def _add(self, name: str, values: pl.Series | pl.Expr) -> None:
        self.rows = self.rows.with_columns(values.alias(name))

    def _keep(self, key: str, kept: pl.Series | pl.Expr, reason: str) -> None:
        before = self.rows.height
        self.rows = self.rows.filter(kept)
        if self.rows.is_empty():
            raise InputError(f"{key}: no row is left, since all {before:,} {reason}.")
        if lost := before - self.rows.height:
            self.dropped[reason] = lost

    def meets(self, key: str) -> pl.Series:
        """For each row of the file, kept or not."""
        condition = self.conditions[key]
        columns = {name: self.source.column(name) for name in condition.names}
        with blaming(key):
            return condition.holds(self.cells, columns)

    def _holds(self, key: str) -> pl.Series:
        return self.meets(key).gather(self.rows[_NUMBER] - 1)

    def _add_design(self) -> pl.DataFrame:
        named = (self.data.strata, self.data.cluster)
        strata, clusters = (self._counted(name) if name else None for name in named)
        self.rows = self.rows.hstack(sampling.design(self.rows.height, strata, clusters))
        return sampling.count_clusters(self.rows)

    def _check_design(self) -> None:
        for key in ("strata", "cluster"):
            if name := getattr(self.data, key):
                with blaming(f"data.{key}"):
                    sampling.require_filled(self._counted(name))

    def _add_ids(self) -> None:
        numbers = pl.col(_NUMBER).cast(pl.String)
        for name, columns in ((UNIT, self.data.id), (DRAWN_AS, self.first_id)):
            if columns is not None:
                with blaming("data.id"):
                    parts = [self._counted(column) for column in columns]
                    self._add(name, sampling.unit_ids(parts) if parts else numbers)
        if parts := [self._counted(column) for column in self.data.choice_set]:
            with blaming("data.choice_set"):
                self._add(CHOICE_SET, sampling.joined(parts))

    def _add_weights(self) -> None:
        with blaming("data.weight"):
            name = self.data.weight
            self._add(WEIGHT, sampling.weights(self._counted(name)) if name else pl.lit(1.0))
        self._keep("data.weight", pl.col(WEIGHT) > 0, "have a weight of 0")

    def _rake(self, path: Path) -> None:
        file = MarginsFile(path, self.study.variables, self.options)
        self._add(WEIGHT, raking.raked(self.rows, file.margins))
        self._keep("data.margins", pl.col(WEIGHT) > 0, "have a value whose share is 0")
        self.readings += [f"{path.name}: {said}" for said in file.table.source.decisions()]
        self.readings.append(raking.described(self.rows[WEIGHT], file.margins, path.name))

    def _add_labelled(self) -> None:
        if not self.data.labelled:
            self._add(LABELLED, pl.lit(None, pl.Boolean))
            return
        self._add(LABELLED, self._holds("data.labelled"))
        if not self.rows[LABELLED].any():
            raise InputError("data.labelled: no row that is kept meets the condition.")

    def _is_hidden(self, name: str) -> pl.Expr:
        """Whether a row's answer is withheld, being outside the labelled subsample."""
        return ~pl.col(LABELLED).fill_null(True) & (name in self._asked)

    def _add_variable(self, name: str, variable: Variable) -> None:
        if variable.new:
            self._add(name, no_answers(variable))
            self.options[name] = declared_options(variable)
            return
        counted_in = partial(self._counted, hidden=self._is_hidden(name))
        counted = counted_in(columns_of(name, variable)[0])
        if variable.several:
            self._add_coded(name, counted, coded_ticks(name, variable, counted_in))
            return
        padded = padded_codes(counted.column, self.written[counted.column.name])
        counted = replace(counted, padded=padded).with_bands_restored()
        coded = Codebook(variable, counted).apply()
        place = quoted(counted.column.name)
        if counted.restored:
            self.readings.append(
                f"In {place}, bands that a spreadsheet had turned into dates were restored, in "
                f"{count(counted.restored, 'cell')}."
            )
        if padded and coded.options and not (variable.values or variable.bands):
            self.readings.append(f"{place} has codes with leading zeros, so it was kept as text.")
        if codes := _labelled_codes(variable, counted.column, coded):
            self.codes[name] = codes
        self._add_coded(name, counted, coded)

    def _add_coded(self, name: str, counted: CodeCounts, coded: Coded) -> None:
        column = pl.DataFrame({_NUMBER: counted.rows, name: coded.cells})
        self.rows = self.rows.join(column, on=_NUMBER, how="left", maintain_order="left")
        self.options[name], self.missing[name] = coded.options, coded.missing

    def _cut_quantiles(self) -> None:
        for name, variable in self.study.variables.items():
            if variable.quantiles:
                names = list(variable.values.values()) if variable.values else None
                with blaming(f"variables.{name}"):
                    cells, self.options[name] = into_quantiles(
                        self.rows[name], self.rows[WEIGHT], variable.quantiles, names
                    )
                self._add(name, cells)

    def _drop_misnamed(self, pattern: NamePattern) -> None:
        fits = pattern.fits(self.rows[IMAGE])
        for name in self.rows[IMAGE].filter(~fits).drop_nulls():
            self.bad_images[name] = "the name does not fit data.pattern"
        self._keep("data.pattern", fits, "have a file name that does not fit data.pattern")

    def _add_images(self) -> None:
        if self.study.is_all_recorded:
            self._add(IMAGE, pl.lit(None, pl.String))
            self._add(IMAGE_HASH, pl.lit(None, pl.String))
            return
        rows, faults = with_images(self.rows, self.study, self.source.path)
        self.rows = rows.sort(_NUMBER)
        self.bad_images |= faults
        self._keep("data.image", pl.col(IMAGE).is_not_null(), "have no image that can be read")

    def _measure(self, name: str, variable: Variable) -> Measure:
        if variable.new or variable.columns:
            return Measure.of(name, variable, self.options[name])
        column = self.source.column(variable.column or name)
        return Measure.of(name, variable, self.options[name], column.name, column.label)

    def _hash(self) -> str:
        if self.source.path.is_dir():
            return hashlib.sha256(self.cells.write_csv().encode()).hexdigest()
        return self.source.sha256()
