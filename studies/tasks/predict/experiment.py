"""The treatments of a predict study, as factors and as what its prompts show."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any

import polars as pl

from doxa.adapters.models import GgufModel
from doxa.errors import InputError, suggest
from doxa.studies.config import templates
from doxa.studies.config.schema import Study
from doxa.studies.config.task_type import Factor
from doxa.studies.config.variables import Measure
from doxa.studies.data.survey import CHOICE_SET, IMAGE, IMAGE_HASH, UNIT
from doxa.studies.design.stimuli import RIVALS, STIMULUS, Stimuli, piped_names
from doxa.studies.design.trials import Condition
from doxa.studies.design.wording import TEMPLATE_NAMES, Style
from doxa.text import count, some

MAX_CELLS = 200
"""Combinations of levels under which each respondent is asked."""
TAKEN_NAMES = ("arm", "known", "examples", STIMULUS, *TEMPLATE_NAMES)
"""Factors and templates go by these."""


class Treatments:
    """Inert in a study that has none, and whose questions name no variable."""

    def __init__(self, study: Study, measures: Mapping[str, Measure]) -> None:
        self._study, self._measures = study, measures
        self._keys = study.design.experiment()
        self.measures = [measures[name] for name in self._keys.treatments]
        self.names = (*self._keys.treatments, STIMULUS) if self.measures else ()
        """What templates may name."""
        self._pictured = [m for m in self.measures if any(s.image for s in m.shows.values())]

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """A conjoint has too many profiles to cross, and a recording holds only what was seen."""
        if self._keys.conjoint or self._study.is_all_recorded:
            return ()
        if (cells := prod(len(m.options or ()) for m in self.measures)) > MAX_CELLS:
            raise InputError(
                f"design.treatments: each respondent would be asked under {cells:,} conditions, "
                f"and the limit is {MAX_CELLS}. With conjoint = true, each is asked under their "
                "own alone."
            )
        return tuple(map(_factor, self.measures))

    def extend(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With the image that each unit saw, and the profiles that stood beside its own."""
        for measure in self._pictured:
            level, shows = pl.col(measure.name), measure.shows.items()
            rows = rows.with_columns(
                level.replace_strict(
                    {key: getattr(shown, field) for key, shown in shows}, return_dtype=pl.String
                ).alias(column)
                for column, field in ((IMAGE, "image"), (IMAGE_HASH, "sha256"))
            )
        if CHOICE_SET not in rows.columns:
            return rows
        self._check_choice_sets(rows)
        profile = pl.struct(self._keys.treatments).alias(RIVALS)
        pairs = rows.select(UNIT, CHOICE_SET).join(
            rows.select(CHOICE_SET, profile, _rival=UNIT), CHOICE_SET, maintain_order="left_right"
        )
        rivals = pairs.filter(pl.col(UNIT) != pl.col("_rival")).group_by(UNIT).agg(RIVALS)
        return rows.join(rivals, on=UNIT, how="left", maintain_order="left")

    def under(self, condition: Condition, unit: dict[str, Any]) -> dict[str, Any]:
        """The unit, as if it had been assigned to this condition."""
        if not self.factors:
            return unit
        unit = unit | {factor.name: condition.levels[factor.name] for factor in self.factors}
        for measure in self._pictured:
            shown = measure.shows.get(unit[measure.name])
            unit |= {IMAGE: shown and shown.image, IMAGE_HASH: shown and shown.sha256}
        return unit

    def saw(self, condition: Condition, unit: Mapping[str, Any]) -> bool:
        return all(unit[f.name] == condition.levels[f.name] for f in self.factors)

    def piped(self, question: str) -> list[str]:
        """The variables, other than treatments, whose values its prompts give in their text."""
        names = (name for _, name in self._piped_by_key(question))
        return [name for name in dict.fromkeys(names) if name not in self._keys.treatments]

    def stimuli(self, style: Style, question: Measure) -> Stimuli | None:
        if not (self.measures or piped_names(question.question)):
            return None
        used = templates.names_in(style.prompt) | templates.names_in(style.system or "")
        profiles = self._keys.profiles if self._keys.conjoint else None
        return Stimuli(self.measures, question.question, used, profiles)

    def check(self) -> None:
        study = self._study
        for measure in self.measures:
            if measure.name in TAKEN_NAMES:
                raise InputError(
                    f'design.treatments: the name "{measure.name}" is taken. Give the variable '
                    f'another, and add column = "{measure.column}".'
                )
        self._refuse_treatments("design.groups", [n for ns in study.design.groups for n in ns])
        for arm, design in study.arms.items():
            key, listed = study.key_of(arm), design.variables()
            for field in ("persona", "ask", "match"):
                self._refuse_treatments(f"{key}.{field}", listed[field])
            if self._keys.conjoint and any(design.examples):
                raise InputError(
                    f"{key}.examples: in a conjoint, an example could be the same person's answer."
                )
            for name in design.persona:
                shown = self._measures[name]
                if piped_names(shown.question) and not shown.says:
                    raise InputError(
                        f"variables.{name}: its question names a variable, and so cannot stand in "
                        "a persona. Give it says."
                    )
        asked = study.questions
        for question in asked:
            self._check_piped(self._measures[question], asked)
        self._check_images()

    def check_shown(self, stimuli: Stimuli | None, key: str) -> None:
        """A model that cannot tell the conditions apart would seem to predict no effect."""
        if stimuli is None or self._study.is_all_recorded:
            return
        if not stimuli.is_shown:
            raise InputError(
                f"{key}.prompt: it never shows {some([m.name for m in stimuli.unplaced])}. Put "
                "{{ stimulus }} or {{ question }} in it."
            )
        for measure in () if self._keys.conjoint else stimuli.unplaced:
            if not (measure.shows or measure.says):
                raise InputError(
                    f"variables.{measure.name}: say what each condition shows, as in shows = "
                    f'{{ "{(measure.options or ("",))[0]}" = "...", ... }}; or put '
                    f"{{{{ {measure.name} }}}} in the question."
                )

    def _refuse_treatments(self, key: str, names: Sequence[str]) -> None:
        columns = {measure.column: measure.name for measure in self.measures}
        for name in names:
            if treatment := columns.get(self._measures[name].column):
                what = "is a" if name == treatment else f'has the column of "{treatment}", a'
                advice = (
                    "`marginal_means` has each condition, and regress can fit an interaction."
                    if key == "design.groups"
                    else "It reaches the model through its stimulus alone."
                )
                raise InputError(f'{key}: "{name}" {what} treatment. Remove it. {advice}')

    def _piped_by_key(self, question: str) -> Iterator[tuple[str, str]]:
        declared = self._study.variables[question].question
        wordings = declared if isinstance(declared, tuple) else [self._measures[question].question]
        for name in piped_names(*wordings):
            yield f"variables.{question}.question", name
        for measure in self.measures:
            for name in piped_names(*(shown.text for shown in measure.shows.values())):
                yield f"variables.{measure.name}.shows", name

    def _check_piped(self, question: Measure, asked: Sequence[str]) -> None:
        for key, name in self._piped_by_key(question.name):
            if (measure := self._measures.get(name)) is None:
                raise InputError(
                    f"{key}: there is no [variables.{name}]. {suggest(name, self._measures)} Or "
                    "else add that table."
                )
            if name in self._keys.treatments:
                continue
            if measure.column == question.column:
                raise InputError(f'{key}: "{name}" would give away the answer to {question.name}.')
            if measure.new or (self._study.data.labelled and name in asked):
                raise InputError(f'{key}: not everyone who is asked has a value of "{name}".')
            self._refuse_treatments(key, [name])

    def _check_images(self) -> None:
        if not self._pictured:
            return
        if len(self._pictured) > 1 or self._keys.profiles or self._study.data.image:
            raise InputError(
                f"variables.{self._pictured[-1].name}.shows: a prompt has room for one image. Let "
                "one treatment show images, with one profile at a time and no data.image."
            )
        for name in self._study.studied:
            model = self._study.models[name]
            if isinstance(model, GgufModel) and not model.mmproj:
                raise InputError(
                    f'models.{name}: "{self._pictured[0].name}" shows images, so a local model '
                    "needs its mmproj file."
                )

    def _check_choice_sets(self, rows: pl.DataFrame) -> None:
        width = len(self._keys.profiles)
        sizes = rows.group_by(CHOICE_SET, maintain_order=True).len().filter(pl.col("len") != width)
        if len(sizes):
            name, size = sizes.row(0)
            raise InputError(
                f"data.choice_set: each set needs {width} rows, one for each of design.profiles. "
                f'{count(len(sizes), "set")} differ, such as "{name}" with {size:,}. List the '
                "person's column with the task's, and have data.where keep whole sets."
            )


def _factor(measure: Measure) -> Factor:
    return Factor(measure.name, lambda _: measure.options or (), compared=False)
