"""The predict task: one trial per respondent, arm, question, example count and repeat."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import ClassVar

import polars as pl

from doxa.errors import InputError, suggest
from doxa.studies.config import templates
from doxa.studies.config.schema import Design
from doxa.studies.design.task import ROW, SIZE, Task
from doxa.studies.design.trials import Condition, Dialogue, Traits, Trial
from doxa.studies.replies.answer import Answer
from doxa.studies.replies.marks import clashes
from doxa.studies.tasks.predict.baselines import BASELINES, Problem
from doxa.studies.tasks.predict.examples import ExamplePool
from doxa.studies.tasks.predict.interview import Interview
from doxa.studies.tasks.predict.prompts import (
    TEMPLATE_NAMES,
    Styles,
    Wording,
    first_person,
    interview,
)

MAX_FALLBACK_RANGE = 200


class Predict(Task):
    KIND: ClassVar[str] = "predict"
    BASELINES: ClassVar[tuple[str, ...]] = tuple(BASELINES)
    STYLES: ClassVar[Styles] = {"interview": interview, "first_person": first_person}

    def make_units(self) -> pl.DataFrame:
        return self.survey.rows.with_columns(pl.lit(1).alias(SIZE))

    def make_conditions(self) -> Iterator[Condition]:
        for arm, design in self.study.arms.items():
            grid = product(dict.fromkeys(design.examples), range(1, design.repeats + 1), design.ask)
            for examples, repeat, question in grid:
                yield Condition(arm, design, question, 0, examples, repeat)

    def persona(self, design: Design, question: str) -> tuple[str, ...]:
        dropped = self.shortcuts.get(question, ()) if design.shortcuts == "drop" else ()
        return tuple(n for n in self._unrelated(design.persona, question) if n not in dropped)

    def applies(self, condition: Condition) -> pl.Expr:
        wording = self._wording(condition)
        return self._has_persona(wording) & self._has_answer(wording)

    def questions(self, trial: Trial) -> Sequence[str]:
        return [self._wording(trial.condition).question.name]

    def conduct(self, trial: Trial, traits: Traits) -> Dialogue[Sequence[Answer]]:
        condition, wording = trial.condition, self._wording(trial.condition)
        examples = []
        if condition.examples and not traits.recorded:
            examples = self._pools[condition.arm, wording.question.name].draw(
                trial.unit, condition.examples, self.study.seed, condition.repeat
            )
        return Interview(self.study, trial, traits, wording, examples).conduct()

    def baseline(self, name: str) -> pl.DataFrame:
        problems: dict[tuple[str, tuple[str, ...], bool], list[int]] = {}
        for index, condition in enumerate(self.conditions):
            wording = self._wording(condition)
            persona = tuple(measure.name for measure in wording.persona)
            split = condition.design.forest == "split"
            problems.setdefault((wording.question.name, persona, split), []).append(index)
        parts = []
        for (question, persona, split), conditions in problems.items():
            shown = [self.measures[variable] for variable in persona]
            problem = Problem(self.units, self.measures[question], shown, self.study.seed, split)
            if (predicted := BASELINES[name](problem)) is not None:
                trials = self.trials.filter(pl.col("condition").is_in(conditions))
                answers = trials.select("trial", ROW, question=pl.lit(question))
                parts.append(answers.join(predicted, on=ROW).drop(ROW))
        return pl.concat(parts, how="diagonal_relaxed") if parts else pl.DataFrame()

    def notes(self) -> dict[str, int]:
        notes = {}
        for (arm, question), wording in self.wordings.items():
            answered = self._has_answer(wording)
            unanswered, blank = (
                self.units.with_columns(
                    _unanswered=~answered, _blank=answered & ~self._has_persona(wording)
                )
                .select(pl.col("_unanswered", "_blank").sum())
                .row(0)
            )
            notes[f'have no answer to "{question}", and are not asked it'] = unanswered
            notes[f'have an empty persona in arm "{arm}", and are not asked "{question}"'] = blank
        return {note: rows for note, rows in notes.items() if rows}

    def check(self) -> None:
        super().check()
        for arm, design in self.study.arms.items():
            key = self.study.key_of(arm)
            self._check_design(design, key)
            self._check_templates(design, key)
            self._check_labels(design, key)
        self._check_aliases()
        for (arm, _), pool in self._pools.items():
            pool.check(max(self.study.arms[arm].examples))
        if self.study.data.labelled:
            self._check_withheld()

    def _check_withheld(self) -> None:
        """Prompts that told more of the labelled people would bias the corrected estimates."""
        asked = {question for _, question in self.wordings}
        for arm, question in self.wordings:
            design = self.study.arms[arm]
            used = {*self.persona(design, question), *self._unrelated(design.match, question)}
            for name in sorted(used & asked):
                raise InputError(
                    f'data.labelled: "{name}" is asked, and so is withheld for most people, but '
                    f'arm "{arm}" uses it to ask "{question}". Ask it in a study of its own.'
                )

    def _check_design(self, design: Design, key: str) -> None:
        if design.known != (0,):
            raise InputError(f'{key}.known: this is for task = "ratings".')
        if design.answer == "distribution" and design.style == "first_person":
            raise InputError(f'{key}.style: answer = "distribution" needs the interview style.')
        if design.answer == "distribution" and any(design.examples):
            raise InputError(f"{key}.examples: one respondent's answer is no example of shares.")
        for measure in (self.measures[name] for name in design.ask):
            if self.units[measure.name].null_count() == len(self.units):
                raise InputError(f'{key}.ask: nobody has an answer to "{measure.name}".')
            if measure.options is not None and len(measure.options) < 2:
                raise InputError(f"variables.{measure.name}: a question needs two or more options.")
            if design.fallback and measure.range:
                low, high = measure.range
                if high - low > MAX_FALLBACK_RANGE:
                    raise InputError(
                        f'{key}.fallback: CLIP picks among decades, and "{measure.name}" spans '
                        f"more than {MAX_FALLBACK_RANGE}. Give it bands."
                    )

    def _check_labels(self, design: Design, key: str) -> None:
        if design.labels in (None, "words"):
            return
        if design.style == "first_person" and not design.prompt:
            raise InputError(
                f"{key}.labels: the first-person style lists no options, so {design.labels} would "
                "stand for nothing. Remove this key, or write a prompt that uses {{ choices }}."
            )
        # Doxa's own list drops marks that clash. A list in the study's prompt keeps them.
        if design.prompt and "choices" not in templates.names_in(design.prompt):
            for name in design.ask:
                if clashes(design.labels, self.measures[name].options or ()):
                    raise InputError(
                        f'{key}.labels: the options of "{name}" are {design.labels} themselves, '
                        'so a reply could mean two of them. Ask it with labels = "words".'
                    )

    def _check_aliases(self) -> None:
        for name, variable in self.study.variables.items():
            options = self.measures[name].options or ()
            owners = {option.casefold(): option for option in options}
            for option, aliases in variable.aliases.items():
                if option not in options:
                    hint = suggest(option, options) if options else "A number has no options."
                    raise InputError(
                        f'variables.{name}.aliases: there is no option "{option}". {hint}'
                    )
                for alias in aliases:
                    if (owner := owners.setdefault(alias.casefold(), option)) != option:
                        raise InputError(
                            f'variables.{name}.aliases: "{alias}" names both "{owner}" and '
                            f'"{option}". Keep it for one.'
                        )

    def _check_templates(self, design: Design, key: str) -> None:
        known = ["persona", *design.persona]
        own_steps = ["answer", "reversed", "fallback", *(["reader"] if design.reader else [])]
        for name in design.chain:
            if name in (*known, *TEMPLATE_NAMES, *own_steps):
                raise InputError(f"steps.{name}: this name is taken. Choose another.")
            templates.check(self.study.steps[name].prompt, f"steps.{name}.prompt", known)
            known.append(name)
        known += TEMPLATE_NAMES
        templates.check(design.prompt or "", f"{key}.prompt", known)
        templates.check(design.system or "", f"{key}.system", known)
        if name := design.explain or "":
            templates.check(self.study.steps[name].prompt, f"steps.{name}.prompt", known)

    def _unrelated(self, names: Sequence[str], question: str) -> list[str]:
        """Leave out the question itself, its column under another name, and its topic."""
        asked = self.measures[question]
        return [
            measure.name
            for measure in (self.measures[name] for name in names)
            if measure.column != asked.column and (not asked.topic or measure.topic != asked.topic)
        ]

    def _has_answer(self, wording: Wording) -> pl.Expr:
        if self.study.data.labelled:
            return pl.lit(True)
        return pl.col(wording.question.name).is_not_null()

    def _has_persona(self, wording: Wording) -> pl.Expr:
        if not wording.persona:
            return pl.lit(True)
        return pl.any_horizontal(pl.col(m.name).is_not_null() for m in wording.persona)

    def _wording(self, condition: Condition) -> Wording:
        return self.wordings[condition.arm, condition.question or ""]

    @cached_property
    def wordings(self) -> dict[tuple[str, str], Wording]:
        return {
            (arm, question): Wording(
                design,
                self.STYLES[design.style](self.study.language, design),
                self.measures[question],
                [self.measures[name] for name in self.persona(design, question)],
                self.study.language,
                self.study.variables[question].aliases,
            )
            for arm, design in self.study.arms.items()
            for question in design.ask
        }

    @cached_property
    def _pools(self) -> dict[tuple[str, str], ExamplePool]:
        return {
            (arm, question): ExamplePool(
                self.units,
                self.measures[question],
                self._unrelated(design.match, question),
                self._has_persona(self.wordings[arm, question]),
            )
            for arm, design in self.study.arms.items()
            for question in design.ask
            if any(design.examples)
        }
