"""Read and check a table of recorded replies."""

from pathlib import Path
from typing import NamedTuple

import polars as pl

from doxa.adapters.models import RecordedModel
from doxa.adapters.recorded import KEYS, Entry
from doxa.errors import InputError, suggest
from doxa.studies.data.readers import canonical, same_table
from doxa.studies.data.survey import UNIT
from doxa.studies.design.reader import goes_by_order
from doxa.studies.design.task import AnyTask
from doxa.studies.design.wording import Wording
from doxa.studies.recorded import exported, layouts, questionnaires
from doxa.studies.recorded.codes import Codes
from doxa.studies.recorded.sheet import ROW, Sheet
from doxa.studies.recorded.shown import doubt_about_letters, unprompted, with_orders
from doxa.text import count, some

_FEWEST_COPIES = 30
"""A good model may get fewer people all right."""


class Recorded(NamedTuple):
    table: pl.DataFrame
    """In the form that `RecordedAdapter` takes."""
    readings: list[str]
    """How the file was read, for the plan and the methods."""
    cautions: list[str]


def load_recorded(base: Path, model: str, settings: RecordedModel, task: AnyTask) -> Recorded:
    """The replies to the study's questions. `base` is the study file's folder."""
    return _Loader(base, model, settings, task).load()


class _Loader:
    def __init__(self, base: Path, model: str, settings: RecordedModel, task: AnyTask) -> None:
        self.model, self.task, self.study = model, task, task.study
        self.sheet = Sheet(base / settings.recorded, model, settings)
        self.is_data = same_table(self.sheet.path, base / self.study.data.file)
        self.asked = {name: task.measures[name] for name in self.study.questions}
        self.codes = {name: Codes(self.study, m, base) for name, m in self.asked.items()}
        self.readings: list[str] = []
        self.cautions: list[str] = []
        self.doubts: list[str] = []
        """About letters. One is enough, as it is settled for all questions at once."""

    def load(self) -> Recorded:
        layout = self._layout()
        self.readings.append(f"For {self.model}, {self.sheet.name} was read as {layout.described}.")
        self.readings += self.sheet.decisions()
        rows = self.task.in_own_terms(self._with_keys(layout.rows))
        keys = [key for key in (*KEYS, "examples") if key in rows.columns]
        parts = [
            self._of_question(part, question, keys, as_survey=layout.as_survey)
            for (question,), part in rows.group_by("question", maintain_order=True)
        ]
        if not (parts := [part for part in parts if not part.is_empty()]):
            raise InputError(f"{self.sheet.name} has no reply to {some(list(self.asked))}.")
        rows = pl.concat(parts, how="diagonal")
        if "option" not in rows.columns:
            rows = rows.sort(ROW, maintain_order=True)
        if "coded" in rows.columns and (coded := rows["coded"].count()):
            self.readings.append(f"For {self.model}, {count(coded, 'cell')} held an option's code.")
        self._check_units(rows)
        self._check_arms(rows)
        fields = [name for name in Entry._fields if name in rows.columns]
        # A column that says nothing is left out, as the table's text identifies its run.
        said = [name for name in fields if name == "text" or rows[name].is_not_null().any()]
        return Recorded(rows.select(*keys, *said), self.readings, self.doubts[:1] + self.cautions)

    def _layout(self) -> layouts.Layout:
        sheet = self.sheet
        ids = self.study.data.id or self.task.named_by(sheet.find)
        known = ["unit", "question", "text", "option", "probability", "arm", "repeat", "shown"]
        for name in sheet.given.keys() - {*known, *self.asked}:
            raise InputError(
                f'columns: "{name}" is not asked. {suggest(name, [*self.asked, *known])}'
            )
        if not sheet.find("unit") and ids and all(map(sheet.find, ids)):
            whose = {f"unit {place}": sheet.require(name) for place, name in enumerate(ids)}
        else:  # the survey's own rows need no id
            whose = {} if self.is_data and not ids else {"unit 0": sheet.require("unit")}
        if not self.is_data:  # where an arm would be the survey's own experiment
            whose |= sheet.present("arm", "repeat")
        if layouts.is_export(sheet) and self.task.type.pooled:
            raise InputError(
                f"{sheet.name} holds whole tables of ratings, which depend on the ratings that "
                "were shown. A recorded file gives one rating for each cell and item."
            )
        if layouts.is_export(sheet) and any(
            design.is_together() for design in self.task.arms.values()
        ):
            raise InputError(
                f"{sheet.name} is an export of `calls`, which cannot stand in for a model under "
                "design.together. Export `answers` as unit, question and answer instead."
            )
        if sheet.find("question") and not sheet.given.keys() & self.asked:
            return layouts.long(sheet, whose, self.asked)
        lists = {design.ask for design in self.study.arms.values() if design.is_together()}
        if (
            lists
            and not sheet.given.keys() & self.asked
            and questionnaires.has_whole_replies(sheet)
        ):
            if len(lists) > 1:
                raise InputError(f"{sheet.name} has whole replies, so all arms must ask alike.")
            rows = questionnaires.by_item(sheet, whose, lists.pop())
            return layouts.Layout(
                rows, "a row for each reply to all questions, in the order of ask"
            )
        boxes = {}
        for name in () if self.is_data else self.asked:
            ticks = questionnaires.from_boxes(sheet, whose, name, self.study.variables[name])
            if ticks is not None:
                boxes[name] = ticks
        return layouts.wide(sheet, whose, self.asked, self.codes, boxes, is_data=self.is_data)

    def _with_keys(self, rows: pl.DataFrame) -> pl.DataFrame:
        parts = [canonical(pl.col(name)) for name in rows.columns if name.startswith("unit ")]
        unit = pl.concat_str(parts, separator="-") if parts else pl.col(ROW).cast(pl.String)
        # Digits that were typed in full width name the same unit.
        known = unit.is_in(self.task.units[UNIT].implode())
        unit = pl.when(known).then(unit).otherwise(canonical(unit.str.normalize("NFKC")))
        rows = rows.with_columns(unit=unit).drop_nulls("unit")
        if "arm" in rows.columns:
            rows = rows.with_columns(arm=canonical(pl.col("arm")))
            if not rows["arm"].is_in(list(self.study.arms)).any():
                self.readings.append(
                    f"The column arm of {self.sheet.name} names no arm, and is ignored."
                )
                rows = rows.drop("arm")
        if "repeat" in rows.columns:
            rows = self.sheet.numbers(rows, "repeat", pl.Int64, 1, 1000)
        if "examples" in rows.columns and (
            "arm" not in rows.columns or rows["examples"].n_unique() < 2
        ):
            rows = rows.drop("examples")
        if "model" in rows.columns and rows["model"].n_unique() > 1 and "step" not in rows.columns:
            rows = rows.with_columns(served_model="model")  # for the verdict to name the mix
        if "finish" in rows.columns:  # other programs have other words, which decide nothing
            cut = pl.col("finish").is_in(["length", "refusal"])
            rows = rows.with_columns(finish=pl.when(cut).then("finish"))
        return rows

    def _of_question(
        self, rows: pl.DataFrame, question: str, keys: list[str], *, as_survey: bool
    ) -> pl.DataFrame:
        listed = self.asked[question].options or ()
        if "option" in rows.columns and rows["option"].is_not_null().any():
            return self._with_options(rows, question, keys)
        rows = rows.drop("option", "probability", strict=False)
        if "step" not in rows.columns:
            rows = self.codes[question].without_gaps(rows, as_survey=as_survey)
        rows = with_orders(self.sheet, rows, self.asked[question], self.codes[question])
        if "step" in rows.columns:
            self.sheet.refuse_repeated(rows.filter(pl.col("step") != "reversed"), keys)
            rows = exported.with_probabilities(self.sheet, rows, listed)
        else:
            self.sheet.refuse_repeated(rows, keys)
        if listed and self.task.wordings:
            wordings = [w for (_, asked), w in self.task.wordings.items() if asked == question]
            rows = self._with_codes(rows, wordings[0], as_survey=as_survey)
            varied = (wording for wording in wordings if wording.varies_order)
            if doubt := doubt_about_letters(self.sheet, rows, varied):
                self.doubts.append(doubt)
            self._check_not_copied(rows, question)
        return rows

    def _with_options(self, rows: pl.DataFrame, question: str, keys: list[str]) -> pl.DataFrame:
        sheet = self.sheet
        if not (options := self.asked[question].options):
            raise InputError(f'{sheet.name} gives probabilities, but "{question}" is a number.')
        cells = rows["option"].drop_nulls().unique()
        labels = {cell: self.codes[question].named(cell) for cell in cells}
        label = pl.col("option").replace_strict(labels, default=None, return_dtype=pl.String)
        sheet.refuse(rows, label.is_null(), "option", f"is none of {', '.join(options)}")
        rows = sheet.numbers(rows.with_columns(label), "probability", pl.Float64, 0, 1)
        sheet.refuse_repeated(rows, [*keys, "option"])
        too_much = pl.col("probability").sum().over(keys) > 1 + layouts.ROUNDING
        sheet.refuse(rows, too_much, "unit", "has probabilities that add up to more than 1")
        return rows

    def _with_codes(self, rows: pl.DataFrame, wording: Wording, *, as_survey: bool) -> pl.DataFrame:
        """A number in a reply to a known prompt, or to numbered options, is no code."""
        codes = self.codes[wording.question.name]
        numbered = goes_by_order(wording, "1")
        may_be = pl.lit(True) if as_survey else unprompted(rows) & pl.lit(not numbered)
        options, doubt = codes.options(rows.filter(may_be), wording, as_survey=as_survey)
        if doubt:
            self.cautions.append(
                f"In {self.sheet.name}, {doubt}. Labels in its place would settle it."
            )
        coded = pl.col("text").replace_strict(options, default=None, return_dtype=pl.String)
        return rows.with_columns(coded=pl.when(may_be).then(coded))

    def _check_not_copied(self, rows: pl.DataFrame, question: str) -> None:
        """A file of results often holds people's answers too, under the survey's own names."""
        people = self.task.units.select(unit=UNIT, truth=question).drop_nulls()
        both = rows.join(people, on="unit").select(
            pl.coalesce("coded", "text").eq_missing(pl.col("truth"))
        )
        if len(both) >= _FEWEST_COPIES and both.to_series().all():
            self.cautions.append(
                f"Every answer to {question} in {self.sheet.name} is the person's own. If that "
                "column holds people's own answers, name the model's with `columns`."
            )

    def _check_units(self, rows: pl.DataFrame) -> None:
        units = self.task.units[UNIT]
        known = rows["unit"].is_in(units.implode())
        if strangers := rows["unit"].filter(~known).n_unique():
            left_out = count(strangers, "unit")
            self.readings.append(
                f"For {self.model}, the file has {left_out} that the study has not."
            )
        if not known.any():
            by_id = self.task.type.truth != "mean"  # a cell goes by its persona
            hint = " Set data.id to the column that it goes by." if by_id else ""
            raise InputError(
                f"{self.sheet.name} has no unit that the data has: its first is "
                f'"{rows["unit"][0]}", and the data\'s is "{units[0]}".{hint}'
            )

    def _check_arms(self, rows: pl.DataFrame) -> None:
        questions = [name for design in self.study.arms.values() for name in design.ask]
        if "arm" not in rows.columns and len(questions) > len(self.asked):
            self.cautions.append(
                f"The replies recorded for {self.model} name no arm, so the same ones are scored "
                "in every arm, whatever persona the model saw. Only the baselines differ by arm."
            )
